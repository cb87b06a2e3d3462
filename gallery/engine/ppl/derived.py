"""What follows from draws of some of a model's variables: free variables, Deterministics and log densities."""

from collections.abc import Callable, Collection, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
import pytensor.tensor as pt
from pymc.logprob.basic import conditional_logp
from pytensor.graph.replace import graph_replace
from pytensor.graph.traversal import ancestors

from bayes_gallery.data.problem import Values
from bayes_gallery.engine.ppl.compiling import Recent, structure
from bayes_gallery.engine.ppl.evaluation import EVALUATION_ERRORS, Batched, is_random, quietly
from bayes_gallery.engine.ppl.graphs import Graphs
from bayes_gallery.engine.ppl.recovery import Recovery

_derivations = Recent(8)


def derivation(graphs: Graphs, given: Collection[str]) -> Derivation:
    """One serves every model that differs only in its `inputs`, as those of a calibration do."""
    return _derivation(graphs, frozenset(given))


@lru_cache(maxsize=4)
def _derivation(graphs: Graphs, given: frozenset[str]) -> Derivation:
    model = graphs.model
    with quietly():
        outputs = [*graphs.variables, *model.potentials, *graphs.inputs]
        return _derivations.get((given, structure(outputs, graphs.inputs)), lambda: Derivation(graphs, given))


class Terms(NamedTuple):
    """The terms of a model's log density that can be computed, by name, and the variables that their graphs take."""

    determined: dict[str, Any]
    draws: list[Any]
    inputs: list[Any]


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
        """The sum of the terms that these draws determine, or None if there are none.

        There is a term for each observed variable and for each Potential, as in PyMC's `datalogp`.
        """
        return self._evaluate(self._likelihood, values, inputs)

    def log_prior(self, values: Values, inputs: Sequence[np.ndarray]) -> np.ndarray | None:
        """The same for the terms of the free variables."""
        return self._evaluate(self._prior, values, inputs)

    @property
    def lost_likelihood(self) -> list[str]:
        """Names for what `log_likelihood` leaves out."""
        lost = [each.name for each in self._of_data if each.name not in self._terms.determined]
        return [f"log likelihood of {name}" for name in lost] if self._likelihood else ["log likelihood"] * bool(lost)

    @property
    def _of_data(self) -> list[Any]:
        return [*self.graphs.model.observed_RVs, *self.graphs.model.potentials]

    @cached_property
    def _likelihood(self) -> Batched | None:
        return self._sum_for(self._of_data)

    @cached_property
    def _prior(self) -> Batched | None:
        return self._sum_for(self.graphs.model.free_RVs)

    def _sum_for(self, variables: Sequence[Any]) -> Batched | None:
        determined, draws, inputs = self._terms
        terms = [determined[each.name] for each in variables if each.name in determined]
        varying = [term.sum() for term in terms if _depends(term, draws)]
        return Batched(draws, [pt.add(*varying)], inputs) if varying else None

    def _evaluate(self, total: Batched | None, values: Values, inputs: Sequence[np.ndarray]) -> np.ndarray | None:
        if total is None:
            return None

        def compute(draws: Values) -> Values:
            draws = draws if set(total.names) <= set(draws) else self.recovery(draws, inputs)
            return {"total": total(draws, inputs)[0]}

        return _of_each_draw(compute, values, {"total": ()})["total"]

    @cached_property
    @quietly()
    def _terms(self) -> Terms:
        """A known Deterministic stands in for its parents where they are unknown."""
        model, known = self.graphs.model, self.recovery.known
        cut = [each for each in known if each in model.deterministics]
        stand_ins = {each: each.type(each.name) for each in cut if self.recovery.unknowns_in(each.owner.inputs[0])}
        value_of = {each: each.type(each.name) for each in model.basic_RVs}
        lifted = {each: each.type() for each in self.graphs.predictors}
        graphs = graph_replace([*model.basic_RVs, *model.potentials], stand_ins | lifted, strict=False)
        valued = dict(zip(graphs, value_of.values(), strict=False))
        terms = {value.name: term for value, term in conditional_logp(valued, warn_rvs=False).items()}
        for potential, graph in zip(model.potentials, graphs[len(valued) :], strict=True):
            terms[potential.name] = graph_replace(graph, valued, strict=False)

        unknown = [value_of[each] for each in model.free_RVs if each not in known]
        return Terms(
            {name: term for name, term in terms.items() if not _depends(term, unknown) and not is_random(term)},
            [*stand_ins.values(), *(value_of[each] for each in model.free_RVs if each in known)],
            [(value_of | lifted).get(each, each) for each in self.graphs.inputs],
        )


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
