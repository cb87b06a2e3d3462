"""What a sheet's merged cells mean: a label for several rows, or a name in a header of several rows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from bayes_gallery.data.readers.delimited import Row

MOST_HEADER_ROWS = 3


class Merge(NamedTuple):
    """Rows are numbered as in the sheet, and columns by their position in a `Row`. Both ends are included."""

    top: int
    bottom: int
    left: int
    right: int


def filled_down(rows: Iterator[Row], merges: Sequence[Merge]) -> Iterator[Row]:
    """The rows, each with the values of the cells that are merged down into it."""
    starting: dict[int, list[Merge]] = {}
    for merge in merges:
        if merge.bottom > merge.top:
            starting.setdefault(merge.top, []).append(merge)
    carried: dict[Merge, Any] = {}
    for line, cells in rows:
        carried = {merge: value for merge, value in carried.items() if merge.bottom >= line}
        for merge, value in carried.items():
            cells[merge.left] = value
        carried |= {merge: cells[merge.left] for merge in starting.get(line, ())}
        yield line, cells


def stacked_header(head: dict[int, list[str]], line: int, merges: Sequence[Merge]) -> tuple[int, list[str]]:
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
