"""What the scripts of the three regressions share."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import chdtrc

from bayes_gallery.data.formulas.design import formula_of
from bayes_gallery.data.problem import Values
from bayes_gallery.data.problems.regression import Regression
from bayes_gallery.data.wording import joined
from bayes_gallery.inference.regression.glm import Family, Posterior
from bayes_gallery.inference.regression.poisson import POISSON
from bayes_gallery.inference.regression.priors import Prior
from bayes_gallery.topics.shared import prior_pull

MOST_FOR_PYMC = 2_500_000  # rows by terms


def predictors(problem: Regression, weight: np.ndarray, rows: Any = slice(None)) -> np.ndarray:
    """The linear predictor in the user's units, at the given rows, for weights shaped (..., direction)."""
    shift = problem.observed[rows] - problem.outcome_scale * problem.outcome[rows]
    return np.asarray(problem.outcome_scale * weight @ problem.design[rows].T + shift + problem.offset[rows])


def too_large(problem: Regression) -> str:
    if problem.work <= MOST_FOR_PYMC:
        return ""
    rows, terms = problem.design.shape
    return (
        f"{rows:,} rows by {terms} terms is too large for PyMC to check in reasonable time; use `fit` for the answer, "
        f"and `run` on a sample of up to {MOST_FOR_PYMC // terms:,} rows for a verdict"
    )


def asking(problem: Regression, question: str) -> Regression:
    return replace(problem, question=question)


def question_for(problem: Regression) -> Regression:
    inputs = formula_of(problem.recipe).predictors.columns
    return asking(
        problem,
        (
            f"How does {problem.outcome_name} depend on {joined(inputs, 4)}?"
            if inputs
            else f"What is the level of {problem.outcome_name}?"
        ),
    )


def notices(family: Family, problem: Regression, values: Values) -> Iterator[str]:
    if np.isfinite(values["weight"]).all():
        prior = Prior.of(problem.prior_mean, problem.prior_precision, problem.pools)
        yield from prior_pull.on_weights(lambda each: Posterior(family, each).laplace, prior, problem, values)
        yield from overdispersion(problem, values) if family is POISSON else ()


def overdispersion(problem: Regression, values: Values) -> Iterator[str]:
    expected = np.exp(predictors(problem, values["weight"].mean(axis=(0, 1)))).clip(1e-12)
    spare = problem.outcome.size - len(problem.terms)
    pearson = ((problem.outcome - expected) ** 2 / expected).sum()
    if spare > 0 and pearson > 1.2 * spare and chdtrc(spare, pearson) < 0.001:
        yield (
            f"The counts are overdispersed: they vary {pearson / spare:.3g} times as much as a Poisson allows, "
            f"so the intervals are about {np.sqrt(pearson / spare):.2g} times too narrow."
        )
