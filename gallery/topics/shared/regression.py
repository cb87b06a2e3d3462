"""What the scripts of the regressions share."""

from dataclasses import replace
from typing import Any

import numpy as np

from bayes_gallery.data.formulas.design import formula_of
from bayes_gallery.data.problem import Values
from bayes_gallery.data.problems.regression import Regression
from bayes_gallery.data.wording import joined
from bayes_gallery.report import model_checks

MOST_FOR_PYMC = 2_500_000  # rows by terms


NORMAL_NOISE = r"y_i \sim \mathrm{Normal}(\eta_i,\ \sigma^2) \qquad \sigma \sim \mathrm{HalfStudentT}_4"


def predictors(problem: Regression, values: Values, rows: Any = slice(None)) -> np.ndarray:
    """The linear predictor in the user's units, shaped (..., row), from the weights and any effects."""
    total = values["weight"] @ problem.design[rows].T
    for grouping, effect in (
        zip(problem.groupings, problem.effects_in(values["effect"]), strict=True) if "effect" in values else ()
    ):
        total += np.einsum("...ra,ra->...r", effect[..., grouping.group[rows], :], grouping.design[rows])
    shift = problem.observed[rows] - problem.outcome_scale * problem.outcome[rows]
    return np.asarray(problem.outcome_scale * total + shift + problem.offset[rows])


def own_parameters(problem: Regression, draws: Values, rows: Any = slice(None)) -> Values:
    """What the family's functions need beside those predictors, from draws shaped (draw, ...)."""
    own = {
        name: draws[name] * (problem.outcome_scale if name == "sigma" else 1)
        for name in problem.family.own.keys() & draws
    }
    if problem.to_cuts is not None:  # the predictor holds the intercept
        own["cutpoint"] = draws.get("gap", draws["weight"][:, :0]) @ problem.to_cuts.T
    return own if problem.trials is None else own | {"trials": problem.trials[rows, None]}


def too_large(problem: Regression) -> str:
    rows, most = problem.outcome.size, MOST_FOR_PYMC // (10 if problem.groupings else 1)  # its paths are far longer
    if problem.work <= most:
        return ""
    terms = round(problem.work / rows)
    return (
        f"{rows:,} rows by {terms} terms is too large for PyMC to check in reasonable time; use `fit` for the answer, "
        f"and `run` on a sample of up to {most // terms:,} rows for a verdict"
    )


def asking(problem: Regression, question: str) -> Regression:
    return replace(problem, question=question)


def question_for(problem: Regression) -> Regression:
    formula = formula_of(problem.recipe)
    inputs = list(dict.fromkeys([*formula.inputs.columns, *formula.grouping_columns]))
    return asking(
        problem,
        (
            f"How does {problem.outcome_name} depend on {joined(inputs, 4)}?"
            if inputs
            else f"What is the level of {problem.outcome_name}?"
        ),
    )


def some_observations(problem: Regression) -> tuple[np.ndarray, int]:
    """Rows, with repeats where they have frequencies, and how many observations they were chosen from."""
    ends = np.arange(1, problem.outcome.size + 1) if problem.frequency is None else problem.frequency.cumsum()
    return np.searchsorted(ends, model_checks.some_rows(int(ends[-1])), "right"), int(ends[-1])
