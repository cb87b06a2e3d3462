"""Climb to a peak of the mixture's posterior, by EM with the prior on the covariances as a penalty.

The likelihood alone is no guide to a good start, because it is infinite wherever a component shrinks onto a point. The
posterior density is taken over log widths, log covariances and means in units of their own sds. In those coordinates
its height follows the probability near a peak, so a component gains nothing by shrinking onto one or two points.
"""

from typing import NamedTuple

import numpy as np

from bayes_gallery.inference.compiled import kernel
from bayes_gallery.inference.kernels.gaussians import Moments, moments
from bayes_gallery.inference.kernels.matrices import cholesky, precision_of
from bayes_gallery.inference.kernels.vectors import dot
from bayes_gallery.inference.mixture.conditionals import Prior, cov_conditional, width_conditional
from bayes_gallery.inference.mixture.e_step import Mixture, expectation

TOLERANCE = 0.05  # nats: the gain at which a climb stops


class Peak(NamedTuple):
    height: float
    mixture: Mixture


@kernel
def best_widths(chol: np.ndarray, prior: Prior, square_width: np.ndarray) -> float:
    """Fill `square_width` with the best for a covariance, and return the log prior there, up to a constant."""
    precision, log_prior = precision_of(chol), 0.0
    for a in range(len(chol)):
        shape, rate = width_conditional(precision, a, prior)
        square_width[a] = max(shape / rate, prior.floor[a] ** 2)
        log_prior += shape * np.log(square_width[a]) - rate * square_width[a]
        log_prior -= (prior.degrees - 1.0) * np.log(chol[a, a])
    return log_prior


@kernel
def penalised_maximisation(data: Moments, prior: Prior, mixture: Mixture) -> float:
    """The M step, in place. Returns the log prior of the new mixture, up to a constant."""
    components, features = mixture.mean.shape
    square_width, total, log_prior = np.empty(features), 0.0, 0.0
    for k in range(components):
        total += data.size[k] + 1.0
    for k in range(components):
        best_widths(mixture.chol[k], prior, square_width)
        degrees, scatter = cov_conditional(data, k, data.mean[k], square_width, prior)
        root, divisor = cholesky(scatter), np.sqrt(max(degrees - 1.0, prior.degrees))
        for a in range(features):
            mixture.mean[k, a] = data.mean[k, a]
            for b in range(features):
                mixture.chol[k, a, b] = root[a, b] / divisor
        mixture.weight[k] = (data.size[k] + 1.0) / total
        log_prior += np.log(mixture.weight[k]) + best_widths(mixture.chol[k], prior, square_width)
    return log_prior


@kernel
def penalised_em(x: np.ndarray, responsibility: np.ndarray, prior: Prior, most: int) -> Peak:
    """At most `most` iterations, which overwrite the responsibilities. A component begins as wide as its own points."""
    components, features = len(responsibility), len(x)
    mean, chol = np.empty((components, features)), np.zeros((components, features, features))
    for k in range(components):
        size = max(responsibility[k].sum(), 1e-300)
        for j in range(features):
            mean[k, j] = dot(responsibility[k], x[j]) / size
    data = moments(x, responsibility, mean)
    for k in range(components):
        for j in range(features):
            scatter = max(data.scatter[k, j, j], 0.0) + prior.sd_degrees * prior.floor[j] ** 2
            chol[k, j, j] = np.sqrt(scatter / data.size[k]) if data.size[k] > 1.5 else prior.sd_scale[j]
    mixture, height = Mixture(np.empty(components), mean, chol), -np.inf
    for _ in range(most):
        previous, height = height, penalised_maximisation(data, prior, mixture)
        height += expectation(x, mixture, responsibility)
        if height - previous < TOLERANCE:
            break
        data = moments(x, responsibility, mixture.mean)
    return Peak(height, mixture)


def climb(x: np.ndarray, responsibility: np.ndarray, prior: Prior, most: int = 30) -> Peak:
    """From responsibilities shaped (component, row)."""
    return penalised_em(x, np.array(responsibility, dtype=float, order="C"), prior, most)
