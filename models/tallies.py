"""Words given a class, or characters given a context."""

import pymc as pm

from bayes_gallery.data.problems.tallies import Tallies


def model(problem: Tallies) -> pm.Model:
    dims = problem.dims["probability"]  # (class, word), or (context, next)
    with pm.Model(coords={dim: problem.coords[dim] for dim in dims}, check_bounds=False) as tallies:
        probability = pm.Dirichlet("probability", problem.concentration, dims=dims)
        pm.Multinomial("tally", problem.tally.sum(axis=1), probability, observed=problem.tally, dims=dims)
    return tallies
