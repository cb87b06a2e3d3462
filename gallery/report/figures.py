"""The figures that every verdict gets."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayes_gallery.agreement.quantities import Quantities
from bayes_gallery.agreement.uniformity import cumulative
from bayes_gallery.agreement.verdict import Verdict
from bayes_gallery.report.exhibits import GREY, INK, MARKERS, PALE, PALETTE, Exhibit, canvas, exhibit, legend, panels

MOST_BINS = 100
HOW_TO_READ = {
    "Rank": "Each line is one chain's ranks among all the chains, less what mixing predicts. Lines that stay near zero"
    " have mixed, and a p below α says that they have not.",
    "Trace": "Each line is one chain, thinned. Healthy chains overlap in a level band, with no drift or flat stretch.",
}


def shown_quantities(run: Quantities, verdicts: Sequence[Verdict], most: int) -> list[str]:
    """The quantities that the verdicts named, and then an even spread of the rest."""
    named = [verdict.worst for verdict in verdicts if verdict.worst in run.names and verdict.status != "agree"]
    usable = [name for name, draws in zip(run.names, run.draws, strict=True) if np.ptp(draws) > 0]
    spread = [usable[round(at)] for at in np.linspace(0, len(usable) - 1, min(most, len(usable)))]
    return list(dict.fromkeys([*filter(None, named), *spread]))[:most]


def gap_plot(verdicts: Mapping[str, Verdict], colours: Mapping[str, str]) -> Iterator[Exhibit]:
    tables = {name: each.table[np.isfinite(each.table["gap"].astype(float))] for name, each in verdicts.items()}
    judged = {name: table for name, table in tables.items() if len(table)}
    if not judged:
        return
    figure, axes = canvas(height=3.4)
    first = next(iter(judged))
    tolerance, limit = verdicts[first].tolerance or 0.1, float(judged[first]["limit"].median())
    reach = 1.1 * max(tolerance / limit, *(table["error"].max() for table in judged.values()))
    error = np.array([0, reach])
    axes.fill_between(error, -limit * error, limit * error, color=PALE, linewidth=0, label="within chance")
    for sign in (-1, 1):
        axes.axhline(sign * tolerance, color=INK, linestyle="--", linewidth=1, label="tolerance" if sign > 0 else None)
    for marker, (name, table) in zip(MARKERS * 3, judged.items(), strict=False):
        size = 14 if len(table) < 500 else 4
        axes.scatter(
            table["error"], table["gap"], size, colours[name], marker=marker, alpha=0.7, linewidths=0, label=name
        )
    axes.set(xlabel="Monte Carlo error of the gap (posterior sds)", ylabel="gap (posterior sds)", xlim=(0, reach))
    axes.locator_params(axis="x", nbins=5)
    figure.legend(loc="outside right center")
    yield exhibit(
        "Every gap against its error",
        figure,
        "Each mark is one comparison. A mark outside the grey wedge is a real difference. To agree, all must lie inside"
        " the wedge, at errors small enough that the wedge itself is inside the tolerance.",
    )


def overlay(runs: Sequence[Quantities], names: Sequence[str], colours: Mapping[str, str]) -> Iterator[Exhibit]:
    if not names:
        return
    figure, grid = panels(len(names), lambda rows: 0.6 + 1.9 * rows)
    handles = {}
    for axes, name in zip(grid.flat, names, strict=False):
        draws = {run.side: run.draws[run.names.index(name)].ravel() for run in runs if name in run.names}
        draws = {side: values[np.isfinite(values)] for side, values in draws.items() if np.isfinite(values).any()}
        ends = np.array([np.quantile(values, [0.002, 0.998]) for values in draws.values()] or [np.arange(2.0)])
        edges = np.linspace(ends.min(), ends.max(), 36)
        distinct = np.unique(np.concatenate([values[:2_000] for values in draws.values()] or [edges], dtype=np.float32))
        if 1 < distinct.size <= MOST_BINS:  # a bin for each value of a discrete quantity
            half = np.diff(distinct).min() / 2
            edges = np.concatenate([distinct[:1] - half, (distinct[1:] + distinct[:-1]) / 2, distinct[-1:] + half])
        for side, values in draws.items():
            if edges[-1] > edges[0]:
                share = np.histogram(values, edges)[0] / values.size
                style = ".-" if share.size < 25 else "-"  # few bins are the values of a discrete quantity
                (handles[side],) = axes.plot((edges[1:] + edges[:-1]) / 2, share, style, color=colours[side], lw=1.2)
        axes.set(xlabel=name, yticks=[], ylim=(0, None))
        axes.locator_params(axis="x", nbins=3, integer=bool(np.all(distinct == distinct.round())))
    for axes in grid[:, 0]:
        axes.set_ylabel("share of draws")
    legend(grid[0, 0], handles)
    caption = "Histograms of each method's draws. Exact methods should differ only by noise; approximations need not."
    yield exhibit("The posteriors, overlaid", figure, caption)


def pair_plot(verdict: Verdict, runs: Sequence[Quantities], colours: Mapping[str, str]) -> Iterator[Exhibit]:
    """Where two quantities differ together, which no histogram of either shows."""
    names, worst = runs[0].names, verdict.worst or ""
    pairs = [(name, worst.removeprefix(f"{name} and ")) for name in names if worst.startswith(f"{name} and ")]
    pair = next((pair for pair in pairs if all(name in run.names for run in runs for name in pair)), None)
    if verdict.status != "disagree" or pair is None:
        return
    figure, grid = canvas(1, len(runs), height=3.2, sharex=True, sharey=True)
    points = [run.draws[[run.names.index(name) for name in pair]].reshape(2, -1) for run in runs]
    for axes, run, (x, y) in zip(grid, runs, points, strict=True):
        every = max(1, x.size // 1_500)
        axes.scatter(x[::every], y[::every], 5, colours[run.side], alpha=0.4, linewidths=0, rasterized=True)
        axes.set(title=run.side, xlabel=pair[0])
    low, high = np.quantile(np.hstack(points), [0.002, 0.998], axis=1)
    low, high = low - 0.05 * (high - low), high + 0.05 * (high - low)
    if (high > low).all():
        grid[0].set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    grid[0].set_ylabel(pair[1])
    yield exhibit("The pair that differs most", figure, "Each mark is a draw. The two clouds should have one shape.")


def _untied_ranks(draws: xr.DataArray) -> xr.DataArray:
    """Ties are broken at random, or the ranks of a discrete quantity could not look uniform."""
    order = np.lexsort([np.random.default_rng(0).random(draws.size), draws.values.ravel()])
    return draws.copy(data=np.argsort(order).reshape(draws.shape).astype(float))


def arviz_plots(run: Quantities, names: Sequence[str]) -> Iterator[Exhibit]:
    """ArviZ's rank and trace plots, on at most 500 draws of each of 4 chains."""
    import arviz_plots as azp
    from matplotlib import pyplot

    kept = {name: run.draws[run.names.index(name), :4, :: max(1, run.draws.shape[2] // 500)] for name in names}
    kept = {name: draws for name, draws in kept.items() if np.isfinite(draws).all() and np.ptp(draws) > 0}
    if not kept or run.draws.shape[2] < 20:
        return
    shape = next(iter(kept.values())).shape
    coords = {"chain": np.arange(shape[0]), "draw": np.arange(shape[1])}
    drawn = xr.Dataset({f"q{i}": (("chain", "draw"), draws) for i, draws in enumerate(kept.values())}, coords)
    plots: list[tuple[str, Any, xr.Dataset, dict[str, Any]]] = [
        ("Rank", azp.plot_rank, drawn.map(_untied_ranks), {}),
        ("Trace", azp.plot_trace, drawn, {"visuals": {"trace": {"width": 0.5}}}),
    ]
    for kind, function, posterior, options in plots if shape[0] > 1 else plots[1:]:
        with warnings.catch_warnings(action="ignore"), pyplot.ioff():
            layout = {"figsize": (7.0, 2.5), "figsize_units": "inches", "layout": "constrained"}
            tree = xr.DataTree.from_dict({"posterior": posterior})
            collection = function(tree, backend="matplotlib", col_wrap=3, figure_kwargs=layout, **options)
        figure = collection.viz["figure"].item()
        for axes, name in zip(figure.axes, kept, strict=False):
            axes.set_title(name, fontsize="small", color=INK)
            axes.tick_params(labelsize="small", color=GREY)
            if kind == "Rank":
                axes.axhline(0, color=GREY, linewidth=0.8, zorder=0)
            axes.set_xlabel("fractional rank" if kind == "Rank" else "thinned draw", fontsize="small")
        yield exhibit(f"{kind} plots of {run.side}", figure, HOW_TO_READ[kind])
        pyplot.close(figure)


def rank_ecdfs(ranks: pd.DataFrame, lower: np.ndarray, upper: np.ndarray) -> Exhibit:
    share, count = np.arange(1, lower.size + 1) / (lower.size + 1), len(ranks)
    figure, grid = panels(ranks.shape[1], lambda rows: 0.6 + 1.8 * rows, sharey=True)
    for axes, (name, column) in zip(grid.flat, ranks.items(), strict=False):
        axes.fill_between(share, lower / count - share, upper / count - share, color=PALE, linewidth=0)
        axes.plot(share, cumulative(column.to_numpy(), lower.size + 1) / count - share, color=PALETTE[0])
        axes.set_title(str(name))
    figure.supxlabel("fractional rank of the truth", size="medium")
    figure.supylabel("ECDF less uniform", size="medium")
    caption = (
        "An exact method keeps every line inside its band, in all but 1 run in 500. A hump or a dip means bias; an S"
        " means a posterior that is too narrow or too wide. The quantities that stray most come first."
    )
    return exhibit("The ranks' distribution, with simultaneous bands", figure, caption)
