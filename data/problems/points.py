"""The problem record of the Gaussian mixture, and its reader."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from bayes_gallery.data.errors import InputError, whole_number
from bayes_gallery.data.problem import Problem, Values
from bayes_gallery.data.problems import mixture_prior
from bayes_gallery.data.problems.mixture_prior import MixturePrior
from bayes_gallery.data.readers.features import read_features
from bayes_gallery.data.readers.identity import RowNames, digest_of, row_names
from bayes_gallery.data.readers.new_rows import how_written
from bayes_gallery.data.readers.tables import Reading
from bayes_gallery.data.wording import plural

MOST_COMPONENTS = 100
MOST_FEATURES = 100
REMOTE = 5  # times the range of all the other rows


@dataclass(frozen=True, kw_only=True)
class Points(Problem):
    """Standardised points, and the prior for their mixture."""

    points: np.ndarray
    """(row, feature)"""
    components: int
    constants: MixturePrior
    centre: np.ndarray
    spread: np.ndarray
    row_names: RowNames = field(default_factory=lambda: RowNames(pd.RangeIndex(2**62)), compare=False)
    rows_digest: str = field(default="", compare=False)

    @property
    def digest(self) -> str:
        return self.rows_digest

    @property
    def work(self) -> float:
        rows, features = self.points.shape
        return float(rows * self.components * features * (features + 1) / 2)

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

    def from_user_units(self, values: Values) -> Values:
        mean, cov = (values["mean"] - self.centre) / self.spread, values["cov"] / np.outer(self.spread, self.spread)
        return {"weight": values["weight"], "mean": mean, "cov": cov}


def read_points(
    data: Any, names: str | Sequence[str] | None, components: Any, reading: Reading | None = None, prior: Any = None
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
    centre, constants = origin + middle, mixture_prior.default_prior(points, components)
    if prior is not None:
        constants = mixture_prior.with_choices(constants, prior, list(frame), centre, spread)
    if mixture_prior.are_collinear(points):
        table.notices.append("The columns are collinear, so the prior sets each component's thickness.")
    table.notices.extend(_remote_values(frame))
    return Points(
        points=points,
        components=components,
        constants=constants,
        centre=centre,
        spread=spread,
        row_names=row_names(table, frame.index),
        rows_digest=digest_of(frame),
        options={"components": components, "prior": prior},
        source=table.name,
        credit=table.credit,
        notes=tuple(table.notes),
        notices=tuple(table.notices),
        prior=mixture_prior.describe(constants, list(frame), centre, spread),
        dims={
            "weight": ("component",),
            "mean": ("component", "feature"),
            "cov": ("component", "feature", "other_feature"),
        },
        coords={"component": np.arange(components), "feature": list(frame), "other_feature": list(frame)},
        recipe={"columns": list(frame), "written": how_written(table, frame.columns)},
    )


def _remote_values(frame: pd.DataFrame) -> Iterator[str]:
    """A notice for a column's least or greatest value, if it is far from all the others, as a code like 9999 is."""
    for name, column in frame.items():
        values, ties = np.unique(column, return_counts=True)
        for end in (0, -1):
            others = np.delete(values, end)
            if others.size > 5 and np.abs(others - values[end]).min() > REMOTE * np.ptp(others):
                figures = 3 + int(np.log10(max(np.abs(others).max() / np.ptp(others), 1)))
                yield (
                    f"{name!r} is {values[end]:.10g} in {plural(ties[end], 'row')}, and otherwise from"
                    f" {others[0]:.{figures}g} to {others[-1]:.{figures}g}. So remote a value takes a component for"
                    " itself, which leaves one fewer for the other rows. If it is a code for a missing value, or a"
                    " mistake, make it blank."
                )
