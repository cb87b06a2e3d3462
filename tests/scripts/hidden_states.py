"""Two-state HMM by FFBS; states are explicit in PyMC."""

import numpy as np
import pymc as pm

T = 20
STAY = 0.85
r = np.random.default_rng(3)
data = {"y": r.normal(size=T) + 2.0 * np.r_[np.zeros(7), np.ones(8), np.zeros(5)]}


def model(data):
    with pm.Model() as m:
        d = pm.Normal("d", 2, 0.5)
        s = pm.Bernoulli("s", 0.5, shape=T)
        pm.Potential("markov", pm.math.switch(pm.math.eq(s[1:], s[:-1]), np.log(STAY), np.log(1 - STAY)).sum())
        pm.Normal("y", d * s, 1, observed=data["y"])
    return m


def simulate(rng):
    d, s = rng.normal(2, 0.5), (rng.integers(2) + np.cumsum(rng.random(T) > STAY)) % 2
    return {"d": d, "s": s, "y": rng.normal(d * s)}


def sample(data, rng, draws, tune):
    y = data["y"]
    d = 2.0
    S = np.empty((tune + draws, T))
    D = np.empty(tune + draws)
    for i in range(tune + draws):
        L = np.exp(d * y - d * d / 2).tolist()
        u = rng.random(T).tolist()
        f = []
        p = 0.5
        for ratio in L:
            q = p * ratio / (p * ratio + 1 - p)
            f.append(q)
            p = q * STAY + (1 - q) * (1 - STAY)
        s = [0] * T
        s[-1] = int(u[-1] < f[-1])
        for t in range(T - 2, -1, -1):
            a = STAY if s[t + 1] else 1 - STAY
            s[t] = int(u[t] < f[t] * a / (f[t] * a + (1 - f[t]) * (1 - a)))
        S[i] = s
        p = 4 + S[i].sum()
        D[i] = d = (8 + y @ S[i]) / p + rng.normal() / p**0.5
    return {"d": D[tune:], "s": S[tune:]}
