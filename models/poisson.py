"""Poisson regression with exposure. With one flat weight it is MacKay's exercise 27.1."""

import pymc as pm

from bayes_gallery.data.problems.regression import Regression
from bayes_gallery.models._regression import weight_prior


def model(problem: Regression) -> pm.Model:
    with pm.Model(check_bounds=False) as poisson:
        weight = weight_prior(problem.prior_mean, problem.prior_precision, problem.pools)
        pm.Poisson(
            "outcome", pm.math.exp(problem.design @ weight + problem.offset), observed=problem.outcome.astype(int)
        )
    return poisson
