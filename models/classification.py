"""Multiclass logistic regression."""

import numpy as np
import pymc as pm

from bayes_gallery.data.problems.classes import Labelled
from bayes_gallery.models._regression import weight_prior


def model(problem: Labelled) -> pm.Model:
    design, contrasts = problem.design, problem.contrasts
    with pm.Model(check_bounds=False) as classification:
        weight = weight_prior(np.zeros(problem.weights), problem.prior_precision, problem.pools)
        score = design @ (weight.reshape((design.shape[1], len(contrasts))) @ contrasts)
        pm.Categorical("label", logit_p=score, observed=problem.label)
    return classification
