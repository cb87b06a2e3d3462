"""Line two sets of draws up: the same variables, with their axes and labels in the same order."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bayes_gallery.agreement.relabel import Labels, distance_on_own_scale, sorted_if_clear
from bayes_gallery.data.errors import InputError
from bayes_gallery.data.problem import Values
from bayes_gallery.data.readers.draws import Draws, Position
from bayes_gallery.data.readers.draws.arrays import RESERVED, from_arrays
from bayes_gallery.data.readers.draws.trees import REPEATED
from bayes_gallery.data.wording import listing


def rename(sides: list[Draws], names: Mapping[str, str]) -> None:
    if unknown := [old for old in names if not any(old in side.values for side in sides)]:
        raise InputError(f"cannot rename {listing(unknown)}: neither side has it")
    for side in sides:
        if len({names.get(name, name) for name in side.values}) < len(side.values):
            raise InputError(f"renaming would give two variables of {side.name} the same name")
        side.values = {names.get(name, name): array for name, array in side.values.items()}
        side.dims = {names.get(name, name): axes for name, axes in side.dims.items()}
        if set(side.values) & set(RESERVED):
            again = from_arrays(side.values, side.name)
            side.values, side.divergences = again.values, max(side.divergences, again.divergences)
            side.log_weight = side.log_weight if again.log_weight is None else again.log_weight


def _variable_of(name: str, side: Draws) -> str:
    return name if name in side.values else name.partition("[")[0]


def select(sides: list[Draws], variables: list[str]) -> list[list[str]]:
    """Keep the chosen variables, or else the shared ones, and return the names that each side then had alone."""
    for side in sides:
        if absent := [name for name in variables if _variable_of(name, side) not in side.values]:
            raise InputError(f"{side.name} has no variable {listing(absent)}; it has {listing(side.values, 20)}")
    wanted = [_variable_of(name, sides[0]) for name in variables] or sides[0].values
    shared = [name for name in wanted if name in sides[1].values]
    if not shared:
        has = "; ".join(f"{side.name} has {listing(side.values)}" for side in sides)
        raise InputError(f"the two sides share no variable ({has}); rename some to match")
    alone = [[name for name in side.values if name not in shared and not variables] for side in sides]
    for side in sides:
        side.values = {name: side.values[name] for name in shared}
    return alone


def chosen_entries(labels: list[str], variables: list[str], side: Draws) -> np.ndarray:
    """Which quantities `variables` names, whole or as entries such as b[1]."""
    whole = {name for name in variables if name in side.values}
    owners = [name for name, array in side.values.items() for _ in range(array[0, 0].size)]
    plain = [label.replace(" ", "") for label in labels]
    entries = {name.replace(" ", ""): name for name in variables if name not in whole}
    for entry, name in entries.items():
        if entry not in plain:
            own = [label for label, owner in zip(labels, owners, strict=True) if owner == _variable_of(name, side)]
            raise InputError(f"there is no entry {name!r}; there are {listing(own)}")
    return np.array([not variables or x in whole or y in entries for x, y in zip(owners, plain, strict=True)])


def match_axes(a: Draws, b: Draws) -> list[str]:
    """Put b's axes and labels in a's order where both name them. Otherwise entries are matched by position."""
    notes = []
    for name, ours in a.values.items():
        theirs, axes = b.values[name], b.dims[name]
        if set(axes) == set(a.dims[name]):
            theirs = theirs.transpose(0, 1, *(2 + axes.index(axis) for axis in a.dims[name]))
            axes = a.dims[name]
        if theirs.shape[2:] != ours.shape[2:] and ours[0, 0].size == theirs[0, 0].size == 1:
            theirs, axes = theirs.reshape(*theirs.shape[:2], *ours.shape[2:]), a.dims[name]
        if theirs.shape[2:] != ours.shape[2:]:
            raise InputError(
                f"{name!r} has shape {ours.shape[2:]} in {a.name} but {theirs.shape[2:]} in {b.name}, after (chain,"
                " draw)"
            )
        for position, (our_axis, their_axis) in enumerate(zip(a.dims[name], axes, strict=True), start=2):
            wanted, given = (list(side.coords.get(axis, ())) for side, axis in ((a, our_axis), (b, their_axis)))
            if any(isinstance(label, str) for label in (*wanted[:1], *given[:1])):  # 3 and "3" are one label
                wanted, given = ([x if isinstance(x, Position) else str(x) for x in each] for each in (wanted, given))
            if wanted and set(wanted) == set(given) and len(set(wanted)) == len(wanted):
                place = {label: i for i, label in enumerate(given)}
                theirs = theirs.take([place[label] for label in wanted], axis=position)
            elif not (_only_counts(wanted) or _only_counts(given)):
                labelled = f"{name!r} is labelled {listing(wanted)} in {a.name} but {listing(given)} in {b.name}"
                if any(label in given and given.index(label) != i for i, label in enumerate(wanted)):
                    raise InputError(f"{labelled}; give them the same labels")
                notes.append(f"{labelled}, so its entries were matched by position.")
        b.values[name], b.dims[name] = theirs, axes
        if not any(axis in a.coords for axis in a.dims[name]) and any(axis in b.coords for axis in axes):
            a.dims[name] = axes
            a.coords |= {axis: b.coords[axis] for axis in axes if axis in b.coords}
    return notes


def _only_counts(labels: list[Any]) -> bool:
    if all(isinstance(label, Position) for label in labels):
        return True
    return any(list(map(str, labels)) == [str(first + i) for i in range(len(labels))] for first in (0, 1))


def relabel(sides: list[Draws], names: list[str]) -> list[str]:
    """Returns the variables that it leaves out: whole numbers in the range of the labels, which may be assignments."""
    a, b = sides
    axis_of = {}
    for variable, array in a.values.items():
        named = {i for side in sides for i, axis in enumerate(side.dims[variable]) if axis.rstrip(REPEATED) in names}
        if named or (variable in names and array.ndim > 2):
            axis_of[variable] = sorted(named) or [0]
    known = {axis for side in sides for variable in axis_of for axis in side.dims[variable]} | set(axis_of)
    if unknown := [name for name in names if name not in known]:
        axes = dict.fromkeys(axis for side in sides for variable in side.values for axis in side.dims[variable])
        raise InputError(
            f"cannot relabel {listing(unknown)}; name a dimension ({listing(axes)}), or variables that share their"
            " first"
        )
    counts = {a.values[variable].shape[2 + axis] for variable, axes in axis_of.items() for axis in axes}
    if len(counts) > 1:
        raise InputError(
            f"cannot relabel {listing(axis_of)} together, because they have different numbers of components"
        )

    def own_entries(array: np.ndarray, axes: list[int]) -> np.ndarray:
        """(chain, draw, component, feature). Of a matrix between components, only the diagonal belongs to one."""
        array = np.moveaxis(array, [2 + axis for axis in axes], range(2, 2 + len(axes)))
        diagonal: tuple[Any, ...] = (slice(None), slice(None), *[np.arange(array.shape[2])] * len(axes))
        array = array[diagonal]
        return array.reshape(*array.shape[:3], -1)

    def raw(values: Values) -> np.ndarray:
        return np.concatenate([own_entries(values[name], axes) for name, axes in axis_of.items()], -1, dtype=float)

    dims = {name: ["label" * (i in axes) for i in range(a.values[name].ndim - 2)] for name, axes in axis_of.items()}
    a.values, b.values = Labels("label", raw, distance_on_own_scale, sorted_if_clear).align([a.values, b.values], dims)
    labels = np.arange(counts.pop() + 1)
    doubtful = [
        name
        for name in a.values
        if name not in axis_of
        and all(any(np.isin(side.values[name], each).all() for each in (labels[:-1], labels[1:])) for side in sides)
    ]
    for side in sides:
        side.values = {name: array for name, array in side.values.items() if name not in doubtful}
    return doubtful
