"""A mixture says that each point came from one of a few Gaussians, without saying which. If we knew the assignments,
the Gaussians would be easy to fit; if we knew the Gaussians, the assignments would be easy to guess. EM and Gibbs
sampling both take turns between the two, EM with best guesses and Gibbs with random draws. PyMC sums the assignments
out.

The components' numbers mean nothing: swap two and the fit is the same. So chains can agree on everything but the
labels, and an average over them is nonsense until each draw has been relabelled to match a common pivot.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayes_gallery import checking
from bayes_gallery.agreement.approximations import judge_mixture_beside_pymc
from bayes_gallery.agreement.promises import optimum
from bayes_gallery.agreement.relabel import Labels
from bayes_gallery.data import columns as cells
from bayes_gallery.data import observations
from bayes_gallery.data.errors import joined, plural
from bayes_gallery.data.points import Points, read_points
from bayes_gallery.data.problem import Values
from bayes_gallery.data.tables import read_table
from bayes_gallery.inference import mixture, mixture_em, mixture_gibbs, mixture_variational
from bayes_gallery.report.exhibits import Exhibit, canvas, exhibit, slider
from bayes_gallery.result import Study
from bayes_gallery.topic import Length, Method, Promise, Ranged, Topic, from_models
from bayes_gallery.topics._clusters import clusters_panel, shades

QUESTION = "Does Old Faithful have two kinds of eruption?"
UNITS = {"eruptions": "length of eruption (minutes)", "waiting": "wait until the next (minutes)"}


def load(data: Any = None, columns: Any = None, components: int | str = 2, decimal: str | None = None) -> Points:
    """
    data: a table; the default is Old Faithful
    columns: the columns to cluster, such as 'height,weight'; the default is every numeric one
    components: how many, or a range such as 1-6 to rank by leave-one-out likelihood
    decimal: '.' or ',', where the file leaves it in doubt
    """
    problem = read_points("faithful" if data is None else data, columns, components, decimal)
    question = f"What groups are there in {joined(problem.coords['feature'], 4)}?"
    return replace(problem, question=QUESTION if data is None and components == 2 else question)


def features(values: Values) -> np.ndarray:
    """Components are told apart by where they lie, and then by their widths and weights."""
    sd = np.sqrt(np.diagonal(values["cov"], axis1=-2, axis2=-1))
    return np.concatenate(
        [np.arcsinh(values["mean"]), 0.25 * np.log(sd), 2 * np.sqrt(values["weight"])[..., None]], axis=-1
    )


def compared(problem: Points, values: Values) -> Values:
    """Each free number once: a lone weight is always 1, and a covariance is symmetric."""
    reported, names = problem.in_user_units(values), problem.coords["feature"]
    cov = reported.pop("cov")
    if problem.components == 1:
        del reported["weight"]
    pairs = zip(*np.tril_indices(len(names)), strict=True)
    return reported | {
        f"cov[{k}, {names[a]}, {names[b]}]": cov[:, :, k, a, b] for a, b in pairs for k in range(problem.components)
    }


def notices(problem: Points, values: Values) -> Iterator[str]:
    points = problem.points[checking.some_rows(len(problem.points))]
    responsibility = mixture.responsibilities(points, checking.some_draws(values, 50))
    for k, share in enumerate(responsibility.mean(axis=0)):
        members = points[responsibility.argmax(axis=1) == k]
        if share * len(problem.points) < 1.5:
            yield f"Component {k} is empty, or nearly so: it shows the prior. Try fewer components."
        elif len(members) > 1 and (np.ptp(members, axis=0) == 0).any():
            yield f"Component {k} has collapsed onto repeated values: the prior, not the data, sets its width."


def predict(
    posterior: xr.Dataset, recipe: dict[str, Any], data: Any, interval: float, decimal: str | None
) -> pd.DataFrame:
    """Each component's responsibility for each row, averaged over 200 draws."""
    table = read_table(data, recipe["columns"], decimal)
    frame = pd.DataFrame({name: cells.numbers(table, name) for name in recipe["columns"]})
    complete = frame.dropna()
    draws = checking.some_draws({name: posterior[name].values for name in ("weight", "mean", "cov")}, 200)
    names = [f"component_{k}" for k in posterior["component"].values]
    results = pd.DataFrame(mixture.responsibilities(complete.to_numpy(), draws), complete.index, names).reindex(
        frame.index
    )
    reason = (frame.isna().idxmax(axis=1) + " is missing").where(frame.isna().any(axis=1), "")
    return observations.labelled(table, results.assign(not_scored=reason))


def pointwise(problem: Points, values: Values) -> np.ndarray:
    points = problem.points[checking.some_rows(len(problem.points))]
    return mixture.pointwise_log_likelihood(points, checking.some_draws(values)) - np.log(problem.spread).sum()


def leave_one_out(problem: Points, sample: Callable[[Points], Values]) -> tuple[np.ndarray, np.ndarray]:
    elpd, _ = checking.leave_one_out(pointwise(problem, sample(problem)))
    return elpd, np.ones(elpd.size)


def checks(study: Study) -> Iterator[Exhibit]:
    problem, draws, rng = study.problem, checking.some_draws(study.default.values, 200), np.random.default_rng(0)
    observed = dict(
        zip(problem.coords["feature"][:3], problem.observed[checking.some_rows(len(problem.points))].T, strict=False)
    )

    def replicate(name: str) -> np.ndarray:
        a = problem.coords["feature"].index(name)
        chosen = np.array([rng.choice(problem.components, observed[name].size, p=weight) for weight in draws["weight"]])
        mean, variance = (
            np.take_along_axis(part, chosen, 1) for part in (draws["mean"][..., a], draws["cov"][..., a, a])
        )
        return np.asarray(rng.normal(mean, np.sqrt(variance)))

    yield checking.predictive_exhibit(observed, replicate)
    yield checking.loo_exhibit(pointwise(problem, study.default.aligned), len(problem.points))


def answer(study: Study) -> str:
    weight, mean = (study.default.pooled(name).mean(axis=0) for name in ("weight", "mean"))
    if study.problem.question == QUESTION and mean.shape[1] == 2:
        return (
            f"Two Gaussians tell them apart: {weight[0]:.0%} last about {mean[0, 0]:.1f} minutes and are followed by a"
            f" wait of {mean[0, 1]:.0f}, and {weight[1]:.0%} last {mean[1, 0]:.1f} minutes, with a wait of"
            f" {mean[1, 1]:.0f}."
        )
    groups = "; ".join(f"{share:.0%} near {centre:.4g}" for share, centre in zip(weight[:8], mean[:, 0], strict=False))
    return (
        f"With {plural(weight.size, 'component')}, the rows divide along {study.problem.coords['feature'][0]} as"
        f" {groups}."
    )


def figures(study: Study) -> Iterator[Exhibit]:
    problem, fit = study.problem, study.default
    rows = checking.some_rows(len(problem.points))
    names = [UNITS.get(name, name) if problem.credit else name for name in problem.coords["feature"]]

    def picture(values: Values) -> Any:
        figure, axes = canvas()
        responsibility = mixture.responsibilities(problem.points[rows], values)
        clusters_panel(axes, problem.observed[rows], responsibility, problem.in_user_units(values), names)
        return figure

    caption = (
        "Each point is coloured by its chance of belonging to each component. Each curve is one component in one draw;"
        " an ellipse holds 95% of it."
    )
    yield exhibit("Soft assignments", picture(checking.some_draws(fit.aligned, 20)), caption)

    x = np.ascontiguousarray(problem.points[rows].T)
    start = mixture_em.scattered_start(x, problem, np.random.default_rng(fit.seed))
    start = start._replace(mean=0.3 * start.mean, chol=np.tile(0.6 * np.eye(len(x)), (problem.components, 1, 1)))
    path = list(mixture_em.em_steps(x, start, 1e-6, 200, mixture.prior_of(problem)))
    shown = sorted({0, *np.geomspace(1, len(path) - 1, 9).round().astype(int)})
    frames = (
        (step, picture({name: part[None] for name, part in mixture.as_values(path[step][1]).items()})) for step in shown
    )
    caption = (
        "From a deliberately vague start, each iteration reassigns the points and then refits the components to them."
    )
    yield slider("EM, step by step", "Iteration", frames, caption)

    sampled = [each for each in (fit, study.fits.get("pymc")) if each and each.shape[1] > 1]
    if problem.components > 1 and sampled:
        figure, pair = canvas(1, 2, height=3.1, sharey=True)
        for axes, relabelled in zip(pair, (False, True), strict=True):
            runs = [each.values if relabelled else problem.in_user_units(each.estimate.values) for each in sampled]
            chains = [chain[:: max(1, len(chain) // 60), :, 0][:60] for run in runs for chain in run["mean"][:4]]
            axes.set_prop_cycle(color=shades(problem.components))
            for number, chain in enumerate(chains):
                axes.plot(number + np.linspace(0.55, 1.45, len(chain)), chain, linewidth=0.9)
            axes.set(
                title="relabelled" if relabelled else "as drawn",
                xticks=range(1, len(chains) + 1),
                xlabel=f"chain ({', then '.join(each.name for each in sampled)})",
            )
        pair[0].set_ylabel(f"mean {names[0]}")
        caption = (
            "Colour is the component's number. As drawn, each chain numbers the components as it happened to find them."
        )
        yield exhibit("Label switching", figure, caption)


def too_large(problem: Points) -> str:
    if problem.work <= 300_000:
        return ""
    rows = int(300_000 / problem.work * len(problem.points))
    return (
        "this mixture is too large for PyMC to check in reasonable time; use `fit` for the answer, and `run` on a"
        f" sample of up to {rows:,} rows for a verdict"
    )


topic = Topic(
    name="mixture",
    title="Gaussian mixture",
    question=QUESTION,
    order=3,
    story=__doc__,
    mathematics=[
        (
            r"z_i \sim \mathrm{Categorical}(\boldsymbol{\pi}) \qquad \mathbf{x}_i \sim"
            r" \mathrm{Normal}(\boldsymbol{\mu}_{z_i},\ \Sigma_{z_i})"
        ),
        r"\boldsymbol{\pi} \sim \mathrm{Dirichlet}(1) \qquad \Sigma_k^{-1} \sim \mathrm{Wishart}(\nu,\ \Psi^{-1})",
        r"\boldsymbol{\mu}_k \sim \mathrm{Normal}(\bar{\mathbf{x}},\ \Sigma_k / \kappa)",
    ],
    load=load,
    model=from_models("mixture"),
    methods={
        "gibbs": Method(mixture_gibbs.gibbs, "Gibbs sampling with full covariances"),
        "em": Method(mixture_em.em, "expectation maximisation", optimum(mixture.log_likelihood)),
        "variational": Method(
            mixture_variational.cavi,
            "variational Bayes",
            Promise("approximate", judge_mixture_beside_pymc),
            on_request=True,
        ),
    },
    steps=[mixture_gibbs.gibbs_sweep, mixture.component_conditional, mixture_gibbs.draw_parameters],
    log_likelihood=mixture.log_likelihood,
    labels=Labels("component", features),
    compared=compared,
    length=lambda problem: Length(4_000 if problem.work <= 1e6 else 500),
    too_large=too_large,
    answer=answer,
    figures=figures,
    checks=checks,
    notices=notices,
    predict=predict,
    ranged=Ranged("components", leave_one_out, "leave-one-out likelihood"),
    for_calibration=lambda: replace(whole := load(), points=whole.points[:12], strength=0.5),
)

if __name__ == "__main__":
    from bayes_gallery.cli import run_topic

    run_topic(topic.name)
