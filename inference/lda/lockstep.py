"""Suwa's shifted-tower move on LDA's collapsed posterior, in many replicas of the chain at once.

One chain is slow because each token must wait for the last one's counts. Replicas that visit the same token at the same
time can share vector instructions. With many topics, collapsed.py wins by skipping those that a word does not use.
"""

import numpy as np
from numpy.random import Generator

from bayes_gallery.data.errors import NotApplicableError
from bayes_gallery.data.problem import Values
from bayes_gallery.data.problems.corpus import Corpus
from bayes_gallery.inference.compiled import kernel
from bayes_gallery.inference.kernels.replicas import (
    Replicas,
    count_token,
    draw_height,
    find_topic,
    shift_height,
    stack_weights,
)
from bayes_gallery.inference.lda import collapsed
from bayes_gallery.inference.sampling import Estimate, Sampling

REPLICAS = 64
MOST_TOPICS = 8
MOST_TOKENS = 20_000
LEAST_DRAWS = 4 * REPLICAS


@kernel
def lockstep_sweep(
    document: np.ndarray, word: np.ndarray, n: Replicas, alpha: float, eta: float, bits: np.ndarray, shared: np.ndarray
) -> None:
    """Move each token to a topic on the far side of its conditional, where Gibbs sampling would draw one afresh.

    Stack the conditional's weights into a tower, in which topic k has the stretch from T[k] to T[k + 1]. A uniform
    height h in the token's own stretch is a uniform height in the tower, and stays so when it is shifted by a share s
    of the whole, wrapping round at the top. So the move preserves the conditional; and with s near ½ it changes the
    topic more often than a fresh draw would. As a Metropolis proposal it is symmetric and always accepted.

    The counts are Gibbs sampling's: without this token, those of its document d (n_dk), its word w (n_wk) and the whole
    corpus (n_k) that are in topic k. V is the number of words in the vocabulary.
    """
    tower, height = np.zeros((len(n.total) + 1, REPLICAS), np.float32), np.empty(REPLICAS, np.float32)
    for i in range(word.size):
        d, w, topic = document[i], word[i], n.topic[i]  # the topic in each replica
        count_token(n, d, w, topic, -1)  # remove
        stack_weights(tower, n, d, w, alpha, eta)
        draw_height(height, tower, topic, bits[i], shared[i, 0])
        shift_height(height, tower, 3 / 8 + shared[i, 1] / 4)  # a fixed shift could form a cycle
        find_topic(topic, tower, height)
        count_token(n, d, w, topic, +1)  # add


def randomness(tokens: int, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """For each token: 8 random `bits` for each replica, and two uniforms that are `shared` by them all."""
    bits = rng.bit_generator.random_raw(tokens * REPLICAS // 8).view(np.uint8)
    return bits.reshape(tokens, REPLICAS), rng.random((tokens, 2), dtype=np.float32)


def draw_parameters(
    n: Replicas, alpha: float, eta: float, rng: Generator, topic_word: np.ndarray, doc_topic: np.ndarray
) -> None:
    """In each replica, topic_word[k] ~ Dirichlet(eta + n_wk) and doc_topic[d] ~ Dirichlet(alpha + n_dk)."""
    for prior, counts, out in ((eta, n.of_word.T, topic_word), (alpha, n.in_document.transpose(2, 0, 1), doc_topic)):
        size = out.shape[-1]
        collapsed.draw_dirichlets(prior, counts.astype(float, "C").reshape(-1, size), rng, out.reshape(-1, size))


def replicate(problem: Corpus, document: np.ndarray, tokens: collapsed.Tokens) -> Replicas:
    in_document, of_word = (np.zeros((size, problem.topics), np.float32) for size in problem.counts.shape)
    np.add.at(in_document, (document, tokens.topic), 1)
    np.add.at(of_word, (tokens.word, tokens.topic), 1)
    parts = tokens.topic.astype(np.int32), in_document, of_word, of_word.sum(axis=0)
    return Replicas(*(np.repeat(part[..., None], REPLICAS, axis=-1) for part in parts))


def lockstep(problem: Corpus, sampling: Sampling) -> Estimate:
    """Warm each chain up by collapsed Gibbs sampling, and copy it into replicas, whose draws are laid end to end.

    The replicas first run for a fifth as long again, to forget their common start.
    """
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
        topic_word = np.empty((each, REPLICAS, problem.topics, words))
        doc_topic = np.empty((each, REPLICAS, documents, problem.topics))
        for sweep in range(-(tune // 5), each * thin):
            lockstep_sweep(document, tokens.word, n, problem.alpha, problem.eta, *randomness(document.size, rng))
            if sweep >= 0 and (sweep + 1) % thin == 0:
                draw_parameters(n, problem.alpha, problem.eta, rng, topic_word[sweep // thin], doc_topic[sweep // thin])
                sampling.report(sweep / (each * thin))
        end_to_end = [np.concatenate(draws.swapaxes(0, 1))[: sampling.draws] for draws in (topic_word, doc_topic)]
        return {"topic_word": end_to_end[0], "doc_topic": end_to_end[1], "climb": climb}

    values = sampling.each_chain(chain)
    return Estimate(values, details={"climb": values.pop("climb")})
