"""The rows of a CSV or TSV file, each with its line number."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.readers.files import decoded, read_bytes

type Row = tuple[int, list[Any]]
type LongRow = tuple[int, int, list[str]]
"""The first and last lines of a record, and its cells."""

MOST_ROWS = 20_000_000
SAMPLE_LINES = 1_000
QUOTED_CELL = re.compile(r'(?<![^,;\t|\n ])"(?:[^"]+|"")*+(?:"|\Z)')
LAST_LINE = "\0end\0"  # a line of our own: it comes back as a row unless a quote was left open


def _separator(start: str) -> str:
    """What is in quotes is left out of the sample, because one cell may be longer than all of it."""
    import clevercsv

    lines = QUOTED_CELL.sub('"x"', start).splitlines(keepends=True)
    sample = "".join(lines[:40])[:16_000].replace("\0", "")
    dialect = clevercsv.Sniffer().sniff(sample, delimiters=",;\t|") if sample.strip() else None
    return (dialect and dialect.delimiter) or ","


def _is_well_quoted(lines: list[str], separator: str) -> bool:
    """False if a quotation closes in the middle of a cell, which no program writes."""
    tidy = [re.sub(rf'" +(?=[{separator}]|$)', '"', line) for line in lines]
    try:
        list(csv.reader(tidy, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return False
    return True


def _looks_like_rows(cells: list[str], separator: str, width: int, padded: bool) -> bool:
    """True if each line of one record has about a row's separators. Prose has a space after them, and rows do not."""
    prose = "" if padded else r"(?!\s)" if width == 2 and separator != "\t" else "(?! )"
    quoted = [cell for cell in cells if "\n" in cell]
    extra = len(cells) - width + sum(len(re.findall(f"[{separator}]{prose}", cell)) for cell in quoted)
    expected = (width - 1) * sum(len(re.findall(r"\n+", cell)) for cell in quoted)
    return abs(extra - expected) < expected / 2


def _refuse_stray_quotes(path: Path, lines: list[str], long_rows: list[LongRow], separator: str, width: int) -> None:
    """Two stray or ditto marks make one cell of all the rows between them."""
    inside = {at for first, last, _ in long_rows[:SAMPLE_LINES] for at in range(first - 1, last)}
    padded = any(
        f"{separator} " in line and line.count(separator) == width - 1
        for at, line in enumerate(lines[:SAMPLE_LINES])
        if at not in inside
    )
    suspects = [row for row in long_rows if _looks_like_rows(row[2], separator, width, padded)]
    if 10 * len(suspects) < len(long_rows):  # among many cells of several lines, a few look like rows by chance
        suspects = []
    suspects += [row for row in long_rows if not _is_well_quoted(lines[row[0] - 1 : row[1]], separator)]
    if suspects:
        first, last, _ = min(suspects)
        raise InputError(
            f"{path.name}, line {first}: a quotation mark opens a cell that runs to line {last}, but those lines look"
            " like rows; remove a stray mark, write out a ditto, or if they are one cell save the table as a workbook"
        )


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
        line, widths, long_rows = 1, Counter[int](), []
        with stream:
            for cells in reader:
                if cells == [LAST_LINE]:
                    break
                if cells and cells[-1].endswith(LAST_LINE):
                    raise InputError(
                        f"{path.name}, line {line}: a quotation mark is opened and never closed; remove a stray mark,"
                        " or write out a ditto"
                    )
                if reader.line_num > line:
                    long_rows.append((line, reader.line_num, cells))
                if line < SAMPLE_LINES and len(cells) > 1:
                    widths[len(cells)] += 1
                yield line, cells
                line = reader.line_num + 1
            if long_rows:
                stream.seek(0)
                lines = list(itertools.islice(stream, max(long_rows[-1][1], SAMPLE_LINES)))
                width = max(widths, key=lambda width: (widths[width], width), default=1)
                _refuse_stray_quotes(path, lines, long_rows, separator, width)

    return separator, rows()


def text_frame(rows: Sequence[Row], width: int, separator: str, name: str) -> pd.DataFrame:
    """Columns of text, indexed by line number."""

    def resized(line: int, cells: list[str]) -> list[str]:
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

    whole = [cells if len(cells) == width else resized(line, cells) for line, cells in rows]
    flat, lines = pa.array(whole, pa.list_(pa.large_string())).values, np.array([line for line, _ in rows])
    return pd.DataFrame({j: pd.array(flat[j::width], dtype="str") for j in range(width)}, lines, copy=False)
