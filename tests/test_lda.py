import itertools

import numpy as np
import pytest
from helpers import assert_mean
from hypothesis import given
from hypothesis import strategies as st
from mixtures import CORPORA, mislabelled
from scipy import sparse, special
from sklearn.decomposition import LatentDirichletAllocation

import bayes_gallery as bg
from bayes_gallery.engine.ppl.reference import Reference
from bayes_gallery.inference.kernels import replicas, topic_counts
from bayes_gallery.inference.lda import collapsed
from bayes_gallery.inference.lda.lockstep import lockstep, replicate
from bayes_gallery.inference.lda.variational import variational_em
from bayes_gallery.inference.sampling import Sampling
from bayes_gallery.topics.lda import load, topic


def enumerate_posterior(problem):
    """The exact posterior means of the label-free doc_topic @ topic_word, and of doc_topic @ doc_topic.T."""
    counts, topics = problem.counts.toarray(), problem.topics
    document, word = np.repeat(np.nonzero(counts), counts[counts > 0], axis=1)
    log_weights, predictions, overlaps = [], [], []
    for assignment in itertools.product(range(topics), repeat=word.size):
        theta, phi = np.full((len(counts), topics), problem.alpha), np.full((topics, counts.shape[1]), problem.eta)
        np.add.at(theta, (document, assignment), 1)
        np.add.at(phi, (assignment, word), 1)
        log_weights.append(sum(special.gammaln(x).sum() - special.gammaln(x.sum(axis=1)).sum() for x in (theta, phi)))
        theta, phi = theta / theta.sum(axis=1, keepdims=True), phi / phi.sum(axis=1, keepdims=True)
        predictions.append(theta @ phi)
        overlaps.append(theta[0] @ theta[1])
    mass = special.softmax(log_weights)
    return np.tensordot(mass, predictions, 1), mass @ overlaps


@pytest.mark.parametrize("sampler", [collapsed.gibbs, lockstep])
@pytest.mark.parametrize(("topics", "alpha", "eta"), [(2, 0.3, 0.1), (3, 1.0, 0.6)])
def test_collapsed_gibbs_matches_enumeration(sampler, topics, alpha, eta):
    problem = load(np.array([[3, 1, 0], [0, 1, 2]]), topics, alpha, eta)
    values = sampler(problem, Sampling.seeded(1, draws=20_000, thin=2)).values
    predictions, overlap = enumerate_posterior(problem)
    drawn = values["doc_topic"] @ values["topic_word"]
    for d, w in np.ndindex(predictions.shape):
        assert_mean(drawn[..., d, w], predictions[d, w])
    assert_mean((values["doc_topic"][..., 0, :] * values["doc_topic"][..., 1, :]).sum(axis=-1), overlap)


def test_common_words_with_full_lists_match_enumeration(monkeypatch):
    """Topics are exchangeable, so the chance that two tokens share one is the answer that can be checked."""
    monkeypatch.setattr(topic_counts, "COMMON", 2 / 70)
    problem, rng = load(np.array([[1, 0], [1, 1]]), 70, 0.02, 0.1), Sampling.seeded(1).rng
    tokens, n = collapsed.random_start(problem, rng)
    assert list(n.common) == [True, False]
    drawn = np.array(
        [(collapsed.gibbs_sweep(tokens, n, 0.02, 0.1, rng), tokens.topic.copy())[1] for _ in range(60_000)]
    )
    partitions = np.array([[0, 0, 0], [0, 0, 1], [0, 1, 0], [0, 1, 1], [0, 1, 2]], np.uint16)
    states = [tokens._replace(topic=topic) for topic in partitions]
    log_mass = [collapsed.log_joint(problem, state, collapsed.count_tokens(state, 2, 70)) for state in states]
    mass = special.softmax(log_mass + np.log([70, *[70 * 69] * 3, 70 * 69 * 68]))
    for a, b in itertools.combinations(range(3), 2):
        assert_mean((drawn[:, a] == drawn[:, b])[None], mass @ (partitions[:, a] == partitions[:, b]))
    for first in (0, 32, 64):
        assert_mean((drawn[:, 0] == first)[None], 1 / 70)


@pytest.mark.parametrize("topics", [3, 40])
def test_a_topic_is_drawn_by_the_books_conditional(topics, rng):
    """Evenly spaced uniforms map out the distribution. With 40 topics the last word has a full list."""
    problem = load(rng.poisson([2] * 7 + [300], (2, 8)) + 1, topics, 0.5, 0.2)
    tokens, _ = collapsed.random_start(problem, rng)
    for i in (0, int(tokens.starts[1]) - 1):
        word, old, drawn = tokens.word[i], tokens.topic[i], []
        n, document = topic_counts.count_tokens(tokens, 8, topics), topic_counts.blank_document(topics, 0.5, 0.2)
        topic_counts.enter_document(n, document, tokens.topic[: tokens.starts[1]])
        topic_counts.remove_token(n, document, old)
        for uniform in (np.arange(4_000) + 0.5) / 4_000:
            drawn.append(topic_counts.draw_topic(topic_counts.Counts(*map(np.copy, n)), document, word, uniform))
        rest = np.arange(tokens.word.size) != i
        n_dk, n_wk, n_k = (
            np.bincount(tokens.topic[rest & among], minlength=topics)
            for among in (np.arange(rest.size) < tokens.starts[1], tokens.word == word, True)
        )
        weights = (n_dk + 0.5) * (n_wk + 0.2) / (n_k + 8 * 0.2)
        np.testing.assert_allclose(np.bincount(drawn, minlength=topics) / 4_000, weights / weights.sum(), atol=6e-4)


@given(st.integers(0, 2**32), st.integers(2, 80), st.sampled_from([1e-3, 0.1, 5.0]))
def test_the_sparse_counts_always_match_the_assignments(seed, topics, eta):
    rng = Sampling.seeded(seed).rng
    problem = load(rng.poisson([0.7] * 7 + [80], (5, 8)) + np.eye(5, 8, dtype=int), topics, 0.5, eta)
    tokens, n = collapsed.random_start(problem, rng)
    for _ in range(5):
        collapsed.gibbs_sweep(tokens, n, 0.5, eta, rng)
    expected, kept = np.zeros((2, 8, topics))
    np.add.at(expected, (tokens.word, tokens.topic), 1)
    np.add.at(kept, (np.arange(8)[:, None], n.topics), n.counts)
    np.testing.assert_array_equal(kept, expected)
    np.testing.assert_array_equal(n.used, np.where(n.common, topics, (expected > 0).sum(axis=1)))
    np.testing.assert_array_equal(n.total, expected.sum(axis=0))
    np.testing.assert_array_equal(topic_counts.word_counts(n), expected.T)
    by_document = [np.bincount(each, minlength=topics) for each in np.split(tokens.topic, tokens.starts[1:-1])]
    np.testing.assert_array_equal(topic_counts.document_counts(tokens, topics), by_document)


@pytest.mark.parametrize("topics", [2, 5])
def test_each_part_of_the_tower_move_matches_numpy(topics, rng):
    problem = load(rng.poisson(40, (2, 3)), topics)
    n = replicate(problem, np.repeat([0, 1], problem.counts.sum(axis=1)), collapsed.random_start(problem, rng)[0])
    topic, bits = rng.integers(topics, size=64, dtype=np.int32), rng.integers(256, size=64, dtype=np.uint8)
    expected = np.array([n.in_document[1], n.of_word[2], n.total]) + np.eye(topics)[topic].T
    replicas.count_token(n, 1, 2, topic, 1)
    np.testing.assert_array_equal([n.in_document[1], n.of_word[2], n.total], expected)
    weights = (expected[0] + 0.5) * (expected[1] + 0.2) / (expected[2] + 3 * 0.2)
    tower, height = np.zeros((topics + 1, 64), np.float32), np.empty(64, np.float32)
    replicas.stack_weights(tower, n, 1, 2, 0.5, 0.2)
    np.testing.assert_allclose(tower[1:], weights.cumsum(axis=0), rtol=1e-6)
    replicas.draw_height(height, tower, topic, bits, np.float32(0.25))
    drawn = tower[topic, range(64)] + (bits + 0.25) / 256 * weights[topic, range(64)]
    np.testing.assert_allclose(height, drawn, rtol=1e-6)
    replicas.shift_height(height, tower, 0.4)
    np.testing.assert_allclose(height / tower[-1], (drawn / tower[-1] + 0.4) % 1, atol=1e-6)
    replicas.find_topic(topic, tower, height)
    np.testing.assert_array_equal(topic, list(map(np.searchsorted, tower[1:].T, height, strict=True)))


def test_the_likelihood_matches_pymc_up_to_a_constant(rng):
    problem = load()
    reference = Reference(topic.model(problem))
    positions = rng.standard_normal((1, 4, len(reference.coordinates)))
    theirs = [reference.log_likelihood(position)[0] for position in positions[0]]
    assert np.ptp(collapsed.log_likelihood(problem, reference.values(positions))[0] - theirs) < 1e-8


def planted(rng, documents=60, length=60, topics=3, words=30):
    topic_word = np.kron(np.eye(topics), np.ones(words // topics)) * topics / words
    shares = rng.dirichlet(np.full(topics, 0.2), documents)
    return sparse.csr_array(rng.multinomial(length, shares @ topic_word)), topic_word, shares


def test_variational_em_never_lowers_its_bound_and_reaches_scikit_learns(rng):
    counts, _, _ = planted(rng)
    bounds = variational_em(load(counts, 3, 0.5, 0.5), Sampling.seeded(1, draws=1)).details["objective"]
    assert bounds.size > 2
    assert np.all(np.diff(bounds) >= -1e-10 * np.abs(bounds[:-1]))
    theirs = LatentDirichletAllocation(
        3, doc_topic_prior=0.5, topic_word_prior=0.5, max_iter=60, mean_change_tol=1e-6, random_state=0
    )
    assert bounds[-1] == pytest.approx(theirs.fit(counts).score(counts), abs=0.01)


@pytest.mark.parametrize("method", [None, "gibbs", "variational"])
def test_planted_topics_are_recovered_and_new_documents_scored(method, rng):
    counts, topic_word, shares = planted(rng)
    fit = bg.fit("lda", counts, topics=3, alpha=0.2, eta=0.1, method=method, draws=400)
    found = fit.posterior["topic_word"].mean(("chain", "draw")).values
    order = (topic_word @ found.T).argmax(axis=1)
    assert np.abs(found[order] - topic_word).sum(axis=1).max() < 0.15
    assert np.abs(bg.predict(fit, counts).to_numpy()[:, order] - shares).mean() < 0.04


@pytest.mark.parametrize("corpus", CORPORA)
def test_relabelling_undoes_a_shuffle_of_topics_of_any_size(corpus, rng):
    assert mislabelled(CORPORA[corpus], topic.labels, rng) < 0.01


def test_a_range_is_ranked_by_held_out_likelihood(rng):
    fit = bg.fit("lda", planted(rng, topics=5)[0], topics="2,3,5")
    assert list(fit["ranking"]["topics"]) == [5, 3, 2]
    assert fit.posterior.sizes["topic"] == 5


def test_a_large_corpus_is_reported_as_local_and_refused_by_run(rng):
    counts = planted(rng, 400, 80, topics=10, words=500)[0]
    fit = bg.fit("lda", counts)
    assert fit.attrs["status"] == "local"
    assert "recur in every chain" in fit.attrs["notices"]
    with pytest.warns(bg.ConvergenceWarning, match="still climbing"):
        assert bg.fit("lda", counts, tune=0, draws=6, thin=1).attrs["status"] == "unconverged"
    with pytest.raises(bg.InputError, match=r"too large for PyMC.*use `fit`"):
        bg.run("lda", counts)
    with pytest.raises(bg.InputError, match="past the budget"):
        bg.fit("lda", counts, draws=10**6)


def test_a_refusal_names_the_largest_vocabulary_that_would_do(rng):
    counts = rng.integers(1, 3, (8, 400))
    assert "--vocabulary 142," in topic.too_large(load(counts))
    assert [bool(topic.too_large(load(counts[:, :words]))) for words in (142, 143)] == [False, True]
