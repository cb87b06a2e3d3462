"""An observed GaussianRandomWalk with drift.

Fault: the data is ignored.
"""

import numpy as np
import pymc as pm

FAULTY = False

data = {"y": np.array([0.0, 0.8, 0.9, 2.4, 2.6, 3.9])}


def model(data):
    with pm.Model() as walk:
        drift = pm.Normal("drift")
        pm.GaussianRandomWalk("y", drift, 1, init_dist=pm.Normal.dist(), observed=data["y"])
    return walk


def sample(data, rng, draws):
    steps = np.diff(data["y"])[: 0 if FAULTY else None]
    return {"drift": rng.normal(steps.sum() / (1 + steps.size), (1 + steps.size) ** -0.5, draws)}
