"""The uniform distribution on a line of states. PyMC's sampler for it may jump anywhere, and so has no need to walk."""

import numpy as np
import pymc as pm

from bayes_gallery.data.problems.toy_densities import Line


def model(problem: Line) -> pm.Model:
    with pm.Model() as line:
        pm.Categorical("state", np.full(problem.states, 1 / problem.states))
    return line
