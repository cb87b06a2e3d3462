import bz2
import lzma
from dataclasses import replace
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bayes_gallery as bg
from bayes_gallery.engine.runner import draw
from bayes_gallery.engine.settings import Settings
from bayes_gallery.inference.compression import arithmetic, contexts, mixing
from bayes_gallery.inference.sampling import Sampling
from bayes_gallery.topics.judges.prediction import tree_evidence
from bayes_gallery.topics.prediction import load, topic

SAMPLING = Sampling.seeded(0)
VERSE = ["the cat sat on the mat, and the café’s cat sat on that cat's hat"] * 3


@given(st.lists(st.tuples(st.floats(0, 1), st.integers(0, 1)), max_size=300))
def test_the_coder_survives_any_predictions(steps):
    coder, stream = arithmetic.start(len(steps))
    for probability, bit in steps:
        arithmetic.code_bit(coder, stream, probability, bit, False)
    coder, stream = arithmetic.start(len(steps), arithmetic.finish(coder, stream))
    assert [arithmetic.code_bit(coder, stream, p, 0, True) for p, _ in steps] == [bit for _, bit in steps]


@given(st.binary(max_size=400))
def test_any_bytes_come_back_at_their_information_content(text):
    coded, bits = mixing.compress(text, SAMPLING)
    assert mixing.decompress(coded, SAMPLING) == text
    # The last byte stands for all that the register holds, so the file may come out a little short.
    assert -arithmetic.REGISTER < len(coded) - mixing.HEADER - bits.sum() / 8 < 1.01


def test_noise_cannot_be_compressed(rng):
    assert len(mixing.compress(rng.bytes(20_000), SAMPLING)[0]) > 20_000


def test_pride_and_prejudice_beats_ppmd():
    problem = load()
    coded, _ = mixing.compress(problem.raw, SAMPLING)
    assert len(problem.text) == 684_768
    assert mixing.decompress(coded, SAMPLING).decode() == problem.text
    assert 8 * len(coded) / 684_768 < 1.851
    assert 8 * len(lzma.compress(problem.raw)) / 684_768 == pytest.approx(2.382, abs=1e-3)
    assert 8 * len(bz2.compress(problem.raw)) / 684_768 == pytest.approx(2.055, abs=1e-3)


def test_order_zero_is_laplaces_rule():
    bits, _ = contexts.read(load(["aab" * 7], order=0, smoothing=1), SAMPLING)
    np.testing.assert_allclose(2 ** -bits[:4, 0], [1 / 2, 2 / 3, 1 / 4, 3 / 5])


def test_the_average_is_over_every_tree():
    text = "abaababbbaabababaaab"
    problem, padded = load([text], order=2, smoothing=0.5), "aa" + text

    def probability(leaves):
        counts, total = {leaf: {"a": 0.5, "b": 0.5} for leaf in leaves}, 1.0
        for at in range(2, len(padded)):
            (seen,) = (counts[leaf] for leaf in leaves if padded[:at].endswith(leaf))
            total *= seen[padded[at]] / sum(seen.values())
            seen[padded[at]] += 1
        return total

    split = [probability(a + b) for a, b in product([["a"], ["aa", "ba"]], [["b"], ["ab", "bb"]])]
    expected = probability([""]) / 2 + sum(split) / 8
    assert -contexts.read(problem, SAMPLING)[0][:, -1].sum() == pytest.approx(np.log2(expected))
    assert tree_evidence(problem) == pytest.approx(np.log(expected))


@given(st.text("abc \n", min_size=20, max_size=200), st.integers(0, 7))
def test_predictions_sum_to_one_and_multiply_to_the_evidence(text, order):
    problem = load(["ab" + text], order=order)
    bits, guesses = contexts.read(problem, SAMPLING)
    np.testing.assert_allclose(guesses.sum(axis=1), 1)
    np.testing.assert_allclose(guesses[np.arange(len(bits)), problem.symbols], 2 ** -bits[:, -1])
    assert -bits[:, -1].sum() * np.log(2) == pytest.approx(tree_evidence(problem))


@pytest.mark.parametrize("name", topic.methods)
def test_each_judge_notices_a_changed_character(name):
    problem, method = load(VERSE), topic.methods[name]
    changed = replace(problem, symbols=np.append(problem.symbols[:-1], problem.symbols[1]))
    for fitted, status in [(problem, "agree"), (changed, "disagree")]:
        fit = draw(topic, fitted, name, method, Settings())
        assert method.promise.judge(fit, SimpleNamespace(problem=problem)).status == status


def test_the_judge_notices_a_flattering_count_of_bits():
    problem, method = load(VERSE), topic.methods["mixing"]
    fit = draw(topic, problem, "mixing", method, Settings())
    fit.estimate.details["bits"] *= 0.8
    assert method.promise.judge(fit, SimpleNamespace(problem=problem)).status == "disagree"


def test_a_users_text(tmp_path, command):
    (tmp_path / "verse.txt").write_text("\n\n".join(VERSE), encoding="utf-8")
    result = bg.run("prediction", "verse.txt")
    assert result.status == "agree", result.reason
    assert result.study.problem.text == "\n\n".join(VERSE)
    assert "Prejudice" not in result.save("report").read_text()
    for method in topic.methods:
        assert "bits_" in command("fit", "prediction", "--data", "verse.txt", "--method", method).out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"data": ["short"]}, "too short"),
        ({"data": ["ab" * 2_500_001]}, "too long"),
        ({"data": ["a" * 50]}, "one character"),
        ({"data": "two\nlines"}, "put it in a list"),
        ({"order": 8}, "from 0 to 7"),
        ({"smoothing": -1}, "positive"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(bg.InputError, match=message):
        load(**{"data": VERSE} | options)
