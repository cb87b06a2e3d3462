"""Gibbs sampling for the Gaussian mixture (Rogers and Girolami, chapter 10).

It differs from EM in two lines. EM keeps each point's responsibilities, where this draws one component from them; and
EM takes the parameters that maximise, where this draws them.
"""

import numpy as np
from numpy.random import Generator

from bayes_gallery.data.problem import Values
from bayes_gallery.data.problems.points import Points
from bayes_gallery.inference.compiled import kernel
from bayes_gallery.inference.kernels.columns import draw_one_hot
from bayes_gallery.inference.kernels.distributions import draw_gamma_above, draw_inverse_wishart, draw_normal
from bayes_gallery.inference.kernels.gaussians import Moments, moments
from bayes_gallery.inference.kernels.matrices import precision_of
from bayes_gallery.inference.kernels.vectors import assign
from bayes_gallery.inference.mixture.conditionals import (
    Prior,
    cov_conditional,
    mean_conditional,
    prior_of,
    width_conditional,
)
from bayes_gallery.inference.mixture.e_step import Mixture, as_values, expectation
from bayes_gallery.inference.mixture.starts import start_for_each_chain
from bayes_gallery.inference.numerics import draw_dirichlet
from bayes_gallery.inference.sampling import Estimate, Sampling

FEW_POINTS, REPEATS = 4, 10  # a component with so few points has its parameters drawn so many times in a sweep


@kernel
def draw_parameters(data: Moments, prior: Prior, rng: Generator, mixture: Mixture) -> None:
    """The weights; then each component's mean, widths and covariance, each given the others. All are in place.

    `data` holds each component's number of points n (`size`), their `mean` x̄, and their `scatter` about it. With few
    points the three draws hold each other back, so they are repeated. That is valid because the number of repeats
    depends only on the assignments, which stay fixed.
    """
    draw_dirichlet(prior.concentration + data.size, rng, mixture.weight)
    square_width = np.empty(prior.floor.size)
    for k in range(data.size.size):
        mean, chol = mixture.mean[k], mixture.chol[k]
        for _ in range(REPEATS if data.size[k] <= FEW_POINTS else 1):
            precision = precision_of(chol)
            centre, root = mean_conditional(data, k, precision, prior)
            draw_normal(centre, root, rng, mean)
            for j in range(mean.size):
                shape, rate = width_conditional(precision, j, prior)
                square_width[j] = draw_gamma_above(shape, rate, prior.floor[j] ** 2, rng)
            degrees, scatter = cov_conditional(data, k, mean, square_width, prior)
            draw_inverse_wishart(degrees, scatter, rng, chol)


@kernel
def gibbs_sweep(x: np.ndarray, prior: Prior, mixture: Mixture, responsibility: np.ndarray, rng: Generator) -> None:
    """Draw every assignment z given the parameters, and then the parameters given the assignments, in place.

    A chain starts at a peak of the posterior, found from k-means++ by EM and by splitting and merging components.
    """
    expectation(x, mixture, responsibility)
    draw_one_hot(responsibility, rng)  # now 1 where z[i] = k, and 0 elsewhere
    draw_parameters(moments(x, responsibility, mixture.mean), prior, rng, mixture)


@kernel
def gibbs_sweeps(x: np.ndarray, prior: Prior, mixture: Mixture, thin: int, rng: Generator, kept: Mixture) -> None:
    responsibility = np.empty((mixture.weight.size, x.shape[1]))
    for draw in range(len(kept.weight)):
        for _ in range(thin):
            gibbs_sweep(x, prior, mixture, responsibility, rng)
        assign(kept.weight[draw], mixture.weight)
        assign(kept.mean[draw].ravel(), mixture.mean.ravel())
        assign(kept.chol[draw].ravel(), mixture.chol.ravel())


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
