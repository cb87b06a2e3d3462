"""Group terms such as (x | g): each group's rows, and the columns whose coefficients vary between the groups."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.formulas import design
from bayes_gallery.data.formulas.formula import GroupTerm
from bayes_gallery.data.formulas.priors import SCALE_DEGREES, StudentT
from bayes_gallery.data.readers import columns, levels, new_rows
from bayes_gallery.data.readers.tables import Table
from bayes_gallery.data.recipe import GroupRecipe, Recipe
from bayes_gallery.data.wording import listing, plural

MOST_CORRELATED = 10
MOST_SDS = 50
MOST_EFFECTS = 130_000  # 1,000 draws of them take a gigabyte


class Grouping(NamedTuple):
    """Row i's predictor gains design[i] · effect[group[i]], and each group's effect is Normal(0, Σ)."""

    factor: str
    terms: list[str]
    levels: list[str]
    group: np.ndarray
    """(row,)"""
    design: np.ndarray
    """(row, term), standardised."""
    to_effect: np.ndarray
    """The effects in the user's units are to_effect @ effect."""
    sd_priors: tuple[StudentT, ...]
    """Of the standardised effects, cut off at zero. Their correlation matrix is uniform, or LKJ(1)."""

    @property
    def size(self) -> int:
        return len(self.levels) * len(self.terms)

    @property
    def labels(self) -> list[str]:
        return [f"{term}|{self.factor}" for term in self.terms]

    @property
    def pairs(self) -> list[str]:
        return [f"{a},{b}|{self.factor}" for a, b in combinations(self.terms, 2)]


def effect_labels(factor: str, terms: Sequence[str], names: Sequence[str]) -> list[str]:
    return [f"{term}|{factor}[{level}]" for level in names for term in terms]


def _joined(level: Sequence[str]) -> str:
    """A group's name, from its level in each column. Quotes keep (a:b, c) apart from (a, b:c)."""
    return ":".join(repr(part) if len(level) > 1 and ":" in part else part for part in level)


def read_columns(table: Table, terms: Sequence[GroupTerm]) -> dict[str, pd.Series]:
    """Each grouping column, as categories. Numbers are names here."""
    exact = {f.uses[0][0] for term in terms for f in term.factors if not f.is_column}
    names = dict.fromkeys(name for term in terms for name in term.columns)
    return {name: levels.categories(table, name, exact=name in exact) for name in names}


def learn(
    table: Table, frame: pd.DataFrame, term: GroupTerm, read: Mapping[str, pd.Series]
) -> tuple[GroupRecipe, np.ndarray, np.ndarray]:
    """What predictions need to know of a group term; each row's group; and the matrix of its varying columns."""
    cells = [read[name].loc[frame.index].cat.remove_unused_categories() for name in term.columns]
    codes, group = np.column_stack([each.cat.codes for each in cells]), np.zeros(len(frame), int)
    for column, each in zip(codes.T, cells, strict=True):
        group = np.unique(group * len(each.cat.categories) + column, return_inverse=True)[1]
    first = np.unique(group, return_index=True)[1]
    if first.size < 2:
        raise InputError(
            f"{table.name}: {term.label!r} has only one level, so nothing can vary between its groups; leave the group"
            " term out"
        )
    matrix, coding = design.evaluate(table, frame, term.side)
    learnt = GroupRecipe(
        terms=coding.terms,
        levels=[each.iloc[first].astype(str).tolist() for each in cells],
        categories=coding.categories,
        transforms=coding.transforms,
    )
    return learnt, group, matrix


def names_of(learnt: GroupRecipe) -> list[str]:
    return [_joined(level) for level in zip(*learnt["levels"], strict=True)]


def _parts(term: GroupTerm, count: int) -> list[slice]:
    """The columns that share a covariance matrix."""
    return [slice(0, count)] if term.correlated else [slice(j, j + 1) for j in range(count)]


def sd_labels(terms: Sequence[GroupTerm], learnt: Sequence[GroupRecipe]) -> list[str]:
    """A label for each sd, once the terms are seen to be distinct and within the limits."""
    pairs = list(zip(terms, learnt, strict=True))
    labels = [f"{name}|{term.label}" for term, each in pairs for name in each["terms"]]
    if twice := [label for label in dict.fromkeys(labels) if labels.count(label) > 1]:
        raise InputError(
            f"the formula has {listing(twice)} twice. (x | g) has an intercept already; (0 + x | g) is the slope alone"
        )
    if len(labels) > MOST_SDS or any(term.correlated and len(each["terms"]) > MOST_CORRELATED for term, each in pairs):
        raise InputError(
            f"{len(labels)} coefficients vary by group, and the limit is {MOST_CORRELATED} in one term with | and"
            f" {MOST_SDS} in all; for a factor f, write (1 | g/f) in place of (f | g)"
        )
    if (effects := sum(len(each["terms"]) * len(each["levels"][0]) for each in learnt)) > MOST_EFFECTS:
        raise InputError(f"{effects:,} group effects are past the limit of {MOST_EFFECTS:,}; use some of the groups")
    return labels


def groupings_of(
    term: GroupTerm,
    learnt: GroupRecipe,
    group: np.ndarray,
    matrix: np.ndarray,
    count: np.ndarray,
    outcome_scale: float,
    default_scale: float,
    priors: Mapping[str, StudentT],
) -> Iterator[Grouping]:
    """Each column gets a unit sd, so that the default prior is free of units.

    Slopes that are correlated with an intercept are centred too, which frees it of their origin. That would change
    the model if they were independent of it, and the meaning of a prior that the user has put on its sd.
    """
    mean = np.average(matrix, axis=0, weights=count)
    for part in _parts(term, matrix.shape[1]):
        terms = learnt["terms"][part]
        centre = np.zeros(len(terms))
        if terms[0] == "Intercept" and f"Intercept|{term.label}" not in priors:
            centre[1:] = mean[part][1:]
        spread = np.sqrt(np.average((matrix[:, part] - centre) ** 2, axis=0, weights=count))
        if (constant := spread <= 1e-14 * np.abs(mean[part])).any():
            raise InputError(f"{terms[constant.argmax()]!r} does not vary, so it can have no slope in each group")
        to_effect = np.diag(outcome_scale / spread)
        to_effect[0] -= centre * outcome_scale / spread
        sd_priors = tuple(
            given.over(unit)
            if (given := priors.get(f"{name}|{term.label}"))
            else StudentT(SCALE_DEGREES, 0, default_scale)
            for name, unit in zip(terms, np.diag(to_effect), strict=True)
        )
        standardised = (matrix[:, part] - centre) / spread
        yield Grouping(term.label, terms, names_of(learnt), group, standardised, to_effect, sd_priors)


def describe(term: GroupTerm, group: np.ndarray) -> str:
    sizes = np.bincount(group)
    rows = plural(sizes[0], "row") if not np.ptp(sizes) else f"{sizes.min():,} to {sizes.max():,} rows"
    return f"{term.label!r} has {plural(sizes.size, 'group')}, of {rows}."


class NewRows(NamedTuple):
    """One grouping, at rows to predict."""

    factor: str
    terms: list[str]
    levels: list[str]
    group: np.ndarray
    """−1 for a group that the fit never saw."""
    design: np.ndarray
    """In the user's units."""


def at_new_rows(table: Table, recipe: Recipe, reason: pd.Series) -> list[NewRows]:
    """For every row of the table. Where one cannot be scored, `reason` is told why."""
    found = []
    for term, learnt in zip(design.formula_of(recipe).groups, recipe.get("groups", []), strict=True):
        some, why = design.rebuild(table, coding_of(recipe, learnt), term.side)
        matrix = some.reindex(index=table.frame.index, columns=learnt["terms"]).to_numpy(float)
        reason[why != ""] = why[why != ""]
        cells = []
        for name, known in zip(term.columns, learnt["levels"], strict=True):
            values, unseen = new_rows.categories(table, name, list(dict.fromkeys(known)))
            reason[values.isna().to_numpy() & ~unseen] = f"{name} is missing; for a new group, give any new name"
            cells.append(columns.text_of(values))
        group = pd.MultiIndex.from_arrays(learnt["levels"]).get_indexer(pd.MultiIndex.from_arrays(cells))
        found += _new_rows(term, learnt, group, matrix)
    return found


def at_frame(frame: pd.DataFrame, recipe: Recipe, group: Mapping[str, np.ndarray]) -> list[NewRows]:
    """The same, at rows that have been read already, and whose group in each factor is known."""
    found = []
    for term, learnt in zip(design.formula_of(recipe).groups, recipe.get("groups", []), strict=True):
        matrix = design.matrix_at(frame, coding_of(recipe, learnt), term.side)[0][learnt["terms"]].to_numpy()
        found += _new_rows(term, learnt, group[term.label], matrix)
    return found


def coding_of(recipe: Recipe, learnt: GroupRecipe) -> Recipe:
    return recipe | {"categories": learnt["categories"], "transforms": learnt["transforms"]}


def _new_rows(term: GroupTerm, learnt: GroupRecipe, group: np.ndarray, matrix: np.ndarray) -> list[NewRows]:
    names = names_of(learnt)
    return [
        NewRows(term.label, learnt["terms"][part], names, group, matrix[:, part])
        for part in _parts(term, matrix.shape[1])
    ]
