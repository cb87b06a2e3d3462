import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytensor.graph.replace import graph_replace
from scipy import special, stats
from sklearn.datasets import load_iris
from sklearn.mixture import GaussianMixture

import bayes_gallery as bg
from bayes_gallery.agreement.relabel import Labels
from bayes_gallery.engine.ppl.evaluation import INTERPRETED
from bayes_gallery.engine.ppl.reference import Reference
from bayes_gallery.inference.kernels import columns, distributions, gaussians
from bayes_gallery.inference.mixture import conditionals, e_step, gibbs, starts
from bayes_gallery.inference.mixture.em import em_steps
from bayes_gallery.inference.sampling import Sampling
from bayes_gallery.topics.mixture import load, topic


def blobs(rng, rows=300, features=3, components=3):
    centres = 6 * rng.standard_normal((components, features))
    return pd.DataFrame(
        centres[rng.integers(components, size=rows)]
        + rng.standard_normal((rows, features)) @ rng.uniform(0.3, 1, (features, features))
    )


def em(**options):
    fit = bg.fit("mixture", method="em", **options).posterior.isel(chain=0, draw=0)
    x = load(**options).observed
    terms = [
        np.log(w) + stats.multivariate_normal(m, c).logpdf(x)
        for w, m, c in zip(*(fit[name].values for name in ("weight", "mean", "cov")), strict=True)
    ]
    return fit, special.logsumexp(terms, axis=0).sum()


def test_old_faithful_by_em():
    fit, log_likelihood = em()
    assert log_likelihood == pytest.approx(-1130.26396, abs=1e-5)
    np.testing.assert_allclose(fit["weight"], [0.355873, 0.644127], atol=2e-6)
    np.testing.assert_allclose(fit["mean"], [[2.036388, 54.478517], [4.289662, 79.968115]], atol=1e-5)


def test_the_waiting_times_alone_by_em():
    fit, log_likelihood = em(columns="waiting")
    assert log_likelihood == pytest.approx(-1034.00175, abs=1e-5)
    np.testing.assert_allclose(
        [fit["mean"][:, 0], np.sqrt(fit["cov"][:, 0, 0])], [[54.6149, 80.0911], [5.8712, 5.8677]], atol=1e-4
    )


def test_em_reaches_scikit_learns_objective_and_never_falls(rng):
    frame = blobs(rng)
    theirs = GaussianMixture(3, tol=1e-10, reg_covar=0, n_init=3, random_state=0).fit(frame).score(frame) * len(frame)
    assert em(data=frame, components=3)[1] == pytest.approx(theirs, abs=1e-5)
    problem = load(frame, components=4)
    x = np.ascontiguousarray(problem.points.T)
    path = [value for value, _ in em_steps(x, starts.scattered_start(x, problem, rng), -np.inf, 30)]
    assert len(path) == 30
    assert np.diff(path).min() > -1e-9


def log_prior(prior, mean, width, cov):
    """Of one component, by SciPy."""
    return (
        stats.norm(prior.mean_centre, prior.mean_sd).logpdf(mean).sum()
        + stats.truncnorm(prior.floor / prior.sd_scale, np.inf, scale=prior.sd_scale).logpdf(width).sum()
        + stats.invwishart(prior.sd_degrees + len(cov) - 1, prior.sd_degrees * np.diag(width**2)).logpdf(cov)
    )


@pytest.mark.parametrize("varied", ["mean", "width", "cov"])
def test_the_conditionals_are_proportional_to_the_joint(varied, rng):
    problem = load(blobs(rng, 20), prior="mean[0]=normal(3, 0.5); sd[1]=half-t(2, floor=0.1)")
    x, member = np.ascontiguousarray(problem.points.T), rng.random(20) < 0.5
    data = gaussians.moments(x, np.array([member, ~member], dtype=float), rng.standard_normal((2, 3)))
    prior = conditionals.prior_of(problem)

    def anywhere():
        cov = stats.wishart(5, np.eye(3)).rvs(random_state=rng)
        return {"mean": rng.standard_normal(3), "width": rng.uniform(0.5, 2, 3), "cov": cov}

    def ratio(mean, width, cov):
        joint = log_prior(problem.constants, mean, width, cov)
        joint += stats.multivariate_normal(mean, cov).logpdf(problem.points[member]).sum()
        if varied == "mean":
            centre, root = conditionals.mean_conditional(data, 0, np.linalg.inv(cov), prior)
            return joint - stats.multivariate_normal(centre, root.T @ root).logpdf(mean)
        if varied == "cov":
            return joint - stats.invwishart(*conditionals.cov_conditional(data, 0, mean, width**2, prior)).logpdf(cov)
        shape, rate = np.transpose([conditionals.width_conditional(np.linalg.inv(cov), a, prior) for a in range(3)])
        return joint - (stats.gamma(shape, scale=1 / rate).logpdf(width**2) + np.log(2 * width)).sum()

    rest = anywhere()
    assert np.ptp([ratio(**rest | {varied: anywhere()[varied]}) for _ in range(5)]) < 1e-8


@pytest.mark.parametrize(("shape", "least"), [(2.5, 1e-9), (2.5, 1.0), (2.5, 2.1), (8.0, 5.5), (8.0, 100.0)])
def test_the_truncated_gamma_has_its_distribution(shape, least, rng):
    draws = [distributions.draw_gamma_above(shape, 2.0, least, rng) for _ in range(5_000)]
    whole = stats.gamma(shape, scale=0.5)
    assert stats.kstest(whole.sf(draws) / whole.sf(least), "uniform").pvalue > 1e-3


def test_the_e_step_matches_scipy_across_blocks_of_rows(rng):
    x, chol = rng.standard_normal((3, 2 * gaussians.BLOCK + 7)), np.tril(rng.uniform(0.5, 1, (5, 3, 3)))
    mixture = e_step.Mixture(rng.dirichlet(np.ones(5)), rng.standard_normal((5, 3)), chol)
    terms = [np.log(w) + stats.multivariate_normal(m, c @ c.T).logpdf(x.T) for w, m, c in zip(*mixture, strict=True)]
    table = e_step.log_joint(x, mixture)
    np.testing.assert_allclose(table, terms)
    assert columns.softmax_columns(table) == pytest.approx(special.logsumexp(terms, axis=0).sum())
    np.testing.assert_allclose(table, special.softmax(terms, axis=0), atol=1e-12)


def test_one_hot_draws_have_their_probabilities(rng):
    probability = np.array([0.2, 0.0, 0.5, 0.3])
    table = np.tile(probability[:, None], 10_000)
    columns.draw_one_hot(table, rng)
    assert (table.sum(axis=0) == 1).all()
    assert not table[1].any()
    assert stats.chisquare(table[[0, 2, 3]].sum(axis=1), 10_000 * probability[[0, 2, 3]]).pvalue > 1e-3


def test_the_pymc_model_has_the_stated_prior(rng):
    problem = load(blobs(rng, 20, features=2), prior="weight=dirichlet(3); sd[1]=half-t(2, floor=0.5)")
    model, prior = topic.model(problem), problem.constants
    point = {
        "weight": np.array([0.3, 0.7]),
        "mean": rng.standard_normal((2, 2)),
        "width": rng.uniform(0.5, 2, (2, 2)),
        "precision": stats.wishart(5, np.eye(2)).rvs(2, rng),
    }
    terms = [pm.logp(model[name], value).sum() for name, value in point.items()]
    theirs = graph_replace(sum(terms), {model["width"]: pt.constant(point["width"])}).eval(mode=INTERPRETED)
    covs = np.linalg.inv(point["precision"])
    ours = sum(log_prior(prior, *parts) for parts in zip(point["mean"], point["width"], covs, strict=True))
    jacobian = 3 * np.linalg.slogdet(covs)[1].sum()
    assert theirs == pytest.approx(ours + jacobian + stats.dirichlet([3, 3]).logpdf(point["weight"]))


def test_the_likelihood_and_responsibilities_match_scipy_and_pymc(rng):
    problem = load(blobs(rng, 200), components=3)
    reference = Reference(topic.model(problem))
    positions = 0.3 * rng.standard_normal((1, 4, len(reference.coordinates)))
    values = reference.values(positions)
    np.testing.assert_allclose(
        e_step.log_likelihood(problem, values)[0], [reference.log_likelihood(p)[0] for p in positions[0]]
    )
    first = {name: array[0, :1] for name, array in values.items()}
    terms = [
        np.log(w) + stats.multivariate_normal(m, c).logpdf(problem.points)
        for w, m, c in zip(first["weight"][0], first["mean"][0], first["cov"][0], strict=True)
    ]
    np.testing.assert_allclose(
        e_step.responsibilities(problem.points, first), special.softmax(terms, axis=0).T, atol=1e-12
    )
    np.testing.assert_allclose(
        e_step.pointwise_log_likelihood(problem.points, first)[0], special.logsumexp(terms, axis=0)
    )


def test_gibbs_recovers_clusters_in_more_dimensions(rng):
    frame = blobs(rng, 900, features=5, components=4)
    fit = bg.fit("mixture", frame, components=4, draws=500)
    theirs = GaussianMixture(4, n_init=3, random_state=0).fit(frame).means_
    assert fit.attrs["status"] == "converged"
    np.testing.assert_allclose(
        fit.posterior["mean"].mean(("chain", "draw")), theirs[np.argsort(theirs[:, 0])], atol=0.05
    )


def test_tight_clusters_far_apart_keep_their_widths(rng):
    fit = bg.fit("mixture", {"x": np.r_[rng.normal(0, 1, 200), rng.normal(1e4, 1, 200)]})
    np.testing.assert_allclose(fit.posterior["cov"].mean(("chain", "draw")), 1, atol=0.3)


def test_a_tight_cluster_beside_a_wide_one_keeps_its_width(rng):
    fit = bg.fit("mixture", {"x": np.r_[rng.normal(0, 0.1, 200), rng.normal(40, 5, 200)]})
    np.testing.assert_allclose(np.sqrt(fit.posterior["cov"]).mean(("chain", "draw"))[:, 0, 0], [0.1, 5], rtol=0.2)


@pytest.mark.parametrize("seed", range(12))
def test_em_finds_as_good_a_fit_as_one_started_from_the_truth(seed):
    rng = np.random.default_rng(seed)
    features, components = rng.integers(2, 5, 2)
    truth = rng.integers(components, size=300)
    x = 6 * rng.standard_normal((components, features))[truth] + rng.standard_normal((300, features)) @ rng.uniform(
        0.3, 1, (features, features)
    )
    means = [x[truth == k].mean(axis=0) for k in range(components)]
    precisions = [np.linalg.inv(np.cov(x[truth == k].T)) for k in range(components)]
    theirs = GaussianMixture(components, reg_covar=0, means_init=means, precisions_init=precisions).fit(x)
    assert em(data=x, components=int(components))[1] > 300 * theirs.score(x) - 0.01


def test_the_iris_species_are_found():
    fit = bg.fit("mixture", load_iris().data, components=3)
    assert fit.attrs["status"] == "converged"
    np.testing.assert_allclose(fit.posterior["mean"].mean(("chain", "draw"))[:, 0], [5.01, 5.94, 6.59], atol=0.12)


def test_one_component_and_a_range_of_them(rng):
    assert (bg.fit("mixture", components=1).posterior["weight"] == 1).all()
    fit = bg.fit("mixture", blobs(rng, features=2), components="1-5")
    assert fit.posterior.sizes["component"] == 3
    assert list(fit["ranking"]["components"][-2:]) == [2, 1]


@given(st.integers(0, 2**32), st.integers(2, 6))
def test_relabelling_undoes_any_permutation_even_where_no_one_coordinate_separates(seed, components):
    rng = np.random.default_rng(seed)
    true = np.eye(components) + 0.05 * rng.standard_normal((2, 30, components, components))
    order = rng.permuted(np.broadcast_to(np.arange(components), true.shape[:3]), axis=2)
    values = {"mean": np.take_along_axis(true, order[..., None], 2), "tag": order}
    (aligned,) = Labels("k", lambda each: each["mean"]).align([values], {"mean": ("k", "feature"), "tag": ("k",)})
    assert (aligned["tag"] == aligned["tag"][0, 0]).all()
    np.testing.assert_array_equal(aligned["mean"], true[:, :, aligned["tag"][0, 0]])


def test_chains_draw_their_labels_freely():
    first_means = gibbs.gibbs(load(), Sampling.seeded(0, chains=16, draws=1)).values["mean"][:, 0, 0, 0]
    assert first_means.min() < 0 < first_means.max()


def test_chains_in_different_modes_are_noticed(rng):
    """Two components can share three clusters in two mirrored ways."""
    half = np.repeat([0.0, 1.0], [50, 100]) + 0.03 * rng.standard_normal(150)
    with pytest.warns(bg.ConvergenceWarning, match="different modes"):
        assert bg.fit("mixture", np.append(half, -half), chains=12, draws=300).attrs["status"] == "unconverged"
