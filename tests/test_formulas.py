"""Formulas: they mean what formulaic's do, run no code, and score each row by itself."""

import json
import sys
import threading
from contextlib import suppress

import formulaic
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st

import bayes_gallery as bg
from bayes_gallery.catalogue import find
from bayes_gallery.data.formulas import design
from bayes_gallery.data.formulas.formula import parse
from bayes_gallery.data.readers.sources import read_table
from bayes_gallery.data.readers.tables import Reading


def make_frame(rows=60):
    rng = np.random.default_rng(0)
    numbers = {name: rng.uniform(1, 9, rows) for name in ("y", "x", "z", "dose mg", "dose_mg", "yield")}
    groups = {"g": np.resize(list("abc"), rows), "class": rng.choice(["u", "v"], rows), "k": rng.integers(8, 11, rows)}
    return pd.DataFrame(numbers | groups | {"ok": rng.random(rows) < 0.5})


FRAME = make_frame()


def matrix_of(formula, frame=FRAME):
    table, parsed = design.table_and_formula(frame, formula, None)
    rows = pd.DataFrame(design.read_side(table, parsed.predictors), index=frame.index)
    matrix, coding = design.evaluate(table, rows, parsed.predictors)
    return pd.DataFrame(matrix, columns=coding.terms), design.recipe(table, parsed, rows, coding)


def estimates(data, formula):
    fit = bg.fit("linear", data, formula=formula, method="least-squares")
    return fit.posterior["coef"].isel(chain=0, draw=0).to_series()


def formulas(factors):
    def joined(parts):
        return st.tuples(parts, st.sampled_from(["+", "+", "*", ":", "/"]), parts).map(lambda p: f"({' '.join(p)})")

    def crossed(parts):
        return joined(parts) | st.tuples(parts, parts, parts).map(lambda p: f"({' + '.join(p)})**2")

    terms = st.recursive(st.sampled_from(factors), crossed, max_leaves=5)
    return st.tuples(st.sampled_from(["", "0 + "]), terms).map(lambda p: f"y ~ {p[0]}{p[1]}")


SHARED = ["x", "z", "g", "C(k)", "C(g, Treatment('b'))", "C(k, Sum)", "np.log(z)", "I(x**2)", "poly(x, 2)"]
SHARED += ["scale(`dose mg`)", "bs(z, df=4)", "C(x > 4)", "{x - z}", "standardize(z)", "C(g, levels=['c', 'a', 'b'])"]
OURS = ["I(center(x) * center(x))", "dose_mg", "scale(dose_mg)", "cr(x, df=4)", "log(`yield`)", "C(`class`)", "ok"]
OURS += [
    "cr(z, df=3, constraints='center')",
    "I(ok == True)",
    "I(g == 'a')",
    "factor(k)",
    "C(x // 4)",
    "I(scale(x) > 0)",
]


@settings(max_examples=60)
@given(formulas(SHARED))
def test_the_terms_their_order_and_their_values_are_formulaics(formula):
    if not parse(formula).mistakes:
        ours, theirs = matrix_of(formula)[0], formulaic.model_matrix(formula, FRAME, context={}).rhs
        assert list(ours) == list(theirs)
        np.testing.assert_allclose(ours, theirs.astype(float), atol=1e-10)


@settings(max_examples=60)
@given(formulas(SHARED + OURS), st.lists(st.integers(0, 59), min_size=1, max_size=4), st.booleans())
def test_a_rows_prediction_never_depends_on_the_other_rows(formula, rows, beside_strangers):
    if not parse(formula).mistakes:
        fitted, recipe = matrix_of(formula)
        strangers = FRAME[:2].assign(x=[1e3, np.nan], z=-5, g="new", k=99)[: 2 * beside_strangers]
        table = read_table(pd.concat([FRAME.iloc[rows], strangers]), reading=Reading(fitted=recipe["written"]))
        scored = design.rebuild(table, recipe)[0][: len(rows)]
        assert list(scored) == list(fitted)
        np.testing.assert_allclose(scored, fitted.iloc[rows], atol=1e-10)


class Evaluations(threading.local):
    """Python's audit hook reports the names in any code that is given to `eval` or `exec`."""

    names = None

    def __call__(self, event, arguments):
        if event == "exec" and self.names is not None:
            self.names.update(arguments[0].co_names)


EVALUATIONS = Evaluations()
sys.addaudithook(EVALUATIONS)
CALLS = ["planted(1)", "planted", "x.planted", "x.planted()", "`planted`(x)", "[planted() for x in x]", "x[planted()]"]
CALLS += ["(lambda: planted())()", "f'{planted()}'", "np.planted(x)", "(x := planted())", "'`' + planted() + '`'"]
WRAPPERS = ["center({})", "I({})", "{{{}}}", "C(g, {})", "C(g, Treatment({}))", "poly(x, {})", "bs(x, knots={})"]
WRAPPERS += ["scale(x, **{})", "log(x + {})", "({})", "x:{}", "{0} - {0}", "(x + z)**{}", "C(g, levels=[{}])"]


@settings(max_examples=300)
@given(st.sampled_from(CALLS), st.lists(st.sampled_from(WRAPPERS), min_size=1, max_size=3), st.integers(0, 2))
def test_no_part_of_a_formula_is_ever_run(call, wrappers, place):
    for wrapper in wrappers:
        call = wrapper.format(call)
    EVALUATIONS.names = set()
    try:
        with suppress(bg.InputError):
            matrix_of([f"y ~ {call}", f"y + {call} - {call} ~ x", f"y ~ x - {call}"][place])
            pytest.fail(f"{call} was accepted")
        assert "planted" not in EVALUATIONS.names
    finally:
        EVALUATIONS.names = None


def as_format_1(term):
    """The design matrix that a fit of release 0.1 would predict from, if its formula were replaced by this term."""
    recipe = matrix_of("y ~ x + g")[1] | {"formula": f"y ~ {term}", "formula_rule": 1}
    recipe["transforms"] = {"poly(x, 1, True)": {}}
    recipe["categories"] = {term: list("abc")} if term.startswith("C(") else {}
    return design.rebuild(read_table(FRAME, reading=Reading(fitted=recipe["written"])), recipe)[0]


@settings(max_examples=300)
@given(st.sampled_from(CALLS), st.lists(st.sampled_from(WRAPPERS), min_size=1, max_size=3))
def test_nor_is_any_part_of_a_formula_of_format_1(call, wrappers):
    for wrapper in wrappers:
        call = wrapper.format(call)
    EVALUATIONS.names = set()
    try:
        with pytest.raises(bg.InputError):
            as_format_1(f"I({call})")
        assert "planted" not in EVALUATIONS.names
    finally:
        EVALUATIONS.names = None


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("I(x * (x @ z))", "depend on the other rows"),
        ("I(poly(x, 1, True) * z)", "depend on the other rows"),
        ("scale(x, center=z)", "column in a list or an option"),
        ("log(x, where=False)", "one column or expression"),
        ("scale(x, _state=1)", "does not exist"),
        ("I(x.T)", "may hold only"),
        ("I(x * 9**9**9)", "too large"),
        ("I(x * (1 << 10**12))", "too large"),
        ("I(x * ([1] * 10**12))", "too large"),
        ("I(x * [[[1]]])", "too large"),
        ("I(g == 'a' * 10**12)", "not a number"),
        ("poly(x, 10**9)", "past the limit of 50"),
        ("C(g, [[1] * 999] * 3)", "more contrasts than levels"),
        ("C(g, [[1], [2]])", "damaged"),
    ],
)
def test_a_formula_of_format_1_can_neither_mix_rows_nor_fill_the_memory(term, message):
    with pytest.raises(bg.InputError, match=message):
        as_format_1(term)


def test_the_audit_sees_formulaic_run_such_a_formula_and_a_saved_fit_does_not(capsys):
    formula, EVALUATIONS.names = "y + center(print(1)) - center(print(1)) ~ x", set()
    formulaic.Formula(formula)
    assert ("print" in EVALUATIONS.names, capsys.readouterr().out) == (True, "1\n1\n")
    EVALUATIONS.names = None
    for version in (1, 2):
        fit = bg.fit("linear", FRAME, formula="y ~ x", method="least-squares")
        recipe = json.loads(fit.attrs["recipe"]) | {"formula": formula, "text": []}
        fit.attrs |= {"recipe": json.dumps(recipe), "format": version}
        with pytest.raises(bg.InputError, match="may call only"):
            bg.predict(fit, FRAME)
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    ("ours", "written_out"),
    [
        (". - 1", "0 + x + z + g"),
        (".*g", "(x + z) * g"),
        (".^2", "(x + z + g)**2"),
        (". - Z", "x + g"),
        ("factor(g) + x", "g + x"),
        ("C(g, Sum)", "g"),
        ("I((x > 4) + (z > 4))", "I(1.0 * (x > 4) + 1.0 * (z > 4))"),
        ("cr(x, df=4)", "cr(x, df=4, constraints='center')"),
    ],
)
def test_ordinary_formulas_predict_as_statsmodels_does(ours, written_out):
    frame = FRAME[["y", "x", "z", "g"]]
    fit, theirs = (
        bg.fit("linear", frame, formula=f"y ~ {ours}", method="least-squares"),
        smf.ols(f"y ~ {written_out}", frame).fit(),
    )
    assert (fit.posterior.sizes["term"], fit.attrs["notices"].count("same information")) == (theirs.params.size, 0)
    np.testing.assert_allclose(bg.predict(fit, frame[:4])["mean"], theirs.fittedvalues[:4], atol=1e-8)


X, Z, OK = FRAME["x"], FRAME["z"], FRAME["ok"]


@pytest.mark.parametrize(
    ("term", "meant"),
    [
        ("I(x>5 | z>5)", (X > 5) | (Z > 5)),
        ("I(x>=3 & x<7)", (X >= 3) & (X < 7)),
        ("I(x>7 | z>5 & g=='a')", (X > 7) | ((Z > 5) & (FRAME["g"] == "a"))),
        ("I(x>5 and not ok or z>8)", ((X > 5) & ~OK) | (Z > 8)),
        ("I(!x>5 & ok)", (X <= 5) & OK),
        ("I(~ok * x)", ~OK * X),
        ("I((x>5 & ok) == (z>5))", ((X > 5) & OK) == (Z > 5)),
        ("I(x>5 & ok == (z>5))", (X > 5) & ((Z > 5) == OK)),
        ("I(3 < x < 7)", (X > 3) & (X < 7)),
        ("I(x / 1_000)", X / 1_000),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_logic_binds_as_in_r_and_a_terms_name_means_the_same(term, meant):
    matrix = matrix_of(f"y ~ 0 + {term}")[0]
    np.testing.assert_allclose(matrix.iloc[:, 0], meant.astype(float))
    pd.testing.assert_frame_equal(matrix_of(f"y ~ 0 + {matrix.columns[0]}")[0], matrix)


def test_truths_are_equal_however_they_are_spelt():
    frame = FRAME.assign(shouted=OK.map({True: "TRUE", False: "FALSE"}))
    assert matrix_of("y ~ 0 + I(ok == shouted)", frame)[0].to_numpy().all()


def least_squares(data, formula):
    return bg.fit("linear", data, formula=formula, method="least-squares")


@pytest.mark.parametrize("term", ["ok", "C(ok)", "I(ok * 1)", "I(ok == 1)", "C(ok) + I(ok * x)"])
@pytest.mark.parametrize("kind", [bool, int])
def test_one_and_zero_stand_for_true_and_false_at_prediction(term, kind):
    fit = least_squares(FRAME.astype({"ok": kind}), f"y ~ {term}")
    means = [bg.predict(fit, {"ok": ok, "x": [2, 2]})["mean"] for ok in ([True, False], [1, 0], ["1", "0"], [1.0, 0.0])]
    assert means[0].nunique() == 2
    np.testing.assert_allclose(means, [means[0]] * 4, equal_nan=False)


@pytest.mark.parametrize("terms", ["C(v) + I(v**2):x", "C(v) + v:x", "C(v) + x + v"])
def test_levels_stay_as_typed_where_the_column_is_numbers_too(terms):
    frame = FRAME.assign(v=np.resize(["3.1", "3.10", "3.9"], 60), y=np.resize([1.0, 5, 9], 60) + Z / 100)
    fit = bg.fit("linear", frame, formula=f"y ~ {terms}", draws=500)
    np.testing.assert_allclose(bg.predict(fit, frame[:3])["mean"], [1.05, 5.05, 9.05], atol=0.1)


def test_a_level_that_is_compared_can_be_taken_as_typed():
    frame = FRAME.assign(c=np.resize(["AA", "Aa", "aa"], 60))
    with pytest.raises(bg.InputError, match=r"write C\(c\)"):
        matrix_of("y ~ I(c == 'Aa')", frame)
    assert matrix_of("y ~ 0 + I(C(c) == 'Aa')", frame)[0].iloc[:3, 0].tolist() == [0, 1, 0]


def test_an_outcome_or_a_label_can_be_taken_as_typed():
    frame = FRAME.assign(c=np.where(X + Z > 10, "Aa", "AA"), text=np.where(X + Z > 10, "big one", "small one"))
    for topic, name, refused, advised, more in [
        ("logistic", "formula", "c ~ x", "C(c) ~ x", {}),
        ("classification", "formula", "c ~ x", "C(c) ~ x", {}),
        ("naive-bayes", "label", "c", "C(c)", {"text": "text"}),
    ]:
        with pytest.raises(bg.InputError, match=r"write C\(c\) for c"):
            find(topic).load(frame, **{name: refused}, **more)
        problem = find(topic).load(frame, **{name: advised}, **more)
        assert np.array_equal(problem.observed if topic == "logistic" else problem.label, frame["c"] == "Aa")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("terms", "new"), [("C(k)", "other"), ("C(k)", "3+"), ("C(k) + k:x", "?!"), ("C(k // 1)", 7)])
def test_a_new_level_among_numbers_leaves_only_its_row_unscored(terms, new):
    fit = least_squares(FRAME, f"y ~ {terms}")
    scored = bg.predict(fit, {"k": ["8", new, "9.0"], "x": [2, 2, 2]})
    np.testing.assert_allclose(scored["mean"][::2], bg.predict(fit, {"k": [8, 9], "x": [2, 2]})["mean"])
    assert f"has the level '{new}', which the fit never saw" in scored["not_scored"][1]


@pytest.mark.parametrize(
    ("topic", "options"),
    [
        ("linear", {"formula": "y ~ t + log(T)", "method": "least-squares"}),
        ("linear", {"formula": "y ~ T", "method": "least-squares"}),
        ("poisson", {"formula": "k ~ t", "exposure": "T", "draws": 500}),
        ("classification", {"formula": "g ~ t + T", "method": "newton"}),
        ("polynomial", {"formula": "y ~ T", "degree": 1, "method": "least-squares"}),
        ("mixture", {"columns": ["t", "T"], "components": 1, "method": "em"}),
    ],
)
def test_a_column_never_stands_for_one_that_only_case_told_from_it(topic, options):
    fit = bg.fit(topic, FRAME.assign(t=X, T=Z), **options)
    assert "not_scored" not in bg.predict(fit, {"t": [2], "T": [3]})
    with pytest.raises(bg.InputError, match="no column 'T', and 't' cannot stand for it"):
        bg.predict(fit, {"t": [2]})


@pytest.mark.parametrize("origin", [pd.Timestamp("2021-01-01"), pd.Timestamp("2021-01-01", tz="UTC"), pd.Timedelta(0)])
@pytest.mark.parametrize("last", ["2D", "2D 10:30:00", "2D 10:30:00.5"])
def test_a_date_is_the_same_level_beside_rows_that_have_a_time(origin, last):
    moments = origin + pd.to_timedelta(pd.Series(["0D", "1D", last]))
    fit = least_squares({"date": moments.repeat(2).array, "y": [1, 1.2, 2, 2.2, 3, 3.2]}, "y ~ C(date)")
    for other in ("1D", "9D 08:00:00", "9D 08:00:00.000001"):
        scored = bg.predict(fit, {"date": origin + pd.to_timedelta(pd.Series(["0D", last, other]))})
        np.testing.assert_allclose(scored["mean"], [1.1, 3.1, 2.1 if other == "1D" else np.nan])


def test_one_column_may_still_be_named_in_either_case():
    fit = least_squares(FRAME, "y ~ x + I(X**2)")
    assert bg.predict(fit, {"X": [2]})["mean"][0] == bg.predict(fit, {"x": [2]})["mean"][0]


def test_names_that_python_would_not_take():
    frame = FRAME.rename(columns={"z": "Sepal.Length", "x": "it's 5\\6"})
    terms = estimates(frame, "y ~ log(yield) + C(`class`) + sqrt(Sepal.Length) + I(`it's 5\\6` * 2)").index
    assert list(terms[1:]) == ["log(yield)", "C(class)[T.v]", "sqrt(`Sepal.Length`)", "I(`it's 5\\6` * 2)"]


def test_similar_names_keep_their_own_scaling(inputs):
    found = estimates(inputs / "similar-names.csv", "y ~ scale(`CD4+`) + scale(`CD4-`)")
    np.testing.assert_allclose(found[:2], [10.10, 1.96], atol=0.005)


@pytest.mark.parametrize(
    "term",
    [
        "I(smoker == True)",
        "I(smoker == 'True')",
        "smoker",
        "I(smoker * 1)",
        "I(~~smoker)",
        "I(smoker == 1)",
        "I(smoker != 0)",
    ],
)
def test_true_and_false_are_truths_in_a_file_and_in_a_frame(term, inputs):
    path = inputs / "true-false.csv"
    for data in (path, pd.read_csv(path), pd.read_csv(path).convert_dtypes()):
        assert estimates(data, f"y ~ {term}").iloc[1] == pytest.approx(5.24, abs=0.005)


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        (". - dosage", "no column 'dosage'"),
        ("x - z", r"takes away z.*I\(a - b\)"),
        (". - log(x)", r"takes away log\(x\)"),
        ("x*g - x:C(g)", r"takes away x:C\(g\), which is not among its terms \('x', 'g' and 'x:g'\)"),
        ("x + z - x:z", "takes away x:z"),
        (". - x:z", "takes away x:z"),
        ("x + (z - 1)", "does not take the intercept away"),
        ("(0 + x)", "does not take the intercept away"),
        ("I(k == 8 | 9)", "9 is not true or false"),
        ("I(~x > 5)", r"x is not true or false.*~\(x > 5\)"),
        ("I(x > 5 && z > 5)", r"& \(and\), \| \(or\) and ~ \(not\)"),
        ("I(x * !ok)", r"~ \(not\)"),
        ("I(ok == 2)", "names the level 2"),
        ("x + Y", "among its predictors"),
        ("I(g == 'd')", "names the level 'd'"),
        ("C(g, Treatment('d'))", "names the level 'd'"),
        ("x + offset(log(z))", "set exposure"),
        ("cbind(x, z)", "set trials to the column"),
        ("I(x @ z)", "may hold only"),
        ("I(x + [1, 2])", "may hold only"),
        ("log(x, z)", "one column or expression"),
        ("scale(x, _state=1)", "does not exist"),
        ("bs(bs(x, df=9), df=9)", "several columns"),
        ("I(x * 9**9**9**9)", "gives no"),
        ("x + 1 | g", "group term"),
        ("(" * 2_000 + "x" + ")" * 2_000, "nested too deeply"),
        ("(" + " + ".join(f"I(x + {i})" for i in range(30)) + ")**30", "past the limit of 2,000 terms"),
        ("(" + " + ".join(f"C(x > {i / 2 + 2})" for i in range(10)) + ")**10", "past the limit of 2,000 terms"),
        (" + ".join(f"I(x + {i})" for i in range(2_002)), "past the limit of 2,000 terms"),
    ],
    ids=lambda text: text[:24],
)
def test_what_cannot_be_meant_or_done_is_refused(terms, message):
    with pytest.raises(bg.InputError, match=message):
        find("linear").load(FRAME, f"y ~ {terms}")


def test_every_interaction_of_ten_columns_is_fitted_exactly_or_refused(rng):
    frame = pd.DataFrame(rng.normal(size=(30, 10)), columns=list("abcdefghij")).assign(y=np.resize([0, 1], 30))
    assert len(find("linear").load(frame, "y ~ (a+b+c+d+e+f+g+h+i+j)**10").terms) == 1_024
    for topic in ("logistic", "poisson"):
        with pytest.raises(bg.InputError, match="1,013 interactions for 30 rows"):
            find(topic).load(frame, "y ~ (a+b+c+d+e+f+g+h+i+j)**10")


def test_columns_that_only_case_tells_apart_keep_their_own_units():
    frame = FRAME.assign(t=pd.date_range("2021-01-01", periods=60), T=X, p=[f"{z:.1f}%" for z in Z], P=FRAME["k"])
    fit, theirs = least_squares(frame, "y ~ t + T + p + P"), FRAME.assign(t=np.arange(60), p=Z.round(1))
    expected = smf.ols("y ~ t + x + p + k", theirs).fit().fittedvalues
    np.testing.assert_allclose(bg.predict(fit, frame)["mean"], expected, atol=1e-6)


def test_another_currency_is_to_be_converted():
    fit = least_squares(FRAME.assign(cost=[f"${x:.2f}" for x in X]), "y ~ cost")
    with pytest.raises(bg.InputError, match=r"with the sign \$; convert it to \$$"):
        bg.predict(fit, {"cost": ["€5"]})


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "America/New_York", "UTC"])
def test_a_date_is_compared_in_its_columns_zone(zone):
    times = pd.DataFrame({"d": pd.date_range("2019-12-31 21:00", periods=6, freq="h", tz=zone), "y": np.arange(6.0)})
    for frame in (times, times.astype({"d": str})):
        fitted, recipe = matrix_of("y ~ 0 + I(d >= '2020-01-01')", frame)
        new = read_table({"d": times["d"].dt.tz_convert("Europe/Paris")}, reading=Reading(fitted=recipe["written"]))
        assert list(fitted.iloc[:, 0]) == list(design.rebuild(new, recipe)[0].iloc[:, 0]) == [0, 0, 0, 1, 1, 1]


def test_a_date_beside_several_offsets_needs_its_own():
    frame = pd.DataFrame({"d": ["2019-07-01T00:00+02:00", "2020-01-01T00:00+01:00"] * 2, "y": np.arange(4.0)})
    with pytest.raises(bg.InputError, match="needs its offset"):
        matrix_of("y ~ I(d >= '2020-01-01')", frame)
    assert list(matrix_of("y ~ I(d >= '2020-01-01T00:00+01:00')", frame)[0].iloc[:, 1]) == [0, 1, 0, 1]
