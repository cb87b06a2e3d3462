"""The numeric columns of a table, for the models that have no formula."""

import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.readers import columns, dates, new_rows, observations
from bayes_gallery.data.readers.sources import read_table
from bayes_gallery.data.readers.tables import ROW_NUMBERS, Reading, Table, key
from bayes_gallery.data.wording import listing

LABELS = re.compile(r"(.*[ _.])?id|index|row|no|#|year|yr")
"""Names of columns that hold numbers, but say which row it is and not what it is like."""
FEW_VALUES = 5


def read_features(
    data: Any, names: str | Sequence[str] | None, reading: Reading | None = None
) -> tuple[Table, pd.DataFrame]:
    """The complete rows of the named columns, or of every column of measurements."""
    if isinstance(names, str):
        names = [name.strip() for name in names.split(",")]
    if names is not None and not (isinstance(names, Sequence | pd.Index) and len(names)):
        raise InputError(f"columns must be a list of column names, not {names!r}")
    wanted = [] if names is None else [str(name) for name in names]
    table = read_table(data, wanted, reading)
    observations.drop_annotations(table)
    return table, complete_features(table, wanted)


def complete_features(table: Table, wanted: Sequence[str]) -> pd.DataFrame:
    if len({table.column(name).name for name in wanted}) < len(wanted):
        raise InputError(f"columns names one column twice: {listing(wanted)}")
    read = {name: dates.measurements(table, name) for name in wanted} or _every_measurement(table)
    frame = observations.complete_rows(table, read)
    for name, values in frame.items():
        if values.min() == values.max():
            raise InputError(f"{table.name}: {name!r} does not vary; name the columns to use")
    return frame


def _every_measurement(table: Table) -> dict[str, pd.Series]:
    names = [name for name in table.frame.columns if key(name) not in ROW_NUMBERS and not LABELS.fullmatch(key(name))]
    names = [name for name in names if not dates.holds_dates(table, name) and columns.holds_numbers(table, name)]
    read = {name: columns.numbers(table, name, "; mend it, or name the columns to use") for name in names}
    read = {name: values for name, values in read.items() if values.notna().any()}
    if not read:
        raise InputError(f"{table.name} has no numeric column of measurements; name the columns to use")
    if unused := [name for name in table.frame.columns if name and name not in read]:
        table.notices.append(f"Did not use {listing(unused)}: not measurements. Name the columns to choose others.")
    few = [name for name, values in read.items() if values.head(1_000).nunique() <= FEW_VALUES >= values.nunique()]
    if few and len(read) > 1 and len(table.frame) > 4 * FEW_VALUES:
        table.notices.append(
            f"Used {listing(few)}, with at most {FEW_VALUES} different values, on which groups tend to split. If that"
            " is a code and not a measurement, name the columns without it."
        )
    return read


def new_features(data: Any, names: Sequence[str], reading: Reading) -> tuple[Table, pd.DataFrame]:
    """The same columns of rows to predict, with NaN where a value is missing."""
    table = new_rows.read_new(data, names, reading)
    return table, pd.DataFrame({name: new_rows.measurements(table, name)[0] for name in names})
