"""Does the model suit the data? Leave-one-out prediction and posterior predictive checks, shared among topics."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from scipy.special import logsumexp

from bayes_gallery.data.problem import Values
from bayes_gallery.data.wording import plural
from bayes_gallery.inference.samplers.importance import MOST_PARETO_K
from bayes_gallery.report.exhibits import INK, PALETTE, Exhibit, canvas, exhibit

MOST_ROWS = 2_000
MOST_DRAWS = 1_000
"""Together, the budget for any array of draws by rows: 16 MB."""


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
            log_weights, pareto_k[row] = array_stats.psislw(terms.copy())  # it negates its argument, as LOO needs
        except (ValueError, IndexError):
            log_weights, pareto_k[row] = -terms - logsumexp(-terms), np.nan
        elpd[row] = logsumexp(log_weights + terms)
    return elpd, pareto_k


def loo_exhibit(log_likelihood: np.ndarray, rows: int, unit: str = "row") -> Exhibit:
    elpd, pareto_k = leave_one_out(log_likelihood)
    in_sample = logsumexp(log_likelihood, axis=0) - np.log(len(log_likelihood))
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
        caption += f" Some {unit}s move the fit so much that this estimate is unreliable."
    if unknown:
        caption += (
            f" There are too few distinct draws to find the Pareto k of {plural(unknown, unit)}, so this estimate may"
            " be unreliable; ask for more draws."
        )
    if not influential and not unknown:
        caption += f" No {unit} moves the fit enough to make it unreliable."
    if elpd.size < rows:
        caption += f" It is scaled up from {elpd.size:,} {unit}s chosen at random."
    return exhibit("Leave-one-out prediction (PSIS-LOO)", pd.DataFrame([table]), caption)


def predictive_exhibit(observed: dict[str, np.ndarray], replicate: Callable[[str], np.ndarray]) -> Exhibit:
    """Each observed column's distribution, against those of the data sets that `replicate` makes for it."""
    figure, grid = canvas(1, len(observed), height=2.9, squeeze=False, sharey=True)
    for axes, (name, values) in zip(grid.flat, observed.items(), strict=True):
        replicates = np.sort(replicate(name), axis=1)
        ends = np.quantile(replicates, [0.002, 0.998])
        at = np.linspace(min(ends[0], values.min()), max(ends[1], values.max()), 200)
        shares = np.array([np.searchsorted(each, at, "right") for each in replicates]) / values.size
        low, high = np.quantile(shares, [0.025, 0.975], axis=0)
        axes.fill_between(
            at, low, high, step="post", color=PALETTE[5], alpha=0.6, linewidth=0, label="95% of simulations"
        )
        axes.step(
            at, np.searchsorted(np.sort(values), at, "right") / values.size, where="post", color=INK, label="observed"
        )
        axes.set_xlabel(name)
    grid[0, 0].set_ylabel("share at or below")
    grid[0, 0].legend()
    caption = (
        "Data simulated from the fit, against the real data. Where the line leaves the band for long, the model misses"
        " something."
    )
    return exhibit("Posterior predictive check", figure, caption)
