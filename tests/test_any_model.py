"""Our samplers on a user's density, and a second opinion on a PyMC model."""

from pathlib import Path

import numba
import numpy as np
import pymc as pm
import pytest
from scipy import stats

import bayes_gallery as bg

pytestmark = pytest.mark.slow

SHAPE = np.array([2.0, 30.0])


def log_gamma(x):
    return (SHAPE * x - np.exp(x)).sum(), SHAPE - np.exp(x)


@pytest.mark.parametrize(
    ("function", "method"),
    [
        *((log_gamma, method) for method in ("nuts", "hmc", "langevin")),
        (lambda x: log_gamma(x)[0], None),
        (lambda x: log_gamma(x)[0], "metropolis"),
        (numba.njit(log_gamma), "nuts"),
        (numba.njit(lambda x: (SHAPE * x - np.exp(x)).sum()), "slice"),
    ],
)
def test_each_sampler_draws_a_users_density(function, method):
    fit = bg.sample(function, [0, 0], method, draws=6_000)
    assert fit.attrs["status"] == "converged"
    assert bg.compare(fit, {"x": stats.loggamma(SHAPE)})


def test_scales_far_apart_and_far_away_need_no_help():
    mean, sd = np.array([1e4, -50, 0]), np.array([1e-3, 1, 1e3])
    fit = bg.sample(lambda x: (-0.5 * (((x - mean) / sd) ** 2).sum(), (mean - x) / sd**2), np.zeros(3))
    assert fit.attrs["status"] == "converged"
    np.testing.assert_allclose(((fit.posterior["x"].values - mean) / sd).std(axis=(0, 1)), 1, atol=0.07)


def test_chains_in_different_modes_are_not_called_converged():
    with pytest.warns(bg.ConvergenceWarning):
        fit = bg.sample(lambda x: -((abs(x[0]) - 20) ** 2), [[-20], [20]])
    assert fit.attrs["status"] == "unconverged"


def test_a_wrong_gradient_is_noticed():
    fit = bg.sample(lambda x: (-x @ x / 2, -0.7 * x), [1.0, 2.0])
    assert "entry 0 of the gradient" in fit.attrs["notices"]
    assert not bg.sample(lambda x: (-abs(x).sum(), -np.sign(x)), [0.0, 0.0]).attrs["notices"]


def raises_far_out(x):
    if x[0] > 1.5:
        raise ValueError("too far")
    return -(x[0] ** 2) / 2


@pytest.mark.parametrize(
    ("function", "options", "clue"),
    [
        (
            raises_far_out,
            {},
            f"test_any_model.py, line {raises_far_out.__code__.co_firstlineno + 2}: ValueError: too far",
        ),
        (numba.njit(raises_far_out), {}, "test_any_model.py, line .*ValueError: too far"),
        (lambda x: -x * x, {}, "must return a number"),
        (lambda x: (0.0, np.zeros(3)), {}, "gradient of shape"),
        (lambda x: -np.inf, {}, "not finite at the start"),
        (lambda x: -x @ x, {"method": "nuts"}, "needs a gradient"),
        (log_gamma, {"method": "gibbs"}, "no method"),
        (log_gamma, {"sead": 1}, "no option"),
    ],
)
def test_a_mistake_gets_a_line(function, options, clue):
    with pytest.raises(bg.InputError, match=clue):
        bg.sample(function, [0.0, 0.0], **options)


def groups(centred=False, scale=1.0):
    y = np.random.default_rng(0).normal([-2, 0, 1, 3, 4], 1, (20, 5))
    with pm.Model(coords={"group": [*"abcde"]}) as model:
        sd = pm.LogNormal("sd", 0, scale)
        if centred:
            mean = pm.Normal("mean", 0, sd, dims="group")
        else:
            mean = pm.Deterministic("mean", sd * pm.Normal("z", dims="group"), dims="group")
        pm.Normal("y", mean, 1, observed=y)
    return model


def test_a_model_alone_gets_a_second_opinion(tmp_path):
    result = bg.run(groups(centred=True))
    assert result.status == "agree"
    assert list(result.fits) == ["nuts", "laplace", "pymc"]
    assert "checks the samplers, and not the model" in result.reason
    assert "checks the samplers" in result.verdicts["nuts"].reason
    assert "sd from the posterior's (sd)" in result.verdicts["laplace"].reason
    assert "shift from nuts" in result.save(tmp_path).read_text(encoding="utf-8")


def test_a_script_may_define_only_a_model(command):
    lines = [
        "import pymc as pm",
        "with pm.Model() as model:",
        "    pm.Poisson('k', pm.Gamma('rate', 2, 1), observed=[3, 5])",
    ]
    Path("only.py").write_text("\n".join(lines))
    assert command("run", "only.py").status == 0
    assert bg.compare(bg.fit("only.py", draws=6_000), {"rate": stats.gamma(10, scale=1 / 3)})
    assert command("compare", "only.py", "only.py").status == 0


def test_a_discrete_model_is_refused_with_the_way_forward():
    with pm.Model() as model:
        pm.Normal("y", pm.Bernoulli("z", 0.5), observed=1)
    with pytest.raises(bg.InputError, match="sum them out"):
        bg.run(model)


@pytest.mark.parametrize(("scale", "status"), [(1.0, "agree"), (0.6, "disagree")])
def test_two_models_show_whether_a_reparameterisation_changed_the_posterior(scale, status):
    verdict = bg.compare(groups(centred=True), groups(scale=scale))
    assert (verdict.status, verdict.unchecked) == (status, ("z",))


def test_an_overflow_that_cuts_off_the_draws_is_noticed():
    fit = bg.sample(lambda x: np.log(np.exp(x[0]) / (1 + np.exp(x[0]))) - ((x[0] - 700) / 50) ** 2 / 2, [600.0])
    assert "is NaN, or overflows" in fit.attrs["notices"]


@pytest.mark.parametrize(
    ("density", "sd"),
    [(lambda x: -((x[0] / 1e12) ** 2) / 2, 1e12), (lambda x: 0 if abs(x[0]) < 1 else -(10**9), 3**-0.5)],
)
def test_slice_sampling_finds_the_scale(density, sd):
    assert bg.sample(density, [0.0]).posterior["x"].std().item() == pytest.approx(sd, rel=0.06)


def test_a_fit_of_another_density_is_not_replaced(tmp_path):
    first, second = (bg.sample(lambda x, sd=sd: -x[:6] @ x[:6] - (x[6] / sd) ** 2, np.zeros(7)) for sd in (1, 9))
    bg.save(first, tmp_path / "fit.nc")
    with pytest.raises(bg.InputError):
        bg.save(second, tmp_path / "fit.nc")
