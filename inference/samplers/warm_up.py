"""Adapt a sampler's step size and its scale (the mass matrix), in the windowed manner of Stan."""

import math

import numpy as np

from bayes_gallery.inference.compiled import kernel


def start_averaging(step_size: float, longest: float = math.inf) -> np.ndarray:
    """The state of dual averaging: count, mean shortfall, anchor, log step size, its average and its limit."""
    return np.array([0.0, 0.0, *np.log([2 * step_size, step_size, step_size, longest])])


@kernel
def dual_averaging(state: np.ndarray, shortfall: float) -> float:
    """Update the state in place with (target − observed acceptance), and return the step size to try next.

    The step size to keep in the end is exp(state[4]). The constants are Hoffman and Gelman's, but for γ: at their
    0.05 the step swings so widely in a short window that its average is too small, and trajectories too long.
    """
    state[0] += 1.0
    state[1] += (shortfall - state[1]) / (state[0] + 10.0)
    state[3] = min(state[2] - math.sqrt(state[0]) / 0.2 * state[1], state[5])
    state[4] += (state[3] - state[4]) * state[0] ** -0.75
    return math.exp(state[3])


def windows(tune: int) -> list[tuple[int, bool]]:
    """Lengths of the warm-up's windows, and whether each ends with a new scale.

    The first finds the typical set, the middle ones double in length, and the last settles the step size alone.
    """
    if tune < 30:
        return [(tune, False)] if tune else []
    first, last = tune // 10, tune // 5
    middle = tune - first - last
    lengths = [middle // 7, 2 * middle // 7]
    return [(first, False), *((length, True) for length in [*lengths, middle - sum(lengths)]), (last, False)]


def rescale(scale: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """A better square root of the covariance, from a window's draws.

    The estimate is made where the old scale is the identity, and its sds and correlations are shrunk back as far as
    their noise demands. So a good first guess, such as Laplace's, survives a window that is short for the dimension:
    if the draws say nothing against it, `scale` itself is returned.
    """
    count, size = positions.shape
    whitened = np.linalg.solve(scale, (positions - positions.mean(axis=0)).T)
    covariance = whitened @ whitened.T / count
    sd = np.sqrt(np.diag(covariance))
    if not (np.isfinite(sd).all() and sd.min() > 0):  # the chain has not moved
        return scale
    correlation, identity = covariance / np.outer(sd, sd), np.eye(size)
    of_sds = _signal_share(np.log(sd), size * 2 / count)
    of_correlations = min(_signal_share(correlation - identity, size * (size - 1) * 2 / count), 0.999)
    if of_sds == of_correlations == 0:
        return scale
    root = np.linalg.cholesky(identity + of_correlations * (correlation - identity))
    return np.ascontiguousarray(scale @ (sd[:, None] ** of_sds * root))


def _signal_share(estimates: np.ndarray, noise: float) -> float:
    """The share of a sum of squares that is not `noise`, its size if every true value were 0; or 0 if under half."""
    share = 1.0 - noise / float((estimates**2).sum() + 1e-12)
    return share if share > 0.5 else 0.0
