"""The table that `fit` prints."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from arviz_stats.base import array_stats

from bayes_gallery import catalogue
from bayes_gallery.agreement.gates import LEAST_DRAWS, diagnostics
from bayes_gallery.agreement.quantities import flatten
from bayes_gallery.storage import read_fit


def summary(fit: xr.DataTree | str | Path) -> pd.DataFrame:
    """A row for each quantity: its mean, sd, 95% interval and ArviZ's diagnostics. For LDA, a row for each topic."""
    fit = read_fit(fit)
    topic = catalogue.find(fit.attrs["topic"]) if fit.attrs["topic"] in catalogue.names() else None
    return topic.summary(fit) if topic and topic.summary else scalar_summary(fit)


def scalar_summary(fit: xr.DataTree, most: int | None = None) -> pd.DataFrame:
    posterior = fit.posterior.to_dataset()
    dims = {str(name): [str(axis) for axis in array.dims[2:]] for name, array in posterior.items()}
    run = flatten(
        {name: posterior[name].values for name in dims},
        "",
        dims,
        {str(k): v.values for k, v in posterior.coords.items()},
    )
    if run.draws[0].size == 1:
        return pd.DataFrame({"estimate": run.draws[:, 0, 0]}, index=run.names)
    rows = []
    for draws in run.draws[:most]:
        row = dict(
            zip(
                ("mean", "sd", "2.5%", "97.5%"),
                (draws.mean(), draws.std(ddof=1), *np.quantile(draws, [0.025, 0.975])),
                strict=True,
            )
        )
        if draws.shape[1] >= LEAST_DRAWS and row["sd"] > 0:
            rhat, bulk, tail = diagnostics(draws[None])[:, 0]
            mcse = float(array_stats.mcse(draws / row["sd"])) * row["sd"]  # ArviZ takes a tiny range for a constant
            row |= {"mcse": mcse, "ess_bulk": bulk, "ess_tail": tail, "r_hat": rhat}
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
