"""A polynomial with unknown noise, under the prior whose posterior mean is ridge regression."""

import pymc as pm

from bayes_gallery.data.problems.curve import Curve


def model(problem: Curve) -> pm.Model:
    with pm.Model(check_bounds=False) as polynomial:
        precision = pm.Gamma("precision", problem.noise_shape, problem.noise_rate)
        sigma = pm.Deterministic("sigma", precision**-0.5)
        weight = pm.Normal("weight", 0, sigma / problem.penalty**0.5, shape=problem.degree + 1)
        pm.Normal("outcome", problem.design @ weight, sigma, observed=problem.outcome)
    return polynomial
