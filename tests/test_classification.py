from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from helpers import assert_gradient
from hypothesis import given
from hypothesis import strategies as st
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.neighbors import KNeighborsClassifier

import bayes_gallery as bg
from bayes_gallery.data import bundled
from bayes_gallery.data.problems.classes import folds
from bayes_gallery.engine.runner import draw
from bayes_gallery.engine.settings import Settings
from bayes_gallery.inference.regression import classification
from bayes_gallery.inference.sampling import Sampling
from bayes_gallery.topics.classification import load, probabilities, topic
from bayes_gallery.topics.shared import scoring

FORMULA = "kind ~ a + b"


@pytest.fixture
def frame(rng):
    kind = np.repeat([0, 1, 2], [40, 50, 60])
    a, b = rng.normal(kind, 1), rng.normal(kind == 1, 0.5 + kind / 2)
    return pd.DataFrame({"kind": np.array(["ash", "elm", "oak"])[kind], "a": a, "b": b})


def fitted(problem, function, **options):
    values = problem.in_user_units(function(problem, Sampling.seeded(0), **options).values)
    return probabilities(values, problem.features)


def test_gradient_and_curvature(frame, rng):
    target = classification.target(load(frame, FORMULA))
    position = rng.normal(size=6)
    assert_gradient(target, position)
    slopes = [(target(position - step)[1] - target(position + step)[1]) / 2e-6 for step in 1e-6 * np.eye(6)]
    np.testing.assert_allclose(classification.curvature(position, target.data), slopes, atol=1e-5)
    assert np.isfinite(target(1e4 * position)[0])


def test_logistic_regression_is_scikit_learns(frame):
    problem = load(frame, FORMULA, prior_sd=2.5)
    theirs = LogisticRegression(alpha=2.5**-2, fit_intercept=False, tol=1e-12, solver="newton-cg")
    expected = theirs.fit(problem.design, problem.label).predict_proba(problem.design)
    np.testing.assert_allclose(fitted(problem, classification.newton), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("shared", "theirs"), [(True, LinearDiscriminantAnalysis(solver="lsqr")), (False, QuadraticDiscriminantAnalysis())]
)
def test_discriminants_without_padding_are_scikit_learns(frame, shared, theirs):
    problem = load(frame, FORMULA)
    expected = theirs.fit(problem.features, problem.label).predict_proba(problem.features)
    np.testing.assert_allclose(
        fitted(problem, classification.discriminant, shared=shared, padding=0), expected, atol=1e-9
    )


def test_neighbours_vote_as_scikit_learns_do(frame):
    problem = load(frame, FORMULA, neighbours=5)
    votes = 5 * KNeighborsClassifier(5).fit(problem.points, problem.label).predict_proba(problem.points)
    np.testing.assert_allclose(fitted(problem, classification.neighbours), (votes + 0.1 / 3) / 5.1)


@pytest.mark.parametrize("method", [name for name in topic.methods if name != "nuts"])
def test_no_answer_depends_on_the_units(frame, method):
    frame = frame.round(1)  # so that distances tie
    other = frame.assign(a=1e6 * frame["a"] + 1e9, b=1e-5 * frame["b"])
    found = [
        bg.predict(bg.fit("classification", each, formula=FORMULA, method=method), each) for each in (frame, other)
    ]
    assert list(found[0]) == ["ash", "elm", "oak"]
    np.testing.assert_allclose(*found, atol=1e-8)
    np.testing.assert_allclose(found[0].sum(axis=1), 1)


@pytest.mark.parametrize("method", ["newton", "linear-discriminant", "quadratic-discriminant", "neighbours"])
def test_held_out_digits(method):
    digits = pd.read_csv(bundled.path_of("digits"))
    fit = bg.fit("classification", digits[digits.index % 4 > 0], formula="digit ~ .", method=method)
    assert (bg.predict(fit, digits[::4]).idxmax(axis=1).astype(int) == digits["digit"][::4]).mean() > 0.92


@pytest.mark.parametrize("name", ["linear-discriminant", "quadratic-discriminant", "neighbours"])
def test_each_judge_notices_a_fit_that_missed_a_row(frame, name):
    problem, method = load(frame, FORMULA), topic.methods[name]
    for seen, status in [(problem, "agree"), (problem.only(np.arange(1, 150)), "disagree")]:
        fit = draw(topic, seen, name, method, Settings())
        assert method.promise.judge(fit, SimpleNamespace(problem=problem)).status == status


@given(st.lists(st.integers(0, 3), min_size=1, max_size=40))
def test_every_training_fold_has_every_class(labels):
    label = np.array(labels)
    assert all(set(label[folds(label, 5) != fold]) == set(labels) for fold in range(5))


def test_held_out_scores(rng):
    probability = rng.dirichlet(np.ones(3), 20_000)
    label = rng.multinomial(1, probability).argmax(axis=1)
    honest, bold = (scoring.scores(p / p.sum(axis=1, keepdims=True), label) for p in (probability, probability**3))
    assert honest["log loss"] == pytest.approx(log_loss(label, probability))
    assert honest["calibration error"] < 0.03 < 0.2 < bold["calibration error"]


@pytest.mark.slow
def test_both_sides_agree_on_two_classes_and_one_feature(frame, tmp_path):
    result = bg.run("classification", frame[:90], formula="kind ~ a")
    assert result.status == "agree", result.reason
    assert "penguin" not in result.save(tmp_path).read_text()


def test_whole_numbers_with_a_blank_keep_their_names(frame):
    assert load(frame.assign(kind=[None, *np.arange(149) % 2]), FORMULA).classes == ["0", "1"]


def test_new_observations_stay_whole_numbers(frame):
    problem = load(frame, FORMULA)
    changed = problem.with_observed({"label": problem.label[::-1].astype(float)})
    expected = replace(problem, label=problem.label[::-1].copy())
    np.testing.assert_allclose(classification.target(changed).centre, classification.target(expected).centre)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"formula": None}, "give a formula"),
        ({"formula": "a ~ b"}, "150 classes"),
        ({"formula": "kind ~ 1"}, "0 features"),
        ({"formula": "log(a) ~ b"}, "plain column"),
        ({"neighbours": 151}, "from 1 to 150"),
        ({"prior_sd": 0}, "positive"),
        ({"data": {"kind": ["x", "x"], "a": [1, 2], "b": [2, 1]}}, "only one class"),
    ],
)
def test_bad_input(frame, options, message):
    with pytest.raises(bg.InputError, match=message):
        load(**{"data": frame, "formula": FORMULA} | options)


def test_a_saved_fit_predicts():
    new = {"bill_length_mm": [37, 50, 48, None], "flipper_length_mm": [188, 193, 220, 200]}
    found = bg.predict(Path(__file__).parent / "saved/format-1/classification.nc", new)
    assert found.iloc[:3, :3].idxmax(axis=1).tolist() == ["Adelie", "Chinstrap", "Gentoo"]
    assert found["not_scored"][3] == "bill_length_mm is missing"


def test_nuts_declines_hundreds_of_weights():
    with pytest.raises(bg.InputError, match="558 weights is past its limit"):
        bg.fit("classification", "digits", formula="digit ~ .", method="nuts")
