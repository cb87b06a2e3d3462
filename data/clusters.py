"""The problem record of the clustering topic, its reader, and the made-up point sets that its page uses."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayes_gallery.data.errors import InputError, positive_number, whole_number
from bayes_gallery.data.points import Points, read_points
from bayes_gallery.data.problem import Values
from bayes_gallery.data.tables import Reading

MOST_NEIGHBOURS = 100


@dataclass(frozen=True, kw_only=True)
class Clusters(Points):
    """Points between which distance is Euclidean. The prior that they inherit serves only the Bayesian mixture."""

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
    if scaling == "none":  # one divisor for every column keeps the shape, and keeps the numbers near 1
        unit = float(np.sqrt(np.mean(read.spread**2)))
        stretch = read.spread / unit
        read = replace(
            read,
            points=read.points * stretch,
            scatter=read.scatter * np.outer(stretch, stretch),
            spread=np.full_like(stretch, unit),
        )
    stiffness = (
        1 / np.diag(read.typical).mean() if stiffness is None else positive_number("stiffness", stiffness) * unit**2
    )
    if not 1e-12 <= stiffness <= 1e12:
        raise InputError(f"stiffness must be from {1e-12 / unit**2:.1g} to {1e12 / unit**2:.1g} for these points")
    distance = "the columns' own units" if scaling == "none" else "standard deviations of each column"
    changes: dict[str, Any] = {
        "prior": "",
        "notes": (*read.notes, f"Distance is in {distance}, and version 1 has stiffness {stiffness / unit**2:.3g}."),
        "notices": tuple(notice for notice in read.notices if "collinear" not in notice),
        "dims": read.dims | {"sd": ("component", "feature"), "cluster": ("row",)},
    }
    return Clusters(**vars(read) | changes, stiffness=stiffness, stiffness_unit=unit**-2, neighbours=neighbours)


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
