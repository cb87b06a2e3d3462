"""`compare` on other programs' files."""

import json
import os
import subprocess
import sys

import arviz as az
import numpy as np
import pandas as pd
import pytest

import bayes_gallery as bg
from bayes_gallery.agreement import matching
from bayes_gallery.data.readers.draws import read_draws

MEANS = np.arange(6.0).reshape(2, 3)


def draws(rng, count=2_500):
    return {"mu": rng.standard_normal((4, count)), "theta": MEANS + rng.standard_normal((4, count, 2, 3))}


def tidy(values, base=0):
    chain, draw = np.indices(values["mu"].shape).reshape(2, -1)
    entries = {f"theta[{i + base},{j + base}]": values["theta"][..., i, j].ravel() for i, j in np.ndindex(2, 3)}
    return pd.DataFrame({"chain": chain + base, "draw": draw + base, "mu": values["mu"].ravel(), **entries})


def write_cmdstan(folder, values, warm_up=0, divergent=0):
    folder.mkdir()
    names = [f"theta.{i + 1}.{j + 1}" for j in range(3) for i in range(2)]  # Stan's order is by column
    for chain, (mu, theta) in enumerate(zip(values["mu"], values["theta"], strict=True)):
        rows = np.column_stack([-(mu**2), np.arange(mu.size) < divergent, mu, theta.swapaxes(1, 2).reshape(-1, 6)])
        lines = [
            "# model = m",
            f"#     save_warmup = {int(warm_up > 0)}",
            ",".join(["lp__", "divergent__", "mu", *names]),
        ]
        lines += ["-9,1," + ",".join(["99"] * 7)] * warm_up + ["# Adaptation terminated", "# 1, 1, 1"]
        lines += [",".join(f"{value:.6g}" for value in row) for row in rows] + ["# ", "#  Elapsed Time: 1 seconds"]
        (folder / f"output_{chain}.csv").write_text("\n".join(lines))
    return folder


def test_every_format_is_read_as_the_same_arrays(rng, tmp_path):
    values = draws(rng, 30)
    az.from_dict({"posterior": values}).to_netcdf(tmp_path / "a.nc")
    np.savez(tmp_path / "a.npz", **values)
    tidy(values).sample(frac=1, random_state=0).sort_values("chain", kind="stable").to_csv(tmp_path / "shuffled.csv")
    tidy(values, base=1).to_csv(tmp_path / "from-one.csv.gz", sep=";", decimal=",", index=False)
    tidy(values).melt(["chain", "draw"]).to_csv(tmp_path / "long.csv", index=False)
    write_cmdstan(tmp_path / "stan", values, warm_up=5)
    sources = [*tmp_path.iterdir(), tidy(values), az.from_dict({"posterior": values}).posterior]
    assert len(sources) == 8
    for source in sources:
        read = read_draws(source, "A")
        assert set(read.values) == {"mu", "theta"}
        assert read.divergences == 0
        for name, array in values.items():
            np.testing.assert_allclose(read.values[name], array, rtol=1e-5)


def test_the_command_says_what_it_understood_and_writes_a_report(rng, command, tmp_path):
    write_cmdstan(tmp_path / "stan", draws(rng))
    np.savez("mine.npz", **draws(rng), extra=rng.random((4, 2_500)))
    done = command("compare", "stan", "mine.npz", "--out", "report")
    assert done.status == 0
    assert "stan: 4 chains of 2,500 draws of mu, theta[2, 3]" in done.err
    assert "Not compared: 'extra', because only mine.npz has it" in done.out
    record, page = (json.loads((tmp_path / "report/result.json").read_text()), tmp_path / "report/index.html")
    assert (record["status"], record["unchecked"]) == ("agree", ["extra"])
    assert 0 < record["resolution"] < 0.1
    assert "Every gap against its error" in page.read_text()
    assert "only mine.npz has it" in page.read_text()


def test_a_page_plots_the_pair_that_differs(rng, tmp_path):
    x, y, z, w = rng.standard_normal((4, 4, 500))
    bg.compare({"this and that": x, "y": 0.6 * x + 0.8 * y}, {"this and that": z, "y": w}, out=tmp_path)
    assert "The pair that differs most" in (tmp_path / "index.html").read_text()


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_the_exit_status_survives_a_closed_pipe(unbuffered, rng, tmp_path):
    np.savez(tmp_path / "a.npz", x=rng.standard_normal((4, 500)))
    np.savez(tmp_path / "b.npz", x=rng.standard_normal((4, 500)) + 1)
    reading, writing = os.pipe()
    os.close(reading)
    words = [sys.executable, "-m", "bayes_gallery", "compare", "a.npz", "b.npz"]
    environment = os.environ | {"PYTHONUNBUFFERED": unbuffered}
    assert subprocess.run(words, stdout=writing, stderr=writing, cwd=tmp_path, env=environment).returncode == 1
    os.close(writing)


def test_exit_status_renaming_and_selection(rng, command, tmp_path):
    other = draws(rng)
    np.savez("a.npz", **draws(rng))
    np.savez("b.npz", location=other["mu"] + 0.2, theta=other["theta"])
    np.savez("short.npz", **draws(rng, 200))
    assert command("compare", "a.npz", "b.npz").status == 0
    done = command("compare", "a.npz", "b.npz", "--rename", "location=mu", "--json")
    assert (done.status, json.loads(done.out)["worst"]) == (1, "mu")
    assert command("compare", "a.npz", "b.npz", "--rename", "location=mu", "--variables", "theta").status == 0
    done = command("compare", "a.npz", "short.npz")
    assert done.status == 3
    assert "more draws a chain for short.npz" in done.out
    assert command("compare", "a.npz", write_cmdstan(tmp_path / "stan", draws(rng), divergent=1)).status == 3


def test_labels_and_axes_are_matched_by_name(rng):
    def tree():
        return az.from_dict(
            {"posterior": draws(rng)}, dims={"theta": ["row", "term"]}, coords={"term": ["a", "b", "c"]}
        )

    shuffled = tree().posterior.to_dataset().sel(term=["c", "a", "b"]).transpose("term", "draw", "row", "chain")
    assert bg.compare(tree(), shuffled).status == "agree"
    renamed = tree().posterior.to_dataset()
    assert "matched by position" in bg.compare(tree(), renamed.assign_coords(term=["x", "y", "z"])).notes[-1]
    with pytest.raises(bg.InputError, match="same labels"):
        bg.compare(tree(), renamed.assign_coords(term=["b", "c", "d"]))


def test_a_parameter_may_be_called_step(rng):
    assert "step" in read_draws(tidy(draws(rng, 10)).rename(columns={"mu": "step"}), "A").values


def test_relabelling_finds_agreement_and_hides_no_fault(rng):
    def switching(shift=0.0):
        order = rng.permuted(np.broadcast_to(np.arange(3), (4, 1, 3)), axis=2)
        values = {
            "mean": np.array([0, 10, 20 + shift]) + rng.standard_normal((4, 2_500, 3)),
            "sd": rng.gamma([20, 30, 10], size=(4, 2_500, 3)),
        }
        values = {name: np.take_along_axis(array, order, 2) for name, array in values.items()}
        return az.from_dict({"posterior": values}, dims={"mean": ["k"], "sd": ["k"]})

    assert bg.compare(switching(), switching()).status == "inconclusive"
    assert bg.compare(switching(), switching(), relabel="k").status == "agree"
    assert bg.compare(switching(), switching(), relabel="mean,sd").status == "agree"
    assert bg.compare(switching(), switching(0.2), relabel="k").status == "disagree"


@pytest.mark.parametrize(("last", "error", "idle"), [(1e6, 1e4, 1), (3, 0.15, 30)])
def test_relabelling_is_blurred_neither_by_a_remote_component_nor_by_idle_variables(last, error, idle, rng):
    mean, errors = np.array([0, 1, 2, last]), np.array([0.1, 0.1, 0.1, error])

    def switching():
        drawn = rng.permuted(mean + errors * rng.standard_normal((2, 200, 4)), axis=2)
        return read_draws({"mean": drawn, "idle": rng.standard_normal((2, 200, 4, idle))}, "A")

    sides = [switching(), switching()]
    matching.relabel(sides, ["mean", "idle"])
    assert all(np.abs((side.values["mean"] - mean) / errors).max() < 5 for side in sides)


def test_relabelling_permutes_both_axes_of_a_transition_matrix_and_names_assignments(rng):
    def side(switches):
        flip = rng.random((4, 2_500, 1)) < 0.5 * switches
        mean, state = rng.normal([-2, 2], 0.3, (4, 2_500, 2)), rng.random((4, 2_500, 2)) < [0.1, 0.9]
        moves = np.stack([rng.dirichlet(row, (4, 2_500)) for row in ([30, 3], [10, 20])], axis=2)
        moves = np.where(flip[..., None], moves[..., ::-1, ::-1], moves)
        values = {"mean": np.where(flip, mean[..., ::-1], mean), "moves": moves, "state": state ^ flip}
        return az.from_dict({"posterior": values}, dims={"mean": ["k"], "moves": ["k", "next"]})

    verdict = bg.compare(side(True), side(False), relabel="k,next")
    assert (verdict.status, verdict.unchecked) == ("agree", ("state",))


def test_labels_match_whether_they_are_numbers_or_text(rng):
    def side(order, labels):
        values = {"b": rng.normal(order, 1, (4, 2_500, 3))}
        return az.from_dict({"posterior": values}, dims={"b": ["k"]}, coords={"k": labels})

    assert bg.compare(side([1, 2, 3], [1, 2, 3]), side([3, 1, 2], ["3", "1", "2"])).status == "agree"


def test_assert_agree(rng):
    assert bg.assert_agree(draws(rng), draws(rng)).status == "agree"
    with pytest.raises(AssertionError, match="inconclusive"):
        bg.assert_agree(draws(rng, 100), draws(rng))


def test_assert_agree_fails_on_unmatched_names_unless_variables_are_chosen(rng):
    a, b = (dict(zip(["mu", name], rng.standard_normal((2, 4, 2_500)), strict=True)) for name in ("sigma", "sd"))
    with pytest.raises(AssertionError, match="'sigma' and 'sd'"):
        bg.assert_agree(a, b)
    assert bg.assert_agree(a, b, variables="mu").unchecked == ()
    assert bg.assert_agree(a, b, rename={"sd": "sigma"}).unchecked == ()


def test_single_entries_can_be_chosen(rng):
    a, b = draws(rng), draws(rng)
    a["theta"][..., 1, 2] += 1
    assert bg.compare(a, b, variables="mu, theta[0,1]").summary["quantity"].sort_values().tolist() == [
        "mu",
        "theta[0, 1]",
    ]
    assert bg.compare(a, b, variables="theta[1, 2]").status == "disagree"
    with pytest.raises(bg.InputError, match="no entry"):
        bg.compare(a, b, variables="theta[2,0]")


def test_stans_counting_from_one_reorders_nothing(rng, tmp_path):
    values = draws(rng)
    labelled = az.from_dict({"posterior": draws(rng)}, dims={"theta": ["row", "k"]}, coords={"k": [3, 1, 2]})
    stan = write_cmdstan(tmp_path / "stan", values)
    assert bg.compare(stan, labelled).status == bg.compare(labelled, stan).status == "agree"


@pytest.mark.parametrize(
    ("other", "options", "message"),
    [
        ({"mu": np.zeros(9)}, {}, r"shaped \(chain, draw"),
        ({"mu": [[1, 2], [3]]}, {}, "different lengths"),
        ({"mu": [["a"]]}, {}, "real numbers"),
        ({"nu": np.zeros((4, 9))}, {}, "share no variable"),
        ({"theta": np.zeros((4, 9, 3, 2))}, {}, "has shape"),
        ({"mu": np.zeros((4, 9))}, {"variables": ["theta"]}, "no variable 'theta'"),
        ({"mu": np.zeros((4, 9))}, {"tolerance": 0}, "positive"),
        ({"mu": np.zeros((4, 9))}, {"relabel": "k"}, "cannot relabel"),
        ({"mu": np.zeros((4, 9))}, {"variables": 3}, "a list of names"),
        ({"mu": np.zeros((4, 9))}, {"rename": {"mu": ["nu"]}}, "old names to new"),
        ({}, {}, "no draws"),
        ("absent.nc", {}, "no such file"),
        (pd.DataFrame({"mu": [1.0]}), {}, "needs columns 'chain'"),
        (pd.DataFrame({"chain": [0, 0], "draw": [1, 1], "mu": [1.0, 2.0]}), {}, "already has"),
    ],
)
def test_bad_input_is_named(other, options, message, rng):
    with pytest.raises(bg.InputError, match=message):
        bg.compare(draws(rng, 20), other, **options)
