"""The narrow Gaussian of MacKay's figure 30.2."""

import numpy as np
import pymc as pm

from bayes_gallery.data.problems.toy_densities import Ridge


def model(problem: Ridge) -> pm.Model:
    with pm.Model(coords=problem.coords, check_bounds=False) as ridge:
        pm.MvNormal("x", np.zeros(2), tau=problem.precision, dims="axis")
    return ridge
