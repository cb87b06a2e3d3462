"""Dates as numbers: days since 1 January 1970, as in R."""

import datetime
import re
import zoneinfo
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.readers import columns
from bayes_gallery.data.readers.tables import Table, fitted_key

type Zone = str | int | None
"""A time zone's name, or its minutes ahead of UTC. None stands for times with several offsets."""

EPOCH, DAY = pd.Timestamp("1970-01-01", tz="UTC").as_unit("s"), pd.Timedelta(days=1).as_unit("s")
MINUTE = pd.Timedelta(minutes=1).as_unit("s")
ZONED_EXAMPLE = "2021-01-31T09:30+01:00"
KINDS = ("date", "day/month/year", "month/day/year")
"""What `Table.written` says of a column of dates."""

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"(?:(?:,? +|t)\d\d?:\d\d.*)?"
_YEAR_LAST = r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4})"
_NAMED = rf"(?:[a-z]+,? +)?(?:{_MONTH} +\d\d?(?:st|nd|rd|th)?,? +|\d\d?(?:st|nd|rd|th)?[- ]{_MONTH},?[- ])"
FULL_DATE = rf"(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{{4}}|{_NAMED}\d{{4}}){_TIME}"
ANY_DATE = rf"{FULL_DATE}|(?:\d\d?[-/]\d\d?[-/]|\d\d\.\d\d\.|{_NAMED})\d\d{_TIME}"
_CLOCK = r"\d:\d\d(?:[.,]\d+)?(?: ?[ap]\.?m\.?)?"
_OFFSET = r"(?:gmt|utc)? ?(?P<sign>[-+−])(?P<hours>0?\d|1[0-4])(?::?(?P<minutes>[0-5]\d))?"
_ZONED = rf"^(?P<clock>.*{_CLOCK}) ?(?:z|gmt|utc|{_OFFSET})(?: \(.*\))?$"


def held_dates(written: Mapping[str, Any], name: str) -> bool:
    """True if this column of a fitted table was dates."""
    return written["units"].get(fitted_key(written, name)) in KINDS


def holds_dates(table: Table, name: str) -> bool:
    """True if most of the column is written as dates. At prediction, true if the fitted column was."""
    if table.reading.fitted is not None:
        return held_dates(table.reading.fitted, name)
    cells = table.column(name)
    if cells.dtype.kind != "O" or isinstance(cells.dtype, pd.CategoricalDtype):
        return cells.dtype.kind == "M"
    texts = [cell.lower() for cell in columns.text_of(cells.iloc[:: 1 + len(cells) // 50])]
    sample = [text for text in texts if text not in columns.NO_NUMBER]
    return 2 * sum(bool(re.fullmatch(ANY_DATE, text)) for text in sample) > len(sample)


def _without_offsets(text: pd.Series) -> tuple[pd.Series, pd.Series]:
    """The times as a clock showed them, and their minutes ahead of UTC, or NaN.

    The offset is not left to pandas, which takes GMT+2 for two hours behind, as POSIX does.
    """
    lower = text.str.lower()
    parts = lower[lower.str.contains(rf"{_CLOCK} ?[-+−zgu]")].str.extract(_ZONED).dropna(subset="clock")
    minutes = 60 * parts["hours"].astype(float).fillna(0) + parts["minutes"].astype(float).fillna(0)
    minutes = minutes.where(~parts["sign"].isin(["-", "−"]), -minutes)
    return text.mask(text.index.isin(parts.index), parts["clock"].str.upper()), minutes.reindex(text.index)


def _clock_days(text: pd.Series) -> pd.Series:
    """NaN where the text is no date. Any day and month that are written as numbers must follow the year."""
    lower = text.str.lower()
    plain = lower.str.fullmatch(rf"[^:+]*(?:\d:\d)?{_CLOCK}") | ~lower.str.contains(r"[:+]|\dt\d")
    moments = pd.to_datetime(text.where(plain), format="ISO8601", utc=True, errors="coerce")
    other = plain & moments.isna() & ~text.str.match(r"\d{4}[-/.](?:1[3-9]|[2-9]\d)")
    others = pd.to_datetime(text[other], format="mixed", yearfirst=True, utc=True, errors="coerce")
    return ((moments - EPOCH) / DAY).fillna((others - EPOCH) / DAY).astype(float)


def _in_utc(clock: pd.Series, offsets: pd.Series, zone: Zone) -> pd.Series:
    """A time with no offset is in the `zone`. It is NaN if it is not one moment there, as when clocks change."""
    if isinstance(zone, str) and (local := offsets.isna() & clock.notna()).any():
        try:
            place = zoneinfo.ZoneInfo(zone)
        except ValueError, OSError, zoneinfo.ZoneInfoNotFoundError:
            raise InputError(f"the time zone {zone!r} is not known here; write times as {ZONED_EXAMPLE}") from None
        times = pd.to_datetime((86_400 * clock[local]).round(), unit="s")
        moments = times.dt.tz_localize(place, ambiguous="NaT", nonexistent="NaT")
        offsets = offsets.fillna((times.dt.tz_localize("UTC") - moments) / MINUTE)
    elif isinstance(zone, int):
        offsets = offsets.fillna(zone)
    shifted = (86_400e6 * clock).round() - 60e6 * offsets  # in whole microseconds, so that equal moments stay equal
    return clock.where(offsets == 0, shifted / 86_400e6)


def as_days(text: pd.Series, zone: Zone = 0) -> pd.Series:
    """Dates that start with the year, in the `zone` unless they have an offset. NaN where there is no such moment."""
    clock, offsets = _without_offsets(text)
    return _in_utc(_clock_days(clock), offsets, zone)


def days(table: Table, name: str, hint: str = "") -> pd.Series:
    cells, written_key, kind, zone_name = table.column(name), table.written_key(name), KINDS[0], None
    if cells.dtype.kind == "M":
        times = pd.to_datetime(cells)
        shown = times.dt.tz_localize(None).dt.tz_localize(datetime.UTC)
        clock, offsets = ((shown - EPOCH) / DAY).astype(float), pd.Series(np.nan, cells.index)
        if times.dt.tz is not None:
            offsets, zone_name = ((shown - times) / MINUTE).astype(float), getattr(times.dt.tz, "key", None)
    else:
        text = columns.without_missing(columns.text_of(cells))
        if not (full := text.str.lower().str.fullmatch(FULL_DATE)).all():
            raise table.complaint(text, ~full, f"is not a whole date; write it as 2021-01-31{hint}")
        local, offsets = _without_offsets(text)
        kind, clock = _in_order(table, name, text, local)
        clock, offsets = clock.reindex(cells.index), offsets.reindex(cells.index)
    if table.reading.fitted is None and len(seen := offsets.dropna().unique()):
        table.written.setdefault("zones", {})[written_key] = zone_name or (int(seen[0]) if len(seen) == 1 else None)
    zones = (table.reading.fitted or table.written).get("zones", {})
    values = _in_utc(clock, offsets, zones.get(written_key, 0))
    if (unplaced := values.isna() & clock.notna()).any():
        raise table.complaint(cells, unplaced, f"needs its offset from UTC; write it as {ZONED_EXAMPLE}")
    if written_key not in table.written["units"]:
        table.written["units"][written_key] = kind
        order = f", read as {kind}," * (kind != KINDS[0])
        table.notes.append(f"{name!r} holds dates{order} and is counted in days since 1970-01-01.")
    return values.rename(cells.name)


def _in_order(table: Table, name: str, text: pd.Series, local: pd.Series) -> tuple[str, pd.Series]:
    """The order of day and month, and the days.

    To be fitted, a column has the one order under which every cell is a date. A row to predict has the fitted order;
    if there was none, it must show its own.
    """
    orders = dict(zip(KINDS[1:], (r"\3-\2-\1", r"\3-\1-\2"), strict=True))
    if not local.str.match(_YEAR_LAST).any():
        readings = {KINDS[0]: _clock_days(local)}
    else:
        fitted = table.reading.fitted["units"].get(table.written_key(name)) if table.reading.fitted else None
        readings = {
            order: _clock_days(local.str.replace(_YEAR_LAST, orders[order], regex=True))
            for order in ([fitted] if fitted in orders else orders)
        }
    if table.reading.fitted is None:
        fewest = min(values.isna().sum() for values in readings.values())
        possible = [order for order, values in readings.items() if values.isna().sum() == fewest]
        readings = {order: readings[order] for order in possible[: 1 if fewest else 2]}
    first, last = (list(readings.values())[end] for end in (0, -1))
    if (values := first.fillna(last)).isna().any():
        problem = "is not a date, or has its day and month in another order, or a zone that is not an offset"
        raise table.complaint(text, values.isna(), f"{problem}; write it as 2021-01-31 or {ZONED_EXAMPLE}")
    if (differ := values != last.fillna(first)).any():
        raise table.complaint(text, differ, "may have the day or the month first; write dates as 2021-01-31")
    return next(iter(readings)) if len(readings) == 1 else KINDS[0], values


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


def in_words(days: float | str) -> str:
    """With its time of day, if it has one."""
    return days if isinstance(days, str) else str(pd.to_datetime(days, unit="D").round("s")).removesuffix(" 00:00:00")
