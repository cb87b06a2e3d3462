"""Turn a user's script into a topic. docs/your-own-sampler.md says what the script may define."""

import copy
import inspect
import operator
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import pymc as pm

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.problem import Problem, Values
from bayes_gallery.data.wording import listing
from bayes_gallery.derived import Derivation, derivation
from bayes_gallery.graphs import Graphs, quietly
from bayes_gallery.inference.sampling import Estimate, Sampling
from bayes_gallery.inference.target import Target, python_target
from bayes_gallery.script_labels import labels_of_model
from bayes_gallery.script_source import Source
from bayes_gallery.topic import Listing, Method, Omission, Topic, general_samplers
from bayes_gallery.unchecked import of_model

MOST_DERIVED = 100  # entries of the Deterministics that are computed for a sampler that does not return them


@dataclass(frozen=True, kw_only=True)
class ScriptProblem(Problem):
    data: dict[str, Any]

    def with_observed(self, observed: Values) -> Self:
        changes = {}
        for name, array in observed.items():
            if name not in self.data and (whole := name.removesuffix("_observed")) in self.data:
                name, array = whole, _between_missing(self.data[whole], array)
            changes[name] = array
        if absent := [name for name in changes if name not in self.data]:
            raise InputError(
                f"to calibrate a script, its dict `data` must hold {listing(absent)}, named as the model's observed"
                " variables are"
            )
        data = self.data | changes
        return SimulatedProblem(**vars(self) | {"data": data, "simulated": observed})  # type: ignore[return-value]


@dataclass(frozen=True, kw_only=True)
class SimulatedProblem(ScriptProblem):
    simulated: Values


def _between_missing(original: Any, observed: np.ndarray) -> np.ndarray:
    """New observations, with the same entries missing as in the original, and marked the same way."""
    filled = np.ma.masked_invalid(original if np.ma.isMaskedArray(original) else np.asarray(original, dtype=float))
    if filled.count() != observed.size:
        raise InputError("the model does not observe its `data` as it is, so define simulate(data, rng) to calibrate")
    filled[~np.ma.getmaskarray(filled)] = observed.ravel()
    return filled if np.ma.isMaskedArray(original) else filled.filled(np.nan)


class Script(Source):
    """It travels to another process as its text, and is run again there."""

    latest: tuple[ScriptProblem, Graphs] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _script, (self.path, self.text)

    @property
    def data(self) -> dict[str, Any]:
        data = getattr(self.module, "data", {})
        if not isinstance(data, Mapping):
            raise self.error(f"data must be a dict of arrays, not {type(data).__name__}")
        return dict(data)

    def model(self, problem: ScriptProblem) -> pm.Model:
        if isinstance(problem, SimulatedProblem) and not self.takes("model", "data"):
            raise self.error("PyMC can fit simulated data only if model takes `data`")
        with self.blaming(), quietly():
            model = self.module.model
            model = model if isinstance(model, pm.Model) else self.bound("model", data=problem.data)()
        if not isinstance(model, pm.Model) or not model.free_RVs:
            raise self.error("model must return a pm.Model with at least one free variable")
        return model

    @cached_property
    def original(self) -> Graphs:
        """The model of the script's own data."""
        graphs = Graphs(self.model(ScriptProblem(data=self.data)))
        with self.blaming():
            _ = graphs.example
        return graphs

    def graphs(self, problem: ScriptProblem) -> Graphs:
        if not isinstance(problem, SimulatedProblem) or not self.takes("model", "data"):
            return self.original
        if (latest := self.latest) is None or latest[0] is not problem:
            self.latest = latest = problem, Graphs(self.model(problem))
        return latest[1]

    def derivation(self, problem: ScriptProblem, given: Collection[str]) -> tuple[Derivation, list[np.ndarray]]:
        """What follows from the given variables, and the inputs that go with this problem."""
        graphs = self.graphs(problem)
        simulated = problem.simulated if isinstance(problem, SimulatedProblem) and graphs is self.original else {}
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
        return ScriptProblem(data=self.data, source=self.name, notes=tuple(notes), dims=dims, coords=coords)

    def compared(self, problem: ScriptProblem, values: Values) -> Values:
        """A variable with missing values also holds the observed ones, so only its free part is compared."""
        names = [name for name in self.chosen or self.shapes if name not in self.original.imputed]
        return {name: values[name] for name in names if name in values}

    def log_likelihood(self, problem: ScriptProblem, values: Values) -> Any:
        values = self.compared(problem, values)
        derived, inputs = self.derivation(problem, values)
        return derived.log_likelihood(values, inputs)

    def omissions(self, problem: ScriptProblem, ours: Estimate, theirs: Values) -> list[Omission]:
        shared = self.compared(problem, {name: array for name, array in ours.values.items() if name in theirs})
        return of_model(self.graphs(problem), ours, shared, self.chosen)

    def draws(self, function: str, problem: ScriptProblem, sampling: Sampling) -> Estimate:
        """`sample` or `reference` makes one chain. They run in turn, because a script need not be safe on threads.

        The variables that it determines are added. Whatever is not a variable of the model is kept as a detail.
        """
        thin = sampling.thin or 1
        chains = [self._chain(function, problem, rng, sampling.draws * thin, sampling) for rng in sampling.rngs]
        if any(set(chain) != set(chains[0]) for chain in chains):
            raise self.error(f"{function} must return the same names for every chain")
        arrays = [name for name in chains[0] if name in (*self.shapes, "diverging")]
        returned = {name: np.stack([chain.pop(name)[::thin] for chain in chains]) for name in arrays}
        stats = {"diverging": returned.pop("diverging") > 0} if "diverging" in returned else {}
        extras = {str(name): np.fromiter((chain[name] for chain in chains), object) for name in chains[0]}

        derived, inputs = self.derivation(problem, returned) if returned else (None, [])
        values = derived.complete(returned, self.wanted, inputs) if derived else {}
        lacking = [each.name for each in self.original.model.free_RVs if each.name not in values and not self.chosen]
        shapes = [(sampling.draws * thin, *self.shapes[name]) for name in lacking]
        misnamed = [name for name, array in extras.items() if getattr(array[0], "shape", None) in shapes]
        if misnamed or not self.compared(problem, values):
            raise self.error(
                f"{function} returned {listing(misnamed or [*returned, *extras])}, but "
                + (f"variables has {listing(self.chosen)}" if self.chosen else f"the model has {listing(self.shapes)}")
            )
        if absent := [name for name in self.chosen if name not in values]:
            raise self.error(f"variables has {listing(absent)}, which {function} neither returns nor determines")
        added = [name for name in values if name not in returned]
        remark = f"Computed {listing(added)} from what {function} returned." if added else ""
        return Estimate(values, stats, extras, remark)

    def _chain(
        self, function: str, problem: ScriptProblem, rng: np.random.Generator, draws: int, sampling: Sampling
    ) -> dict[str, Any]:
        with self.blaming():
            made = self.bound(function, data=problem.data, rng=rng, draws=draws, tune=sampling.tune_or(1_000))()
            if not isinstance(made, Mapping):
                raise self.error(f"{function} must return a dict of arrays, not {type(made).__name__}")
            arrays = {name: np.array(made[name], dtype=float) for name in made if name in (*self.shapes, "diverging")}
        if "log_weight" in made:
            raise self.error(
                f"{function} returned 'log_weight', but a script's draws cannot be weighted; resample them"
            )
        for name, array in arrays.items():
            if array.shape != (expected := (draws, *self.shapes.get(name, ()))):
                raise self.error(f"{function} gave {name!r} the shape {array.shape}; one chain of it is {expected}")
        return dict(made) | arrays

    def target(self, problem: ScriptProblem) -> Target:
        size, function = len(self.original.coordinates), self.bound("log_density", None, data=problem.data)

        def log_density(position: np.ndarray) -> Any:
            try:
                return function(position)
            except (OverflowError, ZeroDivisionError):
                raise
            except BaseException:
                with self.blaming():
                    raise

        with self.blaming():
            first = function(np.full(size, 0.1))
        has_gradient = isinstance(first, tuple)
        shapes = [np.shape(part) for part in (first if has_gradient else [first])]
        if shapes not in ([()], [(), (size,)]) or first is None:
            raise self.error(f"log_density must return a number, or a number and a gradient of shape ({size},)")
        return python_target(log_density, size, self.graphs(problem).values, has_gradient)

    def simulator(self, problem: ScriptProblem, rng: np.random.Generator) -> Callable[[], tuple[Values, Values]]:
        """Each truth is completed as draws are, because a Deterministic may depend on the simulated data."""
        if self.defines("simulate"):
            source: Callable[[], tuple[Values, Values]] = partial(self._own_simulation, problem, rng)
        else:
            self._check_only_observations_change(problem)
            source = self.original.simulator(rng)
        free = [each.name for each in self.original.model.free_RVs]

        def simulate() -> tuple[Values, Values]:
            truth, observed = source()
            given = free if set(free) <= set(truth) else list(truth)
            if len(given) == len(self.shapes):
                return truth, observed
            derived, inputs = self.derivation(problem.with_observed(observed), given)
            whole = derived.complete({name: np.asarray(truth[name])[None, None] for name in given}, self.shapes, inputs)
            return {name: array[0, 0] for name, array in whole.items()}, observed

        return simulate

    def _own_simulation(self, problem: ScriptProblem, rng: np.random.Generator) -> tuple[Values, Values]:
        with self.blaming():
            made = self.bound("simulate", data=problem.data, rng=rng)()
            parts = made if isinstance(made, tuple) else [made]
            if not all(isinstance(part, Mapping) for part in parts):
                raise self.error("simulate must return a dict of the model's variables and of the new data")
            made = {name: value for part in parts for name, value in part.items()}
            names = [name for name in made if name in self.shapes and name not in self.original.imputed]
            truth = {name: np.array(made.pop(name), dtype=float) for name in names}
        observed = [each.name.removesuffix("_observed") for each in self.original.model.observed_RVs]
        if unknown := [name for name in made if name not in problem.data]:
            raise self.error(f"simulate returned {listing(unknown)}, which neither the model nor data has")
        if absent := [name for name in observed if name in problem.data and name not in made]:
            raise self.error(f"simulate must also return {listing(absent)}")
        if not truth or not made:
            raise self.error(f"simulate must return true values of {listing(self.shapes)}, and new entries of data")
        for name, array in truth.items():
            if array.shape != self.shapes[name]:
                raise self.error(
                    f"simulate gave {name!r} the shape {array.shape}; in the model it is {self.shapes[name]}"
                )
        return truth, copy.deepcopy(made)

    def _check_only_observations_change(self, problem: ScriptProblem) -> None:
        """The model of simulated data must observe just that data, and must simulate as the original does.

        Otherwise the sampler would be given a problem other than the one that the truth came from.
        """
        first, variables = self.original, self.original.model.basic_RVs

        def simulation(graphs: Graphs) -> tuple[Values, Values]:
            return graphs.simulator(np.random.default_rng(0))()

        truth, observed = simulation(first)
        changed = problem.with_observed(observed)
        is_same = all(
            np.shape(changed.data[name]) == np.shape(problem.data[name]) for name in observed & problem.data.keys()
        )
        if self.takes("model", "data"):
            second = self.graphs(changed)
            seen = {each.name: second.observed(each) for each in second.model.observed_RVs}
            again, before = operator.or_(*simulation(second)), truth | observed
            is_same = all(np.array_equal(seen.get(name, ()), array) for name, array in observed.items()) and all(
                np.array_equal(again.get(each.name, ()), before[each.name]) for each in variables
            )
        if not is_same:
            raise self.error(
                f"the model alters {listing(observed)}, or uses it in a prior or as a predictor, so PyMC cannot"
                " simulate it; define simulate(data, rng)"
            )


@lru_cache(maxsize=4)
def _script(path: str, text: str) -> Script:
    return Script(path, text)


def _in_turn(method: Method) -> Method:
    """A Python density holds the GIL, so threads would only queue for it."""

    def function(problem: ScriptProblem, sampling: Sampling) -> Estimate:
        with np.errstate(all="ignore"):
            return method.function(problem, replace(sampling, map=map))

    return replace(method, function=function)


def _source(function: Any) -> Listing:
    return (
        Listing(Path(inspect.getfile(function)).name, inspect.getsource(function))
        if inspect.isfunction(function)
        else Listing("", "")
    )


def topic_of(path: str, text: str) -> Topic:
    script = Script(path, text)
    module = script.module
    if isinstance(getattr(module, "topic", None), Topic):
        return replace(module.topic, script=script.name, script_text=text)
    steps = [function for name in ("sample", "log_density") if callable(function := getattr(module, name, None))]
    if not steps or not (
        callable(getattr(module, "model", None)) or isinstance(getattr(module, "model", None), pm.Model)
    ):
        raise InputError(
            f"{script.name} must define model(data), and sample(data, rng, draws) or log_density(position, data)"
        )

    methods = {"sample": Method(partial(script.draws, "sample"), "your sampler")} if script.defines("sample") else {}
    if has_density := script.defines("log_density"):
        if script.original.model.discrete_value_vars:
            raise script.error("log_density needs a model with no discrete variables; write sample instead")
        name = "nuts" if script.target(script.load()).has_gradient else "metropolis"
        methods[name] = _in_turn(general_samplers(script.target)[name])

    title, _, story = (inspect.getdoc(module) or "").partition("\n\n")
    return Topic(
        name=Path(path).stem,
        title=script.name,
        script=script.name,
        script_text=text,
        question=" ".join(title.split()) or f"Does {script.name} agree with its PyMC model?",
        story=story,
        load=script.load,
        model=script.model,
        model_source=_source(module.model),
        methods=methods,
        steps=[_source(function) for function in steps],
        target=script.target if has_density else None,
        log_likelihood=script.log_likelihood,
        own_likelihood=False,
        compared=script.compared,
        omissions=script.omissions,
        simulator=script.simulator,
        labels=labels_of_model(script.original, names) if (names := script.names("relabel")) else None,
        reference=Method(partial(script.draws, "reference"), "your reference") if script.defines("reference") else None,
    )
