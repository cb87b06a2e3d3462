"""Mean field on a Gaussian, and stochastic variational inference for logistic regression."""

import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bayes_gallery.data.problems.variational import Batched, Gaussian, Growing
from bayes_gallery.inference.approximations.mean_field import MeanField, coordinate_ascent
from bayes_gallery.inference.approximations.stochastic import iterates, polyak_average
from bayes_gallery.inference.compiled import kernel
from bayes_gallery.inference.regression import glm
from bayes_gallery.inference.regression.logistic import BERNOULLI
from bayes_gallery.inference.regression.priors import Prior
from bayes_gallery.inference.sampling import Estimate, Sampling

RACERS = ("minibatches", "every row", "Newton")
REPEATS = 5
MOST_STRETCHES = 60


class Rows(NamedTuple):
    whole: glm.Data
    design: np.ndarray
    batch: int


@kernel
def minibatch_gradients(
    first: np.ndarray, second: np.ndarray, rows: Rows, rng: Generator
) -> tuple[np.ndarray, np.ndarray]:
    """∇ log p at two positions, from one minibatch that is drawn with replacement.

    A random share of the rows, with the same share of the prior, has on average that share of the gradient.
    """
    data, (total, terms) = rows.whole, rows.design.shape
    share = min(rows.batch / total, 1.0)
    if share < 1.0:
        columns, offset, outcome = np.empty((terms, rows.batch)), np.empty(rows.batch), np.empty(rows.batch)
        for i in range(rows.batch):
            row = int(total * rng.random())
            offset[i], outcome[i] = data.offset[row], data.outcome[row]
            for j in range(terms):
                columns[j, i] = rows.design[row, j]
        mean, precision = data.prior.mean, share * data.prior.precision  # this prior is normal
        prior = Prior(mean, precision, data.prior.edges, data.prior.degrees)
        data = glm.Data(columns, offset, outcome, data.counts[: rows.batch], prior, data.log_likelihood)
    return glm.log_density(first, data)[1] / share, glm.log_density(second, data)[1] / share


def rows_of(problem: Batched) -> Rows:
    data = glm.Posterior(BERNOULLI, problem).data
    return Rows(data, np.ascontiguousarray(problem.design), problem.batch)


def cautious_start(problem: Batched) -> MeanField:
    """At the prior's mean, and as narrow as the posterior could be: a row's curvature is at most x² / 4."""
    return MeanField(problem.prior_mean, ((problem.design**2).sum(axis=0) / 4 + problem.prior_precision) ** -0.5)


def as_estimate(path: MeanField, sampling: Sampling) -> Estimate:
    q, details = polyak_average(path)
    return Estimate({"weight": q.draw(sampling)}, details=details)


def stochastic(problem: Batched, sampling: Sampling) -> Estimate:
    cuts = sampling.batches(problem.steps)
    stretches = iterates(minibatch_gradients, rows_of(problem), cautious_start(problem), sampling.rng, cuts)
    return as_estimate(MeanField(*np.concatenate(list(stretches), axis=1)), sampling)


def gaussian_mean_field(problem: Gaussian, sampling: Sampling) -> Estimate:
    sd = np.sqrt(np.diag(problem.covariance))
    start = MeanField(problem.mean + sd * np.linspace(-1, 2.5, sd.size), 0.15 * sd)
    path = list(coordinate_ascent(problem.mean, np.linalg.inv(problem.covariance), start))
    return Estimate({"position": path[-1].draw(sampling)}, details={"path": np.array(path)})


def _ascent_progress(rows: Rows, start: MeanField, rng: Generator) -> Iterator[tuple[np.ndarray, int]]:
    """The average of the later half of the path, and the rows read, each time that the path has grown by a fifth."""
    ends = np.unique(np.ceil(4 * 1.2 ** np.arange(MOST_STRETCHES)).astype(int))
    means = np.empty((0, start.mean.size))
    for path in iterates(minibatch_gradients, rows, start, rng, map(slice, [0, *ends[:-1]], ends, strict=True)):
        means = np.concatenate([means, path.mean])
        yield means[len(means) // 2 :].mean(axis=0), len(means) * min(rows.batch, rows.whole.outcome.size)


def _newton_progress(posterior: glm.Posterior) -> Iterator[tuple[np.ndarray, int]]:
    weight = posterior.data.prior.mean
    for step in range(1, MOST_STRETCHES):
        weight = weight + np.linalg.solve(posterior.curvature(weight), glm.log_density(weight, posterior.data)[1])
        yield weight, step * posterior.data.offset.size


def race(problem: Growing, sampling: Sampling) -> Estimate:
    """For each of RACERS and each size: the weights, rows read and CPU seconds when it first is accurate enough.

    Minibatches are a matter of luck, so theirs is the median run of five. Making the arrays is not timed.
    """
    shape = len(RACERS), len(problem.sizes)
    weights, read, seconds = np.empty((*shape, problem.whole.design.shape[1])), np.empty(shape), np.empty(shape)
    for at, size in enumerate(problem.sizes):
        part = problem.whole.first(size)
        posterior, rows, start = glm.Posterior(BERNOULLI, part), rows_of(part), cautious_start(part)
        mode, whiten = posterior.laplace.mode, np.linalg.inv(posterior.laplace.scale)
        next(_ascent_progress(rows._replace(batch=1), start, sampling.rng))  # so that compiling is not timed
        all_runs = (
            [_ascent_progress(rows, start, sampling.rng) for _ in range(REPEATS)],
            [_ascent_progress(rows._replace(batch=size), start, sampling.rng)],
            [_newton_progress(posterior)],
        )
        for method, runs in enumerate(all_runs):
            finishes = []
            for run in runs:
                began = time.thread_time()
                for weight, count in run:  # noqa: B007  (the last are wanted)
                    sampling.report(at / len(problem.sizes))
                    if 0.5 * np.sum((whiten @ (weight - mode)) ** 2) < problem.accuracy * size:
                        break
                finishes.append((count, time.thread_time() - began, weight))
            median = sorted(finishes, key=lambda finish: finish[0])[len(finishes) // 2]
            read[method, at], seconds[method, at], weights[method, at] = median
    return Estimate.point({"weight": weights, "rows_read": read}, seconds=seconds)
