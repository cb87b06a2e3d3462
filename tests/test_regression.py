"""The three regressions against published values, statsmodels, quadrature and PyMC's own density."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from helpers import assert_mean
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats

import bayes_gallery as bg
from bayes_gallery.agreement.densities import compare_densities
from bayes_gallery.catalogue import find
from bayes_gallery.data import bundled
from bayes_gallery.data.formulas.separation import endless_direction
from bayes_gallery.engine.ppl.reference import Reference
from bayes_gallery.inference.regression import linear, poisson
from bayes_gallery.inference.regression.glm import Posterior
from bayes_gallery.inference.regression.logistic import BERNOULLI
from bayes_gallery.inference.samplers.independence import Density, StudentT, independence
from bayes_gallery.inference.sampling import Sampling
from bayes_gallery.topics.pages.poisson import evidence_ratios, one_count
from bayes_gallery.topics.poisson import DOCTORS

FAMILIES = {"logistic": BERNOULLI, "poisson": poisson.POISSON}


def table(name):
    return pd.read_csv(bundled.path_of(name))


def point(topic, data, formula, method, **options):
    return bg.fit(topic, data, formula=formula, method=method, prior="flat", **options).posterior.isel(chain=0, draw=0)


def laplace_in_user_units(family, problem):
    fit = Posterior(family, problem).laplace
    return problem.to_coef @ fit.mode, np.sqrt(np.diag(problem.to_coef @ fit.covariance @ problem.to_coef.T))


@pytest.mark.parametrize(
    ("name", "last", "expected"),
    [
        ("olympic-men", 2008, [36.4164559, -0.01333088571]),
        ("olympic-men", 2024, [34.1067432, -0.01213698942]),
        ("olympic-women", 2008, [40.9241546, -0.01507181224]),
    ],
)
def test_olympic_least_squares(name, last, expected):
    fit = point("linear", table(name).query(f"year <= {last}"), "seconds ~ year", "least-squares")
    np.testing.assert_allclose(fit["coef"], expected, rtol=2e-9)


def test_the_olympic_noise_and_forecast():
    fit = bg.fit("linear", method="least-squares")
    assert fit.posterior["sigma"].item() ** 2 == pytest.approx(0.050307, abs=5e-7)
    assert bg.predict(fit, {"year": [2012]})["mean"][0] == pytest.approx(9.5947, abs=5e-5)


def test_longley_matches_nist():
    frame = sm.datasets.longley.load_pandas().data
    assert point("linear", frame, "TOTEMP ~ .", "least-squares")["coef"][0] == pytest.approx(
        -3482258.63459582, rel=1e-10
    )
    draws = bg.fit("linear", frame, formula="TOTEMP ~ .", prior="flat").posterior["coef"][..., 0].values
    assert_mean(draws, -3482258.63459582)
    assert_mean(np.abs(draws + 3482258.63459582) < 890420.383607373 * stats.t(9).ppf(0.75), 0.5)


def test_exercise_27_3_with_known_noise_laplace_is_exact_and_the_predictive_variance_adds():
    from dataclasses import replace

    from bayes_gallery.inference.approximations.laplace import laplace

    problem = replace(find("linear").load(), noise_shape=1e12, noise_rate=0.25e12)  # sigma is 0.5, all but surely
    x, target = problem.design, linear.target(problem)
    precision = x.T @ x / 0.25 + np.diag(problem.prior_precision)
    mean = np.linalg.solve(precision, x.T @ problem.outcome / 0.25)
    known = target.data._replace(shape=0.0, least_rate=0.0)

    def density(weight):
        value, gradient = linear.log_density(np.append(weight, np.log(4)), known)
        return value, gradient[:-1]

    np.testing.assert_allclose(laplace(density, lambda weight: precision, np.ones(2)).mode, mean, atol=1e-10)
    values, new = linear.gibbs(problem, Sampling.seeded(1, draws=5_000)).values, np.array([1.0, 3.0])
    outcomes = values["weight"] @ new + values["sigma"] * np.random.default_rng(1).standard_normal((4, 5_000))
    assert_mean((outcomes - mean @ new) ** 2, 0.25 + new @ np.linalg.solve(precision, new))


def test_wells_challenger_and_doctors_by_maximum_likelihood():
    load = find("logistic").load
    coef, error = laplace_in_user_units(BERNOULLI, load("wells", "switch ~ I(distance / 100) + arsenic", "flat"))
    np.testing.assert_allclose(
        [coef, error], [[0.002749, -0.896644, 0.460775], [0.079448, 0.104347, 0.041385]], atol=1e-6
    )
    coef, error = laplace_in_user_units(BERNOULLI, load("challenger", "damage ~ temperature", "flat"))
    np.testing.assert_allclose([coef, error], [[15.0429, -0.2322], [7.3786, 0.1082]], atol=6e-5)
    coef, _ = laplace_in_user_units(poisson.POISSON, find("poisson").load(formula=DOCTORS, prior="flat"))
    np.testing.assert_allclose(coef, [-10.7918, 2.3765, -0.1977, 1.4410, -0.3076], atol=6e-5)


@pytest.mark.parametrize(("count", "ratios"), [(10, [0.990787, 0.991704]), (2, [0.922137, 0.959502])])
def test_exercise_27_1(count, ratios):
    np.testing.assert_allclose(list(evidence_ratios(count).values()), ratios, atol=1e-6)
    in_rate, in_log = poisson.rate_laplace(count, 1.0), Posterior(poisson.POISSON, one_count(count)).laplace
    np.testing.assert_allclose([in_rate.mode[0], in_rate.covariance.item()], count - 1, rtol=1e-6)
    np.testing.assert_allclose([in_log.mode[0], in_log.covariance.item()], [np.log(count), 1 / count], rtol=1e-6)
    fit = bg.fit("poisson", {"r": [count]}, formula="r ~ 1", prior="flat")
    assert fit.attrs["method"] == "gamma"
    assert stats.kstest(fit.posterior["rate"].values.ravel(), stats.gamma(count).cdf).pvalue > 1e-4


@pytest.mark.parametrize("prior", ["default", "flat", "own"])
@pytest.mark.parametrize(("name", "term"), [("linear", "year"), ("logistic", "arsenic"), ("poisson", "smoke")])
def test_densities_and_gradients_match_pymc_at_random_points(name, term, prior, rng):
    topic = find(name)
    problem = topic.load(prior=f"flat; {term}=normal(0.1, 0.3)" if prior == "own" else prior)
    target, reference = topic.target(problem), Reference(topic.model(problem))
    points = target.centre + 3 * rng.standard_normal((8, target.centre.size)) @ target.scale.T
    assert compare_densities(target, reference.log_density, points, reference.coordinates).status == "agree"
    ours = topic.log_likelihood(problem, target.unpack(points))
    assert np.ptp(ours - [reference.log_likelihood(each)[0] for each in points]) < 1e-7


def test_the_gibbs_conditionals_are_proportional_to_the_joint(rng):
    problem = find("linear").load(prior="year=normal(-0.01, 0.002)")
    s = linear.summarise(problem)

    def joint(u, noise):
        weight = s.fit + s.axes @ u
        total = stats.norm.logpdf(problem.outcome, problem.design @ weight, noise**-0.5).sum()
        total += stats.norm.logpdf(weight, problem.prior_mean, problem.prior_precision**-0.5).sum()
        return total + stats.gamma.logpdf(noise, problem.noise_shape, scale=1 / problem.noise_rate)

    us, noises = rng.standard_normal((6, 2)), rng.uniform(1, 9, 6)
    mean, precision = np.transpose(
        [linear.weight_conditional(s.gram[j], s.prior_mean[j], s.prior_precision[j], 3.0) for j in (0, 1)]
    )
    assert np.ptp([joint(u, 3.0) - stats.norm.logpdf(u, mean, precision**-0.5).sum() for u in us]) < 1e-9
    shape, rate = linear.noise_conditional(s.least_rss + s.gram @ us[0] ** 2, s.rows, s.noise_shape, s.noise_rate)
    assert np.ptp([joint(us[0], noise) - stats.gamma.logpdf(noise, shape, scale=1 / rate) for noise in noises]) < 1e-9


def test_more_terms_than_rows_mix_and_give_sigma_its_marginal(rng):
    frame = pd.DataFrame(rng.standard_normal((40, 61))).add_prefix("x")
    problem, noise = find("linear").load(frame, "x0 ~ ."), np.geomspace(1e-4, 1e3, 200)
    spread = (problem.design / problem.prior_precision) @ problem.design.T
    log_mass = [stats.multivariate_normal(cov=spread + np.eye(40) / each).logpdf(problem.outcome) for each in noise]
    log_mass += stats.gamma.logpdf(noise, problem.noise_shape, scale=1 / problem.noise_rate) + np.log(noise)
    fit = bg.fit("linear", frame, formula="x0 ~ .", draws=2_000)
    assert fit.attrs["status"] == "converged"
    assert_mean(fit.posterior["sigma"].values, special.softmax(log_mass) @ noise**-0.5 * problem.outcome_scale)


@pytest.mark.parametrize(("data", "formula"), [("challenger", "damage ~ temperature"), ("separated.csv", "ill ~ dose")])
def test_the_default_sampler_matches_quadrature_on_skewed_posteriors(data, formula, inputs):
    data = inputs / data if "." in data else data
    problem = find("logistic").load(data, formula)
    weight = np.stack(np.meshgrid(*[np.linspace(-150, 150, 1_201)] * 2), axis=-1).reshape(-1, 2)
    log_posterior = special.log_expit((2 * problem.outcome - 1) * (weight @ problem.design.T)).sum(axis=1)
    ((_, degrees),) = problem.pools
    prior = stats.multivariate_t(problem.prior_mean, np.diag(1 / problem.prior_precision), degrees)
    mass = special.softmax(log_posterior + prior.logpdf(weight))
    slope = weight @ problem.to_coef[1]
    draws = bg.fit("logistic", data, formula=formula).posterior["coef"][..., 1].values
    assert_mean(draws, mass @ slope)
    assert_mean(draws**2, mass @ slope**2)


@given(st.integers(0, 2**32), st.sampled_from(["logistic", "poisson"]), st.integers(100, 400), st.floats(-3, 3))
def test_the_taylor_bounds_hold_even_far_out_and_with_wild_rows(seed, name, rows, level):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.standard_t(3, (rows, 3)).clip(-8, 8)).add_prefix("x")
    signal = level + 0.4 * frame["x0"]
    outcome = rng.binomial(1, special.expit(signal)) if name == "logistic" else rng.poisson(np.exp(signal))
    outcome[:2] = 0, 1
    posterior = Posterior(FAMILIES[name], find(name).load(frame.assign(y=outcome), "y ~ ."))
    fit = posterior.laplace
    weights = fit.mode + np.geomspace(0.01, 6, 300)[:, None] * rng.standard_normal((300, 4)) @ fit.scale.T
    (lower, upper), exact = posterior.density(Sampling.seeded(0)).bounds(weights), posterior.log_densities(weights)
    rounding = 1e-11 * (1 + np.abs(exact))
    assert np.all((lower <= exact + rounding) & (exact - rounding <= upper))
    assert upper[0] - lower[0] < 1e-5


@pytest.mark.parametrize("name", FAMILIES)
def test_the_bounds_spare_most_of_the_work_and_change_no_draw(name, rng):
    frame = awkward_frame(rng)
    problem = find(name).load(frame, f"{'rare' if name == 'logistic' else 'count'} ~ year + x")
    posterior, scored = Posterior(FAMILIES[name], problem), []
    proposal = StudentT(posterior.laplace.mode, posterior.laplace.scale, 10.0)

    def counted(weights):
        scored.append(len(weights))
        return posterior.log_densities(weights)

    squeezed = posterior.density(Sampling.seeded(1))._replace(exact=counted)
    with_bounds, without = (
        independence(density, proposal, Sampling.seeded(1))["position"]
        for density in (squeezed, Density(posterior.log_densities))
    )
    np.testing.assert_array_equal(with_bounds, without)
    assert 0 < sum(scored) < 0.3 * 4_000


@given(st.integers(0, 2**32), st.integers(1, 4), st.integers(5, 120), st.booleans())
def test_separation_is_found_exactly_where_a_linear_programme_finds_it(seed, width, rows, counts):
    rng = np.random.default_rng(seed)
    design = np.column_stack([np.ones(rows), rng.integers(-2, 3, (rows, width))])
    sign = np.sign(design @ rng.integers(-2, 3, width + 1) + rng.choice([0.01, 1]) * rng.standard_normal(rows))
    sign = np.minimum(sign, 0) if counts else sign
    walls = optimize.LinearConstraint(design, np.where(sign < 0, -np.inf, 0), np.where(sign > 0, np.inf, 0))
    separated = -optimize.milp(-sign @ design, constraints=walls, bounds=(-1, 1)).fun > 1e-6
    assert (endless_direction(design, sign) is not None) == separated


def test_a_plain_sum_of_columns_gives_formulaics_own_design(rng):
    frame, load = awkward_frame(rng, 50), find("linear").load
    for constant in ("", "0 +"):
        plain, general = (load(frame, f"close ~ {constant} year + {x}") for x in ("x", "I(x)"))
        np.testing.assert_allclose(plain.to_coef, general.to_coef, rtol=1e-9)
        assert plain.terms == [term.replace("I(x)", "x") for term in general.terms]


def awkward_frame(rng, rows=4_000):
    year = rng.integers(1990, 2025, rows).astype(float)
    x = rng.standard_normal(rows)
    frame = pd.DataFrame({"year": year, "x": x * 1e-6, "twin": 1e5 * (x + 0.01 * rng.standard_normal(rows))})
    frame["group"] = rng.choice(list("abc"), rows, p=[0.9, 0.07, 0.03])
    signal = 0.03 * (year - 2000) + 40 * (x - frame["twin"] / 1e5) + 0.8 * (frame["group"] == "c")
    return frame.assign(
        close=1e6 + signal + 1e-6 * rng.standard_normal(rows),
        rare=rng.binomial(1, special.expit(signal - 3.5)),
        count=rng.poisson(np.exp(signal - 2)),
    )


@pytest.mark.parametrize(("topic", "outcome"), [("linear", "close"), ("logistic", "rare"), ("poisson", "count")])
def test_the_default_prior_is_weak_in_any_units(topic, outcome, rng):
    frame, formula = awkward_frame(rng), f"{outcome} ~ year + I(year**2) + x + twin + group"
    default, flat = (bg.fit(topic, frame, formula=formula, prior=prior).posterior for prior in (None, "flat"))
    for name in default:
        shift = (default[name].mean(("chain", "draw")) - flat[name].mean(("chain", "draw"))) / flat[name].std(
            ("chain", "draw")
        )
        assert np.abs(shift).max() < 0.25


@pytest.mark.parametrize(
    "terms", ["x * group", "0 + group + x", "C(k) + np.log(z)", "I(x**2) + x:z", "C(group, Treatment('b')) + x"]
)
def test_formulas_give_the_fitted_values_of_statsmodels(terms, rng):
    frame = pd.DataFrame({"x": rng.normal(size=60), "z": rng.uniform(1, 5, 60), "k": rng.integers(8, 11, 60)})
    frame = frame.assign(group=rng.choice(list("abc"), 60), y=rng.normal(size=60))
    fit = bg.fit("linear", frame, formula=f"y ~ {terms}", method="least-squares")
    expected = smf.ols(f"y ~ {terms}", frame).fit()
    assert fit.posterior.sizes["term"] == expected.params.size
    np.testing.assert_allclose(bg.predict(fit, frame[:3])["mean"], expected.fittedvalues[:3], atol=1e-9)


@given(scale=st.floats(-8, 8), shift=st.floats(-1e4, 1e4))
def test_a_change_of_units_changes_only_the_units(scale, shift):
    frame, load = table("olympic-men"), find("linear").load
    plain = load(frame, "seconds ~ year")
    moved = load(
        frame.assign(year=(frame["year"] + shift) * 10**scale, seconds=frame["seconds"] * 60), "seconds ~ year"
    )
    np.testing.assert_allclose(moved.design, plain.design, atol=1e-8)
    np.testing.assert_allclose(moved.outcome, plain.outcome, atol=1e-10)
    assert moved.to_coef[1, 1] * 10**scale == pytest.approx(60 * plain.to_coef[1, 1])


def test_a_users_prior_is_that_terms_exact_marginal_and_pulls_the_posterior():
    problem = find("linear").load(formula="seconds ~ year + I(year**2)", prior={"year": (0.5, 0.01)})
    assert (problem.coef_shift + problem.to_coef @ problem.prior_mean)[1] == pytest.approx(0.5)
    assert np.sqrt(problem.to_coef**2 @ (1 / problem.prior_precision))[1] == pytest.approx(0.01)
    tight = bg.fit("logistic", prior="arsenic=normal(2, 0.0001)").posterior["coef"].sel(term="arsenic")
    assert float(tight.mean()) == pytest.approx(2, abs=1e-4)
    with pytest.raises(bg.InputError, match="the terms are"):
        bg.fit("linear", prior={"month": (0, 1)})


def test_many_predictors_make_the_default_change_method_and_still_converge(rng):
    frame = pd.DataFrame(rng.standard_normal((150, 30))).add_prefix("x")
    fit = bg.fit("logistic", frame.assign(y=rng.binomial(1, special.expit(frame["x0"]))), formula="y ~ .")
    assert "NUTS was used" in fit.attrs["notes"]
    assert fit.attrs["status"] == "converged"


def test_overdispersion_is_noticed_only_where_it_is(rng):
    def notices(counts):
        return bg.fit("poisson", {"y": counts}, formula="y ~ 1").attrs["notices"]

    assert "overdispersed" in notices(rng.negative_binomial(2, 0.2, 200))
    assert notices(rng.poisson(8, 200)) == ""


def test_rows_with_no_exposure_are_left_out_unless_they_have_events():
    frame = {"y": [3, 0, 5], "years": [1, 0, 3]}
    fit = bg.fit("poisson", frame, formula="y ~ 1", exposure="years", prior="flat")
    assert "row 1: no exposure" in fit.attrs["notices"]
    assert_mean(fit.posterior["rate"].values, 2)
    assert bg.predict(fit, frame)["upper"][1] == 0
    with pytest.raises(bg.InputError, match=r"row 1.*not a positive exposure"):
        bg.fit("poisson", frame | {"y": [3, 1, 5]}, formula="y ~ 1", exposure="years")


@pytest.mark.slow
def test_an_exact_fit_is_noticed_and_rounding_is_not_taken_for_a_different_model():
    result = bg.run("linear", {"x": [1, 2, 3, 4, 5], "y": [2, 4, 6, 8, 10]}, formula="y ~ x", method="gibbs")
    assert "The log density and its gradient match PyMC's" in " ".join(result.verdicts["gibbs"].notes)
    assert result.status == "agree" or "pymc had" in result.reason  # it often diverges on so few exact rows
    assert "exactly" in result.fits["gibbs"].attrs["notices"]


@pytest.mark.slow
def test_an_exact_fit_to_more_rows_agrees():
    x = np.arange(1.0, 41)
    assert bg.run("linear", {"x": x, "y": 2 * x}, formula="y ~ x", method="gibbs").status == "agree"


def test_separation_names_only_the_level_that_has_no_counts():
    frame = {"g": list("bbbefcedacge"), "y": [4, 1, 1, 2, 1, 1, 1, 0, 1, 0, 3, 1]}
    with pytest.raises(bg.InputError, match=r"separation: 'g\[T.d\]' can predict"):
        bg.fit("poisson", frame, formula="y ~ g", prior="flat")


def test_a_level_with_no_counts_is_separation_too():
    frame = {"y": [0, 0, 0, 3, 5, 2], "ward": list("aaabbb")}
    with pytest.raises(bg.InputError, match="separation"):
        bg.fit("poisson", frame, formula="y ~ ward", prior="flat")


def test_a_column_cannot_pass_for_the_intercept():
    with pytest.raises(bg.InputError, match="rename it"):
        bg.fit("poisson", {"y": [1, 4, 9], "Intercept": [0.5, 1, 2]}, formula="y ~ 0 + Intercept", prior="flat")
