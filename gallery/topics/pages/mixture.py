"""The page of `mixture`."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bayes_gallery.data.problem import Values
from bayes_gallery.data.problems.points import Points
from bayes_gallery.data.wording import plural
from bayes_gallery.inference.mixture import e_step
from bayes_gallery.inference.mixture import em as mixture_em
from bayes_gallery.inference.mixture import starts as mixture_starts
from bayes_gallery.report import model_checks
from bayes_gallery.report.estimates import digits
from bayes_gallery.report.exhibits import PALETTE, Exhibit, canvas, exhibit, legend, panels, slider
from bayes_gallery.study import Study
from bayes_gallery.topics.shared import mixture_generative as generative
from bayes_gallery.topics.shared.clusters import clusters_panel, most_telling, shades

UNITS = {"eruptions": "length of eruption (minutes)", "waiting": "wait until the next (minutes)"}
TOO_NARROW = 100  # the data's range over a component's sd


def pointwise(problem: Points, values: Values) -> np.ndarray:
    points = problem.points[model_checks.some_rows(len(problem.points))]
    return e_step.pointwise_log_likelihood(points, model_checks.some_draws(values)) - np.log(problem.spread).sum()


def shown_features(study: Study, most: int) -> np.ndarray:
    """The columns in which the components differ most, in the table's order."""
    return np.sort(most_telling(_median(study))[:most])


def _median(study: Study) -> Values:
    return {name: np.median(array, axis=0) for name, array in model_checks.some_draws(study.default.aligned).items()}


def checks(study: Study) -> Iterator[Exhibit]:
    problem, draws, rng = study.problem, model_checks.some_draws(study.default.values, 200), np.random.default_rng(0)
    rows = problem.observed[chosen := model_checks.some_rows(len(problem.points))]
    observed = {problem.coords["feature"][a]: rows[:, a] for a in shown_features(study, 3)}

    def replicate(name: str) -> np.ndarray:
        a = problem.coords["feature"].index(name)
        labels = np.array([rng.choice(problem.components, observed[name].size, p=weight) for weight in draws["weight"]])
        mean, variance = (
            np.take_along_axis(part, labels, 1) for part in (draws["mean"][..., a], draws["cov"][..., a, a])
        )
        return np.asarray(rng.normal(mean, np.sqrt(variance)))

    yield model_checks.predictive_exhibit(observed, replicate)
    log_likelihood, draws = partial(generative.log_likelihood, problem), model_checks.some_draws(study.default.aligned)
    tried = model_checks.with_suspects(log_likelihood, draws, chosen, len(problem.points))

    def describe(at: int) -> str:
        cells = dict(zip(problem.coords["feature"], problem.observed[tried[at]], strict=True))
        return f"{problem.row_names[tried[at]]}: {model_checks.in_words(cells)}"

    yield from model_checks.loo_exhibits(
        log_likelihood(draws, tried), len(problem.points), "row", describe, chosen.size
    )


def answer(study: Study) -> str:
    weight, mean = (study.default.pooled(name).mean(axis=0) for name in ("weight", "mean"))
    if study.problem.featured and mean.shape[1] == 2:
        return (
            f"Fitted with two Gaussians, {weight[0]:.0%} of eruptions last about {mean[0, 0]:.1f} minutes, before a"
            f" wait of {mean[0, 1]:.0f}, and {weight[1]:.0%} last {mean[1, 0]:.1f} minutes, with a wait of"
            f" {mean[1, 1]:.0f}."
        )
    (a,) = shown_features(study, 1)
    sd = np.sqrt(np.median(study.default.pooled("cov")[:, :, a, a], axis=0))
    groups = "; ".join(
        f"{weight[k]:.0%} near {digits(mean[k, a], sd[k] / 10)} (sd {digits(sd[k], sd[k] / 10)})"
        for k in np.argsort(mean[:, a])[:8]
    )
    if len(weight) == 1:
        return f"With one component, {study.problem.coords['feature'][a]} is {groups.partition(' ')[2]}."
    differ = "the groups differ most in" if min(mean.shape) > 1 else "the rows divide along"
    return f"With {plural(weight.size, 'component')}, {differ} {study.problem.coords['feature'][a]}: {groups}."


def _names(problem: Points) -> list[str]:
    return [UNITS.get(name, name) if problem.credit else name for name in problem.coords["feature"]]


def _panel(axes: Any, problem: Points, values: Values, rows: np.ndarray, columns: np.ndarray) -> None:
    drawn, names = problem.in_user_units(values), [_names(problem)[a] for a in columns]
    drawn |= {"mean": drawn["mean"][..., columns], "cov": drawn["cov"][..., columns[:, None], columns]}
    responsibility = e_step.responsibilities(problem.points[rows], values)
    clusters_panel(axes, problem.observed[rows][:, columns], responsibility, drawn, names)


def close_ups(study: Study, rows: np.ndarray, columns: np.ndarray) -> Iterator[Exhibit]:
    """A panel around each component, if some are too narrow to be seen on the whole data's scale."""
    problem, median = study.problem, _median(study)
    points, sd = problem.points[rows][:, columns], np.sqrt(median["cov"][:, columns, columns])
    near = (np.abs(points - median["mean"][:, None, columns]) < 4 * sd[:, None]).all(axis=2)
    seen = [k for k, inside in enumerate(near) if inside.any() and np.ptp(points[inside], axis=0).all()][:6]
    if not (np.ptp(points, axis=0) > TOO_NARROW * sd[seen]).any():
        return
    figure, grid = panels(len(seen), lambda count: 2.5 * count)
    for axes, k in zip(grid.flat, seen, strict=False):
        draws = model_checks.some_draws(study.default.aligned, 20)
        draws["weight"] = draws["weight"] / near[k].mean()  # a density among the rows that are shown
        _panel(axes, problem, draws, rows[near[k]], columns)
        axes.set_title(f"component {k}")
        if columns.size == 1:
            axes.set_ylim(0, 0.6 * draws["weight"][:, k].mean() / (sd[k, 0] * problem.spread[0]))
    yield exhibit("Each component close up", figure, "The rows within four sds of each component, on its own scale.")


def _picture(study: Study, values: Values) -> Any:
    problem, (figure, axes) = study.problem, canvas()
    _panel(axes, problem, values, model_checks.some_rows(len(problem.points)), shown_features(study, 2))
    if problem.components <= len(PALETTE):
        for k, shade in enumerate(shades(problem.components)):
            axes.plot([], [], color=shade, label=f"component {k}")
        legend(axes)
    return figure


def soft_assignments(study: Study) -> Iterator[Exhibit]:
    problem = study.problem
    caption = (
        "Each point is coloured by its chance of belonging to each component. Each curve is one component in one draw;"
        " an ellipse holds 95% of it."
    )
    if (count := problem.centre.size) > 2:
        caption += f" Of the {count} columns, these are the two in which the components differ most."
    yield exhibit("Soft assignments", _picture(study, model_checks.some_draws(study.default.aligned, 20)), caption)
    yield from close_ups(study, model_checks.some_rows(len(problem.points)), shown_features(study, 2))


def clusters_by_columns(study: Study) -> Iterator[Exhibit]:
    fit, names = study.default, study.problem.coords["feature"]
    mean, sd = fit.pooled("mean"), np.sqrt(np.median(np.diagonal(fit.pooled("cov"), axis1=2, axis2=3), axis=0))
    shares = np.quantile(fit.pooled("weight"), [0.025, 0.975], axis=0)
    table = {"": ["share of the rows", *(names[a] for a in most_telling(_median(study)))]}
    for k, share in enumerate(fit.pooled("weight").mean(axis=0)):
        cells = [
            f"{digits(mean[:, k, a].mean(), sd[k, a] / 10)} ({digits(sd[k, a], sd[k, a] / 10)})"
            for a in most_telling(_median(study))
        ]
        table[f"component {k}"] = [f"{share:.0%} ({shares[0, k]:.0%} to {shares[1, k]:.0%})", *cells]
    caption = "Each share has its 95% interval, and each column a component's mean (and sd)."
    caption += " The columns that separate the components most come first."
    yield exhibit("The clusters, by columns", pd.DataFrame(table), caption)
    yield from soft_assignments(study)


def figures(study: Study) -> Iterator[Exhibit]:
    problem, fit, (telling,) = study.problem, study.default, shown_features(study, 1)
    rows, names = model_checks.some_rows(len(problem.points)), _names(problem)
    if problem.featured:
        yield from soft_assignments(study)

    x = np.ascontiguousarray(problem.points[rows].T)
    start = mixture_starts.scattered_start(x, problem, np.random.default_rng(fit.seed))
    start = start._replace(mean=0.3 * start.mean, chol=np.tile(0.6 * np.eye(len(x)), (problem.components, 1, 1)))
    path = list(mixture_em.em_steps(x, start, 1e-6, 200, mixture_em.COLLAPSED))
    shown = sorted({0, *np.geomspace(1, len(path) - 1, 9).round().astype(int)})
    frames = (
        (step, _picture(study, {name: part[None] for name, part in e_step.as_values(path[step][1]).items()}))
        for step in shown
    )
    caption = "From a deliberately vague start, each iteration reassigns the points and then refits the components."
    fitted = e_step.pointwise_log_likelihood(x.T, model_checks.some_draws(fit.aligned, 20)).sum(axis=1)
    if path[-1][0] < fitted.min():
        caption += " This start ends on a lower peak than the fit above, which is why the fit searches for its start."
    yield slider("EM, step by step", "Iteration", frames, caption, -1)

    sampled = [each for each in (fit, study.fits.get("pymc")) if each and each.shape[1] > 1]
    if problem.components > 1 and sampled:
        figure, pair = canvas(1, 2, height=3.1, sharey=True)
        for axes, relabelled in zip(pair, (False, True), strict=True):
            runs = [each.values if relabelled else problem.in_user_units(each.estimate.values) for each in sampled]
            chains = [chain[:: max(1, len(chain) // 60), :, telling][:60] for run in runs for chain in run["mean"][:4]]
            axes.set_prop_cycle(color=shades(problem.components))
            for number, chain in enumerate(chains):
                axes.plot(number + np.linspace(0.55, 1.45, len(chain)), chain, linewidth=0.9)
            axes.set(
                title="relabelled" if relabelled else "as drawn",
                xticks=range(1, len(chains) + 1),
                xlabel=f"chain ({', then '.join(each.name for each in sampled)})",
            )
        pair[0].set_ylabel(f"mean {names[telling]}")
        caption = "Colour is the component's number. As drawn, each chain numbers the components as it found them."
        yield exhibit("Label switching", figure, caption)
