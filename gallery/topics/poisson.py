"""Counts of rare events are Poisson, and their rate is modelled on the log scale, with the time at risk as an offset.

With no predictors and a prior that is flat in the log rate, the posterior is exactly a Gamma, which makes this the
place to see how Laplace's method depends on the basis (MacKay, exercise 27.1). A Gaussian in the rate spills below zero
and misses the long right tail. A Gaussian in the log rate respects the boundary. Both improve as the count grows.
"""

from functools import partial
from typing import Any

from bayes_gallery import algorithms
from bayes_gallery.agreement.closed_forms import flat_poisson_rate
from bayes_gallery.agreement.promises import laplace
from bayes_gallery.algorithms import Algorithm
from bayes_gallery.data.formulas.families import EMPTY_ROW
from bayes_gallery.data.problems.regression import Regression
from bayes_gallery.data.problems.regression_reader import read_regression
from bayes_gallery.data.readers.tables import Reading
from bayes_gallery.inference.regression import glm, poisson, priors
from bayes_gallery.inference.regression.poisson import POISSON
from bayes_gallery.topic import Example, Method, Topic, from_models, general_samplers
from bayes_gallery.topics.pages import poisson as page
from bayes_gallery.topics.pages.regression_checks import checks
from bayes_gallery.topics.shared import grouped, regression, regression_notices
from bayes_gallery.topics.shared.outcomes import COUNT
from bayes_gallery.topics.shared.regression_after import after

DOCTORS = "deaths ~ age + I(age**2) + smoke + smoke:age"
ON_ONE_RATE = ["gamma", "laplace", "laplace-rate"]


def load(
    data: Any = None,
    formula: str | None = None,
    prior: Any = None,
    exposure: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    weights: str | None = None,
) -> Regression:
    """
    data: a table; the default is the British doctors
    formula: such as 'count ~ x + C(kind) + (1 | group)', or 'count ~ 1' for one rate
    prior: 'flat', or your own for some terms, as in 'x=normal(0, 1); slopes=student_t(3, 0, 5)'
    exposure: the column that holds each row's time or population at risk
    decimal: '.' or ',', where the file leaves it in doubt
    sheet: which sheet of a workbook to read
    weights: the column that says how many identical rows each row stands for
    """
    if data is not None:
        return regression.question_for(
            read_regression("poisson", data, formula, prior, exposure, Reading(decimal, sheet), weights=weights)
        )
    problem = read_regression(
        "poisson", "doctors", formula or DOCTORS, prior, exposure or "person_years", weights=weights
    )
    return regression.question_for(problem) if formula else problem.as_featured()


def horse_kicks() -> Regression:
    return regression.asking(
        load("horse-kicks", "deaths ~ 1", "flat"), "On deaths by horse kick in the Prussian cavalry"
    )


ONE_RATE = (
    r"\text{rate}\ \lambda = \exp(w) \qquad p(\lambda) \propto 1/\lambda \qquad"
    r" \lambda \mid \mathbf{y} \sim \mathrm{Gamma}(a,\ b) \qquad a = \sum y_i \qquad b = \sum t_i"
)
GAMMA = Algorithm("Closed forms and exact draws", [poisson.rate_posterior, poisson.gamma], [ONE_RATE])
LAPLACE_IN_RATE = Algorithm(
    "Laplace's approximation",
    [poisson.rate_laplace, poisson.laplace_in_rate],
    [ONE_RATE, r"p(\lambda \mid \mathbf{y}) \approx \mathrm{Normal}((a - 1) / b,\ (a - 1) / b^2)"],
)
topic = Topic(
    name="poisson",
    title="Poisson counts and Laplace's method",
    question="How much did smoking raise British doctors' risk of coronary death?",
    order=5,
    story=__doc__,
    mathematics=[
        r"y_i \sim \mathrm{Poisson}(\exp(\eta_i)) \qquad \eta_i = \mathbf{x}_i^\top \mathbf{w} + \log t_i \qquad"
        r" t_i\text{: the exposure}",
        algorithms.ORTHOGONAL,
        rf"\text{{there, a row with no events counts as {EMPTY_ROW:g} of a row}}",
        algorithms.WIDE_CAUCHY,
    ],
    load=load,
    model=from_models("poisson"),
    closed_form=flat_poisson_rate,
    methods={
        "gamma": Method(poisson.gamma, "the exact Gamma, for one rate under the flat prior", algorithm=GAMMA),
        "independence": Method(
            POISSON.sample,
            "independence Metropolis from the Laplace fit, or NUTS where that would stick",
            algorithm=algorithms.INDEPENDENCE,
        ),
        "laplace": Method(
            POISSON.laplace, "Laplace's approximation in the log rate", laplace(), algorithm=algorithms.LAPLACE
        ),
        "laplace-rate": Method(
            poisson.laplace_in_rate,
            "Laplace's approximation in the rate itself",
            laplace(in_exponential=True),
            algorithm=LAPLACE_IN_RATE,
        ),
        **general_samplers(POISSON.target),
    },
    variant=grouped.with_groups(
        "poisson", r"y_i \sim \mathrm{Poisson}(\exp(\eta_i)) \qquad \text{offset}_i = \log(\text{exposure}_i)"
    ),
    steps=[glm.log_density, poisson.log_likelihood, priors.log_prior, glm.Posterior.curvature],
    target=POISSON.target,
    log_likelihood=POISSON.log_likelihood,
    too_large=regression.too_large,
    examples={f"count-{count}": Example(partial(page.one_count, count), ON_ONE_RATE) for count in page.COUNTS}
    | {"horse-kicks": Example(horse_kicks, ON_ONE_RATE)},
    answer=page.answer,
    figures=page.figures,
    checks=checks,
    notices=partial(regression_notices.on_canonical, POISSON),
    after=after("poisson"),
    predict=COUNT.predict,
)

if __name__ == "__main__":
    from bayes_gallery.cli import run_topic

    run_topic(topic.name)
