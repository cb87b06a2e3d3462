"""Censored survival times.

Fault: censored times count as events.
"""

import numpy as np
import pymc as pm

FAULTY = False

data = {"time": np.array([0.3, 1.0, 0.7, 1.0, 0.1, 1.0])}


def model(data):
    with pm.Model() as survival:
        rate = pm.Gamma("rate", 3, 3)
        pm.Censored("time", pm.Exponential.dist(rate), lower=None, upper=1, observed=data["time"])
    return survival


def sample(data, rng, draws):
    events = data["time"].size if FAULTY else np.sum(data["time"] < 1)
    return {"rate": rng.gamma(3 + events, 1 / (3 + data["time"].sum()), draws)}
