from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import bayes_gallery as bg
from bayes_gallery.engine.settings import Settings
from bayes_gallery.engine.trial import Trial
from bayes_gallery.inference import random_walk
from bayes_gallery.inference.sampling import Sampling
from bayes_gallery.topics.judges.random_walk import exact_values
from bayes_gallery.topics.random_walk import load, topic

KNOWN = {
    "to_an_end": 100,
    "end_to_end": 420,
    "second_eigenvalue": 0.988831,
    "distance_after_10": 0.652530,
    "distance_after_100": 0.206727,
    "distance_after_400": 0.007130,
}


def solved(problem):
    return {name: value.item() for name, value in random_walk.solve(problem, Sampling.seeded(0)).values.items()}


def test_the_matrix_and_the_closed_forms_give_the_known_values():
    assert solved(load()) == pytest.approx(KNOWN, abs=1e-6)
    assert exact_values(load()) == pytest.approx(KNOWN, abs=1e-6)


@given(st.integers(5, 40), st.integers(0, 100))
def test_they_agree_on_any_line_from_any_start(states, offset):
    problem = load(states, 1 + offset % (states - 2))
    assert solved(problem) == pytest.approx(exact_values(problem), abs=1e-9)


@given(st.lists(st.floats(-5, 5), min_size=2, max_size=9))
def test_the_matrix_is_in_detailed_balance_with_any_target(log_weights):
    matrix = random_walk.transition_matrix(np.array(log_weights))
    flow = matrix * np.exp(log_weights)
    assert matrix.min() >= 0
    np.testing.assert_allclose(matrix.sum(axis=0), 1)
    np.testing.assert_allclose(flow, flow.T)
    np.testing.assert_allclose(
        random_walk.eigenvalues(matrix)[::-1], np.sort(np.linalg.eigvals(matrix).real), atol=1e-7
    )


def test_the_step_moves_as_the_matrix_says(rng):
    log_weights, path = np.log([1.0, 3.0, 2.0, 0.5]), np.empty(100_000, np.int64)
    random_walk.walk(log_weights, 0, 1, rng, path)
    moves = np.bincount(4 * path[1:] + path[:-1], minlength=16).reshape(4, 4)
    exact = stats.binom(moves.sum(axis=0), random_walk.transition_matrix(log_weights))
    assert np.all((exact.ppf(1e-6) <= moves) & (moves <= exact.isf(1e-6)))


def test_from_the_middle_the_distance_falls_at_the_second_eigenvalue():
    distance = random_walk.total_variation(random_walk.distributions(load(), 1_001))
    assert distance[-1] / distance[-2] == pytest.approx(KNOWN["second_eigenvalue"], abs=1e-6)


@pytest.mark.parametrize("name", ["transition-matrix", "timed-walks"])
def test_each_judge_notices_one_state_too_many(name):
    method = topic.methods[name]
    wrong = replace(method, function=lambda problem, sampling: method.function(replace(problem, states=22), sampling))
    assert Trial(replace(topic, model=None), load(), Settings()).judge(name, wrong)[1].status == "disagree"


def test_a_few_timed_walks_prove_nothing():
    assert bg.run("random-walk", method="timed-walks", draws=20).status == "inconclusive"


@pytest.mark.parametrize("name", ["metropolis", "timed-walks"])
def test_threads_change_no_draw(name):
    one, two = (bg.fit("random-walk", method=name, seed=1, threads=count).posterior for count in (1, 2))
    assert one.to_dataset().equals(two.to_dataset())


@pytest.mark.parametrize("options", [{"states": 4}, {"states": 102}, {"states": 7.5}, {"start": 0}, {"start": 20}])
def test_a_bad_line_is_refused(options):
    with pytest.raises(bg.InputError, match=f"{next(iter(options))} must be a whole number from"):
        bg.fit("random-walk", **options)


def test_every_method_keeps_its_promise():
    result = bg.run("random-walk", seed=1)
    assert result.status == "agree", result.reason
    assert {*topic.methods, "pymc"} == set(result.verdicts)
