"""Readings of one quantity, each with a noise level of its own (MacKay, exercise 24.3)."""

import pymc as pm

from bayes_gallery.data.problems.measurements import Measurements


def model(problem: Measurements) -> pm.Model:
    with pm.Model(coords=problem.coords, check_bounds=False) as scientists:
        with pm.Model("standardised"):
            mean = pm.Flat("mean")
            level = pm.Gamma(problem.prior_on, problem.shape, 1 / problem.scale, dims="reading")  # precision, or sd
            sigma = pm.Deterministic("sigma", level**-0.5 if problem.prior_on == "precision" else level, dims="reading")
            pm.Normal("readings", mean, sigma, observed=problem.readings, dims="reading")
        pm.Deterministic("mean", problem.centre + problem.unit * mean)
        pm.Deterministic("sigma", problem.unit * sigma, dims="reading")
    return scientists
