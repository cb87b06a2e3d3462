"""The verdict on simulated pairs. benchmarks/error_rates.py measures the rates; these check each kind once."""

import re

import numpy as np
import pytest
import xarray as xr
from arviz_stats.base import array_stats
from hypothesis import given, settings
from hypothesis import strategies as st
from pairs import AWKWARD, CORRECT, FAULTY, JOINT, correlated, named, run
from scipy import stats

import bayes_gallery as bg
from bayes_gallery.agreement.gates import diagnostics
from bayes_gallery.agreement.quantities import doubled_ranks


def compare(a, b, **options):
    return bg.compare(named(a), named(b), **options)


@pytest.mark.parametrize("name", [name for name in CORRECT if "tail ESS less" not in name])
def test_correct_pairs_agree(name, rng):
    assert compare(*CORRECT[name](rng, 4)).status == "agree"


@pytest.mark.parametrize("name", FAULTY)
def test_faults_disagree_and_are_named(name, rng):
    verdict = compare(*FAULTY[name](rng, 4))
    assert verdict.status == "disagree"
    assert verdict.worst == ("x[0] and x[1]" if "correlation" in name else "x[0]")
    if not any(word in name for word in ("same mean", "skewed", "a mode")):
        assert verdict.table["aspect"][0] == (
            "dependence" if "correlation" in name else "spread" if name.startswith("sd") else "location"
        )


@pytest.mark.parametrize("name", JOINT)
def test_faults_that_no_margin_shows_disagree(name, rng):
    verdict = compare(*JOINT[name](rng, 6))
    assert (verdict.status, verdict.resolution) == ("disagree", np.inf)
    if "ridge" in name or "sums" in name:
        assert "axis" in verdict.worst


@pytest.mark.parametrize("name", AWKWARD)
def test_resampled_and_drifting_draws_are_not_accused(name, rng):
    assert [compare(*AWKWARD[name](rng, 8)).status for _ in range(3)].count("disagree") == 0


def test_a_year_off_by_one_shows_along_the_narrow_axis(rng):
    def posterior(year):
        design = np.c_[np.ones(31), year]
        root = np.linalg.cholesky(0.25 * np.linalg.inv(design.T @ design))
        return np.linalg.lstsq(design, np.arange(31) / 2)[0] + run(rng, 2, effective=4_000) @ root.T

    verdict = compare(posterior(np.arange(1990, 2021)), posterior(np.arange(1991, 2022)))
    assert "principal axis 2 of 2" in verdict.worst
    assert abs(verdict.table["gap"][0]) == pytest.approx(0.5 / (0.5 / 31**0.5), rel=0.1)  # the line's shift, in its sds


def test_one_direction_of_a_hundred_is_pinned(rng):
    a, b = run(rng, 100, effective=4_000), run(rng, 100, effective=4_000)
    assert compare(a, b - b.mean(axis=2, keepdims=True)).status == "disagree"


def test_the_errors_are_calibrated(rng):
    z = np.concatenate(
        [compare(run(rng, 12, 0.5, effective=3_000), run(rng, 12, effective=3_000)).table["z"] for _ in range(8)]
    )
    assert z.std() == pytest.approx(1, abs=0.08)


def test_the_gates_give_arviz_its_own_numbers(rng):
    for x in (np.exp(run(rng, 1, 0.7, effective=800)[:, :1_000, 0]), rng.poisson(3, (4, 500)).astype(float)):
        expected = array_stats.rhat(x), array_stats.ess(x), array_stats.ess(x, method="tail", prob=(0.05, 0.95))
        np.testing.assert_allclose(diagnostics(x[None])[:, 0], expected, rtol=1e-9)


@given(st.lists(st.integers(-5, 5), min_size=1, max_size=40))
def test_ranks_match_scipy(values):
    np.testing.assert_array_equal(doubled_ranks(np.array(values, dtype=float)) / 2 + 1, stats.rankdata(values))


@settings(max_examples=10)
@given(st.integers(0, 2**32))
def test_the_verdict_is_symmetric_and_ignores_monotone_changes_of_scale(seed):
    rng = np.random.default_rng(seed)
    a, b = run(rng, 2, effective=2_000), run(rng, 2, effective=3_000)

    def gaps(*sides):
        return compare(*sides).table.set_index(["quantity", "aspect"])["z"].sort_index()

    np.testing.assert_allclose(gaps(b, a), -gaps(a, b), atol=1e-7)
    by_ranks = [gaps(*pair).drop("sd", level="aspect") for pair in ((np.exp(3 * a), np.exp(3 * b)), (a, b))]
    np.testing.assert_allclose(*by_ranks, atol=1e-7)


def changed(x, place, value):
    x = x.copy()
    x[place] = value
    return x


BROKEN = {
    "NaN": (lambda x: changed(x, (0, 5, 0), np.nan), "NaN or infinite"),
    "infinity": (lambda x: changed(x, (1, 5, 1), np.inf), "NaN or infinite"),
    "nothing moves": (np.zeros_like, "never moves"),
    "each chain at its own value": (lambda x: np.broadcast_to(x[:, :1], x.shape), "never moves"),
    "one chain stuck": (lambda x: changed(x, (2, ..., 1), 0.0), "stuck in chain 2"),
    "three draws": (lambda x: x[:, :3], "only 3 draws"),
    "one seed for two chains": (lambda x: changed(x, 1, x[0]), "same draws"),
    "a drift below 1e-15": (lambda x: 1e-17 * np.sort(x, axis=1), "not mixed"),
    "chains in different modes": (lambda x: x + np.arange(4)[:, None, None], "not mixed"),
    "warm-up left in": (lambda x: changed(x, (slice(None), slice(3), 0), 30.0), "times as far out"),
    "one wild draw": (lambda x: changed(x, (0, 0, 0), 1e9), "times as far out"),
}


@pytest.mark.parametrize("name", BROKEN)
def test_broken_draws_never_agree(name, rng):
    spoil, message = BROKEN[name]
    verdict = compare(spoil(run(rng, 2)), run(rng, 2))
    assert verdict.status == "inconclusive"
    assert message in verdict.reason
    if message != "times as far out":
        assert compare(spoil(run(rng, 2)), spoil(run(rng, 2))).status == "inconclusive"


def test_a_quantity_that_only_one_side_holds_still_never_agrees(rng):
    verdict = compare(changed(run(rng, 2), (..., 0), 0.0), run(rng, 2))
    assert (verdict.status, verdict.unchecked) == ("inconclusive", ("x[0]",))
    assert "x[0] never moves in A" in verdict.reason


def test_a_single_chain_needs_several_on_the_other_side(rng):
    assert "one chain" in compare(run(rng, 2, chains=1), run(rng, 2, chains=1)).reason
    assert compare(run(rng, 2, chains=1), run(rng, 2)).status == "agree"
    assert compare(run(rng, 2, chains=1), {"x": stats.norm()}).status == "agree"
    assert compare(np.sort(run(rng, 2, chains=1), axis=1), run(rng, 2)).status == "inconclusive"


def test_an_inconclusive_verdict_says_what_was_shown(rng):
    a, b = run(rng, 3, effective=2_000), run(rng, 3, effective=2_000)
    verdict = compare(a, b)
    said = float(re.search(r"No difference found; they agree to within ([\d.]+) sd", verdict.reason)[1])
    assert verdict.resolution <= said < verdict.resolution + 0.01
    assert compare(a, b, tolerance=1.001 * verdict.resolution).status == "agree"
    assert compare(a, b, tolerance=0.999 * verdict.resolution).status == "inconclusive"


@pytest.mark.parametrize("shift", [0.3, 3, 50])
def test_a_gap_reads_in_sds_and_the_table_in_the_users_units(shift, rng):
    a, b = 7 + 2 * (run(rng, 1) + shift), 7 + 2 * run(rng, 1)
    row = compare(a, b).table.iloc[0]
    assert (row["aspect"], row["gap"]) == ("location", pytest.approx(shift, rel=0.03, abs=0.05))
    expected = {"mean_a": a.mean(), "sd_b": b.std(), "q5_a": np.quantile(a, 0.05), "median_b": np.median(b)}
    assert row[list(expected)].to_dict() == pytest.approx(expected)


def test_a_distribution_is_a_side(rng):
    x = rng.gamma(3, size=(4, 2_500))
    assert compare(x, {"x": stats.gamma(3)}).status == bg.compare(stats.gamma(3), x).status == "agree"
    assert compare(x, {"x": stats.gamma(3.2)}).status == "disagree"
    assert compare(rng.poisson(3, (4, 2_500)), {"x": stats.poisson(3)}).status == "agree"


def test_only_a_joint_distribution_speaks_of_dependence(rng):
    x = correlated(run(rng, 2), 0.5)
    margins = compare(x, {"x": stats.norm([0, 0])})
    assert (margins.status, margins.unchecked) == ("agree", ("dependence",))
    joint = compare(x, {"x": stats.multivariate_normal([0, 0], [[1, 0.5], [0.5, 1]])})
    assert (joint.status, joint.unchecked) == ("agree", ())
    assert compare(x, {"x": stats.multivariate_normal([0, 0])}).status == "disagree"


def test_weights_are_gated(rng):
    x = run(rng, 1)[..., 0]
    heavy = compare({"x": x, "log_weight": -1.2 * np.log(rng.random(x.shape))}, {"x": stats.norm()})
    few = compare({"x": x, "log_weight": np.where(rng.random(x.shape) < 0.02, 0, -np.inf)}, {"x": stats.norm()})
    assert heavy.status == few.status == "inconclusive"
    assert "Pareto k" in heavy.reason
    assert "effective draws" in few.reason


def test_an_approximation_answers_only_to_the_tolerance(rng):
    a, b = 0.9 * run(rng, 2) + [0.15, 0], run(rng, 2)
    assert compare(a, b, tolerance=0.25).status == "disagree"
    verdict = compare(a, b, approximate=True, tolerance=0.25)
    assert verdict.status == "agree"
    np.testing.assert_allclose(verdict.summary[["shift", "sd_ratio"]], [[0.15, 0.9], [0, 0.9]], atol=0.04)
    assert compare(a, b, approximate=True, tolerance=0.05).status == "disagree"
    mean_field = compare(run(rng, 2), correlated(b, 0.8), approximate=True, tolerance=0.25)
    assert mean_field.status == "disagree"
    assert "stale" not in mean_field.advice


def test_an_approximation_is_held_to_the_ratio_of_sds_that_is_shown(rng):
    two_modes = run(rng, 1) + 30 * (rng.random((4, 2_500, 1)) < 0.015)
    verdict = compare(run(rng, 1), two_modes, approximate=True, tolerance=0.25)
    assert verdict.status == "disagree"
    assert verdict.table["gap"][0] == pytest.approx(np.log(verdict.summary["sd_ratio"][0]), abs=0.05)
    assert compare(0.57 * run(rng, 1), run(rng, 1), approximate=True, tolerance=0.5).status != "agree"


@pytest.mark.parametrize("share", [0.008, 0.012, 0.02])
def test_how_far_out_a_rare_event_lies_is_compared(share, rng):
    events = rng.random((10, 3, 4, 5_000)) < share
    right, wrong = ([compare(1.0 * each[0], size * each[i]) for each in events] for i, size in ((1, 1.0), (2, 100.0)))
    assert sum(map(bool, right)) >= 9
    assert sum(verdict.status == "disagree" for verdict in wrong) >= 9
    assert not any(verdict or "smaller than the tolerance" in verdict.reason for verdict in wrong)


def test_draws_on_a_sphere_are_not_normal(rng):
    x = run(rng, 60, effective=4_000)
    verdict = compare(60**0.5 * x / np.linalg.norm(x, axis=2, keepdims=True), run(rng, 60, effective=4_000))
    assert (verdict.status, verdict.worst) == ("disagree", "the distance from the centre")


@pytest.mark.parametrize(("store", "centre", "sd"), [(2, 0, 0.02), (2, 0, 0.03), (1, 5, 0.1), (np.float16, 100, 0.1)])
def test_coarse_rounding_is_named_and_neither_accused_nor_excused(store, centre, sd, rng):
    a, b = centre + sd * run(rng, 1), centre + sd * run(rng, 1)
    stored = a.round(store) if isinstance(store, int) else a.astype(store)
    assert "too few digits" in compare(stored, b).reason
    assert compare(stored, b + sd).status == "disagree"


def test_each_chain_is_weighted_by_itself(rng):
    x = 1.5 * run(rng, 1, effective=30_000)[..., 0]
    log_weight = stats.norm.logpdf(x) - stats.norm.logpdf(x, 0, 1.5) - [[0], [30], [50], [80]]
    assert compare({"x": x, "log_weight": log_weight}, {"x": stats.norm()}).status == "agree"
    assert compare({"x": x, "w": log_weight}, {"x": stats.norm()}, rename={"w": "log_weight"}).status == "agree"
    x[1:] += 3
    assert compare({"x": x, "log_weight": log_weight}, {"x": stats.norm()}).status == "inconclusive"


def test_a_quantity_that_has_not_mixed_is_still_said_to_be_far_off(rng):
    verdict = compare(run(rng, 1, 0.9, effective=100) + 50, run(rng, 1, 0.9, effective=100))
    assert verdict.status == "inconclusive"
    assert verdict.reason.startswith("The draws of x[0] hardly overlap")


def test_divergences_bar_agreement_but_not_disagreement(rng):
    def tree(shift):
        diverging = changed(np.zeros((4, 2_500), dtype=bool), (0, 0), True)
        groups = {"posterior": {"x": run(rng, 1)[..., 0] + shift}, "sample_stats": {"diverging": diverging}}
        return xr.DataTree.from_dict(
            {name: xr.Dataset({k: (("chain", "draw"), v) for k, v in group.items()}) for name, group in groups.items()}
        )

    assert "1 divergent transition" in bg.compare(tree(0), tree(0)).reason
    assert bg.compare(tree(0.3), {"x": run(rng, 1)[..., 0]}).status == "disagree"


@pytest.mark.parametrize("effective", [100, 600, 1_500])
def test_a_short_run_never_agrees_and_its_advice_is_enough(effective, rng):
    verdicts = [compare(run(rng, 1, effective=effective), run(rng, 1, effective=effective)) for _ in range(10)]
    assert {verdict.status for verdict in verdicts} == {"inconclusive"}
    advised = effective + 4 * np.median([verdict.more_draws for verdict in verdicts])
    assert advised < 25_000
    assert compare(run(rng, 1, effective=advised), run(rng, 1, effective=advised)).status == "agree"


def test_a_wider_tolerance_needs_fewer_draws_but_excuses_no_real_gap(rng):
    assert compare(run(rng, 2, effective=1_200), run(rng, 2, effective=1_200), tolerance=0.3).status == "agree"
    verdict = compare(run(rng, 2) + 0.15, run(rng, 2), tolerance=0.5)
    assert verdict.status == "disagree"
    assert "smaller than the tolerance" in verdict.reason


def test_fixed_entries_of_a_matrix_and_rounded_discrete_values_are_no_fault(rng):
    assert compare(*(np.tril(run(rng, 4).reshape(4, -1, 2, 2)) for _ in "ab")).status == "agree"
    a, b = (0.1 * rng.poisson(3, (4, 2_500)) for _ in "ab")
    assert compare(a, b.astype(np.float32)).status == "agree"
