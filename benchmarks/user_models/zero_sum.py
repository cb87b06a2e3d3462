"""ZeroSumNormal effects in a nested model.

Fault: the draws are not centred.
"""

import numpy as np
import pymc as pm

FAULTY = False

data = {"y": np.array([1.0, -0.2, 0.4])}


def model(data):
    with pm.Model(coords={"arm": list("abc")}) as trial:
        with pm.Model("arms"):
            effect = pm.ZeroSumNormal("effect", dims="arm")
        pm.Normal("y", effect, 1, observed=data["y"], dims="arm")
    return trial


def sample(data, rng, draws):
    effect = rng.normal(data["y"] / 2, 0.5**0.5, (draws, 3))
    return {"arms::effect": effect if FAULTY else effect - effect.mean(axis=1, keepdims=True)}
