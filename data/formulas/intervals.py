"""Quantiles of a regression's new outcome, over draws of its mean.

Noise is an even spread of quantiles, the same for every row, so that equal rows get equal answers.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import gammaincinv, ndtri, pdtr, stdtrit

from bayes_gallery.data.problem import Values

type Bounds = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""(means shaped (row, draw), the two tails) -> (row, 2)"""


def central_interval(draws: np.ndarray, tails: np.ndarray) -> np.ndarray:
    """Two quantiles of each row, which is reordered. Two selections take half the time of one sort."""
    low, high = (tails * draws.shape[1]).astype(int)
    draws.partition(low)
    lower = draws[:, low].copy()
    draws[:, low:].partition(high - low)
    return np.column_stack([lower, draws[:, high]])


def _even(count: int) -> np.ndarray:
    return np.asarray((np.arange(count) * 0.6180339887498949 + 0.5 / count) % 1)


def of_normal(own: Values) -> Bounds:
    noise = own["sigma"] * ndtri(_even(own["sigma"].size))
    return lambda mean, tails: central_interval(mean + noise, tails)


def of_student_t(own: Values) -> Bounds:
    noise = own["sigma"] * stdtrit(own["degrees"], _even(own["sigma"].size))
    return lambda mean, tails: central_interval(mean + noise, tails)


def of_counts(own: Values) -> Bounds:
    """A negative binomial is a Poisson whose mean is multiplied by a Gamma variable."""
    if "shape" not in own:
        return _of_poissons
    factor = gammaincinv(own["shape"], _even(own["shape"].size)) / own["shape"]
    return lambda mean, tails: _of_poissons(mean * factor, tails)


def _of_poissons(mean: np.ndarray, tails: np.ndarray) -> np.ndarray:
    """Quantiles of the mixture of Poissons, by bisection on its distribution function over strata of the mean."""
    count = min(max(100, round(2.5 / tails[0])), mean.shape[1])
    strata = np.sort(mean, axis=1)[:, ((np.arange(count) + 0.5) / count * mean.shape[1]).astype(int)].clip(max=1e15)
    spread = 1 - 2 * ndtri(tails[0])
    least, most = strata[:, [0, 0]], strata[:, [-1, -1]]  # a column for each tail
    low, high = np.floor(least - spread * np.sqrt(least)).clip(0) - 1, np.ceil(most + spread * (1 + np.sqrt(most)))
    while (open_ := high - low > 1).any():
        rows, middle = np.nonzero(open_)[0], np.floor((low + high) / 2)[open_]
        reached = pdtr(middle[:, None], strata[rows]).mean(axis=1) >= np.broadcast_to(tails, low.shape)[open_]
        high[open_], low[open_] = np.where(reached, middle, high[open_]), np.where(reached, low[open_], middle)
    return np.asarray(high)
