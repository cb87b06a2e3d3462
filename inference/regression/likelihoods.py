"""The log likelihoods of the families that have parameters of their own.

Each sums over rows, and a row counts `count` times. It replaces each predictor η by the derivative of that row's term,
and adds the derivatives in its `own` parameters to `slope`. Terms that depend on the data alone are left out.
"""

import numpy as np

from bayes_gallery.inference.compiled import in_place_kernel, vector_kernel
from bayes_gallery.inference.kernels.special import log, log_rising, softplus
from bayes_gallery.inference.regression import logistic, poisson

type Array = np.ndarray

FAR = 1e100  # stands for the infinite cutpoints at the ends


@in_place_kernel
def normal(outcome: Array, count: Array, predictor: Array, own: Array, slope: Array) -> float:
    """−log σ − u² / 2, where u = (y − η) / σ."""
    sigma, rows, squares = own[0], 0.0, 0.0
    for i in range(outcome.size):
        u = (outcome[i] - predictor[i]) / sigma
        rows, squares = rows + count[i], squares + count[i] * u * u
        predictor[i] = count[i] * u / sigma
    slope[0] += (squares - rows) / sigma
    return float(-rows * np.log(sigma) - squares / 2)


@in_place_kernel
def student_t(outcome: Array, count: Array, predictor: Array, own: Array, slope: Array) -> float:
    """log Γ((ν + 1) / 2) − log Γ(ν / 2) − log(σ √ν) − ½ (ν + 1) log(1 + u² / ν), where u = (y − η) / σ.

    A row pulls as a normal one would, times (ν + 1) / (ν + u²). So an outlier hardly pulls at all.
    """
    sigma, nu, rows, logs, squares = own[0], own[1], 0.0, 0.0, 0.0
    per_sigma, per_nu = 1.0 / sigma, 1.0 / nu
    for i in range(outcome.size):
        u = (outcome[i] - predictor[i]) * per_sigma
        pull = count[i] * u * (nu + 1.0) / (nu + u * u)
        rows, logs, squares = rows + count[i], logs + count[i] * log(1.0 + u * u * per_nu), squares + pull * u
        predictor[i] = pull * per_sigma
    gammas, digammas = log_rising(nu / 2, 0.5)
    slope[0] += (squares - rows) / sigma
    slope[1] += (rows * digammas - logs + (squares - rows) / nu) / 2
    return float(rows * (gammas - np.log(sigma * np.sqrt(nu))) - (nu + 1.0) / 2 * logs)


@in_place_kernel
def negative_binomial(outcome: Array, count: Array, predictor: Array, own: Array, slope: Array) -> float:
    """log Γ(φ + y) − log Γ(φ) + y r − (y + φ) log(1 + eʳ), where φ is the shape and r = log(mean / φ)."""
    shape, log_shape, total, in_shape, pulls = own[0], np.log(own[0]), 0.0, 0.0, 0.0
    for i in range(outcome.size):
        y, r = outcome[i], predictor[i] - log_shape
        (gammas, digammas), (soft, p) = log_rising(shape, y), softplus(r)
        total += count[i] * (gammas + y * r - (y + shape) * soft)
        predictor[i] = pull = count[i] * (y - (y + shape) * p)
        in_shape, pulls = in_shape + count[i] * (digammas - soft), pulls + pull
    slope[0] += in_shape - pulls / shape
    return total


@vector_kernel
def ordered_logit(outcome: Array, count: Array, predictor: Array, own: Array, slope: Array) -> float:
    """log(logistic(upper − η) − logistic(lower − η)), between the cuts on each side of the row's level. That is

    −log(1 + e^(η − upper)) − log(1 + e^(lower − η)) + log(1 − e^(lower − upper)),

    which loses no digits in the tails, and whose last term is the same for every row of a level.
    """
    last, total = own.size, 0.0
    above, below, tally = np.empty(outcome.size), np.empty(outcome.size), np.zeros((last + 1, 3))
    for i in range(outcome.size):
        level = int(outcome[i])
        above[i] = predictor[i] - (own[level] if level < last else FAR)
        below[i] = (own[level - 1] if level else -FAR) - predictor[i]
    for i in range(outcome.size):
        (high, too_high), (low, too_low) = softplus(max(above[i], -300.0)), softplus(max(below[i], -300.0))
        total -= count[i] * (high + low)
        above[i], below[i] = count[i] * too_high, count[i] * too_low
        predictor[i] = below[i] - above[i]
    for i in range(outcome.size):
        level = int(outcome[i])
        tally[level, 0] += count[i]
        tally[level, 1] += above[i]
        tally[level, 2] += below[i]
    for cut in range(last):
        slope[cut] += tally[cut, 1] - tally[cut + 1, 2]
        if cut and tally[cut, 0]:
            gap = own[cut] - own[cut - 1]
            total += tally[cut, 0] * np.log(-np.expm1(-gap))
            slope[cut] += tally[cut, 0] / np.expm1(gap)
            slope[cut - 1] -= tally[cut, 0] / np.expm1(gap)
    return total


LIKELIHOODS = {
    "linear": normal,
    "logistic": logistic.log_likelihood,
    "poisson": poisson.log_likelihood,
    "student-t": student_t,
    "negative-binomial": negative_binomial,
    "ordinal": ordered_logit,
}
