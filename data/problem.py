"""What the two sides share: arrays and the prior's constants, and no density code."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from bayes_gallery.data.recipe import Recipe

type Values = dict[str, np.ndarray]
"""Named arrays. Draws are shaped (chain, draw, ...)."""


@dataclass(frozen=True, kw_only=True)
class Problem:
    """A data set, ready to fit. Each topic adds its arrays, named as in its model.

    Two problems are the same analysis if the fields that take part in comparison are equal.
    """

    source: str = field(default="", compare=False)
    """Where the data came from, as a page should name it."""
    credit: str = field(default="", compare=False)
    """Set for bundled data, and empty for a user's."""
    question: str = field(default="", compare=False)
    """What a page asks of this data, where the topic's own question is about another set."""
    featured: bool = field(default=False, compare=False)
    """True for a topic's bundled problem as it comes, of which its page has more to tell."""
    notes: tuple[str, ...] = field(default=(), compare=False)
    """How the data was understood: rows used, the event modelled, baselines."""
    notices: tuple[str, ...] = field(default=(), compare=False)
    """What the user may need to act on."""
    prior: str = ""
    """The prior, in words and in the user's units."""
    dims: dict[str, tuple[str, ...]] = field(default_factory=dict)
    coords: dict[str, Any] = field(default_factory=dict)
    recipe: Recipe = field(default_factory=Recipe)
    options: dict[str, Any] = field(default_factory=dict, compare=False)
    """What is needed beside the recipe to read the same data again, as plain values for JSON."""

    @property
    def digest(self) -> str:
        """Identifies the rows, in any order and from any kind of file; or '', if they are never given again."""
        return ""

    @property
    def work(self) -> float:
        """Roughly the multiplications in one pass of the likelihood. Default run lengths depend on it."""
        return 0.0

    def as_featured(self) -> Self:
        return replace(self, featured=True, question="")

    def in_user_units(self, values: Values) -> Values:
        """The variables to report, from the model's own (standardised) ones."""
        return values

    def from_user_units(self, values: Values) -> Values:
        """The inverse, for a saved fit."""
        return values

    def check_simulable(self) -> None:
        """Raise InputError if data of this shape cannot be simulated."""

    def check_observed(self, observed: Values) -> None:
        """Raise NotApplicableError if these simulated observations would not be fitted under this prior."""

    def with_observed(self, observed: Values) -> Self:
        """The same prior and inputs with other observations, keyed by the model's observed variables."""
        changes: dict[str, Any] = {name: np.asarray(value, dtype=float) for name, value in observed.items()}
        return replace(self, **changes)
