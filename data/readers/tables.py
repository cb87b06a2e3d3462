"""Find the table in a file: its header, its rows, and the line that each row came from.

Cells of text files stay text here. `columns.py` decides what each column holds, once the model says what it needs.
"""

import io
import itertools
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bayes_gallery.data import bundled
from bayes_gallery.data.errors import InputError
from bayes_gallery.data.readers.delimited import MOST_ROWS, Row, text_rows
from bayes_gallery.data.readers.files import most_unpacked, plain_suffix, read_bytes
from bayes_gallery.data.readers.merges import Merge, stacked_header
from bayes_gallery.data.wording import listing, plural

SPREADSHEETS = {".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"}
PARQUET = {".parquet", ".pq"}
TABLES = {".csv", ".tsv", ".tab", *PARQUET, *SPREADSHEETS}
ROW_NUMBERS = {"", "unnamed: 0", "rownames"}  # what pandas and R call the index that they save
HEAD_ROWS = 200  # the header is looked for among these
CHUNK_ROWS = 5_000
LOOKS_NUMERIC = re.compile(r"[-+−]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")


def key(name: object) -> str:
    """A name without the differences that people do not mean: case, stray spaces and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", str(name)).casefold().split())


def fitted_key(written: Mapping[str, Any], name: str) -> str:
    return name if name in written.get("exact_names", ()) else key(name)


@dataclass(frozen=True)
class Reading:
    """What is known about a table before it is read."""

    decimal: str | None = None
    sheet: str | None = None
    fitted: Mapping[str, Any] | None = None
    """For rows to predict: how the fitted table was written, as its `Table.written` said."""

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"decimal must be '.' or ',', not {self.decimal!r}")
        if not isinstance(self.sheet, str | None):
            raise InputError(f"sheet must be the name of a sheet, not {self.sheet!r}")


@dataclass
class Table:
    frame: pd.DataFrame
    """Indexed by line number for a file, and by position for a DataFrame."""
    name: str
    credit: str = ""
    unit: str = "line"
    labels: pd.Index | None = None
    """A DataFrame's own index."""
    separator: str = ""
    by_hand: bool = False
    """True for a text file or a sheet, where people add titles, totals and footnotes. A DataFrame has none."""
    reading: Reading = field(default_factory=Reading)
    written: dict[str, Any] = field(default_factory=lambda: {"decimal": ".", "units": {}})
    """The decimal mark that was found. By column: under 'units' any sign ('%', '€') or kind of date, under 'marks' the
    file's separator and the column's decimal mark, and under 'zones' any time zone."""
    blank: list[int] = field(default_factory=list)
    """Lines among the data that hold only separators."""
    doubts: dict[str, str] = field(default_factory=dict)
    """For a column that cannot be read with certainty, the error to give if it is used."""
    notes: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    def has(self, name: str) -> bool:
        return any(key(column) == key(name) for column in self.frame.columns)

    def column(self, name: str) -> pd.Series:
        names = self.frame.columns.tolist()
        found = [i for i, column in enumerate(names) if column == name]
        found = found or [i for i, column in enumerate(names) if key(column) == key(name)]
        if not found:
            raise InputError(f"{self.name} has no column {name!r}; it has {listing(filter(None, names), 20)}")
        if len(found) > 1:
            raise InputError(f"{self.name} has {len(found)} columns named {name!r}; rename all but one")
        if names[found[0]] in self.doubts:
            raise InputError(self.doubts[names[found[0]]])
        return self.frame[names[found[0]]]

    def written_key(self, name: str) -> str:
        """A column's key in `written`. Columns that only case tells apart, as t and T, each have their own."""
        if self.reading.fitted is not None:
            return fitted_key(self.reading.fitted, name)
        return name if sum(key(column) == key(name) for column in self.frame.columns) > 1 else key(name)

    def label(self, row: int) -> Any:
        return row if self.labels is None else self.labels[row]

    def rows(self, rows: Sequence[int] | pd.Index) -> str:
        """Rows as a message names them: 'lines 3, 7'."""
        shown = ", ".join(str(self.label(row)) for row in rows[:8])
        return f"{self.unit}{'s' * (len(rows) > 1)} {shown}{', …' * (len(rows) > 8)}"

    def notice(self, text: str) -> None:
        if text not in self.notices:
            self.notices.append(text)

    def complaint(self, cells: pd.Series, bad: Any, problem: str) -> InputError:
        """An error that names the file, line, column and value of the first bad cell."""
        first = int(np.flatnonzero(np.asarray(bad))[0])
        place = f"{self.name}, {self.rows([cells.index[first]])}, column {str(cells.name)!r}"
        return InputError(f"{place}: {str(cells.iloc[first])[:60]!r} {problem}")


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
    table.reading = reading
    if is_workbook(path):
        _fill_from_workbook(table, path, wanted, reading.sheet)
    elif table.by_hand:
        table.unit, (table.separator, rows) = "line", text_rows(path)
        _fill(table, rows, wanted)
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


def _fill_from_workbook(table: Table, path: Path, wanted: Sequence[str], sheet: str | None) -> None:
    """The sheet that is named; or else the first visible one that has the most of the wanted columns."""
    from bayes_gallery.data.readers.sheets import Workbook

    def score(name: str) -> tuple[int, bool]:
        head = book.head(name, HEAD_ROWS)
        return max((_matches(cells, wanted) for _, cells in head), default=0), len(head) > 1

    book = Workbook(path)
    names = book.visible if sheet is None else [name for name in book.names if key(name) == key(sheet)]
    if not names:
        missing = "visible sheet" if sheet is None else f"sheet {sheet!r}"
        raise InputError(f"{table.name} has no {missing}; set sheet to one of {listing(book.names, 20)}")
    scores = {name: score(name) if len(names) > 1 else (0, True) for name in names}
    best, *others = (name for name in names if scores[name] == max(scores.values()))
    table.notes.append(f"Read the sheet {best!r}.")
    if others:
        table.notice(f"Read only the sheet {best!r}, though {listing(others)} would also do; set sheet to choose.")
    rows, merges = book.rows(best)
    _fill(table, rows, wanted, merges)
    _check_merges(table, wanted, merges)


def _check_merges(table: Table, wanted: Sequence[str], merges: Sequence[Merge]) -> None:
    """A label holds for each row that it covers. A number may be one measurement, which must not count twice."""
    frame, keys = table.frame, set(map(key, wanted))
    used = {j for j, name in enumerate(frame.columns) if key(name) in keys}
    covered: dict[int, set[int]] = {}
    for merge in merges:
        for at in range(*frame.index.searchsorted([merge.top, merge.bottom], side="right")):
            if frame.iat[at, merge.left] is not None:
                covered.setdefault(at, set()).add(merge.left)
    for at, merged in sorted(covered.items()):
        repeats = bool(used) and used <= merged and table.reading.fitted is None
        for j in merged:
            if LOOKS_NUMERIC.fullmatch(cell := str(frame.iat[at, j]).strip("$€£%() ")) or (repeats and j in used):
                table.doubts.setdefault(
                    frame.columns[j],
                    f"{table.name}, row {frame.index[at]}, column {frame.columns[j]!r}: the merged cell {cell[:60]!r}"
                    " may count once or for each of its rows; unmerge it, and write it in each row that should count",
                )
    if labelled := sorted(
        at for at, merged in covered.items() if not set(frame.columns[list(merged)]) <= {*table.doubts}
    ):
        table.notes.append(f"Merged labels hold for each row that they cover ({table.rows(frame.index[labelled])}).")


def _texts(cells: Iterable[Any]) -> list[str]:
    return ["" if cell is None else str(cell).strip() for cell in cells]


def _matches(cells: Iterable[Any], wanted: Sequence[str]) -> int:
    return len({key(name) for name in wanted} & set(map(key, _texts(cells))))


def _header_position(head: list[Row], wanted: Sequence[str], name: str) -> int:
    """The first row that has the most wanted names; without any, the row of words above the first full row."""
    matches = [_matches(cells, wanted) for _, cells in head] if wanted else [0]
    if max(matches) > 0:
        return matches.index(max(matches))
    filled = [sum(bool(cell.strip()) for cell in cells) for _, cells in head]
    numeric = [any(LOOKS_NUMERIC.fullmatch(cell.strip()) for cell in cells) for _, cells in head]
    usual = sorted(filled)[len(filled) // 2]
    first_data = next((i for i in range(len(head)) if numeric[i] and filled[i] >= usual), None)
    if first_data is None:
        return next(i for i in range(len(head)) if filled[i] >= usual)
    above = [i for i in range(first_data) if not numeric[i] and len(set(head[i][1])) >= filled[i]]
    if not above:
        raise InputError(f"{name}, line {head[0][0]}: found numbers where the column names should be; add a header")
    return max(reversed(above), key=lambda i: min(filled[i], usual))


def _fill(table: Table, rows: Iterator[Row], wanted: Sequence[str], merges: Sequence[Merge] = ()) -> None:
    name, separator, blank = table.name, table.separator, []

    def is_filled(row: Row) -> bool:
        if not (filled := bool("".join(row[1] if separator else _texts(row[1])).strip())) and row[1]:
            blank.append(row[0])
        return filled

    rows = filter(is_filled, rows)
    head = list(itertools.islice(rows, HEAD_ROWS))
    if not head:
        raise InputError(f"{name} is empty")
    position = _header_position([(line, _texts(cells)) for line, cells in head], wanted, name)
    first, header = head[position][0], _texts(head[position][1])
    width = len(header)
    if position:
        table.notes.append(f"The column names are on {table.unit} {first}, under {plural(position, 'other row')}.")
    if merges:
        first, header = stacked_header({line: _texts(cells) for line, cells in head}, first, merges)
        position = sum(line <= first for line, _ in head) - 1

    def fitted(line: int, cells: list[str]) -> list[str]:
        if width == 1:  # one column has no separators: its commas are decimal marks or prose
            return [separator.join(cells).rstrip(separator)]
        if any(cell.strip() for cell in cells[width:]) and not cells[0].startswith("#"):
            raise InputError(
                f"{name}, line {line}: {len(cells)} cells under a header of {width}; "
                f"put quotes round any value that holds a {separator!r}"
            )
        dittos = any(cell.lstrip(" ").startswith(separator) for cell in cells)
        if dittos and separator.join(cells).count(separator) == width - 1:
            raise InputError(f"{name}, line {line}: two quotation marks make one cell of several; write out each ditto")
        return (cells + [""] * width)[:width]

    def as_frame(chunk: Sequence[Row]) -> pd.DataFrame:
        whole = [cells if len(cells) == width else fitted(line, cells) for line, cells in chunk]
        index = np.array([line for line, _ in chunk])
        if not separator:
            return pd.DataFrame(whole, index, dtype=object)
        flat = pa.array(whole, pa.list_(pa.large_string())).values
        return pd.DataFrame({j: pd.array(flat[j::width], dtype="str") for j in range(width)}, index, copy=False)

    chunks = list(map(as_frame, itertools.batched(itertools.chain(head[position + 1 :], rows), CHUNK_ROWS)))
    table.frame = pd.concat(chunks).set_axis(header, axis=1) if chunks else pd.DataFrame(columns=header)
    last = table.frame.index[-1] if chunks else 0
    if not separator and last - first < 2 * len(table.frame):  # a sheet's blank rows are the gaps in its numbering
        blank = sorted(set(range(first + 1, last)) - set(table.frame.index))
    table.blank = [line for line in blank if first < line < last]
