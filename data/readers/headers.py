"""Which row of a table holds the names of its columns, and the names in a header of several rows."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.readers.delimited import Row

MOST_HEADER_ROWS = 3
LOOKS_NUMERIC = re.compile(r"[-+−]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")


class Merge(NamedTuple):
    """Merged cells. Rows are numbered as in the sheet, and columns as in a `Row`. Both ends are included."""

    top: int
    bottom: int
    left: int
    right: int


def texts(cells: Iterable[Any]) -> list[str]:
    return ["" if cell is None else str(cell).strip() for cell in cells]


def likeliest_position(head: list[Row], name: str) -> int:
    """For a table that has none of the wanted names: the row of words above the first full row."""
    filled = [sum(map(bool, cells)) for _, cells in head]
    numeric = [any(LOOKS_NUMERIC.fullmatch(cell) for cell in cells) for _, cells in head]
    usual = sorted(filled)[len(filled) // 2]
    first_data = next((i for i in range(len(head)) if numeric[i] and filled[i] >= usual), None)
    if first_data is None:
        return next(i for i in range(len(head)) if filled[i] >= usual)
    above = [i for i in range(first_data) if not numeric[i] and len(set(head[i][1])) >= filled[i]]
    if not above:
        raise InputError(f"{name}, line {head[0][0]}: found numbers where the column names should be; add a header")
    return max(reversed(above), key=lambda i: min(filled[i], usual))


def stacked(head: dict[int, list[str]], line: int, merges: Sequence[Merge]) -> tuple[int, list[str]]:
    """The last row of the header that includes `line`, and the columns' names.

    A name is the highest cell that its column has to itself. Equal names get the one that spans them: 'Before mass'.
    """
    near = [m for m in merges if m.bottom - m.top < MOST_HEADER_ROWS and abs(m.top - line) <= MOST_HEADER_ROWS]
    tall = [m for m in near if m.top <= line <= m.bottom]
    top, bottom = min([line, *(m.top for m in tall)]), max([line, *(m.bottom for m in tall)])
    spanning = {
        (at, j): head[m.top][m.left]
        for m in near
        if m.right > m.left and m.top in head
        for at in range(m.top, m.bottom + 1)
        for j in range(m.left, min(m.right + 1, len(head[line])))
    }
    names, above = [], []
    for j, found in enumerate(head[line]):
        own = [at for at in range(top, bottom + 1) if at in head and head[at][j] and (at, j) not in spanning]
        names.append(head[own[0]][j] if own else found)
        above.append(spanning.get((own[0] - 1, j), "") if own else "")
    uses = Counter(names)
    return bottom, [
        f"{span} {name}".strip() if uses[name] > 1 else name for span, name in zip(above, names, strict=True)
    ]
