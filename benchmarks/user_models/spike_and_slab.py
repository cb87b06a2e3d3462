"""Bernoulli indicators that switch effects on.

Fault: the odds lack the slab's normalising constant.
"""

import numpy as np
import pymc as pm

FAULTY = False
SIMULATIONS = 2_000  # the fault moves the ranks as a shift of 0.14 sd would, and 500 show only 0.26

data = {"y": np.array([0.2, 1.8, -1.0])}


def model(data):
    with pm.Model() as selection:
        included, size = pm.Bernoulli("included", 0.5, shape=3), pm.Normal("size", shape=3)
        pm.Normal("y", pm.Deterministic("effect", included * size), 1, observed=data["y"])
    return selection


def sample(data, rng, draws):
    odds = np.exp(data["y"] ** 2 / 4) / (1 if FAULTY else 2**0.5)
    included = rng.random((draws, 3)) < odds / (1 + odds)
    return {"included": included, "size": rng.normal(included * data["y"] / 2, (1 + included) ** -0.5)}
