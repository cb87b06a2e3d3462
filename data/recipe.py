"""All that `predict` needs to read new data as the fitted data was read. It is saved with a fit, as JSON."""

from collections.abc import Sequence
from typing import Any, TypedDict


class GroupRecipe(TypedDict):
    """Of one group term."""

    terms: list[str]
    levels: list[list[str]]
    """For each grouping column, each group's level."""
    categories: dict[str, list[Any]]
    transforms: dict[str, Any]


class FormulaRecipe(TypedDict, total=False):
    formula: str
    dot: list[str]
    """The columns that '.' stood for."""
    levels: dict[str, list[Any]]
    """Of each column of words."""
    categories: dict[str, list[Any]]
    """Of each categorical factor."""
    transforms: dict[str, Any]
    """The centres, scales and knots that each call learnt."""
    outcome: str
    exposure: str | None
    trials: str
    weights: str
    event: str
    """The value of a yes-or-no outcome that counts as yes."""
    groups: list[GroupRecipe]
    outcome_levels: list[str]
    """Of an ordinal outcome, lowest first."""
    formula_rule: int
    """1 if it is read as release 0.1 read it."""
    refit: str
    """Why such a formula cannot predict."""


class WordsRecipe(TypedDict, total=False):
    text: str | None
    """The column that held the documents."""
    word_rule: int
    alpha: float
    words: list[str]
    totals: list[list[float]]
    """Each class's count of each word."""
    sizes: list[int]
    """Each class's count of documents."""
    smoothing: float


class CurveRecipe(TypedDict, total=False):
    x: str
    y: str
    span: Sequence[float]
    terms: int


class Recipe(FormulaRecipe, WordsRecipe, CurveRecipe, total=False):
    """Each topic fills in the keys that it needs."""

    written: dict[str, Any]
    """How the fitted table wrote its numbers, dates and names."""
    columns: list[str]
    label: str
    classes: list[str]
    used: list[int]
    """The columns of a classifier's matrix that vary."""
    spread: list[float]
    """Their sds."""
