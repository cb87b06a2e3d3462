"""Draws that come as one column for each scalar, as in a tidy table or in CmdStan's files."""

import math
import re
from collections.abc import Sequence

import numpy as np

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.problem import Values
from bayes_gallery.data.readers.draws.arrays import DIVERGENT, from_arrays
from bayes_gallery.data.readers.draws.record import Draws, Position

ENTRY = re.compile(r"(.+?)(\[[0-9, ]+\]|(?:\.[0-9]+)+)")


def equally_long(chains: Sequence[np.ndarray], name: str) -> tuple[np.ndarray, list[str]]:
    """The chains stacked, each cut to the length of the shortest; and a note if that cut any."""
    shortest, longest = min(map(len, chains)), max(map(len, chains))
    note = f"The chains of {name} have from {shortest:,} to {longest:,} draws; the last {shortest:,} of each were used."
    return np.stack([chain[len(chain) - shortest :] for chain in chains]), [note] * (longest > shortest)


def from_columns(columns: Values, name: str) -> Draws:
    """Gather columns such as theta.1.2 or theta[1,2] into arrays, whether they count from 0 or from 1."""
    entries: dict[str, dict[tuple[int, ...], str]] = {}
    for column in columns:
        match = ENTRY.fullmatch(column)
        variable, at = (match[1], tuple(map(int, re.findall("[0-9]+", match[2])))) if match else (column, ())
        if not variable.endswith("__") or variable in DIVERGENT:
            other = entries.setdefault(variable, {}).setdefault(at, column)
            if other != column:
                raise InputError(f"{name} has both {other!r} and {column!r}, which name the same entry; keep one")
    values, coords = {}, {}
    for variable, places in entries.items():
        axes = [sorted(set(axis)) for axis in zip(*places, strict=False)]
        is_full = len(set(map(len, places))) == 1 and math.prod(map(len, axes)) == len(places)
        if is_full and all(axis[0] <= 1 and axis[-1] - axis[0] < len(axis) for axis in axes):
            block = np.stack([columns[places[at]] for at in sorted(places)], axis=-1)
            values[variable] = block.reshape(*block.shape[:2], *map(len, axes))
            for i, axis in enumerate(axes):
                coords[f"{variable}_dim_{i}"] = [Position(offset, axis[0]) for offset in range(len(axis))]
        else:  # some entries are absent, so those that are there stand alone
            values |= {column: columns[column] for column in places.values()}
    draws = from_arrays(values, name)
    draws.coords = coords
    return draws
