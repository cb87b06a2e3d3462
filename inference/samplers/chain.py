"""The one driver of the general samplers: start each chain, warm it up, and record its draws."""

import math
from typing import Any

import numpy as np
from numpy.random import Generator

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.problem import Values
from bayes_gallery.inference.compiled import as_argument, kernel
from bayes_gallery.inference.samplers.state import State
from bayes_gallery.inference.samplers.warm_up import dual_averaging, rescale, start_averaging, windows
from bayes_gallery.inference.sampling import Estimate, Sampling
from bayes_gallery.inference.target import Target


@kernel
def advance(
    step: Any,
    log_density: Any,
    data: Any,
    state: State,
    scale: np.ndarray,
    averaging: np.ndarray,
    acceptance: float,
    thin: int,
    rng: Generator,
    positions: np.ndarray,
    stats: np.ndarray,
) -> State:
    """Fill `positions` and `stats`, `thin` steps a row. An `acceptance` above zero adapts the step size to it."""
    step_size = math.exp(averaging[3] if acceptance > 0.0 else averaging[4])
    for draw in range(len(positions)):
        for _ in range(thin):
            state, report = step(log_density, data, state, scale, step_size, rng)
            stats[draw, 0] += report.acceptance / thin
            stats[draw, 1] += report.evaluations
            stats[draw, 2] += report.diverged
            if acceptance > 0.0:
                step_size = dual_averaging(averaging, acceptance - report.acceptance)
        for i in range(state.position.size):
            positions[draw, i] = state.position[i]
    return state


def starting_state(target: Target, rng: Generator) -> State:
    """A start that is overdispersed, so that R-hat has something to detect, but where the density is finite."""
    if target.starts is not None:
        position = rng.choice(target.starts)
        return State(position, *target(position))
    for attempt in range(100):
        position = target.centre + 0.9**attempt * target.scale @ rng.uniform(-2, 2, target.centre.size)
        logp, gradient = target(position)
        if np.isfinite(logp) and np.isfinite(gradient).all():
            return State(position, logp, gradient)
    raise InputError("the log density or its gradient is not finite at any of 100 starting points")


def run_chains(
    step: Any,
    target: Target,
    sampling: Sampling,
    acceptance: float,
    thin: int = 1,
    step_size: float = 0.5,
    longest: float = math.inf,
) -> Estimate:
    """Run any step on any target. Warm-up aims at `acceptance`; zero keeps `step_size` and the target's scale."""
    thin = sampling.thin or thin
    tune = sampling.tune_or(min(max(sampling.draws // 5, 120), 600) if target.fitted else 600)
    size, first_scale = target.centre.size, np.ascontiguousarray(target.scale, dtype=float)
    log_density = as_argument(target.log_density, np.zeros(size), target.data)
    example = State(np.zeros(size), 0.0, np.zeros(size))
    step = as_argument(step, log_density, target.data, example, first_scale, step_size, sampling.rng)

    def chain(rng: Generator) -> Values:
        state, scale, averaging = starting_state(target, rng), first_scale, start_averaging(step_size, longest)

        def run(length: int, aim: float) -> tuple[np.ndarray, np.ndarray]:
            nonlocal state
            positions, stats = np.empty((length, size)), np.zeros((length, 3))
            for rows in sampling.batches(length):
                kept = positions[rows], stats[rows]
                state = advance(step, log_density, target.data, state, scale, averaging, aim, thin, rng, *kept)
                target.check()
            return positions, stats

        for length, ends_with_scale in windows(tune):
            positions, _ = run(length, acceptance)
            if ends_with_scale and acceptance > 0 and (better := rescale(scale, positions)) is not scale:
                scale, averaging = better, start_averaging(step_size, longest)  # the old step was in the old units
        positions, stats = run(sampling.draws, 0.0)
        return {
            "position": positions,
            "acceptance_rate": stats[:, 0],
            "n_steps": stats[:, 1].astype(int),
            "diverging": stats[:, 2] > 0,
            "step_size": np.full(sampling.draws, math.exp(averaging[4])),
        }

    stats = sampling.each_chain(chain)
    return Estimate(target.unpack(stats.pop("position")), stats)
