"""Missing outcomes, which the sampler imputes.

Fault: they are imputed without regard to the draw of the mean.
"""

import numpy as np
import pymc as pm

FAULTY = False

data = {"y": np.array([0.4, np.nan, 1.3, np.nan])}


def model(data):
    with pm.Model() as gaps:
        pm.Normal("y", pm.Normal("mu"), 1, observed=data["y"])
    return gaps


def sample(data, rng, draws):
    mu = rng.normal(np.nansum(data["y"]) / 3, 3**-0.5, draws)
    imputed = rng.normal((rng.permutation(mu) if FAULTY else mu)[:, None], 1, (draws, 4))
    return {"mu": mu, "y": np.where(np.isnan(data["y"]), imputed, data["y"])}
