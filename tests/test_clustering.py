from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import KMeans, SpectralClustering
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

import bayes_gallery as bg
from bayes_gallery.data import bundled
from bayes_gallery.data.errors import NotApplicableError
from bayes_gallery.data.problems import clusters
from bayes_gallery.engine.settings import Settings
from bayes_gallery.engine.trial import Trial
from bayes_gallery.inference.mixture import clustering, gibbs
from bayes_gallery.inference.mixture.clustering import HARD, last, start_at, steps
from bayes_gallery.inference.sampling import Sampling
from bayes_gallery.topics.clustering import load, topic
from bayes_gallery.topics.pages.clustering import distinct_means

SQUARES = load()
X = np.ascontiguousarray(SQUARES.points.T)
FOUR_MEANS = SQUARES.points[[0, 1, 150, 151]]


@pytest.fixture(scope="module")
def faithful():
    return pd.read_csv(bundled.path_of("faithful"))


@given(st.integers(0, 3), st.integers(1, 4), st.integers(0, 10**6))
def test_no_step_lowers_the_objective(version, components, seed):
    start = start_at(np.random.default_rng(seed).choice(SQUARES.points, components, replace=False), 0.5)
    objective = np.array([step.objective for step in steps(X, start, version, 0.0, 15)])
    assert objective.size > 1
    assert np.all(np.diff(objective) >= -1e-9)


def test_k_means_is_lloyds_algorithm_and_the_stiff_limit_of_version_1():
    hard, stiff = (last(steps(X, start_at(FOUR_MEANS, v), version, 0.0)) for version, v in ((HARD, 1.0), (1, 1e-7)))
    theirs = KMeans(4, init=FOUR_MEANS, tol=0).fit(SQUARES.points)
    np.testing.assert_allclose(hard.mixture.mean, theirs.cluster_centers_, atol=1e-12)
    np.testing.assert_allclose(stiff.mixture.mean, theirs.cluster_centers_, atol=1e-9)
    assert -2 * hard.objective == pytest.approx(theirs.inertia_)


def test_a_mean_with_no_points_stays_where_it_is():
    assert last(steps(X, start_at([[0, 0], [50, 50.0]], 1.0), HARD, 0.0)).mixture.mean[1].tolist() == [50, 50]


@pytest.mark.parametrize(("method", "kind"), [("soft-2", "spherical"), ("soft-3", "diag")])
def test_soft_versions_match_scikit_learn_in_the_users_units(method, kind, faithful):
    ours = bg.fit("clustering", faithful, method=method, scaling="none").posterior.isel(chain=0, draw=0)
    theirs = GaussianMixture(2, covariance_type=kind, tol=1e-13, reg_covar=0, max_iter=999, random_state=0).fit(
        faithful
    )
    order = theirs.means_[:, 0].argsort()
    np.testing.assert_allclose(ours["weight"], theirs.weights_[order], rtol=1e-4)
    np.testing.assert_allclose(ours["mean"], theirs.means_[order], rtol=1e-4)
    np.testing.assert_allclose(ours["sd"] ** 2 / theirs.covariances_[order].reshape(2, -1), 1, rtol=1e-4)


@pytest.mark.parametrize("method", ["soft-2", "soft-3", "spectral"])
def test_methods_that_assume_no_width_find_clusters_of_three_scales(method, inputs):
    found = bg.fit("clustering", inputs / "three-scales.csv", components=3, method=method).posterior
    np.testing.assert_allclose(found["mean"].values.ravel(), [10, 20, 500], rtol=0.03)


def test_hard_k_means_depends_on_its_start(rng):
    ends = [last(steps(X, start_at(rng.choice(SQUARES.points, 4, replace=False), 1.0), HARD, 0.0)) for _ in range(10)]
    objectives = [-end.objective for end in ends]
    assert max(objectives) > 1.05 * min(objectives)


def test_four_soft_means_fall_to_two_clusters_of_the_known_radius():
    ends = [last(steps(X, start_at(FOUR_MEANS, SQUARES.stiffness_unit / each), 1, 0.0)) for each in (3, 25, 200)]
    assert [distinct_means(end.mixture) for end in ends] == [1, 2, 4]
    for version in (2, 3):
        learned = last(steps(X, ends[1].mixture, version, 1e-9)).mixture
        assert distinct_means(learned) == 2
        assert SQUARES.spread * clustering.widths(learned) == pytest.approx(0.144, abs=0.016)  # 3 standard errors


@pytest.mark.parametrize("version", [2, 3])
def test_learned_widths_can_collapse_onto_one_point(version):
    points = load(clusters.stray(), scaling="none").points
    with pytest.raises(NotApplicableError, match="collapses"):
        last(steps(np.ascontiguousarray(points.T), start_at(points[[0, -1]], 0.3), version, 0.0))


def test_spectral_clustering_matches_scikit_learn_and_extends_to_rows_that_it_did_not_embed(monkeypatch):
    monkeypatch.setattr(clustering, "MOST_EMBEDDED", 270)
    ours = clustering.spectral(load(clusters.rings()), Sampling.seeded(0))
    theirs = SpectralClustering(2, gamma=20, random_state=0).fit_predict(clusters.rings())
    assert len(ours.details["embedded"]) == 270
    assert adjusted_rand_score(ours.values["cluster"][0, 0], theirs) == 1


def test_every_promise_is_kept():
    result = bg.run("clustering", seed=1)
    assert result.status == "agree", result.reason
    assert {"k-means", "soft-1", "cigars-soft-3", "rings-spectral", "stray-gibbs"} <= set(result.verdicts)


def handed(function, **changes):
    return lambda problem, sampling: function(replace(problem, **changes), sampling)


def gibbs_with_other_degrees(problem, sampling):
    return gibbs.gibbs(replace(problem, constants=replace(problem.constants, sd_degrees=2)), sampling)


@pytest.mark.parametrize(
    ("example", "name", "function"),
    [
        ("", "k-means", partial(clustering.k_means, version=1)),
        ("", "soft-1", handed(partial(clustering.k_means, version=1), stiffness=3.0)),
        ("", "soft-2", partial(clustering.k_means, version=1)),
        ("", "soft-2", partial(clustering.k_means, version=3)),
        ("", "soft-3", partial(clustering.k_means, version=2)),
        ("", "spectral", handed(clustering.spectral, neighbours=9)),
        ("rings", "spectral", clustering.k_means),
        ("rings", "k-means", clustering.spectral),
        ("stray", "soft-2", partial(clustering.k_means, version=1)),
        ("stray", "gibbs", gibbs_with_other_degrees),
    ],
)
def test_each_judge_catches_a_planted_fault(example, name, function):
    own, problem, methods = topic, SQUARES, topic.methods
    if found := topic.examples.get(example):
        own, problem, methods = replace(topic, **found.changes), found.load(), found.methods
    problem = replace(problem, stiffness=1.0) if (example, name) == ("stray", "soft-2") else problem
    verdict = Trial(own, problem, Settings()).judge(name, replace(methods[name], function=function))[1]
    assert verdict.status == "disagree"


def test_a_users_file(command, faithful):
    faithful.set_axis(["minutes", "gap"], axis=1).to_csv("geyser.csv", index=False)
    done = command("fit", "clustering", "--data", "geyser.csv", "--components", 3, "--out", "fit.nc")
    assert done.status == 0
    assert "mean gap" in done.out
    assert bg.summary("fit.nc")["rows"].sum() == len(faithful)
    result = bg.run("clustering", "geyser.csv")
    assert result.status == "agree", result.reason
    assert "minutes and gap" in result.question


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"components": 0}, "components"),
        ({"stiffness": -1}, "stiffness"),
        ({"stiffness": 1e30}, "stiffness"),
        ({"neighbours": 0}, "neighbours"),
        ({"scaling": "log"}, "scaling"),
        ({"data": {"x": [1, 1, 2, 2]}, "components": 3}, "2 distinct rows"),
        ({"data": {"x": [1, 1, 2, 2]}, "method": "soft-2"}, "collapses"),
    ],
)
def test_bad_input_is_explained(options, words):
    with pytest.raises(bg.InputError, match=words):
        bg.fit("clustering", **options)
