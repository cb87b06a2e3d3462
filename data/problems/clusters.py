"""The problem record of the clustering topic, its reader, and the made-up point sets that its page uses."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.cluster.vq import kmeans2, vq

from bayes_gallery.data.errors import InputError, positive_number, whole_number
from bayes_gallery.data.problem import Values
from bayes_gallery.data.problems.mixture_prior import default_prior
from bayes_gallery.data.problems.points import Points, read_points
from bayes_gallery.data.readers.tables import Reading

MOST_NEIGHBOURS = 100


@dataclass(frozen=True, kw_only=True)
class Clusters(Points):
    """Points between which distance is Euclidean. The prior that they inherit serves only the Bayesian mixture."""

    typical: np.ndarray
    """A typical cluster's covariance."""
    stiffness: float
    """Of soft k-means version 1, in the units of `points`."""
    stiffness_unit: float
    """One of those, in the user's."""
    neighbours: int

    def in_user_units(self, values: Values) -> Values:
        if "cov" in values:
            return super().in_user_units(values)
        return values | {"mean": self.centre + self.spread * values["mean"], "sd": self.spread * values["sd"]}


def read_clusters(
    data: Any,
    names: Any,
    components: Any,
    stiffness: Any,
    neighbours: Any,
    scaling: Any,
    reading: Reading | None = None,
) -> Clusters:
    if not isinstance(scaling, str) or scaling not in ("standard", "none"):
        raise InputError(f"scaling must be 'standard' or 'none', not {scaling!r}")
    neighbours = whole_number("neighbours", neighbours, 1, MOST_NEIGHBOURS)
    read, unit = read_points(data, names, components, reading), 1.0
    if (distinct := len(np.unique(read.points, axis=0))) < read.components:
        raise InputError(f"{read.source} has {distinct} distinct rows, too few for {read.components} components")
    typical = _within_covariance(read.points, read.components)
    if scaling == "none":  # one divisor for every column keeps the shape, and keeps the numbers near 1
        unit = float(np.sqrt(np.mean(read.spread**2)))
        stretch = read.spread / unit
        points, typical = read.points * stretch, typical * np.outer(stretch, stretch)
        constants = default_prior(points, read.components)
        read = replace(read, points=points, constants=constants, spread=np.full_like(stretch, unit))
    stiffness = 1 / np.diag(typical).mean() if stiffness is None else positive_number("stiffness", stiffness) * unit**2
    if not 1e-12 <= stiffness <= 1e12:
        raise InputError(f"stiffness must be from {1e-12 / unit**2:.1g} to {1e12 / unit**2:.1g} for these points")
    distance = "the columns' own units" if scaling == "none" else "standard deviations of each column"
    changes: dict[str, Any] = {
        "prior": "",
        "notes": (*read.notes, f"Distance is in {distance}, and version 1 has stiffness {stiffness / unit**2:.3g}."),
        "notices": tuple(notice for notice in read.notices if "collinear" not in notice),
        "dims": read.dims | {"sd": ("component", "feature"), "cluster": ("row",)},
    }
    return Clusters(
        **vars(read) | changes, typical=typical, stiffness=stiffness, stiffness_unit=unit**-2, neighbours=neighbours
    )


def _within_covariance(points: np.ndarray, components: int) -> np.ndarray:
    """A typical cluster's covariance, from k-means.

    It shrinks if some cluster is much tighter than the rest. The variance of rounding to the data's own resolution is
    added, which keeps it above zero where the clusters are repeated values.
    """
    ordered = points[np.lexsort(points.T)]  # so that the order of the rows does not matter
    sample, features = ordered[:: max(1, len(points) // 1_000)], points.shape[1]
    seeds = min(components, len(np.unique(sample.round(6), axis=0)))
    steps = np.diff(np.sort(points, axis=0), axis=0)
    rounding = np.clip(np.where(steps > 0, steps, np.inf).min(axis=0) ** 2 / 12, 1e-10, 0.01)

    def whitened(covariance: np.ndarray) -> np.ndarray:
        return np.asarray(sample @ np.linalg.inv(np.linalg.cholesky(covariance + np.diag(rounding))).T)

    def partition(covariance: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """k-means, with distance measured in the clusters' own pooled covariance as that is learnt."""
        cluster = kmeans2(whitened(covariance), seeds, 1, minit="++", rng=seed)[1]  # one step can leave none empty
        for _ in range(20):
            member = cluster[:, None] == np.unique(cluster)
            averaging = member.T / member.sum(axis=0)[:, None]
            residual = sample - member @ (averaging @ sample)
            covariance = residual.T @ residual / len(sample)
            covariance += np.diag(1e-8 * np.diag(covariance) + 1e-12)
            white, before = whitened(covariance), cluster
            if np.array_equal(before, cluster := vq(white, averaging @ white, check_finite=False)[0]):
                break
        return covariance, residual, before

    shapes = np.eye(features), sample.T @ sample / len(sample)  # the second keeps long clusters whole
    found = []
    for seed in range(min(2 * components - 1, 10)):
        pooled, residual, cluster = partition(shapes[seed % 2], seed)
        found.append((np.linalg.slogdet(pooled + np.diag(rounding))[1], pooled, residual, cluster))
        found.sort(key=lambda each: each[0])
        if len(found) > 2 and found[2][0] - found[0][0] < 1e-2:  # the best has been found three times
            break
    _, pooled, residual, cluster = found[0]
    distance = np.einsum("ia,ai->i", residual, np.linalg.solve(pooled, residual.T)) / features
    sizes = np.bincount(cluster)
    tightest = (np.bincount(cluster, distance)[sizes >= 10] / sizes[sizes >= 10]).min(initial=1.0)
    return np.asarray(min(1.0, 3 * tightest) * pooled + np.diag(rounding))


def _frame(*groups: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(np.concatenate(groups), columns=["x", "y"])


def squares() -> pd.DataFrame:
    """Uniform in [0, ½]² and in [½, 1]². In each two-group set here, the first half of the rows is one group."""
    rng = np.random.default_rng(0)
    return _frame(rng.uniform(0, 0.5, (150, 2)), rng.uniform(0.5, 1, (150, 2)))


def cigars() -> pd.DataFrame:
    """Two Gaussians side by side, each much longer than they are far apart."""
    rng = np.random.default_rng(0)
    return _frame(*(rng.normal((x, 0), (0.25, 2.0), (100, 2)) for x in (-1, 1)))


def rings() -> pd.DataFrame:
    """One noisy circle inside another."""
    rng, angle = np.random.default_rng(0), np.linspace(0, 2 * np.pi, 150, endpoint=False)
    return _frame(*(rng.normal(radius * np.column_stack([np.cos(angle), np.sin(angle)]), 0.1) for radius in (1, 2.5)))


def stray() -> pd.DataFrame:
    """Eleven points from one Gaussian and one stray: few enough that every assignment can be listed."""
    return _frame(np.random.default_rng(0).standard_normal((11, 2)), np.array([[4.5, 3.0]]))
