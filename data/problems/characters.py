"""The problem record of text prediction, and its reader."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bayes_gallery.data import bundled
from bayes_gallery.data.errors import InputError, positive_number, whole_number
from bayes_gallery.data.problems.tallies import REST, Tallies, merged
from bayes_gallery.data.readers.files import open_text, plain_suffix
from bayes_gallery.data.readers.sources import TABLES
from bayes_gallery.data.readers.text import read_documents
from bayes_gallery.data.wording import plural

MOST_BYTES = 5_000_000
LEAST_BYTES = 20
MOST_ORDER = 7
FOLLOWERS = 5


@dataclass(frozen=True, kw_only=True)
class Characters(Tallies):
    """A text, as the bytes of its UTF-8. After each context the next symbol's probabilities are Dirichlet(smoothing).

    `tally` is one context of the order-1 model: what follows the commonest symbol.
    """

    text: str
    alphabet: np.ndarray
    """The bytes that occur."""
    symbols: np.ndarray
    """Each byte's place in the alphabet."""
    order: int
    smoothing: float

    @property
    def raw(self) -> bytes:
        return self.alphabet[self.symbols].tobytes()


def shown(byte: int) -> str:
    """A byte as a reader can see it."""
    return {10: "↵", 32: "␣"}.get(byte) or (chr(byte) if 32 < byte < 127 else f"{byte:02X}")


def _whole_text(data: Any, column: Any, sheet: str | None) -> tuple[str, str, str, list[str]]:
    if not isinstance(column, str | None):
        raise InputError("text must be the name of a column")
    source = bundled.locate(data)
    if isinstance(source, Path) and not source.is_dir() and column is None and plain_suffix(source) not in TABLES:
        with open_text(source) as stream:
            return stream.read(MOST_BYTES + 1), *bundled.describe(source), []
    documents = read_documents(source, column, sheet=sheet)
    return "\n".join(documents.texts), documents.name, documents.credit, documents.notices


def read_characters(data: Any, column: Any, order: Any, smoothing: Any, sheet: str | None = None) -> Characters:
    order, smoothing = whole_number("order", order, 0, MOST_ORDER), positive_number("smoothing", smoothing)
    if isinstance(data, str) and ("\n" in data or len(data) > 255) and not data.count("/"):
        raise InputError("data must be the path of a file; to give the text itself, put it in a list")
    text, name, credit, notices = _whole_text(data, column, sheet)
    raw = np.frombuffer(text.encode(errors="replace"), np.uint8)
    if not LEAST_BYTES <= raw.size <= MOST_BYTES:
        size = "short" if raw.size < LEAST_BYTES else "long"
        raise InputError(f"{name} is too {size}: the text must have from {LEAST_BYTES} to {MOST_BYTES:,} bytes")
    uses = np.bincount(raw, minlength=256)
    alphabet = np.flatnonzero(uses).astype(np.uint8)
    if alphabet.size < 2:
        raise InputError(f"{name} is one character repeated, so there is nothing to predict")
    symbols, commonest = np.searchsorted(alphabet, raw).astype(np.uint8), uses[alphabet].argmax()
    after = np.bincount(symbols[1:][symbols[:-1] == commonest], minlength=alphabet.size)
    kept = np.argsort(-after, kind="stable")[: np.clip(np.count_nonzero(after) - 1, 1, FOLLOWERS)]
    return Characters(
        **merged(after[None], kept, smoothing),
        text=text,
        alphabet=alphabet,
        symbols=symbols,
        order=order,
        smoothing=smoothing,
        source=name,
        credit=credit,
        question=f"How predictable is {name}?",
        notes=(f"Read {plural(len(text), 'character')} of {name}: {raw.size:,} bytes, of {alphabet.size} kinds.",),
        notices=tuple(notices),
        prior=f"After each context of up to {plural(order, 'byte')}, the next one's probabilities are"
        f" Dirichlet({smoothing:g}) over those that the text uses. A context is as likely to split as not.",
        dims={"probability": ("context", "next"), "bits_at_order": ("order",)},
        coords={
            "context": [shown(alphabet[commonest])],
            "next": [*map(shown, alphabet[kept]), REST],
            "order": np.arange(order + 1),
        },
    )
