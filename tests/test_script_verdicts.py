"""The verdict on users' scripts: nothing is left out in silence. benchmarks/scripts.py tries twenty more models."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import bayes_gallery as bg
from bayes_gallery import cli
from bayes_gallery.catalogue import find
from bayes_gallery.commands.run import Job
from bayes_gallery.inference.sampling import Estimate
from bayes_gallery.topic import Method

pytestmark = pytest.mark.slow

SCRIPTS = Path(__file__).parent / "scripts"
MODELS = Path(__file__).parents[1] / "benchmarks/user_models"


@pytest.fixture
def edited(tmp_path):
    """A copy of a script, with each old text replaced by the new one that follows it."""

    def write(script, *changes):
        text = (SCRIPTS / script).read_text()
        for old, new in zip(changes[::2], changes[1::2], strict=True):
            assert old in text
            text = text.replace(old, new)
        (path := tmp_path / Path(script).name).write_text(text)
        return path

    return write


@pytest.fixture
def without_pages(monkeypatch):
    """Drawing a page takes longer than these runs do."""
    monkeypatch.setattr("bayes_gallery.report.pages.topic_page", lambda *arguments: b"")


def test_a_variable_sized_by_dims_agrees():
    verdict = bg.run(SCRIPTS / "named_dimensions.py").verdicts["sample"]
    assert (verdict.status, verdict.unchecked) == ("agree", ())
    assert set(verdict.summary["quantity"]) == {"z[a]", "z[b]"}


def test_two_scripts_that_differ_in_a_shared_value_do_not_share_compiled_code(command, without_pages):
    done = command("run", SCRIPTS / "shared_zero.py", SCRIPTS / "shared_five.py", "--json")
    assert [topic["status"] for topic in json.loads(done.out)["topics"]] == ["agree", "disagree"]
    assert done.status == 1


def test_an_omitted_variable_bars_agreement_and_is_named_everywhere(tmp_path):
    result = bg.run(SCRIPTS / "omitted_variable.py")
    assert (result.status, result.unchecked) == ("inconclusive", ("spread",))
    assert "'spread'" in result.reason
    page = result.save(tmp_path)
    assert "<strong>Not compared.</strong> spread." in page.read_text()
    assert 'id="model"' not in page.read_text()  # the script tells no story, so the section would be empty
    assert "#model" not in page.read_text()
    record = json.loads(page.with_name("result.json").read_text())
    assert record["unchecked"] == record["methods"]["sample"]["unchecked"] == ["spread"]


def test_choosing_variables_allows_agreement_and_still_names_the_rest(edited):
    result = bg.run(edited("omitted_variable.py", "def model", 'variables = ["centre"]\ndef model'))
    assert (result.status, result.unchecked) == ("agree", ("spread",))
    assert "'spread'" in result.reason


def test_a_free_variable_and_the_log_likelihood_are_recovered_from_a_deterministic():
    verdict = bg.run(SCRIPTS / "stale_updates.py", draws=2_000).verdicts["sample"]
    assert (verdict.status, verdict.unchecked) == ("disagree", ())
    assert {"z[0]", "log likelihood"} <= set(verdict.summary["quantity"])


def test_a_missing_value_that_nothing_depends_on_need_not_be_drawn():
    result = bg.run(SCRIPTS / "missing_value.py")
    assert (result.status, result.unchecked) == ("agree", ("y_unobserved",))


def test_a_change_point_agrees_unless_it_is_off_by_one(edited):
    assert bg.run(SCRIPTS / "change_point.py").status == "agree"
    wrong = bg.run(edited("change_point.py", "row[:] = k, a, b", "row[:] = k + 1, a, b"), draws=2_000)
    assert wrong.status == "disagree"
    assert wrong.verdicts["sample"].summary["quantity"][0] == "k"


def test_hidden_states_agree_though_one_is_almost_certain():
    assert bg.run(SCRIPTS / "hidden_states.py").status == "agree"


def test_a_model_with_a_potential_is_calibrated_only_given_simulate(edited):
    assert bg.calibrate(SCRIPTS / "hidden_states.py", simulations=100, threads=1, tune=20).status == "agree"
    with pytest.raises(bg.InputError, match="define simulate"):
        bg.calibrate(edited("hidden_states.py", "def simulate", "def unused"))


def test_switching_labels_agree_with_relabel():
    assert bg.run(SCRIPTS / "switching_labels.py").status == "agree"
    assert bg.calibrate(SCRIPTS / "switching_labels.py", simulations=100, threads=1, tune=20).status == "agree"


def test_calibration_does_not_blame_fits_that_never_mixed(edited):
    script = edited("switching_labels.py", 'relabel = "component"', "")
    result = bg.calibrate(script, simulations=40, threads=1, draws=64, tune=20)
    assert (result.status, result.resolution) == ("inconclusive", np.inf)
    assert "did not mix" in result.reason


def test_calibration_does_not_blame_a_sampler_that_never_moves(edited):
    script = edited("censored_ignores_data.py", "rng.normal(0, 1, draws)", "np.zeros(draws)")
    result = bg.calibrate(script, simulations=30, threads=1, draws=64)
    assert (result.status, result.reason[:26]) == ("inconclusive", "30 of 30 fits did not mix.")
    assert "mu" in result.notes[0]


def test_calibration_ranks_every_variable():
    result = bg.calibrate(SCRIPTS / "eighty_groups.py", simulations=40, threads=1, tune=50)
    assert (result.status, result.table["quantity"][0], result.unchecked) == ("disagree", "beta", ())
    assert {"sigma2", "alpha[c79]", "z[c79]", "log likelihood"} <= set(result.ranks)


def test_calibration_catches_a_sampler_that_ignores_censored_data():
    result = bg.calibrate(SCRIPTS / "censored_ignores_data.py", simulations=100, threads=1)
    assert (result.status, result.table["quantity"][0]) == ("disagree", "log likelihood")


def test_calibration_catches_a_sampler_that_ignores_the_prior(normal):
    """Its ranks of mu and of the log likelihood are exactly uniform."""
    result = bg.calibrate(normal('return {"mu": data["y"][0] + mu}'), simulations=200, threads=1)
    assert list(result.table.query("status == 'disagree'")["quantity"]) == ["log prior"]


def test_calibration_counts_fits_that_are_not_finite(normal):
    result = bg.calibrate(normal('return {"mu": exact * (np.nan if data["y"][0] > 1 else 1)}'), simulations=40)
    assert result.status == "inconclusive"
    assert "not finite" in result.notes[0]


def test_calibration_catches_draws_outside_the_priors_support(edited):
    script = edited(MODELS / "zero_sum.py", "FAULTY = False", "FAULTY = True")
    result = bg.calibrate(script, simulations=20, threads=1)
    assert (result.status, result.table["quantity"][0]) == ("disagree", "log prior")


def test_calibration_names_what_it_left_out(edited, tmp_path):
    result = bg.calibrate(MODELS / "collapsed.py", simulations=100, threads=1, out=tmp_path / "report")
    assert (result.status, result.unchecked) == ("agree", ("effect", "log likelihood"))
    assert "ignores some or all of that data could pass" in result.reason
    assert "'effect'" in result.reason
    assert "effect, log likelihood" in (tmp_path / "report/index.html").read_text()
    assert json.loads((tmp_path / "report/result.json").read_text())["unchecked"] == ["effect", "log likelihood"]
    unchosen = edited(MODELS / "collapsed.py", 'variables = ["mu"]', "")
    assert bg.calibrate(unchosen, simulations=100, threads=1).status == "inconclusive"


def test_data_may_be_longer_than_what_is_observed(edited):
    assert bg.run(MODELS / "lagged.py").status == "agree"
    with pytest.raises(bg.InputError, match=r"alters 'y'.*define simulate"):
        bg.calibrate(edited(MODELS / "lagged.py", "def simulate", "def unused"))


def test_a_scripts_reference_stands_in_for_pymc(edited):
    right = bg.run(MODELS / "own_reference.py")
    assert (right.status, set(right.fits)) == ("agree", {"sample", "reference"})
    assert bg.run(edited(MODELS / "own_reference.py", "FAULTY = False", "FAULTY = True")).status == "disagree"


NORMAL = """
import numpy as np
import pymc as pm

data = {"y": np.array([1.0])}

def model(data):
    with pm.Model() as normal:
        mu = pm.Normal("mu")
        pm.Deterministic("one", pm.math.sin(mu) ** 2 + pm.math.cos(mu) ** 2)
        pm.Normal("y", mu, 1, observed=data["y"])
    return normal

def reference(data, rng, draws):
    return {"mu": rng.normal(data["y"][0] / 2, 0.5**0.5, draws)}

def sample(data, rng, draws):
    mu = rng.normal(size=draws)
    exact = data["y"][0] / 2 + mu * 0.5**0.5
"""


@pytest.fixture
def normal(tmp_path):
    """A script with a closed form, given the last lines of its sampler."""

    def write(*lines):
        (path := tmp_path / "normal.py").write_text(NORMAL + "".join(f"    {line}\n" for line in lines))
        return path

    return write


def test_extras_are_named_and_bar_nothing(normal):
    result = bg.run(normal('return {"mu": exact, "acceptance": 0.4, "accepted": mu > 0, "name": "mine"}'))
    assert (result.status, result.unchecked) == ("agree", ("acceptance", "accepted", "name"))


def test_a_constant_is_no_fault_but_a_wrong_one_is(normal):
    script = normal('return {"mu": exact, "one": np.ones(draws)}')
    assert bg.run(script).status == bg.calibrate(script, simulations=100, threads=1).status == "agree"
    wrong = bg.run(normal('return {"mu": exact, "one": np.full(draws, 2)}')).verdicts["sample"]
    assert (wrong.status, wrong.worst) == ("disagree", "one")


def test_a_sampler_that_alters_its_data_does_not_alter_the_references(normal):
    assert bg.run(normal('data["y"] += 5', 'return {"mu": exact}')).status == "agree"


def test_weighted_draws_are_judged_by_their_weights(normal):
    weighted = 'return {{"mu": mu, "log_weight": 1e3 * rng.normal() - {} * (mu - data["y"][0]) ** 2}}'.format
    result = bg.run(normal(weighted(0.5)))
    assert (result.status, result.unchecked) == ("agree", ())
    assert float(result.fits["sample"].posterior["mu"].mean()) == pytest.approx(0.5, abs=0.03)
    assert bg.calibrate(normal(weighted(0.5)), simulations=100, threads=1).status == "agree"
    assert bg.run(normal(weighted(1))).status == "disagree"


def test_bad_weights_neither_agree_nor_disagree(normal):
    script = normal('return {"mu": exact, "log_weight": 1.5 * rng.exponential(size=draws)}')
    result = bg.run(script)
    assert result.status == "inconclusive"
    assert "Pareto k" in result.reason
    assert "mu" in result.unchecked
    with pytest.warns(bg.ConvergenceWarning, match="Pareto k"):
        bg.fit(script)
    with pytest.raises(bg.InputError, match="log_weight of NaN"):
        bg.fit(normal('return {"mu": exact, "log_weight": mu * np.nan}'))


def test_a_few_divergences_in_a_later_round_are_retried_with_smaller_steps(normal):
    topic, targets = find(normal('return {"mu": exact}')), []

    def sampler(problem, sampling):
        targets.append(sampling.target_acceptance)
        diverging = np.zeros((4, sampling.draws), bool)
        diverging[0, 0] = len(targets) > 1 and sampling.target_acceptance < 0.9
        return Estimate(topic.methods["sample"].function(problem, sampling).values, {"diverging": diverging})

    result = bg.run(replace(topic, methods={"mine": Method(sampler, "a sampler")}), tolerance=0.05)
    assert (result.status, targets[:3]) == ("agree", [0.8, 0.8, 0.97])


@pytest.mark.parametrize("observed", ["pm.Normal('y', mu, observed=x)", "pm.Normal('y', mu * x, observed=[1, 2])"])
def test_a_changed_file_that_a_script_reads_is_another_analysis(observed, normal, tmp_path):
    script, table = normal('return {"mu": exact}'), tmp_path / "x.csv"
    reading = f"x = np.loadtxt({str(table)!r}); {observed}"
    script.write_text(script.read_text().replace('pm.Normal("y", mu, 1, observed=data["y"])', reading))
    analyses = []
    for content in ("1\n2\n", "1\n3\n", "1\n2\n"):
        table.write_text(content)
        analyses.append(bg.fit(script, draws=500).attrs["analysis"])
    assert analyses[0] == analyses[2] != analyses[1]


def test_a_healthy_reference_is_not_a_comparison(command):
    done = command("run", "poisson", "--method", "gamma")
    assert done.status == 2
    assert "gamma does not apply here" in done.err


class Panic(BaseException):
    """As one from Rust is, it is no Exception."""


@pytest.mark.parametrize("crash", [Panic(), SystemExit(0), SystemExit(1), KeyError()], ids=repr)
def test_a_crash_exits_4_even_beside_a_disagreement(crash, command, normal, monkeypatch, without_pages):
    def crashing(job, whole=Job.__call__):
        if job.topic.name == "linear":
            raise crash
        return whole(job)

    monkeypatch.setattr(Job, "__call__", crashing)
    assert command("run", normal('return {"mu": mu}'), "linear", "--draws", 500).status == cli.FAULT


@pytest.mark.parametrize("chances", ["np.exp(y) / np.exp(y).sum()", "np.eye(y.size)[0]"], ids=["exact", "stuck"])
def test_a_reference_that_cannot_move_gives_no_verdict(chances, edited):
    result = bg.run(edited("one_indicator.py", "np.exp(y) / np.exp(y).sum()", chances))
    for verdict in result.verdicts.values():
        assert verdict.status == "inconclusive"
        assert "'z[0]'" in verdict.reason
        assert verdict.advice.startswith("Define reference")


@pytest.mark.parametrize("chains", [1, 4])
def test_a_reference_that_does_not_mix_is_to_be_replaced(chains, edited):
    """One chain stands for several that happen to settle in the same state."""
    hard = "pm.math.switch(pm.math.eq(z.sum(), 1), 0, -np.inf)"
    script = edited("one_indicator.py", hard, "-100.0 * (z.sum() - 1) ** 2")
    verdict = bg.run(script, chains=chains).verdicts["sample"]
    assert (verdict.status, verdict.more_draws) == ("inconclusive", None)
    assert "Define reference" in verdict.advice


def test_calibration_states_its_power_only_with_the_whole_likelihood(normal):
    """The sampler ignores w."""
    script = normal('return {"mu": exact}')
    whole = bg.calibrate(script, simulations=100, threads=1)
    assert f"a shift of {whole.resolution:.2f} sd" in whole.reason

    text = script.read_text().replace('data = {"y"', 'data = {"w": np.array([0.0]), "y"')
    with_w = "    {}, observed=data['w'])\n    return normal".format
    latent = text.replace("    return normal", with_w('    pm.Normal("w", pm.Normal("theta", mu)'))
    script.write_text(f'{latent}variables = ["mu"]')
    chosen = bg.calibrate(script, simulations=100, threads=1)
    simulated = with_w('    pm.Simulator("w", lambda rng, mu, size: rng.normal(mu, 1, size), mu')
    script.write_text(text.replace("    return normal", simulated))
    unchosen = bg.calibrate(script, simulations=100, threads=1)
    assert (chosen.status, unchosen.status) == ("agree", "inconclusive")
    for result in (chosen, unchosen):
        assert "log likelihood of w could not be ranked" in result.reason
        assert "would have shown" not in result.reason
        assert result.resolution == np.inf


def test_a_model_with_no_gradient_is_sampled_and_its_density_is_checked(edited):
    right = bg.run(SCRIPTS / "black_box.py", method="sample").verdicts["sample"]
    assert right.status == "agree"
    assert "The log density matches PyMC's at 20 random points." in right.notes
    changes = ("def log_density", "reference = sample\ndef log_density", 'data["y"], 0)', 'data["y"], 1)')
    wrong = bg.run(edited("black_box.py", *changes), method="sample", draws=500)
    assert wrong.status == "disagree"
    assert "different model" in wrong.reason
