"""Effects in the outcome's units: set one column to two values in every row, and average the change that follows."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import xarray as xr

from bayes_gallery.data.errors import InputError, finite_number
from bayes_gallery.data.formulas import design
from bayes_gallery.data.formulas.expressions import as_typed, function_of, is_categorical
from bayes_gallery.data.formulas.families import Family, level_probabilities
from bayes_gallery.data.readers import dates, levels
from bayes_gallery.data.recipe import Recipe
from bayes_gallery.data.wording import listing
from bayes_gallery.topics.shared.predictor import inputs_at, linear_predictor

CELLS = 2**16  # draws by rows that are held at once
NUDGE = 1e-4  # for a slope, in sds of the column


class Change(NamedTuple):
    """Of one column: to a level or a number, or to a number for each row."""

    label: str
    before: Any
    after: Any
    per: Any = 1.0


@dataclass(frozen=True)
class Rows:
    """Rows to average over, and the fit that predicts for them."""

    family: Family
    posterior: xr.Dataset
    recipe: Recipe
    frame: pd.DataFrame
    offset: np.ndarray
    group: Mapping[str, np.ndarray]
    frequency: np.ndarray
    draws: int
    per_unit: bool = False
    """Whether counts are for one unit of exposure, and not for each row's own."""
    typical: bool = False
    """Whether every group's own effects are taken to be 0."""

    def take(self, rows: np.ndarray) -> Self:
        group, frame = {factor: each[rows] for factor, each in self.group.items()}, self.frame.iloc[rows]
        return replace(
            self,
            frame=frame.reset_index(drop=True),
            offset=self.offset[rows],
            group=group,
            frequency=self.frequency[rows],
        )

    def levels_of(self, name: str) -> list[Any]:
        """A column's levels, with the baseline first; or none if it is a number."""
        side, recipe = design.formula_of(self.recipe).inputs, self.recipe
        known = {
            label: each for part in (*recipe.get("groups", []), recipe) for label, each in part["categories"].items()
        }
        for factor in side.factors:
            is_plain = factor.is_column or (
                isinstance(factor.tree, ast.Call) and isinstance(factor.tree.args[0], ast.Name)
            )
            if is_plain and factor.label in known and factor.uses[0][0] == name:
                terms = "".join(map(str, self.posterior.coords.get("term", np.empty(0)).data))
                return sorted(known[factor.label], key=lambda level: f"{factor.label}[T.{level}]" in terms)
        return list(recipe["levels"].get(name, []))

    def partners(self, name: str) -> list[str]:
        """The columns that share a term with this one."""
        terms = design.formula_of(self.recipe).inputs.terms
        used = [[column for factor in term for column, _ in factor.uses] for term in terms]
        return list(dict.fromkeys(other for columns in used if name in columns for other in columns if other != name))

    def varies_with(self, name: str) -> list[str]:
        """The factors whose groups each have their own coefficient on the column."""
        return [term.label for term in design.formula_of(self.recipe).groups if name in term.side.columns]

    def is_straight(self, name: str) -> bool:
        return all(each.is_column for each in design.formula_of(self.recipe).inputs.factors if name in dict(each.uses))

    def has_steps(self, name: str) -> bool:
        """Whether the formula cuts or rounds the column, so that the prediction jumps where a slope cannot see."""
        jumps = ast.Compare | ast.FloorDiv | ast.Mod
        return any(
            use == "levels"
            or any(isinstance(node, jumps) for node in ast.walk(factor.tree))
            or function_of(factor.tree) in ("C", "factor")
            for factor in design.formula_of(self.recipe).inputs.factors
            for column, use in factor.uses
            if column == name
        )

    def shown(self, name: str, value: Any) -> str:
        if isinstance(value, str | bool):
            return str(value)
        return dates.in_words(value) if dates.held_dates(self.recipe["written"], name) else f"{value:.7g}"

    def with_column(self, name: str, value: Any) -> Self:
        changes: dict[str, Any] = {}
        for place in (place for place in (name, as_typed(name)) if place in self.frame):
            cells = pd.Series(value, self.frame.index)
            if is_categorical(self.frame[place]):
                changes[place] = levels.categorical(cells, self.frame[place].cat.categories.tolist())
            else:
                changes[place] = pd.to_numeric(cells).astype(float)
        moved = replace(self, frame=self.frame.assign(**changes))
        if name == self.recipe["exposure"] and not self.per_unit:
            return replace(moved, offset=np.log(pd.to_numeric(changes[name]).to_numpy(float).clip(1e-300)))
        return moved

    def predictions(self, on_link: bool = False) -> Iterator[tuple[slice, np.ndarray]]:
        """Some rows at a time, shaped (row, draw, level). Only an ordinal outcome has more than one level."""
        inputs = inputs_at(self.frame, self.offset, self.group, self.recipe)
        inputs = inputs._replace(grouped=[]) if self.typical else inputs
        predictor, draws = linear_predictor(self.posterior, self.recipe, inputs, self.draws)
        step = max(CELLS // (self.draws * len(self.recipe.get("outcome_levels", "."))), 1)
        for rows in (slice(start, start + step) for start in range(0, len(self.frame), step)):
            found = predictor(rows) if on_link else self.family.mean(predictor(rows))
            yield (
                rows,
                level_probabilities(found, draws["cutpoint"])
                if "cutpoint" in draws and not on_link
                else found[..., None],
            )

    def terms(self) -> np.ndarray:
        inputs = inputs_at(self.frame, self.offset, self.group, self.recipe)
        return np.hstack([inputs.matrix.to_numpy(), *(each.design for each in inputs.grouped)])

    def is_defined(self) -> np.ndarray:
        return np.asarray(np.isfinite(self.terms()).all(axis=1))


def changes_in(rows: Rows, name: str, between: Sequence[Any] | None = None) -> list[Change]:
    """Each level against the baseline, or a number's slope; or else the one change `between` two values."""
    known = rows.levels_of(name)
    if between is not None:
        before, after = (_value(rows, name, known, each) for each in between)
        return [Change(f"{rows.shown(name, after)} against {rows.shown(name, before)}", before, after)]
    if known:
        return [
            Change(f"{rows.shown(name, level)} against {rows.shown(name, known[0])}", known[0], level)
            for level in known[1:]
        ]
    if rows.has_steps(name):
        raise InputError(
            f"the formula makes steps of {name!r}, which a slope would miss; give between, two values of it"
        )
    x = rows.frame[name].to_numpy(float)
    size = np.where(x == 0, x.std() or 1.0, np.minimum(np.abs(x), x.std() or np.inf))  # log(x) bends on the scale of x
    nudge = np.maximum(NUDGE * (size if x.std() else np.minimum(size, 1)), 1e-9 * np.abs(x))
    low, high = (np.where(rows.with_column(name, x + step).is_defined(), x + step, x) for step in (-nudge, nudge))
    if (ends := np.flatnonzero((low == x) | (high == x))).size:  # one side serves at the end of a spline, not of a root
        at, step = rows.take(ends), (low + high - 2 * x)[ends]
        far, near = (np.abs(at.with_column(name, x[ends] + step / k).terms() - at.terms()).max() * k for k in (1, 100))
        if near > 1.5 * far:
            raise InputError(f"the slope is infinite where {name!r} is {x[ends[0]]:g}; give between, two values of it")
    return [Change("slope", low, high, high - low)]


def _value(rows: Rows, name: str, known: list[Any], given: Any) -> Any:
    if known:
        texts = {str(level): level for level in known}
        if (found := levels.find_level(str(given), list(texts), not isinstance(given, str))) is None:
            raise InputError(f"{name!r} has no level {given!r}; it has {listing(known, 12)}")
        return texts[found]
    if dates.held_dates(rows.recipe["written"], name):
        given = dates.as_days(pd.Series([str(given)])).iloc[0]
    elif isinstance(given, str) and (number := levels.as_number(given)) is not None:
        given = float(number)
    return finite_number(f"each value of {name!r} in between", given)


def average(rows: Rows, name: str, change: Change, part: np.ndarray | None = None, ratio: bool = False) -> np.ndarray:
    """Draws of the mean change within each `part` of the rows, shaped (part, draw, level).

    A `ratio` is of odds or of rates: the exponential of the mean change in the linear predictor.
    """
    part = np.zeros(len(rows.frame), int) if part is None else part
    is_alone = not (rows.partners(name) or rows.varies_with(name) or name == rows.recipe["exposure"])
    is_even = is_alone and (np.ndim(change.before) == 0 or rows.is_straight(name))
    if is_even and (ratio or rows.family.outcome == "number") and len(part) > 1:  # it is the same in every row
        first = Change(change.label, *(each[:1] if np.ndim(each) else each for each in change[1:]))
        return average(rows.take(np.arange(1)), name, first, ratio=ratio).repeat(part.max() + 1, axis=0)
    before, after = (rows.with_column(name, value) for value in (change.before, change.after))
    if not (before.is_defined() & after.is_defined()).all():
        raise InputError(f"the formula has no value in some rows for {name} {change.label}")
    shares = (np.arange(part.max() + 1)[:, None] == part) * rows.frequency
    shares = shares / shares.sum(axis=1, keepdims=True) / change.per
    pairs = zip(before.predictions(ratio), after.predictions(ratio), strict=True)
    total = sum(np.tensordot(shares[:, some], np.subtract(high, low, out=high), 1) for (some, low), (_, high) in pairs)
    return np.exp(total) if ratio else np.asarray(total)


def mean_of(draws: np.ndarray, ratio: bool) -> np.ndarray:
    """A ratio's is geometric, because a few draws would set its plain mean."""
    return np.asarray(np.exp(np.log(draws).mean(axis=-1)) if ratio else draws.mean(axis=-1))


def curve(rows: Rows, name: str, values: Sequence[Any]) -> np.ndarray:
    """Draws of the mean prediction if every row had each value, shaped (value, draw, level). NaN where it has none."""
    count = len(rows.frame)
    stacked = rows.take(np.tile(np.arange(count), len(values))).with_column(
        name, pd.Series(list(values)).repeat(count).to_numpy()
    )
    shares = np.kron(np.eye(len(values)), rows.frequency / rows.frequency.sum())
    total = np.asarray(
        sum(np.tensordot(shares[:, some], np.nan_to_num(found), 1) for some, found in stacked.predictions())
    )
    total[~stacked.is_defined().reshape(len(values), count).all(axis=1)] = np.nan
    return total
