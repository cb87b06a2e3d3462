"""The coordinates in which regressions are fitted, and the prior on them.

Raw years, mixed units and correlated predictors make a posterior long and thin, and make any fixed prior on the
coefficients strong for somebody. So both sides fit `weight`, the coefficients of orthogonal columns with unit mean
square, and the default prior is independent and equally wide on each (Zellner's g-prior with a fixed scale). It is a
statement about the fitted values alone, and so does not depend on the units or the coding of the predictors.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.linalg

from bayes_gallery.data.errors import InputError, finite_number, positive_number
from bayes_gallery.data.tables import key
from bayes_gallery.data.wording import listing

RANK_TOLERANCE = 1e-12  # NIST's Filip, at 1e-10, is full rank
INFLATION = 100.0  # a variance inflation factor beyond which terms are reported as collinear
NORMAL = r"\s*(?:normal|n)\s*\(\s*([^,()]+),([^,()]+)\)\s*"


@dataclass(frozen=True)
class PriorChoice:
    flat: bool
    terms: dict[int, tuple[float, float]]
    """The mean and sd of the user's own normal priors, by the term's position."""


@dataclass(frozen=True)
class Basis:
    design: np.ndarray
    """(row, direction), equal to matrix @ to_coef. The user's own terms come last, one direction each."""
    to_coef: np.ndarray
    """(term, direction): coef = to_coef @ weight."""
    free: int
    """The number of directions under the default prior."""
    rank: int
    dependent: list[str]
    collinear: list[str]


def read_prior(prior: Any, terms: Sequence[str]) -> PriorChoice:
    """Read 'default', 'flat', 'x=normal(0, 1); z=normal(2, 5)' or {'x': (0, 1)}."""
    flat, given = False, {}
    if isinstance(prior, Mapping):
        given = dict(prior)
    elif isinstance(prior, str):
        for part in filter(None, map(str.strip, prior.split(";"))):
            if part.lower() in ("default", "flat"):
                flat = part.lower() == "flat"
            elif match := re.fullmatch(rf"(.+?)[=~]({NORMAL})", part, re.IGNORECASE):
                given[match[1].strip(" `")] = match[2]
            else:
                raise InputError(f"the prior {part!r} is not 'default', 'flat' or 'TERM=normal(MEAN, SD)'")
    elif prior is not None:
        raise InputError(f"prior must be text or a dict from term to (mean, sd), not {type(prior).__name__}")

    chosen = {}
    for term, normal in given.items():
        found = [i for i, name in enumerate(terms) if name == term]
        found = found or [i for i, name in enumerate(terms) if key(name) == key(term)]
        if not found:
            raise InputError(f"the prior names {term!r}, but the terms are {listing(terms, 20)}")
        try:
            match = re.fullmatch(NORMAL, normal, re.IGNORECASE) if isinstance(normal, str) else None
            mean, sd = map(float, match.groups() if match else normal)
        except (TypeError, ValueError):
            raise InputError(f"the prior of {term!r} must be normal(MEAN, SD), not {normal!r}") from None
        chosen[found[0]] = finite_number(f"the prior mean of {term!r}", mean), positive_number("a prior sd", sd)
    return PriorChoice(flat, dict(sorted(chosen.items())))


def _factorise(columns: np.ndarray) -> tuple[np.ndarray | None, np.ndarray]:
    """Q and R. Columns that are far from collinear need no Q, and their R is the Gram matrix's Cholesky factor."""
    gram = columns.T @ columns
    least, most = np.linalg.eigvalsh(gram)[[0, -1]]
    if least > 1e-3 * most:
        return None, np.linalg.cholesky(gram).T
    q, r = scipy.linalg.qr(columns, mode="economic", overwrite_a=True, check_finite=False)
    return q, r


def orthogonalise(matrix: np.ndarray, terms: Sequence[str], own: Sequence[int]) -> Basis:
    """Centre, scale and rotate the columns. Terms in `own` keep a direction each, so that their priors stay simple."""
    rows, width = matrix.shape
    intercept = [j for j in range(width) if terms[j] == "Intercept" and j not in own and (matrix[:, j] == 1).all()]
    others = [j for j in range(width) if j not in own and j not in intercept]
    design, to_coef = np.zeros((rows, width), order="F"), np.zeros((width, width))
    first, free = len(intercept), width - len(own)
    design[:, :first] = to_coef[intercept, :first] = 1.0

    rank, dependent, collinear = first, [], []
    if others:
        columns = np.asfortranarray(matrix[:, others])
        size = np.maximum(columns.max(axis=0), -columns.min(axis=0))
        centre = columns.mean(axis=0) * first
        columns -= centre
        spread = np.sqrt(np.einsum("ij,ij->j", columns, columns) / rows)
        constant = spread <= 1e-14 * size
        spread[constant], columns[:, constant] = np.maximum(size[constant], 1.0), 0.0
        columns /= spread
        q, r = _factorise(columns)
        u, singular, vt = np.linalg.svd(r / np.sqrt(rows))
        kept = int((singular > RANK_TOLERANCE * np.max(size / spread).clip(1, 1e4) ** 0.5).sum())
        rotation = vt.T.copy()  # directions that the data cannot see keep a zero column and the prior's width
        rotation[:, :kept] /= singular[:kept]
        left, right = (columns, rotation[:, :kept]) if q is None else (q, u[:, :kept] * np.sqrt(rows))
        np.matmul(left, right, out=design[:, first : first + kept])
        to_coef[others, first:free] = rotation / spread[:, None]
        to_coef[intercept, first:free] = -centre @ to_coef[others, first:free]
        rank += kept
        dependent = [terms[j] for j, v in zip(others, vt[kept:].T, strict=True) if np.abs(v).max(initial=0) > 1e-6]
        inflation = (rotation[:, :kept] ** 2).sum(axis=1)
        collinear = [terms[j] for j, factor in zip(others, inflation, strict=True) if factor > INFLATION]

    for direction, j in enumerate(own, start=free):
        shared = design[:, :free].T @ matrix[:, j] / rows
        rest = matrix[:, j] - design[:, :free] @ shared
        spread, size = np.sqrt(np.mean(rest**2)), np.abs(matrix[:, j]).max()
        seen = spread > RANK_TOLERANCE * size
        spread = spread if seen else size or 1.0
        design[:, direction] = seen * rest / spread
        to_coef[:, direction] = -to_coef[:, :free] @ shared / spread
        to_coef[j, direction] = 1 / spread
        rank += int(seen)
    return Basis(design, to_coef, free, min(rank, rows), dependent, collinear)
