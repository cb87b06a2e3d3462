"""k-means, MacKay's three versions of soft k-means (chapters 20 and 22), and spectral clustering.

The first four are the mixture's EM with restrictions, so they are one loop. The version says what may be learned:

0. the means, from hard assignments: k-means, which is version 1 at infinite stiffness;
1. the means, with equal weights and one fixed width, 1 / √stiffness;
2. also a weight and a radius for each cluster;
3. also a width along each axis.
"""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple, Unpack

import numpy as np
from numpy.random import Generator
from scipy.linalg import eigh
from scipy.spatial.distance import cdist

from bayes_gallery.data.errors import NotApplicableError
from bayes_gallery.data.problems.clusters import Clusters
from bayes_gallery.inference.details import Details
from bayes_gallery.inference.kernels.gaussians import Moments, moments
from bayes_gallery.inference.mixture.e_step import Mixture, expectation
from bayes_gallery.inference.mixture.em import COLLAPSED, MOST_ITERATIONS
from bayes_gallery.inference.mixture.starts import best_start, responsibilities, scattered_means
from bayes_gallery.inference.sampling import Estimate, Sampling

HARD = 0
STARTS = 10
MOST_EMBEDDED = 1_500  # rows in the matrix of affinities


class Step(NamedTuple):
    objective: float
    """The log likelihood; or for k-means, minus half the sum of squared distances to the nearest mean."""
    mixture: Mixture
    responsibility: np.ndarray


def axis_aligned(weight: np.ndarray, mean: np.ndarray, variance: np.ndarray | float) -> Mixture:
    return Mixture(weight, mean, np.sqrt(np.broadcast_to(variance, mean.shape))[..., None] * np.eye(mean.shape[1]))


def start_at(mean: np.ndarray, variance: float) -> Mixture:
    return axis_aligned(np.full(len(mean), 1 / len(mean)), np.array(mean, order="C"), variance)


def widths(state: Mixture) -> np.ndarray:
    return np.diagonal(state.chol, axis1=-2, axis2=-1)


def one_hot(cluster: np.ndarray, components: int) -> np.ndarray:
    return np.equal.outer(np.arange(components), cluster).astype(float)


def variances(data: Moments) -> np.ndarray:
    return np.diagonal(data.scatter, axis1=1, axis2=2).clip(0) / np.maximum(data.size, 1e-300)[:, None]


def assign_hard(x: np.ndarray, state: Mixture) -> Step:
    """Each point goes wholly to its nearest mean."""
    square_distance = cdist(state.mean, x.T, "sqeuclidean")
    nearest = square_distance.argmin(axis=0)
    return Step(-0.5 * float(square_distance.min(axis=0).sum()), state, one_hot(nearest, len(state.mean)))


def assign_soft(x: np.ndarray, state: Mixture) -> Step:
    """Each point is shared as in the mixture's E step. Version 1 keeps equal weights and a variance of 1 / β."""
    responsibility = np.empty((len(state.mean), x.shape[1]))
    return Step(expectation(x, state, responsibility), state, responsibility)


def update(state: Mixture, data: Moments, version: int) -> Mixture:
    """Each mean moves to the weighted mean of its points. From version 2, the weights and widths follow.

    `data` holds each cluster's total responsibility R (`size`), its weighted `mean` and its `scatter` about that.
    """
    if version < 2:
        return state._replace(mean=data.mean)
    variance = variances(data) if version == 3 else variances(data).mean(axis=1, keepdims=True)
    if variance.min() < COLLAPSED:
        raise NotApplicableError("a cluster collapses onto one value, where the likelihood has no maximum")
    return axis_aligned(data.size / data.size.sum(), data.mean, variance)


def steps(x: np.ndarray, state: Mixture, version: int, tolerance: float, most: int = MOST_ITERATIONS) -> Iterator[Step]:
    """Assign and update by turns, until the objective gains no more than `tolerance` a row. It never falls."""
    previous = -np.inf
    for _ in range(most):
        step = assign_hard(x, state) if version == HARD else assign_soft(x, state)
        yield step
        if step.objective - previous <= tolerance * x.shape[1]:
            return
        state = update(state, moments(x, step.responsibility, state.mean), version)
        previous = step.objective


def last(path: Iterator[Step]) -> Step:
    return deque(path, maxlen=1)[0]


def rough_fits(problem: Clusters, version: int, rng: Generator) -> list[Step]:
    """Short runs on at most 4,000 rows, best first, leaving out any that collapse.

    Half start from k-means++. Where widths are learned, the rest start from any rows at all, since the clusters that
    are tightest need not be the likeliest. All those give every cluster one width, so a last start comes from the
    mixture's search, which finds clusters of very different widths.
    """
    x = np.ascontiguousarray(problem.points[rng.permutation(len(problem.points))[:4_000]].T)
    variance, ends = 1 / problem.stiffness if version == 1 else np.diag(problem.typical).mean(), []
    distinct = np.unique(x.T, axis=0)  # two means that start together never part
    white = np.linalg.solve(np.linalg.cholesky(problem.typical), x)
    for attempt in range(2 * STARTS if version > 1 and len(distinct) >= problem.components else STARTS):
        if attempt < STARTS:
            mean = x.T[scattered_means(white, problem.components, rng)[0]]
        else:
            mean = rng.choice(distinct, problem.components, replace=False)
        with suppress(NotApplicableError):
            ends.append(last(steps(x, start_at(mean, variance), version, 1e-6, 60)))
    if version > 1:
        found = best_start(problem, rng)
        data = moments(x, responsibilities(x, found), found.mean)
        with suppress(NotApplicableError):
            ends.append(last(steps(x, update(found, data, version), version, 1e-6, 60)))
    return sorted(ends, key=lambda end: -end.objective)


def estimate(problem: Clusters, step: Step, hard: bool, **details: Unpack[Details]) -> Estimate:
    """Clusters in order along the first column. A hard one has no weight or width, so its members' are given."""
    (weight, mean, _), sd = step.mixture, widths(step.mixture)
    if hard:
        data = moments(np.ascontiguousarray(problem.points.T), step.responsibility, mean)
        weight, mean, sd = data.size / data.size.sum(), data.mean, np.sqrt(variances(data))
    order = np.argsort(mean[:, 0], kind="stable")
    responsibility = step.responsibility[order].T
    values = {"weight": weight[order], "mean": mean[order], "sd": sd[order], "cluster": responsibility.argmax(axis=1)}
    details["responsibility"] = responsibility
    return Estimate.point(values, **details)


def k_means(problem: Clusters, sampling: Sampling, version: int = HARD) -> Estimate:
    """The best of several starts that does not collapse, run on every row until it stops."""
    x = np.ascontiguousarray(problem.points.T)
    for start in rough_fits(problem, version, sampling.rng):
        with suppress(NotApplicableError):
            path = []
            for step in steps(x, start.mixture, version, 0.0 if version == HARD else 1e-13, 10 * MOST_ITERATIONS):
                path.append(step.objective)
                sampling.report(len(path) / (10 * MOST_ITERATIONS))
            return estimate(problem, step, version == HARD, objective=np.array(path))
    raise NotApplicableError("from every start a cluster collapses onto one value; try the mixture topic's Gibbs")


def squared_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.asarray(((a**2).sum(axis=1)[:, None] + (b**2).sum(axis=1) - 2 * a @ b.T).clip(0))


def embedding(points: np.ndarray, neighbours: int, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The leading eigenvalues and eigenvectors of D^−½ A D^−½, where D holds the sums of A's rows.

    The affinity A is exp(−distance² / (s_i s_j)), and the `scale` s is a point's distance from its `neighbours`-th
    nearest (Zelnik-Manor and Perona, 2004). Each group with no links to the rest adds an eigenvalue of 1.
    """
    squares, rank = squared_distances(points, points), min(neighbours, len(points) - 1)
    scale = np.sqrt(np.partition(squares, rank, axis=1)[:, rank]).clip(1e-5)
    affinity = np.exp(-(squares / np.outer(scale, scale)).clip(max=100))  # no lower: subnormals would be very slow
    np.fill_diagonal(affinity, 0.0)
    root = np.sqrt(affinity.sum(axis=1))
    values, vectors = eigh(affinity / np.outer(root, root), subset_by_index=(len(points) - size, len(points) - 1))
    return values[::-1], vectors[:, ::-1]


def spectral(problem: Clusters, sampling: Sampling) -> Estimate:
    """k-means on the directions of the points in that embedding (Ng, Jordan and Weiss, 2001).

    Only distinct rows are embedded, and a sample of them if there are many. Every row joins its nearest of those.
    """
    components, distinct = problem.components, np.unique(problem.points, axis=0)
    chosen = distinct[sampling.rng.permutation(len(distinct))[:MOST_EMBEDDED]]
    values, vectors = embedding(chosen, problem.neighbours, min(components + 1, len(chosen)))
    directions = vectors[:, :components] / np.linalg.norm(vectors[:, :components], axis=1, keepdims=True).clip(1e-300)
    grouped = k_means(replace(problem, points=directions, typical=np.eye(components)), sampling)
    labels = grouped.values["cluster"][0, 0]
    blocks = np.array_split(problem.points, 1 + len(problem.points) // 2_000)
    cluster = labels[np.concatenate([squared_distances(block, chosen).argmin(axis=1) for block in blocks])]
    step = Step(np.nan, start_at(np.zeros((components, chosen.shape[1])), 1.0), one_hot(cluster, components))
    return estimate(problem, step, True, eigenvalues=values, embedded=chosen, labels=labels)


def collapsing(problem: Clusters, sampling: Sampling) -> Estimate:
    """Version 2, with one mean started on the most remote point. It returns the last state before any collapse."""
    x, remote = np.ascontiguousarray(problem.points.T), np.argsort((problem.points**2).sum(axis=1))
    start, path = start_at(problem.points[remote[np.linspace(0, -1, problem.components).round().astype(int)]], 2.0), []
    with suppress(NotApplicableError):
        for step in steps(x, start, 2, 1e-13):
            path.append(step)
    objective, narrowest = np.transpose([(step.objective, widths(step.mixture).min()) for step in path])
    return estimate(problem, path[-1], False, objective=objective, narrowest=narrowest)
