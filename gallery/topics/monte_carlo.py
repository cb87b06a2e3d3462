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
from bayes_gallery.inference.samplers import importance, proposals, rejection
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


UNIFORM = r"u \sim \mathrm{Uniform}(0,\ 1)"
INVERSE_CDF = Algorithm(
    "Closed forms and exact draws",
    [monte_carlo.inverse_cdf, monte_carlo.draw_uniforms, monte_carlo.quantile, monte_carlo.invert],
    [UNIFORM + r" \qquad F(x) = \int_{-\infty}^{x} p(t)\, dt \qquad x = F^{-1}(u)"],
)
DISCRETE = Algorithm(
    "Closed forms and exact draws",
    [monte_carlo.discrete, monte_carlo.draw_uniforms, monte_carlo.invert],
    [
        r"p_i = \frac{p^{*}(x_i)}{\sum_j p^{*}(x_j)} \qquad " + UNIFORM,
        r"\text{the first } x_i \text{ with } \sum_{j \le i} p_j > u",
    ],
)
REJECTION = Algorithm(
    "Rejection and importance sampling",
    [rejection.throw, proposals.Uniform.draw, monte_carlo.envelope],
    [
        r"c\, q(x) \ge p^{*}(x) \text{ everywhere} \qquad x \sim q \qquad " + UNIFORM,
        r"\text{accept } x \text{ if } u < \frac{p^{*}(x)}{c\, q(x)}",
    ],
)
IMPORTANCE = Algorithm(
    "Rejection and importance sampling",
    [importance.importance, proposals.Gaussian.draw, monte_carlo.estimates, importance.pareto_k],
    [
        r"x_r \sim q = \mathrm{Normal}(0,\ \mathrm{sd} = \text{width}) \qquad w_r = \frac{p^{*}(x_r)}{q(x_r)}",
        r"\hat{Z} = \frac{1}{N} \sum_r w_r \qquad \hat{f} = \frac{\sum_r w_r\, f(x_r)}{\sum_r w_r} \qquad"
        r" \text{effective draws} = \frac{(\sum_r w_r)^2}{\sum_r w_r^2}",
    ],
)
topic = Topic(
    name="monte-carlo",
    title="Rejection and importance sampling",
    question="How do you average over a density that you can only evaluate?",
    order=10,
    story=__doc__,
    mathematics=[
        r"p(x) = p^{*}(x) / Z \qquad p^{*}(x) = \exp(0.4\, (x - 0.4)^2 - 0.08\, x^4)",
        r"\mathrm{E}[f] = \int p(x)\, f(x)\, dx \qquad Z = \text{normaliser}",
    ],
    load=load,
    model=from_models("monte_carlo"),
    closed_form=toy_answers.two_humps_draws,
    methods={
        "inverse-cdf": Method(
            monte_carlo.inverse_cdf, "the inverse of the tabulated distribution function", algorithm=INVERSE_CDF
        ),
        "rejection": Method(
            monte_carlo.by_rejection,
            "rejection from a tight uniform envelope",
            Promise("exact", judges.judge_rejection),
            algorithm=REJECTION,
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
            algorithm=DISCRETE,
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
