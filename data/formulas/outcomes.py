"""A regression's outcome, and the columns that say how much each row stands for: exposure, trials and weights."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.formulas import design
from bayes_gallery.data.formulas.expressions import is_plain_grouping
from bayes_gallery.data.formulas.families import Family
from bayes_gallery.data.formulas.formula import Side
from bayes_gallery.data.readers import columns, levels, new_rows, observations
from bayes_gallery.data.readers.tables import Table
from bayes_gallery.data.wording import joined, listing

MOST_COUNTS = 1e13  # beyond this total, rounding in the log likelihood rivals its posterior spread
MOST_ORDERED = 50


class Shape(NamedTuple):
    """What the user said of the rows. The first three name columns."""

    exposure: str | None = None
    trials: str | None = None
    weights: str | None = None
    levels: Any = None
    """An ordinal outcome's, lowest first."""

    @property
    def columns(self) -> list[str]:
        for option, name in zip(self._fields[:3], self, strict=False):
            if not isinstance(name, str | None):
                raise InputError(f"{option} must be the name of a column")
        return [name for name in self[:3] if name]


class Outcomes(NamedTuple):
    """For each complete row."""

    frame: pd.DataFrame
    observed: np.ndarray
    offset: np.ndarray
    trials: np.ndarray | None
    frequency: np.ndarray | None
    levels: list[str]
    """An ordinal outcome's; or the one that counts as the event, if the outcome is a column of two."""


def cut_labels(levels: Sequence[str]) -> list[str]:
    return [f"{lower}|{upper}" for lower, upper in pairwise(levels)]


def exposures(table: Table, name: str, allow_zero: bool = False) -> pd.Series:
    values = new_rows.measurements(table, name)[0] if table.reading.fitted else columns.numbers(table, name)
    if (bad := values < 0 if allow_zero else values <= 0).any():
        raise table.complaint(table.column(name), bad, "is not a positive exposure")
    return values


def _whole_numbers(table: Table, name: str, problem: str) -> pd.Series:
    values = columns.numbers(table, name)
    if (bad := (values < 0) | (values % 1 > 0)).any():
        raise table.complaint(table.column(name), bad, problem)
    return values


def frequencies(table: Table, name: str) -> pd.Series:
    return _whole_numbers(
        table, name, "is not a frequency (0, 1, 2, …); weights count identical rows, and are not survey weights"
    )


def _stated_levels(given: Any) -> list[str]:
    parts = given.split(",") if isinstance(given, str) else given
    if not isinstance(parts, Sequence | np.ndarray | pd.Index):
        raise InputError("levels must be a list, lowest first, such as low,medium,high")
    found = [" ".join((f"{part:.15g}" if isinstance(part, float) else str(part)).split()) for part in parts]
    if taken := {"new_group", "not_scored"} & set(found):
        raise InputError(f"predictions have a column {listing(taken)} of their own, so rename that level")
    if "" in found or len(set(found)) < len(found):
        raise InputError(f"levels must name each level once, and has {listing(found, 12)}")
    return found


def _ordered(table: Table, name: str, given: Any) -> tuple[pd.Series, list[str]]:
    """An ordinal outcome as 0, 1, 2, …, and its levels. Only numbers and ordered categories carry their own order."""
    cells = table.column(name)
    if given is None and getattr(cells.dtype, "ordered", False):
        given = list(cells.cat.categories)
    if given is None:
        if not columns.holds_numbers(table, name):
            words = levels.categories(table, name).cat.categories
            raise InputError(
                f"{table.name}: nothing says in what order {listing(words, 12)} come; give levels, a list of them with"
                " the lowest first"
            )
        numbers = columns.numbers(table, name)
        distinct = np.unique(numbers.dropna())
        return numbers.map(dict(zip(distinct, range(distinct.size), strict=True))), _stated_levels(distinct)
    known = _stated_levels(given)
    values, unseen = new_rows.categories(table, name, known)
    if unseen.any():
        raise table.complaint(cells, unseen, f"is not among the levels {listing(known, 12)}")
    return values.cat.codes.astype(float).where(values.notna()), known


def _outcome_column(kind: str, table: Table, left: Side, shape: Shape) -> tuple[pd.Series | None, list[str]]:
    """The outcome's numbers, unless it is an expression; and its levels if it is ordinal."""
    (factor,), name = left.factors, left.columns[0]
    as_typed = kind in ("binary", "ordinal") and is_plain_grouping(factor.tree)
    if not (factor.is_column or as_typed):
        if kind == "ordinal":
            raise InputError(f"an ordinal outcome must be a column, and not {factor.label}")
        return None, []
    if kind == "ordinal":
        return _ordered(table, name, shape.levels)
    if kind != "binary":
        return columns.numbers(table, name), []
    cells = levels.categories(table, name, exact=True) if as_typed else table.column(name)
    outcome, event = levels.events(new_rows.with_column(table, cells.rename(table.column(name).name)), name)
    table.notes.append(f"The event modelled is {name} = {event}.")
    return outcome, [event]


def _without_empty_rows(table: Table, name: str, read: dict[str, pd.Series], shape: Shape) -> dict[str, pd.Series]:
    """A row of no weight, or with no chance of an event and none, is no evidence."""
    sizes = {"exposure": shape.exposure, "trials": shape.trials, "weight": shape.weights}
    for what, column in sizes.items():
        if column:
            is_empty = columns.numbers(table, column) == 0
            is_empty &= what == "weight" or read[name].loc[is_empty.index] == 0
            why = "a weight of 0" if what == "weight" else f"no {what} and no events"
            observations.drop(table, list(is_empty.index[is_empty]), why)
    if table.frame.empty:
        raise InputError(f"{table.name} has no rows of data")
    return {column: values.loc[table.frame.index] for column, values in read.items()} if shape.columns else read


def read_outcomes(family: Family, table: Table, left: Side, inputs: dict[str, pd.Series], shape: Shape) -> Outcomes:
    """The rows where the outcome and the `inputs` are complete, checked against what the family allows."""
    name, kind = left.columns[0], "count" if shape.trials else family.outcome
    outcome, ordered = _outcome_column(kind, table, left, shape)
    read = design.read_side(table, left) if outcome is None else {name: outcome}
    if kind == "count" and read[name].hasnans and (dashes := table.column(name).isin(["-", "--", "–", "—"])).any():
        raise table.complaint(table.column(name), dashes, "may be no events or no record; write 0, or leave it blank")
    if outcome is not None and any(table.column(each).name == table.column(name).name for each in shape.columns):
        raise InputError(f"{name!r} is the outcome, so it cannot also be the exposure, the trials or the weights")
    read = _without_empty_rows(table, name, read | inputs, shape)
    sizes = {}
    if shape.exposure:
        sizes[shape.exposure] = exposures(table, shape.exposure)
    if shape.trials:
        sizes[shape.trials] = _whole_numbers(table, shape.trials, "is not a number of trials")
    if shape.weights:
        sizes[shape.weights] = frequencies(table, shape.weights)
    frame = observations.complete_rows(table, read | sizes | read)
    exposure, trials, frequency = (sizes[each].loc[frame.index].to_numpy() if each else None for each in shape[:3])

    matrix = design.evaluate(table, frame, left)[0] if outcome is None else frame[name].to_numpy()[:, None]
    observed, cells = np.ascontiguousarray(matrix[:, -1]), table.column(name).loc[frame.index]
    if matrix.shape[1] > 1 or (kind == "binary" and not np.isin(observed, (0, 1)).all()):
        raise InputError(
            f"the outcome {left.factors[0].label!r} must be one {'0 or 1' if kind == 'binary' else 'number'}"
        )
    if kind == "count":
        if (bad := (observed < 0) | (observed != np.floor(observed))).any():
            way = "; with trials, the outcome is the number of events, and not their share" * bool(shape.trials)
            raise table.complaint(cells, bad, f"is not a count (0, 1, 2, …){way}")
        if trials is not None and (bad := observed > trials).any():
            raise table.complaint(cells, bad, f"is more than the row's trials in {shape.trials!r}")
    if kind in ("number", "ordinal") and np.ptp(observed) == 0:
        raise InputError(f"{table.name}: {left.factors[0].label!r} does not vary, so there is nothing to explain")
    each = trials if trials is not None else observed if kind == "count" else np.ones(1)
    if np.sum(each * (1 if frequency is None else frequency)) > MOST_COUNTS:
        way = f"; fit log({name}) with linear" * (family.outcome == "count")
        raise InputError(f"the counts total more than the limit of {MOST_COUNTS:g}{way}")
    _note(table, name, observed, frequency, ordered * (kind == "ordinal"), shape)
    offset = np.zeros(len(frame)) if exposure is None else np.log(exposure)
    return Outcomes(frame, observed, offset, trials, frequency, ordered)


def _note(
    table: Table, name: str, observed: np.ndarray, frequency: np.ndarray | None, ordered: list[str], shape: Shape
) -> None:
    if shape.exposure:
        table.notes.append(f"The exposure is {shape.exposure!r}.")
    if shape.trials:
        table.notes.append(f"{name!r} counts the events among each row's trials, {shape.trials!r}.")
    if frequency is not None:
        table.notes.append(f"By {shape.weights!r}, the rows stand for {frequency.sum():,.0f} observations.")
    if len(ordered) > MOST_ORDERED:
        raise InputError(f"{name!r} has {len(ordered):,} levels, and the limit is {MOST_ORDERED}; fit it with linear")
    if ordered:
        table.notes.append(f"The levels of {name!r} are {' < '.join(ordered)}.")
        if unused := [repr(level) for code, level in enumerate(ordered) if code not in observed]:
            table.notices.append(
                f"No row has {name} {joined(unused)}, so the cutpoints there rest partly on the prior."
            )
