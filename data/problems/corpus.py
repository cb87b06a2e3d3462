"""The problem record of latent Dirichlet allocation, and its reader."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy import sparse

from bayes_gallery.data.errors import InputError, positive_number, whole_number
from bayes_gallery.data.problem import Problem, Values
from bayes_gallery.data.readers.files import plain_suffix
from bayes_gallery.data.readers.sources import TABLES
from bayes_gallery.data.readers.text import Documents, read_documents, read_stop_words, unique_labels
from bayes_gallery.data.readers.words import EMAIL, LINK, RULE, count_words, splitting_notices
from bayes_gallery.data.recipe import Recipe
from bayes_gallery.data.wording import listing, plural

MOST_TOPICS = 2_000
MOST_TOKENS = 500_000_000


@dataclass(frozen=True, kw_only=True)
class Corpus(Problem):
    """Word counts, with doc_topic ~ Dirichlet(alpha) and topic_word ~ Dirichlet(eta)."""

    counts: sparse.csr_array
    """(document, word)"""
    topics: int
    alpha: float
    eta: float
    held_out: sparse.csr_array | None = None
    """Tokens of the same documents that the fit does not see."""
    openings: Sequence[str] = field(default=(), compare=False)
    """The first words of each document, if it was text."""

    @property
    def digest(self) -> str:
        """The documents' order counts, because the fit has shares for each."""
        mixed = self.counts.astype(np.int64) @ (np.arange(1, self.counts.shape[1] + 1) ** 2 % 1_000_003)
        return f"{zlib.crc32(mixed.tobytes()):x}"

    @property
    def work(self) -> float:
        return float(self.counts.nnz * self.topics * 10)

    def in_user_units(self, values: Values) -> Values:
        return {name: values[name] for name in self.dims}

    def with_observed(self, observed: Values) -> Self:
        return replace(self, counts=sparse.csr_array(observed["counts"]))

    def split(self, rng: np.random.Generator, share: float = 0.1) -> Self:
        """Hold out a random share of every document's tokens."""
        held_out = self.counts.copy()
        held_out.data = rng.binomial(held_out.data, share)
        held_out.eliminate_zeros()
        return replace(self, counts=self.counts - held_out, held_out=held_out)


def read_matrix(matrix: Any) -> sparse.csr_array:
    counts = sparse.csr_array(matrix, copy=True)
    counts.sum_duplicates()
    counts.eliminate_zeros()
    if counts.ndim != 2 or not ((counts.data > 0) & (counts.data < 2**31) & (counts.data % 1 == 0)).all():
        raise InputError("a document-term matrix must hold counts (0, 1, 2, …), one row a document, and not weights")
    return counts.astype(np.int32)


def is_matrix(data: Any) -> bool:
    return sparse.issparse(data) or (isinstance(data, np.ndarray) and data.dtype.kind in "iuf")


def read_new_counts(
    data: Any, words: Sequence[Any], recipe: Recipe, also: Sequence[str] = (), sheet: str | None = None
) -> tuple[sparse.csr_array, Documents]:
    """Documents to score, counted in a fit's vocabulary. A fit to a matrix has numbers for its words."""
    from_matrix = [str(word) for word in words] == [str(j) for j in range(len(words))]
    if is_matrix(data) != from_matrix or (from_matrix and data.shape[1:] != (len(words),)):
        wanted = f"a matrix with the same {len(words):,} columns" if from_matrix else "text, and not a matrix"
        raise InputError(f"this fit can score only {wanted}")
    if from_matrix:
        return read_matrix(data), Documents([], list(range(data.shape[0])), "the matrix")
    is_lines = isinstance(data, str | Path) and Path(data).suffix and plain_suffix(Path(data)) not in TABLES
    documents = read_documents(data, None if is_lines else recipe["text"], also, sheet)
    return count_words(documents.texts, [str(word) for word in words], recipe["word_rule"])[0], documents


def openings(documents: Documents) -> list[str]:
    return [text[:160] + "…" * (len(text) > 160) for text in documents.texts]


def read_corpus(
    data: Any,
    text: str | None,
    topics: Any,
    alpha: Any,
    eta: Any,
    stop_words: Any,
    vocabulary: Any,
    sheet: str | None = None,
) -> Corpus:
    """By default the priors are worth at most 3 tokens to a document and 100 to a topic, and are at most uniform."""
    topics = whole_number("topics", topics, 2, MOST_TOPICS)
    alpha = min(1.0, 3 / topics) if alpha is None else positive_number("alpha", alpha)
    eta = None if eta is None else positive_number("eta", eta)
    most_words = whole_number("vocabulary", vocabulary, 2)
    words: Any
    if is_matrix(data):
        counts = read_matrix(data)
        documents, words = Documents([], list(range(counts.shape[0])), "the matrix"), np.arange(counts.shape[1])
    else:
        stopped = read_stop_words(stop_words) | {LINK, EMAIL}
        documents = data if isinstance(data, Documents) else read_documents(data, text, sheet=sheet)
        counts, words = count_words(documents.texts)
        documents.notices += splitting_notices(words, "are left out")
        uses = counts.sum(axis=0)
        kept = sorted((j for j, word in enumerate(words) if word not in stopped), key=lambda j: (-uses[j], words[j]))
        if len(kept) > most_words:
            documents.notices.append(
                f"Kept the {most_words:,} commonest of {len(kept):,} words; vocabulary sets how many."
            )
        counts, words = counts[:, kept[:most_words]], [words[j] for j in kept[:most_words]]
    counts.sort_indices()

    lengths = counts.sum(axis=1)
    if counts.shape[1] < 2 or not lengths.any():
        raise InputError(f"{documents.name} has fewer than two different words that are not stop words")
    if lengths.sum() > MOST_TOKENS:
        raise InputError(f"{documents.name} has {lengths.sum():,} tokens, past the limit of {MOST_TOKENS:,}")
    if len(lengths) < 2:
        raise InputError(f"{documents.name} holds one document; give one a line, one a file, or one a row of a table")
    labels, eta = unique_labels(documents.labels), eta or min(1.0, 100 / len(words))
    if (empty := labels[lengths == 0]).size:
        documents.notices.append(
            f"No words are left in {plural(empty.size, 'document')} ({listing(empty)}), empty once stop words are "
            "removed. Such a document keeps its place, and its topic shares are the prior's."
        )
    return Corpus(
        counts=counts,
        topics=topics,
        alpha=alpha,
        eta=eta,
        openings=openings(documents),
        options={"eta": eta},
        source=documents.name,
        credit=documents.credit,
        notes=(
            f"Used {len(lengths):,} documents of {documents.name}: {lengths.sum():,} tokens of {len(words):,} words.",
        ),
        notices=tuple(documents.notices),
        prior=f"With {topics} topics, doc_topic ~ Dirichlet({alpha:g}); topic_word ~ Dirichlet({eta:g}).",
        dims={"topic_word": ("topic", "word"), "doc_topic": ("document", "topic")},
        coords={"topic": np.arange(topics), "word": words, "document": labels},
        recipe={"text": text, "alpha": alpha, "word_rule": RULE},
    )
