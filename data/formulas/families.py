"""A regression family: how its outcome arises from the linear predictor.

Reading, the default prior, prediction and the model checks all take it from here. Neither side samples with it: PyMC's
likelihood is in models/, and the hand-written one in inference/regression/.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np
from scipy.special import expit, gammaln, log_expit, ndtri, pdtr

EMPTY_ROW = 0.001
"""What a count of zero weighs in the prior's measure of size. It hardly matters to such a row how low its rate goes."""


@dataclass(frozen=True, kw_only=True)
class Family:
    outcome: Literal["number", "binary", "count"]
    """A number has a `sigma`, is standardised, and gets a normal prior. The others get a joint Cauchy."""
    mean: Callable[[np.ndarray], np.ndarray]
    """The inverse of the link."""
    log_probability: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
    """(outcome, predictor, sigma)"""
    simulate: Callable[[np.random.Generator, np.ndarray, np.ndarray], np.ndarray]
    """(rng, mean, sigma)"""
    bounds: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray] | None
    """(mean, sigma, tails) -> quantiles of a new outcome. None where only the mean has an interval worth giving."""
    baseline: Callable[[np.ndarray, np.ndarray], float]
    """(outcome, offset) -> the intercept with no predictors, on which the default prior is centred."""
    rises_towards: Callable[[np.ndarray], np.ndarray] = np.zeros_like
    """For each outcome, ±1 if its likelihood keeps rising to a predictor of ±∞, and else 0. It finds separation."""
    importance: Callable[[np.ndarray], np.ndarray] = np.ones_like
    """What each row weighs in the default prior's measure of an effect's size."""


def central_interval(draws: np.ndarray, tails: np.ndarray) -> np.ndarray:
    """Two quantiles of each row, which is reordered. Two selections take half the time of one sort."""
    low, high = (tails * draws.shape[1]).astype(int)
    draws.partition(low)
    lower = draws[:, low].copy()
    draws[:, low:].partition(high - low)
    return np.column_stack([lower, draws[:, high]])


@lru_cache(maxsize=2)
def _even_noise(count: int) -> np.ndarray:
    return np.asarray(ndtri((np.arange(count) * 0.6180339887498949 + 0.5 / count) % 1))


def _normal_bounds(mean: np.ndarray, sigma: np.ndarray, tails: np.ndarray) -> np.ndarray:
    """The noise is evenly spread normal quantiles, the same for every row, so that equal rows get equal answers."""
    return central_interval(mean + sigma * _even_noise(sigma.size), tails)


def _count_bounds(mean: np.ndarray, sigma: np.ndarray, tails: np.ndarray) -> np.ndarray:
    """Quantiles of the mixture of Poissons, by bisection on its distribution function over 100 strata of the mean."""
    strata = np.sort(mean, axis=1)[:, ((np.arange(100) + 0.5) / 100 * mean.shape[1]).astype(int)].clip(max=1e15)
    spread = 1 - 2 * ndtri(tails[0])
    least, most = strata[:, [0, 0]], strata[:, [-1, -1]]  # a column for each tail
    low, high = np.floor(least - spread * np.sqrt(least)).clip(0) - 1, np.ceil(most + spread * (1 + np.sqrt(most)))
    while (open_ := high - low > 1).any():
        rows, middle = np.nonzero(open_)[0], np.floor((low + high) / 2)[open_]
        reached = pdtr(middle[:, None], strata[rows]).mean(axis=1) >= np.broadcast_to(tails, low.shape)[open_]
        high[open_], low[open_] = np.where(reached, middle, high[open_]), np.where(reached, low[open_], middle)
    return np.asarray(high)


FAMILIES = {
    "linear": Family(
        outcome="number",
        mean=lambda predictor: predictor,
        log_probability=lambda y, mean, sigma: -0.5 * ((y - mean) / sigma) ** 2 - np.log(sigma * np.sqrt(2 * np.pi)),
        simulate=lambda rng, mean, sigma: rng.normal(mean, sigma),
        bounds=_normal_bounds,
        baseline=lambda y, _: y.mean(),
    ),
    "logistic": Family(
        outcome="binary",
        mean=expit,
        log_probability=lambda y, predictor, _: log_expit((2 * y - 1) * predictor),
        simulate=lambda rng, mean, _: rng.binomial(1, mean),
        bounds=None,
        baseline=lambda y, _: np.log((y.sum() + 0.5) / ((1 - y).sum() + 0.5)),
        rises_towards=lambda y: 2 * y - 1,
    ),
    "poisson": Family(
        outcome="count",
        mean=np.exp,
        log_probability=lambda y, predictor, _: y * predictor - np.exp(predictor) - gammaln(y + 1),
        simulate=lambda rng, mean, _: rng.poisson(mean),
        bounds=_count_bounds,
        baseline=lambda y, offset: np.log((y.sum() + 0.5) / np.exp(offset).sum()),
        rises_towards=lambda y: -(y == 0).astype(float),
        importance=lambda y: np.where(y > 0, 1, EMPTY_ROW),
    ),
}
