"""The page of any regression with group terms."""

from collections.abc import Iterator

import numpy as np

from bayes_gallery.report import model_checks
from bayes_gallery.report.exhibits import GREY, INK, PALETTE, Exhibit, canvas, colour, exhibit, legend, panels, wrapped
from bayes_gallery.study import Study
from bayes_gallery.topics.shared.regression import predictors

MOST_GROUPS, MOST_NAMED, MOST_PANELS = 300, 40, 4


def figures(study: Study) -> Iterator[Exhibit]:
    problem = study.problem
    if problem.family.is_gaussian and [each.terms for each in problem.groupings[:1]] == [["Intercept"]]:
        yield pooling(study)
    if problem.groupings:
        yield effects_in_order(study)


def effects_in_order(study: Study) -> Exhibit:
    problem = study.problem
    effects = problem.effects_in(model_checks.some_draws({"effect": study.default.values["effect"]})["effect"])
    shown = [
        (g, j, effect[..., j])
        for g, effect in zip(problem.groupings, effects, strict=True)
        for j in range(len(g.terms))
    ]
    shown = shown[:MOST_PANELS]
    height = max(3.4, *(0.6 + 0.16 * len(g.levels) * (len(g.levels) <= MOST_NAMED) for g, _, _ in shown))
    figure, grid = panels(len(shown), lambda rows: 0.4 + height * rows, most_columns=2)
    for axes, (grouping, j, draws) in zip(grid.flat, shown, strict=False):
        order = np.argsort(draws.mean(axis=0))
        order = order[np.unique(np.linspace(0, order.size - 1, MOST_GROUPS).astype(int))]
        low, middle, high = np.quantile(draws[:, order], [0.025, 0.5, 0.975], axis=0)
        axes.axvline(0, color=GREY, linewidth=1)
        axes.hlines(np.arange(order.size), low, high, color=colour(study.default), linewidth=1, alpha=0.6)
        axes.scatter(middle, np.arange(order.size), min(16, 600 / order.size), INK, zorder=3)
        names = [wrapped(grouping.levels[at], 18, 1) for at in order] if order.size <= MOST_NAMED else []
        axes.set_yticks(range(len(names)), names, size="small")
        axes.set(xlabel=f"effect on {grouping.terms[j]}", ylabel=grouping.factor)
    caption = (
        "Each group's departure from the typical group, with its 95% interval, in order of size. A factor with over"
        f" {MOST_GROUPS} groups shows an even spread of them."
    )
    return exhibit("The groups' own effects", figure, caption)


def unpooled_and_pooled(study: Study) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For the first grouping's intercepts: each group's rows, its effect by those alone, and draws of its effect."""
    problem, fit = study.problem, study.default
    group, draws = problem.groupings[0].group, problem.effects_in(fit.pooled("effect"))[0][..., 0]
    means = {name: fit.aligned[name].mean(axis=(0, 1)) for name in ("weight", "effect")}
    sizes, residual = np.bincount(group, problem.count), problem.observed - predictors(problem, means)
    return sizes, draws.mean(axis=0) + np.bincount(group, problem.count * residual) / sizes, draws


def pooling(study: Study) -> Exhibit:
    problem, (sizes, alone, draws) = study.problem, unpooled_and_pooled(study)
    some, factor = model_checks.some_rows(sizes.size, MOST_GROUPS), problem.groupings[0].factor
    x, pooled = sizes[some] * np.exp(np.random.default_rng(0).uniform(-0.12, 0.12, some.size)), draws.mean(axis=0)[some]
    figure, axes = canvas()
    axes.axhline(0, color=INK, linewidth=1.2, label="complete pooling")
    axes.vlines(x, alone[some], pooled, color=GREY, linewidth=0.7)
    axes.scatter(x, alone[some], 22, "none", edgecolors=PALETTE[1], label="no pooling", zorder=3)
    axes.scatter(x, pooled, 18, colour(study.default), label="partial pooling", zorder=3)
    axes.set(xscale="log", xlabel=f"rows in the {factor} (jittered)", ylabel=f"effect on {problem.outcome_name}")
    ticks = np.unique(np.geomspace(sizes.min(), sizes.max(), 6).round())
    axes.set_xticks(ticks)
    legend(axes)
    caption = (
        "Complete pooling gives every group the same level. No pooling takes each group's own rows at their word,"
        " however few, with the rest of the fit held as it is. Partial pooling is the posterior mean, and a grey line"
        " shows how far it has moved a group."
    )
    return exhibit("No pooling, complete pooling and partial pooling", figure, caption)
