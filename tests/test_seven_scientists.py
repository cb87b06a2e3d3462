from dataclasses import replace

import numpy as np
import pytest
from helpers import assert_mean
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

import bayes_gallery as bg
from bayes_gallery.engine.settings import Settings
from bayes_gallery.engine.trial import Trial
from bayes_gallery.inference import seven_scientists as scientists
from bayes_gallery.topics.judges import seven_scientists as judges
from bayes_gallery.topics.judges.seven_scientists import suits_nuts
from bayes_gallery.topics.pages.seven_scientists import unbounded_likelihood
from bayes_gallery.topics.seven_scientists import PAIR, load, topic


def mean_and_sd(problem):
    cells = scientists.grid(problem)
    mean = cells.position @ cells.probability
    return problem.centre + mean, np.sqrt((cells.position - mean) ** 2 @ cells.probability)


def test_known_values_with_the_prior_on_the_precision():
    problem, at = load(), np.arange(9, 11, 1e-4)
    assert problem.observed.mean() == pytest.approx(3.46329, abs=1e-5)
    assert at[scientists.log_posterior(problem, at - problem.centre).argmax()] == pytest.approx(9.839, abs=6e-4)
    assert mean_and_sd(problem) == pytest.approx((9.7447, 0.4211), abs=1e-4)


def test_known_values_with_the_prior_on_the_sd():
    problem = load(prior="sd")
    assert mean_and_sd(problem) == pytest.approx((9.925, 0.086), abs=6e-4)
    near, nearer = (scientists.log_posterior(problem, problem.readings, offset) for offset in (1e-10, 1e-20))
    assert (nearer - near) / np.log(1e10) == pytest.approx(0.9, abs=1e-4)  # a spike at every reading


def test_the_pair_is_bimodal():
    problem, at = load({"x": PAIR}), np.linspace(0, 20, 2_001)
    slope = np.diff(scientists.log_posterior(problem, at - problem.centre))
    assert at[1:-1][(slope[:-1] > 0) & (slope[1:] < 0)] == pytest.approx(sorted(PAIR), abs=0.1)


def test_the_page_shows_an_unbounded_likelihood(monkeypatch):
    monkeypatch.setattr("bayes_gallery.topics.pages.seven_scientists.exhibit", lambda title, figure, caption: figure)
    for line in unbounded_likelihood(load()).axes[0].lines:
        floor, log_likelihood = line.get_data()
        assert np.diff(log_likelihood[:50]) == pytest.approx(-np.diff(np.log(floor[:50])))


@pytest.mark.parametrize("prior", ["precision", "sd"])
def test_the_marginal_is_the_integral_over_the_noise(prior):
    def joint(log_sigma, distance):
        level = np.exp(log_sigma if prior == "sd" else -2 * log_sigma)
        return stats.norm.pdf(distance, scale=np.exp(log_sigma)) * stats.gamma.pdf(level, 0.1, scale=10) * level

    distances, log_sigma = np.array([1e-6, 0.01, 1.0, 37.0, 500.0]), np.linspace(-25, 30, 5_001)
    exact = integrate.simpson(joint(log_sigma, distances[:, None]), x=log_sigma)
    assert np.ptp(scientists.log_marginal(load(prior=prior), distances) - np.log(exact)) < 1e-4


@given(st.floats(-30, 30), st.floats(-30, 30), st.floats(0.01, 30))
def test_each_conditional_is_proportional_to_the_joint(mean, other_mean, other_precision):
    readings, precision = np.array([-3.0, 0.5, 2.0]), np.array([0.2, 1.0, 5.0])

    def joint(mean, precision):
        return np.sum(stats.norm.logpdf(readings, mean, precision**-0.5) + stats.gamma.logpdf(precision, 0.1, scale=10))

    conditional = stats.norm.logpdf([other_mean, mean], *scientists.mean_conditional(readings, precision))
    assert joint(other_mean, precision) - joint(mean, precision) == pytest.approx(-np.diff(conditional)[0], abs=1e-8)
    shape, rate = scientists.precision_conditional(readings[0] - mean, 0.1, 10.0)
    conditional = stats.gamma.logpdf([other_precision, precision[0]], shape, scale=1 / rate)
    change = joint(mean, np.append(other_precision, precision[1:])) - joint(mean, precision)
    assert change == pytest.approx(-np.diff(conditional)[0], abs=1e-8)


@pytest.mark.parametrize("distance", [1e-30, 0.3, 37.0, 1e5])
def test_the_sd_is_drawn_from_its_conditional(distance, rng):
    t = np.log(distance) + np.linspace(-8, 25, 60_001)
    log_density = -0.9 * t - 0.5 * (distance / np.exp(t)) ** 2 - np.exp(t) / 10
    below = np.cumsum(np.exp(log_density - log_density.max()))
    draws = np.log(scientists.draw_sigmas(np.full(5_000, distance), True, 0.1, 10.0, rng))
    assert stats.kstest(np.interp(draws, t, below / below[-1]), "uniform").pvalue > 1e-4


@pytest.mark.parametrize("prior", ["precision", "sd"])
@pytest.mark.parametrize("data", [None, {"x": PAIR}, {"x": [0.0, 0.001, 5.0, 400.0]}])
def test_the_two_quadratures_agree(data, prior):
    problem = load(data, prior=prior)
    cells, (cuts, below, _) = scientists.grid(problem), judges.integrals(problem)
    assert (cells.anchor < cuts[:, None]) @ cells.probability == pytest.approx(below, abs=3e-4)


@pytest.mark.slow
def test_both_methods_agree_with_pymc():
    result = bg.run("seven-scientists", seed=1)
    assert result.status == "agree", result.reason
    assert result.study.reference == "pymc"
    for name in ("quadrature", "gibbs"):
        assert_mean(result.fits[name].posterior["mean"], 9.7447)
    noise = result.fits["gibbs"].posterior["sigma"].median(("chain", "draw")).to_pandas()
    assert list(noise.nlargest(3).index) == ["A", "B", "C"]


@pytest.mark.parametrize(
    ("name", "prior", "fault"),
    [
        ("quadrature", "sd", {"shape": 0.15}),
        ("quadrature", "sd", {"scale": 0.1}),
        ("gibbs", "precision", {"scale": 0.1}),
    ],
)
def test_the_judge_catches_a_wrong_prior(name, prior, fault):
    method, trial = topic.methods[name], Trial(topic, load({"x": PAIR}, prior=prior), Settings())
    faulty = replace(method, function=lambda problem, sampling: method.function(replace(problem, **fault), sampling))
    assert trial.judge(name, method)[1]
    assert trial.judge(name, faulty)[1].status == "disagree"


def test_nuts_is_not_asked_to_cross_a_valley():
    assert suits_nuts(load())
    assert not suits_nuts(load({"x": [0.0, 0.1, 0.2, 30.0, 30.1, 30.2]}))


def test_a_users_file_in_other_units(tmp_path):
    rows = [f"lab {i},{1e6 + 1_000 * reading:.0f}" for i, reading in enumerate(load().observed)]
    (path := tmp_path / "masses.csv").write_text("\n".join(["lab,mass", *rows]))
    fit = bg.fit("seven-scientists", path, unit=1_000)
    assert_mean(fit.posterior["mean"], 1e6 + 9_744.7)
    assert fit.posterior["reading"][0] == "lab 0"
    assert not fit.attrs["notices"]
    assert "set unit" in load(path).notices[0]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"data": {"a": [1, 2], "b": [3, 5]}}, "name one"),
        ({"data": {"x": [1.0, 1.0, 2.0]}, "prior": "sd"}, "no proper posterior"),
        ({"data": {"x": [1.0]}}, "does not vary"),
        ({"data": {"x": np.arange(101.0)}}, "limit of 100"),
        ({"data": {"x": [0, 1e9]}}, "out of scale"),
        ({"prior": "flat"}, "prior must be"),
        ({"unit": 0}, "unit must be"),
        ({"prior": "sd", "method": "gibbs"}, "spike"),
    ],
)
def test_bad_input_is_explained(options, words):
    with pytest.raises(bg.InputError, match=words):
        bg.fit("seven-scientists", **options)
