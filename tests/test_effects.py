"""The sentence that opens a regression's page is true of the model, whatever its formula."""

import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import bayes_gallery as bg
from bayes_gallery.catalogue import find
from bayes_gallery.commands.fit import methods_named
from bayes_gallery.engine.runner import draw
from bayes_gallery.engine.settings import Settings
from bayes_gallery.study import Study
from bayes_gallery.topics.pages.effects import clearest_term


def sentence(data, formula):
    topic = find("linear")
    problem, (name, method) = topic.load(data, formula), next(iter(methods_named(topic, None).items()))
    return clearest_term(Study(problem, {name: draw(topic, problem, name, method, Settings())}))


def changes(text):
    return [float(number) for number in re.findall(r"(-?[\d.]+) \(95%", text)]


@pytest.mark.slow
def test_the_page_gives_a_slope_for_each_arm(inputs, tmp_path):
    page = bg.run("linear", inputs / "interaction.csv", formula="bp ~ age * arm", method="gibbs").save(tmp_path)
    text = re.search(r"One unit more of age[^<]*", page.read_text())[0]
    assert changes(text) == pytest.approx([0.60, 0.02], abs=0.01)
    assert re.findall(r"where arm is (\w+)", text) == ["control", "treated"]
    assert "held fixed" not in text


@pytest.mark.parametrize(
    ("terms", "opening", "before", "after"),
    [
        ("arm / age", "One unit more of age", {"age": 0}, {"age": 1}),
        ("C(arm, Sum) * age", "One unit more of age", {"age": 0}, {"age": 1}),
        ("np.log(age) * arm", "Going from age 38 to 67", {"age": 38}, {"age": 67}),
        ("age + I(age**2)", "Going from age 38 to 67", {"age": 38}, {"age": 67}),
        ("0 + arm", "Going from arm control to treated", {"arm": "control"}, {"arm": "treated"}),
        ("C(arm, Sum) + age", "Going from arm control to treated", {"arm": "control"}, {"arm": "treated"}),
        ("age", "One unit more of age", {"age": 0}, {"age": 1}),
    ],
)
def test_the_change_is_the_difference_between_two_predictions(terms, opening, before, after, inputs):
    frame, rows = pd.read_csv(inputs / "interaction.csv"), pd.DataFrame({"arm": ["control", "treated"], "age": 50})
    text, theirs = sentence(frame, f"bp ~ {terms}"), smf.ols(f"bp ~ {terms}", frame).fit()
    expected = (theirs.predict(rows.assign(**after)) - theirs.predict(rows.assign(**before))).round(8).unique()
    assert text.startswith(opening)
    assert changes(text) == pytest.approx(expected, rel=0.03, abs=0.07 if "Going" in opening else 0.01)


def test_a_slope_that_depends_on_a_number_is_given_at_both_ends(rng):
    x, z = rng.normal(size=200), np.linspace(1, 3, 200)
    text = sentence({"x": x, "z": z, "y": x * (1 + 2 * z) + rng.normal(0, 0.01, 200)}, "y ~ x * z")
    assert re.fullmatch(r"One unit more of x .* depends on z: .* where z is 1 to .* where z is 3\.", text)
    assert changes(text) == pytest.approx([3, 7], abs=0.01)
