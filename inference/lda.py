"""Latent Dirichlet allocation by collapsed Gibbs sampling (Griffiths and Steyvers, 2004).

With doc_topic and topic_word integrated out, a token of word w in document d takes topic k with probability

    ∝ (n_dk + alpha) / (n_k + V eta) · (n_wk + eta)  =  affinity_k · n_wk  +  affinity_k · eta,

where the counts leave that token out. A word uses few topics, so the first part is a short sum over that word's own
list. The second needs only a running total, and is seldom chosen (Yao, Mimno and McCallum, 2009). A common word uses
many topics, and there a sum over them all is quicker, for it runs in vector instructions.
"""

import itertools
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import sparse
from scipy.special import gammaln

from bayes_gallery.data.corpus import Corpus
from bayes_gallery.data.problem import Values
from bayes_gallery.inference.compiled import kernel, vector_kernel
from bayes_gallery.inference.numerics import draw_dirichlet
from bayes_gallery.inference.sampling import Estimate, Sampling

BLOCK = 32  # topics that are summed at once
COMMON = 5  # tokens for each topic, at which a word's list is long enough to be better full


class Tokens(NamedTuple):
    """Document d holds tokens starts[d] to starts[d + 1]. Indices are unsigned, which spares Numba a sign check."""

    starts: np.ndarray
    word: np.ndarray
    topic: np.ndarray


class Counts(NamedTuple):
    """n_k, and n_wk as lists: word w has counts[w, :used[w]] tokens in topics[w, :used[w]].

    A common word's list is full, and stays so: it has every topic, in order, whatever their counts.
    """

    total: np.ndarray
    used: np.ndarray
    topics: np.ndarray
    counts: np.ndarray
    common: np.ndarray


@vector_kernel
def row_mass(affinity: np.ndarray, counts: np.ndarray, word: int, eta: float, first: int, last: int) -> float:
    """Σ affinity_k (n_wk + eta), over a stretch of a full list."""
    mass = 0.0
    for k in range(np.uint64(first), np.uint64(last)):
        mass += affinity[k] * (counts[word, k] + eta)
    return mass


@vector_kernel
def locate(affinity: np.ndarray, counts: np.ndarray, word: int, eta: float, u: float) -> int:
    """The topic at which that sum passes u. Whole blocks are stepped over at the speed of vector instructions."""
    first = 0
    while first + BLOCK < affinity.size:
        mass = row_mass(affinity, counts, word, eta, first, first + BLOCK)
        if u < mass:
            break
        first, u = first + BLOCK, u - mass
    for k in range(np.uint64(first), np.uint64(affinity.size)):
        u -= affinity[k] * (counts[word, k] + eta)
        if u < 0.0:
            return int(np.int64(k))
    return affinity.size - 1  # by rounding


@kernel
def gibbs_sweep(tokens: Tokens, n: Counts, alpha: float, eta: float, rng: Generator) -> None:
    """Redraw every token's topic in place."""
    (starts, words, topic_of), (total, used, listed, counts, common) = tokens, n
    topics, smoothing, no_counts = total.size, used.size * eta, np.zeros((1, total.size), np.int32)
    in_document, affinity, running = np.empty(topics), np.empty(topics), np.empty(topics)
    for d in range(starts.size - 1):
        for k in range(topics):
            in_document[k] = 0.0
        for i in range(starts[d], starts[d + 1]):
            in_document[topic_of[i]] += 1
        affinity_sum = 0.0
        for k in range(topics):
            affinity[k] = (in_document[k] + alpha) / (total[k] + smoothing)
            affinity_sum += affinity[k]

        for i in range(starts[d], starts[d + 1]):
            word, old, u = words[i], topic_of[i], rng.random()
            in_document[old] -= 1  # take the token out of its counts
            total[old] -= 1
            without = (in_document[old] + alpha) / (total[old] + smoothing)
            affinity_sum += without - affinity[old]

            if common[word]:  # its own topic comes first, since it often keeps that
                old_slot = chosen = np.uint64(old)
                affinity[old], own = 0.0, without * (counts[word, old] - 1 + eta)
                u = u * (own + row_mass(affinity, counts, word, eta, 0, topics)) - own
                if u >= 0.0:
                    chosen = np.uint64(locate(affinity, counts, word, eta, u))
                affinity[old] = without
            else:
                affinity[old] = without
                mass, old_slot, chosen, length = 0.0, np.uint64(0), np.uint64(0), np.uint64(used[word])
                for slot in range(length):
                    is_old = listed[word, slot] == old
                    old_slot = np.uint64(slot) if is_old else old_slot
                    mass += affinity[listed[word, slot]] * (counts[word, slot] - is_old)
                    running[slot] = mass
                u *= mass + eta * affinity_sum
                if u < mass:  # a topic that the word already uses
                    for slot in range(length):
                        chosen += np.uint64(running[slot] <= u)
                else:  # any topic
                    k = locate(affinity, no_counts, 0, eta, u - mass)
                    while chosen < length and listed[word, chosen] != k:
                        chosen += np.uint64(1)
                    listed[word, chosen] = k
                    used[word] += chosen == length

            new = topic_of[i] = listed[word, chosen]  # put it back
            in_document[new] += 1
            total[new] += 1
            restored = (in_document[new] + alpha) / (total[new] + smoothing)
            affinity_sum += restored - affinity[new]
            affinity[new] = restored
            counts[word, chosen] += 1
            counts[word, old_slot] -= 1
            if (counts[word, old_slot] == 0) & ~common[word]:  # the list's last entry fills the gap
                last = used[word] = used[word] - 1
                listed[word, old_slot], counts[word, old_slot] = listed[word, last], counts[word, last]
                counts[word, last] = 0


@kernel
def draw_parameters(
    tokens: Tokens, n: Counts, alpha: float, eta: float, rng: Generator, topic_word: np.ndarray, doc_topic: np.ndarray
) -> None:
    """topic_word[k] | assignments ~ Dirichlet(eta + n_wk), and doc_topic[d] | assignments ~ Dirichlet(alpha + n_dk)."""
    concentration = np.full(topic_word.shape, eta)
    for word in range(n.used.size):
        for slot in range(n.used[word]):
            concentration[n.topics[word, slot], word] += n.counts[word, slot]
    for k in range(len(topic_word)):
        draw_dirichlet(concentration[k], rng, topic_word[k])
    in_document = np.empty(len(topic_word))
    for d in range(len(doc_topic)):
        for k in range(in_document.size):
            in_document[k] = alpha
        for i in range(tokens.starts[d], tokens.starts[d + 1]):
            in_document[tokens.topic[i]] += 1
        draw_dirichlet(in_document, rng, doc_topic[d])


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


def count_tokens(tokens: Tokens, words: int, topics: int) -> Counts:
    table = sparse.csr_array((np.ones(tokens.word.size, np.int32), (tokens.word, tokens.topic)), (words, topics))
    used = np.diff(table.indptr)
    listed, counts = np.zeros((words, topics), np.uint16), np.zeros((words, topics), np.int32)
    filled = np.arange(topics) < used[:, None]
    listed[filled], counts[filled] = table.indices, table.data
    common = (table.sum(axis=1) >= COMMON * topics) & (topics > BLOCK)
    used[common], listed[common], counts[common] = topics, np.arange(topics), table[common].toarray()
    return Counts(table.sum(axis=0).astype(float), used.astype(np.uint16), listed, counts, common)


def random_start(problem: Corpus, rng: Generator) -> tuple[Tokens, Counts]:
    counts = problem.counts
    word = np.repeat(counts.indices, counts.data).astype(np.uint32)
    starts = np.append(0, np.cumsum(counts.sum(axis=1))).astype(np.uint64)
    tokens = Tokens(starts, word, rng.integers(problem.topics, size=word.size, dtype=np.uint16))
    return tokens, count_tokens(tokens, counts.shape[1], problem.topics)


def log_joint(problem: Corpus, tokens: Tokens, n: Counts) -> float:
    """log p(words, assignments), up to a constant: a Dirichlet-multinomial for each topic and for each document."""
    documents, words = problem.counts.shape
    first_cell = np.repeat(np.arange(documents) * problem.topics, np.diff(tokens.starts).astype(int))
    total = -gammaln(n.total + words * problem.eta).sum()
    for counts, prior in (
        (n.counts[n.counts > 0], problem.eta),
        (np.bincount(first_cell + tokens.topic), problem.alpha),
    ):
        cells = np.bincount(counts)  # how many cells hold each count
        total += cells @ (gammaln(np.arange(cells.size) + prior) - gammaln(prior))
    return float(total)


def run_sweeps(
    problem: Corpus, tokens: Tokens, n: Counts, rng: Generator, sampling: Sampling, tune: int, *kept: np.ndarray
) -> np.ndarray:
    """Warm up, and then fill `kept` (topic_word and doc_topic) if given.

    Returns log p a token at each eighth of the way.
    """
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
    documents, words = problem.counts.shape
    topic_word = np.empty(
        (len(sampling.rngs), sampling.draws, problem.topics, words)
    )  # filled in place: it can be large
    doc_topic = np.empty((len(sampling.rngs), sampling.draws, documents, problem.topics))

    def chain(rng: Generator, *kept: np.ndarray) -> np.ndarray:
        return run_sweeps(problem, *random_start(problem, rng), rng, sampling, sampling.tune_or(500), *kept)

    climbs = np.array(list(sampling.map(chain, sampling.rngs, topic_word, doc_topic)))
    return Estimate({"topic_word": topic_word, "doc_topic": doc_topic}, details={"climb": climbs})


@vector_kernel
def _cell_probabilities(
    starts: np.ndarray, words: np.ndarray, doc_topic: np.ndarray, word_topic: np.ndarray
) -> np.ndarray:
    probability = np.empty(words.size)
    for d in range(len(doc_topic)):
        for cell in range(starts[d], starts[d + 1]):
            total, word = 0.0, words[cell]
            for k in range(doc_topic.shape[1]):
                total += doc_topic[d, k] * word_topic[word, k]
            probability[cell] = total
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
