"""Independence Metropolis-Hastings (Tierney, 1994), with a Student-t proposal at the Laplace approximation."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bayes_gallery.data.problem import Values
from bayes_gallery.inference.compiled import kernel
from bayes_gallery.inference.samplers.squeeze import Density, log_weights
from bayes_gallery.inference.sampling import Sampling

MOST_WEIGHT = 8.0  # in units of the mean weight; a chain waits about this long at such a point
PILOT_GAP = 0.5  # bounds on a log weight that are this close are good enough to choose a proposal by
WARM_UP = 64  # the start is forgotten at a rate of at least 1 / MOST_WEIGHT a step, and usually at once


class StudentT(NamedTuple):
    centre: np.ndarray
    scale: np.ndarray
    degrees: float

    def draw_whitened(self, count: int, rng: Generator) -> np.ndarray:
        """Columns of standard normals, each divided by its own √(χ² / degrees)."""
        whitened = rng.standard_normal((self.centre.size, count))
        whitened *= np.sqrt(0.5 * self.degrees / rng.standard_gamma(0.5 * self.degrees, count))
        return whitened

    def place(self, whitened: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """centre + scale @ z for each column z, and log q = −½ (degrees + d) log(degrees + |z|²) + constant."""
        square = np.einsum("ji,ji->i", whitened, whitened)
        log_proposal = -0.5 * (self.degrees + self.centre.size) * np.log(self.degrees + square)
        return (self.centre[:, None] + self.scale @ whitened).T, log_proposal

    def draw(self, count: int, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        return self.place(self.draw_whitened(count, rng))


class Mixture(NamedTuple):
    """Equal parts of Student-t's that have the same degrees, for a density with several modes."""

    parts: list[StudentT]

    def draw(self, count: int, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        each = np.array([part.draw(count, rng)[0] for part in self.parts])
        positions = each[rng.integers(len(each), size=count), np.arange(count)]
        logs = [
            part.place(np.linalg.solve(part.scale, (positions - part.centre).T))[1] - np.linalg.slogdet(part.scale)[1]
            for part in self.parts
        ]
        return positions, np.logaddexp.reduce(logs)


@kernel
def accept_or_reject(log_weight: np.ndarray, log_uniform: np.ndarray) -> np.ndarray:
    """Which proposal the chain holds after each step, starting from proposal 0.

    With weight r = p / q, the Hastings ratio p(new) q(old) / (p(old) q(new)) is r(new) / r(old). NaN is rejected.
    """
    held = np.zeros(log_weight.size, np.int64)
    for new in range(1, held.size):
        old = held[new - 1]
        held[new] = new if log_uniform[new] < log_weight[new] - log_weight[old] else old
    return held


def independence(density: Density, proposal: StudentT | Mixture, sampling: Sampling) -> Values:
    """Propose from q, weigh by p / q, and accept by the ratio of weights. Gives each chain's `position`.

    Proposals do not depend on the chain, so all are drawn first and weighed together, and no gradient is needed. Where
    the posterior is nearly Gaussian almost all are accepted. Where it is not, the chain sticks at those of high weight.
    """
    thin = sampling.thin or 1
    steps, kept = WARM_UP + sampling.draws * thin, slice(WARM_UP, None, thin)

    def chain(rng: Generator) -> Values:
        positions, log_proposal = proposal.draw(steps, rng)  # propose
        log_uniform = -rng.standard_exponential(steps)
        log_weight = log_weights(density, positions, log_proposal, log_uniform, sampling.report)  # weigh
        held = accept_or_reject(log_weight, log_uniform)  # accept
        return {"position": positions.T.take(held[kept], axis=1).T, "accepted": (held == np.arange(steps))[kept]}

    return sampling.each_chain(chain)


def pilot_weights(density: Density, positions: np.ndarray, log_proposal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The positions, and their weights p / q as shares of the largest."""
    lower, upper = density.bounds(positions)
    loose = ~(upper - lower < PILOT_GAP)
    lower[loose] = upper[loose] = density.exact(positions[loose])
    log_weight = 0.5 * (lower + upper) - log_proposal
    return positions, np.exp(np.nan_to_num(log_weight - np.nanmax(log_weight), nan=-np.inf))


def with_moments_of(positions: np.ndarray, weights: np.ndarray, degrees: float) -> StudentT | None:
    """A proposal whose centre and scale are the weighted moments; or None, if the effective draws are too few."""
    size = positions.shape[1]
    if not weights.sum() ** 2 > 10 * size * (weights**2).sum():
        return None
    variances, axes = np.linalg.eigh(np.cov(positions.T, aweights=weights).reshape(size, size))
    return StudentT(weights @ positions / weights.sum(), axes * np.sqrt(variances.clip(0)), degrees)


def fit_proposal(
    density: Density, mode: np.ndarray, scale: np.ndarray, sampling: Sampling, degrees: float = 0
) -> StudentT | None:
    """A proposal under which no weight is large, or None.

    The first try is at the Laplace approximation, whose covariance is scale @ scaleᵀ. The second has heavy tails and
    the moments that the first's weights imply. Each is tried on a pilot sample, with some points pushed 4 sds along
    each principal axis: a skewed posterior's long tail lies there, and a pilot alone would rarely visit it.
    """
    size, count = mode.size, max(sampling.tune_or(400), 100)
    axes, lengths, _ = np.linalg.svd(scale)
    proposal: StudentT | None = StudentT(mode, axes * lengths, degrees or 12.0 + 4 * size)
    for _ in range(2):
        if proposal is None:
            break
        whitened = np.hstack([proposal.draw_whitened(count, sampling.rng), 4.0 * np.eye(size), -4.0 * np.eye(size)])
        positions, weights = pilot_weights(density, *proposal.place(whitened))
        if weights.max() <= MOST_WEIGHT * weights[:count].mean():
            return proposal
        proposal = with_moments_of(positions[:count], weights[:count], 3.0 + size)
    return None
