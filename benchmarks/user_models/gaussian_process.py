"""A latent Gaussian process, of which the sampler returns only f = L z.

Fault: the noise's sd is used as its variance.
"""

import numpy as np
import pymc as pm

FAULTY = False

times = np.linspace(0, 3, 6)
kernel = np.exp(-0.5 * (times[:, None] - times) ** 2 / 0.5**2)
data = {"y": np.sin(2 * times)}


def model(data):
    with pm.Model() as process:
        f = pm.gp.Latent(cov_func=pm.gp.cov.ExpQuad(1, ls=0.5)).prior("f", X=times[:, None])
        pm.Normal("y", f, 0.6, observed=data["y"])
    return process


def sample(data, rng, draws):
    gain = kernel @ np.linalg.inv(kernel + (0.6 if FAULTY else 0.6**2) * np.eye(6))
    return {"f": rng.multivariate_normal(gain @ data["y"], kernel - gain @ kernel, draws)}
