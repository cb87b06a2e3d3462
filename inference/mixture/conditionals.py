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
from bayes_gallery.inference.kernels.vectors import add_scaled, dot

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
    """Of the inverse Wishart: sd_degrees + features − 1."""


def prior_of(problem: Points) -> Prior:
    given = problem.constants
    return Prior(**vars(given), degrees=float(given.degrees))._replace(sd_degrees=float(given.sd_degrees))


@kernel
def mean_conditional(data: Moments, k: int, precision: np.ndarray, prior: Prior) -> tuple[np.ndarray, np.ndarray]:
    """mean ~ Normal(x̄ + V P (m − x̄), V), where P = diag(1 / s²) and V = (P + n precision)⁻¹.

    m is the prior's `mean_centre` and s its `mean_sd`. Returns the centre, and a triangle `root` with rootᵀ root = V.
    """
    features = len(precision)
    posterior_precision, pull, centre = np.empty((features, features)), np.empty(features), np.empty(features)
    for a in range(features):
        for b in range(features):
            posterior_precision[a, b] = data.size[k] * precision[a, b]
        posterior_precision[a, a] += 1 / prior.mean_sd[a] ** 2
        pull[a] = (prior.mean_centre[a] - data.mean[k, a]) / prior.mean_sd[a] ** 2  # P (m − x̄)
        centre[a] = data.mean[k, a]
    root = invert_lower(cholesky(posterior_precision))
    for row in root:  # centre += V pull
        add_scaled(centre, dot(row, pull), row)
    return centre, root


@kernel
def width_conditional(precision: np.ndarray, j: int, prior: Prior) -> tuple[float, float]:
    """The shape and rate of width[j]² ~ Gamma((ν + d) / 2, (1 / A[j]² + ν precision[j, j]) / 2), above floor[j]².

    ν is the prior's `sd_degrees`, A its `sd_scale`, and its `degrees` are ν + d − 1.
    """
    return (prior.degrees + 1) / 2, (1 / prior.sd_scale[j] ** 2 + prior.sd_degrees * precision[j, j]) / 2


@kernel
def cov_conditional(
    data: Moments, k: int, mean: np.ndarray, square_width: np.ndarray, prior: Prior
) -> tuple[float, np.ndarray]:
    """cov ~ InverseWishart(ν + d − 1 + n, ν diag(width²) + S), where S is the points' scatter about `mean`.

    That is their scatter about their own mean x̄, plus n (x̄ − mean)(x̄ − mean)ᵀ. JITTER only keeps it invertible.
    """
    n, scatter = data.size[k], np.empty((mean.size, mean.size))
    for a in range(mean.size):
        for b in range(mean.size):
            scatter[a, b] = data.scatter[k, a, b] + n * (data.mean[k, a] - mean[a]) * (data.mean[k, b] - mean[b])
        scatter[a, a] += prior.sd_degrees * square_width[a] + JITTER * scatter[a, a]
    return prior.degrees + n, scatter
