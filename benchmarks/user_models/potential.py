"""A likelihood written as a Potential, with `simulate`.

Fault: the last count is left out.
"""

import numpy as np
import pymc as pm

FAULTY = False

data = {"counts": np.array([2, 0, 3, 1, 6])}


def model(data):
    with pm.Model() as counts:
        rate = pm.Gamma("rate", 2, 1)
        pm.Potential("likelihood", data["counts"].sum() * pm.math.log(rate) - 5 * rate)
    return counts


def simulate(rng):
    rate = rng.gamma(2)
    return {"rate": rate, "counts": rng.poisson(rate, 5)}


def sample(data, rng, draws):
    counts = data["counts"][:-1] if FAULTY else data["counts"]
    return {"rate": rng.gamma(2 + counts.sum(), 1 / (1 + counts.size), draws)}
