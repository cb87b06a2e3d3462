"""The sentence that opens a regression's page: what goes with a change in its clearest predictor.

A coefficient is such a change only where its column enters through that term alone. Elsewhere the change is the
difference between two rows of the design matrix, and may depend on other columns.
"""

import re
from typing import Any

import numpy as np
import pandas as pd

from bayes_gallery.data.formulas import design
from bayes_gallery.data.formulas.expressions import as_typed, is_categorical
from bayes_gallery.data.formulas.formula import Factor, Side, Term
from bayes_gallery.data.problems.regression import Regression
from bayes_gallery.data.readers import dates
from bayes_gallery.data.wording import joined
from bayes_gallery.report import model_checks
from bayes_gallery.report.estimates import digits
from bayes_gallery.study import Study

MOST_LISTED = 4


def interval(draws: np.ndarray) -> str:
    """'mean (95% interval low to high)', to about a tenth of the posterior sd."""
    mean, low, high = (digits(value, draws.std() / 10) for value in (draws.mean(), *np.quantile(draws, [0.025, 0.975])))
    return f"{mean} (95% interval {low} to {high})"


def _clarity(draws: np.ndarray) -> np.ndarray:
    """How far each column's mean is from zero, in its own sds."""
    return np.asarray(np.abs(draws.mean(axis=0)) / (draws.std(axis=0) + 1e-300))


def _columns(term: Term) -> list[str]:
    return list(dict.fromkeys(name for factor in term for name, _ in factor.uses))


def _term_of(label: str, side: Side) -> Term:
    """The term that gave this column of the design. Formulaic may split a term into ones with fewer factors."""
    terms = [term for term in side.terms if term]
    whole = (t for t in terms if re.fullmatch(":".join(re.escape(f.label) + r"(\[.*\])?" for f in t), label, re.DOTALL))
    return max(whole, key=len, default=()) or next((t for t in terms if any(f.label in label for f in t)), terms[0])


def _has_levels(problem: Regression, side: Side, name: str) -> bool:
    return is_categorical(problem.rows[name]) or "levels" in side.uses[name]


def _shown(problem: Regression, row: pd.DataFrame, name: str) -> str:
    value = row.get(as_typed(name), row[name]).iloc[0]
    if isinstance(value, str):
        return value
    if dates.held_dates(problem.recipe["written"], name):
        return str(pd.to_datetime(value, unit="D").date())
    return f"{value:.7g}"


def _design_with(problem: Regression, rows: pd.DataFrame, name: str, source: pd.DataFrame) -> np.ndarray:
    """The design at these rows, if one column had the value that it has in `source`."""
    places = [place for place in (name, as_typed(name)) if place in rows]
    changes: dict[str, Any] = {place: source[place].repeat(len(rows)).array for place in places}
    return design.matrix_at(rows.assign(**changes), problem.recipe)[0].to_numpy()


def _step(
    problem: Regression, side: Side, name: str, rows: pd.DataFrame, coef: np.ndarray
) -> tuple[str, pd.DataFrame, pd.DataFrame]:
    """A change in one column: in words, and a row that has its value before and one that has it after."""
    if _has_levels(problem, side, name):
        place = as_typed(name) if as_typed(name) in problem.rows else name
        each = problem.rows.drop_duplicates(place).sort_values(place)
        levels = pd.concat([rows[:1]] * len(each), ignore_index=True)
        levels = levels.assign(**{column: each[column].array for column in {name, place}})
        matrix = design.matrix_at(levels, problem.recipe)[0].to_numpy()
        clearest = 1 + int(_clarity(coef @ (matrix[1:] - matrix[0]).T).argmax())
        before, after = each[:1], each[clearest : clearest + 1]
        return f"Going from {name} {_shown(problem, before, name)} to {_shown(problem, after, name)}", before, after
    if all(factor == Factor.of_column(name) for factor in side.factors if name in _columns((factor,))):
        return f"One unit more of {name}", rows[:1].assign(**{name: 0.0}), rows[:1].assign(**{name: 1.0})
    ordered = problem.rows.sort_values(name)
    before, after = (ordered[at : at + 1] for at in (len(ordered) // 4, 3 * len(ordered) // 4))
    ends = "its quartiles"
    if before[name].item() == after[name].item():
        before, after, ends = ordered[:1], ordered[-1:], "its range"
    low, high = (_shown(problem, row, name) for row in (before, after))
    return f"Going from {name} {low} to {high} ({ends})", before, after


def _change_with(problem: Regression, side: Side, name: str, coef: np.ndarray, outcome: str) -> str:
    """How the linear predictor changes with one column, at the values in the data of those that it interacts with."""
    beside = [other for other in _columns(sum((t for t in side.terms if name in _columns(t)), ())) if other != name]
    rows = problem.rows[:1]
    if beside:
        places = [place for other in beside for place in (other, as_typed(other)) if place in problem.rows]
        rows = problem.rows.drop_duplicates(places).sort_values(places)
        rows = rows.iloc[model_checks.some_rows(len(rows))]
    step, before, after = _step(problem, side, name, rows, coef)
    with np.errstate(invalid="ignore"):
        contrasts = _design_with(problem, rows, name, after) - _design_with(problem, rows, name, before)
    is_defined = np.isfinite(contrasts).all(axis=1)  # log(a - b) need not be, at every a beside every b
    rows, contrasts = rows[is_defined], contrasts[is_defined]
    if not len(rows):
        return f"How {outcome} changes with {name} depends on {joined(beside, 4)}."

    def change(at: int) -> str:
        where = " and ".join(f"{other} is {_shown(problem, rows[at : at + 1], other)}" for other in beside)
        return interval(coef @ contrasts[at]) + f" where {where}" * (0 < len(beside) <= 2)

    fixed = ", with the other predictors held fixed" * (len(side.columns) > 1 + len(beside))
    if len(rows) <= MOST_LISTED and len(beside) <= 2:
        return f"{step} goes with a change in {outcome} of {joined(map(change, range(len(rows))))}{fixed}."
    means = contrasts @ coef.mean(axis=0)
    return (
        f"{step} goes with a change in {outcome} that depends on {joined(beside, 4)}: it runs from"
        f" {change(int(means.argmin()))} to {change(int(means.argmax()))}{fixed}."
    )


def clearest_term(study: Study, scale: str = "") -> str:
    """A sentence on the predictor whose coefficient is farthest from zero, in its own sds."""
    problem, fit = study.problem, study.default
    side, outcome = design.formula_of(problem.recipe).predictors, scale + problem.outcome_name
    if "coef" not in fit.values:
        return (
            f"The log odds of the lowest level of {problem.outcome_name} are {interval(fit.pooled('cutpoint')[:, 0])}."
        )
    coef = np.pad(
        fit.pooled("coef"), ((0, 0), (int(problem.to_cuts is not None), 0))
    )  # an ordinal fit has no intercept
    if not side.factors:
        return f"The mean of {outcome} is {interval(coef[:, 0])}."
    j = int(np.where(np.array(problem.terms) == "Intercept", -1, _clarity(coef)).argmax())
    term = _term_of(problem.terms[j], side)
    sharing = [other for other in side.terms if set(_columns(other)) & set(_columns(term))]
    if len(sharing) == len(term) == 1 and term[0].label == problem.terms[j]:
        others = ", with the other terms held fixed" * (len(side.terms) - (() in side.terms) > 1)
        return f"One unit more of {problem.terms[j]} goes with a change in {outcome} of {interval(coef[:, j])}{others}."
    names = _columns(sum(sharing, term))
    name = next((each for each in names if not _has_levels(problem, side, each)), names[0])  # a slope for each group
    return _change_with(problem, side, name, coef, outcome)
