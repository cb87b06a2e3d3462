"""A regression's predictions for new rows, with their intervals."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from loky import cpu_count

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.formulas import design
from bayes_gallery.data.formulas.families import FAMILIES, Family, central_interval
from bayes_gallery.data.problem import Values
from bayes_gallery.data.problems.regression import exposures
from bayes_gallery.data.readers import observations
from bayes_gallery.data.readers.new_rows import read_new
from bayes_gallery.data.readers.tables import Reading
from bayes_gallery.data.recipe import Recipe
from bayes_gallery.engine.saved_fits import arranged, values_of
from bayes_gallery.report import model_checks
from bayes_gallery.study import Fit

PREDICTION_DRAWS = 4_000
PREDICTION_CELLS = 2**17  # draws by rows that each thread holds at once


@dataclass(frozen=True)
class Predictions:
    family: Family

    def summarise(self, matrix: np.ndarray, offset: np.ndarray, draws: Values, interval: float) -> pd.DataFrame:
        """Each row's mean and intervals, over draws of `coef` and any `sigma`. The cores share out the rows."""
        tails, sigma = np.array([1 - interval, 1 + interval]) / 2, draws.get("sigma", np.ones(1))
        names = ["mean", "lower", "upper", *(["mean_lower", "mean_upper"] if self.family.bounds else [])]
        results, step = np.empty((len(matrix), len(names))), PREDICTION_CELLS // len(draws["coef"])

        @np.errstate(over="ignore", invalid="ignore")
        def fill(start: int) -> None:
            rows = slice(start, start + step)
            predictor = matrix[rows] @ draws["coef"].T
            predictor += offset[rows, None]
            mean = self.family.mean(predictor)
            if self.family.bounds:
                results[rows, 1:3] = self.family.bounds(mean, sigma, tails)
            results[rows, 0] = mean.mean(axis=1)
            results[rows, -2:] = central_interval(mean, tails)

        with ThreadPoolExecutor(cpu_count()) as pool:
            list(pool.map(fill, range(0, len(matrix), step)))
        return pd.DataFrame(results, columns=names)

    def predict(
        self, posterior: xr.Dataset, recipe: Recipe, data: Any, interval: float, reading: Reading
    ) -> pd.DataFrame:
        exposure = recipe["exposure"]
        table = read_new(data, [*design.formula_of(recipe).predictors.columns, *filter(None, [exposure])], reading)
        matrix, reason = design.rebuild(table, recipe)
        scored = (reason == "").to_numpy()
        offset = np.zeros(scored.sum())
        if exposure:
            offset += np.log(exposures(table, exposure, allow_zero=True).to_numpy()[scored].clip(1e-300))
        reason.iloc[np.flatnonzero(scored)[np.isnan(offset)]] = f"{exposure} is missing"
        if not np.isfinite(posterior["coef"]).all():
            raise InputError("this fit has coefficients that are not finite, so it cannot predict")

        terms = list(matrix.columns) if len(matrix) else None
        draws = model_checks.some_draws(values_of(arranged(posterior, term=terms)), PREDICTION_DRAWS)
        if len(draws["coef"]) == 1:  # an optimum
            draws = {name: np.repeat(array, PREDICTION_DRAWS, axis=0) for name, array in draws.items()}
        results = self.summarise(matrix.to_numpy(), np.nan_to_num(offset), draws, interval)
        results[np.isnan(offset)] = np.nan
        predictions = results.set_axis(table.frame.index[scored]).reindex(table.frame.index)
        return observations.labelled(table, predictions.assign(not_scored=reason))

    def curve(self, fit: Fit, inputs: pd.DataFrame) -> pd.DataFrame:
        return self.predict(fit.tree.posterior.to_dataset(), fit.problem.recipe, inputs, 0.95, Reading())


NORMAL, BINARY, COUNT = (Predictions(FAMILIES[name]) for name in ("linear", "logistic", "poisson"))
