"""Newton's method, and Laplace's approximation at the mode that it finds (MacKay, chapter 27)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from bayes_gallery.data.errors import NotApplicableError
from bayes_gallery.inference.sampling import Sampling

type Density = Callable[[np.ndarray], tuple[float, np.ndarray]]


class Laplace(NamedTuple):
    """Normal(mode, scale @ scale.T), whose precision is the curvature of −log p at the mode."""

    mode: np.ndarray
    scale: np.ndarray
    climb: np.ndarray
    """The log density after each Newton step."""
    gradient: np.ndarray
    """What is left of it at the mode."""

    @property
    def covariance(self) -> np.ndarray:
        return np.asarray(self.scale @ self.scale.T)

    @property
    def log_evidence(self) -> float:
        """log ∫ p ≈ log p(mode) + ½ log det(2π covariance)."""
        return float(self.climb[-1] + 0.5 * np.linalg.slogdet(2 * np.pi * self.covariance)[1])

    def draw(self, sampling: Sampling) -> np.ndarray:
        normals = np.stack([rng.standard_normal((sampling.draws, self.mode.size)) for rng in sampling.rngs])
        return np.asarray(self.mode + normals @ self.scale.T)


def backtrack(
    log_density: Density, position: np.ndarray, logp: float, step: np.ndarray, decrement: float
) -> tuple[np.ndarray, float, np.ndarray]:
    """Halve a step until it does not go downhill, and return the new position, log density and gradient.

    Near the mode a fall can only be rounding error, so there any finite value will do.
    """
    for halvings in range(100):
        moved = position + step / 2.0**halvings
        moved_logp, gradient = log_density(moved)
        if moved_logp >= logp - 1e-14 * abs(logp) or (decrement < 1e-2 and np.isfinite(moved_logp)):
            break
    return moved, moved_logp, gradient


def laplace(log_density: Density, curvature: Callable[[np.ndarray], np.ndarray], start: np.ndarray) -> Laplace:
    """Newton's method: position += A⁻¹ gradient, where the `curvature` A is minus the Hessian.

    Where the density is not concave, `curvature` must give a positive definite stand-in.

    It stops when the mode is within 1e-7 posterior sds, or as near as rounding allows: the squared distance is
    gradient · step, Newton's decrement, whatever the units.
    """
    position = np.array(start, dtype=float)
    logp, gradient = log_density(position)
    climb, previous = [logp], np.inf
    for _ in range(500):
        try:  # scale @ scale.T = A⁻¹
            scale = solve_triangular(np.linalg.cholesky(curvature(position)), np.eye(position.size), lower=True).T
        except np.linalg.LinAlgError, ValueError:
            break
        step = scale @ (scale.T @ gradient)
        decrement = gradient @ step
        if decrement < 1e-14 or previous <= decrement < 1e-4:
            return Laplace(position, np.ascontiguousarray(scale), np.array(climb), gradient)
        position, logp, gradient = backtrack(log_density, position, logp, step, decrement)
        climb.append(logp)
        previous = decrement
    raise NotApplicableError("the density has no peak for Newton's method to find")


def laplace_by_differences(log_density: Density, start: np.ndarray) -> Laplace:
    """For any density. The curvature is from differences of the gradient, with any negative part turned over."""

    def curvature(position: np.ndarray) -> np.ndarray:
        steps = 1e-6 * (1 + np.abs(position))
        slopes = [log_density(position - step)[1] - log_density(position + step)[1] for step in np.diag(steps)]
        matrix = np.array(slopes) / (2 * steps[:, None])
        unit = np.sqrt(np.abs(np.outer(matrix.diagonal(), matrix.diagonal())).clip(1e-200))
        values, vectors = np.linalg.eigh((matrix + matrix.T) / 2 / unit)
        return np.asarray(unit * (vectors * np.abs(values).clip(1e-12) @ vectors.T))

    with np.errstate(all="ignore"):
        return laplace(log_density, curvature, start)
