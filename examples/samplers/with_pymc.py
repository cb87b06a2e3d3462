"""PyMC's step methods, on a target that is wrapped as an Op."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph import Op


class LogDensity(Op):
    itypes, otypes = (pt.dvector,), (pt.dscalar,)

    def __init__(self, function, gradient=None):
        self.function, self.gradient = function, gradient

    def perform(self, node, inputs, outputs):
        outputs[0][0] = np.asarray(self.function(inputs[0]))

    def pullback(self, inputs, outputs, cotangents):
        return [cotangents[0] * Gradient(self.gradient)(inputs[0])]


class Gradient(LogDensity):
    otypes = (pt.dvector,)


def sampler(target, rng, draws, method=pm.NUTS):
    with pm.Model():
        x = pm.Flat("x", shape=target.dimension, initval=target.start(rng))
        pm.Potential("density", LogDensity(target.log_density, target.gradient)(x))
        options = {"chains": 1, "progressbar": False, "compute_convergence_checks": False, "quiet": True}
        return pm.sample(
            draws, step=method(compile_kwargs={"mode": "FAST_COMPILE"}), random_seed=rng, **options
        ).posterior["x"]
