"""Newton's method, and Laplace's approximation at the mode that it finds (MacKay, chapter 27)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from bayes_gallery.data.errors import NotApplicableError
from bayes_gallery.inference.sampling import Sampling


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


def laplace(
    log_density: Callable[[np.ndarray], tuple[float, np.ndarray]],
    curvature: Callable[[np.ndarray], np.ndarray],
    start: np.ndarray,
) -> Laplace:
    """Climb a concave log density by position += curvature⁻¹ gradient, halving any step that overshoots.

    It stops when the mode is within 1e-7 posterior sds, or as near as rounding allows: the squared distance is
    gradient · step, Newton's decrement, whatever the units.
    """
    position = np.array(start, dtype=float)
    logp, gradient = log_density(position)
    climb, previous = [logp], np.inf
    for _ in range(500):
        try:
            scale = solve_triangular(np.linalg.cholesky(curvature(position)), np.eye(position.size), lower=True).T
        except (np.linalg.LinAlgError, ValueError):
            break
        step = scale @ (gradient @ scale)
        decrement = gradient @ step
        if decrement < 1e-14 or previous <= decrement < 1e-4:
            return Laplace(position, np.ascontiguousarray(scale), np.array(climb), gradient)
        previous = decrement
        for _ in range(100):
            logp, gradient = log_density(position + step)
            if logp >= climb[-1] - 1e-14 * abs(climb[-1]) or (decrement < 1e-2 and np.isfinite(logp)):
                break
            step /= 2
        position = position + step
        climb.append(logp)
    raise NotApplicableError("the density has no peak for Newton's method to find")
