"""Three small posteriors: a barrel given its fruit, a mean given six heights, and a chance given a tally."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayes_gallery.data.problems.probability import Barrels, Heights, Tally


def model(problem: Barrels) -> pm.Model:
    barrels, shares = len(problem.counts), problem.counts / problem.counts.sum(axis=1, keepdims=True)
    with pm.Model(check_bounds=False) as fruit_from_barrel:
        barrel = pm.Categorical("barrel", np.full(barrels, 1 / barrels))
        pm.Categorical("fruit", pt.as_tensor(shares)[barrel], observed=problem.fruit)
        pm.Deterministic("chosen", pt.eye(barrels)[barrel])
    return fruit_from_barrel


def heights(problem: Heights) -> pm.Model:
    with pm.Model(coords={"person": range(problem.heights.size)}, check_bounds=False) as unknown_mean:
        mean = pm.Normal("mean", problem.prior_mean, problem.prior_sd)
        pm.Normal("heights", mean, problem.sd, observed=problem.heights, dims="person")
    return unknown_mean


def succession(problem: Tally) -> pm.Model:
    with pm.Model(check_bounds=False) as unknown_chance:
        chance = pm.Uniform("chance", 0, 1)
        pm.Binomial("successes", problem.successes + problem.failures, chance, observed=problem.successes)
    return unknown_chance
