"""The rows of a workbook's sheets. Numbers stay numbers, a blank is None, and all else becomes text."""

import datetime
import io
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import python_calamine

from bayes_gallery.data.delimited import Row
from bayes_gallery.data.errors import InputError
from bayes_gallery.data.files import most_unpacked, plain_suffix, read_bytes

MOST_EMPTY_CELLS = 8_000_000  # calamine sets aside 32 bytes for every cell of a sheet's range, used or not
ERRORS = (OSError, zipfile.BadZipFile, python_calamine.CalamineError)


def _refuse_if_vast(raw: bytes, path: Path) -> None:
    with zipfile.ZipFile(io.BytesIO(raw)) as archive:
        if sum(part.file_size for part in archive.infolist()) > most_unpacked(len(raw)):
            raise InputError(f"{path} unpacks to more than {most_unpacked(len(raw)) // 2**20:,} MB; save it as CSV")
        for part in (part for part in archive.infolist() if part.filename.startswith("xl/worksheets/")):
            with archive.open(part) as stream:
                corner = re.search(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"', stream.read(4_096))
            width = sum((letter - 64) * 26**i for i, letter in enumerate(corner[1][::-1])) if corner else 0
            if corner and width * int(corner[2]) > max(MOST_EMPTY_CELLS, part.file_size):
                raise InputError(
                    f"a sheet of {path.name} reaches cell {(corner[1] + corner[2]).decode()} and is nearly all empty;"
                    " delete the rows and columns beyond the table, or save the table as CSV"
                )


def _value(cell: Any) -> Any:
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() and abs(cell) < 1e15 else cell
    if isinstance(cell, datetime.date):
        return cell.isoformat()
    return cell if type(cell) is int else str(cell) or None


class Workbook:
    def __init__(self, path: Path) -> None:
        self.path, raw = path, read_bytes(path)
        try:
            if raw.startswith(b"PK"):
                _refuse_if_vast(raw, path)
            self.book = python_calamine.load_workbook(io.BytesIO(raw))
        except ERRORS as error:
            raise InputError(f"cannot read {path} as a spreadsheet: {error}") from None
        sheets = [each for each in self.book.sheets_metadata if each.typ == python_calamine.SheetTypeEnum.WorkSheet]
        self.names = [each.name for each in sheets]
        self.visible = [each.name for each in sheets if each.visible == python_calamine.SheetVisibleEnum.Visible]
        self.filled: list[int] = []
        """The rows last read that took a value from a cell that is merged down into them."""

    def rows(self, name: str) -> Iterator[Row]:
        knows_merges = plain_suffix(self.path) != ".ods"
        try:
            sheet = self.book.get_sheet_by_name(name, load_merged_cells=knows_merges)
        except ERRORS as error:
            raise InputError(f"cannot read the sheet {name!r} of {self.path}: {error}") from None
        left, self.filled = (sheet.start or (0, 0))[1], []
        merged: dict[int, list[tuple[int, int]]] = {}  # by the top row: the column, and the bottom row
        for (top, column), (bottom, right) in sheet.merged_cell_ranges if knows_merges else ():
            if column == right and 0 <= column - left < sheet.width:
                merged.setdefault(top, []).append((column - left, bottom))
        carried: dict[int, tuple[Any, int]] = {}
        for at, cells in enumerate(sheet.iter_rows()):
            if carried := {column: held for column, held in carried.items() if held[1] >= at} if carried else {}:
                cells = [carried[j][0] if j in carried else cell for j, cell in enumerate(cells)]
                self.filled.append(at + 1)
            for column, bottom in merged.get(at, ()):
                carried[column] = cells[column], bottom
            if cells.count("") < len(cells):
                yield at + 1, list(map(_value, cells))
