"""Save a fit, and open one of this release or of any earlier one."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import xarray as xr

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.problem import Values
from bayes_gallery.data.readers.netcdf import as_netcdf, read_netcdf
from bayes_gallery.data.wording import listing
from bayes_gallery.engine import format_1, storage

FORMAT = 2
"""Raise it only with a migration in `read_fit`. tests/saved/ holds fits of each version."""


def save(fit: xr.DataTree, path: str | Path) -> None:
    """Save a fit as netCDF, with all that `predict` needs. It replaces only a fit of the same analysis."""
    if not isinstance(fit, xr.DataTree):
        raise InputError(f"only a fit can be saved, and not {type(fit).__name__}")
    path = Path(path).expanduser()
    storage.check_writable(path, storage.analysis_in(fit.attrs), suffix=".nc", kept=storage.additions(fit))
    storage.write(path.parent, {path.name: as_netcdf(fit)})


def values_of(posterior: xr.Dataset) -> Values:
    return {str(name): array.values for name, array in posterior.items()}


def arranged(posterior: xr.Dataset, **labels: Sequence[Any] | None) -> xr.Dataset:
    """Draws with these dimensions in this order, and their labels too, however the user has selected or sorted them."""
    for axis, wanted in labels.items():
        if axis in posterior.coords and wanted is not None:
            held = set(posterior[axis].values.ravel().tolist())
            if lost := [label for label in wanted if label not in held]:
                raise InputError(f"this fit has lost the {axis} {listing(lost)}, so it cannot predict")
            posterior = (posterior if axis in posterior.dims else posterior.expand_dims(axis)).sel({axis: wanted})
    return posterior.transpose("chain", "draw", *labels, ..., missing_dims="ignore")


def read_fit(source: xr.DataTree | str | Path) -> xr.DataTree:
    """A fit of ours, from memory or from a file, in the present format."""
    is_file = isinstance(source, str | Path)
    fit = read_netcdf(Path(source).expanduser()) if isinstance(source, str | Path) else source
    name, attributes = source if is_file else "this", getattr(fit, "attrs", {})
    if str(attributes.get("generator")) != storage.GENERATOR or not {"topic", "recipe", "format"} <= set(attributes):
        raise InputError(f"{name} is not a fit made by {storage.GENERATOR}")
    try:
        version, _ = int(attributes["format"]), dict(json.loads(attributes["recipe"]))
        if version > FORMAT:
            raise InputError(f"this fit has format {version}, from a later release; upgrade {storage.GENERATOR}")
        if not {"chain", "draw"} <= set(fit["posterior"].dims):
            raise InputError("this fit has lost its chain or draw dimension; select with a list, as in sel(chain=[0])")
        if not fit["posterior"].sizes["chain"] * fit["posterior"].sizes["draw"]:
            raise InputError("this fit has no draws left")
        if is_file and _has_blanked_draws(fit):
            raise InputError(f"{name} is damaged: some of its draws have been overwritten with zeros")
        return format_1.to_format_2(fit) if version == 1 else fit
    except InputError:
        raise
    except KeyError, TypeError, ValueError, RecursionError:
        raise InputError(f"{name} is damaged: its recipe or its draws cannot be read") from None


def _has_blanked_draws(fit: xr.DataTree) -> bool:
    """For a file with no checksum. A continuous draw is never exactly zero."""
    drawn = [array for name, array in fit["posterior"].data_vars.items() if name in ("coef", "sigma", "mean")]
    return any(array.sizes["draw"] > 1 and int((array == 0).sum()) >= 8 for array in drawn)
