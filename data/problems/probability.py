"""The problem records of the four small examples that introduce probability."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayes_gallery.data.errors import InputError, whole_number
from bayes_gallery.data.problem import Problem, Values
from bayes_gallery.data.wording import listing

FRUITS = ("apple", "orange")
MOST_BARRELS = 10
MOST_FRUIT = 1_000


@dataclass(frozen=True, kw_only=True)
class Barrels(Problem):
    """A barrel is chosen at random, and then a fruit from it. Only the fruit is seen."""

    counts: np.ndarray
    """(barrel, fruit)"""
    fruit: int

    def in_user_units(self, values: Values) -> Values:
        """A drawn barrel as a 1 among 0s, so that the mean of the draws is each barrel's probability."""
        if "barrel" not in values:
            return values
        return {"chosen": np.eye(len(self.counts))[values["barrel"]]}


@dataclass(frozen=True, kw_only=True)
class Distribution(Problem):
    outcomes: np.ndarray
    probabilities: np.ndarray


@dataclass(frozen=True, kw_only=True)
class Heights(Problem):
    """heights ~ Normal(mean, sd), and mean ~ Normal(prior_mean, prior_sd)."""

    heights: np.ndarray
    sd: float
    prior_mean: float
    prior_sd: float


@dataclass(frozen=True, kw_only=True)
class Tally(Problem):
    """Trials with and without some event, whose chance is uniform between 0 and 1."""

    successes: int
    failures: int


def read_barrels(barrels: Any, fruit: Any) -> Barrels:
    try:
        rows = barrels
        if isinstance(barrels, str):
            rows = [[int(count) for count in row.split(",")] for row in barrels.split(";")]
        pairs = [(apples, oranges) for apples, oranges in rows]
    except TypeError, ValueError:
        raise InputError(f"barrels must be each one's apples and oranges, as in '20,4; 4,8', not {barrels!r}") from None
    whole_number("the number of barrels", len(pairs), 2, MOST_BARRELS)
    counts = np.array([[whole_number("each count of fruit", count, 1, MOST_FRUIT) for count in pair] for pair in pairs])
    if not isinstance(fruit, str) or fruit not in FRUITS:
        raise InputError(f"fruit must be one of {listing(FRUITS)}, not {fruit!r}")
    contents = "; ".join(f"{apples} and {oranges} in barrel {k + 1}" for k, (apples, oranges) in enumerate(counts))
    return Barrels(
        counts=counts,
        fruit=FRUITS.index(fruit),
        question=f"An {fruit} is drawn. Which barrel did it come from?",
        notes=(f"Apples and oranges: {contents}.",),
        prior="Every barrel is as likely to be chosen.",
        dims={"chosen": ("barrel",)},
        coords={"barrel": np.arange(1, len(counts) + 1)},
    )


def four_points() -> Distribution:
    return Distribution(
        outcomes=np.arange(1, 5), probabilities=np.array([0.3, 0.2, 0.1, 0.4]), question="On a four-point distribution"
    )


def six_heights() -> Heights:
    heights = np.array([1.76, 1.73, 1.79, 1.81, 1.85, 1.80])
    return Heights(heights=heights, sd=0.15, prior_mean=1.7, prior_sd=0.1, question="On the mean of six heights")


def tally(successes: int = 2, failures: int = 3) -> Tally:
    question = f"On the chance of an event, after {successes} trials with it and {failures} without"
    return Tally(successes=successes, failures=failures, question=question)
