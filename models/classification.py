"""Multiclass logistic regression."""

import numpy as np
import pymc as pm

from bayes_gallery.data.problems.classes import Labelled
from bayes_gallery.models._regression import weight_in_blocks


def model(problem: Labelled) -> pm.Model:
    mean, precision, pools = np.zeros(problem.weights), problem.prior_precision, problem.pools
    coords = problem.coords | {"row": range(problem.label.size), "direction": range(problem.weights)}
    with pm.Model(coords=coords, check_bounds=False) as classification:
        if pools == ((mean.size, 1),):  # the default: jointly Cauchy
            weight = pm.MvStudentT("weight", nu=1, mu=mean, chol=np.diag(precision**-0.5), dims="direction")
        else:  # with separation, or a prior of the user's
            weight = weight_in_blocks(mean, precision, pools)
        by_class = weight.reshape((-1, len(problem.contrasts))) @ problem.contrasts  # each row sums to zero
        pm.Categorical("label", logit_p=problem.design @ by_class, observed=problem.label, dims="row")
        pm.Deterministic("coef", problem.to_coef @ by_class, dims=("term", "class"))
    return classification
