"""Scale and random effects; both Gibbs updates read the previous state, so the joint is wrong."""

import numpy as np
import pymc as pm

data = {"y": np.array([0.1, -0.05, 0.02])}


def model(data):
    with pm.Model() as m:
        tau2 = pm.InverseGamma("tau2", 3, 2)
        u = pm.Deterministic("u", pm.math.sqrt(tau2) * pm.Normal("z", shape=3))
        pm.Normal("y", u, 2, observed=data["y"])
    return m


def sample(data, rng, draws, tune):
    u, t = np.zeros(3), 1.0
    U, T = np.empty((tune + draws, 3)), np.empty(tune + draws)
    for i in range(tune + draws):
        p = 1 / t + 1 / 4
        u, t = (
            data["y"] / 4 / p + rng.normal(size=3) / p**0.5,
            (2 + u @ u / 2) / rng.gamma(4.5),
        )  # BUG: tuple assignment
        U[i], T[i] = u, t
    return {"u": U[tune:], "tau2": T[tune:]}
