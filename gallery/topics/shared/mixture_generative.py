"""A mixture as a way of making data: its likelihood row by row, its simulations, and its prior."""

import numpy as np
from numpy.random import Generator
from scipy import special, stats

from bayes_gallery.data.problem import Values
from bayes_gallery.data.problems.points import Points
from bayes_gallery.data.wording import joined
from bayes_gallery.inference.mixture import e_step
from bayes_gallery.topic import Generative


def log_likelihood(problem: Points, draws: Values, rows: np.ndarray) -> np.ndarray:
    return np.asarray(e_step.pointwise_log_likelihood(problem.points[rows], draws) - np.log(problem.spread).sum())


def simulate(problem: Points, draws: Values, rows: np.ndarray, rng: Generator) -> np.ndarray:
    count, chol = len(draws["weight"]), np.linalg.cholesky(draws["cov"])
    component = (rng.random((count, rows.size, 1)) > draws["weight"].cumsum(axis=1)[:, None, :-1]).sum(axis=2)
    noise = rng.standard_normal((count, rows.size, problem.centre.size))
    points = np.zeros(noise.shape)
    for k in range(problem.components):
        points += (component == k)[..., None] * (draws["mean"][:, k, None] + noise @ chol[:, k].swapaxes(1, 2))
    return np.asarray(problem.centre + problem.spread * points)


def prior(problem: Points, count: int, rng: Generator) -> Values:
    given, size = problem.constants, problem.centre.size
    shape, nu = (count, problem.components, size), given.sd_degrees
    width = stats.truncnorm(given.floor / given.sd_scale, np.inf, scale=given.sd_scale).rvs(shape, rng)
    unit = stats.invwishart(nu + size - 1, nu * np.eye(size)).rvs(count * problem.components, rng).reshape(*shape, size)
    return {
        "weight": rng.dirichlet(np.full(problem.components, given.concentration), count),
        "mean": rng.normal(given.mean_centre, given.mean_sd, shape),
        "cov": unit * width[..., None] * width[..., None, :],
    }


def log_prior(problem: Points, values: Values) -> Values:
    """Each up to a constant. A covariance's has its widths integrated out, which leaves a Gamma integral for each."""
    given, size = problem.constants, problem.centre.size
    rate = (given.sd_scale**-2.0 + given.sd_degrees * np.diagonal(np.linalg.inv(values["cov"]), axis1=-2, axis2=-1)) / 2
    shape = (given.sd_degrees + size) / 2
    widths = np.log(special.gammaincc(shape, rate * given.floor**2).clip(1e-300)) - shape * np.log(rate)
    return {
        "weight": special.xlogy(given.concentration - 1, values["weight"]).sum(axis=-1),
        "mean": -0.5 * (((values["mean"] - given.mean_centre) / given.mean_sd) ** 2).sum(axis=(-2, -1)),
        "cov": (widths.sum(axis=-1) - (given.sd_degrees / 2 + size) * np.linalg.slogdet(values["cov"])[1]).sum(axis=-1),
    }


GENERATIVE = Generative(
    lambda problem: f"the density of {joined(problem.coords['feature'], 100)}",
    lambda problem: float,
    log_likelihood,
    simulate,
    prior,
    log_prior,
)
