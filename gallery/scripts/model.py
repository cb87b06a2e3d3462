"""A script's PyMC model, and which of its variables a verdict is on."""

import re
from collections.abc import Collection, Mapping
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pymc as pm
import pytensor

from bayes_gallery.agreement.comparison import Omission
from bayes_gallery.agreement.unchecked import undetermined
from bayes_gallery.data.problem import Values
from bayes_gallery.data.wording import listing
from bayes_gallery.engine.ppl.derived import Derivation, derivation
from bayes_gallery.engine.ppl.evaluation import quietly
from bayes_gallery.engine.ppl.graphs import Graphs
from bayes_gallery.engine.storage import fingerprint
from bayes_gallery.inference.sampling import Estimate
from bayes_gallery.scripts.problem import ScriptProblem
from bayes_gallery.scripts.source import Source

MOST_DERIVED = 100  # entries of the Deterministics that are computed for a sampler that does not return them


class Script(Source):
    """It travels to another process as its text, and is run again there."""

    latest: tuple[ScriptProblem, Graphs] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _run_again, (self.path, self.text, self.in_model)

    @property
    def data(self) -> dict[str, Any]:
        data = getattr(self.module, "data", {})
        if not isinstance(data, Mapping):
            raise self.error(f"data must be a dict of arrays, not {type(data).__name__}")
        return dict(data)

    def model(self, problem: ScriptProblem) -> pm.Model:
        if problem.simulated and not self.takes("model", "data"):
            raise self.error("PyMC can fit simulated data only if model takes `data`")
        with self.as_bad_input(), quietly():
            model = self.module.model
            model = model if isinstance(model, pm.Model) else self.bound("model", data=problem.data)()
        if not isinstance(model, pm.Model) or not model.free_RVs:
            raise self.error("model must return a pm.Model with at least one free variable")
        return model

    @cached_property
    def original(self) -> Graphs:
        """The model of the script's own data."""
        graphs = Graphs(self.model(ScriptProblem(data=self.data)))
        with self.as_bad_input():
            _ = graphs.example
        return graphs

    @cached_property
    def in_model(self) -> str:
        return fingerprint(self.original.numbers)

    def graphs(self, problem: ScriptProblem) -> Graphs:
        if not problem.simulated or not self.takes("model", "data"):
            return self.original
        if (latest := self.latest) is None or latest[0] is not problem:
            self.latest = latest = problem, Graphs(self.model(problem))
        return latest[1]

    def derivation(
        self, problem: ScriptProblem, given: Collection[str], graphs: Graphs | None = None
    ) -> tuple[Derivation, list[np.ndarray]]:
        """What follows from the given variables, and the inputs that go with this problem."""
        graphs = graphs or self.graphs(problem)
        simulated = problem.simulated if graphs is self.original else {}
        inputs = [simulated.get(each.name, own) for each, own in zip(graphs.inputs, graphs.input_values, strict=True)]
        return derivation(graphs, given), inputs

    @cached_property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {name: array.shape[2:] for name, array in self.original.example.items()}

    @cached_property
    def chosen(self) -> list[str]:
        """The script's `variables`. Choosing one that has missing values means those values."""
        chosen = self.names("variables")
        if unknown := [name for name in chosen if name not in self.shapes]:
            raise self.error(f"variables has {listing(unknown)}, but the model has {listing(self.shapes, 20)}")
        return [f"{name}_unobserved" if name in self.original.imputed else name for name in chosen]

    @cached_property
    def wanted(self) -> list[str]:
        """The Deterministics to compute where they were not returned: those chosen, or else the smallest."""
        names = [each.name for each in self.original.model.deterministics if each.name not in self.original.imputed]
        sizes = sorted((self.original.example[name].size, name) for name in names)
        totals = np.cumsum([size for size, _ in sizes])
        return self.chosen or [name for (_, name), total in zip(sizes, totals, strict=True) if total <= MOST_DERIVED]

    def load(self) -> ScriptProblem:
        model = self.original.model
        notes = [f"The variables to compare are {listing(self.chosen)}."] if self.chosen else []
        if self.defines("log_density"):
            notes.append(f"A position is {listing(self.original.coordinates, 12)}.")
        dims = {name: tuple(axes) for name, axes in model.named_vars_to_dims.items() if all(axes)}
        coords = {axis: list(labels) for axis, labels in model.coords.items() if labels is not None}
        return ScriptProblem(
            data=self.data, in_model=self.in_model, source=self.name, notes=tuple(notes), dims=dims, coords=coords
        )

    def compared(self, problem: ScriptProblem, values: Values) -> Values:
        """A variable with missing values also holds the observed ones, so only its free part is compared."""
        names = [name for name in self.chosen or self.shapes if name not in self.original.imputed]
        return {name: values[name] for name in names if name in values}

    def _densities(self, problem: ScriptProblem, values: Values) -> tuple[Derivation, list[np.ndarray]]:
        """Where PyMC simulates the data only the observations change, so the original model's graph serves for all."""
        given = self.compared(problem, values)
        return self.derivation(problem, given, None if self.defines("simulate") else self.original)

    def log_likelihood(self, problem: ScriptProblem, values: Values) -> Any:
        derived, inputs = self._densities(problem, values)
        return derived.log_likelihood(self.compared(problem, values), inputs)

    def log_prior(self, problem: ScriptProblem, values: Values) -> np.ndarray | None:
        derived, inputs = self._densities(problem, values)
        return derived.log_prior(self.compared(problem, values), inputs)

    def omissions(self, problem: ScriptProblem, ours: Estimate, theirs: Values) -> list[Omission]:
        """All of the model but the compared variables that both sides have, and whatever else the sampler returned."""
        graphs, chosen = self.graphs(problem), self.chosen
        shared = self.compared(problem, {name: array for name, array in ours.values.items() if name in theirs})
        absent = [each.name for each in graphs.variables if each.name not in (*shared, *graphs.imputed)]
        free = [each.name for each in graphs.model.free_RVs if each.name in absent]
        return [
            Omission([name for name in absent if chosen and name not in chosen], "`variables` leaves {it} out"),
            Omission(
                [name for name in graphs.inert_missing_values if name in absent],
                "missing values that nothing depends on need not be drawn",
            ),
            Omission(
                [name for name in absent if name in ours.values and name in (*free, *chosen)],
                "the script's reference or simulate does not give {it}",
                bars_agreement=True,
            ),
            undetermined(free),
            Omission(absent, "only one side has {it}"),
            Omission(
                derivation(graphs, shared).lost_likelihood,
                "the compared variables do not determine {it}",
                of_likelihood=True,
                bars_calibration=not chosen,
            ),
            Omission(ours.details.get("unmodelled", []), "the model does not have {it}"),
        ]


@lru_cache(maxsize=4)
def _run_again(path: str, text: str, in_model: str) -> Script:
    """A worker outlives a change in a file that the script reads, so `in_model` is part of the cache's key."""
    return Script(path, text)


class InMemory(Script):
    """A model that came with no script. Its graph stands in for the text, by which analyses are told apart."""

    def __init__(self, model: pm.Model) -> None:
        super().__init__("model", "")
        vars(self.module)["model"] = model
        with self.as_bad_input(), quietly():
            graph = pytensor.dprint([*model.basic_RVs, *model.deterministics, *model.potentials], file="str")
        self.text = re.sub(r"0x[0-9A-Fa-f]+", "", str(graph))

    def __reduce__(self) -> tuple[Any, ...]:
        return InMemory, (self.module.model,)
