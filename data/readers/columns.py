"""Numbers as people write them, and whether a column holds them. Anything doubtful is an error, never a guess."""

from decimal import Decimal
from numbers import Real

import numpy as np
import pandas as pd
import pyarrow as pa

from bayes_gallery.data.readers.tables import Table
from bayes_gallery.data.wording import listing

MISSING = ["", "na", "n/a", "#n/a", "nan", "null", "<na>"]
PLACEHOLDERS = ["n.a.", "missing", ".", "..", "-", "--", "–", "—", "?"]
"""These stand for a missing value only where no level could be meant, as among numbers."""
NO_NUMBER = [*MISSING, *PLACEHOLDERS]
DECIMAL_COMMAS = "Commas were read as decimal marks."
EITHER_MARK = "may hold a decimal or a thousands mark; set decimal to '.' or ','"

_GROUPING = "[ \u00a0\u202f\u2009'’]"
_UNIT = "[$€£¥₹%]"
_PATTERNS = {
    decimal: (
        rf"[-+]?((\d+|[1-9]\d{{0,2}}([{other}]\d{{2}})*([{other}]\d{{3}})+)([{decimal}]\d*)?|[{decimal}]\d+)"
        r"([eE][-+]?\d+)?"
    ).replace(r"\d", "[0-9]")
    for decimal, other in (".,", ",.")
}


def text_of(cells: pd.Series) -> pd.Series:
    if cells.dtype == object:  # it may hold anything, such as lists or bytes
        cells = cells.map(str, na_action="ignore")
    return cells.astype("str").fillna("").str.strip()


def without_missing(text: pd.Series) -> pd.Series:
    return text[~text.str.lower().isin(NO_NUMBER)]


def is_exact_as_floats(cells: pd.Series) -> bool:
    """True where a program has typed the column as numbers, and none has more digits than a float holds."""
    kinds = ("integer", "floating", "mixed-integer-float", "decimal")
    typed = cells.dtype.kind in "iuf" or (cells.dtype == object and pd.api.types.infer_dtype(cells) in kinds)
    return typed and np.nanmax(np.abs(cells.astype(float).to_numpy()), initial=0) < 2**53


def stored_numbers(cells: pd.Series) -> np.ndarray:
    """Which cells are numbers already, as in a sheet where only some were typed as text."""
    if cells.dtype != object and not isinstance(cells.dtype, pd.CategoricalDtype):
        return np.full(len(cells), cells.dtype.kind in "biuf")
    return np.array([isinstance(cell, Real | Decimal) for cell in cells], dtype=bool)


def _bare(text: pd.Series) -> pd.Series:
    """Numbers without currency and percent signs, spaces between thousands, and typeset or bracketed minus signs."""
    text = text.str.replace(rf"^(\(?[-+−–]?)\s*{_UNIT}\s*|^'", r"\1", regex=True)
    text = text.str.replace(rf"\s*{_UNIT}(\)?)$", r"\1", regex=True).str.replace("^[−–]", "-", regex=True)
    text = text.str.replace(r"^\((.+)\)$", r"-\1", regex=True)
    grouped = text.str.fullmatch(rf"[-+]?\d{{1,3}}({_GROUPING}\d{{3}})+([.,]\d+)?")
    return text.mask(grouped, text.str.replace(_GROUPING, "", regex=True))


def _readable(bare: pd.Series) -> dict[str, pd.Series]:
    """Which cells are numbers if the decimal mark is a point, and which if it is a comma."""
    return {decimal: bare.str.fullmatch(pattern) for decimal, pattern in _PATTERNS.items()}


def _decimal_elsewhere(table: Table) -> str | None:
    """The decimal mark that the table's columns of numbers show, if they show only one."""
    shown = set()
    for _, cells in table.frame.head(500).items():
        readable = _readable(_bare(without_missing(text_of(cells[~stored_numbers(cells)]))))
        shown |= {mark for mark, other in (".,", ",.") if readable[mark].all() and not readable[other].all()}
    return shown.pop() if len(shown) == 1 else None


def _points_are_ambiguous(table: Table) -> bool:
    """True unless 1.234 surely means what a program would mean by it."""
    if table.reading.decimal:
        return table.reading.decimal == ","
    fitted = table.reading.fitted or {}
    return (table.by_hand and table.separator != ",") or fitted.get("decimal") == ","


def _plain_numbers(table: Table, text: pd.Series) -> np.ndarray | None:
    """The usual case, at C speed: every cell is a number as a program writes it."""
    if _points_are_ambiguous(table) and text.str.contains(".", regex=False).any():
        return None
    try:
        return pa.array(text.mask(text == "")).cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


def _decimal_mark(table: Table, text: pd.Series, bare: pd.Series, readable: dict[str, pd.Series]) -> str:
    """The one mark of a column that is to be fitted."""
    possible, has_mark = [mark for mark in ".," if readable[mark].all()], bare.str.contains("[.,]")
    if not possible:
        common = max(readable, key=lambda mark: readable[mark].sum())
        raise table.complaint(text, ~readable[common], f"does not use the decimal mark {common!r} of its column")
    if len(possible) == 1 or not has_mark.any():
        return possible[0]
    if decimal := table.reading.decimal or _decimal_elsewhere(table):  # 1,234 and 1.234 read both ways
        return decimal
    if bare.str.contains(",").any() or _points_are_ambiguous(table):
        raise table.complaint(text, has_mark, EITHER_MARK)
    return "."


def _new_decimal_commas(table: Table, text: pd.Series, bare: pd.Series, readable: dict[str, pd.Series]) -> pd.Series:
    """Which cells of rows to predict have a decimal comma. Each is read without a look at any other.

    The mark is the one that is set, or the fitted column's in a file with the same separator, or the cell's own.
    """
    marks = (table.reading.fitted or {}).get("marks", {})
    separator, fitted = marks.get(table.written_key(str(text.name)), (None, None))
    mark = table.reading.decimal or (fitted if separator == table.separator else None)
    if mark is None:
        points = not _points_are_ambiguous(table)
        if (either := readable["."] & readable[","] & bare.str.contains("," if points else "[.,]")).any():
            raise table.complaint(text, either, EITHER_MARK)
        if not points:
            return ~readable["."]
        mark = "."
    if not readable[mark].all():
        other = "," if mark == "." else "."
        raise table.complaint(
            text, ~readable[mark], f"does not use the decimal mark {mark!r}; set decimal to {other!r}"
        )
    return pd.Series(mark == ",", text.index)


def _as_floats(bare: pd.Series, commas: pd.Series) -> pd.Series:
    if commas.any():
        bare = bare.mask(commas, bare.str.replace(".", "", regex=False).str.replace(",", ".", regex=False))
    return bare.str.replace(",", "", regex=False).astype(float)


def rough_numbers(table: Table, cells: pd.Series) -> np.ndarray:
    """The likeliest number in each cell, or NaN. These are for telling totals from observations, and are not fitted."""
    text = text_of(cells)
    if (plain := _plain_numbers(table, text)) is not None:
        return plain
    bare, stored = _bare(text), stored_numbers(cells)
    readable, usual = _readable(bare), table.reading.decimal or ("," if table.separator == ";" else ".")
    mark = max(readable, key=lambda mark: (readable[mark][~stored].sum(), mark == usual))
    commas = pd.Series(~stored & (mark == ","), text.index)
    return _as_floats(bare.where(readable[","].where(commas, readable["."])), commas).to_numpy()


def _written_numbers(table: Table, text: pd.Series, hint: str) -> tuple[pd.Series, str]:
    """The numbers, and the currency or percent sign that they carry."""
    if placeholders := list(text[text.str.lower().isin(PLACEHOLDERS)].unique()):
        table.notice(f"In {text.name!r}, {listing(placeholders)} is read as a missing value, and not as zero.")
    text = without_missing(text)
    if (words := text.str.lower()).isin(["true", "false"]).all():
        return (words == "true").astype(float), ""
    bare = _bare(text)
    readable = _readable(bare)
    if not (either := readable["."] | readable[","]).all():
        raise table.complaint(text, ~either, f"is not a number{hint}")
    if (bracketed := text.str.endswith(")")).any():
        if bracketed.all() and table.reading.fitted is None and not stored_numbers(table.column(str(text.name))).any():
            raise table.complaint(text, bracketed, f"may be a label or a negative number{hint or '; write a minus'}")
        table.notice(f"In {text.name!r}, a number in brackets such as {text[bracketed].iloc[0]} is read as negative.")
    units = text.str.replace(f"[^{_UNIT[1:-1]}]", "", regex=True)
    marked = units[units != ""]
    if marked.nunique() > 1 or ("%" in set(marked) and len(marked) < len(units)):
        raise table.complaint(text, units != marked.iloc[0], f"is not in {marked.iloc[0]} like others in its column")
    if table.reading.fitted is not None:
        commas = _new_decimal_commas(table, text, bare, readable)
    else:
        commas = pd.Series((mark := _decimal_mark(table, text, bare, readable)) == ",", text.index)
        if bare.str.contains("[.,]").any():
            table.written.setdefault("marks", {})[table.written_key(str(text.name))] = [table.separator, mark]
    if commas.any() and table.written["decimal"] != ",":
        table.written["decimal"] = ","
        table.notes.append(DECIMAL_COMMAS)
    return _as_floats(bare, commas), marked.iloc[0] if len(marked) else ""


def _check_unit(table: Table, name: str, cells: pd.Series, unit: str) -> None:
    """12% is read as 12, but a workbook that shows 12% holds 0.12. New rows must be written as the fitted ones were."""
    if table.reading.fitted is None:
        if unit and table.written_key(name) not in table.written["units"]:
            table.written["units"][table.written_key(name)] = unit
            table.notes.append(f"{name!r} is read as written, in {unit}.")
        return
    fitted = table.reading.fitted["units"].get(table.written_key(name), "")
    if unit != fitted and (
        unit == "%" or (unit and fitted) or (fitted == "%" and table.by_hand and not table.separator)
    ):
        had = f"the sign {fitted}" if fitted else "plain numbers"
        way = "write it so (12% in a workbook is 0.12)" if "%" in (unit, fitted) else f"convert it to {fitted}"
        problem = f"is not written as the fitted data was, with {had}; {way}"
        raise table.complaint(cells, text_of(cells) != "", problem)
    if fitted == "%" and not unit:
        table.notice(f"{name!r} was fitted in percent, so 12 is taken for 12%, and 0.12 for 0.12%.")


def numbers(table: Table, name: str, hint: str = "", finite: bool = True) -> pd.Series:
    """A column as floats, with NaN where a value is missing. True is 1."""
    cells, unit = table.column(name), ""
    if cells.dtype.kind in "biuf":
        values = cells if cells.dtype == float else cells.astype(float)
    else:
        stored, read = stored_numbers(cells), np.full(len(cells), np.nan)
        text = text_of(cells[~stored] if stored.any() else cells)
        if (plain := _plain_numbers(table, text)) is None:
            written, unit = _written_numbers(table, text, hint)
            plain = written.reindex(text.index).to_numpy()
        read[~stored], read[stored] = plain, cells[stored].to_numpy(dtype=float) if stored.any() else []
        if unit == "%" and (unmarked := stored & ~np.isnan(read)).any():
            raise table.complaint(cells, unmarked, "is not in % like others in its column")
        values = pd.Series(read, cells.index, name=cells.name, copy=False)
    if finite and (infinite := np.abs(values.to_numpy()) > 1e150).any():  # its square must be finite too
        raise table.complaint(cells, infinite, "is infinite or too large")
    if values.notna().any() if table.reading.fitted else unit:
        _check_unit(table, name, cells, unit)
    return values


def holds_numbers(table: Table, name: str) -> bool:
    """True if the column is meant as numbers, even with some cells spoilt, and so must not become levels unasked."""
    cells = table.column(name)
    if isinstance(cells.dtype, pd.CategoricalDtype) or cells.dtype.kind == "b":
        return False
    if cells.dtype.kind in "iufc":
        return True
    distinct = text_of(cells.iloc[:: max(1, len(cells) // 2_000)]).drop_duplicates()
    if (distinct != "").sum() < 2 < len(cells) // 2_000:  # the few values lie between the rows that were tried
        distinct = text_of(cells).drop_duplicates()
    if _plain_numbers(table, distinct) is not None:
        return True
    bare = _bare(without_missing(distinct))
    readable = _readable(bare)
    if bare.empty or (readable["."] | readable[","]).any():
        return True
    units = bare.str.extract(r"^[-+]?[\d.,]*\d\s*([^\d.,]+)$", expand=False)
    if units.notna().all() and units.nunique() == 1:
        return True
    measured = bare.str.match(r"[-+<>~]?\s*[.,]?\d|[A-Z]{3} \d").mean() > 0.5  # '12 kg', '<5', 'USD 3'
    return bool(measured and len(bare) > min(12, len(cells) / 2))
