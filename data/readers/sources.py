"""Read a table from a text file, a workbook, a Parquet file or memory."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bayes_gallery.data import bundled
from bayes_gallery.data.errors import InputError
from bayes_gallery.data.readers.delimited import MOST_ROWS, text_rows
from bayes_gallery.data.readers.files import most_unpacked, plain_suffix, read_bytes
from bayes_gallery.data.readers.sheets import fill_from_workbook
from bayes_gallery.data.readers.tables import Reading, Table, fill

SPREADSHEETS = {".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"}
PARQUET = {".parquet", ".pq"}
TABLES = {".csv", ".tsv", ".tab", *PARQUET, *SPREADSHEETS}


def read_table(source: Any, wanted: Sequence[str] = (), reading: Reading | None = None) -> Table:
    """Read a path, a bundled set's name, a data frame, a dict of columns or an array.

    `wanted` holds the columns that the model needs. They tell the header from any title above it.
    """
    if isinstance(source, Table):
        return source
    source, reading = bundled.locate(source), reading or Reading()
    table = _from_file(source, wanted, reading) if isinstance(source, Path) else _from_memory(source)
    table.reading = reading
    if table.frame.empty:
        raise InputError(f"{table.name} has no rows of data")
    return table


def is_workbook(source: Any) -> bool:
    return isinstance(source, str | Path) and plain_suffix(Path(source)) in SPREADSHEETS


def _from_arrow(table: pa.Table) -> pd.DataFrame:
    """Long whole numbers keep every digit, even beside a blank."""
    return table.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}.get)


def _from_memory(source: Any) -> Table:
    from_pandas = isinstance(source, pd.DataFrame | pd.Series | Mapping | np.ndarray | list)
    if not from_pandas and not hasattr(source, "__arrow_c_stream__"):  # which polars and Arrow have
        raise InputError(f"data must be a path, a data frame or a dict of columns, not {type(source).__name__}")
    try:
        frame = pd.DataFrame(source) if from_pandas else _from_arrow(pa.table(source))
    except (ValueError, TypeError, pa.ArrowException) as error:
        raise InputError(f"the data is not a table: {error}") from None
    labels, frame.index, frame.columns = frame.index, pd.RangeIndex(len(frame)), list(map(str, frame.columns.tolist()))
    return Table(frame, "the data", unit="row", labels=labels)


def _from_file(path: Path, wanted: Sequence[str], reading: Reading) -> Table:
    table = Table(pd.DataFrame(), *bundled.describe(path), unit="row", by_hand=plain_suffix(path) not in PARQUET)
    if is_workbook(path):
        fill_from_workbook(table, path, wanted, reading)
    elif table.by_hand:
        table.unit, (table.separator, rows) = "line", text_rows(path)
        fill(table, rows, wanted)
    else:
        table.frame = _parquet_frame(path)
    return table


def _parquet_frame(path: Path) -> pd.DataFrame:
    from pyarrow import parquet

    raw = read_bytes(path)
    try:
        file = parquet.ParquetFile(io.BytesIO(raw))
        rows, width = file.metadata.num_rows, file.metadata.num_columns
        if rows > MOST_ROWS or rows * width > most_unpacked(len(raw)) // 2:
            raise InputError(f"{path.name} has {rows:,} rows of {width:,} columns, too many to read; use a sample")
        frame = _from_arrow(file.read())
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"cannot read {path} as Parquet: {error}") from None
    frame = frame.reset_index(drop=not any(frame.index.names)).rename(columns=str)
    return frame.set_axis(frame.index + 1)
