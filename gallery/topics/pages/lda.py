"""The page of `lda`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import xlogy

from bayes_gallery.data.passages import passages
from bayes_gallery.inference.sampling import Sampling
from bayes_gallery.report import model_checks
from bayes_gallery.report.exhibits import GREY, PALETTE, Exhibit, canvas, exhibit, slider
from bayes_gallery.study import Fit, Study
from bayes_gallery.topics.shared import topic_models


def answer(study: Study) -> str:
    if full := study.examples.get("full"):
        shares, years = full.fits["gibbs"].pooled("doc_topic").mean(axis=0), passages()["year"].to_numpy()
        words = names(full.fits["gibbs"], 4)
        early, late = (words[shares[era].mean(axis=0).argmax()] for era in (years < 1850, years >= 2000))
        return (
            f"Of {len(words)} topics found without labels in the full corpus of {len(shares):,} passages, the largest"
            f" before 1850 is “{early}”, and the largest since 2000 is “{late}”."
        )
    table = topic_models.summary(study.default.tree).sort_values("share")
    return (
        f"The largest of {len(table)} topics, {table['share'].iloc[-1]:.0%} of a typical document, is"
        f" “{table['words'].iloc[-1]}”."
    )


def over_time(full: Study) -> Iterator[Exhibit]:
    fit = full.fits["gibbs"]
    table = topic_models.summary(fit.tree)
    by_decade = pd.DataFrame(fit.pooled("doc_topic").mean(axis=0)).groupby(passages()["year"] // 10 * 10).mean()
    order = (by_decade.T @ by_decade.index.to_numpy() / by_decade.sum()).sort_values().index
    figure, axes = canvas(height=5.2)
    cells = axes.pcolormesh(by_decade.index + 5, range(len(order)), 100 * by_decade[order].T, cmap="Blues", vmin=0)
    axes.set_yticks(range(len(order)), np.array(names(fit))[order], size="small")
    axes.set(xlabel="decade", ylim=(len(order) - 0.5, -0.5))
    figure.colorbar(cells, label="share of the decade's passages (%)", shrink=0.6)
    caption = (
        "Each row is a topic, named by the three words that most set it apart. The model was never told the dates."
        f" {' '.join(full.problem.notes)} The prior for this full corpus: {full.problem.prior}"
    )
    yield exhibit("Topics over time, in the full corpus", figure, caption)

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


def documents(study: Study) -> Iterator[Exhibit]:
    """Whole messages if the full corpus was fitted, and otherwise the study's own documents."""
    full = study.examples.get("full")
    fit = full.fits["gibbs"] if full else study.default
    tokens = pd.DataFrame(fit.pooled("doc_topic").mean(axis=0) * fit.problem.counts.sum(axis=1)[:, None])
    titles = passages()["president"] + ", " + passages()["year"].astype(str) if full else fit.problem.coords["document"]
    tokens = tokens.groupby(np.asarray(titles, dtype=str), sort=False).sum()
    tokens = tokens[tokens.sum(axis=1) > 0]
    shares = tokens.div(tokens.sum(axis=1), axis=0)
    leaders = ["; ".join(f"{title} ({x:.0%})" for title, x in shares[k].nlargest(2).items()) for k in shares]
    caption = "The two documents that give the largest share of their tokens to each topic."
    listed = pd.DataFrame({"topic": shares.columns, "words": names(fit), "documents": leaders})
    yield exhibit(f"Which documents have which topic, in {fit.problem.source}", listed, caption)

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
    yield exhibit(f"The documents nearest to {query}", pd.DataFrame(table), caption)


def triangles(study: Study) -> Exhibit:
    corners, rng = np.array([[0, 0], [1, 0], [0.5, 0.75**0.5]]), Sampling.seeded(study.default.seed).rng
    clouds = {f"Dirichlet({value:g})": rng.dirichlet(np.full(3, value), 280) for value in (0.1, 1.0, 10.0)}
    if study.problem.topics == 3:
        clouds["these documents"] = study.default.pooled("doc_topic").mean(axis=0)
    figure, row = canvas(1, len(clouds), height=2.0)
    for axes, (title, cloud) in zip(row, clouds.items(), strict=True):
        axes.fill(*corners.T, fill=False, color=GREY)
        axes.scatter(*(cloud @ corners).T, 7, PALETTE[title == "these documents"], alpha=0.6, linewidths=0)
        axes.set(title=title, aspect="equal")
        axes.set_axis_off()
    caption = "Each point is a blend of three topics, one at each corner. A small concentration favours the corners."
    return exhibit("The Dirichlet on its triangle", figure, caption)


def topics_and_documents(study: Study) -> Iterator[Exhibit]:
    fit, problem = study.default, study.problem
    caption = "Each topic's ten most probable words. Share is its part of a typical document."
    table = topic_models.summary(fit.tree)
    caption += " A stability far below 1 marks a blend of what different chains found." * ("stability" in table)
    yield exhibit("The topics", table.reset_index(), caption)
    shares, lines = fit.pooled("doc_topic").mean(axis=0), []
    for k, words in enumerate(names(fit)):
        for d in np.argsort(-shares[:, k] * (problem.counts.sum(axis=1) > 0))[:3]:
            line = {
                "topic": f"{k}: {words}",
                "document": str(problem.coords["document"][d]),
                "share": f"{shares[d, k]:.0%}",
            }
            lines.append(line | ({"it begins": problem.openings[d]} if problem.openings else {}))
    caption = "The three documents that give the largest share of their tokens to each topic."
    caption += " A topic is named by the words that most set it apart."
    yield exhibit("Each topic's most typical documents", pd.DataFrame(lines), caption)


def figures(study: Study) -> Iterator[Exhibit]:
    if full := study.examples.get("full"):
        yield from over_time(full)
    if not study.problem.featured:
        yield triangles(study)
        return
    yield from documents(study)
    caption = "Share is the topic's part of a typical document. These are the topics on which the verdict is given."
    table = topic_models.summary(study.default.tree).reset_index()
    yield exhibit(f"The topics of {study.problem.source}", table, caption)
    yield triangles(study)


def checks(study: Study) -> Iterator[Exhibit]:
    """Real words come in bursts, which shows as more cells at 0 and at large counts than the model expects."""
    if topic_models.too_large(study.problem):
        return  # its chains do not mix, and every cell of its matrix would be simulated
    counts, draws = study.problem.counts.toarray(), model_checks.some_draws(study.default.aligned)
    rng, (documents, words) = np.random.default_rng(0), np.repeat(np.nonzero(counts), counts[counts > 0], axis=1)
    replicates = rng.multinomial(counts.sum(axis=1), draws["doc_topic"][::10] @ draws["topic_word"][::10])
    observed = {"times that a word occurs in a document": counts.ravel()}
    yield model_checks.predictive_exhibit(observed, lambda _: replicates.reshape(len(replicates), -1))
    tokens = model_checks.some_rows(words.size)
    terms = np.einsum("stk,skt->st", draws["doc_topic"][:, documents[tokens]], draws["topic_word"][..., words[tokens]])
    word, document = study.problem.coords["word"], study.problem.coords["document"]
    yield model_checks.loo_exhibit(
        np.log(terms), words.size, "token", lambda i: f"{word[words[tokens[i]]]} in {document[documents[tokens[i]]]}"
    )


def names(fit: Fit, count: int = 3) -> list[str]:
    """Each topic by the words that most set it apart: the largest terms of its divergence from the average topic."""
    topic_word, words = fit.pooled("topic_word").mean(axis=0), np.asarray(fit.problem.coords["word"])
    telling = xlogy(topic_word, topic_word / topic_word.mean(axis=0).clip(1e-300))
    return [", ".join(map(str, words[np.argsort(-row)[:count]])) for row in telling]
