"""From a table and a formula to a design matrix, when fitting and again, the same way, when predicting."""

import json
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import formulaic
import numpy as np
import pandas as pd
from formulaic.errors import DataMismatchWarning, FormulaicError
from formulaic.parser.types import Factor

from bayes_gallery.data import columns
from bayes_gallery.data.errors import InputError
from bayes_gallery.data.formula import CONTEXT, Side, parse
from bayes_gallery.data.tables import Table
from bayes_gallery.data.wording import listing

MOST_TERMS = 2_000
MOST_CELLS = 250_000_000


def read_side(table: Table, side: Side) -> dict[str, pd.Series]:
    """Each column that one side of a formula uses, as numbers or as categories."""
    read = {}
    for name in side.columns:
        if name in side.computed or (name not in side.grouped and columns.holds_numbers(table, name)):
            hint = "" if name in side.computed else f"; mend it, or write C({name}) if the column holds categories"
            read[name] = columns.numbers(table, name, hint)
        elif columns.holds_numbers(table, name) and (numbers := _numeric_levels(table, name)) is not None:
            read[name] = numbers
        else:
            read[name] = columns.categories(table, name)
    return read


def _numeric_levels(table: Table, name: str) -> pd.Series | None:
    """Inside C(...), 2 and 2.0 are one level and 10 follows 9; but '3+' is a fair level too."""
    try:
        return columns.numbers(table, name)
    except InputError:
        return None


@contextmanager
def _evaluating() -> Iterator[None]:
    try:
        with np.errstate(all="ignore"), warnings.catch_warnings(action="error", category=DataMismatchWarning):
            yield
    except (FormulaicError, DataMismatchWarning, ValueError, TypeError) as error:
        raise InputError(f"cannot evaluate the formula: {str(error).splitlines()[0]}") from None


def _with_whole_levels(frame: pd.DataFrame, side: Side) -> pd.DataFrame:
    """So that a term is labelled C(k)[T.2] and not C(k)[T.2.0]."""
    whole = [n for n in side.grouped - side.computed if frame[n].dtype == float and (frame[n] % 1 == 0).all()]
    return frame.astype(dict.fromkeys(whole, "int64")) if whole else frame


class Coding(NamedTuple):
    """How a design matrix was made."""

    terms: list[str]
    categories: dict[str, list[Any]]
    """The levels of each categorical factor."""
    transforms: dict[str, Any]
    """Formulaic's record of centres, scales and knots."""


def evaluate(table: Table, frame: pd.DataFrame, side: Side) -> tuple[np.ndarray, Coding]:
    """The matrix of one side of a formula on complete rows."""
    levels, dtypes = {}, dict(frame.dtypes.items())
    for name in side.columns:
        if isinstance(dtypes[name], pd.CategoricalDtype):
            frame = frame.assign(**{name: frame[name].cat.remove_unused_categories()})
        elif name not in side.grouped:
            continue
        levels[name] = count = frame[name].nunique()
        if count < 2:
            raise InputError(f"{table.name}: {name!r} has only one level, so it cannot be a predictor")
        if count > columns.MOST_LEVELS or (count == len(frame) > 3 and name not in side.grouped):
            raise InputError(
                f"{table.name}: {name!r} would be {count:,} categories, such as {listing(frame[name].head(2))}; "
                "leave it out, or turn it into numbers"
            )
    sizes = {**levels, **{f"C({name})": count for name, count in levels.items()}}
    width = sum(math.prod(sizes.get(factor.expr, 1) for factor in term.factors) for term in side.terms)
    if width > MOST_TERMS or width * len(frame) > MOST_CELLS:
        raise InputError(
            f"{len(frame):,} rows by about {width:,} terms is past the limit of {MOST_TERMS:,} terms "
            f"and {MOST_CELLS:,} cells; use fewer terms or a sample of the rows"
        )
    plain = [term.factors[0].expr for term in side.terms if len(term.factors) == 1]
    if not levels and len(plain) == width and set(plain) <= {"1", *side.columns}:  # a sum of columns, as they stand
        matrix = np.array([np.ones(len(frame)) if name == "1" else frame[name].to_numpy() for name in plain], float).T
        return matrix, Coding(["Intercept" if name == "1" else name for name in plain], {}, {})
    with _evaluating():
        made = side.terms.get_model_matrix(
            _with_whole_levels(frame, side), context=CONTEXT, output="numpy", na_action="ignore"
        )
        matrix, spec = np.asarray(made, dtype=float), made.model_spec
    if not np.isfinite(matrix).all():
        row, term = np.argwhere(~np.isfinite(matrix))[0]
        name = spec.column_names[term]
        used = next((column for column in side.columns if column in name), side.columns[0])
        raise table.complaint(table.column(used).loc[frame.index], np.arange(len(frame)) == row, f"gives no {name}")
    categories = {
        expr: list(state["categories"])
        for expr, (kind, state) in spec.encoder_state.items()
        if kind is Factor.Kind.CATEGORICAL
    }
    return matrix, Coding(list(spec.column_names), categories, spec.transform_state)


def recipe(formula: str, frame: pd.DataFrame, side: Side, coding: Coding) -> dict[str, Any]:
    """What was learnt from the training data (levels, centres, knots), as plain values for JSON."""
    dtypes = dict(frame.dtypes.items())
    text = [name for name in side.columns if isinstance(dtypes[name], pd.CategoricalDtype)]
    learnt = {
        "formula": formula,
        "text": text,
        "levels": {name: frame[name].unique().tolist() for name in side.columns if name in {*text, *side.grouped}},
        "categories": coding.categories,
        "transforms": coding.transforms,
    }
    return dict(json.loads(json.dumps(learnt, default=lambda value: value.tolist())))


def baselines(coding: Coding) -> list[str]:
    """A sentence for each categorical factor that has a level with no term of its own."""
    labels = [f":{label}:" for label in coding.terms]
    return [
        f"The baseline of {expr!r} is {str(level)!r}."
        for expr, levels in coding.categories.items()
        if any(f":{expr}[T." in label for label in labels)
        for level in levels
        if not any(f":{expr}[T.{level}]:" in label for label in labels)
    ]


def rebuild(table: Table, learnt: dict[str, Any]) -> tuple[np.ndarray, pd.Series]:
    """The design matrix of the new rows that can be scored, and for every row the reason why it cannot, or ''."""
    side = parse(learnt["formula"])[1]
    reason = pd.Series("", index=table.frame.index, dtype=object)
    frame = pd.DataFrame(index=table.frame.index)
    for name in side.columns:
        known = learnt["levels"].get(name)
        values = columns.categories(table, name, known) if name in learnt["text"] else columns.numbers(table, name)
        reason[values.isna()] = f"{name} is missing"
        if known is not None and (unseen := values.notna() & ~values.isin(known)).any():
            levels = columns.text_of(table.column(name))[unseen]
            reason[unseen] = [f"{name} has the level {level!r}, which the fit never saw" for level in levels]
        frame[name] = values.cat.set_categories(known) if name in learnt["text"] else values

    def whole_keys(state: dict[str, Any]) -> dict[Any, Any]:
        return {int(name) if name.isdigit() else name: value for name, value in state.items()}

    spec = formulaic.ModelSpec(
        formula=side.terms,
        output="numpy",
        na_action="ignore",
        transform_state=json.loads(json.dumps(learnt["transforms"]), object_hook=whole_keys),
        encoder_state={
            expr: (Factor.Kind.CATEGORICAL, {"categories": levels}) for expr, levels in learnt["categories"].items()
        },
    )
    usable = frame[reason == ""]
    if not len(usable):
        return np.empty((0, 0)), reason
    with _evaluating():
        matrix = np.asarray(spec.get_model_matrix(_with_whole_levels(usable, side), context=CONTEXT), dtype=float)
    finite = np.isfinite(matrix).all(axis=1)
    reason[usable.index[~finite]] = "a term of the formula is not finite"
    return matrix[finite], reason
