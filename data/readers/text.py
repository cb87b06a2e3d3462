"""Read documents from wherever people keep them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayes_gallery.data import bundled
from bayes_gallery.data.errors import InputError
from bayes_gallery.data.readers import columns, dates
from bayes_gallery.data.readers.files import open_text, plain_suffix
from bayes_gallery.data.readers.tables import TABLES, Reading, Table, read_table
from bayes_gallery.data.readers.words import words
from bayes_gallery.data.wording import listing

DOCUMENT_SUFFIXES = {"", ".txt", ".text", ".md", ".rst"}

ENGLISH = frozenset(
    """
    a about above across after again against all almost along already also although always am among an and another any
    anyone anything are aren't around as at be because been before being below between both but by can can't cannot
    could couldn't did didn't do does doesn't doing don't done down during each either else enough even ever every few
    for from further had hadn't has hasn't have haven't having he her here hers herself him himself his how however i
    i'd i'll i'm i've if in into is isn't it its itself just least less let many may me might more most much must my
    myself neither never no nor not now of off often on once one only onto or other others ought our ours ourselves out
    over own per rather s same shall she should shouldn't since so some still such than that the their theirs them
    themselves then there therefore these they they'll they're they've this those though through thus to too toward
    towards under until up upon us very was wasn't we we'd we'll we're we've were weren't what when where whether which
    while who whom whose why will with within without won't would wouldn't yet you you'd you'll you're you've your
    yours yourself
    """.split()  # noqa: SIM905
)


@dataclass
class Documents:
    texts: list[str]
    labels: list[Any]
    """Line numbers, file names or a DataFrame's index: whatever leads the user back to the document."""
    name: str
    credit: str = ""
    notices: list[str] = field(default_factory=list)
    table: Table | None = None


def read_documents(
    source: Any, text: str | None = None, also: Sequence[str] = (), sheet: str | None = None
) -> Documents:
    """A folder of files, a file with one document a line, a list of strings, or the column `text` of a table."""
    source = bundled.locate(source)
    if isinstance(source, Path) and source.is_dir():
        return _from_folder(source)
    if isinstance(source, Path) and text is None and plain_suffix(source) not in TABLES:
        lines = {number: line for number, line in enumerate(open_text(source), start=1) if line.strip()}
        return Documents(list(lines.values()), list(lines), *bundled.describe(source))
    if isinstance(source, list | tuple) and all(isinstance(document, str) for document in source):
        return Documents(list(source), list(range(len(source))), "the data")

    table = read_table(source, [text, *also] if text else also, Reading(sheet=sheet))
    if text is None:
        worded = [name for name in table.frame.columns if name and not dates.is_measured(table, name)]
        worded = ["text"] if table.has("text") else [name for name in worded if name not in also]
        if len(worded) != 1:
            raise InputError(f"set text to the column of {table.name} that holds it: {listing(table.frame.columns)}")
        text = worded[0]
    labels = list(table.frame.index if table.labels is None else table.labels)
    return Documents(list(columns.text_of(table.column(text))), labels, table.name, table.credit, table.notices, table)


def _from_folder(folder: Path) -> Documents:
    files = sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    files = [path for path in files if not any(part.startswith(".") for part in path.parts)]
    used = [path for path in files if plain_suffix(path) in DOCUMENT_SUFFIXES or path.suffix[1:].isdigit()]
    if not used:
        raise InputError(f"{folder} holds no text files (.txt, .md)")
    texts, skipped = [open_text(folder / path).read() for path in used], sorted(set(files) - set(used))
    notices = [f"Skipped {listing(skipped)}: not plain text files."] if skipped else []
    return Documents(texts, [path.as_posix() for path in used], folder.resolve().name, notices=notices)


def read_stop_words(choice: Any) -> frozenset[str]:
    """'english', 'none', a file of words, or a list of words."""
    if isinstance(choice, str) and choice.lower() in ("english", "none"):
        return ENGLISH if choice.lower() == "english" else frozenset()
    if isinstance(choice, str | Path) and Path(choice).is_file():
        return frozenset(words(open_text(Path(choice)).read()))
    if isinstance(choice, str | Path) or not isinstance(choice, Iterable):
        raise InputError(f"stop words must be 'english', 'none', a file or a list, not {str(choice)!r}")
    return frozenset(words(" ".join(map(str, choice))))


def unique_labels(labels: Sequence[Any]) -> np.ndarray:
    """Labels that netCDF can store and xarray can select by: whole numbers or text, and positions if any repeats."""
    index = pd.Index(labels, tupleize_cols=False)
    if not index.is_unique:
        return np.arange(len(index))
    return index.to_numpy() if pd.api.types.is_integer_dtype(index) else np.array([str(label) for label in labels])
