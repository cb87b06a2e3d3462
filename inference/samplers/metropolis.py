"""Random-walk Metropolis (MacKay, section 29.4)."""

from typing import Any

from numpy.random import Generator

from bayes_gallery.inference.compiled import kernel
from bayes_gallery.inference.numerics import accept, acceptance_probability, draw_normals
from bayes_gallery.inference.samplers.chain import run_chains
from bayes_gallery.inference.samplers.metric import Metric, move
from bayes_gallery.inference.samplers.state import Report, State
from bayes_gallery.inference.sampling import Estimate, Sampling
from bayes_gallery.inference.target import Target


@kernel
def metropolis_step(
    log_density: Any, data: Any, state: State, metric: Metric, step_size: float, rng: Generator
) -> tuple[State, Report]:
    """Propose a Gaussian step and accept it with probability min(1, p(proposal) / p(position)).

    The proposal is symmetric, so that ratio alone gives detailed balance.
    """
    position = state.position.copy()
    move(position, metric, step_size, draw_normals(position.size, rng))
    logp, gradient = log_density(position, data)
    report = Report(acceptance_probability(logp - state.logp), 1, False)
    if accept(logp - state.logp, rng):
        return State(position, logp, gradient), report
    return state, report


def metropolis(target: Target, sampling: Sampling) -> Estimate:
    """A random walk needs about 3 steps a dimension for each independent draw, so it is thinned to match."""
    size = target.centre.size
    return run_chains(metropolis_step, target, sampling, acceptance=0.234 + 0.21 / size, thin=2 * size + 2)
