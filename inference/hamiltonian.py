"""Six samplers on one narrow Gaussian (MacKay, sections 30.1 and 30.2).

None is told the ridge's shape, which would make it round and the comparison empty. So each step size is set by the
ridge's width, and the cost of an independent draw by the ratio of its length to its width.
"""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from bayes_gallery.data.problem import Values
from bayes_gallery.data.problems.toy_densities import Ridge
from bayes_gallery.inference.compiled import as_argument, kernel
from bayes_gallery.inference.kernels.vectors import dot
from bayes_gallery.inference.samplers.chain import Trace, advance, run_chains
from bayes_gallery.inference.samplers.hmc import energy, hamiltonian_move, hmc_step, launch, leapfrog
from bayes_gallery.inference.samplers.langevin import langevin_step
from bayes_gallery.inference.samplers.metric import Metric
from bayes_gallery.inference.samplers.metropolis import metropolis_step
from bayes_gallery.inference.samplers.nuts import nuts_step
from bayes_gallery.inference.samplers.state import Report, State
from bayes_gallery.inference.samplers.warm_up import DualAveraging
from bayes_gallery.inference.sampling import Estimate, Sampling
from bayes_gallery.inference.target import Target

LEAPFROG_STEPS = 19
STEP = 0.055 * math.sqrt(500)  # in widths of the ridge: 0.055 on the one in figure 30.2
STABLE_STEP = 2.0  # in widths; beyond it leapfrog's oscillation across the ridge grows without bound
START = (-1.3, -1.3)
LEAST_UPDATES = 500  # in each chain that shows a failure
DRAWS_PER_UPDATE = 12  # a failure shows in a far shorter run than the other methods need


@kernel
def log_density(position: np.ndarray, precision: np.ndarray) -> tuple[float, np.ndarray]:
    """−½ xᵀ A x, and −A x."""
    gradient = np.empty(position.size)
    for i in range(position.size):
        gradient[i] = -dot(precision[i], position)
    return 0.5 * dot(position, gradient), gradient


def target(problem: Ridge) -> Target:
    return Target(log_density, problem.precision, np.zeros(2), np.eye(2), lambda positions: {"x": positions})


@kernel
def conditional(precision: np.ndarray, position: np.ndarray, i: int) -> tuple[float, float]:
    """xᵢ | the rest ~ Normal(mean, sd²), with mean = xᵢ − (A x)ᵢ / Aᵢᵢ and sd² = 1 / Aᵢᵢ."""
    return position[i] - dot(precision[i], position) / precision[i, i], 1 / math.sqrt(precision[i, i])


@kernel
def overrelaxation_step(
    log_density: Any, precision: np.ndarray, state: State, metric: Metric, step_size: float, rng: Generator
) -> tuple[State, Report]:
    """Adler's sweep: xᵢ ← mean + α (xᵢ − mean) + √(1 − α²) sd Normal(0, 1), which preserves each conditional.

    The step size is 1 − α, the share of the way to the mean that xᵢ goes. At 1 this is Gibbs sampling, and near 2 it is
    almost a reflection. A sweep is the arithmetic of one gradient, and is counted as one.
    """
    alpha, position = 1.0 - step_size, state.position.copy()
    for i in range(position.size):
        mean, sd = conditional(precision, position, i)
        position[i] = mean + alpha * (position[i] - mean) + math.sqrt(1 - alpha**2) * sd * rng.standard_normal()
    logp, gradient = log_density(position, precision)
    return State(position, logp, gradient), Report(1.0, 1, False)


@kernel
def fixed_length_step(
    log_density: Any, data: Any, state: State, metric: Metric, step_size: float, rng: Generator
) -> tuple[State, Report]:
    return hamiltonian_move(log_density, data, state, metric, step_size, LEAPFROG_STEPS, rng)


class Sampler(NamedTuple):
    step: Any
    step_size: float
    thin: int = 1


def samplers(problem: Ridge) -> dict[str, Sampler]:
    """A random walk needs of the order of (length / width)² steps to cover the ridge, and is thinned in proportion."""
    width, alpha, slowness = problem.width, problem.alpha, (problem.length / problem.width) ** 2
    overrelaxed = max(slowness / 8 * (1 + alpha) / (1 - alpha), 0.5 / (1 - alpha**2))  # the position's, the energy's
    return {
        "hmc": Sampler(hmc_step, STEP * width),
        "nuts": Sampler(nuts_step, STEP * width),
        "overrelaxation": Sampler(overrelaxation_step, 1 - alpha, math.ceil(overrelaxed)),
        "gibbs": Sampler(overrelaxation_step, 1.0, math.ceil(slowness / 12)),
        "langevin": Sampler(langevin_step, 1.5 * width, math.ceil(0.3 * slowness)),
        "metropolis": Sampler(metropolis_step, 2 * width, math.ceil(slowness / 4)),
    }


def sample(name: str, problem: Ridge, sampling: Sampling) -> Estimate:
    """Warm-up adapts nothing here, and only forgets the start."""
    step, step_size, thin = samplers(problem)[name]
    brief = replace(sampling, tune=sampling.tune_or(200))
    return run_chains(step, target(problem), brief, acceptance=0.0, thin=thin, step_size=step_size)


def state_at(problem: Ridge, start: Any) -> State:
    position = np.array(start, dtype=float)
    return State(position, *log_density(position, problem.precision))


def path(problem: Ridge, sampler: Sampler, updates: int, rng: Generator, start: Any = START) -> Values:
    """Every `position` of one chain, the start included, and each update's statistics."""
    precision, state, metric = problem.precision, state_at(problem, start), Metric.of(np.ones(2))
    density = as_argument(log_density, state.position, precision)
    step = as_argument(sampler.step, density, precision, state, metric, sampler.step_size, rng)
    trace = Trace.blank(updates, 2)
    advance(step, density, precision, state, metric, DualAveraging.starting_at(sampler.step_size), 0.0, 1, rng, trace)
    return {
        "position": np.vstack([state.position, trace.position]),
        "acceptance": trace.acceptance,
        "evaluations": trace.evaluations,
        "diverged": trace.divergences,
    }


def trajectory(
    problem: Ridge, start: Any, momentum: np.ndarray, step_size: float, steps: int = LEAPFROG_STEPS
) -> tuple[np.ndarray, np.ndarray]:
    """The position and the error in the energy, at the start and after each leapfrog step."""
    precision, state, metric = problem.precision, state_at(problem, start), Metric.of(np.ones(2))
    density, point = as_argument(log_density, momentum, precision), launch(state, momentum, metric)
    positions, energies = [state.position], [energy(state.logp, point)]
    for _ in range(steps):
        energies.append(energy(leapfrog(density, precision, point, metric, step_size, step_size), point))
        positions.append(point.position.copy())
    return np.array(positions), np.array(energies) - energies[0]


def fixed_length(step: float, problem: Ridge, sampling: Sampling) -> Estimate:
    """What becomes of HMC whose trajectories are all alike. `step` and the typical move across are in widths."""
    sampler = Sampler(fixed_length_step, step * problem.width)
    updates = max(LEAST_UPDATES, sampling.draws // DRAWS_PER_UPDATE)
    chains = sampling.each_chain(lambda rng: path(problem, sampler, updates, rng))
    moves = np.diff(problem.across(chains["position"])) / problem.width
    acceptance, diverged, move = chains["acceptance"], chains["diverged"], np.sqrt(np.mean(moves**2))
    values = {"acceptance_rate": acceptance.mean(), "divergent_share": diverged.mean(), "move_across": move}
    return Estimate.point(values, acceptance=acceptance, diverged=diverged, moves=moves)
