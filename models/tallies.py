"""Words given a class, or characters given a context."""

import pymc as pm

from bayes_gallery.data.problems.tallies import Tallies


def model(problem: Tallies) -> pm.Model:
    with pm.Model(check_bounds=False) as tallies:
        probability = pm.Dirichlet("probability", problem.concentration, shape=problem.tally.shape)
        pm.Multinomial("tally", problem.tally.sum(axis=1), probability, observed=problem.tally)
    return tallies
