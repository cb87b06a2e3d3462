"""How the outcome of each regression arises from its linear predictor, and the predictions that follow."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from loky import cpu_count
from scipy.special import expit, gammaln, log_expit, ndtri, pdtr

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.formulas import design
from bayes_gallery.data.problem import Values
from bayes_gallery.data.problems.regression import exposures
from bayes_gallery.data.readers import observations
from bayes_gallery.data.readers.new_rows import read_new
from bayes_gallery.data.readers.tables import Reading
from bayes_gallery.engine.saved_fits import arranged, values_of
from bayes_gallery.report import model_checks
from bayes_gallery.study import Fit

PREDICTION_DRAWS = 4_000
PREDICTION_CELLS = 2**17  # draws by rows that each thread holds at once


def _interval(draws: np.ndarray, tails: np.ndarray) -> np.ndarray:
    """Two quantiles of each row, which is reordered. Two selections take half the time of one sort."""
    low, high = (tails * draws.shape[1]).astype(int)
    draws.partition(low)
    lower = draws[:, low].copy()
    draws[:, low:].partition(high - low)
    return np.column_stack([lower, draws[:, high]])


@lru_cache(maxsize=2)
def _even_noise(count: int) -> np.ndarray:
    return np.asarray(ndtri((np.arange(count) * 0.6180339887498949 + 0.5 / count) % 1))


def _normal_bounds(mean: np.ndarray, sigma: np.ndarray, tails: np.ndarray) -> np.ndarray:
    """The noise is evenly spread normal quantiles, the same for every row, so that equal rows get equal answers."""
    return _interval(mean + sigma * _even_noise(sigma.size), tails)


def _count_bounds(mean: np.ndarray, sigma: np.ndarray, tails: np.ndarray) -> np.ndarray:
    """Quantiles of the mixture of Poissons, by bisection on its distribution function over 100 strata of the mean."""
    strata = np.sort(mean, axis=1)[:, ((np.arange(100) + 0.5) / 100 * mean.shape[1]).astype(int)].clip(max=1e15)
    spread = 1 - 2 * ndtri(tails[0])
    least, most = strata[:, [0, 0]], strata[:, [-1, -1]]  # a column for each tail
    low, high = np.floor(least - spread * np.sqrt(least)).clip(0) - 1, np.ceil(most + spread * (1 + np.sqrt(most)))
    while (open_ := high - low > 1).any():
        rows, middle = np.nonzero(open_)[0], np.floor((low + high) / 2)[open_]
        reached = pdtr(middle[:, None], strata[rows]).mean(axis=1) >= np.broadcast_to(tails, low.shape)[open_]
        high[open_], low[open_] = np.where(reached, middle, high[open_]), np.where(reached, low[open_], middle)
    return np.asarray(high)


@dataclass(frozen=True)
class Observation:
    """How an outcome arises from its linear predictor."""

    mean: Callable[[np.ndarray], np.ndarray]
    log_probability: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
    """(outcome, predictor, sigma)"""
    simulate: Callable[[np.random.Generator, np.ndarray, np.ndarray], np.ndarray]
    """(rng, mean, sigma)"""
    bounds: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray] | None
    """Quantiles of a new outcome. None where an interval on the mean is what is wanted, as for a probability."""

    def summarise(self, matrix: np.ndarray, offset: np.ndarray, draws: Values, interval: float) -> pd.DataFrame:
        """Each row's mean and intervals, over draws of `coef` and any `sigma`. The cores share out the rows."""
        tails, sigma = np.array([1 - interval, 1 + interval]) / 2, draws.get("sigma", np.ones(1))
        names = ["mean", "lower", "upper", *(["mean_lower", "mean_upper"] if self.bounds else [])]
        results, step = np.empty((len(matrix), len(names))), PREDICTION_CELLS // len(draws["coef"])

        @np.errstate(over="ignore", invalid="ignore")
        def fill(start: int) -> None:
            rows = slice(start, start + step)
            predictor = matrix[rows] @ draws["coef"].T
            predictor += offset[rows, None]
            mean = self.mean(predictor)
            if self.bounds:
                results[rows, 1:3] = self.bounds(mean, sigma, tails)
            results[rows, 0] = mean.mean(axis=1)
            results[rows, -2:] = _interval(mean, tails)

        with ThreadPoolExecutor(cpu_count()) as pool:
            list(pool.map(fill, range(0, len(matrix), step)))
        return pd.DataFrame(results, columns=names)

    def predict(
        self, posterior: xr.Dataset, recipe: dict[str, Any], data: Any, interval: float, reading: Reading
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


NORMAL = Observation(
    lambda predictor: predictor,
    lambda y, predictor, sigma: -0.5 * ((y - predictor) / sigma) ** 2 - np.log(sigma * np.sqrt(2 * np.pi)),
    lambda rng, mean, sigma: rng.normal(mean, sigma),
    _normal_bounds,
)


BINARY = Observation(
    expit, lambda y, predictor, _: log_expit((2 * y - 1) * predictor), lambda rng, mean, _: rng.binomial(1, mean), None
)


COUNT = Observation(
    np.exp,
    lambda y, predictor, _: y * predictor - np.exp(predictor) - gammaln(y + 1),
    lambda rng, mean, _: rng.poisson(mean),
    _count_bounds,
)
