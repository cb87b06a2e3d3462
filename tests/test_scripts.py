"""Users' own topics, and the tutorial."""

from pathlib import Path

import pytest

import bayes_gallery as bg

EXAMPLES = Path(__file__).parents[1] / "examples"
GIBBS = (EXAMPLES / "normal_gibbs.py").read_text()


@pytest.mark.slow
def test_the_tutorials_dropped_jacobian_is_named(tmp_path):
    """test_docs.py runs the tutorial's own two commands."""
    (tmp_path / "schools.py").write_text((EXAMPLES / "eight_schools.py").read_text().replace(" + log_tau  #", "  #"))
    result = bg.run(tmp_path / "schools.py", draws=100, tune=100)
    assert result.status == "disagree"
    assert "part most along tau (log)" in result.verdicts["nuts"].advice
    assert "the last term is the Jacobian" in result.save(tmp_path).read_text()


@pytest.mark.slow
def test_the_centred_eight_schools_fail_and_say_what_to_try():
    result = bg.run(EXAMPLES / "eight_schools_centred.py", draws=1_000)
    assert result.status != "agree"
    assert "divergent" in result.verdicts["nuts"].reason
    assert "non-centre" in result.verdicts["pymc"].advice


@pytest.mark.slow
def test_a_plain_numpy_sampler_is_judged_and_calibrated(tmp_path):
    assert bg.run(EXAMPLES / "normal_gibbs.py").status == "agree"
    assert bg.calibrate(EXAMPLES / "normal_gibbs.py", simulations=100).status == "agree"
    (tmp_path / "wrong.py").write_text(GIBBS.replace("height.size / 2", "height.size"))
    verdict = bg.run(tmp_path / "wrong.py").verdicts["sample"]
    assert (verdict.status, verdict.worst) == ("disagree", "precision")
    assert "fresh draws" in verdict.notes[0]
    assert "too high" in bg.calibrate(tmp_path / "wrong.py", simulations=100, threads=1).reason


@pytest.mark.slow
def test_a_density_without_a_gradient_gets_metropolis(tmp_path):
    density = """
def log_density(position, data):
    mean, precision, height = position[0], np.exp(position[1]), data["height"]
    rate = 0.02 + 0.5 * np.sum((height - mean) ** 2)
    return -0.5 * ((mean - 1.7) / 0.2) ** 2 + (2 + height.size / 2) * position[1] - rate * precision
"""
    (tmp_path / "mine.py").write_text(GIBBS[: GIBBS.index("def sample")] + density)
    assert {name: verdict.status for name, verdict in bg.run(tmp_path / "mine.py").verdicts.items()} == {
        "metropolis": "agree",
        "pymc": "agree",
    }


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("import numpy as np", "import numpy as", "mine.py, line 3: SyntaxError"),
        ("chain = np.empty(", "chain = np.emptied(", "mine.py, line 19: AttributeError"),
        ("def sample(", "def draw(", "must define model"),
        ("def sample(data, rng,", "def sample(data, seed, rng,", "asks for 'seed'"),
        ('"mean": chain[tune:, 0]', '"mu": chain[tune:, 0]', "returned 'mu', but the model has"),
        ("chain[tune:, 0]", "chain[:, 0]", "the shape"),
        ("    return heights", "", "must return a pm.Model"),
    ],
)
def test_a_faulty_script_gets_one_line(right, wrong, message, command):
    Path("mine.py").write_text(GIBBS.replace(right, wrong))
    done = command("fit", "mine.py", "--quiet")
    assert done.status == 2
    assert message in done.err
    assert done.err.count("\n") == 1
