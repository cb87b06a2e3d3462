from dataclasses import replace

import numpy as np
import pytest
from helpers import assert_gradient, assert_mean
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import multigammaln
from sklearn.mixture import BayesianGaussianMixture

import bayes_gallery as bg
from bayes_gallery.data.problems import variational as problems
from bayes_gallery.engine.runner import draw
from bayes_gallery.engine.settings import Settings
from bayes_gallery.engine.trial import Trial
from bayes_gallery.inference import autoencoder, variational
from bayes_gallery.inference.approximations import divergence, stochastic
from bayes_gallery.inference.approximations.mean_field import MeanField, coordinate_ascent
from bayes_gallery.inference.compiled import as_argument
from bayes_gallery.inference.mixture import e_step, starts
from bayes_gallery.inference.mixture.variational import cavi, cavi_steps, jensen_bound
from bayes_gallery.inference.regression import glm
from bayes_gallery.inference.sampling import Sampling
from bayes_gallery.report.exhibits import house_style
from bayes_gallery.topics.judges.variational import gauss_hermite
from bayes_gallery.topics.variational import load, topic

TABLE = st.lists(st.floats(0.01, 1), min_size=4, max_size=4).map(lambda weights: np.array(weights) / sum(weights))


@pytest.fixture(scope="module")
def trial():
    return Trial(topic, load(), Settings(seed=1))


def fit_and_judge(key, problem=None):
    """An example's fit, and a function that judges it after changing parts of its estimate."""
    example = topic.examples[key]
    ((name, method),) = example.methods.items()
    trial = Trial(replace(topic, **example.changes), problem or example.load(), Settings(seed=1))
    fit = draw(trial.topic, trial.problem, name, method, trial.settings)

    def status(values=None, details=None):
        old = fit.estimate
        estimate = replace(old, values=old.values | (values or {}), details=old.details | (details or {}))
        return method.promise.judge(replace(fit, estimate=estimate), trial).status

    return fit, status


@given(TABLE, TABLE)
def test_the_divergence_is_scipys_and_never_negative(q, p):
    found = divergence.divergence(np.log(q), np.log(p))
    assert found == pytest.approx(stats.entropy(q, p), abs=1e-12)
    assert found > -1e-12


def test_the_divergence_is_infinite_in_one_direction_only():
    certain, even = np.array([0, -np.inf]), np.log([0.5, 0.5])
    assert divergence.divergence(certain, even) == pytest.approx(np.log(2))
    assert divergence.divergence(even, certain) == np.inf


def test_the_gaussian_divergence_matches_a_sum_on_a_grid():
    grid = np.linspace(-20, 20, 2_001)
    summed = divergence.divergence(divergence.log_gaussian(grid, 1, 0.5), divergence.log_gaussian(grid, -1, 2))
    assert divergence.gaussian_divergence(np.ones(1), np.eye(1) / 4, -np.ones(1), 4 * np.eye(1)) == pytest.approx(
        summed
    )


def test_one_direction_covers_both_humps_and_the_other_seeks_one():
    grid = np.linspace(-20, 20, 1_001)
    left, right = (divergence.log_gaussian(grid, mean, 1) for mean in (-5, 5))
    log_p = np.logaddexp(np.log(0.6) + left, np.log(0.4) + right)
    assert divergence.covering_gaussian(grid, log_p) == pytest.approx((-1, 5))
    assert divergence.seeking_gaussian(grid, log_p) == pytest.approx((-5, 1), abs=1e-3)


@given(st.integers(0, 999), st.integers(1, 5))
def test_coordinate_ascent_descends_to_the_mean_and_the_conditional_variances(seed, size):
    rng = np.random.default_rng(seed)
    mean, root = rng.standard_normal(size), rng.standard_normal((size, size))
    precision = root @ root.T + np.eye(size)
    path = list(coordinate_ascent(mean, precision, MeanField(np.zeros(size), np.ones(size))))
    gaps = [divergence.gaussian_divergence(q.mean, q.covariance, mean, np.linalg.inv(precision)) for q in path[:40]]
    assert np.all(np.diff(gaps) < 1e-12)
    np.testing.assert_allclose(path[-1], [mean, np.diag(precision) ** -0.5], atol=1e-7)


def test_the_gaussians_judge_rejects_the_marginal_sds():
    fit, status = fit_and_judge("gaussian")
    assert fit.estimate.details["path"][-1, 1] == pytest.approx(np.sqrt(1 - 0.9**2))
    assert status() == "agree"
    assert status(details={"path": np.array([[[0.0, 0.0], [1.0, 1.0]]])}) == "disagree"


@pytest.mark.parametrize("batch", [8, 60])
def test_the_bounds_gradient_is_unbiased(batch, rng):
    """On few rows and a strong prior, so that a wrong share of either would show."""
    problem = replace(load(batch).first(60), prior_mean=np.ones(3), prior_precision=np.full(3, 5.0))
    rows, q = variational.rows_of(problem), MeanField(np.array([0.3, -0.2, 0.1]), np.array([0.5, 0.3, 0.4]))
    nodes, weights = gauss_hermite(6, 3)

    def bound(parameters):
        mean, log_sd = np.split(parameters, 2)
        return (
            weights @ [glm.log_density(w.copy(), rows.whole)[0] for w in mean + np.exp(log_sd) * nodes] + log_sd.sum()
        )

    at, gradients = (
        np.append(q.mean, np.log(q.sd)),
        as_argument(variational.minibatch_gradients, q.mean, q.mean, rows, rng),
    )
    estimates = np.array([np.concatenate(stochastic.bound_gradient(gradients, rows, q, rng)) for _ in range(3_000)])
    for column, move in zip(estimates.T, 1e-5 * np.eye(6), strict=True):
        assert_mean(column[None], (bound(at + move) - bound(at - move)) / 2e-5)


def test_the_path_does_not_depend_on_where_it_is_cut():
    def last(cuts):
        rows, start = variational.rows_of(load()), variational.cautious_start(load())
        *_, path = stochastic.iterates(variational.minibatch_gradients, rows, start, Sampling.seeded(1).rng, cuts)
        return np.array(path)[:, -1]

    np.testing.assert_array_equal(last([slice(0, 50)]), last([slice(0, 7), slice(7, 50)]))


@pytest.mark.slow
def test_our_fit_and_pymcs_reach_the_same_narrow_peak(trial):
    study = trial.study(topic.methods)
    assert [verdict.status for verdict in study.verdicts.values()] == ["agree"] * 3
    assert np.all(study.fits["svi"].estimate.details["sd"] < 0.7 * trial.positions.std(axis=0))
    with house_style():
        assert len(list(topic.figures(study))) == 3
    assert "as wide as they should be" in topic.answer(study)


def test_the_stochastic_judge_sees_a_small_fault_and_doubts_a_noisy_path(trial):
    method = topic.methods["svi"]
    fit = draw(topic, trial.problem, "svi", method, trial.settings)
    details = fit.estimate.details
    for change, expected in [
        ({"sd": 1.1 * details["sd"]}, "disagree"),
        ({"errors": 50 * details["errors"]}, "inconclusive"),
    ]:
        faulty = replace(fit, estimate=replace(fit.estimate, details=details | change))
        assert method.promise.judge(faulty, trial).status == expected


def test_jensens_bound_touches_the_log_likelihood_and_never_passes_it(rng):
    problem = problems.faithful()
    x, own = np.ascontiguousarray(problem.points.T), np.empty((2, len(problem.points)))
    start = starts.scattered_start(x, problem, rng)
    log_likelihood = e_step.expectation(x, start, own)
    assert jensen_bound(x, start, own) == pytest.approx(log_likelihood)
    assert jensen_bound(x, start, 0.99 * own + 0.005) < log_likelihood


def test_monte_carlo_em_finds_the_known_maximum_and_its_judge_can_fail():
    fit, status = fit_and_judge("faithful")
    standardised = e_step.log_likelihood(fit.problem, fit.estimate.values).item()
    assert standardised - 272 * np.log(fit.problem.spread).sum() == pytest.approx(-1130.26396, abs=0.009)
    assert status() == "agree"
    assert status(values={"cov": 1.02 * fit.estimate.values["cov"]}) == "disagree"


@pytest.mark.parametrize("concentration", [1e-4, 0.01, 5.0])
def test_cavi_never_lowers_the_bound(concentration, rng):
    problem = replace(problems.overfitted_faithful(), concentration=concentration)
    bounds = cavi(problem, Sampling([rng], rng, draws=1), scattered=True).details["objective"]
    assert bounds.size > 2
    assert np.all(np.diff(bounds) >= -1e-10 * np.abs(bounds[:-1]))


def conjugate_faithful(components):
    scatter = np.array([[0.4, 0.2], [0.2, 0.7]])
    return replace(
        problems.overfitted_faithful(components), concentration=1.0, degrees=7, scatter=scatter, strength=0.1
    )


def test_with_one_component_the_bound_is_the_evidence(rng):
    problem = conjugate_faithful(1)
    (rows, features), degrees = problem.points.shape, problem.degrees
    scatter = problem.scatter + problem.points.T @ problem.points
    evidence = multigammaln((degrees + rows) / 2, features) - multigammaln(degrees / 2, features)
    evidence += (degrees * np.linalg.slogdet(problem.scatter)[1] - (degrees + rows) * np.linalg.slogdet(scatter)[1]) / 2
    evidence += features * (np.log(problem.strength / (problem.strength + rows)) - rows * np.log(np.pi)) / 2
    assert cavi(problem, Sampling([rng], rng, draws=1)).details["objective"][-1] == pytest.approx(evidence)


def test_cavi_is_scikit_learns(rng):
    problem = conjugate_faithful(2)
    *_, (bound, _, q) = cavi_steps(problem, starts.best_start(problem, rng), 1e-14)
    theirs = BayesianGaussianMixture(
        n_components=2,
        weight_concentration_prior_type="dirichlet_distribution",
        weight_concentration_prior=problem.concentration,
        mean_prior=np.zeros(2),
        mean_precision_prior=problem.strength,
        degrees_of_freedom_prior=problem.degrees,
        covariance_prior=problem.scatter,
        reg_covar=0,
        tol=1e-11,
        random_state=0,
    ).fit(problem.points)
    ours, order = np.argsort(q.concentration), np.argsort(theirs.weights_)
    values = e_step.as_values(q.typical)
    for name, expected in {"weight": theirs.weights_, "mean": theirs.means_, "cov": theirs.covariances_}.items():
        np.testing.assert_allclose(values[name][ours], expected[order], atol=1e-6)
    log_wishart = problem.degrees / 2 * np.linalg.slogdet(problem.scatter / 2)[1] - multigammaln(problem.degrees / 2, 2)
    dropped = 2 * (log_wishart + np.log(problem.strength) + np.log(np.pi) / 2) - 272 * np.log(2 * np.pi)
    assert bound == pytest.approx(theirs.lower_bound_ + dropped, abs=1e-6)


def test_spare_components_are_pruned_and_the_judge_can_fail():
    fit, status = fit_and_judge("pruning")
    details = fit.estimate.details
    assert np.sum(details["moments"][-1].size > 0.5) == 2
    heaviest = details["concentration"].argmax()
    assert_mean(
        fit.values["weight"][..., heaviest], details["concentration"][heaviest] / details["concentration"].sum()
    )
    assert status() == "agree"
    assert status(details={"scatter": 1.02 * details["scatter"]}) == "disagree"


def test_minibatches_win_the_race_and_a_false_finish_is_caught():
    fit, status = fit_and_judge("million", problems.more_wells(load(), (2_000, 300_000)))
    read = fit.values["rows_read"]
    assert read[0, 0, 0, 1] < 10 * read[0, 0, 0, 0]
    assert status() == "agree"
    assert status(values={"weight": fit.values["weight"] + 0.05}) == "disagree"
    assert status(values={"rows_read": 100 * read}) == "disagree"


def test_the_autoencoders_gradient(rng):
    problem = replace(problems.digits(), hidden=3)
    images, noise = problem.training[:4], rng.standard_normal((4, 2))

    def bound(weight):
        arguments = *autoencoder.unpack(problem, weight), images, noise
        return autoencoder.bounds(*arguments).mean(), autoencoder.bounds_gradient(*arguments)

    weight = autoencoder.first_weights(problem, rng)
    assert_gradient(bound, weight + 0.1 * rng.standard_normal(weight.size))


def test_the_autoencoder_learns_and_its_judge_can_fail():
    fit, status = fit_and_judge("digits", replace(problems.digits(), epochs=20))
    assert status() == "agree"
    assert status(values={"bound": fit.values["bound"] + 0.5}) == "disagree"
    assert fit_and_judge("digits", replace(problems.digits(), epochs=0))[1]() == "disagree"


@pytest.mark.parametrize("options", [{"batch": 7}, {"batch": 3_021}, {"batch": "all"}, {"steps": 10}, {"steps": 10**7}])
def test_bad_options_are_refused(options):
    with pytest.raises(bg.InputError, match=next(iter(options))):
        bg.fit("variational", **options)


def test_a_fit_predicts_in_the_users_units():
    fit = bg.fit("variational", seed=1)
    expected = 1 / (1 + np.exp(-0.002749 + 0.896644 * 0.5 - 0.460775 * 2))
    assert bg.predict(fit, {"distance": [50], "arsenic": [2]})["mean"].item() == pytest.approx(expected, abs=0.003)


@pytest.mark.slow
def test_with_whole_batches_the_means_carry_no_step_size_bias():
    """The errors are then tiny, so scaling a step by the jittering sd², and not by its average, would disagree."""
    assert bg.run("variational", batch=3_020, steps=40_000, method="svi").status == "agree"
