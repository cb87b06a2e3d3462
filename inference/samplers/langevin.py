"""The Metropolis-adjusted Langevin method (MacKay, section 41.4): Hamiltonian Monte Carlo with one leapfrog step."""

import math
from typing import Any

from numpy.random import Generator

from bayes_gallery.inference.compiled import kernel
from bayes_gallery.inference.samplers.chain import run_chains
from bayes_gallery.inference.samplers.hmc import hamiltonian_move
from bayes_gallery.inference.samplers.metric import Metric
from bayes_gallery.inference.samplers.state import Report, State
from bayes_gallery.inference.sampling import Estimate, Sampling
from bayes_gallery.inference.target import Target


@kernel
def langevin_step(
    log_density: Any, data: Any, state: State, metric: Metric, step_size: float, rng: Generator
) -> tuple[State, Report]:
    """Propose position + ½ ε² gradient + ε Normal(0, I). The change in energy is that proposal's Hastings ratio."""
    return hamiltonian_move(log_density, data, state, metric, step_size, 1, rng)


def langevin(target: Target, sampling: Sampling) -> Estimate:
    """Aim to accept 57.4%, the best rate in high dimensions, unless a very high rate is asked for to cure divergences.

    The steps for each independent draw grow as the cube root of the dimension (Roberts and Rosenthal, 1998), and it is
    thinned to match.
    """
    acceptance = max(0.574, 1 - 3 * (1 - sampling.target_acceptance))
    return run_chains(langevin_step, target, sampling, acceptance, thin=math.ceil(3 * target.centre.size ** (1 / 3)))
