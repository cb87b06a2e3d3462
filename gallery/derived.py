"""What follows from draws of some of a model's variables: free variables, Deterministics and the log likelihood."""

from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.logprob.basic import conditional_logp
from pytensor.graph.replace import graph_replace
from pytensor.graph.traversal import ancestors

from bayes_gallery.compiling import Recent, structure
from bayes_gallery.data.problem import Values
from bayes_gallery.evaluation import EVALUATION_ERRORS, Batched, quietly
from bayes_gallery.graphs import Graphs
from bayes_gallery.recovery import Recovery

_derivations = Recent(8)


def derivation(graphs: Graphs, given: Collection[str]) -> "Derivation":
    """One serves every model that differs only in its `inputs`, as those of a calibration do."""
    model = graphs.model
    with quietly():
        outputs = [*graphs.variables, *model.potentials, *graphs.inputs]
        return _derivations.get((set(given), structure(outputs, graphs.data)), lambda: Derivation(graphs, given))


class Derivation:
    """Its methods take draws shaped (chain, draw, ...), and values for `Graphs.inputs`."""

    def __init__(self, graphs: Graphs, given: Collection[str]) -> None:
        self.graphs, self.recovery = graphs, Recovery(graphs, given)
        self.determined = [each.name for each in graphs.variables if not self.recovery.unknowns_in(each)]
        self.functions: dict[str, Batched] = {}

    def complete(self, values: Values, wanted: Collection[str], inputs: Sequence[np.ndarray]) -> Values:
        """These draws, with the free variables and the `wanted` Deterministics that they determine."""
        free = [each.name for each in self.graphs.model.free_RVs]
        names = [name for name in self.determined if name not in values and (name in free or name in wanted)]

        def compute(draws: Values) -> Values:
            draws = self.recovery(draws, inputs)
            return {name: draws[name] if name in draws else self._function(name)(draws, inputs)[0] for name in names}

        shapes = {name: self.graphs.example[name].shape[2:] for name in names}
        return values | _of_each_draw(compute, values, shapes) if names else values

    def _function(self, name: str) -> Batched:
        if name not in self.functions:
            self.functions[name] = Batched(self.recovery.known, [self.graphs.model[name]], self.graphs.inputs)
        return self.functions[name]

    def log_likelihood(self, values: Values, inputs: Sequence[np.ndarray]) -> np.ndarray | None:
        """The sum of the terms that these draws determine, or None if there are none."""
        if (function := self._likelihood[0]) is None:
            return None

        def compute(draws: Values) -> Values:
            draws = draws if set(function.names) <= set(draws) else self.recovery(draws, inputs)
            return {"total": function(draws, inputs)[0]}

        return _of_each_draw(compute, values, {"total": ()})["total"]

    @property
    def lost_likelihood(self) -> list[str]:
        """Names for what `log_likelihood` leaves out."""
        function, lost = self._likelihood
        return [f"log likelihood of {name}" for name in lost] if function else ["log likelihood"] * bool(lost)

    @cached_property
    @quietly()
    def _likelihood(self) -> tuple[Batched | None, list[str]]:
        """There is a term for each observed variable and for each Potential, as in PyMC's `datalogp`.

        A known Deterministic stands in for its parents where they are unknown.
        """
        model, known = self.graphs.model, self.recovery.known
        cut = [each for each in known if each in model.deterministics]
        stand_ins = {each: each.type(each.name) for each in cut if self.recovery.unknowns_in(each.owner.inputs[0])}
        value_of = {each: each.type(each.name) for each in model.basic_RVs}
        graphs = graph_replace([*model.basic_RVs, *model.potentials], stand_ins, strict=False)
        valued = dict(zip(graphs, value_of.values(), strict=False))
        densities = conditional_logp(valued, warn_rvs=False)
        terms = {each.name: densities[value_of[each]] for each in model.observed_RVs}
        for potential, graph in zip(model.potentials, graphs[len(valued) :], strict=True):
            terms[potential.name] = graph_replace(graph, valued, strict=False)

        draws = [*stand_ins.values(), *(value_of[each] for each in model.free_RVs if each in known)]
        unknown = [value_of[each] for each in model.free_RVs if each not in known]
        lost = [name for name, term in terms.items() if _depends(term, unknown)]
        kept = [term.sum() for name, term in terms.items() if name not in lost and _depends(term, draws)]
        inputs = [value_of.get(each, each) for each in self.graphs.inputs]
        return (Batched(draws, [pt.add(*kept)], inputs) if kept else None), lost


def _depends(graph: Any, variables: Collection[Any]) -> bool:
    return not set(variables).isdisjoint(ancestors([graph]))


def _of_each_draw(compute: Callable[[Values], Values], values: Values, shapes: dict[str, tuple[int, ...]]) -> Values:
    """NaN if the model cannot be evaluated at these draws, as with an index out of range. The gates report that."""
    leading = next(iter(values.values())).shape[:2]
    draws = {name: array.reshape(leading[0] * leading[1], *array.shape[2:]) for name, array in values.items()}
    try:
        with np.errstate(all="ignore"):
            return {name: array.reshape(*leading, *array.shape[1:]) for name, array in compute(draws).items()}
    except EVALUATION_ERRORS:
        return {name: np.full((*leading, *shape), np.nan) for name, shape in shapes.items()}
