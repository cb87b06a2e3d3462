"""The rows of a CSV or TSV file, each with its line number."""

import csv
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.files import decoded, read_bytes

type Row = tuple[int, list[Any]]

MOST_ROWS = 20_000_000
QUOTED_CELL = re.compile(r'(?<![^,;\t|\n ])"(?:[^"]+|"")*+(?:"|\Z)')
LAST_LINE = "\0end\0"  # a line of our own: it comes back as a row unless a quote was left open


def _separator(start: str) -> str:
    """What is in quotes is left out of the sample, because one cell may be longer than all of it."""
    import clevercsv

    lines = QUOTED_CELL.sub('"x"', start).splitlines(keepends=True)
    sample = "".join(lines[:40])[:16_000].replace("\0", "")
    dialect = clevercsv.Sniffer().sniff(sample, delimiters=",;\t|") if sample.strip() else None
    return (dialect and dialect.delimiter) or ","


def _swallows_rows(cells: list[str], separator: str, first_cells: set[str]) -> bool:
    """True if the lines of one record each look like a row: as wide as it, and with a first cell like the others'."""
    lines = separator.join(cells).split("\n")
    starts = [line.partition(separator)[0] for line in lines[1:]]
    alike = separator == "\t" or all(start in first_cells or (start + cells[0]).isdigit() for start in starts)
    return alike and all(line.count(separator) == len(cells) - 1 > 0 for line in lines)


def text_rows(path: Path) -> tuple[str, Iterator[Row]]:
    """The separator, and the rows."""
    raw = read_bytes(path)
    if raw.count(b"\n") > MOST_ROWS or (b"\n" not in raw and raw.count(b"\r") > MOST_ROWS):
        raise InputError(f"{path.name} is past the limit of {MOST_ROWS:,} lines; use a sample of its rows")
    stream = decoded(raw, path)
    separator = _separator(stream.read(2**18))
    stream.seek(0)
    csv.field_size_limit(2**31 - 1)  # a cell may hold a whole document
    reader = csv.reader(itertools.chain(stream, [LAST_LINE]), delimiter=separator, skipinitialspace=True)

    def rows() -> Iterator[Row]:
        line, first_cells, long_rows = 1, set(), []
        with stream:
            for cells in reader:
                if cells == [LAST_LINE]:
                    break
                if cells and cells[-1].endswith(LAST_LINE):
                    raise InputError(f"{path.name}, line {line}: a quotation mark is opened and never closed")
                if reader.line_num > line:
                    long_rows.append((line, reader.line_num, cells))
                if cells and line < 1_000:
                    first_cells.add(cells[0])
                yield line, cells
                line = reader.line_num + 1
        for first, last, cells in long_rows:
            if _swallows_rows(cells, separator, first_cells):
                raise InputError(
                    f"{path.name}, line {first}: a quotation mark opens a cell that runs to line {last}, but those"
                    " lines look like rows; remove the mark, or if they are one cell save the table as a workbook"
                )

    return separator, rows()
