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


@vector_kernel
def cubic_form(coefficients: np.ndarray, z: np.ndarray) -> np.ndarray:
    """Σ coefficients[j, k, m] z[j] z[k] z[m] over j ≤ k ≤ m, for each column of z."""
    size, count = z.shape
    total, inner = np.zeros(count), np.zeros(count)
    for j in range(size):
        for k in range(j, size):
            for m in range(k, size):
                coefficient = coefficients[j, k, m]
                for i in range(count):
                    inner[i] += coefficient * z[m, i]
            for i in range(count):
                total[i] += z[j, i] * z[k, i] * inner[i]
                inner[i] = 0.0
    return total


class Expansion(NamedTuple):
    fit: Laplace
    value: float
    gradient: np.ndarray
    whiten: np.ndarray
    quadratic: np.ndarray
    cubic: np.ndarray
    quartic: float
    """The largest eigenvalue of Σ A″ |x|² x xᵀ."""
    reach: float
    """The largest |x|."""
    least_fourth: float

    def bounds(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Lower and upper bounds on the log likelihood at each row of `weights`."""
        shift = weights.T - self.fit.mode[:, None]
        z = self.whiten @ shift
        square = np.einsum("ji,ji->i", z, z)
        second = np.einsum("ji,ji->i", z, self.quadratic @ z)
        taylor = self.value + self.gradient @ shift - 0.5 * second - cubic_form(self.cubic, z)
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
    return Expansion(
        fit,
        value,
        gradient,
        np.linalg.inv(fit.scale),
        second,
        third / repeats,
        np.linalg.eigvalsh(fourth)[-1],
        reach,
        least_fourth,
    )
