"""An observed pm.AR, which PyMC builds with scan.

Fault: a variance is used as an sd.
"""

import numpy as np
import pymc as pm

FAULTY = False

data = {"y": np.array([1.0, 0.9, 1.4, 0.2, -0.3, -0.8, 0.1, 0.6])}


def model(data):
    with pm.Model() as series:
        rho = pm.Normal("rho", 0, 0.4, shape=1)
        pm.AR("y", rho, sigma=1, init_dist=pm.Normal.dist(), observed=data["y"])
    return series


def sample(data, rng, draws):
    past, present = data["y"][:-1], data["y"][1:]
    variance = 1 / (past @ past + 1 / 0.4**2)
    return {"rho": rng.normal(past @ present * variance, variance if FAULTY else variance**0.5, (draws, 1))}
