"""Metropolis on a line of states, simulated and solved (MacKay, sections 29.4 and 29.6).

The step and its matrix take any `log_weights`, the log of the target up to a constant. The topic's are all equal.
"""

import numpy as np
from numpy.random import Generator

from bayes_gallery.data.problem import Values
from bayes_gallery.data.problems.toy_densities import Line
from bayes_gallery.inference.compiled import kernel
from bayes_gallery.inference.numerics import accept, acceptance_probability
from bayes_gallery.inference.sampling import Estimate, Sampling

TIMES = (10, 100, 400)  # after which the distance from the target is reported


@kernel
def walk_step(log_weights: np.ndarray, state: int, rng: Generator) -> int:
    """Propose either neighbour, and accept by Metropolis's rule. Off the ends p is zero, so the walker stays."""
    proposal = state + 1 if rng.random() < 0.5 else state - 1
    if 0 <= proposal < log_weights.size and accept(log_weights[proposal] - log_weights[state], rng):
        return proposal
    return state


@kernel
def walk(log_weights: np.ndarray, state: int, thin: int, rng: Generator, path: np.ndarray) -> int:
    """Fill `path` with every `thin`th state, and return the last."""
    for draw in range(path.size):
        for _ in range(thin):
            state = walk_step(log_weights, state, rng)
        path[draw] = state
    return state


@kernel
def time_walks(log_weights: np.ndarray, start: int, goal: np.ndarray, rng: Generator, steps: np.ndarray) -> None:
    """Fill `steps` with the time that each of many walkers takes to reach a state where `goal` is true."""
    for walker in range(steps.size):
        state, steps[walker] = start, 0
        while not goal[state]:
            state = walk_step(log_weights, state, rng)
            steps[walker] += 1


def transition_matrix(log_weights: np.ndarray) -> np.ndarray:
    """T[new, old], so that a step takes a distribution p to T @ p. What is rejected stays on the diagonal."""
    matrix = np.zeros((log_weights.size, log_weights.size))
    for low, rise in enumerate(np.diff(log_weights)):
        matrix[low + 1, low] = 0.5 * acceptance_probability(rise)
        matrix[low, low + 1] = 0.5 * acceptance_probability(-rise)
    return matrix + np.diag(1 - matrix.sum(axis=0))


def eigenvalues(matrix: np.ndarray) -> np.ndarray:
    """Largest first. Detailed balance makes T similar to the symmetric matrix √(T[i, j] T[j, i]), so they are real."""
    return np.linalg.eigvalsh(np.sqrt(matrix * matrix.T))[::-1]


def mean_steps(matrix: np.ndarray, start: int, goal: np.ndarray) -> float:
    """The mean time to reach the goal: zero there, and elsewhere h[old] = 1 + Σ T[new, old] h[new]."""
    times, away = np.zeros(goal.size), ~goal
    times[away] = np.linalg.solve(np.eye(away.sum()) - matrix[np.ix_(away, away)].T, np.ones(away.sum()))
    return float(times[start])


def distributions(problem: Line, steps: int) -> np.ndarray:
    """Where the walker may be after 0, 1, ..., `steps` steps: a row for each."""
    matrix, rows = transition_matrix(np.zeros(problem.states)), np.zeros((steps + 1, problem.states))
    rows[0, problem.start] = 1.0
    for step in range(steps):
        rows[step + 1] = matrix @ rows[step]
    return rows


def total_variation(rows: np.ndarray) -> np.ndarray:
    """The distance of each row from the uniform distribution: the most by which any event's probability is wrong."""
    return np.asarray(0.5 * np.abs(rows - 1 / rows.shape[-1]).sum(axis=-1))


def journeys(problem: Line) -> dict[str, tuple[int, np.ndarray]]:
    """The start and the goal of each journey that is timed."""
    state, last = np.arange(problem.states), problem.states - 1
    return {"to_an_end": (problem.start, (state == 0) | (state == last)), "end_to_end": (0, state == last)}


def solve(problem: Line, sampling: Sampling) -> Estimate:
    matrix = transition_matrix(np.zeros(problem.states))
    distance = total_variation(distributions(problem, max(TIMES)))
    values = {name: mean_steps(matrix, *journey) for name, journey in journeys(problem).items()}
    values["second_eigenvalue"] = eigenvalues(matrix)[1]
    return Estimate.point(values | {f"distance_after_{time}": distance[time] for time in TIMES})


def metropolis(problem: Line, sampling: Sampling) -> Estimate:
    """The autocorrelation time is about 4 states² / π² steps, so it is thinned to match."""
    log_weights, thin = np.zeros(problem.states), sampling.thin or problem.states**2 // 2
    tune = sampling.tune_or(20)

    def chain(rng: Generator) -> Values:
        state, path = problem.start, np.empty(tune + sampling.draws, np.int64)
        for rows in sampling.batches(path.size):
            state = walk(log_weights, state, thin, rng, path[rows])
        return {"state": path[tune:]}

    return Estimate(sampling.each_chain(chain))


def timed_walks(problem: Line, sampling: Sampling) -> Estimate:
    """Each draw is the number of steps that a fresh walker took."""

    def chain(rng: Generator) -> Values:
        steps = {}
        for name, (start, goal) in journeys(problem).items():
            steps[name] = np.empty(sampling.draws, np.int64)
            for rows in sampling.batches(sampling.draws):
                time_walks(np.zeros(problem.states), start, goal, rng, steps[name][rows])
        return steps

    return Estimate(sampling.each_chain(chain))
