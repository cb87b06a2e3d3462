"""The problem record of classification, and its reader."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.linalg import helmert

from bayes_gallery.data import columns, design, observations
from bayes_gallery.data.errors import InputError, positive_number, whole_number
from bayes_gallery.data.formula import parse
from bayes_gallery.data.problem import Problem, Values
from bayes_gallery.data.regression import table_and_formula
from bayes_gallery.data.tables import Table
from bayes_gallery.data.wording import listing, plural

MOST_CLASSES = 100
MOST_FEATURES = 500


@dataclass(frozen=True, kw_only=True)
class Labelled(Problem):
    """label ~ Categorical(softmax(design @ W @ contrasts)), where each entry of W is Normal(0, prior_sd²).

    `weight` is W as one vector. Every classifier works on standardised features, so none depends on their units.
    """

    observed: np.ndarray
    """The features in the user's units, shaped (row, feature)."""
    label: np.ndarray
    prior_sd: float
    neighbours: int | None = None

    @property
    def classes(self) -> list[str]:
        return list(self.coords["class"])

    @cached_property
    def centre(self) -> np.ndarray:
        return np.asarray(self.observed.mean(axis=0))

    @cached_property
    def spread(self) -> np.ndarray:
        """Each feature's sd. One that varies only outside a training fold takes its unit from the whole data."""
        return np.where(np.ptp(self.observed, axis=0) > 0, self.observed.std(axis=0), self.recipe["spread"])

    @cached_property
    def points(self) -> np.ndarray:
        return np.asarray((self.observed - self.centre) / self.spread)

    @property
    def design(self) -> np.ndarray:
        return np.column_stack([np.ones(self.label.size), self.points])

    @property
    def contrasts(self) -> np.ndarray:
        """Orthonormal rows that sum to zero. Only differences of scores matter, and this way no class is a baseline."""
        return np.ascontiguousarray(helmert(len(self.classes)))

    @property
    def weights(self) -> int:
        return (self.observed.shape[1] + 1) * (len(self.classes) - 1)

    @property
    def work(self) -> float:
        return float(self.label.size * self.weights)

    def in_user_units(self, values: Values) -> Values:
        if "weight" in values:
            scores = values["weight"].reshape(*values["weight"].shape[:-1], -1, len(self.contrasts)) @ self.contrasts
            slope = scores[..., 1:, :] / self.spread[:, None]
            return {"coef": np.concatenate([scores[..., :1, :] - self.centre[None] @ slope, slope], axis=-2)}
        if "cov" in values:
            mean, cov = self.centre + self.spread * values["mean"], values["cov"] * np.outer(self.spread, self.spread)
            return values | {"mean": mean, "cov": cov}
        return values

    def with_observed(self, observed: Values) -> Self:
        return replace(self, label=np.asarray(observed["label"], dtype=np.int64))

    def only(self, rows: np.ndarray) -> Self:
        return replace(self, observed=self.observed[rows], label=self.label[rows])


def folds(label: np.ndarray, count: int) -> np.ndarray:
    """Deal each class's rows into folds in turn. Its first row gets −1, so that training always sees every class."""
    turn = pd.Series(label).groupby(label).cumcount().to_numpy()
    return np.where(turn == 0, -1, (turn - 1) % count)


def class_codes(table: Table, labels: pd.Series) -> tuple[np.ndarray, list[str]]:
    """The class of each row as a number from 0, and the classes' names, from a Categorical with nothing missing."""
    labels = labels.cat.remove_unused_categories()
    classes, name = [str(level) for level in labels.cat.categories], f"{table.name}: {labels.name!r}"
    if len(classes) < 2:
        raise InputError(f"{name} has only one class, so there is nothing to tell apart")
    if len(classes) > MOST_CLASSES or len(classes) == len(labels) > 3:
        raise InputError(
            f"{name} would be {len(classes):,} classes in {plural(len(labels), 'row')}; name a column of at most"
            f" {MOST_CLASSES} categories that repeat"
        )
    if "not_scored" in classes:
        raise InputError(f"{name} has a class 'not_scored', which predictions use for a column of their own; rename it")
    return labels.cat.codes.to_numpy(np.int64), classes


def class_column(table: Table, name: str) -> pd.Series:
    """A column of classes. A blank among whole numbers makes pandas hold 2 as 2.0, but the class is still '2'."""
    cells = table.column(name)
    if pd.api.types.is_float_dtype(cells) and ((cells.dropna() % 1 == 0) & (cells.dropna().abs() < 1e15)).all():
        table = replace(table, frame=cells.astype("Int64").to_frame())
    return columns.categories(table, name)


def read_labelled(data: Any, formula: Any, prior_sd: Any, neighbours: Any, decimal: str | None = None) -> Labelled:
    prior_sd = positive_number("prior_sd", prior_sd)
    table, formula = table_and_formula(data, formula, None, decimal)
    left, right = parse(formula)
    name = left.columns[0]
    if left.computed or name in right.columns:
        raise InputError(f"the formula {formula!r} must have a plain column of classes before the '~', and only there")
    frame = observations.complete_rows(table, {name: class_column(table, name)} | design.read_side(table, right))
    label, classes = class_codes(table, frame[name])
    matrix, coding = design.evaluate(table, frame, right)
    terms, varies = np.array(coding.terms), np.ptp(matrix, axis=0) > 0
    if not 0 < varies.sum() <= MOST_FEATURES:
        raise InputError(
            f"the formula gives {plural(int(varies.sum()), 'feature')} that vary; use 1 to {MOST_FEATURES}"
        )
    if still := [term for term in terms[~varies] if term != "Intercept"]:
        table.notices.append(f"Did not use {listing(still)}: the same in every row.")
    used, observed = terms[varies].tolist(), np.ascontiguousarray(matrix[:, varies])
    learnt = {"label": name, "classes": classes, "used": np.flatnonzero(varies).tolist()}
    return Labelled(
        observed=observed,
        label=label,
        prior_sd=prior_sd,
        neighbours=None if neighbours is None else whole_number("neighbours", neighbours, 1, label.size),
        source=table.name,
        credit=table.credit,
        question=(
            f"How well can {name} be told from {' and '.join(used) if len(used) < 3 else f'{len(used)} features'}?"
        ),
        notes=(*table.notes, *design.baselines(coding), f"The classes are {listing(classes, 12)}."),
        notices=tuple(table.notices),
        prior=(
            "In logistic regression, each class's intercept and its slope per sd of each feature are Normal(0,"
            f" {prior_sd:g}), less their mean over the classes."
        ),
        dims={
            "coef": ("term", "class"),
            "share": ("class",),
            "mean": ("class", "feature"),
            "cov": ("class", "feature", "other_feature"),
        },
        coords={"class": classes, "term": ["Intercept", *used]},
        recipe=design.recipe(formula, frame, right, coding) | learnt | {"spread": observed.std(axis=0).tolist()},
    )
