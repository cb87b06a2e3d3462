"""A CustomDist, and a positive parameter returned as its log.

Fault: a rate is used as a scale.
"""

import numpy as np
import pymc as pm

FAULTY = False

data = {"y": np.array([1.5, 2.2, 1.1, 3.0])}


def shifted(rate, size):
    return 1 + pm.Exponential.dist(rate, size=size)


def model(data):
    with pm.Model() as waits:
        rate = pm.Gamma("rate", 2, 2)
        pm.Deterministic("log_rate", pm.math.log(rate))
        pm.CustomDist("y", rate, dist=shifted, observed=data["y"])
    return waits


def sample(data, rng, draws):
    return {"log_rate": np.log(rng.gamma(2 + 4, 1 / ((0.5 if FAULTY else 2) + np.sum(data["y"] - 1)), draws))}
