from dataclasses import replace

import numpy as np
import pytest
from helpers import assert_gradient, assert_mean
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

import bayes_gallery as bg
from bayes_gallery.data.errors import NotApplicableError
from bayes_gallery.engine.runner import draw
from bayes_gallery.engine.settings import Settings
from bayes_gallery.engine.trial import Trial
from bayes_gallery.inference import neural_network
from bayes_gallery.inference.samplers.nuts import nuts
from bayes_gallery.inference.sampling import Sampling
from bayes_gallery.report.exhibits import house_style
from bayes_gallery.topic import Method, on_target
from bayes_gallery.topics.neural_network import load, topic


@pytest.fixture(scope="module")
def trial():
    return Trial(topic, load(), Settings(seed=1))


@pytest.mark.parametrize("hidden", [0, 1, 4, 9])
def test_backpropagation_gives_the_gradient(hidden, rng):
    target = neural_network.target(load(hidden))
    assert_gradient(target, rng.standard_normal(target.centre.size))


def test_the_forward_pass_is_scikit_learns(rng):
    problem, weight = load(3), rng.standard_normal(13)
    inputs, inner = problem.design[:, 1:], weight[:9].reshape(3, 3)
    theirs = MLPClassifier((3,), "tanh").partial_fit(inputs, problem.outcome, classes=[0, 1])
    theirs.coefs_, theirs.intercepts_ = [inner[:, 1:].T, weight[10:, None]], [inner[:, 0], weight[9:10]]
    ours = neural_network.predictions(problem, weight, problem.design)
    np.testing.assert_allclose(ours, theirs.predict_proba(inputs)[:, 1], rtol=1e-12)


@given(st.permutations(range(4)), st.lists(st.sampled_from([-1, 1]), min_size=4, max_size=4), st.integers(0, 99))
def test_hidden_units_can_swap_and_change_sign(order, signs, seed):
    target, weight = neural_network.target(load()), np.random.default_rng(seed).standard_normal(17)
    inner = np.array(signs)[:, None] * weight[:12].reshape(4, 3)[order]
    twin = np.concatenate([inner, weight[12], signs * weight[13:][order]], axis=None)
    assert target(twin)[0] == pytest.approx(target(weight)[0])
    np.testing.assert_allclose(target.unpack(twin)["probability"], target.unpack(weight)["probability"])


def test_saturated_units_stay_finite():
    logp, gradient = neural_network.target(load())(np.tile([1e4, -1e4], 9)[:17])
    assert np.isfinite([logp, *gradient]).all()


def test_the_trained_neuron_is_scikit_learns_logistic_regression():
    problem = load(0)
    theirs = LogisticRegression(alpha=problem.prior_precision[0], fit_intercept=False, tol=1e-12)
    ours = neural_network.best_fit(problem, Sampling.seeded(1)).values["weight"][0]
    np.testing.assert_allclose(ours, theirs.fit(problem.design, problem.outcome).coef_, atol=1e-4)


def test_langevin_predicts_as_quadrature_does_and_the_best_fit_is_surer():
    problem, axis = load(0), np.linspace(-16, 16, 65)
    grid = np.stack(np.meshgrid(axis, axis, axis), axis=-1).reshape(-1, 3)
    log_likelihood = -np.logaddexp(0, (1 - 2 * problem.outcome) * (grid @ problem.design.T)).sum(axis=1)
    exact = softmax(log_likelihood - 0.5 * grid**2 @ problem.prior_precision) @ expit(grid @ problem.probes.T)
    draws = neural_network.neuron_langevin(problem, Sampling.seeded(1, draws=2_000)).values["probability"]
    for probe in (0, 2, 4):  # at the others, a few draws make up all of the mean's error
        assert_mean(draws[..., probe], exact[probe])
    best = neural_network.best_fit(problem, Sampling.seeded(1)).values["probability"][0, 0]
    assert best[4] < exact[4] / 10


@pytest.mark.slow
def test_the_network_agrees_with_pymc_on_predictions(trial):
    study = trial.study(topic.methods)
    assert {name: verdict.status for name, verdict in study.verdicts.items()} == dict.fromkeys(
        ["nuts", "best-fit", "pymc"], "agree"
    )
    assert not study.verdicts["nuts"].table["quantity"].str.contains("weight").any()
    assert set(study.skipped) == {"laplace", "langevin"}
    with house_style():
        assert len(list(topic.figures(study))) == 3
    assert "sure of class" in topic.answer(study)


@pytest.mark.slow
def test_predictions_alone_betray_a_wrong_prior(trial):
    wrong = on_target(nuts, lambda problem: neural_network.target(replace(problem, decay=2 * problem.decay)))
    fit = draw(topic, trial.problem, "wrong", Method(wrong, ""), trial.settings)
    assert trial.compare(fit, trial.reference_fit).status == "disagree"


def test_the_neurons_methods_refuse_a_network():
    for method in (neural_network.neuron_laplace, neural_network.neuron_langevin):
        with pytest.raises(NotApplicableError, match="hidden=0"):
            method(load(), Sampling.seeded(1))


@pytest.mark.parametrize("options", [{"hidden": -1}, {"hidden": 33}, {"hidden": 2.5}, {"decay": 0}, {"decay": 1e9}])
def test_bad_options_are_refused(options):
    with pytest.raises(bg.InputError, match=next(iter(options))):
        bg.fit("neural-network", **options)


@pytest.mark.parametrize("method", ["best-fit", "laplace", "langevin"])
def test_fit_prints_the_neurons_predictions_and_weights(command, method):
    done = command("fit", "neural-network", "--hidden", 0, "--method", method, "--draws", 500)
    assert done.status == 0
    assert "probability[E]" in done.out
    assert "weight[x1 to output]" in done.out
