"""A script's `log_density`, as a target for our own samplers."""

from functools import partial
from typing import Any

import numpy as np

from bayes_gallery.engine.runner import in_python
from bayes_gallery.inference.target import Target, python_target
from bayes_gallery.scripts.model import Script
from bayes_gallery.scripts.problem import ScriptProblem
from bayes_gallery.topic import Method, general_samplers


def target(script: Script, problem: ScriptProblem) -> Target:
    size, function = len(script.original.coordinates), script.bound("log_density", None, data=problem.data)

    def log_density(position: np.ndarray) -> Any:
        try:
            return function(position)
        except OverflowError, ZeroDivisionError:
            raise
        except BaseException:
            with script.as_bad_input():
                raise

    with script.as_bad_input():
        first = function(np.full(size, 0.1))
    has_gradient = isinstance(first, tuple)
    shapes = [np.shape(part) for part in (first if has_gradient else [first])]
    if shapes not in ([()], [(), (size,)]) or first is None:
        raise script.error(f"log_density must return a number, or a number and a gradient of shape ({size},)")
    return python_target(log_density, size, script.graphs(problem).values, has_gradient)


def sampler_of(script: Script) -> dict[str, Method]:
    """NUTS if there is a gradient, or else Metropolis."""
    if script.original.model.discrete_value_vars:
        raise script.error("log_density needs a model with no discrete variables; write sample instead")
    name = "nuts" if target(script, script.load()).has_gradient else "metropolis"
    return {name: in_python(general_samplers(partial(target, script))[name])}
