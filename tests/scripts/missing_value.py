import numpy as np
import pymc as pm

data = {"y": np.array([0.0, 1.0, np.nan])}


def model(data):
    with pm.Model() as m:
        mu = pm.Normal("mu", 0, 1)
        pm.Normal("y", mu, 1, observed=data["y"])
    return m


def sample(rng, draws):
    return {"mu": rng.normal(1 / 3, 3**-0.5, size=draws)}
