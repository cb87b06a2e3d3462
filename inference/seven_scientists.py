"""One mean, and a noise level for each reading (MacKay, exercises 22.15 and 24.3), by quadrature and by Gibbs.

Given the mean, the noise levels are independent. So each can be integrated out alone, which leaves one dimension.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import logsumexp, softmax

from bayes_gallery.data.errors import NotApplicableError
from bayes_gallery.data.problem import Values
from bayes_gallery.data.problems.measurements import Measurements
from bayes_gallery.inference.compiled import kernel
from bayes_gallery.inference.numerics import accept
from bayes_gallery.inference.sampling import Estimate, Sampling

NEAREST, FARTHEST = 1e-60, 1e14  # a spike |d|^−0.9 has a millionth of its mass nearer than the first
SPIKE_CELLS, CELLS = 300, 700


class Grid(NamedTuple):
    """Cells that run from anchor + inner to anchor + outer, where each anchor is the nearest reading.

    The two parts are kept apart because much of a spike lies nearer to its reading than floats are to each other.
    """

    anchor: np.ndarray
    inner: np.ndarray
    outer: np.ndarray
    probability: np.ndarray
    log_normaliser: float

    @property
    def position(self) -> np.ndarray:
        return np.asarray(self.anchor + self.inner * np.sqrt(self.outer / self.inner))


def log_marginal(problem: Measurements, distance: np.ndarray) -> np.ndarray:
    """log ∫ Normal(distance; 0, sigma) p(sigma) dsigma, up to a constant.

    A Gamma on the precision gives a Student-t. A Gamma on the sd gives no elementary formula, and rises without limit
    as distance^(shape − 1): it is summed over log sigma, about the integrand's peak, at a table of distances.
    """
    if problem.prior_on == "precision":
        return np.asarray(-(problem.shape + 0.5) * np.log(1 / problem.scale + distance**2 / 2))
    log_distance = np.log(np.maximum(distance, NEAREST))
    table = np.append(np.linspace(np.log(NEAREST), -8, 100, endpoint=False), np.linspace(-8, np.log(FARTHEST), 4_000))
    peak = np.minimum(table, (2 * table + np.log(problem.scale)) / 3)
    width = (1 + 3 * np.exp(peak) / problem.scale) ** -0.5
    t = peak + width * np.arange(-7, 20, 0.25)[:, None]
    terms = (problem.shape - 1) * t - 0.5 * np.exp(2 * (table - t)) - np.exp(t) / problem.scale
    return np.asarray(np.interp(log_distance, table, logsumexp(terms, axis=0) + np.log(width)))


def log_posterior(problem: Measurements, anchor: np.ndarray, offset: np.ndarray | float = 0.0) -> np.ndarray:
    """Of mean = anchor + offset, up to a constant."""
    return np.asarray(log_marginal(problem, np.abs(np.subtract.outer(problem.readings, anchor) - offset)).sum(axis=0))


def grid(problem: Measurements) -> Grid:
    """The midpoint rule in the log of the distance from each reading, out to halfway to the next."""
    anchors = np.unique(problem.readings)
    halves = np.diff(anchors) / 2
    reach = np.concatenate([[-FARTHEST], -halves, halves, [FARTHEST]])
    knee = 1e-3 * np.clip(reach, -1, 1)
    spike = np.geomspace(np.sign(reach) * NEAREST, knee, SPIKE_CELLS, endpoint=False)
    edges = np.concatenate([spike, np.geomspace(knee, reach, CELLS + 1)])
    anchor, inner, outer = np.tile(anchors, 2 * (len(edges) - 1)), edges[:-1].ravel(), edges[1:].ravel()
    middle = inner * np.sqrt(outer / inner)
    log_mass = log_posterior(problem, anchor, middle) + np.log(np.abs(middle) * np.log(outer / inner))
    return Grid(anchor, inner, outer, softmax(log_mass), float(logsumexp(log_mass)))


@kernel
def mean_conditional(readings: np.ndarray, precision: np.ndarray) -> tuple[float, float]:
    """mean | precisions ~ Normal(Σ precision · reading / Σ precision, 1 / Σ precision). Returns centre and sd."""
    total = weighted = 0.0
    for i in range(readings.size):
        total += precision[i]
        weighted += precision[i] * readings[i]
    return weighted / total, total**-0.5


@kernel
def precision_conditional(distance: float, shape: float, scale: float) -> tuple[float, float]:
    """precision | mean ~ Gamma(shape + ½, rate 1 / scale + distance² / 2). Returns that shape and rate."""
    return shape + 0.5, 1 / scale + 0.5 * distance**2


@kernel
def draw_sd(distance: float, shape: float, scale: float, rng: Generator) -> float:
    """sigma | mean ∝ sigma^(shape − 2) exp(−distance² / 2 sigma² − sigma / scale), by rejection, for shape < 1.

    −sigma / scale lies below its tangent in log sigma. With that in its place, distance² / 2 sigma² is a Gamma.
    """
    touch = min(distance, (distance**2 * scale) ** (1 / 3))
    while True:
        sigma = distance / np.sqrt(2 * rng.standard_gamma(0.5 * (1 - shape + touch / scale)))
        if accept(touch / scale * (1 + np.log(sigma / touch)) - sigma / scale, rng):
            return float(sigma)


@kernel
def draw_precision(distance: float, shape: float, scale: float, rng: Generator) -> float:
    shape, rate = precision_conditional(distance, shape, scale)
    return rng.standard_gamma(shape) / rate


@kernel
def draw_sigmas(distances: np.ndarray, on_sd: bool, shape: float, scale: float, rng: Generator) -> np.ndarray:
    sigma = np.empty(distances.size)
    for n, d in enumerate(distances):
        sigma[n] = draw_sd(d, shape, scale, rng) if on_sd else draw_precision(d, shape, scale, rng) ** -0.5
    return sigma


def quadrature(problem: Measurements, sampling: Sampling) -> Estimate:
    """Independent draws: a cell of the grid by its probability, a place in the cell, and then each noise level."""
    cells = grid(problem)

    def chain(rng: Generator) -> Values:
        at = rng.choice(cells.anchor.size, sampling.draws, p=cells.probability)
        offset = cells.inner[at] * (cells.outer[at] / cells.inner[at]) ** rng.random(at.size)
        distances = np.abs(np.subtract.outer(cells.anchor[at], problem.readings) + offset[:, None])
        sigma = draw_sigmas(distances.ravel(), problem.prior_on == "sd", problem.shape, problem.scale, rng)
        return {"mean": cells.anchor[at] + offset, "sigma": sigma.reshape(distances.shape)}

    return Estimate(sampling.each_chain(chain))


@kernel
def gibbs_sweep(
    readings: np.ndarray, shape: float, scale: float, mean: float, precision: np.ndarray, rng: Generator
) -> float:
    """Draw each precision, in place, given the mean; and return a mean drawn given them."""
    for n in range(readings.size):
        precision[n] = draw_precision(readings[n] - mean, shape, scale, rng)
    centre, sd = mean_conditional(readings, precision)
    return centre + sd * rng.standard_normal()


@kernel
def gibbs_sweeps(
    readings: np.ndarray, shape: float, scale: float, mean: float, thin: int, rng: Generator, kept: np.ndarray
) -> float:
    """Fill each row of `kept` with the mean and then the precisions, after `thin` sweeps. Returns the last mean."""
    for row in kept:
        for _ in range(thin):
            row[0] = mean = gibbs_sweep(readings, shape, scale, mean, row[1:], rng)
    return mean


def gibbs(problem: Measurements, sampling: Sampling) -> Estimate:
    """Each chain starts by trusting one reading, chosen at random, so that R-hat can tell if they stay apart."""
    if problem.prior_on != "precision":
        raise NotApplicableError("under the prior on the sd a chain sticks in the spike at each reading")
    tune, thin = sampling.tune_or(200), sampling.thin or max(2, 70 // problem.readings.size)

    def chain(rng: Generator) -> Values:
        mean, kept = rng.choice(problem.readings), np.empty((tune + sampling.draws, 1 + problem.readings.size))
        for rows in sampling.batches(len(kept)):
            mean = gibbs_sweeps(problem.readings, problem.shape, problem.scale, mean, thin, rng, kept[rows])
        return {"mean": kept[tune:, 0], "sigma": kept[tune:, 1:] ** -0.5}

    return Estimate(sampling.each_chain(chain))
