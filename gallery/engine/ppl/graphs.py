"""Evaluate a PyMC model's graphs for the checks: its densities, its transforms and its simulations."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.distributions.transforms import LogExpM1, ZeroSumTransform, _default_transform
from pymc.logprob.abstract import MeasurableOp
from pymc.logprob.transforms import ChainedTransform, IntervalTransform, LogTransform
from pymc.pytensorf import convert_observed_data, rewrite_pregrad
from pytensor.compile import SharedVariable
from pytensor.gradient import NullTypeGradError
from pytensor.graph.basic import Constant, equal_computations
from pytensor.graph.replace import graph_replace, vectorize_graph
from pytensor.graph.traversal import ancestors
from pytensor.tensor.elemwise import DimShuffle
from pytensor.tensor.random.type import RandomType
from pytensor.tensor.variable import TensorConstant

from bayes_gallery.agreement.densities import Density
from bayes_gallery.agreement.quantities import labels_of
from bayes_gallery.data.errors import InputError, NotApplicableError
from bayes_gallery.data.problem import Values
from bayes_gallery.data.wording import listing
from bayes_gallery.engine.ppl.evaluation import INTERPRETED, Batched, every_node, interpret, quietly


def _split(vector: Any, shapes: Sequence[tuple[int, ...]]) -> list[Any]:
    ends = np.cumsum([math.prod(shape) for shape in shapes])
    return [vector[end - math.prod(shape) : end].reshape(shape) for end, shape in zip(ends, shapes, strict=True)]


def _gradient(vector: Any, value: Any) -> Any:
    """None if some Op has none, as with a likelihood that is a black box."""
    try:
        with quietly():
            return pt.grad(rewrite_pregrad(value), vector, disconnected_inputs="ignore")
    except NotImplementedError, NullTypeGradError:
        return None


def _with_gradient(vector: Any, value: Any) -> Density:
    """The gradient is NaN if there is none."""
    gradient = _gradient(vector, value)
    function = interpret([vector], [value, pt.full_like(vector, np.nan) if gradient is None else gradient])

    def density(position: np.ndarray) -> tuple[float, np.ndarray]:
        try:
            value, gradient = function(position)
        except np.linalg.LinAlgError, ValueError:  # an optimiser's wild step
            return -np.inf, np.zeros(position.size)
        return float(value), gradient

    return density


def graph_in_logs(graph: Callable[..., Any], shapes: Sequence[tuple[int, ...]]) -> Density:
    """A function of positive arrays, as a function with a gradient of one vector of their logs."""
    vector = pt.vector("logs")
    return _with_gradient(vector, graph(*_split(pt.exp(vector), shapes)))


def _is_distribution(variable: Any) -> bool:
    return bool(variable.owner) and isinstance(variable.owner.op, MeasurableOp)


def _without_new_axes(variable: Any) -> Any:
    return variable.owner.inputs[0] if variable.owner and isinstance(variable.owner.op, DimShuffle) else variable


def _may_constrain(variable: Any, transform: Any) -> bool:
    """Whether a transform might reach less of a variable's support than its default does. Prior draws ignore it."""
    if transform is None:
        return False
    with quietly():
        default = _default_transform(variable.owner.op, variable)
    if all(isinstance(each, LogTransform | LogExpM1) for each in (transform, default)):
        return False
    if type(transform) is not type(default):
        return True
    if not isinstance(transform, IntervalTransform | ZeroSumTransform | ChainedTransform):
        return False
    value = variable.type()
    ours, usual = (each.backward(value, *variable.owner.inputs) for each in (transform, default))
    return not equal_computations([ours], [usual])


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

    @property
    def _whole(self) -> list[Any]:
        return [*self.variables, *self.model.observed_RVs, *self.model.potentials, *self._observations]

    @cached_property
    def _shared(self) -> list[Any]:
        shared = [each for each in ancestors(self._whole) if isinstance(each, SharedVariable)]
        return [each for each in shared if not isinstance(each.type, RandomType)]

    @property
    def numbers(self) -> list[Any]:
        """Every array in the model: its observations, its predictors and its priors' constants."""
        constants = [each.data for each in every_node(self._whole) if isinstance(each, Constant)]
        return [*constants, *(each.get_value() for each in self._shared)]

    @property
    def _observations(self) -> list[Any]:
        return [self.model.rvs_to_values[variable] for variable in self.model.observed_RVs]

    @cached_property
    def data(self) -> list[Any]:
        """The shared variables that hold observations and have names of their own. Compiled code can take others."""
        names = [each.name for each in self._shared]
        shared = [each for each in ancestors(self._observations) if isinstance(each, SharedVariable)]
        return [each for each in shared if each.name and names.count(each.name) == 1]

    @property
    def settled_values(self) -> dict[Any, Any]:
        """Every other shared variable, as a constant."""
        return {each: each.type.make_constant(each.get_value()) for each in self._shared if each not in self.data}

    @cached_property
    def predictors(self) -> list[Any]:
        """The constant arrays of reals that only the likelihood computes with. A script's `simulate` may change them.

        One that a distribution takes directly is not among them, because its density may need a constant.
        """
        terms = [*self.model.observed_RVs, *self.model.potentials]
        direct = [part for each in ancestors(terms) if _is_distribution(each) for part in each.owner.inputs]
        fixed = {*ancestors(self.variables), *map(_without_new_axes, direct)}
        arrays = [each for each in ancestors(terms) if isinstance(each, TensorConstant) and each not in fixed]
        return [each for each in arrays if "float" in each.dtype and each.data.size > 1]

    @property
    def inputs(self) -> list[Any]:
        """All that changes with the observations."""
        return [*self.model.observed_RVs, *self.data, *self.predictors]

    @cached_property
    def input_values(self) -> list[np.ndarray]:
        observed = map(self.observed, self.model.observed_RVs)
        return [*observed, *(each.get_value() for each in self.data), *(each.data for each in self.predictors)]

    @property
    def imputed(self) -> list[str]:
        """The observed variables that have missing values. PyMC splits y into y_observed and a free y_unobserved."""
        observed = {variable.name for variable in self.model.observed_RVs}
        return [each.name for each in self.model.deterministics if f"{each.name}_observed" in observed]

    @property
    def inert_missing_values(self) -> list[str]:
        """Those free variables, if nothing else in the model depends on them, so that they integrate out."""
        model = self.model
        parents = {*ancestors([*(part for each in model.basic_RVs for part in each.owner.inputs), *model.potentials])}
        return [name for each in self.imputed if model[name := f"{each}_unobserved"] not in parents]

    @cached_property
    def _initial_point(self) -> list[np.ndarray]:
        with quietly():
            point = self.model.initial_point(0)
        return [point[value.name] for value in self.model.value_vars]

    def _at_initial_point(self, graphs: Sequence[Any]) -> list[np.ndarray]:
        with quietly():
            graphs = self.model.replace_rvs_by_values(graphs)
        return interpret(self.model.value_vars, graphs)(*self._initial_point)

    @cached_property
    def initial_position(self) -> np.ndarray:
        return np.concatenate([np.ravel(part) for part in self._initial_point], dtype=float)

    @cached_property
    def shapes(self) -> list[tuple[int, ...]]:
        if all(None not in value.type.shape for value in self.model.value_vars):
            return [value.type.shape for value in self.model.value_vars]
        return [part.shape for part in self._initial_point]

    @cached_property
    def example(self) -> Values:
        """One value of each variable, shaped (1, 1, ...)."""
        arrays = zip(self.variables, self._at_initial_point(self.variables), strict=True)
        return {variable.name: np.asarray(array)[None, None] for variable, array in arrays}

    def _support(self, variable: Any) -> list[Any]:
        """Bounds on a discrete variable that hold whatever the other variables are. They need not be tight."""
        op, bounds = variable.owner.op, list[Any]([-np.inf, np.inf])
        if isinstance(op, pm.Bernoulli):
            return [0, 1]
        if isinstance(op, pm.Categorical):
            return [0, self._at_initial_point([op.dist_params(variable.owner)[0].shape[-1]])[0] - 1]
        if isinstance(op, pm.Poisson | pm.NegativeBinomial | pm.Geometric):
            return [0, np.inf]
        if isinstance(op, pm.DiscreteUniform | pm.Binomial | pm.BetaBinomial):
            parameters = op.dist_params(variable.owner)
            ends = parameters if isinstance(op, pm.DiscreteUniform) else [pt.constant(0), parameters[0]]
            for i, end in enumerate(ends):
                if set(self.model.free_RVs).isdisjoint(ancestors([end])):
                    bounds[i] = self._at_initial_point([end])[0]
        return bounds

    @cached_property
    def bounds(self) -> np.ndarray:
        """(2, dimension): the least and the greatest value of each entry of a position."""
        pairs = zip(self.model.free_RVs, self.shapes, strict=True)
        parts = [[np.broadcast_to(end, shape).ravel() for end in self._support(each)] for each, shape in pairs]
        return np.ascontiguousarray(np.concatenate(parts, axis=1), dtype=float)

    def scattered(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """Positions anywhere within the bounds where both are finite, and elsewhere near PyMC's initial point."""
        (low, high), centre = self.bounds, self.initial_position
        is_finite = np.isfinite(high - low)
        low = np.where(is_finite, low, np.maximum(low, centre - 1))
        high = np.where(is_finite, high + 1, np.minimum(high + 1, centre + 1))
        return rng.uniform(low, high, (count, centre.size))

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
        replacements = {
            value: value.type.filter_variable((part if "float" in value.dtype else pt.floor(part)).astype(value.dtype))
            for value, part in parts
        }
        return vector, graph_replace(list(graphs), replacements, strict=False)

    @cached_property
    def has_gradient(self) -> bool:
        with quietly():
            vector, (value,) = self.of_position([self.model.logp()])
        return _gradient(vector, value) is not None

    @cached_property
    def log_density(self) -> Density:
        vector, (value,) = self.of_position([self.model.logp()])
        return _with_gradient(vector, value)

    @cached_property
    def log_likelihood(self) -> Density:
        vector, (value,) = self.of_position(
            [self.model.observedlogp if self.model.observed_RVs else self.model.datalogp]
        )
        return _with_gradient(vector, value)

    @cached_property
    @quietly()
    def _constrain(self) -> Batched:
        vector, graphs = self.of_position(self.model.replace_rvs_by_values(self.variables))
        return Batched([vector], graphs)

    def values(self, positions: np.ndarray) -> Values:
        """The model's variables at positions shaped (chain, draw, dimension)."""
        arrays = self._constrain({"position": positions.reshape(-1, positions.shape[-1])})
        return {
            variable.name: array.reshape(*positions.shape[:2], *array.shape[1:])
            for variable, array in zip(self.variables, arrays, strict=True)
        }

    def observed(self, variable: Any) -> np.ndarray:
        value = self.model.rvs_to_values[variable]
        if isinstance(value, SharedVariable):
            return np.asarray(convert_observed_data(value.get_value()))
        return np.asarray(value.data if isinstance(value, Constant) else interpret([], [value])()[0])

    def simulator(self, rng: np.random.Generator) -> Callable[[], tuple[Values, Values]]:
        """A function that draws the parameters from the prior, and the observations given them."""
        if self.model.potentials or not self.model.observed_RVs:
            raise InputError(
                "calibration needs a model that can simulate data: observed variables, and no Potential. A script can"
                " define simulate(data, rng) instead"
            )
        if improper := [v.name for v in self.model.free_RVs if isinstance(v.owner.op, pm.Flat | pm.HalfFlat)]:
            raise InputError(
                f"calibration draws from the prior, and that of {listing(improper)} is flat. A script can define"
                " simulate(data, rng) instead"
            )
        if constrained := [v.name for v in self.model.free_RVs if _may_constrain(v, self.model.rvs_to_transforms[v])]:
            raise InputError(
                f"calibration draws from the prior, and PyMC's draws ignore the transform that may constrain"
                f" {listing(constrained)}. A script can define simulate(data, rng) instead"
            )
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
        return interpret(
            list(draws.values()), [vectorize_graph(pt.concatenate([part.ravel() for part in parts]), draws)]
        )

    def positions(self, values: Values) -> np.ndarray:
        """(draw, dimension), from draws of the free variables shaped (draw, ...)."""
        return self._unconstrain(*(values[variable.name] for variable in self.model.free_RVs))[0]
