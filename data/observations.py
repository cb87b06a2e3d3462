"""Which rows of a table are observations: not repeated headers, footnotes, totals, or rows with a value missing."""

import re

import numpy as np
import pandas as pd

from bayes_gallery.data.columns import NO_NUMBER, text_of
from bayes_gallery.data.errors import InputError
from bayes_gallery.data.tables import Table, key
from bayes_gallery.data.wording import plural

TOTAL = r"(grand |sub-? ?)?(totals?|totaal|totale|sum|summe|gesamt|somme)"
STATISTICS = {"mean": "mean", "average": "mean", "avg": "mean", "median": "median", "min": "min"}
STATISTICS |= {"minimum": "min", "max": "max", "maximum": "max", "sd": "std", "std": "std", "stdev": "std"}
STATISTICS |= {"n": "count", "count": "count"}
TAIL_ROWS = 12  # footnotes and unlabelled totals are looked for among these


def drop_furniture(table: Table) -> None:
    """Remove, in place, the rows that a spreadsheet's author adds round the data, and say so."""
    frame = table.frame
    is_text = [not pd.api.types.is_numeric_dtype(dtype) for dtype in frame.dtypes]
    if not any(is_text):
        return
    first = text_of(frame.iloc[:, is_text.index(True)])
    suspects = frame[(first.str.lower() == frame.columns[is_text.index(True)].lower()).to_numpy()].head(10_000)
    header = [key(name) for name in frame.columns]
    headers = [row for row, *cells in suspects.itertuples() if [key(cell) for cell in cells] == header]
    comments = first.index[first.str.match(r"#(\s|$)")] if table.unit == "line" and len(header) > 1 else []
    for rows, what in [(headers, "a repeated header"), (comments, "a comment")]:
        drop(table, list(rows), what)
    drop(table, _footnotes(table.frame) if table.labels is None else [], "a footnote")
    drop(table, _summaries(table), "a total or summary of other rows")


def drop(table: Table, rows: list[int], what: str) -> None:
    if rows:
        table.frame = table.frame.drop(rows)
        table.notices.append(f"Left out {table.rows(rows)}: {what}, not an observation.")


def _footnotes(frame: pd.DataFrame) -> list[int]:
    """Last rows that hold nothing but a phrase, under a table of several columns."""
    rows: list[int] = []
    for row, *cells in frame.tail(TAIL_ROWS).iloc[::-1].itertuples():
        filled = [str(cell).strip() for cell in cells if pd.notna(cell) and str(cell).strip()]
        phrases = all(re.search(r"[^\W\d]{2}|^[-=*_`]{3}", cell) for cell in filled)
        if len(cells) < 2 or not phrases or not (len(filled) == 1 or re.match(r"(?i)(source|notes?)\b", filled[0])):
            break
        rows.insert(0, row)
    return rows if len(rows) < min(TAIL_ROWS, len(frame)) else []


def _rough_numbers(cells: pd.Series) -> np.ndarray:
    if pd.api.types.is_numeric_dtype(cells):
        return cells.to_numpy(dtype=float, na_value=np.nan)
    text = text_of(cells).str.replace(r"[\s$€£%]", "", regex=True)
    text = text.str.replace(r",(\d{3})\b", r"\1", regex=True).str.replace(",", ".", regex=False)
    return pd.to_numeric(text, errors="coerce").to_numpy(dtype=float, na_value=np.nan)


def _summaries(table: Table) -> list[int]:
    """Rows whose label says that they summarise others, and whose numbers bear that out.

    'Total hip' may be an operation and 'Average' a rating. So a total counts only if every row with its label adds up,
    and any other label only if it is unique and in the table's closing rows.
    """
    frame = table.frame
    claims: dict[int, tuple[str, str]] = {}  # by position: the label, and the statistic that it claims to be
    texts = [text_of(cells) for _, cells in frame.iloc[:, :3].items() if not pd.api.types.is_numeric_dtype(cells)]
    for text in (text.str.lower().str.rstrip(":. ") for text in texts if text.str.contains("[A-Za-z]{2}").any()):
        totals = np.flatnonzero(text.str.fullmatch(rf"{TOTAL}\b.{{0,30}}|.{{0,30}}\b{TOTAL}"))
        claims |= (
            {int(at): (text.iloc[at], "sum") for at in totals} if totals.size <= min(len(frame) // 2, 2_000) else {}
        )
        for at in range(len(frame) - 1, max(len(frame) - TAIL_ROWS, 1), -1):
            label = text.iloc[at]
            if at not in claims and (label not in STATISTICS or (text == label).sum() > 1):
                break
            claims.setdefault(at, (label, STATISTICS.get(label, "sum")))
    last, label = len(frame) - 1, str(frame.iloc[-1, 0]).strip().lower()
    may_be_total = label in NO_NUMBER if table.labels is None else False
    if len(frame) < 10_000 and re.search("[^\\W\\d]{2}", label) and label not in NO_NUMBER:
        may_be_total = (text_of(frame.iloc[:, 0]).str.lower() == label).sum() == 1
    if last > 2 and may_be_total:
        claims.setdefault(last, (label, "unstated"))
    if not claims:
        return []

    values = np.column_stack([_rough_numbers(cells) for _, cells in frame.items()])
    is_data = ~np.isin(np.arange(len(frame)), list(claims))
    refuted, start = set(), 0
    for at, (label, statistic) in sorted(claims.items()):
        groups = (values[start:at][is_data[start:at]], values[is_data])
        if not any(_summarises(values[at], group, statistic) for group in groups):
            refuted.add(label)
        start = at + 1
    labels = [label for label, _ in claims.values()]
    if (
        last in claims
        and (label := claims[last][0]) in refuted
        and re.fullmatch(TOTAL, label)
        and labels.count(label) == 1
    ):
        raise InputError(
            f"{table.name}, {table.rows([frame.index[last]])} is labelled as a total but is not the sum of the rows "
            "above; delete it, or rename it if it is an observation"
        )
    return [frame.index[at] for at in sorted(claims) if claims[at][0] not in refuted]


def _summarises(row: np.ndarray, group: np.ndarray, statistic: str) -> bool:
    """True if the row's numbers are that statistic of the group's columns, as far as they are printed.

    Half of a total's numbers must add up, for it may carry a rate or a year beside its sums.
    """
    given = np.isfinite(row) & np.isfinite(group).any(axis=0)
    if not given.any() or len(group) < 2:
        return not given.any() and statistic != "unstated" and not np.isfinite(row).any()
    row, expected = row[given], pd.DataFrame(group[:, given]).agg("sum" if statistic == "unstated" else statistic)
    if statistic in ("sum", "unstated"):
        adds_up = np.isclose(row, expected, rtol=2e-3 if statistic == "sum" else 1e-9, atol=0)
        enough = adds_up.mean() >= 0.5 if statistic == "sum" else adds_up.all() and row.sum() > 2 * row.size
        return bool(enough and row[adds_up].any())
    places = np.array([next((d for d in range(9) if round(value, d) == value), 9) for value in row])
    return bool((np.abs(row - expected) <= 0.5001 * 10.0**-places + 1e-9 * np.abs(row)).all())


def complete_rows(table: Table, columns: dict[str, pd.Series]) -> pd.DataFrame:
    """The rows where every needed column has a value. The table's notes say how many were used and left out."""
    frame = pd.DataFrame(columns, index=table.frame.index, copy=False)
    missing = frame.isna().to_numpy()
    for name, empty in zip(frame.columns, missing.all(axis=0), strict=True):
        if empty:
            raise InputError(f"{table.name}: column {name!r} has no values")
    incomplete = missing.any(axis=1)
    if incomplete.all():
        raise InputError(f"{table.name} has no row with a value in every column that the model needs")
    table.notes.insert(0, f"Used {plural(int((~incomplete).sum()), 'row')} of {table.name}.")
    if not incomplete.any():
        return frame
    rows = frame.index[incomplete]
    table.notices.append(f"Left out {plural(len(rows), 'row')} with a missing value ({table.rows(rows)}).")
    return frame[~incomplete]


def labelled(table: Table, results: pd.DataFrame) -> pd.DataFrame:
    """Results for each row, under a DataFrame's own index or a file's line numbers."""
    if table.labels is not None:
        return results.set_axis(table.labels)
    results = results.reindex(results.index.union(table.blank)).fillna({"not_scored": "the row is blank"})
    return results.rename_axis(table.unit)
