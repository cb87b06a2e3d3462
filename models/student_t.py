"""Regression with heavy-tailed noise."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayes_gallery.data.problems.regression import Regression
from bayes_gallery.models._regression import coords_of, observe, positive, report, weight_in_blocks
from bayes_gallery.models.multilevel import multilevel


def model(problem: Regression) -> pm.Model:
    mean, precision, pools = problem.prior_mean, problem.prior_precision, problem.pools
    with pm.Model(coords=coords_of(problem), check_bounds=False) as student_t:
        with pm.Model("standardised"):
            if pools == ((mean.size, 1),):  # the default: jointly Cauchy
                weight = pm.MvStudentT("weight", nu=1, mu=mean, chol=np.diag(precision**-0.5), dims="direction")
            else:  # with separation, or a prior of the user's
                weight = weight_in_blocks(mean, precision, pools)
            likelihood(problem, problem.design @ weight)
        report(problem, student_t)
    return student_t


def likelihood(problem: Regression, predictor: pt.TensorVariable) -> None:
    (_, centre, scale), _, floor = problem.own["degrees"]
    sigma = positive("sigma", problem.own["sigma"].prior)
    degrees = pm.Deterministic("degrees", floor + pm.LogNormal("excess", centre, scale))
    observe(problem, pm.StudentT, nu=degrees, mu=predictor, sigma=sigma)


def with_groups(problem: Regression) -> pm.Model:
    return multilevel(problem, likelihood)
