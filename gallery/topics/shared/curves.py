"""The curve that a fit draws, with its intervals and its error."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from bayes_gallery.data.problem import Values
from bayes_gallery.data.problems.curve import Curve, features
from bayes_gallery.inference.regression import polynomial
from bayes_gallery.inference.sampling import Estimate
from bayes_gallery.report import model_checks
from bayes_gallery.topics.shared.outcomes import NORMAL, PREDICTION_DRAWS


def degrees_to_try(problem: Curve) -> range:
    return range(1, min(16, max(1, np.unique(problem.x).size - 2)) + 1)


def most_evident(problem: Curve, degrees: Sequence[int] = (), penalties: np.ndarray = polynomial.PENALTIES) -> Curve:
    """The problem with the degree and penalty that have most evidence, of those given or else of all."""
    tried = polynomial.candidates(problem, degrees or degrees_to_try(problem), penalties)
    return max(tried, key=lambda pair: pair[1])[0]


def mean_of(values: Values, span: Any, x: np.ndarray) -> np.ndarray:
    """The mean curve of any method, from its values in the user's units."""
    if "coef" not in values:
        return polynomial.smoothed(values, x)
    return np.asarray(features(x, span, values["coef"].shape[-1] - 1) @ values["coef"].mean(axis=(0, 1)))


@np.errstate(over="ignore", invalid="ignore")
def curve_of(values: Values, span: Any, x: np.ndarray, interval: float = 0.95) -> pd.DataFrame:
    """The mean curve, with an interval for a new value; and for draws, one for the curve itself too."""
    tails, mean = np.array([1 - interval, 1 + interval]) / 2, mean_of(values, span, x)
    if values["sigma"].size == 1:
        lower, upper = mean + values["sigma"].item() * ndtri(tails)[:, None]
        return pd.DataFrame({"mean": mean, "lower": lower, "upper": upper})
    draws = model_checks.some_draws(values, PREDICTION_DRAWS)
    matrix = features(x, span, draws["coef"].shape[1] - 1)
    return NORMAL.summarise(lambda rows: matrix[rows] @ draws["coef"].T, x.size, draws, interval).assign(mean=mean)


def error_on(problem: Curve, estimate: Estimate, x: np.ndarray, y: np.ndarray) -> float:
    """The root mean squared error of a method's mean curve."""
    return float(np.sqrt(np.mean((mean_of(problem.in_user_units(estimate.values), problem.span, x) - y) ** 2)))
