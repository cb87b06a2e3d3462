"""Everything in this gallery follows from two rules. The product rule builds a joint probability from a cause and its
effect; the sum rule adds up over what is not of interest. Bayes' rule is the two together, run from the effect back to
the cause.

There is a second way to answer any such question: play the story out many times, keep the runs that match what was
seen, and count. It needs no algebra, and its error falls as one over the square root of the runs. Here, where both ways
are open, each exact answer stands beside its sampled one. Harder problems leave only the second.
"""

from typing import Any

from bayes_gallery.algorithms import Algorithm
from bayes_gallery.data.problems.probability import Barrels, four_points, read_barrels, six_heights, tally
from bayes_gallery.inference import probability
from bayes_gallery.topic import Example, Length, Method, Promise, Topic, from_models
from bayes_gallery.topics.judges import probability as judges
from bayes_gallery.topics.pages import probability as page


def load(barrels: Any = "20,4; 4,8", fruit: str = "apple") -> Barrels:
    """
    barrels: each barrel's apples and oranges, as in '20,4; 4,8'; up to 10 barrels, with 1 to 1,000 of each fruit
    fruit: the one that was drawn, 'apple' or 'orange'
    """
    return read_barrels(barrels, fruit)


topic = Topic(
    name="probability",
    title="The rules of probability",
    question="An apple is drawn. Which barrel did it come from?",
    order=20,
    story=__doc__,
    mathematics=[
        r"P(b, f) = P(b)\, P(f \mid b) \qquad P(f) = \sum_b P(b, f) \qquad P(b \mid f) = \frac{P(b, f)}{P(f)}",
        r"\mathrm{E}[g] = \sum_y P(y)\, g(y) \approx \frac{1}{n} \sum_i g(y_i) \qquad H = \mathrm{E}[-\log P(y)]",
        r"P(\text{success next} \mid s \text{ in } n) = \frac{s + 1}{n + 2}",
    ],
    load=load,
    model=from_models("probability"),
    closed_form=judges.counted_barrels,
    methods={
        "simulation": Method(
            probability.simulate,
            "play the story out, and keep the trials that match",
            algorithm=Algorithm("Rejection and importance sampling", [probability.simulate, probability.play]),
        ),
        "rules": Method(
            probability.rules,
            "the sum, product and Bayes' rules",
            Promise("known", judges.judge_rules),
            algorithm=Algorithm(
                "Closed forms and exact draws", [probability.product_rule, probability.sum_rule, probability.bayes_rule]
            ),
        ),
    },
    compared=lambda problem, values: values,
    length=lambda problem: Length(4_000, tune=300),
    examples={
        "four-points": Example(
            four_points,
            {
                "sums": Method(
                    probability.weighted_sums,
                    "expectations, as sums",
                    Promise("known", judges.judge_expectations),
                    algorithm=Algorithm("Closed forms and exact draws", [probability.expectations]),
                ),
                "sample": Method(
                    probability.draw_outcomes,
                    "draws, by inverting the distribution function",
                    algorithm=Algorithm("Closed forms and exact draws", [probability.draw_outcomes]),
                ),
            },
            {"model": None, "closed_form": judges.scipy_outcomes},
        ),
        "heights": Example(
            six_heights,
            {
                "product": Method(
                    probability.draw_mean,
                    "draws from the product of two Gaussians",
                    algorithm=Algorithm("Closed forms and exact draws", [probability.multiply, probability.draw_mean]),
                )
            },
            {"model": from_models("probability", "heights"), "closed_form": judges.mean_on_a_grid},
        ),
        "succession": Example(
            tally,
            {
                "table": Method(
                    probability.draw_chance,
                    "balls rolled on Bayes's table",
                    algorithm=Algorithm("Rejection and importance sampling", [probability.draw_chance]),
                )
            },
            {"model": from_models("probability", "succession"), "closed_form": judges.beta_chance},
        ),
    },
    answer=page.answer,
    figures=page.figures,
)

if __name__ == "__main__":
    from bayes_gallery.cli import run_topic

    run_topic(topic.name)
