"""Find the rows of a hand-made table that summarise others.

A row is taken for one only on two kinds of evidence: its label says so, and its numbers bear that out. 'Total hip' may
be an operation and Max a child, and among small numbers a sum can come about by chance.
"""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayes_gallery.data.columns import text_of
from bayes_gallery.data.errors import InputError
from bayes_gallery.data.tables import Table

TOTAL = r"(?:grand |sub-? ?)?(?:totals?|totaal|totale|sum|summe|gesamt|somme)"
STATISTICS = {"mean": "mean", "average": "mean", "avg": "mean", "median": "median", "min": "min", "minimum": "min"}
STATISTICS |= {
    "max": "max",
    "maximum": "max",
    "sd": "std",
    "std": "std",
    "stdev": "std",
    "n": "count",
    "count": "count",
}
CLOSING_ROWS = 12
MOST_TOTALS = 2_000
CONVINCING_DIGITS = 6
CONVINCING_ROWS = 8  # a row that is the sum of so many others, none of them zero, is no ordinary observation
WAY_FORWARD = "delete the row, or if it is an observation rename it and move it up"


def _rough_numbers(cells: pd.Series) -> np.ndarray:
    text = text_of(cells).str.replace(r"[\s$€£%]", "", regex=True).str.replace("−", "-", regex=False)
    text = text.str.replace(r",(\d{3})\b|\.(\d{3},)", r"\1\2", regex=True).str.replace(",", ".", regex=False)
    return pd.to_numeric(text, errors="coerce").to_numpy(dtype=float, na_value=np.nan)


def _matching_digits(row: np.ndarray, group: np.ndarray, statistic: str) -> int:
    """How many significant digits of the row are that statistic of the group's columns, as far as they are printed.

    It is 0 unless half of the row's numbers match. The rest may be a rate or a year beside the sums.
    """
    given = np.isfinite(row) & np.isfinite(group).any(axis=0)
    if not given.any() or not len(group):
        return 0
    row, expected = row[given], pd.DataFrame(group[:, given]).agg(statistic).to_numpy()
    places = np.array([next((d for d in range(9) if round(value, d) == value), 9) for value in row])
    rounding = 2e-3 * np.abs(row) if statistic == "sum" else 0.5001 * 10.0**-places
    matches = np.abs(row - expected) <= rounding
    exact = matches & (np.abs(row - expected) <= 0.5001 * 10.0**-places)
    digits = [len(f"{abs(value):.8e}".partition("e")[0].replace(".", "").rstrip("0")) for value in row]
    return int(np.where(exact, digits, np.minimum(digits, 2))[matches].sum()) if matches.mean() >= 0.5 else 0


class Claim(NamedTuple):
    """What a row's label says that the row is."""

    label: str
    statistic: str
    labels: pd.Series
    """The column that holds the label, in lower case."""


def _claims(frame: pd.DataFrame) -> dict[int, Claim]:
    """By position: rows named as totals, closing rows named as statistics, and a last row with a name of its own."""
    last, claims = len(frame) - 1, {}
    edges = frame.iloc[[0, 1, last]].map(lambda cell: str(cell or ""))
    worded = [j for j in range(frame.shape[1]) if j == 0 or edges.iloc[:, j].str.contains(r"[^\W\deE]|^$").any()]
    for j in reversed(worded):
        text = text_of(frame.iloc[:, j]).str.lower().str.rstrip(":. ").reset_index(drop=True)
        for at in range(last, max(last - CLOSING_ROWS, 1), -1):
            if text[at] in STATISTICS and (text == text[at]).sum() == 1:
                claims[at] = Claim(text[at], STATISTICS[text[at]], text)
            elif not re.fullmatch(TOTAL, text[at]):
                break
        totals = text[text.str.fullmatch(rf"{TOTAL}\b.{{0,30}}|.{{0,30}}\b{TOTAL}")]
        totals = totals[totals.str.fullmatch(TOTAL) | ~totals.duplicated(keep=False)]  # and not every 'Total hip'
        claims |= {at: Claim(label, "sum", text) for at, label in totals.head(MOST_TOTALS).items()}
    if last < 100_000 and (text == text[last]).sum() == 1 and not re.match(r"[-+.]?\d", text[last]):
        claims.setdefault(last, Claim(text[last], "sum", text))
    return dict(sorted(claims.items()))


def summary_rows(table: Table) -> list[int]:
    """The rows to leave out. One that may or may not be a summary is an error."""
    frame = table.frame
    if len(frame) < 3 or not (claims := _claims(frame)):
        return []
    values = np.column_stack([_rough_numbers(cells) for _, cells in frame.items()])
    is_data = ~np.isin(np.arange(len(frame)), list(claims))
    found: list[int] = []
    doubts: dict[int, str] = {}
    start, everything = 0, values[is_data]
    for at, (label, statistic, labels) in claims.items():
        at_an_end = at < 2 or len(frame) - at <= CLOSING_ROWS
        groups = [values[start:at][is_data[start:at]], *[everything] * at_an_end]
        digits, group = max(((_matching_digits(values[at], g, statistic), g) for g in groups), key=lambda pair: pair[0])
        many = (np.nan_to_num(group) != 0).sum(axis=0).max(initial=0) >= CONVINCING_ROWS
        convincing = digits >= CONVINCING_DIGITS or (digits > 0 and many)
        rest = re.sub(rf"[ :(]*\b{TOTAL}\b[ :)]*", "", label)
        if statistic != "sum":
            if (statistic == "mean" and digits >= 3) or at - 1 in found:
                found += [*(row for row in doubts if claims[row].statistic != "sum"), at]  # one block of statistics
            elif digits:
                doubts[at] = f"may be an observation named {label!r}, or that statistic of the rows above"
        elif rest != label:  # 'Total', 'North total', or perhaps 'Total Energies'
            if convincing or (digits and rest in {"", *labels[start:at]}):
                found.append(at)
            elif not rest and at == len(frame) - 1 and (labels == label).sum() == 1:
                doubts[at] = "is labelled as a total but is not the sum of the rows above"
            elif not rest:
                table.notice(
                    f"Rows labelled {label!r} are kept as observations. If they summarise others, delete them."
                )
        elif convincing and not label:
            found.append(at)
        elif convincing or (digits and not label):
            doubts[at] = "is the sum of the rows above, but is not labelled as a total"
        start = at + 1
    for at in sorted(set(doubts) - set(found)):
        raise InputError(f"{table.name}, {table.rows([frame.index[at]])} {doubts[at]}; {WAY_FORWARD}")
    return list(frame.index[sorted(set(found))])
