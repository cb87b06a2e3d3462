"""The E-step for a mixture of Gaussians with full covariances, which EM, Gibbs sampling and variational Bayes share.

Points are held as (feature, row), and each covariance as its lower Cholesky factor.
"""

from typing import NamedTuple

import numpy as np

from bayes_gallery.data.problem import Values
from bayes_gallery.data.problems.points import Points
from bayes_gallery.inference.compiled import kernel
from bayes_gallery.inference.kernels.columns import log_normals, softmax_columns


class Mixture(NamedTuple):
    weight: np.ndarray
    mean: np.ndarray
    chol: np.ndarray


@kernel
def expectation(x: np.ndarray, mixture: Mixture, responsibility: np.ndarray) -> float:
    """The E step, in place: responsibility[k, i] ∝ weight[k] Normal(x[:, i]; mean[k], cov[k]), summing to 1 over k.

    Returns the log likelihood, which is the sum of the logs of the normalisers. Each cov is held as `chol`, its
    Cholesky factor.
    """
    log_normals(responsibility, np.log(mixture.weight), x, mixture.mean, mixture.chol)
    return softmax_columns(responsibility)


def log_joint(x: np.ndarray, mixture: Mixture) -> np.ndarray:
    """log p(x[:, i], z = k), shaped (component, row)."""
    table = np.empty((mixture.weight.size, x.shape[1]))
    with np.errstate(divide="ignore"):
        log_normals(table, np.log(mixture.weight), x, mixture.mean, mixture.chol)
    return table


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
    pointwise = np.empty((len(mixtures), len(points)))
    for mixture, row in zip(mixtures, pointwise, strict=True):
        terms = log_joint(x, mixture)
        largest = terms.max(axis=0)
        row[:] = largest + np.log(np.exp(terms - largest).sum(axis=0))
    return pointwise
