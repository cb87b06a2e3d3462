"""Latent Dirichlet allocation explains each document as a blend of a few topics, each a distribution over words.
Collapsed Gibbs sampling moves one word at a time to a topic that suits both the word and its document. Variational EM
does the same with expected counts, and is deterministic but too sure of itself.

On a real corpus the posterior has many modes, even after relabelling, and no sampler visits them all. So the verdict is
given on a corpus small enough for PyMC, and a large one is judged by how well it predicts held-out words, and by which
topics recur from chain to chain. Because PyMC is slow here, the tolerance is 0.2 posterior sd and not the usual 0.1.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from bayes_gallery.agreement.promises import variational
from bayes_gallery.agreement.relabel import Labels
from bayes_gallery.data.corpus import Corpus, read_corpus
from bayes_gallery.data.text import Documents, read_documents
from bayes_gallery.inference import lda
from bayes_gallery.inference.lda_lockstep import lockstep, lockstep_sweep
from bayes_gallery.inference.lda_variational import variational_em
from bayes_gallery.inference.numerics import draw_dirichlet
from bayes_gallery.inference.sampling import Sampling
from bayes_gallery.report.exhibits import GREY, PALETTE, Exhibit, canvas, exhibit, slider
from bayes_gallery.result import Study
from bayes_gallery.topic import Example, Method, Ranged, Topic, from_models
from bayes_gallery.topics import _topic_models
from bayes_gallery.topics._topic_models import PREDICTIVE

QUESTION = "What have American presidents talked about, and when?"
PASSAGE_WORDS = 150


def load(
    data: Any = None,
    topics: int | str | None = None,
    alpha: float | None = None,
    eta: float | None = None,
    text: str | None = None,
    stop_words: Any = "english",
    vocabulary: int = 20_000,
) -> Corpus:
    """
    data: a folder of files, a file with one document a line, or a table; the default is a small bundled corpus
    topics: how many (10; 3 on the default corpus), or a range such as 5-40 to rank by held-out likelihood
    alpha: the Dirichlet concentration of a document's topics; the default is 3 / topics, at most 1
    eta: the Dirichlet concentration of a topic's words; the default is 100 / words, at most 1
    text: the column that holds the documents, if the data is a table
    stop_words: 'english', 'none', or a file of words to leave out
    vocabulary: keep at most this many of the commonest words
    """
    source, usual = ("state-of-the-union-small", 3) if data is None else (data, 10)
    problem = read_corpus(source, text, usual if topics is None else topics, alpha, eta, stop_words, vocabulary)
    return replace(problem, question=QUESTION if data is None else f"What are the documents of {problem.source} about?")


@cache
def passages() -> pd.DataFrame:
    """Every message, cut at the ends of paragraphs into passages of at least PASSAGE_WORDS words."""
    messages = read_documents("state-of-the-union", "text").table
    assert messages is not None
    rows = []
    for year, president, text in messages.frame.itertuples(index=False):
        passage = ""
        for paragraph in text.split("\n"):
            passage += paragraph + " "
            if passage.count(" ") >= PASSAGE_WORDS:
                rows.append((int(year), president, passage))
                passage = ""
    return pd.DataFrame(rows, columns=["year", "president", "text"])


def full_corpus() -> Corpus:
    documents = Documents(list(passages()["text"]), list(passages().index), "every State of the Union message")
    problem = load(documents, topics=20, vocabulary=5_000).split(np.random.default_rng(0))
    return replace(problem, question=f"On the full corpus: {problem.counts.sum():,} tokens, with a tenth more held out")


def answer(study: Study) -> str:
    if full := study.examples.get("full"):
        shares, years = full.fits["gibbs"].pooled("doc_topic").mean(axis=0), passages()["year"].to_numpy()
        words = _topic_models.names(full.fits["gibbs"], 4)
        early, late = (words[shares[era].mean(axis=0).argmax()] for era in (years < 1850, years >= 2000))
        return (
            f"Of {len(words)} topics found without labels, the largest before 1850 is “{early}”, and the largest since"
            f" 2000 is “{late}”."
        )
    table = _topic_models.summary(study.default.tree).sort_values("share")
    return (
        f"The largest of {len(table)} topics, {table['share'].iloc[-1]:.0%} of a typical document, is"
        f" “{table['words'].iloc[-1]}”."
    )


def over_time(full: Study) -> Iterator[Exhibit]:
    fit = full.fits["gibbs"]
    table = _topic_models.summary(fit.tree)
    by_decade = pd.DataFrame(fit.pooled("doc_topic").mean(axis=0)).groupby(passages()["year"] // 10 * 10).mean()
    order = (by_decade.T @ by_decade.index.to_numpy() / by_decade.sum()).sort_values().index
    figure, axes = canvas(height=5.2)
    cells = axes.pcolormesh(by_decade.index + 5, range(len(order)), 100 * by_decade[order].T, cmap="Blues", vmin=0)
    axes.set_yticks(range(len(order)), np.array(_topic_models.names(fit))[order], size="small")
    axes.set(xlabel="decade", ylim=(len(order) - 0.5, -0.5))
    figure.colorbar(cells, label="share of the decade's passages (%)", shrink=0.6)
    yield exhibit(
        "Topics over time",
        figure,
        "Each row is a topic, named by the three words that most set it apart. The model was never told the dates.",
    )

    def frame(k: int) -> Any:
        probability = fit.pooled("topic_word")[:, k].mean(axis=0)
        top = np.argsort(-probability)[:10]
        figure, (left, right) = canvas(1, 2, height=3.0, width_ratios=[2, 3])
        left.barh([full.problem.coords["word"][j] for j in top[::-1]], 100 * probability[top[::-1]], color=PALETTE[0])
        left.set_xlabel("share of the topic (%)")
        right.fill_between(by_decade.index + 5, 100 * by_decade[k], color=PALETTE[0], alpha=0.5, linewidth=0)
        right.set(xlabel="decade", ylabel="share of passages (%)", ylim=(0, 105 * by_decade.max().max()))
        return figure

    frames = ((f"{k} (stability {table['stability'][k]:.2f})", frame(k)) for k in order)
    caption = (
        "Stability is the cosine between two chains' versions of a topic. One far below 1 is a blend of what different"
        " chains found."
    )
    yield slider("One topic at a time", "Topic", frames, caption)


def nearest(study: Study) -> Exhibit:
    """Whole messages if the full corpus was fitted, and otherwise the study's own documents."""
    full = study.examples.get("full")
    fit = full.fits["gibbs"] if full else study.default
    tokens = pd.DataFrame(
        fit.pooled("doc_topic").mean(axis=0) * (study if full is None else full).problem.counts.sum(axis=1)[:, None]
    )
    names = (
        passages()["president"] + ", " + passages()["year"].astype(str)
        if full
        else fit.problem.coords["document"].astype(str)
    )
    tokens = tokens.groupby(np.asarray(names), sort=False).sum()
    tokens = tokens[tokens.sum(axis=1) > 0]
    query = "Franklin D. Roosevelt, 1943" if full else tokens.index[0]
    directions, others = tokens.div(np.linalg.norm(tokens, axis=1), axis=0), tokens.index != query
    cosine = (1 - directions[others] @ directions.loc[query]).nsmallest(5)
    euclidean = (((tokens[others] - tokens.loc[query]) ** 2).sum(axis=1) ** 0.5).nsmallest(5)
    table = {
        "by cosine": cosine.index,
        "1 − cosine": cosine.round(3).values,
        "by Euclidean distance": euclidean.index,
        "tokens apart": euclidean.round().values,
    }
    caption = (
        "Each document is its number of tokens in each topic. Cosine distance sees only the blend; Euclidean distance"
        " also wants a similar length."
    )
    return exhibit(f"The documents nearest to {query}", pd.DataFrame(table), caption)


def triangles(study: Study) -> Exhibit:
    corners, rng = np.array([[0, 0], [1, 0], [0.5, 0.75**0.5]]), Sampling.seeded(study.default.seed).rng
    clouds = {f"Dirichlet({value:g})": np.empty((280, 3)) for value in (0.1, 1.0, 10.0)}
    for value, cloud in zip((0.1, 1.0, 10.0), clouds.values(), strict=True):
        for point in cloud:
            draw_dirichlet(np.full(3, value), rng, point)
    if study.problem.topics == 3:
        clouds["these documents"] = study.default.pooled("doc_topic").mean(axis=0)
    figure, row = canvas(1, len(clouds), height=2.0)
    for axes, (title, cloud) in zip(row, clouds.items(), strict=True):
        axes.fill(*corners.T, fill=False, color=GREY)
        axes.scatter(*(cloud @ corners).T, 7, PALETTE[title == "these documents"], alpha=0.6, linewidths=0)
        axes.set(title=title, aspect="equal")
        axes.set_axis_off()
    caption = (
        "Each point is a blend of three topics, and each corner one pure topic. A small concentration favours the"
        " corners."
    )
    return exhibit("The Dirichlet on its triangle", figure, caption)


def figures(study: Study) -> Iterator[Exhibit]:
    if full := study.examples.get("full"):
        yield from over_time(full)
    caption = "Share is the topic's part of a typical document. These are the topics on which the verdict is given."
    yield exhibit(
        f"The topics of {study.problem.source}", _topic_models.summary(study.default.tree).reset_index(), caption
    )
    yield nearest(study)
    yield triangles(study)


def tiny_corpus() -> Corpus:
    return load(np.full((3, 4), 3), topics=2)


topic = Topic(
    name="lda",
    title="Latent Dirichlet allocation",
    question=QUESTION,
    order=4,
    story=__doc__,
    mathematics=[
        (
            r"\boldsymbol{\phi}_k \sim \mathrm{Dirichlet}(\eta) \qquad \boldsymbol{\theta}_d \sim"
            r" \mathrm{Dirichlet}(\alpha)"
        ),
        (
            r"z_{di} \sim \mathrm{Categorical}(\boldsymbol{\theta}_d) \qquad w_{di} \sim"
            r" \mathrm{Categorical}(\boldsymbol{\phi}_{z_{di}})"
        ),
        r"p(z_{di} = k \mid \mathrm{the\ rest}) \propto (n_{dk} + \alpha)\, \frac{n_{wk} + \eta}{n_k + V \eta}",
    ],
    load=load,
    model=from_models("lda"),
    methods={
        "lockstep": Method(lockstep, "collapsed Gibbs on 64 replicas at once, for a small corpus"),
        "gibbs": Method(lda.gibbs, "collapsed Gibbs sampling"),
        "variational": Method(
            variational_em, "variational EM", variational(from_models("lda", "bound"), "gamma", "lambda")
        ),
    },
    steps=[lockstep_sweep, lda.gibbs_sweep],
    tolerance=0.2,
    log_likelihood=lda.log_likelihood,
    labels=Labels("topic", lambda values: np.sqrt(values["topic_word"], dtype=np.float32)),
    length=_topic_models.length,
    too_large=_topic_models.too_large,
    examples={
        "full": Example(
            full_corpus,
            {
                "gibbs": Method(lda.gibbs, "collapsed Gibbs sampling", PREDICTIVE),
                "variational": Method(variational_em, "variational EM", PREDICTIVE),
            },
        )
    },
    answer=answer,
    figures=figures,
    checks=_topic_models.checks,
    settled=_topic_models.settled,
    summary=_topic_models.summary,
    predict=_topic_models.predict,
    ranged=Ranged("topics", _topic_models.held_out_score, "the likelihood of held-out tokens"),
    for_calibration=tiny_corpus,
)

if __name__ == "__main__":
    from bayes_gallery.cli import run_topic

    run_topic(topic.name)
