"""Logistic regression."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayes_gallery.data.problems.regression import Regression
from bayes_gallery.models._regression import coords_of, observe, weight_in_blocks
from bayes_gallery.models.multilevel import multilevel


def model(problem: Regression) -> pm.Model:
    mean, precision, pools = problem.prior_mean, problem.prior_precision, problem.pools
    with pm.Model(coords=coords_of(problem), check_bounds=False) as logistic:
        if pools == ((mean.size, 1),):  # the default: jointly Cauchy
            weight = pm.MvStudentT("weight", nu=1, mu=mean, chol=np.diag(precision**-0.5), dims="direction")
        else:  # with separation, or a prior of the user's
            weight = weight_in_blocks(mean, precision, pools)
        likelihood(problem, problem.design @ weight)
        pm.Deterministic("coef", problem.to_coef @ weight, dims="term")  # design @ weight = your columns @ coef
    return logistic


def likelihood(problem: Regression, predictor: pt.TensorVariable) -> None:
    if problem.trials is None:
        observe(problem, pm.Bernoulli, logit_p=predictor)
    else:
        observe(problem, pm.Binomial, n=problem.trials.astype(int), logit_p=predictor)


def with_groups(problem: Regression) -> pm.Model:
    return multilevel(problem, likelihood)
