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


def standardised(rows: np.ndarray) -> np.ndarray:
    centred = rows - rows.sum(axis=1, keepdims=True) / rows.shape[1]
    return np.asarray(centred / np.sqrt(np.maximum(np.vecdot(centred, centred) / rows.shape[1], 1e-200))[:, None])


def projections(x: np.ndarray, white: np.ndarray, rng: Generator) -> np.ndarray:
    """The points along directions that may separate clusters, shaped (direction, row).

    They are the features; the first principal axis; the axes of least and greatest kurtosis, which show two even groups
    and one small one; and some random directions, each improved by a few steps of 2-means.
    """
    if len(x) == 1:
        return x
    scaled = standardised(x)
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
    standard = standardised(ordered)  # so the sum above a threshold is minus the sum below it
    sums, squares = standard.cumsum(axis=1)[:, :-1], (standard**2).cumsum(axis=1)
    below, above = np.arange(1.0, rows), np.arange(rows - 1.0, 0, -1)
    lower = np.maximum(squares[:, :-1] - sums**2 / below, 0)
    upper = np.maximum(squares[:, -1:] - squares[:, :-1] - sums**2 / above, 0)
    pooled = (lower + upper) / rows + 1e-12
    own = sum(n * np.log((scatter + 2 * pooled) / ((n + 2) * n**2)) for n, scatter in ((below, lower), (above, upper)))
    is_gap = ordered[:, 1:] > ordered[:, :-1]
    for cost in (own, pooled):
        direction, last = divmod(int(np.where(is_gap, cost, np.inf).argmin()), rows - 1)
        yield projected[direction] <= ordered[direction, last]


def dense_core(white: np.ndarray, rng: Generator) -> np.ndarray:
    """The ball that holds the most points beyond what a standard normal would put there: a cluster inside another."""
    features, rows = white.shape
    centres = white[:, rng.permutation(rows)[:CORE_CENTRES]]
    lengths = (centres**2).sum(axis=0)[:, None]
    squares = np.maximum(lengths + (white**2).sum(axis=0) - 2 * centres.T @ white, 1e-12)
    fewest, most = min(features + 3, rows // 2), rows // 2
    size = (fewest * (most / fewest) ** (np.arange(8) / 7) + 1e-9).astype(int)
    radius = np.sort(squares, axis=1)[:, size]
    log_volume = 0.5 * features * np.log(radius / 2) - gammaln(0.5 * features + 1)
    surprise = size * (np.log(size / rows) - (log_volume - 0.5 * lengths) - 1)
    centre, at = np.unravel_index(surprise.argmax(), surprise.shape)
    return np.asarray(squares[centre] <= radius[centre, at])
