"""Independence Metropolis-Hastings (Tierney, 1994), with a Student-t proposal at the Laplace approximation.

Proposals do not depend on the chain, so thousands can be scored at once by matrix products, and no gradient is needed.
Where the posterior is nearly Gaussian almost all are accepted, and the draws are almost independent. Where it is not,
the chain sticks at proposals of high weight; `fit_proposal` looks for those first, and gives up if it finds any.

Most steps can be settled by cheap bounds on the density, as in the squeeze of a rejection sampler. The density itself
is computed only where they leave doubt, so the chain is the one that it would have been without them, to rounding.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bayes_gallery.data.problem import Values
from bayes_gallery.inference.compiled import kernel
from bayes_gallery.inference.sampling import Sampling

MOST_WEIGHT = 8.0  # in units of the mean weight; a chain waits about this long at such a point
PILOT_DOUBT = 0.5  # bounds on a log weight that are this close are good enough to choose a proposal by
BLOCK = 2_048  # proposals drawn at once


def no_bounds(positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.full(len(positions), -np.inf), np.full(len(positions), np.inf)


class Density(NamedTuple):
    """log p, up to a constant, at each row of an array of positions."""

    exact: Callable[[np.ndarray], np.ndarray]
    bounds: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]] = no_bounds
    block: int = 512
    """How many to compute exactly between one look for Ctrl-C and the next."""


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
        """A position for each column, and log q at each, up to a constant."""
        square = np.einsum("ji,ji->i", whitened, whitened)
        log_proposal = -0.5 * (self.degrees + self.centre.size) * np.log(self.degrees + square)
        return (self.centre[:, None] + self.scale @ whitened).T, log_proposal


@kernel
def independence_steps(
    lower: np.ndarray, upper: np.ndarray, log_uniform: np.ndarray, held: np.ndarray, doubted: np.ndarray
) -> None:
    """Fill `held` with the proposal that the chain holds after each step, starting from proposal 0.

    With weight w = p / q, the Hastings ratio p(new) q(old) / (p(old) q(new)) is w(new) / w(old). Each log w is known
    to lie between `lower` and `upper`. Where that does not settle a step, the vaguer point is marked as `doubted`.
    """
    for new in range(1, held.size):
        old = held[new - 1]
        may_accept = upper[new] - lower[old] > log_uniform[new]  # NaN compares false, so it is rejected
        must_accept = lower[new] - upper[old] > log_uniform[new]
        if may_accept and not must_accept:
            doubted[old if upper[old] - lower[old] > upper[new] - lower[new] else new] = True
        held[new] = new if may_accept else old


def independence(density: Density, proposal: StudentT, sampling: Sampling) -> Values:
    """Each chain's `position`, and whether it was `accepted`."""
    thin = sampling.thin or 1
    discarded = 64  # the start is forgotten at a rate of at least 1 / MOST_WEIGHT a step, and usually at once
    total = discarded + sampling.draws * thin

    def chain(rng: Generator) -> Values:
        positions = np.empty((total, proposal.centre.size), order="F")
        log_proposal, lower, upper = np.empty((3, total))
        for rows in (slice(start, start + BLOCK) for start in range(0, total, BLOCK)):
            positions[rows], log_proposal[rows] = proposal.place(proposal.draw_whitened(lower[rows].size, rng))
            lower[rows], upper[rows] = (bound - log_proposal[rows] for bound in density.bounds(positions[rows]))
            sampling.report(0.0)
        log_uniform, held = -rng.standard_exponential(total), np.zeros(total, np.int64)
        while True:  # settling one step can change the next, so it takes a few rounds
            independence_steps(lower, upper, log_uniform, held, doubted := np.zeros(total, bool))
            if not (unknown := np.flatnonzero(doubted & (lower < upper))).size:
                break
            for start in range(0, unknown.size, density.block):
                some = unknown[start : start + density.block]
                lower[some] = upper[some] = density.exact(positions[some]) - log_proposal[some]
                sampling.report(start / unknown.size)
        accepted = held == np.arange(total)
        return {"position": positions.T.take(held[discarded::thin], axis=1).T, "accepted": accepted[discarded::thin]}

    return sampling.each_chain(chain)


def fit_proposal(density: Density, mode: np.ndarray, scale: np.ndarray, sampling: Sampling) -> StudentT | None:
    """A proposal under which no weight is large, or None.

    The first try is close to the Laplace approximation. The second has heavy tails and the moments that the first
    try's weights imply. Each is tried on a pilot sample, with some points pushed 4 sds along each principal axis:
    a skewed posterior's long tail lies there, and a pilot alone would rarely visit it.
    """
    size, rng = mode.size, sampling.rng
    count = max(sampling.tune_or(400), 100)
    axes, lengths, _ = np.linalg.svd(scale)
    proposal = StudentT(mode, axes * lengths, 12.0 + 4 * size)
    for _ in range(2):
        pushed = 4.0 * np.eye(size)
        positions, log_proposal = proposal.place(np.hstack([proposal.draw_whitened(count, rng), pushed, -pushed]))
        lower, log_density = density.bounds(positions)
        vague = ~(log_density - lower < PILOT_DOUBT)
        log_density[vague] = lower[vague] = density.exact(positions[vague])
        log_weights = 0.5 * (lower + log_density) - log_proposal
        weights = np.exp(np.nan_to_num(log_weights - np.nanmax(log_weights), nan=-np.inf))
        pilot = weights[:count]
        if weights.max() <= MOST_WEIGHT * pilot.mean():
            return proposal
        if not pilot.sum() ** 2 > 10 * size * (pilot**2).sum():  # too few effective draws to estimate moments
            break
        covariance = np.cov(positions[:count].T, aweights=pilot).reshape(size, size)
        variances, axes = np.linalg.eigh(covariance)
        proposal = StudentT(pilot @ positions[:count] / pilot.sum(), axes * np.sqrt(variances.clip(0)), 3.0 + size)
    return None
