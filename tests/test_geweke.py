"""Geweke's (2004) joint-distribution test, for each Gibbs sampler.

Alternate one sweep with a fresh data set drawn given the state. If the sweep preserves the posterior, the chain
preserves the joint distribution, so its parameters follow the prior. SciPy draws that prior, and our verdict compares.
"""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import bayes_gallery as bg
from bayes_gallery.catalogue import find
from bayes_gallery.inference.lda import collapsed
from bayes_gallery.inference.lda import lockstep as lda_lockstep
from bayes_gallery.inference.mixture import conditionals as mixture_conditionals
from bayes_gallery.inference.mixture import e_step
from bayes_gallery.inference.mixture import gibbs as mixture_gibbs
from bayes_gallery.inference.regression import linear

CHAINS = 4


def chains_of(step, start, length):
    rows = []
    for _ in range(CHAINS):
        state = start()
        for _ in range(length):
            state, row = step(state)
            rows.append(row)
    return {"x": np.reshape(rows, (CHAINS, length, -1))}


def linear_pair(rng, sweeps=linear.gibbs_sweeps):
    problem = find("linear").load({"x": [0.0, 1, 3], "y": [1.0, 0, 2]}, "y ~ x")
    problem = replace(
        problem, prior_precision=np.array([3.0, 6.0]), prior_mean=np.array([0.5, -1]), noise_shape=4.0, noise_rate=3.0
    )
    fixed, projector = linear.summarise(problem), np.linalg.pinv(problem.design)
    to_axes = np.linalg.inv(fixed.axes)
    u, sigma = np.empty((1, 2)), np.empty(1)

    def step(state):
        outcome = problem.design @ state[:2] + state[2] * rng.standard_normal(3)
        fit = projector @ outcome
        rss = float(((outcome - problem.design @ fit) ** 2).sum())
        sweeps(
            fixed._replace(fit=fit, prior_mean=to_axes @ (problem.prior_mean - fit), least_rss=rss),
            state[2] ** -2,
            1,
            rng,
            u,
            sigma,
        )
        state = np.append(fit + fixed.axes @ u[0], sigma)
        return state, state

    def prior(shape=()):
        weight = stats.norm(problem.prior_mean, problem.prior_precision**-0.5).rvs((*shape, 2), rng)
        return np.concatenate([weight, stats.gamma(4, scale=1 / 3).rvs((*shape, 1), rng) ** -0.5], axis=-1)

    return chains_of(step, prior, 8_000), {"x": prior((CHAINS, 10_000))}


def test_linear(rng):
    bg.assert_agree(*linear_pair(rng))


def test_the_test_fails_when_a_row_is_miscounted(rng):
    def faulty(statistics, *rest):
        return linear.gibbs_sweeps(statistics._replace(rows=statistics.rows - 1), *rest)

    assert bg.compare(*linear_pair(rng, faulty)).status == "disagree"


def mixture_pair(rng, believed=lambda prior: prior, length=10_000):
    """One floor is high enough to matter, and the other is not."""
    centre, mean_sd, scale, floor = np.array([[0.5, -1.0], [0.7, 0.4], [1.0, 0.6], [0.5, 0.05]])
    prior, rows = believed(mixture_conditionals.Prior(2.0, centre, mean_sd, 4.0, scale, floor, 5.0)), 3
    responsibility = np.empty((2, rows))

    def from_prior(count):
        width = stats.truncnorm(floor / scale, np.inf, scale=scale).rvs((count, 2, 2), rng)
        unit = np.linalg.cholesky(stats.invwishart(5, 4 * np.eye(2)).rvs((count, 2), rng).reshape(count, 2, 2, 2))
        mean = rng.normal(centre, mean_sd, (count, 2, 2))
        return e_step.Mixture(rng.dirichlet([2, 2], count), mean, width[..., None] * unit)

    def recorded(m):
        return np.stack(
            [
                m.weight[..., 0],
                m.mean[..., 0, 0],
                m.mean[..., 0, 1],
                m.mean[..., 1, 1],
                m.chol[..., 0, 0, 0],
                m.chol[..., 0, 1, 0],
                m.chol[..., 1, 1, 1],
            ],
            axis=-1,
        )

    def step(state):
        k = (rng.random(rows) > state.weight[0]).astype(int)
        x = state.mean[k] + (state.chol[k] @ rng.standard_normal((rows, 2, 1)))[..., 0]
        mixture_gibbs.gibbs_sweep(np.ascontiguousarray(x.T), prior, state, responsibility, rng)
        return state, recorded(state)

    drawn = chains_of(step, lambda: e_step.Mixture(*(part[0].copy() for part in from_prior(1))), length)
    return drawn, {"x": recorded(from_prior(CHAINS * 10_000)).reshape(CHAINS, 10_000, -1)}


def test_mixture(rng):
    bg.assert_agree(*mixture_pair(rng))


def test_the_test_fails_when_the_floor_is_forgotten(rng):
    pair = mixture_pair(rng, lambda prior: prior._replace(floor=np.zeros(2)), 2_000)
    assert bg.compare(*pair).status == "disagree"


@pytest.mark.parametrize("kind", ["sparse", "lockstep"])
def test_lda(kind, rng):
    alpha, eta, document = 0.7, 0.8, np.array([0, 0, 1, 1], dtype=np.uint32)
    topic_word, doc_topic = np.empty((lda_lockstep.REPLICAS, 2, 3)), np.empty((lda_lockstep.REPLICAS, 2, 2))
    problem = find("lda").load(np.array([[1, 1, 0], [0, 1, 1]]), 2, alpha, eta)

    def step(state):
        topic = (rng.random(4) > state[1][document, 0]).astype(np.uint16)
        word = (rng.random((4, 1)) > state[0][topic].cumsum(axis=1)[:, :2]).sum(axis=1).astype(np.uint32)
        tokens = collapsed.Tokens(np.array([0, 2, 4], dtype=np.uint64), word, topic)
        if kind == "sparse":
            n = collapsed.count_tokens(tokens, 3, 2)
            collapsed.gibbs_sweep(tokens, n, alpha, eta, rng)
            collapsed.draw_parameters(tokens, n, alpha, eta, rng, topic_word[0], doc_topic[0])
        else:
            n = lda_lockstep.replicate(problem, document, tokens)
            lda_lockstep.lockstep_sweep(document, word, n, alpha, eta, *lda_lockstep.randomness(4, rng))
            lda_lockstep.draw_parameters(n, alpha, eta, rng, topic_word, doc_topic)
        return (topic_word[0], doc_topic[0]), [*topic_word[0, :, 0], topic_word[0, 0, 1], *doc_topic[0, :, 0]]

    drawn = chains_of(step, lambda: (rng.dirichlet([eta] * 3, 2), rng.dirichlet([alpha] * 2, 2)), 6_000)
    phi, theta = rng.dirichlet([eta] * 3, (CHAINS, 20_000, 2)), rng.dirichlet([alpha] * 2, (CHAINS, 20_000, 2))
    bg.assert_agree(drawn, {"x": np.concatenate([phi[..., 0], phi[..., 0, 1:2], theta[..., 0]], axis=-1)})
