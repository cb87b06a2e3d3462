"""Relabel a mixture's components by the points that each explains.

A component explains points in proportion to weight × Normal(mean, cov). Each draw takes the labels that bring those
scaled densities nearest to the pivot's in Kullback-Leibler divergence (Stephens, 2000). Distance is then measured in
each cluster's own widths, so neither the units nor a remote cluster can change a label.
"""

import math

import numpy as np

from bayes_gallery.agreement.relabel import Labels
from bayes_gallery.data.problem import Values


def features(values: Values) -> np.ndarray:
    """The mean, the covariance and the weight, end to end."""
    cov = values["cov"].reshape(*values["weight"].shape, -1)
    return np.concatenate([values["mean"], cov, values["weight"][..., None]], axis=-1)


def _parts(features: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    size = math.isqrt(features.shape[-1] - 1)
    return features[..., :size], features[..., size:-1], features[..., -1]


def divergence(features: np.ndarray, pivot: np.ndarray) -> np.ndarray:
    """Minus the expected log likelihood of each component's points, under each label's weight and Gaussian.

    A label's Gaussian has the mean and covariance of all the points that it explains in the pivot's draws. Each
    draw is relabelled by the assignment whose costs add up to least.
    """
    (mean, cov, weight), costs = _parts(features), []
    for means, covs, weights in zip(*_parts(pivot.swapaxes(0, 1)), strict=True):
        share = (weights + 1e-300) / (weights + 1e-300).sum()
        centre = share @ means
        pooled = (share @ covs).reshape(centre.size, -1) + (share * (means - centre).T) @ (means - centre)
        pooled += 1e-12 * np.diag(np.diag(pooled))
        precision, gap = np.linalg.inv(pooled), (mean - centre).reshape(-1, centre.size)
        squares = np.einsum("ia,ia->i", gap @ precision, gap) + cov.reshape(len(gap), -1) @ precision.ravel()
        constant = 0.5 * np.linalg.slogdet(pooled)[1] - np.log(weights.mean() + 1e-300)
        costs.append(weight * (0.5 * squares.reshape(weight.shape) + constant))
    return np.stack(costs, axis=1)


LABELS = Labels("component", features, divergence)
