"""Logistic regression: outcome ~ Bernoulli(p), with p = 1 / (1 + e^−η) (Rogers and Girolami, chapter 4). See glm.py."""

import numpy as np

from bayes_gallery.inference.compiled import in_place_kernel
from bayes_gallery.inference.kernels.softplus import sum_softplus
from bayes_gallery.inference.kernels.vectors import dot
from bayes_gallery.inference.regression.glm import Family


@in_place_kernel
def log_likelihood(outcome: np.ndarray, predictor: np.ndarray) -> float:
    """Σ outcome · η − log(1 + e^η). Each η is replaced by the derivative of its term, outcome − p."""
    total = dot(outcome, predictor) - sum_softplus(predictor)  # which leaves p in place of η
    for i in range(outcome.size):
        predictor[i] = outcome[i] - predictor[i]
    return total


BERNOULLI = Family(
    log_likelihood,
    variance=lambda p: p * (1 - p),
    third_cumulant=lambda p: p * (1 - p) * (1 - 2 * p),
    least_fourth=-0.5,
)
