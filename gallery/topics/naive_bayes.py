"""Naive Bayes takes a message for a bag of words, each drawn on its own from its class's vocabulary. That is plainly
false, and works well. Fitting is counting, and each word of a new message adds its own amount to the log odds, so every
decision can be read off word by word.

A word that a class has never used would rule that class out for ever. A Dirichlet prior prevents it by adding a little
to every count, and predictions use the posterior mean. The classes' own probabilities are their shares of the messages.

Because the evidence just adds up, related words count twice and the probabilities are too extreme; and anyone who knows
the innocent words can add them until a message passes. The posterior has too many dimensions for PyMC, so the verdict
is on the commonest words with the rest merged, which is an exact marginal of the whole.
"""

import json
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayes_gallery.algorithms import Algorithm
from bayes_gallery.data.problems.corpus import read_new_counts
from bayes_gallery.data.problems.messages import Messages, read_messages
from bayes_gallery.data.readers.tables import Reading
from bayes_gallery.data.recipe import Recipe
from bayes_gallery.inference import naive_bayes, tallies
from bayes_gallery.topic import Method, Promise, Topic, from_models
from bayes_gallery.topics.judges import naive_bayes as judges
from bayes_gallery.topics.pages import naive_bayes as page


def load(
    data: Any = None, text: str | None = None, label: Any = None, smoothing: float = 1.0, sheet: str | None = None
) -> Messages:
    """
    data: a table of messages, or from Python a matrix of counts; the default is text messages, spam or not
    text: the column that holds the messages
    label: the column of their classes, or C(column) to take them as typed; with a matrix, the classes themselves
    smoothing: the Dirichlet's concentration, added to every count; the default is 1
    sheet: which sheet of a workbook to read
    """
    if data is None:
        problem = read_messages("sms", text or "text", label, smoothing)
        masks = "Phone numbers and addresses are masked by words such as 'phonenumber', which count like any other."
        return replace(problem.as_featured(), notes=(*problem.notes, masks, *problem.notices), notices=())
    return read_messages(data, text, label, smoothing, sheet)


def _classifier(recipe: Recipe) -> naive_bayes.Classifier:
    """The class totals are the whole posterior, so a saved fit carries them, whatever its method."""
    return naive_bayes.from_totals(np.array(recipe["sizes"]), np.array(recipe["totals"]), recipe["smoothing"])


def predict(posterior: xr.Dataset, recipe: Recipe, data: Any, interval: float, reading: Reading) -> pd.DataFrame:
    """A column for each class, named after it, with its probability. Words that the fit never saw are passed over."""
    counts, documents = read_new_counts(data, recipe["words"], recipe, [recipe["label"]], reading.sheet)
    blank = np.array([not text.strip() for text in documents.texts] or [False] * counts.shape[0], dtype=bool)
    index = pd.Index(documents.labels, name="document", tupleize_cols=False)
    probability = np.where(blank[:, None], np.nan, naive_bayes.probabilities(_classifier(recipe), counts))
    table = pd.DataFrame(probability, index, recipe["classes"])
    return table.assign(not_scored=np.where(blank, "it has no text", ""))


def summary(fit: xr.DataTree) -> pd.DataFrame:
    """For each class, its size and the words that most favour it over its nearest rival."""
    recipe = json.loads(fit.attrs["recipe"])
    log_word, words = _classifier(recipe).log_word, np.array(recipe["words"])
    leads = [own - np.delete(log_word, k, axis=0).max(axis=0) for k, own in enumerate(log_word)]
    table = {
        "messages": recipe["sizes"],
        "words": np.sum(recipe["totals"], axis=1),
        "most telling": [" ".join(words[np.argsort(-lead, kind="stable")[:10]]) for lead in leads],
    }
    return pd.DataFrame(table, index=recipe["classes"])


DIRICHLET = Algorithm(
    "Closed forms and exact draws",
    [tallies.dirichlet],
    [r"\theta_c \mid n \sim \mathrm{Dirichlet}(\alpha + n_c) \qquad \text{merged categories add their } \alpha"],
)
COUNTS = Algorithm(
    "Closed forms and exact draws",
    [naive_bayes.fit_counts, naive_bayes.from_totals],
    [
        r"\hat\theta_{cw} = \frac{n_{cw} + \alpha}{\sum_v n_{cv} + V \alpha} \qquad"
        r" \pi_c = \text{the share of messages in } c",
        r"p(c \mid \text{message}) \propto \pi_c \prod_{w \in \text{message}} \hat\theta_{cw}",
    ],
)
topic = Topic(
    name="naive-bayes",
    title="Naive Bayes",
    question="Can counting words tell spam from a real message?",
    order=23,
    story=__doc__,
    mathematics=[
        r"\theta_c \sim \mathrm{Dirichlet}(\alpha) \qquad"
        r" \text{word} \mid \text{class } c \sim \mathrm{Categorical}(\theta_c)",
        r"\theta = \text{probability} \qquad \alpha = \text{smoothing} \qquad V = \text{distinct words} \qquad"
        r" n_{cw} = \text{uses of word } w \text{ in class } c",
    ],
    load=load,
    model=from_models("tallies"),
    methods={
        "dirichlet": Method(tallies.dirichlet, "independent draws from the Dirichlet posterior", algorithm=DIRICHLET),
        "counts": Method(
            naive_bayes.posterior_mean,
            "the posterior mean, by counting",
            Promise("known", judges.judge_counts),
            algorithm=COUNTS,
        ),
    },
    steps=[naive_bayes.probabilities],
    log_likelihood=tallies.log_likelihood,
    answer=page.answer,
    figures=page.figures,
    checks=page.checks,
    summary=summary,
    predict=predict,
)

if __name__ == "__main__":
    from bayes_gallery.cli import run_topic

    run_topic(topic.name)
