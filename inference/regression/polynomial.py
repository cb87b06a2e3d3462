"""Curve fitting: least squares, ridge, the conjugate posterior and its evidence (Rogers and Girolami, chapters 1 and 3;
MacKay, chapter 28), beside three smoothers that assume no shape at all.

With the design Φ = U diag(s) Vᵀ, the parametric side is all arithmetic on the singular values s. ΦᵀΦ is never formed,
because that would square the condition number.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from bayes_gallery.data.problem import Values
from bayes_gallery.data.problems.curve import Curve
from bayes_gallery.inference.regression import smoothing
from bayes_gallery.inference.sampling import Estimate, Sampling

PENALTIES = 10.0 ** np.arange(-20, 3.1, 0.125)
SMOOTHERS: dict[str, smoothing.Weighting] = {
    "neighbours": smoothing.nearest,
    "gaussian_width": smoothing.gaussian,
    "uniform_width": smoothing.uniform,
}
"""By the name of the one number that each has to choose."""


def pseudo_inverse(matrix: np.ndarray, penalty: float = 0.0) -> np.ndarray:
    """(AᵀA + λI)⁻¹Aᵀ = V diag(s / (s² + λ)) Uᵀ, which takes outcomes to their ridge fit.

    At λ = 0 it is Moore and Penrose's inverse: of all the least-squares fits it gives the shortest. Singular values
    that are only rounding error count as zero.
    """
    u, s, vt = np.linalg.svd(matrix, full_matrices=False)
    kept = s > max(matrix.shape) * np.finfo(float).eps * s[0]
    return np.asarray(vt[kept].T * (s[kept] / (s[kept] ** 2 + penalty)) @ u[:, kept].T)


def ridge(problem: Curve, sampling: Sampling | None = None) -> Estimate:
    """The weights that minimise ‖y − Φw‖² + λ‖w‖². sigma² is the residuals' sum of squares per degree of freedom."""
    design = problem.design
    inverse = pseudo_inverse(design, problem.penalty)
    weight = inverse @ problem.outcome
    residual = problem.outcome - design @ weight
    freedom = len(design) - np.einsum("ij,ji", design, inverse)  # n − trace(Φ inverse)
    return Estimate.point({"weight": weight, "sigma": np.sqrt(residual @ residual / max(freedom, 1.0))})


def least_squares(problem: Curve, sampling: Sampling | None = None) -> Estimate:
    return ridge(replace(problem, penalty=0.0))


class Posterior(NamedTuple):
    """1 / sigma² ~ Gamma(shape, rate), and weight | sigma ~ Normal(mean, sigma² · scale @ scale.T)."""

    mean: np.ndarray
    scale: np.ndarray
    shape: float
    rate: float


def posterior(problem: Curve) -> Posterior:
    """The mean is the ridge fit m; scale @ scale.T = V; and the noise's rate gains (RSS + λ‖m‖²) / 2."""
    design, penalty = problem.design, problem.penalty
    mean = pseudo_inverse(design, penalty) @ problem.outcome
    residual = problem.outcome - design @ mean
    root = np.linalg.qr(np.vstack([design, np.sqrt(penalty) * np.eye(mean.size)]), mode="r")  # rootᵀ root = ΦᵀΦ + λI
    rate = problem.noise_rate + (residual @ residual + penalty * mean @ mean) / 2
    return Posterior(mean, np.linalg.inv(root), problem.noise_shape + residual.size / 2, float(rate))


def conjugate(problem: Curve, sampling: Sampling) -> Estimate:
    mean, scale, shape, rate = posterior(problem)

    def chain(rng: np.random.Generator) -> Values:
        sigma = np.sqrt(rate / rng.standard_gamma(shape, sampling.draws))
        normals = rng.standard_normal((sampling.draws, mean.size))
        return {"weight": mean + sigma[:, None] * normals @ scale.T, "sigma": sigma}

    return Estimate(sampling.each_chain(chain))


def log_evidence(problem: Curve, penalties: np.ndarray) -> np.ndarray:
    """log p(y | degree, λ) for each λ, with the weights and the noise integrated out, in the user's units.

    It is the fit, −(a + n/2) log(b + misfit / 2), and Occam's factor, −½ Σ log(1 + s² / λ): each direction that the
    data pins down costs the ratio of its width after to its width before.
    """
    u, s, _ = np.linalg.svd(problem.design, full_matrices=False)
    along, rows = problem.outcome @ u, problem.outcome.size
    narrowing = 1 + s**2 / penalties[:, None]
    misfit = np.sum((problem.outcome - u @ along) ** 2) + (along**2 / narrowing).sum(axis=1)
    a, b = problem.noise_shape, problem.noise_rate
    constant = a * np.log(b) + gammaln(a + rows / 2) - gammaln(a) - rows / 2 * np.log(2 * np.pi * problem.spread**2)
    return np.asarray(constant - (a + rows / 2) * np.log(b + misfit / 2) - 0.5 * np.log(narrowing).sum(axis=1))


def candidates(problem: Curve, degrees: Sequence[int], penalties: np.ndarray) -> Iterator[tuple[Curve, float]]:
    """Each degree with the penalty that gives it most evidence, and that log evidence."""
    for degree in degrees:
        evidence = log_evidence(replace(problem, degree=degree), penalties)
        yield problem.with_model(degree, float(penalties[evidence.argmax()])), float(evidence.max())


def leave_one_out(problem: Curve) -> np.ndarray:
    """log p(yᵢ | all other rows), exactly and with no refitting. It is a Student-t density.

    With leverage h and residual e, the fit without row i misses it by e / (1 − h), and has a rate lower by
    e² / 2(1 − h).
    """
    (mean, scale, shape, rate), design = posterior(problem), problem.design
    complement = (1 - ((design @ scale) ** 2).sum(axis=1)).clip(1e-12)
    without = (rate - (problem.outcome - design @ mean) ** 2 / (2 * complement)).clip(problem.noise_rate)
    constant = gammaln(shape) - gammaln(shape - 0.5) - 0.5 * np.log(2 * np.pi * problem.spread**2)
    return np.asarray(constant + 0.5 * np.log(complement / without) - shape * np.log(rate / without))


def log_likelihood(problem: Curve, values: Values) -> np.ndarray:
    q, r = np.linalg.qr(problem.design)
    along, sigma = problem.outcome @ q, values["sigma"]
    rss = np.sum((problem.outcome - q @ along) ** 2) + ((values["weight"] @ r.T - along) ** 2).sum(axis=-1)
    return np.asarray(-0.5 * rss / sigma**2 - problem.outcome.size * np.log(sigma * np.sqrt(2 * np.pi)))


def smoother(name: str, problem: Curve, sampling: Sampling | None = None) -> Estimate:
    """Keep the data, and choose the smoother's size by leave-one-out error. sigma is that error's root mean square."""
    x, y, rows = problem.x[:, None], problem.observed[:, None], smoothing.rows_to_leave_out(problem.x.size)
    widths = list(np.ptp(x) * np.geomspace(0.002, 0.5, 25))
    sizes = smoothing.neighbour_counts(len(x)) if name == "neighbours" else widths
    sums, totals = smoothing.weighted_sums(SMOOTHERS[name], sizes, x, y, x[rows], leave_out=rows)
    errors = np.sqrt(((sums / totals - y[rows]) ** 2).mean(axis=(1, 2)))
    return Estimate.point({name: sizes[errors.argmin()], "sigma": errors.min(), "known_x": x[:, 0], "known_y": y[:, 0]})


def smoothed(fitted: Values, x: np.ndarray) -> np.ndarray:
    """A fitted smoother's curve at x."""
    (name,) = set(SMOOTHERS) & set(fitted)
    points, targets = (fitted[known].reshape(-1, 1) for known in ("known_x", "known_y"))
    sums, totals = smoothing.weighted_sums(SMOOTHERS[name], [fitted[name].item()], points, targets, x[:, None])
    return np.asarray(sums / totals)[0, :, 0]
