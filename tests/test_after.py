"""After a fit: ArviZ's groups, leave-one-out, the report, and the data that they will take."""

import json
import subprocess
import sys

import arviz as az
import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from test_multilevel import TOPICS, simulated

import bayes_gallery as bg
from bayes_gallery.commands import to_arviz


@pytest.fixture(scope="module")
def rows():
    return simulated("linear", [5] * 8)


@pytest.fixture(scope="module")
def fit(rows):
    return bg.fit("linear", rows, formula="y ~ x")


def test_loo_is_exact_leave_one_out(rows):
    """Under a flat prior, a row given the rest is Student-t about their least squares."""
    formulas, exact = {"small": ["w"], "large": ["x", "w"]}, {}
    for name, columns in formulas.items():
        x, y, scores = rows[columns].assign(one=1).to_numpy(), rows["y"].to_numpy(), []
        for row, rest in enumerate(~np.eye(y.size, dtype=bool)):
            (coef, (square,), *_), degrees = np.linalg.lstsq(x[rest], y[rest]), y.size - 1 - x.shape[1]
            variance = square / degrees * (1 + x[row] @ np.linalg.solve(x[rest].T @ x[rest], x[row]))
            scores.append(stats.t.logpdf(y[row], degrees, x[row] @ coef, variance**0.5))
        exact[name] = np.array(scores)
    fits = {
        name: bg.fit("linear", rows, formula="y ~ " + "+".join(each), prior="flat") for name, each in formulas.items()
    }
    table = bg.loo(fits, rows)
    assert list(table.index) == sorted(exact, key=lambda name: -exact[name].sum())
    np.testing.assert_allclose(table["elpd"], [exact[name].sum() for name in table.index], atol=0.2)
    assert table["dse"].iloc[1] == pytest.approx(np.std(exact["small"] - exact["large"]) * y.size**0.5, rel=0.05)


def test_loo_names_an_influential_row_by_its_line(rows, tmp_path, command):
    rows = rows.assign(x=rows["x"].mask(rows.index == 6, 30), name=[f"town {n}" for n in rows.index])
    rows[["name", "y", "x", "w"]].to_csv(data := tmp_path / "rows.csv", index=False)
    for term in "xw":
        bg.fit("linear", data, formula=f"y ~ {term}", out=tmp_path / f"{term}.nc")
    printed = command("loo", "x.nc", "w.nc", "--data", data, "--json").out
    assert sorted(each["influential"] for each in json.loads(printed)) == ["", "town 6 (line 8)"]


@pytest.mark.parametrize(
    ("formula", "clue"),
    [("I(2 * y) ~ x", "different outcomes"), ("w ~ x", "different outcomes"), ("y ~ gappy", "different rows")],
)
def test_loo_refuses_what_cannot_be_compared(formula, clue, fit, rows):
    rows = rows.assign(gappy=rows["w"].mask(rows.index < 3))
    with pytest.raises(bg.InputError, match=clue):
        bg.loo({"a": fit, "b": bg.fit("linear", rows, formula=formula)}, rows)


@pytest.mark.parametrize(
    "change",
    [
        lambda rows: rows[1:],
        lambda rows: rows.assign(x=rows["x"].mask(rows.index == 3, 0)),
        lambda rows: rows.assign(y=rows["y"].to_numpy()[::-1]),
    ],
)
def test_other_data_is_refused(change, fit, rows, tmp_path):
    for call in (bg.to_arviz, lambda *given: bg.write_report(*given, tmp_path / "page")):
        with pytest.raises(bg.InputError, match="does not hold the rows that were fitted"):
            call(fit, change(rows))
    assert not (tmp_path / "page").exists()


def test_a_column_named_with_brackets_is_checked_too(rows):
    fit = bg.fit("linear", rows := rows.rename(columns={"x": "x (kg)"}), formula="y ~ `x (kg)`")
    with pytest.raises(bg.InputError, match="Some values differ"):
        bg.to_arviz(fit, rows.assign(**{"x (kg)": rows["w"]}))


@pytest.mark.slow
def test_a_report_finds_the_influential_row_among_many(rng, tmp_path):
    rows = pd.DataFrame(rng.normal(size=(30_000, 2)), columns=["x", "y"])
    rows.loc[12_345] = 150, -10
    page = bg.write_report(bg.fit("linear", rows, formula="y ~ x"), rows, tmp_path).read_text(encoding="utf-8")
    assert "unreliable, most of all: row 12345" in page


def test_the_same_rows_may_come_in_another_order_and_form(fit, rows, tmp_path):
    rows[::-1].to_csv(data := tmp_path / "rows.csv", index=False, sep=";", decimal=",")
    ours, again = (bg.to_arviz(fit, each).log_likelihood["observed"].values for each in (rows, data))
    np.testing.assert_allclose(again[..., ::-1], ours)


def test_many_rows_get_fewer_draws_and_too_many_are_refused(fit, rows, monkeypatch):
    monkeypatch.setattr(to_arviz, "USUAL_NUMBERS", 40 * 1_000)
    tree = bg.to_arviz(fit, rows)
    assert tree.log_likelihood["observed"].size <= 40 * 1_000
    assert tree.posterior.sizes["draw"] == tree.log_likelihood.sizes["draw"] < fit.posterior.sizes["draw"]
    monkeypatch.setattr(to_arviz, "MOST_NUMBERS", 39 * 400)
    with pytest.raises(bg.InputError, match="past the limit of 39"):
        bg.to_arviz(fit, rows)


def log_probability(topic, y, eta, draw):
    if topic == "ordinal":
        below = special.expit(np.r_[-np.inf, draw["cutpoint"], np.inf] - eta[:, None])
        return np.log(np.diff(below)[np.arange(y.size), y])
    return {
        "linear": lambda: stats.norm.logpdf(y, eta, draw["sigma"]),
        "student-t": lambda: stats.t.logpdf(y, draw["degrees"], eta, draw["sigma"]),
        "logistic": lambda: stats.bernoulli.logpmf(y, special.expit(eta)),
        "poisson": lambda: stats.poisson.logpmf(y, np.exp(eta)),
        "negative-binomial": lambda: stats.nbinom.logpmf(y, r := draw["shape"].item(), r / (r + np.exp(eta))),
    }[topic]()


@pytest.mark.slow
@pytest.mark.parametrize("topic", TOPICS)
def test_arviz_takes_every_family_with_groups_and_weights(topic):
    rows = simulated(topic, [8] * 10).assign(n=np.tile([1, 2], 40), x=lambda rows: 5 + 3 * rows["x"])
    tree = bg.to_arviz(bg.fit(topic, rows, formula="y ~ x + (x | g)", weights="n", draws=1_500), rows)
    draw, rows = tree.posterior.to_dataset().isel(chain=1, draw=7), rows.loc[rows.index.repeat(rows["n"])]
    coef = np.r_[0, draw["coef"]][-2:] + draw["effect"].values.reshape(-1, 2)[rows["g"]]
    expected = log_probability(topic, rows["y"].to_numpy(), coef[:, 0] + coef[:, 1] * rows["x"].to_numpy(), draw)
    np.testing.assert_allclose(tree.log_likelihood["observed"][1, 7], expected, atol=1e-5)
    assert np.isfinite(az.loo(tree).elpd)
    assert len(az.psense_summary(tree, var_names=["coef", "sd"])) >= 3
    for group in ("posterior_predictive", "prior_predictive"):
        assert az.plot_ppc_dist(tree, group=group, kind="ecdf", num_samples=5).viz["figure"].item().axes


@pytest.mark.slow
@pytest.mark.parametrize(
    ("topic", "options"),
    [
        ("linear", {"formula": "y ~ x + w", "prior": "x=student_t(4, 1, 2)"}),
        ("negative-binomial", {"formula": "y ~ x + (x + w | g)"}),
        ("ordinal", {"formula": "y ~ x"}),
    ],
)
def test_the_prior_group_is_pymcs_prior(topic, options):
    import pymc as pm

    rows = simulated(topic, [8] * 10)
    ours, model = bg.to_arviz(bg.fit(topic, rows, **options), rows).prior, bg.model(topic, rows, **options)
    names = [name for name in ours.data_vars if name != "effect"]
    for name, theirs in zip(names, pm.draw([model[name] for name in names], 2_000, random_seed=1), strict=True):
        tests = stats.ks_2samp(ours[name].values[0].reshape(1_000, -1), theirs.reshape(2_000, -1))
        assert tests.pvalue.min() > 1e-4, name


@pytest.mark.slow
def test_a_mixture_has_scipys_likelihood_and_is_ranked():
    fits = {str(k): bg.fit("mixture", "faithful", components=k) for k in (1, 2)}
    tree = bg.to_arviz(fits["2"], "faithful")
    draw, points = tree.posterior.to_dataset().isel(chain=0, draw=3), tree.observed_data["observed"].values
    parts = zip(*(draw[name].values for name in ("weight", "mean", "cov")), strict=True)
    density = sum(weight * stats.multivariate_normal.pdf(points, mean, cov) for weight, mean, cov in parts)
    np.testing.assert_allclose(tree.log_likelihood["observed"][0, 3], np.log(density), rtol=1e-6)
    np.testing.assert_allclose(
        tree.posterior_predictive["observed"].std(["chain", "draw", "row"]), points.std(0), rtol=0.03
    )
    assert len(az.psense_summary(tree, var_names=["weight", "mean"])) == 6
    assert list(bg.loo(fits, "faithful").index) == ["2", "1"]


@pytest.mark.slow
def test_a_report_needs_no_pymc_names_the_event_and_keeps_text_as_text(tmp_path):
    rows = simulated("logistic", [30] * 4).assign(arm=lambda rows: rows["g"].map("<b>$arm{}$".format))
    rows.assign(y=rows["y"].map({0: "no", 1: "yes"})).to_csv(data := tmp_path / "rows.csv", index=False)
    bg.fit("logistic", data, formula="y ~ x + arm", out=tmp_path / "fit.nc")
    code = "import sys; from bayes_gallery.cli import main; sys.exit(main(sys.argv[1:]) or 'pymc' in sys.modules)"
    subprocess.run(
        [sys.executable, "-c", code, "report", "fit.nc", "--data", data, "--out", "page"], cwd=tmp_path, check=True
    )
    page = (tmp_path / "page" / "index.html").read_text(encoding="utf-8")
    order = ["probability that y = yes", "The baseline", "The estimates", "By x", "Residuals", "influential rows"]
    assert [page.index(text) for text in order] == sorted(page.index(text) for text in order)
    assert "<b>" not in page
    assert "&lt;b&gt;$arm0$" in page


@pytest.mark.slow
def test_a_report_does_not_replace_another(fit, rows, tmp_path):
    page = bg.write_report(fit, rows, tmp_path)
    before = page.read_bytes()
    with pytest.raises(bg.InputError, match=r"another|different"):
        bg.write_report(bg.fit("linear", rows, formula="y ~ w"), rows, tmp_path)
    assert page.read_bytes() == before


@pytest.mark.slow
def test_a_mixtures_report_leads_with_the_columns_that_separate(rng, tmp_path):
    rows = pd.DataFrame(rng.normal(size=(300, 4)), columns=["idle", "noise", "blank", "telling"])
    rows["telling"] += 8 * (rows.index < 100)
    page = bg.write_report(bg.fit("mixture", rows, components=2), rows, tmp_path).read_text(encoding="utf-8")
    table = page[page.index("The clusters, by columns") - 2_000 :]
    assert "33% (" in table
    assert page.index(">telling<") < page.index(">idle<")


@pytest.mark.slow
def test_ldas_report_gives_each_topic_its_documents(rng, tmp_path):
    kinds = [["apple", "pear", "plum", "fig"], ["iron", "zinc", "lead", "gold"]]
    texts = [" ".join(rng.choice(kinds[n % 2], 30)) for n in range(20)]
    page = bg.write_report(fit := bg.fit("lda", texts, topics=2), texts, tmp_path).read_text(encoding="utf-8")
    with pytest.raises(bg.InputError, match="does not hold"):
        bg.write_report(fit, texts[::-1], tmp_path)
    assert sum(text[:50] in page for text in texts[0::2]) == sum(text[:50] in page for text in texts[1::2]) == 3
