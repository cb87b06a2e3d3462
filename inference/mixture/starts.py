"""Where to start a mixture: scatter the means, climb, and then split and merge components while that climbs higher.

Scattering measures every distance on one scale, so it lumps narrow clusters together and cuts wide ones up. Splitting
and merging (Ueda and others, 2000) mends that, because each component is split on its own scale.
"""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator
from scipy.special import chdtri

from bayes_gallery.data.problem import Values
from bayes_gallery.data.problems.points import Points
from bayes_gallery.inference.kernels.gaussians import moments
from bayes_gallery.inference.kernels.matrices import invert_lower
from bayes_gallery.inference.mixture.conditionals import Prior, prior_of
from bayes_gallery.inference.mixture.cuts import cuts
from bayes_gallery.inference.mixture.e_step import Mixture, each_mixture, expectation
from bayes_gallery.inference.mixture.peaks import Peak, best_widths, climb
from bayes_gallery.inference.sampling import Sampling

MOST_ROWS = 2_000  # in the sample that is searched first
SPLITS, MERGERS = 2, 3  # how many of the most promising are tried in each round
SAME_HEIGHT = 1.0  # nats
NEGLIGIBLE = 10.0  # nats below the best peak, beyond what `unless_negligible` allows for error


def scattered_means(x: np.ndarray, components: int, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """Greedy k-means++: each mean is the best of a few rows drawn far from the means so far.

    Returns those rows, and which of them is nearest to each row.
    """
    rows, tries = x.shape[1], 2 + int(np.log(components))
    chosen, nearest, distance = np.empty(components, int), np.zeros(rows, int), np.full(rows, 1e20)
    for k in range(components):
        candidates = np.searchsorted(np.cumsum(distance + 1e-12), rng.random(tries) * distance.sum())
        distances = np.minimum(distance, ((x[:, None] - x[:, candidates, None]) ** 2).sum(axis=0))
        best = distances.sum(axis=1).argmin() if k else 0
        nearest[distances[best] < distance] = k
        chosen[k], distance = candidates[best], distances[best]
    return chosen, nearest


def scattered_start(x: np.ndarray, problem: Points, rng: Generator) -> Mixture:
    """Scattered means, with equal weights and each as wide as the data: a start from afar, to show a whole climb."""
    components = problem.components
    mean = x.T[scattered_means(x, components, rng)[0]]
    return Mixture(np.full(components, 1 / components), mean.copy(), np.tile(np.eye(len(x)), (components, 1, 1)))


def scattered_peaks(x: np.ndarray, components: int, prior: Prior, rng: Generator, tries: int) -> list[Peak]:
    """Best first. Distance takes turns to be Euclidean and in the data's own shape, which keeps long clusters whole."""
    views = x, whitened(x, climb(x, np.ones((1, x.shape[1])), prior, 1).mixture, 0)
    partitions = (scattered_means(views[attempt % 2], components, rng)[1] for attempt in range(tries))
    peaks = [climb(x, np.equal.outer(np.arange(components), nearest), prior) for nearest in partitions]
    return sorted(peaks, key=lambda peak: -peak.height)


def whitened(x: np.ndarray, mixture: Mixture, k: int) -> np.ndarray:
    return np.asarray(invert_lower(mixture.chol[k]) @ (x - mixture.mean[k, :, None]))


def responsibilities(x: np.ndarray, mixture: Mixture) -> np.ndarray:
    responsibility = np.empty((mixture.weight.size, x.shape[1]))
    expectation(x, mixture, responsibility)
    return responsibility


def splits(x: np.ndarray, mixture: Mixture, prior: Prior, rng: Generator) -> Iterator[np.ndarray]:
    """Responsibilities with one more component, for the components whose own points gain most by a split."""
    responsibility, found = responsibilities(x, mixture), []
    owner = (responsibility.cumsum(axis=0)[:-1] < rng.random(x.shape[1])).sum(axis=0)
    for k in np.flatnonzero(np.bincount(owner) >= 4):
        own = np.ascontiguousarray(x[:, owner == k])
        whole = climb(own, np.ones((1, own.shape[1])), prior, 3)
        masks = {mask.tobytes(): mask for mask in cuts(own, whitened(own, whole.mixture, 0), rng)}.values()
        halves = max((climb(own, np.array([mask, ~mask]), prior, 10) for mask in masks), key=lambda peak: peak.height)
        found.append((halves.height - whole.height, k, halves.mixture))
    for _, k, pair in sorted(found, key=lambda each: -each[0])[:SPLITS]:
        yield np.vstack([np.delete(responsibility, k, axis=0), responsibility[k] * responsibilities(x, pair)])


def mergers(x: np.ndarray, mixture: Mixture) -> Iterator[np.ndarray]:
    """Responsibilities with one component fewer, for the pairs that lose least by being one Gaussian."""
    responsibility = responsibilities(x, mixture)
    size, mean, _ = moments(x, responsibility, mixture.mean)
    size, cov = size + 1e-9, mixture.chol @ mixture.chol.swapaxes(1, 2)

    def log_likelihood(size: np.ndarray, cov: np.ndarray) -> np.ndarray:
        """Of a component's own points, leaving out the terms that a merger does not change."""
        return np.asarray(size * (np.log(size) - 0.5 * np.linalg.slogdet(cov)[1]))

    apart, loss = log_likelihood(size, cov), np.full((size.size, size.size), np.inf)
    for a in range(1, size.size):
        total, gap = size[a] + size[:a], mean[a] - mean[:a]
        share = (size[a] / total)[:, None, None]
        merged = share * cov[a] + (1 - share) * (cov[:a] + share * gap[:, :, None] * gap[:, None])
        loss[a, :a] = apart[a] + apart[:a] - log_likelihood(total, merged)
    loss[-1, -2] = np.inf  # the two halves of the split that was just made
    for a, b in zip(*np.unravel_index(np.argsort(loss, axis=None)[:MERGERS], loss.shape), strict=True):
        if np.isfinite(loss[a, b]):
            yield np.vstack([np.delete(responsibility, [a, b], axis=0), responsibility[a] + responsibility[b]])


def split_and_merge(x: np.ndarray, peak: Peak, prior: Prior, rng: Generator) -> Peak:
    """Split one component and merge two, for as long as that leads to a higher peak."""
    for _ in range(3 * peak.mixture.weight.size):
        larger = (climb(x, split, prior, 3).mixture for split in splits(x, peak.mixture, prior, rng))
        moves = (climb(x, merger, prior) for each in larger for merger in mergers(x, each))
        higher = next((move for move in moves if move.height > peak.height + SAME_HEIGHT), None)
        if higher is None:
            break
        peak = higher
    return peak


def search(problem: Points, rng: Generator) -> Peak:
    """Among many rows a sample is searched first, and then all of them if it seems to have missed a cluster."""
    x, prior = np.ascontiguousarray(problem.points.T), prior_of(problem)
    if problem.components == 1:
        return climb(x, np.ones((1, x.shape[1])), prior)
    sample = _sample(problem, rng)
    peak = split_and_merge(sample, scattered_peaks(sample, problem.components, prior, rng, 2)[0], prior, rng)
    if sample.shape == x.shape:
        return peak
    distance = np.min([(whitened(x, peak.mixture, k) ** 2).sum(axis=0) for k in range(problem.components)], axis=0)
    peak = climb(x, responsibilities(x, peak.mixture), prior, 5)
    missed = distance.max() > 2 * chdtri(len(x), 1 / x.shape[1])
    return split_and_merge(x, peak, prior, rng) if missed else peak


def _sample(problem: Points, rng: Generator) -> np.ndarray:
    return np.ascontiguousarray(problem.points[rng.permutation(len(problem.points))[:MOST_ROWS]].T)


def best_start(problem: Points, rng: Generator, most: int = 5) -> Mixture:
    """The best of several searches, which stop once two have reached it."""
    peaks: list[Peak] = []
    while len(peaks) < 2 or (len(peaks) < most and peaks[0].height - peaks[1].height > SAME_HEIGHT):
        peaks = sorted([*peaks, search(problem, rng)], key=lambda peak: -peak.height)
    return peaks[0].mixture


def other_starts(problem: Points, rng: Generator) -> list[Mixture]:
    """Lower peaks, best first, for a method that cannot use the highest."""
    peaks = scattered_peaks(_sample(problem, rng), problem.components, prior_of(problem), rng, 10)
    return [peak.mixture for peak in peaks]


def unless_negligible(peaks: list[Peak], rng: Generator) -> list[Mixture]:
    """Each peak, or the best in its place if it is negligible beside that, with its components in a random order.

    A height gives a peak's log probability only to about half a nat for each parameter of a component, so that much
    more is allowed. Rival peaks are therefore kept, and R-hat can tell of them.
    """
    best = max(peaks, key=lambda peak: peak.height)
    components, features = best.mixture.mean.shape
    least = best.height - NEGLIGIBLE - features * (features + 3) / 4
    kept = [((peak if peak.height > least else best).mixture, rng.permutation(components)) for peak in peaks]
    return [Mixture(*(part[order] for part in mixture)) for mixture, order in kept]


def start_for_each_chain(problem: Points, sampling: Sampling) -> list[Mixture]:
    return unless_negligible(list(sampling.map(lambda rng: search(problem, rng), sampling.rngs)), sampling.rng)


def restart(problem: Points, ends: Values, rng: Generator) -> Values:
    """Starts for another sampler, at the peaks that its own short chains came to.

    Only a chain that is trapped on a negligible peak is moved, so that sampler can still find what the search missed.
    """
    x, prior = np.ascontiguousarray(problem.points.T), prior_of(problem)
    peaks = [climb(x, responsibilities(x, end), prior, 300) for end in each_mixture(ends)]
    starts = unless_negligible([*peaks, *(search(problem, rng) for _ in peaks)], rng)[: len(peaks)]
    weight, mean, chol = map(np.array, zip(*starts, strict=True))
    square_width = np.empty(mean.shape)
    for at in np.ndindex(weight.shape):
        best_widths(chol[at], prior, square_width[at])
    width = np.sqrt(square_width) + prior.floor  # strictly above the floor
    return {"weight": weight, "mean": mean, "width": width, "precision": np.linalg.inv(chol @ chol.mT)}
