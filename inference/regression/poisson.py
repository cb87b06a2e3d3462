"""Poisson counts: outcome ~ Poisson(e^η), where the offset in η is the log of the exposure. See glm.py.

With no predictors and a flat prior on log(rate), that is p(rate) ∝ 1 / rate, this is MacKay's exercise 27.1.
"""

import numpy as np

from bayes_gallery.data.errors import NotApplicableError
from bayes_gallery.data.problems.regression import Regression
from bayes_gallery.inference.approximations.laplace import Laplace, laplace
from bayes_gallery.inference.compiled import in_place_kernel
from bayes_gallery.inference.numerics import exp
from bayes_gallery.inference.regression.glm import Family
from bayes_gallery.inference.sampling import Estimate, Sampling


@in_place_kernel
def log_likelihood(
    outcome: np.ndarray, count: np.ndarray, predictor: np.ndarray, own: np.ndarray, slope: np.ndarray
) -> float:
    """Σ count · (outcome · η − e^η), where a row stands for `count` like it.

    Each η is replaced by the derivative of its term, count · (outcome − e^η). This family has no parameters of its own.
    """
    total = 0.0
    for i in range(outcome.size):
        mean = exp(predictor[i])
        total += count[i] * (outcome[i] * predictor[i] - mean)
        predictor[i] = count[i] * (outcome[i] - mean)
    return total


POISSON = Family(log_likelihood, variance=lambda mean: mean, third_cumulant=lambda mean: mean, least_fourth=0.0)


def rate_posterior(problem: Regression) -> tuple[float, float]:
    """rate | counts ~ Gamma(shape Σ counts, rate Σ exposure), under p(rate) ∝ 1 / rate. Offsets are log exposures."""
    if problem.terms != ["Intercept"] or problem.prior_precision.any():
        raise NotApplicableError("it needs a formula with no predictors, such as 'count ~ 1', and the flat prior")
    return float(problem.outcome @ problem.count), float(np.exp(problem.offset) @ problem.count)


def gamma(problem: Regression, sampling: Sampling) -> Estimate:
    shape, exposure = rate_posterior(problem)
    rate = np.stack([rng.standard_gamma(shape, sampling.draws) for rng in sampling.rngs]) / exposure
    return Estimate({"weight": np.log(rate)[..., None]})


def rate_laplace(shape: float, exposure: float) -> Laplace:
    """Laplace's method on log p(rate) = (shape − 1) log rate − exposure · rate. In log(rate) the power is `shape`."""
    if shape <= 1:
        raise NotApplicableError("with a count of 1 the density of the rate peaks at zero, where it has no curvature")

    def log_density(rate: np.ndarray) -> tuple[float, np.ndarray]:
        logp = (shape - 1) * np.log(rate[0]) - exposure * rate[0] if rate[0] > 0 else -np.inf
        return logp, (shape - 1) / rate - exposure

    return laplace(log_density, lambda rate: np.diag((shape - 1) / rate**2), np.array([0.9 * (shape - 1) / exposure]))


def laplace_in_rate(problem: Regression, sampling: Sampling) -> Estimate:
    """This Gaussian puts mass on negative rates. Those draws are kept, and have no log: their `coef` is NaN."""
    fit = rate_laplace(*rate_posterior(problem))
    rate = fit.draw(sampling)
    values = {"weight": np.log(np.where(rate > 0, rate, np.nan)), "rate": rate[..., 0]}
    return Estimate(values, details={"mode": fit.mode, "covariance": fit.covariance})
