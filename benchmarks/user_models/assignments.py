"""A mixture with explicit assignments, and `relabel`.

Fault: a half is lost from the assignments' log density.
"""

import numpy as np
import pymc as pm

FAULTY = False

data = {"y": np.array([-1.9, -1.2, -0.3, 0.8, 1.6, 2.1])}
relabel = "component"


def model(data):
    with pm.Model(coords={"component": [0, 1]}) as mixture:
        mu, z = pm.Normal("mu", 0, 2, dims="component"), pm.Categorical("z", [0.5, 0.5], shape=6)
        pm.Normal("y", mu[z], 1, observed=data["y"])
    return mixture


def sample(data, rng, draws, tune):
    y, mu, chain = data["y"], rng.normal(0, 2, 2), np.empty((tune + draws, 8))
    for row in chain:
        z = np.argmax(rng.gumbel(size=(6, 2)) - (1 if FAULTY else 0.5) * (y[:, None] - mu) ** 2, axis=1)
        precision = np.bincount(z, minlength=2) + 1 / 4
        mu = rng.normal(np.bincount(z, y, 2) / precision, precision**-0.5)
        row[:] = *mu, *z
    return {"mu": chain[tune:, :2], "z": chain[tune:, 2:]}
