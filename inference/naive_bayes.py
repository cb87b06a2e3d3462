"""Naive Bayes on bags of words (Rogers and Girolami, chapter 5). Fitting is counting, and prediction is adding logs."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import softmax

from bayes_gallery.data.problems.messages import Messages
from bayes_gallery.inference.compiled import kernel
from bayes_gallery.inference.sampling import Estimate, Sampling


class Classifier(NamedTuple):
    log_share: np.ndarray
    """log p(class)"""
    log_word: np.ndarray
    """log p(word | class), shaped (class, word)."""


@kernel
def add_up(starts: np.ndarray, words: np.ndarray, counts: np.ndarray, label: np.ndarray, totals: np.ndarray) -> None:
    """Add each message, a row of a compressed sparse matrix, to its class's row of `totals`."""
    for message in range(label.size):
        row = totals[label[message]]
        for at in range(np.uintp(starts[message]), np.uintp(starts[message + 1])):  # unsigned indices need no wrapping
            row[np.uintp(words[at])] += counts[at]


def from_totals(sizes: np.ndarray, totals: np.ndarray, smoothing: float) -> Classifier:
    """p(word | class) = (its count + α) / (all words' count + Vα), the mean of the Dirichlet posterior."""
    smoothed = totals + smoothing
    return Classifier(np.log(sizes / sizes.sum()), np.log(smoothed / smoothed.sum(axis=1, keepdims=True)))


def fit_counts(counts: sparse.csr_array, label: np.ndarray, smoothing: float = 1.0) -> Classifier:
    """Fit to a (message, word) matrix, in one pass over its non-zero entries. Classes are numbered from 0."""
    if counts.format != "csr" or label.shape != counts.shape[:1]:
        raise ValueError("counts must be a compressed sparse row matrix, with one label for each row")
    sizes = np.bincount(label)
    totals = np.zeros((sizes.size, counts.shape[1]))
    add_up(counts.indptr, counts.indices, counts.data, label, totals)
    return from_totals(sizes, totals, smoothing)


def probabilities(classifier: Classifier, counts: sparse.csr_array | np.ndarray) -> np.ndarray:
    """p(class | message) ∝ p(class) Π p(word | class)^count, shaped (message, class)."""
    return np.asarray(softmax(classifier.log_share + counts @ classifier.log_word.T, axis=1))


def posterior_mean(problem: Messages, sampling: Sampling) -> Estimate:
    classifier = fit_counts(problem.counts, problem.label, problem.smoothing)
    shown = np.exp(classifier.log_word[:, problem.sampled])
    return Estimate.point({"probability": np.column_stack([shown, 1 - shown.sum(axis=1)])}, **classifier._asdict())
