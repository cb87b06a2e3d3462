"""Several people measure one quantity, and some are far more careful than others. The average trusts them all alike,
so one wild reading ruins it. Maximum likelihood does worse: put the mean on any one reading and shrink that reading's
noise to nothing, and the likelihood grows without limit (MacKay, exercises 22.15 and 24.3).

The cure is to sum over the noise levels, and not to choose them. Each reading then has heavy tails, so that readings
that agree reinforce each other and a lone one is put down to noise. Only the mean is left, and one dimension can be
integrated on a grid.

The two priors here sound equally vague, and are not. A Gamma on the precision all but rules out noise much below its
unit. The same Gamma on the sd expects some readings to be nearly perfect, and puts an infinite spike on every one.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from bayes_gallery.algorithms import Algorithm
from bayes_gallery.data.problem import Values
from bayes_gallery.data.problems.measurements import Measurements, read_measurements
from bayes_gallery.data.readers.tables import Reading
from bayes_gallery.inference import seven_scientists as scientists
from bayes_gallery.topic import Example, Method, Promise, Topic, from_models
from bayes_gallery.topics.judges import seven_scientists as judges
from bayes_gallery.topics.pages import seven_scientists as page

PAIR = (13.01, 7.39)


def load(
    data: Any = None,
    column: str | None = None,
    prior: str = "precision",
    unit: float = 1.0,
    decimal: str | None = None,
    sheet: str | None = None,
) -> Measurements:
    """
    data: a table of 2 to 100 readings of one quantity; the default is MacKay's seven scientists
    column: the one that holds the readings, if more than one is numeric
    prior: 'precision' (the default) or 'sd', whichever is to have the Gamma prior
    unit: the prior's unit, which is roughly a good reading's noise; the default is 1
    decimal: '.' or ',', where the file leaves it in doubt
    sheet: which sheet of a workbook to read
    """
    problem = read_measurements(
        "seven-scientists" if data is None else data, column, prior, unit, Reading(decimal, sheet)
    )
    question = f"What is {problem.name}, if some of its {problem.readings.size} readings are far noisier than others?"
    return problem.as_featured() if data is None else replace(problem, question=question)


def compared(problem: Measurements, values: Values) -> Values:
    """The noise levels span powers of ten, so their logs make the better pictures. Their ranks are the same."""
    reported = problem.in_user_units(values)
    logs = zip(problem.coords["reading"], np.moveaxis(np.log(reported["sigma"]), -1, 0), strict=True)
    return {"mean": reported["mean"]} | {f"log sigma[{label}]": draws for label, draws in logs}


PRECISION = r"b_n = 1 / s + (x_n - \mu)^2 / 2 \qquad 1 / \sigma_n^2 \sim \mathrm{Gamma}(c + 1/2,\ \mathrm{rate} = b_n)"
QUADRATURE = Algorithm(
    "Closed forms and exact draws",
    [scientists.quadrature, scientists.grid, scientists.log_marginal, scientists.draw_sigmas],
    [
        r"p(x_n \mid \mu) = \int p(x_n \mid \mu, \sigma)\, p(\sigma)\, d\sigma \qquad"
        r" p(\mu \mid \mathbf{x}) \propto \prod_n p(x_n \mid \mu)",
        r"\text{with the prior on the precision:} \qquad p(x_n \mid \mu) \propto b_n^{-c - 1/2}",
        PRECISION,
        r"\text{with the prior on the sd:} \qquad"
        r" p(\sigma_n \mid \mu, x_n) \propto p(x_n \mid \mu, \sigma_n)\, p(\sigma_n)",
    ],
)
GIBBS = Algorithm(
    "Gibbs sampling",
    [scientists.gibbs_sweep, scientists.draw_precision, scientists.precision_conditional, scientists.mean_conditional],
    [
        PRECISION,
        r"\tau = \sum_n \frac{1}{\sigma_n^2} \qquad m = \frac{1}{\tau} \sum_n \frac{x_n}{\sigma_n^2} \qquad"
        r" \mu \sim \mathrm{Normal}(m,\ \mathrm{sd} = 1 / \sqrt{\tau})",
    ],
)
topic = Topic(
    name="seven-scientists",
    title="The seven scientists",
    question="Seven scientists measure one quantity and disagree wildly. What is its value?",
    order=15,
    story=__doc__,
    mathematics=[
        r"x_n \sim \mathrm{Normal}(\mu,\ \mathrm{sd} = \sigma_n) \qquad p(\mu) \propto 1",
        r"1 / \sigma_n^2 \sim \mathrm{Gamma}(c,\ \mathrm{scale} = s) \qquad"
        r" \text{or } \sigma_n \sim \mathrm{Gamma}(c,\ \mathrm{scale} = s)",
        r"x = \text{readings} \qquad \mu = \text{mean} \qquad c = \text{shape}",
    ],
    load=load,
    model=from_models("seven_scientists"),
    methods={
        "quadrature": Method(
            scientists.quadrature,
            "independent draws, with the noise levels integrated out",
            Promise("exact", judges.judge_sampler),
            algorithm=QUADRATURE,
        ),
        "gibbs": Method(
            scientists.gibbs,
            "Gibbs sampling of the mean and the precisions",
            Promise("exact", judges.judge_sampler),
            algorithm=GIBBS,
        ),
    },
    compared=compared,
    examples={
        "sd-prior": Example(lambda: replace(load(prior="sd"), question="With the prior on each sd"), ["quadrature"]),
        "pair": Example(
            lambda: replace(load({"x": PAIR}), question="On two readings that disagree"), ["quadrature", "gibbs"]
        ),
    },
    answer=page.answer,
    figures=page.figures,
)

if __name__ == "__main__":
    from bayes_gallery.cli import run_topic

    run_topic(topic.name)
