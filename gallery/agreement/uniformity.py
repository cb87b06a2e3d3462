"""Are ranks uniform? Simultaneous bands for their distribution function (Säilynoja, Bürkner and Vehtari, 2022)."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from scipy import stats
from scipy.optimize import brentq


def coverage(lower: np.ndarray, upper: np.ndarray, count: int, shares: np.ndarray | None = None) -> float:
    """The exact chance that the cumulative counts of `count` ranks stay inside the band at every step.

    The ranks are uniform, or fall in the bins with these `shares`. The counts in the bins are independent Poissons,
    conditioned on their total. So the paths that stay inside can be summed by convolution, and the result divided by
    the chance of that total.
    """
    means = count * (np.full(lower.size + 1, 1 / (lower.size + 1)) if shares is None else shares)
    steps = stats.poisson.pmf(np.arange(min(count, means.max() + 12 * means.max() ** 0.5 + 40) + 1), means[:, None])
    paths, first = np.ones(1), 0  # paths[i] is the chance of being at first + i without having left the band
    for step, low, high in zip(steps, [*lower, count], [*upper, count], strict=True):
        paths, first = np.convolve(paths, step)[low - first : high - first + 1], low
        if not paths.size:
            return 0.0
    return float(paths[0] / stats.poisson.pmf(count, count))


@lru_cache(maxsize=8)
def band(count: int, bins: int, level: float) -> tuple[np.ndarray, np.ndarray]:
    """The narrowest band of equal binomial tails that uniform ranks leave with chance at most `level`."""
    share = np.arange(1, bins) / bins

    def at(tail: float) -> tuple[np.ndarray, np.ndarray]:
        return stats.binom.ppf(tail, count, share).astype(int), stats.binom.isf(tail, count, share).astype(int)

    safe, unsafe = level / (2 * bins), level
    for _ in range(12):
        middle = np.sqrt(safe * unsafe)
        safe, unsafe = (middle, unsafe) if coverage(*at(middle), count) >= 1 - level else (safe, middle)
    return at(safe)


def _shares(bins: int, shift: float, ratio: float) -> np.ndarray:
    """The chance of each rank of a standard normal truth among bins − 1 draws of Normal(shift, ratio²)."""
    truth = np.linspace(-8, 8, 1_601)
    below = stats.norm.cdf(truth, shift, ratio).clip(1e-15, 1 - 1e-15)
    shares = stats.binom.pmf(np.arange(bins)[:, None], bins - 1, below) @ stats.norm.pdf(truth)
    return np.asarray(shares / shares.sum())


def least_faults(lower: np.ndarray, upper: np.ndarray, count: int, power: float) -> tuple[float, float]:
    """The least faults in a normal posterior that leave the band with chance `power`, or infinity if none does.

    They are a shift in sds, and a factor by which the sd is too large or too small, whichever is harder to see.
    """

    def least(fault: Callable[[float], tuple[float, float]]) -> float:
        def surplus(size: float) -> float:
            return 1 - coverage(lower, upper, count, _shares(lower.size + 1, *fault(size))) - power

        return float(brentq(surplus, 0, 3, rtol=0.005)) if surplus(3) > 0 else np.inf

    stretch = max(least(lambda size: (0, np.exp(size))), least(lambda size: (0, np.exp(-size))))
    return least(lambda size: (size, 1)), float(np.exp(stretch))


def stray(ranks: np.ndarray, lower: np.ndarray, upper: np.ndarray, unknown: int = 0) -> float:
    """How far the ranks stray, as a share of the band's width: beyond 1 they have left it.

    With `unknown` more ranks that could be anything, it is how far they must stray at the least.
    """
    bins = lower.size + 1
    expected = (ranks.size + unknown) * np.arange(1, bins) / bins
    excess = cumulative(ranks, bins) - expected
    return float(np.maximum(excess / (upper + 0.5 - expected), -(excess + unknown) / (expected - lower + 0.5)).max())


def cumulative(ranks: np.ndarray, bins: int) -> np.ndarray:
    """How many ranks are at most 0, 1, ..., bins − 2."""
    return np.cumsum(np.bincount(ranks, minlength=bins))[:-1]


def rank_among(truth: np.ndarray, draws: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each row of draws, how many lie below the truth, with ties broken at random. Rounding breaks no tie."""
    tied = np.isclose(draws, truth[:, None], rtol=1e-13, atol=0)
    below = (draws < truth[:, None]) & ~tied
    return np.asarray(below.sum(axis=1) + rng.integers(tied.sum(axis=1) + 1))
