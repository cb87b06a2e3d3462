"""What every algorithm for a mixture of Gaussians with full covariances needs: responsibilities, and weighted moments.

EM (mixture_em.py), Gibbs sampling (mixture_gibbs.py) and variational Bayes (mixture_variational.py) are all built from
these two steps. Points are held as (feature, row), so that inner loops run along rows, and each covariance as its lower
Cholesky factor.
"""

from typing import NamedTuple

import numpy as np

from bayes_gallery.data.points import Points
from bayes_gallery.data.problem import Values
from bayes_gallery.inference.compiled import vector_kernel
from bayes_gallery.inference.numerics import exp

BLOCK = 512  # the most rows that are handled at once, so that they stay in the cache


class Mixture(NamedTuple):
    weight: np.ndarray
    mean: np.ndarray
    chol: np.ndarray


class Moments(NamedTuple):
    """For each component: Σ r, the weighted mean, and Σ r (x − mean)(x − mean)ᵀ, where r is the responsibility."""

    size: np.ndarray
    mean: np.ndarray
    scatter: np.ndarray


@vector_kernel
def log_joint(x: np.ndarray, start: int, mixture: Mixture, k: int, white: np.ndarray, out: np.ndarray) -> None:
    """out = log weight[k] + log Normal(x; mean[k], chol[k] chol[k]ᵀ) for a block of rows, by forward substitution."""
    chol, constant = mixture.chol[k], np.log(mixture.weight[k])
    for a in range(len(x)):
        constant -= np.log(chol[a, a]) + 0.5 * np.log(2 * np.pi)
    for i in range(out.size):
        out[i] = constant
    for a in range(len(x)):
        centre, inverse = mixture.mean[k, a], 1.0 / chol[a, a]
        for i in range(out.size):
            white[a, i] = (x[a, np.uint64(start + i)] - centre) * inverse
        for b in range(a):
            slope = chol[a, b] * inverse
            for i in range(out.size):
                white[a, i] -= slope * white[b, i]
        for i in range(out.size):
            out[i] -= 0.5 * white[a, i] ** 2


@vector_kernel
def expectation(x: np.ndarray, mixture: Mixture, responsibility: np.ndarray) -> float:
    """Fill responsibility[k, i] = p(component k | point i), and return the log likelihood."""
    components, rows = responsibility.shape
    block = min(BLOCK, 32 * int(22 / np.log(components + 1)))  # so that components^block is still a float
    white, (largest, spare, total) = np.empty((len(x), block)), np.empty((3, block))
    log_likelihood = 0.0
    for start in range(0, rows, block):
        size = min(block, rows - start)
        for i in range(size):
            largest[i], total[i] = -np.inf, 0.0
        for k in range(components):
            r = responsibility[k, start : start + size]
            log_joint(x, start, mixture, k, white, r)
            for i in range(size):
                spare[i] = max(r[i], largest[i])
            largest, spare = spare, largest  # in place it would become a masked store, which is slow
        for k in range(components):
            r = responsibility[k, start : start + size]
            for i in range(size):
                r[i] = exp(max(r[i] - largest[i], -300.0))  # no lower: subnormal products would be very slow
                total[i] += r[i]
        product = 1.0
        for i in range(size):
            log_likelihood += largest[i]
            product *= total[i]
            total[i] = 1.0 / total[i]
        log_likelihood += np.log(product)
        for k in range(components):
            r = responsibility[k, start : start + size]
            for i in range(size):
                r[i] *= total[i]
    return log_likelihood


@vector_kernel
def moments(x: np.ndarray, responsibility: np.ndarray, near: np.ndarray) -> Moments:
    """Sums are taken about `near`, the last means, so that a tight cluster far from zero loses no digits."""
    (components, rows), features = responsibility.shape, len(x)
    count, mean = np.zeros(components), np.zeros((components, features))
    scatter, weighted = np.zeros((components, features, features)), np.empty(BLOCK)
    for start in range(0, rows, weighted.size):
        for k in range(components):
            r = responsibility[k, start : start + weighted.size]
            total = 0.0
            for i in range(r.size):
                total += r[i]
            count[k] += total
            for a in range(features):
                feature, centre, total = x[a, start:], near[k, a], 0.0
                for i in range(r.size):
                    weighted[i] = r[i] * (feature[i] - centre)
                    total += weighted[i]
                mean[k, a] += total
                for b in range(a + 1):
                    feature, centre, total = x[b, start:], near[k, b], 0.0
                    for i in range(r.size):
                        total += weighted[i] * (feature[i] - centre)
                    scatter[k, a, b] += total
    for k in range(components):
        inverse = 1.0 / count[k] if count[k] > 0.0 else 0.0
        for a in range(features):
            for b in range(a + 1):
                scatter[k, a, b] -= mean[k, a] * mean[k, b] * inverse
                scatter[k, b, a] = scatter[k, a, b]
        for a in range(features):
            mean[k, a] = near[k, a] + mean[k, a] * inverse
    return Moments(count, mean, scatter)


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
