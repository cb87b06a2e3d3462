"""`predict`: score new data with a fit."""

import json
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from bayes_gallery import catalogue, storage
from bayes_gallery.data.columns import DECIMAL_COMMAS
from bayes_gallery.data.errors import InputError, finite_number
from bayes_gallery.data.formula import parse
from bayes_gallery.data.tables import UNSURE
from bayes_gallery.data.wording import plural
from bayes_gallery.progress import log, stage
from bayes_gallery.settings import one_blas_thread


def predict(
    fit: xr.DataTree | str | Path,
    data: Any,
    *,
    interval: float = 0.95,
    decimal: str | None = None,
    out: str | Path | None = None,
) -> pd.DataFrame:
    """One row for each row or document of `data`, read with the training data's levels, scaling and vocabulary.

    A row that cannot be scored holds NaN, and the column `not_scored` says why. That column is there only if needed.
    """
    fit = storage.read_fit(fit)
    name = fit.attrs["topic"]
    topic = catalogue.find(name) if name in catalogue.names() else None  # never a script: a saved fit runs no code
    if topic is None or topic.predict is None or fit.attrs["recipe"] == "{}":
        raise InputError(f"a fit of {name!r} does not make predictions")
    if not 0 < finite_number("interval", interval) < 1:
        raise InputError(f"interval must lie between 0 and 1, such as 0.95; not {interval}")
    if data is None:
        raise InputError("give the data to predict")
    if out is not None:
        storage.check_writable(Path(out), suffix=".csv")
    if fit.attrs.get("status") == "unconverged":
        log.warning("This fit did not converge, so its predictions cannot be trusted. %s", fit.attrs["reason"])
    try:
        recipe = json.loads(fit.attrs["recipe"])
    except (ValueError, TypeError):
        raise InputError("this fit is damaged: its recipe cannot be read") from None
    if "posterior" not in fit.children or not {"chain", "draw"} <= set(fit.posterior.dims):
        raise InputError("this fit has lost its chain or draw dimension; select with a list, as in sel(chain=[0])")
    if decimal is None and DECIMAL_COMMAS in fit.attrs.get("notes", ""):
        decimal = UNSURE
    if {"outcome", "formula"} <= set(recipe) and recipe["outcome"] not in parse(recipe["formula"])[0].columns:
        log.warning("These are predictions of %s, on that scale.", recipe["outcome"])
    with one_blas_thread(), stage("predicting"):
        table = topic.predict(fit.posterior.to_dataset(), recipe, data, interval, decimal)
    reasons = table.pop(storage.PREDICTION_MARK)
    if (failed := reasons[reasons != ""]).size:
        first = f"{table.index.name or 'row'} {failed.index[0]}: {failed.iloc[0]}"
        log.warning("Could not score %s (%s%s).", plural(failed.size, "row"), first, "; …" * (failed.size > 1))
        table[storage.PREDICTION_MARK] = reasons.to_numpy()
    if out is not None:
        storage.write(Path(out).parent, {Path(out).name: as_csv(table).encode("utf-8-sig")})
    return table


def as_csv(table: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe, which marks it as text."""

    def inert(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(tuple("=+-@\t\r\n")) else cell

    if storage.PREDICTION_MARK not in table:
        table = table.assign(**{storage.PREDICTION_MARK: ""})
    table = table.rename(columns=inert)
    if not pd.api.types.is_numeric_dtype(table.index):
        table = table.rename(index=inert)
    for name in table.select_dtypes(exclude="number"):
        table[name] = table[name].map(inert)
    return str(table.to_csv(index_label=table.index.name or "row", lineterminator="\n"))
