"""Products with a design matrix, a tile of rows at a time, so that each is read from memory once.

The design is held transposed, as `columns`, so that loops run along the rows.
"""

from typing import Any

import numpy as np

from bayes_gallery.inference.compiled import in_place_kernel, kernel
from bayes_gallery.inference.kernels.vectors import add_scaled, assign

TILE = 2**15  # predictors held at once: a quarter of a megabyte, which stays in the processor's cache
TILE_ROWS = 512


@in_place_kernel
def add_product(total: np.ndarray, columns: np.ndarray, first: int, weight: np.ndarray) -> None:
    """total += X weight, for as many rows from `first` as it has. Four columns a pass save most loads and stores."""
    last = weight.size - 1
    for a in range(0, weight.size, 4):
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        wa, wb, wc, wd = weight[a], weight[b] * (b > a), weight[c] * (c > b), weight[d] * (d > c)
        for i in range(total.size):
            row = np.uint64(first + i)
            total[i] += wa * columns[a, row] + wb * columns[b, row] + wc * columns[c, row] + wd * columns[d, row]


@in_place_kernel
def add_transposed_product(total: np.ndarray, columns: np.ndarray, first: int, vector: np.ndarray) -> None:
    """total += Xᵀ vector, for as many rows from `first` as the vector has, and again four columns a pass."""
    last = total.size - 1
    for a in range(0, total.size, 4):
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        ta, tb, tc, td = total[a], total[b], total[c], total[d]
        for i in range(vector.size):
            row, v = np.uint64(first + i), vector[i]
            ta, tb = ta + v * columns[a, row], tb + v * columns[b, row]
            tc, td = tc + v * columns[c, row], td + v * columns[d, row]
        total[a], total[b], total[c], total[d] = ta, tb, tc, td


@kernel
def sum_for_each(
    function: Any,
    outcome: np.ndarray,
    count: np.ndarray,
    columns: np.ndarray,
    offset: np.ndarray,
    weights: np.ndarray,
    own: np.ndarray,
) -> np.ndarray:
    """A log likelihood at X weight + offset, for each row of `weights` and `own`. BLAS does the products."""
    (terms, rows), totals, unused = columns.shape, np.zeros(len(weights)), np.zeros(own.shape[1])
    for first in range(0, rows, TILE_ROWS):
        outcomes, offsets = outcome[first : first + TILE_ROWS], offset[first : first + TILE_ROWS]
        counts = count[first : first + TILE_ROWS]
        tile, predictors = np.empty((terms, offsets.size)), np.empty((TILE // offsets.size, offsets.size))
        for j in range(terms):
            assign(tile[j], columns[j, first:])
        for top in range(0, totals.size, len(predictors)):
            some = weights[top : top + len(predictors)]
            np.dot(some, tile, predictors[: len(some)])
            for draw in range(len(some)):
                predictor = predictors[draw]
                add_scaled(predictor, 1.0, offsets)
                totals[top + draw] += function(outcomes, counts, predictor, own[top + draw], unused)
    return totals
