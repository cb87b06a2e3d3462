"""What a column holds: numbers as people write them, or categories. Anything doubtful is an error, never a guess."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.tables import UNSURE, Table, key
from bayes_gallery.data.wording import listing

NO_LEVEL = ["", "na", "n/a", "#n/a", "nan", "null", "<na>"]
NO_NUMBER = [*NO_LEVEL, "n.a.", "none", "missing", ".", "..", "-", "--", "–", "—", "?"]
YES = {"yes", "y", "true", "t", "1", "+", "ja", "oui", "sí", "wahr"}
YES |= {"success", "pass", "passed", "positive", "present", "case"}
NO = {"no", "n", "false", "f", "0", "-", "nein", "non", "falsch"}
NO |= {"failure", "fail", "failed", "negative", "absent", "control", "none"}
DECIMAL_COMMAS = "Commas were read as decimal marks."
MOST_LEVELS = 1_000

_GROUPING = "[ \u00a0\u202f\u2009'’]"
_UNIT = "[$€£¥₹%]"
_PATTERNS = {
    decimal: (
        rf"[-+]?((\d+|[1-9]\d{{0,2}}([{other}]\d{{2}})*([{other}]\d{{3}})+)([{decimal}]\d*)?|[{decimal}]\d+)"
        r"([eE][-+]?\d+)?"
    )
    for decimal, other in (".,", ",.")
}


def text_of(cells: pd.Series) -> pd.Series:
    return cells.astype("str").fillna("").str.strip()


def _bare(text: pd.Series) -> pd.Series:
    """Numbers without their dress: currency and percent signs, spaces between thousands, typeset minus signs."""
    text = text.str.replace(rf"\s*{_UNIT}\s*|^'", "", regex=True).str.replace("^[−–]", "-", regex=True).str.strip()
    text = text.str.replace(r"^\((.+)\)$", r"-\1", regex=True).str.replace(r"^([\d.,]+)-$", r"-\1", regex=True)
    grouped = text.str.fullmatch(rf"[-+]?\d{{1,3}}({_GROUPING}\d{{3}})+([.,]\d+)?")
    return text.mask(grouped, text.str.replace(_GROUPING, "", regex=True))


def _readable(bare: pd.Series) -> dict[str, pd.Series]:
    """Which cells are numbers if the decimal mark is a point, and which if it is a comma."""
    return {decimal: bare.str.fullmatch(pattern) for decimal, pattern in _PATTERNS.items()}


def _decimal_elsewhere(table: Table) -> str | None:
    """The decimal mark that the rest of the table shows, if it shows only one."""
    head = table.frame.head(500)
    texts = [cells for _, cells in head.items() if not pd.api.types.is_numeric_dtype(cells)]
    readable = _readable(_bare(text_of(pd.concat(texts, ignore_index=True))))
    shown = [mark for mark, other in (".,", ",.") if (readable[mark] & ~readable[other]).any()]
    return shown[0] if len(shown) == 1 else None


def _plain_numbers(table: Table, text: pd.Series) -> np.ndarray | None:
    """The usual case, at C speed: every cell is a number as a program writes it."""
    doubtful_points = table.decimal in (",", UNSURE) or (table.decimal is None and table.separator not in ("", ","))
    if doubtful_points and text.str.contains(".", regex=False).any():
        return None
    try:
        return pa.array(text.mask(text == "")).cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


def _written_numbers(table: Table, text: pd.Series, hint: str) -> pd.Series:
    text = text[~text.str.lower().isin(NO_NUMBER)]
    bare = _bare(text)
    readable = _readable(bare)
    if not (either := readable["."] | readable[","]).all():
        raise table.complaint(text, ~either, f"is not a number{hint}")
    units = text.str.replace(f"[^{_UNIT[1:-1]}]", "", regex=True)
    marked = units[units != ""]
    if marked.nunique() > 1 or ("%" in set(marked) and len(marked) < len(units)):
        raise table.complaint(text, units != marked.iloc[0], f"is not in {marked.iloc[0]} like others in its column")
    if len(marked):
        table.notes.append(f"{text.name!r} is read as written, in {marked.iloc[0]}.")

    possible = [mark for mark in ".," if readable[mark].all()]
    has_mark = bare.str.contains("[.,]")
    if len(possible) == 2 and has_mark.any():  # 1,234 and 1.234 read both ways
        grouped = table.separator not in ("", ",") and not has_mark.all() and bare[has_mark].str.endswith("0").any()
        doubtful = table.separator == ";" or table.decimal == UNSURE or grouped or bare.str.contains(",").any()
        given = None if table.decimal == UNSURE else table.decimal
        decimal = given or _decimal_elsewhere(table) or (None if doubtful else ".")
        if decimal is None:
            raise table.complaint(text, has_mark, "may hold a decimal or a thousands mark; set decimal to '.' or ','")
    elif possible:
        decimal = possible[0]
    else:
        common = max(readable, key=lambda mark: readable[mark].sum())
        raise table.complaint(text, ~readable[common], f"does not use the decimal mark {common!r} of its column")
    if decimal == "," and DECIMAL_COMMAS not in table.notes:
        table.notes.append(DECIMAL_COMMAS)
    plain = bare.str.replace("," if decimal == "." else ".", "", regex=False).str.replace(",", ".", regex=False)
    return plain.astype(float)


def numbers(table: Table, name: str, hint: str = "", finite: bool = True) -> pd.Series:
    """A column as floats, with NaN where a value is missing."""
    cells = table.column(name)
    if pd.api.types.is_numeric_dtype(cells) and not pd.api.types.is_complex_dtype(cells):
        values = cells if cells.dtype == float else cells.astype(float)
    elif (plain := _plain_numbers(table, text := text_of(cells))) is not None:
        values = pd.Series(plain, index=cells.index, name=cells.name)
    else:
        values = _written_numbers(table, text, hint).reindex(cells.index).rename(cells.name)
    if finite and (infinite := np.abs(values.to_numpy()) > 1e150).any():  # its square must be finite too
        raise table.complaint(cells, infinite, "is infinite or too large")
    return values


def holds_numbers(table: Table, name: str) -> bool:
    """True if the column is meant as numbers or dates, even with some cells spoilt, and so must not become levels."""
    cells = table.column(name)
    if isinstance(cells.dtype, pd.CategoricalDtype) or pd.api.types.is_bool_dtype(cells):
        return False
    if pd.api.types.is_numeric_dtype(cells) or cells.dtype.kind in "mM":
        return True
    distinct = text_of(cells.iloc[:: max(1, len(cells) // 2_000)]).drop_duplicates()
    if _plain_numbers(table, distinct) is not None:
        return True
    distinct = distinct[~distinct.str.lower().isin(NO_NUMBER)]
    if distinct.empty:
        return True
    bare = _bare(distinct)
    readable = _readable(bare)
    if (readable["."] | readable[","]).any() or bare.str.match(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}").all():
        return True
    units = bare.str.extract(r"^[-+]?[\d.,]*\d\s*([^\d.,]+)$", expand=False)
    if units.notna().all() and units.nunique() == 1:
        return True
    measured = bare.str.match(r"[-+<>~]?\s*[.,]?\d|[A-Z]{3} \d").mean() > 0.5  # '12 kg', '<5', 'USD 3'
    return bool(measured and len(distinct) > min(12, len(cells) / 2))


def _level_key(level: str) -> str:
    return key(level).removesuffix(".")


def categories(table: Table, name: str, known: Sequence[str] | None = None) -> pd.Series:
    """A column as a Categorical of text. With `known` levels (at prediction), their spellings are used."""
    cells = table.column(name)
    codes, spellings = pd.factorize(text_of(cells))
    spellings = pd.Series(spellings).str.normalize("NFC").str.replace(r"\s+", " ", regex=True)
    if known:  # a gap among whole numbers turns 2 into 2.0
        spellings = spellings.where(spellings.isin(known), spellings.str.replace(r"^(-?\d+)\.0$", r"\1", regex=True))
    uses = (
        pd.Series(np.bincount(codes), index=spellings)
        .groupby(level=0)
        .sum()
        .sort_values(ascending=False, kind="stable")
    )
    missing = {level for level in uses.index if level.lower() in NO_LEVEL}
    present = [level for level in uses.index if level not in missing]
    if "NA" in (known or ()) or (present and all(len(level) == 2 and level.isupper() for level in present)):
        missing.discard("NA")  # among EU and AS it is a code like the others
        present = [level for level in uses.index if level not in missing]

    declared = isinstance(cells.dtype, pd.CategoricalDtype)
    commonest = {_level_key(level): level for level in reversed(known or present)}
    spelt = {
        level: level if level in (known or ()) or (declared and not known) else commonest.get(_level_key(level), level)
        for level in present
    }
    for level, usual in spelt.items():
        if level != usual and not known and len(level) <= 2 and key(level) not in YES | NO | {"m"}:
            raise table.complaint(  # genotypes AA, Aa and aa are three levels
                cells, spellings.to_numpy()[codes] == level,
                f"differs from {usual!r} only in how it is typed; spell them alike, or rename one",
            )  # fmt: skip
    levels = sorted(set(spelt.values()), key=lambda level: (key(level), level))
    if declared:
        order = list(text_of(pd.Series(cells.cat.categories)))
        levels.sort(key=lambda level: order.index(level) if level in order else len(order))
    position = {level: i for i, level in enumerate(levels)}
    recoded = np.array([position[spelt[level]] if level in spelt else -1 for level in spellings])[codes]
    return pd.Series(pd.Categorical.from_codes(recoded, levels), index=cells.index, name=cells.name)


def events(table: Table, name: str) -> tuple[pd.Series, str]:
    """A two-valued column as 0 and 1, and the value that counts as 1."""
    cells = table.column(name)
    if cells.dtype in (int, float) and set(np.unique(cells)) == {0, 1}:
        return cells.astype(float), "1"
    words = text_of(cells).str.lower()
    for missing in (NO_NUMBER, NO_LEVEL):  # a dash or 'none' is a gap among yes and no, but a no beside 'present'
        given, happened = ~words.isin(missing), words.isin(YES)
        if words[given].isin(YES | NO).all() and 0 < happened.sum() < given.sum():
            return happened.astype(float).where(given), str(cells[happened].iloc[0]).strip()
    values = numbers(table, name) if holds_numbers(table, name) else categories(table, name)
    uses = values.value_counts()
    if len(uses) > 2:
        two = sorted(uses.index[:2])
        raise table.complaint(cells, values.notna() & ~values.isin(two), f"is a third outcome, after {listing(two)}")
    if len(uses) < 2:
        raise InputError(f"{table.name}: {name!r} does not vary")
    first, last = uses.sort_index().index
    if not isinstance(last, str):
        return (values == last).astype(float).where(values.notna()), f"{last:g}"
    denied = re.fullmatch(rf"(no|not|non|un|did not)[-_ ]?{re.escape(key(first))}|no[nt]?[-_ ].*", key(last))
    event = first if denied or key(first) in YES or key(last) in NO - {"f", "n"} else last
    return (values == event).astype(float).where(values.notna()), event
