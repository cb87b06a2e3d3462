"""Linear regression with unknown noise."""

import pymc as pm

from bayes_gallery.data.problems.regression import Regression
from bayes_gallery.models._regression import coords_of, observe, weight_in_blocks


def model(problem: Regression) -> pm.Model:
    with pm.Model(coords=coords_of(problem), check_bounds=False) as linear:
        with pm.Model("standardised"):
            if problem.noise_shape > 0:
                weight = pm.Normal("weight", problem.prior_mean, tau=problem.prior_precision, dims="direction")
                precision = pm.Gamma("precision", problem.noise_shape, problem.noise_rate)
            else:  # the flat prior, on all but the terms that the user has given one
                weight = weight_in_blocks(problem.prior_mean, problem.prior_precision)
                precision = pm.math.exp(pm.Flat("log_precision"))
            sigma = pm.Deterministic("sigma", precision**-0.5)
            observe(problem, pm.Normal, mu=problem.design @ weight, sigma=sigma)
        pm.Deterministic("coef", problem.coef_shift + problem.to_coef @ weight, dims="term")
        pm.Deterministic("sigma", problem.outcome_scale * sigma)
    return linear
