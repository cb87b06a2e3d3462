"""A Poisson's variance equals its mean, and real counts usually vary far more: people differ in ways that no column
records. A Poisson fit then gives intervals that are much too narrow.

Multiply each row's mean by a Gamma variable of its own, and the count is negative binomial, with a variance of
mean + mean² / shape. A large shape is the Poisson again. The shape is sampled with the weights, on the log scale.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bayes_gallery.data.problems.regression import Regression
from bayes_gallery.data.problems.regression_reader import read_regression
from bayes_gallery.data.readers.tables import Reading
from bayes_gallery.inference.regression.poisson import POISSON
from bayes_gallery.report.estimates import interval
from bayes_gallery.report.exhibits import INK, PALETTE, Exhibit, canvas, colour, exhibit
from bayes_gallery.report.model_checks import some_draws
from bayes_gallery.study import Study
from bayes_gallery.topic import Topic
from bayes_gallery.topics.shared import extended, regression
from bayes_gallery.topics.shared.samplers import fresh

QUINE = "Days ~ Eth + Sex + Age + Lrn"


def load(
    data: Any = None,
    formula: str | None = None,
    prior: Any = None,
    exposure: str | None = None,
    weights: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
) -> Regression:
    """
    data: a table; the default is Quine's days absent from school
    formula: such as 'y ~ x + C(kind) + (1 | group)'
    prior: 'flat', or your own for some terms, as in 'x=normal(0, 1); slopes=student_t(3, 0, 5)'
    exposure: the column that holds each row's time or population at risk
    weights: the column that says how many identical rows each row stands for
    decimal: '.' or ',', where the file leaves it in doubt
    sheet: which sheet of a workbook to read
    """
    if data is None and formula is None:
        return read_regression("negative-binomial", "quine", QUINE, prior, exposure, weights=weights).as_featured()
    data, reading = "quine" if data is None else data, Reading(decimal, sheet)
    return regression.question_for(
        read_regression("negative-binomial", data, formula, prior, exposure, reading, weights=weights)
    )


def answer(study: Study) -> str:
    fit, mean = study.default, study.problem.observed.mean()
    return (
        f"The children miss {mean:.0f} days on average. Among children who are alike in the table, the variance at that"
        f" mean is {interval(1 + mean / fit.pooled('shape'))} times a Poisson's."
    )


def figures(study: Study) -> Iterator[Exhibit]:
    if not study.problem.featured:
        return
    problem, rng = study.problem, np.random.default_rng(0)
    poisson = read_regression("poisson", "quine", QUINE)
    fits = {
        "Poisson": (poisson, POISSON.sample(poisson, fresh(study, "poisson")).values, PALETTE[1]),
        "negative binomial": (problem, study.default.aligned, colour(study.default)),
    }
    (figure, grid), held = canvas(1, 2, height=3.4, sharey=True), []
    for axes, (name, (each, values, shade)) in zip(grid, fits.items(), strict=True):
        mean = np.exp(regression.predictors(each, draws := some_draws(values, 4_000))).T
        low, high = np.quantile(each.family.simulate(rng, mean, draws), [0.025, 0.975], axis=1, method="inverted_cdf")
        rank = np.argsort(np.argsort(mean.mean(axis=1), kind="stable"))
        axes.bar(rank, high - low + 1, 1, low - 0.5, color=shade, alpha=0.3, linewidth=0, rasterized=True)
        axes.scatter(rank, problem.observed, 7, INK)
        axes.set(title=name, xlabel="children, by expected days")
        held.append(np.mean((low <= problem.observed) & (problem.observed <= high)))
    grid[0].set_ylabel("days absent")
    caption = (
        f"Each mark is a child, over the 95% interval for a child like them. The Poisson's intervals hold {held[0]:.0%}"
        f" of the children, and the negative binomial's {held[1]:.0%}."
    )
    yield exhibit("Intervals that hold what they claim", figure, caption)


def for_calibration() -> Regression:
    return load(load().rows[::4], "Days ~ Eth", "Intercept=normal(2, 1); Eth=normal(0, 1)")


topic = Topic(
    title="Negative binomial regression",
    question="How many days of school will a child miss?",
    order=7,
    story=__doc__,
    load=load,
    answer=answer,
    figures=figures,
    for_calibration=for_calibration,
    **extended.parts(
        "negative-binomial",
        r"y_i \sim \mathrm{NegativeBinomial}(\text{mean}\ \exp(\eta_i),\ \text{shape}\ \phi) \qquad"
        r" \log \phi \sim \mathrm{Normal}(1,\ 3^2)",
    ),
)

if __name__ == "__main__":
    from bayes_gallery.cli import run_topic

    run_topic(topic.name)
