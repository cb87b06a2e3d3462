"""What logistic and Poisson regression share. With the predictor η = design @ weight + offset, both have

    log p(outcome | weight) = Σ outcome · η − Σ A(η) + constant,

where A is the family's log partition function. Its derivatives are the outcome's mean, variance and third cumulant.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bayes_gallery.data.problem import Values
from bayes_gallery.data.problems.regression import Regression
from bayes_gallery.inference.approximations.laplace import Laplace, laplace
from bayes_gallery.inference.compiled import as_argument, kernel
from bayes_gallery.inference.kernels.tiles import TILE, TILE_ROWS, add_product, add_transposed_product, sum_for_each
from bayes_gallery.inference.kernels.vectors import assign
from bayes_gallery.inference.regression.expansion import expand
from bayes_gallery.inference.regression.priors import Prior, log_prior, log_priors, with_curvature
from bayes_gallery.inference.samplers.fallback import nuts_or_slice
from bayes_gallery.inference.samplers.independence import fit_proposal, independence
from bayes_gallery.inference.samplers.squeeze import Density
from bayes_gallery.inference.sampling import Estimate, Sampling
from bayes_gallery.inference.target import Target


class Data(NamedTuple):
    columns: np.ndarray
    """The design X, transposed."""
    offset: np.ndarray
    outcome: np.ndarray
    counts: np.ndarray
    """The observations that each row stands for."""
    prior: Prior
    log_likelihood: Any


@kernel
def log_density(weight: np.ndarray, data: Data) -> tuple[float, np.ndarray]:
    """The log prior plus Σ log p(outcome | η); and its gradient, which is the prior's plus Xᵀ(outcome − mean).

    `columns` is the design X, transposed. The offset in η is the log of any exposure, and otherwise 0.
    """
    columns, offset, outcome, count, prior, log_likelihood = data
    gradient, none = np.empty(weight.size), weight[:0]
    logp = log_prior(weight, prior, gradient)
    for first in range(0, outcome.size, TILE_ROWS):
        rows, predictor = slice(first, first + TILE_ROWS), np.empty(min(TILE_ROWS, outcome.size - first))
        assign(predictor, offset[first:])
        add_product(predictor, columns, first, weight)  # η = offset + X weight
        logp += log_likelihood(outcome[rows], count[rows], predictor, none, none)  # which leaves outcome − mean there
        add_transposed_product(gradient, columns, first, predictor)
    return logp, gradient


class Family(NamedTuple):
    rows_log_likelihood: Callable[..., float]
    """A kernel of the form that likelihoods.py describes."""
    variance: Callable[[np.ndarray], np.ndarray]
    third_cumulant: Callable[[np.ndarray], np.ndarray]
    """A″ and A‴, as functions of the mean."""
    least_fourth: float
    """least_fourth · A″ ≤ A⁗ ≤ A″ everywhere."""

    def target(self, problem: Regression) -> Target:
        return Posterior(self, problem).target

    def newton(self, problem: Regression, sampling: Sampling) -> Estimate:
        fit = Posterior(self, problem).laplace
        return Estimate.point({"weight": fit.mode}, objective=fit.climb)

    def laplace(self, problem: Regression, sampling: Sampling) -> Estimate:
        fit = Posterior(self, problem).laplace
        return Estimate({"weight": fit.draw(sampling)}, details={"mode": fit.mode, "covariance": fit.covariance})

    def sample(self, problem: Regression, sampling: Sampling) -> Estimate:
        """Independence Metropolis from the Laplace fit if a pilot shows that it will mix; else NUTS, whitened by it."""
        posterior = Posterior(self, problem)
        density = posterior.density(sampling)
        proposal = fit_proposal(density, posterior.laplace.mode, posterior.laplace.scale, sampling)
        if proposal is None:
            estimate = nuts_or_slice(posterior.target, sampling)
            return replace(estimate, remark=estimate.remark or "The posterior is far from Gaussian, so NUTS was used.")
        stats = independence(density, proposal, sampling)
        return Estimate({"weight": stats.pop("position")}, stats, remark="Independence Metropolis was used.")

    def log_likelihood(self, problem: Regression, values: Values) -> np.ndarray:
        """Up to a term that depends on the data alone."""
        weight = values["weight"]
        return Posterior(self, problem).log_likelihoods(weight.reshape(-1, weight.shape[-1])).reshape(weight.shape[:-1])


class Posterior:
    def __init__(self, family: Family, problem: Regression) -> None:
        self.family = family
        columns, offset = np.ascontiguousarray(problem.design.T), np.array(problem.offset)
        outcome, count = np.array(problem.response, dtype=float), np.array(problem.count)
        prior = Prior.of(problem.prior_mean, problem.prior_precision, problem.pools)
        self.data = Data(
            columns, offset, outcome, count, prior, as_argument(family.rows_log_likelihood, *[outcome] * 5)
        )

    def log_likelihoods(self, weights: np.ndarray) -> np.ndarray:
        (columns, offset, outcome, count, _, log_likelihood), none = self.data, np.empty((len(weights), 0))
        weights = np.require(weights, requirements=["C", "W"])
        return sum_for_each(log_likelihood, outcome, count, columns, offset, weights, none)

    def log_densities(self, weights: np.ndarray) -> np.ndarray:
        return np.asarray(self.log_likelihoods(weights) + self.log_priors(weights))

    def log_priors(self, weights: np.ndarray) -> np.ndarray:
        return log_priors(np.require(weights, requirements=["F", "W"]), self.data.prior)

    def tiles(self, weight: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """The design's columns, the counts and the outcome's means, for as many rows at a time as stay in the cache."""
        step = max(TILE_ROWS, 2 * TILE // weight.size)
        for left in range(0, self.data.offset.size, step):
            columns, outcome = self.data.columns[:, left : left + step], self.data.outcome[left : left + step]
            residual, count = (
                weight @ columns + self.data.offset[left : left + step],
                self.data.counts[left : left + step],
            )
            self.family.rows_log_likelihood(outcome, count, residual, np.empty(0), np.empty(0))
            yield columns, count, outcome - residual / count

    def curvature(self, weight: np.ndarray) -> np.ndarray:
        """Minus the Hessian: Xᵀ diag(variance) X, and the prior's.

        The variance of an outcome is p (1 − p) if it is Bernoulli, and its mean if it is Poisson.
        """
        total = np.zeros((weight.size, weight.size))
        for columns, count, mean in self.tiles(weight):
            scaled = columns * np.sqrt(count * self.family.variance(mean).clip(0))
            total += scaled @ scaled.T
        return with_curvature(total, weight, self.data.prior)

    def density(self, sampling: Sampling) -> Density:
        """With Taylor bounds, if there are enough rows for them to be tight and enough draws to repay making them."""
        (terms, rows), family, fit = self.data.columns.shape, self.family, self.laplace
        proposals = 500 + len(sampling.rngs) * sampling.draws * (sampling.thin or 1)
        block = int(np.clip(2**27 // (terms * rows), 128, 2_048))  # a fraction of a second's work
        if 2 * rows < max(terms**3, 200) or 2 * proposals < terms**2:
            return Density(self.log_densities, block=block)
        tiles = (
            (x, n * family.variance(mean).clip(0), n * family.third_cumulant(mean))
            for x, n, mean in self.tiles(fit.mode)
        )
        prior_gradient = np.empty(terms)
        at_mode = fit.climb[-1] - log_prior(fit.mode, self.data.prior, prior_gradient), fit.gradient - prior_gradient
        likelihood = expand(fit, *at_mode, tiles, family.least_fourth)

        def bounds(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            (lower, upper), prior = likelihood.bounds(weights), self.log_priors(weights)
            return lower + prior, upper + prior

        return Density(self.log_densities, bounds, block)

    @cached_property
    def laplace(self) -> Laplace:
        start = self.data.prior.mean * (np.abs(self.data.prior.mean) < 50)  # a far-fetched prior would overflow
        return laplace(lambda weight: log_density(weight, self.data), self.curvature, start)

    @property
    def target(self) -> Target:
        fit = self.laplace
        return Target(log_density, self.data, fit.mode, fit.scale, lambda weight: {"weight": weight}, fitted=True)
