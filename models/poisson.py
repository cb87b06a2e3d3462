"""Poisson regression with exposure. With one flat weight it is MacKay's exercise 27.1."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayes_gallery.data.problems.regression import Regression
from bayes_gallery.models._regression import coords_of, observe, weight_in_blocks
from bayes_gallery.models.multilevel import multilevel


def model(problem: Regression) -> pm.Model:
    mean, precision, pools = problem.prior_mean, problem.prior_precision, problem.pools
    with pm.Model(coords=coords_of(problem), check_bounds=False) as poisson:
        if pools == ((mean.size, 1),):  # the default: jointly Cauchy
            weight = pm.MvStudentT("weight", nu=1, mu=mean, chol=np.diag(precision**-0.5), dims="direction")
        else:  # with separation, or a prior of the user's
            weight = weight_in_blocks(mean, precision, pools)
        likelihood(problem, problem.design @ weight + problem.offset)  # the offset is the log of the exposure
        coef = pm.Deterministic("coef", problem.to_coef @ weight, dims="term")  # design @ weight = your columns @ coef
        if problem.terms == ["Intercept"]:
            pm.Deterministic("rate", pm.math.exp(coef[0]))
    return poisson


def likelihood(problem: Regression, predictor: pt.TensorVariable) -> None:
    observe(problem, pm.Poisson, mu=pm.math.exp(predictor))


def with_groups(problem: Regression) -> pm.Model:
    return multilevel(problem, likelihood)
