"""A table of a regression's effects, and a picture of each predictor."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayes_gallery.data.readers import dates
from bayes_gallery.data.wording import plural
from bayes_gallery.report.estimates import digits
from bayes_gallery.report.exhibits import INK, PALETTE, Exhibit, canvas, exhibit, legend, wrapped
from bayes_gallery.study import Study
from bayes_gallery.topics.pages.findings import Analysis, analysis_of, expected, one_level, over
from bayes_gallery.topics.shared import contrasts
from bayes_gallery.topics.shared.contrasts import Rows

CURVE_ROWS, CURVE_DRAWS, GRID = 1_000, 300, 25


def _standing_for(rows: Rows, most: int) -> Rows:
    """All of them; or so many, evenly spaced in the order of their predictions."""
    if len(rows.frame) <= most:
        return rows
    order = np.argsort(np.concatenate([each.mean(axis=(1, 2)) for _, each in replace(rows, draws=5).predictions(True)]))
    shares = rows.frequency[order].cumsum() / rows.frequency.sum()
    return replace(rows.take(order[np.searchsorted(shares, (np.arange(most) + 0.5) / most)]), frequency=np.ones(most))


def _table(analysis: Analysis) -> Exhibit:
    lines = []
    for finding in (finding for found in analysis.findings.values() for finding in found):
        line = {"predictor": finding.name, "change": finding.change.label.replace("slope", "per unit")}
        columns = {"effect": finding.draws}
        if analysis.problem.family.outcome != "number":
            ratio = contrasts.average(analysis.rows, finding.name, finding.change, ratio=True)[0, :, 0]
            columns["rate ratio" if analysis.problem.family.outcome == "count" else "odds ratio"] = ratio
        for title, draws in columns.items():
            (low, high), middle = np.quantile(draws, [0.025, 0.975]), float(contrasts.mean_of(draws, title != "effect"))
            shown = [digits(value, (high - low) / 40) for value in (middle, low, high)]
            line |= {title: shown[0], "95%" + " " * (title != "effect"): " to ".join(shown[1:])}
        lines.append(line)
    caption = f"The change in the {expected(analysis.problem)}, {over(analysis.problem)}."
    caption += " It is for the groups in the data." * bool(analysis.problem.groupings)
    caption += " The command effects gives others."
    return exhibit("What goes with each predictor", pd.DataFrame(lines), caption)


def _picture(analysis: Analysis, name: str) -> Exhibit:
    from matplotlib.dates import ConciseDateFormatter

    problem, rows, split = analysis.problem, analysis.rows, analysis.split(name)
    known = rows.levels_of(name)
    x = problem.rows[name].to_numpy() if not known else np.empty(0)
    is_discrete = bool(known) or np.unique(x).size <= 2
    values: Any = known[:200] or (
        np.unique(x) if is_discrete else np.linspace(x.min(), x.max(), GRID * (1 + 3 * rows.has_steps(name)))
    )
    parts = (
        [(np.flatnonzero(split[1] == at), place) for at, place in enumerate(split[2])]
        if split
        else [(np.arange(len(rows.frame)), "")]
    )
    most = CURVE_ROWS * GRID // max(len(values), GRID)
    figure, axes = canvas(height=min(1.3 + 0.24 * len(values) * len(parts) ** 0.5, 9) if is_discrete else 3.0)
    for at, (some, place) in enumerate(parts):
        chosen = replace(_standing_for(rows.take(some), most), draws=CURVE_DRAWS)
        draws = one_level(problem, contrasts.curve(chosen, name, values))
        mean, (low, high), style = (
            draws.mean(axis=1),
            np.quantile(draws, [0.025, 0.975], axis=1),
            {"color": PALETTE[at]},
        )
        if is_discrete:
            heights = np.arange(len(values)) + 0.6 * (at - (len(parts) - 1) / 2) / len(parts)
            axes.hlines(heights, low, high, **style)
            axes.scatter(mean, heights, 18, marker="osD^v"[at], label=place, **style)
        else:
            along = pd.to_datetime(values, unit="D") if dates.held_dates(problem.recipe["written"], name) else values
            axes.fill_between(along, low, high, alpha=0.2, linewidth=0, **style)
            axes.plot(along, mean, linestyle=["-", "--", "-.", ":", "-"][at], label=place, **style)
    if is_discrete:
        step = -(-len(values) // 45)
        axes.set_yticks(
            range(0, len(values), step),
            [wrapped(rows.shown(name, value), 28, 1) for value in values[::step]],
            size="small",
        )
        axes.set(xlabel=expected(problem), ylabel=name, ylim=(len(values) - 0.5, -0.5))
    else:
        marks = rows.frame[name].to_numpy()[:300]
        marks = pd.to_datetime(marks, unit="D") if dates.held_dates(problem.recipe["written"], name) else marks
        axes.scatter(marks, np.zeros(len(marks)), 40, INK, marker="|", alpha=0.4, transform=axes.get_xaxis_transform())
        axes.set(xlabel=name, ylabel=expected(problem))
        axes.locator_params(axis="y", nbins=5)
        if dates.held_dates(problem.recipe["written"], name):
            axes.xaxis.set_major_formatter(ConciseDateFormatter(axes.xaxis.get_major_locator()))
    if split:
        legend(axes)
    caption = f"The {expected(problem)} if the rows all had each value of {name} and were otherwise as they are,"
    caption += " with 95% intervals." + " The ticks along the foot are rows." * (not is_discrete)
    caption += " Each colour averages its own rows, which may differ in other ways too." * bool(split)
    caption += f" A line rests on {most:,} rows at most, which stand for the rest." * (len(rows.frame) > most)
    caption += f" These are the first 200 of {plural(len(known), 'level')}." * (len(known) > 200)
    return exhibit(f"By {name}", figure, caption)


def figures(study: Study) -> Iterator[Exhibit]:
    analysis = analysis_of(study.default)
    if any(analysis.findings.values()):
        yield _table(analysis)
    yield from (_picture(analysis, name) for name in analysis.findings)
