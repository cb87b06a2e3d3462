"""Metropolis sampling needs no proposal that resembles the target: a small step from the present state will do. The
price is that it diffuses. A walker goes about √T steps from its start in T steps, so it needs about L² steps to cross
L states, and only that often does it give a draw that is new.

On a line of equally likely states, all of this can be worked out exactly. The walker proposes either neighbour and is
refused only at the ends. The chance of each state is then a vector, a step multiplies it by the transition matrix, and
the matrix's eigenvalues say how quickly the start is forgotten.
"""

from bayes_gallery.algorithms import Algorithm
from bayes_gallery.data.errors import whole_number
from bayes_gallery.data.problems.toy_densities import Line
from bayes_gallery.inference import random_walk
from bayes_gallery.topic import Length, Method, Promise, Topic, from_models
from bayes_gallery.topics.judges import random_walk as judges
from bayes_gallery.topics.pages import random_walk as page
from bayes_gallery.topics.shared import toy_answers
from bayes_gallery.topics.shared.samplers import CREDIT


def load(states: int = 21, start: int | None = None) -> Line:
    """
    states: how many there are in the line, from 5 to 101
    start: the walker's first state, counted from 0 and not at an end; the default is the middle
    """
    states = whole_number("states", states, 5, 101)
    start = states // 2 if start is None else whole_number("start", start, 1, states - 2)
    notes = (f"There are {states} states, and the walker starts at {start}.",)
    return Line(states=states, start=start, notes=notes, credit=CREDIT)


STEP = r"x' = x \pm 1 \text{, equally likely} \qquad P(\text{accept}) = \min(1,\ p(x') / p(x))"
METROPOLIS = Algorithm("Metropolis-Hastings", [random_walk.walk_step], [STEP])
TIMED = Algorithm(
    "Metropolis-Hastings",
    [random_walk.time_walks, random_walk.walk_step],
    [STEP, r"\text{steps} = \text{the first } t \text{ with } x_t \text{ in the goal}"],
)
MATRIX = Algorithm(
    "Closed forms and exact draws",
    [random_walk.transition_matrix, random_walk.distributions, random_walk.eigenvalues, random_walk.mean_steps],
    [
        r"T_{x \pm 1,\ x} = \frac{1}{2} \min\left(1,\ \frac{p(x \pm 1)}{p(x)}\right) \qquad \sum_{x'} T_{x' x} = 1",
        r"\mathbf{p}_{t+1} = T \mathbf{p}_t \qquad \text{eigenvalues } \lambda_k = \cos(\pi k / L)",
        r"h_x = 1 + \sum_{x'} T_{x' x}\, h_{x'} \qquad h_x = 0 \text{ in the goal}",
    ],
)
topic = Topic(
    name="random-walk",
    title="Metropolis as a random walk",
    question="How long does a random walk take to forget where it began?",
    order=11,
    story=__doc__,
    mathematics=[r"p(x) = 1 / L \qquad x = 0, 1, \ldots, L - 1", r"x = \text{state} \qquad L = \text{states}"],
    load=load,
    model=from_models("random_walk"),
    closed_form=toy_answers.line_draws,
    methods={
        "metropolis": Method(random_walk.metropolis, "Metropolis with steps of ±1, thinned", algorithm=METROPOLIS),
        "transition-matrix": Method(
            random_walk.solve,
            "linear algebra on the transition matrix",
            Promise("known", judges.judge_matrix),
            algorithm=MATRIX,
        ),
        "timed-walks": Method(
            random_walk.timed_walks,
            "fresh walkers, timed to the ends",
            Promise("known", judges.judge_timed_walks),
            algorithm=TIMED,
        ),
    },
    length=lambda problem: Length(1_500),
    answer=page.answer,
    figures=page.figures,
)

if __name__ == "__main__":
    from bayes_gallery.cli import run_topic

    run_topic(topic.name)
