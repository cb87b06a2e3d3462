"""Multilevel regression, against dense linear algebra, published estimates and PyMC."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from helpers import assert_gradient
from scipy import special, stats

import bayes_gallery as bg
from bayes_gallery.agreement.densities import compare_densities
from bayes_gallery.catalogue import find
from bayes_gallery.data.bundled import path_of
from bayes_gallery.engine.ppl.graphs import Graphs
from bayes_gallery.inference.multilevel import blocks, covariance, density, gaussian
from bayes_gallery.inference.multilevel.likelihood import maximum_likelihood
from bayes_gallery.inference.sampling import Sampling
from bayes_gallery.topics.judges.multilevel import log_marginal_likelihood

pytestmark = pytest.mark.slow

SLEEP = {"data": "sleepstudy", "formula": "Reaction ~ Days + (Days | Subject)"}
CBPP = {"data": "cbpp", "formula": "incidence ~ C(period) + (1 | herd)", "trials": "size"}
TOPICS = ["linear", "logistic", "poisson", "negative-binomial", "student-t", "ordinal"]


def simulated(topic, sizes, sd=1.0, slope=0.0, level=0.0):
    """Each group's slope departs by `slope` times its intercept's departure, so their correlation is 1."""
    rng = np.random.default_rng(1)
    g = np.repeat(np.arange(len(sizes)), sizes)
    x, z = rng.standard_normal(g.size), rng.standard_normal(len(sizes))[g]
    eta = level + x / 2 + z * (sd + slope * x)
    y = {
        "linear": lambda: rng.normal(eta),
        "logistic": lambda: rng.binomial(1, special.expit(eta)),
        "poisson": lambda: rng.poisson(np.exp(eta)),
        "negative-binomial": lambda: rng.poisson(rng.gamma(2, np.exp(eta) / 2)),
        "student-t": lambda: eta + rng.standard_t(3, eta.size),
        "ordinal": lambda: np.digitize(rng.logistic(eta), [-1, 0, 1.5]),
    }[topic]()
    return pd.DataFrame({"y": y, "x": x, "w": rng.standard_normal(g.size), "g": g, "h": rng.integers(4, size=g.size)})


@pytest.mark.parametrize("topic", TOPICS)
def test_the_density_is_pymcs(topic, rng):
    rows = simulated(topic, [5] * 8).assign(n=rng.integers(1, 4, 40))
    prior = "x=student_t(3, 1, 2); w=normal(0, 1); sd[x|g]=normal(0.5, 1); sd[Intercept|h]=student_t(5, 1, 2)"
    problem = find(topic).load(rows, "y ~ x + w + (x + w | g) + (1 | h)", prior, weights="n")
    for each in (problem, replace(problem, centred=True))[: 1 + (topic == "linear")]:
        graphs, target = Graphs(find(topic).for_problem(each).model(each)), density.target(each)
        points = rng.normal(0, 0.5, (5, target.centre.size))
        assert compare_densities(target, graphs.log_density, points, graphs.coordinates)
        ours, theirs = (each.in_user_units(side(points[None])) for side in (target.unpack, graphs.values))
        for name in theirs:
            np.testing.assert_allclose(ours[name], theirs[name], atol=1e-10)
        assert_gradient(target, points[0])


def test_the_prior_on_correlations_is_uniform(rng):
    """The ratio of densities at two points is that of the Jacobians of the map to the correlations."""
    groupings = covariance.Groupings.of(find("linear").load(simulated("linear", [5] * 8), "y ~ (x * w | g)"))

    def excess(partials):
        def correlations(partials):
            root = covariance.root_of(np.append(np.zeros(4), partials), 4)
            return (root @ root.T)[np.triu_indices(4, 1)]

        jacobian = [
            (correlations(partials + nudge) - correlations(partials - nudge)) / 2e-6 for nudge in 1e-6 * np.eye(6)
        ]
        return (
            covariance.log_prior_of_theta(np.append(np.zeros(4), partials), groupings, np.empty(10))
            - np.linalg.slogdet(jacobian)[1]
        )

    assert excess(rng.normal(size=6)) == pytest.approx(excess(rng.normal(size=6)), abs=1e-6)


def test_integrating_out_gives_the_dense_normals_density(rng):
    problem = find("linear").load(simulated("linear", [1, 2, 3, 9, 4]), "y ~ x + (x | g) + (1 | h)", "x=normal(1, 2)")
    model, (block,), latent, scales = gaussian.set_up(problem)
    given = gaussian.residuals_of(block, latent, scales, model)

    def excess(scales):
        cov = problem.design / problem.prior_precision @ problem.design.T + np.exp(2 * scales[0]) * np.eye(19)
        for grouping, root in zip(
            problem.groupings,
            problem.roots_in(covariance.flat_roots(scales[None, 1:], model.groupings)[0]),
            strict=True,
        ):
            cov += (grouping.design @ root) @ (grouping.design @ root).T * (grouping.group[:, None] == grouping.group)
        logs = scales[[0, 1, 2, 4]]
        prior = (stats.t(4, 0, [1, 2.5, 2.5, 2.5]).logpdf(np.exp(logs)) + logs).sum() + stats.logistic.logpdf(scales[3])
        dense = stats.multivariate_normal(problem.design @ problem.prior_mean, cov).logpdf(problem.outcome)
        return gaussian.log_marginal(scales[given.moving], given)[0] - dense - prior

    assert np.ptp([excess(rng.normal(size=5)) for _ in range(4)]) < 1e-8


def test_a_factor_joins_the_one_that_is_nested_in_it(rng):
    student, teacher = rng.integers(1_500, size=30_000), rng.integers(600, size=30_000)
    rows = {"y": rng.normal(size=30_000), "student": student, "teacher": teacher, "school": teacher % 12}
    model = density.Model.of(find("linear").load(rows, "y ~ (1 | student) + (1 | teacher) + (1 | school)"))
    assert [list(block.groupings[:, 0]) for block in blocks.blocks_of(model, gaussian.ALLOWANCE)] == [[0], [1, 2]]


@pytest.mark.parametrize(
    ("topic", "options", "deviance", "estimates"),
    [
        ("linear", SLEEP, 1751.939344, {"coef": [251.405105, 10.467286], "sd": [23.7807, 5.7168]}),
        (
            "linear",
            SLEEP | {"formula": "Reaction ~ Days + (Days || Subject)"},
            1752.003255,
            {"sd": [24.1713, 5.7994], "sigma": 25.5561},
        ),
        ("linear", {"data": "dyestuff2", "formula": "Yield ~ (1 | Batch)"}, 162.873037, {"sd": 0, "sigma": 3.6532}),
        (
            "linear",
            {"data": "penicillin", "formula": "diameter ~ (1 | plate) + (1 | sample)"},
            332.188349,
            {"sd": [0.8456, 1.7707]},
        ),
        ("linear", {"data": "pastes", "formula": "strength ~ (1 | batch/cask)"}, 247.994466, {"sd": [1.0951, 2.9041]}),
        ("logistic", CBPP, 2 * 92.0263, {"coef": [-1.3985, -0.9923, -1.1287, -1.5803], "sd": 0.6422}),
        ("negative-binomial", {}, 1093.151, {"shape": 1.274893}),
        ("ordinal", {}, 3479.149, {}),
    ],
)
def test_maximum_likelihood_gives_the_published_estimates(topic, options, deviance, estimates):
    problem = find(topic).load(**options)
    values = maximum_likelihood(problem, Sampling.seeded(0)).values
    point = {name: array[0, 0] for name, array in values.items()}
    assert -2 * log_marginal_likelihood(problem, point) == pytest.approx(deviance, abs=5e-4)
    for name, published in estimates.items():
        np.testing.assert_allclose(problem.in_user_units(values)[name][0, 0], published, atol=2e-4)


@pytest.mark.parametrize(
    ("topic", "options"), [("logistic", CBPP), ("linear", {"prior": "year=student_t(3, 0, 0.001)"})]
)
def test_every_method_keeps_its_promise(topic, options, tmp_path):
    result = bg.run(topic, **options, out=tmp_path)
    assert result.status == "agree", result


@pytest.mark.parametrize("topic", TOPICS)
@pytest.mark.parametrize(
    "design",
    [
        {"sizes": [8] * 12, "sd": 0},
        {"sizes": [20] * 3},
        {"sizes": [1] * 35 + [4] * 5},
        {"sizes": [30] * 20, "sd": 3, "level": -5},
        {"sizes": [15] * 20, "slope": 1},
    ],
    ids=["no spread", "three groups", "single rows", "no events", "a correlation of 1"],
)
def test_hard_cases_converge(topic, design):
    formula = "y ~ x + (x | g)" if "slope" in design else "y ~ x + (1 | g)"
    assert bg.fit(topic, simulated(topic, **design), formula=formula).attrs["status"] == "converged"


def two_slopes(groups, spread):
    """y has a slope of 5 between the groups, and 0 within them. Returns the rows, and the posterior's share at 5.

    That is summed over a grid of the two sds. The design is balanced, so the two kinds of residual are independent.
    """
    rng = np.random.default_rng(1)
    between, within = spread * rng.normal(size=(groups, 1)), rng.normal(size=(groups, 4))
    x, y = between + within - within.mean(axis=1, keepdims=True), 5 * between + rng.normal(size=(groups, 4))
    sd, sigma = np.meshgrid(np.exp(np.linspace(-9, 2.5, 900)), np.exp(np.linspace(-6, 1, 900)))
    parts = [(a.mean(axis=1) - a.mean(), (a.T - a.mean(axis=1)).ravel()) for a in (x / x.std(), y / y.std())]
    variances = sd**2 + sigma**2 / 4, sigma**2
    xx, xy, yy = (sum(parts[a][k] @ parts[b][k] / variances[k] for k in range(2)) for a, b in [(0, 0), (0, 1), (1, 1)])
    logp = -(yy - xy**2 / xx + np.log(xx) + (groups - 1) * np.log(variances[0]) + 3 * groups * np.log(variances[1])) / 2
    logp += stats.t.logpdf(sd / 2.5, 4) + stats.t.logpdf(sigma, 4) + np.log(sd * sigma)
    share = special.softmax(logp)[xy / xx * y.std() / x.std() > 2.5].sum()
    return {"x": x.ravel(), "y": y.ravel(), "g": np.arange(groups).repeat(4)}, share


@pytest.mark.parametrize("spread", [8, 20, 25, 30, 60])
def test_both_modes_get_their_share(spread):
    rows, share = two_slopes(30, spread)
    for seed in range(3):
        fit = bg.fit("linear", rows, formula="y ~ x + (1 | g)", seed=seed)
        assert fit.attrs["status"] == "converged"
        assert (fit.posterior["coef"].values[..., 1] > 2.5).mean() == pytest.approx(share, abs=0.03)


@pytest.mark.parametrize("spread", [8, 150])
@pytest.mark.parametrize(
    ("topic", "method"), [("linear", "collapsed-gibbs"), ("linear", "maximum-likelihood"), ("student-t", None)]
)
def test_a_negligible_mode_traps_no_method(topic, method, spread):
    rows, share = two_slopes(100, spread)
    fit = bg.fit(topic, rows, formula="y ~ x + (1 | g)", method=method)
    assert share == pytest.approx(float(spread > 100), abs=1e-9)
    assert fit.posterior["coef"].values[..., 1].mean() == pytest.approx(5 * share, abs=0.3)


def test_an_outcome_that_is_the_same_within_groups_is_refused():
    with pytest.raises(bg.InputError, match="no noise to estimate"):
        bg.fit("linear", {"y": np.arange(40) % 8, "g": np.arange(40) % 8}, formula="y ~ (1 | g)")


def test_a_prior_that_fights_the_data_is_named():
    notices = bg.fit("linear", **SLEEP, prior="Days=normal(0, 1)").attrs["notices"]
    assert re.search(r"the prior moves coef.Days. .* from 10.5 ± 1.5\)", notices)  # as lme4 has it


class TestPredictions:
    @pytest.fixture(scope="class")
    @classmethod
    def fit(cls, tmp_path_factory):
        bg.fit("linear", **SLEEP, out=(path := tmp_path_factory.mktemp("fits") / "sleep.nc"))
        return path

    def test_a_known_group_has_its_own_effect_and_a_new_one_the_populations(self, fit, rng):
        found = bg.predict(fit, {"Days": [4, 4, 4], "Subject": ["309", "someone", None]})
        draws = xr.load_datatree(fit).posterior.to_dataset().stack(sample=["chain", "draw"])
        typical, (a, b), r = draws["coef"].values.T @ [1, 4], draws["sd"].values, draws["correlation"].values[0]
        own = draws["effect"].sel(group_effect=["Intercept|Subject[309]", "Days|Subject[309]"]).values.T @ [1, 4]
        new = rng.normal(typical, np.sqrt(a**2 + 16 * b**2 + 8 * r * a * b))
        for row, expected in enumerate([typical + own, new]):
            wanted = [expected.mean(), *np.quantile(expected, [0.025, 0.975])]
            assert list(found.loc[row, ["mean", "mean_lower", "mean_upper"]]) == pytest.approx(
                wanted, abs=0.12 * expected.std()
            )
        assert list(found["new_group"]) == ["", "Subject", ""]
        assert "Subject is missing" in found["not_scored"][2]

    def test_no_row_depends_on_another(self, fit):
        rows = pd.read_csv(path_of("sleepstudy"))[::23].assign(Subject=[308, 1, 2, 1, 335, 372, 308, 3])
        alone = pd.concat([bg.predict(fit, rows[at : at + 1]) for at in range(len(rows))])
        pd.testing.assert_frame_equal(bg.predict(fit, rows), alone)

    def test_a_new_cask_keeps_the_effect_of_its_batch(self):
        fit = bg.fit("linear", "pastes", formula="strength ~ (1 | batch/cask)")
        found = bg.predict(fit, {"batch": ["A", "E", "Z"], "cask": ["z", "z", "a"]})
        assert list(found["new_group"]) == ["batch:cask", "batch:cask", "batch, batch:cask"]
        assert found["mean"][0] > found["mean"][2] > found["mean"][1]
