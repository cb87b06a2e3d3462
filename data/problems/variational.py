"""The problem records of the variational examples."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit

from bayes_gallery.data.bundled import CREDITS, path_of
from bayes_gallery.data.errors import whole_number
from bayes_gallery.data.problem import Problem
from bayes_gallery.data.problems.points import Points, read_points
from bayes_gallery.data.problems.regression import Regression
from bayes_gallery.data.problems.regression_reader import read_regression

STEPS = (40_000, 2_000_000)
LEAST_BATCH = 8
PRIOR_SD = 10.0  # in log odds
SIMULATED_COEF = (0.0, -0.009, 0.46)  # near those of the real wells
HELD_OUT = 5  # one image in so many


@dataclass(frozen=True, kw_only=True)
class Batched(Regression):
    """A logistic regression that is read a few rows at a time."""

    batch: int
    steps: int

    def first(self, rows: int) -> Self:
        parts: dict[str, Any] = {
            name: getattr(self, name)[:rows] for name in ("design", "outcome", "offset", "observed")
        }
        return replace(self, **parts)


@dataclass(frozen=True, kw_only=True)
class Growing(Problem):
    """The first few rows of a large data set, then more, and then all."""

    whole: Batched
    sizes: tuple[int, ...]
    accuracy: float
    """How far the log posterior may be below its peak, in nats a row."""


@dataclass(frozen=True, kw_only=True)
class Gaussian(Problem):
    mean: np.ndarray
    covariance: np.ndarray


@dataclass(frozen=True, kw_only=True)
class ConjugatePoints(Points):
    """Points under the textbook's conjugate prior, in place of `constants`, which only guides the starts.

    weight ~ Dirichlet(concentration); precision ~ Wishart(degrees, scatter⁻¹);
    mean | precision ~ Normal(0, (strength · precision)⁻¹).
    """

    concentration: float
    degrees: int
    scatter: np.ndarray
    strength: float


@dataclass(frozen=True, kw_only=True)
class Images(Problem):
    """Black and white images, shaped (image, pixel), and the shape of the autoencoder that is to learn them."""

    training: np.ndarray
    held_out: np.ndarray
    labels: np.ndarray
    """Of the held-out images. They are for the page, and no method sees them."""
    hidden: int = 32
    latent: int = 2
    epochs: int = 150


def wells(batch: Any, steps: Any) -> Batched:
    """The columns are scaled but not centred, which leaves the correlations that mean field cannot express."""
    problem = read_regression("logistic", "wells", "switch ~ distance + arsenic")
    columns = np.column_stack([np.ones(problem.outcome.size), problem.rows[problem.terms[1:]]])
    size, sd = np.sqrt((columns**2).mean(axis=0)), PRIOR_SD
    changes = {
        "design": columns / size,
        "to_coef": np.diag(1 / size),
        "pools": (),
        "prior_mean": np.zeros(size.size),
        "prior_precision": np.full(size.size, sd**-2),
        "prior": "; ".join(f"{term} ~ Normal(0, sd {sd / s:.3g})" for term, s in zip(problem.terms, size, strict=True))
        + ".",
    }
    return Batched(
        **vars(problem) | changes,
        batch=whole_number("batch", batch, LEAST_BATCH, problem.outcome.size),
        steps=whole_number("steps", steps, *STEPS),
    )


def more_wells(real: Batched, sizes: tuple[int, ...] = (10**3, 10**4, 10**5, 10**6)) -> Growing:
    """Families drawn again and again from the real ones, each with a simulated decision."""
    rng = np.random.default_rng(0)
    design = real.design[rng.integers(len(real.design), size=sizes[-1])]
    outcome = (rng.random(sizes[-1]) < expit(design @ np.linalg.solve(real.to_coef, SIMULATED_COEF))).astype(float)
    whole = replace(real, design=design, outcome=outcome, observed=outcome, offset=np.zeros(sizes[-1]))
    return Growing(whole=whole, sizes=sizes, accuracy=1e-4, question=f"On up to {sizes[-1]:,} simulated families")


def correlated_gaussian(correlation: float = 0.9) -> Gaussian:
    question = f"On a Gaussian with a correlation of {correlation:g}"
    return Gaussian(mean=np.zeros(2), covariance=np.array([[1, correlation], [correlation, 1]]), question=question)


def faithful() -> Points:
    return replace(read_points("faithful", None, 2), question="On Old Faithful")


def overfitted_faithful(components: int = 6) -> ConjugatePoints:
    """Too many components, under a prior that expects each to be wide and most to have little weight."""
    problem = replace(
        read_points("faithful", None, components),
        prior="weight ~ Dirichlet(0.01); each component is about as wide as the data, and as near to its mean.",
        question=f"On Old Faithful, with {components} components",
    )
    return ConjugatePoints(**vars(problem), concentration=0.01, degrees=4, scatter=np.eye(2), strength=1.0)


def digits() -> Images:
    """A pixel is black if at least half of it is inked."""
    frame = pd.read_csv(path_of("digits"))
    images, held_out = (frame.filter(like="pixel").to_numpy() >= 8).astype(float), frame.index % HELD_OUT == 0
    return Images(
        training=images[~held_out],
        held_out=images[held_out],
        labels=frame["digit"].to_numpy()[held_out],
        credit=CREDITS["digits"],
        question="On handwritten digits",
    )
