"""Sample a script's PyMC model that has discrete variables, by compiled updates of PyMC's own log density.

PyMC's steps for such a model run in Python, and take minutes to make the 10,000 effective draws that a verdict needs.
"""

from typing import Any

import numpy as np
import pymc as pm
from pytensor.graph.replace import graph_replace

from bayes_gallery.data.errors import InputError
from bayes_gallery.engine.ppl.compiling import compiled_once
from bayes_gallery.engine.ppl.graphs import Graphs
from bayes_gallery.inference.compiled import as_argument, kernel
from bayes_gallery.inference.samplers.mixed import gibbs_and_slice
from bayes_gallery.inference.sampling import Estimate, Sampling

MOST_STARTS = 100
REMARK = "The model has discrete variables, so PyMC's log density was sampled by our Gibbs and slice updates."


def _data(graphs: Graphs) -> tuple[Any, ...]:
    return graphs.bounds, tuple(np.array(each.get_value(), order="C") for each in graphs.data)


def _compile(graphs: Graphs) -> tuple[Any, Any]:
    vector, outputs = graphs.of_position([graphs.model.logp()])
    inputs = {each: each.type() for each in graphs.data}
    outputs = graph_replace(outputs, graphs.settled_values | inputs, strict=False)
    function = pm.compile([vector, *inputs.values()], outputs, mode="NUMBA", on_unused_input="ignore").vm.jit_fn

    @kernel
    def evaluate(position: np.ndarray, observations: Any) -> float:
        """Numba cannot unpack arguments inside a `try`."""
        return function(position, *observations)[0].item()

    @kernel
    def log_density(position: np.ndarray, data: Any) -> tuple[float, np.ndarray]:
        """The bounds come first, because compiled code does not check an index. There is no gradient."""
        bounds, observations = data
        for axis in range(position.size):
            if not bounds[0, axis] <= position[axis] < bounds[1, axis] + 1:
                return -np.inf, position
        try:
            return evaluate(position, observations), position
        except Exception:
            return -np.inf, position

    return log_density, as_argument(log_density, graphs.initial_position, _data(graphs))


def compiled(graphs: Graphs) -> tuple[Any, Any]:
    """The log density: to call from Python, and to pass to a kernel."""
    return compiled_once(graphs, _compile)


def sample(graphs: Graphs, sampling: Sampling) -> Estimate:
    (log_density, argument), data = compiled(graphs), _data(graphs)

    def start(rng: np.random.Generator) -> np.ndarray:
        for position in [*graphs.scattered(rng, MOST_STARTS), graphs.initial_position]:
            if np.isfinite(log_density(position, data)[0]):
                return np.asarray(position)
        raise InputError("PyMC could not sample this model: its density is zero at every start tried; set an initval")

    positions = gibbs_and_slice(argument, data, graphs.bounds, start, sampling)
    return Estimate(graphs.values(positions), remark=REMARK)
