"""Draws that NumPy's Generator lacks, or cannot make in compiled code."""

import numpy as np
from numpy.random import Generator

from bayes_gallery.inference.compiled import kernel
from bayes_gallery.inference.kernels.matrices import cholesky
from bayes_gallery.inference.kernels.vectors import add_scaled, assign
from bayes_gallery.inference.numerics import accept


@kernel
def draw_inverse_wishart(degrees: float, scatter: np.ndarray, rng: Generator, chol: np.ndarray) -> None:
    """Fill `chol` with the Cholesky factor of a covariance whose inverse is Wishart(degrees, scatter⁻¹).

    It is C B⁻¹, where C Cᵀ = scatter and B is Bartlett's triangle: chi on the diagonal and normals below it.
    """
    size, root = len(scatter), cholesky(scatter)
    for b in range(size - 1, -1, -1):  # solve chol @ B = C from the last column, drawing B as it is needed
        for c in range(b + 1, size):
            normal = rng.standard_normal()
            for a in range(c, size):
                root[a, b] -= chol[a, c] * normal
        chi = np.sqrt(2.0 * rng.standard_gamma(0.5 * (degrees - size + 1 + b)))
        for a in range(size):
            chol[a, b] = root[a, b] / chi


@kernel
def draw_gamma_above(shape: float, rate: float, least: float, rng: Generator) -> float:
    """Gamma(shape, rate), given that it exceeds `least`, by rejection. The shape must be at least 1.

    Far into the tail the proposal is the exponential that touches the log density at `least`.
    """
    start = rate * least
    while True:
        if start < shape + np.sqrt(shape):
            draw = rng.standard_gamma(shape)
            if draw > start:
                return draw / rate
        else:
            excess = rng.standard_exponential() / (start - shape + 1.0)
            if accept((shape - 1.0) * (np.log1p(excess) - excess), rng):
                return least * (1.0 + excess)


@kernel
def draw_normal(centre: np.ndarray, root: np.ndarray, rng: Generator, out: np.ndarray) -> None:
    """Fill `out` with a draw from Normal(centre, rootᵀ root)."""
    assign(out, centre)
    for row in root:
        add_scaled(out, rng.standard_normal(), row)
