"""Two-component mixture, symmetric prior: labels switch."""

import numpy as np
import pymc as pm

r = np.random.default_rng(3)
data = {"y": np.r_[r.normal(-2.5, 1, 25), r.normal(2.5, 1, 45)]}
relabel = "component"


def model(data):
    with pm.Model(coords={"component": [0, 1]}) as m:
        w = pm.Dirichlet("w", np.full(2, 2.0), shape=2, dims="component")
        mu = pm.Normal("mu", 0, 3, shape=2, dims="component")
        pm.NormalMixture("y", w, mu, 1.0, observed=data["y"])
    return m


def sample(data, rng, draws, tune):
    y = data["y"]
    w = np.full(2, 0.5)
    mu = rng.normal(0, 3, 2)
    W, M = np.empty((2, tune + draws, 2))
    for t in range(tune + draws):
        z = np.argmax(np.log(w) - 0.5 * (y[:, None] - mu) ** 2 + rng.gumbel(size=(y.size, 2)), 1)
        n = np.bincount(z, minlength=2)
        W[t] = w = rng.dirichlet(2 + n)
        p = n + 1 / 9
        M[t] = mu = np.bincount(z, y, 2) / p + rng.normal(size=2) / np.sqrt(p)
    return {"w": W[tune:], "mu": M[tune:]}
