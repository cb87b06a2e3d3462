"""The general samplers and the numerical helpers: theorems first, then draws against known answers."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import assert_mean
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from bayes_gallery.data.errors import InputError, NotApplicableError
from bayes_gallery.inference import numerics
from bayes_gallery.inference.approximations.laplace import laplace
from bayes_gallery.inference.compiled import as_argument
from bayes_gallery.inference.samplers.hmc import energy, hmc, launch, leapfrog
from bayes_gallery.inference.samplers.independence import Density, fit_proposal, independence
from bayes_gallery.inference.samplers.langevin import langevin
from bayes_gallery.inference.samplers.metric import Metric, move, whiten_gradient, whitened_axis
from bayes_gallery.inference.samplers.metropolis import metropolis
from bayes_gallery.inference.samplers.nuts import nuts
from bayes_gallery.inference.samplers.slice import slice_sampling
from bayes_gallery.inference.samplers.state import State
from bayes_gallery.inference.samplers.warm_up import DualAveraging, adapt_step, low_rank, rescale, windows
from bayes_gallery.inference.sampling import Sampling
from bayes_gallery.inference.target import python_target


def target_of(function, size):
    return python_target(function, size, lambda position: {"x": position}, has_gradient=True)


def skewed(x):
    """x0 is the log of a Gamma(3), and x1 given x0 is Normal(100 x0, 20²): skewed, correlated and badly scaled."""
    miss = (x[1] - 100 * x[0]) / 20
    return 3 * x[0] - np.exp(min(x[0], 700)) - 0.5 * miss**2, np.array(
        [3 - np.exp(min(x[0], 700)) + 5 * miss, -miss / 20]
    )


@given(st.floats(-700, 700))
def test_exp_matches_numpy(x):
    assert numerics.exp(x) == pytest.approx(np.exp(x), rel=2e-15)


def test_nan_passes_through_exp_and_is_never_accepted(rng):
    assert np.isnan(numerics.exp(np.nan))
    assert 0 < numerics.exp(-1e9) < 1e-300
    assert not any(numerics.accept(np.nan, rng) for _ in range(50))
    assert numerics.acceptance_probability(np.nan) == 0


@pytest.mark.parametrize("concentration", [(1e-4, 2e-4, 1e-4), (0.3, 2.0, 1.0), (50.0, 5.0, 9.0)])
def test_dirichlet_draws_have_the_right_moments(concentration, rng):
    draws = np.empty((4, 2_000, 3))
    for draw in draws.reshape(-1, 3):
        numerics.draw_dirichlet(np.array(concentration), rng, draw)
    np.testing.assert_allclose(draws.sum(axis=-1), 1)
    exact = stats.dirichlet(concentration)
    assert_mean(draws[..., 0], exact.mean()[0])
    assert_mean((draws[..., 1] - exact.mean()[1]) ** 2, exact.var()[1])


@pytest.mark.parametrize("rank", [None, 0, 2])
def test_each_kind_of_metric_multiplies_as_its_matrix_does(rank, rng):
    sd, z = rng.gamma(2, size=(2, 5))
    if rank is None:
        metric = Metric.of(matrix := rng.standard_normal((5, 5)))
    else:
        axes, stretches = np.linalg.qr(rng.standard_normal((5, 5))).Q[:rank].copy(), np.array([0.1, 7.0])[:rank]
        metric = Metric.of(sd)._replace(directions=axes, stretches=stretches)
        matrix = np.diag(sd) @ (np.eye(5) + axes.T * (stretches - 1) @ axes)
    position, force = np.ones((2, 5))
    move(position, metric, 0.3, z)
    whiten_gradient(force, metric, z)
    expected = [1 + 0.3 * matrix @ z, matrix.T @ z, 2 * matrix[:, 3]]
    np.testing.assert_allclose([position, force, whitened_axis(metric, 3, 2.0)], expected)


def spiked(size, rng):
    """A Gaussian's square root and its inverse: unequal sds, with two long directions and two narrow ones."""
    sd, axes = np.exp(rng.uniform(-1, 1, size)), np.linalg.qr(rng.standard_normal((size, 4))).Q
    stretches = np.array([20, 10, 0.1, 0.05])
    root, inverse = (np.eye(size) + axes * (stretches**power - 1) @ axes.T for power in (1, -1))
    return sd[:, None] * root, inverse / sd


def test_a_low_rank_metric_finds_narrow_directions_from_fewer_draws_than_dimensions(rng):
    (root, inverse), z = spiked(600, rng), rng.standard_normal((200, 600))
    metric = low_rank(z @ root.T, -z @ inverse)
    found = np.transpose([whitened_axis(metric, axis, 1.0) for axis in range(600)])
    best_diagonal = np.linalg.norm(root, axis=1)
    assert np.linalg.cond(inverse @ found) < 0.1 * np.linalg.cond(inverse * best_diagonal)


def test_nuts_is_practical_in_many_dimensions(rng):
    root, inverse = spiked(150, rng)
    precision = inverse.T @ inverse
    target = target_of(lambda x: (0.5 * x @ (gradient := -precision @ x), gradient), 150)
    estimate = nuts(target, Sampling.seeded(1, chains=2, draws=400, tune=300))
    assert estimate.stats["n_steps"].mean() < 35
    assert_mean(((estimate.values["x"] @ inverse.T) ** 2).mean(axis=-1), 1)
    longest = np.linalg.svd(root)[2][0]
    assert_mean((estimate.values["x"] @ inverse.T @ longest) ** 2, 1)


def test_dual_averaging_finds_the_step_that_gives_the_acceptance():
    averaging = DualAveraging.starting_at(1.0)
    for _ in range(3_000):
        averaging = adapt_step(averaging, 0.8 - np.exp(-np.exp(averaging.step)))
    assert np.exp(averaging.average) == pytest.approx(-np.log(0.8), rel=0.05)


def travel(target, start, momentum, step_size, steps):
    density, metric = as_argument(target.log_density, start, target.data), Metric.of(np.array([[0.5, 0], [50, 20.0]]))
    state = State(start, *target(start))
    point = launch(state, momentum, metric)
    before = energy(state.logp, point)
    for _ in range(steps):
        logp = leapfrog(density, target.data, point, metric, step_size, step_size)
    return point.position, point.momentum, energy(logp, point) - before


def test_leapfrog_reverses_and_its_energy_error_is_second_order():
    target, start, momentum = target_of(skewed, 2), np.array([1.0, 90.0]), np.array([0.7, -0.4])
    end, pushed, coarse = travel(target, start, momentum, 0.02, 50)
    back, returned, _ = travel(target, end, -pushed, 0.02, 50)
    np.testing.assert_allclose([*back, *-returned], [*start, *momentum], atol=1e-9)
    assert coarse / travel(target, start, momentum, 0.01, 100)[2] == pytest.approx(4, rel=0.01)


def test_nuts_conserves_energy_exactly_on_a_standard_gaussian_in_any_dimension():
    target = replace(target_of(lambda x: (-0.5 * x @ x, -x), 200), fitted=True)
    estimate = nuts(target, Sampling.seeded(1, draws=500, tune=50))
    np.testing.assert_allclose(estimate.stats["acceptance_rate"], 1, atol=1e-9)
    assert estimate.stats["n_steps"].mean() < 4
    assert_mean((estimate.values["x"] ** 2).mean(axis=-1), 1)


@pytest.mark.parametrize("sampler", [metropolis, hmc, nuts, langevin, slice_sampling])
def test_each_sampler_finds_a_skewed_and_badly_scaled_target(sampler):
    x = sampler(target_of(skewed, 2), Sampling.seeded(1, draws=2_500)).values["x"]
    assert_mean(x[..., 0], special.digamma(3))
    assert_mean((x[..., 0] - special.digamma(3)) ** 2, special.polygamma(1, 3))
    assert_mean((x[..., 1] - 100 * x[..., 0]) ** 2, 400)
    assert_mean(x[..., 0] < np.log(stats.gamma(3).ppf(0.02)), 0.02)


@pytest.mark.parametrize("sd", [1e-4, 1e4])
@pytest.mark.parametrize("tune", [40, 90])
def test_a_short_warm_up_finds_a_scale_that_is_far_from_one(sd, tune):
    target = target_of(lambda x: (-0.5 * x @ x / sd**2, -x / sd**2), 2)
    estimate = nuts(target, Sampling.seeded(1, chains=2, draws=400, tune=tune))
    assert estimate.stats["n_steps"].mean() < 40
    assert_mean((estimate.values["x"] ** 2).mean(axis=-1) / sd**2, 1)


def test_nuts_reports_divergences_at_a_wall_and_never_crosses_it():
    def half_normal(x):
        return (-0.5 * x @ x if x[0] > 0 else np.nan), -x

    estimate = nuts(target_of(half_normal, 1), Sampling.seeded(1, draws=1_500))
    assert estimate.stats["diverging"].any()
    assert estimate.values["x"].min() > 0
    assert_mean(estimate.values["x"][..., 0], np.sqrt(2 / np.pi))


def test_an_error_in_a_python_density_is_raised_and_an_impossible_one_is_refused():
    with pytest.raises(KeyError):
        nuts(target_of(lambda x: (-x @ x, -2 * x) if abs(x[0]) < 2.1 else {}["far"], 1), Sampling.seeded(1))
    with pytest.raises(InputError, match="not finite"):
        nuts(target_of(lambda x: (-np.inf, x), 1), Sampling.seeded(1))


@given(st.integers(0, 5_000))
def test_the_windows_add_up_to_the_warm_up(tune):
    assert sum(length for length, _ in windows(tune)) == tune
    assert all(length > 0 for length, _ in windows(tune))


def test_rescaling_recovers_the_covariance(rng):
    covariance = np.array([[1e4, 90.0], [90.0, 1.0]])
    scale = rescale(np.eye(2), rng.multivariate_normal([5, 5], covariance, 20_000))
    np.testing.assert_allclose(scale @ scale.T, covariance, rtol=0.05)


def test_rescaling_keeps_a_scale_that_a_short_window_says_nothing_against(rng):
    scale = np.tril(rng.standard_normal((30, 30))) + 5 * np.eye(30)
    draws = rng.standard_normal((60, 30)) @ scale.T
    assert rescale(scale, draws) is scale
    np.testing.assert_allclose(np.diag(rescale(scale, 10 * draws)), 10 * np.diag(scale), rtol=0.4)


def test_laplace_is_exact_on_a_gaussian(rng):
    root = rng.standard_normal((4, 4))
    exact = stats.multivariate_normal(np.arange(4.0), root @ root.T + np.eye(4))
    precision = np.linalg.inv(exact.cov)
    fit = laplace(lambda x: (exact.logpdf(x) + 3, precision @ (exact.mean - x)), lambda x: precision, np.zeros(4))
    np.testing.assert_allclose(fit.mode, exact.mean, atol=1e-10)
    np.testing.assert_allclose(fit.covariance, exact.cov)
    assert fit.log_evidence == pytest.approx(3)
    with pytest.raises(NotApplicableError):
        laplace(lambda x: (x @ x, 2 * x), lambda x: -2 * np.eye(1), np.ones(1))


def test_independence_metropolis_is_exact_from_a_poor_proposal_and_gives_up_where_every_proposal_would_stick():
    def log_gamma(shape):
        return Density(lambda x: (shape * x - np.exp(x)).sum(axis=1))

    sampling = Sampling.seeded(1, draws=10_000)
    proposal = fit_proposal(log_gamma(3), np.log([3.0]), np.array([[3**-0.5]]), sampling)
    x = independence(log_gamma(3), proposal, sampling)["position"][..., 0]
    assert_mean(x, special.digamma(3))
    assert_mean(x < np.log(stats.gamma(3).ppf(0.005)), 0.005)
    assert fit_proposal(log_gamma(0.5), np.log(np.full(12, 0.5)), np.eye(12) * 2**0.5, sampling) is None
