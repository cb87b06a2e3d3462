"""Expectation maximisation for the Gaussian mixture (Rogers and Girolami, chapter 6)."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from bayes_gallery.data.errors import NotApplicableError
from bayes_gallery.data.problems.points import Points
from bayes_gallery.inference.kernels.gaussians import Moments, moments
from bayes_gallery.inference.kernels.matrices import cholesky
from bayes_gallery.inference.mixture.e_step import Mixture, as_values, expectation
from bayes_gallery.inference.mixture.starts import best_start, other_starts
from bayes_gallery.inference.sampling import Estimate, Sampling

MOST_ITERATIONS = 5_000
COLLAPSED = 1e-12  # a variance, in standardised units, at which a component sits on a point or a plane
LOWER_PEAK = (
    "From the best start a component collapsed onto a few points, so this is a lower peak of the likelihood. Gibbs"
    " sampling, the default method, cannot collapse."
)


def maximisation(data: Moments, least_variance: float = 0.0) -> Mixture:
    """The M step, from each component's `size` n = Σ r, `mean` Σ r x / n and `scatter` Σ r (x − mean)(x − mean)ᵀ.

    With a `least_variance`, no component can collapse.
    """
    weight = data.size / data.size.sum()
    cov = data.scatter / np.maximum(data.size, 1e-300)[:, None, None]
    if least_variance:
        cov = np.where(np.eye(cov.shape[-1]), cov.clip(least_variance), cov)
    elif np.linalg.eigvalsh(cov).min() < COLLAPSED:
        raise NotApplicableError("a component collapses onto a few points, where the likelihood has no maximum")
    return Mixture(weight, data.mean, np.array([cholesky(each) for each in cov]))


def em_steps(
    x: np.ndarray, mixture: Mixture, tolerance: float, most: int, least_variance: float = 0.0
) -> Iterator[tuple[float, Mixture]]:
    """Each iterate with its log likelihood, until that gains less than `tolerance` a row. It never falls.

    It reaches only the nearest peak, so the start is searched for: from k-means++, by splitting and merging components.
    """
    responsibility, previous = np.empty((mixture.weight.size, x.shape[1])), -np.inf
    for _ in range(most):
        log_likelihood = expectation(x, mixture, responsibility)
        yield log_likelihood, mixture
        if log_likelihood - previous < tolerance * x.shape[1]:
            return
        mixture = maximisation(moments(x, responsibility, mixture.mean), least_variance)
        previous = log_likelihood


def em(problem: Points, sampling: Sampling) -> Estimate:
    """Maximum likelihood, from the best start that does not collapse."""

    def climb(start: Mixture) -> Estimate:
        path = []
        for step in em_steps(np.ascontiguousarray(problem.points.T), start, 1e-13, MOST_ITERATIONS):
            path.append(step)
            sampling.report(len(path) / MOST_ITERATIONS)
        return Estimate.point(as_values(path[-1][1]), objective=np.array([value for value, _ in path]))

    try:
        return climb(best_start(problem, sampling.rng))
    except NotApplicableError:
        for start in other_starts(problem, sampling.rng):
            with suppress(NotApplicableError):
                return replace(climb(start), remark=LOWER_PEAK)
        raise
