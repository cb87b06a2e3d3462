"""Find the table in a file: its header, its rows, and the line that each row came from.

Cells of text files stay text here. `columns.py` decides what each column holds, once the model says what it needs.
"""

import itertools
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.readers import headers
from bayes_gallery.data.readers.delimited import Row, text_frame
from bayes_gallery.data.wording import listing, plural

ROW_NUMBERS = {"", "unnamed: 0", "rownames"}  # what pandas and R call the index that they save
HEAD_ROWS = 200  # the header is looked for among these
CHUNK_ROWS = 5_000


def key(name: object) -> str:
    """A name without the differences that people do not mean: case, stray spaces and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", str(name)).casefold().split())


def positions(name: str, names: Sequence[str]) -> list[int]:
    """Where the name is: as it is spelt, or failing that by its key."""
    exact = [i for i, each in enumerate(names) if each == name]
    return exact or [i for i, each in enumerate(names) if key(each) == key(name)]


def lookalikes(names: Iterable[str], among: Iterable[str]) -> list[str]:
    """The names that only case or spacing tells from another, as t from T."""
    counts = Counter(map(key, among))
    return [name for name in names if counts[key(name)] > 1]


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
    column_errors: dict[str, str] = field(default_factory=dict)
    """For a column that cannot be read with certainty, the error to give if it is used."""
    notes: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    def has(self, name: str) -> bool:
        return any(key(column) == key(name) for column in self.frame.columns)

    def column(self, name: str) -> pd.Series:
        names = self.frame.columns.tolist()
        if not (found := positions(name, names)):
            raise InputError(f"{self.name} has no column {name!r}; it has {listing(filter(None, names), 20)}")
        if len(found) > 1:
            raise InputError(f"{self.name} has {len(found)} columns named {name!r}; rename all but one")
        if names[found[0]] in self.column_errors:
            raise InputError(self.column_errors[names[found[0]]])
        return self.frame[names[found[0]]]

    def written_key(self, name: str) -> str:
        """A column's key in `written`. Columns that only case tells apart, as t and T, each have their own."""
        if self.reading.fitted is not None:
            return fitted_key(self.reading.fitted, name)
        return name if lookalikes([name], self.frame.columns) else key(name)

    def rows(self, rows: Sequence[int] | pd.Index) -> str:
        """Rows as a message names them: 'lines 3, 7'."""
        shown = ", ".join(str(row if self.labels is None else self.labels[row]) for row in rows[:8])
        return f"{self.unit}{'s' * (len(rows) > 1)} {shown}{', …' * (len(rows) > 8)}"

    def notice(self, text: str) -> None:
        if text not in self.notices:
            self.notices.append(text)

    def complaint(self, cells: pd.Series, bad: Any, problem: str) -> InputError:
        """An error that names the file, line, column and value of the first bad cell."""
        first = int(np.flatnonzero(np.asarray(bad))[0])
        place = f"{self.name}, {self.rows([cells.index[first]])}, column {str(cells.name)!r}"
        return InputError(f"{place}: {str(cells.iloc[first])[:60]!r} {problem}")


def count_matches(cells: Iterable[Any], wanted: Sequence[str]) -> int:
    return len({key(name) for name in wanted} & set(map(key, headers.texts(cells))))


def fill(table: Table, rows: Iterator[Row], wanted: Sequence[str], merges: Sequence[headers.Merge] = ()) -> None:
    """Give the table the rows that lie under the header, of a text file or of a sheet."""
    separator, blank = table.separator, []

    def is_filled(row: Row) -> bool:
        if not (filled := bool("".join(row[1] if separator else headers.texts(row[1])).strip())) and row[1]:
            blank.append(row[0])
        return filled

    def as_frame(chunk: Sequence[Row]) -> pd.DataFrame:
        if separator:
            return text_frame(chunk, len(header), separator, table.name)
        return pd.DataFrame([cells for _, cells in chunk], [line for line, _ in chunk], dtype=object)

    rows = filter(is_filled, rows)
    if not (head := list(itertools.islice(rows, HEAD_ROWS))):
        raise InputError(f"{table.name} is empty")
    texts = [(line, headers.texts(cells)) for line, cells in head]
    matches = [count_matches(cells, wanted) for _, cells in head] if wanted else [0]
    position = matches.index(max(matches)) if any(matches) else headers.likeliest_position(texts, table.name)
    first, header = texts[position]
    if position:
        table.notes.append(f"The column names are on {table.unit} {first}, under {plural(position, 'other row')}.")
    if merges:
        first, header = headers.stacked(dict(texts), first, merges)
    body = itertools.chain((row for row in head if row[0] > first), rows)
    chunks = list(map(as_frame, itertools.batched(body, CHUNK_ROWS, strict=False)))
    table.frame = pd.concat(chunks).set_axis(header, axis=1) if chunks else pd.DataFrame(columns=header)
    last = table.frame.index[-1] if chunks else 0
    if not separator and last - first < 2 * len(table.frame):  # a sheet's blank rows are the gaps in its numbering
        blank = sorted(set(range(first + 1, last)) - set(table.frame.index))
    table.blank = [line for line in blank if first < line < last]
