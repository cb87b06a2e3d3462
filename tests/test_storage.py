"""No command loses a file or an earlier analysis, and no damaged fit is believed."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import bayes_gallery as bg
from bayes_gallery.catalogue import find
from bayes_gallery.engine import storage
from bayes_gallery.engine.saved_fits import read_fit
from bayes_gallery.report import site

SAVED = Path(__file__).parent / "saved"
FIRST, SECOND = "x,y\n1,2.1\n2,3.9\n3,6.2\n4,7.7\n5,9\n6,12\n", "x,y\n1,5\n2,3\n3,4\n4,1\n5,2\n6,0.5\n"


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def report():
    return bg.run("linear", method="gibbs").files()


def as_analysis(files, **changes):
    return files | {"result.json": json.dumps(json.loads(files["result.json"]) | changes).encode()}


@pytest.mark.slow
def test_runs_on_two_files_are_both_kept_and_named(command):
    Path("first.csv").write_text(FIRST)
    Path("second.csv").write_text(SECOND)

    def page(name, seed):
        words = ["--formula", "y ~ x", "--method", "least-squares", "--seed", seed, "--json"]
        return json.loads(command("run", "linear", "--data", name, *words).out)["page"]

    first = page("first.csv", 0)
    before, second = contents("reports/linear"), page("second.csv", 0)
    assert first == "reports/linear/index.html" != second == page("second.csv", 1)
    assert contents("reports/linear") == before
    index = Path("reports/index.html").read_text()
    assert all(f"<code>y ~ x</code> on {name}.csv" in index for name in ("first", "second"))


@pytest.mark.slow
def test_the_gallery_keeps_its_place_and_loses_nobody_theirs(report, tmp_path):
    mine, script = (as_analysis(report, analysis=storage.fingerprint(name)) for name in ("mine", "script"))
    assert site.publish(tmp_path, "linear", mine) == site.publish(tmp_path, "linear", report)
    pages = [site.publish(tmp_path, "linear", files) for files in (script, report, mine, script)]
    assert [page.parent.name == "linear" for page in pages] == [False, True, False, False]
    assert (len(list(tmp_path.glob("*/gibbs.nc"))), pages[0]) == (3, pages[3])
    assert (pages[2].parent / "result.json").read_bytes() == mine["result.json"]


def test_an_edited_script_is_another_analysis():
    topic, problem = find("linear"), find("linear").load()
    assert len({replace(topic, script_text=text).origin.analysis(problem) for text in ("", "a = 1", "a = 2")}) == 3


@pytest.mark.parametrize(("command_line", "kept"), [("linear --seed 0", False), ("linear --seed 0 --data a.csv", True)])
def test_a_report_of_release_0_1_is_replaced_only_if_it_was_the_gallerys(command_line, kept, report, tmp_path):
    old = json.loads((SAVED / "format-1/result.json").read_bytes()) | {"command": f"bayes-gallery run {command_line}"}
    storage.write(tmp_path / "linear", {"result.json": json.dumps(old).encode()})
    site.publish(tmp_path, "linear", report)
    assert len(list(tmp_path.glob("*/result.json"))) == 1 + kept


def test_what_the_user_names_is_refused_if_it_holds_something_else(command, report, rng):
    site.publish(Path("reports"), "linear", report)
    Path("first.csv").write_text(FIRST)
    Path("second.csv").write_text(SECOND)
    for name in "abc":
        np.savez(name, x=rng.standard_normal((2, 50)))
    fit, predict = ["fit", "linear", "--out", "fit.nc", "--data"], ["predict", "fit.nc", "--data"]
    for _ in range(2):
        assert command(*fit, "first.csv", "--formula", "y ~ x").status == 0
        assert command(*predict, "first.csv", "--out", "scored.csv").status == 0
        assert command("compare", "a.npz", "b.npz", "--out", "comparison").status == 3
    pd.concat([pd.read_csv("first.csv"), pd.read_csv("scored.csv")], axis=1).to_csv("joined.csv", index=False)
    before = contents(".")
    for words in (
        [*fit, "second.csv", "--formula", "y ~ x"],
        [*fit, "first.csv", "--formula", "y ~ log(x)"],
        [*fit, "first.csv", "--formula", "y ~ x", "--prior", "flat"],
        ["fit", "logistic", "--out", "fit.nc"],
        ["fit", "logistic", "--out", "reports/linear/gibbs.nc"],
        [*predict, "joined.csv", "--out", "joined.csv"],
        [*predict, "first.csv", "--out", "joined.csv"],
        [*predict, "first.csv", "--interval", 0.5, "--out", "scored.csv"],
        ["compare", "a.npz", "c.npz", "--out", "comparison"],
        ["compare", "a.npz", "b.npz", "--out", "reports"],
        ["compare", "a.npz", "b.npz", "--out", "reports/linear"],
        ["calibrate", "linear", "--out", "comparison"],
        ["run", "linear", "--out", "comparison"],
        ["run", "linear", "--out", "reports/linear"],
    ):
        done = command(*words)
        assert (done.status, "choose another place" in done.err) == (2, True), words
    assert contents(".") == before


def test_how_a_formula_is_typed_is_no_part_of_the_analysis():
    topic, data = find("linear"), {"x": [1, 2, 3, 4, 5], "y": [2, 4, 7, 8, 9]}
    found = [
        topic.origin.analysis(topic.load(data, text)) for text in ("y~x", "y ~ x", "y ~ 1 + `x`", "y ~ .", "y ~ x-1")
    ]
    assert [each == found[0] for each in found] == [True, True, True, True, False]


def add_group(path):
    xr.Dataset({"mine": ("row", [1.0, 2.0])}).to_netcdf(path, mode="a", group="predictions", engine="h5netcdf")


def add_variable(path):
    fit = xr.load_datatree(path)
    fit["posterior/double"] = 2 * fit["posterior/coef"]
    bg.save(fit, path)
    bg.save(fit, path)  # which loses nothing


def add_attribute(path):
    fit = xr.load_datatree(path)
    fit.attrs["comment"] = "for the paper"
    fit.to_netcdf(path)


@pytest.mark.parametrize("add", [add_group, add_variable, add_attribute])
def test_what_a_user_added_to_a_fit_is_never_replaced(add, tmp_path):
    fit = bg.fit("linear", draws=500, out=(path := tmp_path / "fit.nc"))
    add(path)
    before = contents(tmp_path)
    for again in (lambda: bg.fit("linear", draws=500, out=path), lambda: bg.save(fit, path)):
        with pytest.raises(bg.InputError, match="which you added; move or delete it"):
            again()
    assert contents(tmp_path) == before
    assert bg.predict(path, {"year": [2012]})["mean"][0] == pytest.approx(9.59, abs=0.02)


def test_nor_is_what_they_added_to_a_fit_in_a_report(report, tmp_path):
    mine = as_analysis(report, analysis=storage.fingerprint("mine"))
    first = site.publish(tmp_path, "linear", mine)
    add_group(first.with_name("gibbs.nc"))
    before = contents(first.parent)
    assert site.publish(tmp_path, "linear", mine) != first
    with pytest.raises(bg.InputError, match="holds 'predictions' and 'predictions/mine', which you added"):
        site.publish(tmp_path, "linear", report)
    assert contents(first.parent) == before


def test_damage_anywhere_in_a_fit_is_refused(tmp_path):
    bg.fit("linear", draws=500, out=tmp_path / "fit.nc")
    whole = (tmp_path / "fit.nc").read_bytes()
    zeroed = [
        whole[:at] + bytes(len(whole[at : at + 4_096])) + whole[at + 4_096 :] for at in range(0, len(whole), 3_000)
    ]
    flipped = whole[:30_000] + bytes([whole[30_000] ^ 1]) + whole[30_001:]
    resized = [flipped + b"\n", flipped + bytes(5_000), flipped[:-1], flipped[:-80], whole[: len(whole) // 2]]
    for damaged in [*zeroed, flipped, *resized]:
        (tmp_path / "fit.nc").write_bytes(damaged)
        with pytest.raises(bg.InputError, match="damaged"):
            bg.predict(tmp_path / "fit.nc", {"year": [2012]})


def test_a_copy_without_a_checksum_opens_unless_its_draws_are_blanked(tmp_path):
    bg.fit("linear", out=tmp_path / "fit.nc")
    xr.load_datatree(tmp_path / "fit.nc").isel(draw=slice(1_000)).to_netcdf(tmp_path / "copy.nc")
    assert bg.predict(tmp_path / "copy.nc", {"year": [2012]})["mean"][0] == pytest.approx(9.59, abs=0.02)
    whole = (tmp_path / "copy.nc").read_bytes()
    (tmp_path / "copy.nc").write_bytes(whole[:50_000] + bytes(4_096) + whole[54_096:])
    with pytest.raises(bg.InputError, match="damaged"):
        bg.predict(tmp_path / "copy.nc", {"year": [2012]})


def test_a_classifier_holds_no_rows_predictors():
    fit = bg.fit("classification", method="newton")
    assert [array.shape for group in fit.subtree for array in group.data_vars.values() if array.size > 50] == [(342,)]
    assert len(fit.attrs["recipe"]) < 1_000


NEW = {
    "linear": {"year": [2012]},
    "logistic": {"distance": [50], "arsenic": [2], "association": ["yes"]},
    "classification": {"bill_length_mm": [44], "flipper_length_mm": [200]},
    "mixture": {"eruptions": [3], "waiting": [66]},
    "polynomial": {"milliseconds": [20]},
    "lda": ["apple pear plum iron"],
    "naive-bayes": ["free entry"],
}


@pytest.mark.parametrize("topic", NEW)
def test_a_fit_that_was_reordered_predicts_by_name(topic):
    current = read_fit(SAVED / f"format-1/{topic}.nc")
    expected = bg.predict(current, NEW[topic])
    axes = set(current.posterior.dims) - {"chain", "draw", "other_feature"}
    current["posterior"] = current.posterior.to_dataset().isel(dict.fromkeys(axes, slice(None, None, -1))).transpose()
    pd.testing.assert_frame_equal(bg.predict(current, NEW[topic])[expected.columns], expected)


def test_a_fit_that_lost_a_term_is_refused():
    with pytest.raises(bg.InputError, match="lost the term 'Intercept'"):
        bg.predict(bg.fit("linear").sel(term=["year"]), NEW["linear"])


@pytest.mark.parametrize("version", [1, 2])
def test_every_kind_of_transform_predicts_as_it_did_when_saved(version):
    new = SAVED / f"format-{version}/transforms.csv"
    scored = bg.predict(new.with_suffix(".nc"), new)
    np.testing.assert_allclose(scored["mean"], pd.read_csv(new)["released"], atol=1e-6)


@pytest.mark.parametrize(
    "name", ["truths", "spellings", "cells", "classes", "curve", "bits", "contrasts", "bases", "integers"]
)
def test_an_old_formula_and_old_cells_mean_what_they_did(name):
    """Release 0.1 made these fits from rows of expressions.csv. Its predictions are in expressions-released.csv."""
    scored = bg.predict(SAVED / f"format-1/{name}.nc", SAVED / "format-1/expressions.csv")
    released = pd.read_csv(SAVED / "format-1/expressions-released.csv")[name]
    np.testing.assert_allclose(scored.iloc[:, 0], released, atol=1e-7)


def test_an_old_fit_keeps_its_terms_and_predicts_alike_when_saved_again_or_given_one_row(tmp_path):
    old, rows = SAVED / "format-1/integers.nc", pd.read_csv(SAVED / "format-1/expressions.csv")
    bg.save(read_fit(old), tmp_path / "again.nc")
    assert read_fit(tmp_path / "again.nc").posterior["term"].equals(xr.load_datatree(old).posterior["term"])
    alone = [bg.predict(tmp_path / "again.nc", rows.iloc[[row]])["mean"].item() for row in range(40, 44)]
    np.testing.assert_allclose(alone, bg.predict(old, rows)["mean"][40:44], equal_nan=False)


def test_an_old_fit_whose_scales_are_ambiguous_opens_but_does_not_predict():
    assert len(bg.summary(SAVED / "format-1/similar-names.nc")) == 4
    with pytest.raises(bg.InputError, match=r"refit to predict.*which centres and scales"):
        bg.predict(SAVED / "format-1/similar-names.nc", {"CD4+": [1], "CD4-": [2], "t": [0]})
