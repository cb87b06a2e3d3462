"""Regression for counts whose variance is mean + mean² / shape."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayes_gallery.data.problems.regression import Regression
from bayes_gallery.models._regression import coords_of, observe, report, weight_in_blocks
from bayes_gallery.models.multilevel import multilevel


def model(problem: Regression) -> pm.Model:
    mean, precision, pools = problem.prior_mean, problem.prior_precision, problem.pools
    with pm.Model(coords=coords_of(problem), check_bounds=False) as negative_binomial:
        with pm.Model("standardised"):
            if pools == ((mean.size, 1),):  # the default: jointly Cauchy
                weight = pm.MvStudentT("weight", nu=1, mu=mean, chol=np.diag(precision**-0.5), dims="direction")
            else:  # with separation, or a prior of the user's
                weight = weight_in_blocks(mean, precision, pools)
            likelihood(problem, problem.design @ weight + problem.offset)
        report(problem, negative_binomial)
    return negative_binomial


def likelihood(problem: Regression, predictor: pt.TensorVariable) -> None:
    _, centre, scale = problem.own["shape"].prior
    shape = pm.LogNormal("shape", centre, scale)
    observe(problem, pm.NegativeBinomial, mu=pm.math.exp(predictor), alpha=shape)


def with_groups(problem: Regression) -> pm.Model:
    return multilevel(problem, likelihood)
