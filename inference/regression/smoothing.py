"""Prediction without a model: a weighted average of what was seen nearby (Nadaraya, 1964; Watson, 1964).

Nearest neighbours and both kernels are that one average with different weights. With targets that mark each point's
class by a 1, the average is a vote, and so the same code classifies.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.spatial.distance import cdist

from bayes_gallery.data.errors import NotApplicableError

type Weighting = Callable[[np.ndarray, float], np.ndarray]
"""(distances shaped (query, point), size) -> weights of the same shape."""

MOST_POINTS = 20_000
MOST_LEFT_OUT = 500
CELLS = 2**18  # distances held at once
TIE = 1 + 1e-7  # distances within this ratio are equal, so that neither rounding nor the rows' order picks a winner


def uniform(distance: np.ndarray, width: float | np.ndarray) -> np.ndarray:
    """Equal weights within `width`. An empty window stretches to the nearest point."""
    return np.asarray(distance <= TIE * np.maximum(width, distance.min(axis=1, keepdims=True)), dtype=float)


def nearest(distance: np.ndarray, count: float) -> np.ndarray:
    """A uniform window that just reaches the `count` nearest points, and any that tie with the last of them."""
    return uniform(distance, np.partition(distance, int(count) - 1, axis=1)[:, [int(count) - 1]])


def gaussian(distance: np.ndarray, width: float) -> np.ndarray:
    """exp(−distance² / 2 width²), relative to the nearest point's, so that far from the data it is not 0 / 0."""
    exponent = 0.5 * (distance / width) ** 2
    return np.asarray(np.exp(exponent.min(axis=1, keepdims=True) - exponent))


def weighted_sums(
    weighting: Weighting,
    sizes: Sequence[float],
    points: np.ndarray,
    targets: np.ndarray,
    queries: np.ndarray,
    leave_out: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Σ weight · target, shaped (size, query, target), and Σ weight, shaped (size, query, 1).

    `leave_out` names, for each query, a point that it may not see.
    """
    sums, totals = np.empty((len(sizes), len(queries), targets.shape[1])), np.empty((len(sizes), len(queries), 1))
    step = max(1, CELLS // len(points))
    for start in range(0, len(queries), step):
        rows = slice(start, start + step)
        distance = cdist(queries[rows], points)
        if leave_out is not None:
            distance[np.arange(len(distance)), leave_out[rows]] = np.inf
        for i, size in enumerate(sizes):
            weight = weighting(distance, size)
            sums[i, rows], totals[i, rows, 0] = weight @ targets, weight.sum(axis=1)
    return sums, totals


def rows_to_leave_out(count: int) -> np.ndarray:
    """The evenly spaced rows on which a size is chosen."""
    if count > MOST_POINTS:
        raise NotApplicableError(f"it keeps every row, and {count:,} is past its limit of {MOST_POINTS:,}")
    return np.unique(np.linspace(0, count - 1, MOST_LEFT_OUT).round().astype(int))


def neighbour_counts(count: int) -> list[float]:
    """The numbers of neighbours worth trying among `count` points."""
    return list(np.unique(np.geomspace(1, max(1, count // 2), 20).round()))
