"""What every reader of draws returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bayes_gallery.data.problem import Values

UNNAMED = "x"
"""The name given to a bare array or distribution."""

type Sampler = Callable[[np.random.Generator, tuple[int, ...]], np.ndarray]


@dataclass(frozen=True)
class Position:
    """The 1 of a column named theta.1. It prints as the file counts, but it is no label, and so equals none."""

    offset: int
    first: int = field(compare=False)

    def __str__(self) -> str:
        return str(self.first + self.offset)


@dataclass
class Draws:
    name: str
    values: Values
    """Shaped (chain, draw, ...), each with the dtype that it came in."""
    dims: dict[str, tuple[str, ...]] = field(default_factory=dict)
    coords: dict[str, Any] = field(default_factory=dict)
    divergences: int = 0
    notes: list[str] = field(default_factory=list)
    log_weight: np.ndarray | None = None
    """Shaped (chain, draw), and not normalised. −inf is a weight of zero."""
    approximate: bool = False
    """True if the source says that these are draws from an approximation, such as ADVI's."""
    exact: dict[str, Sampler] = field(default_factory=dict)
    """For distributions: (rng, (chains, draws)) -> independent draws. `values` then only shows the shapes."""
    margins: frozenset[str] = frozenset()
    """Those of `exact` that are univariate, and so say nothing of how their entries depend on one another."""
