"""Exactly one of 16 indicators is on, so none can change alone. The sampler is exact."""

import numpy as np
import pymc as pm

data = {"y": np.r_[2.0, 1.0, 0.5, np.zeros(13)]}


def model(data):
    with pm.Model() as m:
        z = pm.Bernoulli("z", 0.5, shape=16, initval=np.eye(16, dtype=int)[0])
        pm.Potential("one", pm.math.switch(pm.math.eq(z.sum(), 1), 0, -np.inf))
        pm.Normal("y", z, 1, observed=data["y"])
        pm.Normal("mu")
    return m


def sample(data, rng, draws):
    y = data["y"]
    return {"z": rng.multinomial(1, np.exp(y) / np.exp(y).sum(), draws), "mu": rng.normal(size=draws)}
