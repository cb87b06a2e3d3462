"""Gibbs sampling for the Gaussian mixture (Rogers and Girolami, chapter 10).

It differs from EM in two lines. EM keeps each point's responsibilities, where this draws one component from them; and
EM takes the parameters that maximise, where this draws them.
"""

import numpy as np
from numpy.random import Generator

from bayes_gallery.data.problem import Values
from bayes_gallery.data.problems.points import Points
from bayes_gallery.inference.compiled import kernel
from bayes_gallery.inference.kernels.gaussians import Moments, moments
from bayes_gallery.inference.kernels.matrices import cholesky, precision_of
from bayes_gallery.inference.mixture.conditionals import (
    Prior,
    cov_conditional,
    mean_conditional,
    prior_of,
    width_conditional,
)
from bayes_gallery.inference.mixture.e_step import Mixture, as_values, expectation
from bayes_gallery.inference.mixture.starts import start_for_each_chain
from bayes_gallery.inference.numerics import accept, draw_dirichlet
from bayes_gallery.inference.sampling import Estimate, Sampling

FEW_POINTS, REPEATS = 4, 10  # a component with so few points has its parameters drawn so many times in a sweep


@kernel
def draw_assignments(responsibility: np.ndarray, rng: Generator) -> None:
    """Replace each column by a one-hot draw from it: the component at which the running sum passes a uniform."""
    components, rows = responsibility.shape
    remaining = np.empty(rows)
    for i in range(rows):
        remaining[i] = rng.random()
    for k in range(components):
        r, rounding = responsibility[k], 2.0 * (k == components - 1)
        for i in range(rows):
            before = remaining[i]
            remaining[i] = before - r[i] - rounding
            r[i] = 1.0 if (before >= 0.0) & (remaining[i] < 0.0) else 0.0


@kernel
def draw_inverse_wishart(degrees: float, scatter: np.ndarray, rng: Generator, chol: np.ndarray) -> None:
    """Fill `chol` with the Cholesky factor of a covariance whose inverse is Wishart(degrees, scatter⁻¹).

    It is C B⁻¹, where C Cᵀ = scatter and B is Bartlett's triangle: chi on the diagonal and normals below it.
    """
    size, root = len(scatter), cholesky(scatter)
    for b in range(size - 1, -1, -1):  # solve chol @ B = C from the last column, drawing B as it is needed
        for c in range(b + 1, size):
            normal = rng.standard_normal()
            for a in range(c, size):
                root[a, b] -= chol[a, c] * normal
        chi = np.sqrt(2.0 * rng.standard_gamma(0.5 * (degrees - size + 1 + b)))
        for a in range(size):
            chol[a, b] = root[a, b] / chi


@kernel
def draw_gamma_above(shape: float, rate: float, least: float, rng: Generator) -> float:
    """Gamma(shape, rate), given that it exceeds `least`, by rejection. The shape must be at least 1.

    Far into the tail the proposal is the exponential that touches the log density at `least`.
    """
    start = rate * least
    while True:
        if start < shape + np.sqrt(shape):
            draw = rng.standard_gamma(shape)
            if draw > start:
                return draw / rate
        else:
            excess = rng.standard_exponential() / (start - shape + 1.0)
            if accept((shape - 1.0) * (np.log1p(excess) - excess), rng):
                return least * (1.0 + excess)


@kernel
def draw_normal(centre: np.ndarray, root: np.ndarray, rng: Generator, out: np.ndarray) -> None:
    """Fill `out` with a draw from Normal(centre, rootᵀ root)."""
    for a in range(out.size):
        out[a] = centre[a]
    for b in range(out.size):
        normal = rng.standard_normal()
        for a in range(out.size):
            out[a] += root[b, a] * normal


@kernel
def draw_parameters(data: Moments, prior: Prior, rng: Generator, mixture: Mixture) -> None:
    """The weights; then each component's mean, widths and covariance, each given the others.

    With few points those three hold each other back, so they take several turns. That is valid because the number of
    turns depends only on the assignments, which stay fixed.
    """
    draw_dirichlet(data.size + prior.concentration, rng, mixture.weight)
    square_width = np.empty(prior.floor.size)
    for k in range(data.size.size):
        mean, chol = mixture.mean[k], mixture.chol[k]
        for _ in range(REPEATS if data.size[k] <= FEW_POINTS else 1):
            precision = precision_of(chol)
            centre, root = mean_conditional(data, k, precision, prior)
            draw_normal(centre, root, rng, mean)
            for a in range(mean.size):
                shape, rate = width_conditional(precision, a, prior)
                square_width[a] = draw_gamma_above(shape, rate, prior.floor[a] ** 2, rng)
            degrees, scatter = cov_conditional(data, k, mean, square_width, prior)
            draw_inverse_wishart(degrees, scatter, rng, chol)


@kernel
def gibbs_sweep(x: np.ndarray, prior: Prior, mixture: Mixture, responsibility: np.ndarray, rng: Generator) -> None:
    """Draw every assignment given the parameters, and then the parameters, in place, given the assignments."""
    expectation(x, mixture, responsibility)
    draw_assignments(responsibility, rng)
    draw_parameters(moments(x, responsibility, mixture.mean), prior, rng, mixture)


@kernel
def gibbs_sweeps(x: np.ndarray, prior: Prior, mixture: Mixture, thin: int, rng: Generator, kept: Mixture) -> None:
    (components, features), responsibility = mixture.mean.shape, np.empty((mixture.weight.size, x.shape[1]))
    for draw in range(len(kept.weight)):
        for _ in range(thin):
            gibbs_sweep(x, prior, mixture, responsibility, rng)
        for k in range(components):
            kept.weight[draw, k] = mixture.weight[k]
            for a in range(features):
                kept.mean[draw, k, a] = mixture.mean[k, a]
                for b in range(features):
                    kept.chol[draw, k, a, b] = mixture.chol[k, a, b]


def gibbs(problem: Points, sampling: Sampling) -> Estimate:
    """Each chain finds its own start, so that R-hat can tell when there is more than one mode."""
    x, prior, tune = np.ascontiguousarray(problem.points.T), prior_of(problem), sampling.tune_or(200)
    starts = dict(zip(sampling.rngs, start_for_each_chain(problem, sampling), strict=True))

    def chain(rng: Generator) -> Values:
        mixture = starts[rng]
        kept = Mixture(*(np.empty((tune + sampling.draws, *part.shape)) for part in mixture))
        for rows in sampling.batches(tune + sampling.draws):
            gibbs_sweeps(x, prior, mixture, sampling.thin or 1, rng, Mixture(*(part[rows] for part in kept)))
        return as_values(Mixture(*(part[tune:] for part in kept)))

    return Estimate(sampling.each_chain(chain))
