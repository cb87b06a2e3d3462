"""Ordered logistic regression, or proportional odds."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayes_gallery.data.problems.regression import Regression
from bayes_gallery.models._regression import coords_of, observe, report, weight_in_blocks
from bayes_gallery.models.multilevel import multilevel


def model(problem: Regression) -> pm.Model:
    mean, precision, pools = problem.prior_mean, problem.prior_precision, problem.pools
    with pm.Model(coords=coords_of(problem), check_bounds=False) as ordinal:
        with pm.Model("standardised"):
            if pools == ((mean.size, 1),):  # the default: jointly Cauchy
                weight = pm.MvStudentT("weight", nu=1, mu=mean, chol=np.diag(precision**-0.5), dims="direction")
            else:  # with separation, or a prior of the user's
                weight = weight_in_blocks(mean, precision, pools)
            likelihood(problem, problem.design @ weight)
        report(problem, ordinal)
    return ordinal


def likelihood(problem: Regression, predictor: pt.TensorVariable) -> None:
    """The middle cut is at 0, and the predictor has an intercept in its place."""
    assert problem.to_cuts is not None
    cuts = np.zeros(1)
    if gaps := problem.to_cuts.shape[1]:
        degrees, _, scale = problem.own["gap"].prior
        cuts = problem.to_cuts @ pm.HalfStudentT("gap", nu=degrees, sigma=scale, shape=gaps)
    observe(problem, pm.OrderedLogistic, eta=predictor, cutpoints=cuts, compute_p=False)


def with_groups(problem: Regression) -> pm.Model:
    return multilevel(problem, likelihood)
