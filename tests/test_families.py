"""The negative binomial, Student-t, ordinal and binomial regressions, and frequency weights."""

import numpy as np
import pandas as pd
import pytest
from helpers import assert_mean
from scipy import special, stats

import bayes_gallery as bg
from bayes_gallery.data.bundled import path_of
from bayes_gallery.data.formulas.families import FAMILIES
from bayes_gallery.inference.regression.likelihoods import LIKELIHOODS

CUTS = np.array([-1.0, 0.2, 0.5])
SCIPYS = {
    "linear": ({"sigma": 0.7}, lambda eta, own: stats.norm(eta, own[0])),
    "student-t": ({"sigma": 0.7, "degrees": 2.5}, lambda eta, own: stats.t(own[1], eta, own[0])),
    "negative-binomial": ({"shape": 1.7}, lambda eta, own: stats.nbinom(own[0], own[0] / (own[0] + np.exp(eta)))),
    "poisson": ({}, lambda eta, own: stats.poisson(np.exp(eta))),
    "logistic": ({}, lambda eta, own: stats.bernoulli(special.expit(eta))),
    "ordinal": ({"cutpoint": CUTS}, None),
}


def scipys(name, y, eta, own):
    if name == "ordinal":
        edges = np.array([-np.inf, *own, np.inf])
        return np.log(stats.logistic.cdf(edges[y.astype(int) + 1], eta) - stats.logistic.cdf(edges[y.astype(int)], eta))
    distribution = SCIPYS[name][1](eta, own)
    return distribution.logpdf(y) if hasattr(distribution, "logpdf") else distribution.logpmf(y)


@pytest.mark.parametrize("name", FAMILIES)
def test_each_likelihood_and_its_slopes_match_scipy(name, rng):
    family, draws = FAMILIES[name], {key: np.array([value]) for key, value in SCIPYS[name][0].items()}
    own, eta, count = (
        np.concatenate([[], *draws.values()], axis=None),
        rng.normal(0, 2, 700),
        rng.integers(1, 4, 700) * 1.0,
    )
    y = family.simulate(rng, family.mean(eta[:, None]), draws)[:, 0] * 1.0
    np.testing.assert_allclose(family.log_probability(y[:, None], eta[:, None], draws)[:, 0], scipys(name, y, eta, own))

    slope, own_slope = eta.copy(), np.zeros(own.size)
    here = LIKELIHOODS[name](y, count, slope, own, own_slope)
    there = LIKELIHOODS[name](y, count, eta / 2, own * 1.3, own.copy())
    assert here - there == pytest.approx(count @ (scipys(name, y, eta, own) - scipys(name, y, eta / 2, own * 1.3)))
    np.testing.assert_allclose(
        slope, count * (scipys(name, y, eta + 1e-5, own) - scipys(name, y, eta - 1e-5, own)) / 2e-5, atol=1e-5
    )
    for found, nudge in zip(own_slope, 1e-5 * np.eye(own.size), strict=True):
        assert found == pytest.approx(
            count @ (scipys(name, y, eta, own + nudge) - scipys(name, y, eta, own - nudge)) / 2e-5, rel=1e-5
        )


@pytest.mark.parametrize("name", ["student-t", "negative-binomial"])
@pytest.mark.parametrize("interval", [0.95, 0.995])
def test_intervals_for_a_new_outcome_are_scipys_quantiles(name, interval):
    own, tails = (
        {key: np.full(4_000, value) for key, value in SCIPYS[name][0].items()},
        np.array([1 - interval, 1 + interval]) / 2,
    )
    found = FAMILIES[name].bounds(own)(FAMILIES[name].mean(np.full((1, 4_000), 4.0)), tails)
    np.testing.assert_allclose(
        found[0],
        SCIPYS[name][1](4.0, list(SCIPYS[name][0].values())).ppf(tails),
        rtol=0.06,
        atol=1 if name == "negative-binomial" else 0.1,
    )


def test_trials_and_weights_are_the_rows_written_out():
    herds = pd.read_csv(path_of("cbpp"))
    each = herds.loc[herds.index.repeat(herds["size"])]
    each = each.assign(incidence=1 * (each.groupby(level=0).cumcount() < each["incidence"]))
    tallied = each.value_counts(["incidence", "period"]).reset_index()
    forms = [(herds, {"trials": "size"}), (tallied, {"weights": "count"}), (each, {})]
    for topic, method in [("logistic", "newton"), ("linear", "least-squares")]:
        *short, whole = (
            bg.summary(bg.fit(topic, rows, formula="incidence ~ C(period)", method=method, **options))
            for rows, options in forms[topic == "linear" :]
        )
        for found in short:
            pd.testing.assert_frame_equal(found, whole, rtol=1e-6)


def test_one_rate_with_weights_is_the_gamma():
    fit = bg.fit("poisson", {"y": [0, 1, 4], "n": [10, 3, 2]}, formula="y ~ 1", prior="flat", weights="n")
    assert_mean(fit.posterior["rate"].values, 11 / 15)


def test_notices_name_the_topic_to_use():
    assert "negative-binomial" in bg.fit("poisson", "quine", formula="Days ~ Eth + Age").attrs["notices"]
    assert "student-t" in bg.fit("linear", "hills", formula="time ~ dist + climb").attrs["notices"]
    assert "(1 | id)" in bg.fit("logistic", "cbpp", formula="incidence ~ 1", trials="size").attrs["notices"]
    assert bg.fit("linear", "faithful", formula="waiting ~ eruptions").attrs["notices"] == ""


@pytest.mark.slow
class TestFits:
    def test_maximum_likelihood_gives_the_estimates_that_mass_publishes(self):
        quine = bg.summary(bg.fit("negative-binomial", method="maximum-likelihood"))["estimate"]
        assert [quine["shape"], quine["coef[Eth[T.N]]"]] == pytest.approx([1.274893, -0.56937], abs=1e-5)
        formula = "Sat ~ Infl + C(Type, Treatment('Tower')) + C(Cont, Treatment('Low'))"
        housing = bg.fit("ordinal", formula=formula, method="maximum-likelihood")
        assert housing.posterior["cutpoint"].values.ravel() == pytest.approx([-0.4961353, 0.6907083], abs=1e-5)

    def test_intervals_hold_the_overdispersed_rows(self, tmp_path):
        days = pd.read_csv(path_of("quine"))["Days"].to_numpy()
        bg.fit("negative-binomial", out=tmp_path / "fit.nc")
        found = bg.predict(tmp_path / "fit.nc", "quine")
        assert 0.92 < np.mean((found["lower"] <= days) & (days <= found["upper"])) < 0.99

    def test_ordinal_probabilities_follow_the_cutpoints(self):
        fit = bg.fit("ordinal")
        found = bg.predict(fit, {"Infl": ["Low", "new"], "Type": ["Apartment"] * 2, "Cont": ["High"] * 2})
        below = special.expit(fit.posterior["cutpoint"].values).mean(axis=(0, 1))  # at every baseline
        assert found.loc[0, ["Low", "Medium", "High"]].to_numpy(float) == pytest.approx(
            np.diff([0, *below, 1]), abs=0.002
        )
        assert "never saw" in found["not_scored"][1]

    def test_two_ordered_levels_are_logistic_regression(self):
        options = {"data": "challenger", "formula": "damage ~ temperature", "draws": 20_000}
        ordinal, logistic = (
            bg.fit("ordinal", **options, levels="no,yes").posterior,
            bg.fit("logistic", **options).posterior,
        )
        bg.assert_agree(
            {"x": np.concatenate([-ordinal["cutpoint"], ordinal["coef"]], axis=-1)}, {"x": logistic["coef"].values}
        )

    @pytest.mark.parametrize("levels", [[0, 1, 2, 3], [1, 2, 2.5, 3], [1, 2, 3, 4]])
    def test_a_level_that_nobody_chose_converges(self, levels, rng):
        x = rng.normal(size=150)
        fit = bg.fit(
            "ordinal", {"x": x, "y": 1 + np.digitize(rng.logistic(x), [-1, 1])}, formula="y ~ x", levels=levels
        )
        (unused,) = set(levels) - {1, 2, 3}
        assert fit.attrs["status"] == "converged"
        assert 0 < bg.predict(fit, {"x": [0]})[f"{unused:g}"][0] < 0.05

    def test_counts_with_no_overdispersion_converge_to_the_poissons_answer(self, rng):
        x = rng.normal(size=500)
        rows = {"x": x, "y": rng.poisson(np.exp(1 + x / 2))}
        wide, poisson = (bg.fit(topic, rows, formula="y ~ x") for topic in ("negative-binomial", "poisson"))
        assert (wide.attrs["status"], "poisson would do" in wide.attrs["notices"]) == ("converged", True)
        np.testing.assert_allclose(bg.summary(wide)["sd"][:2], bg.summary(poisson)["sd"], rtol=0.1)

    def test_wild_rows_at_one_end_do_not_carry_the_line(self, rng):
        x = np.append(rng.normal(size=80), rng.normal(30, 0.1, 8))
        y = np.append(2 * x[:80] + rng.normal(0, 0.1, 80), rng.normal(-1e4, 1, 8))
        fit = bg.fit("student-t", {"x": x, "y": y}, formula="y ~ x")
        assert fit.attrs["status"] == "converged"
        assert bg.summary(fit)["mean"]["coef[x]"] == pytest.approx(2, abs=0.05)

    def test_weighted_rows_cannot_be_calibrated(self):
        with pytest.raises(bg.InputError, match="leave out weights"):
            bg.calibrate("ordinal", formula="Sat ~ Cont")
