"""What a page makes of tables, source code, mathematics and plots."""

import ast
import itertools
import re
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from bayes_gallery import catalogue
from bayes_gallery.agreement.quantities import Quantities
from bayes_gallery.agreement.verdict import Verdict
from bayes_gallery.algorithms import Listing
from bayes_gallery.engine.runner import draw
from bayes_gallery.engine.settings import Settings
from bayes_gallery.report import figures, pages
from bayes_gallery.report.exhibits import PALETTE, canvas, colour, house_style, image, legend
from bayes_gallery.report.listings import listings
from bayes_gallery.report.mathematics import typeset
from bayes_gallery.result import Result
from bayes_gallery.study import Study
from bayes_gallery.topics import pages as topic_pages


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pd.Series([0.5, 0.125, np.nan]), ["0.500", "0.125", ""]),
        (pd.Series([1 / 3, 12_345.678_91, np.inf]), ["0.3333", "12,346", "inf"]),
        (pd.Series([1 / 3, None], dtype="Float64"), ["0.3333", ""]),
        (pd.Series([1 / 3, "a", [1, 2], 2008]), ["0.3333", "a", "[1, 2]", "2008"]),
    ],
)
def test_a_columns_cells(column, expected):
    assert pages._cells(column) == expected


@pytest.mark.parametrize(
    ("body", "prose", "lines"),
    [
        (
            '    """Draws \\theta\n    by <b>hand</b>.\n\n    Twice."""\n    y = 2\n',
            ["Draws \\theta by <b>hand</b>.", "Twice."],
            2,
        ),
        ('    "doc"; y = 2\n', [], 2),
        ("    y = 2\n", [], 2),
    ],
)
def test_a_docstring_becomes_prose_as_typed_and_no_code_is_lost(body, prose, lines):
    (listing,) = listings([Listing("mine.py", f"def sample():\n{body}")])
    assert (listing["prose"], len(listing["lines"])) == (prose, lines)
    assert "y = " in listing["lines"][-1][0]


def test_a_method_has_one_colour_everywhere_and_shares_it_with_none_beside_it():
    seen = {}
    for topic in catalogue.all_topics():
        colours = {name: colour(SimpleNamespace(origin=topic.origin, name=name)) for name in topic.methods}
        assert len(set(colours.values())) == min(len(colours), len(PALETTE)), topic.name
        assert all(seen.setdefault(name, shade) == shade for name, shade in colours.items()), topic.name


def pieces(latex):
    """The text of each part of an equation that cannot be broken."""
    parts = re.findall("<math.*?</math>", "".join(typeset(latex)))
    return [re.sub(r"<.*?>|\s", "", part) for part in parts]


@pytest.mark.parametrize(
    ("latex", "expected"),
    [
        (r"\boldsymbol{\phi} \boldsymbol{\mu} \boldsymbol{\Sigma} \mathbf{0}", ["𝝓𝝁𝜮𝟎"]),
        (r"\| x \|^2", ["‖x‖2"]),
        (r"y \sim f(a, b) + \exp(-c)", ["y∼", "f(a,", "b)+", "exp(−c)"]),
        (r"a = -b", ["a=", "−b"]),
        (r"\text{<img src=x>}", ["&lt;imgsrc=x&gt;"]),
    ],
)
def test_an_equations_symbols_and_where_it_may_break(latex, expected):
    assert pieces(latex) == expected


def test_a_sum_is_an_operator_over_its_index_and_a_covariance_is_an_upright_letter():
    (equation,) = typeset(r"\sum_k \Sigma_k")
    assert "<munder><mo>∑</mo>" in equation
    assert '<mi mathvariant="normal">Σ</mi>' in equation


def test_no_norm_is_written_with_single_bars():
    for topic in catalogue.all_topics():
        own = [line for method in topic.methods.values() if method.algorithm for line in method.algorithm.mathematics]
        assert not [line for line in (*topic.mathematics, *own) if re.search(r"(?<!\\)\|\s*\\mathbf.*\|\^", line)]


@pytest.mark.parametrize("path", sorted(Path(topic_pages.__file__).parent.glob("*.py")), ids=lambda path: path.name)
def test_no_measured_number_is_typed_into_a_page(path):
    tree = ast.parse(path.read_text(encoding="utf-8"))
    docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    texts = [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant) and node not in docstrings]
    prose = [re.sub(r"(figure|Exercise) [\d.]+|95%|50%", "", text) for text in texts if isinstance(text, str)]
    assert [text for text in prose if " " in text and re.search(r"\d\.\d|\d%|\d nats", text)] == []


@pytest.fixture
def drawn(monkeypatch):
    """Each exhibit is given as its figure, laid out as on a page."""
    monkeypatch.setattr(figures, "exhibit", lambda title, figure, caption: image(figure) and figure)
    with house_style():
        yield


def assert_apart_and_whole(figure, labels):
    figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in labels]
    assert all(figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max) for box in boxes)
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))


def test_an_overlay_of_counts_shows_both_sides_whole(rng, drawn):
    runs = [Quantities(str(rate), ["count"], rng.poisson(rate, (1, 4, 500)).astype(float)) for rate in (3, 25)]
    (figure,) = figures.overlay(runs, ["count"], {"3": "red", "25": "blue"})
    assert [line.get_xdata() @ line.get_ydata() for line in figure.axes[0].lines] == pytest.approx([3, 25], abs=0.4)


def test_long_names_on_an_overlay_stay_apart_and_can_be_told_apart(rng, drawn):
    names = [f"coef[Chinstrap, length of the {part} in millimetres]" for part in ("bill", "flipper", "tail")]
    (figure,) = figures.overlay([Quantities("a", names, rng.normal(size=(3, 2, 50)))], names, {"a": "red"})
    assert_apart_and_whole(figure, [axes.xaxis.label for axes in figure.axes])
    assert [axes.get_xlabel().replace("\n", " ") for axes in figure.axes] == names


def test_a_long_outcome_and_long_classes_are_not_clipped(drawn):
    figure, axes = canvas(height=2.9)
    axes.set_ylabel("probability of readmission to hospital within thirty days of discharge")
    for k in range(6):
        axes.plot([0, k], label=f"discharged to a nursing home of kind {k}")
    legend(axes)
    image(figure)
    assert_apart_and_whole(figure, [axes.yaxis.label, *figure.legends[0].texts])


def test_the_rank_plot_of_a_discrete_quantity_has_a_zero_line_and_fails_only_if_unmixed(rng, drawn):
    mixed = rng.integers(2, size=(4, 400))
    unmixed = rng.random((4, 400)) < np.c_[[0.2, 0.5, 0.5, 0.8]]
    figure = next(figures.arviz_plots(Quantities("a", ["x", "y"], np.array([mixed, unmixed], float)), ["x", "y"]))
    p = [float(re.search(r"p=([\d.]+)", axes.texts[0].get_text())[1]) for axes in figure.axes]
    assert p[0] > 0.05 > p[1]
    assert all(any(list(line.get_ydata()) == [0, 0] for line in axes.lines) for axes in figure.axes)


def test_a_failing_page_opens_with_what_to_try_and_both_sides_estimates(monkeypatch):
    monkeypatch.setattr(pages, "_comparison", lambda study: ([], []))
    topic = replace(catalogue.find("linear"), figures=None, checks=None)
    problem = topic.load()
    fit = draw(topic, problem, "gibbs", topic.methods["gibbs"], Settings(draws=100))
    verdicts = {"gibbs": Verdict("disagree", "It differs.", advice="Check <this>."), "pymc": Verdict("agree", "Fit.")}
    study = Study(problem, {"gibbs": fit, "pymc": replace(fit, name="pymc")}, verdicts, reference="pymc")
    page = pages.topic_page(topic, study, Result(topic, study, 0, "", "").to_dict()).decode()
    opening = page.partition('id="model"')[0]
    assert all(part in opening for part in ("What to try", "Check &lt;this&gt;.", "From gibbs", "From pymc"))


def test_an_influential_row_is_named():
    topic, x = catalogue.find("linear"), np.append(np.arange(12.0), 60)
    problem = topic.load({"x": x, "y": np.append(np.sin(x[:12]), 40)}, "y ~ x")
    study = Study(problem, {"gibbs": draw(topic, problem, "gibbs", topic.methods["gibbs"], Settings())})
    with house_style():
        assert "most of all: row 12: y = 40, x = 60" in list(topic.checks(study))[-2].caption
