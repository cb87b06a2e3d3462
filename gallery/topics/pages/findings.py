"""The effects that a regression's page states and plots: which changes to show, and their draws."""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.formulas import design
from bayes_gallery.data.formulas.families import middle_cut
from bayes_gallery.data.problems.regression import Regression
from bayes_gallery.report import model_checks
from bayes_gallery.study import Fit
from bayes_gallery.topics.shared import contrasts
from bayes_gallery.topics.shared.contrasts import Change, Rows

MOST_COLUMNS = 12
MOST_LEVELS, MOST_CURVES = 12, 5  # of a column whose every contrast is given, and of one that a curve is split by
WORK = 10**7  # rows by draws


class Finding(NamedTuple):
    name: str
    change: Change
    draws: np.ndarray

    @property
    def clarity(self) -> float:
        return float(abs(self.draws.mean()) / (self.draws.std() + 1e-300))


def _rows_of(fit: Fit) -> Rows:
    """Predictions are for one trial or one unit of exposure, so a row counts as often as it has those."""
    problem: Regression = fit.problem
    count, group = len(problem.rows), {each.factor: each.group for each in problem.groupings}
    frequency = np.exp(problem.offset) * problem.count
    frame, posterior = problem.rows.reset_index(drop=True), fit.tree.posterior.to_dataset()
    draws = int(np.clip(WORK // count, 200, 1_000))
    return Rows(problem.family, posterior, problem.recipe, frame, np.zeros(count), group, frequency, draws, True)


def over(problem: Regression) -> str:
    size = problem.recipe.get("trials") or problem.recipe["exposure"]
    return "averaged over the rows" + f" in proportion to {size}" * bool(size)


def expected(problem: Regression) -> str:
    """What the page's effects and curves are of."""
    name, recipe = problem.outcome_name, problem.recipe
    if levels := recipe.get("outcome_levels"):
        return f"probability that {name} is above {levels[middle_cut(problem.outcome, problem.count)]}"
    if problem.family.outcome == "binary":
        return (
            f"probability that {name} = {recipe['event']}"
            if "event" in recipe
            else f"probability of {name}" + " in one trial" * (problem.trials is not None)
        )
    return f"{'typical' if 'degrees' in problem.own else 'expected'} {name}" + (
        f" per unit of {recipe['exposure']}" if recipe["exposure"] else ""
    )


def one_level(problem: Regression, draws: np.ndarray) -> np.ndarray:
    return np.asarray(
        draws[..., middle_cut(problem.outcome, problem.count) + 1 if problem.to_cuts is not None else 0 :].sum(axis=-1)
    )


def _changes(problem: Regression, rows: Rows, name: str) -> list[Change]:
    """A slope only where the column enters as a straight line. Two values, or a curve, get a change between values."""
    if rows.levels_of(name):
        return contrasts.changes_in(rows, name)
    values = problem.rows[name].to_numpy(float)
    if rows.is_straight(name) and np.unique(values).size > 2:
        return contrasts.changes_in(rows, name)
    low, high = np.quantile(values, [0.25, 0.75], weights=problem.count, method="inverted_cdf")
    some, distinct = rows.take(model_checks.some_rows(values.size, 200)), np.unique(values)
    others = distinct[np.linspace(distinct.size - 1, 0, min(distinct.size, 20)).astype(int)]
    for a, b in [(low, high), *((distinct[0], each) for each in others)]:  # the first pair that the formula tells apart
        if not np.array_equal(some.with_column(name, a).terms(), some.with_column(name, b).terms()):
            return [Change(f"{rows.shown(name, b)} against {rows.shown(name, a)}", a, b)]
    return [Change(f"{rows.shown(name, high)} against {rows.shown(name, low)}", low, high)]


class Analysis:
    """Its parts are shared by the answer and the figures."""

    def __init__(self, fit: Fit) -> None:
        self.problem, self.rows = fit.problem, _rows_of(fit)
        self.columns = design.formula_of(fit.problem.recipe).inputs.columns
        self.names = self._clearest(fit) if len(self.columns) > MOST_COLUMNS else self.columns
        self.findings: dict[str, list[Finding]] = {}
        for name in self.names:
            changes = _changes(self.problem, self.rows, name)
            try:
                found = [Finding(name, each, self.average(name, each)[0]) for each in changes[: MOST_LEVELS - 1]]
            except InputError:  # as log(a - b) need not be defined at every a beside every b
                continue
            self.findings[name] = found if len(changes) < MOST_LEVELS else []

    def _clearest(self, fit: Fit) -> list[str]:
        coef, terms = fit.pooled("coef"), fit.problem.coords["term"]
        clarity = np.abs(coef.mean(axis=0)) / coef.std(axis=0)
        best = {
            name: max((z for z, term in zip(clarity, terms, strict=True) if name in term), default=0)
            for name in self.columns
        }
        return sorted(self.columns, key=lambda name: -best[name])[:MOST_COLUMNS]

    def average(self, name: str, change: Change, part: np.ndarray | None = None, typical: bool = False) -> np.ndarray:
        return one_level(self.problem, contrasts.average(replace(self.rows, typical=typical), name, change, part))

    def split(self, name: str) -> tuple[str, np.ndarray, list[str]] | None:
        """The first column that it interacts with, each row's part of that, and where each part is."""
        for other in self.rows.partners(name):
            cells = self.rows.frame[other]
            if cells.nunique() <= MOST_CURVES:
                part, values = pd.factorize(cells, sort=True)
                return other, part, [f"{other} is {self.rows.shown(other, value)}" for value in values]
            if not self.rows.levels_of(other):
                cuts = np.quantile(cells, [1 / 3, 2 / 3])  # which may tie with each other, or with an end
                thirds = pd.factorize(
                    (cells > cuts[0]) * 1 + (cells > cuts[1]) + (cells >= cuts[1]) * (cuts[1] == cells.max()), sort=True
                )[0]
                ends = (
                    cells.groupby(thirds)
                    .agg(["min", "max"])
                    .map(lambda value, other=other: self.rows.shown(other, value))
                )
                return other, thirds, [f"{other} is from {low} to {high}" for low, high in ends.to_numpy()]
        return None


class _Same(NamedTuple):
    """A fit, hashed by its identity."""

    fit: Fit

    def __hash__(self) -> int:
        return id(self.fit)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.fit is self.fit


@lru_cache(maxsize=1)
def _analysis(same: _Same) -> Analysis:
    return Analysis(same.fit)


def analysis_of(fit: Fit) -> Analysis:
    return _analysis(_Same(fit))
