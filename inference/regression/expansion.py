"""Bounds on a logistic or Poisson log likelihood that cost nothing per row: a Taylor expansion and its remainder.

Write weight = mode + scale @ z, with the Laplace fit's scale. Row i's predictor then moves by δ = x · z, where x is its
whitened row of the design, and

    log p = log p(mode) + gradient · z − ½ Σ A″ δ² − ⅙ Σ A‴ δ³ − Σ A⁗(somewhere along the way) δ⁴ / 24.

The cubic's coefficients are summed over the rows once. In both families A″ changes by at most a factor of e^|δ|, and
least_fourth · A″ ≤ A⁗ ≤ A″. So the last sum lies between least_fourth · R and R, where

    R = Σ A″ (e^|δ| − its cubic Taylor polynomial) ≤ Σ A″ δ⁴ (4 + e^|δ|) / 120,

and by Cauchy and Schwarz, |δ| ≤ reach |z| and Σ A″ δ⁴ ≤ quartic |z|⁴. R shrinks as 1 / rows.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from bayes_gallery.inference.approximations.laplace import Laplace
from bayes_gallery.inference.compiled import vector_kernel
from bayes_gallery.inference.kernels.vectors import add_scaled


@vector_kernel
def cubic_polynomial(linear: np.ndarray, quadratic: np.ndarray, cubic: np.ndarray, z: np.ndarray) -> np.ndarray:
    """Σ z_j (linear_j + Σ z_k (quadratic_jk + Σ z_m cubic_jkm)) over j ≤ k ≤ m, for each column of z."""
    size, count = z.shape
    total, inner = np.zeros(count), np.zeros(count)
    for j in range(size):
        add_scaled(total, linear[j], z[j])
        for k in range(j, size):
            inner[:] = quadratic[j, k]
            for m in range(k, size):
                add_scaled(inner, cubic[j, k, m], z[m])
            for i in range(count):
                total[i] += z[j, i] * z[k, i] * inner[i]
    return total


class Expansion(NamedTuple):
    mode: np.ndarray
    whiten: np.ndarray
    value: float
    coefficients: tuple[np.ndarray, np.ndarray, np.ndarray]
    quartic: float
    """The largest eigenvalue of Σ A″ |x|² x xᵀ."""
    reach: float
    """The largest |x|."""
    least_fourth: float

    def bounds(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Lower and upper bounds on the log likelihood at each row of `weights`."""
        z = self.whiten @ (weights.T - self.mode[:, None])
        taylor, square = self.value + cubic_polynomial(*self.coefficients, z), np.einsum("ji,ji->i", z, z)
        growth = np.exp(np.minimum(self.reach * np.sqrt(square), 500.0))  # the cap is far past settling anything
        remainder = self.quartic / 120 * square * square * (4 + growth)
        return taylor - remainder, taylor - self.least_fourth * remainder


def expand(
    fit: Laplace,
    value: float,
    gradient: np.ndarray,
    tiles: Iterable[tuple[np.ndarray, np.ndarray, np.ndarray]],
    least_fourth: float,
) -> Expansion:
    """`value` and `gradient` are at the mode. Each tile holds some rows, transposed, with their A″ and A‴ there."""
    size = fit.mode.size
    third, (second, fourth), reach = np.zeros((size, size, size)), np.zeros((2, size, size)), 0.0
    for columns, variance, third_cumulant in tiles:
        x = fit.scale.T @ columns
        square = np.einsum("ji,ji->i", x, x)
        scaled = x * np.sqrt(variance)
        second += scaled @ scaled.T
        scaled *= np.sqrt(square)
        fourth += scaled @ scaled.T
        reach = max(reach, float(np.sqrt(square.max())))
        for k in range(size):  # only j ≤ k ≤ m, with the weights put on the shorter side
            low, high, weight = x[: k + 1], x[k:], third_cumulant * x[k]
            third[: k + 1, k, k:] += (low * weight) @ high.T if 2 * k < size else low @ (high * weight).T
    a, b, c = np.ogrid[:size, :size, :size]
    repeats = np.where(a == c, 6, np.where((a == b) | (b == c), 2, 1))  # 3! ÷ the number of orderings of the three
    coefficients = gradient @ fit.scale, np.diag(np.diag(second)) / 2 - second, -third / repeats
    quartic = np.linalg.eigvalsh(fourth)[-1]
    return Expansion(fit.mode, np.linalg.inv(fit.scale), value, coefficients, quartic, reach, least_fourth)
