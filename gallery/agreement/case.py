"""All that the judge of a promise may consult, beside the fit. Each part is computed when it is first asked for."""

from typing import Any, Protocol

import numpy as np

from bayes_gallery.agreement.densities import Density
from bayes_gallery.agreement.quantities import Quantities
from bayes_gallery.data.problem import Values


class ModelGraph(Protocol):
    """The PyMC model, as functions of a position in its unconstrained coordinates."""

    @property
    def log_density(self) -> Density: ...

    @property
    def log_likelihood(self) -> Density: ...

    def values(self, positions: np.ndarray) -> Values: ...


class Case(Protocol):
    problem: Any
    tolerance: float

    @property
    def reference(self) -> ModelGraph: ...

    @property
    def positions(self) -> np.ndarray:
        """Up to 2,000 of PyMC's draws, in its unconstrained coordinates."""

    @property
    def reference_draws(self) -> Values:
        """Draws from the posterior, in the model's variables."""

    def quantities(self, *runs: Values) -> list[Quantities]:
        """Runs in the model's variables, relabelled together, as the quantities that they share."""

    def seed(self, use: str) -> list[int]:
        """For a judge's own random numbers."""
