"""Which rows of a table are observations: not repeated headers, footnotes, totals, or rows with a value missing."""

import re
from dataclasses import replace

import pandas as pd

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.readers import columns, dates, headers
from bayes_gallery.data.readers.tables import Table, key
from bayes_gallery.data.readers.totals import CLOSING_ROWS, summary_rows
from bayes_gallery.data.wording import plural


def drop_annotations(table: Table) -> None:
    """Remove, in place, the rows that a file's author adds round the data, and say so."""
    if not table.by_hand:
        return
    frame, first = table.frame, columns.text_of(table.frame.iloc[:, 0])
    suspects = frame[(first.str.lower() == frame.columns[0].lower()).to_numpy()].head(10_000).fillna("")
    header = [key(name) for name in frame.columns]
    drop(table, [row for row, *cells in suspects.itertuples() if list(map(key, cells)) == header], "a repeated header")
    drop(table, _comments(table), "a comment")
    drop(table, _footnotes(table), "a footnote")
    drop(table, summary_rows(table), "a total or summary of other rows")
    if table.frame.empty:
        raise InputError(f"{table.name} has no rows of data")


def drop(table: Table, rows: list[int], what: str) -> None:
    if rows:
        table.frame = table.frame.drop(rows)
        table.notices.append(f"Left out {table.rows(rows)}: {what}, not an observation.")


def _comments(table: Table) -> list[int]:
    """Lines that start '# ' and have nothing of a row: no number, as in '# 1', and no cell that their column has."""
    if not table.separator or table.frame.shape[1] == 1:
        return []
    first = columns.text_of(table.frame.iloc[:, 0])
    if not (marked := first.str.match(r"#(\s|$)")).any():
        return []
    doubtful = first[marked].str.fullmatch(r"#\s+\d+")
    for _, cells in table.frame.iloc[:, 1:].items():
        text = columns.text_of(cells)
        filled = text[marked] != ""
        doubtful |= text[marked].str.match(r"\W*\d[\d\W]*$") | (filled & text[marked].isin(text[~marked]))
        doubtful |= filled & first[marked].str.contains(r"^#\s*(?:\d|$)")
    if doubtful.any():
        problem = "may start a comment or a row; delete the line, or its '#'"
        raise table.complaint(first[marked], doubtful, problem)
    return list(first.index[marked])


def _footnotes(table: Table) -> list[int]:
    """Closing rows with one cell of words, from the first that cannot be a value of its column.

    That is one that starts 'Source:' or 'Note:', one under numbers, or a new phrase after an empty line.
    """
    frame, lone = table.frame, []
    for at in range(len(frame) - 1, max(len(frame) - CLOSING_ROWS, 0), -1):
        filled = [(j, text) for j, text in enumerate(headers.texts(frame.iloc[at])) if text]
        is_note = bool(filled and re.match(r"(?i)(sources?|notes?) ?:", filled[0][1]))
        is_alone = len(filled) == 1 < frame.shape[1]
        if not is_note and not (is_alone and re.search(r"[^\W\d]{2}|^\W{3}", filled[0][1])):
            break
        lone.append((at, *filled[0], is_note))
    for at, j, text, is_note in reversed(lone):
        above = replace(table, frame=frame.iloc[:at, [j]].set_axis(["cells"], axis=1))
        apart = frame.index[at] > frame.index[at - 1] + 1 and text not in set(columns.text_of(above.frame["cells"]))
        if is_note or apart or (dates.is_measured(above, "cells") and not re.search(r"^\W?\d", text)):
            return list(frame.index[at:])
    return []


def complete_rows(table: Table, columns: dict[str, pd.Series]) -> pd.DataFrame:
    """The rows where every needed column has a value. The table's notes say how many were used and left out."""
    frame = pd.DataFrame(columns, index=table.frame.index, copy=False)
    missing = frame.isna().to_numpy()
    if (empty := missing.all(axis=0)).any():
        raise InputError(f"{table.name}: column {frame.columns[empty][0]!r} has no values")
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
    """Results for each row, under a DataFrame's own index or a file's line numbers, with the notices in `attrs`."""
    if table.labels is not None:
        results = results.set_axis(table.labels)
    else:
        results = results.reindex(results.index.union(table.blank)).fillna({"not_scored": "the row is blank"})
        results = results.rename_axis(table.unit)
    results.attrs["notices"] = table.notices
    return results
