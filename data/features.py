"""The numeric columns of a table, for the models that have no formula."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from bayes_gallery.data import columns, observations
from bayes_gallery.data.errors import InputError
from bayes_gallery.data.tables import ROW_NUMBERS, Table, key, read_table
from bayes_gallery.data.wording import listing

IDENTIFIERS = {*ROW_NUMBERS, "id", "index", "row", "no", "#"}


def read_features(
    data: Any, names: str | Sequence[str] | None, decimal: str | None = None
) -> tuple[Table, pd.DataFrame]:
    """The complete rows of the named columns, or of every numeric column."""
    if isinstance(names, str):
        names = [name.strip() for name in names.split(",")]
    if names is not None and not (isinstance(names, Sequence | pd.Index) and len(names)):
        raise InputError(f"columns must be a list of column names, not {names!r}")
    wanted = [] if names is None else [str(name) for name in names]
    table = read_table(data, wanted, decimal)
    observations.drop_furniture(table)
    if len({key(name) for name in wanted}) < len(set(wanted)) or len(set(wanted)) < len(wanted):
        raise InputError(f"columns names one column twice: {listing(wanted)}")
    hint = "" if wanted else "; mend it, or name the columns to use"
    read = {name: columns.numbers(table, name, hint) for name in wanted or _numeric_columns(table)}
    if not wanted:
        read = {name: values for name, values in read.items() if values.notna().any()}
        if unused := [name for name in table.frame.columns if name and name not in read]:
            table.notices.append(f"Did not use {listing(unused)}: not measurements. Name the columns to choose others.")
    if not read:
        raise InputError(f"{table.name} has no numeric column")
    frame = observations.complete_rows(table, read)
    for name, values in frame.items():
        if values.min() == values.max():
            raise InputError(f"{table.name}: {name!r} does not vary; name the columns to use")
    return table, frame


def _numeric_columns(table: Table) -> list[str]:
    names = [name for name in table.frame.columns if key(name) not in IDENTIFIERS]
    return [name for name in names if columns.holds_numbers(table, name)]
