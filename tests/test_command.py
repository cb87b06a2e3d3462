"""The command, and the runner's rules."""

import json
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import bayes_gallery as bg
from bayes_gallery import catalogue
from bayes_gallery.inference.regression import linear
from bayes_gallery.topic import Method

ROOT = Path(__file__).parents[1]


def test_list(command):
    entries = json.loads(command("list", "--json").out)
    assert [entry["topic"] for entry in entries[:5]] == ["linear", "logistic", "mixture", "lda", "poisson"]
    assert all(about for entry in entries for about in entry["options"].values())
    assert "--exposure" in command("list", "poisson").out


def test_fit_prints_its_result_and_its_notes_apart(command, inputs):
    done = command("fit", "linear", "--data", inputs / "blanks.csv", "--formula", "y ~ x")
    assert done.status == 0
    assert "coef[x]" in done.out
    assert "Prior:" in done.err
    assert "Left out 1 row" in done.err
    assert json.loads(command("fit", "mixture", "--components", 1, "--json").out)["summary"]["weight[0]"]["mean"] == 1


def test_fit_shows_no_unconverged_answer(command):
    done = command("fit", "linear", "--draws", 20)
    assert (done.status, done.out) == (3, "")
    with pytest.warns(bg.ConvergenceWarning):
        assert bg.fit("linear", draws=20).attrs["status"] == "unconverged"
    done = command("fit", "linear", "--chains", 1)
    assert done.status == 0
    assert "has one chain" in done.err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("fit liner", "did you mean 'linear'"),
        ("fit", "required"),
        ("frobnicate", "invalid choice"),
        ("fit linear --method em", "has no method 'em'"),
        ("fit linear --components 3", "has no option 'components'"),
        ("fit linear --formula", "needs a value"),
        ("fit linear --draws 0", "draws must be"),
        ("fit linear --seed -1", "seed must be"),
        ("fit linear --draws 100000000", "past the budget"),
        ("fit linear --data absent.csv --formula y~x", "cannot read absent.csv"),
        ("fit linear --data . --formula y~x", "cannot read"),
        ("fit linear --data wells", "give a formula"),
        ("fit linear --prior wide", "not 'default', 'flat'"),
        ("fit poisson --method gamma", "does not apply"),
        ("fit mixture --components 2.5", "components must be"),
        ("fit mixture --components 6-1", "rising range"),
        ("fit lda --alpha nan", "alpha must be"),
        ("run --data wells", "name the topic"),
        ("run absent.py", "cannot read"),
        ("predict absent.nc --data wells", "no such file"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(words, message, command, tmp_path):
    done = command(*words.split(), "--quiet")
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert message in done.err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("topic", "method"),
    [
        ("linear", None),
        ("linear", "nuts"),
        ("linear", "pymc"),
        ("logistic", None),
        ("mixture", None),
        ("lda", None),
        ("lda", "gibbs"),
    ],
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_seed_gives_the_same_draws_on_any_number_of_threads(topic, method):
    one, three, other = (
        bg.fit(topic, method=method, draws=256, tune=100, seed=seed, threads=threads).posterior
        for seed, threads in [(7, 1), (7, 3), (8, 3)]
    )
    assert one.equals(three)
    assert not one.equals(other)


def test_run_draws_more_when_in_doubt_unless_told_how_many():
    slow = Method(lambda problem, sampling: linear.gibbs(problem, replace(sampling, draws=sampling.draws // 8)), "")
    topic = replace(catalogue.find("linear"), methods={"slow": slow})
    result = bg.run(topic)
    assert result.status == "agree"
    assert result.fits["slow"].posterior.sizes["draw"] > 500
    assert bg.run(topic, draws=4_000).status == "inconclusive"


@pytest.mark.parametrize(("fault", "status"), [(1.015, "agree"), (1.1, "inconclusive")])
def test_a_disagreement_must_recur_on_fresh_draws_unless_it_is_gross(fault, status):
    calls = []

    def unlucky_once(problem, sampling):
        estimate = linear.gibbs(problem, sampling)
        estimate.values["sigma"] *= 1.0 if calls else fault
        calls.append(estimate.values["weight"][0, 0, 0])
        return estimate

    verdict = bg.run(replace(catalogue.find("linear"), methods={"once": Method(unlucky_once, "")})).verdicts["once"]
    assert verdict.status == status
    assert "did not recur" in verdict.notes[0] if verdict else "far more than chance" in verdict.reason
    assert len(set(calls)) == 2


@pytest.mark.slow
def test_with_a_closed_form_pymc_is_judged_too():
    result = bg.run("linear", prior="flat", method="gibbs")
    assert result.study.reference == "exact"
    assert [(name, len(verdict.table) > 0) for name, verdict in result.verdicts.items() if verdict] == [
        ("gibbs", True),
        ("pymc", True),
    ]


def test_data_too_large_for_pymc_is_refused_at_once(rng):
    frame = {name: rng.random(300_000) for name in "abcdefghij"}
    with pytest.raises(bg.InputError, match=r"too large for PyMC.*use `fit`"):
        bg.run("linear", frame, formula="a ~ .")


@pytest.mark.slow
def test_one_topics_failure_does_not_stop_the_rest_and_other_cards_are_kept(command, tmp_path):
    script = (ROOT / "examples/normal_gibbs.py").read_text()
    Path("broken.py").write_text(script.replace("np.empty", "np.emptied"))
    Path("sound.py").write_text(script)
    done = command("run", "broken.py", "sound.py")
    assert done.status == 2
    assert "broken failed: broken.py, line 19" in done.err
    assert command("run", "linear", "--method", "gibbs", "--draws", 100).status == 3
    index = (tmp_path / "reports/index.html").read_text()
    assert index.index('href="linear/index.html"') < index.index('href="sound/index.html"')
    assert "What to try" in (tmp_path / "reports/linear/index.html").read_text()


@pytest.mark.slow
def test_ctrl_c_stops_promptly_and_leaves_earlier_reports_whole(command, tmp_path):
    command("run", "linear", "--method", "gibbs")
    Path("models.py").write_text("raise SystemExit('the user's own module was imported')")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    words = [sys.executable, ROOT / "gallery/topics/linear.py", "--method", "metropolis", "--thin", "1000000"]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        assert any("linear: metropolis (" in line for line in process.stderr)
        began = time.perf_counter()
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
        assert time.perf_counter() - began < 10
        assert "Traceback" not in process.stderr.read()
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before


def test_results_display_as_tables_in_a_notebook():
    result = bg.run("linear", method="gibbs")
    assert "<table" in result._repr_html_()
    assert "<table" in result.verdicts["gibbs"]._repr_html_()
    assert np.isfinite(result.table["ess_per_second"]).all()
