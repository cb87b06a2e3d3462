"""Migrate a fit of format 1, which release 0.1 wrote, so that it predicts what it did."""

import ast
import json
import re
from typing import Any

import xarray as xr

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.formulas.design import formula_of
from bayes_gallery.data.formulas.expressions import BASES, SCALINGS, function_of
from bayes_gallery.data.formulas.formula import Side
from bayes_gallery.data.readers.tables import key, lookalikes
from bayes_gallery.engine import storage


def to_format_2(fit: xr.DataTree) -> xr.DataTree:
    """Where a formula cannot be migrated the fit still opens, and `refit` in its recipe says why it cannot predict."""
    recipe, migrated = dict(json.loads(fit.attrs["recipe"])), fit.copy()
    notes, posterior = str(fit.attrs.get("notes", "")), fit["posterior"].to_dataset()
    if recipe:
        recipe["written"] = _how_written(notes, recipe.get("columns", []))
    if "formula" in recipe:
        try:
            recipe = _with_formula_rule(recipe)
        except InputError as error:
            recipe["refit"] = str(error)
    elif "text" in recipe:
        recipe["word_rule"] = 1
    if "totals" in recipe:
        recipe["classes"] = posterior.coords["class"].values.tolist()
    if "span" in recipe:
        recipe["terms"] = posterior.sizes.get("term", 0)
    migrated.attrs = fit.attrs | {"format": 2, "recipe": json.dumps(recipe), "analysis": storage.analysis_in(fit.attrs)}
    return migrated


def _how_written(notes: str, columns: list[str]) -> dict[str, Any]:
    """Format 1 kept how numbers were written only in its notes."""
    signs = re.findall(r"^(['\"].*['\"]) is read as written, in (.)\.$", notes, re.MULTILINE)
    return {
        "decimal": "," if "Commas were read as decimal marks." in notes else ".",
        "units": {spelt: sign for name, sign in signs for spelt in (name[1:-1], key(name[1:-1]))},
        "exact_names": lookalikes(columns, columns),
        "cell_rule": 1,
    }


def _with_formula_rule(old: dict[str, Any]) -> dict[str, Any]:
    """The formula stays as it was typed, and `formula_rule` has it interpreted as release 0.1 did."""
    recipe = {name: part for name, part in old.items() if name != "text"} | {"formula_rule": 1}
    side = formula_of(recipe).predictors
    plain = [factor.label for factor in side.factors if factor.is_column]
    return recipe | {
        "levels": {name: old["categories"].get(name, old["levels"][name]) for name in old["text"]},
        "transforms": {call: _state_of(call, old["transforms"]) for call in _stateful_calls(side)},
        "written": old["written"] | {"exact_names": lookalikes(plain, plain)},
    }


def _stateful_calls(side: Side) -> list[str]:
    """The text of each scaling and basis. Formulaic could not tell `CD4+` from `CD4-` in a term that has one."""
    found = []
    for factor in side.factors:
        nodes = [node for node in ast.walk(factor.tree) if isinstance(node, ast.Call)]
        calls = [ast.unparse(node) for node in nodes if function_of(node) in SCALINGS | BASES]
        odd = {name for name, _ in factor.uses if not name.isidentifier()}
        if calls and len({re.sub(r"\W", "_", name) for name in odd}) < len(odd):
            raise InputError(f"it does not say which centres and scales belong to which column in {factor.label}")
        found += calls
    return found


def _state_of(call: str, states: dict[str, Any]) -> Any:
    """Formulaic writes `dose mg` as dose_mg, with ten random letters after it if that name is taken."""
    parts = [
        "_?" + re.sub(r"\W", "_", part) + "(_[a-z]{10})?" if i % 2 else re.escape(part)
        for i, part in enumerate(call.split("`"))
    ]
    names = [name for name in states if re.fullmatch("".join(parts), name)]
    found = [states[name] for name in names if len(name) == max(map(len, names))]
    if not found or any(state != found[0] for state in found):
        raise InputError(f"it does not say which centres and scales belong to {call}")
    return found[0]
