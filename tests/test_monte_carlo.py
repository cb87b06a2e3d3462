from dataclasses import replace

import numpy as np
import pytest
from arviz_stats.base import array_stats
from helpers import assert_gradient, assert_mean
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

import bayes_gallery as bg
from bayes_gallery.data.problems.toy_densities import Ball
from bayes_gallery.engine.settings import Settings
from bayes_gallery.engine.trial import Trial
from bayes_gallery.inference import monte_carlo
from bayes_gallery.inference.samplers.importance import Weighted, pareto_k
from bayes_gallery.inference.samplers.proposals import Gaussian, Uniform
from bayes_gallery.inference.samplers.rejection import rejection
from bayes_gallery.inference.sampling import Sampling
from bayes_gallery.topics.monte_carlo import load, many_dimensions, topic
from bayes_gallery.topics.shared import toy_answers

PROBLEM = load()


def status(name, function=None, problem=PROBLEM, methods=topic.methods, **settings):
    """The verdict on a method, or on another function that makes the same promise."""
    method = replace(methods[name], function=function or methods[name].function)
    return Trial(replace(topic, model=None), problem, Settings(**settings)).judge(name, method)[1].status


def test_quadrature_gives_the_known_moments():
    assert toy_answers.moments(PROBLEM) == pytest.approx((7.852178, -0.682815, 1.947034), abs=1e-6)


def test_the_tight_envelope_accepts_the_known_share():
    assert toy_answers.tight_acceptance(PROBLEM) == pytest.approx(0.26172, abs=1e-5)
    assert 7.852178 / np.exp(monte_carlo.envelope(PROBLEM)[1]) == pytest.approx(0.26172, abs=1e-5)


def test_the_gradient_matches_differences():
    assert_gradient(monte_carlo.target(PROBLEM), np.array([-2.3]))


@given(st.lists(st.sampled_from([0.0, 1e-9, 0.3, 1.0, 7.0]), min_size=1, max_size=8).filter(any))
def test_each_piece_gets_its_share_of_the_uniforms(weights):
    weights, uniforms = np.array(weights), np.append(np.arange(1_000) / 1_000, np.nextafter(1, 0))
    piece, share = monte_carlo.invert(weights, uniforms)
    assert weights[piece].all()
    assert np.all((share >= 0) & (share <= 1))
    np.testing.assert_allclose(np.bincount(piece, minlength=weights.size), 1_000 * weights / weights.sum(), atol=2.001)


def test_the_quantile_inverts_the_distribution_function():
    levels = np.array([1e-4, 0.1, 0.5, 0.8, 0.9999])
    masses = [
        integrate.quad(lambda x: toy_answers.two_humps(PROBLEM, x), -8, end)[0]
        for end in monte_carlo.quantile(PROBLEM, levels)
    ]
    np.testing.assert_allclose(np.array(masses) / 7.852178, levels, atol=1e-6)


def test_proposals_report_their_own_normalised_density(rng):
    positions, log_q = Gaussian(np.array([1.0, -2.0]), 3.0).draw(5, rng)
    np.testing.assert_allclose(log_q, stats.norm([1, -2], 3).logpdf(positions).sum(axis=1))
    positions, log_q = Uniform(np.array([0.0, 1.0]), np.array([2.0, 5.0])).draw(5, rng)
    np.testing.assert_allclose(log_q, stats.uniform([0, 1], [2, 4]).logpdf(positions).sum(axis=1))


def test_rejection_is_exact_under_a_loose_gaussian_envelope():
    found = rejection(monte_carlo.target(PROBLEM), Gaussian(np.zeros(1), 2.0), np.log(40), Sampling.seeded(1))
    assert_mean(found.values["x"], -0.682815)
    assert_mean(found.stats["n_steps"], 40 / 7.852178)


@pytest.mark.parametrize(("shift", "complaint"), [(-0.1, "lies below the density"), (50, "only 0 of")])
def test_rejection_refuses_a_useless_envelope(shift, complaint):
    box, log_bound = monte_carlo.envelope(PROBLEM)
    with pytest.raises(bg.InputError, match=complaint):
        rejection(monte_carlo.target(PROBLEM), box, log_bound + shift, Sampling.seeded(1, chains=1))


@given(st.floats(-2_000, 2_000))
def test_a_constant_factor_in_the_weights_changes_only_z(shift):
    log_weights = np.log(np.arange(1.0, 101))
    weighted = Weighted(np.zeros((100, 1)), log_weights + shift)
    assert weighted.log_normaliser == pytest.approx(np.log(50.5) + shift, abs=1e-9)
    assert weighted.effective_draws == pytest.approx(5_050**2 / 338_350)
    assert pareto_k(weighted.log_weights) == pytest.approx(pareto_k(log_weights))


@pytest.mark.parametrize("k", [0.2, 0.7, 1.5])
def test_pareto_k_finds_the_shape_and_matches_arviz(k, rng):
    log_weights = k * rng.standard_exponential(40_000)
    assert pareto_k(log_weights) == pytest.approx(k, abs=4.5 * (1 + k) / np.sqrt(600))
    assert pareto_k(log_weights) == pytest.approx(float(array_stats.psislw(-log_weights)[1]), abs=1e-6)


def test_pareto_k_is_unknown_without_a_tail():
    assert np.isnan([pareto_k(np.zeros(1_000)), pareto_k(np.arange(10.0))]).all()


def test_the_effective_share_in_a_few_dimensions_is_as_predicted():
    ball = Ball(dimension=4, width=1.5)
    runs = [monte_carlo.ball_importance(ball, Sampling.seeded(seed)).values for seed in range(40)]
    assert_mean([[run["normaliser"].item() for run in runs]], 1.0)
    assert_mean([[run["effective_draws"].item() / 4_000 for run in runs]], toy_answers.effective_share(ball))


def test_importance_errors_are_those_that_quadrature_predicts():
    runs = [monte_carlo.by_importance(PROBLEM, Sampling.seeded(seed, 1, thin=1)).values for seed in range(200)]
    exact = toy_answers.moments(PROBLEM)
    for name, truth, error in zip(exact._fields, exact, toy_answers.importance_errors(PROBLEM, 2.0), strict=True):
        assert_mean([[1_000 * (run[name].item() - truth) ** 2 for run in runs]], error**2)


@pytest.mark.parametrize("name", ["rejection", "importance", "discrete"])
def test_each_judge_notices_a_slightly_wrong_density(name):
    def wrong(problem, sampling):
        return topic.methods[name].function(replace(problem, shift=0.5), sampling)

    assert status(name, wrong) == "disagree"


def test_a_promised_failure_must_appear():
    assert status("importance-narrow", monte_carlo.by_importance) == "disagree"
    methods = topic.examples["many-dimensions"].methods
    assert status("importance", None, replace(many_dimensions(), dimension=2), methods) == "disagree"


@pytest.mark.parametrize("name", ["importance", "importance-narrow", "discrete"])
def test_a_short_run_never_agrees(name):
    assert status(name, draws=10) == "inconclusive"


def test_a_narrow_proposal_of_the_users_is_not_trusted():
    assert status("importance", problem=load(width=0.4)) == "inconclusive"


@pytest.mark.parametrize("width", [0, 1e9, np.nan, "wide"])
def test_a_bad_width_is_refused(width):
    with pytest.raises(bg.InputError, match="width must be"):
        bg.fit("monte-carlo", width=width)


@pytest.mark.slow
def test_every_method_keeps_its_promise():
    result = bg.run("monte-carlo", seed=1)
    assert result.status == "agree", result.reason
    assert {*topic.methods, "pymc", "many-dimensions-importance"} == set(result.verdicts)
