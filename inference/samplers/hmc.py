"""Hamiltonian Monte Carlo (MacKay, section 30.1; Neal, "MCMC using Hamiltonian dynamics", 2011)."""

from typing import Any

import numpy as np
from numpy.random import Generator

from bayes_gallery.inference.compiled import kernel, vector_kernel
from bayes_gallery.inference.numerics import accept, acceptance_probability, draw_normals
from bayes_gallery.inference.samplers.chain import run_chains
from bayes_gallery.inference.samplers.state import Report, State
from bayes_gallery.inference.sampling import Estimate, Sampling
from bayes_gallery.inference.target import Target

DIVERGENCE = 1_000.0  # an energy error beyond which the integrator has left the trajectory for good
MOST_STEPS = 1_024
POSITION, GRADIENT, MOMENTUM, FORCE = range(4)
"""The rows of a point in phase space. The force is scaleᵀ gradient: the gradient in whitened coordinates."""


@kernel
def launch(state: State, momentum: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """A point in phase space, as one array that leapfrog can update in place."""
    point = np.zeros((4, momentum.size))
    for i in range(momentum.size):
        point[POSITION, i], point[GRADIENT, i], point[MOMENTUM, i] = state.position[i], state.gradient[i], momentum[i]
        for j in range(momentum.size):
            point[FORCE, j] += scale[i, j] * state.gradient[i]
    return point


@kernel
def energy(logp: float, point: np.ndarray) -> float:
    """H = −log p(position) + ½ |momentum|²."""
    total = -logp
    for i in range(point.shape[1]):
        total += 0.5 * point[MOMENTUM, i] ** 2
    return total


@vector_kernel
def leapfrog(
    log_density: Any, data: Any, point: np.ndarray, scale: np.ndarray, step_size: float, drift: float
) -> float:
    """Half a kick, a drift, half a kick; returns the new log p. It preserves volume, and negative times undo it.

    In the textbook's form, the `drift` lasts as long as the step.
    """
    size = len(scale)
    for i in range(size):
        point[MOMENTUM, i] += 0.5 * step_size * point[FORCE, i]
        point[FORCE, i] = 0.0
    for i in range(size):
        velocity = 0.0
        for j in range(size):
            velocity += scale[i, j] * point[MOMENTUM, j]
        point[POSITION, i] += drift * velocity
    logp, gradient = log_density(point[POSITION], data)
    for i in range(size):
        slope = point[GRADIENT, i] = gradient[i]
        for j in range(size):
            point[FORCE, j] += scale[i, j] * slope
    for j in range(size):
        point[MOMENTUM, j] += 0.5 * step_size * point[FORCE, j]
    return float(logp)


@kernel
def hamiltonian_move(
    log_density: Any, data: Any, state: State, scale: np.ndarray, step_size: float, steps: int, rng: Generator
) -> tuple[State, Report]:
    """Draw a momentum, take `steps` leapfrog steps, and accept with probability min(1, exp(−ΔH)).

    Leapfrog followed by a flip of the momentum is its own inverse and preserves volume, so this preserves exp(−H),
    whose marginal is the target.
    """
    point, logp = launch(state, draw_normals(state.position.size, rng), scale), state.logp
    initial_energy = energy(logp, point)
    for _ in range(steps):
        logp = leapfrog(log_density, data, point, scale, step_size, step_size)
    error = energy(logp, point) - initial_energy
    report = Report(acceptance_probability(-error), steps, not error < DIVERGENCE)
    return (State(point[POSITION], logp, point[GRADIENT]) if accept(-error, rng) else state), report


@kernel
def hmc_step(
    log_density: Any, data: Any, state: State, scale: np.ndarray, step_size: float, rng: Generator
) -> tuple[State, Report]:
    """Travel for a random time up to π, half an orbit of a whitened Gaussian. A fixed time could resonate."""
    steps = 1 + int(rng.random() * min(np.pi / step_size, MOST_STEPS))
    return hamiltonian_move(log_density, data, state, scale, step_size, steps, rng)


def hmc(target: Target, sampling: Sampling) -> Estimate:
    return run_chains(hmc_step, target, sampling, acceptance=max(0.9, sampling.target_acceptance))
