"""Arithmetic on short vectors, in place. NumPy's operators allocate, and a call to BLAS costs more than the sums."""

import numpy as np

from bayes_gallery.inference.compiled import in_place_kernel


@in_place_kernel
def assign(target: np.ndarray, source: np.ndarray) -> None:
    """target ← source, as far as the target goes."""
    for i in range(target.size):
        target[i] = source[i]


@in_place_kernel
def swap(a: np.ndarray, b: np.ndarray) -> None:
    for i in range(a.size):
        a[i], b[i] = b[i], a[i]


@in_place_kernel
def add_scaled(target: np.ndarray, times: float, source: np.ndarray) -> None:
    """target += times · source."""
    for i in range(target.size):
        target[i] += times * source[i]


@in_place_kernel
def dot(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for i in range(a.size):
        total += a[i] * b[i]
    return total
