"""A Dirichlet and a Multinomial, with `reference`.

Fault: the prior's counts are 0.5 and not 3.
"""

import numpy as np
import pymc as pm

FAULTY = False

data = {"counts": np.array([5, 2, 3])}


def model(data):
    with pm.Model(coords={"colour": ["red", "green", "blue"]}) as urn:
        pm.Multinomial("counts", 10, pm.Dirichlet("share", np.full(3, 3), dims="colour"), observed=data["counts"])
    return urn


def reference(data, rng, draws):
    return {"share": rng.dirichlet(3 + data["counts"], draws)}


def sample(data, rng, draws):
    gammas = rng.gamma(data["counts"] + (0.5 if FAULTY else 3), size=(draws, 3))
    return {"share": gammas / gammas.sum(axis=1, keepdims=True)}
