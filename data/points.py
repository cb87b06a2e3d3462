"""The problem record of the Gaussian mixture, and its reader."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.cluster.vq import kmeans2, vq

from bayes_gallery.data.errors import InputError, whole_number
from bayes_gallery.data.features import read_features
from bayes_gallery.data.problem import Problem, Values
from bayes_gallery.data.tables import Reading
from bayes_gallery.data.wording import plural

MOST_COMPONENTS = 100
MOST_FEATURES = 100
PRIOR_POINTS = 4  # what the prior on a covariance is worth; with less, components stray onto a few close points


@dataclass(frozen=True, kw_only=True)
class Points(Problem):
    """Standardised points, and a Dirichlet and Normal-Wishart prior for their mixture.

    weight ~ Dirichlet(concentration); precision ~ Wishart(degrees, scatter⁻¹);
    mean | precision ~ Normal(0, (strength · precision)⁻¹).
    """

    points: np.ndarray
    """(row, feature)"""
    components: int
    concentration: float
    degrees: int
    scatter: np.ndarray
    strength: float
    centre: np.ndarray
    spread: np.ndarray

    @property
    def work(self) -> float:
        rows, features = self.points.shape
        return float(rows * self.components * features * (features + 1) / 2)

    @property
    def typical(self) -> np.ndarray:
        """A component's covariance, as the prior expects it."""
        return self.scatter / max(self.degrees - len(self.scatter) - 1, 1)

    @property
    def observed(self) -> np.ndarray:
        """The points in the user's units."""
        return np.asarray(self.centre + self.spread * self.points)

    def in_user_units(self, values: Values) -> Values:
        return {
            "weight": values["weight"],
            "mean": self.centre + self.spread * values["mean"],
            "cov": values["cov"] * np.outer(self.spread, self.spread),
        }


def read_points(
    data: Any, names: str | Sequence[str] | None, components: Any, reading: Reading | None = None
) -> Points:
    components = whole_number("components", components, 1, MOST_COMPONENTS)
    table, frame = read_features(data, names, reading)
    rows, features = frame.shape
    if features > MOST_FEATURES:
        raise InputError(f"{features} columns is past the limit of {MOST_FEATURES} for full covariances")
    if rows < components:
        raise InputError(f"{table.name} has {plural(rows, 'row')}, too few for {components} components")
    origin = frame.min().to_numpy()  # subtracted first, and exactly, so that timestamps lose no digits
    shifted = frame.to_numpy() - origin
    middle, spread = shifted.mean(axis=0), shifted.std(axis=0)
    points = np.ascontiguousarray((shifted - middle) / spread)
    within = _within_covariance(points, components)
    if features > 1 and np.linalg.eigvalsh(points.T @ points / rows)[0] < 1e-10:
        table.notices.append("The columns are collinear, so the prior sets each component's thickness.")
    widths = ", ".join(
        f"{width:.3g} in {name}" for name, width in zip(frame, np.sqrt(np.diag(within)) * spread, strict=True)
    )
    return Points(
        points=points,
        components=components,
        concentration=1.0,
        degrees=features + 1 + PRIOR_POINTS,
        scatter=PRIOR_POINTS * within,
        strength=float(1 / max(np.linalg.eigvals(np.linalg.solve(within, points.T @ points / rows)).real.max(), 4)),
        centre=origin + middle,
        spread=spread,
        source=table.name,
        credit=table.credit,
        notes=tuple(table.notes),
        notices=tuple(table.notices),
        prior=(
            f"weight ~ Dirichlet(1); each covariance is inverse Wishart with {features + 1 + PRIOR_POINTS} degrees of"
            f" freedom and typical sd {widths}; each mean is normal about the data's, and at least as wide as the data."
        ),
        dims={
            "weight": ("component",),
            "mean": ("component", "feature"),
            "cov": ("component", "feature", "other_feature"),
        },
        coords={"component": np.arange(components), "feature": list(frame), "other_feature": list(frame)},
        recipe={"columns": list(frame), "written": table.written},
    )


def _within_covariance(points: np.ndarray, components: int) -> np.ndarray:
    """A typical cluster's covariance, from k-means.

    A prior scaled to the whole data set would swamp tight clusters that lie far apart, and for the same reason this one
    shrinks if some cluster is much tighter than the rest. The variance of rounding to the data's own resolution is
    added, which keeps a component on repeated values finite.
    """
    ordered = points[np.lexsort(points.T)]  # so that the order of the rows does not matter
    sample, features = ordered[:: max(1, len(points) // 1_000)], points.shape[1]
    steps = np.diff(np.sort(points, axis=0), axis=0)
    rounding = np.clip(np.where(steps > 0, steps, np.inf).min(axis=0) ** 2 / 12, 1e-10, 0.01)

    def whitened(covariance: np.ndarray) -> np.ndarray:
        return np.asarray(sample @ np.linalg.inv(np.linalg.cholesky(covariance + np.diag(rounding))).T)

    def partition(covariance: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """k-means, with distance measured in the clusters' own pooled covariance as that is learnt."""
        with warnings.catch_warnings(action="ignore"):  # of an empty cluster
            cluster = kmeans2(whitened(covariance), min(components, len(sample)), 5, minit="++", rng=seed)[1]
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
