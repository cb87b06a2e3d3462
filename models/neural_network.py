"""A classifier with one hidden layer of tanh units; or, with none, a single neuron."""

from typing import Any

import numpy as np
import pymc as pm

from bayes_gallery.data.problems.network import Network


def model(problem: Network) -> pm.Model:
    split = 3 * problem.hidden
    with pm.Model(coords=problem.coords | {"row": range(problem.outcome.size)}, check_bounds=False) as network:
        weight = pm.Normal("weight", 0, tau=problem.prior_precision, dims="connection")

        def activation(design: np.ndarray) -> Any:
            if not problem.hidden:
                return design @ weight
            units = pm.math.tanh(design @ weight[:split].reshape((problem.hidden, 3)).T)
            return weight[split] + units @ weight[split + 1 :]

        pm.Bernoulli("outcome", logit_p=activation(problem.design), observed=problem.outcome.astype(int), dims="row")
        pm.Deterministic("probability", pm.math.sigmoid(activation(problem.probes)), dims="probe")
    return network
