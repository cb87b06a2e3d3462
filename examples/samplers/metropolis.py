"""Random-walk Metropolis in plain NumPy, as one step and as a whole sampler."""

import numpy as np


def step(target, position, rng):
    proposal = position + 2.4 / target.dimension**0.5 * rng.standard_normal(target.dimension)
    log_ratio = target.log_density(proposal) - target.log_density(position)
    return proposal if -rng.standard_exponential() < log_ratio else position


def sampler(target, rng, draws):
    chain = [target.start(rng)]
    for _ in range(1_000 + draws):
        chain.append(step(target, chain[-1], rng))
    return np.array(chain[-draws:])
