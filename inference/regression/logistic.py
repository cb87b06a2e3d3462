"""Logistic regression: outcome ~ Bernoulli(p), with p = 1 / (1 + e^−η) (Rogers and Girolami, chapter 4). See glm.py."""

import numpy as np

from bayes_gallery.inference.compiled import in_place_kernel
from bayes_gallery.inference.kernels.softplus import sum_softplus
from bayes_gallery.inference.regression.glm import Family


@in_place_kernel
def log_likelihood(
    outcome: np.ndarray, count: np.ndarray, predictor: np.ndarray, own: np.ndarray, slope: np.ndarray
) -> float:
    """Σ count · (outcome · η − log(1 + e^η)), where a row is `count` trials and the outcome their share of events.

    Each η is replaced by the derivative of its term, count · (outcome − p). This family has no parameters of its own.
    """
    total = 0.0
    for i in range(outcome.size):
        total += count[i] * outcome[i] * predictor[i]
    total -= sum_softplus(predictor, count)  # which leaves p in place of η
    for i in range(outcome.size):
        predictor[i] = count[i] * (outcome[i] - predictor[i])
    return total


BERNOULLI = Family(
    log_likelihood,
    variance=lambda p: p * (1 - p),
    third_cumulant=lambda p: p * (1 - p) * (1 - 2 * p),
    least_fourth=-0.5,
)
