"""Slice sampling with stepping out and shrinkage (MacKay, section 29.7; Neal, "Slice sampling", 2003)."""

from typing import Any

import numpy as np
from numpy.random import Generator

from bayes_gallery.inference.compiled import kernel
from bayes_gallery.inference.samplers.chain import run_chains
from bayes_gallery.inference.samplers.metric import Metric, whitened_axis
from bayes_gallery.inference.samplers.state import Report, State
from bayes_gallery.inference.sampling import Estimate, Sampling
from bayes_gallery.inference.target import Target

MOST_WIDTHS = 2**16  # in one interval, so that stepping out ends even on a density that never falls
MOST_TRIES = 200  # of shrinkage, which by then has closed on the starting point to far below rounding error


@kernel
def step_out(
    log_density: Any, data: Any, state: State, stride: np.ndarray, level: float, rng: Generator
) -> tuple[float, float]:
    """The ends of an interval, in strides from the position, each pushed out until it is off the slice.

    The first interval is placed at random, and the allowance of steps is split at random between the ends. So any point
    of the slice within the result would have built the same interval with the same probability.
    """
    left = -rng.random()
    right = left + 1.0
    leftmost = left - np.floor(MOST_WIDTHS * rng.random())
    while left > leftmost + 0.5 and log_density(state.position + left * stride, data)[0] >= level:
        left -= 1.0
    while right < leftmost + MOST_WIDTHS - 0.5 and log_density(state.position + right * stride, data)[0] >= level:
        right += 1.0
    return left, right


@kernel
def shrink(
    log_density: Any,
    data: Any,
    state: State,
    stride: np.ndarray,
    level: float,
    left: float,
    right: float,
    rng: Generator,
) -> tuple[State, int]:
    """Draw from the interval until a point is on the slice, and count the misses.

    Each miss becomes the end on its side. It never lies between the old point and the new, so the way back is as
    likely as the way there. NaN compares false, and is a miss.
    """
    for misses in range(MOST_TRIES):
        offset = left + (right - left) * rng.random()
        position = state.position + offset * stride
        logp, gradient = log_density(position, data)
        if logp >= level:
            return State(position, logp, gradient), misses
        left, right = (offset, right) if offset < 0.0 else (left, offset)
    return state, MOST_TRIES


@kernel
def slice_step(
    log_density: Any, data: Any, state: State, metric: Metric, step_size: float, rng: Generator
) -> tuple[State, Report]:
    """One update along each whitened axis, with a width of `step_size`.

    To draw from p is to draw uniformly from under its graph. An update moves vertically, to a level beneath p, and then
    horizontally, within the slice where p is above that level. Nothing is rejected. Warm-up steers the share of steps
    out among steps out and misses, which falls as the width grows and is about a half where the cost is least.
    """
    size, steps, misses = state.position.size, 0, 0
    for axis in range(size):
        stride = whitened_axis(metric, axis, step_size)
        level = state.logp - rng.standard_exponential()  # the log of Uniform(0, p)
        left, right = step_out(log_density, data, state, stride, level, rng)
        state, missed = shrink(log_density, data, state, stride, level, left, right, rng)
        steps, misses = steps + round(right - left) - 1, misses + missed
    return state, Report((steps + 0.5) / (steps + misses + 1), 3 * size + steps + misses, False)


def slice_sampling(target: Target, sampling: Sampling, width: float | None = None) -> Estimate:
    """With no `width`, warm-up chooses one, and the axes. Any width gives exact draws; only their cost differs."""
    if width is None:
        return run_chains(slice_step, target, sampling, acceptance=0.5, step_size=2.0)
    return run_chains(slice_step, target, sampling, acceptance=0.0, step_size=float(width))
