"""The coordinates in which regressions are fitted.

Raw years, mixed units and correlated predictors make a posterior long and thin, and make any fixed prior on the
coefficients strong for somebody. So both sides fit `weight`, the coefficients of orthogonal columns with unit mean
square. A prior that treats those alike is a statement about the fitted values alone, and so does not depend on the
units or the coding of the predictors.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy.linalg

RANK_TOLERANCE = 1e-12  # NIST's Filip, at 1e-10, is full rank
INFLATION = 100.0  # a variance inflation factor beyond which terms are reported as collinear


@dataclass(frozen=True)
class Basis:
    design: np.ndarray
    """(row, direction), equal to matrix @ to_coef. The user's own terms come last, one direction each."""
    to_coef: np.ndarray
    """(term, direction): coef = to_coef @ weight."""
    has_constant: bool
    """True if the first direction is the same in every row."""
    free: int
    """The number of directions under the default prior."""
    rank: int
    spread: np.ndarray
    """Each term's sd, and 0 for the intercept."""
    dependent: list[str]
    collinear: list[str]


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

    rank, dependent, collinear, spreads = first, [], [], np.zeros(width)
    if others:
        columns = np.asfortranarray(matrix[:, others])
        size = np.maximum(columns.max(axis=0), -columns.min(axis=0))
        centre = columns.mean(axis=0) * first
        columns -= centre
        spread = np.sqrt(np.einsum("ij,ij->j", columns, columns) / rows)
        constant = spread <= 1e-14 * size
        spread[constant], columns[:, constant] = np.maximum(size[constant], 1.0), 0.0
        columns /= spread
        spreads[others] = spread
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

    level = design[:, :free].mean(axis=0)
    if not intercept and abs(level @ level - 1) < 1e-9:  # as in y ~ 0 + group, the columns can make a constant
        turn = np.linalg.qr(level[:, None], mode="complete").Q
        turn *= np.sign(turn[:, 0] @ level)
        design[:, :free], to_coef[:, :free], first = design[:, :free] @ turn, to_coef[:, :free] @ turn, 1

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
    return Basis(design, to_coef, bool(first), free, min(rank, rows), spreads, dependent, collinear)


def null_directions(basis: Basis, rows: np.ndarray) -> np.ndarray:
    """An orthonormal basis, as columns, of the default prior's directions along which none of these rows moves."""
    design = basis.design[rows, : basis.free]
    seen, axes = np.linalg.eigh(design.T @ design)
    return np.asarray(axes[:, seen <= 1e-11 * len(rows)])


def set_apart(basis: Basis, unidentified: np.ndarray, importance: np.ndarray) -> Basis:
    """Put the `unidentified` directions after the others, so that each kind can have a prior of its own.

    A step of 1 along one of them moves the rows that it touches by about 1, however few they are. The others leave the
    standardised coefficients unmoved along it, and have unit mean square over the rows by their `importance`.
    """
    design, to_coef = basis.design[:, : basis.free], basis.to_coef[:, : basis.free]
    identified, has_constant = np.eye(basis.free), basis.has_constant
    if unidentified.size:
        moves = design @ unidentified
        peaks, axes = np.linalg.eigh((moves.T * (moves**2).sum(axis=1)) @ moves / len(design))
        unidentified = unidentified @ axes / np.sqrt(peaks.clip(1))
        slopes = basis.spread[:, None] * to_coef
        has_constant = has_constant and not slopes[:, 0].any()
        overlap = (slopes @ unidentified).T @ slopes[:, has_constant:]
        identified = scipy.linalg.block_diag(np.eye(int(has_constant)), np.linalg.svd(overlap).Vh[len(overlap) :].T)
    gram = identified.T @ ((design.T * (importance / importance.sum())) @ design) @ identified
    change = np.hstack([identified @ np.linalg.inv(np.linalg.cholesky(gram)).T, unidentified])
    design[:], to_coef[:] = design @ change, to_coef @ change
    return replace(basis, has_constant=has_constant)


def standardised(basis: Basis) -> Basis:
    """Directions in which the standardised coefficients are of one size, as in ridge regression.

    Under complete separation the prior alone chooses among the perfect fits, and this choice predicts better.
    """
    slopes = slice(int(basis.has_constant), basis.free)
    root = np.linalg.qr(basis.spread[:, None] * basis.to_coef[:, slopes], mode="r")
    for array in (basis.design, basis.to_coef):
        array[:, slopes] = array[:, slopes] @ np.linalg.inv(root)
    return basis
