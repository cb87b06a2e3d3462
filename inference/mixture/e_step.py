"""The E-step for a mixture of Gaussians with full covariances, which EM, Gibbs sampling and variational Bayes share.

Points are held as (feature, row), and each covariance as its lower Cholesky factor.
"""

from typing import NamedTuple

import numpy as np

from bayes_gallery.data.problem import Values
from bayes_gallery.data.problems.points import Points
from bayes_gallery.inference.compiled import in_place_kernel, kernel
from bayes_gallery.inference.kernels.gaussians import block_for, log_normal, normalise


class Mixture(NamedTuple):
    weight: np.ndarray
    mean: np.ndarray
    chol: np.ndarray


@in_place_kernel
def log_joint(x: np.ndarray, first: int, mixture: Mixture, k: int, work: np.ndarray, out: np.ndarray) -> None:
    """out = log weight[k] + log Normal(x; mean[k], cov[k]), for the rows from `first`."""
    log_normal(out, np.log(mixture.weight[k]), x, first, mixture.mean[k], mixture.chol[k], work)


@kernel
def expectation(x: np.ndarray, mixture: Mixture, responsibility: np.ndarray) -> float:
    """The E-step: responsibility[k, i] ∝ weight[k] Normal(x[i]; mean[k], cov[k]). Returns the log likelihood."""
    components, rows = responsibility.shape
    block = block_for(components)
    work, log_likelihood = np.empty((max(len(x), 3), block)), 0.0
    for first in range(0, rows, block):
        last = min(first + block, rows)
        for k in range(components):
            log_joint(x, first, mixture, k, work, responsibility[k, first:last])
        log_likelihood += normalise(responsibility, first, last, work)
    return log_likelihood


def as_values(mixture: Mixture) -> Values:
    return {"weight": mixture.weight, "mean": mixture.mean, "cov": mixture.chol @ mixture.chol.swapaxes(-1, -2)}


def each_mixture(values: Values) -> list[Mixture]:
    components, features = values["mean"].shape[-2:]
    weight, mean = np.array(values["weight"]).reshape(-1, components), np.array(values["mean"])
    chol = np.linalg.cholesky(values["cov"]).reshape(-1, components, features, features)
    return [Mixture(*parts) for parts in zip(weight, mean.reshape(-1, components, features), chol, strict=True)]


def log_likelihood(problem: Points, values: Values) -> np.ndarray:
    x, responsibility = np.ascontiguousarray(problem.points.T), np.empty((problem.components, len(problem.points)))
    totals = [expectation(x, mixture, responsibility) for mixture in each_mixture(values)]
    return np.reshape(totals, values["weight"].shape[:-1])


def responsibilities(points: np.ndarray, values: Values) -> np.ndarray:
    """(row, component), averaged over the draws."""
    x, mixtures = np.ascontiguousarray(points.T), each_mixture(values)
    total, responsibility = np.zeros((2, mixtures[0].weight.size, len(points)))
    for mixture in mixtures:
        expectation(x, mixture, responsibility)
        total += responsibility
    return np.asarray(total.T / len(mixtures))


def pointwise_log_likelihood(points: np.ndarray, values: Values) -> np.ndarray:
    """(draw, row)"""
    x, mixtures = np.ascontiguousarray(points.T), each_mixture(values)
    white, terms = np.empty(x.shape), np.empty((mixtures[0].weight.size, len(points)))
    pointwise = np.empty((len(mixtures), len(points)))
    for mixture, row in zip(mixtures, pointwise, strict=True):
        for k, term in enumerate(terms):
            log_joint(x, 0, mixture, k, white, term)
        largest = terms.max(axis=0)
        row[:] = largest + np.log(np.exp(terms - largest).sum(axis=0))
    return pointwise
