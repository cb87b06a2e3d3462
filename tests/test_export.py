"""Exported scripts and notebooks, by running them."""

import ast
import runpy

import nbformat
import numpy as np
import pandas as pd
import pytest
from nbclient import NotebookClient
from test_multilevel import simulated

import bayes_gallery as bg

NASTY = ["it's", 'a "b"', "'''\"\"\"", "x\\", "{open('pwned', 'w')}", "');open('pwned','w')#", "é\N{SNOWMAN}"]


def declared(script):
    """The script's names, once it has run as far as the sampling."""
    (short := script.with_name("short.py")).write_text(script.read_text("utf-8").partition("\nwith model:")[0], "utf-8")
    return runpy.run_path(short)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("topic", "formula", "options"),
    [
        ("linear", "y ~ x * C(h) + poly(w, 2)", {"prior": "x=student_t(3, 0, 1)"}),
        ("logistic", "y ~ x + (1 | g)", {"trials": "n"}),
        ("poisson", "y ~ bs(x, df=4)", {"exposure": "n"}),
        ("negative-binomial", "y ~ scale(x)", {"weights": "n"}),
        ("student-t", "y ~ x", {}),
        ("student-t", "y ~ x + (x | g)", {}),
        ("linear", "y ~ x + (x | g)", {}),
        ("ordinal", "y ~ x + I(w > 0)", {}),
    ],
)
def test_the_scripts_posterior_agrees_with_ours(topic, formula, options, tmp_path):
    rows = simulated(topic, [12] * 12).assign(n=np.tile([1, 2, 3], 48), x=lambda rows: 10 + 3 * rows["x"])
    rows.to_csv(data := tmp_path / "rows.csv", index=False)
    script = bg.export(topic, data, formula=formula, out=tmp_path / "model.py", **options)
    tree = ast.parse(script.read_text("utf-8"))
    imported = {node.names[0].name for node in ast.walk(tree) if isinstance(node, ast.Import)}
    assert imported <= {"json", "arviz", "numpy", "pandas", "pymc"}
    fit = bg.fit(topic, data, formula=formula, draws=10_000, **options)
    names = [name for name in fit.posterior.data_vars if name != "effect"]
    verdict = bg.compare(fit, runpy.run_path(script)["idata"], variables=names)
    assert verdict.status == "agree", verdict


@pytest.mark.slow
@pytest.mark.parametrize("saved", [{}, {"sep": ";", "decimal": ","}])
def test_names_and_levels_stay_data(saved, rng, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    levels, x = np.tile(NASTY, 10), rng.normal(size=70)
    rows = pd.DataFrame({NASTY[0]: rng.normal(x), NASTY[5]: x, NASTY[4]: levels, NASTY[1]: rng.permutation(levels)})
    rows.to_csv(data := tmp_path / "it's.csv", index=False, **saved)
    formula = f"`{NASTY[0]}` ~ `{NASTY[5]}` + `{NASTY[4]}` + (1 | `{NASTY[1]}`)"
    names = declared(bg.export("linear", data, formula=formula, out=tmp_path / "model.py"))
    assert list(names["terms"]) == list(bg.model("linear", data, formula=formula).coords["term"])
    np.testing.assert_allclose(names["terms"].iloc[:, 1], x)
    assert set(names["levels_0"]) == set(NASTY)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["it's.csv", "model.py", "short.py"]


@pytest.mark.slow
def test_a_file_that_pandas_would_misread_travels_as_it_was_read(tmp_path):
    lines = [f'"{1_000 + 37 * n:,}.5",{n * n % 7}' for n in range(30)]
    (data := tmp_path / "rows.csv").write_text("\n".join(["cost,y", *lines]))
    names = declared(bg.export("linear", data, formula="y ~ cost", out=tmp_path / "model.py"))
    np.testing.assert_allclose(names["terms"]["cost"], 1_000.5 + 37 * np.arange(30))


def test_an_edited_export_is_not_replaced(tmp_path):
    script = bg.export("linear", out=tmp_path / "model.py")
    assert bg.export("linear", out=script) == script
    script.write_text("mine")
    with pytest.raises(bg.InputError, match="may have edited"):
        bg.export("linear", out=script)
    assert script.read_text() == "mine"


@pytest.mark.slow
@pytest.mark.parametrize("topic", [each["topic"] for each in bg.list_topics()])
def test_every_topic_has_a_lesson_with_steps_to_edit(topic, tmp_path):
    notebook = nbformat.read(bg.export(topic, out=tmp_path / "lesson.ipynb"), 4)
    nbformat.validate(notebook)
    trees = [ast.parse(cell.source) for cell in notebook.cells if cell.cell_type == "code"]
    assert any(isinstance(node, ast.FunctionDef) for tree in trees for node in tree.body)


@pytest.mark.slow
def test_a_student_breaks_the_sampler_and_the_verdict_changes(tmp_path):
    notebook = nbformat.read(bg.export("poisson", out=tmp_path / "lesson.ipynb"), 4)
    (step,) = [cell.source for cell in notebook.cells if "def accept_or_reject" in cell.source]
    last, broken = notebook.cells[-1].source, step.replace("if log_uniform", "if True or log_uniform")
    assert broken != step
    typo = step.replace("if log_uniform", "if log_unifrom")
    notebook.cells += map(nbformat.v4.new_code_cell, [typo, last, broken, last])
    notebook.cells[-3].metadata["tags"] = ["raises-exception"]
    NotebookClient(notebook, timeout=900, resources={"metadata": {"path": tmp_path}}).execute()
    first, second = (
        "".join(out.text for out in notebook.cells[at].outputs if out.get("name") == "stdout") for at in (-5, -1)
    )
    assert first.lower().startswith("agree")
    assert second.lower().startswith("disagree")
