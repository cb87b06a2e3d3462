"""Change point with a discrete latent."""

import numpy as np
import pymc as pm

T = 40
r = np.random.default_rng(3)
data = {"y": r.poisson(np.where(np.arange(T) < 18, 3.0, 1.2))}


def model(data):
    with pm.Model() as m:
        k = pm.DiscreteUniform("k", 1, T - 1)
        a = pm.Gamma("a", 2, 1)
        b = pm.Gamma("b", 2, 1)
        pm.Poisson("y", pm.math.switch(np.arange(T) < k, a, b), observed=data["y"])
    return m


def sample(data, rng, draws, tune):
    c = np.cumsum(data["y"])
    ks = np.arange(1, T)
    k = rng.integers(1, T)
    out = np.empty((tune + draws, 3))
    for row in out:
        a = rng.gamma(2 + c[k - 1]) / (1 + k)
        b = rng.gamma(2 + c[-1] - c[k - 1]) / (1 + T - k)
        lp = c[:-1] * np.log(a / b) - ks * (a - b)
        k = ks[np.argmax(lp + rng.gumbel(size=T - 1))]
        row[:] = k, a, b
    return dict(zip("kab", out[tune:].T, strict=True))
