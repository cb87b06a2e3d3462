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
OWN = r"p_c(s) = \frac{n_{cs} + \alpha}{n_c + A \alpha} \qquad n_c = \sum_s n_{cs}"
MIXING = Algorithm(
    "Smoothers and predictors",
    [mixing.code_bytes, mixing.predict_bit, mixing.learn_bit, arithmetic.code_bit],
    [
        r"x_c = \log \frac{\mathrm{ones}_c + 0.3}{\mathrm{zeros}_c + 0.3} \qquad"
        r" p = \frac{1}{1 + \exp(-\sum_c w_c x_c)}",
        r"w_c \leftarrow w_c + \mathrm{rate} \cdot (\mathrm{bit} - p)\, x_c",
        r"\mathrm{cut} = \mathrm{low} + p\, (\mathrm{high} - \mathrm{low}) \qquad"
        r" \text{a 1 keeps what is below the cut}",
    ],
)
CONTEXT_TREE = Algorithm(
    "Closed forms and exact draws",
    [contexts.predict_symbol, contexts.read_symbols],
    [
        OWN,
        r"\bar{p}_c(s) = \frac{o_c\, p_c(s) + \bar{p}_{c'}(s)}{o_c + 1} \qquad"
        r" o_c \leftarrow o_c\, \frac{p_c(s)}{\bar{p}_{c'}(s)}",
        r"c' = c \text{ with one earlier symbol} \qquad o_c = \text{odds that } c \text{ does not split}",
        r"\bar{p}_c = p_c \text{ at the longest context} \qquad \text{predict by } \bar{p} \text{ at the empty one}",
    ],
)
FIXED_ORDER = Algorithm(
    "Closed forms and exact draws",
    [contexts.predict_symbol, contexts.read_symbols, contexts.fixed_order],
    [OWN, r"c = \text{the last } k \text{ symbols} \qquad n_{cs} \leftarrow n_{cs} + 1"],
)
DIRICHLET = Algorithm(
    "Closed forms and exact draws",
    [tallies.dirichlet],
    [r"\theta_c \mid n \sim \mathrm{Dirichlet}((\alpha + n_{cs})_{s=1}^{A})"],
)

topic = Topic(
    name="prediction",
    title="Prediction and compression",
    question="How many bits does it take to write down Pride and Prejudice?",
    order=24,
    story=__doc__,
    mathematics=[
        r"\theta_c \sim \mathrm{Dirichlet}(\alpha) \qquad s \mid \text{context } c \sim \mathrm{Categorical}(\theta_c)",
        r"\text{bits} = -\sum_t \log_2 p(s_t \mid s_1, \ldots, s_{t-1})",
        r"\alpha = \text{smoothing} \qquad A = \text{distinct symbols} \qquad"
        r" n_{cs} = \text{times that } s \text{ has followed } c",
    ],
    load=load,
    model=from_models("tallies"),
    methods={
        "mixing": Method(
            mixing.mixing,
            "context mixing and arithmetic coding",
            Promise("predictive", judges.judge_round_trip),
            algorithm=MIXING,
        ),
        "context-tree": Method(
            contexts.context_tree, "the Bayesian average over trees of contexts", EVIDENCE, algorithm=CONTEXT_TREE
        ),
        "fixed-order": Method(contexts.fixed_order, "a Dirichlet model of each order", EVIDENCE, algorithm=FIXED_ORDER),
    },
    log_likelihood=tallies.log_likelihood,
    examples={
        "space": Example(
            after_a_space,
            {
                "dirichlet": Method(
                    tallies.dirichlet, "independent draws from the Dirichlet posterior", algorithm=DIRICHLET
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
