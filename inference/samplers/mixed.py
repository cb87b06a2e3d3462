"""A sampler for any density of discrete and continuous variables, which needs only the density's values.

A whole number k is held as any real number in [k, k + 1), and the density takes its floor. So a count with many
possible values can be slice sampled as if it were continuous. One with few values gets a Gibbs update.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator

from bayes_gallery.data.problem import Values
from bayes_gallery.inference.compiled import kernel
from bayes_gallery.inference.samplers.slice import shrink, step_out
from bayes_gallery.inference.samplers.state import State
from bayes_gallery.inference.sampling import Sampling

MOST_STATES = 200  # for a Gibbs update, which evaluates the density at each
WIDTH = 3.0  # of a slice's first interval, in posterior sds
WARM_UP = (0.1, 0.3, 0.6)  # the share of each window


@kernel
def gibbs_update(log_density: Any, data: Any, state: State, axis: int, low: int, high: int, rng: Generator) -> State:
    """Draw one coordinate from its conditional on low, ..., high: the largest log density plus Gumbel noise wins."""
    current = np.floor(state.position[axis])
    best, chosen = state.logp - np.log(rng.standard_exponential()), state
    for value in range(low, high + 1):
        if value != current:
            position = state.position.copy()
            position[axis] = value
            logp, gradient = log_density(position, data)
            score = logp - np.log(rng.standard_exponential())
            if score > best:
                best, chosen = score, State(position, logp, gradient)
    return chosen


@kernel
def sweeps(
    log_density: Any,
    data: Any,
    start: np.ndarray,
    enumerated: np.ndarray,
    strides: np.ndarray,
    rng: Generator,
    out: np.ndarray,
) -> None:
    """Fill each row of `out` by a Gibbs update for each (axis, low, high), and a slice update along each stride."""
    logp, gradient = log_density(start, data)
    state = State(start, logp, gradient)
    for draw in range(len(out)):
        for row in enumerated:
            state = gibbs_update(log_density, data, state, row[0], row[1], row[2], rng)
        for stride in strides:
            level = state.logp - rng.standard_exponential()
            left, right = step_out(log_density, data, state, stride, level, rng)
            state, _ = shrink(log_density, data, state, stride, level, left, right, rng)
        for axis in range(start.size):
            out[draw, axis] = state.position[axis]


def _whitened_strides(positions: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """Rows that whiten the given axes of these draws. Their correlations are shrunk, because the draws may be few."""
    covariance = np.atleast_2d(np.cov(positions[:, axes].T))
    weight = len(positions) / (len(positions) + axes.size)
    covariance = weight * covariance + (1 - weight) * np.diag(np.diag(covariance).clip(1e-20))
    strides = np.zeros((axes.size, positions.shape[1]))
    strides[:, axes] = WIDTH * np.linalg.cholesky(covariance).T
    return strides


def gibbs_and_slice(
    log_density: Any,
    data: Any,
    bounds: np.ndarray,
    start: Callable[[Generator], np.ndarray],
    sampling: Sampling,
) -> np.ndarray:
    """Positions shaped (chain, draw, dimension). `bounds` is (2, dimension), and infinite for a continuous axis."""
    few = bounds[1] - bounds[0] < MOST_STATES
    enumerated = np.ascontiguousarray(np.column_stack([np.flatnonzero(few), *bounds[:, few]]), dtype=np.int64)
    sliced = np.flatnonzero(~few)

    def run(position: np.ndarray, strides: np.ndarray, count: int, rng: Generator) -> np.ndarray:
        out = np.empty((count, position.size))
        for batch in sampling.batches(count):
            sweeps(log_density, data, position, enumerated, strides, rng, out[batch])
            position = out[batch.stop - 1]
        return out

    def chain(rng: Generator) -> Values:
        position, strides = start(rng), np.eye(few.size)[sliced]
        for share in WARM_UP:
            window = run(position, strides, max(10, round(share * sampling.tune_or(1_000))), rng)
            position = window[-1]
            if sliced.size:
                strides = _whitened_strides(window[len(window) // 3 :], sliced)
        return {"position": run(position, strides, sampling.draws, rng)}

    return sampling.each_chain(chain)["position"]
