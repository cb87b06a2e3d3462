"""A collapsed sampler, with `variables`.

Fault: the groups' own variance is left out of the marginal.
"""

import numpy as np
import pymc as pm

FAULTY = False

data = {"y": np.array([1.2, -0.4, 0.3, 2.0])}
variables = ["mu"]


def model(data):
    with pm.Model() as groups:
        mu = pm.Normal("mu")
        pm.Normal("y", pm.Normal("effect", mu, 1, shape=4), 1, observed=data["y"])
    return groups


def sample(data, rng, draws):
    variance = 1 if FAULTY else 2
    precision = 1 + 4 / variance
    return {"mu": rng.normal(data["y"].sum() / variance / precision, precision**-0.5, draws)}
