"""Metropolis is at the mercy of its step size. Too small a step diffuses, and too large a step is refused. Slice
sampling finds its own scale, afresh at every update, from the density alone.

It picks a height at random beneath the density at the present point. The slice is everywhere that the density is above
that height. An interval is laid at random across the point and stepped out until both its ends are off the slice. Then
points are tried within it, and each miss shrinks the interval, until one lands on the slice. The width of a step
changes what an update costs, and never the distribution that the chain draws from.

It is still a local method. To leave a tall peak it must pick a height low enough for the slice to reach the tail, and
to come back it must hit a narrow peak from far away. MacKay's exercise 29.10 asks how long each takes.
"""

from functools import partial

from bayes_gallery.algorithms import SLICE, Algorithm
from bayes_gallery.data.errors import number_between
from bayes_gallery.data.problems.toy_densities import PeakAndTail, TwoHumps
from bayes_gallery.inference import monte_carlo
from bayes_gallery.inference.slice import FIXED_WIDTHS, on_peak_and_tail, on_two_humps, stays, waits
from bayes_gallery.topic import Example, Method, Promise, Topic, from_models
from bayes_gallery.topics.judges import slice as judges
from bayes_gallery.topics.pages import slice as page
from bayes_gallery.topics.shared import toy_answers
from bayes_gallery.topics.shared.samplers import CREDIT


def load(width: float | None = None) -> TwoHumps:
    """
    width: of each step out, from 0.01 to 1e6; the default leaves it to warm-up
    """
    return TwoHumps(width=None if width is None else number_between("width", width, 0.01, 1e6), credit=CREDIT)


def peak_and_tail() -> PeakAndTail:
    return PeakAndTail(question="On a peak and a tail of equal mass (exercise 29.10)")


WAITS = Algorithm(
    "Slice sampling",
    [waits, stays, *SLICE.steps],
    [
        r"p^{*}(x) = 10 \text{ on the peak } (0, 1) \qquad p^{*}(x) = 1 \text{ on the tail } (1, 11)",
        *SLICE.mathematics,
        r"\text{wait} = \text{updates until } x \text{ crosses } 1",
    ],
)
topic = Topic(
    name="slice",
    title="Slice sampling",
    question="Can a sampler find its own step size?",
    order=12,
    story=__doc__,
    mathematics=[
        r"p^{*}(x) = \exp(0.4\, (x - 0.4)^2 - 0.08\, x^4)",
        r"u \mid x \sim \mathrm{Uniform}(0,\ p^{*}(x)) \qquad x \mid u \sim \mathrm{Uniform}\{x \mid p^{*}(x) \geq u\}",
    ],
    load=load,
    model=from_models("monte_carlo"),
    closed_form=toy_answers.two_humps_draws,
    methods={
        "slice": Method(on_two_humps, "slice sampling with stepping out and shrinkage", algorithm=SLICE),
        **{
            name: Method(partial(on_two_humps, width=width), f"the same with a width of {width:g}", algorithm=SLICE)
            for name, width in FIXED_WIDTHS.items()
        },
    },
    steps=[monte_carlo.log_density],
    target=monte_carlo.target,
    examples={
        "peak-and-tail": Example(
            peak_and_tail,
            {
                "slice": Method(on_peak_and_tail, "slice sampling with a width of 1", algorithm=SLICE),
                "waits": Method(
                    waits, "the updates between changes of side", Promise("known", judges.judge_waits), algorithm=WAITS
                ),
            },
            {"model": None, "closed_form": toy_answers.peak_and_tail_draws},
        )
    },
    answer=page.answer,
    figures=page.figures,
)

if __name__ == "__main__":
    from bayes_gallery.cli import run_topic

    run_topic(topic.name)
