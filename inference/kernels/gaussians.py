"""Gaussian densities, responsibilities and weighted moments, a block of rows at a time.

Points are held as (feature, row), so that inner loops run along rows, and a covariance as its lower Cholesky factor.
"""

from typing import NamedTuple

import numpy as np

from bayes_gallery.inference.compiled import in_place_kernel, kernel, vector_kernel
from bayes_gallery.inference.numerics import exp

BLOCK = 512  # the most rows that are handled at once, so that they stay in the cache


class Moments(NamedTuple):
    """For each component: Σ r, the weighted mean, and Σ r (x − mean)(x − mean)ᵀ, where r is the responsibility."""

    size: np.ndarray
    mean: np.ndarray
    scatter: np.ndarray


@kernel
def block_for(components: int) -> int:
    """The rows in a block: few enough that components^rows, in `normalise`, is still a float."""
    return min(BLOCK, 32 * int(22 / np.log(components + 1)))


@in_place_kernel
def log_normal(
    out: np.ndarray, constant: float, x: np.ndarray, first: int, mean: np.ndarray, chol: np.ndarray, white: np.ndarray
) -> None:
    """out = constant + log Normal(x; mean, chol cholᵀ) for the rows from `first`, by forward substitution."""
    for a in range(len(x)):
        constant -= np.log(chol[a, a]) + 0.5 * np.log(2 * np.pi)
    for i in range(out.size):
        out[i] = constant
    for a in range(len(x)):
        centre, inverse = mean[a], 1.0 / chol[a, a]
        for i in range(out.size):
            white[a, i] = (x[a, np.uint64(first + i)] - centre) * inverse
        for b in range(a):
            slope = chol[a, b] * inverse
            for i in range(out.size):
                white[a, i] -= slope * white[b, i]
        for i in range(out.size):
            out[i] -= 0.5 * white[a, i] ** 2


@in_place_kernel
def normalise(terms: np.ndarray, first: int, last: int, work: np.ndarray) -> float:
    """Turn a block of columns of logs into probabilities, and return the sum of their log totals.

    `work` has three rows.
    """
    largest, spare, total, size = work[0], work[1], work[2], last - first
    for i in range(size):
        largest[i], total[i] = -np.inf, 0.0
    for k in range(len(terms)):
        r = terms[k, first:last]
        for i in range(size):
            spare[i] = max(r[i], largest[i])
        largest, spare = spare, largest  # in place it would become a masked store, which is slow
    for k in range(len(terms)):
        r = terms[k, first:last]
        for i in range(size):
            r[i] = exp(max(r[i] - largest[i], -300.0))  # no lower: subnormal products would be very slow
            total[i] += r[i]
    log_total, product = 0.0, 1.0
    for i in range(size):
        log_total += largest[i]
        product *= total[i]
        total[i] = 1.0 / total[i]
    for k in range(len(terms)):
        r = terms[k, first:last]
        for i in range(size):
            r[i] *= total[i]
    return float(log_total + np.log(product))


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
