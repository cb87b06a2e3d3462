from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor, RadiusNeighborsRegressor
from statsmodels.nonparametric.kernel_regression import KernelReg

import bayes_gallery as bg
from bayes_gallery.engine.runner import draw
from bayes_gallery.engine.settings import Settings
from bayes_gallery.inference import occam
from bayes_gallery.inference.regression import polynomial, smoothing
from bayes_gallery.topics.polynomial import load, topic

POINT_METHODS = ["ridge", "least-squares", "neighbours", "gaussian-kernel", "uniform-kernel"]


@pytest.fixture
def frame(rng):
    x = rng.uniform(-2, 2, 60)
    return pd.DataFrame({"x": x, "y": 5 + x**3 - 2 * x + rng.normal(0, 0.3, x.size)})


def test_pseudo_inverse_of_the_rank_one_example():
    a = np.outer([10, 1, 0.1], [10, 1, 0.1])
    inverse = polynomial.pseudo_inverse(a)
    assert inverse[0, 0] == pytest.approx(9.80101960e-3, rel=1e-8)
    assert np.trace(a @ inverse) == pytest.approx(1)
    np.testing.assert_allclose(a @ inverse @ a, a)


@given(st.integers(1, 6), st.integers(1, 6), st.integers(0, 3), st.integers(0, 10**6))
def test_pseudo_inverse_meets_penroses_conditions(rows, columns, rank, seed):
    rng = np.random.default_rng(seed)
    a = (rng.integers(-3, 4, (rows, rank)) @ rng.integers(-3, 4, (rank, columns))).astype(float)
    b = polynomial.pseudo_inverse(a)
    for left, right in [(a @ b @ a, a), (b @ a @ b, b), (a @ b, (a @ b).T), (b @ a, (b @ a).T)]:
        np.testing.assert_allclose(left, right, atol=1e-9)


def test_occams_razor():
    sequence = (-1, 3, 7, 11)
    rule = occam.cubic_rule(sequence)
    assert rule == [Fraction(-1, 11), Fraction(9, 11), Fraction(23, 11)]
    assert [occam.spellings(value) for value in rule] == [4, 4, 2]
    assert occam.adding_evidence(sequence) == Fraction(1, 101**2)
    assert round(occam.adding_evidence(sequence) / occam.cubic_evidence(sequence)) == 39_847_656
    assert occam.adding_evidence((1, 2, 4, 8)) == 0


@pytest.mark.parametrize("penalty", [0.1, 1, 10])
def test_ridge_is_scikit_learns_and_the_posterior_mean(frame, penalty):
    problem = load(frame, "y ~ x", 16, penalty)
    theirs = Ridge(penalty, fit_intercept=False).fit(problem.design, problem.outcome).coef_
    np.testing.assert_allclose(polynomial.ridge(problem).values["weight"][0, 0], theirs, atol=1e-10)
    np.testing.assert_allclose(polynomial.posterior(problem).mean, theirs, atol=1e-10)


def test_evidence_is_the_multivariate_t_density(frame):
    problem = load(frame, "y ~ x", 5, 0.3)
    shape = (np.eye(60) + problem.design @ problem.design.T / 0.3) * problem.noise_rate / problem.noise_shape
    theirs = stats.multivariate_t(np.full(60, problem.centre), shape * problem.spread**2, 2 * problem.noise_shape)
    assert polynomial.log_evidence(problem, np.array([0.3])).item() == pytest.approx(theirs.logpdf(frame["y"]))


def test_leave_one_out_is_a_ratio_of_evidences(frame):
    problem, penalty = load(frame, "y ~ x", 7, 0.3), np.array([0.3])
    without = [replace(problem, x=np.delete(problem.x, i), outcome=np.delete(problem.outcome, i)) for i in range(60)]
    ratios = [polynomial.log_evidence(problem, penalty) - polynomial.log_evidence(each, penalty) for each in without]
    np.testing.assert_allclose(polynomial.leave_one_out(problem), np.ravel(ratios), atol=1e-9)


def test_evidence_finds_the_true_degree(frame):
    assert load(frame, "y ~ x").degree == 3


@pytest.mark.parametrize("method", ["conjugate", "ridge", "least-squares"])
def test_degree_16_on_raw_years(rng, method):
    truth = np.polynomial.Chebyshev(rng.normal(size=17), domain=[1896, 2024])
    years, between = np.arange(1896.0, 2025), np.arange(1896.5, 2024)
    fit = bg.fit("polynomial", {"year": years, "y": truth(years)}, formula="y ~ year", degree=16, method=method)
    np.testing.assert_allclose(bg.predict(fit, {"year": between})["mean"], truth(between), atol=1e-8)


def test_intervals_are_student_t(frame):
    problem, new = load(frame, "y ~ x", 3, 0.01), frame.head(5)
    mean, scale, shape, rate = polynomial.posterior(problem)
    rows = problem.design[:5]
    width = problem.spread * np.sqrt(rate / shape * (1 + ((rows @ scale) ** 2).sum(axis=1)))
    upper = stats.t(2 * shape, problem.centre + problem.spread * rows @ mean, width).ppf(0.975)
    found = bg.predict(bg.fit("polynomial", frame, formula="y ~ x", degree=3, penalty=0.01), new)
    quantile_error = np.sqrt(0.975 * 0.025 / 4_000) / stats.norm.pdf(1.96)
    assert (np.abs(found["upper"] - upper) < 4.5 * quantile_error * width).all()


def test_smoothers_match_other_libraries(frame):
    x, y, grid = frame[["x"]].to_numpy(), frame["y"].to_numpy(), np.linspace(-1.9, 1.9, 23)
    theirs = {
        ("neighbours", 4): KNeighborsRegressor(4).fit(x, y).predict(grid[:, None]),
        ("uniform_width", 0.5): RadiusNeighborsRegressor(0.5).fit(x, y).predict(grid[:, None]),
        ("gaussian_width", 0.2): KernelReg(y, x, "c", "lc", bw=[0.2], rng=0).fit(grid)[0],
    }
    for (name, size), expected in theirs.items():
        fitted = {name: np.array(size), "known_x": x, "known_y": y}
        np.testing.assert_allclose(polynomial.smoothed(fitted, grid), expected)
        assert np.isfinite(polynomial.smoothed(fitted, np.array([1e6]))).all()


def test_tied_neighbours_all_count():
    assert smoothing.nearest(np.array([[0.0, 0.1 + 0.2, 0.3, 1.0]]), 2).tolist() == [[1, 1, 1, 0]]


@pytest.mark.parametrize("name", POINT_METHODS)
def test_each_judge_notices_a_fit_to_the_wrong_rows(frame, name):
    problem, method = load(frame, "y ~ x"), topic.methods[name]
    for fitted, status in [(problem, "agree"), (replace(problem, outcome=np.roll(problem.outcome, 1)), "disagree")]:
        fit = draw(topic, fitted, name, method, Settings())
        assert method.promise.judge(fit, SimpleNamespace(problem=problem)).status == status


@pytest.mark.parametrize("method", ["conjugate", *POINT_METHODS])
def test_fit_with_a_test_file_and_predict(frame, command, method):
    frame[:45].to_csv("train.csv", index=False)
    frame[45:].to_csv("test.csv", index=False)
    options = ["--data", "train.csv", "--formula", "y ~ x", "--test", "test.csv", "--degree", 3, "--method", method]
    done = command("fit", "polynomial", *options, "--out", "fit.nc")
    error = np.sqrt(np.mean((bg.predict("fit.nc", "test.csv")["mean"].to_numpy() - frame["y"][45:]) ** 2))
    assert done.status == 0
    assert float(done.out.split()[-1]) == pytest.approx(error, rel=1e-3)


@pytest.mark.slow
def test_both_sides_agree_and_the_page_speaks_of_the_users_columns(frame, tmp_path):
    result = bg.run("polynomial", frame.head(7).set_axis(["dose", "effect"], axis=1), formula="effect ~ dose", degree=1)
    page = result.save(tmp_path).read_text()
    assert result.status == "agree", result.reason
    assert "effect follow against dose" in page
    assert "motorcycle" not in page


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"formula": None}, "give a formula"),
        ({"formula": "y ~ x + I(x**2)"}, "one column against another"),
        ({"degree": 31}, "from 0 to 30"),
        ({"penalty": 0}, "positive"),
        ({"test": {"x": [1.0]}}, "no column 'y'"),
        ({"data": {"x": [1, 2, 3], "y": [1, 3, 2]}}, "3 rows"),
    ],
)
def test_bad_input(frame, options, message):
    with pytest.raises(bg.InputError, match=message):
        load(**{"data": frame, "formula": "y ~ x"} | options)


def test_a_saved_fit_predicts():
    found = bg.predict(Path(__file__).parent / "saved/format-1/polynomial.nc", {"milliseconds": [21, None]})
    assert found["lower"][0] < found["mean"][0] < -90
    assert found["not_scored"].tolist() == ["", "milliseconds is missing"]
