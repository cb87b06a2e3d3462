"""Evaluate a PyMC model's graphs for the checks: its densities, its transforms and its simulations."""

import atexit
import logging
import math
import shutil
import tempfile
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.pytensorf import convert_observed_data, rewrite_pregrad
from pytensor.compile import SharedVariable
from pytensor.compile.mode import Mode
from pytensor.graph.basic import Constant
from pytensor.graph.replace import graph_replace, vectorize_graph
from pytensor.graph.traversal import ancestors

from bayes_gallery.agreement.densities import Density
from bayes_gallery.agreement.quantities import labels_of
from bayes_gallery.data.errors import InputError, NotApplicableError
from bayes_gallery.data.problem import Values
from bayes_gallery.data.wording import listing
from bayes_gallery.inference.cache import checked_files, report_unwritable
from bayes_gallery.inference.turns import turn

INTERPRETED = Mode("py", "o1").including("stabilize")
"""The checks need a few hundred evaluations, which take less time in Python than compiling would."""


def _find_room_for_pytensor() -> None:
    """PyTensor cannot compile without a folder. Its setting is fixed on import, so it is changed from inside."""
    folder = pytensor.config.base_compiledir
    try:
        (folder / "numba").mkdir(parents=True, exist_ok=True)
    except OSError as error:
        report_unwritable(folder, error)
        scratch = tempfile.mkdtemp(prefix="pytensor-")
        atexit.register(shutil.rmtree, scratch, ignore_errors=True)
        pytensor.config._config_var_dict["base_compiledir"].val = Path(scratch)


_find_room_for_pytensor()


@contextmanager
def quietly() -> Iterator[None]:
    """No C compiler, which only slows the Numba path; and no tracebacks from rewrites that PyTensor tries and skips."""
    with turn(), checked_files(), ExitStack() as undo:
        for logger in map(logging.getLogger, ("pytensor.graph.rewriting.basic", "pymc")):
            undo.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        with pytensor.config.change_flags(cxx=""), warnings.catch_warnings(action="ignore"):
            yield


def _interpret(inputs: Sequence[Any], outputs: Sequence[Any]) -> Callable[..., list[np.ndarray]]:
    with quietly():
        function = pm.compile(list(inputs), list(outputs), mode=INTERPRETED, on_unused_input="ignore")

    def call(*arguments: np.ndarray) -> list[np.ndarray]:
        with np.errstate(all="ignore"):
            return list(function(*arguments))

    return call


def _split(vector: Any, shapes: Sequence[tuple[int, ...]]) -> list[Any]:
    ends = np.cumsum([math.prod(shape) for shape in shapes])
    return [vector[end - math.prod(shape) : end].reshape(shape) for end, shape in zip(ends, shapes, strict=True)]


def _with_gradient(vector: Any, value: Any) -> Density:
    with quietly():
        gradient = pt.grad(rewrite_pregrad(value), vector, disconnected_inputs="ignore")
    function = _interpret([vector], [value, gradient])

    def density(position: np.ndarray) -> tuple[float, np.ndarray]:
        try:
            value, gradient = function(position)
        except (np.linalg.LinAlgError, ValueError):  # an optimiser's wild step
            return -np.inf, np.zeros(position.size)
        return float(value), gradient

    return density


def graph_in_logs(graph: Callable[..., Any], shapes: Sequence[tuple[int, ...]]) -> Density:
    """A function of positive arrays, as a function with a gradient of one vector of their logs."""
    vector = pt.vector("logs")
    return _with_gradient(vector, graph(*_split(pt.exp(vector), shapes)))


class Graphs:
    """A PyMC model. A `position` is its free variables, transformed to be unconstrained, in order, as one vector."""

    def __init__(self, model: pm.Model, reusable: bool = False) -> None:
        """If `reusable`, one compiled model serves any observations, but constant terms are not folded away."""
        self.model = model
        for variable in model.observed_RVs:
            if isinstance(value := model.rvs_to_values[variable], Constant) and (reusable or value.data.size == 1):
                shared = pytensor.shared(value.data, name=f"observed {variable.name}", shape=value.type.shape)
                model.rvs_to_values[variable] = shared
                model.values_to_rvs[shared] = model.values_to_rvs.pop(value)
        self.variables = [*model.free_RVs, *model.deterministics]

    @cached_property
    def shapes(self) -> list[tuple[int, ...]]:
        if all(None not in value.type.shape for value in self.model.value_vars):
            return [value.type.shape for value in self.model.value_vars]
        with quietly():
            point = self.model.initial_point(0)
        return [point[value.name].shape for value in self.model.value_vars]

    @cached_property
    def example(self) -> Values:
        """One value of each variable, shaped (1, 1, ...)."""
        with quietly():
            point = self.model.initial_point(0)
        arrays = _interpret(self.model.value_vars, self.model.replace_rvs_by_values(self.variables))(
            *(point[value.name] for value in self.model.value_vars)
        )
        return {
            variable.name: np.asarray(array)[None, None] for variable, array in zip(self.variables, arrays, strict=True)
        }

    @property
    def coordinates(self) -> list[str]:
        """A name for each entry of a position."""
        names = [value.name.replace("_log__", " (log)").strip("_") for value in self.model.value_vars]
        return [
            label for name, shape in zip(names, self.shapes, strict=True) for label in labels_of(name, shape, {}, {})
        ]

    def of_position(self, graphs: Sequence[Any]) -> tuple[Any, list[Any]]:
        """Graphs of the model's value variables, rewritten as graphs of one position vector."""
        vector = pt.vector("position")
        parts = zip(self.model.value_vars, _split(vector, self.shapes), strict=True)
        replacements = {value: value.type.filter_variable(part) for value, part in parts}
        return vector, graph_replace(list(graphs), replacements, strict=False)

    @cached_property
    def log_density(self) -> Density:
        vector, (value,) = self.of_position([self.model.logp()])
        return _with_gradient(vector, value)

    @cached_property
    def log_likelihood(self) -> Density:
        vector, (value,) = self.of_position([self.model.observedlogp])
        return _with_gradient(vector, value)

    @cached_property
    @quietly()
    def _constrain(self) -> Callable[..., list[np.ndarray]]:
        vector, graphs = self.of_position(self.model.replace_rvs_by_values(self.variables))
        positions = pt.matrix("positions")
        return _interpret([positions], vectorize_graph(graphs, {vector: positions}))

    def values(self, positions: np.ndarray) -> Values:
        """The model's variables at positions shaped (chain, draw, dimension)."""
        flat = positions.reshape(-1, positions.shape[-1])
        arrays = self._constrain(flat)
        return {
            variable.name: (
                np.broadcast_to(array, (len(flat), *array.shape[array.ndim - variable.ndim :])).reshape(
                    *positions.shape[:2], *array.shape[array.ndim - variable.ndim :]
                )
            )
            for variable, array in zip(self.variables, arrays, strict=True)
        }

    @cached_property
    def _likelihood_of_values(self) -> tuple[list[str], Callable[..., list[np.ndarray]]]:
        observations = [variable.type() for variable in self.model.observed_RVs]
        total: Any = sum(pm.logp(*pair).sum() for pair in zip(self.model.observed_RVs, observations, strict=True))
        needed = set(ancestors([total], blockers=self.model.basic_RVs))
        draws = {v: pt.tensor(dtype=v.dtype, shape=(None,) * (v.ndim + 1)) for v in self.model.free_RVs if v in needed}
        seen = dict(zip(self.model.observed_RVs, observations, strict=True))
        return [v.name for v in draws], _interpret(
            [*draws.values(), *observations], [vectorize_graph(total, draws | seen)]
        )

    def likelihood_of(self, values: Values, observed: Values) -> np.ndarray | None:
        """The log likelihood of draws of the model's variables, or None if they lack one that it needs."""
        if not self.model.observed_RVs:
            return None
        names, function = self._likelihood_of_values
        if not names or not set(names) <= set(values):
            return None
        shape = values[names[0]].shape[:2]
        draws = [values[n].reshape(-1, *values[n].shape[2:]).astype(self.model[n].dtype) for n in names]
        seen = [
            np.asarray(observed[v.name] if v.name in observed else self.observed(v), dtype=v.dtype)
            for v in self.model.observed_RVs
        ]
        step = max(1, 2**22 // sum(array.size for array in seen))
        parts = [
            function(*(array[at : at + step] for array in draws), *seen)[0] for at in range(0, len(draws[0]), step)
        ]
        return np.concatenate(parts).reshape(shape)

    def observed(self, variable: Any) -> np.ndarray:
        value = self.model.rvs_to_values[variable]
        return np.asarray(
            convert_observed_data(value.get_value() if isinstance(value, SharedVariable) else value.eval())
        )

    def simulator(self, rng: np.random.Generator) -> Callable[[], tuple[Values, Values]]:
        """A function that draws the parameters from the prior, and the observations given them."""
        if self.model.potentials or not self.model.observed_RVs:
            raise InputError("calibration needs a model that can simulate data: observed variables, and no Potential")
        if improper := [v.name for v in self.model.free_RVs if isinstance(v.owner.op, pm.Flat | pm.HalfFlat)]:
            raise InputError(f"calibration draws from the prior, and that of {listing(improper)} is flat")
        variables = [*self.variables, *self.model.observed_RVs]
        with quietly():
            function = pm.compile([], variables, random_seed=int(rng.integers(2**63)), mode=INTERPRETED)

        @np.errstate(all="ignore")
        def simulate() -> tuple[Values, Values]:
            try:
                drawn = {variable.name: array for variable, array in zip(variables, function(), strict=True)}
            except ValueError as error:
                if "too large" not in str(error):  # NumPy's word on a Poisson rate past 1e19
                    raise
                raise NotApplicableError("its outcomes are too large") from None
            observed = {variable.name: drawn.pop(variable.name) for variable in self.model.observed_RVs}
            return drawn, observed

        return simulate

    @cached_property
    def _unconstrain(self) -> Callable[..., list[np.ndarray]]:
        free = self.model.free_RVs
        draws = {variable: pt.tensor(dtype=variable.dtype, shape=(None, *variable.type.shape)) for variable in free}
        transforms = [self.model.rvs_to_transforms[variable] for variable in free]
        parts = [v if t is None else t.forward(v, *v.owner.inputs) for v, t in zip(free, transforms, strict=True)]
        return _interpret(
            list(draws.values()), [vectorize_graph(pt.concatenate([part.ravel() for part in parts]), draws)]
        )

    def positions(self, values: Values) -> np.ndarray:
        """(draw, dimension), from draws of the free variables shaped (draw, ...)."""
        return self._unconstrain(*(values[variable.name] for variable in self.model.free_RVs))[0]
