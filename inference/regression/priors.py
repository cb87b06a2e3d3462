"""The prior on a regression's weights."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from bayes_gallery.data.formulas.priors import Pool
from bayes_gallery.inference.compiled import in_place_kernel, kernel


class Prior(NamedTuple):
    mean: np.ndarray
    precision: np.ndarray
    edges: np.ndarray
    """Where each pool starts, and where the last one ends."""
    degrees: np.ndarray

    @classmethod
    def of(cls, mean: np.ndarray, precision: np.ndarray, pools: Sequence[Pool]) -> Self:
        edges = np.cumsum([0, *(pool.size for pool in pools)])
        return cls(mean, precision, edges, np.array([pool.degrees for pool in pools], dtype=float))


@in_place_kernel
def log_prior(weight: np.ndarray, prior: Prior, gradient: np.ndarray) -> float:
    """log p, with its gradient written into `gradient`. A pool of n weights has a joint Student-t prior:

    log p = −½ (degrees + n) log(1 + q / degrees) + constant, where q = Σ precision (weight − mean)².

    The default is one pool with one degree of freedom: a Cauchy whose scale matrix is diag(1 / precision). Weights
    after the last pool are normal, or flat if their precision is 0.
    """
    logp = 0.0
    for j in range(weight.size):
        gradient[j] = -prior.precision[j] * (weight[j] - prior.mean[j])
    for j in range(prior.edges[-1], weight.size):
        logp += 0.5 * gradient[j] * (weight[j] - prior.mean[j])
    for pool in range(prior.degrees.size):
        start, end, degrees, q = prior.edges[pool], prior.edges[pool + 1], prior.degrees[pool], 0.0
        for j in range(start, end):
            q -= gradient[j] * (weight[j] - prior.mean[j])
        if degrees == np.inf:
            logp -= 0.5 * q
            continue
        logp -= 0.5 * (degrees + end - start) * np.log(1.0 + q / degrees)
        for j in range(start, end):
            gradient[j] *= (degrees + end - start) / (degrees + q)
    return logp


@kernel
def log_priors(weights: np.ndarray, prior: Prior) -> np.ndarray:
    """log p at each row."""
    values, gradient = np.empty(len(weights)), np.empty(prior.mean.size)
    for row in range(len(weights)):
        values[row] = log_prior(weights[row], prior, gradient)
    return values


def local_precision(weight: np.ndarray, prior: Prior) -> np.ndarray:
    """That of the normal which has the prior's gradient here. The weights may be followed by anything."""
    precision = prior.precision.copy()
    for start, end, degrees in zip(prior.edges, prior.edges[1:], prior.degrees, strict=False):
        q = precision[start:end] @ (weight[start:end] - prior.mean[start:end]) ** 2
        precision[start:end] *= (1 + (end - start) / degrees) / (1 + q / degrees)
    return precision


def with_curvature(information: np.ndarray, weight: np.ndarray, prior: Prior) -> np.ndarray:
    """The likelihood's curvature plus the prior's, for Newton's method.

    Far out, a t curves the wrong way along its radius. Where that would leave the sum with no peak to step to, it is
    left out, which makes the step one of EM. At a mode it never is.
    """
    precision, radii = local_precision(weight, prior), np.zeros((prior.degrees.size, weight.size))
    for radius, start, end, degrees in zip(radii, prior.edges, prior.edges[1:], prior.degrees, strict=False):
        radius[start:end] = (precision * (weight - prior.mean))[start:end] * np.sqrt(2 / (degrees + end - start))
    total = information + np.diag(precision)
    has_peak = radii.size and np.linalg.eigvalsh(radii @ np.linalg.solve(total, radii.T))[-1] < 1
    return np.asarray(total - radii.T @ radii if has_peak else total)
