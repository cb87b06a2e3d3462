"""Run, summarise and use a topic model, even one that is too large for its chains to mix."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.problem import Values
from bayes_gallery.data.problems.corpus import Corpus, openings, read_new_counts
from bayes_gallery.data.readers.tables import Reading
from bayes_gallery.data.recipe import Recipe
from bayes_gallery.engine.saved_fits import arranged
from bayes_gallery.inference.lda import collapsed
from bayes_gallery.inference.lda.variational import update_documents
from bayes_gallery.report import model_checks
from bayes_gallery.study import Fit
from bayes_gallery.topic import Length

SAME_TOPIC = 0.8  # the cosine between two chains' versions of a topic
LEVEL = 0.01  # nats a token, over the last quarter of a run
KEPT_NUMBERS = 2**20  # for each chain of a large corpus
MANY_MODES = 2e5  # the `work` beyond which no chain visits them all
MOST_FOR_PYMC = 1_500  # parameters


def never_mixes(problem: Corpus) -> bool:
    return problem.work > MANY_MODES


def length(problem: Corpus) -> Length:
    if not never_mixes(problem):
        return Length(2_560, tune=500, thin=10)
    draws = int(np.clip(KEPT_NUMBERS // (sum(problem.counts.shape) * problem.topics), 1, 100))
    return Length(draws, chains=2, tune=300, thin=max(2, 40 // draws), most_draws=draws)


def too_large(problem: Corpus) -> str:
    if (parameters := sum(problem.counts.shape) * problem.topics) <= MOST_FOR_PYMC:
        return ""
    words = MOST_FOR_PYMC // problem.topics - problem.counts.shape[0]
    smaller = f"--vocabulary {words}, or fewer topics," if words >= problem.topics else "fewer documents or topics"
    return (
        f"this model has {parameters:,} parameters, too large for PyMC to check (the limit is {MOST_FOR_PYMC:,}); use"
        f" `fit` for the topics, and `run` with {smaller} for a verdict"
    )


def tokens_explained(values: Values) -> np.ndarray:
    """What tells topics apart: the share of the tokens that each explains, by word and by document.

    Square roots make the distance Hellinger's, so a common word does not drown the rest. Words alone would not do,
    because the prior hides a small topic's words, while the documents that use it still show.
    """
    by_document = values["doc_topic"].swapaxes(2, 3).astype(np.float32) / values["doc_topic"].shape[2]
    by_word = np.multiply(by_document.sum(axis=3, keepdims=True), values["topic_word"], dtype=np.float32)
    shares = np.concatenate([by_word, by_document], axis=3)
    return np.asarray(np.sqrt(shares, out=shares))


def stability(topic_word: np.ndarray) -> np.ndarray:
    """For each topic, the smallest cosine between two chains' versions of it. Draws must have been relabelled."""
    by_chain = topic_word.mean(axis=1)
    by_chain /= np.linalg.norm(by_chain, axis=-1, keepdims=True)
    return np.asarray(np.einsum("akw,bkw->kab", by_chain, by_chain).min(axis=(1, 2)))


def settled(problem: Corpus, fit: Fit) -> str:
    climb = fit.estimate.details.get("climb")
    if climb is None or not np.mean(climb[:, -1] - climb[:, -3]) < LEVEL + 3 * np.diff(climb[:, -4:], 2).std():
        return ""
    if fit.shape[0] < 2:
        return "The chain has levelled off in one mode of many. Run two chains to see which topics recur."
    recurring = int((stability(fit.aligned["topic_word"]) >= SAME_TOPIC).sum())
    return (
        f"The chains levelled off in different modes, as is usual for LDA: {recurring} of {problem.topics} topics recur"
        " in every chain. Trust those. The draws are not the whole posterior, so intervals from them are too narrow."
    )


def held_out_score(problem: Corpus, sample: Callable[[Corpus], Values]) -> tuple[np.ndarray, np.ndarray]:
    training = problem.split(np.random.default_rng(0))
    assert training.held_out is not None
    if not training.held_out.nnz:
        raise InputError("the corpus is too small to hold any tokens out; give one number of topics")
    return collapsed.held_out_likelihood(training.held_out, sample(training)), training.held_out.data.astype(float)


def summary(fit: xr.DataTree) -> pd.DataFrame:
    topic_word, words = fit.posterior["topic_word"].values, fit.posterior["word"].values
    top = np.argsort(-topic_word.mean(axis=(0, 1)), axis=1, kind="stable")[:, :10]
    table = pd.DataFrame({"share": fit.posterior["doc_topic"].values.mean(axis=(0, 1, 2)).round(3)})
    if len(topic_word) > 1 and fit.attrs["promise"] != "approximate":
        table["stability"] = stability(topic_word).round(2)
    return table.assign(words=[" ".join(map(str, words[row])) for row in top]).rename_axis("topic")


def predict(posterior: xr.Dataset, recipe: Recipe, data: Any, interval: float, reading: Reading) -> pd.DataFrame:
    """Each new document's topic shares, by the variational E-step with the topics fixed at their posterior mean."""
    posterior = arranged(posterior, topic=None, word=None)
    if not np.allclose(posterior["topic_word"].isel(chain=0, draw=0).sum("word"), 1, atol=1e-3):
        raise InputError("this fit has lost some of its words, so it cannot predict")
    if posterior["word"].dtype.kind in "iu":  # the columns of a matrix
        posterior = posterior.sortby("word")
    counts, documents = read_new_counts(data, list(posterior["word"].values), recipe, sheet=reading.sheet)
    labels = documents.labels
    topic_word = model_checks.some_draws({"": posterior["topic_word"].values})[""].mean(axis=0)
    gamma = update_documents(counts, np.ones((len(labels), len(topic_word))), topic_word, recipe["alpha"], 60)
    empty = counts.sum(axis=1) == 0
    shares = np.where(empty[:, None], np.nan, gamma / gamma.sum(axis=1, keepdims=True))
    table = pd.DataFrame(
        shares,
        pd.Index(labels, name="document", tupleize_cols=False),
        [f"topic_{k}" for k in posterior["topic"].values],
    )
    return table.assign(not_scored=np.where(empty, "none of its words is in the vocabulary", ""))


def read_again(fit: xr.DataTree, options: dict[str, Any], recipe: Recipe, data: Any, reading: Reading) -> Corpus:
    """The documents, counted in the fit's own vocabulary."""
    coords = {axis: fit.posterior[axis].values for axis in ("topic", "word", "document")}
    counts, documents = read_new_counts(data, list(coords["word"]), recipe, sheet=reading.sheet)
    return Corpus(
        counts=counts,
        topics=coords["topic"].size,
        alpha=recipe["alpha"],
        eta=options["eta"],
        openings=openings(documents),
        source=documents.name,
        credit=documents.credit,
        question=f"What is {documents.name} about?",
        notes=(
            f"Used {counts.shape[0]:,} documents of {documents.name}:"
            f" {counts.sum():,} tokens of {counts.shape[1]:,} words.",
        ),
        prior=str(fit.attrs["prior"]),
        dims={"topic_word": ("topic", "word"), "doc_topic": ("document", "topic")},
        coords=coords,
    )
