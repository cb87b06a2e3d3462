"""Find the rows of a hand-made table that summarise others.

A row is left out only on two kinds of evidence: its label says so, and its numbers bear that out. 'Total hip' may be an
operation and Max a child, and among small numbers a sum can come about by chance. On part of the evidence, we stop.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.readers.columns import rough_numbers, text_of
from bayes_gallery.data.readers.tables import Table

TOTAL = r"(?:grand |sub-? ?)?(?:totals?|totaal|totale|sum|summe|gesamt|somme)"
WHOLE = r"(?:all|overall|combined|insgesamt)"
STATISTICS = {
    **dict.fromkeys(["mean", "average", "avg"], "mean"),
    **dict.fromkeys(["min", "minimum"], "min"),
    **dict.fromkeys(["max", "maximum"], "max"),
    **dict.fromkeys(["sd", "std", "stdev"], "std"),
    **dict.fromkeys(["n", "count"], "count"),
    "median": "median",
}
CLOSING_ROWS = 12
MOST_TOTALS = 2_000
MOST_ROWS_UNLABELLED = 100_000  # a longer table is searched only for rows that are labelled as summaries
SUGGESTIVE_DIGITS, CONCLUSIVE_DIGITS = 3, 6
SUGGESTIVE_ROWS, CONCLUSIVE_ROWS = 4, 8
ADVICE = "delete the row, or if it is an observation rename it and move it to the middle of the table"


class Match(NamedTuple):
    """How well a row's numbers are a statistic of other rows. The best match is the largest."""

    digits: int = 0
    """Significant digits that agree."""
    share: float = 0
    """Of the row's numbers, those that agree. The rest may be a rate or a year beside the sums."""
    rows: int = 0
    """The most numbers that are not zero and add up to one of the row's."""
    near: float = 0
    """The share of its numbers that are within 5% of a sum, unless they are a few single digits."""
    exceeds: bool = False
    """Whether such a number is near the sum or anywhere above it."""
    inside: bool = False
    """Whether most lie within their column's range, as any weighted mean does."""

    @property
    def conclusive(self) -> bool:
        return self.digits >= CONCLUSIVE_DIGITS or self.rows >= CONCLUSIVE_ROWS


def _match(row: np.ndarray, group: np.ndarray, statistic: str = "sum") -> Match:
    given = np.isfinite(row) & np.isfinite(group).any(axis=0)
    given &= (row != 0) | (np.nan_to_num(group) != 0).any(axis=0)
    if not given.any():
        return Match()
    row, group = row[given], group[:, given]
    expected = np.nansum(group, axis=0) if statistic == "sum" else pd.DataFrame(group).agg(statistic).to_numpy()
    places = np.array([next((d for d in range(9) if round(value, d) == value), 9) for value in row.tolist()])
    digits = np.array([len(f"{abs(value):.8e}".partition("e")[0].replace(".", "").rstrip("0")) for value in row])
    gap, least, most = np.abs(row - expected), np.nanmin(group, axis=0), np.nanmax(group, axis=0)
    as_printed, inside = gap <= 0.5001 * 10.0**-places, bool(((least <= row) & (row <= most)).mean() > 0.5)
    if statistic != "sum":
        return Match(int(digits[as_printed].sum()) * bool(as_printed.mean() >= 0.5), as_printed.mean(), inside=inside)

    terms, agrees = (np.nan_to_num(group) != 0).sum(axis=0), as_printed | (gap <= 2e-3 * np.abs(row))
    beyond_range = (terms > 1) & (np.abs(row) > np.maximum(most, -least))
    digits = np.where(as_printed, digits, np.minimum(digits, 2)) * agrees
    digits *= beyond_range | ((terms > 1) & (digits >= SUGGESTIVE_DIGITS))
    # The last of 1, 2, 4, ..., 512 is nearly the sum of the rest, so one column alone must add up exactly.
    summed = beyond_range & (agrees if agrees.mean() > 0.5 and agrees.sum() > 1 else gap <= 1e-9 * np.abs(row))
    suggestive = beyond_range & ((np.abs(row) >= 10) | (places > 0) | (terms >= SUGGESTIVE_ROWS))
    near = suggestive & (gap <= 0.05 * np.abs(expected))
    return Match(
        digits=int(digits.sum() if agrees.mean() >= 0.5 else digits.max()),
        share=agrees.mean(),
        rows=int(terms[summed].max(initial=0)),
        near=near.mean(),
        exceeds=bool((near | (suggestive & (least >= 0) & (row > expected))).any()),
        inside=inside,
    )


class Candidate(NamedTuple):
    """Rows with one label, which says that they may be a summary."""

    label: str
    rows: list[int]
    column: int
    labels: np.ndarray
    """That column, in lower case."""


class Decision(NamedTuple):
    """With neither field, the rows are observations."""

    is_summary: bool = False
    doubt: str = ""


def _candidates(frame: pd.DataFrame) -> list[Candidate]:
    """Rows named as totals anywhere, and closing rows named as statistics. A row's first such cell is its label."""
    candidates, taken = [], np.zeros(len(frame), dtype=bool)
    edges = frame.iloc[[0, 1, -2, -1]].to_numpy()
    for j in range(frame.shape[1]):
        if j and not any(re.search(r"[^\W\deE]|^$", str(cell or "")) for cell in edges[:, j]):
            continue
        text = text_of(frame.iloc[:, j]).str.lower().str.strip("*:. ").reset_index(drop=True)
        named = text.str.fullmatch(rf"(?:{TOTAL}|{WHOLE})\b.{{0,40}}|.{{0,40}}\b{TOTAL}\)?").to_numpy(copy=True)
        for at in range(len(frame) - 1, max(len(frame) - CLOSING_ROWS, 1), -1):
            named[at] |= text[at] in STATISTICS and (text == text[at]).sum() == 1
            if not named[at] and not taken[at]:
                break
        if (named := named & ~taken).any():
            labels, taken = text.to_numpy(), taken | named
            candidates += [
                Candidate(str(label), list(rows), j, labels) for label, rows in text[named].groupby(text).groups.items()
            ]
    return sorted(candidates, key=lambda candidate: candidate.rows[0])


def _unlabelled(cells: pd.Series, row: np.ndarray, others: np.ndarray) -> Decision:
    """Of a first or last row that does not call itself a total."""
    match, text = _match(row, others), text_of(cells)
    named, blank = ((text != "") & np.isnan(row)).any(), text.iloc[0] == ""
    alone = np.isfinite(row).sum() == 1 and not blank  # one outlier can equal the rest by chance
    if not named and match.share == 1 and match.conclusive and (match.digits >= CONCLUSIVE_DIGITS or not alone):
        return Decision(True)
    suggestive = match.share > 0.5 and (match.digits >= SUGGESTIVE_DIGITS or match.rows >= SUGGESTIVE_ROWS)
    is_chance = match.digits < SUGGESTIVE_DIGITS and match.share < 0.2  # one small number, in a row of many
    if (
        (match.conclusive and not is_chance)
        or (suggestive and match.rows > 2)
        or (blank and not named and match.share >= 0.5 and match.digits)
    ):
        return Decision(doubt="is the sum of the other rows, but is not labelled as a total")
    return Decision()


def _total(candidate: Candidate, values: np.ndarray, is_data: np.ndarray, borders: np.ndarray) -> Decision:
    """Of the rows with one label. Each may add up the block above it, the block below it, or the whole table."""
    label, rows, data = candidate.label, candidate.rows[:MOST_TOTALS], np.flatnonzero(is_data)
    rest = re.sub(rf"[ :(-]*\b(?:{TOTAL}|{WHOLE})\b[ :)-]*", "", label)
    matches, whole, heads_block = [], Match(), False
    for at in rows:
        place = np.searchsorted(borders, at)
        above, below = slice(borders[place - 1] + 1, at), slice(at + 1, borders[place + 1])
        matches.append(max(_match(values[at], values[block][is_data[block]]) for block in (above, below)))
        heads_block |= bool(rest) and rest in candidate.labels[above.start : below.stop]
        if min(at, len(values) - at) <= CLOSING_ROWS:
            whole = _match(values[at], values[data])
            matches[-1] = max(matches[-1], whole)
    adds_up = np.array([match.share >= 0.5 or match.conclusive for match in matches])
    digits, at_an_end = sum(match.digits for match in matches), not data[0] < rows[0] < data[-1]
    plainly = bool(re.fullmatch(TOTAL, label)) and digits >= (1 if at_an_end or len(rows) > 2 else SUGGESTIVE_DIGITS)
    if adds_up.all() and (plainly or heads_block or digits >= CONCLUSIVE_DIGITS or matches[0].conclusive):
        return Decision(True)

    if len(rows) > 1:  # a level such as 'All ages', whose rows may lie anywhere among those that they add up
        pooled = _match(np.nansum(values[candidate.rows], axis=0).round(6), values[data])
        pools = len(data) >= 2 * len(candidate.rows) and pooled.digits >= SUGGESTIVE_DIGITS and pooled.rows
        resembles = pools or np.mean([m.near > 0 or (m.share >= 0.5 and m.digits > 0) for m in matches]) > 0.5
    else:
        (match,) = matches
        resembles = whole.exceeds or match.near >= 0.5 or match.digits >= SUGGESTIVE_DIGITS
        resembles |= (not rest and adds_up[0] and digits > 0) or (heads_block and match.exceeds)
        if not rest and at_an_end and not resembles and (whole.inside or re.fullmatch(TOTAL, label)):
            return Decision(doubt="is labelled as a total but is not the sum of the other rows")
    return Decision(doubt=f"is labelled as a total ({label!r}) and may be one, or an observation" * bool(resembles))


def _decisions(candidates: list[Candidate], values: np.ndarray, is_data: np.ndarray) -> Iterator[Decision]:
    borders = {
        column: np.sort([-1, *(at for each in candidates if each.column == column for at in each.rows), len(values)])
        for column in {candidate.column for candidate in candidates}
    }
    statistics = {
        candidate.label: _match(values[candidate.rows[0]], values[is_data], STATISTICS[candidate.label])
        for candidate in candidates
        if candidate.label in STATISTICS
    }
    certain = sum(match.digits for match in statistics.values()) >= CONCLUSIVE_DIGITS
    summaries: set[int] = set()
    for candidate in candidates:
        if (match := statistics.get(candidate.label)) is None:
            decision = _total(candidate, values, is_data, borders[candidate.column])
        elif match.digits and (certain or candidate.rows[0] - 1 in summaries):
            decision = Decision(True)
        else:
            weighted = match.inside and STATISTICS[candidate.label] in ("mean", "median")
            doubtful = match.digits or weighted or certain or candidate.rows[0] - 1 in summaries
            doubt = f"may be an observation named {candidate.label!r}, or that statistic of the rows above"
            decision = Decision(doubt=doubt * bool(doubtful))
        summaries.update(candidate.rows * decision.is_summary)
        yield decision


@np.errstate(all="ignore")
def summary_rows(table: Table) -> list[int]:
    """The rows to leave out. One that may or may not be a summary is an error."""
    frame = table.frame
    if len(frame) < 3 or (not (candidates := _candidates(frame)) and len(frame) > MOST_ROWS_UNLABELLED):
        return []
    values = np.column_stack([rough_numbers(table, cells) for _, cells in frame.items()])
    is_data = ~np.isin(np.arange(len(frame)), [at for candidate in candidates for at in candidate.rows])
    if not is_data.any():
        return []
    decided: list[tuple[list[int], Decision]] = []
    for at in np.flatnonzero(is_data)[[-1, 0]].tolist():
        is_data[at] = False
        decided.append(([at], decision := _unlabelled(frame.iloc[at], values[at], values[is_data])))
        is_data[at] = not any(decision)

    # Rows that prove to be observations, such as Total Energies, count towards the real totals on a second pass.
    first_pass = list(zip(candidates, _decisions(candidates[:MOST_TOTALS], values, is_data), strict=False))
    flagged = [candidate for candidate, decision in first_pass if any(decision)]
    kept = [candidate for candidate, decision in first_pass if not any(decision)]
    if flagged and max(len(candidates), *(len(candidate.rows) for candidate in candidates)) > MOST_TOTALS:
        place = f"{table.name}, {table.rows(frame.index[flagged[0].rows])}"
        raise InputError(f"{place} may be among more than {MOST_TOTALS:,} totals; delete them, or rename observations")
    is_data[[at for candidate in kept for at in candidate.rows]] = True
    decisions = _decisions(flagged, values, is_data) if kept else (decision for _, decision in first_pass)
    decided += [(candidate.rows, decision) for candidate, decision in zip(flagged, decisions, strict=True)]
    for rows, decision in decided:
        if decision.doubt:
            alike = f", like {len(rows) - 1} more," * (len(rows) > 1)
            raise InputError(f"{table.name}, {table.rows(frame.index[rows[:1]])}{alike} {decision.doubt}; {ADVICE}")
    for candidate in kept:
        if re.fullmatch(TOTAL, candidate.label):
            table.notice(f"Rows labelled {candidate.label!r} are kept as observations, because they add up no others.")
    return list(frame.index[sorted(at for rows, decision in decided if decision.is_summary for at in rows)])
