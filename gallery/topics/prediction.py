"""To predict a text well and to compress it well are the same thing. An arithmetic coder spends −log₂ p bits on a
character that was given probability p, so the size of the file is the predictor's score. Every model here starts from
nothing (the Dirichlet ones, from a list of the bytes that occur) and learns as it reads. The decoder can do the same,
so no model has to be sent.

An order-k model counts what has followed each string of k characters. Longer contexts say more but are seen less, so
for a given amount of text there is a best order. Its total length is minus its log evidence, and this is Occam's razor
again. The Bayesian answer is not to choose: average over every tree of contexts, long where the text has earned it and
short elsewhere.

That average is the best there is if one of the trees made the text. None made English, and context mixing does better
by letting all the contexts, and whole words, speak at once. PyMC cannot take on a posterior with a Dirichlet for every
context, so on the bundled text it checks one of them.
"""

from dataclasses import replace
from typing import Any

from bayes_gallery.algorithms import Algorithm
from bayes_gallery.data.problems.characters import Characters, read_characters
from bayes_gallery.inference import tallies
from bayes_gallery.inference.compression import arithmetic, contexts, mixing
from bayes_gallery.topic import Example, Method, Promise, Topic, from_models
from bayes_gallery.topics.judges import prediction as judges
from bayes_gallery.topics.pages import prediction as page


def load(
    data: Any = None, text: str | None = None, order: int = 6, smoothing: float = 0.02, sheet: str | None = None
) -> Characters:
    """
    data: a text file, a folder of them or a table; the default is Pride and Prejudice
    text: for a table, the column that holds the text
    order: the longest context of the Dirichlet models, from 0 to 7; the default is 6
    smoothing: their concentration, added to every count; the default is 0.02
    sheet: which sheet of a workbook to read
    """
    problem = read_characters("pride-and-prejudice" if data is None else data, text, order, smoothing, sheet)
    return problem.as_featured() if data is None else problem


def after_a_space() -> Characters:
    return replace(load(), featured=False, question="On one context of the order-1 model: what follows a space")


EVIDENCE = Promise("known", judges.judge_evidence)

topic = Topic(
    name="prediction",
    title="Prediction and compression",
    question="How many bits does it take to write down Pride and Prejudice?",
    order=24,
    story=__doc__,
    mathematics=[
        r"\theta_c \sim \mathrm{Dirichlet}(\alpha) \qquad"
        r" p(s \mid \text{context}\ c,\ \text{the past}) = \frac{n_{cs} + \alpha}{n_c + A \alpha}",
        r"P(c) = \frac{1}{2} P_{\mathrm{own}}(c) + \frac{1}{2} \prod_s P(sc) \qquad"
        r" \text{bits} = -\sum_t \log_2 p(s_t \mid s_1, \ldots, s_{t-1})",
    ],
    load=load,
    model=from_models("tallies"),
    methods={
        "mixing": Method(
            mixing.mixing,
            "context mixing and arithmetic coding",
            Promise("predictive", judges.judge_round_trip),
            algorithm=Algorithm("Smoothers and predictors", [mixing.code_bytes, arithmetic.code_bit]),
        ),
        "context-tree": Method(
            contexts.context_tree,
            "the Bayesian average over trees of contexts",
            EVIDENCE,
            algorithm=Algorithm("Closed forms and exact draws", [contexts.predict_symbol]),
        ),
        "fixed-order": Method(
            contexts.fixed_order,
            "a Dirichlet model of each order",
            EVIDENCE,
            algorithm=Algorithm("Closed forms and exact draws", [contexts.fixed_order]),
        ),
    },
    log_likelihood=tallies.log_likelihood,
    examples={
        "space": Example(
            after_a_space,
            {
                "dirichlet": Method(
                    tallies.dirichlet,
                    "independent draws from the Dirichlet posterior",
                    algorithm=Algorithm("Closed forms and exact draws", [tallies.dirichlet]),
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
