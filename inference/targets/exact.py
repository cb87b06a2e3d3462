"""A density together with a way to draw from it exactly."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

from bayes_gallery.data.errors import InputError, whole_number


@dataclass(frozen=True)
class ExactTarget:
    name: str
    dimension: int
    log_density: Callable[[np.ndarray], float] = field(repr=False)
    """Up to a constant, at one position. Outside the support it is −inf or NaN."""
    draw: Callable[[Generator, int], np.ndarray] = field(repr=False)
    """(rng, count) -> independent draws, shaped (count, dimension)."""
    gradient: Callable[[np.ndarray], np.ndarray] | None = field(default=None, repr=False)
    exposes: str = ""
    """A sentence on the faults that it brings out."""
    sharp: bool = field(default=False, repr=False)
    """Whether it gets the longer run that shows a shift of 0.05 sd."""
    of_rows: Callable[[np.ndarray], np.ndarray] | None = field(default=None, repr=False)
    """The log density at each row, if there is a quicker way than a call for each."""

    def __post_init__(self) -> None:
        whole_number("a target's dimension", self.dimension, 1, 400)
        if not isinstance(self.name, str) or not self.name:
            raise InputError(f"a target's name must be text, not {self.name!r}")
        if not (callable(self.log_density) and callable(self.draw) and callable(self.gradient or self.draw)):
            raise InputError(f"the log_density, draw and gradient of the target {self.name!r} must be functions")

    def start(self, rng: Generator) -> np.ndarray:
        """Half as far out again as a draw, so that chains begin apart; or the draw itself, if that is outside."""
        draws = np.asarray(self.draw(rng, 25), dtype=float)
        further = draws[0] + (draws[0] - np.median(draws[1:], axis=0)) / 2
        return np.array(further if np.isfinite(self.log_density(further)) else draws[0])

    def log_densities(self, positions: np.ndarray) -> np.ndarray:
        rows = np.array(positions, dtype=float, order="C")
        if self.of_rows and rows.shape[1:] == (self.dimension,):
            return self.of_rows(rows)
        return np.fromiter(map(self.log_density, rows), float, len(rows))
