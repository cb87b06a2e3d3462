"""Counts with a Dirichlet prior: the posterior behind both naive Bayes and the character models."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayes_gallery.data.problem import Problem

REST = "(any other)"


@dataclass(frozen=True, kw_only=True)
class Tallies(Problem):
    """For each row of `tally`: probability ~ Dirichlet(concentration), and tally ~ Multinomial(probability).

    A few outcomes have a column each, and the last column merges the rest. Merging the outcomes of a Dirichlet gives
    another, with their concentrations added, so this is an exact marginal of the whole model and no approximation.
    """

    tally: np.ndarray
    concentration: np.ndarray


def merged(counts: np.ndarray, kept: np.ndarray, each: float) -> dict[str, Any]:
    """The fields of a Tallies that keeps some columns of `counts`, where every column has the concentration `each`."""
    tally = np.column_stack([counts[:, kept], counts.sum(axis=1) - counts[:, kept].sum(axis=1)])
    return {"tally": tally, "concentration": each * np.append(np.ones(kept.size), counts.shape[1] - kept.size)}
