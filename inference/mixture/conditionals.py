"""Each parameter of a mixture's component, given its points and its other parameters.

The prior is Huang and Wand's (2013), as `data.mixture_prior` states it. Gibbs sampling draws from these conditionals,
variational Bayes takes their expectations, and the search for a start climbs to their peaks.
"""

from typing import NamedTuple

import numpy as np

from bayes_gallery.data.problems.points import Points
from bayes_gallery.inference.compiled import kernel
from bayes_gallery.inference.kernels.gaussians import Moments
from bayes_gallery.inference.kernels.matrices import cholesky, invert_lower

JITTER = 1e-11  # as a share of each variance. It keeps a covariance invertible where its points lie on a line


class Prior(NamedTuple):
    """`MixturePrior`, in a form that a kernel can take."""

    concentration: float
    mean_centre: np.ndarray
    mean_sd: np.ndarray
    sd_degrees: float
    sd_scale: np.ndarray
    floor: np.ndarray
    degrees: float


def prior_of(problem: Points) -> Prior:
    given = problem.constants
    return Prior(**vars(given), degrees=float(given.degrees))._replace(sd_degrees=float(given.sd_degrees))


@kernel
def width_conditional(precision: np.ndarray, a: int, prior: Prior) -> tuple[float, float]:
    """width[a]² ~ Gamma((degrees + 1) / 2, (1 / sd_scale² + ν precision[a, a]) / 2), above floor²."""
    return 0.5 * (prior.degrees + 1.0), 0.5 * (prior.sd_scale[a] ** -2 + prior.sd_degrees * precision[a, a])


@kernel
def cov_conditional(
    data: Moments, k: int, mean: np.ndarray, square_width: np.ndarray, prior: Prior
) -> tuple[float, np.ndarray]:
    """cov ~ InverseWishart(degrees + n, ν diag(width²) + S + n (x̄ − mean)(x̄ − mean)ᵀ)."""
    count, scatter = data.size[k], np.empty((mean.size, mean.size))
    for a in range(mean.size):
        for b in range(mean.size):
            scatter[a, b] = data.scatter[k, a, b] + count * (data.mean[k, a] - mean[a]) * (data.mean[k, b] - mean[b])
        scatter[a, a] += prior.sd_degrees * square_width[a] + JITTER * scatter[a, a]
    return prior.degrees + count, scatter


@kernel
def mean_conditional(data: Moments, k: int, precision: np.ndarray, prior: Prior) -> tuple[np.ndarray, np.ndarray]:
    """mean ~ Normal(x̄ + V P (mean_centre − x̄), V), where P = diag(mean_sd⁻²) and V = (P + n precision)⁻¹.

    Returns the centre, and the lower triangle `root` with rootᵀ root = V.
    """
    features = len(precision)
    total, centre = np.empty((features, features)), np.empty(features)
    for a in range(features):
        for b in range(features):
            total[a, b] = data.size[k] * precision[a, b]
        total[a, a] += prior.mean_sd[a] ** -2
        centre[a] = data.mean[k, a]
    root = invert_lower(cholesky(total))
    for a in range(features):
        pull = 0.0
        for b in range(a + 1):
            pull += root[a, b] * (prior.mean_centre[b] - data.mean[k, b]) / prior.mean_sd[b] ** 2
        for b in range(a + 1):
            centre[b] += root[a, b] * pull
    return centre, root
