"""A classifier's probabilities, and how good they are on rows that it never saw."""

from typing import Any

import numpy as np

from bayes_gallery.data.problem import Values
from bayes_gallery.inference.regression import classification
from bayes_gallery.report import model_checks
from bayes_gallery.report.exhibits import GREY

EDGES = np.array([0.0, 0.02, 0.15, 0.5, 0.85, 0.98, 1.0])  # narrow at the ends, where most predictions fall
LEAST_IN_BIN = 5


def _bins(probability: np.ndarray, label: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each band of stated probability: how many were stated, their mean, and the share that came true."""
    stated, true = probability.ravel(), (label[:, None] == np.arange(probability.shape[1])).ravel()
    band = np.digitize(stated, EDGES[1:-1])
    count = np.bincount(band)
    return count, np.bincount(band, stated) / count.clip(1), np.bincount(band, true) / count.clip(1)


def scores(probability: np.ndarray, label: np.ndarray) -> dict[str, float]:
    """Accuracy; log loss in nats; and the mean gap between stated and observed probability, summed over the classes."""
    count, stated, observed = _bins(probability, label)
    return {
        "accuracy": float(np.mean(probability.argmax(axis=1) == label)),
        "log loss": float(-np.log(probability[np.arange(label.size), label].clip(1e-300)).mean()),
        "calibration error": float(count @ np.abs(stated - observed) / label.size),
    }


def reliability(axes: Any, probability: np.ndarray, label: np.ndarray, /, **style: Any) -> None:
    """Observed against stated probability. Bands with too few predictions to judge are left out."""
    count, stated, observed = _bins(probability, label)
    if not axes.lines:
        axes.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1)
    axes.plot(stated[count >= LEAST_IN_BIN], observed[count >= LEAST_IN_BIN], markersize=4, linewidth=1.2, **style)
    axes.set(xlabel="stated probability", ylabel="share that came true")


def probabilities(values: Values, features: np.ndarray, draws: int = model_checks.MOST_DRAWS) -> np.ndarray:
    return classification.probabilities(model_checks.some_draws(values, draws), features)
