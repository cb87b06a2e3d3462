"""Read other programs' draws: ArviZ trees, CmdStan's CSV files, tidy tables, arrays, and SciPy's distributions."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.readers.draws import arrays, cmdstan, distributions, tidy, trees
from bayes_gallery.data.readers.draws.record import UNNAMED, Draws, Position
from bayes_gallery.data.readers.files import plain_suffix
from bayes_gallery.data.readers.sources import PARQUET, SPREADSHEETS, read_table
from bayes_gallery.data.readers.tables import Reading

__all__ = ["UNNAMED", "Draws", "Position", "read_draws"]


def read_draws(source: Any, name: str, reading: Reading | None = None) -> Draws:
    if distributions.is_distribution(source):
        source = {UNNAMED: source}
    if isinstance(source, str | Path):
        draws = _from_path(Path(source).expanduser(), name, reading or Reading())
    elif isinstance(source, xr.DataTree | xr.Dataset | xr.DataArray):
        draws = trees.from_xarray(source, name)
    elif isinstance(source, pd.DataFrame) or hasattr(source, "__arrow_c_stream__"):
        draws = tidy.from_table(read_table(source), name)
    elif isinstance(source, Mapping) and any(map(distributions.is_distribution, source.values())):
        draws = distributions.from_distributions(source, name)
    elif isinstance(source, Mapping):
        draws = arrays.from_mapping(source, name)
    elif isinstance(source, list | tuple) or hasattr(source, "__array__"):
        draws = arrays.from_bare_array(source, name)
    else:
        raise InputError(
            f"{name} must be a path, a DataTree, a table, an array shaped (chain, draw, ...), or a dict of such arrays"
            f" or of SciPy distributions, not {type(source).__name__}"
        )
    draws.values = {variable: array for variable, array in draws.values.items() if array.size}
    if not draws.values:
        raise InputError(f"{name} holds no draws")
    draws.dims = {
        variable: draws.dims.get(variable, tuple(f"{variable}_dim_{i}" for i in range(array.ndim - 2)))
        for variable, array in draws.values.items()
    }
    return draws


def _from_path(path: Path, name: str, reading: Reading) -> Draws:
    if trees.is_stored_tree(path):
        return trees.from_xarray(trees.read_tree(path), name)
    if path.is_dir():
        return cmdstan.from_files(cmdstan.files_in(path), name)
    if path.suffix.lower() in (".npz", ".npy"):
        return arrays.from_file(path, name)
    if plain_suffix(path) not in PARQUET | SPREADSHEETS and path.is_file():
        file = cmdstan.read_file(path)
        if file.method and not set(file.header) & set(tidy.CHAIN):
            return cmdstan.from_files([file], name)
    return tidy.from_table(read_table(path, [*tidy.CHAIN, *tidy.DRAW], reading), name)
