"""The rows of a workbook's sheets. Numbers stay numbers, a blank is None, and all else becomes text."""

import datetime
import io
import itertools
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import python_calamine

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.readers.delimited import Row
from bayes_gallery.data.readers.files import most_unpacked, plain_suffix, read_bytes
from bayes_gallery.data.readers.merges import Merge, filled_down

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


def _rows(sheet: python_calamine.CalamineSheet) -> Iterator[Row]:
    """Those that have a value of their own. A row that lies wholly under merged cells has none."""
    for line, cells in enumerate(sheet.iter_rows() if sheet.start else (), start=1):
        if cells.count("") < len(cells):
            yield line, list(map(_value, cells))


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

    def _sheet(self, name: str, first_rows: int | None = None) -> python_calamine.CalamineSheet:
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

    def head(self, name: str, count: int) -> list[Row]:
        """The first rows of a sheet, even of one that is too vast to load."""
        return list(itertools.islice(self._read(self._sheet(name, count))[0], count))

    def rows(self, name: str) -> tuple[Iterator[Row], list[Merge]]:
        return self._read(self._sheet(name))

    def _read(self, sheet: python_calamine.CalamineSheet) -> tuple[Iterator[Row], list[Merge]]:
        first = (sheet.start or (0, 0))[1]
        ranges = [] if plain_suffix(self.path) == ".ods" else sheet.merged_cell_ranges
        merges = [Merge(top + 1, bottom + 1, left - first, right - first) for (top, left), (bottom, right) in ranges]
        merges = [merge for merge in merges if 0 <= merge.left < sheet.width]
        return filled_down(_rows(sheet), merges), merges
