"""The likelihood is an Op with no gradient."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

data = {"y": np.array([0.3, 1.2, 0.8])}


class LogLikelihood(pt.Op):
    itypes = otypes = (pt.dscalar,)

    def perform(self, node, inputs, outputs):
        outputs[0][0] = np.array(-0.5 * ((data["y"] - inputs[0]) ** 2).sum())


def model():
    with pm.Model() as m:
        pm.Potential("likelihood", LogLikelihood()(pm.Normal("mu")))
    return m


def sample(data, rng, draws):
    return {"mu": rng.normal(data["y"].sum() / 4, 0.5, draws)}


def log_density(position, data):
    residuals = np.append(data["y"], 0) - position[0]
    return -0.5 * residuals @ residuals, residuals.sum(keepdims=True)
