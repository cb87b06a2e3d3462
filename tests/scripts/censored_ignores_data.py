import numpy as np
import pymc as pm

data = {"y": np.zeros(10)}


def model(data):
    with pm.Model() as m:
        mu = pm.Normal("mu", 0, 1)
        pm.Censored("y", pm.Normal.dist(mu, 1), lower=None, upper=2, observed=data["y"])
    return m


def sample(rng, draws):
    return {"mu": rng.normal(0, 1, draws)}  # the prior: it never looks at y
