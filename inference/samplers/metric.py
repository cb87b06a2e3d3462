"""A guess L Lᵀ at the target's covariance. The general samplers move in the whitened coordinates z of position = L z.

So L Lᵀ is the proposal covariance of Metropolis, and the inverse mass matrix of Hamiltonian Monte Carlo.
"""

from typing import NamedTuple, Self

import numpy as np

from bayes_gallery.inference.compiled import in_place_kernel, kernel


class Metric(NamedTuple):
    """L is `dense`; or, if that is empty, diag(sd) times a stretch along each of a few orthonormal directions.

    A product costs dimension² with a dense metric, dimension with a diagonal one, and dimension × rank in between.
    """

    dense: np.ndarray
    sd: np.ndarray
    directions: np.ndarray
    """(rank, dimension)"""
    stretches: np.ndarray

    @classmethod
    def of(cls, scale: np.ndarray) -> Self:
        """From the matrix L, or from its diagonal."""
        scale, size = np.array(scale, dtype=float, order="C"), len(scale)
        dense, sd = (scale, np.empty(0)) if scale.ndim == 2 else (np.empty((0, 0)), scale)
        return cls(dense, sd, np.empty((0, size)), np.empty(0))


@in_place_kernel
def move(position: np.ndarray, metric: Metric, distance: float, z: np.ndarray) -> None:
    """position += distance · L z."""
    dense, sd, directions, stretches = metric
    for i in range(len(dense)):
        total = 0.0
        for j in range(z.size):
            total += dense[i, j] * z[j]
        position[i] += distance * total
    for i in range(sd.size):
        position[i] += distance * sd[i] * z[i]
    for k in range(stretches.size):
        along = 0.0
        for i in range(z.size):
            along += directions[k, i] * z[i]
        for i in range(z.size):
            position[i] += distance * (stretches[k] - 1.0) * along * sd[i] * directions[k, i]


@in_place_kernel
def whiten_gradient(force: np.ndarray, metric: Metric, gradient: np.ndarray) -> None:
    """force ← Lᵀ gradient, which is the gradient with respect to z."""
    dense, sd, directions, stretches = metric
    for i in range(force.size):
        force[i] = sd[i] * gradient[i] if sd.size else 0.0
    for i in range(len(dense)):
        slope = gradient[i]
        for j in range(force.size):
            force[j] += dense[i, j] * slope
    for k in range(stretches.size):
        along = 0.0
        for i in range(force.size):
            along += directions[k, i] * force[i]
        for i in range(force.size):
            force[i] += (stretches[k] - 1.0) * along * directions[k, i]


@kernel
def whitened_axis(metric: Metric, axis: int, length: float) -> np.ndarray:
    """The step in position that moves one whitened coordinate by `length`: a column of L."""
    size = metric.directions.shape[1]
    if len(metric.dense):
        return length * metric.dense[:, axis]
    z, step = np.zeros(size), np.zeros(size)
    z[axis] = 1.0
    move(step, metric, length, z)
    return step
