"""Each target's density, gradient and exact draws, held against each other."""

import numpy as np
import pytest
from scipy import integrate, stats

import bayes_gallery as bg
from bayes_gallery.inference.targets.suite import EFFECTS, ERRORS, suite

each_target = pytest.mark.parametrize("target", bg.list_targets(), ids=lambda target: target.name)


def test_the_suite_has_its_fixed_names():
    assert len(suite()) >= 20
    assert suite()["normal"].dimension == 10
    assert {"banana", "funnel", "two-modes"} <= suite().keys()
    assert all(target.exposes.endswith(".") for target in bg.list_targets())


@each_target
def test_the_gradient_is_the_densitys(target, rng):
    draws = target.draw(rng, 200)
    steps = 1e-6 * np.diag(stats.iqr(draws, axis=0))
    for x in draws[:5]:
        slopes = (target.log_densities(x + steps) - target.log_densities(x - steps)) / (2 * steps.diagonal())
        np.testing.assert_allclose(target.gradient(x), slopes, rtol=2e-3, atol=1e-6)
        assert target.log_density(x) == target.log_densities(x[None])[0]
        assert np.isfinite(target.log_density(target.start(rng)))


def imbalance(target, draws, rng):
    """Barker's moves balance under the density: of pairs (x, x′) in random order, p says which came first.

    For symmetric proposals x′ about exact draws x, the accepted flows up and down any function must be equal.
    """
    scale = stats.iqr(draws, axis=0) * 10 ** rng.uniform(-1.5, 0.7, (len(draws), 1)) / target.dimension**0.5
    moved = draws + scale * rng.standard_normal(draws.shape)
    here, there = target.log_densities(draws), np.nan_to_num(target.log_densities(moved), nan=-np.inf)
    signs = np.column_stack([np.sign(moved - draws), np.sign(there - here)])
    flows = signs * np.exp(np.minimum(there - here, 0))[:, None]
    return np.abs(flows.sum(axis=0) / np.sqrt((flows**2).sum(axis=0) + 1e-300)).max()


@each_target
def test_the_draws_are_from_the_density(target, rng):
    draws = target.draw(rng, 40_000 if target.dimension > 20 else 200_000)
    assert imbalance(target, draws, rng) < 4.5
    if target.name != "box":  # which is level, so that only its walls could show a fault
        centre = np.median(draws, axis=0)
        narrow = centre + 0.8 * (draws - centre)
        assert imbalance(target, narrow[np.isfinite(target.log_densities(narrow))], rng) > 4.5


def test_the_shares_of_the_modes_and_the_walls(rng):
    modes, box = suite()["two-modes"], suite()["box"]
    assert np.mean(modes.draw(rng, 100_000)[:, 0] > 0) == pytest.approx(0.75, abs=0.005)
    assert modes.log_density([4, 0]) - modes.log_density([-4, 0]) == pytest.approx(np.log(3))
    draws = box.draw(rng, 100_000)
    assert np.isneginf([box.log_density(draws.min(axis=0) - 0.01), box.log_density(draws.max(axis=0) + 0.01)]).all()
    assert np.isnan(suite()["half-normal"].log_density([1, -1]))


def test_eight_schools_has_the_margin_that_scipy_integrates(rng):
    def margin(tau):
        covariance = 25 + np.diag(ERRORS**2 + tau**2)
        return stats.halfcauchy.pdf(tau, scale=5) * stats.multivariate_normal.pdf(EFFECTS, cov=covariance) * 1e15

    below = integrate.quad(margin, 0, 2)[0] / integrate.quad(margin, 0, np.inf)[0]
    assert np.mean(suite()["eight-schools"].draw(rng, 200_000)[:, 1] < np.log(2)) == pytest.approx(below, abs=0.004)
