"""Save a fit, and open one of this release or of any earlier one."""

import ast
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import xarray as xr

from bayes_gallery import storage
from bayes_gallery.data.errors import InputError
from bayes_gallery.data.netcdf import as_netcdf, read_netcdf
from bayes_gallery.data.problem import Values
from bayes_gallery.data.wording import listing

FORMAT = 2
"""Raise it only with a migration in `read_fit`. tests/saved/ holds fits of each version."""


def save(fit: xr.DataTree, path: str | Path) -> None:
    """Save a fit as netCDF, with all that `predict` needs. It replaces only a fit of the same analysis."""
    if not isinstance(fit, xr.DataTree):
        raise InputError(f"only a fit can be saved, and not {type(fit).__name__}")
    path = Path(path).expanduser()
    storage.check_writable(path, storage.analysis_in(fit.attrs), suffix=".nc")
    storage.write(path.parent, {path.name: as_netcdf(fit)})


def values_of(posterior: xr.Dataset) -> Values:
    return {str(name): array.values for name, array in posterior.items()}


def arranged(posterior: xr.Dataset, **labels: Sequence[Any] | None) -> xr.Dataset:
    """Draws with these dimensions in this order, and their labels too, however the user has selected or sorted them."""
    for axis, wanted in labels.items():
        if axis in posterior.coords and wanted is not None:
            if lost := [label for label in wanted if label not in set(posterior[axis].values.ravel().tolist())]:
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
        version, recipe = int(attributes["format"]), dict(json.loads(attributes["recipe"]))
        if version > FORMAT:
            raise InputError(f"this fit has format {version}, from a later release; upgrade {storage.GENERATOR}")
        if not {"chain", "draw"} <= set(fit["posterior"].dims):
            raise InputError("this fit has lost its chain or draw dimension; select with a list, as in sel(chain=[0])")
        if is_file and _has_blanked_draws(fit):
            raise InputError(f"{name} is damaged: some of its draws have been overwritten with zeros")
        return _from_format_1(fit, recipe) if version == 1 else fit
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, RecursionError):
        raise InputError(f"{name} is damaged: its recipe or its draws cannot be read") from None


def _has_blanked_draws(fit: xr.DataTree) -> bool:
    """For a file with no checksum. A continuous draw is never exactly zero."""
    drawn = [array for name, array in fit["posterior"].data_vars.items() if name in ("coef", "sigma", "mean")]
    return any(array.sizes["draw"] > 1 and int((array == 0).sum()) >= 8 for array in drawn)


def _from_format_1(fit: xr.DataTree, recipe: dict[str, Any]) -> xr.DataTree:
    """Format 1 kept how numbers were written only in its notes, and named the transforms as formulaic does."""
    from bayes_gallery.data.expressions import BASES, SCALINGS, function_of
    from bayes_gallery.data.formula import parse
    from bayes_gallery.data.tables import key

    notes, posterior = str(fit.attrs.get("notes", "")), fit["posterior"]
    signs = re.findall(r"^(['\"].*['\"]) is read as written, in (.)\.$", notes, re.MULTILINE)
    written = {"decimal": "," if "Commas were read as decimal marks." in notes else "."}
    if recipe:
        recipe["written"] = written | {"units": {key(name[1:-1]): sign for name, sign in signs}}
    if "formula" in recipe:
        text, states = recipe.pop("text"), recipe["transforms"]
        recipe["dot"], recipe["transforms"] = [], {}
        recipe["levels"] = {name: recipe["categories"].get(name, recipe["levels"][name]) for name in text}
        calls = [node for each in parse(recipe["formula"]).predictors.factors for node in ast.walk(each.tree)]
        for call in (ast.unparse(n) for n in calls if isinstance(n, ast.Call) and function_of(n) in SCALINGS | BASES):
            # Formulaic writes `dose mg` as dose_mg, with ten random letters after it if that name is taken.
            parts = [
                "_?" + re.sub(r"\W", "_", part) + "(_[a-z]{10})?" if i % 2 else re.escape(part)
                for i, part in enumerate(call.split("`"))
            ]
            recipe["transforms"][call] = states[max((n for n in states if re.fullmatch("".join(parts), n)), key=len)]
    elif "text" in recipe:
        recipe["word_rule"] = 1
    if "totals" in recipe:
        recipe["classes"] = posterior.coords["class"].values.tolist()
    if "span" in recipe:
        recipe["terms"] = posterior.sizes.get("term", 0)
    migrated = fit.copy()
    migrated.attrs = fit.attrs | {
        "format": FORMAT,
        "recipe": json.dumps(recipe),
        "analysis": storage.analysis_in(fit.attrs),
    }
    return migrated
