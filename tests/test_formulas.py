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
from bayes_gallery.data import design
from bayes_gallery.data.formula import parse
from bayes_gallery.data.tables import Reading, read_table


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
    if not parse(formula).slips:
        ours, theirs = matrix_of(formula)[0], formulaic.model_matrix(formula, FRAME, context={}).rhs
        assert list(ours) == list(theirs)
        np.testing.assert_allclose(ours, theirs.astype(float), atol=1e-10)


@settings(max_examples=60)
@given(formulas(SHARED + OURS), st.lists(st.integers(0, 59), min_size=1, max_size=4), st.booleans())
def test_a_rows_prediction_never_depends_on_the_other_rows(formula, rows, beside_strangers):
    if not parse(formula).slips:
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


def test_names_that_python_would_not_take():
    frame = FRAME.rename(columns={"z": "Sepal.Length", "x": "it's 5\\6"})
    terms = estimates(frame, "y ~ log(yield) + C(`class`) + sqrt(Sepal.Length) + I(`it's 5\\6` * 2)").index
    assert list(terms[1:]) == ["log(yield)", "C(class)[T.v]", "sqrt(`Sepal.Length`)", "I(`it's 5\\6` * 2)"]


def test_similar_names_keep_their_own_scaling(inputs):
    found = estimates(inputs / "similar-names.csv", "y ~ scale(`CD4+`) + scale(`CD4-`)")
    np.testing.assert_allclose(found[:2], [10.10, 1.96], atol=0.005)


@pytest.mark.parametrize("term", ["I(smoker == True)", "I(smoker == 'True')", "smoker", "I(smoker * 1)", "I(~~smoker)"])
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
        ("x + Y", "among its predictors"),
        ("I(g == 'd')", "names the level 'd'"),
        ("C(g, Treatment('d'))", "names the level 'd'"),
        ("x + offset(log(z))", "set exposure"),
        ("cbind(x, z)", "one row for each trial"),
        ("I(x @ z)", "may hold only"),
        ("I(x + [1, 2])", "may hold only"),
        ("log(x, z)", "one column or expression"),
        ("scale(x, _state=1)", "does not exist"),
        ("bs(bs(x, df=9), df=9)", "several columns"),
        ("I(x * 9**9**9**9)", "gives no"),
        ("x + (1 | g)", "group terms"),
        ("(" * 2_000 + "x" + ")" * 2_000, "nested too deeply"),
        ("(" + " + ".join(f"I(x + {i})" for i in range(30)) + ")**30", "past the limit of 2,000 terms"),
        (" + ".join(f"I(x + {i})" for i in range(2_002)), "past the limit of 2,000 terms"),
    ],
    ids=lambda text: text[:24],
)
def test_what_cannot_be_meant_or_done_is_refused(terms, message):
    with pytest.raises(bg.InputError, match=message):
        find("linear").load(FRAME, f"y ~ {terms}")
