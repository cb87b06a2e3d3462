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
from bayes_gallery.data.regression import Regression
from bayes_gallery.inference.approximations.laplace import Laplace, laplace
from bayes_gallery.inference.compiled import as_argument, kernel, vector_kernel
from bayes_gallery.inference.expansion import expand
from bayes_gallery.inference.priors import Prior, log_prior, log_priors, with_curvature
from bayes_gallery.inference.samplers.fallback import nuts_or_slice
from bayes_gallery.inference.samplers.independence import Density, fit_proposal, independence, no_bounds
from bayes_gallery.inference.sampling import Estimate, Sampling
from bayes_gallery.inference.target import Target

TILE = 2**15  # predictors held at once: a quarter of a megabyte, which stays in the processor's cache
TILE_ROWS = 512


class Data(NamedTuple):
    columns: np.ndarray
    """The design, transposed, so that loops run along rows."""
    offset: np.ndarray
    score: np.ndarray
    """Xᵀy, through which alone the outcomes enter."""
    prior: Prior
    log_partition: Any


@vector_kernel
def add_columns(columns: np.ndarray, left: int, weight: np.ndarray, total: np.ndarray) -> None:
    """total += weight @ columns[:, left:], as far as `total` goes. Four columns a pass save most loads and stores."""
    last = weight.size - 1
    for a in range(0, weight.size, 4):
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        wa, wb, wc, wd = weight[a], weight[b] * (b > a), weight[c] * (c > b), weight[d] * (d > c)
        for i in range(total.size):
            row = np.uint64(left + i)
            total[i] += wa * columns[a, row] + wb * columns[b, row] + wc * columns[c, row] + wd * columns[d, row]


@vector_kernel
def subtract_dots(columns: np.ndarray, left: int, vector: np.ndarray, total: np.ndarray) -> None:
    """total −= columns[:, left:] @ vector, as far as `vector` goes, and again four columns a pass."""
    last = total.size - 1
    for a in range(0, total.size, 4):
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        ta, tb, tc, td = total[a], total[b], total[c], total[d]
        for i in range(vector.size):
            row, v = np.uint64(left + i), vector[i]
            ta, tb = ta - v * columns[a, row], tb - v * columns[b, row]
            tc, td = tc - v * columns[c, row], td - v * columns[d, row]
        total[a], total[b], total[c], total[d] = ta, tb, tc, td


@vector_kernel
def log_density(weight: np.ndarray, data: Data) -> tuple[float, np.ndarray]:
    """The log posterior, and its gradient Xᵀ(y − mean) plus the prior's.

    Each tile of the design is used twice while it is in the cache: for the predictor, and then for the gradient.
    """
    columns, offset, score, prior, log_partition = data
    gradient = np.empty(weight.size)
    logp = log_prior(weight, prior, gradient)
    for j in range(weight.size):
        logp += score[j] * weight[j]
        gradient[j] += score[j]
    for left in range(0, offset.size, TILE_ROWS):
        fitted = np.empty(min(TILE_ROWS, offset.size - left))
        for i in range(fitted.size):
            fitted[i] = offset[np.uint64(left + i)]
        add_columns(columns, left, weight, fitted)
        logp -= log_partition(fitted)
        subtract_dots(columns, left, fitted, gradient)
    return logp, gradient


@kernel
def subtract_partitions(data: Data, weights: np.ndarray, totals: np.ndarray) -> None:
    """totals −= Σ A(η), for many weights at once. A matrix product does the work, a cache-sized tile at a time."""
    terms, rows = data.columns.shape
    for left in range(0, rows, TILE_ROWS):
        offset = data.offset[left : left + TILE_ROWS]
        columns, predictors = np.empty((terms, offset.size)), np.empty((TILE // offset.size, offset.size))
        for j in range(terms):
            source = data.columns[j, left:]
            for i in range(offset.size):
                columns[j, i] = source[i]
        for top in range(0, totals.size, len(predictors)):
            some = weights[top : top + len(predictors)]
            np.dot(some, columns, predictors[: len(some)])
            for draw in range(len(some)):
                predictor = predictors[draw]
                for i in range(offset.size):
                    predictor[i] += offset[i]
                totals[top + draw] -= data.log_partition(predictor)


class Family(NamedTuple):
    log_partition: Callable[[np.ndarray], float]
    """A kernel: it returns Σ A(η), and replaces each η by the mean A′(η), which needs the same exponential."""
    variance: Callable[[np.ndarray], np.ndarray]
    third_cumulant: Callable[[np.ndarray], np.ndarray]
    """A″ and A‴, as functions of the mean."""
    sag: float
    """−sag A″ ≤ A⁗ ≤ A″ everywhere."""

    def target(self, problem: Regression) -> Target:
        return Posterior(self, problem).target

    def newton(self, problem: Regression, sampling: Sampling) -> Estimate:
        fit = Posterior(self, problem).laplace
        return Estimate.point({"weight": fit.mode}, objective=fit.climb)

    def laplace(self, problem: Regression, sampling: Sampling) -> Estimate:
        fit = Posterior(self, problem).laplace
        return Estimate({"weight": fit.draw(sampling)}, details={"mode": fit.mode, "covariance": fit.covariance})

    def sample(self, problem: Regression, sampling: Sampling) -> Estimate:
        return sample(Posterior(self, problem), sampling)

    def log_likelihood(self, problem: Regression, values: Values) -> np.ndarray:
        """Up to a term that depends on the data alone."""
        weight = values["weight"]
        return Posterior(self, problem).log_likelihoods(weight.reshape(-1, weight.shape[-1])).reshape(weight.shape[:-1])


class Posterior:
    def __init__(self, family: Family, problem: Regression) -> None:
        self.family = family
        columns, offset = np.ascontiguousarray(problem.design.T), np.array(problem.offset)
        partition, score = as_argument(family.log_partition, offset), columns @ problem.outcome
        prior = Prior.of(problem.prior_mean, problem.prior_precision, problem.pools)
        self.data = Data(columns, offset, score, prior, partition)

    def log_likelihoods(self, weights: np.ndarray) -> np.ndarray:
        totals = weights @ self.data.score
        subtract_partitions(self.data, np.require(weights, requirements=["C", "W"]), totals)
        return np.asarray(totals)

    def log_densities(self, weights: np.ndarray) -> np.ndarray:
        return np.asarray(self.log_likelihoods(weights) + self.log_priors(weights))

    def log_priors(self, weights: np.ndarray) -> np.ndarray:
        return log_priors(np.require(weights, requirements=["C", "W"]), self.data.prior)

    def tiles(self, weight: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The design's columns and the outcome's means, for as many rows at a time as stay in the cache."""
        step = max(TILE_ROWS, 2 * TILE // weight.size)
        for left in range(0, self.data.offset.size, step):
            columns = self.data.columns[:, left : left + step]
            mean = weight @ columns + self.data.offset[left : left + step]
            self.family.log_partition(mean)
            yield columns, mean

    def curvature(self, weight: np.ndarray) -> np.ndarray:
        """Minus the Hessian: Xᵀ diag(variance) X, and the prior's."""
        total = np.zeros((weight.size, weight.size))
        for columns, mean in self.tiles(weight):
            scaled = columns * np.sqrt(self.family.variance(mean))
            total += scaled @ scaled.T
        return with_curvature(total, weight, self.data.prior)

    def density(self, sampling: Sampling) -> Density:
        """With Taylor bounds, if there are enough rows for them to be tight and enough draws to repay making them."""
        (terms, rows), family, fit = self.data.columns.shape, self.family, self.laplace
        proposals = 500 + len(sampling.rngs) * sampling.draws * (sampling.thin or 1)
        block = int(np.clip(2**27 // (terms * rows), 128, 2_048))  # a fraction of a second's work
        if 2 * rows < max(terms**3, 200) or 2 * proposals < terms**2:
            return Density(self.log_densities, no_bounds, block)
        tiles = ((x, family.variance(mean), family.third_cumulant(mean)) for x, mean in self.tiles(fit.mode))
        pull = np.empty(terms)
        at_mode = fit.climb[-1] - log_prior(fit.mode, self.data.prior, pull), fit.gradient - pull
        likelihood = expand(fit, *at_mode, tiles, family.sag)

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


def sample(posterior: Posterior, sampling: Sampling) -> Estimate:
    """Independence Metropolis from the Laplace fit if a pilot shows that it will mix; else NUTS, whitened by it."""
    density = posterior.density(sampling)
    proposal = fit_proposal(density, posterior.laplace.mode, posterior.laplace.scale, sampling)
    if proposal is None:
        estimate = nuts_or_slice(posterior.target, sampling)
        return replace(estimate, remark=estimate.remark or "The posterior is far from Gaussian, so NUTS was used.")
    stats = independence(density, proposal, sampling)
    return Estimate({"weight": stats.pop("position")}, stats, remark="Independence Metropolis was used.")
