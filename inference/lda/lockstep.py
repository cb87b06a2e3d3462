"""Collapsed Gibbs sampling for a small corpus, on many replicas of the chain at once.

One chain is slow because each token must wait for the last one's counts. But replicas that visit the same token at the
same time read the same rows of their tables, so one vector instruction serves eight of them. That pays while there are
few topics. With many, collapsed.py wins by skipping those that a word does not use.

Each chain is warmed up alone, and then copied. The copies run on with their own random numbers, first until they have
forgotten each other, and their draws are laid end to end. Every one of them is a draw of the ordinary sampler.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bayes_gallery.data.errors import NotApplicableError
from bayes_gallery.data.problem import Values
from bayes_gallery.data.problems.corpus import Corpus
from bayes_gallery.inference.compiled import kernel, vector_kernel
from bayes_gallery.inference.lda import collapsed
from bayes_gallery.inference.numerics import draw_dirichlet
from bayes_gallery.inference.sampling import Estimate, Sampling

REPLICAS = 64
MOST_TOPICS = 8
MOST_TOKENS = 20_000
LEAST_DRAWS = 4 * REPLICAS


class Replicas(NamedTuple):
    """The replica is the last axis of each. Counts are single-precision floats, which hold them exactly."""

    topic: np.ndarray
    in_document: np.ndarray
    of_word: np.ndarray
    total: np.ndarray


@vector_kernel
def lockstep_sweep(
    document: np.ndarray, word: np.ndarray, n: Replicas, alpha: float, eta: float, bits: np.ndarray, shared: np.ndarray
) -> None:
    """Update each token's topic, in every replica, under p(k) ∝ (n_dk + alpha) (n_wk + eta) / (n_k + V eta).

    Lay the weights end to end round a circle. A uniform point in the token's own arc is a uniform point on the circle,
    and stays so when moved about half way round; the arc that it lands in is the new topic. That preserves p, as an
    independent draw would, and changes the topic more often (Suwa's shifted tower). Each replica has 8 `bits` to
    place the point. Two uniforms for each token are `shared`: one supplies the point's finer digits, and the other
    varies the move, so that no cycle can form.
    """
    topic, in_document, of_word, total = n
    a, e, smoothing = np.float32(alpha), np.float32(eta), np.float32(len(of_word) * eta)
    topics, replicas = total.shape
    running = np.zeros((topics + 1, replicas), np.float32)
    point, new = np.zeros(replicas, np.float32), np.empty(replicas, np.int32)
    for i in range(word.size):
        d, w = document[i], word[i]
        finer, turn = shared[i, 0], np.float32(0.375) + np.float32(0.25) * shared[i, 1]
        for k in range(topics):
            for r in range(replicas):
                own = np.float32(topic[i, r] == np.int32(k))  # the token is left out of its own counts
                weight = (in_document[d, k, r] - own + a) * (of_word[w, k, r] - own + e)
                weight /= total[k, r] - own + smoothing
                uniform = (np.float32(bits[i, r]) + finer) * np.float32(2.0**-8)
                point[r] += own * (running[k, r] + uniform * weight)
                running[k + 1, r] = running[k, r] + weight
        for r in range(replicas):
            moved = point[r] + turn * running[topics, r]
            point[r], new[r] = moved - running[topics, r] * np.float32(moved >= running[topics, r]), 0
        for k in range(1, topics):
            for r in range(replicas):
                new[r] += np.int32(running[k, r] <= point[r])
        for k in range(topics):
            for r in range(replicas):
                change = np.float32(new[r] == np.int32(k)) - np.float32(topic[i, r] == np.int32(k))
                in_document[d, k, r] += change
                of_word[w, k, r] += change
                total[k, r] += change
        for r in range(replicas):
            topic[i, r], point[r] = new[r], 0


def randomness(tokens: int, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """One sweep's `bits` and `shared` uniforms."""
    bits = rng.bit_generator.random_raw(tokens * REPLICAS // 8).view(np.uint8)
    return bits.reshape(tokens, REPLICAS), rng.random((tokens, 2), dtype=np.float32)


@kernel
def draw_parameters(
    n: Replicas, alpha: float, eta: float, rng: Generator, topic_word: np.ndarray, doc_topic: np.ndarray
) -> None:
    """Each replica's topic_word and doc_topic, from their Dirichlet conditionals."""
    (_, topics, words), documents = topic_word.shape, doc_topic.shape[1]
    for_topic, for_document = np.empty(words), np.empty(topics)
    for r in range(REPLICAS):
        for k in range(topics):
            for w in range(words):
                for_topic[w] = eta + n.of_word[w, k, r]
            draw_dirichlet(for_topic, rng, topic_word[r, k])
        for d in range(documents):
            for k in range(topics):
                for_document[k] = alpha + n.in_document[d, k, r]
            draw_dirichlet(for_document, rng, doc_topic[r, d])


def replicate(problem: Corpus, document: np.ndarray, tokens: collapsed.Tokens) -> Replicas:
    in_document, of_word = (np.zeros((size, problem.topics), np.float32) for size in problem.counts.shape)
    np.add.at(in_document, (document, tokens.topic), 1)
    np.add.at(of_word, (tokens.word, tokens.topic), 1)
    parts = tokens.topic.astype(np.int32), in_document, of_word, of_word.sum(axis=0)
    return Replicas(*(np.repeat(part[..., None], REPLICAS, axis=-1) for part in parts))


def lockstep(problem: Corpus, sampling: Sampling) -> Estimate:
    (documents, words), tune, thin = problem.counts.shape, sampling.tune_or(500), sampling.thin or 10
    if problem.topics > MOST_TOPICS or problem.counts.sum() > MOST_TOKENS or min(problem.alpha, problem.eta) < 1e-6:
        raise NotApplicableError(
            f"it is for up to {MOST_TOPICS} topics and {MOST_TOKENS:,} tokens, with alpha and eta above 1e-6"
        )
    if sampling.draws < LEAST_DRAWS:
        raise NotApplicableError(f"it needs at least {LEAST_DRAWS} draws a chain, to share among its replicas")
    each = -(-sampling.draws // REPLICAS)

    def chain(rng: Generator) -> Values:
        tokens, counts = collapsed.random_start(problem, rng)
        climb = collapsed.run_sweeps(problem, tokens, counts, rng, sampling, tune)
        document = np.repeat(np.arange(documents, dtype=np.uint32), problem.counts.sum(axis=1))
        n = replicate(problem, document, tokens)
        topic_word, doc_topic = (
            np.empty((each, REPLICAS, problem.topics, words)),
            np.empty((each, REPLICAS, documents, problem.topics)),
        )
        for sweep in range(-(tune // 5), each * thin):
            lockstep_sweep(document, tokens.word, n, problem.alpha, problem.eta, *randomness(document.size, rng))
            if sweep >= 0 and (sweep + 1) % thin == 0:
                draw_parameters(n, problem.alpha, problem.eta, rng, topic_word[sweep // thin], doc_topic[sweep // thin])
                sampling.report(sweep / (each * thin))
        end_to_end = [np.concatenate(draws.swapaxes(0, 1))[: sampling.draws] for draws in (topic_word, doc_topic)]
        return {"topic_word": end_to_end[0], "doc_topic": end_to_end[1], "climb": climb}

    values = sampling.each_chain(chain)
    return Estimate(values, details={"climb": values.pop("climb")})
