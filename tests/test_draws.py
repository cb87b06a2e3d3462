"""Reading other programs' draws. test_compare.py has the formats side by side."""

import warnings

import arviz as az
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

import bayes_gallery as bg
from bayes_gallery.data.readers.draws import read_draws

HMC = "lp__,accept_stat__,stepsize__,divergent__"


def read(source):
    return read_draws(source, "A")


def table(**arrays):
    chain, draw = np.indices(next(iter(arrays.values())).shape).reshape(2, -1)
    return pd.DataFrame({"chain": chain, "draw": draw} | {name: array.ravel() for name, array in arrays.items()})


def stan(path, header, rows=6, **settings):
    """A file in which every number of row i is i."""
    lines = [f"#   {name} = {value} (Default)" for name, value in settings.items()]
    path.write_text("\n".join([*lines, header, *(",".join([str(i)] * len(header.split(","))) for i in range(rows))]))
    return path


def test_a_bare_array_is_one_variable(rng, tmp_path):
    x = rng.standard_normal((4, 2_500, 2))
    np.save(tmp_path / "x.npy", x)
    for source in (x, list(x), x.tolist(), tmp_path / "x.npy"):
        np.testing.assert_array_equal(read(source).values["x"], x)
    assert read(x[0, :, 0]).values["x"].shape == (1, 2_500)
    assert bg.compare(x, 0.3 + rng.standard_normal(x.shape)).status == "disagree"


@pytest.mark.parametrize(("name", "version"), [("fit.zarr", 3), ("fit", 2)])
def test_a_zarr_store(name, version, rng, tmp_path):
    x, diverging = rng.standard_normal((2, 5, 2)), np.eye(2, 5, dtype=bool)
    tree = az.from_dict({"posterior": {"x": x}, "sample_stats": {"diverging": diverging}}, dims={"x": ["k"]})
    tree.to_zarr(tmp_path / name, zarr_format=version, consolidated=False)
    draws = read(tmp_path / name)
    np.testing.assert_array_equal(draws.values["x"], x)
    assert (draws.dims, draws.divergences) == ({"x": ("k",)}, 2)
    (tmp_path / name / "posterior/x" / {3: "zarr.json", 2: ".zarray"}[version]).write_text("{")
    with pytest.raises(bg.InputError, match="damaged"):
        read(tmp_path / name)


def test_a_repeated_dimension_is_matched_by_its_labels_on_both_axes(rng, tmp_path):
    def tree(order):
        cov = np.array([[0, 3], [6, 9]]) + rng.standard_normal((4, 2_500, 2, 2))
        with warnings.catch_warnings(action="ignore"):
            variables = {"cov": (("chain", "draw", "k", "k"), cov[..., order, :][..., order])}
            made = xr.DataTree.from_dict({"posterior": xr.Dataset(variables, {"k": np.array(["a", "b"])[order]})})
            made.to_netcdf(tmp_path / "cov.nc", engine="h5netcdf")
        return made

    first, _ = tree([0, 1]), tree([1, 0])
    with warnings.catch_warnings(action="error", category=UserWarning):
        verdict = bg.compare(first, tmp_path / "cov.nc")
    assert verdict.status == "agree"
    assert "cov[a, b]" in set(verdict.table["quantity"])


def test_turings_statistics_are_not_parameters(rng, tmp_path):
    x = rng.standard_normal((2, 5))
    frame = table(**{"β[1]": x, "β[2]": x, "lp": x, "step_size": x}).rename(columns={"draw": "iteration"})
    assert set(read(frame).values) == {"β", "lp", "step_size"}
    frame.assign(is_accept="true", numerical_error=["", "true", *["false"] * 8]).to_csv(tmp_path / "turing.csv")
    draws = read(tmp_path / "turing.csv")
    assert (set(draws.values), draws.divergences) == ({"β"}, 1)
    assert "'step_size'" in draws.notes[0]


SAVED = {"num_warmup": 4, "save_warmup": "true"}


@pytest.mark.parametrize(
    ("header", "settings", "first", "approximate"),
    [
        (f"{HMC},mu", {"method": "sample", **SAVED}, 4, False),
        (f"{HMC},mu", {"method": "sample", **SAVED, "thin": 3}, 2, False),
        (f"{HMC},mu", {"method": "sample", **SAVED, "save_warmup": "false"}, 0, False),
        ("lp__,accept_stat__,mu", {"method": "sample", **SAVED, "algorithm": "fixed_param"}, 0, False),
        ("lp__,accept_stat__,mu", {"method": "sample", **SAVED, "algorithm": "hmc"}, 0, False),
        ("lp__,log_p__,log_g__,mu", {"method": "variational", "algorithm": "meanfield"}, 1, True),
        ("log_p__,log_q__,mu", {"method": "laplace"}, 0, True),
        ("mu,log_p,log_q", {"method": "laplace"}, 0, True),
        ("lp_approx__,lp__,path__,mu", {"method": "pathfinder"}, 0, True),
        ("mu", {"method": "generate_quantities"}, 0, False),
    ],
)
def test_each_of_cmdstans_methods_keeps_only_its_draws(header, settings, first, approximate, tmp_path):
    for source in (stan(tmp_path / "out.csv", header, **settings), tmp_path):
        draws = read(source)
        assert {name: array.tolist() for name, array in draws.values.items()} == {"mu": [list(range(first, 6))]}
        assert draws.approximate == approximate == ("approximation" in " ".join(draws.notes))


@pytest.mark.parametrize(
    ("header", "method", "what"),
    [
        ("lp__,mu", "optimize", "an optimiser's result"),
        (f"{HMC},mu,p_mu,g_mu", "sample", "diagnostic file"),
        ("# iter,time_in_seconds,ELBO", "variational", "diagnostic file"),
        ("lp__,g_mu", "log_prob", "log densities"),
    ],
)
def test_cmdstans_other_files_are_refused_alone_and_skipped_in_a_folder(header, method, what, tmp_path):
    other = stan(tmp_path / "a.csv", header, method=method)
    for source in (other, tmp_path):
        with pytest.raises(bg.InputError, match=what):
            read(source)
    stan(tmp_path / "b.csv", f"{HMC},mu,p_mu", method="sample")
    draws = read(tmp_path)
    assert (set(draws.values), draws.values["mu"].shape) == ({"mu", "p_mu"}, (1, 6))
    assert what in draws.notes[0]


def test_a_folder_holds_one_run(tmp_path):
    for name in ("out.csv", "out_path_1.csv"):
        stan(tmp_path / name, "lp_approx__,lp__,mu", method="pathfinder")
    assert read(tmp_path).values["mu"].shape == (1, 6)
    stan(tmp_path / "nuts.csv", f"{HMC},mu", method="sample")
    with pytest.raises(bg.InputError, match=r"from the method sample and out\.csv from pathfinder"):
        read(tmp_path)


def test_our_own_approximation_says_what_it_is():
    assert read(bg.fit("poisson", method="laplace", draws=10)).approximate


@pytest.mark.parametrize("labels", [[3, 1, 2], ["3", "1", "2"]])
def test_the_numbers_in_stans_names_reorder_nothing(labels, rng):
    ours, theirs = 5 * np.arange(3) + rng.standard_normal((2, 4, 2_500, 3))
    frame = table(**{f"b.{i + 1}": ours[..., i] for i in range(3)})
    tree = az.from_dict({"posterior": {"b": theirs}}, dims={"b": ["group"]}, coords={"group": labels})
    assert bg.compare(tree, frame).status == "agree"
    verdict = bg.compare(frame, tree)
    assert verdict.status == "agree"
    assert {"b[1]", "b[3]"} <= set(verdict.table["quantity"])


def test_weights_are_read_from_every_format(rng, tmp_path):
    x, log_weight = rng.standard_normal((2, 2, 5))
    log_weight[1, 2] = -np.inf
    both, groups = (
        {"x": x, "log_weight": log_weight},
        {"posterior": {"x": x}, "sample_stats": {"log_weight": log_weight}},
    )
    np.savez(tmp_path / "a.npz", **both)
    table(**both).sample(frac=1, random_state=0).sort_values("chain").to_csv(tmp_path / "wide.csv")
    table(**both).rename(columns={"log_weight": ".log_weight"}).to_csv(tmp_path / "r.csv", sep=";", decimal=",")
    table(**both).melt(["chain", "draw"]).to_csv(tmp_path / "long.csv")
    table(**both, y=x).melt(["chain", "draw", "log_weight"]).to_csv(tmp_path / "beside.csv")
    turned = az.from_dict({"posterior": both}).posterior.to_dataset().transpose("draw", "chain")
    for source in (both, groups, az.from_dict(groups), turned, table(**both), *tmp_path.iterdir()):
        draws = read(source)
        np.testing.assert_array_equal(draws.log_weight, log_weight)
        assert set(draws.values) - {"y"} == set(draws.dims) - {"y"} == {"x"}
    assert read({"x": x}).log_weight is None


X = np.ones((2, 3))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"x": X, "log_weight": X.ravel()}, r"shape \(6,\).*\(2, 3\)"),
        ({"x": X, "log_weight": X[..., None] * [1, 2]}, "reserved"),
        (xr.Dataset({"x": (("chain", "draw"), X), "log_weight": ("draw", X[0])}), r"shape \(3,\)"),
        ({"x": X, "log_weight": X * [0, np.nan, 0]}, r"NaN in 2 draws, first at \[0, 1\]"),
        ({"x": X, "log_weight": X * np.inf}, r"\+inf"),
        ({"x": X, "log_weight": X * -np.inf}, "no draw has any weight"),
        ({"log_weight": X}, "no draws"),
        (table(x=X).assign(log_weight="heavy"), "'heavy' is not a number"),
        (table(x=X, y=X).melt(["chain", "draw"]).assign(log_weight=range(12)), "same for all the variables"),
        ({"posterior": {"x": X, "log_weight": X}, "sample_stats": {"log_weight": X}}, "both"),
        ({"x": stats.norm(), "y": X}, "mixes"),
        ({"x": stats.gamma}, "give its parameters"),
        ({"x": stats.Normal}, "give its parameters"),
        ({"x": stats.gamma(-1)}, "cannot draw"),
        ({"x": stats.Normal(sigma=-1)}, "cannot draw|check its parameters"),
        ({"x": stats.dirichlet_multinomial([1, 2], 3)}, "cannot draw"),
        ({"log_weight": stats.norm()}, "reserved"),
        (table(**{"b.1": X, "b[1]": X}), "same entry"),
        ("absent.zarr", "no such folder"),
        (3, "must be a path"),
    ],
)
def test_bad_input_is_named_in_one_line(source, message):
    with pytest.raises(bg.InputError, match=message) as caught:
        read(source)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("distribution", "mean"),
    [
        (stats.gamma(3), 3),
        (stats.norm([[0], [5]], [1, 2, 3]), [[0, 0, 0], [5, 5, 5]]),
        (stats.poisson([1, 4]), [1, 4]),
        (stats.rv_discrete(values=([0, 4], [0.75, 0.25])), 1),
        (stats.multivariate_normal([1, 2]), [1, 2]),
        (stats.multivariate_normal([1]), 1),
        (stats.dirichlet([1, 3]), [0.25, 0.75]),
        (stats.wishart(3, np.eye(2)), 3 * np.eye(2)),
        (stats.multinomial([4, 8], [0.25, 0.75]), [[1, 3], [2, 6]]),
        (stats.normal_inverse_gamma(mu=2, a=6, b=5), [2, 1]),
        (stats.Normal(mu=[0, 5]), [0, 5]),
        (stats.Binomial(n=4, p=0.25), 1),
        (stats.Mixture([stats.Normal(), stats.Normal(mu=4)]), 2),
    ],
)
def test_a_distribution_gives_independent_draws_of_any_length(distribution, mean):
    draws = read({"x": distribution})
    drawn, again = (draws.exact["x"](np.random.default_rng(1), (2, 400)) for _ in range(2))
    np.testing.assert_array_equal(drawn, again)
    assert drawn.shape == (2, 400, *np.shape(mean))
    assert draws.exact["x"](np.random.default_rng(1), (1, 1)).shape == (1, 1, *np.shape(mean))
    assert (draws.values["x"].shape[2:], len(draws.dims["x"])) == (np.shape(mean), np.ndim(mean))
    assert np.all(np.abs(drawn.mean(axis=(0, 1)) - mean) < 4.5 * drawn.std(axis=(0, 1)) / np.sqrt(800))


def test_single_precision_is_kept(rng, tmp_path):
    x = rng.standard_normal((2, 5), dtype=np.float32)
    frame = table(**{"x[0]": x, "x[1]": x})
    frame.to_parquet(tmp_path / "x.parquet")
    tables = frame, frame.melt(["chain", "draw"]), frame.astype({"x[0]": "Float32"}), tmp_path / "x.parquet"
    for source in (x, {"x": np.ma.masked_less(x, 0)}, az.from_dict({"posterior": {"x": x}}), *tables):
        draws = read(source)
        assert draws.values["x"].dtype == np.float32
