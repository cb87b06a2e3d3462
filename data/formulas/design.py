"""From a table and a formula to a design matrix, when fitting and again, the same way, when predicting."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.formulas import format_1
from bayes_gallery.data.formulas.evaluator import Evaluator
from bayes_gallery.data.formulas.expressions import as_typed, is_categorical
from bayes_gallery.data.formulas.formula import MOST_TERMS, Factor, Formula, Side, parse
from bayes_gallery.data.formulas.matrices import design_matrix, factor_values, most_columns
from bayes_gallery.data.readers import columns, dates, levels, new_rows, observations
from bayes_gallery.data.readers.sources import read_table
from bayes_gallery.data.readers.tables import ROW_NUMBERS, Reading, Table, key
from bayes_gallery.data.recipe import Recipe
from bayes_gallery.data.wording import listing

MOST_CELLS = 250_000_000


class Coding(NamedTuple):
    """How a design matrix was made."""

    terms: list[str]
    categories: dict[str, list[Any]]
    """The levels of each categorical factor."""
    transforms: dict[str, Any]
    """The centres, scales and knots of each call that has them."""


def table_and_formula(
    data: Any, text: Any, reading: Reading | None, also: Sequence[str] = (), has_groups: bool = False
) -> tuple[Table, Formula]:
    """The observations, and the formula with its '.' standing for every column but the outcome, groups and `also`."""
    if text is None:
        names = listing(filter(None, read_table(data, (), reading).frame.columns), 20)
        raise InputError(f"give a formula such as 'y ~ x'; the columns are {names}")
    if not isinstance(text, str):
        raise InputError("formula must be text such as 'y ~ x'")
    formula = parse(text)
    if formula.groups and not has_groups:
        raise InputError("only the regressions take group terms such as (1 | g); here, use C(g)")
    table = read_table(data, [*formula.names, *also], reading)
    spelt = {table.column(name).name: name for name in (*formula.names, *also)}
    if formula.has_dot:
        taken = {table.column(name).name for name in (*formula.outcome.columns, *formula.grouping_columns, *also)}
        others = [name for name in table.frame.columns if name not in taken and key(name) not in ROW_NUMBERS]
        formula = parse(text, tuple(spelt.get(name, name) for name in others))
    if formula.mistakes:
        raise InputError(formula.mistakes[0])
    if not formula.predictors.terms:
        raise InputError(f"the formula {text!r} needs a term after the '~'")
    (outcome,) = formula.outcome.factors
    same = [name for name in formula.names if table.column(name).name == table.column(outcome.uses[0][0]).name]
    spellings = map(Factor.of_column, same) if outcome.is_column else [outcome]
    if any((factor,) in formula.inputs.terms for factor in spellings) or set(same) & set(formula.grouping_columns):
        raise InputError(f"the formula {text!r} has its outcome among its predictors")
    if "1" in formula.inputs.columns:
        raise InputError("a column named 1 cannot be told from a formula's constant term; rename it")
    observations.drop_annotations(table)
    return table, formula


def read_side(table: Table, side: Side) -> dict[str, pd.Series]:
    """Each column that one side of a formula uses, as numbers or as categories, or as both."""
    read = {}
    for name, uses in side.uses.items():
        cells = table.column(name)
        is_typed = "levels" in uses and not columns.is_exact_as_floats(cells)
        if "numbers" in uses and _holds_booleans(cells):
            read[name] = levels.categories(table, name)
        elif "numbers" in uses:
            read[name] = dates.measurements(table, name)
        elif ("levels" not in uses or Factor.of_column(name) in side.factors) and dates.is_measured(table, name):
            read[name] = dates.measurements(table, name, f" write C({name}) if the column holds categories")
        elif columns.is_exact_as_floats(cells):
            read[name] = columns.numbers(table, name)
        else:
            read[name], is_typed = levels.categories(table, name, exact=is_typed), False
        if is_typed:
            read[as_typed(name)] = levels.categories(table, name, exact=True)
    return read


def _holds_booleans(cells: pd.Series) -> bool:
    return cells.dtype.kind in "bO" and all(
        columns.text_of(some).str.lower().isin(["true", "false", *columns.MISSING]).all()
        for some in (cells.head(3), cells)  # the first few usually settle it
    )


def _text_columns(frame: pd.DataFrame, side: Side) -> dict[str, pd.Series]:
    names = [*side.columns, *map(as_typed, side.columns)]
    return {name: frame[name].cat.remove_unused_categories() for name in names if is_categorical(frame.get(name))}


def evaluate(table: Table, frame: pd.DataFrame, side: Side) -> tuple[np.ndarray, Coding]:
    """The matrix of one side of a formula on complete rows."""
    text = _text_columns(frame, side)
    zones = table.written.get("zones", {})
    evaluator = Evaluator(frame.assign(**text) if text else frame, {}, True, () in side.terms, zones)
    values = factor_values(side, evaluator)
    categories = {f.label: each.cat.categories.tolist() for f, each in values.items() if is_categorical(each)}
    for factor in (factor for factor in values if factor.label in categories):
        count, name = len(known := categories[factor.label]), factor.uses[0][0]
        if (undefined := values[factor].isna()).any():
            raise table.complaint(table.column(name).loc[frame.index], undefined, f"gives no {factor.label}")
        if count < 2:
            raise InputError(f"{table.name}: {factor.label!r} has only one level, so it cannot be a predictor")
        if count > levels.MOST_LEVELS or (count == len(frame) > 3 and factor.is_column):
            raise InputError(
                f"{table.name}: {factor.label!r} would be {count:,} categories, such as {listing(known[:2])}; "
                "leave it out, or turn it into numbers"
            )
    width = most_columns(side, values)
    if width > MOST_TERMS or width * len(frame) > MOST_CELLS:
        raise InputError(
            f"{len(frame):,} rows by about {width:,} terms is past the limit of {MOST_TERMS:,} terms "
            f"and {MOST_CELLS:,} cells; use fewer terms or a sample of the rows"
        )
    matrix, terms = design_matrix(side, values, evaluator)
    labels = {factor.label for factor in values}
    if len(labels) < len(values) or len(set(terms)) < len(terms) or "Intercept" in labels & set(terms):
        raise InputError("a column has the name of another term of the formula, such as 'Intercept'; rename it")
    if not np.isfinite(matrix).all():
        row, term = np.argwhere(~np.isfinite(matrix))[0]
        used = max(side.columns, key=lambda column: len(column) * (column in terms[term]))
        raise table.complaint(
            table.column(used).loc[frame.index], np.arange(len(frame)) == row, f"gives no {terms[term]}"
        )
    return matrix, Coding(terms, categories, evaluator.states)


def recipe(table: Table, formula: Formula, frame: pd.DataFrame, coding: Coding, **more: Any) -> Recipe:
    """What was learnt from the fitted rows (levels, centres, knots), as plain values for JSON."""
    text = _text_columns(frame, formula.inputs)
    learnt = {
        "formula": formula.text,
        "dot": formula.dot,
        "levels": {name: values.cat.categories.tolist() for name, values in text.items()},
        "categories": coding.categories,
        "transforms": coding.transforms,
        "written": new_rows.how_written(table, frame.columns),
    }
    plain: Recipe = json.loads(json.dumps(learnt | more, default=lambda value: value.tolist()))
    return plain


def formula_of(learnt: Recipe) -> Formula:
    if learnt.get("formula_rule") == 1:
        return parse(learnt["formula"], (), format_1.read_factor)
    return parse(learnt["formula"], tuple(learnt["dot"]))


def baselines(coding: Coding) -> list[str]:
    """A sentence for each categorical factor that has a level with no term of its own."""
    labels = ":" + "::".join(coding.terms) + ":"
    return [
        f"The baseline of {expr!r} is {str(level)!r}."
        for expr, known in coding.categories.items()
        if f":{expr}[T." in labels
        for level in known
        if f":{expr}[T.{level}]:" not in labels
    ]


def matrix_at(frame: pd.DataFrame, learnt: Recipe, side: Side | None = None) -> tuple[pd.DataFrame, dict[Factor, Any]]:
    """A fit's design matrix at other rows, which have been read and are complete; and the values of its factors."""

    def whole_keys(state: dict[str, Any]) -> dict[Any, Any]:
        return {int(name) if name.isdigit() else name: value for name, value in state.items()}

    side = side or formula_of(learnt).predictors
    states = json.loads(json.dumps(learnt["transforms"]), object_hook=whole_keys)
    kind = format_1.Format1Evaluator if learnt.get("formula_rule") == 1 else Evaluator
    evaluator = kind(frame, states, False, zones=learnt["written"].get("zones", {}), categories=learnt["categories"])
    values = factor_values(side, evaluator)
    if most_columns(side, values) > MOST_TERMS:
        raise InputError(f"this fit is damaged: its formula is past the limit of {MOST_TERMS:,} terms")
    filled = {f: each.fillna(each.cat.categories[0]) if is_categorical(each) else each for f, each in values.items()}
    try:
        matrix, terms = design_matrix(side, filled, evaluator)  # formulaic would warn of a new level; `values` shows it
    except ValueError, TypeError, IndexError:
        raise InputError("this fit is damaged: its formula does not match its levels or its transforms") from None
    return pd.DataFrame(matrix, frame.index, terms, copy=False), values


def read_rows(table: Table, learnt: Recipe, side: Side) -> tuple[pd.DataFrame, pd.Series]:
    """The columns of one side, read as the fitted ones were; and for every row why it is of no use, or ''."""
    reason, read = pd.Series("", index=table.frame.index, dtype=object), {}

    for name, uses in side.uses.items():
        for place in (name, as_typed(name)):
            if place in learnt["levels"]:
                read[place], unseen = new_rows.categories(table, name, learnt["levels"][place])
            elif place == name:
                read[place], unseen = new_rows.measurements(table, name, are_levels="levels" in uses)
            else:
                continue
            reason[read[place].isna()] = f"{name} is missing"
            _never_seen(table, reason, name, name, reason.index[unseen])
    return pd.DataFrame(read, index=table.frame.index), reason


def _never_seen(table: Table, reason: pd.Series, name: str, column: str, rows: pd.Index) -> None:
    cells = columns.text_of(table.column(column).loc[rows])
    reason[rows] = [f"{name} has the level {level!r}, which the fit never saw" for level in cells]


def rebuild(table: Table, learnt: Recipe, side: Side | None = None) -> tuple[pd.DataFrame, pd.Series]:
    """The design matrix of the new rows that can be scored, and for every row the reason why it cannot, or ''."""
    frame, reason = read_rows(table, learnt, side or formula_of(learnt).predictors)
    if not len(usable := frame[reason == ""]):
        return pd.DataFrame(), reason
    matrix, values = matrix_at(usable, learnt, side)
    for factor, each in values.items():
        if is_categorical(each):
            _never_seen(table, reason, factor.label, factor.uses[0][0], usable.index[each.isna()])
    reason[usable.index[~np.isfinite(matrix.to_numpy()).all(axis=1)]] = "a term of the formula is not finite"
    return matrix[reason[usable.index] == ""], reason
