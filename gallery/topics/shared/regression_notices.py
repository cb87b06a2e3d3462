"""What a user should know about a regression's fit: a family that does not suit the data, or a prior that pulls."""

from collections.abc import Iterator

import numpy as np
from scipy.special import chdtrc, ndtr, stdtr

from bayes_gallery.data.errors import NotApplicableError
from bayes_gallery.data.problem import Values
from bayes_gallery.data.problems.regression import Regression
from bayes_gallery.inference.approximations.laplace import Laplace
from bayes_gallery.inference.multilevel.likelihood import maximum_likelihood
from bayes_gallery.inference.multilevel.peak import weights_alone
from bayes_gallery.inference.regression.glm import Family, Posterior
from bayes_gallery.inference.regression.priors import Prior
from bayes_gallery.inference.sampling import Sampling
from bayes_gallery.report.model_checks import in_words
from bayes_gallery.topics.shared import prior_pull
from bayes_gallery.topics.shared.regression import predictors

CHANCE = 0.001
FEW_GROUPS = 5


def _prior_of(problem: Regression) -> Prior:
    return Prior.of(problem.prior_mean, problem.prior_precision, problem.pools)


def _fitted(problem: Regression, values: Values) -> np.ndarray:
    means: Values = {name: values[name].mean(axis=(0, 1)) for name in ("weight", "effect") if name in values}
    return problem.family.mean(predictors(problem, means))


def on_linear(problem: Regression, values: Values) -> Iterator[str]:
    yield from prior_pull.on_linear(problem, values)
    yield from outliers(problem, values)


def on_canonical(family: Family, problem: Regression, values: Values) -> Iterator[str]:
    if np.isfinite(values["weight"]).all():
        yield from prior_pull.on_weights(
            lambda each: Posterior(family, each).laplace, _prior_of(problem), problem, values
        )
        yield from overdispersion(problem, values)


def _prior_pull(problem: Regression, values: Values) -> Iterator[str]:
    """A prior that fights the data swells the sds too. So the data's own answer takes them from maximum likelihood."""

    def moved(scales: Values) -> list[str]:
        def peak_of(each: Regression) -> Laplace:
            return weights_alone(each, values if each is problem else scales)

        return list(prior_pull.on_weights(peak_of, _prior_of(problem), problem, values))

    if (roughly := moved(values)) or problem.has_own_prior:
        try:
            yield from moved(maximum_likelihood(problem, Sampling.seeded(0)).values)
        except NotApplicableError:
            yield from roughly


def in_general(problem: Regression, values: Values) -> Iterator[str]:
    if values["weight"].shape[1] > 1:
        yield from _prior_pull(problem, values)
    yield from outliers(problem, values) if problem.family.is_gaussian else overdispersion(problem, values)
    if "shape" in values and np.median(values["shape"]) > 10 * np.average(problem.outcome, weights=problem.count):
        yield "The counts vary little more than a Poisson's, so only the prior bounds shape. poisson would do."
    for factor, count in {each.factor: len(each.levels) for each in problem.groupings}.items():
        if count < FEW_GROUPS:
            yield f"With only {count} groups in {factor!r}, the prior has much say in their sd, and in the intervals."


def overdispersion(problem: Regression, values: Values) -> Iterator[str]:
    """Pearson's test. Group effects take up some of the scatter, which makes it cautious."""
    if problem.family_name != "poisson" and problem.trials is None:
        return
    mean, frequency = (
        _fitted(problem, values),
        np.ones(problem.outcome.size) if problem.frequency is None else problem.frequency,
    )
    variance = mean if problem.trials is None else mean * (1 - mean) / problem.trials
    spare, pearson = (
        frequency.sum() - len(problem.terms),
        (problem.response - mean) ** 2 / variance.clip(1e-12) @ frequency,
    )
    if spare > 0 and pearson > 1.2 * spare and chdtrc(spare, pearson) < CHANCE:
        kind, way = "Poisson", "Fit them with the topic negative-binomial."
        if problem.trials is not None:
            kind, way = "binomial", "Add a group term (1 | id), where the column id has a name for each row."
        narrow = "may be" if problem.groupings else f"are about {np.sqrt(pearson / spare):.2g} times"
        yield (
            f"The counts are overdispersed: they vary {pearson / spare:.3g} times as much as a {kind} allows, "
            f"so the intervals {narrow} too narrow. {way}"
        )


def outliers(problem: Regression, values: Values) -> Iterator[str]:
    """The largest residual, in sds of the others, with Bonferroni's allowance for having chosen it."""
    residual, rows = problem.observed - _fitted(problem, values), problem.count.sum()
    at, spare = int(np.abs(residual).argmax()), rows - len(problem.terms) - 1
    if spare < 3 or abs(residual[at]) < 1e-6 * problem.outcome_scale:
        return
    if problem.groupings:
        chance = ndtr(-(sds := abs(residual[at]) / (problem.outcome_scale * values["sigma"].mean())))
    else:
        others = max(residual**2 @ problem.count - residual[at] ** 2, 1e-12 * residual[at] ** 2)
        chance = stdtr(spare, -(sds := abs(residual[at]) / np.sqrt(others / spare)))
    if 2 * rows * chance < CHANCE:
        yield (
            f"There is an outlier, {sds:.2g} sds from the fit ({in_words(problem.rows.iloc[at].to_dict())}). If it is"
            " no mistake, the topic student-t is less swayed by such rows."
        )
