"""Linear regression: outcome ~ Normal(design @ weight, sigma²) (Rogers and Girolami, chapters 1 to 3).

The priors are weight ~ Normal(m, P⁻¹) and, on the noise precision, τ = 1 / sigma² ~ Gamma(a, b).
"""

from typing import NamedTuple

import numpy as np
import scipy.linalg
from numpy.random import Generator

from bayes_gallery.data.errors import NotApplicableError
from bayes_gallery.data.problem import Values
from bayes_gallery.data.problems.regression import Regression
from bayes_gallery.inference.compiled import in_place_kernel, kernel
from bayes_gallery.inference.numerics import accept
from bayes_gallery.inference.sampling import Estimate, Sampling
from bayes_gallery.inference.target import Target


class Statistics(NamedTuple):
    """The problem along axes where XᵀX and the prior's precision are both diagonal: weight = fit + axes @ u."""

    fit: np.ndarray
    axes: np.ndarray
    gram: np.ndarray
    """The diagonal of XᵀX along the axes."""
    prior_precision: np.ndarray
    prior_mean: np.ndarray
    least_rss: float
    rows: float
    noise_shape: float
    noise_rate: float


def weighted_columns(problem: Regression) -> np.ndarray:
    """Xᵀ, with each row counted as often as its frequency says."""
    return problem.design.T if problem.frequency is None else problem.design.T * problem.frequency


def summarise(problem: Regression) -> Statistics:
    """X is the design and y the outcome. They enter only through XᵀX, the least-squares fit ŵ, and its RSS, because

    RSS(w) = |y − Xw|² = RSS(ŵ) + (w − ŵ)ᵀ XᵀX (w − ŵ).

    That costs nothing per row and, unlike yᵀy − 2 wᵀXᵀy + wᵀXᵀXw, loses no digits when the fit is nearly perfect. The
    axes are the generalised eigenvectors of XᵀX and XᵀX + P, and so make both XᵀX and P diagonal.
    """
    weighted = weighted_columns(problem)
    gram, prior = weighted @ problem.design, np.diag(problem.prior_precision)
    fit = np.linalg.lstsq(gram, weighted @ problem.outcome)[0]  # safe, because the columns are orthogonal
    residual = problem.outcome - problem.design @ fit
    _, axes = scipy.linalg.eigh(gram, gram + prior)
    diagonal = np.diag(axes.T @ gram @ axes)
    return Statistics(
        fit=fit,
        axes=np.ascontiguousarray(axes),
        gram=np.where(diagonal > 1e-14 * diagonal.max(), diagonal, 0.0),
        prior_precision=np.diag(axes.T @ prior @ axes).copy(),
        prior_mean=np.linalg.solve(axes, problem.prior_mean - fit),
        least_rss=float(residual**2 @ problem.count),
        rows=float(problem.count.sum()),
        noise_shape=problem.noise_shape,
        noise_rate=problem.noise_rate,
    )


def least_squares(problem: Regression, sampling: Sampling) -> Estimate:
    """The maximum-likelihood weights solve XᵀX w = Xᵀy, and sigma² is the mean squared residual."""
    statistics = summarise(problem)
    if statistics.least_rss < 1e-16 * statistics.rows:
        raise NotApplicableError("the fit is exact, so the likelihood has no maximum")
    return Estimate.point({"weight": statistics.fit, "sigma": np.sqrt(statistics.least_rss / statistics.rows)})


@kernel
def weight_conditional(gram: float, prior_mean: float, prior_precision: float, tau: float) -> tuple[float, float]:
    """weight | τ has precision Λ = P + τ XᵀX and mean Λ⁻¹ (P m + τ Xᵀy).

    Along one axis u, each of these is a number. u is measured from the least-squares fit, so Xᵀy is 0.
    """
    precision = prior_precision + tau * gram
    return prior_precision * prior_mean / precision, precision


@kernel
def noise_conditional(rss: float, rows: float, prior_shape: float, prior_rate: float) -> tuple[float, float]:
    """τ | weight ~ Gamma(shape a + n / 2, rate b + RSS / 2), for n rows."""
    return prior_shape + rows / 2, prior_rate + rss / 2


@kernel
def log_marginal(s: Statistics, tau: float) -> float:
    """log p(log τ | data), with the weights integrated out, up to a constant."""
    total = (s.noise_shape + s.rows / 2) * np.log(tau) - tau * (s.noise_rate + s.least_rss / 2)
    for j in range(s.gram.size):
        mean, precision = weight_conditional(s.gram[j], s.prior_mean[j], s.prior_precision[j], tau)
        total -= 0.5 * (np.log(precision) + tau * s.gram[j] * mean * s.prior_mean[j])
    return float(total)


@kernel
def collapsed_step(s: Statistics, tau: float, rng: Generator) -> float:
    """Metropolis on log τ's marginal. With nearly as many terms as rows, the weights would pin τ where it is."""
    proposal = tau * np.exp(3 * rng.random() * rng.standard_normal())
    return proposal if accept(log_marginal(s, proposal) - log_marginal(s, tau), rng) else tau


@in_place_kernel
def gibbs_sweep(s: Statistics, tau: float, u: np.ndarray, rng: Generator) -> float:
    """Draw the weights given τ, into `u`, where weight = fit + axes @ u; and return a draw of τ given them."""
    rss = s.least_rss
    for j in range(u.size):
        mean, precision = weight_conditional(s.gram[j], s.prior_mean[j], s.prior_precision[j], tau)
        u[j] = mean + rng.standard_normal() / np.sqrt(precision)
        rss += s.gram[j] * u[j] ** 2
    shape, rate = noise_conditional(rss, s.rows, s.noise_shape, s.noise_rate)
    return rng.standard_gamma(shape) / rate


@kernel
def gibbs_sweeps(s: Statistics, tau: float, thin: int, rng: Generator, u: np.ndarray, sigma: np.ndarray) -> float:
    """Fill `u` and `sigma`, `thin` sweeps a draw."""
    is_saturated = np.count_nonzero(s.gram) > 0.6 * s.rows
    for draw in range(sigma.size):
        for _ in range(thin):
            tau = collapsed_step(s, tau, rng) if is_saturated else tau
            tau = gibbs_sweep(s, tau, u[draw], rng)
        sigma[draw] = 1 / np.sqrt(tau)
    return tau


def gibbs(problem: Regression, sampling: Sampling) -> Estimate:
    s, tune = summarise(problem), sampling.tune_or(200)
    shape, rate = noise_conditional(s.least_rss, s.rows, s.noise_shape, s.noise_rate)

    def chain(rng: Generator) -> Values:
        u, sigma = np.empty((tune + sampling.draws, s.fit.size)), np.empty(tune + sampling.draws)
        tau = shape / rate * np.exp(rng.uniform(-2, 2))
        for rows in sampling.batches(sigma.size):
            tau = gibbs_sweeps(s, tau, sampling.thin or 1, rng, u[rows], sigma[rows])
        return {"weight": s.fit + u[tune:] @ s.axes.T, "sigma": sigma[tune:]}

    return Estimate(sampling.each_chain(chain))


class Data(NamedTuple):
    fit: np.ndarray
    gram: np.ndarray
    prior_mean: np.ndarray
    prior_precision: np.ndarray
    shape: float
    least_rate: float


@kernel
def log_density(position: np.ndarray, data: Data) -> tuple[float, np.ndarray]:
    """The posterior of (weight, log τ), where τ = 1 / sigma². With the Jacobian of the log it is, up to a constant,

    (a + n/2) log τ − τ (b + RSS(weight) / 2) − ½ Σ prior_precision (weight − prior_mean)².

    `shape` is a + n/2, and `rate` is b + RSS(weight) / 2. That is `least_rate` at the least-squares fit, and grows by
    ½ (weight − fit)ᵀ XᵀX (weight − fit). The `gram` matrix is XᵀX.
    """
    size, log_tau = data.fit.size, position[-1]
    tau, rate, log_prior, gradient = np.exp(log_tau), data.least_rate, 0.0, np.empty(position.size)
    for j in range(size):
        slope = 0.0  # of the rate
        for k in range(size):
            slope += data.gram[j, k] * (position[k] - data.fit[k])
        rate += 0.5 * slope * (position[j] - data.fit[j])
        deviation = position[j] - data.prior_mean[j]
        log_prior -= 0.5 * data.prior_precision[j] * deviation**2
        gradient[j] = -tau * slope - data.prior_precision[j] * deviation
    gradient[-1] = data.shape - tau * rate
    return data.shape * log_tau - tau * rate + log_prior, gradient


def target(problem: Regression) -> Target:
    s = summarise(problem)
    shape, least_rate = noise_conditional(s.least_rss, s.rows, s.noise_shape, s.noise_rate)
    gram, tau = weighted_columns(problem) @ problem.design, shape / least_rate
    precision = s.prior_precision + tau * s.gram
    return Target(
        log_density,
        Data(s.fit, gram, problem.prior_mean, problem.prior_precision, shape, least_rate),
        centre=np.append(s.fit + s.axes @ (s.prior_precision * s.prior_mean / precision), np.log(tau)),
        scale=scipy.linalg.block_diag(s.axes / np.sqrt(precision), shape**-0.5),
        unpack=lambda position: {"weight": position[..., :-1], "sigma": np.exp(-0.5 * position[..., -1])},
        fitted=True,
    )


def log_likelihood(problem: Regression, values: Values) -> np.ndarray:
    s = summarise(problem)
    rss = s.least_rss + ((values["weight"] - s.fit) @ np.linalg.inv(s.axes).T) ** 2 @ s.gram
    return np.asarray(-0.5 * rss / values["sigma"] ** 2 - s.rows * np.log(values["sigma"] * np.sqrt(2 * np.pi)))
