"""When the outcome is yes or no, the posterior has no formula. Newton's method finds its peak, and Laplace's method
puts a Gaussian there with the same curvature. With ample data that Gaussian is nearly right; with little, it is not.

The default sampler turns the approximation into exact draws. It proposes from a Student-t at the Laplace fit, and lets
the Metropolis-Hastings rule throw out the excess. With many rows, a Taylor expansion and a bound on its error settle
most of those decisions without a look at the data. A pilot run first checks that no region would trap the chain; if one
would, NUTS takes over, using the same fit as its mass matrix.
"""

from functools import partial
from typing import Any

from bayes_gallery import algorithms
from bayes_gallery.agreement.promises import laplace, optimum
from bayes_gallery.data.problems.regression import Regression
from bayes_gallery.data.problems.regression_reader import read_regression
from bayes_gallery.data.readers.tables import Reading
from bayes_gallery.inference.regression import glm, logistic, priors
from bayes_gallery.inference.regression.logistic import BERNOULLI
from bayes_gallery.topic import Example, Method, Topic, from_models, general_samplers
from bayes_gallery.topics.pages import logistic as page
from bayes_gallery.topics.pages.regression_checks import checks
from bayes_gallery.topics.shared import grouped, regression, regression_notices
from bayes_gallery.topics.shared.outcomes import BINARY
from bayes_gallery.topics.shared.regression_after import after


def load(
    data: Any = None,
    formula: str | None = None,
    prior: Any = None,
    decimal: str | None = None,
    sheet: str | None = None,
    weights: str | None = None,
    trials: str | None = None,
) -> Regression:
    """
    data: a table; the default is the Bangladesh wells
    formula: such as 'y ~ x + C(kind) + (1 | group)', where y has two values
    prior: 'flat', or your own for some terms, as in 'x=normal(0, 1); slopes=student_t(3, 0, 5)'
    decimal: '.' or ',', where the file leaves it in doubt
    sheet: which sheet of a workbook to read
    weights: the column that says how many identical rows each row stands for
    trials: the column that holds each row's number of trials, if y counts the events among them
    """
    if data is None and formula is None:
        return read_regression(
            "logistic", "wells", "switch ~ distance + arsenic", prior, weights=weights, trials=trials
        ).as_featured()
    return regression.question_for(
        read_regression(
            "logistic",
            "wells" if data is None else data,
            formula,
            prior,
            reading=Reading(decimal, sheet),
            weights=weights,
            trials=trials,
        )
    )


def challenger() -> Regression:
    return regression.asking(
        read_regression("logistic", "challenger", "damage ~ temperature"), "On the Challenger O-rings"
    )


topic = Topic(
    name="logistic",
    title="Logistic regression",
    question="Will a family switch from a well that holds arsenic?",
    order=2,
    story=__doc__,
    mathematics=[
        r"y_i \sim \mathrm{Bernoulli}(p_i),\ \text{or binomial with trials} \qquad"
        r" p_i = \frac{1}{1 + \exp(-\eta_i)} \qquad"
        r" \eta_i = \mathbf{x}_i^\top \mathbf{w}",
        algorithms.ORTHOGONAL,
        algorithms.CAUCHY_BY_SHARES,
    ],
    load=load,
    model=from_models("logistic"),
    methods={
        "independence": Method(
            BERNOULLI.sample,
            "independence Metropolis from the Laplace fit, or NUTS where that would stick",
            algorithm=algorithms.INDEPENDENCE,
        ),
        "newton": Method(
            BERNOULLI.newton, "Newton's method for the posterior's mode", optimum(), algorithm=algorithms.NEWTON
        ),
        "laplace": Method(BERNOULLI.laplace, "Laplace's approximation", laplace(), algorithm=algorithms.LAPLACE),
        **general_samplers(BERNOULLI.target),
    },
    variant=grouped.with_groups(
        "logistic", r"y_i \sim \mathrm{Binomial}(n_i,\ 1 / (1 + \exp(-\eta_i))) \qquad n_i\text{: the trials, or 1}"
    ),
    steps=[glm.log_density, logistic.log_likelihood, priors.log_prior, glm.Posterior.curvature],
    target=BERNOULLI.target,
    log_likelihood=BERNOULLI.log_likelihood,
    too_large=regression.too_large,
    examples={"challenger": Example(challenger, ["independence", "laplace"])},
    answer=page.answer,
    figures=page.figures,
    checks=checks,
    notices=partial(regression_notices.on_canonical, BERNOULLI),
    after=after("logistic"),
    predict=BINARY.predict,
)

if __name__ == "__main__":
    from bayes_gallery.cli import run_topic

    run_topic(topic.name)
