"""Realistic faults, each written into a copy of our own source, and the check that catches it.

The copy is imported beside the real module and used in its place, so the samplers carry no switches.
"""

from dataclasses import replace

import numpy as np
import pymc as pm
import pytest
from helpers import planted
from scipy import stats

import bayes_gallery as bg
from bayes_gallery.agreement.densities import compare_densities
from bayes_gallery.catalogue import find
from bayes_gallery.engine.ppl.reference import Reference
from bayes_gallery.inference.approximations import laplace
from bayes_gallery.inference.kernels import topic_counts
from bayes_gallery.inference.lda import collapsed
from bayes_gallery.inference.lda import lockstep as lda_lockstep
from bayes_gallery.inference.mixture import gibbs as mixture_gibbs
from bayes_gallery.inference.regression import linear, logistic, poisson
from bayes_gallery.inference.regression.glm import Posterior
from bayes_gallery.inference.samplers import hmc, independence, metropolis, nuts
from bayes_gallery.inference.sampling import Estimate
from bayes_gallery.topic import on_target

pytestmark = pytest.mark.slow

FEW_ROWS = {"data": {"x": [1, 2, 3, 4, 5, 6, 7, 8], "y": [1.2, 1.9, 3.4, 3.8, 5.3, 5.7, 7.4, 7.6]}, "formula": "y ~ x"}
ONE_RATE = {"data": {"y": [1, 0, 2]}, "formula": "y ~ 1", "prior": "flat"}


def with_method(name, method, function, **changes):
    topic = find(name)
    return replace(topic, methods={method: replace(topic.methods[method], function=function)}, **changes)


def caught(topic, *clues, **options):
    (method,) = topic.methods
    result = bg.run(topic, method=method, **options)
    verdict = result.verdicts[method]
    assert result.status == verdict.status == "disagree", verdict
    for clue in clues:
        assert clue in repr(verdict)


def test_a_dropped_jacobian():
    faulty = planted(
        linear,
        "return data.shape * log_tau -",
        "return (data.shape - 1) * log_tau -",
        "gradient[-1] = data.shape -",
        "gradient[-1] = data.shape - 1 -",
    )
    topic = with_method("linear", "nuts", on_target(nuts.nuts, faulty.target), target=faulty.target)
    caught(topic, "different model", "precision (log)", "Jacobian", **FEW_ROWS)


def test_a_wrong_sign_in_a_gradient():
    faulty = planted(linear, "-tau * slope - data.prior_precision[j]", "-tau * slope + data.prior_precision[j]")
    topic = with_method("linear", "nuts", on_target(nuts.nuts, faulty.target), target=faulty.target)
    caught(topic, "its gradient does not", "weight[", **FEW_ROWS)


def test_a_rate_used_as_a_scale():
    faulty = planted(poisson, "for rng in sampling.rngs]) / exposure", "for rng in sampling.rngs]) * exposure")
    caught(with_method("poisson", "gamma", faulty.gamma), "location", "a rate used as a scale", **ONE_RATE)


def test_a_row_left_out():
    faulty = planted(linear, "rows=float(problem.count.sum())", "rows=float(problem.count.sum() - 1)")
    caught(
        with_method("linear", "gibbs", faulty.gibbs),
        "location of sigma",
        "rows used",
        "suspect the sampler",
        **FEW_ROWS,
    )


def test_a_precision_used_for_the_inverse_sd():
    faulty = planted(linear, "rng.standard_normal() / np.sqrt(precision)", "rng.standard_normal() / precision")
    caught(with_method("linear", "gibbs", faulty.gibbs), "spread of coef", "a variance used as an sd", **FEW_ROWS)


def test_a_missing_hastings_term():
    faulty = planted(independence, "positions, log_proposal, log_uniform,", "positions, 0 * log_proposal, log_uniform,")

    def sample(problem, sampling):
        posterior = Posterior(logistic.BERNOULLI, problem)
        proposal = faulty.StudentT(posterior.laplace.mode, posterior.laplace.scale, 5.0)
        return Estimate(
            {"weight": faulty.independence(faulty.Density(posterior.log_densities), proposal, sampling)["position"]}
        )

    options = {"data": "challenger", "formula": "damage ~ temperature"}
    caught(with_method("logistic", "independence", sample), "coef", "Hastings", **options)


def test_a_lost_leapfrog_half_step():
    faulty = planted(hmc, "add_scaled(particle.momentum, step_size / 2, particle.force)  # kick again", "pass")

    def sample(target, sampling):
        return faulty.run_chains(faulty.hmc_step, target, sampling, acceptance=0.0, step_size=0.7)

    caught(with_method("linear", "hmc", on_target(sample, linear.target)), "suspect the sampler", **FEW_ROWS)


def test_a_stray_half_in_the_acceptance_ratio():
    faulty = planted(metropolis, "if accept(logp - state.logp, rng)", "if accept(0.5 * (logp - state.logp), rng)")
    caught(
        with_method("linear", "metropolis", on_target(faulty.metropolis, linear.target)),
        "suspect the sampler",
        **FEW_ROWS,
    )


def test_nuts_with_the_wrong_sign_on_its_weights():
    faulty = planted(nuts, "tip, logp, -error)", "tip, logp, error)")
    # In long steps this fault diverges, which fails a gate. Short ones leave it for the comparison to find.
    in_short_steps = on_target(faulty.nuts, lambda problem: replace(linear.target(problem), fitted=False))
    caught(with_method("linear", "nuts", in_short_steps), "suspect the sampler", **FEW_ROWS)


def test_newton_stopped_after_one_step():
    faulty = planted(laplace, "if decrement < 1e-14 or", "if len(climb) > 1 or")

    def newton(problem, sampling):
        posterior = Posterior(logistic.BERNOULLI, problem)
        return Estimate.point(
            {"weight": faulty.laplace(posterior.target, posterior.curvature, problem.prior_mean).mode}
        )

    caught(
        with_method("logistic", "newton", newton),
        "below what SciPy finds",
        "convergence",
        data="challenger",
        formula="damage ~ temperature",
    )


def test_laplace_with_the_wrong_power_for_its_basis():
    faulty = planted(
        poisson,
        "fit = rate_laplace(*rate_posterior(problem))",
        "shape, exposure = rate_posterior(problem)\n    fit = rate_laplace(shape + 1, exposure)",
    )
    caught(with_method("poisson", "laplace-rate", faulty.laplace_in_rate), "mode and covariance", "differ", **ONE_RATE)


TINY_CORPUS = {"data": np.array([[3, 1, 0], [0, 1, 2], [1, 0, 1]]), "topics": 2}


def test_a_token_not_removed_from_its_counts():
    remove, weigh = "count_token(n, d, w, topic, -1)  # remove", "stack_weights(tower, n, d, w, alpha, eta)"
    faulty = planted(lda_lockstep, weigh, "pass", remove, f"{weigh}; {remove}")
    caught(with_method("lda", "lockstep", faulty.lockstep), "suspect the sampler", **TINY_CORPUS)


def test_smoothing_by_topics_and_not_by_words():
    counts, faulty = (
        planted(topic_counts, "n.used.size * document.eta", "document.eta / n.total.size"),
        planted(collapsed),
    )
    vars(faulty).update({name: getattr(counts, name) for name in ("enter_document", "remove_token", "add_token")})
    caught(with_method("lda", "gibbs", faulty.gibbs), "suspect the sampler", **TINY_CORPUS)


def test_calibration_catches_a_wishart_that_forgets_its_priors_degrees():
    faulty = planted(
        mixture_gibbs,
        "draw_inverse_wishart(degrees, scatter, rng,",
        "draw_inverse_wishart(2.0 + data.size[k], scatter, rng,",
    )
    result = bg.calibrate(with_method("mixture", "gibbs", faulty.gibbs), simulations=200, threads=1)
    assert result.status == "disagree"
    blamed = result.table.query("status == 'disagree'")["quantity"]
    assert set(blamed) == {"log likelihood", *result.ranks.filter(like="cov[")}


def test_calibration_catches_a_sampler_that_ignores_the_data_through_the_log_likelihood():
    def from_the_prior(problem, sampling):
        normals = sampling.rng.standard_normal((len(sampling.rngs), sampling.draws, problem.prior_mean.size))
        return Estimate({"weight": problem.prior_mean + normals / np.sqrt(problem.prior_precision)})

    topic, normal = with_method("poisson", "independence", from_the_prior), {"Intercept": (-6, 1), "age": (0, 0.5)}
    result = bg.calibrate(topic, formula="deaths ~ age", prior=normal, simulations=100, threads=1)
    assert list(result.table.query("status == 'disagree'")["quantity"]) == ["log likelihood"]


@pytest.mark.parametrize("form", ["as installed", "as in PyMC 6.5"])
def test_the_density_check_sides_with_scipy_on_pymcs_batched_precision(form, rng):
    """PyMC 6.5 computes delta.T @ tau @ delta, which is wrong for a batch. The second form keeps that fault here."""
    precisions = np.stack([np.eye(2), 2 * np.eye(2)])
    with pm.Model() as model:
        tau = pm.Data("tau", precisions)
        if form == "as installed":
            pm.MvNormal("x", np.zeros(2), tau=tau, shape=(2, 2))
        else:
            delta = pm.Flat("x", shape=(2, 2))
            pm.Potential("density", -0.5 * (delta.T @ tau @ delta).sum())
    reference, points = Reference(model), rng.standard_normal((10, 4))

    def by_hand(position):
        slope = -np.einsum("kab,kb->ka", precisions, position.reshape(2, 2)).ravel()
        return 0.5 * position @ slope, slope

    exact = stats.multivariate_normal(cov=np.diag([1, 1, 0.5, 0.5])).logpdf(points)
    pymc_is_right = np.ptp([reference.log_density(point)[0] for point in points] - exact) < 1e-9
    verdict = compare_densities(by_hand, reference.log_density, points, reference.coordinates)
    assert verdict.status == ("agree" if pymc_is_right else "disagree")
    assert form == "as installed" or ("different model" in verdict.reason and verdict.worst.startswith("x["))
