"""LDA's tables of counts, kept so that a token's topic can be drawn without a sum over every topic.

The conditional of a token of word w in document d is

    (n_dk + alpha) / (n_k + V eta) · (n_wk + eta)  =  affinity_k · n_wk  +  affinity_k · eta.

A word uses few topics, so the first part is a short sum over that word's own list. The second needs only a running
total, and is seldom chosen (Yao, Mimno and McCallum, 2009). A common word uses many topics, and there a sum over them
all is quicker, because it runs in vector instructions.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from bayes_gallery.inference.compiled import in_place_kernel, kernel

BLOCK = 32  # topics that are summed at once
COMMON = 5  # tokens for each topic, at which a word's list is long enough to be better full
OLD_TOPIC, OLD_SLOT, NEW_SLOT = range(3)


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


class Document(NamedTuple):
    """The document that is being swept."""

    alpha: float
    eta: float
    counts: np.ndarray
    """n_dk"""
    affinity: np.ndarray
    """(n_dk + alpha) / (n_k + V eta), so that topic k has the weight affinity_k · n_wk + affinity_k · eta."""
    affinity_sum: np.ndarray
    running: np.ndarray
    no_counts: np.ndarray
    moving: np.ndarray
    """The token that is out of the counts: its OLD_TOPIC, and its OLD_SLOT and NEW_SLOT in its word's list."""


def count_tokens(tokens: Tokens, words: int, topics: int) -> Counts:
    table = sparse.csr_array((np.ones(tokens.word.size, np.int32), (tokens.word, tokens.topic)), (words, topics))
    used = np.diff(table.indptr)
    listed, counts = np.zeros((words, topics), np.uint16), np.zeros((words, topics), np.int32)
    filled = np.arange(topics) < used[:, None]
    listed[filled], counts[filled] = table.indices, table.data
    common = (table.sum(axis=1) >= COMMON * topics) & (topics > BLOCK)
    used[common], listed[common], counts[common] = topics, np.arange(topics), table[common].toarray()
    return Counts(table.sum(axis=0).astype(float), used.astype(np.uint16), listed, counts, common)


@kernel
def word_counts(n: Counts) -> np.ndarray:
    """n_wk, shaped (topic, word)."""
    table = np.zeros((n.total.size, n.used.size))
    for word in range(n.used.size):
        for slot in range(n.used[word]):
            table[n.topics[word, slot], word] = n.counts[word, slot]
    return table


@kernel
def document_counts(tokens: Tokens, topics: int) -> np.ndarray:
    """n_dk, shaped (document, topic)."""
    table = np.zeros((tokens.starts.size - 1, topics))
    for d in range(len(table)):
        for i in range(tokens.starts[d], tokens.starts[d + 1]):
            table[d, tokens.topic[i]] += 1
    return table


@kernel
def blank_document(topics: int, alpha: float, eta: float) -> Document:
    counts, affinity, running = np.empty(topics), np.empty(topics), np.empty(topics)
    no_counts, moving = np.zeros((1, topics), np.int32), np.zeros(3, np.uint64)
    return Document(alpha, eta, counts, affinity, np.zeros(1), running, no_counts, moving)


@in_place_kernel
def affinity_of(n: Counts, document: Document, k: int) -> float:
    return float((document.counts[k] + document.alpha) / (n.total[k] + n.used.size * document.eta))


@in_place_kernel
def enter_document(n: Counts, document: Document, its_topics: np.ndarray) -> None:
    for k in range(n.total.size):
        document.counts[k] = 0.0
    for i in range(its_topics.size):
        document.counts[its_topics[i]] += 1
    total = 0.0
    for k in range(n.total.size):
        document.affinity[k] = affinity_of(n, document, k)
        total += document.affinity[k]
    document.affinity_sum[0] = total


@in_place_kernel
def count_topic(n: Counts, document: Document, k: int, change: int) -> None:
    document.counts[k] += change
    n.total[k] += change
    affinity = affinity_of(n, document, k)
    document.affinity_sum[0] += affinity - document.affinity[k]
    document.affinity[k] = affinity


@in_place_kernel
def remove_token(n: Counts, document: Document, topic: int) -> None:
    """Take a token out of n_dk and n_k. In n_wk it is only discounted, until `add_token`, which saves a search."""
    count_topic(n, document, topic, -1)
    document.moving[OLD_TOPIC] = topic


@in_place_kernel
def row_mass(affinity: np.ndarray, counts: np.ndarray, word: int, eta: float, first: int, last: int) -> float:
    """Σ affinity_k (n_wk + eta), over a stretch of a full list."""
    mass = 0.0
    for k in range(np.uint64(first), np.uint64(last)):
        mass += affinity[k] * (counts[word, k] + eta)
    return mass


@in_place_kernel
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


@in_place_kernel
def draw_from_full_list(n: Counts, document: Document, word: int, uniform: float) -> None:
    """The token's old topic comes first, since it often keeps that."""
    old, affinity, eta = document.moving[OLD_TOPIC], document.affinity, document.eta
    kept, affinity[old] = affinity[old], 0.0
    own = kept * (n.counts[word, old] - 1 + eta)
    u = uniform * (own + row_mass(affinity, n.counts, word, eta, 0, affinity.size)) - own
    new = old if u < 0.0 else np.uint64(locate(affinity, n.counts, word, eta, u))
    affinity[old], document.moving[OLD_SLOT], document.moving[NEW_SLOT] = kept, old, new


@in_place_kernel
def draw_from_short_list(n: Counts, document: Document, word: int, uniform: float) -> None:
    old, length = document.moving[OLD_TOPIC], np.uint64(n.used[word])
    mass, old_slot, new_slot = 0.0, np.uint64(0), np.uint64(0)
    for slot in range(length):
        is_old = n.topics[word, slot] == old
        old_slot = np.uint64(slot) if is_old else old_slot
        mass += document.affinity[n.topics[word, slot]] * (n.counts[word, slot] - is_old)
        document.running[slot] = mass
    u = uniform * (mass + document.eta * document.affinity_sum[0])
    if u < mass:  # a topic that the word already uses
        for slot in range(length):
            new_slot += np.uint64(document.running[slot] <= u)
    else:  # any topic
        k = locate(document.affinity, document.no_counts, 0, document.eta, u - mass)
        while new_slot < length and n.topics[word, new_slot] != k:
            new_slot += np.uint64(1)
        n.topics[word, new_slot] = k
        n.used[word] += new_slot == length
    document.moving[OLD_SLOT], document.moving[NEW_SLOT] = old_slot, new_slot


@in_place_kernel
def draw_topic(n: Counts, document: Document, word: int, uniform: float) -> int:
    """Topic k with probability ∝ (n_dk + alpha) (n_wk + eta) / (n_k + V eta), for the token that was just removed."""
    if n.common[word]:
        draw_from_full_list(n, document, word, uniform)
    else:
        draw_from_short_list(n, document, word, uniform)
    topic: int = n.topics[word, document.moving[NEW_SLOT]]
    return topic


@in_place_kernel
def add_token(n: Counts, document: Document, word: int, topic: int) -> None:
    """Count the token under the topic that was just drawn."""
    count_topic(n, document, topic, 1)
    old_slot = document.moving[OLD_SLOT]
    n.counts[word, document.moving[NEW_SLOT]] += 1
    n.counts[word, old_slot] -= 1
    if (n.counts[word, old_slot] == 0) & ~n.common[word]:  # the list's last entry fills the gap
        last = n.used[word] = n.used[word] - 1
        n.topics[word, old_slot], n.counts[word, old_slot] = n.topics[word, last], n.counts[word, last]
        n.counts[word, last] = 0
