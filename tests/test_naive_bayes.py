from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from helpers import assert_mean
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.metrics import precision_score, recall_score
from sklearn.naive_bayes import MultinomialNB

import bayes_gallery as bg
from bayes_gallery.data import bundled
from bayes_gallery.engine.runner import draw
from bayes_gallery.engine.settings import Settings
from bayes_gallery.inference import naive_bayes, tallies
from bayes_gallery.inference.sampling import Sampling
from bayes_gallery.topics.naive_bayes import load, topic
from bayes_gallery.topics.pages.naive_bayes import Filter

NOTES = {"note": ["red red blue", "red", "blue green", "green green", "blue"], "team": ["a", "a", "b", "b", "b"]}


@pytest.fixture(scope="module")
def sms():
    return load()


@given(st.integers(2, 5), st.floats(0.01, 10), st.integers(0, 10**6))
def test_probabilities_are_scikit_learns(classes, smoothing, seed):
    counts = sparse.csr_array(np.random.default_rng(seed).poisson(0.5, (20, 12)).astype(np.int32))
    label = np.arange(20) % classes
    ours = naive_bayes.probabilities(naive_bayes.fit_counts(counts, label, smoothing), counts)
    np.testing.assert_allclose(ours, MultinomialNB(alpha=smoothing).fit(counts, label).predict_proba(counts))


def test_a_fit_to_a_matrix_gives_scikit_learns_probabilities(sms):
    found = bg.predict(bg.fit("naive-bayes", sms.counts, label=sms.label), sms.counts)
    np.testing.assert_allclose(found, MultinomialNB().fit(sms.counts, sms.label).predict_proba(sms.counts))


@pytest.mark.parametrize("method", topic.methods)
def test_by_hand_through_files(command, method):
    pd.DataFrame(NOTES).to_csv("notes.csv", index=False)
    options = ["--data", "notes.csv", "--text", "note", "--label", "team", "--method", method, "--out", "fit.nc"]
    assert "red" in command("fit", "naive-bayes", *options).out
    Path("new.txt").write_text("Red, and blue\nnothing known\n" + "green " * 10_000)
    a, b = 2 / 5 * 4 / 7 * 2 / 7, 3 / 5 * 1 / 8 * 3 / 8
    found = bg.predict("fit.nc", "new.txt")
    assert list(found) == ["a", "b"]
    np.testing.assert_allclose(found["a"], [a / (a + b), 2 / 5, 0], atol=1e-12)


def test_merged_draws_are_a_marginal_of_the_whole_posterior(sms):
    draws = tallies.dirichlet(sms, Sampling.seeded(0)).values["probability"]
    whole = np.exp(naive_bayes.fit_counts(sms.counts, sms.label).log_word)
    assert_mean(draws[..., 1, 0], whole[1, sms.sampled[0]])
    assert_mean(draws[..., 1, -1], np.delete(whole[1], sms.sampled).sum())


def test_the_judge_notices_the_wrong_smoothing(sms):
    method = topic.methods["counts"]
    for fitted, status in [(sms, "agree"), (replace(sms, smoothing=0.99), "disagree")]:
        fit = draw(topic, fitted, "counts", method, Settings())
        assert method.promise.judge(fit, SimpleNamespace(problem=sms)).status == status


def test_the_filter_works_until_it_is_poisoned(sms):
    made = Filter(sms)
    row, called = made.table().iloc[made.caught], made.probability.argmax(axis=1)
    assert row["precision"] == precision_score(made.truth, called) > 0.9
    assert row["recall"] == recall_score(made.truth, called) > 0.85
    recall = made.recall_after(made.innocent)
    assert recall[0] == row["recall"]
    assert recall[-1] == 0


def test_the_bundled_messages_are_distinct_and_masked():
    text = pd.read_csv(bundled.path_of("sms"), keep_default_na=False)["text"]
    assert text.is_unique
    assert not text.str.contains(r"\d{7}|\w@\w+\.[a-z]|www\.").any()


@pytest.mark.slow
def test_both_sides_agree_on_a_users_table(tmp_path):
    result = bg.run("naive-bayes", NOTES, text="note", label="team")
    assert result.status == "agree", result.reason
    assert "spam" not in result.save(tmp_path).read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": None}, "set label"),
        ({"label": "side"}, "no column 'side'"),
        ({"text": "team"}, "different columns"),
        ({"smoothing": 0}, "positive"),
        ({"data": {"note": ["1", "2"], "team": ["a", "b"]}}, "0 distinct words"),
        ({"data": np.eye(3), "label": [0, 1]}, "3 classes, one a row"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(bg.InputError, match=message):
        load(**{"data": NOTES, "text": "note", "label": "team"} | options)


def test_a_saved_fit_predicts():
    new = {"text": ["Call now to claim your free prize", "I will see you at home later", ""]}
    found = bg.predict(Path(__file__).parent / "saved/format-1/naive-bayes.nc", new)
    assert found["spam"][0] > 0.9 > 0.1 > found["spam"][1]
    assert found["not_scored"][2] == "it has no text"
