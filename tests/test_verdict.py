"""The verdict on simulated pairs. benchmarks/error_rates.py measures the rates; these check each kind once."""

import numpy as np
import pytest
import xarray as xr
from arviz_stats.base import array_stats
from hypothesis import given, settings
from hypothesis import strategies as st
from pairs import CORRECT, FAULTY, run
from scipy import stats

import bayes_gallery as bg
from bayes_gallery.agreement.gates import diagnostics
from bayes_gallery.agreement.quantities import doubled_ranks


def compare(a, b, **options):
    return bg.compare({"x": a}, {"x": b}, **options)


@pytest.mark.parametrize("name", [name for name in CORRECT if "tail ESS less" not in name])
def test_correct_pairs_agree(name, rng):
    assert compare(*CORRECT[name](rng, 4)).status == "agree"


@pytest.mark.parametrize("name", FAULTY)
def test_faults_disagree_and_are_named(name, rng):
    verdict = compare(*FAULTY[name](rng, 4))
    assert verdict.status == "disagree"
    assert verdict.worst == ("x[0] and x[1]" if "correlation" in name else "x[0]")
    if not any(word in name for word in ("same mean", "skewed")):
        assert verdict.table["aspect"][0] == (
            "dependence" if "correlation" in name else "spread" if name.startswith("sd") else "location"
        )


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
    np.testing.assert_allclose(gaps(np.exp(3 * a), np.exp(3 * b)), gaps(a, b), atol=1e-7)


def changed(x, place, value):
    x = x.copy()
    x[place] = value
    return x


BROKEN = {
    "NaN": (lambda x: changed(x, (0, 5, 0), np.nan), "NaN or infinite"),
    "infinity": (lambda x: changed(x, (1, 5, 1), np.inf), "NaN or infinite"),
    "constant": (lambda x: changed(x, (..., 0), 0.0), "never moves"),
    "each chain at its own value": (lambda x: np.broadcast_to(x[:, :1], x.shape), "never moves"),
    "one chain stuck": (lambda x: changed(x, (2, ..., 1), 0.0), "stuck in chain 2"),
    "one chain": (lambda x: x.reshape(1, -1, 2), "one chain"),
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
