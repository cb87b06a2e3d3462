"""Latent Dirichlet allocation, with each token's topic summed out."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayes_gallery.data.problems.corpus import Corpus


def model(problem: Corpus) -> pm.Model:
    """Each Dirichlet is written as normalised Gammas, which NUTS explores several times as fast as pm.Dirichlet."""
    by_word, by_topic = ("topic", "word"), ("document", "topic")
    with pm.Model(coords=problem.coords, check_bounds=False) as lda:
        word_mass = pm.Gamma("word_mass", problem.eta, 1.0, dims=by_word)
        topic_word = pm.Deterministic("topic_word", word_mass / word_mass.sum(axis=1, keepdims=True), dims=by_word)
        topic_mass = pm.Gamma("topic_mass", problem.alpha, 1.0, dims=by_topic)
        doc_topic = pm.Deterministic("doc_topic", topic_mass / topic_mass.sum(axis=1, keepdims=True), dims=by_topic)
        counts = problem.counts.toarray()
        pm.Multinomial("counts", counts.sum(axis=1), doc_topic @ topic_word, observed=counts, dims=("document", "word"))
    return lda


def bound(problem: Corpus, gamma: Any, lambda_: Any) -> Any:
    """The evidence lower bound for q(doc_topic) = Dirichlet(γ) and q(topic_word) = Dirichlet(λ), as a graph.

    A general optimiser that climbs this gives a solution independent of the hand-written updates.
    """

    def expected_log_and_divergence(q: Any, prior: float) -> tuple[Any, Any]:
        total, size = q.sum(axis=1, keepdims=True), q.shape[1]
        expected_log = pt.digamma(q) - pt.digamma(total)
        entropy = pt.gammaln(q).sum() - pt.gammaln(total).sum() - ((q - 1) * expected_log).sum()
        log_prior = (
            q.shape[0] * (pt.gammaln(size * prior) - size * pt.gammaln(prior)) + (prior - 1) * expected_log.sum()
        )
        return expected_log, -entropy - log_prior

    log_theta, documents = expected_log_and_divergence(gamma, np.float64(problem.alpha))
    log_phi, topics = expected_log_and_divergence(lambda_, np.float64(problem.eta))
    return (problem.counts.toarray() * pt.log(pt.exp(log_theta) @ pt.exp(log_phi))).sum() - documents - topics
