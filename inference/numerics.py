"""Each numerical hazard, written once."""

import math

import numpy as np
from numpy.random import Generator

from bayes_gallery.inference.compiled import kernel

_ROUNDER = 1.5 * 2.0**52 + 1023  # adding it rounds to a whole number, and leaves a biased exponent in the low bits


@kernel
def accept(log_ratio: float, rng: Generator) -> bool:
    """True with probability min(1, exp(log_ratio)). NaN compares false, so it is rejected."""
    return log_ratio > -rng.standard_exponential()


@kernel
def acceptance_probability(log_ratio: float) -> float:
    """min(1, exp(log_ratio)), and 0 for NaN."""
    if log_ratio >= 0.0:
        return 1.0
    return math.exp(log_ratio) if log_ratio < 0.0 else 0.0


@kernel
def exp(x: float) -> float:
    """eˣ to rounding error, in arithmetic that the compiler can vectorise; a call to the C library it cannot.

    With x = k log 2 + r and |r| ≤ ½ log 2, eˣ = 2ᵏ eʳ: Padé's ratio of degree 6, and k written into a float's exponent.
    It saturates near 1e-308 and 1e308, and passes NaN through.
    """
    x = -708.0 if x < -708.0 else x
    x = 709.0 if x > 709.0 else x
    rounded = np.float64(x * 1.4426950408889634 + _ROUNDER)
    k = rounded - _ROUNDER
    r = (x - k * 0.6931471803691238) - k * 1.9082149292705877e-10  # log 2 in two parts, so that r is exact
    square = r * r
    even = 1.0 + square * (5 / 44 + square * (1 / 792 + square * (1 / 665_280)))
    odd = r * (0.5 + square * (1 / 66 + square * (1 / 15_840)))
    return (even + odd) / (even - odd) * np.int64(rounded.view(np.int64) << 52).view(np.float64)


@kernel
def draw_normals(size: int, rng: Generator) -> np.ndarray:
    normals = np.empty(size)
    for i in range(size):
        normals[i] = rng.standard_normal()
    return normals


@kernel
def draw_dirichlet(concentration: np.ndarray, rng: Generator, out: np.ndarray) -> None:
    """Fill `out` with a Dirichlet draw: normalised Gamma draws.

    A Gamma(a) draw underflows when a is small, so for a < 1 it is made in logs, as Gamma(a + 1) · U^(1/a).
    """
    largest = -np.inf
    for k in range(out.size):
        out[k] = -rng.standard_exponential() / concentration[k] if concentration[k] < 1.0 else 0.0
        largest = max(largest, out[k])
    total = 0.0
    for k in range(out.size):
        shape = concentration[k] + 1.0 if concentration[k] < 1.0 else concentration[k]
        out[k] = rng.standard_gamma(shape) * (1.0 if out[k] == largest else exp(out[k] - largest))
        total += out[k]
    for k in range(out.size):
        out[k] /= total
