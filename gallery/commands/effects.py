"""`effects`: what a change in one column goes with, in the outcome's units."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayes_gallery.commands.output import print_json
from bayes_gallery.commands.predict import checked_interval, open_for_rows, whole_fit
from bayes_gallery.data.errors import InputError
from bayes_gallery.data.formulas import design
from bayes_gallery.data.formulas.families import FAMILIES
from bayes_gallery.data.formulas.outcomes import frequencies
from bayes_gallery.data.readers import levels, observations
from bayes_gallery.data.readers.new_rows import read_new
from bayes_gallery.data.readers.tables import Table, positions
from bayes_gallery.data.recipe import Recipe
from bayes_gallery.data.wording import listing, plural
from bayes_gallery.engine.calls import public
from bayes_gallery.engine.progress import log, stage
from bayes_gallery.engine.settings import one_blas_thread
from bayes_gallery.report.estimates import digits
from bayes_gallery.topics.shared import contrasts
from bayes_gallery.topics.shared.predictor import columns_of, read_inputs

MOST_PARTS = 100
WORK = 10**8  # rows by draws. Many rows get fewer draws, down to 400


def effects(
    fit: xr.DataTree | str | Path,
    data: Any,
    of: str,
    *,
    by: str | None = None,
    between: Sequence[Any] | str | None = None,
    ratio: bool = False,
    interval: float = 0.95,
    decimal: str | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """The mean, lower and upper of the change in the expected outcome, averaged over the rows of `data`.

    There is a row for each level of the column `of` against its baseline, or one for a number's slope, or one for the
    change `between` two values. `by` averages within each level of another column. `ratio` gives odds or rate ratios.
    """
    fit, topic, recipe, reading = open_for_rows(fit, data, decimal, sheet)
    if not (topic.after and topic.after.family):
        raise InputError(f"effects are of regressions, and this is a fit of {topic.name!r}")
    if fit.attrs["promise"] == "optimum":
        raise InputError("this fit is one point, and effects need draws; fit it again with the default method")
    family, tails = FAMILIES[topic.after.family], (1 + np.array([-1, 1]) * checked_interval(interval)) / 2
    if ratio and family.outcome == "number":
        raise InputError("ratio gives odds or rate ratios, and this outcome is a number; leave it out")
    between = [part.strip() for part in between.split(",")] if isinstance(between, str) else between
    if between is not None and not (isinstance(between, Sequence | np.ndarray) and len(between) == 2):
        raise InputError("between must be two values, such as 20,40")
    name = _predictor(of, recipe)
    with whole_fit(), one_blas_thread(), stage("averaging"):
        table = read_new(data, [*columns_of(recipe), *filter(None, [by])], reading)
        observations.drop_annotations(table)
        rows, labels = _rows_of(table, recipe, by)
        whole = contrasts.Rows(
            family, fit.posterior.to_dataset(), recipe, *rows, int(np.clip(WORK // len(rows[0]), 400, 4_000))
        )
        part, parts = labels.cat.codes.to_numpy(), labels.cat.categories
        found = {
            each.label: contrasts.average(whole, name, each, part, ratio)
            for each in contrasts.changes_in(whole, name, between)
        }
    if factors := whole.varies_with(name):
        table.notice(f"The interval is for these groups of {listing(factors)}, and their population's is wider.")
    if name in (recipe.get("trials"), recipe.get("weights"), *design.formula_of(recipe).grouping_columns):
        table.notice(f"{name!r} is changed only as a predictor, and stays as it is in its other use.")
    for notice in table.notices:
        log.warning("%s", notice)
    draws = np.stack(list(found.values()), axis=1).swapaxes(2, 3)  # (part, change, level, draw)
    axes = [(by, parts), (name, list(found)), (recipe["outcome"], recipe.get("outcome_levels", []))]
    kept = [axis for axis, is_kept in zip(axes, (by, True, draws.shape[2] > 1), strict=True) if is_kept]
    index = pd.MultiIndex.from_product([labels for _, labels in kept], names=[title for title, _ in kept])
    draws = draws.reshape(len(index), -1)
    (lower, upper), mean = np.quantile(draws, tails, axis=1), contrasts.mean_of(draws, ratio)
    summary = {"mean": mean, "lower": lower, "upper": upper}
    return pd.DataFrame(summary, index if len(kept) > 1 else index.get_level_values(0))


def _predictor(of: Any, recipe: Recipe) -> str:
    formula = design.formula_of(recipe)
    names = formula.inputs.columns
    if found := positions(str(of), names):
        return names[found[0]]
    if positions(str(of), formula.grouping_columns):
        raise InputError(
            f"{of!r} names groups, whose effects are in the fit's variable effect; it can be the by of another"
        )
    raise InputError(f"{of!r} is not among the fit's predictors, which are {listing(names, 20)}")


def _rows_of(table: Table, recipe: Recipe, by: str | None) -> tuple[tuple[Any, Any, Any, Any], pd.Series]:
    """The frame, offset, groups and frequency of the rows that can be scored, and the part that each is in."""
    inputs, reason = read_inputs(table, recipe)
    frame = design.read_rows(table, recipe, design.formula_of(recipe).inputs)[0][reason == ""]
    labels = levels.categories(table, by) if by else pd.Series("", table.frame.index, "category")
    frequency = pd.Series(1.0, table.frame.index)
    reason[labels.isna() & (reason == "")] = f"{by} is missing"
    for column in filter(None, [recipe.get("weights"), recipe.get("trials")]):
        if table.has(column):
            frequency *= frequencies(table, column)
            reason[frequency.isna() & (reason == "")] = f"{column} is missing"
        else:
            table.notice(
                f"The fit counted each row {column!r} times. These rows have no such column, so each counts once."
            )
    if (failed := reason[reason != ""]).size:
        table.notice(f"Left out {plural(failed.size, 'row')} ({table.rows(failed.index[:1])}: {failed.iloc[0]}).")
    if not (kept := ((reason == "") & (frequency > 0))[frame.index].to_numpy()).any():
        raise InputError(
            f"{table.name} has no row that this fit can score{f' ({failed.iloc[0]})' if failed.size else ''}"
        )
    frame = frame[kept]
    if len((labels := labels[frame.index].cat.remove_unused_categories()).cat.categories) > MOST_PARTS:
        raise InputError(
            f"{by!r} has {labels.nunique():,} values, and by takes {MOST_PARTS}; make a column of bands of it"
        )
    for factor in {each.factor for each in inputs.grouped if (each.group[kept] < 0).any()}:
        table.notice(f"Some groups of {factor!r} are new, so their effects are drawn from the population.")
    group = {each.factor: each.group[kept] for each in inputs.grouped}
    return (frame, inputs.offset[kept], group, frequency[frame.index].to_numpy()), labels


def main(as_json: bool, options: dict[str, str], **keywords: Any) -> int:
    table = public(effects)(**keywords)
    if as_json:
        titles = ["by"] * bool(keywords["by"]) + ["contrast", "level"]
        records = table.rename_axis(titles[: table.index.nlevels]).reset_index()
        print_json(records.to_json(orient="records", double_precision=15, force_ascii=False))
    else:
        print(
            table.apply(
                lambda row: row.map(lambda value: digits(value, (row["upper"] - row["lower"]) / 100)), axis=1
            ).to_string()
        )
    return 0
