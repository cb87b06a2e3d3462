"""The table that `fit` prints."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from bayes_gallery import catalogue
from bayes_gallery.agreement.gates import LEAST_DRAWS, diagnostics, monte_carlo_error
from bayes_gallery.agreement.quantities import flatten
from bayes_gallery.engine.saved_fits import read_fit, values_of


def summary(fit: xr.DataTree | str | Path) -> pd.DataFrame:
    """A row for each quantity: its mean, sd, 95% interval and ArviZ's diagnostics. For LDA, a row for each topic.

    The groups' own effects are left out.
    """
    fit = read_fit(fit)
    topic = catalogue.find(fit.attrs["topic"]) if fit.attrs["topic"] in catalogue.names() else None
    return topic.summary(fit) if topic and topic.summary else scalar_summary(fit)


def scalar_summary(fit: xr.DataTree, most: int | None = None) -> pd.DataFrame:
    posterior = fit.posterior.to_dataset().drop_dims("group_effect", errors="ignore")
    dims = {str(name): [str(axis) for axis in array.dims[2:]] for name, array in posterior.items()}
    coords = {str(axis): labels.values for axis, labels in posterior.coords.items()}
    run = flatten(values_of(posterior), "", dims, coords)
    if run.draws[0].size == 1:
        return pd.DataFrame({"estimate": run.draws[:, 0, 0]}, index=run.names)
    rows = []
    for draws in run.draws[:most]:
        low, high = np.quantile(draws, [0.025, 0.975])
        row = {"mean": draws.mean(), "sd": draws.std(ddof=1), "2.5%": low, "97.5%": high}
        if draws.shape[1] >= LEAST_DRAWS and row["sd"] > 0:
            rhat, bulk, tail = diagnostics(draws[None])[:, 0]
            row |= {"mcse": monte_carlo_error(draws), "ess_bulk": bulk, "ess_tail": tail, "r_hat": rhat}
        rows.append(row)
    return pd.DataFrame(rows, index=run.names[:most])


def digits(value: float, error: float) -> str:
    """A number, as far as the first digit that its Monte Carlo error makes uncertain."""
    if not (math.isfinite(value) and math.isfinite(error) and error > 0):
        return f"{value:.6g}"
    place = math.floor(math.log10(error))
    if -7 <= place <= 0 and abs(value) < 1e15:
        return f"{value:z.{-place}f}"
    figures = min(max(math.floor(math.log10(abs(value) or error)) - place + 1, 1), 16)
    return f"{round(value, -place):z.0f}" if 0 < place < 6 and abs(value) < 1e15 else f"{value:.{figures - 1}e}"


def mean_digits(draws: np.ndarray) -> str:
    """The mean of draws shaped (chain, draw), as far as its Monte Carlo error allows; or an optimum, to four places."""
    if draws.shape[1] < LEAST_DRAWS or not np.ptp(draws) > 0:
        return f"{draws.mean():z.4f}"
    return digits(draws.mean(), monte_carlo_error(draws))


def as_text(table: pd.DataFrame) -> pd.DataFrame:
    """A summary with each number cut to the digits that mean something."""
    formats = {"ess_bulk": "{:.0f}", "ess_tail": "{:.0f}", "r_hat": "{:.3f}", "mcse": "{:.1g}", "estimate": "{:.10g}"}
    shown = table.astype(object)
    for name in table.select_dtypes(float):
        if name in ("mean", "sd", "2.5%", "97.5%") and "mcse" in table:
            shown[name] = [digits(*pair) for pair in zip(table[name], table["mcse"], strict=True)]
        else:
            shown[name] = [
                formats.get(name, "{:.4g}").format(value) if np.isfinite(value) else "" for value in table[name]
            ]
    return shown


def interval(draws: np.ndarray) -> str:
    """'mean (95% interval low to high)', to about a tenth of the posterior sd."""
    mean, low, high = (digits(value, draws.std() / 10) for value in (draws.mean(), *np.quantile(draws, [0.025, 0.975])))
    return f"{mean} (95% interval {low} to {high})"
