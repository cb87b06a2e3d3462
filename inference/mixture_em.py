"""Expectation maximisation for the Gaussian mixture (Rogers and Girolami, chapter 6), and where to start it."""

import itertools
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from numpy.random import Generator

from bayes_gallery.data.errors import NotApplicableError
from bayes_gallery.data.points import Points
from bayes_gallery.inference.mixture import (
    Mixture,
    Moments,
    Prior,
    as_values,
    expectation,
    moments,
    prior_of,
)
from bayes_gallery.inference.sampling import Estimate, Sampling

MOST_ITERATIONS = 5_000
COLLAPSED = 1e-12  # a variance, in standardised units, at which a component sits on a point or a plane
ROUGHLY = 1e-3  # nats a row: where a trial run stops, and how near two must be to count as one optimum


def maximisation(data: Moments, prior: Prior | None = None) -> Mixture:
    """The maximum-likelihood parameters. Given a prior, each component gets pseudo-points and cannot collapse."""
    count, scatter = data.size, data.scatter
    if prior is not None:
        count, scatter = count + max(prior.degrees - len(prior.scatter) - 1, 1), scatter + prior.scatter
    cov = scatter / np.maximum(count, 1e-300)[:, None, None]
    if prior is None and np.linalg.eigvalsh(cov).min() < COLLAPSED:
        raise NotApplicableError("a component collapses onto a few points, where the likelihood has no maximum")
    return Mixture(count / count.sum(), data.mean, np.linalg.cholesky(cov))


def em_steps(
    x: np.ndarray, mixture: Mixture, tolerance: float, most: int, prior: Prior | None = None
) -> Iterator[tuple[float, Mixture]]:
    """Each iterate with its log likelihood, until that gains less than `tolerance` a row. It never falls."""
    responsibility, previous = np.empty((mixture.weight.size, x.shape[1])), -np.inf
    for _ in range(most):
        log_likelihood = expectation(x, mixture, responsibility)
        yield log_likelihood, mixture
        if log_likelihood - previous < tolerance * x.shape[1]:
            return
        previous, mixture = log_likelihood, maximisation(moments(x, responsibility, mixture.mean), prior)


def scattered_start(x: np.ndarray, problem: Points, rng: Generator, metric: np.ndarray | None = None) -> Mixture:
    """Means by greedy k-means++: each is the best of a few points drawn far from the means so far.

    Distance is measured, and the components start, with the covariance `metric`; by default, a typical component's.
    """
    root = np.linalg.cholesky(problem.typical if metric is None else metric)
    white, rows, tries = np.linalg.solve(root, x), x.shape[1], 2 + int(np.log(problem.components))
    chosen: list[int] = []
    distance = np.full(rows, 1e20)
    for _ in range(problem.components):
        candidates = np.searchsorted(np.cumsum(distance + 1e-12), rng.random(tries) * distance.sum())
        distances = np.minimum(distance, ((white[:, None] - white[:, candidates, None]) ** 2).sum(axis=0))
        best = distances.sum(axis=1).argmin() if chosen else 0
        chosen.append(candidates[best])
        distance = distances[best]
    chol = np.tile(root, (problem.components, 1, 1))
    return Mixture(np.full(problem.components, 1 / problem.components), x.T[chosen].copy(), chol)


def good_starts(problem: Points, rng: Generator, tries: int, enough: int = 3) -> list[Mixture]:
    """Short runs of EM on at most 4,000 rows, from scattered starts, best first.

    No one measure of distance suits all data, so the starts take turns with a typical component's shape, a sphere, and
    the shape of the whole data set. The search ends early once `enough` of them have reached the best optimum.
    """
    x = np.ascontiguousarray(problem.points[rng.permutation(len(problem.points))[:4_000]].T)
    whole = x @ x.T / x.shape[1] + problem.typical
    metrics = itertools.cycle([problem.typical, 0.1 * np.eye(len(x)), 0.1 * whole])
    ends: list[tuple[float, Mixture]] = []
    for metric in itertools.islice(metrics, tries):
        *_, end = em_steps(x, scattered_start(x, problem, rng, metric), ROUGHLY, 30, prior_of(problem))
        ends = sorted([*ends, end], key=lambda end: -end[0])
        if len(ends) >= enough and ends[0][0] - ends[enough - 1][0] < ROUGHLY * x.shape[1]:
            break
    return [mixture for _, mixture in ends]


def em(problem: Points, sampling: Sampling) -> Estimate:
    """Maximum likelihood, from the best start that does not collapse."""

    def climb(start: Mixture) -> Estimate:
        path = []
        for step in em_steps(np.ascontiguousarray(problem.points.T), start, 1e-13, MOST_ITERATIONS):
            path.append(step)
            sampling.report(len(path) / MOST_ITERATIONS)
        return Estimate.point(as_values(path[-1][1]), objective=np.array([value for value, _ in path]))

    with suppress(NotApplicableError):
        return climb(good_starts(problem, sampling.rng, 10)[0])
    *starts, last = good_starts(problem, sampling.rng, 10, enough=10)
    for start in starts:
        with suppress(NotApplicableError):
            return climb(start)
    return climb(last)
