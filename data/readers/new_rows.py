"""Read rows to predict as the fitted rows were read."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.readers import columns, dates, levels
from bayes_gallery.data.readers.tables import Reading, Table, key, lookalikes, read_table

ROUGHLY_A_NUMBER = "[-+−–('$€£¥₹ ]*[.,]?[0-9][0-9.,'’ \u00a0\u202f\u2009]*(?:e[-+]?[0-9]+)?[$€£¥₹%) ]*"


def how_written(table: Table, names: Iterable[str]) -> dict[str, Any]:
    """For a recipe. New rows must spell the `exact_names` as they are."""
    return table.written | {"exact_names": lookalikes(names, table.frame.columns)}


def read_new(data: Any, names: Sequence[str], reading: Reading) -> Table:
    table = read_table(data, names, reading)
    for name in (reading.fitted or {}).get("exact_names", ()):
        if name in names and name not in table.frame.columns:
            found = table.column(name).name
            raise InputError(
                f"{table.name} has no column {name!r}, and {found!r} cannot stand for it, because the fitted data had"
                f" columns whose names differ only in that way; add {name!r}, or rename {found!r} if it is the same"
            )
    return table


def with_column(table: Table, cells: pd.Series) -> Table:
    """The table with other cells in one column. It shares its notes and notices with the original."""
    frame = table.frame.copy(deep=False)
    frame[cells.name] = cells
    return replace(table, frame=frame)


def _is_of_release_0_1(table: Table) -> bool:
    """Such a fit keeps the rules that its own rows were read by, or its coefficients would mean something else."""
    return (table.reading.fitted or {}).get("cell_rule") == 1


def _as_release_0_1_read(table: Table, cells: pd.Series) -> pd.Series:
    """Among numbers, 'none' was missing and 21- was -21."""
    text = columns.text_of(cells)
    read = text.mask(text.str.lower() == "none", "").str.replace(r"^(\D?\s*[\d.,]+\s*\D?)-$", r"-\1", regex=True)
    if not (changed := read != text).any():
        return cells
    for before, after in list(dict(zip(text[changed], read[changed], strict=True)).items())[:3]:
        table.notice(f"In {cells.name!r}, {before!r} is read as {after or 'missing'}, as when this fit was made.")
    return cells.astype(object).mask(changed, read)


def measurements(table: Table, name: str, are_levels: bool = False) -> tuple[pd.Series, np.ndarray]:
    """A column that was fitted as numbers; and, if those `are_levels`, which rows hold words and so a new level."""
    cells, unseen = table.column(name), np.zeros(len(table.frame), dtype=bool)
    if cells.dtype.kind in "OU" and not dates.holds_dates(table, name):
        if _is_of_release_0_1(table):
            cells = _as_release_0_1_read(table, cells)
        if are_levels:
            words = columns.text_of(cells).str.lower()
            is_read = words.isin([*columns.NO_NUMBER, "true", "false"]) | words.str.fullmatch(ROUGHLY_A_NUMBER)
            unseen = ~is_read.to_numpy(bool)
            cells = cells.mask(unseen)
        table = with_column(table, cells)
    return dates.measurements(table, name), unseen


def _without_trailing_zeros(text: str) -> str:
    """Pandas writes each date or duration of a column as finely as the finest needs."""
    text = re.sub(r"(:\d\d)(?:\.0+|(\.\d*[1-9])0*)(?=$|[-+])", r"\1\2", text)
    return re.sub(r"(?<=[\ds])[ T]00:00(:00)?$", "", text)


def categories(table: Table, name: str, known: Sequence[str]) -> tuple[pd.Series, np.ndarray]:
    """A column in the fitted levels, and which rows hold a level that the fit never saw."""

    def loosely(text: str) -> str:
        text = _without_trailing_zeros(text)
        return key(text).removesuffix(".") if _is_of_release_0_1(table) else text

    values, unseen = levels.known_categories(table, name, known)
    if unseen.any():
        alike = {loosely(level): level for level in reversed(known)}
        text = columns.text_of(table.column(name))[unseen]
        meant = {cell: levels.same_boolean(cell, known) or alike.get(loosely(cell)) for cell in text.unique()}
        values[unseen] = text.map(meant).to_numpy(object)
    return values, (unseen & values.isna()).to_numpy(bool)
