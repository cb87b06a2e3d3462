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
from bayes_gallery.data.formulas.families import FAMILIES, Family, level_probabilities
from bayes_gallery.data.formulas.intervals import central_interval
from bayes_gallery.data.problem import Values
from bayes_gallery.data.readers import observations
from bayes_gallery.data.readers.new_rows import read_new
from bayes_gallery.data.readers.tables import Reading
from bayes_gallery.data.recipe import Recipe
from bayes_gallery.study import Fit
from bayes_gallery.topics.shared import group_predictions
from bayes_gallery.topics.shared.predictor import columns_of, linear_predictor, read_inputs

PREDICTION_DRAWS = 4_000
MOST_NUMBERS = 2**27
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
        table = read_new(data, columns_of(recipe), reading)
        inputs, reason = read_inputs(table, recipe)
        predictor, draws = linear_predictor(posterior, recipe, inputs, PREDICTION_DRAWS)
        results = self.summarise(predictor, len(inputs.offset), draws, interval, recipe.get("outcome_levels", []))
        results = results.set_axis(scored := reason.index[reason == ""])
        if inputs.grouped:
            results["new_group"] = group_predictions.new_groups(table, inputs.grouped, scored)
        results = results.reindex(table.frame.index).fillna({"new_group": ""})
        return observations.labelled(table, results.assign(not_scored=reason))

    def draws(self, posterior: xr.Dataset, recipe: Recipe, data: Any, reading: Reading) -> xr.DataArray:
        """Of the expected outcome, shaped (chain, draw, row); or of each level's probability, along a fourth axis."""
        table, levels = read_new(data, columns_of(recipe), reading), recipe.get("outcome_levels", [])
        (inputs, reason), shape = read_inputs(table, recipe), (posterior.sizes["chain"], posterior.sizes["draw"])
        if (count := shape[0] * shape[1]) * len(reason) * max(len(levels), 1) > MOST_NUMBERS:
            raise InputError(
                f"{count:,} draws for {len(reason):,} rows would take over 1 GB; give fewer rows, or thin the fit,"
                " as in fit.isel(draw=slice(None, None, 10))"
            )
        predictor, draws = linear_predictor(posterior, recipe, inputs, count)
        mean = self.family.mean(predictor(slice(None)))
        mean = level_probabilities(mean, draws["cutpoint"]) if levels else mean
        if inputs.grouped:
            group_predictions.new_groups(table, inputs.grouped, reason.index[reason == ""])
        places = observations.labelled(table, pd.DataFrame({"at": (reason == "").cumsum() - 1, "not_scored": reason}))
        found, is_scored = np.full((len(places), *mean.shape[1:]), np.nan), (places["not_scored"] == "").to_numpy()
        found[is_scored] = mean[places["at"][is_scored].to_numpy(int)]
        coords = {axis: posterior[axis].values for axis in ("chain", "draw")} | {"row": places.index.to_numpy()}
        coords |= {"level": np.array(levels)} if levels else {}
        attributes = {"notices": table.notices, "not_scored": places["not_scored"]}
        return xr.DataArray(
            found.swapaxes(0, 1).reshape(*shape, len(places), *mean.shape[2:]),
            coords,
            list(coords),
            recipe["outcome"],
            attributes,
        )

    def curve(self, fit: Fit, inputs: pd.DataFrame) -> pd.DataFrame:
        return self.predict(fit.tree.posterior.to_dataset(), fit.problem.recipe, inputs, 0.95, Reading())


PREDICTIONS = {name: Predictions(family) for name, family in FAMILIES.items()}
NORMAL, BINARY, COUNT = (PREDICTIONS[name] for name in ("linear", "logistic", "poisson"))
