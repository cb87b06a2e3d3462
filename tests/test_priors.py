"""The default priors give way to the data, and say when they have not."""

import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from helpers import assert_gradient
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

import bayes_gallery as bg
from bayes_gallery.agreement.densities import compare_densities
from bayes_gallery.catalogue import find
from bayes_gallery.data.formulas.priors import Pool
from bayes_gallery.engine.ppl.reference import Reference
from bayes_gallery.inference.regression import priors

OUTBREAK = "cases ~ day + I(day**2)"


def draws_of(fit):
    return fit.posterior["coef"].values.reshape(-1, *fit.posterior["coef"].shape[2:])


@given(st.integers(0, 2**32), st.integers(0, 3), st.integers(0, 2))
def test_the_density_is_scipys_and_its_derivatives_are_right(seed, first, second):
    rng, size = np.random.default_rng(seed), first + second + 1
    pools = [pool for pool in (Pool(first, 1.0), Pool(second, 4.0)) if pool.size]
    prior, weights = (
        priors.Prior.of(rng.normal(size=size), rng.uniform(0.1, 3, size), pools),
        rng.normal(0, 3, (4, size)),
    )
    scaled = (weights - prior.mean) * np.sqrt(prior.precision)
    expected = stats.norm.logpdf(scaled[:, -1])
    for pool, start in zip(pools, prior.edges, strict=False):
        expected += stats.multivariate_t(np.zeros(pool.size), df=pool.degrees).logpdf(
            scaled[:, start : start + pool.size]
        )
    assert np.ptp(priors.log_priors(weights, prior) - expected) < 1e-10

    def density(weight):
        return priors.log_prior(weight, prior, gradient := np.empty(size)), gradient

    assert_gradient(density, weights[0])
    slopes = [(density(weights[0] - move)[1] - density(weights[0] + move)[1]) / 2e-6 for move in 1e-6 * np.eye(size)]
    np.testing.assert_allclose(
        priors.with_curvature(50 * np.eye(size), weights[0], prior) - 50 * np.eye(size), slopes, atol=1e-6
    )
    assert np.linalg.eigvalsh(priors.with_curvature(np.zeros((size, size)), weights[0], prior))[0] > 0


def test_pymc_has_the_same_prior_where_it_has_every_kind_of_part(inputs, rng):
    frame, topic = pd.read_csv(inputs / "zero-group.csv").assign(x=np.arange(105) % 7), find("poisson")
    problem = topic.load(frame, "count ~ site + x", "x=normal(0.1, 0.2)")
    assert problem.pools == (Pool(2, 1), Pool(1, 4))
    target, reference = topic.target(problem), Reference(topic.model(problem))
    points = target.centre + 2 * rng.standard_normal((8, 4)) @ target.scale.T
    assert compare_densities(target, reference.log_density, points, reference.coordinates).status == "agree"


@pytest.mark.parametrize(
    ("topic", "name", "formula", "estimate", "error"),
    [("logistic", "dose-range", "died ~ dose", 1.06, 0.18), ("poisson", "outbreak", OUTBREAK, -0.00506, 0.00019)],
)
def test_saturated_rows_do_not_let_the_prior_overrule_the_rest(topic, name, formula, estimate, error, inputs):
    """The estimates and their errors are the maximum likelihood's."""
    fit = bg.fit(topic, inputs / f"{name}.csv", formula=formula)
    assert draws_of(fit)[:, -1].mean() == pytest.approx(estimate, abs=error / 2)
    assert draws_of(fit)[:, -1].std() == pytest.approx(error, rel=0.1)
    assert (fit.attrs["status"], fit.attrs["notices"]) == ("converged", "")


def test_nor_do_idle_predictors_beside_them(inputs, rng):
    frame = pd.read_csv(inputs / "dose-range.csv").join(pd.DataFrame(rng.standard_normal((300, 8))).add_prefix("x"))
    assert draws_of(bg.fit("logistic", frame, formula="died ~ ."))[:, 1].mean() == pytest.approx(1.06, abs=0.18 / 2)


def test_nor_does_a_long_run_of_zero_counts(rng):
    frame = pd.DataFrame(rng.standard_normal((200, 8))).add_prefix("x").assign(step=np.arange(200.0))
    frame["y"] = rng.poisson(np.exp(3 - 0.3 * frame["step"]))
    theirs = sm.GLM(frame["y"], sm.add_constant(frame.drop(columns="y")), sm.families.Poisson()).fit()
    ours = draws_of(bg.fit("poisson", frame, formula="y ~ ."))[:, -1].mean()
    assert ours == pytest.approx(theirs.params["step"], abs=0.75 * theirs.bse["step"])


def test_nor_in_classification(inputs):
    draws = draws_of(bg.fit("classification", inputs / "dose-range.csv", formula="died ~ dose"))
    assert (draws[:, 1, 1] - draws[:, 1, 0]).mean() == pytest.approx(1.06, abs=0.18)


def open_questions(rng):
    x, rare = rng.standard_normal(2_000), np.resize(list("aabbc"), 2_000)
    yield "poisson", {"y": rng.poisson(1_000, 2_000) * (rare != "c"), "x": rare}
    yield "logistic", {"y": x > 0.3, "x": x}
    yield "poisson", {"y": np.zeros(50), "x": x[:50]}
    yield "logistic", {"y": np.zeros(50), "x": x[:50]}
    yield "classification", {"y": np.digitize(x[:60], [-0.5, 0.5]), "x": x[:60]}


def test_separation_converges_with_a_notice(rng):
    for topic, data in open_questions(rng):
        fit = bg.fit(topic, data, formula="y ~ x")
        assert fit.attrs["status"] == "converged", topic
        assert "separation" in fit.attrs["notices"]


def test_an_empty_level_gets_a_modest_estimate_and_leaves_the_rest_alone(inputs):
    frame = pd.read_csv(inputs / "dose-range.csv")
    frame["site"] = np.where((frame["died"] == 0) & (frame["dose"] == 0) & (frame.index % 3 == 0), "rare", "usual")
    fit = bg.fit("logistic", frame, formula="died ~ dose + site")
    assert (fit.attrs["status"], "'site[T.usual]'" in fit.attrs["notices"]) == ("converged", True)
    slope, site = np.median(draws_of(fit), axis=0)[1:]
    assert slope == pytest.approx(1.06, abs=0.2)
    assert 0 < site < 5
    counts = bg.fit("poisson", inputs / "zero-group.csv", formula="count ~ site")
    assert counts.attrs["status"] == "converged"
    assert "'site[T.c]' can predict" in counts.attrs["notices"]


def test_five_events_in_twenty_thousand_rows(rng):
    fit = bg.fit("logistic", {"y": np.arange(20_000) < 5, "x": rng.standard_normal(20_000)}, formula="y ~ x")
    assert fit.attrs["status"] == "converged"
    assert np.median(draws_of(fit)[:, 0]) == pytest.approx(special.logit(5 / 20_000), abs=0.6)
    assert "only 5 events" in fit.attrs["notices"]


@pytest.mark.parametrize(
    ("topic", "options", "words"),
    [
        (
            "linear",
            {"prior": "year=normal(0, 0.001)"},
            r"coef\[year\] by \d+\.\d standard errors \(to -0.00\d+ from -0.0133",
        ),
        (
            "logistic",
            {"prior": "arsenic=normal(0, 0.05)"},
            r"coef\[arsenic\] by 4.\d standard errors \(to 0.2\d+ from 0.461 ± 0.041",
        ),
        ("logistic", {"prior": "arsenic=normal(0, 0.05)", "method": "newton"}, r"coef\[arsenic\] by 4.\d"),
        ("poisson", {"prior": "smoke=normal(0, 0.1)"}, r"coef\[smoke\] by 3.\d"),
        ("classification", {"prior_sd": 0.3}, r"coef\[flipper_length_mm, Chinstrap\] by 3.\d"),
    ],
)
def test_a_prior_that_moves_an_estimate_is_named(topic, options, words):
    assert re.search(words, bg.fit(topic, **options).attrs["notices"])
    assert "moves" not in bg.fit(topic).attrs["notices"]


def test_five_rows_get_students_interval(rng):
    """That holds the truth exactly 95% of the time."""
    frame = pd.DataFrame({"x": range(5), "y": np.arange(5) + rng.standard_normal(5)})
    low, high = smf.ols("y ~ x", frame).fit().conf_int().loc["x"]
    slope = draws_of(bg.fit("linear", frame, formula="y ~ x", draws=20_000))[:, 1]
    assert np.mean((low < slope) & (slope < high)) == pytest.approx(0.95, abs=0.012)
