"""Draws in a table: a row for each draw and a column for each scalar, or a row for each draw of each scalar."""

import numpy as np
import pandas as pd

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.readers import columns
from bayes_gallery.data.readers.draws.arrays import RESERVED
from bayes_gallery.data.readers.draws.record import Draws
from bayes_gallery.data.readers.draws.scalars import equally_long, from_columns
from bayes_gallery.data.readers.tables import ROW_NUMBERS, Table, key
from bayes_gallery.data.wording import listing

CHAIN = ("chain", ".chain", "chain__", "walker")
DRAW = ("draw", ".iteration", "iteration", "iter", "iter__", "step", ".draw", "draw__")
VARIABLE = ("variable", "parameter", ".variable")
WORDS = {"true": 1.0, "false": 0.0, "inf": np.inf, "-inf": -np.inf}


def from_table(table: Table, name: str) -> Draws:
    chain, draw, long = (next(filter(table.has, names), None) for names in (CHAIN, DRAW, VARIABLE))
    if chain is None:
        raise InputError(f"{table.name} needs columns 'chain' and 'draw'; it has {listing(table.frame.columns)}")
    long = long if long and not columns.holds_numbers(table, long) else None
    index = _index(table, chain, draw, long)
    others = [column for column in table.frame.columns if key(column) not in (chain, draw, long, ".draw", *ROW_NUMBERS)]
    read = {
        key(column) if key(column) in RESERVED else column: numbers
        for column in others
        if (numbers := _numbers(table, column)) is not None
    }
    frame = pd.DataFrame(read, index=index)
    if long:
        frame = _widened(frame, table.name, long)
    place = frame.index.get_level_values(1).to_numpy()
    chains = frame.groupby(level=0, sort=False).indices.values()
    rows, notes = equally_long([each[np.argsort(place[each])] for each in chains], name)
    draws = from_columns({str(column): cells.to_numpy()[rows] for column, cells in frame.items()}, name)
    draws.notes += notes
    if unused := [column for column in others if column not in read and key(column) not in read]:
        draws.notes.append(f"Skipped {listing(unused)} in {name}: not numbers.")
    return draws


def _index(table: Table, chain: str, draw: str | None, long: str | None) -> pd.MultiIndex:
    """Each row's chain and draw, and in a long table its variable."""
    chain_of = columns.text_of(table.column(chain))
    if (blank := chain_of == "").any():
        raise table.complaint(table.column(chain), blank, "is not a chain")
    variable = [columns.text_of(table.column(long))] if long else []
    position = columns.numbers(table, draw) if draw else chain_of.groupby([chain_of, *variable]).cumcount()
    if (blank := position.isna()).any():
        raise table.complaint(table.column(draw or chain), blank, "is not the number of a draw")
    index = pd.MultiIndex.from_arrays([chain_of, position, *variable])
    if index.has_duplicates:
        raise table.complaint(table.column(draw or chain), index.duplicated(), "is a draw that its chain already has")
    return index


def _numbers(table: Table, column: str) -> np.ndarray | None:
    """None for a column of words, unless its name is reserved: weights or divergences must not be skipped."""
    cells = table.column(column)
    if pd.api.types.is_numeric_dtype(cells):
        dtype = np.dtype(getattr(cells.dtype, "numpy_dtype", cells.dtype))
        if dtype.kind == "c":
            return None
        return cells.to_numpy(np.result_type(dtype, 0.0), na_value=np.nan) if cells.hasnans else cells.to_numpy(dtype)
    if not columns.holds_numbers(table, column):
        words = columns.text_of(cells).str.lower()
        if words.isin([*WORDS, *columns.NO_NUMBER]).all():
            return words.map(WORDS).to_numpy(float)
        if key(column) not in RESERVED:
            return None
    return _with_infinities(table, column)


def _with_infinities(table: Table, column: str) -> np.ndarray:
    """`columns.numbers` reads them only among numbers written as a program would, and so not beside R's NA."""
    cells = table.column(column)
    infinite = columns.text_of(cells).str.lower().map({"inf": np.inf, "+inf": np.inf, "-inf": -np.inf})
    if infinite.notna().any():
        table.frame[cells.name] = cells.mask(infinite.notna(), "")
    return columns.numbers(table, column, finite=False).fillna(infinite).to_numpy(float)


def _widened(frame: pd.DataFrame, name: str, long: str) -> pd.DataFrame:
    """A column for each variable. A reserved column beside the values is repeated for all the variables of a draw."""
    reserved = [column for column in frame.columns if column in RESERVED]
    values = frame.drop(columns=reserved)
    if values.shape[1] != 1:
        raise InputError(f"{name} has a column {long!r}, and so needs just one column of values")
    wide = values.iloc[:, 0].unstack()
    for column in reserved:
        of_draw = frame[column].groupby(level=[0, 1])
        if (of_draw.nunique(dropna=False) > 1).any():
            raise InputError(f"{column} in {name} must be the same for all the variables of a draw")
        wide[column] = of_draw.first()
    return wide
