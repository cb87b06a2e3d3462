"""`predict`: score new data with a fit."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayes_gallery import catalogue
from bayes_gallery.commands.output import print_csv, print_json
from bayes_gallery.data.errors import InputError, finite_number
from bayes_gallery.data.formulas.design import formula_of
from bayes_gallery.data.readers.sources import is_workbook
from bayes_gallery.data.readers.tables import Reading
from bayes_gallery.data.recipe import Recipe
from bayes_gallery.data.wording import plural
from bayes_gallery.engine import saved_fits, storage
from bayes_gallery.engine.calls import public
from bayes_gallery.engine.progress import log, stage
from bayes_gallery.engine.settings import one_blas_thread
from bayes_gallery.topic import Topic
from bayes_gallery.topics.shared.outcomes import PREDICTIONS

REASON = "not_scored"


def open_for_rows(
    source: xr.DataTree | str | Path, data: Any, decimal: str | None, sheet: str | None
) -> tuple[xr.DataTree, Topic, Recipe, Reading]:
    """A fit that can score rows, with all that is needed to read them."""
    fit = saved_fits.read_fit(source)
    name, recipe = str(fit.attrs["topic"]), json.loads(fit.attrs["recipe"])
    topic = catalogue.find(name) if name in catalogue.names() else None  # never a script: a saved fit runs no code
    if topic is None or topic.predict is None or not recipe:
        raise InputError(f"a fit of {name!r} does not make predictions")
    if "refit" in recipe:
        raise InputError(
            f"this fit's formula cannot be carried over from release 0.1, so refit to predict: {recipe['refit']}"
        )
    if data is None:
        raise InputError("give the data to predict")
    if sheet is not None and not is_workbook(data):
        raise InputError("sheet chooses a sheet of a workbook, and the data is not one")
    if fit.attrs.get("status") == "unconverged":
        log.warning("This fit did not converge, so its predictions cannot be trusted. %s", fit.attrs.get("reason", ""))
    if fit.attrs.get("promise") == "optimum" and "outcome" in recipe:
        log.warning("This fit is one point, so the intervals leave out all doubt about it.")
    with whole_fit():
        if "outcome" in recipe and not formula_of(recipe).outcome.factors[0].is_column:
            log.warning("These are predictions of %s, on that scale.", recipe["outcome"])
    return fit, topic, recipe, Reading(decimal, sheet, recipe.get("written"))


@contextmanager
def whole_fit() -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise InputError(f"this fit is damaged or incomplete: it lacks {error}") from error


def checked_interval(interval: Any) -> float:
    if not 0 < finite_number("interval", interval) < 1:
        raise InputError(f"interval must lie between 0 and 1, such as 0.95; not {interval}")
    return float(interval)


def predict(
    fit: xr.DataTree | str | Path,
    data: Any,
    *,
    interval: float = 0.95,
    draws: bool = False,
    decimal: str | None = None,
    sheet: str | None = None,
    out: str | Path | None = None,
) -> Any:
    """One row for each row or document of `data`, read with the training data's levels, scaling and vocabulary.

    A row that cannot be scored holds NaN, and the column `not_scored` says why. That column is there only if needed.
    With `draws`, a regression gives a DataArray (chain, draw, row) of the expected outcome in place of that DataFrame.
    """
    fit, topic, recipe, reading = open_for_rows(fit, data, decimal, sheet)
    assert topic.predict
    if draws and not (topic.after and topic.after.family):
        raise InputError(f"draws are for the regressions, and this is a fit of {topic.name!r}")
    if out is not None:
        storage.check_place(out := Path(out).expanduser(), suffix=".csv")
    with whole_fit(), one_blas_thread(), stage("predicting"):
        posterior, interval = fit.posterior.to_dataset(), checked_interval(interval)
        if draws and topic.after:
            table: Any = PREDICTIONS[topic.after.family].draws(posterior, recipe, data, reading)
        else:
            table = topic.predict(posterior, recipe, data, interval, reading)
    for notice in table.attrs.pop("notices", ()):
        log.warning("%s", notice)
    if not draws and table.index.name in table:  # a level or a class of that name
        table = table.rename_axis(f"{table.index.name} number")
    reasons = (table.attrs if draws else table).pop(REASON)
    if (failed := reasons[reasons != ""]).size:
        first = f"{reasons.index.name or 'row'} {failed.index[0]}: {failed.iloc[0]}"
        log.warning("Could not score %s (%s%s).", plural(failed.size, "row"), first, "; …" * (failed.size > 1))
        if not draws:
            table[REASON] = reasons.to_numpy()
    if out is not None:
        content = as_csv(_in_long_form(table) if draws else table).encode("utf-8-sig", "backslashreplace")
        storage.check_writable(Path(out), storage.fingerprint(np.frombuffer(content, np.uint8)))
        storage.write(Path(out).parent, {Path(out).name: content})
    return table


def _in_long_form(draws: xr.DataArray) -> pd.DataFrame:
    return draws.to_dataframe("expected").reset_index().set_index("row")


def as_csv(table: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe, which marks it as text."""

    def inert(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(tuple("=+-@\t\r\n")) else cell

    if REASON not in table:
        table = table.assign(**{REASON: ""})
    table = table.rename(columns=inert)
    if not pd.api.types.is_numeric_dtype(table.index):
        table = table.rename(index=inert)
    for name in table.select_dtypes(exclude="number"):
        table[name] = table[name].map(inert)
    return str(table.to_csv(index_label=table.index.name or "row", lineterminator="\n"))


def main(as_json: bool, options: dict[str, str], **keywords: Any) -> int:
    table = public(predict)(**keywords)
    table = _in_long_form(table) if keywords["draws"] else table
    if as_json:
        print_json(table.reset_index().to_json(orient="records", double_precision=15, force_ascii=False))
    elif keywords["out"] is None:
        print_csv(as_csv(table))
    return 0
