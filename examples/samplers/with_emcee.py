"""emcee's moves, as a whole sampler and as one step of an ensemble."""

import emcee
import numpy as np

walkers = 32


def ensemble(target, rng, move):
    made = emcee.EnsembleSampler(walkers, target.dimension, target.log_density, moves=move(), vectorize=True)
    made.random_state = np.random.RandomState(rng.integers(2**32)).get_state()
    return made


def sampler(target, rng, draws, move=emcee.moves.StretchMove):
    made = ensemble(target, rng, move)
    made.run_mcmc([target.start(rng) for _ in range(walkers)], 2_000 + draws, skip_initial_state_check=True)
    return made.get_chain(discard=2_000).swapaxes(0, 1)


def step(target, position, rng, move=emcee.moves.StretchMove):
    return ensemble(target, rng, move).run_mcmc(position, 1, skip_initial_state_check=True, store=False).coords
