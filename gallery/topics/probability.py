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
from bayes_gallery.inference.monte_carlo import draw_uniforms, invert
from bayes_gallery.topic import Example, Length, Method, Promise, Topic, from_models
from bayes_gallery.topics.judges import probability as judges
from bayes_gallery.topics.pages import probability as page


def load(barrels: Any = "20,4; 4,8", fruit: str = "apple") -> Barrels:
    """
    barrels: each barrel's apples and oranges, as in '20,4; 4,8'; up to 10 barrels, with 1 to 1,000 of each fruit
    fruit: the one that was drawn, 'apple' or 'orange'
    """
    return read_barrels(barrels, fruit)


SIMULATION = Algorithm(
    "Rejection and importance sampling",
    [probability.simulate, probability.play],
    [r"b \sim P(b) \qquad f \sim P(f \mid b) \qquad \text{keep } b \text{ if } f \text{ is the fruit seen}"],
)
RULES = Algorithm(
    "Closed forms and exact draws",
    [probability.product_rule, probability.sum_rule, probability.bayes_rule, probability.tables],
    [r"P(b, f) = P(b)\, P(f \mid b) \qquad P(f) = \sum_b P(b, f) \qquad P(b \mid f) = \frac{P(b, f)}{P(f)}"],
)
SUMS = Algorithm(
    "Closed forms and exact draws",
    [probability.expectations],
    [
        r"\text{mean} = \sum_y P(y)\, y \qquad \text{variance} = \sum_y P(y)\, (y - \text{mean})^2 \qquad"
        r" \text{entropy} = -\sum_y P(y) \log P(y)"
    ],
)
INVERSION = Algorithm(
    "Closed forms and exact draws",
    [probability.draw_outcomes, draw_uniforms, invert],
    [r"u \sim \mathrm{Uniform}(0,\ 1) \qquad \text{the first } y \text{ with } \sum_{y' \le y} P(y') > u"],
)
PRODUCT = Algorithm(
    "Closed forms and exact draws",
    [probability.height_factors, probability.multiply, probability.draw_mean],
    [
        r"\text{mean} \sim \mathrm{Normal}(m,\ \mathrm{sd} = s) \qquad"
        r" x_i \sim \mathrm{Normal}(\text{mean},\ \mathrm{sd} = \sigma)",
        r"\tau = \frac{1}{s^2} + \frac{n}{\sigma^2} \qquad"
        r" m' = \frac{1}{\tau} \left(\frac{m}{s^2} + \frac{n \bar{x}}{\sigma^2}\right)",
        r"\text{mean} \mid \mathbf{x} \sim \mathrm{Normal}(m',\ \mathrm{sd} = 1 / \sqrt{\tau})",
    ],
)
TABLE = Algorithm(
    "Closed forms and exact draws",
    [probability.draw_chance],
    [
        r"u_1, \ldots, u_{n+1} \sim \mathrm{Uniform}(0,\ 1) \qquad"
        r" \text{chance} = \text{the one above } s \text{ others}",
        r"\text{chance} \sim \mathrm{Beta}(s + 1,\ n - s + 1)",
    ],
)
topic = Topic(
    name="probability",
    title="The rules of probability",
    question="An apple is drawn. Which barrel did it come from?",
    order=20,
    story=__doc__,
    mathematics=[
        r"P(b, f) = P(b)\, P(f \mid b) \qquad P(f) = \sum_b P(b, f) \qquad P(b \mid f) = \frac{P(b, f)}{P(f)}",
        r"b = \text{barrel} \qquad f = \text{fruit}",
        r"\mathrm{E}[g] = \sum_y P(y)\, g(y) \approx \frac{1}{n} \sum_i g(y_i) \qquad H = \mathrm{E}[-\log P(y)]",
        r"P(\text{success next} \mid s \text{ in } n) = \frac{s + 1}{n + 2}",
    ],
    load=load,
    model=from_models("probability"),
    closed_form=judges.counted_barrels,
    methods={
        "simulation": Method(
            probability.simulate, "play the story out, and keep the trials that match", algorithm=SIMULATION
        ),
        "rules": Method(
            probability.rules,
            "the sum, product and Bayes' rules",
            Promise("known", judges.judge_rules),
            algorithm=RULES,
        ),
    },
    compared=lambda problem, values: {"barrel": values["barrel"] + 1} if "barrel" in values else values,
    length=lambda problem: Length(4_000, tune=300),
    examples={
        "four-points": Example(
            four_points,
            {
                "sums": Method(
                    probability.weighted_sums,
                    "expectations, as sums",
                    Promise("known", judges.judge_expectations),
                    algorithm=SUMS,
                ),
                "sample": Method(
                    probability.draw_outcomes, "draws, by inverting the distribution function", algorithm=INVERSION
                ),
            },
            {"model": None, "closed_form": judges.scipy_outcomes},
        ),
        "heights": Example(
            six_heights,
            {"product": Method(probability.draw_mean, "draws from the product of two Gaussians", algorithm=PRODUCT)},
            {"model": from_models("probability", "heights"), "closed_form": judges.mean_on_a_grid},
        ),
        "succession": Example(
            tally,
            {"table": Method(probability.draw_chance, "balls rolled on Bayes's table", algorithm=TABLE)},
            {"model": from_models("probability", "succession"), "closed_form": judges.beta_chance},
        ),
    },
    answer=page.answer,
    figures=page.figures,
)

if __name__ == "__main__":
    from bayes_gallery.cli import run_topic

    run_topic(topic.name)
