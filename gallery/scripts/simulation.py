"""Parameters and data for a script's calibration: from its `simulate`, or else from its model."""

import copy
import operator
from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from bayes_gallery.data.problem import Values
from bayes_gallery.data.wording import listing
from bayes_gallery.engine.ppl.graphs import Graphs
from bayes_gallery.scripts.model import Script
from bayes_gallery.scripts.problem import ScriptProblem


def simulator(script: Script, problem: ScriptProblem, rng: np.random.Generator) -> Callable[[], tuple[Values, Values]]:
    """Each truth is completed as draws are, because a Deterministic may depend on the simulated data."""
    if script.defines("simulate"):
        source: Callable[[], tuple[Values, Values]] = partial(_own_simulation, script, problem, rng)
    else:
        _check_only_observations_change(script, problem)
        source = script.original.simulator(rng)
    free = [each.name for each in script.original.model.free_RVs]

    def simulate() -> tuple[Values, Values]:
        truth, observed = source()
        given = free if set(free) <= set(truth) else list(truth)
        if len(given) == len(script.shapes):
            return truth, observed
        derived, inputs = script.derivation(problem.with_observed(observed), given)
        whole = derived.complete({name: np.asarray(truth[name])[None, None] for name in given}, script.shapes, inputs)
        return {name: array[0, 0] for name, array in whole.items()}, observed

    return simulate


def _own_simulation(script: Script, problem: ScriptProblem, rng: np.random.Generator) -> tuple[Values, Values]:
    with script.as_bad_input():
        made = script.bound("simulate", data=problem.copy_of_data(), rng=rng)()
        parts = made if isinstance(made, tuple) else [made]
        if not all(isinstance(part, Mapping) for part in parts):
            raise script.error("simulate must return a dict of the model's variables and of the new data")
        made = {name: value for part in parts for name, value in part.items()}
        names = [name for name in made if name in script.shapes and name not in script.original.imputed]
        truth = {name: np.array(made.pop(name), dtype=float) for name in names}
    observed = [each.name.removesuffix("_observed") for each in script.original.model.observed_RVs]
    if unknown := [name for name in made if name not in problem.data]:
        raise script.error(f"simulate returned {listing(unknown)}, which neither the model nor data has")
    if absent := [name for name in observed if name in problem.data and name not in made]:
        raise script.error(f"simulate must also return {listing(absent)}")
    if not truth or not made:
        raise script.error(f"simulate must return true values of {listing(script.shapes)}, and new entries of data")
    for name, array in truth.items():
        if array.shape != script.shapes[name]:
            raise script.error(
                f"simulate gave {name!r} the shape {array.shape}; in the model it is {script.shapes[name]}"
            )
    return truth, copy.deepcopy(made)


def _check_only_observations_change(script: Script, problem: ScriptProblem) -> None:
    """The model of simulated data must observe just that data, and must simulate as the original does.

    Otherwise the sampler would be given a problem other than the one that the truth came from.
    """
    first, variables = script.original, script.original.model.basic_RVs

    def simulation(graphs: Graphs) -> tuple[Values, Values]:
        return graphs.simulator(np.random.default_rng(0))()

    truth, observed = simulation(first)
    changed = problem.with_observed(observed)
    is_same = all(
        np.shape(changed.data[name]) == np.shape(problem.data[name]) for name in observed & problem.data.keys()
    )
    if script.takes("model", "data"):
        second = script.graphs(changed)
        seen = {each.name: second.observed(each) for each in second.model.observed_RVs}
        again, before = operator.or_(*simulation(second)), truth | observed
        is_same = all(np.array_equal(seen.get(name, ()), array) for name, array in observed.items()) and all(
            np.array_equal(again.get(each.name, ()), before[each.name]) for each in variables
        )
    if not is_same:
        raise script.error(
            f"the model alters {listing(observed)}, or uses it in a prior or as a predictor, so PyMC cannot"
            " simulate it; define simulate(data, rng)"
        )
