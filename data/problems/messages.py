"""The problem record of naive Bayes, and its reader."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from bayes_gallery.data.errors import InputError, positive_number
from bayes_gallery.data.problems.classes import class_codes
from bayes_gallery.data.problems.corpus import is_matrix, read_matrix
from bayes_gallery.data.problems.tallies import REST, Tallies, merged
from bayes_gallery.data.readers import levels, observations
from bayes_gallery.data.readers.sources import read_table
from bayes_gallery.data.readers.tables import Reading, Table
from bayes_gallery.data.readers.text import read_documents
from bayes_gallery.data.readers.words import EMAIL, LINK, RULE, count_words, splitting_notices
from bayes_gallery.data.wording import listing, plural

MOST_CELLS = 20_000_000  # classes by words
SAMPLED = 12  # about this many word probabilities are drawn, for PyMC to be compared on


@dataclass(frozen=True, kw_only=True)
class Messages(Tallies):
    """Labelled bags of words. Each class's word probabilities are Dirichlet(smoothing)."""

    counts: sparse.csr_array
    """(message, word)"""
    label: np.ndarray
    smoothing: float
    sampled: np.ndarray
    """The words that have a column of `tally`."""

    @property
    def classes(self) -> list[str]:
        return list(self.coords["class"])

    @property
    def words(self) -> list[str]:
        return list(self.recipe["words"])


def _from_matrix(data: Any, label: Any) -> tuple[Table, pd.Series, sparse.csr_array, list[str]]:
    counts = read_matrix(data)
    if np.ndim(label) != 1 or len(label) != counts.shape[0]:
        raise InputError(f"with a matrix of counts, label must be a list of {counts.shape[0]:,} classes, one a row")
    is_categorical = isinstance(getattr(label, "dtype", None), pd.CategoricalDtype)
    table = read_table({"label": pd.Categorical(label) if is_categorical else list(label)})
    labels = observations.complete_rows(table, {"label": levels.categories(table, "label")})["label"]
    return table, labels, counts[labels.index.to_numpy()], [str(word) for word in range(counts.shape[1])]


def _from_table(
    data: Any, text: Any, label: Any, sheet: str | None
) -> tuple[Table, pd.Series, sparse.csr_array, list[str]]:
    if not isinstance(text, str | None) or not isinstance(label, str | None):
        raise InputError("text and label must each be the name of a column")
    as_typed = re.fullmatch(r"C\(`?(.+?)`?\)", label or "")
    name = as_typed[1] if as_typed else label or "label"
    table = read_table(data, [*filter(None, [text]), name], Reading(sheet=sheet))
    if label is None and not table.has("label"):
        raise InputError(
            f"set label to the column of {table.name} that holds the classes: {listing(table.frame.columns)}"
        )
    if as_typed and not table.has(as_typed[0]):
        classes = levels.categories(table, name, exact=True)
    else:
        classes = levels.categories(table, label or "label")
    texts = pd.Series(read_documents(table, text, also=[str(classes.name)]).texts, table.frame.index)
    if text is not None and table.column(text).name == classes.name:
        raise InputError("text and label must be different columns")
    frame = observations.complete_rows(table, {"label": classes, "text": texts.where(texts != "")})
    return table, frame["label"].rename(classes.name), *count_words(frame["text"])


def read_messages(data: Any, text: Any, label: Any, smoothing: Any, sheet: str | None = None) -> Messages:
    smoothing = positive_number("smoothing", smoothing)
    table, labels, counts, words = (
        _from_matrix(data, label) if is_matrix(data) else _from_table(data, text, label, sheet)
    )
    codes, classes = class_codes(table, labels)
    if not 2 <= len(words) <= MOST_CELLS // len(classes):
        raise InputError(
            f"{table.name} has {plural(len(words), 'distinct word')}; {len(classes)} classes need from 2 to"
            f" {MOST_CELLS // len(classes):,}"
        )
    totals = np.stack([counts[codes == k].sum(axis=0) for k in range(len(classes))])
    sampled = np.argsort(-totals.sum(axis=0), kind="stable")[: min(max(1, SAMPLED // len(classes)), len(words) - 1)]
    note = (
        f"There are {plural(len(words), 'distinct word')}, and the classes are {listing(classes, 12)}. Predictions use"
        f" every word. Draws are made for the {sampled.size} commonest, with the rest merged."
    )
    return Messages(
        **merged(totals, sampled, smoothing),
        counts=counts,
        label=codes,
        smoothing=smoothing,
        sampled=sampled,
        source=table.name,
        credit=table.credit,
        question=f"How well can {labels.name} be told from the words alone?",
        notes=(*table.notes, note),
        notices=(*table.notices, *splitting_notices(words, f"are counted as the words {LINK} and {EMAIL}")),
        prior=f"Each class's word probabilities are Dirichlet({smoothing:g}).",
        dims={"probability": ("class", "word")},
        coords={"class": classes, "word": [*(words[j] for j in sampled), REST]},
        recipe={
            "text": text,
            "label": str(labels.name),
            "classes": classes,
            "words": words,
            "totals": totals.tolist(),
            "sizes": np.bincount(codes).tolist(),
            "smoothing": smoothing,
            "word_rule": RULE,
        },
    )
