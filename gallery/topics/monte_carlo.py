"""An average over draws estimates an expectation, and its error falls as 1/√N in any number of dimensions. The hard
part is to get the draws, when the density can be evaluated only up to its normalising constant Z.

On a line it is easy. Lay the probabilities end to end and see where a uniform number lands: that is discrete sampling,
and with fine enough pieces it is the inverse of the distribution function. Rejection sampling needs no table. It
scatters points under an envelope and keeps those that fall under the density too. Importance sampling keeps every
proposal, and weights it by how much more often the target would have made it.

Both need a proposal that resembles the target. One that is too narrow never visits the places that would carry the
weight, and in many dimensions every proposal is a poor one. The estimate is then wrong and may look steady. The shape k
of a Pareto distribution fitted to the largest weights gives warning, with no knowledge of the right answer.
"""

from bayes_gallery.algorithms import Algorithm
from bayes_gallery.data.errors import number_between
from bayes_gallery.data.problems.toy_densities import Ball, TwoHumps
from bayes_gallery.inference import monte_carlo
from bayes_gallery.inference.samplers import importance, rejection
from bayes_gallery.topic import Example, Method, Promise, Topic, from_models
from bayes_gallery.topics.judges import monte_carlo as judges
from bayes_gallery.topics.pages import monte_carlo as page
from bayes_gallery.topics.shared import toy_answers
from bayes_gallery.topics.shared.samplers import CREDIT


def load(width: float = monte_carlo.WIDTH) -> TwoHumps:
    """
    width: the sd of importance sampling's Gaussian proposal, from 0.3 to 100
    """
    return TwoHumps(width=number_between("width", width, 0.3, 100), credit=CREDIT)


def many_dimensions() -> Ball:
    return Ball(dimension=100, width=1.5, question="On a Gaussian in 100 dimensions, from one 1.5 times as wide")


IMPORTANCE = Algorithm("Rejection and importance sampling", [importance.importance, importance.pareto_k])
topic = Topic(
    name="monte-carlo",
    title="Rejection and importance sampling",
    question="How do you average over a density that you can only evaluate?",
    order=10,
    story=__doc__,
    mathematics=[
        r"p(x) = p^{*}(x) / Z \qquad p^{*}(x) = \exp(0.4\, (x - 0.4)^2 - 0.08\, x^4)",
        r"x_r \sim q \qquad w_r = \frac{p^{*}(x_r)}{q(x_r)} \qquad P(\text{accept } x_r) = \frac{w_r}{c}",
        r"\hat{Z} = \frac{1}{N} \sum_r w_r \qquad \hat{f} = \frac{\sum_r w_r\, f(x_r)}{\sum_r w_r}",
    ],
    load=load,
    model=from_models("monte_carlo"),
    closed_form=toy_answers.two_humps_draws,
    methods={
        "inverse-cdf": Method(
            monte_carlo.inverse_cdf,
            "the inverse of the tabulated distribution function",
            algorithm=Algorithm("Closed forms and exact draws", [monte_carlo.quantile, monte_carlo.invert]),
        ),
        "rejection": Method(
            monte_carlo.by_rejection,
            "rejection from a tight uniform envelope",
            Promise("exact", judges.judge_rejection),
            algorithm=Algorithm("Rejection and importance sampling", [rejection.throw]),
        ),
        "importance": Method(
            monte_carlo.by_importance,
            "importance sampling from a Gaussian",
            Promise("known", judges.judge_importance),
            algorithm=IMPORTANCE,
        ),
        "importance-narrow": Method(
            monte_carlo.by_narrow_importance,
            "importance sampling from too narrow a Gaussian",
            Promise("cautionary", judges.judge_narrow),
            algorithm=IMPORTANCE,
        ),
        "discrete": Method(
            monte_carlo.discrete,
            f"discrete sampling of {monte_carlo.POINTS} evenly spaced points",
            Promise("known", judges.judge_discrete),
            algorithm=Algorithm("Closed forms and exact draws", [monte_carlo.discrete]),
        ),
    },
    steps=[monte_carlo.log_density],
    target=monte_carlo.target,
    examples={
        "many-dimensions": Example(
            many_dimensions,
            {
                "importance": Method(
                    monte_carlo.ball_importance,
                    "importance sampling",
                    Promise("cautionary", judges.judge_many_dimensions),
                    algorithm=IMPORTANCE,
                )
            },
        )
    },
    answer=page.answer,
    figures=page.figures,
)

if __name__ == "__main__":
    from bayes_gallery.cli import run_topic

    run_topic(topic.name)
