"""A polynomial with unknown noise, under the prior whose posterior mean is ridge regression."""

import pymc as pm

from bayes_gallery.data.problems.curve import Curve


def model(problem: Curve) -> pm.Model:
    with pm.Model(coords=problem.coords | {"row": range(problem.x.size)}, check_bounds=False) as polynomial:
        with pm.Model("standardised"):
            precision = pm.Gamma("precision", problem.noise_shape, problem.noise_rate)
            sigma = pm.Deterministic("sigma", precision**-0.5)
            weight = pm.Normal("weight", 0, sigma / problem.penalty**0.5, dims="term")
            pm.Normal("outcome", problem.design @ weight, sigma, observed=problem.outcome, dims="row")
        pm.Deterministic("coef", (problem.spread * weight)[0].inc(problem.centre), dims="term")
        pm.Deterministic("sigma", problem.spread * sigma)
    return polynomial
