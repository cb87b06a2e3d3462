"""The page of `multilevel`: partial pooling, shrinkage and the funnel."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from bayes_gallery.agreement.gates import diagnostics
from bayes_gallery.data.problems.regression import Regression
from bayes_gallery.inference.multilevel import density, gaussian, plain
from bayes_gallery.inference.samplers.nuts import nuts
from bayes_gallery.inference.sampling import Estimate
from bayes_gallery.report.estimates import interval
from bayes_gallery.report.exhibits import GREY, INK, PALETTE, Exhibit, canvas, colour, exhibit, legend, panels, slider
from bayes_gallery.study import Study
from bayes_gallery.topics.pages import groups
from bayes_gallery.topics.shared.samplers import fresh

FUNNEL_DRAWS = 1_000


def answer(study: Study) -> str:
    sizes, alone, draws = groups.unpooled_and_pooled(study)
    base, names = study.default.pooled("coef")[:, 0], study.problem.groupings[0].levels
    worst, pooled = int(alone.argmax()), int(draws.mean(axis=0).argmax())
    return (
        f"By its own {sizes[worst]:.0f} homes {names[worst]} has the most radon in its basements,"
        f" {np.exp(base.mean() + alone[worst]):.1f} pCi/L. Partial pooling puts it at"
        f" {interval(np.exp(base + draws[:, worst]))}, and ranks {names[pooled]} first, with"
        f" {sizes[pooled]:.0f} homes."
    )


def shrinkage(study: Study) -> Exhibit:
    (sizes, alone, draws), fit = groups.unpooled_and_pooled(study), study.default
    ratio, rows = (fit.pooled("sigma") / fit.pooled("sd")[:, 0]) ** 2, np.geomspace(sizes.min(), sizes.max(), 60)
    low, middle, high = np.quantile(ratio / (ratio + rows[:, None]), [0.025, 0.5, 0.975], axis=1)
    clear = np.abs(alone) > draws.std(axis=0)  # a share of almost nothing is noise
    figure, axes = canvas(height=3.2)
    axes.fill_between(rows, low, high, color=colour(fit), alpha=0.2, linewidth=0)
    axes.plot(rows, middle, color=colour(fit), label="σ² / (σ² + rows × sd²), with 95%")
    axes.scatter(sizes[clear], 1 - draws.mean(axis=0)[clear] / alone[clear], 16, INK, label="counties", zorder=3)
    axes.set(xscale="log", xlabel="homes in the county", ylabel="share of the way to the mean", ylim=(0, 1))
    axes.legend()
    caption = (
        f"A county's own mean counts as much as the population once it has σ² / sd² homes, which here is about"
        f" {np.median(ratio):.0f}. Counties that lie near the mean anyway are not shown."
    )
    return exhibit("Shrinkage by group size", figure, caption)


def varying_slopes(study: Study) -> Exhibit:
    problem, fit = study.problem, study.default
    coef, effects = fit.pooled("coef").mean(axis=0), problem.effects_in(fit.pooled("effect"))[0].mean(axis=0)
    (grouping,), days = problem.groupings, np.array([0, 9])
    figure, grid = panels(len(effects), lambda rows: 0.9 + 1.25 * rows, most_columns=6, sharex=True, sharey=True)
    for axes, at in zip(grid.flat, np.argsort(effects[:, 1]), strict=False):
        x, y = problem.rows["Days"][grouping.group == at], problem.observed[grouping.group == at]
        axes.scatter(x, y, 6, INK)
        axes.plot(days, coef[0] + coef[1] * days, color=GREY, linewidth=1, label="typical person")
        axes.plot(days, np.polyval(np.polyfit(x, y, 1), days), "--", color=PALETTE[1], linewidth=1, label="no pooling")
        axes.plot(days, np.polyval((coef + effects[at])[::-1], days), color=colour(fit), label="partial pooling")
        axes.set_title(grouping.levels[at], size="small")
    figure.supxlabel("days of little sleep", size="medium")
    figure.supylabel("reaction time (ms)", size="medium")
    legend(grid[0, 0])
    caption = (
        f"Each day slows a typical person by {interval(fit.pooled('coef')[:, 1])} ms, and people differ in that with an"
        f" sd of {interval(fit.pooled('sd')[:, 1])}. A person's intercept and slope have a correlation of"
        f" {interval(fit.pooled('correlation')[:, 0])}."
    )
    return exhibit("A line for each person: (Days | Subject)", figure, caption)


def _funnel_runs(study: Study, problem: Regression) -> dict[str, dict[str, Estimate]]:
    sampling = partial(fresh, study, draws=FUNNEL_DRAWS)
    forms = {"centred": True, "non-centred": False}
    return {
        "Gibbs": {form: plain.plain_gibbs(centred, problem, sampling(form)) for form, centred in forms.items()},
        "NUTS": {
            form: nuts(density.target(replace(problem, centred=centred)), sampling(f"nuts {form}"))
            for form, centred in forms.items()
        },
        "integrated out": {"marginal": gaussian.marginal(problem, sampling("marginal"))},
    }


def funnel(study: Study) -> Exhibit:
    problem, frames = study.problem, []
    sd, effect = study.default.pooled("sd")[:, 0], study.default.pooled("effect")[:, 0]
    limits = {"ylim": (np.quantile(sd, 0.0005), sd.max()), "xlim": np.quantile(effect, [0.001, 0.999])}
    for sampler, runs in _funnel_runs(study, problem).items():
        figure, grid = canvas(1, len(runs), height=3.5, sharey=True, squeeze=False)
        for axes, (form, run) in zip(grid.flat, runs.items(), strict=True):
            values, diverged = (
                problem.in_user_units(run.values),
                run.stats.get("diverging", np.zeros((4, FUNNEL_DRAWS), bool)),
            )
            x, y = values["effect"][..., 0], values["sd"][..., 0]
            axes.scatter(x, y, 3, PALETTE[0], alpha=0.35, linewidths=0)
            axes.scatter(x[diverged], y[diverged], 12, PALETTE[1], marker="x", linewidths=0.8)
            worth = f"{diagnostics(y[None])[1:].min():,.0f} effective of {y.size:,}"
            worth += f", {diverged.sum()} divergent" * (sampler == "NUTS")
            axes.set(title=f"{form}\n{worth}", yscale="log", xlabel="the first batch's effect", **limits)
        grid[0, 0].set_ylabel("sd between batches")
        frames.append((sampler, figure))
    caption = (
        "These batches of dye hardly differ, so the posterior reaches down to an sd of zero, where every effect must be"
        " tiny. Each mark is a draw, and a cross is a divergent one. The titles count the effective draws of the sd."
        " In the centred form Gibbs must creep in and out of the neck, and NUTS has no one step size that suits it. The"
        " non-centred form samples effect ÷ sd, which has no neck. Integrating the effects out avoids the choice."
    )
    return slider("The funnel", "sampler", frames, caption)


def figures(study: Study) -> Iterator[Exhibit]:
    if not study.problem.featured:
        return
    yield groups.pooling(study)
    yield shrinkage(study)
    if "sleep" in study.examples:
        yield varying_slopes(study.examples["sleep"])
        yield funnel(study.examples["dyestuff"])
