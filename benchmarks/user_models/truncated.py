"""Truncated waiting times, by Metropolis, which also returns its acceptance rate.

Fault: the truncation is ignored.
"""

import numpy as np
import pymc as pm

FAULTY = False

data = {"wait": np.array([0.3, 0.9, 0.7, 0.2, 0.1, 0.5])}


def model(data):
    with pm.Model() as waits:
        rate = pm.Gamma("rate", 3, 2)
        pm.Truncated("wait", pm.Exponential.dist(rate), upper=1, observed=data["wait"])
    return waits


def sample(data, rng, draws, tune):
    proposals = rng.gamma(3, 1 / 2, tune + draws)
    mass = 1 if FAULTY else -np.expm1(-proposals)
    likelihood = data["wait"].size * np.log(proposals / mass) - proposals * data["wait"].sum()
    chain = [0]
    for i, slack in enumerate(rng.exponential(size=tune + draws)):
        chain.append(i if likelihood[i] + slack > likelihood[chain[-1]] else chain[-1])
    return {"rate": proposals[chain[-draws:]], "acceptance": np.mean(np.diff(chain) > 0)}
