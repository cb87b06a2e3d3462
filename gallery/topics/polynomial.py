"""A polynomial of higher degree always fits the data at least as well, so fit alone cannot choose one. Past some point
the extra terms follow the noise, and the error on new data rises while the error on the old goes on falling.

Ridge regression restrains them with a penalty λ on the size of the weights, which is to say a Gaussian prior. Averaging
over the weights gives the evidence: the probability that a model gave to the data before seeing it. A flexible model
spreads its probability over more data sets, and so pays for every term that it did not need. That is Occam's razor,
and it needs no test set. Unless they are given, the degree and λ here are those with most evidence; the bands take
them as known.

Nearest neighbours and kernel regression assume no shape. They keep the data and average what lies nearby, so a sharp
bend in one place does not set the curve ringing in another.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayes_gallery.algorithms import Algorithm
from bayes_gallery.data.errors import positive_number, whole_number
from bayes_gallery.data.problems.curve import MOST_DEGREE, Curve, read_curve
from bayes_gallery.data.readers import observations
from bayes_gallery.data.readers.features import new_features
from bayes_gallery.data.readers.tables import Reading
from bayes_gallery.data.recipe import Recipe
from bayes_gallery.engine.saved_fits import arranged, values_of
from bayes_gallery.inference.regression import polynomial, smoothing
from bayes_gallery.inference.sampling import Estimate, Sampling
from bayes_gallery.report.estimates import scalar_summary
from bayes_gallery.topic import EXACT, Method, Promise, Topic, from_models
from bayes_gallery.topics.judges import polynomial as judges
from bayes_gallery.topics.pages import polynomial as page
from bayes_gallery.topics.shared.curves import curve_of, error_on, most_evident

MOST_FOR_PYMC = 500_000  # rows by terms


def load(
    data: Any = None,
    formula: str | None = None,
    degree: int | None = None,
    penalty: float | None = None,
    test: Any = None,
    decimal: str | None = None,
    sheet: str | None = None,
) -> Curve:
    """
    data: a table; the default is the motorcycle crash
    formula: one column against another, as in 'y ~ x'
    degree: from 0 to 30; the default is the one up to 16 with most evidence
    penalty: ridge's λ, the prior's precision over the noise's; the default is the one with most evidence
    test: a second table with the same columns, to measure the error on
    decimal: '.' or ',', where the file leaves it in doubt
    sheet: which sheet of a workbook to read
    """
    chosen = [name for name, given in (("the degree", degree), ("λ", penalty)) if given is None]
    penalties = polynomial.PENALTIES if penalty is None else np.array([positive_number("penalty", penalty)])
    if data is None:
        problem = read_curve("motorcycle", formula or "acceleration ~ milliseconds", test, Reading(decimal, sheet))
        problem = problem if formula else problem.as_featured()
    else:
        problem = read_curve(data, formula, test, Reading(decimal, sheet))
    degrees = [] if degree is None else [whole_number("degree", degree, 0, MOST_DEGREE)]
    problem = most_evident(problem, degrees, penalties)
    note = f"The degree is {problem.degree} and λ is {problem.penalty:.3g}"
    note += f"; the evidence chose {'both' if chosen[1:] else chosen[0]}." if chosen else "."
    notices = problem.notices
    if problem.degree >= (distinct := np.unique(problem.x).size):
        notices += (f"Only {distinct} values of x differ, so the prior, and not the data, sets part of the curve.",)
    return replace(
        problem, notes=(*problem.notes, note), notices=notices, recipe=problem.recipe | {"terms": problem.degree + 1}
    )


def predict(posterior: xr.Dataset, recipe: Recipe, data: Any, interval: float, reading: Reading) -> pd.DataFrame:
    table, frame = new_features(data, [recipe["x"]], reading)
    if "coef" in posterior:
        posterior = arranged(posterior, term=[f"P{k}" for k in range(recipe["terms"])])
    x, values = frame[recipe["x"]], values_of(posterior)
    curve = curve_of(values, recipe["span"], x.dropna().to_numpy(), interval).set_axis(x.dropna().index)
    curve = curve[np.isfinite(curve).all(axis=1)].reindex(x.index)
    reason = np.select([x.isna(), curve["mean"].isna()], [f"{recipe['x']} is missing", "the curve overflows"], "")
    return observations.labelled(table, curve.assign(not_scored=reason))


def with_test_error(
    function: Callable[[Curve, Sampling], Estimate], about: str, algorithm: Algorithm, promise: Promise = EXACT
) -> Method:
    """A method that also records the error of its mean curve on the user's test set, if there is one."""

    def run(problem: Curve, sampling: Sampling) -> Estimate:
        estimate = function(problem, sampling)
        if problem.test is None:
            return estimate
        error = error_on(problem, estimate, *problem.test)
        return replace(estimate, stats={"test_rmse": np.full(estimate.values["sigma"].shape, error)})

    return Method(run, about, promise, algorithm=algorithm)


def summary(fit: xr.DataTree) -> pd.DataFrame:
    """The usual table, without the rows of data that a smoother keeps, and with any test error beside sigma."""
    posterior = fit.posterior.to_dataset().drop_dims("example", errors="ignore")
    table = scalar_summary(xr.DataTree.from_dict({"posterior": posterior}))
    if "sample_stats" in fit.children and "test_rmse" in fit.sample_stats:
        table.loc["sigma", "test_rmse"] = float(fit.sample_stats["test_rmse"][0, 0])
    return table


def too_large(problem: Curve) -> str:
    if problem.work <= MOST_FOR_PYMC:
        return ""
    return (
        f"{problem.x.size:,} rows is too many for PyMC to check at degree {problem.degree}; use `fit` for the answer,"
        f" and `run` on a sample of up to {MOST_FOR_PYMC // (problem.degree + 1):,} rows for a verdict"
    )


SOLVES, AVERAGES = Promise("optimum", judges.judge_least_squares), Promise("known", judges.judge_smoother)
NOISE = r"\hat{\sigma}^2 = \frac{\sum_i (y_i - (\Phi \mathbf{w})_i)^2}{n - \mathrm{tr}(\Phi B)}"
CONJUGATE = Algorithm(
    "Closed forms and exact draws",
    [polynomial.posterior, polynomial.conjugate, polynomial.log_evidence],
    [
        r"V = (\Phi^\top \Phi + \lambda I)^{-1} \qquad \mathbf{m} = V \Phi^\top \mathbf{y}",
        r"Q = \sum_i (y_i - (\Phi \mathbf{m})_i)^2 + \lambda\, \mathbf{m}^\top \mathbf{m}",
        r"a' = a + n / 2 \qquad b' = b + Q / 2",
        r"1 / \sigma^2 \sim \mathrm{Gamma}(a',\ \mathrm{rate} = b') \qquad"
        r" \mathbf{w} \sim \mathrm{Normal}(\mathbf{m},\ \mathrm{cov} = \sigma^2 V)",
        r"p(\mathbf{y} \mid d, \lambda) \propto (b')^{-a'} \sqrt{\det(\lambda V)}",
    ],
)
RIDGE = Algorithm(
    "Closed forms and exact draws",
    [polynomial.ridge, polynomial.pseudo_inverse],
    [r"B = (\Phi^\top \Phi + \lambda I)^{-1} \Phi^\top \qquad \mathbf{w} = B \mathbf{y}", NOISE],
)
LEAST_SQUARES = Algorithm(
    "Closed forms and exact draws",
    [polynomial.least_squares, *RIDGE.steps],
    [
        r"\Phi = U\, \mathrm{diag}(s) V^\top \qquad B = V\, \mathrm{diag}(1 / s) U^\top \qquad"
        r" \mathbf{w} = B \mathbf{y}",
        NOISE,
    ],
)


def smoother(size: str, about: str, weights: str) -> Method:
    average = r"\hat{y}(x) = \frac{\sum_i K_i\, y_i}{\sum_i K_i}"
    algorithm = Algorithm(
        "Smoothers and predictors",
        [polynomial.SMOOTHERS[size], smoothing.weighted_sums, polynomial.smoother],
        [weights, average],
    )
    return with_test_error(partial(polynomial.smoother, size), about, algorithm, AVERAGES)


METHODS = {
    "conjugate": with_test_error(polynomial.conjugate, "independent draws from the Normal-Gamma posterior", CONJUGATE),
    "ridge": with_test_error(polynomial.ridge, "ridge regression", RIDGE, SOLVES),
    "least-squares": with_test_error(
        polynomial.least_squares, "least squares, by the pseudo-inverse", LEAST_SQUARES, SOLVES
    ),
    "neighbours": smoother(
        "neighbours",
        "nearest-neighbour regression",
        r"K_i = 1 \text{ for the nearest neighbours} \qquad \text{of } x \text{, and otherwise } 0",
    ),
    "gaussian-kernel": smoother(
        "gaussian_width",
        "Gaussian kernel regression",
        r"K_i = \exp\left(-\frac{(x - x_i)^2}{2\, \mathrm{width}^2}\right)",
    ),
    "uniform-kernel": smoother(
        "uniform_width",
        "uniform kernel regression",
        r"K_i = 1 \text{ if } |x - x_i| \le \mathrm{width} \qquad \text{and otherwise } 0",
    ),
}
topic = Topic(
    name="polynomial",
    title="Curve fitting and Occam's razor",
    question="How flexible should the curve through a motorcycle crash be?",
    order=21,
    story=__doc__,
    mathematics=[
        r"y_i \sim \mathrm{Normal}((\Phi \mathbf{w})_i,\ \mathrm{sd} = \sigma) \qquad \Phi_{ik} = P_k(x_i)",
        r"w_k \sim \mathrm{Normal}(0,\ \mathrm{sd} = \sigma / \sqrt{\lambda}) \qquad"
        r" 1 / \sigma^2 \sim \mathrm{Gamma}(a,\ \mathrm{rate} = b)",
        r"P_k = \text{Legendre polynomial} \qquad k = 0, \ldots, d \qquad i = 1, \ldots, n",
        r"\mathbf{w} = \text{weight, or coef} \qquad \lambda = \text{penalty} \qquad d = \text{degree} \qquad"
        r" \Phi = \text{design}",
    ],
    load=load,
    model=from_models("polynomial"),
    methods=METHODS,
    log_likelihood=polynomial.log_likelihood,
    too_large=too_large,
    answer=partial(page.answer, METHODS),
    figures=partial(page.figures, METHODS),
    checks=page.checks,
    summary=summary,
    predict=predict,
)

if __name__ == "__main__":
    from bayes_gallery.cli import run_topic

    run_topic(topic.name)
