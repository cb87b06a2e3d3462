"""Monte Carlo errors from batch means, and a test for the slow drift that short batches miss."""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri, fdtrc

from bayes_gallery.agreement.quantities import Quantities

STRETCHES = 8  # the long batches, of which each chain has at least one
DRIFT_ALARM = 0.0005
MOST_POOLED = 8.0  # the most that one quantity's ratio of variances adds to the average, so that it taints no others


@dataclass(frozen=True)
class Batches:
    """How one side's chains are cut. A few early draws are dropped so that all batches are equal."""

    per_chain: int
    length: int
    chains: int

    @classmethod
    def of(cls, run: Quantities, ess: float) -> Batches:
        """Batches long enough that their means are nearly independent, and otherwise as many as can be had.

        With autocorrelation time τ, batches of length L understate the variance by about (τ − 1/τ) / 2L, which is
        held near 1%. More batches make the errors themselves less noisy. There are from 16 to 512 in all.
        """
        _, chains, draws = run.draws.shape
        time = chains * draws / ess
        wanted = chains * draws / max(16, 40 * (time - 1 / time))
        per_chain = int(np.clip(np.clip(wanted, 16, 512) // chains, 1, draws))
        length = draws // per_chain
        return cls(draws // length, length, chains)

    @property
    def count(self) -> int:
        return self.per_chain * self.chains

    def cut(self, series: np.ndarray) -> np.ndarray:
        """(function, chain · draw) to (function, batch, length)."""
        kept = series.reshape(len(series), self.chains, -1)[..., -self.per_chain * self.length :]
        return kept.reshape(len(series), self.count, self.length)


def _typical(ratios: np.ndarray, degrees: int) -> float:
    """What most of these ratios of variances estimate."""
    return float(max(ratios.clip(max=MOST_POOLED).mean(), np.median(ratios) * degrees / chdtri(degrees, 0.5)))


def _overlap(means: np.ndarray) -> float:
    """The mean squared correlation of the two functions. For a yes or no they are one and the same."""
    first, second = (means - means.mean(axis=2, keepdims=True)).swapaxes(0, 1)
    squares = np.vecdot(first, first) * np.vecdot(second, second)
    return float(np.mean(np.vecdot(first, second) ** 2 / squares.clip(1e-300)))


def drift(means: np.ndarray, batches: Batches, independent: float) -> tuple[np.ndarray, np.ndarray]:
    """For each quantity, how many times larger its squared errors are than the batches say, and that figure's degrees.

    `means` are batch means shaped (quantity, function, batch). A little of the variance can move so slowly that no
    autocorrelation shows it, and yet it makes long stretches, or whole chains, differ more than their batches allow.
    Each quantity is tested for that, and so is their average, which is worth so many `independent` quantities.
    """
    per_chain = min(-(-STRETCHES // batches.chains), batches.per_chain)
    count, length = per_chain * batches.chains, batches.per_chain // per_chain
    factor, degrees = np.ones(len(means)), np.full(len(means), batches.count - 1.0)
    if length < 2:
        return factor, degrees
    by_chain = means.reshape(*means.shape[:2], batches.chains, -1)[..., -per_chain * length :]
    stretches = by_chain.reshape(*means.shape[:2], count, length)
    within = stretches.var(axis=3, ddof=1).mean(axis=2)
    within[within <= 1e-20] = np.inf
    ratio, spare = length * stretches.mean(axis=3).var(axis=2, ddof=1) / within, count * (length - 1)
    of_chains = by_chain.shape[3] * by_chain.mean(axis=3).var(axis=2, ddof=batches.chains > 1) / within

    levels = [(ratio, count - 1), (of_chains, batches.chains - 1)][: 1 + (batches.chains > 1)]
    for (seen, apart), functions in itertools.product(levels, (1, 2)):  # the location alone, and with the spread
        worth = apart * independent * (1.0 if functions == 1 else 2 / (1 + _overlap(means)))
        if fdtrc(worth, spare * independent, seen[:, :functions].clip(max=MOST_POOLED).mean()) < DRIFT_ALARM:
            factor = np.maximum(factor, max(_typical(each[:, :functions], free) for each, free in levels))
            degrees = np.minimum(degrees, worth)
    drifts = (fdtrc(count - 1, spare, ratio) < DRIFT_ALARM / len(means)).any(axis=1)
    factor[drifts] = np.maximum(factor, np.maximum(ratio, of_chains).max(axis=1))[drifts]
    degrees[drifts] = count - 1
    return factor, degrees
