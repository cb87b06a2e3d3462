"""The small distributions on which MacKay's chapters 29 and 30 try their samplers. Each has an exact answer."""

from dataclasses import dataclass

import numpy as np

from bayes_gallery.data.problem import Problem


@dataclass(frozen=True, kw_only=True)
class TwoHumps(Problem):
    """p*(x) = exp(bulge (x − shift)² − decay x⁴)."""

    bulge: float = 0.4
    shift: float = 0.4
    decay: float = 0.08
    reach: float = 5.0
    """Less than 1e-16 of the mass lies further than this from zero."""
    width: float | None = None
    """The sampler's one length scale. None leaves it to the sampler."""


@dataclass(frozen=True, kw_only=True)
class PeakAndTail(Problem):
    """p*(x) = height on (0, 1), and 1 on (1, end)."""

    height: float = 10.0
    end: float = 11.0
    width: float = 1.0


@dataclass(frozen=True, kw_only=True)
class Ball(Problem):
    """A standard Gaussian in many dimensions, to be reached from one that is `width` times as wide."""

    dimension: int
    width: float


@dataclass(frozen=True, kw_only=True)
class Line(Problem):
    """The uniform distribution on 0, 1, ..., states − 1."""

    states: int
    start: int


@dataclass(frozen=True, kw_only=True)
class Ridge(Problem):
    """A Gaussian in the plane whose precision is `slackness` along x₁ = x₂, and `stiffness` across it."""

    stiffness: float = 500.0
    slackness: float = 0.5
    alpha: float = -0.89
    """How far Adler's method overrelaxes."""

    @property
    def precision(self) -> np.ndarray:
        along, across = np.array([[1.0, 1.0], [1.0, 1.0]]), np.array([[1.0, -1.0], [-1.0, 1.0]])
        return (self.slackness * along + self.stiffness * across) / 2

    @property
    def width(self) -> float:
        """The sd across the ridge."""
        return float(self.stiffness**-0.5)

    @property
    def length(self) -> float:
        """The sd along the ridge."""
        return float(self.slackness**-0.5)

    @staticmethod
    def along(positions: np.ndarray) -> np.ndarray:
        """The signed distance along the crest from the centre, of positions shaped (..., 2)."""
        return np.asarray((positions[..., 0] + positions[..., 1]) / np.sqrt(2))

    @staticmethod
    def across(positions: np.ndarray) -> np.ndarray:
        """The signed distance from the crest, of positions shaped (..., 2)."""
        return np.asarray((positions[..., 0] - positions[..., 1]) / np.sqrt(2))
