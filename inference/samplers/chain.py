"""The one driver of the general samplers: start each chain, warm it up, and record its draws."""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.random import Generator
from scipy.optimize import minimize

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.problem import Values
from bayes_gallery.inference.compiled import as_argument, kernel
from bayes_gallery.inference.kernels.vectors import assign
from bayes_gallery.inference.samplers.metric import Metric
from bayes_gallery.inference.samplers.state import State
from bayes_gallery.inference.samplers.warm_up import DualAveraging, adapt_metric, adapt_step, windows
from bayes_gallery.inference.sampling import Estimate, Sampling
from bayes_gallery.inference.target import Target

WALL = 1e6  # a fall in log p that a user may write in place of −inf
PATIENCE = 10  # iterations
MOST_DENSE = 100  # dimensions in which a diagonal first guess is adapted as a dense metric, and not a low-rank one


class Trace(NamedTuple):
    """A row for each draw."""

    position: np.ndarray
    gradient: np.ndarray
    acceptance: np.ndarray
    evaluations: np.ndarray
    divergences: np.ndarray

    @classmethod
    def blank(cls, draws: int, size: int, with_gradients: bool = False) -> Self:
        counts = np.zeros((2, draws), dtype=int)
        return cls(np.empty((draws, size)), np.empty((draws, size * with_gradients)), np.zeros(draws), *counts)


@kernel
def advance(
    step: Any,
    log_density: Any,
    data: Any,
    state: State,
    metric: Metric,
    averaging: DualAveraging,
    acceptance: float,
    thin: int,
    rng: Generator,
    trace: Trace,
) -> tuple[State, DualAveraging]:
    """Fill the trace, `thin` steps a row. An `acceptance` above zero adapts the step size to it."""
    step_size = math.exp(averaging.step if acceptance > 0.0 else averaging.average)
    for draw in range(len(trace.position)):
        for _ in range(thin):
            state, report = step(log_density, data, state, metric, step_size, rng)
            trace.acceptance[draw] += report.acceptance / thin
            trace.evaluations[draw] += report.evaluations
            trace.divergences[draw] += report.diverged
            if acceptance > 0.0:
                averaging = adapt_step(averaging, acceptance - report.acceptance)
                step_size = math.exp(averaging.step)
        assign(trace.position[draw], state.position)
        assign(trace.gradient[draw], state.gradient)
    return state, averaging


def starting_state(target: Target, rng: Generator, chain: int = 0) -> State:
    """A start that is overdispersed, so that R-hat has something to detect, but where the density is finite."""
    if target.starts is not None:
        position = target.starts[chain % len(target.starts)].copy() if target.unknown else rng.choice(target.starts)
        return State(position, *target(position))
    least = target(target.centre)[0] - WALL if target.unknown and not target.has_gradient else -np.inf
    for attempt in range(100):
        z = 0.9**attempt * rng.uniform(-2, 2, target.centre.size)
        position = target.centre + (target.scale @ z if target.scale.ndim == 2 else target.scale * z)
        logp, gradient = target(position)
        if np.isfinite(logp) and not logp < least and np.isfinite(gradient).all():
            return State(position, logp, gradient)
    raise InputError("the log density or its gradient is not finite at any of 100 starting points")


def approach(target: Target, state: State) -> State:
    """Climb by L-BFGS for as long as that gains much. A sampler creeps where the slope is very steep.

    It stops well short of the peak, which in a hierarchy lies at the bottom of a funnel.
    """
    path, enough = [state], 10.0 + state.position.size

    def loss(position: np.ndarray) -> tuple[float, np.ndarray]:
        logp, gradient = target(position)
        return (-logp, -gradient) if np.isfinite(logp) and np.isfinite(gradient).all() else (1e100, 0 * position)

    def record(position: np.ndarray) -> None:
        path.append(State(position, *target(position)))
        if len(path) > PATIENCE and path[-1].logp < path[-1 - PATIENCE].logp + enough:
            raise StopIteration

    minimize(loss, state.position, jac=True, method="L-BFGS-B", callback=record, options={"maxiter": 300, "ftol": 0.0})
    highest = max(each.logp for each in path if np.isfinite(each.logp))
    return next(each for each in path if each.logp >= highest - enough)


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
    size, explores = target.centre.size, target.unknown and target.has_gradient and acceptance > 0
    tune = sampling.tune_or(min(max(sampling.draws // 5, 120), 600) if target.fitted else 400 if explores else 600)
    is_dense = target.scale.ndim == 1 and size <= MOST_DENSE and not explores
    first_metric = Metric.of(np.diag(target.scale) if is_dense else target.scale)
    first_averaging = DualAveraging.starting_at(step_size, longest)
    log_density = as_argument(target.log_density, np.zeros(size), target.data)
    example = State(np.zeros(size), 0.0, np.zeros(size))
    step = as_argument(step, log_density, target.data, example, first_metric, step_size, sampling.rng)

    def chain(rng: Generator, number: int) -> Values:
        state, metric, averaging = starting_state(target, rng, number), first_metric, first_averaging
        if explores and tune:
            state = approach(target, state)
            metric = Metric.of(np.abs(state.gradient).clip(1, 1e20) ** -0.5)  # a steep slope suggests a small scale

        def run(length: int, aim: float, with_gradients: bool = False) -> Trace:
            nonlocal state, averaging
            trace = Trace.blank(length, size, with_gradients)
            for rows in sampling.batches(length):
                part = Trace(*(column[rows] for column in trace))
                state, averaging = advance(
                    step, log_density, target.data, state, metric, averaging, aim, thin, rng, part
                )
                target.check()
            return trace

        for length, ends_with_metric in windows(tune, explores):
            window = run(length, acceptance, target.has_gradient)
            if ends_with_metric and acceptance > 0:
                better = adapt_metric(metric, window.position, window.gradient)
                if better is not metric:
                    metric, averaging = better, first_averaging  # the old step was in the old units
        trace = run(sampling.draws, 0.0)
        return {
            "position": trace.position,
            "acceptance_rate": trace.acceptance,
            "n_steps": trace.evaluations,
            "diverging": trace.divergences > 0,
            "step_size": np.full(sampling.draws, math.exp(averaging.average)),
        }

    stats = sampling.each_chain(chain, range(len(sampling.rngs)))
    return Estimate(target.unpack(stats.pop("position")), stats)
