"""Normalised densities that are easy to draw from, and the weight that a target gives to each of their draws."""

from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from bayes_gallery.inference.compiled import as_argument, kernel
from bayes_gallery.inference.target import Target

BLOCK = 4_096  # proposals scored between one look for Ctrl-C and the next


class Uniform(NamedTuple):
    lower: np.ndarray
    upper: np.ndarray

    def draw(self, count: int, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        """Positions shaped (count, dimension), and log q at each."""
        positions = rng.uniform(self.lower, self.upper, (count, self.lower.size))
        return positions, np.full(count, -np.log(self.upper - self.lower).sum())


class Gaussian(NamedTuple):
    centre: np.ndarray
    sd: float

    def draw(self, count: int, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        """Positions shaped (count, dimension), and log q at each."""
        normals = rng.standard_normal((count, self.centre.size))
        log_normaliser = self.centre.size * np.log(np.sqrt(2 * np.pi) * self.sd)
        return self.centre + self.sd * normals, -0.5 * np.einsum("ij,ij->i", normals, normals) - log_normaliser


type Proposal = Uniform | Gaussian


@kernel
def at_each(log_density: Any, data: Any, positions: np.ndarray) -> np.ndarray:
    values = np.empty(len(positions))
    for i in range(len(positions)):
        values[i] = log_density(positions[i], data)[0]
    return values


def log_densities(target: Target, positions: np.ndarray) -> np.ndarray:
    """log p* at each row of `positions`. As in every sampler, NaN counts as a density of zero."""
    log_density = as_argument(target.log_density, np.zeros(target.centre.size), target.data)
    values = at_each(log_density, target.data, np.ascontiguousarray(positions, dtype=float))
    target.check()
    return np.where(np.isnan(values), -np.inf, values)


def weigh(target: Target, proposal: Proposal, count: int, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """Draws from q, and their log weights: log p* − log q."""
    positions, log_proposal = proposal.draw(count, rng)
    return positions, log_densities(target, positions) - log_proposal
