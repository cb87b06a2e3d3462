"""Logistic regression."""

import pymc as pm

from bayes_gallery.data.problems.regression import Regression
from bayes_gallery.models._regression import weight_prior


def model(problem: Regression) -> pm.Model:
    with pm.Model(check_bounds=False) as logistic:
        weight = weight_prior(problem.prior_mean, problem.prior_precision, problem.pools)
        pm.Bernoulli("outcome", logit_p=problem.design @ weight, observed=problem.outcome.astype(int))
    return logistic
