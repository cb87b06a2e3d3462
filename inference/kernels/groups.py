"""Products with a multilevel design A = [X Z], where Z has one entry in each row for each varying coefficient."""

from typing import NamedTuple

import numpy as np

from bayes_gallery.inference.compiled import in_place_kernel, kernel
from bayes_gallery.inference.kernels.sparse import Pattern, place_of
from bayes_gallery.inference.kernels.tiles import add_product, add_transposed_product


class Design(NamedTuple):
    """It multiplies a `latent` vector, which holds the weights and then the effects."""

    columns: np.ndarray
    """X, transposed."""
    places: np.ndarray
    value: np.ndarray
    """Z, as the place in the latent vector and the value of each entry. Both are shaped (entry, row)."""


@in_place_kernel
def add_predictor(total: np.ndarray, design: Design, first: int, latent: np.ndarray) -> None:
    """total += A latent, for as many rows from `first` as it has."""
    columns, places, value = design
    add_product(total, columns, first, latent[: len(columns)])
    for entry in range(len(places)):
        for i in range(total.size):
            row = np.uint64(first + i)
            total[i] += value[entry, row] * latent[places[entry, row]]


@in_place_kernel
def add_projection(total: np.ndarray, design: Design, first: int, vector: np.ndarray) -> None:
    """total += Aᵀ vector, for as many rows from `first` as the vector has."""
    columns, places, value = design
    add_transposed_product(total[: len(columns)], columns, first, vector)
    for entry in range(len(places)):
        at, run = places[entry, first], 0.0  # rows of one group often come together, and a store would stall each
        for i in range(vector.size):
            row = np.uint64(first + i)
            if places[entry, row] != at:
                total[at] += run
                at, run = places[entry, row], 0.0
            run += value[entry, row] * vector[i]
        total[at] += run


@in_place_kernel
def _add_effects(
    values: np.ndarray, pattern: Pattern, place: np.ndarray, design: Design, weight: np.ndarray, dense: int
) -> None:
    columns, places, value = design
    for row in range(weight.size):
        for a in range(len(places)):
            column = place[places[a, row]]
            if column >= 0:
                times, tail = weight[row] * value[a, row], np.int64(pattern.starts[column + 1]) - dense
                for j in range(dense):
                    values[tail + j] += times * columns[j, row]
                for b in range(len(places)):
                    other = place[places[b, row]]
                    if other >= column:
                        values[place_of(pattern, other, column)] += times * value[b, row]


@kernel
def _effects_part(pattern: Pattern, place: np.ndarray, design: Design, weight: np.ndarray, dense: int) -> np.ndarray:
    values = np.zeros(pattern.rows.size)
    _add_effects(values, pattern, place, design, weight, dense)
    return values


def gram(pattern: Pattern, chosen: np.ndarray, design: Design, weight: np.ndarray) -> np.ndarray:
    """Aᵀ diag(weight) A on the `chosen` columns, in the pattern's order. If X is among them, it comes last."""
    place = np.full(max(chosen.max(initial=0), design.places.max(initial=0)) + 1, -1)
    place[chosen] = np.arange(chosen.size)
    dense = int(np.sum(chosen < len(design.columns)))
    values = _effects_part(pattern, place, design, weight, dense)
    if dense:
        values[-dense * (dense + 1) // 2 :] = ((design.columns * weight) @ design.columns.T)[np.triu_indices(dense)]
    return values
