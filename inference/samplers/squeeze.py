"""Weigh the proposals of an independence sampler by cheap bounds, as in the squeeze of a rejection sampler."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bayes_gallery.inference.compiled import kernel

BLOCK = 2_048  # positions bounded at once


def no_bounds(positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.full(len(positions), -np.inf), np.full(len(positions), np.inf)


class Density(NamedTuple):
    """log p, up to a constant, at each row of an array of positions."""

    exact: Callable[[np.ndarray], np.ndarray]
    bounds: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]] = no_bounds
    block: int = 512
    """How many to compute exactly between one look for Ctrl-C and the next."""


@kernel
def undecided(lower: np.ndarray, upper: np.ndarray, log_uniform: np.ndarray) -> np.ndarray:
    """For each step that the bounds on its two log weights do not settle, mark the one whose bounds are wider."""
    marked, old = np.zeros(lower.size, np.bool_), 0
    for new in range(1, lower.size):
        may_accept = upper[new] - lower[old] > log_uniform[new]
        must_accept = lower[new] - upper[old] > log_uniform[new]
        if may_accept and not must_accept:
            marked[old if upper[old] - lower[old] > upper[new] - lower[new] else new] = True
        old = new if may_accept else old
    return marked


def log_weights(
    density: Density,
    positions: np.ndarray,
    log_proposal: np.ndarray,
    log_uniform: np.ndarray,
    report: Callable[[float], None],
) -> np.ndarray:
    """log p − log q at each position; or a bound on it, wherever that leads to the same steps under these uniforms.

    So the chain is the one that exact weights would give, to rounding, and a first implementation needs no bounds.
    """
    lower, upper = np.empty((2, len(positions)))
    for rows in (slice(start, start + BLOCK) for start in range(0, len(positions), BLOCK)):
        lower[rows], upper[rows] = (bound - log_proposal[rows] for bound in density.bounds(positions[rows]))
        report(0.0)
    while (unknown := np.flatnonzero(undecided(lower, upper, log_uniform) & (lower < upper))).size:
        for start in range(0, unknown.size, density.block):  # settling one step can unsettle the next
            some = unknown[start : start + density.block]
            lower[some] = upper[some] = density.exact(positions[some]) - log_proposal[some]
            report(start / unknown.size)
    return lower
