"""A series regressed on its own past, so `y` is longer than what is observed.

Fault: the prior is left out.
"""

import numpy as np
import pymc as pm

FAULTY = False

data = {"y": np.array([1.0, 0.9, 1.4, 0.2, -0.3, -0.8, 0.1, 0.6])}


def model(data):
    with pm.Model() as series:
        rho = pm.Normal("rho", 0, 0.4)
        pm.Normal("y", rho * data["y"][:-1], 1, observed=data["y"][1:])
    return series


def simulate(rng):
    rho, y = rng.normal(0, 0.4), [1.0]
    for _ in range(7):
        y.append(rng.normal(rho * y[-1]))
    return {"rho": rho, "y": np.array(y)}


def sample(data, rng, draws):
    past, present = data["y"][:-1], data["y"][1:]
    precision = past @ past + (0 if FAULTY else 1 / 0.4**2)
    return {"rho": rng.normal(past @ present / precision, precision**-0.5, draws)}
