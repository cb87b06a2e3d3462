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
    design, shape = problem.design * np.sqrt(problem.count)[:, None], reference_shape(sampling)
    rows, terms = problem.count.sum(), design.shape[1]
    fit = np.linalg.lstsq(design, outcome := problem.outcome * np.sqrt(problem.count))[0]
    rss = np.sum((outcome - design @ fit) ** 2)
    sigma = np.sqrt(stats.invgamma((rows - terms) / 2, scale=rss / 2).rvs(shape, sampling.rng))
    unit = stats.multivariate_normal(cov=np.linalg.inv(design.T @ design)).rvs(shape, sampling.rng)
    return Estimate({"weight": fit + sigma[..., None] * unit.reshape(*shape, terms), "sigma": sigma})


def flat_poisson_rate(problem: Regression, sampling: Sampling) -> Estimate:
    """rate ~ Gamma(Σ counts, Σ exposure), by inverting its distribution function."""
    from scipy import stats

    if problem.terms != ["Intercept"] or problem.prior_precision.any():
        raise NotApplicableError("there are predictors, or the prior is not flat")
    posterior = stats.gamma(problem.outcome @ problem.count, scale=1 / (np.exp(problem.offset) @ problem.count))
    return Estimate({"weight": np.log(posterior.ppf(sampling.rng.random((*reference_shape(sampling), 1))))})
