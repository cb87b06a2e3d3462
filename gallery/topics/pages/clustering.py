"""The page of `clustering`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from bayes_gallery.data.problems.clusters import Clusters
from bayes_gallery.data.wording import joined, plural
from bayes_gallery.inference.mixture import clustering, e_step
from bayes_gallery.inference.mixture import em as mixture_em
from bayes_gallery.inference.mixture.clustering import HARD, Step, last, start_at, steps
from bayes_gallery.inference.mixture.e_step import Mixture
from bayes_gallery.report import model_checks
from bayes_gallery.report.exhibits import GREY, INK, Exhibit, canvas, colour, exhibit, panels, slider
from bayes_gallery.study import Fit, Study
from bayes_gallery.topics.judges.clustering import accuracy
from bayes_gallery.topics.shared.clusters import clusters_panel

RESTARTS = 30
MOST_MEANS = 8  # in the figures that start with twice as many as were asked for


def panel(
    axes: Any, problem: Clusters, state: Mixture, responsibility: np.ndarray, outlined: bool, crossed: bool
) -> None:
    """`responsibility` is (row, component), for the rows that figures show."""
    values = problem.in_user_units({name: part[None] for name, part in e_step.as_values(state).items()})
    points, means = problem.observed[model_checks.some_rows(len(problem.points))], values["mean"][0]
    clusters_panel(axes, points, responsibility, values, problem.coords["feature"])
    for outline in axes.lines:
        outline.set_visible(outlined)
    if points.shape[1] > 1:
        axes.collections[0].set_sizes([8])
        if problem.spread[0] == problem.spread[1]:  # distance is as it looks only if the two axes share a scale
            middle, reach = (points.max(axis=0) + points.min(axis=0)) / 2, 0.6 * np.ptp(points, axis=0)[:2].max()
            axes.set(xlim=(middle[0] - reach, middle[0] + reach), ylim=(middle[1] - reach, middle[1] + reach))
            axes.set_aspect("equal")
    if crossed:
        height = means[:, 1] if points.shape[1] > 1 else np.zeros(len(means))
        axes.plot(means[:, 0], height, "X", color=INK, markeredgecolor="white", markersize=9, zorder=4)


def fit_panel(axes: Any, fit: Fit, title: str) -> None:
    problem: Clusters = fit.problem
    weight, mean, sd = (fit.estimate.values[name][0, 0] for name in ("weight", "mean", "sd"))
    responsibility = fit.estimate.details["responsibility"][model_checks.some_rows(len(problem.points))]
    state = clustering.axis_aligned(weight, mean, np.maximum(sd**2, mixture_em.COLLAPSED))
    panel(axes, problem, state, responsibility, fit.name.startswith("soft"), fit.name != "spectral")
    axes.set_title(title)


def step_panel(axes: Any, problem: Clusters, step: Step, title: str, hard: bool = False) -> None:
    panel(axes, problem, step.mixture, step.responsibility.T, outlined=not hard, crossed=True)
    axes.set_title(title)


def each_method(study: Study) -> Exhibit:
    figure, grid = panels(len(study.fits), lambda rows: 3.7 if len(study.fits) == 1 else 2.4 * rows)
    for axes, fit in zip(grid.flat, study.fits.values(), strict=False):
        fit_panel(axes, fit, fit.name)
    caption = "Colour is each point's share in each cluster. A cross is a mean, and a curve outlines its Gaussian."
    if (features := study.problem.points.shape[1]) > 2:
        caption += f" These are the first two of the {features} columns that were used."
    return exhibit("The clusters that each method finds", figure, caption)


def shapes(study: Study) -> Exhibit:
    figure, grid = canvas(2, 3, height=4.9)
    for row, key in zip(grid, ("cigars", "rings"), strict=True):
        for axes, fit in zip(row, study.examples[key].fits.values(), strict=True):
            fit_panel(axes, fit, f"{fit.name}: {accuracy(fit):.0%} right")
    caption = (
        "Two long clusters above, and two rings below. k-means and version 2 assume round clusters, and version 3"
        " learns a width along each axis. The spectral method follows chains of near neighbours. A cross is a mean."
    )
    return exhibit("Long clusters and rings", figure, caption)


def table(study: Study) -> Exhibit:
    first = study.problem.coords["feature"][:3]
    rows = [
        {"method": name, "cluster": k, "weight": fit.pooled("weight")[0, k]}
        | {f"{part} {column}": fit.pooled(part)[0, k, a] for part in ("mean", "sd") for a, column in enumerate(first)}
        for name, fit in study.fits.items()
        for k in range(min(study.problem.components, MOST_MEANS))
    ]
    caption = "k-means and the spectral method learn no weights or widths, so theirs are those of each cluster's rows."
    return exhibit("The clusters in numbers", pd.DataFrame(rows), caption)


def starts(problem: Clusters, x: np.ndarray, means: int, rng: np.random.Generator) -> Exhibit:
    runs = (steps(x, start_at(rng.choice(x.T, means, replace=False), 1.0), HARD, 0.0) for _ in range(RESTARTS))
    found = sorted({round(end.objective, 6): end for end in map(last, runs)}.values(), key=lambda end: -end.objective)
    shown = sorted({0, len(found) // 2, len(found) - 1})
    figure, grid = canvas(1, len(shown), height=2.6, squeeze=False)
    for axes, end in zip(grid.flat, (found[at] for at in shown), strict=True):
        step_panel(axes, problem, end, f"sum of squares {-2 * end.objective / problem.stiffness_unit:.4g}", hard=True)
    caption = (
        f"Hard k-means with {means} means, from {RESTARTS} random starts, stopped in {plural(len(found), 'place')}."
        f" Shown here, from best to worst: {joined(f'number {at + 1}' for at in shown)}. At each, no point is nearer to"
        " another cluster's mean."
    )
    return exhibit("Dependence on the start", figure, caption)


def distinct_means(state: Mixture) -> int:
    """Means within a twentieth of a width of each other count as one."""
    near = clustering.squared_distances(state.mean, state.mean) < (clustering.widths(state).min() / 20) ** 2
    return int(np.sum(~np.triu(near, 1).any(axis=0)))


def softened(x: np.ndarray, mean: np.ndarray, stiffnesses: np.ndarray) -> list[Step]:
    """Version 1 at each stiffness in turn, each started from the means of the last."""
    ends = []
    for stiffness in stiffnesses:
        ends.append(last(steps(x, start_at(mean, 1 / stiffness), 1, 1e-10, 600)))
        mean = ends[-1].mixture.mean
    return ends


def stiffness_slider(problem: Clusters, x: np.ndarray, means: int, rng: np.random.Generator) -> Exhibit:
    stiffnesses = np.geomspace(10 * problem.stiffness, 0.3 / np.linalg.eigvalsh(x @ x.T / x.shape[1])[-1], 37)
    ends = softened(x, rng.choice(x.T, means, replace=False), stiffnesses)
    shown = problem.stiffness_unit * stiffnesses
    paths = problem.centre[0] + problem.spread[0] * np.array([end.mixture.mean[:, 0] for end in ends])

    def picture(at: int) -> Any:
        figure, (left, right) = canvas(1, 2, height=3.3)
        step_panel(left, problem, ends[at], plural(distinct_means(ends[at].mixture), "distinct mean"))
        right.semilogx(shown, paths, linewidth=1.3)
        right.axvline(shown[at], color=GREY)
        right.set(xlabel="stiffness", ylabel=f"{problem.coords['feature'][0]} of each mean")
        return figure

    frames = ((f"{shown[at]:.3g}", picture(at)) for at in range(len(ends) - 1, -1, -6))
    caption = (
        f"Version 1 with {means} means, as the stiffness is lowered. Means merge once their width, 1 / √stiffness,"
        " exceeds the spread of the points that they share, so spare means fall onto others, and at last all onto one."
    )
    return slider("Means merge as the stiffness falls", "Stiffness", frames, caption, 3)


def collapse(stray: Study) -> Exhibit:
    problem, soft, bayesian = stray.problem, stray.fits["soft-2"], stray.fits["gibbs"]
    figure, grid = canvas(2, 2, height=5.6, height_ratios=(3, 2))
    fit_panel(grid[0, 0], soft, "soft-2, at its last step")
    draws = model_checks.some_draws(bayesian.estimate.values, 12)
    order = np.argsort(-draws["weight"], axis=1)
    draws = {name: part[np.arange(len(order))[:, None], order] for name, part in draws.items()}
    responsibility = e_step.responsibilities(problem.points, draws)
    drawn, limits = problem.in_user_units(draws), {"xlim": grid[0, 0].get_xlim(), "ylim": grid[0, 0].get_ylim()}
    clusters_panel(grid[0, 1], problem.observed, responsibility, drawn, problem.coords["feature"])
    grid[0, 1].set(title=f"the Bayesian mixture, {len(order)} draws", aspect="equal", **limits)
    narrowest = problem.spread[0] * soft.estimate.details["narrowest"]
    grid[1, 0].semilogy(narrowest, "o-", color=colour(soft), markersize=4)
    grid[1, 0].set(xlabel="iteration", ylabel="narrowest width (sd)")
    grid[1, 0].locator_params(axis="x", integer=True)
    width = np.sqrt(np.linalg.eigvalsh(bayesian.values["cov"][0, :400]).min(axis=(1, 2)))
    grid[1, 1].sharey(grid[1, 0])
    grid[1, 1].semilogy(width, ".", color=colour(bayesian), markersize=3)
    grid[1, 1].set_xlabel("draw")
    grid[1, 1].yaxis.get_major_locator().set_params(subs=(1, 3))
    caption = (
        "A cluster that takes one point for itself can shrink to no width, where the likelihood is infinite. On the"
        f" left the narrowest width goes from {narrowest[0]:.2g} to {narrowest[-1]:.2g}. One point says little about a"
        f" width, so on the right that follows the prior: its median over the draws is {np.median(width):.2g}."
    )
    return exhibit("A collapse, and its cure", figure, caption)


def answer(study: Study) -> str:
    if study.examples:
        cigars, rings = (study.examples[key].fits for key in ("cigars", "rings"))
        return (
            f"In two long clusters k-means places {accuracy(cigars['k-means']):.0%} of the points rightly, and soft"
            f" k-means version 3 places {accuracy(cigars['soft-3']):.0%}. In two rings k-means places"
            f" {accuracy(rings['k-means']):.0%}, and spectral clustering {accuracy(rings['spectral']):.0%}."
        )
    fit, problem = study.default, study.problem
    pairs = zip(fit.pooled("weight")[0, :8], fit.pooled("mean")[0, :8, 0], strict=True)
    groups = "; ".join(f"{share:.0%} near {centre:.4g}" for share, centre in pairs)
    return (
        f"With {plural(problem.components, 'cluster')}, {fit.name} divides the rows along"
        f" {problem.coords['feature'][0]} as {groups}."
    )


def figures(study: Study) -> Iterator[Exhibit]:
    problem, rng = study.problem, np.random.default_rng(study.default.seed)
    x = np.ascontiguousarray(problem.points[model_checks.some_rows(len(problem.points))].T)
    means = min(2 * problem.components, MOST_MEANS, x.shape[1])
    if study.examples:
        yield shapes(study)
    yield each_method(study)
    yield table(study)
    yield starts(problem, x, means, rng)
    yield stiffness_slider(problem, x, means, rng)
    if study.examples:
        yield collapse(study.examples["stray"])
