"""Tables of log probabilities with a column for each point, filled and normalised a block of points at a time."""

import numpy as np
from numpy.random import Generator

from bayes_gallery.inference.compiled import kernel
from bayes_gallery.inference.kernels.gaussians import BLOCK, block_for, log_normal, normalise


@kernel
def log_normals(out: np.ndarray, constant: np.ndarray, x: np.ndarray, mean: np.ndarray, chol: np.ndarray) -> None:
    """out[k, i] = constant[k] + log Normal(x[:, i]; mean[k], chol[k] chol[k]ᵀ)."""
    work = np.empty((len(x), BLOCK))
    for first in range(0, x.shape[1], BLOCK):
        for k in range(len(out)):
            log_normal(out[k, first : first + BLOCK], constant[k], x, first, mean[k], chol[k], work)


@kernel
def softmax_columns(table: np.ndarray) -> float:
    """Replace each column by exp(column) / Σ exp(column), and return the sum of the logs of those denominators."""
    points, block = table.shape[1], block_for(len(table))
    work, log_total = np.empty((3, block)), 0.0
    for first in range(0, points, block):
        log_total += normalise(table, first, min(first + block, points), work)
    return log_total


@kernel
def draw_one_hot(table: np.ndarray, rng: Generator) -> None:
    """Replace each column of probabilities by a categorical draw: a 1 where their running sum passes a uniform."""
    categories, points = table.shape
    remaining = np.empty(points)
    for i in range(points):
        remaining[i] = rng.random()
    for k in range(categories):
        row, rounding = table[k], 2.0 * (k == categories - 1)
        for i in range(points):
            before = remaining[i]
            remaining[i] = before - row[i] - rounding
            row[i] = 1.0 if (before >= 0.0) & (remaining[i] < 0.0) else 0.0
