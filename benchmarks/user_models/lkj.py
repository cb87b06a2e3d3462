"""An LKJ prior on a covariance, by resampling draws from the prior.

Fault: eta is 1 and not 3.
"""

import numpy as np
import pymc as pm

FAULTY = False

data = {"y": np.array([[0.8, 0.9], [-1.1, -0.7]])}


def model(data):
    with pm.Model() as pairs:
        root, _, _ = pm.LKJCholeskyCov("root", n=2, eta=3, sd_dist=pm.LogNormal.dist(0, 0.3, shape=2))
        pm.MvNormal("y", np.zeros(2), chol=root, observed=data["y"])
    return pairs


def sample(data, rng, draws):
    eta, count = 1 if FAULTY else 3, 60 * draws
    sd, rho = rng.lognormal(0, 0.3, (2, count)), 2 * rng.beta(eta, eta, count) - 1
    a, b, c = sd[0], sd[1] * rho, sd[1] * np.sqrt(1 - rho**2)
    first, second = data["y"].T[..., None]
    log_weight = -2 * np.log(a * c) - 0.5 * np.sum((first / a) ** 2 + ((second - b * first / a) / c) ** 2, axis=0)
    weight = np.exp(log_weight - log_weight.max())
    return {"root": np.column_stack([a, b, c])[rng.choice(count, draws, p=weight / weight.sum())]}
