"""A regression's linear predictor at any rows, from a fit's draws in the user's units."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.formulas import design, groups
from bayes_gallery.data.formulas.groups import NewRows
from bayes_gallery.data.formulas.outcomes import cut_labels, exposures
from bayes_gallery.data.problem import Values
from bayes_gallery.data.readers.tables import Table
from bayes_gallery.data.recipe import Recipe
from bayes_gallery.engine.saved_fits import arranged, values_of
from bayes_gallery.report import model_checks
from bayes_gallery.topics.shared import group_predictions


class Inputs(NamedTuple):
    """Rows that can be scored."""

    matrix: pd.DataFrame
    offset: np.ndarray
    grouped: list[NewRows]


def columns_of(recipe: Recipe) -> list[str]:
    formula = design.formula_of(recipe)
    return [*formula.inputs.columns, *formula.grouping_columns, *filter(None, [recipe["exposure"]])]


def read_inputs(table: Table, recipe: Recipe) -> tuple[Inputs, pd.Series]:
    """And for every row of the table the reason why it cannot be scored, or ''."""
    matrix, reason = design.rebuild(table, recipe)
    grouped, offset = groups.at_new_rows(table, recipe, reason), np.zeros(len(reason))
    if exposure := recipe["exposure"]:
        offset = np.log(exposures(table, exposure, allow_zero=True).to_numpy().clip(1e-300))
        reason[np.isnan(offset) & (reason == "")] = f"{exposure} is missing"
    scored = (reason == "").to_numpy()
    grouped = [rows._replace(group=rows.group[scored], design=rows.design[scored]) for rows in grouped]
    return Inputs(matrix.loc[reason.index[scored]], offset[scored], grouped), reason


def inputs_at(frame: pd.DataFrame, offset: np.ndarray, group: Mapping[str, np.ndarray], recipe: Recipe) -> Inputs:
    """At rows that have been read already. `group` has each row's group, by the factor."""
    return Inputs(design.matrix_at(frame, recipe)[0], offset, groups.at_frame(frame, recipe, group))


def linear_predictor(
    posterior: xr.Dataset, recipe: Recipe, inputs: Inputs, most: int
) -> tuple[Callable[[slice], np.ndarray], Values]:
    """A function from some of the rows to their predictors, shaped (row, draw); and those draws, but for the effects.

    An optimum is repeated `most` times, so that noise and new groups can still be spread over it.
    """
    levels = recipe.get("outcome_levels", [])
    terms = list(inputs.matrix.columns)[bool(levels) :]  # an ordinal fit has cutpoints in place of the intercept
    small = posterior.drop_dims("group_effect", errors="ignore")
    small = arranged(small, term=terms or None, cut=cut_labels(levels) or None)
    draws = model_checks.some_draws(values_of(small), most)
    if small.sizes["chain"] * small.sizes["draw"] == 1:
        draws = {name: np.repeat(array, most, axis=0) for name, array in draws.items()}
    coef, matrix = (
        draws["coef"] if terms else np.empty((len(next(iter(draws.values()))), 0)),
        inputs.matrix[terms].to_numpy(),
    )
    if not np.isfinite(coef).all():
        raise InputError("this fit has coefficients that are not finite, so it cannot predict")
    effects = [group_predictions.effects_at(each, n, posterior, len(coef)) for n, each in enumerate(inputs.grouped)]

    def predictor(rows: slice) -> np.ndarray:
        total = matrix[rows] @ coef.T
        for part in (inputs.offset[rows, None], *(effect(rows) for effect in effects)):
            total += part
        return np.asarray(total)

    return predictor, draws
