"""Does the model suit the data? Leave-one-out prediction and posterior predictive checks, shared among topics."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from arviz_stats.base import array_stats
from scipy.special import logsumexp

from bayes_gallery.data.problem import Values
from bayes_gallery.data.wording import plural
from bayes_gallery.inference.samplers.importance import MOST_PARETO_K
from bayes_gallery.report.exhibits import Exhibit, exhibit

MOST_ROWS = 2_000
MOST_DRAWS = 1_000
"""Together, the budget for any array of draws by rows: 16 MB."""
SUSPECTS = 100
SIMULATIONS = 30  # data sets that a predictive check draws


def some_draws(values: Values, most: int = MOST_DRAWS) -> Values:
    """At most `most` draws, evenly spaced through all the chains, shaped (draw, ...)."""
    chains, draws = next(iter(values.values())).shape[:2]
    chosen = np.divmod(np.unique(np.linspace(0, chains * draws - 1, most).astype(int)), draws)
    return {name: array[chosen] for name, array in values.items()}


def some_rows(rows: int, most: int = MOST_ROWS) -> np.ndarray:
    return np.arange(rows) if rows <= most else np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


def leave_one_out(log_likelihood: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's PSIS-LOO log predictive density and Pareto k, by ArviZ, from log likelihoods shaped (draw, row).

    Where no tail can be fitted the weights are left unsmoothed, and k is NaN. That is so with too few draws, or if the
    largest weights are all equal, as when a chain sticks.
    """
    elpd, pareto_k = np.empty((2, log_likelihood.shape[1]))
    for row, terms in enumerate(log_likelihood.T):
        try:
            elpd[row], pareto_k[row], _ = array_stats.loo(terms[None].copy())
        except ValueError, IndexError:
            elpd[row], pareto_k[row] = np.log(terms.size) - logsumexp(-terms), np.nan
    return elpd, pareto_k


def in_words(row: Mapping[Any, Any]) -> str:
    cells = [f"{name} = {f'{cell:g}' if isinstance(cell, float) else cell}" for name, cell in row.items()]
    return ", ".join(cells[:4]) + ", …" * (len(cells) > 4)


def with_suspects(
    log_likelihood: Callable[[Values, np.ndarray], np.ndarray], draws: Values, chosen: np.ndarray, count: int
) -> np.ndarray:
    """The chosen rows, and then those of all the rest whose log likelihoods vary most, as influential ones' do."""
    few, rest = some_draws({name: array[None] for name, array in draws.items()}, 40), np.setdiff1d(range(count), chosen)
    spread = [log_likelihood(few, rest[start : start + 20_000]).var(axis=0) for start in range(0, rest.size, 20_000)]
    return np.concatenate([chosen, rest[np.argsort(-np.concatenate([[], *spread]))[:SUSPECTS]]])


def loo_exhibits(
    log_likelihood: np.ndarray,
    rows: int,
    unit: str = "row",
    describe: Callable[[int], str] = str,
    at_random: int | None = None,
) -> Iterator[Exhibit]:
    """The score, and the observations that sway it most. `describe` names one, by its column of the log likelihoods.

    If they came from `with_suspects`, only the first `at_random` count towards the score.
    """
    elpd, pareto_k = leave_one_out(log_likelihood)
    yield _loo_table(log_likelihood, elpd, pareto_k, rows, unit, describe, at_random)
    sway = logsumexp(log_likelihood, axis=0) - np.log(len(log_likelihood)) - elpd
    named = {describe(int(at)): at for at in np.argsort(-sway)[:50]}
    worst = list(named.values())[:5]
    table = {unit: list(named)[:5], "sway": sway[worst].round(2), "Pareto k": pareto_k[worst].round(2)}
    caption = (
        f"Sway is how much better the fit predicts a {unit} for having seen it, in log probability. At about 1, the"
        f" {unit} alone has moved the fit by a standard error, and is worth a look."
    )
    yield exhibit(f"The most influential {unit}s", pd.DataFrame(table), caption)


def loo_exhibit(
    log_likelihood: np.ndarray, rows: int, unit: str = "row", describe: Callable[[int], str] = str
) -> Exhibit:
    return next(loo_exhibits(log_likelihood, rows, unit, describe))


def _loo_table(
    log_likelihood: np.ndarray,
    elpd: np.ndarray,
    pareto_k: np.ndarray,
    rows: int,
    unit: str,
    describe: Callable[[int], str],
    at_random: int | None,
) -> Exhibit:
    elpd, in_sample = elpd[:at_random], logsumexp(log_likelihood[:, :at_random], axis=0) - np.log(len(log_likelihood))
    varies = np.ptp(log_likelihood, axis=0) > 0  # equal weights need no tail, unless nothing moved at all
    unknown = int((np.isnan(pareto_k) & (varies | ~varies.any())).sum())
    influential, fitted = int((pareto_k > MOST_PARETO_K).sum()), not np.isnan(pareto_k).all()
    table = {
        "elpd_loo": round(elpd.mean() * rows, 1),
        "standard error": round(elpd.std() * rows / np.sqrt(elpd.size), 1),
        "effective parameters": round((in_sample - elpd).mean() * rows, 1),
        "largest Pareto k": round(np.nanmax(pareto_k), 2) if fitted else "unknown",
        f"{unit}s with k above {MOST_PARETO_K}": influential if fitted else "unknown",
    }
    caption = f"elpd_loo is the log probability of each {unit} given all the others, summed; higher is better."
    if influential:
        worst = "; ".join(map(describe, np.argsort(-np.nan_to_num(pareto_k))[: min(influential, 3)]))
        caption += f" Some {unit}s move the fit so much that this estimate is unreliable, most of all: {worst}."
    if unknown:
        caption += (
            f" There are too few distinct draws to find the Pareto k of {plural(unknown, unit)}, so this estimate may"
            " be unreliable; ask for more draws."
        )
    if not influential and not unknown:
        which = f"{unit} that was tried" if at_random is None and elpd.size < rows else unit
        caption += f" No {which} moves the fit enough to make it unreliable."
    if elpd.size < rows:
        caption += f" It is scaled up from {elpd.size:,} {unit}s chosen at random."
    return exhibit("Leave-one-out prediction (PSIS-LOO)", pd.DataFrame([table]), caption)


@contextmanager
def _arviz_plot(function: str, observed: Values, replicates: Values, **options: Any) -> Iterator[Any]:
    """The figure of one of ArviZ's predictive plots, with a panel for each name. Replicates are shaped (draw, row)."""
    import arviz_plots
    from matplotlib import pyplot

    groups: dict[str, Any] = {
        "observed_data": {f"q{i}": ("row", values) for i, values in enumerate(observed.values())},
        "posterior_predictive": {
            f"q{i}": (("chain", "draw", "row"), x[None]) for i, x in enumerate(replicates.values())
        },
    }
    tree = xr.DataTree.from_dict({name: xr.Dataset(arrays) for name, arrays in groups.items()})
    layout = {"figsize": (7.0, 2.9), "figsize_units": "inches", "layout": "constrained"}
    with warnings.catch_warnings(action="ignore"), pyplot.ioff():
        plots = getattr(arviz_plots, function)(tree, backend="matplotlib", figure_kwargs=layout, **options)
    figure = plots.viz["figure"].item()
    try:
        yield figure
    finally:
        pyplot.close(figure)


def predictive_exhibit(observed: Values, replicate: Callable[[str], np.ndarray]) -> Exhibit:
    """Each observed column's distribution, against those of the data sets that `replicate` makes for it."""
    replicates = some_draws({name: replicate(name)[None] for name in observed}, SIMULATIONS)
    options = {"kind": "ecdf", "num_samples": len(next(iter(replicates.values()))), "visuals": {"remove_axis": False}}
    caption = (
        "The black line is the real data, and each blue one a data set simulated from the fit. Where the black line"
        " leaves the blue ones for long, the model misses something."
    )
    with _arviz_plot("plot_ppc_dist", observed, replicates, **options) as figure:
        for axes, name in zip(figure.axes, observed, strict=True):
            axes.set(title="", xlabel=name, axisbelow=False, rasterization_zorder=2.2)  # the lines, as pixels
        figure.axes[0].set_ylabel("share at or below")
        return exhibit("Posterior predictive check", figure, caption)


def calibration_exhibit(name: str, observed: np.ndarray, replicates: np.ndarray) -> Exhibit:
    """For outcomes of 0 or 1."""
    caption = (
        "How often it happened, against the predicted probability, by isotonic regression. The band holds 95% of data"
        " simulated from those probabilities. A line that leaves it for long means that the curve has the wrong shape."
    )
    with _arviz_plot("plot_ppc_pava", {name: observed}, {name: replicates}, ci_prob=0.95) as figure:
        figure.axes[0].set(title="", xlabel=f"predicted probability of {name}", ylabel="share where it happened")
        return exhibit("Posterior predictive check", figure, caption)
