"""Posteriors that have a formula, drawn by SciPy.

Where one applies, PyMC and the hand-written side both answer to it.
"""

import numpy as np

from bayes_gallery.data.errors import NotApplicableError
from bayes_gallery.data.problems.regression import Regression
from bayes_gallery.inference.sampling import Estimate, Sampling


def reference_shape(sampling: Sampling) -> tuple[int, int]:
    """Exact draws are cheap, so there are four times as many, and they add little to a gap's error."""
    return len(sampling.rngs), 4 * sampling.draws


def flat_linear(problem: Regression, sampling: Sampling) -> Estimate:
    """sigma² ~ InverseGamma((n − p) / 2, RSS / 2), and weight | sigma ~ Normal(least squares, sigma² (XᵀX)⁻¹)."""
    from scipy import stats

    if problem.prior_precision.any() or problem.noise_shape:
        raise NotApplicableError("the prior is not flat")
    (rows, terms), shape = problem.design.shape, reference_shape(sampling)
    fit, rss, *_ = np.linalg.lstsq(problem.design, problem.outcome)
    sigma = np.sqrt(stats.invgamma((rows - terms) / 2, scale=rss[0] / 2).rvs(shape, sampling.rng))
    unit = stats.multivariate_normal(cov=np.linalg.inv(problem.design.T @ problem.design)).rvs(shape, sampling.rng)
    return Estimate({"weight": fit + sigma[..., None] * unit.reshape(*shape, terms), "sigma": sigma})


def flat_poisson_rate(problem: Regression, sampling: Sampling) -> Estimate:
    """rate ~ Gamma(Σ counts, Σ exposure), by inverting its distribution function."""
    from scipy import stats

    if problem.terms != ["Intercept"] or problem.prior_precision.any():
        raise NotApplicableError("there are predictors, or the prior is not flat")
    posterior = stats.gamma(problem.outcome.sum(), scale=1 / np.exp(problem.offset).sum())
    return Estimate({"weight": np.log(posterior.ppf(sampling.rng.random((*reference_shape(sampling), 1))))})
