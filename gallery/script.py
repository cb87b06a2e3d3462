"""Turn a user's script into a topic. docs/your-own-sampler.md says what the script may define."""

import inspect
import linecache
import sys
import traceback
import types
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np
import pymc as pm

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.problem import Problem, Values
from bayes_gallery.data.wording import listing
from bayes_gallery.inference.sampling import Estimate, Sampling
from bayes_gallery.inference.target import Target, python_target
from bayes_gallery.inference.turns import out_of_turn
from bayes_gallery.reference import Reference
from bayes_gallery.topic import Listing, Method, Topic, general_samplers


@dataclass(frozen=True, kw_only=True)
class ScriptProblem(Problem):
    data: dict[str, Any]

    def with_observed(self, observed: Values) -> Self:
        if absent := [name for name in observed if name not in self.data]:
            raise InputError(
                f"to calibrate a script, its dict `data` must hold {listing(absent)}, named as the model's observed"
                " variables are"
            )
        return replace(self, data=self.data | observed)


class Script:
    """It travels to another process as its text, and is run again there."""

    def __init__(self, path: str, text: str) -> None:
        self.path, self.text, self.name = path, text, Path(path).name
        self.module = types.ModuleType(f"bayes_gallery_script_{Path(path).stem}")
        self.module.__file__ = path
        linecache.cache[path] = (len(text), None, text.splitlines(keepends=True), path)
        sys.modules[self.module.__name__] = self.module
        sys.path.insert(0, folder := str(Path(path).absolute().parent))  # so that it can import its neighbours
        try:
            with self.blaming(), out_of_turn():  # it may call us from threads of its own
                exec(compile(text, path, "exec"), vars(self.module))
        finally:
            sys.path.remove(folder)
        self.first_reference: Reference | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _script, (self.path, self.text)

    @contextmanager
    def blaming(self) -> Iterator[None]:
        """An error in the script is bad input: one line that says where, and no traceback through our code."""
        try:
            yield
        except (InputError, InterruptedError):
            raise
        except (Exception, SystemExit) as error:
            lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == self.path]
            line = lines[-1] if lines else getattr(error, "lineno", None)
            message = " ".join(str(error).split())[:300]
            raise InputError(
                f"{self.name}{f', line {line}' if line else ''}: {type(error).__name__}: {message}"
            ) from error

    def bound(self, name: str, *first: Any, **offered: Any) -> Callable[..., Any]:
        """One of the script's functions, given whichever of the offered arguments it names."""
        function = getattr(self.module, name)
        wanted = list(inspect.signature(function).parameters.values())[len(first) :]
        if unknown := [each.name for each in wanted if each.name not in offered and each.default is each.empty]:
            raise InputError(
                f"{self.name}: {name} asks for {listing(unknown)}, but can be given only {listing(offered)}"
            )
        keywords = {each.name: offered[each.name] for each in wanted if each.name in offered}
        return lambda *arguments: function(*arguments, **keywords)

    def model(self, problem: ScriptProblem) -> pm.Model:
        with self.blaming():
            model = self.module.model
            model = model if isinstance(model, pm.Model) else self.bound("model", data=problem.data)()
        if not isinstance(model, pm.Model) or not model.free_RVs:
            raise InputError(f"{self.name}: model must return a pm.Model with at least one free variable")
        return model

    @property
    def reference(self) -> Reference:
        if self.first_reference is None:
            self.first_reference = Reference(self.model(ScriptProblem(data=self.data)))
        return self.first_reference

    @property
    def data(self) -> dict[str, Any]:
        data = getattr(self.module, "data", {})
        if not isinstance(data, Mapping):
            raise InputError(f"{self.name}: data must be a dict of arrays, not {type(data).__name__}")
        return dict(data)

    def load(self) -> ScriptProblem:
        model, notes = self.reference.model, []
        if hasattr(self.module, "log_density"):
            notes.append(f"A position is {listing(self.reference.coordinates, 12)}.")
        dims = {name: tuple(axes) for name, axes in model.named_vars_to_dims.items() if all(axes)}
        coords = {axis: list(labels) for axis, labels in model.coords.items() if labels is not None}
        return ScriptProblem(data=self.data, source=self.name, notes=tuple(notes), dims=dims, coords=coords)

    def log_likelihood(self, problem: ScriptProblem, values: Values) -> Any:
        return self.reference.likelihood_of(values, problem.data)

    def sample(self, problem: ScriptProblem, sampling: Sampling) -> Estimate:
        """`sample` makes one chain. The chains run in turn, for a plain script need not be safe on threads."""
        shapes = {name: array.shape[2:] for name, array in self.reference.example.items()}
        thin = sampling.thin or 1

        def chain(rng: np.random.Generator) -> Values:
            offered = {
                "data": problem.data,
                "rng": rng,
                "draws": sampling.draws * thin,
                "tune": sampling.tune_or(1_000),
            }
            with self.blaming():
                made = self.bound("sample", **offered)()
                if not isinstance(made, Mapping):
                    raise InputError(f"{self.name}: sample must return a dict of arrays, not {type(made).__name__}")
                values = {name: np.asarray(array, dtype=float) for name, array in made.items()}
            unknown = [name for name in values if name not in (*shapes, "diverging")]
            if unknown or not set(values) & set(shapes):
                raise InputError(
                    f"{self.name}: sample returned {listing(unknown or values)}, but the model has {listing(shapes)}"
                )
            for name, array in values.items():
                if array.shape != (expected := (offered["draws"], *shapes.get(name, ()))):
                    raise InputError(
                        f"{self.name}: sample gave {name!r} the shape {array.shape}; one chain of it is {expected}"
                    )
            return {name: array[::thin] for name, array in values.items()}

        values = replace(sampling, map=map).each_chain(chain)
        stats = {"diverging": values.pop("diverging") > 0} if "diverging" in values else {}
        return Estimate(values, stats)

    def target(self, problem: ScriptProblem) -> Target:
        size, function = len(self.reference.coordinates), self.bound("log_density", None, data=problem.data)

        def log_density(position: np.ndarray) -> Any:
            try:
                return function(position)
            except (OverflowError, ZeroDivisionError):
                raise
            except Exception:
                with self.blaming():
                    raise

        with self.blaming():
            first = function(np.full(size, 0.1))
        has_gradient = isinstance(first, tuple)
        if [np.shape(part) for part in (first if has_gradient else [first])] not in (
            [()],
            [(), (size,)],
        ) or first is None:
            raise InputError(
                f"{self.name}: log_density must return a number, or a number and a gradient of shape ({size},)"
            )
        return python_target(log_density, size, self.reference.values, has_gradient)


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

    methods = {"sample": Method(script.sample, "your sampler")} if hasattr(module, "sample") else {}
    if has_density := hasattr(module, "log_density"):
        if script.reference.model.discrete_value_vars:
            raise InputError(
                f"{script.name}: log_density needs a model with no discrete variables; write sample instead"
            )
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
    )
