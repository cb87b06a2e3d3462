import numpy as np
import pymc as pm
import pytensor


def model():
    with pm.Model() as m:
        pm.Normal("mu", pytensor.shared(np.array(5.0)), 1)
    return m


def sample(rng, draws):
    return {"mu": rng.normal(0, 1, size=draws)}
