"""Draws as a list of named scalars, and their ranks."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Self

import numpy as np
from scipy.special import ndtri

from bayes_gallery.data.problem import Values


@dataclass(frozen=True)
class Quantities:
    """One side of a comparison."""

    side: str
    names: list[str]
    draws: np.ndarray
    """(quantity, chain, draw)"""
    divergences: int = 0
    log_weight: np.ndarray | None = None
    """(chain, draw)"""
    exact: bool = False
    """True for independent draws of a known distribution."""
    groups: np.ndarray | None = None
    """A number for each quantity, if this side says nothing of the dependence between those with different ones."""

    def select(self, keep: np.ndarray) -> Self:
        if keep.all():
            return self
        names = list(itertools.compress(self.names, keep))
        groups = None if self.groups is None else self.groups[keep]
        return replace(self, names=names, draws=self.draws[keep], groups=groups)


def labels_of(
    name: str, shape: Sequence[int], dims: Mapping[str, Sequence[str]], coords: Mapping[str, Any]
) -> list[str]:
    axes = dims.get(name) or [""] * len(shape)
    ticks = [
        np.asarray(coords[axis]) if axis in coords else range(size) for axis, size in zip(axes, shape, strict=True)
    ]
    return [f"{name}[{', '.join(map(str, at))}]" for at in itertools.product(*ticks)] if shape else [name]


def flatten(
    values: Values,
    side: str = "",
    dims: Mapping[str, Sequence[str]] | None = None,
    coords: Mapping[str, Any] | None = None,
    divergences: int = 0,
) -> Quantities:
    names: list[str] = []
    blocks = []
    for name, array in values.items():
        names += labels_of(name, array.shape[2:], dims or {}, coords or {})
        blocks.append(np.moveaxis(array.reshape(*array.shape[:2], -1), 2, 0))
    draws = np.empty((len(names), *blocks[0].shape[1:]))
    return Quantities(side, names, np.concatenate(blocks, out=draws), divergences)


def doubled_ranks(x: np.ndarray) -> np.ndarray:
    """Twice each value's rank from 0, with ties given their average; doubling keeps them whole numbers.

    Among few distinct values, those that differ only by rounding (0.1 in single and in double precision) are ties.
    """
    flat = x.ravel()
    order = np.argsort(flat)
    ordered = flat[order]
    steps = np.diff(ordered)
    if np.count_nonzero(steps) < min(1_000, flat.size // 10):
        slack = np.minimum(1e-5 * np.abs(ordered[1:]), 1e-4 * steps.max()) + 1e-13 * steps.max()
        steps[steps <= slack] = 0.0
    ranks = np.empty(flat.size, dtype=np.intp)
    if steps.all():
        ranks[order] = np.arange(0, 2 * flat.size, 2)
    else:
        edges = np.concatenate([[0], np.flatnonzero(steps) + 1, [flat.size]])
        ranks[order] = np.repeat(edges[:-1] + edges[1:] - 1, np.diff(edges))
    return ranks.reshape(x.shape)


@lru_cache(maxsize=4)
def _scores(count: int) -> np.ndarray:
    return np.asarray(ndtri((np.arange(2 * count - 1) / 2 + 0.625) / (count + 0.25)))


def normal_scores(ranks: np.ndarray) -> np.ndarray:
    """Blom's normal scores of doubled ranks, as ArviZ's rank normalisation gives."""
    return np.asarray(_scores(ranks.size)[ranks])
