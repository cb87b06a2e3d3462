"""Promising ways to cut one component's points in two. Each uses only those points, so none depends on their scale."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator
from scipy.special import gammaln

RANDOM_DIRECTIONS = 8
CORE_CENTRES = 32


def cuts(x: np.ndarray, white: np.ndarray, rng: Generator) -> Iterator[np.ndarray]:
    """Masks of the rows. `white` is the same points as `x`, shaped (feature, row), in the component's own units."""
    yield from side_by_side(projections(x, white, rng))
    yield dense_core(white, rng)
    remoteness = (white**2).sum(axis=0)
    yield remoteness >= remoteness.max()


def projections(x: np.ndarray, white: np.ndarray, rng: Generator) -> np.ndarray:
    """The points along directions that may separate clusters, shaped (direction, row).

    They are the features; the first principal axis; the axes of least and greatest kurtosis, which show two even groups
    and one small one; and some random directions, each improved by a few steps of 2-means.
    """
    if len(x) == 1:
        return x
    scaled = (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True).clip(1e-100)
    principal = np.linalg.eigh(scaled @ scaled.T)[1][:, -1] @ scaled
    kurtosis = np.linalg.eigh((white * (white**2).sum(axis=0)) @ white.T)[1][:, [0, -1]].T @ white
    learned = np.vstack([principal, rng.standard_normal((RANDOM_DIRECTIONS, len(x))) @ white])
    for _ in range(5):
        learned = np.sign(learned) @ white.T @ white
    return np.vstack([scaled, principal, kurtosis, learned])


def side_by_side(projected: np.ndarray) -> Iterator[np.ndarray]:
    """The best threshold along any direction, for two Gaussians with their own variances and for two that share one."""
    rows = projected.shape[1]
    ordered = np.sort(projected, axis=1)
    standard = (ordered - ordered.mean(axis=1, keepdims=True)) / ordered.std(axis=1, keepdims=True).clip(1e-100)
    below = np.arange(1, rows)
    size = np.array([below, rows - below])[:, None]
    sums, squares = (
        np.array([running[:, :-1], running[:, -1:] - running[:, :-1]])
        for running in (standard.cumsum(axis=1), (standard**2).cumsum(axis=1))
    )
    scatter = (squares - sums**2 / size).clip(0)
    pooled = scatter.sum(axis=0) / rows + 1e-12
    own = (size * np.log((scatter + 2 * pooled) / (size + 2))).sum(axis=0) - 2 * (size * np.log(size)).sum(axis=0)
    is_gap = np.diff(ordered, axis=1) > 0
    for cost in (own, pooled):
        direction, last = np.unravel_index(np.where(is_gap, cost, np.inf).argmin(), cost.shape)
        yield projected[direction] <= ordered[direction, last]


def dense_core(white: np.ndarray, rng: Generator) -> np.ndarray:
    """The ball that holds the most points beyond what a standard normal would put there: a cluster inside another."""
    features, rows = white.shape
    centres = white[:, rng.permutation(rows)[:CORE_CENTRES]]
    lengths = (centres**2).sum(axis=0)[:, None]
    squares = (lengths + (white**2).sum(axis=0) - 2 * centres.T @ white).clip(1e-12)
    size = np.unique(np.geomspace(min(features + 3, rows // 2), rows // 2, 8).astype(int))
    radius = np.sort(squares, axis=1)[:, size]
    log_volume = 0.5 * features * np.log(radius / 2) - gammaln(0.5 * features + 1)
    surprise = size * (np.log(size / rows) - (log_volume - 0.5 * lengths) - 1)
    centre, at = np.unravel_index(surprise.argmax(), surprise.shape)
    return np.asarray(squares[centre] <= radius[centre, at])
