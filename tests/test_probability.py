from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from helpers import assert_mean
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

import bayes_gallery as bg
from bayes_gallery.data.problems.probability import four_points, six_heights, tally
from bayes_gallery.engine.runner import draw
from bayes_gallery.engine.settings import Settings
from bayes_gallery.engine.trial import Trial
from bayes_gallery.inference import probability
from bayes_gallery.inference.probability import Gaussian
from bayes_gallery.inference.sampling import Sampling
from bayes_gallery.topics.judges import probability as judges
from bayes_gallery.topics.probability import load, topic

COUNT = st.integers(1, 1_000)
GAUSSIAN = st.builds(Gaussian, st.floats(-3, 3), st.floats(0.1, 10))


def judged(key, name, problem=None):
    """The status of a method on its own example, when it is secretly given `problem` to solve."""
    example = topic.examples.get(key)
    method = (example or topic).methods[name]
    faulty = replace(method, function=lambda right, sampling: method.function(problem or right, sampling))
    own = replace(topic, **(example.changes if example else {}))
    trial = Trial(own, (example or topic).load(), Settings(seed=1))
    fit, judge = draw(own, trial.problem, name, faulty, trial.settings), method.promise.judge
    return (judge(fit, trial) if judge else trial.compare(fit, trial.reference_fit)).status


def test_the_two_barrels():
    values = probability.rules(load(), Sampling.seeded(1)).values
    assert values["evidence"].item() == pytest.approx(7 / 12)
    assert values["chosen"][0, 0] == pytest.approx([5 / 7, 2 / 7])
    assert judges.count_cases(load()) == ([Fraction(5, 7), Fraction(2, 7)], Fraction(7, 12))


@given(st.lists(st.tuples(COUNT, COUNT), min_size=2, max_size=10), st.sampled_from(["apple", "orange"]))
def test_the_rules_agree_with_counting(barrels, fruit):
    problem = load(barrels, fruit)
    posterior, evidence = judges.count_cases(problem)
    values = probability.rules(problem, Sampling.seeded(1)).values
    np.testing.assert_allclose(np.append(values["chosen"], values["evidence"]), np.array([*posterior, evidence], float))


def test_simulation_keeps_going_until_a_rare_fruit_has_appeared_enough():
    problem = load("1,999; 3,997")
    draws = probability.simulate(problem, Sampling.seeded(1, draws=500)).values["barrel"]
    assert draws.shape == (4, 500)
    assert_mean(draws, 3 / 4)


def test_the_four_point_distribution():
    values = probability.weighted_sums(four_points(), Sampling.seeded(1)).values
    assert [values[name].item() for name in ("mean", "variance", "entropy")] == pytest.approx(
        [2.6, 1.64, 1.280], abs=5e-4
    )


def test_an_impossible_outcome_adds_no_entropy():
    assert probability.expectations(np.arange(3), np.array([0.5, 0, 0.5]))["entropy"] == pytest.approx(np.log(2))


def test_the_six_heights():
    found = probability.sample_estimates(six_heights().heights)
    assert found["mean"] == pytest.approx(1.79)
    assert found["variance"] == pytest.approx(1.43e-3, abs=5e-6)
    assert found["sd"] == pytest.approx(0.0379, abs=5e-5)


@given(GAUSSIAN, GAUSSIAN, st.floats(-3, 3))
def test_a_product_of_gaussians_is_a_scaled_gaussian(a, b, x):
    product, constant = probability.multiply(a, b)
    expected = stats.norm.pdf(x, a.mean, a.variance**0.5) * stats.norm.pdf(x, b.mean, b.variance**0.5)
    assert constant * product.density(x) == pytest.approx(expected, rel=1e-9, abs=0)
    assert 1 / product.variance == pytest.approx(1 / a.variance + 1 / b.variance)


@pytest.mark.parametrize(("counts", "odds"), [((1, 0), (2, 1)), ((2, 3), (3, 4)), ((20, 80), (21, 81))])
def test_the_rule_of_succession(counts, odds):
    assert probability.succession(*counts) == odds
    with_, without = (
        integrate.quad(lambda f, a, b: f**a * (1 - f) ** b, 0, 1, (counts[0] + more, counts[1] + 1 - more), epsabs=0)[0]
        for more in (1, 0)
    )
    assert with_ / without == pytest.approx(odds[0] / odds[1])
    assert_mean(probability.draw_chance(tally(*counts), Sampling.seeded(1)).values["chance"], odds[0] / sum(odds))


@pytest.mark.parametrize(
    ("key", "name", "wrong"),
    [
        ("", "rules", load("20,4; 4,9")),
        ("", "simulation", load("20,4; 6,8")),
        ("four-points", "sums", replace(four_points(), outcomes=np.arange(4))),
        ("four-points", "sample", replace(four_points(), probabilities=np.array([0.3, 0.1, 0.2, 0.4]))),
        ("heights", "product", replace(six_heights(), sd=0.15**0.5)),
        ("succession", "table", tally(1, 2)),
    ],
)
def test_each_method_is_passed_and_a_planted_fault_is_not(key, name, wrong):
    assert judged(key, name) == "agree"
    assert judged(key, name, wrong) == "disagree"


def test_pymc_agrees_on_a_users_barrels(tmp_path):
    result = bg.run("probability", barrels="1,3; 2,2; 5,1", fruit="orange", method="simulation", seed=1, out=tmp_path)
    assert {name: verdict.status for name, verdict in result.verdicts.items()} == {
        "simulation": "agree",
        "pymc": "agree",
    }
    assert "barrel 1 is 9/17" in (tmp_path / "probability" / "index.html").read_text()


@pytest.mark.parametrize(
    "barrels", ["", "20,4", "20,4; 4", "20,4; 4,x", "20,4; 0,8", "1,1; 1,1001", "1,1;" * 10 + "1,1", 7]
)
def test_bad_barrels_are_refused(barrels):
    with pytest.raises(bg.InputError):
        load(barrels)


def test_an_unknown_fruit_is_refused():
    with pytest.raises(bg.InputError, match="pear"):
        load(fruit="pear")
