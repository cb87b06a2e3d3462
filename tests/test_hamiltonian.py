import copy
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from helpers import assert_gradient, assert_mean
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import bayes_gallery as bg
from bayes_gallery.engine.runner import draw
from bayes_gallery.engine.settings import Settings
from bayes_gallery.engine.trial import Trial
from bayes_gallery.inference import hamiltonian
from bayes_gallery.inference.hamiltonian import STABLE_STEP, START, STEP, Sampler, path, trajectory
from bayes_gallery.inference.numerics import draw_normals
from bayes_gallery.topics.hamiltonian import load, topic
from bayes_gallery.topics.pages.hamiltonian import costs
from bayes_gallery.topics.shared.toy_answers import leapfrog_orbits

RIDGE = load()
EXACT = stats.multivariate_normal(cov=np.linalg.inv(RIDGE.precision))
pairs = st.tuples(st.floats(-2, 2), st.floats(-2, 2)).map(np.array)


def status(name, function):
    method = replace(topic.methods[name], function=function)
    return Trial(replace(topic, model=None), RIDGE, Settings()).judge(name, method)[1].status


def test_the_ridge_is_that_of_figure_30_2():
    np.testing.assert_array_equal(RIDGE.precision, [[250.25, -249.75], [-249.75, 250.25]])
    assert np.diag(EXACT.cov) == pytest.approx(1, abs=1.1e-3)
    assert EXACT.cov[0, 1] / EXACT.cov[0, 0] == pytest.approx(0.998, abs=1e-5)
    assert (hamiltonian.LEAPFROG_STEPS, STEP * RIDGE.width) == pytest.approx((19, 0.055))
    assert STABLE_STEP * RIDGE.width == pytest.approx(0.0894, abs=5e-5)
    assert_gradient(hamiltonian.target(RIDGE), np.array([0.3, 0.2]))


@given(pairs, st.integers(0, 1), st.floats(-2, 2))
def test_a_conditional_is_proportional_to_the_joint(position, i, value):
    mean, sd = hamiltonian.conditional(RIDGE.precision, position, i)
    moved = np.where(np.arange(2) == i, value, position)
    change = np.diff(stats.norm(mean, sd).logpdf([position[i], value])).item()
    assert change == pytest.approx(EXACT.logpdf(moved) - EXACT.logpdf(position), abs=1e-7)
    assert sd == pytest.approx(0.063214, abs=1e-6)


@given(pairs, pairs)
def test_a_trajectory_runs_backwards(start, momentum):
    positions, _ = trajectory(RIDGE, start, momentum, 0.055, 20)
    final_momentum = (positions[20] - positions[18]) / (2 * 0.055)  # exact for leapfrog
    back, _ = trajectory(RIDGE, positions[19], -final_momentum, 0.055)
    np.testing.assert_allclose(back, positions[19::-1], atol=1e-9)


def test_the_energy_error_is_of_second_order_and_explodes_past_the_limit():
    def worst(step_size):
        return np.abs(trajectory(RIDGE, START, np.array([1.0, 0.0]), step_size, 300)[1]).max()

    assert worst(0.004) / worst(0.002) == pytest.approx(4, rel=0.01)
    assert worst(0.0894) < 1e3 < 1e9 < worst(0.0895)


def test_nineteen_steps_make_almost_exactly_four_orbits():
    orbits = leapfrog_orbits(STEP, 19)
    across = RIDGE.across(trajectory(RIDGE, (0.05, -0.05), np.zeros(2), 0.055)[0])
    assert orbits == pytest.approx(4, abs=0.01)
    assert across[-1] / across[0] == pytest.approx(np.cos(2 * np.pi * orbits))


def test_langevin_accepts_by_the_hastings_ratio(rng):
    sampler, ratios = hamiltonian.samplers(RIDGE)["langevin"], []

    def proposal(x):
        return stats.multivariate_normal(x - 0.5 * sampler.step_size**2 * RIDGE.precision @ x, sampler.step_size**2)

    for old in EXACT.rvs(20, rng):
        new = proposal(old).mean + sampler.step_size * draw_normals(2, copy.deepcopy(rng))
        ratios.append(
            np.exp(EXACT.logpdf(new) + proposal(new).logpdf(old) - EXACT.logpdf(old) - proposal(old).logpdf(new))
        )
        assert path(RIDGE, sampler, 1, rng, old)["acceptance"].item() == pytest.approx(min(1, ratios[-1]))
    assert min(ratios) < 0.9


@pytest.mark.parametrize("alpha", [0.0, -0.89, -0.98])
def test_overrelaxation_leaves_the_first_coordinate_its_promised_conditional(alpha, rng):
    x = path(RIDGE, Sampler(hamiltonian.overrelaxation_step, 1 - alpha), 200_000, rng)["position"]
    mean = 249.75 / 250.25 * x[:-1, 1]
    noise = (x[1:, 0] - mean - alpha * (x[:-1, 0] - mean)) / (np.sqrt(1 - alpha**2) * 0.063214)
    assert stats.kstest(noise, "norm").pvalue > 1e-4
    assert_mean(RIDGE.across(x)[None] ** 2, 1 / 500)
    assert_mean(RIDGE.along(x)[None] ** 2, 2)


def test_a_promised_failure_must_appear():
    assert status("hmc-resonant", partial(hamiltonian.fixed_length, 0.95 * STEP)) == "disagree"
    assert status("hmc-unstable", partial(hamiltonian.fixed_length, 0.95 * STABLE_STEP)) == "disagree"


def test_the_verdict_sees_a_fault_that_is_only_across_the_ridge():
    trial, method = Trial(topic, RIDGE, Settings()), topic.methods["overrelaxation"]
    too_thin = draw(topic, replace(RIDGE, stiffness=650.0), "overrelaxation", method, trial.settings)
    verdict = trial.compare(too_thin, trial.reference_fit)
    assert (verdict.status, verdict.worst) == ("disagree", "across")


@pytest.mark.parametrize("options", [{"stiffness": 1}, {"stiffness": 1e6}, {"alpha": -1}, {"alpha": "x"}])
def test_a_bad_option_is_refused(options):
    with pytest.raises(bg.InputError, match=f"{next(iter(options))} must be"):
        bg.fit("hamiltonian", **options)


@pytest.mark.slow
def test_every_method_keeps_its_promise_and_persistence_pays():
    result = bg.run("hamiltonian", stiffness=50, seed=1)
    assert result.status == "agree", result.reason
    assert {*topic.methods, "pymc"} == set(result.verdicts)
    cost = costs(result.study)
    assert 2 * cost["hmc"] < min(cost["metropolis"], cost["langevin"])
    assert 2 * cost["overrelaxation"] < cost["gibbs"]


def test_langevin_is_exact_as_a_general_sampler():
    assert status("langevin", topic.examples["warmed-up"].methods["langevin"].function) == "agree"
