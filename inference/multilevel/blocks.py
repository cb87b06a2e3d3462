"""A block is the weights with the effects of some groupings. Under a Gaussian likelihood it is drawn in one piece.

With A = [X Z] and a diagonal W of each row's precision, the block given all else has precision Q = AᵀWA + the prior's.
Q is sparse. With its largest grouping first, its Cholesky factor stays so for one factor and for nested ones. Large
crossed factors would fill it in, so they get a block each (Papaspiliopoulos, Roberts and Zanella, 2020).
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from bayes_gallery.data.errors import InputError
from bayes_gallery.inference.compiled import in_place_kernel, kernel
from bayes_gallery.inference.kernels.groups import add_projection, gram
from bayes_gallery.inference.kernels.sparse import (
    Pattern,
    factorise,
    fill_in,
    multiply_transposed,
    solve,
    solve_transposed,
)
from bayes_gallery.inference.multilevel.covariance import Precisions
from bayes_gallery.inference.multilevel.density import Model, predictor_at

type Array = np.ndarray

MOST_ENTRIES = 30_000_000  # in one factor


class Block(NamedTuple):
    latent: Array
    """Its places in the latent vector: the effects, and then the weights."""
    theta: Array
    """The places in θ of its groupings' covariances."""
    groupings: Array
    """A row for each: its number, its terms and its groups."""
    pattern: Pattern
    gram: Array
    """AᵀWA, in that pattern."""

    @property
    def work(self) -> float:
        """The multiplications in one factorisation."""
        return float(np.sum(np.diff(self.pattern.starts).astype(float) ** 2) / 2)

    def weighted(self, model: Model, precision: Array) -> Self:
        return self._replace(gram=gram(self.pattern, self.latent, model.design, precision))


def block_of(model: Model, chosen: Sequence[int], has_weights: bool = True, most: int = MOST_ENTRIES) -> Block | None:
    """None if its factor would have more than `most` entries."""
    terms, groups, first_effect, first_theta, _ = model.groupings
    chosen, weights = sorted(chosen, key=lambda g: -groups[g]), first_effect[0] * has_weights
    effects, theta = (
        np.concatenate([np.arange(0), *(np.arange(first[g], first[g + 1]) for g in chosen)])
        for first in (first_effect, first_theta)
    )
    place = np.full(first_effect[-1], -1)
    place[effects] = np.arange(effects.size)
    entries = place[model.design.places]
    entries = entries[entries[:, 0] >= 0].T
    row_starts = np.arange(len(entries) + 1) * entries.shape[1]
    z = sparse.csr_array((np.ones(entries.size, np.float32), entries.ravel(), row_starts), (len(entries), effects.size))
    meets = z.T @ z
    pattern = fill_in(meets.indptr.astype(int), meets.indices.astype(int), weights, most)
    if not pattern.starts.size:
        return None
    described = np.array([[g, terms[g], groups[g]] for g in chosen], dtype=int).reshape(-1, 3)
    return Block(np.append(effects, np.arange(weights)), theta, described, pattern, np.empty(0))


def blocks_of(model: Model, allowance: float) -> list[Block]:
    """Each grouping joins the block to which it adds least fill, as a factor does to one that is nested in it.

    It keeps to itself if any union would cost more than four times their work apart, and an allowance.
    """
    blocks: list[Block] = []
    for chosen in [[g] for g in np.argsort(-model.groupings.groups, kind="stable")] or [[]]:
        if (alone := block_of(model, chosen, most=2**27)) is None:
            raise InputError("the group effects times the terms are past the limit of 134 million; use fewer terms")
        unions = {}
        for at, block in enumerate(blocks):
            budget = 4 * (block.work + alone.work) + allowance
            most = int(np.sqrt(2 * budget * (block.latent.size + alone.latent.size)))
            if (joined := block_of(model, [*block.groupings[:, 0], *chosen], most=most)) and joined.work <= budget:
                unions[at] = joined
        if unions:
            best = min(unions, key=lambda at: unions[at].work / blocks[at].work)
            blocks[best] = unions[best]
        else:
            blocks.append(alone)
    return blocks


class Gaussian(NamedTuple):
    """The block is L⁻ᵀ (shift + z) for a standard normal z, where L Lᵀ = Q."""

    factor: Array
    shift: Array
    log_det: float
    """Of L."""


@kernel
def conditional(
    block: Block, times: float, pull: Array, precisions: Precisions, weight_precision: Array, weight_mean: Array
) -> Gaussian:
    """Q = times · AᵀWA + the prior's precision, and the mean is Q⁻¹ (times · pull + the prior's precision · its mean).

    The `pull` is AᵀW r, where r is the part of the outcome that the other blocks leave.
    """
    factor, shift = times * block.gram, times * pull
    first = add_precision_of_effects(factor, block, precisions)
    for j in range(shift.size - first):
        factor[block.pattern.starts[first + j]] += weight_precision[j]
        shift[first + j] += weight_precision[j] * weight_mean[j]
    log_det = factorise(block.pattern, factor)
    solve(block.pattern, factor, shift)
    return Gaussian(factor, shift, log_det)


@in_place_kernel
def add_precision_of_effects(values: Array, block: Block, precisions: Precisions) -> int:
    """Σ⁻¹ on the diagonal, once for each group. Returns the number of effects."""
    column = 0
    for at in range(len(block.groupings)):
        g, size, groups = block.groupings[at, 0], block.groupings[at, 1], block.groupings[at, 2]
        for j in range(size):
            for i in range(j, size):
                entry, below = precisions.matrices[g, i, j], np.uint64(i - j)
                for group in range(groups):
                    values[block.pattern.starts[np.uint64(column + group * size + j)] + below] += entry
        column += size * groups
    return column


@in_place_kernel
def place(latent: Array, block: Block, gaussian: Gaussian, z: Array) -> None:
    """Set the block to L⁻ᵀ (shift + z). It overwrites z."""
    for j in range(z.size):
        z[j] += gaussian.shift[j]
    solve_transposed(block.pattern, gaussian.factor, z)
    for j in range(z.size):
        latent[np.uint64(block.latent[j])] = z[j]


@kernel
def entries_of(vector: Array, places: Array) -> Array:
    """vector[places], which takes Numba far longer to compile."""
    found = np.empty(places.size)
    for j in range(places.size):
        found[j] = vector[np.uint64(places[j])]
    return found


@kernel
def with_entries(vector: Array, places: Array, values: Array) -> Array:
    changed = vector.copy()
    for j in range(places.size):
        changed[np.uint64(places[j])] = values[j]
    return changed


@kernel
def whiten(latent: Array, block: Block, gaussian: Gaussian) -> Array:
    """The z that `place` would turn into the block's present values."""
    z = entries_of(latent, block.latent)
    multiply_transposed(block.pattern, gaussian.factor, z)
    return np.asarray(z - gaussian.shift)


@kernel
def predictor_without(latent: Array, block: Block, model: Model) -> Array:
    if block.latent.size == latent.size:
        return model.offset.copy()
    return predictor_at(with_entries(latent, block.latent, np.zeros(block.latent.size)), model)


@kernel
def project(vector: Array, block: Block, model: Model) -> Array:
    """Aᵀ vector."""
    total = np.zeros(model.groupings.first_effect[-1])
    add_projection(total, model.design, 0, vector)
    return entries_of(total, block.latent)
