"""A script's `relabel`: which axes of its model's variables are labels, and which variables hold labels as values."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import combinations, islice
from typing import Any

import numpy as np
import pymc as pm
from pytensor.compile.ops import ViewOp
from pytensor.graph.traversal import ancestors
from pytensor.tensor.basic import ScalarFromTensor
from pytensor.tensor.elemwise import DimShuffle
from pytensor.tensor.subtensor import AdvancedSubtensor, Subtensor

from bayes_gallery.agreement.relabel import Labels, distance_on_own_scale, sorted_if_clear
from bayes_gallery.data.errors import InputError
from bayes_gallery.data.problem import Values
from bayes_gallery.data.wording import listing
from bayes_gallery.engine.ppl.derived import derivation
from bayes_gallery.engine.ppl.evaluation import EVALUATION_ERRORS
from bayes_gallery.engine.ppl.graphs import Graphs

KEEPS_VALUES = (Subtensor, AdvancedSubtensor, DimShuffle, ScalarFromTensor, ViewOp)
POINTS = 20  # at which a symmetry is tested
MOST_SETS = 64  # of discrete variables that are tried as assignments


@dataclass(frozen=True)
class ModelLabels(Labels):
    axes: Mapping[str, Sequence[int]] = field(default_factory=dict)
    """For each variable, the axes of one draw that run over the labels. A transition matrix has two."""
    assignments: Sequence[str] = ()
    """Variables such as z in mu[z], whose values are labels."""

    def _permute(self, run: Values, order: np.ndarray, dims: Mapping[str, Sequence[str]]) -> Values:
        permuted = dict(run)
        for name in set(run) & set(self.axes):
            for axis in self.axes[name]:
                others = tuple(2 + i for i in range(run[name].ndim - 2) if i != axis)
                permuted[name] = np.take_along_axis(permuted[name], np.expand_dims(order, others), 2 + axis)
        for name in set(run) & set(self.assignments):
            old = permuted[name].reshape(*order.shape[:2], -1)
            is_label = np.isin(old, np.arange(order.shape[2]))  # any other value is a fault, and must still show
            new = np.take_along_axis(np.argsort(order, axis=2), np.where(is_label, old, 0).astype(int), 2)
            permuted[name] = np.where(is_label, new, old).reshape(run[name].shape)
        return permuted


def _features(axes: Mapping[str, Sequence[int]], values: Values) -> np.ndarray:
    """Each component's entries. Where a variable has two axes of labels, they are those on its diagonal."""
    parts = []
    for name in filter(values.__contains__, axes):
        array, (first, *rest) = values[name], (2 + axis for axis in axes[name])
        array = np.moveaxis(np.diagonal(array, 0, first, rest[0]), -1, 2) if rest else np.moveaxis(array, first, 2)
        parts.append(array.reshape(*array.shape[:3], -1))
    if not parts:
        raise InputError(f"to relabel, the draws must hold one of {listing(axes)}")
    return np.concatenate(parts, axis=-1, dtype=float)


def labels_of_model(graphs: Graphs, names: Sequence[str]) -> Labels:
    """Each name is a dimension, or a variable whose first axis runs over the labels."""
    model, shapes = graphs.model, {name: array.shape[2:] for name, array in graphs.example.items()}
    dims = {name: model.named_vars_to_dims.get(name) or [None] * len(shape) for name, shape in shapes.items()}
    axes = {
        name: found
        for name in shapes
        if (found := [i for i, axis in enumerate(dims[name]) if axis in names or (i == 0 and name in names)])
    }
    if unknown := [name for name in names if not any(name in (each, *dims[each]) for each in axes)]:
        raise InputError(
            f"cannot relabel {listing(unknown)}; name a dimension of the model ({listing(model.coords)}), or variables"
            " that share their first"
        )
    sizes = {shapes[name][axis] for name in axes for axis in axes[name]}
    if len(sizes) > 1:
        raise InputError(f"cannot relabel {listing(axes)} together, because they have different numbers of components")

    continuous = {name: found for name, found in axes.items() if "float" in model[name].dtype}
    features = partial(_features, continuous or axes)
    labels = ModelLabels(names[0], features, distance_on_own_scale, sorted_if_clear, axes, _assignments(model, axes))
    return _most_symmetric(graphs, labels, sizes.pop())


def _most_symmetric(graphs: Graphs, labels: ModelLabels, count: int) -> ModelLabels:
    """Add the assignments that are not indices, such as z in switch(z, mu[1], mu[0]) or in z * mu[1] + (1 - z) * mu[0].

    They are the fewest discrete variables whose values must be permuted too, for the density to stay as it was.
    """
    free = [each.name for each in graphs.model.free_RVs]
    others = [name for name in free if "float" not in graphs.model[name].dtype and name not in labels.assignments]
    if not others:
        return labels
    rng, derived = np.random.default_rng(0), derivation(graphs, free)
    try:
        drawn = graphs.values(graphs.scattered(rng, POINTS)[None])
    except EVALUATION_ERRORS:
        return labels
    values = {name: drawn[name] for name in free}
    order = np.broadcast_to(np.roll(np.arange(count), 1), (1, POINTS, count))

    def symmetries(candidate: ModelLabels) -> list[bool]:
        """Of the likelihood, and of the prior."""
        runs, found = (values, candidate._permute(values, order, {})), []
        for density in (derived.log_likelihood, derived.log_prior):
            before, after = (density(run, graphs.input_values) for run in runs)
            found.append(before is None or after is None or np.allclose(before, after, rtol=1e-9, equal_nan=True))
        return found

    sets = (added for size in range(len(others) + 1) for added in combinations(others, size))
    candidates = [replace(labels, assignments=[*labels.assignments, *added]) for added in islice(sets, MOST_SETS)]
    return max(candidates, key=symmetries)


def _assignments(model: pm.Model, labelled: Collection[str]) -> list[str]:
    """The discrete variables that are themselves an index into a labelled variable, or into a function of one."""
    indices, sources = set(), {model[name] for name in labelled}
    for each in ancestors([*model.basic_RVs, *model.potentials]):
        if each.owner and isinstance(each.owner.op, Subtensor | AdvancedSubtensor):
            table, *index = each.owner.inputs
            if sources.intersection(ancestors([table], blockers=model.basic_RVs)):
                indices |= set(map(_without_indexing, index))
    return [each.name for each in model.free_RVs if each in indices]


def _without_indexing(variable: Any) -> Any:
    """z, from z[1:] or z[group]."""
    while variable.owner and isinstance(variable.owner.op, KEEPS_VALUES):
        variable = variable.owner.inputs[0]
    return variable
