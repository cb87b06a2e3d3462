"""pm.Data, dims, coords and a Deterministic for each row.

Fault: the coefficients are drawn independently.
"""

import numpy as np
import pymc as pm

FAULTY = False

source = np.random.default_rng(1)
x = np.column_stack([np.ones(120), source.normal(1, 1, 120)])
data = {"x": x, "y": x @ [1, 2] + source.normal(size=120)}


def model(data):
    with pm.Model(coords={"term": ["intercept", "slope"], "row": range(120)}) as regression:
        x, y = pm.Data("x", data["x"], dims=("row", "term")), pm.Data("outcome", data["y"], dims="row")
        beta = pm.Normal("beta", 0, 2, dims="term")
        fitted = pm.Deterministic("fitted", x @ beta, dims="row")
        pm.Normal("y", fitted, 1, observed=y, shape=y.shape, dims="row")
    return regression


def sample(data, rng, draws):
    covariance = np.linalg.inv(data["x"].T @ data["x"] + np.eye(2) / 4)
    mean = covariance @ data["x"].T @ data["y"]
    return {"beta": rng.multivariate_normal(mean, np.diag(np.diag(covariance)) if FAULTY else covariance, draws)}
