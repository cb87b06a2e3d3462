"""The two-humped density of MacKay's figure 29.1. It is no named distribution, so it is a Potential."""

import pymc as pm

from bayes_gallery.data.problems.toy_densities import TwoHumps


def model(problem: TwoHumps) -> pm.Model:
    with pm.Model() as two_humps:
        x = pm.Flat("x")
        pm.Potential("density", problem.bulge * (x - problem.shift) ** 2 - problem.decay * x**4)
    return two_humps
