"""Find the table in a file: its header, its rows, and the line that each row came from.

Cells of text files stay text here. `columns.py` decides what each column holds, once the model says what it needs.
"""

import csv
import datetime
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
from bayes_gallery.data.files import open_text, plain_suffix
from bayes_gallery.data.wording import listing

type Row = tuple[int, list[str]]

SPREADSHEETS = {".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"}
TABLES = {".csv", ".tsv", ".tab", ".parquet", ".pq", *SPREADSHEETS}
UNSURE = "?"  # as the decimal mark: doubt 1.234 even in a file whose separator is the comma
ROW_NUMBERS = {"", "unnamed: 0", "rownames"}  # what pandas and R call the index that they save
HEAD_ROWS = 200  # the header is looked for among these
CHUNK_ROWS = 5_000
LOOKS_NUMERIC = re.compile(r"[-+−]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")


def key(name: object) -> str:
    """A name without the differences that people do not mean: case, stray spaces and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", str(name)).casefold().split())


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
    decimal: str | None = None
    blank: list[int] = field(default_factory=list)
    """Lines among the data that hold only separators."""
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
        return self.frame[names[found[0]]]

    def label(self, row: int) -> Any:
        return row if self.labels is None else self.labels[row]

    def rows(self, rows: Sequence[int] | pd.Index) -> str:
        """Rows as a message names them: 'lines 3, 7'."""
        shown = ", ".join(str(self.label(row)) for row in rows[:8])
        return f"{self.unit}{'s' * (len(rows) > 1)} {shown}{', …' * (len(rows) > 8)}"

    def complaint(self, cells: pd.Series, bad: Any, problem: str) -> InputError:
        """An error that names the file, line, column and value of the first bad cell."""
        first = int(np.flatnonzero(np.asarray(bad))[0])
        place = f"{self.name}, {self.rows([cells.index[first]])}, column {str(cells.name)!r}"
        return InputError(f"{place}: {str(cells.iloc[first])[:60]!r} {problem}")


def read_table(source: Any, wanted: Sequence[str] = (), decimal: str | None = None) -> Table:
    """Read a path, a bundled set's name, a DataFrame, a dict of columns or an array.

    `wanted` holds the columns that the model needs. They tell the header from any title above it.
    """
    if decimal not in (None, ".", ",", UNSURE):
        raise InputError(f"decimal must be '.' or ',', not {decimal!r}")
    source = bundled.locate(source)
    table = _from_file(source, wanted) if isinstance(source, Path) else _from_memory(source)
    table.decimal = (table.decimal or decimal) if decimal == UNSURE else (decimal or table.decimal)
    if table.frame.empty:
        raise InputError(f"{table.name} has no rows of data")
    return table


def _from_memory(source: Any) -> Table:
    if isinstance(source, Table):
        return source
    if not isinstance(source, pd.DataFrame | pd.Series | Mapping | np.ndarray | list):
        raise InputError(f"data must be a path, a DataFrame or a dict of columns, not {type(source).__name__}")
    try:
        frame = pd.DataFrame(source)
    except ValueError as error:
        raise InputError(f"the data is not a table: {error}") from None
    labels, frame.index, frame.columns = frame.index, pd.RangeIndex(len(frame)), list(map(str, frame.columns.tolist()))
    return Table(frame, "the data", unit="row", labels=labels)


def _from_file(path: Path, wanted: Sequence[str]) -> Table:
    name, credit = bundled.describe(path)
    if plain_suffix(path) in {".parquet", ".pq"}:
        try:
            frame = pd.read_parquet(path)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot read {path} as Parquet: {error}") from None
        frame = frame.reset_index(drop=not any(frame.index.names)).rename(columns=str)
        return Table(frame.set_axis(frame.index + 1), name, credit, unit="row")
    if plain_suffix(path) in SPREADSHEETS:
        sheet, rows = _sheet_rows(path, wanted)
        frame, blank = _frame(rows, wanted, name, separator="")
        return Table(frame, name, credit, blank=blank, unit="row", decimal=".", notes=[f"Read the sheet {sheet!r}."])
    separator, rows = _text_rows(path)
    frame, blank = _frame(rows, wanted, name, separator)
    return Table(frame, name, credit, blank=blank, separator=separator)


def _text_rows(path: Path) -> tuple[str, Iterator[Row]]:
    import clevercsv

    stream = open_text(path)
    sample = "".join(stream.readlines(8_000)[:40])[:16_000].replace("\0", "")
    stream.seek(0)
    dialect = clevercsv.Sniffer().sniff(sample, delimiters=",;\t|") if sample.strip() else None
    separator = (dialect and dialect.delimiter) or ","
    csv.field_size_limit(2**31 - 1)  # a cell may hold a whole document
    end = "\0end\0"  # a last line of our own: it comes back as a row unless a quote was left open
    reader = csv.reader(itertools.chain(stream, [end]), delimiter=separator, skipinitialspace=True)

    def rows() -> Iterator[Row]:
        line = 1
        with stream:
            for cells in reader:
                if cells == [end]:
                    return
                if cells and cells[-1].endswith(end):
                    raise InputError(f"{path.name}, line {line}: a quotation mark is opened and never closed")
                yield line, cells
                line = reader.line_num + 1

    return separator, rows()


def _sheet_rows(path: Path, wanted: Sequence[str]) -> tuple[str, Iterator[Row]]:
    """The first sheet that has the most of the wanted columns."""
    import python_calamine

    def text(cell: Any) -> str:
        if isinstance(cell, datetime.date):
            return cell.isoformat()
        return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)

    def score(sheet: str) -> tuple[int, bool]:
        head = book.get_sheet_by_name(sheet, load_merged_cells=False).to_python(nrows=HEAD_ROWS)
        return max((_matches(map(text, row), wanted) for row in head), default=0), len(head) > 1

    try:
        book = python_calamine.load_workbook(path)
        sheet = max(book.sheet_names, key=score)
        cells = book.get_sheet_by_name(sheet, load_merged_cells=False).to_python(skip_empty_area=False)
    except (OSError, python_calamine.CalamineError) as error:
        raise InputError(f"cannot read {path} as a spreadsheet: {error}") from None
    return sheet, ((number, [text(cell) for cell in row]) for number, row in enumerate(cells, start=1))


def _matches(cells: Iterable[str], wanted: Sequence[str]) -> int:
    return len({key(name) for name in wanted} & {key(cell) for cell in cells})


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


def _frame(rows: Iterator[Row], wanted: Sequence[str], name: str, separator: str) -> tuple[pd.DataFrame, list[int]]:
    blank = []

    def is_filled(row: Row) -> bool:
        if not (filled := bool("".join(row[1]).strip())) and row[1]:
            blank.append(row[0])
        return filled

    rows = filter(is_filled, rows)
    head = list(itertools.islice(rows, HEAD_ROWS))
    if not head:
        raise InputError(f"{name} is empty")
    position = _header_position(head, wanted, name)
    header = [cell.strip() for cell in head[position][1]]
    width = len(header)

    def fitted(line: int, cells: list[str]) -> list[str]:
        if width == 1:  # one column has no separators: its commas are decimal marks or prose
            return [separator.join(cells).rstrip(separator)]
        if any(cell.strip() for cell in cells[width:]) and not cells[0].startswith("#"):
            raise InputError(
                f"{name}, line {line}: {len(cells)} cells under a header of {width}; "
                f"put quotes round any value that holds a {separator!r}"
            )
        return (cells + [""] * width)[:width]

    def as_frame(chunk: Sequence[Row]) -> pd.DataFrame:
        whole = [cells if len(cells) == width else fitted(line, cells) for line, cells in chunk]
        flat = pa.array(whole, pa.list_(pa.large_string())).values
        columns = {j: pd.array(flat[j::width], dtype="str") for j in range(width)}
        return pd.DataFrame(columns, index=np.array([line for line, _ in chunk]), copy=False)

    chunks = list(map(as_frame, itertools.batched(itertools.chain(head[position + 1 :], rows), CHUNK_ROWS)))
    frame = pd.concat(chunks).set_axis(header, axis=1) if chunks else pd.DataFrame(columns=header)
    last = frame.index[-1] if chunks else 0
    return frame, [line for line in blank if head[position][0] < line < last]
