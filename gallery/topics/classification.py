"""Logistic regression gives each class a score that is linear in the features, and turns the scores into probabilities.
Discriminant analysis goes the other way: it describes each class as a Gaussian, and lets Bayes' rule say which one a
row came from. If the Gaussians share a covariance the boundaries are straight, and if not they curve. Nearest
neighbours assumes nothing, and asks the most similar rows to vote.

Accuracy counts only the first choice. Log loss also asks how sure the classifier was, and punishes a confident mistake.
Calibration asks whether things that are given 80% happen 80% of the time. All three mean something only on rows that
the classifier has not seen.

Only logistic regression has a posterior here, so that is the PyMC model. The others are held against SciPy. Every
method standardises the features first, so that measuring in other units changes no answer.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayes_gallery import algorithms
from bayes_gallery.agreement.promises import laplace, optimum
from bayes_gallery.algorithms import Algorithm
from bayes_gallery.data.formulas import design
from bayes_gallery.data.problem import Values
from bayes_gallery.data.problems.classes import Labelled, read_labelled
from bayes_gallery.data.readers import observations
from bayes_gallery.data.readers.new_rows import read_new
from bayes_gallery.data.readers.tables import Reading
from bayes_gallery.data.recipe import Recipe
from bayes_gallery.engine.saved_fits import arranged, values_of
from bayes_gallery.inference.mixture.e_step import expectation
from bayes_gallery.inference.regression import classification, smoothing
from bayes_gallery.report.estimates import scalar_summary
from bayes_gallery.topic import Method, Promise, Topic, affordable_length, from_models
from bayes_gallery.topics.judges import classification as judges
from bayes_gallery.topics.pages import classification as page
from bayes_gallery.topics.shared import prior_pull
from bayes_gallery.topics.shared.scoring import probabilities

PENGUINS = "species ~ bill_length_mm + flipper_length_mm"
MOST_WEIGHTS_FOR_PYMC, MOST_WORK_FOR_PYMC = 100, 500_000


def load(
    data: Any = None,
    formula: str | None = None,
    prior_sd: float | None = None,
    neighbours: int | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
) -> Labelled:
    """
    data: a table; the default is the Palmer penguins
    formula: such as 'species ~ length + C(island)', or 'digit ~ .' for every other column
    prior_sd: a normal prior for logistic regression, in log odds per sd of a feature; the default is a Cauchy
    neighbours: how many neighbours vote; the default is the number with least leave-one-out log loss
    decimal: '.' or ',', where the file leaves it in doubt
    sheet: which sheet of a workbook to read
    """
    if data is None:
        problem = read_labelled("penguins", formula or PENGUINS, prior_sd, neighbours)
        return problem if formula else replace(problem.as_featured(), notes=problem.notes + problem.notices, notices=())
    return read_labelled(data, formula, prior_sd, neighbours, Reading(decimal, sheet))


def predict(posterior: xr.Dataset, recipe: Recipe, data: Any, interval: float, reading: Reading) -> pd.DataFrame:
    """A column for each class, named after it, with its probability."""
    table = read_new(data, design.formula_of(recipe).predictors.columns, reading)
    matrix, reason = design.rebuild(table, recipe)
    results = pd.DataFrame(np.nan, table.frame.index, recipe["classes"])
    if len(matrix):
        used = matrix.iloc[:, recipe["used"]]
        order = {"term": ["Intercept", *used], "class": recipe["classes"], "feature": None, "other_feature": None}
        results.loc[reason == ""] = probabilities(values_of(arranged(posterior, **order)), used.to_numpy())
    return observations.labelled(table, results.assign(not_scored=reason))


def summary(fit: xr.DataTree) -> pd.DataFrame:
    """The usual table, without the covariances or the rows of data that nearest neighbours keeps."""
    posterior = fit.posterior.to_dataset().drop_vars(["cov", "known", "label", "unit"], errors="ignore")
    return scalar_summary(xr.DataTree.from_dict({"posterior": posterior}))


def notices(problem: Labelled, values: Values) -> Iterator[str]:
    if problem.weights <= classification.MOST_SAMPLED:
        prior = classification.prior_of(problem)
        yield from prior_pull.on_weights(lambda each: classification.peak_of(each)[1], prior, problem, values)


def too_large(problem: Labelled) -> str:
    if problem.weights <= MOST_WEIGHTS_FOR_PYMC and problem.work <= MOST_WORK_FOR_PYMC:
        return ""
    return (
        f"{problem.label.size:,} rows by {problem.weights:,} weights is too large for PyMC to check (the limits are"
        f" {MOST_WEIGHTS_FOR_PYMC} weights and {MOST_WORK_FOR_PYMC:,} rows by weights); use `fit`, or fewer of either"
    )


BAYES_RULE = Promise("known", judges.judge_discriminant)
POOLED = [
    r"\pi_k = \frac{n_k}{N} \qquad \mu_k = \frac{1}{n_k} \sum_{y_i = k} \mathbf{x}_i \qquad"
    r" S_k = \sum_{y_i = k} (\mathbf{x}_i - \mu_k)(\mathbf{x}_i - \mu_k)^\top",
    r"\Sigma = \frac{\sum_k S_k + I}{N + 1}",
]
BY_BAYES_RULE = r"p(y = k \mid \mathbf{x}) \propto \pi_k\, \mathrm{Normal}(\mathbf{x};\ \mu_k,\ \Sigma_k)"
NAMES = r"\pi = \text{share} \qquad \mu = \text{mean} \qquad \Sigma = \text{cov}"
LINEAR = Algorithm(
    "Closed forms and exact draws",
    [classification.discriminant, expectation],
    [*POOLED, r"\Sigma_k = \Sigma", BY_BAYES_RULE, NAMES],
)
QUADRATIC = LINEAR._replace(mathematics=[*POOLED, r"\Sigma_k = \frac{S_k + d\, \Sigma}{n_k + d}", BY_BAYES_RULE, NAMES])
NEIGHBOURS = Algorithm(
    "Smoothers and predictors",
    [smoothing.nearest, classification.vote_shares, classification.neighbours],
    [
        r"v_k = \text{the rows of class } k \qquad \text{among the } m \text{ nearest to } \mathbf{x}",
        r"p(y = k \mid \mathbf{x}) = \frac{v_k + 0.1 / K}{\sum_l v_l + 0.1} \qquad m = \text{neighbours}",
    ],
)

METHODS = {
    "nuts": Method(classification.sample, "logistic regression, by NUTS", algorithm=algorithms.NUTS),
    "newton": Method(
        classification.newton, "logistic regression's most probable weights", optimum(), algorithm=algorithms.NEWTON
    ),
    "laplace": Method(
        classification.gaussian,
        "logistic regression, by Laplace's approximation",
        laplace(),
        algorithm=algorithms.LAPLACE,
    ),
    "linear-discriminant": Method(
        partial(classification.discriminant, shared=True),
        "linear discriminant analysis",
        BAYES_RULE,
        algorithm=LINEAR,
    ),
    "quadratic-discriminant": Method(
        partial(classification.discriminant, shared=False),
        "quadratic discriminant analysis",
        BAYES_RULE,
        algorithm=QUADRATIC,
    ),
    "neighbours": Method(
        classification.neighbours,
        "k nearest neighbours",
        Promise("known", judges.judge_neighbours),
        algorithm=NEIGHBOURS,
    ),
}
topic = Topic(
    name="classification",
    title="Classification",
    question="Which species is a penguin, given its bill and its flipper?",
    order=22,
    story=__doc__,
    mathematics=[
        r"p(y_i = k \mid \mathbf{x}_i) \propto \exp(\mathbf{x}_i^\top \mathbf{w}_k) \qquad"
        r" \mathbf{w} \sim \mathrm{StudentT}_{\nu}(0,\ S)\ \text{by default}",
        r"\mathbf{w} = \text{weight} \qquad \text{row } i \text{ of } N \qquad d \text{ features} \qquad"
        r" \text{class } k \text{ of } K \text{, with } n_k \text{ rows}",
    ],
    load=load,
    model=from_models("classification"),
    methods=METHODS,
    steps=[classification.log_density],
    target=classification.target,
    length=affordable_length(4e8),
    too_large=too_large,
    answer=partial(page.answer, METHODS),
    figures=partial(page.figures, METHODS),
    notices=notices,
    summary=summary,
    predict=predict,
)

if __name__ == "__main__":
    from bayes_gallery.cli import run_topic

    run_topic(topic.name)
