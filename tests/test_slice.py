from dataclasses import replace

import numpy as np
import pytest
from helpers import assert_mean
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import bayes_gallery as bg
from bayes_gallery.engine.settings import Settings
from bayes_gallery.engine.trial import Trial
from bayes_gallery.inference import monte_carlo
from bayes_gallery.inference import slice as slicing
from bayes_gallery.inference.samplers import slice as sampler
from bayes_gallery.inference.samplers.state import State
from bayes_gallery.inference.sampling import Estimate, Sampling
from bayes_gallery.inference.target import python_target
from bayes_gallery.topics.pages.slice import uncompiled, watch_update
from bayes_gallery.topics.shared import toy_answers
from bayes_gallery.topics.slice import load, peak_and_tail, topic

ORIGIN = State(np.zeros(1), 0.0, np.zeros(1))


def in_python(function, size=1):
    return python_target(function, size, lambda positions: {"x": positions}, has_gradient=False)


@given(st.floats(-3, 3), st.integers(0, 1_000))
def test_an_update_brackets_the_slice_and_lands_on_it(start, seed):
    height, moments = watch_update(load(), start, Sampling.seeded(seed).rng)
    *misses, landing = toy_answers.two_humps(load(), np.array(moments[-1].tried))
    assert landing >= height > max(misses, default=0)
    assert toy_answers.two_humps(load(), np.array(moments[-1].interval)).max() < height
    assert all(left <= start <= right for left, right in (moment.interval for moment in moments[1:]))


@pytest.mark.parametrize("width", [0.3, 3.0, 300.0])
def test_one_update_of_exact_draws_gives_exact_draws(width, rng):
    target, before = monte_carlo.target(load()), monte_carlo.quantile(load(), rng.random(2_000))
    after = []
    for x in before[:, None]:
        state, stride = State(x, *target(x)), np.full(1, width)
        arguments = (target.log_density, target.data, state, stride, state.logp - rng.standard_exponential())
        ends = uncompiled(sampler.step_out)(*arguments, rng)
        after.append(uncompiled(sampler.shrink)(*arguments, *ends, rng)[0].position[0])
    assert np.all(after != before)
    assert (
        stats.ks_2samp(after, toy_answers.two_humps_draws(load(), Sampling.seeded(1)).values["x"].ravel()).pvalue > 1e-4
    )


def test_stepping_out_ends_on_a_flat_density(rng):
    left, right = uncompiled(sampler.step_out)(lambda x, _: (0.0, x), None, ORIGIN, np.ones(1), -1.0, rng)
    assert left < 0 < right
    assert right - left == pytest.approx(sampler.MOST_WIDTHS)


def test_an_update_can_be_watched_when_its_ends_may_not_step(monkeypatch, rng):
    monkeypatch.setattr(sampler, "MOST_WIDTHS", 1)
    _, moments = watch_update(load(), 0.0, rng)
    assert not any("step out" in moment.label for moment in moments)
    assert moments[1].interval[0] <= moments[-1].tried[-1] <= moments[1].interval[1]


def test_shrinkage_ends_where_the_density_is_nan(rng):
    state, _ = uncompiled(sampler.shrink)(lambda x, _: (np.nan, x), None, ORIGIN, np.ones(1), -1.0, -1.0, 1.0, rng)
    assert state is ORIGIN


def test_it_counts_every_evaluation():
    calls = []
    target = in_python(lambda x: calls.append(x) or -0.5 * x @ x, size=2)
    found = sampler.slice_sampling(target, Sampling.seeded(1, chains=1, draws=50, tune=0), width=0.7)
    assert found.stats["n_steps"].sum() == len(calls) - 2  # one was at the centre, and one at the start


def test_warm_up_suits_it_to_a_correlated_and_badly_scaled_density():
    covariance = np.array([[400.0, 0.19], [0.19, 1e-4]])
    precision = np.linalg.inv(covariance)
    target = in_python(lambda x: -0.5 * x @ precision @ x, size=2)
    found = sampler.slice_sampling(target, Sampling.seeded(1, chains=2))
    x = found.values["x"]
    for i, j in ((0, 0), (0, 1), (1, 1)):
        assert_mean(x[..., i] * x[..., j], covariance[i, j])
    assert found.stats["n_steps"].mean() < 2 * 6


def test_visits_are_timed_without_their_cut_ends():
    peak, tail = slicing.stays(np.array([[1, 1, 0, 0, 0, 1, 1, 0, 1], [0, 0, 0, 0, 0, 0, 0, 0, 0]], dtype=bool))
    assert (peak.tolist(), tail.tolist()) == ([2], [3, 1])


@pytest.mark.parametrize("width", [0.5, 1.0, 30.0])
def test_both_waits_of_exercise_29_10_have_mean_11(width):
    assert list(toy_answers.crossing_chances(peak_and_tail()).values()) == pytest.approx([1 / 11, 1 / 11])
    found = slicing.waits(replace(peak_and_tail(), width=width), Sampling.seeded(1))
    assert_mean(found.details["waits"]["peak_to_tail"][None], 11)
    assert_mean(found.details["waits"]["tail_to_peak"][None], 11)


def twice_for_each_count(problem, sampling):
    x = slicing.on_peak_and_tail(problem, replace(sampling, draws=20_000, thin=2)).values["x"]
    return Estimate(
        {}, details={"waits": dict(zip(("peak_to_tail", "tail_to_peak"), slicing.stays(x < 1), strict=True))}
    )


def always_11(problem, sampling):
    return Estimate({}, details={"waits": dict.fromkeys(("peak_to_tail", "tail_to_peak"), np.full(5_000, 11))})


@pytest.mark.parametrize("fault", [twice_for_each_count, always_11])
def test_the_judge_of_the_waits_notices(fault):
    method = replace(topic.examples["peak-and-tail"].methods["waits"], function=fault)
    assert Trial(topic, peak_and_tail(), Settings()).judge("waits", method)[1].status == "disagree"


@pytest.mark.parametrize("width", [0, -1, np.inf, True])
def test_a_bad_width_is_refused(width):
    with pytest.raises(bg.InputError, match="width must be"):
        bg.fit("slice", width=width)


@pytest.mark.slow
def test_every_method_keeps_its_promise():
    result = bg.run("slice", seed=1)
    assert result.status == "agree", result.reason
    assert {*topic.methods, "pymc", "peak-and-tail-slice", "peak-and-tail-waits"} == set(result.verdicts)
