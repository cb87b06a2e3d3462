"""Hamiltonian Monte Carlo (MacKay, section 30.1; Neal, "MCMC using Hamiltonian dynamics", 2011)."""

from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from bayes_gallery.inference.compiled import in_place_kernel, kernel
from bayes_gallery.inference.kernels.vectors import add_scaled, assign, dot
from bayes_gallery.inference.numerics import accept, acceptance_probability, draw_normals
from bayes_gallery.inference.samplers.chain import run_chains
from bayes_gallery.inference.samplers.metric import Metric, move, whiten_gradient
from bayes_gallery.inference.samplers.state import Report, State
from bayes_gallery.inference.sampling import Estimate, Sampling
from bayes_gallery.inference.target import Target

DIVERGENCE = 1_000.0  # an energy error beyond which the integrator has left the trajectory for good
MOST_STEPS = 1_024


class Particle(NamedTuple):
    """A point in phase space, which leapfrog moves in place."""

    position: np.ndarray
    momentum: np.ndarray
    gradient: np.ndarray
    force: np.ndarray
    """Lᵀ gradient: the gradient of log p in the whitened coordinates, in which the momentum is held."""


@kernel
def launch(state: State, momentum: np.ndarray, metric: Metric) -> Particle:
    vectors = np.empty((4, momentum.size))
    particle = Particle(vectors[0], vectors[1], vectors[2], vectors[3])
    assign(particle.position, state.position)
    assign(particle.momentum, momentum)
    assign(particle.gradient, state.gradient)
    whiten_gradient(particle.force, metric, state.gradient)
    return particle


@in_place_kernel
def energy(logp: float, particle: Particle) -> float:
    """H = −log p(position) + ½ |momentum|²."""
    return -logp + 0.5 * dot(particle.momentum, particle.momentum)


@kernel
def evaluate(log_density: Any, data: Any, position: np.ndarray, gradient: np.ndarray) -> float:
    logp, found = log_density(position, data)
    assign(gradient, found)
    return float(logp)


@in_place_kernel
def leapfrog(log_density: Any, data: Any, particle: Particle, metric: Metric, step_size: float, drift: float) -> float:
    """Half a kick, a drift, half a kick; returns the new log p. It preserves volume, and negative times undo it.

    In the textbook's form, the `drift` lasts as long as the step.
    """
    add_scaled(particle.momentum, step_size / 2, particle.force)  # kick
    move(particle.position, metric, drift, particle.momentum)  # drift
    logp = evaluate(log_density, data, particle.position, particle.gradient)
    whiten_gradient(particle.force, metric, particle.gradient)
    add_scaled(particle.momentum, step_size / 2, particle.force)  # kick again
    return logp


@kernel
def hamiltonian_move(
    log_density: Any, data: Any, state: State, metric: Metric, step_size: float, steps: int, rng: Generator
) -> tuple[State, Report]:
    """Draw a momentum, take `steps` leapfrog steps, and accept with probability min(1, exp(−ΔH)).

    Position and momentum have the joint density exp(−H), whose marginal is the target. Leapfrog followed by a flip of
    the momentum is its own inverse and preserves volume, so this move preserves exp(−H).
    """
    particle, logp = launch(state, draw_normals(state.position.size, rng), metric), state.logp
    initial_energy = energy(logp, particle)
    for _ in range(steps):
        logp = leapfrog(log_density, data, particle, metric, step_size, step_size)
    error = energy(logp, particle) - initial_energy
    report = Report(acceptance_probability(-error), steps, not error < DIVERGENCE)
    return (State(particle.position, logp, particle.gradient) if accept(-error, rng) else state), report


@kernel
def hmc_step(
    log_density: Any, data: Any, state: State, metric: Metric, step_size: float, rng: Generator
) -> tuple[State, Report]:
    """Travel for a random time up to π, half an orbit of a whitened Gaussian. A fixed time could resonate."""
    steps = 1 + int(rng.random() * min(np.pi / step_size, MOST_STEPS))
    return hamiltonian_move(log_density, data, state, metric, step_size, steps, rng)


def hmc(target: Target, sampling: Sampling) -> Estimate:
    return run_chains(hmc_step, target, sampling, acceptance=max(0.9, sampling.target_acceptance))
