"""Dates as numbers: days since 1 January 1970, as in R."""

import re

import pandas as pd

from bayes_gallery.data import columns
from bayes_gallery.data.tables import Table, key

EPOCH, DAY = pd.Timestamp("1970-01-01", tz="UTC").as_unit("s"), pd.Timedelta(days=1).as_unit("s")
KINDS = ("date", "day/month/year", "month/day/year")
"""What `Table.written` says of a column of dates."""

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"(?:(?:,? +|t)\d\d?:\d\d.*)?"
_YEAR_LAST = r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4})"
_NAMED = rf"(?:[a-z]+,? +)?(?:{_MONTH} +\d\d?(?:st|nd|rd|th)?,? +|\d\d?(?:st|nd|rd|th)?[- ]{_MONTH},?[- ])"
FULL_DATE = rf"(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{{4}}|{_NAMED}\d{{4}}){_TIME}"
ANY_DATE = rf"{FULL_DATE}|(?:\d\d?[-/]\d\d?[-/]|\d\d\.\d\d\.|{_NAMED})\d\d{_TIME}"


def holds_dates(table: Table, name: str) -> bool:
    """True if most of the column is written as dates. At prediction, true if the fitted column was."""
    if table.reading.fitted is not None:
        return table.reading.fitted["units"].get(key(name)) in KINDS
    cells = table.column(name)
    if cells.dtype.kind != "O" or isinstance(cells.dtype, pd.CategoricalDtype):
        return cells.dtype.kind == "M"
    sample = [
        cell for cell in columns.text_of(cells.iloc[:: 1 + len(cells) // 50]) if cell.lower() not in columns.NO_NUMBER
    ]
    return 2 * sum(bool(re.fullmatch(ANY_DATE, cell.lower())) for cell in sample) > len(sample)


def as_days(text: pd.Series) -> pd.Series:
    """NaN where the text is no date. Any day and month that are written as numbers must follow the year."""
    moments = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce")
    days, other = (moments - EPOCH) / DAY, moments.isna() & ~text.str.match(r"\d{4}[-/.](?:1[3-9]|[2-9]\d)")
    others = pd.to_datetime(text[other], format="mixed", yearfirst=True, utc=True, errors="coerce")
    return days.fillna((others - EPOCH) / DAY).astype(float)


def days(table: Table, name: str, hint: str = "") -> pd.Series:
    cells, kind = table.column(name), KINDS[0]
    if cells.dtype.kind == "M":
        values = ((pd.to_datetime(cells, utc=True) - EPOCH) / DAY).astype(float)
    else:
        text = columns.text_of(cells)
        text = text[~text.str.lower().isin(columns.NO_NUMBER)]
        if not (full := text.str.lower().str.fullmatch(FULL_DATE)).all():
            raise table.complaint(text, ~full, f"is not a whole date; write it as 2021-01-31{hint}")
        readings = (
            {KINDS[0]: as_days(text)}
            if not text.str.match(_YEAR_LAST).any()
            else {
                order: as_days(text.str.replace(_YEAR_LAST, as_iso, regex=True))
                for order, as_iso in zip(KINDS[1:], (r"\3-\2-\1", r"\3-\1-\2"), strict=True)
            }
        )
        kind = _order(table, name, text, readings)
        values = readings[kind].reindex(cells.index)
    if key(name) not in table.written["units"]:
        table.written["units"][key(name)] = kind
        order = f", read as {kind}," * (kind != KINDS[0])
        table.notes.append(f"{name!r} holds dates{order} and is counted in days since 1970-01-01.")
    return values.rename(cells.name)


def _order(table: Table, name: str, text: pd.Series, readings: dict[str, pd.Series]) -> str:
    """The order of day and month under which every cell is a date. If both are, it must be the fitted data's."""
    possible = [order for order, values in readings.items() if values.notna().all()]
    if not possible:
        best = min(readings.values(), key=lambda values: values.isna().sum())
        raise table.complaint(text, best.isna(), "is not a date, or has its day and month in another order")
    if (fitted := (table.reading.fitted or table.written)["units"].get(key(name))) in possible:
        return str(fitted)
    if (differ := readings[possible[0]] != readings[possible[-1]]).any():
        raise table.complaint(text, differ, "may have the day or the month first; write dates as 2021-01-31")
    return possible[0]


def is_measured(table: Table, name: str) -> bool:
    return table.column(name).dtype.kind == "m" or holds_dates(table, name) or columns.holds_numbers(table, name)


def measurements(table: Table, name: str, hint: str = "") -> pd.Series:
    """A column of numbers; or of dates or durations, in days."""
    if (cells := table.column(name)).dtype.kind == "m":
        table.notes.append(f"{name!r} holds durations, and is counted in days.")
        return cells / DAY
    if holds_dates(table, name):
        return days(table, name, hint and f", or{hint}")
    return columns.numbers(table, name, hint and f"; mend it, or{hint}")
