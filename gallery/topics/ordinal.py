"""Answers such as low, medium and high have an order, but no distances. Suppose that each stands for a hidden score,
which is the linear predictor plus logistic noise, and that cutpoints divide the score into the answers.

A coefficient is then the log odds ratio of a higher answer, and is the same at every cutpoint: the odds are
proportional. The gaps between the cutpoints are sampled as logs, which keeps the cutpoints in order.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from bayes_gallery.data.problems.regression import Regression
from bayes_gallery.data.problems.regression_reader import read_regression
from bayes_gallery.data.readers.sources import read_table
from bayes_gallery.data.readers.tables import Reading
from bayes_gallery.report.estimates import interval
from bayes_gallery.report.exhibits import Exhibit, canvas, exhibit, legend
from bayes_gallery.study import Study
from bayes_gallery.topic import Topic
from bayes_gallery.topics.pages.regression import stacked_levels
from bayes_gallery.topics.shared import extended, regression
from bayes_gallery.topics.shared.outcomes import PREDICTIONS

HOUSING = "Sat ~ Infl + Type + Cont"
LEVELS = ["Low", "Medium", "High"]


def load(
    data: Any = None,
    formula: str | None = None,
    prior: Any = None,
    levels: Any = None,
    weights: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
) -> Regression:
    """
    data: a table; the default is a survey of tenants in Copenhagen
    formula: such as 'y ~ x + C(kind) + (1 | group)'
    prior: 'flat', or your own for some terms, as in 'x=normal(0, 1); slopes=student_t(3, 0, 5)'
    levels: the outcome's levels, lowest first, as in low,medium,high; numbers need none
    weights: the column that says how many identical rows each row stands for
    decimal: '.' or ',', where the file leaves it in doubt
    sheet: which sheet of a workbook to read
    """
    if data is None:
        rows = read_table("housing")
        rows.frame["Infl"] = pd.Categorical(rows.frame["Infl"], LEVELS)
        problem = read_regression(
            "ordinal", rows, formula or HOUSING, prior, weights=weights or "Freq", levels=levels or LEVELS
        )
        return regression.question_for(problem) if formula else problem.as_featured()
    reading = Reading(decimal, sheet)
    return regression.question_for(
        read_regression("ordinal", data, formula, prior, reading=reading, weights=weights, levels=levels)
    )


def answer(study: Study) -> str:
    coef = study.default.pooled("coef")[:, study.problem.coords["term"].index("Infl[T.High]")]
    return (
        "A high say in the management, against a low one, multiplies tenants' odds of being more satisfied"
        f" by {interval(np.exp(coef))}."
    )


def figures(study: Study) -> Iterator[Exhibit]:
    if not study.problem.featured:
        return
    rows = study.problem.rows.assign(level=study.problem.observed)
    cells = rows.pivot_table("Freq", ["Type", "Infl", "Cont"], "level", "sum", observed=True)
    expected = (
        PREDICTIONS["ordinal"].curve(study.default, cells.index.to_frame(index=False))[LEVELS].set_axis(cells.index)
    )
    expected, seen = (
        each.groupby(["Type", "Infl"], observed=True).sum() for each in (expected.mul(cells.sum(axis=1), axis=0), cells)
    )
    figure, axes = canvas(height=4.2)
    places = np.arange(len(seen)) + np.arange(len(seen)) // 3 * 0.6
    fitted, found = (each.div(each.sum(axis=1), axis=0).to_numpy() for each in (expected, seen))
    stacked_levels(axes, places, fitted, found, LEVELS)
    axes.set_yticks(places, [f"{kind}, {say.lower()} say" for kind, say in seen.index])
    axes.set(xlabel="share of tenants, by satisfaction")
    legend(axes)
    caption = (
        "The bars are the fit's shares of each answer, and the black marks are where the survey puts the boundaries."
    )
    yield exhibit("Satisfaction, by type of housing and say in its management", figure, caption)


def for_calibration() -> Regression:
    rows = {"answer": np.arange(40) % 4, "x": np.linspace(-1, 1, 40)}
    return load(rows, "answer ~ x", "x=normal(0, 2)")


topic = Topic(
    title="Ordinal regression",
    question="What makes tenants satisfied with their housing?",
    order=9,
    story=__doc__,
    load=load,
    answer=answer,
    figures=figures,
    for_calibration=for_calibration,
    **extended.parts(
        "ordinal",
        r"P(y_i \le k) = \frac{1}{1 + \exp(\eta_i - c_k)} \qquad"
        r" \text{gap}\ c_{k + 1} - c_k \sim \mathrm{HalfStudentT}_4(2.5)"
        r" \qquad \text{cutpoint} = c - \text{intercept, with the middle}\ c = 0",
    ),
)

if __name__ == "__main__":
    from bayes_gallery.cli import run_topic

    run_topic(topic.name)
