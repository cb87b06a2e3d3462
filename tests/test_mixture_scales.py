"""Mixtures whose clusters differ greatly in place, width and size; the `prior` option; and what a fit must say."""

import numpy as np
import pandas as pd
import pytest
from mixtures import DESIGNS, Mixture, match, simulate
from scipy import integrate, special, stats
from sklearn.datasets import load_iris
from sklearn.metrics import adjusted_rand_score

import bayes_gallery as bg
from bayes_gallery.data import bundled
from bayes_gallery.inference.mixture import e_step, starts
from bayes_gallery.inference.mixture.factors import log_upper_gamma
from bayes_gallery.inference.mixture.variational import cavi, cavi_steps
from bayes_gallery.inference.sampling import Sampling
from bayes_gallery.topics.mixture import load, topic
from bayes_gallery.topics.shared.clusters import most_telling

FILES = {
    "far-cluster.csv": ([0, 6, 300], [1, 1, 1]),
    "three-scales.csv": ([10, 20, 500], [1, 1, 100]),
    "narrow-in-wide.csv": ([0, 0], [0.1, 10]),
}


def fitted(data, components=2, **options):
    return bg.fit("mixture", data, components=components, **{"draws": 500} | options)


def assert_finds(fit, means, sds, rows=100):
    """The first components, to within three standard errors of clusters of so many rows."""
    found = fit.posterior.to_dataset().mean(("chain", "draw")).isel(component=slice(len(means)))
    assert np.abs((found["mean"][:, 0] - means) / sds).max() < 3 / np.sqrt(rows)
    np.testing.assert_allclose(np.sqrt(found["cov"][:, 0, 0]), sds, rtol=3 / np.sqrt(2 * rows))


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("method", ["gibbs", "em", "variational"])
def test_every_method_finds_clusters_of_any_scale(name, method, inputs):
    fit = fitted(inputs / name, len(FILES[name][0]), method=method)
    assert_finds(fit, *FILES[name])
    assert fit.attrs["status"] != "unconverged"
    assert not fit.attrs["notices"]


def test_a_range_chooses_three_scales(inputs):
    assert_finds(fitted(inputs / "three-scales.csv", "1-6"), *FILES["three-scales.csv"])


@pytest.mark.parametrize(("rows", "code"), [(300, 9999), (300, 999_999_999), (6_000, 9999)])
def test_one_code_leaves_the_real_clusters_and_a_notice(rows, code, rng):
    x = rng.standard_normal((rows, 2)) + 6 * (np.arange(rows) % 2)[:, None]
    x[0] = code
    fit = fitted(pd.DataFrame(x, columns=["age", "pay"]), 3, draws=None)
    assert_finds(fit, [0, 6], [1, 1], rows / 2)
    assert fit.attrs["status"] == "converged"
    assert f"'age' is {code} in 1 row" in fit.attrs["notices"]
    assert "Component 2 holds just one row" in fit.attrs["notices"]


@pytest.mark.parametrize("design", DESIGNS)
def test_the_search_finds_simulated_clusters(design, rng):
    x, cluster, truth = simulate(DESIGNS[design], rng)
    problem = load(x, components=truth.weight.size)
    found = problem.in_user_units(e_step.as_values(starts.best_start(problem, rng)))
    assert match(x, cluster, truth, Mixture(**found))[1]


def test_the_studys_match_can_fail(inputs):
    x, truth = (
        pd.read_csv(inputs / "far-cluster.csv").to_numpy(),
        Mixture(np.ones(3) / 3, np.c_[[0, 6, 300.0]], np.ones((3, 1, 1))),
    )
    assert not match(x, np.digitize(x[:, 0], [3, 100]), truth, truth._replace(mean=np.c_[[3, 299, 301.0]]))[1]


def test_the_penguin_species_are_found_even_beside_a_coarse_column():
    penguins = pd.read_csv(bundled.path_of("penguins")).dropna(subset="bill_length_mm")
    fit = bg.fit("mixture", penguins, columns=list(penguins.select_dtypes("number")), components=3)
    assert fit.attrs["status"] == "converged"
    assert (
        adjusted_rand_score(bg.predict(fit, penguins).iloc[:, :3].to_numpy().argmax(axis=1), penguins["species"]) > 0.9
    )


def test_rounding_neither_draws_a_component_onto_ties_nor_widens_the_clusters(rng):
    x = np.r_[rng.normal(0, 1, 2_000), rng.normal(20, 2, 500), rng.normal(28, 2, 500)].round()
    fit = fitted(x, 3)
    assert_finds(fit, [0, 20, 28], np.sqrt(np.array([1, 4, 4]) + 1 / 12), 400)
    assert not fit.attrs["notices"]


def test_a_range_gives_no_component_to_the_irises_that_share_a_petal_width():
    fit = fitted(load_iris().data, "3-4", draws=None)
    assert fit.posterior.sizes["component"] == 3
    assert not fit.attrs["notices"]


@pytest.mark.parametrize("method", ["gibbs", "variational"])
def test_a_cluster_on_a_line_is_fitted_and_named(method, rng):
    x = np.r_[rng.standard_normal((1_000, 2)), 7 + rng.standard_normal((1_000, 1)) * [1, 2]]
    fit = fitted(pd.DataFrame(x, columns=["a", "b"]), method=method)
    assert_finds(fit, [0, 7], [1, 1], 1_000)
    assert "Component 1 has collapsed onto rows in which" in fit.attrs["notices"]


def test_collinear_columns_get_one_notice(rng):
    x = rng.standard_normal((300, 2)) + 6 * (np.arange(300) % 2)[:, None]
    (notice,) = fitted(np.c_[x, x.sum(axis=1)]).attrs["notices"].splitlines()
    assert "collinear" in notice


@pytest.mark.parametrize("seed", range(10))
def test_relabelling_undoes_any_permutation_at_any_scale(seed):
    """Draws scatter about a simulated truth as those of 50 rows a component would."""
    rng = np.random.default_rng(seed)
    truth = simulate(DESIGNS["narrow inside wide" if seed % 2 else "widths 10,000-fold"], rng)[2]
    shape, chol = (2, 100, *truth.weight.shape), np.linalg.cholesky(truth.cov)
    sample = chol @ rng.standard_normal((*shape, truth.mean.shape[1], 50))
    order = rng.permuted(np.broadcast_to(np.arange(shape[2]), shape), axis=2)
    drawn = [rng.dirichlet(50 * truth.weight, shape[:2]), truth.mean + sample.mean(axis=-1), sample @ sample.mT / 50]
    values = {name: part[*np.indices(shape)[:2], order] for name, part in zip(Mixture._fields, drawn, strict=True)}
    (aligned,) = topic.labels.align([values | {"tag": order}], dict.fromkeys([*values, "tag"], ("component",)))
    assert (aligned["tag"] == aligned["tag"][0, 0]).all()


class TestRivalModes:
    def test_draws_that_swap_two_clusters_straddle_them(self, inputs, rng):
        problem = load(inputs / "far-cluster.csv", components=3)
        values = topic.labels.align(
            [topic.methods["gibbs"].function(problem, Sampling.seeded(0, draws=200)).values], problem.dims
        )[0]
        assert topic.rival_modes(problem, values) == ""
        for array in values.values():
            array[:, ::7, :2] = array[:, ::7, 1::-1]
        assert "Components 0 and 1 straddle" in topic.rival_modes(problem, values)

    def test_a_straddling_component_is_unconverged_though_the_chains_mix(self):
        """Two components share three small clusters in two mirrored ways, and move freely between them."""
        x = np.add.outer([-4, 0, 4], np.linspace(-0.8, 0.8, 5)).ravel()
        with pytest.warns(bg.ConvergenceWarning, match="straddle"):
            fit = bg.fit("mixture", x, prior="weight=dirichlet(4); sd=half-t(0.5)")
        assert fit.attrs["status"] == "unconverged"
        assert bg.summary(fit)["r_hat"].max() < 1.01

    def test_chains_in_different_modes_name_the_columns(self, rng):
        """Four clusters at the corners of a square can be halved along either side."""
        corners = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (40, 1)) + 0.05 * rng.standard_normal((160, 2))
        frame = pd.DataFrame(np.r_[corners, corners[:, ::-1]], columns=["north", "east"])
        frame.insert(0, "noise", np.tile(rng.standard_normal(160), 2))
        with pytest.warns(bg.ConvergenceWarning, match="differ most in '(north|east)' and '(north|east)'\\."):
            fitted(frame, chains=12, draws=100)


class TestPrior:
    def test_it_is_in_the_users_units_and_a_named_column_wins(self):
        problem = load(
            prior="mean[waiting]=normal(60, 2); mean=normal(0, 9); sd=half-t(5, floor=0.5); weight=dirichlet(4)"
        )
        given = problem.constants
        np.testing.assert_allclose(problem.centre + problem.spread * given.mean_centre, [0, 60], atol=1e-12)
        np.testing.assert_allclose(
            problem.spread * [given.mean_sd, given.sd_scale, given.floor], [[9, 2], [5, 5], [0.5, 0.5]]
        )
        assert given.concentration == 4
        assert "mean[waiting] ~ Normal(60, sd 2); sd[waiting] ~ half-t(5, floor=0.5)" in problem.prior
        assert load(prior={"mean[waiting]": (60, 2)}).prior == load(prior="mean[waiting] = Normal(60, 2)").prior

    @pytest.mark.parametrize("method", ["gibbs", "variational"])
    @pytest.mark.parametrize(
        ("prior", "words"),
        [("sd=half-t(10, floor=3)", "sd[0, x] from 0.105 to 0.7"), ("mean=normal(0.2, 0.02)", "mean[0, x] from -0.01")],
    )
    def test_one_that_moves_an_estimate_is_reported(self, prior, words, method, inputs):
        assert words in fitted(inputs / "narrow-in-wide.csv", prior=prior, method=method).attrs["notices"]

    def test_it_is_not_blamed_for_the_noise_in_one_draw(self):
        assert not fitted(None, method="variational", chains=1, draws=1).attrs["notices"]

    @pytest.mark.parametrize(
        ("prior", "words"),
        [
            ("flat", "must look like"),
            (3, "must be a dict"),
            ("cov=half-t(1)", "is on weight, mean, sd"),
            ("mean[wait]=normal(0, 1)", "the columns in use are 'eruptions' and 'waiting'"),
            ("mean=half-t(1)", "normal"),
            ("mean=normal(0, 0)", "mean sd"),
            ("mean=normal(nan, 1)", "finite"),
            ("sd=half-t(3, 2.5)", "floor="),
            ("sd=half-t(1, floor=2)", "below its scale"),
            ("weight=dirichlet(0)", "concentration"),
        ],
    )
    def test_a_bad_one_is_explained(self, prior, words):
        with pytest.raises(bg.InputError, match=words):
            load(prior=prior)


class TestVariational:
    @pytest.mark.parametrize("prior", [None, "mean=normal(0, 3); sd=half-t(30, floor=9)"])
    def test_the_bound_never_falls(self, prior, rng):
        problem = load(components=4, prior=prior)
        start = starts.scattered_start(problem.points.T, problem, rng)
        bounds = np.array([bound for bound, _, _ in cavi_steps(problem, start, 1e-6)])
        assert bounds.size > 5
        assert np.diff(bounds).min() > -1e-9

    def test_with_one_component_the_bound_is_just_below_the_evidence(self, rng):
        """In one dimension, and with no floor to speak of, the evidence is a sum over a grid with SciPy's half-t."""
        problem = load(rng.standard_normal(200), components=1, prior="mean=normal(1, 0.5); sd=half-t(0.3)")
        prior, x = problem.constants, problem.points[:, 0]
        mean, sd = np.meshgrid(np.linspace(-0.6, 0.6, 61), np.linspace(0.6, 1.6, 51))
        joint = stats.norm(mean, sd).logpdf(x[:, None, None]).sum(axis=0) + stats.norm(
            prior.mean_centre, prior.mean_sd
        ).logpdf(mean)
        joint += np.log(2) + stats.t(prior.sd_degrees, scale=prior.sd_scale).logpdf(sd)
        bound = cavi(problem, Sampling([rng], rng, draws=1)).details["objective"][-1]
        assert 0 < special.logsumexp(joint) + 2 * np.log(0.02) - bound < 0.02

    def test_the_incomplete_gamma_far_into_its_tail(self):
        start = np.array([0.01, 30, 499, 501, 1e5])
        rests = [integrate.quad(lambda t, at=at: (at + t) ** 2.5 * np.exp(-t), 0, np.inf)[0] for at in start]
        np.testing.assert_allclose(log_upper_gamma(3.5, start) + start, np.log(rests), atol=1e-8)


def test_the_page_picks_the_columns_in_which_the_components_differ():
    mean, sd = np.array([[0, 0, 0], [30, 0, 6.0]]), np.array([[100, 0.3, 1], [100, 1, 1]])
    assert list(most_telling({"weight": np.full(2, 0.5), "mean": mean, "cov": sd[..., None] ** 2 * np.eye(3)})) == [
        2,
        1,
        0,
    ]


def test_pymc_keeps_a_rival_peak_and_leaves_a_negligible_one(inputs, rng):
    def restarted(problem, means, sds):
        mean, sd = (np.c_[means] - problem.centre) / problem.spread, np.c_[sds] / problem.spread
        ends = {"weight": np.full(len(means), 1 / len(means)), "mean": mean, "cov": sd[..., None] ** 2}
        return np.sort(problem.centre + problem.spread * topic.restart(problem, ends, rng)["mean"], axis=None)

    far = load(inputs / "far-cluster.csv", components=3)
    np.testing.assert_allclose(restarted(far, [3, 299, 301], [3, 1, 1]), [0, 6, 300], atol=0.3)
    mirrored = load(np.add.outer([-20, 0, 20], np.linspace(-1, 1, 50)).ravel())
    np.testing.assert_allclose(restarted(mirrored, [-20, 10], [1, 10]), [-20, 10], atol=0.5)
    np.testing.assert_allclose(restarted(mirrored, [-10, 20], [10, 1]), [-10, 20], atol=0.5)
