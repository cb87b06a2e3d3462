"""Categories: which spellings are one level, in what order the levels come, and which of two is the event."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.readers import columns
from bayes_gallery.data.readers.tables import Table, key
from bayes_gallery.data.wording import listing

MOST_LEVELS = 1_000
WORLD_REGIONS = {"EU", "EMEA", "APAC", "LATAM"}
ANSWERS = [
    (("yes", "y"), ("no", "n")),
    (("true", "t"), ("false", "f")),
    *(((yes,), (no,)) for yes, no in [("1", "0"), ("ja", "nein"), ("oui", "non"), ("sí", "no"), ("wahr", "falsch")]),
]
"""Ways to write yes and no. A column keeps to one of them: beside T and F, an N is a third answer."""
YES, NO = ({word for answer in ANSWERS for word in answer[side]} for side in (0, 1))
BOOLEANS = {"true": 1, "1": 1, "1.0": 1, "false": 0, "0": 0, "0.0": 0}
PROGRAMS_MISSING = {"NA", "NaN", "NAN", "nan", "NULL", "null"}
"""As programs write a gap. In other capitals these may be words: Na is sodium, and Nan a name."""
EVENTS = {*YES, "+", "success", "pass", "passed", "positive", "present", "case"}
NON_EVENTS = {*NO - {"f", "n"}, "-", "failure", "fail", "failed", "negative", "absent", "control", "none"}


def as_number(level: object) -> Decimal | None:
    """Exactly, so that identifiers of 17 digits stay apart."""
    text = str(level).replace(",", ".")
    return Decimal(text) if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?", text) else None


def _whole(level: str) -> str:
    """A blank among whole numbers makes many programs write 2 as 2.0."""
    return re.sub(r"^(-?\d+)[.,]00?$", r"\1", level)


def _loosely(level: str) -> str:
    return key(_whole(level)).removesuffix(".")


def _is_word(level: str) -> bool:
    """True if its capitals can carry no meaning: North, NORTH or north, but not mM, MBps or the genotype aabb."""
    usual = level in (level.lower(), level.upper(), level.title(), level.capitalize())
    long = re.search(r"[^\W\d]{3}", level) and not re.fullmatch(r"(?:(.)\1)+", level.lower())
    return bool(usual and long) or _loosely(level) in {*YES, *NO, "m"} - {"t"} or as_number(level) is not None


def _spellings(cells: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each cell's position in a list of the distinct texts, without stray spaces and in one Unicode form."""
    codes, texts = pd.factorize(columns.text_of(cells))
    return codes, list(pd.Series(texts, dtype="str").str.normalize("NFC").str.replace(r"\s+", " ", regex=True))


def _coded(cells: pd.Series, codes: np.ndarray, meant: Sequence[Any], levels: Sequence[Any]) -> pd.Series:
    """A Categorical in which the cells with code i have the level `meant[i]`. It is NaN if that is not in `levels`."""
    position = {level: i for i, level in enumerate(levels)}
    recoded = np.array([position.get(level, -1) for level in meant], dtype=int)[codes]
    return pd.Series(pd.Categorical.from_codes(recoded, list(levels)), index=cells.index, name=cells.name)


def categorical(values: pd.Series, levels: Sequence[Any]) -> pd.Series:
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    return _coded(values, codes, distinct.tolist(), levels)


def _missing(table: Table, name: str, spellings: Sequence[str], exact: bool) -> set[str]:
    """'NA' is a gap among numbers or words, and North America beside EU or APAC. Among other codes it may be either."""
    marks = {level for level in spellings if level and level.lower() in columns.MISSING}
    others = {level for level in spellings if level and level not in marks}
    kept, doubtful = set(), {level for level in marks - PROGRAMS_MISSING if level.isalpha() and not exact}
    if exact and not all(as_number(level) is not None for level in others):
        kept = marks
    elif others and all(re.fullmatch("[A-Z]{2,5}", level) and level.lower() not in YES | NO for level in others):
        kept = marks & {"NA"}
        doubtful |= set() if others & WORLD_REGIONS else kept
    if doubtful:
        problem = f"may be missing or a code; leave such cells blank, or write C({name}) for {name} to keep them"
        raise table.complaint(cells := table.column(name), columns.text_of(cells).isin(doubtful), problem)
    if kept:
        table.notice(f"In {name!r}, {listing(sorted(kept))} is a level. If it means missing, leave those cells blank.")
    if marks - kept:
        way = "" if exact else f" If it is a level, write C({name}) for {name}."
        table.notice(f"In {name!r}, {listing(sorted(marks - kept))} is read as a missing value.{way}")
    return {"", *marks - kept}


def categories(table: Table, name: str, exact: bool = False) -> pd.Series:
    """A column as a Categorical of text. Spellings of one word are merged, unless the levels are to be `exact`."""
    cells = table.column(name)
    codes, spellings = _spellings(cells)
    if isinstance(cells.dtype, pd.CategoricalDtype):
        declared = _spellings(pd.Series(cells.cat.categories))[1]
        return _coded(
            cells, codes, spellings, [level for level in dict.fromkeys(declared) if level in set(spellings) - {""}]
        )
    if cells.dtype == object and any(not pd.api.types.is_scalar(cell) for cell in cells.iloc[:100]):
        raise InputError(f"{table.name}: column {name!r} holds lists, and not one value a row; leave it out")
    missing, uses = _missing(table, name, spellings, exact), Counter[str]()
    for level, count in zip(spellings, np.bincount(codes), strict=True):
        uses[level] += int(count)
    alike: dict[str, list[str]] = {}
    for level in sorted(set(uses) - missing, key=lambda level: (-uses[level], level)):
        alike.setdefault(_loosely(level), []).append(level)

    meant = {level: level if exact else group[0] for group in alike.values() for level in group}
    for group in (group for group in alike.values() if len(group) > 1):
        if not exact and not all(map(_is_word, group)):
            raise table.complaint(
                cells, np.array(spellings)[codes] == group[1],
                f"differs from {group[0]!r} only in how it is typed ({listing(group)}); spell them alike, or write"
                f" C({name}) for {name} to keep them apart",
            )  # fmt: skip
        table.notice(f"In {name!r}, {listing(group)} are {'kept apart, as typed' if exact else 'read as one level'}.")
    levels = set(meant.values())
    if len(alike) == len(levels) and all(re.fullmatch(r"-?\d+", _whole(level)) for level in levels):
        meant = {level: _whole(usual) for level, usual in meant.items()}
    numbered = all(as_number(level) is not None for level in levels)
    order = sorted(set(meant.values()), key=lambda level: (as_number(level) if numbered else key(level), level))
    return _coded(cells, codes, [meant.get(level) for level in spellings], order)


def find_level(text: str, known: Sequence[str], is_number: bool = False) -> str | None:
    """The one known level that the text spells, or None. 3.10 is 3.1 only if it was stored as a number."""
    if text in known:
        return text
    if text in PROGRAMS_MISSING:
        return None
    if (number := as_number(text)) is not None:
        same = [
            level for level in known if (as_number(level) == number if is_number else _whole(level) == _whole(text))
        ]
    else:
        same = [level for level in known if _loosely(level) == _loosely(text) and _is_word(level) and _is_word(text)]
    return same[0] if len(same) == 1 else None


def are_booleans(known: Iterable[object]) -> bool:
    return all(str(level).lower() in BOOLEANS for level in known)


def same_boolean(text: str, known: Sequence[str]) -> str | None:
    """The level True for a 1, the level 0 for a False, and so on, if every level is a boolean."""
    same = [level for level in known if BOOLEANS.get(level.lower()) == BOOLEANS.get(text.lower())]
    return same[0] if len(same) == 1 and are_booleans(known) else None


def known_categories(table: Table, name: str, known: Sequence[str]) -> tuple[pd.Series, pd.Series]:
    """New rows in a fit's levels, and which rows hold a level that the fit never saw."""
    cells = table.column(name)
    codes, texts = _spellings(cells)
    codes, kinds = pd.factorize(2 * codes + columns.stored_numbers(cells))  # a sheet may hold both 3.1 and '3.1'
    spellings = [texts[kind // 2] for kind in kinds]
    meant = [find_level(text, known, bool(kind % 2)) for text, kind in zip(spellings, kinds, strict=True)]
    for text, level in zip(spellings, meant, strict=True):
        if level not in (None, text) and as_number(text) is None:
            table.notice(f"In {name!r}, {text!r} is read as the level {level!r}.")
    unseen = [
        level is None and text.lower() not in columns.MISSING for text, level in zip(spellings, meant, strict=True)
    ]
    return _coded(cells, codes, meant, known), pd.Series(np.array(unseen, dtype=bool)[codes], cells.index)


def events(table: Table, name: str) -> tuple[pd.Series, str]:
    """A two-valued column as 0 and 1, and the value that counts as 1."""
    cells = table.column(name)
    if cells.dtype in (int, float) and set(np.unique(cells)) <= {0, 1}:
        return cells.astype(float), "1"
    text = columns.text_of(cells)
    words = text.str.lower().str.removesuffix(".0")
    given, happened = ~words.isin(columns.NO_NUMBER), words.isin(YES)
    used, spellings = set(words[given].unique()), text[text != ""].unique()
    constant = given.all() and (len(spellings) == 1 or max(map(len, spellings)) > 1)  # T and t may be two alleles
    if any(used <= {*yes, *no} for yes, no in ANSWERS) and (0 < happened.sum() < given.sum() or constant):
        if len(spellings) > happened[given].nunique():
            table.notice(f"In {name!r}, {listing(spellings)} are read as yes, no or missing.")
        return happened.astype(float).where(given), _whole(text[happened].iloc[0]) if happened.any() else "yes"

    values = columns.numbers(table, name) if columns.holds_numbers(table, name) else categories(table, name)
    gaps = [level for level in values.dropna().unique() if str(level).lower() in columns.PLACEHOLDERS]
    if gaps and values.nunique() - len(gaps) == 2:
        table.notice(f"In {name!r}, {listing(gaps)} is read as a missing value.")
        values = values.cat.remove_categories(gaps)
    uses = values.value_counts()
    if len(uses) > 2:
        two = sorted(uses.index[:2])
        problem = f"is a third outcome, after {listing(two)}; keep two, each spelt one way, or fit classification"
        problem += ". If it counts events, give logistic the column of trials" * (values.dtype == float)
        raise table.complaint(cells, values.notna() & ~values.isin(two), problem)
    if len(uses) < 2:
        way = "; if a blank means no, write that in" * bool(values.isna().any())
        raise InputError(f"{table.name}: {name!r} does not vary{way}")
    first, last = uses.sort_index().index
    if not isinstance(last, str):
        return (values == last).astype(float).where(values.notna()), f"{last:g}"
    denied = re.fullmatch(rf"(no|not|non|un|did not)[-_ ]?{re.escape(key(first))}|no[nt]?[-_ ].*", key(last))
    is_event = [(key(level) in EVENTS) - (key(level) in NON_EVENTS) for level in (first, last)]
    event = first if denied or is_event[0] > is_event[1] else last
    return (values == event).astype(float).where(values.notna()), event
