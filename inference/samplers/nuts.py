"""The No-U-Turn Sampler (Hoffman and Gelman, 2014), with multinomial sampling (Betancourt, 2017)."""

from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from bayes_gallery.inference.compiled import in_place_kernel, kernel
from bayes_gallery.inference.kernels.vectors import add_scaled, assign, swap
from bayes_gallery.inference.numerics import acceptance_probability, draw_normals
from bayes_gallery.inference.samplers.chain import run_chains
from bayes_gallery.inference.samplers.hmc import DIVERGENCE, Particle, energy, launch, leapfrog
from bayes_gallery.inference.samplers.metric import Metric
from bayes_gallery.inference.samplers.state import Report, State
from bayes_gallery.inference.sampling import Estimate, Sampling
from bayes_gallery.inference.target import Target

MOST_DOUBLINGS = 10
LONGEST_STEP = 1.25  # three of these make just over half an orbit; a longer one could come full circle
WHOLE, HALF = 0, 1
GROWING, TURNED, DIVERGED = range(3)


class Trajectories(NamedTuple):
    """A stack of runs of consecutive leapfrog points, each known by these few facts.

    Row WHOLE is the trajectory so far. Above it lie the pieces of the new HALF that have yet to be merged.
    """

    first: np.ndarray
    last: np.ndarray
    total: np.ndarray
    """The momentum at each end, in the order of building, and the sum of all the momenta."""
    position: np.ndarray
    gradient: np.ndarray
    logp: np.ndarray
    """One of the points, chosen in proportion to its weight, exp(−ΔH)."""
    log_weight: np.ndarray
    """The log of all the points' weights together."""


@kernel
def empty_stack(size: int) -> Trajectories:
    vectors, numbers = np.empty((5, MOST_DOUBLINGS + 1, size)), np.empty((2, MOST_DOUBLINGS + 1))
    return Trajectories(vectors[0], vectors[1], vectors[2], vectors[3], vectors[4], numbers[0], numbers[1])


@in_place_kernel
def begin(stack: Trajectories, new: int, particle: Particle, logp: float, log_weight: float) -> None:
    """A trajectory of one point."""
    for i in range(particle.position.size):
        stack.first[new, i] = stack.last[new, i] = stack.total[new, i] = particle.momentum[i]
        stack.position[new, i], stack.gradient[new, i] = particle.position[i], particle.gradient[i]
    stack.logp[new], stack.log_weight[new] = logp, log_weight


@in_place_kernel
def turns(start: np.ndarray, end: np.ndarray, some: np.ndarray, rest: np.ndarray) -> bool:
    """The U-turn criterion: the momentum at either end opposes the sum of all the momenta, `some` + `rest`."""
    at_start = at_end = 0.0
    for i in range(start.size):
        at_start += start[i] * (some[i] + rest[i])
        at_end += end[i] * (some[i] + rest[i])
    return at_start <= 0.0 or at_end <= 0.0


@in_place_kernel
def merge(stack: Trajectories, old: int, new: int, uniform: float) -> bool:
    """Add `new` to the end of `old`, choose between their points by weight, and say whether the result has turned.

    The whole trajectory takes its new half's point with probability min(1, odds), which is valid and moves further.
    """
    first, last, total, position, gradient, logp, log_weight = stack
    turned = (
        turns(first[old], last[new], total[old], total[new])
        or turns(first[old], first[new], total[old], first[new])  # these two catch an orbit that closes at the seam
        or turns(last[old], last[new], last[old], total[new])
    )
    odds = np.exp(min(log_weight[new] - log_weight[old], 700.0))
    if uniform < (odds if old == WHOLE else odds / (1.0 + odds)):
        assign(position[old], position[new])
        assign(gradient[old], gradient[new])
        logp[old] = logp[new]
    log_weight[old] = max(log_weight[old] + np.log(1.0 + odds), log_weight[new])
    assign(last[old], last[new])
    add_scaled(total[old], 1.0, total[new])
    return turned


@in_place_kernel
def extend(
    log_density: Any,
    data: Any,
    metric: Metric,
    stack: Trajectories,
    tip: Particle,
    step_size: float,
    steps: int,
    initial_energy: float,
    rng: Generator,
) -> tuple[int, int, float]:
    """Build a new half of so many steps from the tip. Returns the outcome, the steps taken and their summed acceptance.

    Pieces of equal length merge as soon as they meet, like the carries of a binary counter. That visits the book's
    balanced tree from left to right. If any piece turns or diverges, the whole half is discarded.
    """
    top, acceptance = WHOLE, 0.0
    for count in range(1, steps + 1):
        logp = leapfrog(log_density, data, tip, metric, step_size, step_size / (1 + step_size**2 / 4))
        error = energy(logp, tip) - initial_energy
        acceptance += acceptance_probability(-error)
        if not error < DIVERGENCE:
            return DIVERGED, count, acceptance
        top, length = top + 1, 1
        begin(stack, top, tip, logp, -error)
        while count & length == 0:  # the piece below is as long as this one
            top, length = top - 1, 2 * length
            if merge(stack, top, top + 1, rng.random()):
                return TURNED, count, acceptance
    return GROWING, steps, acceptance


@kernel
def nuts_step(
    log_density: Any, data: Any, state: State, metric: Metric, step_size: float, rng: Generator
) -> tuple[State, Report]:
    """Draw a momentum, and double the trajectory until it turns. The next state is the point chosen from it.

    It grows forwards or backwards at random. Any of its points would have built the same trajectory with the same
    probability, so choosing one in proportion to exp(−H) preserves the target.

    Its leapfrog departs from the textbook. With a drift of ε / (1 + ε² / 4), and not ε, a leapfrog step is an
    exact rotation by 2 atan(ε / 2) on a standard Gaussian. Warm-up makes the target as like one as it can, so the
    energy errs only for what is not Gaussian, and the steps need not shrink as the dimension grows.
    """
    momentum, stack = draw_normals(state.position.size, rng), empty_stack(state.position.size)
    tip, other_tip = launch(state, momentum, metric), launch(state, momentum, metric)
    initial_energy = energy(state.logp, tip)
    begin(stack, WHOLE, tip, state.logp, 0.0)
    outcome, steps, acceptance = GROWING, 0, 0.0
    for depth in range(MOST_DOUBLINGS):
        if rng.random() < 0.5:  # grow from the other end
            step_size, tip, other_tip = -step_size, other_tip, tip
            swap(stack.first[WHOLE], stack.last[WHOLE])
        outcome, taken, accepted = extend(
            log_density, data, metric, stack, tip, step_size, 2**depth, initial_energy, rng
        )
        steps, acceptance = steps + taken, acceptance + accepted
        if outcome != GROWING or merge(stack, WHOLE, HALF, rng.random()):
            break
    chosen = State(stack.position[WHOLE], stack.logp[WHOLE], stack.gradient[WHOLE])
    return chosen, Report(acceptance / steps, steps, outcome == DIVERGED)


def nuts(target: Target, sampling: Sampling) -> Estimate:
    """Where nothing is known of the density's shape, smaller steps than usual guard against divergences."""
    acceptance = max(sampling.target_acceptance, 0.0 if target.fitted else 0.9)
    return run_chains(nuts_step, target, sampling, acceptance, longest=LONGEST_STEP)
