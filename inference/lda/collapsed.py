"""Latent Dirichlet allocation by collapsed Gibbs sampling (Griffiths and Steyvers, 2004)."""

import itertools
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy import sparse
from scipy.special import gammaln

from bayes_gallery.data.problem import Values
from bayes_gallery.data.problems.corpus import Corpus
from bayes_gallery.inference.compiled import kernel
from bayes_gallery.inference.kernels.topic_counts import (
    Counts,
    Tokens,
    add_token,
    blank_document,
    count_tokens,
    document_counts,
    draw_topic,
    enter_document,
    remove_token,
    word_counts,
)
from bayes_gallery.inference.kernels.vectors import dot
from bayes_gallery.inference.numerics import draw_dirichlet
from bayes_gallery.inference.sampling import Estimate, Sampling


@kernel
def gibbs_sweep(tokens: Tokens, n: Counts, alpha: float, eta: float, rng: Generator) -> None:
    """Redraw each token's topic from p(k | the rest) ∝ (n_dk + alpha) (n_wk + eta) / (n_k + V eta).

    With doc_topic (θ) and topic_word (φ) integrated out, all that is left is each token's topic, z. Leaving this token
    out, n_dk counts the tokens of its document d that are in topic k, n_wk those of its word w, and n_k all of them.
    V is the number of words in the vocabulary. A chain starts from topics that are drawn uniformly.

    A first implementation needs only dense tables of those counts, and a cumulative sum in `draw_topic`. Ours keeps
    the same counts in sparse lists.
    """
    starts, word, topic = tokens
    document = blank_document(n.total.size, alpha, eta)
    for d in range(starts.size - 1):
        enter_document(n, document, topic[starts[d] : starts[d + 1]])
        for i in range(starts[d], starts[d + 1]):
            remove_token(n, document, topic[i])
            topic[i] = draw_topic(n, document, word[i], rng.random())
            add_token(n, document, word[i], topic[i])


@kernel
def draw_dirichlets(prior: float, counts: np.ndarray, rng: Generator, out: np.ndarray) -> None:
    """out[row] ~ Dirichlet(prior + counts[row]). If `out` has more rows, those of `counts` are repeated."""
    concentration = np.empty(out.shape[1])
    for row in range(len(out)):
        of_row = counts[row % len(counts)]
        for j in range(of_row.size):
            concentration[j] = prior + of_row[j]
        draw_dirichlet(concentration, rng, out[row])


@kernel
def draw_parameters(
    tokens: Tokens, n: Counts, alpha: float, eta: float, rng: Generator, topic_word: np.ndarray, doc_topic: np.ndarray
) -> None:
    """topic_word[k] | assignments ~ Dirichlet(eta + n_wk), and doc_topic[d] | assignments ~ Dirichlet(alpha + n_dk)."""
    draw_dirichlets(eta, word_counts(n), rng, topic_word)
    draw_dirichlets(alpha, document_counts(tokens, n.total.size), rng, doc_topic)


@kernel
def gibbs_sweeps(
    tokens: Tokens, n: Counts, alpha: float, eta: float, first: int, last: int, thin: int, rng: Generator,
    topic_word: np.ndarray, doc_topic: np.ndarray,
) -> None:  # fmt: skip
    """Sweeps `first` to `last`. Those below zero are warm-up; after them, every `thin`-th gives a draw."""
    for sweep in range(first, last):
        gibbs_sweep(tokens, n, alpha, eta, rng)
        if sweep >= 0 and (sweep + 1) % thin == 0:
            draw_parameters(tokens, n, alpha, eta, rng, topic_word[sweep // thin], doc_topic[sweep // thin])


def random_start(problem: Corpus, rng: Generator) -> tuple[Tokens, Counts]:
    counts = problem.counts
    word = np.repeat(counts.indices, counts.data).astype(np.uint32)
    starts = np.append(0, np.cumsum(counts.sum(axis=1))).astype(np.uint64)
    tokens = Tokens(starts, word, rng.integers(problem.topics, size=word.size, dtype=np.uint16))
    return tokens, count_tokens(tokens, counts.shape[1], problem.topics)


def log_joint(problem: Corpus, tokens: Tokens, n: Counts) -> float:
    """log p(words, assignments), up to a constant: a Dirichlet-multinomial for each topic and for each document."""
    total = -gammaln(n.total + n.used.size * problem.eta).sum()
    for counts, prior in ((n.counts, problem.eta), (document_counts(tokens, problem.topics), problem.alpha)):
        cells = np.bincount(counts[counts > 0].astype(int))  # how many cells hold each count
        total += cells @ (gammaln(np.arange(cells.size) + prior) - gammaln(prior))
    return float(total)


def run_sweeps(
    problem: Corpus, tokens: Tokens, n: Counts, rng: Generator, sampling: Sampling, tune: int, *kept: np.ndarray
) -> np.ndarray:
    """Warm up, and fill any `kept` (topic_word and doc_topic). Returns log p a token at each eighth of the way."""
    topic_word, doc_topic = kept or np.empty((2, 0, 0, 0))
    thin = sampling.thin or 10
    total, climb = tune + len(topic_word) * thin, []
    for start, stop in itertools.pairwise(np.linspace(0, total, 9).astype(int)):
        for sweeps in replace(sampling, report=lambda _: None).batches(stop - start):
            first, last = start + sweeps.start - tune, start + sweeps.stop - tune
            gibbs_sweeps(tokens, n, problem.alpha, problem.eta, first, last, thin, rng, topic_word, doc_topic)
            sampling.report((last + tune) / total)
        climb.append(log_joint(problem, tokens, n) / tokens.word.size)
    return np.array(climb)


def gibbs(problem: Corpus, sampling: Sampling) -> Estimate:
    (documents, words), shape = problem.counts.shape, (len(sampling.rngs), sampling.draws)
    topic_word = np.empty((*shape, problem.topics, words))  # filled in place, because it can be large
    doc_topic = np.empty((*shape, documents, problem.topics))

    def chain(rng: Generator, *kept: np.ndarray) -> np.ndarray:
        return run_sweeps(problem, *random_start(problem, rng), rng, sampling, sampling.tune_or(500), *kept)

    climbs = np.array(list(sampling.map(chain, sampling.rngs, topic_word, doc_topic)))
    return Estimate({"topic_word": topic_word, "doc_topic": doc_topic}, details={"climb": climbs})


@kernel
def _cell_probabilities(starts: np.ndarray, words: np.ndarray, theta: np.ndarray, word_topic: np.ndarray) -> np.ndarray:
    probability = np.empty(words.size)
    for d in range(len(theta)):
        for cell in range(starts[d], starts[d + 1]):
            probability[cell] = dot(theta[d], word_topic[words[cell]])
    return probability


def cell_probabilities(counts: sparse.csr_array, doc_topic: np.ndarray, topic_word: np.ndarray) -> np.ndarray:
    """(doc_topic @ topic_word)[d, w], at the cells of `counts` that are not zero."""
    starts, words = counts.indptr.astype(np.uint64), counts.indices.astype(np.uint32)
    return _cell_probabilities(starts, words, np.array(doc_topic, order="C"), np.array(topic_word.T, order="C"))


def log_likelihood(problem: Corpus, values: Values) -> np.ndarray:
    """Σ counts · log(doc_topic @ topic_word), which leaves out the multinomial coefficients."""
    totals = np.empty(values["doc_topic"].shape[:-2])
    for at in np.ndindex(totals.shape):
        probability = cell_probabilities(problem.counts, values["doc_topic"][at], values["topic_word"][at])
        totals[at] = problem.counts.data @ np.log(probability)
    return totals


def held_out_likelihood(held_out: sparse.csr_array, values: Values) -> np.ndarray:
    """The log of each held-out cell's predictive probability, averaged over the draws, to be weighted by its count."""
    draws = list(np.ndindex(values["doc_topic"].shape[:-2]))
    total = sum(cell_probabilities(held_out, values["doc_topic"][at], values["topic_word"][at]) for at in draws)
    return np.asarray(np.log(total / len(draws)))
