"""Migrate a fit of format 1, which release 0.1 wrote, so that it predicts what it did."""

import json
import re
from collections import Counter
from typing import Any

import xarray as xr

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.formulas.formula import parse
from bayes_gallery.data.readers.tables import key
from bayes_gallery.engine import storage
from bayes_gallery.engine.format_1_formulas import Rewriter

TERM_AXES = ("term", "feature", "other_feature")


def to_format_2(fit: xr.DataTree) -> xr.DataTree:
    """Where a formula cannot be rewritten the fit still opens, and `refit` in its recipe says why it cannot predict."""
    recipe, migrated = dict(json.loads(fit.attrs["recipe"])), fit.copy()
    notes, posterior = str(fit.attrs.get("notes", "")), fit["posterior"].to_dataset()
    if recipe:
        recipe["written"] = _how_written(notes, recipe.get("columns", []))
    if "formula" in recipe:
        try:
            recipe, labels = _with_new_formula(recipe)
            migrated["posterior"] = xr.DataTree(_relabelled(posterior, labels))
        except (InputError, SyntaxError) as error:
            recipe["refit"] = str(error)
    elif "text" in recipe:
        recipe["word_rule"] = 1
    if "totals" in recipe:
        recipe["classes"] = posterior.coords["class"].values.tolist()
    if "span" in recipe:
        recipe["terms"] = posterior.sizes.get("term", 0)
    migrated.attrs = fit.attrs | {"format": 2, "recipe": json.dumps(recipe), "analysis": storage.analysis_in(fit.attrs)}
    return migrated


def _twins(columns: list[str]) -> list[str]:
    counts = Counter(map(key, columns))
    return [name for name in columns if counts[key(name)] > 1]


def _how_written(notes: str, columns: list[str]) -> dict[str, Any]:
    """Format 1 kept how numbers were written only in its notes."""
    signs = re.findall(r"^(['\"].*['\"]) is read as written, in (.)\.$", notes, re.MULTILINE)
    return {
        "decimal": "," if "Commas were read as decimal marks." in notes else ".",
        "units": {spelt: sign for name, sign in signs for spelt in (name[1:-1], key(name[1:-1]))},
        "exact_names": _twins(columns),
        "cell_rule": 1,
    }


def _with_new_formula(old: dict[str, Any]) -> tuple[dict[str, Any], dict[str, str]]:
    """The recipe, and the new label of each expression."""
    levels = {name: old["categories"].get(name, old["levels"][name]) for name in old["text"]}
    rewriter = Rewriter(levels, old["transforms"])
    text = rewriter.formula(old["formula"])
    plain = [factor.label for factor in parse(text).predictors.factors if factor.is_column]
    new = {
        "formula": text,
        "dot": [],
        "levels": levels,
        "categories": {rewriter.labels.get(label, label): known for label, known in old["categories"].items()},
        "transforms": rewriter.states,
        "written": old["written"] | {"exact_names": _twins(plain)},
    }
    return {name: part for name, part in old.items() if name != "text"} | new, rewriter.labels


def _relabelled(posterior: xr.Dataset, labels: dict[str, str]) -> xr.Dataset:
    if not (changed := sorted((old for old, new in labels.items() if old != new), key=len, reverse=True)):
        return posterior
    factor = re.compile(rf"(?:^|(?<=:))(?:{'|'.join(map(re.escape, changed))})(?=$|[:\[])")
    axes = {axis: posterior[axis].values.tolist() for axis in TERM_AXES if axis in posterior.indexes}
    return posterior.assign_coords(
        {axis: [factor.sub(lambda match: labels[match[0]], term) for term in terms] for axis, terms in axes.items()}
    )
