"""The page of `slice`."""

import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.random import Generator

from bayes_gallery.agreement.gates import diagnostics
from bayes_gallery.data.problems.toy_densities import TwoHumps
from bayes_gallery.data.wording import joined
from bayes_gallery.inference import monte_carlo
from bayes_gallery.inference.samplers.chain import run_chains
from bayes_gallery.inference.samplers.metropolis import metropolis_step
from bayes_gallery.inference.samplers.slice import shrink, slice_sampling, step_out
from bayes_gallery.inference.samplers.state import State
from bayes_gallery.inference.slice import FIXED_WIDTHS, on_two_humps
from bayes_gallery.report.exhibits import GREY, INK, PALE, Exhibit, canvas, colour, colour_of, exhibit, slider
from bayes_gallery.study import Study
from bayes_gallery.topics.shared import toy_answers
from bayes_gallery.topics.shared.samplers import estimated, fresh

if TYPE_CHECKING:
    from matplotlib.figure import Figure

START, WIDTH = -1.2, 1.5
WIDTHS = np.geomspace(0.1, 1_000, 9)
LEAST_ESS = 100  # below which a cost is too rough to plot


class Moment(NamedTuple):
    """An update, part of the way through."""

    label: str
    interval: tuple[float, float] | None
    tried: list[float]


def uncompiled(function: Any) -> Any:
    """A kernel as Python, which can take any function for its density."""
    return getattr(function, "py_func", function)


def watch_update(problem: TwoHumps, start: float, rng: Generator) -> tuple[float, list[Moment]]:
    """One update's height and stages, from the sampler's own functions, uncompiled, with every call logged."""
    target, stride = monte_carlo.target(problem), np.full(1, WIDTH)
    asked: list[float] = []

    def logged(position: np.ndarray, data: Any) -> tuple[float, np.ndarray]:
        asked.append(float(position[0]))
        return target(position)

    state = State(np.full(1, start), *target(np.full(1, start)))
    level = state.logp - rng.standard_exponential()
    ends = uncompiled(step_out)(logged, None, state, stride, level, rng)
    lefts = [x for x in asked if x <= start] or [start + WIDTH * ends[0]]  # an end allowed no steps is never asked
    rights = [x for x in asked if x > start] or [start + WIDTH * ends[1]]
    asked.clear()
    uncompiled(shrink)(logged, None, state, stride, level, *ends, rng)

    left, right = lefts[0], rights[0]
    moments = [Moment("pick a height", None, []), Moment("lay an interval at random", (left, right), [])]
    moments += [Moment("step out to the left", (end, right), []) for end in lefts[1:]]
    moments += [Moment("step out to the right", (lefts[-1], end), []) for end in rights[1:]]
    left, right = lefts[-1], rights[-1]
    for count, miss in enumerate(asked[:-1], start=1):
        left, right = (miss, right) if miss < start else (left, miss)
        moments.append(Moment("miss, and shrink", (left, right), asked[:count]))
    return float(np.exp(level)), [*moments, Moment("land on the slice", (left, right), asked)]


def shows_every_move(moments: list[Moment]) -> bool:
    misses = moments[-1].tried[:-1]
    return 7 <= len(moments) <= 8 and len(misses) == 2 and min(misses) < START < max(misses)


def one_update(study: Study) -> Exhibit:
    problem, shade, rng = study.problem, colour_of(study, "slice"), fresh(study, "update").rng
    updates = (watch_update(problem, START, rng) for _ in itertools.count())
    height, moments = next(update for update in updates if shows_every_move(update[1]))
    x = np.linspace(-problem.reach, problem.reach, 400)
    curve = monte_carlo.density(problem, x)

    def frame(moment: Moment) -> Figure:
        figure, axes = canvas()
        landed = moment is moments[-1]
        axes.fill_between(x, height, curve, where=curve > height, color=PALE, linewidth=0, label="above the slice")
        axes.plot(x, curve, color=INK)
        axes.plot([START, START], [0, monte_carlo.density(problem, np.full(1, START))[0]], ":", color=INK, linewidth=1)
        axes.axhline(height, color=GREY, linewidth=0.6)
        ends = moment.interval or ()
        axes.plot(ends, [height] * len(ends), "|-", color=shade, lw=2.5, ms=16, mew=2, label="interval")
        misses = moment.tried[:-1] if landed else moment.tried
        axes.plot(START, height, "o", color=INK, markerfacecolor="white", markersize=7, label="old point")
        axes.plot(misses, [height] * len(misses), "x", color=INK, markersize=8, markeredgewidth=1.6, label="miss")
        axes.plot(moment.tried[-1] if landed else np.nan, height, "*", color=INK, markersize=14, label="new point")
        axes.set(xlabel="x", ylabel="unnormalised density p*(x)", xlim=(x[0], x[-1]), ylim=(0, None))
        axes.legend(loc="upper right")
        return figure

    caption = (
        f"After MacKay's figure 29.16: the first update from x = −{-START:g}, with a width of {WIDTH:g}, that happened"
        " to step out a few times and miss on each side. The interval grows until both ends are above the curve, and"
        " each miss becomes a new end."
    )
    frames = ((f"{number}. {moment.label}", frame(moment)) for number, moment in enumerate(moments, start=1))
    return slider("One update, step by step", "stage", frames, caption, -1)


def cost_by_width(study: Study) -> Exhibit:
    target, shade = monte_carlo.target(study.problem), colour_of(study, "slice")
    per_update, per_draw = [], np.full((2, WIDTHS.size), np.nan)
    for column, width in enumerate(WIDTHS):
        sampling = fresh(study, f"width {width}", draws=1_000, tune=50)
        sliced = slice_sampling(target, sampling, width)
        thin = int(np.ceil(max(2 / width**2, width / 8)))
        walked = run_chains(metropolis_step, target, sampling, acceptance=0.0, thin=thin, step_size=float(width))
        per_update.append(sliced.stats["n_steps"].mean())
        for row, run in enumerate((sliced, walked)):
            if (ess := diagnostics(run.values["x"][None])[1, 0]) >= LEAST_ESS:
                per_draw[row, column] = run.stats["n_steps"].sum() / ess
    figure, (left, right) = canvas(1, 2, height=3.3)
    left.loglog(WIDTHS, per_update, "o-", color=shade)
    left.set(xlabel="width", ylabel="evaluations for each update", yticks=[5, 10, 20, 50])
    right.loglog(WIDTHS, per_draw[0], "o-", color=shade, label="slice")
    right.loglog(WIDTHS, per_draw[1], "s-", color=colour_of(study, "metropolis"), label="Metropolis")
    right.set(xlabel="width, or sd of the proposal", ylabel="evaluations for each effective draw")
    right.legend()
    spread = np.nanmax(per_draw, axis=1) / np.nanmin(per_draw, axis=1)
    caption = (
        "Too small a width costs in proportion, since stepping out is linear. Too large a width costs only its"
        " logarithm, since each miss cuts off a share. Over these widths the cost of an effective draw varies"
        f" {spread[0]:.0f}-fold for slice sampling and {spread[1]:.0f}-fold for Metropolis. At their best they need"
        f" {np.nanmin(per_draw[0]):.0f} and {np.nanmin(per_draw[1]):.0f} evaluations. If in doubt, go wide."
    )
    return exhibit("Cost against the width", figure, caption)


def waiting(study: Study) -> Iterator[Exhibit]:
    problem, fit, shade = study.problem, study.fits["waits"], colour(study.fits["slice"])
    figure, (left, right) = canvas(1, 2, height=2.8, sharey=True, width_ratios=[1, 4])
    left.stairs([problem.height, 1], [0, 1, problem.end], orientation="horizontal", fill=True, color=GREY)
    left.set(xlabel="density p*(x)", ylabel="x")
    right.axhspan(0, 1, color=PALE, linewidth=0)
    right.plot(path := fit.estimate.details["path"], ".-", color=shade, linewidth=0.5, markersize=3)
    right.set(xlabel="update")
    caption = (
        f"The density is {problem.height:g} on the shaded peak and 1 on the tail. Within either part each update is an"
        f" independent draw. The chain changes sides {np.count_nonzero(np.diff(path < 1))} times here."
    )
    yield exhibit("Exercise 29.10: a peak and a tail", figure, caption)

    figure, grid = canvas(1, 2, height=2.9, sharey=True)
    chances, means, updates = toy_answers.crossing_chances(problem), estimated(fit), np.arange(1, 51)
    for axes, (name, chance) in zip(grid, chances.items(), strict=True):
        lengths = fit.estimate.details["waits"][name]
        shares = (lengths[:, None] == updates).mean(axis=0)
        axes.stairs(shares, np.append(0, updates) + 0.5, fill=True, color=shade, label=f"{lengths.size:,} waits")
        axes.plot(updates, chance * (1 - chance) ** (updates - 1), color=INK, label=f"geometric, mean {1 / chance:.3g}")
        error = lengths.std() / np.sqrt(lengths.size)
        title = f"{name.replace('_', ' ').capitalize()}: mean {means[name]:.2f} ± {error:.2f}"
        axes.set(xlabel="updates waited", title=title)
        axes.legend()
    grid[0].set_ylabel("share of waits")
    caption = (
        f"From the tail the slice is the whole range, and 1 part in {problem.end:g} of it is peak. From the peak the"
        f" height must first fall below the tail's, 1 time in {problem.height:g}, and then {problem.end - 1:g} parts in"
        f" {problem.end:g} are tail. The two chances are equal, as detailed balance demands of two equal masses."
    )
    yield exhibit("How long each wait lasts", figure, caption)


def answer(study: Study) -> str:
    widths = {"slice": study.problem.width} | FIXED_WIDTHS
    costs: list[str] = []
    for name, width in widths.items():
        if name in study.fits:
            run = on_two_humps(study.problem, fresh(study, name, draws=500), width)
            where = f"a width of {width:g}" if width else "the width that warm-up chooses"
            costs.append(
                f"{run.stats['n_steps'].mean():.0f}{'' if costs else ' evaluations of the density'} at {where}"
            )
    return f"Yes: slice sampling is exact at any width, and an update costs {joined(costs)}."


def figures(study: Study) -> Iterator[Exhibit]:
    yield one_update(study)
    yield cost_by_width(study)
    if study.examples:
        yield from waiting(study.examples["peak-and-tail"])
