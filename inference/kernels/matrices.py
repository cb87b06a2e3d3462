"""Factors and inverses of one small matrix, for which a call to LAPACK would cost more than the arithmetic."""

import numpy as np

from bayes_gallery.inference.compiled import kernel

LEAST_PIVOT = 1e-13  # as a share of its diagonal entry. Anything less is rounding error, and may be negative


@kernel
def cholesky(matrix: np.ndarray) -> np.ndarray:
    """The lower triangle L with L Lᵀ = matrix."""
    chol = np.zeros(matrix.shape)
    for a in range(len(matrix)):
        for b in range(a + 1):
            rest = matrix[a, b]
            for c in range(b):
                rest -= chol[a, c] * chol[b, c]
            chol[a, b] = rest / chol[b, b] if b < a else np.sqrt(max(rest, LEAST_PIVOT * matrix[a, a]))
    return chol


@kernel
def invert_lower(chol: np.ndarray) -> np.ndarray:
    inverse = np.zeros(chol.shape)
    for a in range(len(chol)):
        inverse[a, a] = 1.0 / chol[a, a]
        for c in range(a):
            slope = chol[a, c] * inverse[a, a]
            for b in range(c + 1):
                inverse[a, b] -= slope * inverse[c, b]
    return inverse


@kernel
def precision_of(chol: np.ndarray) -> np.ndarray:
    """(chol cholᵀ)⁻¹"""
    inverse, precision = invert_lower(chol), np.zeros(chol.shape)
    for c in range(len(chol)):
        for a in range(c + 1):
            for b in range(c + 1):
                precision[a, b] += inverse[c, a] * inverse[c, b]
    return precision
