"""The Cholesky factor of a sparse matrix whose pattern stays the same while its values change.

SciPy has none, and CHOLMOD cannot be called from compiled code. The columns are eliminated in the order given.
"""

from typing import NamedTuple

import numpy as np

from bayes_gallery.inference.compiled import in_place_kernel, kernel

ONE = np.uint64(1)  # an unsigned index needs no test for a negative one
SHORT = 6


class Pattern(NamedTuple):
    """Of a lower triangle. Column j has the rows rows[starts[j] : starts[j + 1]], rising from j itself."""

    starts: np.ndarray
    rows: np.ndarray


@kernel
def fill_in(starts: np.ndarray, rows: np.ndarray, dense: int, most: int) -> Pattern:
    """The factor's pattern, from the matrix's, with `dense` full rows and columns added. Empty if past `most` entries.

    Eliminating a column joins its rows to one another, so they pass to the column of the first of them, its parent.
    """
    sparse = starts.size - 1
    size = sparse + dense
    ends, found = np.zeros(size + 1, np.int64), np.empty(most + size + 1, np.int64)
    child, sibling, seen = np.full(size, -1), np.full(size, -1), np.full(size, -1)
    for j in range(size):
        end, source = ends[j], child[j]
        given = rows[starts[j] : starts[j + 1]] if j < sparse else rows[:0]
        while True:
            for row in given:
                if j <= row < sparse and seen[row] != j:
                    seen[row], found[end], end = j, row, end + 1
            if source < 0:
                break
            given, source = found[ends[source] : ends[source + 1]], sibling[source]
        at = ends[j]
        if 16 * (end - at) > sparse - j:  # sort them, by a scan if they are many and else by insertion
            for row in range(j, sparse):
                found[at], at = row, at + (seen[row] == j)
        for i in range(at + 1, end):
            while i > at and found[i - 1] > found[i]:
                found[i - 1], found[i], i = found[i], found[i - 1], i - 1
        for row in range(max(j, sparse), size):
            found[end], end = row, end + 1
        ends[j + 1] = end
        if end > most:
            return Pattern(np.empty(0, np.uint64), np.empty(0, np.uint64))
        if end > ends[j] + 1:
            sibling[j], child[found[ends[j] + 1]] = child[found[ends[j] + 1]], j
    return Pattern(ends.astype(np.uint64), found[: ends[size]].astype(np.uint64))


@in_place_kernel
def place_of(pattern: Pattern, row: int, column: int) -> int:
    """Where an entry of the pattern is kept."""
    low, high = np.int64(pattern.starts[column]), np.int64(pattern.starts[column + 1]) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if np.int64(pattern.rows[middle]) < row else (low, middle)
    return int(low)


@in_place_kernel
def factorise(pattern: Pattern, values: np.ndarray) -> float:
    """Replace Q's lower triangle by L, where L Lᵀ = Q. Returns log det L, or NaN unless Q is positive definite."""
    starts, rows = pattern
    log_det, product = 0.0, 1.0
    for j in range(starts.size - 1):
        first, end = starts[j], starts[j + 1]
        values[first] = pivot = np.sqrt(values[first])
        product, inverse = product * pivot, 1.0 / pivot
        if not 1e-100 < product < 1e100:
            log_det, product = log_det + np.log(product), 1.0
        for a in range(first + ONE, end):  # take this column's outer product from the columns to come
            at, last, times = starts[rows[a]], starts[rows[a] + ONE] - ONE, values[a] * inverse * inverse
            if last - at == end - ONE - a > SHORT:  # the two have the same rows, and enough to vectorise
                for i in range(end - a):
                    values[at + np.uint64(i)] -= times * values[a + np.uint64(i)]
            else:
                for b in range(a, end):
                    at = min(at + rows[b] - rows[at], last)  # its place can be no further on
                    while rows[at] > rows[b]:
                        at -= ONE
                    values[at] -= times * values[b]
            values[a] *= inverse
    return float(log_det + np.log(product))


@in_place_kernel
def solve(pattern: Pattern, factor: np.ndarray, x: np.ndarray) -> None:
    """x ← L⁻¹ x."""
    starts, rows = pattern
    for j in range(x.size):
        x[j] = solved = x[j] / factor[starts[j]]
        for a in range(starts[j] + ONE, starts[j + 1]):
            x[rows[a]] -= solved * factor[a]


@in_place_kernel
def solve_transposed(pattern: Pattern, factor: np.ndarray, x: np.ndarray) -> None:
    """x ← L⁻ᵀ x."""
    starts, rows = pattern
    for j in range(x.size - 1, -1, -1):
        rest = x[j]
        for a in range(starts[j] + ONE, starts[j + 1]):
            rest -= factor[a] * x[rows[a]]
        x[j] = rest / factor[starts[j]]


@in_place_kernel
def multiply_transposed(pattern: Pattern, factor: np.ndarray, x: np.ndarray) -> None:
    """x ← Lᵀ x."""
    starts, rows = pattern
    for j in range(x.size):
        total = 0.0
        for a in range(starts[j], starts[j + 1]):
            total += factor[a] * x[rows[a]]
        x[j] = total
