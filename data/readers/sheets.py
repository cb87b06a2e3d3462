"""The table in a workbook. Numbers stay numbers, a blank is None, and all else becomes text."""

import datetime
import io
import itertools
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import python_calamine

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.readers.delimited import Row
from bayes_gallery.data.readers.files import most_unpacked, plain_suffix, read_bytes
from bayes_gallery.data.readers.headers import LOOKS_NUMERIC, Merge
from bayes_gallery.data.readers.tables import HEAD_ROWS, Reading, Table, count_matches, fill, key
from bayes_gallery.data.wording import listing

MOST_EMPTY_CELLS = 8_000_000  # calamine sets aside 32 bytes for every cell of a sheet's range, used or not
ERRORS = (OSError, KeyError, zipfile.BadZipFile, zlib.error, ElementTree.ParseError, python_calamine.CalamineError)
RANGE = re.compile(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"')
FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})(\d{1,7})"[^<>]*+><(?:\w+:)?(?:v|is|f)\b')
ROW_START = re.compile(rb'<((?:\w+:)?)row [^<>]*?\br="(\d{1,7})"')


def _parts(archive: zipfile.ZipFile) -> dict[str, str]:
    """Where in an .xlsx file each sheet is kept."""
    if "xl/workbook.xml" not in archive.namelist():
        return {}
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): "xl/" + link.get("Target", "").removeprefix("/").removeprefix("xl/") for link in links}
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind("{*}sheets/{*}sheet")
    return {
        sheet.get("name", ""): targets[link]
        for sheet in sheets
        for attribute, link in sheet.items()
        if attribute.endswith("}id")
    }


def _far_corner(archive: zipfile.ZipFile, part: str) -> str | None:
    """The last column and row that hold a value, as in XFD1048576, if the sheet is too vast and empty to load."""

    def if_vast(cells: Iterable[re.Match[bytes]]) -> str | None:
        column, row = b"", 0
        for cell in cells:
            column, row = max(column, cell[1], key=lambda name: (len(name), name)), max(row, int(cell[2]))
        width = sum((letter - 64) * 26**i for i, letter in enumerate(column[::-1]))
        vast = width * row > max(MOST_EMPTY_CELLS, archive.getinfo(part).file_size)
        return f"{column.decode()}{row}" if vast else None

    with archive.open(part) as stream:
        declared = RANGE.search(stream.read(4_096))  # this takes in cells that are only coloured
    return None if declared and not if_vast([declared]) else if_vast(FILLED_CELL.finditer(archive.read(part)))


def _cut_short(archive: zipfile.ZipFile, part: str, rows: int) -> io.BytesIO:
    """A copy of the workbook in which one sheet has only its first rows."""
    xml, copy = archive.read(part), io.BytesIO()
    if cut := next((start for start in ROW_START.finditer(xml) if int(start[2]) > rows), None):
        xml = xml[: cut.start()] + b"</%bsheetData></%bworksheet>" % (cut[1], cut[1])
    with zipfile.ZipFile(copy, "w") as new:
        for name in archive.namelist():
            new.writestr(name, xml if name == part else b"" if "worksheets/" in name else archive.read(name))
    return io.BytesIO(copy.getvalue())


def _value(cell: Any) -> Any:
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() and abs(cell) < 1e15 else cell
    if isinstance(cell, datetime.date):
        return cell.isoformat()
    return cell if type(cell) is int else str(cell) or None


def _rows(sheet: python_calamine.CalamineSheet, merges: Sequence[Merge]) -> Iterator[Row]:
    """Those that have a value of their own, each with the values of the cells that are merged down into it."""
    starting: dict[int, list[Merge]] = {}
    for merge in merges:
        starting.setdefault(merge.top, []).append(merge)
    carried: dict[Merge, Any] = {}
    for line, stored in enumerate(sheet.iter_rows() if sheet.start else (), start=1):
        if stored.count("") < len(stored):
            cells = list(map(_value, stored))
            carried = {merge: value for merge, value in carried.items() if merge.bottom >= line}
            for merge, value in carried.items():
                cells[merge.left] = value
            carried |= {merge: cells[merge.left] for merge in starting.get(line, ())}
            yield line, cells


class Workbook:
    def __init__(self, path: Path) -> None:
        self.path, raw = path, read_bytes(path)
        try:
            self.archive = zipfile.ZipFile(io.BytesIO(raw)) if raw.startswith(b"PK") else None
            if self.archive and sum(part.file_size for part in self.archive.infolist()) > most_unpacked(len(raw)):
                raise InputError(f"{path} unpacks to more than {most_unpacked(len(raw)) // 2**20:,} MB; save it as CSV")
            self.book = python_calamine.load_workbook(io.BytesIO(raw))
            self.parts = _parts(self.archive) if self.archive else {}
        except ERRORS as error:
            raise InputError(f"cannot read {path} as a spreadsheet: {error}") from None
        sheets = [each for each in self.book.sheets_metadata if each.typ == python_calamine.SheetTypeEnum.WorkSheet]
        self.names = [each.name for each in sheets]
        self.visible = [each.name for each in sheets if each.visible == python_calamine.SheetVisibleEnum.Visible]

    def _sheet(self, name: str, first_rows: int | None) -> python_calamine.CalamineSheet:
        book = self.book
        try:
            if self.archive and name in self.parts and (corner := _far_corner(self.archive, self.parts[name])):
                if first_rows is None:
                    raise InputError(
                        f"the sheet {name!r} of {self.path.name} reaches cell {corner} and is nearly all empty; delete"
                        " the rows and columns beyond the table, or copy the table to a new sheet"
                    )
                book = python_calamine.load_workbook(_cut_short(self.archive, self.parts[name], first_rows))
            return book.get_sheet_by_name(name, load_merged_cells=plain_suffix(self.path) != ".ods")
        except ERRORS as error:
            raise InputError(f"cannot read the sheet {name!r} of {self.path}: {error}") from None

    def rows(self, name: str, first_rows: int | None = None) -> tuple[Iterator[Row], list[Merge]]:
        """The first rows can be had even of a sheet that is too vast to load."""
        sheet = self._sheet(name, first_rows)
        first = (sheet.start or (0, 0))[1]
        ranges = [] if plain_suffix(self.path) == ".ods" else sheet.merged_cell_ranges
        merges = [Merge(top + 1, bottom + 1, left - first, right - first) for (top, left), (bottom, right) in ranges]
        merges = [merge for merge in merges if 0 <= merge.left < sheet.width]
        return itertools.islice(_rows(sheet, merges), first_rows), merges


def fill_from_workbook(table: Table, path: Path, wanted: Sequence[str], reading: Reading) -> None:
    """The sheet that is named; or else the first visible one that has the most of the wanted columns."""

    def score(name: str) -> tuple[int, bool]:
        head = list(book.rows(name, HEAD_ROWS)[0])
        return max((count_matches(cells, wanted) for _, cells in head), default=0), len(head) > 1

    book, sheet = Workbook(path), reading.sheet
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
    fill(table, rows, wanted, merges)
    _check_merges(table, wanted, merges, fitting=reading.fitted is None)


def _check_merges(table: Table, wanted: Sequence[str], merges: Sequence[Merge], fitting: bool) -> None:
    """A label holds for each row that it covers. A number may be one measurement, which must not count twice."""
    frame, keys = table.frame, set(map(key, wanted))
    used = {j for j, name in enumerate(frame.columns) if key(name) in keys}
    covered: dict[int, set[int]] = {}
    for merge in merges:
        for at in range(*frame.index.searchsorted([merge.top, merge.bottom], side="right")):
            if frame.iat[at, merge.left] is not None:
                covered.setdefault(at, set()).add(merge.left)
    for at, merged in sorted(covered.items()):
        repeats = bool(used) and used <= merged and fitting
        for j in merged:
            if LOOKS_NUMERIC.fullmatch(cell := str(frame.iat[at, j]).strip("$€£%() ")) or (repeats and j in used):
                table.column_errors.setdefault(
                    frame.columns[j],
                    f"{table.name}, row {frame.index[at]}, column {frame.columns[j]!r}: the merged cell {cell[:60]!r}"
                    " may count once or for each of its rows; unmerge it, and write it in each row that should count",
                )
    readable = {j for j, name in enumerate(frame.columns) if name not in table.column_errors}
    if labelled := sorted(at for at, merged in covered.items() if merged & readable):
        table.notes.append(f"Merged labels hold for each row that they cover ({table.rows(frame.index[labelled])}).")
