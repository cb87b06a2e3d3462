"""A regression's predictions for new rows, with their intervals."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from loky import cpu_count

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.formulas import design, groups
from bayes_gallery.data.formulas.families import FAMILIES, Family, level_probabilities
from bayes_gallery.data.formulas.intervals import central_interval
from bayes_gallery.data.formulas.outcomes import cut_labels, exposures
from bayes_gallery.data.problem import Values
from bayes_gallery.data.readers import observations
from bayes_gallery.data.readers.new_rows import read_new
from bayes_gallery.data.readers.tables import Reading
from bayes_gallery.data.recipe import Recipe
from bayes_gallery.engine.saved_fits import arranged, values_of
from bayes_gallery.report import model_checks
from bayes_gallery.study import Fit
from bayes_gallery.topics.shared import group_predictions

PREDICTION_DRAWS = 4_000
PREDICTION_CELLS = 2**17  # draws by rows that each thread holds at once


@dataclass(frozen=True)
class Predictions:
    family: Family

    def summarise(
        self,
        predictor: Callable[[slice], np.ndarray],
        count: int,
        draws: Values,
        interval: float,
        levels: Sequence[str] = (),
    ) -> pd.DataFrame:
        """Each row's mean and intervals, or the probability of each of the `levels`. The cores share out the rows."""
        tails, bounds = np.array([1 - interval, 1 + interval]) / 2, self.family.bounds and self.family.bounds(draws)
        names = levels or ["mean", "lower", "upper", *(["mean_lower", "mean_upper"] if bounds else [])]
        results, step = np.empty((count, len(names))), PREDICTION_CELLS // len(next(iter(draws.values())))

        @np.errstate(over="ignore", invalid="ignore")
        def fill(start: int) -> None:
            mean = self.family.mean(predictor(rows := slice(start, start + step)))
            if levels:
                results[rows] = level_probabilities(mean, draws["cutpoint"]).mean(axis=1)
                return
            if bounds:
                results[rows, 1:3] = bounds(mean, tails)
            results[rows, 0] = mean.mean(axis=1)
            results[rows, -2:] = central_interval(mean, tails)

        with ThreadPoolExecutor(cpu_count()) as pool:
            list(pool.map(fill, range(0, count, step)))
        return pd.DataFrame(results, columns=names)

    def predict(
        self, posterior: xr.Dataset, recipe: Recipe, data: Any, interval: float, reading: Reading
    ) -> pd.DataFrame:
        formula, exposure, levels = design.formula_of(recipe), recipe["exposure"], recipe.get("outcome_levels", [])
        table = read_new(data, [*formula.inputs.columns, *formula.grouping_columns, *filter(None, [exposure])], reading)
        some, reason = design.rebuild(table, recipe)
        terms, offset = list(some.columns)[bool(levels) :], np.zeros(len(reason))
        grouped = groups.at_new_rows(table, recipe, reason)
        if exposure:
            offset = np.log(exposures(table, exposure, allow_zero=True).to_numpy().clip(1e-300))
            reason[np.isnan(offset) & (reason == "")] = f"{exposure} is missing"
        scored = (reason == "").to_numpy()
        matrix, offset = some.loc[reason.index[scored], terms].to_numpy(), offset[scored]

        cuts = cut_labels(levels)
        small = arranged(posterior.drop_dims("group_effect", errors="ignore"), term=terms or None, cut=cuts or None)
        draws = model_checks.some_draws(values_of(small), PREDICTION_DRAWS)
        if small.sizes["chain"] * small.sizes["draw"] == 1:  # an optimum
            draws = {name: np.repeat(array, PREDICTION_DRAWS, axis=0) for name, array in draws.items()}
        coef = draws["coef"] if terms else np.empty((len(next(iter(draws.values()))), 0))
        if not np.isfinite(coef).all():
            raise InputError("this fit has coefficients that are not finite, so it cannot predict")
        effects = [
            group_predictions.effects_at(each, scored, n, posterior, len(coef)) for n, each in enumerate(grouped)
        ]

        def predictor(rows: slice) -> np.ndarray:
            total = matrix[rows] @ coef.T
            for part in (offset[rows, None], *(effect(rows) for effect in effects)):
                total += part
            return np.asarray(total)

        results = self.summarise(predictor, len(matrix), draws, interval, levels)
        predictions = results.set_axis(table.frame.index[scored]).reindex(table.frame.index)
        if grouped:
            predictions["new_group"] = group_predictions.new_groups(table, grouped, scored)
        return observations.labelled(table, predictions.assign(not_scored=reason))

    def curve(self, fit: Fit, inputs: pd.DataFrame) -> pd.DataFrame:
        return self.predict(fit.tree.posterior.to_dataset(), fit.problem.recipe, inputs, 0.95, Reading())


PREDICTIONS = {name: Predictions(family) for name, family in FAMILIES.items()}
NORMAL, BINARY, COUNT = (PREDICTIONS[name] for name in ("linear", "logistic", "poisson"))
