"""Under normal noise a row pulls on the line in proportion to its distance, so one wild row can carry the line away.
Under Student-t noise the pull rises, levels off, and falls again, so a row that is far enough out is all but ignored.

The degrees of freedom say how heavy the tails are, and are learnt: 1 is a Cauchy, and 30 is nearly normal. The
posterior can have two peaks, one that trusts the wild rows and one that does not, so the search starts from both least
squares and a robust fit.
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
from bayes_gallery.report.exhibits import INK, PALETTE, Exhibit, canvas, colour, exhibit
from bayes_gallery.study import Study
from bayes_gallery.topic import Example, Topic
from bayes_gallery.topics.pages.regression import band
from bayes_gallery.topics.shared import extended, regression
from bayes_gallery.topics.shared.outcomes import PREDICTIONS

HILLS = "time ~ dist + climb"


def load(
    data: Any = None,
    formula: str | None = None,
    prior: Any = None,
    weights: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
) -> Regression:
    """
    data: a table; the default is the record times of Scottish hill races
    formula: such as 'y ~ x + C(kind) + (1 | group)'
    prior: 'flat', or your own for some terms, as in 'x=normal(0, 1); slopes=student_t(3, 0, 5)'
    weights: the column that says how many identical rows each row stands for
    decimal: '.' or ',', where the file leaves it in doubt
    sheet: which sheet of a workbook to read
    """
    if data is None and formula is None:
        return read_regression("student-t", "hills", HILLS, prior, weights=weights).as_featured()
    data, reading = "hills" if data is None else data, Reading(decimal, sheet)
    return regression.question_for(read_regression("student-t", data, formula, prior, reading=reading, weights=weights))


def answer(study: Study) -> str:
    coef = study.default.pooled("coef")
    return (
        f"Each mile adds {interval(coef[:, 1])} minutes to the record, and each 1,000 feet of climb"
        f" {interval(1_000 * coef[:, 2])}. The noise has about {np.median(study.default.pooled('degrees')):.1f} degrees"
        " of freedom."
    )


def figures(study: Study) -> Iterator[Exhibit]:
    if not study.problem.featured:
        return
    problem, fit = study.problem, study.default
    residual = problem.observed - regression.predictors(problem, {"weight": fit.aligned["weight"].mean(axis=(0, 1))})
    sigma, degrees = (np.median(fit.pooled(name)) for name in ("sigma", "degrees"))
    grid, races = np.linspace(residual.min() - 5, residual.max() + 5, 400), read_table("hills").frame["race"]

    def pull(residual: np.ndarray) -> np.ndarray:
        return np.asarray((degrees + 1) * residual / (degrees + (residual / sigma) ** 2))

    figure, axes = canvas()
    axes.plot(grid, grid, "--", color=PALETTE[1], label="normal noise")
    axes.plot(grid, pull(grid), color=colour(fit), label="Student-t noise")
    axes.scatter(residual, pull(residual), 16, INK, zorder=3, label="races")
    for at, height in zip(np.argsort(-np.abs(residual))[:2], (8, -14), strict=True):
        axes.annotate(
            races.iloc[at], (residual[at], pull(residual)[at]), (0, height), textcoords="offset points", ha="right"
        )
    axes.set(xlabel="residual (minutes)", ylabel="pull on the fit (minutes)", ylim=np.array([-3, 3]) * pull(grid).max())
    axes.legend(loc="lower right")
    caption = "The pull is the slope of a row's log likelihood, times σ², at the posterior's median σ and degrees."
    yield exhibit("How hard each race pulls", figure, caption)
    if example := study.examples.get("phones"):
        rows, years = example.problem.rows, np.linspace(50, 73, 50)
        figure, axes = canvas(height=3.4)
        curve = PREDICTIONS["student-t"].curve(example.default, pd.DataFrame({"year": years}))
        band(axes, 1900 + years, curve, colour(fit), "Student-t noise")
        line = np.polyval(np.polyfit(rows["year"], rows["calls"], 1), years)
        axes.plot(1900 + years, line, "--", color=PALETTE[1], label="least squares")
        axes.scatter(1900 + rows["year"], rows["calls"], 16, INK, zorder=3)
        axes.set(xlabel="year", ylabel="millions of calls")
        axes.legend(loc="upper left")
        caption = "From 1964 to 1969 Belgium recorded the minutes of its telephone calls in place of their number."
        yield exhibit("Six years in the wrong units", figure, caption)


def phones() -> Regression:
    return regression.asking(load("phones", "calls ~ year"), "On Belgium's telephone calls")


def for_calibration() -> Regression:
    return load("hills", "time ~ dist", "Intercept=normal(0, 30); dist=normal(0, 5)")


topic = Topic(
    title="Robust regression with Student-t noise",
    question="What do distance and climb add to a hill race?",
    order=8,
    story=__doc__,
    load=load,
    answer=answer,
    figures=figures,
    for_calibration=for_calibration,
    examples={"phones": Example(phones, ["independence"])},
    **extended.parts(
        "student-t",
        r"y_i \sim \mathrm{StudentT}_\nu(\eta_i,\ \sigma) \qquad \sigma \sim \mathrm{HalfStudentT}_4 \qquad"
        r" \log(\nu - 1) \sim \mathrm{Normal}(1.5,\ 2^2)",
    ),
)

if __name__ == "__main__":
    from bayes_gallery.cli import run_topic

    run_topic(topic.name)
