"""The No-U-Turn Sampler (Hoffman and Gelman, 2014), with multinomial sampling (Betancourt, 2017).

The trajectory doubles, forwards or backwards at random, until it turns back on itself. Any of its points would have
built the same trajectory with the same probability, so choosing one in proportion to exp(−H) preserves the target.

It departs from the textbook in one respect. With kicks of h / 2 and a drift of h / (1 + h² / 4), and not h, a leapfrog
step is an exact rotation by 2 atan(h / 2) on a standard Gaussian. Warm-up makes the target as like one as it can, so
the energy errs only for what is not Gaussian, and the steps need not shrink as the dimension grows.
"""

from typing import Any

import numpy as np
from numpy.random import Generator

from bayes_gallery.inference.compiled import kernel, vector_kernel
from bayes_gallery.inference.numerics import acceptance_probability, draw_normals
from bayes_gallery.inference.samplers.chain import run_chains
from bayes_gallery.inference.samplers.hmc import DIVERGENCE, GRADIENT, MOMENTUM, POSITION, energy, launch, leapfrog
from bayes_gallery.inference.samplers.state import Report, State
from bayes_gallery.inference.sampling import Estimate, Sampling
from bayes_gallery.inference.target import Target

MOST_DOUBLINGS = 10
LONGEST_STEP = 1.25  # three of these make just over half an orbit; a longer one could come full circle
FIRST, LAST, TOTAL = 2, 3, 4
"""A stretch of consecutive points is held as five rows: the POSITION and GRADIENT of the one chosen from it, and its
first, last and summed momenta, in the order of building. A stack holds the trajectory so far, and above it the new
half's unjoined pieces, whose lengths are like the binary digits of its count."""
LOGP, LOG_WEIGHT = 0, 1
"""And two numbers: log p at the chosen point, and the log of the stretch's summed weights."""


@kernel
def push(stack: np.ndarray, numbers: np.ndarray, top: int, point: np.ndarray, logp: float, log_weight: float) -> None:
    """Put a stretch of one point on the stack."""
    numbers[top, LOGP], numbers[top, LOG_WEIGHT] = logp, log_weight
    for i in range(point.shape[1]):
        stack[top, POSITION, i], stack[top, GRADIENT, i] = point[POSITION, i], point[GRADIENT, i]
        stack[top, FIRST, i] = stack[top, LAST, i] = stack[top, TOTAL, i] = point[MOMENTUM, i]


@vector_kernel
def turns(stack: np.ndarray, old: int, old_end: int, old_sum: int, new_end: int, new_sum: int) -> bool:
    """True if the momentum at either end opposes the sum of the momenta, over rows of `old` and the stretch above."""
    at_old = at_new = 0.0
    for i in range(stack.shape[2]):
        total = stack[old, old_sum, i] + stack[old + 1, new_sum, i]
        at_old += stack[old, old_end, i] * total
        at_new += stack[old + 1, new_end, i] * total
    return at_old <= 0.0 or at_new <= 0.0


@kernel
def join(stack: np.ndarray, numbers: np.ndarray, old: int, uniform: float) -> bool:
    """Add the stretch above to `old`, choose between their points by weight, and say whether the result has turned.

    The whole trajectory, at the bottom, favours the new half by min(1, new / old), which is valid there and moves
    further. The two extra checks across the seam catch an orbit that closes exactly there.
    """
    new = old + 1
    turned = (
        turns(stack, old, FIRST, TOTAL, LAST, TOTAL)
        or turns(stack, old, FIRST, TOTAL, FIRST, FIRST)
        or turns(stack, old, LAST, LAST, LAST, TOTAL)
    )
    odds = np.exp(min(numbers[new, LOG_WEIGHT] - numbers[old, LOG_WEIGHT], 700.0))
    numbers[old, LOG_WEIGHT] = max(numbers[old, LOG_WEIGHT] + np.log(1.0 + odds), numbers[new, LOG_WEIGHT])
    chosen = new if uniform < (odds if old == 0 else odds / (1.0 + odds)) else old
    numbers[old, LOGP] = numbers[chosen, LOGP]
    for i in range(stack.shape[2]):
        stack[old, POSITION, i], stack[old, GRADIENT, i] = stack[chosen, POSITION, i], stack[chosen, GRADIENT, i]
        stack[old, LAST, i] = stack[new, LAST, i]
        stack[old, TOTAL, i] += stack[new, TOTAL, i]
    return turned


@kernel
def nuts_step(
    log_density: Any, data: Any, state: State, scale: np.ndarray, step_size: float, rng: Generator
) -> tuple[State, Report]:
    size = state.position.size
    tip = launch(state, draw_normals(size, rng), scale)
    other_tip, initial_energy = tip.copy(), energy(state.logp, tip)
    stack, numbers = np.empty((MOST_DOUBLINGS + 1, 5, size)), np.empty((MOST_DOUBLINGS + 1, 2))
    push(stack, numbers, 0, tip, state.logp, 0.0)
    steps, acceptance, turned, diverged = 0, 0.0, False, False

    for depth in range(MOST_DOUBLINGS):
        if rng.random() < 0.5:  # grow from the other end
            step_size, tip, other_tip = -step_size, other_tip, tip
            for i in range(size):
                stack[0, FIRST, i], stack[0, LAST, i] = stack[0, LAST, i], stack[0, FIRST, i]
        top, count = 0, 0
        while count < 2**depth and not (turned or diverged):
            logp = leapfrog(log_density, data, tip, scale, step_size, step_size / (1 + step_size**2 / 4))
            error = energy(logp, tip) - initial_energy
            top, count, diverged = top + 1, count + 1, not error < DIVERGENCE
            steps, acceptance = steps + 1, acceptance + acceptance_probability(-error)
            push(stack, numbers, top, tip, logp, -error)
            carry = count
            while carry % 2 == 0 and not (turned or diverged):
                top, carry = top - 1, carry // 2
                turned = join(stack, numbers, top, rng.random())
        if turned or diverged or join(stack, numbers, 0, rng.random()):  # a new half that failed is discarded whole
            break
    return State(stack[0, POSITION], numbers[0, LOGP], stack[0, GRADIENT]), Report(acceptance / steps, steps, diverged)


def nuts(target: Target, sampling: Sampling) -> Estimate:
    """Where nothing is known of the density's shape, smaller steps than usual guard against divergences."""
    acceptance = max(sampling.target_acceptance, 0.0 if target.fitted else 0.9)
    return run_chains(nuts_step, target, sampling, acceptance, longest=LONGEST_STEP)
