"""NumPyro's NUTS, and its affine-invariant ensemble sampler, whole and as one step."""

from functools import cache

import jax
import numpy as np
from in_jax import key_from, log_density_of
from numpyro.infer import AIES, MCMC, NUTS

walkers = 32


def sampler(target, rng, draws):
    density = log_density_of(target)
    mcmc = MCMC(NUTS(potential_fn=lambda x: -density(x)), num_warmup=500, num_samples=draws, progress_bar=False)
    mcmc.run(key_from(rng), init_params=target.start(rng))
    return {"x": mcmc.get_samples(), "diverging": mcmc.get_extra_fields()["diverging"]}


def ensemble(target, rng, draws):
    density, starts = log_density_of(target), np.array([target.start(rng) for _ in range(walkers)])
    kernel = AIES(potential_fn=lambda x: -density(x))
    mcmc = MCMC(
        kernel, num_warmup=2_000, num_samples=draws, num_chains=walkers, chain_method="vectorized", progress_bar=False
    )
    mcmc.run(key_from(rng), init_params=starts)
    return mcmc.get_samples(group_by_chain=True)


@cache
def compiled_step(target):
    density = log_density_of(target)
    kernel = AIES(potential_fn=lambda x: -density(x))
    return jax.jit(lambda key, x: kernel.sample(kernel.init(jax.random.split(key, walkers), 0, x, (), {}), (), {}).z)


def step(target, position, rng):
    return compiled_step(target)(key_from(rng), position)
