"""Posteriors of posteriordb (Magnusson and others, 2024), each a function from its data that declares it in PyMC.

The variables have posteriordb's names, so that they can be held against its reference draws.
"""

from collections.abc import Callable

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.distributions.transforms import Chain, log, ordered

type Data = dict[str, np.ndarray]


def regression(y: np.ndarray, columns: list[np.ndarray], sigma: pt.TensorVariable) -> None:
    beta = pm.Flat("beta", shape=1 + len(columns))
    pm.Normal("y", np.column_stack([np.ones(y.size), *columns]) @ beta, sigma, observed=y)


def kid_scores(d: Data) -> None:
    regression(d["kid_score"], [d["mom_hs"], d["mom_iq"], d["mom_hs"] * d["mom_iq"]], pm.HalfCauchy("sigma", 2.5))


def earnings(d: Data) -> None:
    regression(np.log(d["earn"]), [d["height"], d["male"], d["height"] * d["male"]], pm.HalfFlat("sigma"))


def mesquite(d: Data) -> None:
    sizes = [np.log(d[name]) for name in ("diam1", "diam2", "canopy_height", "total_height", "density")]
    regression(np.log(d["weight"]), [*sizes, d["group"]], pm.HalfFlat("sigma"))


def collinear(d: Data) -> None:
    pm.Normal("y", d["X"] @ pm.Normal("beta", 0, 10, shape=5), pm.HalfNormal("sigma", 10), observed=d["y"])


def eight_schools(d: Data) -> None:
    mu, tau = pm.Normal("mu", 0, 5), pm.HalfCauchy("tau", 5)
    theta = pm.Deterministic("theta", mu + tau * pm.Normal("z", shape=8))
    pm.Normal("y", theta, d["sigma"], observed=d["y"])


def radon(d: Data) -> None:
    county, counties = d["county_idx"] - 1, int(d["J"])
    alpha, beta = (
        pm.Normal(f"mu_{name}", 0, 10) + pm.HalfNormal(f"sigma_{name}") * pm.Normal(f"{name}_raw", shape=counties)
        for name in ("alpha", "beta")
    )
    pm.Normal("y", alpha[county] + d["floor_measure"] * beta[county], pm.HalfNormal("sigma_y"), observed=d["log_radon"])


def rats(d: Data) -> None:
    alpha, beta = (
        pm.Normal(name, pm.Normal(f"mu_{name}", 0, 100), pm.HalfFlat(f"sigma_{name}"), shape=30)
        for name in ("alpha", "beta")
    )
    rat = d["rat"] - 1
    pm.Normal("y", alpha[rat] + beta[rat] * (d["x"] - d["xbar"]), pm.HalfFlat("sigma_y"), observed=d["y"])


def law_school(d: Data) -> None:
    answers = d["response"].repeat(np.diff(d["culm"], prepend=0), axis=0)
    ability = pm.HalfNormal("beta", 100, initval=1) * pm.Normal("theta", shape=len(answers))
    pm.Bernoulli("r", logit_p=ability[:, None] - pm.Normal("alpha", 0, 100, shape=5), observed=answers)


def item_response(d: Data) -> None:
    items, people = d["y"].shape
    theta = pm.Normal("theta", 0, pm.HalfCauchy("sigma_theta", 2), shape=people)
    a = pm.LogNormal("a", 0, pm.HalfCauchy("sigma_a", 2), shape=items, initval=np.ones(items))
    b = pm.Normal("b", pm.Normal("mu_b", 0, 5), pm.HalfCauchy("sigma_b", 2), shape=items)
    pm.Bernoulli("y", logit_p=a[:, None] * (theta - b[:, None]), observed=d["y"])


def autoregression(d: Data) -> None:
    y, order = d["y"], int(d["K"])
    lags = np.column_stack([y[order - lag : -lag] for lag in range(1, order + 1)])
    mean = pm.Normal("alpha", 0, 10) + lags @ pm.Normal("beta", 0, 10, shape=order)
    pm.Normal("y", mean, pm.HalfCauchy("sigma", 2.5), observed=y[order:])


def garch(d: Data) -> None:
    mu, alpha0, alpha1 = pm.Flat("mu"), pm.HalfFlat("alpha0"), pm.Uniform("alpha1")
    beta1 = pm.Deterministic("beta1", (1 - alpha1) * pm.Uniform("share"))
    pm.Potential("flat_in_beta1", pt.log1p(-alpha1))
    first = pt.as_tensor(float(d["sigma1"]) ** 2, dtype=float)
    later = pytensor.scan(
        lambda shock, variance, beta1: shock + beta1 * variance,
        sequences=alpha0 + alpha1 * (d["y"][:-1] - mu) ** 2,
        outputs_info=first,
        non_sequences=beta1,
        return_updates=False,
    )
    pm.Normal("y", mu, pt.sqrt(pt.concatenate([first[None], later])), observed=d["y"])


def gaussian_process(d: Data) -> None:
    rho, alpha, x = pm.Gamma("rho", 25, 4), pm.HalfNormal("alpha", 2), d["x"]
    covariance = alpha**2 * pt.exp(-((x[:, None] - x) ** 2) / (2 * rho**2)) + 1e-10 * np.eye(x.size)
    f = pm.Deterministic("f", pt.linalg.cholesky(covariance) @ pm.Normal("f_tilde", shape=x.size))
    pm.Poisson("k", pt.exp(f), observed=d["k"])


def mixture(d: Data) -> None:
    mu = pm.Normal("mu", 0, 2, shape=2, transform=ordered, initval=[-1, 1])
    sigma, theta = pm.HalfNormal("sigma", 2, shape=2), pm.Beta("theta", 5, 5)
    pm.NormalMixture("y", [theta, 1 - theta], mu, sigma, observed=d["y"])


def hidden_markov(d: Data) -> None:
    moves = pt.stack([pm.Dirichlet(name, np.ones(2)) for name in ("theta1", "theta2")])
    mu = pm.Normal("mu", [3, 10], transform=Chain([log, ordered]), initval=[3, 10])
    emitted = pm.logp(pm.Normal.dist(mu), d["y"][:, None])
    forward = pytensor.scan(
        lambda now, before, log_moves: now + pt.logsumexp(before[:, None] + log_moves, axis=0),
        sequences=emitted[1:],
        outputs_info=emitted[0],
        non_sequences=pt.log(moves),
        return_updates=False,
    )
    pm.Potential("likelihood", pt.logsumexp(forward[-1]))


MODELS: dict[str, Callable[[Data], None]] = {
    "kidiq-kidscore_interaction": kid_scores,
    "earnings-logearn_interaction": earnings,
    "mesquite-logmesquite": mesquite,
    "sblrc-blr": collinear,
    "eight_schools-eight_schools_noncentered": eight_schools,
    "radon_mn-radon_variable_intercept_slope_noncentered": radon,
    "rats_data-rats_model": rats,
    "lsat_data-lsat_model": law_school,
    "irt_2pl-irt_2pl": item_response,
    "arK-arK": autoregression,
    "garch-garch11": garch,
    "gp_pois_regr-gp_pois_regr": gaussian_process,
    "low_dim_gauss_mix-low_dim_gauss_mix": mixture,
    "hmm_example-hmm_example": hidden_markov,
}
