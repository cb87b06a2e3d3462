"""Autoregressive states built by scan from their shocks.

Fault: the persistence is 0.5 and not 0.8.
"""

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt

FAULTY = False

data = {"y": np.array([0.5, 1.1, 0.2, -0.9, -1.4, 0.1])}


def model(data):
    with pm.Model() as states:
        shock = pm.Normal("shock", shape=6)
        path = pytensor.scan(lambda new, old: 0.8 * old + new, shock, pt.zeros(()), return_updates=False)
        pm.Normal("y", pm.Deterministic("state", path), 1, observed=data["y"])
    return states


def sample(data, rng, draws):
    differences = np.eye(6) - (0.5 if FAULTY else 0.8) * np.eye(6, k=-1)
    covariance = np.linalg.inv(differences.T @ differences + np.eye(6))
    return {"state": rng.multivariate_normal(covariance @ data["y"], covariance, draws)}
