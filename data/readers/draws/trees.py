"""Draws in ArviZ's form: a DataTree or a part of one, in memory, in a netCDF file or in a zarr store."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.readers.draws.arrays import LOG_WEIGHT, RESERVED, from_groups
from bayes_gallery.data.readers.draws.record import UNNAMED, Draws
from bayes_gallery.data.readers.netcdf import read_netcdf

NETCDF = (".nc", ".nc4", ".netcdf", ".h5")
SAMPLED = ("chain", "draw")
REPEATED = "_bis"  # what a dimension's name gains each time that one variable repeats it


def is_stored_tree(path: Path) -> bool:
    if path.is_dir() and any((path / marker).is_file() for marker in ("zarr.json", ".zgroup")):
        return True
    return path.suffix.lower() == ".zarr" or (path.suffix.lower() in NETCDF and not path.is_dir())


def read_tree(path: Path) -> xr.DataTree:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Duplicate dimension names")
        if path.suffix.lower() in NETCDF and not path.is_dir():
            return read_netcdf(path)
        if not path.is_dir():
            raise InputError(f"cannot read {path}: no such folder")
        try:
            return xr.load_datatree(path, engine="zarr", consolidated=False)
        except OSError, ValueError, KeyError, RuntimeError, TypeError, AttributeError:
            raise InputError(f"{path} is not a zarr store of draws, or is damaged") from None


def from_xarray(source: Any, name: str) -> Draws:
    groups = source.children if isinstance(source, xr.DataTree) else {}
    posterior = groups.get("posterior", source)
    if isinstance(posterior, xr.DataArray):
        variables = {str(posterior.name or UNNAMED): posterior.variable}
    else:
        variables = {str(variable): posterior.variables[variable] for variable in posterior.data_vars}
    stats = groups["sample_stats"].variables if "sample_stats" in groups else {}
    if not (arrays := _sampled(variables)):
        raise InputError(f"{name} has no posterior group with the dimensions chain and draw")
    draws = from_groups(arrays, _sampled({key: stats[key] for key in RESERVED if key in stats}), name)
    for variable in draws.values:
        axes: list[str] = []
        for axis in (axis for axis in variables[variable].dims if axis not in SAMPLED):
            axes.append(str(axis))
            while axes[-1] in axes[:-1]:
                axes[-1] += REPEATED
            if axis in posterior.coords:
                draws.coords[axes[-1]] = posterior.coords[axis].values
        draws.dims[variable] = tuple(axes)
    if source.attrs.get("promise") == "approximate":  # as our own fits say
        draws.approximate = True
        draws.notes.append(f"{name} holds draws from an approximation ({source.attrs.get('method')}).")
    return draws


def _sampled(variables: dict[str, Any]) -> dict[str, np.ndarray]:
    """Those that vary by chain and draw, with those axes first. xarray cannot transpose a repeated dimension.

    Weights of any other shape are kept too, so that they are refused, and not ignored.
    """
    arrays = {}
    for key, variable in variables.items():
        if set(SAMPLED) <= set(variable.dims):
            arrays[key] = np.moveaxis(variable.values, [variable.dims.index(axis) for axis in SAMPLED], [0, 1])
        elif key in LOG_WEIGHT:
            arrays[key] = variable.values.ravel()
    return arrays
