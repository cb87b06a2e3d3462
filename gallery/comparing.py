"""`compare`: the verdict on any two sets of draws."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bayes_gallery import storage
from bayes_gallery.agreement.posteriors import TOLERANCE, judge
from bayes_gallery.agreement.quantities import Quantities, flatten
from bayes_gallery.agreement.relabel import Labels, distance_on_own_scale, sorted_if_clear
from bayes_gallery.agreement.verdict import Verdict
from bayes_gallery.data.draws import Draws, read_draws
from bayes_gallery.data.errors import InputError, positive_number
from bayes_gallery.data.problem import Values
from bayes_gallery.data.tables import Reading, is_workbook
from bayes_gallery.data.wording import listing, plural
from bayes_gallery.progress import stage
from bayes_gallery.settings import one_blas_thread

MOST_QUANTITIES = 20_000


def compare(
    a: Any,
    b: Any,
    *,
    variables: str | Sequence[str] | None = None,
    rename: Mapping[str, str] | None = None,
    tolerance: float = TOLERANCE,
    relabel: str | Sequence[str] | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    out: str | Path | None = None,
) -> Verdict:
    """Do two sets of draws come from the same posterior?

    Each may be a DataTree, a dict of arrays shaped (chain, draw, ...), a tidy DataFrame, or the path of a netCDF, .npz
    or tidy CSV file or of a folder of CmdStan CSV files. `rename` maps old names to new on either side, and `variables`
    then selects. `relabel` names a dimension whose labels are arbitrary, or the variables whose first axis is.
    """
    tolerance = positive_number("tolerance", tolerance)
    if sheet is not None and not (is_workbook(a) or is_workbook(b)):
        raise InputError("sheet chooses a sheet of a workbook, and neither side is one")
    names = [Path(source).name if isinstance(source, str | Path) else side for source, side in ((a, "A"), (b, "B"))]
    names = names if names[0] != names[1] else [f"{side} ({name})" for side, name in zip("AB", names, strict=True)]
    with one_blas_thread(), stage("comparing"):
        sides = [read_draws(source, name, Reading(decimal, sheet)) for source, name in zip((a, b), names, strict=True)]
        notes = [line for side in sides for line in (_describe(side), *side.notes)]
        _rename(sides, rename or {})
        notes += _select(sides, _names(variables))
        notes += _match_axes(*sides)
        if relabel is not None:
            _relabel(sides, _names(relabel))
        first, second = _flatten(*sides)
        if out is not None:
            analysis = storage.fingerprint("compare", first.names, first.draws, second.draws)
            storage.check_report(Path(out), analysis)
        verdict = judge(first, second, tolerance)
    verdict = replace(verdict, notes=(*notes, *verdict.notes))
    if out is not None:
        from bayes_gallery.report.pages import comparison_page

        record = json.dumps(as_record(verdict) | {"analysis": analysis}, indent=2, ensure_ascii=False).encode()
        storage.write(Path(out), {"index.html": comparison_page(verdict, first, second), "result.json": record})
    return verdict


def assert_agree(a: Any, b: Any, **options: Any) -> Verdict:
    """For a test suite: raise AssertionError, with the reason and the worst gaps, unless the verdict is agree."""
    __tracebackhide__ = True
    verdict = compare(a, b, **options)
    if not verdict:
        table = verdict.table.head(5).to_string(index=False, float_format="{:.3f}".format) if len(verdict.table) else ""
        raise AssertionError("\n".join(filter(None, [repr(verdict), table, *verdict.notes])))
    return verdict


def as_record(verdict: Verdict) -> dict[str, Any]:
    return {"format": storage.RESULT_FORMAT, "generator": storage.GENERATOR, **verdict.to_dict()}


def _names(given: str | Sequence[str] | None) -> list[str]:
    if isinstance(given, str):
        return [name.strip() for name in given.split(",")] if "[" not in given else [given]
    return list(given or ())


def _describe(side: Draws) -> str:
    chains, draws = next(iter(side.values.values())).shape[:2]
    shapes = [name + (str(list(array.shape[2:])) if array.ndim > 2 else "") for name, array in side.values.items()]
    hint = " That is more chains than draws: are the first two axes swapped?" * (chains > draws)
    more = f" and {len(shapes) - 12} more" * (len(shapes) > 12)
    return f"{side.name}: {plural(chains, 'chain')} of {plural(draws, 'draw')} of {', '.join(shapes[:12])}{more}.{hint}"


def _rename(sides: list[Draws], rename: Mapping[str, str]) -> None:
    if not isinstance(rename, Mapping):
        raise InputError("rename must be a dict from old names to new ones")
    if unknown := [old for old in rename if not any(old in side.values for side in sides)]:
        raise InputError(f"cannot rename {listing(unknown)}: neither side has it")
    for side in sides:
        if len({rename.get(name, name) for name in side.values}) < len(side.values):
            raise InputError(f"renaming would give two variables of {side.name} the same name")
        side.values = {rename.get(name, name): array for name, array in side.values.items()}
        side.dims = {rename.get(name, name): axes for name, axes in side.dims.items()}


def _select(sides: list[Draws], variables: list[str]) -> list[str]:
    for side in sides:
        if absent := [name for name in variables if name not in side.values]:
            raise InputError(f"{side.name} has no variable {listing(absent)}; it has {listing(side.values, 20)}")
    shared = variables or [name for name in sides[0].values if name in sides[1].values]
    if not shared:
        has = "; ".join(f"{side.name} has {listing(side.values)}" for side in sides)
        raise InputError(f"the two sides share no variable ({has}); rename some to match")
    notes = []
    for side in sides:
        if (alone := [name for name in side.values if name not in shared]) and not variables:
            notes.append(f"Only {side.name} has {listing(alone, 20)}, which went unchecked.")
        side.values = {name: side.values[name] for name in shared}
    return notes


def _match_axes(a: Draws, b: Draws) -> list[str]:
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
    return labels in (list(range(len(labels))), list(range(1, len(labels) + 1)))


def _relabel(sides: list[Draws], names: list[str]) -> None:
    a, b = sides
    axis_of = {}
    for variable, array in a.values.items():
        named = [i for side in sides for i, axis in enumerate(side.dims[variable]) if axis in names]
        if named or (variable in names and array.ndim > 2):
            axis_of[variable] = named[0] if named else 0
    known = {axis for side in sides for variable in axis_of for axis in side.dims[variable]} | set(axis_of)
    if unknown := [name for name in names if name not in known]:
        axes = dict.fromkeys(axis for side in sides for variable in side.values for axis in side.dims[variable])
        raise InputError(
            f"cannot relabel {listing(unknown)}; name a dimension ({listing(axes)}), or variables that share their"
            " first"
        )
    if len({a.values[variable].shape[2 + axis] for variable, axis in axis_of.items()}) > 1:
        raise InputError(f"cannot relabel {listing(axis_of)} together, for they have different numbers of components")

    def raw(values: Values) -> np.ndarray:
        parts = [np.moveaxis(values[variable], 2 + axis, 2) for variable, axis in axis_of.items()]
        return np.concatenate([part.reshape(*part.shape[:3], -1) for part in parts], axis=-1, dtype=float)

    dims = {
        name: ["label" if i == axis else "" for i in range(a.values[name].ndim - 2)] for name, axis in axis_of.items()
    }
    a.values, b.values = Labels("label", raw, distance_on_own_scale, sorted_if_clear).align([a.values, b.values], dims)


def _flatten(a: Draws, b: Draws) -> tuple[Quantities, Quantities]:
    if (count := sum(array[0, 0].size for array in a.values.values())) > MOST_QUANTITIES:
        raise InputError(
            f"{count:,} quantities is past the limit of {MOST_QUANTITIES:,}; select the variables that matter"
        )
    first, second = (flatten(side.values, side.name, a.dims, a.coords, side.divergences) for side in (a, b))
    return first, second
