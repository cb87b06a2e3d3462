"""Tell a reader which row is meant, and tell whether two tables hold the same rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayes_gallery.data.readers.tables import Table

MOST_NAMED = 100_000  # rows among which a column of names is looked for


@dataclass(frozen=True)
class RowNames:
    """By position among the rows that were used: 'line 19', with the table's own name for it if it has one."""

    index: pd.Index
    unit: str = "row"
    labels: pd.Index | None = None
    names: pd.Series | None = None

    def __getitem__(self, position: int) -> str:
        row = self.index[position]
        place = f"{self.unit} {row if self.labels is None else self.labels[row]}"
        return place if self.names is None else f"{self.names[row]} ({place})"


def row_names(table: Table, used: pd.Index) -> RowNames:
    first = table.frame.iloc[:, 0]
    is_worded = (
        len(first) <= MOST_NAMED
        and first.dtype.kind in "OU"
        and first.head().astype(str).str.contains(r"[^\W\d_e]").all()
    )
    names = first.astype(str) if is_worded else None
    return RowNames(used, table.unit, table.labels, names if names is not None and names.is_unique else None)


def digest_of(frame: pd.DataFrame) -> str:
    """A level that is a number counts as that number, because a file holds text where a DataFrame may hold either."""
    total = np.zeros(len(frame), np.uint64)
    for name in sorted({*frame} - {f"C({name})" for name in frame}):
        if isinstance(frame[name].dtype, pd.CategoricalDtype):
            levels = frame[name].cat.categories.astype(str)
            numbers = pd.to_numeric(levels, errors="coerce").to_numpy(float)
            hashes = np.where(np.isnan(numbers), pd.util.hash_array(levels.to_numpy(object)), _of_numbers(numbers))
            hashes = hashes[frame[name].cat.codes]
        else:
            hashes = _of_numbers(frame[name].to_numpy(float))
        total = pd.util.hash_array(total * np.uint64(31) + hashes)
    return f"{len(frame)}-{int(total.sum()):x}"


def _of_numbers(numbers: np.ndarray) -> np.ndarray:
    """To about nine digits, because programs differ in the last few that they write and read."""
    return np.asarray(pd.util.hash_array(((numbers + 0.0).view(np.uint64) + np.uint64(0x2AAAAB)) >> np.uint64(22)))
