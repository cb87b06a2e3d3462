"""Readings of one quantity, each with a noise level of its own (MacKay, exercise 24.3)."""

import pymc as pm

from bayes_gallery.data.problems.measurements import Measurements


def model(problem: Measurements) -> pm.Model:
    with pm.Model(check_bounds=False) as scientists:
        mean = pm.Flat("mean")
        level = pm.Gamma(problem.prior_on, problem.shape, 1 / problem.scale, shape=problem.readings.size)
        sigma = pm.Deterministic("sigma", level**-0.5 if problem.prior_on == "precision" else level)
        pm.Normal("readings", mean, sigma, observed=problem.readings)
    return scientists
