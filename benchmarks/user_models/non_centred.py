"""Non-centred groups, sampled in their centred form.

Fault: each conditional reads the state before the sweep.
"""

import numpy as np
import pymc as pm

FAULTY = False

data = {"y": np.array([1.2, -0.4, 0.3, 2.0])}


def model(data):
    with pm.Model(coords={"group": list("abcd")}) as groups:
        mu, variance = pm.Normal("mu", 0, 1), pm.InverseGamma("variance", 4, 3)
        z = pm.Normal("z", dims="group")
        effect = pm.Deterministic("effect", mu + pm.math.sqrt(variance) * z, dims="group")
        pm.Normal("y", effect, 1, observed=data["y"], dims="group")
    return groups


def sample(data, rng, draws, tune):
    mu, variance, effect, chain = 0.0, 1.0, np.zeros(4), np.empty((tune + draws, 6))
    for row in chain:
        precision, previous = 1 + 1 / variance, effect
        effect = rng.normal((data["y"] + mu / variance) / precision, precision**-0.5)
        used = previous if FAULTY else effect
        precision = 1 + 4 / variance
        mu = rng.normal(used.sum() / variance / precision, precision**-0.5)
        variance = (3 + np.sum((used - mu) ** 2) / 2) / rng.gamma(4 + 2)
        row[:] = mu, variance, *effect
    return {"mu": chain[tune:, 0], "variance": chain[tune:, 1], "effect": chain[tune:, 2:]}
