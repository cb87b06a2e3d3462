"""Effects in the outcome's units, against statsmodels; and the sentences of a report, which are built on them."""

import html
import json
import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.special import expit
from statsmodels.miscmodels.ordinal_model import OrderedModel

import bayes_gallery as bg
from bayes_gallery.data.bundled import path_of


@pytest.fixture(scope="module")
def rows():
    rng, count = np.random.default_rng(3), 4_000
    x, z, arm = rng.normal(size=count), rng.uniform(1, 9, count), rng.choice(["a", "b", "c"], count)
    eta, time = -0.5 + 0.6 * x + 0.1 * z + (arm == "b") * (0.5 - 0.8 * x) - 0.4 * (arm == "c"), rng.uniform(1, 3, count)
    outcomes = {
        "number": rng.normal(eta),
        "event": rng.binomial(1, expit(eta)),
        "count": rng.poisson(time * np.exp(eta)),
        "grade": np.digitize(rng.logistic(eta), [-1, 0.5]),
    }
    return pd.DataFrame({"x": x, "z": z, "arm": arm, "time": time, **outcomes})


def assert_matches(table, estimate, error):
    np.testing.assert_array_less(np.abs(table["mean"].to_numpy() - estimate), 0.25 * np.asarray(error))
    np.testing.assert_allclose((table["upper"] - table["lower"]) / 3.92, error, rtol=0.1)


@pytest.mark.parametrize(
    ("topic", "outcome", "peer"), [("logistic", "event", smf.logit), ("poisson", "count", smf.poisson)]
)
def test_slopes_and_differences_are_statsmodels_marginal_effects(topic, outcome, peer, rows):
    rows, formula = rows[rows["arm"] != "c"], f"{outcome} ~ arm + x + z"
    fit, theirs = bg.fit(topic, rows, formula=formula), peer(formula, rows).fit(disp=0).get_margeff(dummy=True)
    table = pd.concat([bg.effects(fit, rows, name) for name in ("arm", "x", "z")])
    assert list(table.index) == ["b against a", "slope", "slope"]
    assert_matches(table, theirs.margeff, theirs.margeff_se)


@pytest.mark.parametrize("terms", ["x * arm", "(x + I(x**2)) * arm + z", "bs(x, df=5) * arm", "x * np.log(z) + arm:x"])
def test_a_slope_goes_through_any_term(terms, rows):
    fit, theirs = bg.fit("logistic", rows, formula=f"event ~ {terms}"), smf.logit(f"event ~ {terms}", rows).fit(disp=0)
    rows = rows[rows["x"].abs() < 3]
    slopes = (theirs.predict(rows.assign(x=rows["x"] + 1e-6)) - theirs.predict(rows)) / 1e-6
    table = bg.effects(fit, rows, "x", by="arm")
    np.testing.assert_allclose(table["mean"], slopes.groupby(rows["arm"]).mean(), atol=0.004)
    assert list(table.index.get_level_values("arm")) == ["a", "b", "c"]


def test_a_rate_ratio_and_an_exposure(rows):
    fit = bg.fit("poisson", rows, formula="count ~ arm + x", exposure="time")
    theirs = smf.poisson("count ~ arm + x", rows, exposure=rows["time"]).fit(disp=0)
    assert_matches(np.log(bg.effects(fit, rows, "arm", ratio=True)), theirs.params.iloc[1:3], theirs.bse.iloc[1:3])
    assert_matches(np.log(bg.effects(fit, rows, "x", ratio=True)), theirs.params["x"], [theirs.bse["x"]])
    slope = theirs.params["x"] * theirs.predict().mean()
    assert bg.effects(fit, rows, "x")["mean"].item() == pytest.approx(slope, rel=0.005)


def test_an_ordinal_effect_is_on_each_levels_probability(rows):
    table = bg.effects(bg.fit("ordinal", rows, formula="grade ~ x"), rows, "x", between=(0, 1))
    theirs = OrderedModel(rows["grade"], rows[["x"]], distr="logit").fit(method="bfgs", disp=0)
    np.testing.assert_allclose(table["mean"], np.diff(theirs.predict(np.array([[0], [1]])), axis=0)[0], atol=0.002)


def test_weights_count_as_that_many_rows(rows):
    rows = rows.assign(x=rows["x"].round())
    counted = rows.value_counts(["event", "x", "arm"]).rename("n").reset_index()
    fit = bg.fit("logistic", counted, formula="event ~ x * arm", weights="n")
    pd.testing.assert_frame_equal(bg.effects(fit, counted, "x"), bg.effects(fit, rows, "x"))


@pytest.mark.slow
def test_trials_count_as_that_many_rows_and_a_rate_is_the_overall_one(rows, tmp_path):
    rows = rows.assign(x=rows["x"].round())
    counted = rows.groupby(["x", "arm"], as_index=False).agg(event=("event", "sum"), n=("event", "size"))
    fit = bg.fit("logistic", counted, formula="event ~ x * arm", trials="n")
    pd.testing.assert_frame_equal(bg.effects(fit, counted, "x"), bg.effects(fit, rows, "x"))
    for at, each in enumerate([fit, bg.fit("poisson", counted, formula="event ~ x * arm", exposure="n")]):
        level = changes(answer_on(bg.write_report(each, counted, tmp_path / str(at))))[0]
        assert level == pytest.approx(rows["event"].mean(), abs=0.002)


@pytest.mark.slow
def test_an_effect_uses_each_groups_own_slope_and_is_the_difference_of_two_predictions():
    rows = pd.read_csv(path_of("sleepstudy"))
    fit = bg.fit("linear", rows, formula="Reaction ~ Days + (Days | Subject)", draws=1_000)
    own = fit.posterior["coef"].sel(term="Days").mean() + fit.posterior["effect"].mean(["chain", "draw"])[1::2]
    np.testing.assert_allclose(bg.effects(fit, rows, "Days", by="Subject")["mean"], own)
    before, after = (bg.predict(fit, rows.assign(Days=days), draws=True) for days in (2, 5))
    assert before.dims == ("chain", "draw", "row")
    expected = (after - before).mean("row").quantile([0.025, 0.975])
    np.testing.assert_allclose(bg.effects(fit, rows, "Days", between=(2, 5))[["lower", "upper"]].iloc[0], expected)


@pytest.mark.parametrize(
    ("of", "options", "clue"),
    [
        ("time", {}, "not among the fit's predictors"),
        ("z", {}, "makes steps"),
        ("count", {}, "makes steps"),
        ("grade", {}, "slope is infinite"),
        ("x", {"ratio": True}, "this outcome is a number"),
        ("x", {"by": "time"}, "make a column of bands"),
        ("x", {"by": "nothing"}, "nothing"),
        ("x", {"between": "1"}, "two values"),
        ("x", {"between": "1,a"}, "between"),
        ("arm", {"between": "a,d"}, "no level 'd'"),
    ],
)
def test_what_has_no_answer_gets_a_message(of, options, clue, rows):
    with pytest.raises(bg.InputError, match=clue):
        bg.effects(
            bg.fit("linear", rows, formula="number ~ x + I(z > 5) + arm + C(count * 0 + event) + sqrt(grade)"),
            rows,
            of,
            **options,
        )


def test_the_command_prints_the_same(rows, tmp_path, command):
    rows.to_csv(data := tmp_path / "rows.csv", index=False)
    fit = bg.fit("linear", data, formula="number ~ x * arm", out=tmp_path / "fit.nc")
    done = command("effects", "fit.nc", "--data", data, "--of", "x", "--by", "arm", "--json")
    printed = pd.DataFrame(json.loads(done.out))
    np.testing.assert_allclose(printed["mean"], bg.effects(fit, rows, "x", by="arm")["mean"])
    assert list(printed["by"]) == ["a", "b", "c"]


def answer_on(page):
    paragraphs = re.search(r'class="answer">(.*?)<h2', page.read_text(encoding="utf-8"), re.DOTALL)[1]
    return html.unescape(re.sub(r"(<[^>]*>\s*)+", " ", paragraphs).strip())


def changes(text):
    return [float(number) for number in re.findall(r"(-?[\d.]+) \(95%", text)]


def sentence(data, formula, opening, folder):
    text = answer_on(bg.write_report(bg.fit("linear", data, formula=formula), data, folder))
    return re.search(rf"{opening}.*?\.(?= [A-Z]|$)", text)[0]


@pytest.mark.slow
def test_the_page_gives_a_slope_for_each_arm(inputs, tmp_path):
    page = bg.run("linear", inputs / "interaction.csv", formula="bp ~ age * arm", method="gibbs").save(tmp_path)
    text = re.search(r"One unit more of age.*?\.(?= [A-Z]|$)", answer_on(page))[0]
    assert changes(text) == pytest.approx([0.60, 0.02], abs=0.01)
    assert re.findall(r"where arm is (\w+)", text) == ["control", "treated"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("terms", "opening", "before", "after"),
    [
        ("arm / age", "One unit more of age", {"age": 0}, {"age": 1}),
        ("C(arm, Sum) * age", "One unit more of age", {"age": 0}, {"age": 1}),
        ("np.log(age) * arm", "Going from age 37 to 67", {"age": 37}, {"age": 67}),
        ("age + I(age**2)", "Going from age 37 to 67", {"age": 37}, {"age": 67}),
        ("0 + arm", "Going from arm control to treated", {"arm": "control"}, {"arm": "treated"}),
        ("C(arm, Sum) + age", "Going from arm control to treated", {"arm": "control"}, {"arm": "treated"}),
        ("age", "One unit more of age", {"age": 0}, {"age": 1}),
    ],
)
def test_the_change_is_the_difference_between_two_predictions(terms, opening, before, after, inputs, tmp_path):
    frame, rows = pd.read_csv(inputs / "interaction.csv"), pd.DataFrame({"arm": ["control", "treated"], "age": 50})
    text, theirs = sentence(frame, f"bp ~ {terms}", opening, tmp_path), smf.ols(f"bp ~ {terms}", frame).fit()
    expected = (theirs.predict(rows.assign(**after)) - theirs.predict(rows.assign(**before))).round(8).unique()
    assert changes(text) == pytest.approx(expected, rel=0.03, abs=0.07 if "Going" in opening else 0.01)


@pytest.mark.slow
def test_a_slope_that_depends_on_a_number_is_given_in_each_third_of_it(rng, tmp_path):
    x, z = rng.normal(size=300), np.linspace(1, 4, 300)
    rows = {"x": x, "z": z, "y": x * (1 + 2 * z) + rng.normal(0, 0.01, 300)}
    text = sentence(rows, "y ~ x * z", "One unit more of x", tmp_path)
    assert text.count("where z is from") == 3
    assert changes(text) == pytest.approx([4, 6, 8], abs=0.01)


def test_an_exposure_that_is_a_predictor_too_moves_in_both_uses(rows):
    fit = bg.fit("poisson", rows, formula="count ~ log(time) + x", exposure="time")
    before, after = (bg.predict(fit, rows.assign(time=time))["mean"].mean() for time in (1, 2))
    assert bg.effects(fit, rows, "time", between=(1, 2))["mean"].item() == pytest.approx(after - before, rel=0.01)


@pytest.mark.slow
def test_a_large_tables_answer_is_of_every_row(rng, tmp_path):
    arm, x, w = rng.choice(3, 20_000, p=[0.6, 0.399, 0.001]), rng.normal(size=20_000), rng.lognormal(size=20_000)
    rows = pd.DataFrame({"arm": np.array([*"abc"])[arm], "x": x, "w": w, "y": rng.normal(x * (arm - 1), 0.01)})
    assert changes(sentence(rows, "y ~ x * arm", "One unit more of x", tmp_path / "a")) == pytest.approx(
        [-1, 0, 1], abs=0.02
    )
    page = bg.write_report(
        bg.fit("linear", rows := rows.assign(y=rng.normal(x * w, 0.01)), formula="y ~ x * w"), rows, tmp_path
    )
    in_table = re.search(r">x</td>.*?per unit</td><td[^>]*>([^<]*)", page.read_text(encoding="utf-8"))[1]
    assert float(in_table) == pytest.approx(w.mean(), abs=0.001)


@pytest.mark.slow
def test_the_answer_compares_values_that_the_formula_tells_apart(rng, tmp_path):
    x = np.tile([4, 6, 8], 20)
    text = sentence({"x": x, "y": rng.normal(x == 6, 0.01)}, "y ~ I(x == 6)", "Going from x 4 to 6", tmp_path)
    assert changes(text) == pytest.approx([1], abs=0.02)


@pytest.mark.slow
def test_a_slope_that_varies_by_group_is_given_for_their_population(tmp_path):
    text = sentence("sleepstudy", "Reaction ~ Days + (Days | Subject)", "One unit more of Days", tmp_path)
    assert [float(end) for end in re.search(r"interval (\S+) to (\S+)\)", text).groups()] == pytest.approx(
        [7.3, 13.6], abs=0.5
    )
