"""Group terms, weights, trials and ordered levels: how they are read, and the priors that they get."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bayes_gallery as bg
from bayes_gallery.catalogue import find
from bayes_gallery.data.formulas.formula import parse
from bayes_gallery.topics.shared import many_effects


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    g, x = np.arange(60) % 6, rng.normal(50, 10, 60)
    return pd.DataFrame(
        {"y": x + g + rng.normal(size=60), "x": x, "g": g, "h": np.arange(60) // 30, "id": np.arange(60)}
        | {"kind": list("abc") * 20, "n": rng.integers(3, 9, 60), "k": rng.integers(0, 4, 60), "event": x > 50}
    )


def load(rows, formula, topic="linear", **options):
    return find(topic).load(rows, formula, **options)


@pytest.mark.parametrize(
    ("terms", "sds", "pairs"),
    [
        ("(1 | g)", ["Intercept|g"], []),
        ("x + (x | g)", ["Intercept|g", "x|g"], ["Intercept,x|g"]),
        ("(1+x|g) + x", ["Intercept|g", "x|g"], ["Intercept,x|g"]),
        ("(x || g)", ["Intercept|g", "x|g"], []),
        ("(0 + x | g)", ["x|g"], []),
        ("(x - 1 | g) + (1 | g)", ["x|g", "Intercept|g"], []),
        ("(1 | h/g)", ["Intercept|h", "Intercept|h:g"], []),
        ("(1 | h) + (1 | C(g))", ["Intercept|h", "Intercept|g"], []),
        ("(I(x > 55 | x < 45) || g)", ["Intercept|g", "I((x > 55) | (x < 45))|g"], []),
    ],
)
def test_group_terms_are_read_as_lme4_reads_them(terms, sds, pairs, rows):
    coords = load(rows, f"y ~ {terms}").coords
    assert (coords["group_term"], coords.get("group_pair", []), coords["term"][0]) == (sds, pairs, "Intercept")


def test_a_dot_leaves_out_the_groups_and_the_weights(rows):
    assert load(rows[["y", "x", "g", "n"]], "y ~ . + (1 | g)", weights="n").terms == ["Intercept", "x"]


@pytest.mark.parametrize(
    ("topic", "formula", "options", "clue"),
    [
        ("linear", "y ~ x + 1 | g", {}, "its own brackets"),
        ("linear", "y ~ x * (1 | g)", {}, "its own brackets"),
        ("linear", "y ~ x - (1 | g)", {}, "its own brackets"),
        ("linear", "y ~ (0 | g)", {}, "needs terms before"),
        ("linear", "y ~ (1 | log(g))", {}, "columns after it"),
        ("linear", "y ~ (__import__('os') | g)", {}, "__import__"),
        ("linear", "y ~ (1 | g) + (x | g)", {}, "twice"),
        ("linear", "y ~ (1 | y)", {}, "its outcome"),
        ("linear", "y ~ (1 | id)", {}, "different level in every row"),
        ("logistic", "event ~ (1 | id)", {}, "different level in every row"),
        ("linear", "y ~ (1 | g) + (1 | kind:g)", {}, "make the same groups"),
        ("logistic", "k ~ x", {}, "the column of trials"),
        ("logistic", "k | trials(n) ~ x", {}, "the options trials"),
        ("ordinal", "k ~ x", {"levels": "0,1,2,3,not_scored"}, "rename that level"),
        ("linear", "y ~ (1 | same)", {}, "only one level"),
        ("linear", "y ~ (C(id) | g)", {}, "the limit is 10"),
        ("classification", "kind ~ x + (1 | g)", {}, "only the regressions"),
        ("linear", "y ~ x", {"weights": "x"}, "not survey weights"),
        ("logistic", "n ~ x", {"trials": "k"}, "more than the row's trials"),
        ("logistic", "y ~ x", {"trials": "n"}, "is not a count"),
        ("ordinal", "kind ~ x", {}, "give levels"),
        ("ordinal", "kind ~ x", {"levels": "a,b"}, "'c' is not among the levels"),
        ("ordinal", "kind ~ x", {"levels": "a,b,b,c"}, "each level once"),
        ("ordinal", "k ~ 0 + x", {}, "cutpoints"),
        ("ordinal", "y ~ x", {}, "fit it with linear"),
        ("student-t", "I(id > 50) ~ x", {}, "half of the rows"),
        ("linear", "y ~ x", {"prior": "sd=normal(0, 1)"}, "the prior names 'sd'"),
        ("linear", "y ~ x", {"prior": "x=half_normal(0, 1)"}, "kept positive"),
        ("linear", "y ~ x", {"prior": "x=student_t(0, 1)"}, "DEGREES"),
    ],
)
def test_what_cannot_be_fitted_is_refused_with_the_reason(topic, formula, options, clue, rows):
    with pytest.raises(bg.InputError, match=clue):
        load(rows.assign(same="one"), formula, topic, **options)


@given(st.lists(st.sampled_from([*"()|/:+-*01", "||", "x", "g", "C(g)", "exec(x)", "(1|g)"]), max_size=10))
def test_any_jumble_is_a_formula_or_a_message(tokens):
    try:
        formula = parse("y ~ " + " ".join(tokens))
    except bg.InputError:
        return
    assert "exec(x)" not in tokens
    assert set(formula.grouping_columns) <= {"x", "g"}


@pytest.mark.parametrize(
    ("topic", "formula", "clue"),
    [
        ("linear", "y ~ C(g) + (1 | g)", "a level of its own"),
        ("linear", "y ~ (x | pair)", "as many effects as there are rows"),
        ("logistic", "h ~ (1 | pair)", "never varies within"),
        ("ordinal", "steps ~ h", "there is separation: 'h'"),
    ],
)
def test_what_the_data_leaves_open_is_noticed_and_has_no_maximum(topic, formula, clue, rows):
    rows = rows.assign(pair=rows["id"] // 2, steps=rows["h"] + rows["id"] % 2)
    assert clue in " ".join(load(rows, formula, topic).notices).lower()
    with pytest.raises(bg.InputError, match="no one maximum"):
        bg.fit(topic, rows, formula=formula, method="maximum-likelihood")
    assert not load(rows, "k ~ x + (1 | g)", "ordinal").notices


def test_counts_and_trials_may_have_an_effect_for_each_row(rows):
    assert load(rows, "k ~ (1 | id)", "poisson").groupings[0].size == 60
    assert load(rows, "I(k > 2) ~ (1 | id)", "logistic", trials="n").groupings[0].size == 60


def test_nested_groups_whose_names_hold_colons_stay_apart():
    table = {"y": [1, 2, 3, 5], "a": ["p:q", "p:q", "p", "p"], "b": ["r", "r", "q:r", "q:r"]}
    assert len(set(load(table, "y ~ (1 | a:b)").coords["group_effect"])) == 2


def test_ordered_levels_come_from_numbers_categories_or_the_user(rows):
    words = rows["k"].map(dict(enumerate(["none", "mild", "bad", "worst"])))
    order = ["none", "mild", "bad", "worst", "dead"]
    stated = load(rows.assign(k=words), "k ~ x", "ordinal", levels=", ".join(order))
    typed = load(rows.assign(k=pd.Categorical(words, order, ordered=True)), "k ~ x", "ordinal")
    numbers = load(rows.assign(k=rows["k"] * 5), "k ~ x", "ordinal")
    assert list(stated.outcome) == list(typed.outcome) == list(numbers.outcome) == list(rows["k"])
    assert stated.coords["cut"] == typed.coords["cut"] == ["none|mild", "mild|bad", "bad|worst", "worst|dead"]
    assert numbers.coords["cut"] == ["0|5", "5|10", "10|15"]
    assert "'dead'" in stated.notices[0]


@pytest.mark.parametrize(
    ("topic", "formula"),
    [
        ("linear", "y ~ x + kind"),
        ("linear", "y ~ x + (x | g)"),
        ("logistic", "I(k > 1) ~ x + kind"),
        ("poisson", "k ~ x"),
        ("negative-binomial", "k ~ x + (x | g)"),
        ("student-t", "y ~ x"),
        ("ordinal", "k ~ x"),
    ],
)
def test_weights_give_the_prior_of_the_rows_written_out(topic, formula, rows):
    weighted = rows.assign(n=rows["n"] - 3)  # some are 0
    assert (
        load(weighted, formula, topic, weights="n").prior
        == load(weighted.loc[rows.index.repeat(weighted["n"])], formula, topic).prior
    )


def test_the_default_prior_is_free_of_units_and_origins(rows):
    usual, other = (
        load(each, "y ~ x + (x | g)") for each in (rows, rows.assign(y=rows["y"] * 1e4 - 7, x=rows["x"] / 60 + 2000))
    )
    np.testing.assert_allclose(usual.groupings[0].design, other.groupings[0].design, atol=1e-9)
    np.testing.assert_allclose(usual.outcome, other.outcome)
    assert (usual.groupings[0].sd_priors, usual.own) == (other.groupings[0].sd_priors, other.own)


def test_the_narrowest_name_sets_each_prior(rows):
    prior = "kind[T.c]=normal(3, 4); kind=student_t(3, 0, 2); slopes=normal(0, 9); "
    prior += "sd[x | g]=normal(0, 0.5); sd=t(5, 0, 7); sigma=normal(1, 2)"
    described = load(rows, "y ~ x + kind + (x | g)", prior=prior).prior
    for part in (
        "kind[T.c] ~ Normal(3, sd 4)",
        "kind[T.b] ~ StudentT(3, 0, scale 2)",
        "x ~ Normal(0, sd 9)",
        "sd[Intercept|g] ~ StudentT(5, 0, scale 7) above 0",
        "sd[x|g] ~ Normal(0, sd 0.5) above 0",
        "sigma ~ Normal(1, sd 2) above 0",
    ):
        assert part in described
    assert "x ~ StudentT(3, 0, scale 1)" in load(rows, "y ~ x", prior={"slopes": (3, 0, 1)}).prior


def test_a_term_keeps_its_own_name_in_a_prior(rows):
    assert (
        "sigma ~ Normal(5, sd 1);" in load(rows.assign(sigma=rows["x"]), "y ~ sigma", prior="sigma=normal(5, 1)").prior
    )


@pytest.mark.parametrize("fault", ["stuck", "apart", "slow", "not finite"])
def test_one_bad_effect_among_many_is_gated(fault, rng):
    problem = load({"y": rng.normal(size=1_000), "g": np.arange(1_000) % 500}, "y ~ (1 | g)")
    values = {name: rng.normal(size=(4, 300, size)) for name, size in {"weight": 1, "root": 1, "effect": 500}.items()}
    bad = values["effect"][..., 321]
    bad[0] = {"stuck": 0.3, "apart": bad[0] + 0.7, "slow": bad[0, :10].repeat(30), "not finite": np.nan}[fault]
    assert "effect[Intercept|g[321]]" in many_effects.gated(problem, values)
    (omission,) = many_effects.omissions(problem, None, values)
    assert omission.names == ["400 of the group effects"]
