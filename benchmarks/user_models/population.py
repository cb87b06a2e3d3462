"""An unbounded discrete latent: the size of a population.

Fault: the unseen are drawn with the chance of being seen.
"""

import numpy as np
import pymc as pm

FAULTY = False

data = {"seen": np.array(9)}


def model(data):
    with pm.Model() as census:
        size, chance = pm.Poisson("size", 30), pm.Beta("chance", 4, 8)
        pm.Binomial("seen", size, chance, observed=data["seen"])
    return census


def sample(data, rng, draws, tune):
    chance, chain = 0.5, np.empty((tune + draws, 2))
    for row in chain:
        unseen = rng.poisson(30 * (chance if FAULTY else 1 - chance))
        chance = rng.beta(4 + data["seen"], 8 + unseen)
        row[:] = data["seen"] + unseen, chance
    return {"size": chain[tune:, 0], "chance": chain[tune:, 1]}
