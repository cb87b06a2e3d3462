"""Gibbs sampling for the Gaussian mixture (Rogers and Girolami, chapter 10).

It differs from EM in two lines. EM keeps each point's responsibilities, where this draws one component from them; and
EM takes the parameters that maximise, where this draws them.
"""

import numpy as np
from numpy.random import Generator

from bayes_gallery.data.points import Points
from bayes_gallery.data.problem import Values
from bayes_gallery.inference.compiled import kernel
from bayes_gallery.inference.mixture import (
    Mixture,
    Moments,
    Prior,
    as_values,
    component_conditional,
    expectation,
    moments,
    prior_of,
)
from bayes_gallery.inference.mixture_em import good_starts
from bayes_gallery.inference.numerics import draw_dirichlet
from bayes_gallery.inference.sampling import Estimate, Sampling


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
    size, root = len(scatter), np.linalg.cholesky(scatter)
    for b in range(size - 1, -1, -1):  # solve chol @ B = C from the last column, drawing B as it is needed
        for c in range(b + 1, size):
            normal = rng.standard_normal()
            for a in range(c, size):
                root[a, b] -= chol[a, c] * normal
        chi = np.sqrt(2.0 * rng.standard_gamma(0.5 * (degrees - size + 1 + b)))
        for a in range(size):
            chol[a, b] = root[a, b] / chi


@kernel
def draw_parameters(data: Moments, prior: Prior, rng: Generator, mixture: Mixture) -> None:
    components, features = mixture.mean.shape
    draw_dirichlet(data.size + prior.concentration, rng, mixture.weight)
    scatter = np.empty((features, features))
    for k in range(components):
        strength, degrees = component_conditional(data, k, prior, mixture.mean[k], scatter)
        draw_inverse_wishart(degrees, scatter, rng, mixture.chol[k])
        for b in range(features):
            normal = rng.standard_normal() / np.sqrt(strength)
            for a in range(b, features):
                mixture.mean[k, a] += mixture.chol[k, a, b] * normal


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

    def chain(rng: Generator) -> Values:
        mixture = good_starts(problem, rng, min(2 * problem.components - 1, 10))[0]
        kept = Mixture(*(np.empty((tune + sampling.draws, *part.shape)) for part in mixture))
        for rows in sampling.batches(tune + sampling.draws):
            gibbs_sweeps(x, prior, mixture, sampling.thin or 1, rng, Mixture(*(part[rows] for part in kept)))
        return as_values(Mixture(*(part[tune:] for part in kept)))

    return Estimate(sampling.each_chain(chain))
