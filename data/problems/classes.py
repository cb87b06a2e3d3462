"""The problem record of classification, and its reader."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.linalg import helmert

from bayes_gallery.data.errors import InputError, NotApplicableError, positive_number, whole_number
from bayes_gallery.data.formulas import design, priors
from bayes_gallery.data.formulas.basis import orthogonalise
from bayes_gallery.data.formulas.priors import Pool
from bayes_gallery.data.formulas.saturation import desaturate
from bayes_gallery.data.formulas.separation import separated_rows
from bayes_gallery.data.problem import Problem, Values
from bayes_gallery.data.readers import levels, observations
from bayes_gallery.data.readers.tables import Reading, Table
from bayes_gallery.data.recipe import Recipe
from bayes_gallery.data.wording import joined, listing, plural

MOST_CLASSES = 100
MOST_FEATURES = 500
MOST_SEARCHED, MOST_MARGINS = 300, 30_000_000
"""Weights, and numbers, in the search for separation. Beyond them the prior is the one that allows for it."""


@dataclass(frozen=True, kw_only=True)
class Labelled(Problem):
    """label ~ Categorical(softmax(design @ W @ contrasts)).

    `weight` is W as one vector, with a prior about zero like a regression's. Every classifier works on standardised
    features, so none depends on their units.
    """

    features: np.ndarray
    """In the user's units, shaped (row, feature)."""
    label: np.ndarray
    rotation: np.ndarray
    """From a constant and the standardised features to the design's columns."""
    prior_precision: np.ndarray
    pools: tuple[Pool, ...]
    neighbours: int | None = None

    @property
    def classes(self) -> list[str]:
        return list(self.coords["class"])

    @property
    def observed(self) -> np.ndarray:
        """Each row's class, by its position among the classes."""
        return self.label

    @cached_property
    def centre(self) -> np.ndarray:
        return np.asarray(self.features.mean(axis=0))

    @cached_property
    def spread(self) -> np.ndarray:
        """Each feature's sd. One that varies only outside a training fold takes its unit from the whole data."""
        return np.where(np.ptp(self.features, axis=0) > 0, self.features.std(axis=0), self.recipe["spread"])

    @cached_property
    def points(self) -> np.ndarray:
        return np.asarray((self.features - self.centre) / self.spread)

    @property
    def design(self) -> np.ndarray:
        return np.column_stack([np.ones(self.label.size), self.points]) @ self.rotation

    @property
    def to_coef(self) -> np.ndarray:
        """(term, direction): from coefficients of the design to those of the features in the user's units."""
        slopes = self.rotation[1:] / self.spread[:, None]
        return np.vstack([self.rotation[0] - self.centre @ slopes, slopes])

    @property
    def contrasts(self) -> np.ndarray:
        """Orthonormal rows that sum to zero. Only differences of scores matter, and this way no class is a baseline."""
        return np.ascontiguousarray(helmert(len(self.classes)))

    @property
    def weights(self) -> int:
        return (self.features.shape[1] + 1) * (len(self.classes) - 1)

    @property
    def work(self) -> float:
        return float(self.label.size * self.weights)

    def in_user_units(self, values: Values) -> Values:
        if "weight" in values:
            scores = values["weight"].reshape(*values["weight"].shape[:-1], -1, len(self.contrasts)) @ self.contrasts
            return {"coef": self.to_coef @ scores}
        if "cov" in values:
            mean, cov = self.centre + self.spread * values["mean"], values["cov"] * np.outer(self.spread, self.spread)
            return values | {"mean": mean, "cov": cov}
        return values

    def check_observed(self, observed: Values) -> None:
        is_cauchy = any(pool.degrees == 1 for pool in self.pools)
        if is_cauchy and _separated_classes(self.design, observed["label"], len(self.classes)):
            raise NotApplicableError(priors.ANOTHER_PRIOR)

    def with_observed(self, observed: Values) -> Self:
        return replace(self, label=np.asarray(observed["label"], dtype=np.int64))

    def only(self, rows: np.ndarray) -> Self:
        return replace(self, features=self.features[rows], label=self.label[rows])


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


def _separated_classes(design: np.ndarray, label: np.ndarray, classes: int) -> list[tuple[int, int]]:
    """Pairs that some weights tell apart ever better. Each row gives one margin against every other class."""
    contrasts, (rows, other) = helmert(classes).T, np.nonzero(label[:, None] != np.arange(classes))
    margins = design[rows, :, None] * (contrasts[label[rows]] - contrasts[other])[:, None]
    separated = separated_rows(margins.reshape(rows.size, -1), np.ones(rows.size))
    return sorted({(min(pair), max(pair)) for pair in zip(label[rows][separated], other[separated], strict=True)})


def _prior(
    table: Table, features: np.ndarray, label: np.ndarray, classes: list[str], sd: float | None
) -> dict[str, Any]:
    """As in logistic regression, a Cauchy on the orthogonalised features; or the user's normal on standardised ones."""
    (rows, count), contrasts = features.shape, len(classes) - 1
    weights = (count + 1) * contrasts
    basis = orthogonalise(np.column_stack([np.ones(rows), features]), ["Intercept", *[""] * count], [])
    is_searched = rows * contrasts * weights <= MOST_MARGINS and weights <= MOST_SEARCHED
    pairs = _separated_classes(basis.design, label, len(classes)) if is_searched else []
    if pairs:
        apart = joined((f"{classes[a]!r} from {classes[b]!r}" for a, b in pairs), 4)
        table.notices.append(
            f"There is separation: in some rows the features tell {apart} exactly. In logistic regression the prior,"
            " not the data, sets the size of those slopes."
        )
    if sd is not None:
        words = f"each class's intercept and its slope per sd of each feature are Normal(0, sd {sd:g}), less their mean"
        fields = {"rotation": np.eye(count + 1), "pools": (), "prior_precision": np.full(weights, sd**-2)}
    else:
        unidentified = weights * bool(pairs or basis.dependent or not is_searched)
        pools, precision = priors.pooled_prior(
            priors.scale_for(np.bincount(label) / rows), weights, unidentified, contrasts
        )
        precision *= 2  # so that the scale is that of the log odds between two classes
        is_open = bool(pairs) or weights > MOST_SEARCHED  # and then standardised features predict better
        if contrasts == 1 and not unidentified:
            desaturate(basis, count + 1, label, np.ones(rows), np.ones(rows, dtype=bool))
        standardise = np.diag(np.append(1, features.std(axis=0)))
        standardise[0, 1:] = features.mean(axis=0)
        rotation = np.eye(count + 1) if is_open else standardise @ basis.to_coef
        fields = {"rotation": rotation, "pools": pools, "prior_precision": precision}
        slopes = priors.in_words(pools[0].degrees, 0, (precision[-1] / 2) ** -0.5)
        kind = "standardised" if is_open else "orthogonalised"
        words = f"the slopes of the log odds on the {kind} features are jointly {slopes}"
    return fields | {"prior": f"In logistic regression, {words}."}


def read_labelled(data: Any, formula: Any, prior_sd: Any, neighbours: Any, reading: Reading | None = None) -> Labelled:
    prior_sd = None if prior_sd is None else positive_number("prior_sd", prior_sd)
    table, formula = design.table_and_formula(data, formula, reading)
    left, right = formula.outcome, formula.predictors
    name = left.columns[0]
    exact = left.uses == {name: {"levels"}}
    if not (left.factors[0].is_column or exact) or name in right.columns:
        raise InputError(
            f"the formula {formula.text!r} must have a plain column of classes before the '~', and only there"
        )
    frame = observations.complete_rows(
        table, {name: levels.categories(table, name, exact)} | design.read_side(table, right)
    )
    label, classes = class_codes(table, frame[name])
    matrix, coding = design.evaluate(table, frame, right)
    terms, varies = np.array(coding.terms), np.ptp(matrix, axis=0) > 0
    if not 0 < varies.sum() <= MOST_FEATURES:
        raise InputError(
            f"the formula gives {plural(int(varies.sum()), 'feature')} that vary; use 1 to {MOST_FEATURES}"
        )
    if still := [term for term in terms[~varies] if term != "Intercept"]:
        table.notices.append(f"Did not use {listing(still)}: the same in every row.")
    used, features = terms[varies].tolist(), np.ascontiguousarray(matrix[:, varies])
    learnt: Recipe = {"label": name, "classes": classes, "used": np.flatnonzero(varies).tolist()}
    prior = _prior(table, features, label, classes, prior_sd)
    return Labelled(
        **prior,
        features=features,
        label=label,
        neighbours=None if neighbours is None else whole_number("neighbours", neighbours, 1, label.size),
        source=table.name,
        credit=table.credit,
        question=(
            f"How well can {name} be told from {' and '.join(used) if len(used) < 3 else f'{len(used)} features'}?"
        ),
        notes=(*table.notes, *design.baselines(coding), f"The classes are {listing(classes, 12)}."),
        notices=tuple(table.notices),
        dims={
            "coef": ("term", "class"),
            "share": ("class",),
            "mean": ("class", "feature"),
            "cov": ("class", "feature", "other_feature"),
        },
        coords={"class": classes, "term": ["Intercept", *used]},
        recipe=design.recipe(table, formula, frame, coding) | learnt | {"spread": features.std(axis=0).tolist()},
    )
