"""Linear regression with unknown noise."""

import pymc as pm

from bayes_gallery.data.problems.regression import Regression
from bayes_gallery.models._regression import weight_prior


def model(problem: Regression) -> pm.Model:
    with pm.Model(check_bounds=False) as linear:
        weight = weight_prior(problem.prior_mean, problem.prior_precision)
        if problem.noise_shape > 0:
            precision = pm.Gamma("precision", problem.noise_shape, problem.noise_rate)
        else:
            precision = pm.math.exp(pm.Flat("log_precision"))
        sigma = pm.Deterministic("sigma", precision**-0.5)
        pm.Normal("outcome", problem.design @ weight, sigma, observed=problem.outcome)
    return linear
