"""Read other programs' draws: ArviZ trees, CmdStan's CSV files, tidy tables, .npz files and dicts of arrays."""

import itertools
import re
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayes_gallery.data import columns
from bayes_gallery.data.errors import InputError
from bayes_gallery.data.files import open_text, plain_suffix
from bayes_gallery.data.netcdf import read_netcdf
from bayes_gallery.data.problem import Values
from bayes_gallery.data.tables import ROW_NUMBERS, Reading, Table, key, read_table
from bayes_gallery.data.wording import listing

CHAIN = ("chain", ".chain", "chain__", "walker")
DRAW = ("draw", ".iteration", "iteration", "iter", "iter__", "step", ".draw", "draw__")
DIVERGENT = ("diverging", "divergent__", "divergent")


@dataclass
class Draws:
    name: str
    values: Values
    """Shaped (chain, draw, ...)."""
    dims: dict[str, tuple[str, ...]] = field(default_factory=dict)
    coords: dict[str, Any] = field(default_factory=dict)
    divergences: int = 0
    notes: list[str] = field(default_factory=list)
    log_weight: np.ndarray | None = None
    exact: bool = False


def read_draws(source: Any, name: str, reading: Reading | None = None) -> Draws:
    if isinstance(source, str | Path):
        draws = _from_path(Path(source).expanduser(), name, reading or Reading())
    elif isinstance(source, xr.DataTree | xr.Dataset | xr.DataArray):
        draws = _from_xarray(source, name)
    elif isinstance(source, pd.DataFrame) or hasattr(source, "__arrow_c_stream__"):
        draws = _from_table(read_table(source), name)
    elif isinstance(source, Mapping):
        draws = _from_arrays(source, name)
    else:
        raise InputError(
            f"{name} must be a path, a DataTree or a dict of arrays shaped (chain, draw, ...), not"
            f" {type(source).__name__}"
        )
    draws.values = {variable: array for variable, array in draws.values.items() if array.size}
    if not draws.values:
        raise InputError(f"{name} holds no draws")
    for variable, array in draws.values.items():
        draws.dims.setdefault(variable, tuple(f"{variable}_dim_{i}" for i in range(array.ndim - 2)))
    return draws


def _from_path(path: Path, name: str, reading: Reading) -> Draws:
    if path.is_dir():
        files = sorted(
            file for file in path.iterdir() if plain_suffix(file) == ".csv" and not file.name.startswith(".")
        )
        return _from_cmdstan(files, name)
    if path.suffix.lower() in (".nc", ".nc4", ".netcdf", ".h5"):
        return _from_xarray(read_netcdf(path), name)
    if path.suffix.lower() == ".npz":
        try:
            with np.load(path, allow_pickle=False) as arrays:
                return _from_arrays(dict(arrays), name)
        except InputError:
            raise
        except (OSError, ValueError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(
                f"cannot read {path} as .npz: {getattr(error, 'strerror', None) or 'it must hold plain numeric arrays'}"
            ) from None
    table = read_table(path, [*CHAIN, *DRAW, "lp__"], reading)
    return (
        _from_cmdstan([path], name)
        if table.has("lp__") and not any(map(table.has, CHAIN))
        else _from_table(table, name)
    )


def _from_arrays(arrays: Mapping[Any, Any], name: str) -> Draws:
    if isinstance(arrays.get("posterior"), Mapping):
        arrays = {**arrays["posterior"], **{k: v for k, v in arrays.get("sample_stats", {}).items() if k in DIVERGENT}}
    values = {}
    for variable, array in arrays.items():
        try:
            array = np.ma.filled(array.astype(float), np.nan) if np.ma.isMaskedArray(array) else np.asarray(array)
        except ValueError:
            raise InputError(
                f"the chains of {variable!r} in {name} have different lengths; cut them to the shortest"
            ) from None
        if array.dtype.kind not in "biuf":
            raise InputError(f"{variable!r} in {name} does not hold real numbers")
        if array.ndim < 2:
            raise InputError(f"{variable!r} in {name} has shape {array.shape}, but draws are shaped (chain, draw, ...)")
        values[str(variable)] = array
    if len({array.shape[:2] for array in values.values()}) > 1:
        shapes = ", ".join(f"{variable} {array.shape}" for variable, array in list(values.items())[:6])
        raise InputError(f"the variables of {name} must all start with the same (chain, draw), but are {shapes}")
    divergences = sum(int(np.count_nonzero(values.pop(flag))) for flag in DIVERGENT if flag in values)
    return Draws(name, values, divergences=divergences, log_weight=values.pop("log_weight", None))


def _from_xarray(source: Any, name: str) -> Draws:
    groups = source.children if isinstance(source, xr.DataTree) else {}
    posterior = groups.get("posterior", source)
    if isinstance(posterior, xr.DataArray):
        posterior = posterior.to_dataset(name=posterior.name or "x")
    arrays = {
        str(k): v.transpose("chain", "draw", ...)
        for k, v in posterior.data_vars.items()
        if {"chain", "draw"} <= set(v.dims)
    }
    if not arrays:
        raise InputError(f"{name} has no posterior group with the dimensions chain and draw")
    draws = _from_arrays({variable: array.values for variable, array in arrays.items()}, name)
    draws.dims = {variable: tuple(map(str, array.dims[2:])) for variable, array in arrays.items()}
    draws.coords = {
        axis: posterior[axis].values for axes in draws.dims.values() for axis in axes if axis in posterior.coords
    }
    if "sample_stats" in groups and "diverging" in groups["sample_stats"]:
        draws.divergences = int(groups["sample_stats"]["diverging"].sum())
    return draws


def _from_cmdstan(files: list[Path], name: str) -> Draws:
    """One file for each chain. Saved warm-up ends at the comment that adaptation has terminated."""
    chains, notes = [], []
    for file in files:
        with open_text(file) as stream:
            lines = [(number, line.strip()) for number, line in enumerate(stream, start=1) if line.strip()]
        rows = [(number, line.split(",")) for number, line in lines if not line.startswith("#")]
        if not rows or "lp__" not in rows[0][1]:
            notes.append(f"Skipped {file.name}, which is not CmdStan's output.")
            continue
        header, comments = rows[0][1], "\n".join(line for _, line in lines if line.startswith("#"))
        setting = dict(re.findall(r"#\s*(\w+) ?= ?([1-9][0-9]{0,9}|true)\b", comments))
        adapted = next((number for number, line in lines if line.startswith("# Adaptation terminated")), 0)
        saved = "save_warmup" in setting and not adapted
        counts = {name: int(value) for name, value in setting.items() if value != "true"}
        warm_up = -(-counts.get("num_warmup", 0) // counts.get("thin", 1)) if saved else 0
        rows = [(number, cells) for number, cells in rows[1 + warm_up :] if number > adapted]
        numbers = np.empty((len(rows), len(header)))
        for row, (number, cells) in zip(numbers, rows, strict=True):
            try:
                row[:] = np.array(cells, dtype=float).reshape(len(header))
            except ValueError:
                raise InputError(
                    f"{file.name}, line {number}: expected {len(header)} numbers; is the file complete?"
                ) from None
        chains.append(pd.DataFrame(numbers, columns=header))
        if list(chains[0].columns) != header:
            raise InputError(f"{file.name} has other columns than the files before it; keep one run in a folder")
    if not chains:
        raise InputError(f"{name} holds no CmdStan CSV files (with a column lp__)")
    draws = _from_chains(chains, name)
    draws.notes += notes
    return draws


def _from_table(table: Table, name: str) -> Draws:
    chain, draw = (next((column for column in names if table.has(column)), None) for names in (CHAIN, DRAW))
    if chain is None:
        raise InputError(f"{table.name} needs columns 'chain' and 'draw'; it has {listing(table.frame.columns)}")
    chain_of = columns.text_of(table.column(chain))
    if (blank := chain_of == "").any():
        raise table.complaint(table.column(chain), blank, "is not a chain")
    position = columns.numbers(table, draw) if draw else chain_of.groupby(chain_of).cumcount()
    if (blank := position.isna()).any():
        raise table.complaint(table.column(draw or chain), blank, "is not the number of a draw")
    long = next((column for column in ("variable", "parameter", ".variable") if table.has(column)), None)
    long = long if long and not columns.holds_numbers(table, long) else None
    keys = [chain_of, position, *([columns.text_of(table.column(long))] if long else [])]
    index = pd.MultiIndex.from_arrays(keys)
    if index.has_duplicates:
        raise table.complaint(table.column(draw or chain), index.duplicated(), "is a draw that its chain already has")

    read, unused = {}, []
    for column in table.frame.columns:
        if key(column) not in (chain, draw, long, ".draw", *ROW_NUMBERS):
            cells = table.column(column)
            if pd.api.types.is_numeric_dtype(cells) or columns.holds_numbers(table, column):
                read[column] = columns.numbers(table, column, finite=False)
            elif (words := columns.text_of(cells).str.lower()).isin(["true", "false", "inf", "-inf"]).all():
                read[column] = words.map({"true": 1.0, "false": 0.0, "inf": np.inf, "-inf": -np.inf})
            else:
                unused.append(column)
    frame = pd.DataFrame(read, index=table.frame.index).set_axis(index)
    if long:
        if frame.shape[1] != 1:
            raise InputError(f"{table.name} has a column {long!r}, and so needs just one column of values")
        frame = frame.iloc[:, 0].unstack()
    draws = _from_chains([part.sort_index() for _, part in frame.groupby(level=0, sort=False)], name)
    draws.notes += [f"Skipped {listing(unused)} in {name}: not numbers."] * bool(unused)
    return draws


def _from_chains(chains: list[pd.DataFrame], name: str) -> Draws:
    """Gather columns such as theta.1.2 or theta[1,2] into arrays, whether they count from 0 or from 1."""
    shortest = min(map(len, chains))
    block = np.stack([chain.to_numpy(dtype=float)[len(chain) - shortest :] for chain in chains])
    entries: dict[str, dict[tuple[int, ...], int]] = {}
    for j, column in enumerate(map(str, chains[0].columns)):
        match = re.fullmatch(r"(.+?)(\[[\d, ]+\]|(?:\.\d+)+)", column)
        variable, at = (match[1], tuple(map(int, re.findall(r"\d+", match[2])))) if match else (column, ())
        if not variable.endswith("__") or variable in DIVERGENT:
            entries.setdefault(variable, {})[at] = j
    values: Values = {}
    coords: dict[str, Any] = {}
    for variable, places in entries.items():
        axes = [sorted(set(axis)) for axis in zip(*places, strict=False)]
        if set(itertools.product(*axes)) == set(places) and all(
            axis[0] <= 1 and axis[-1] - axis[0] < len(axis) for axis in axes
        ):
            values[variable] = block[..., [places[at] for at in sorted(places)]].reshape(
                *block.shape[:2], *map(len, axes)
            )
            coords |= {f"{variable}_dim_{i}": axis for i, axis in enumerate(axes)}
        else:  # some entries are absent, so those that are there stand alone
            values |= {str(chains[0].columns[j]): block[..., j] for j in places.values()}
    draws = _from_arrays(values, name)
    draws.coords = coords
    if (longest := max(map(len, chains))) > shortest:
        draws.notes.append(
            f"The chains of {name} have from {shortest:,} to {longest:,} draws; the last {shortest:,} of each were"
            " used."
        )
    return draws
