"""A missing predictor, in a masked array.

Fault: it is drawn from its prior.
"""

import numpy as np
import pymc as pm

FAULTY = False

data = {"x": np.ma.masked_invalid([0.5, -1.0, np.nan, 1.5, 0.8]), "y": np.array([0.9, -1.2, 2.0, 1.1, 1.0])}


def model(data):
    with pm.Model() as gaps:
        x = pm.Normal("x", 0, 1, observed=data["x"])
        pm.Normal("y", pm.Normal("slope", 1, 0.5) * x, 1, observed=data["y"])
    return gaps


def sample(data, rng, draws, tune):
    x, y, chain = data["x"].filled(0), data["y"], np.empty((tune + draws, 2))
    for row in chain:
        slope = rng.normal((4 + x @ y) / (4 + x @ x), (4 + x @ x) ** -0.5)
        x[2] = rng.normal() if FAULTY else rng.normal(slope * y[2] / (1 + slope**2), (1 + slope**2) ** -0.5)
        row[:] = slope, x[2]
    return {"slope": chain[tune:, 0], "x_unobserved": chain[tune:, 1:]}
