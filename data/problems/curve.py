"""The problem record of curve fitting, and its reader."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.polynomial.legendre import legvander

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.formulas import design
from bayes_gallery.data.problem import Problem, Values
from bayes_gallery.data.readers import dates, observations
from bayes_gallery.data.readers.features import complete_features
from bayes_gallery.data.readers.new_rows import how_written, read_new
from bayes_gallery.data.readers.tables import Reading
from bayes_gallery.data.wording import plural

MOST_DEGREE = 30
MOST_ROWS = 1_000_000
LEAST_ROWS = 4


def features(x: np.ndarray, span: Any, degree: int) -> np.ndarray:
    """The Legendre polynomials P₀ to P_degree of x, once `span` is mapped onto [−1, 1]. Shaped (row, term).

    They make the same curves as 1, x, x², …, but are nearly orthogonal. Powers of a raw year are so nearly parallel
    that by degree 16 no digit of the fit would be right.
    """
    low, high = span
    return legvander(2 * ((x - low) / (high - low)) - 1, degree)


@dataclass(frozen=True, kw_only=True)
class Curve(Problem):
    """outcome ~ Normal(design @ weight, sigma²), under the conjugate prior

    weight | sigma ~ Normal(0, sigma² / penalty),  1 / sigma² ~ Gamma(noise_shape, noise_rate).
    """

    x: np.ndarray
    outcome: np.ndarray
    """Standardised."""
    centre: float
    spread: float
    span: tuple[float, float]
    noise_shape: float = 0.5
    noise_rate: float
    degree: int = 1
    penalty: float = 1.0
    test: np.ndarray | None = None
    """The x and y of a separate test set, as two rows, in the user's units."""

    @property
    def design(self) -> np.ndarray:
        return features(self.x, self.span, self.degree)

    @property
    def observed(self) -> np.ndarray:
        return np.asarray(self.centre + self.spread * self.outcome)

    @property
    def work(self) -> float:
        return float(self.x.size * (self.degree + 1))

    def in_user_units(self, values: Values) -> Values:
        if "weight" not in values:  # a smoother works in the user's units throughout
            return values
        coef = self.spread * values["weight"]
        coef[..., 0] += self.centre
        return {"coef": coef, "sigma": self.spread * values["sigma"]}

    def with_model(self, degree: int, penalty: float) -> Self:
        prior = (
            f"About the mean of {self.recipe['y']}, each Legendre coefficient is Normal(0, sd sigma / √{penalty:.3g});"
            f" 1/sigma² ~ Gamma({self.noise_shape:g}, rate {self.noise_rate * self.spread**2:.3g})."
        )
        terms = [f"P{k}" for k in range(degree + 1)]
        return replace(self, degree=degree, penalty=penalty, prior=prior, coords={"term": terms})

    def for_testing(self, sparse: bool = False) -> tuple[Self, np.ndarray]:
        """A training problem and its test set: the user's own, or else every third row in order of x.

        If `sparse`, four rows in five are held out.
        """
        if self.test is not None:
            return self, self.test
        rank = self.x.argsort(kind="stable").argsort()
        held = (rank % 5 > 0 if sparse else rank % 3 == 1) & (rank < rank.max())  # both ends stay in training
        return replace(self, x=self.x[~held], outcome=self.outcome[~held]), np.stack([self.x, self.observed])[:, held]


def read_curve(data: Any, formula: Any, test: Any = None, reading: Reading | None = None) -> Curve:
    table, formula = design.table_and_formula(data, formula, reading)
    factors = [*formula.predictors.factors, *formula.outcome.factors]
    if [len(term) for term in formula.predictors.terms] != [0, 1] or not all(each.is_column for each in factors):
        raise InputError(
            f"the formula {formula.text!r} must be one column against another, as in 'y ~ x'; degree does the rest"
        )
    names = [factor.label for factor in factors]
    frame = complete_features(table, names)
    if not LEAST_ROWS <= len(frame) <= MOST_ROWS:
        raise InputError(f"{table.name} has {plural(len(frame), 'row')}; a curve needs {LEAST_ROWS} to {MOST_ROWS:,}")
    x, y = np.ascontiguousarray(frame.to_numpy().T)
    span, outcome, held = (float(x.min()), float(x.max())), (y - y.mean()) / y.std(), None
    if test is not None:
        other = read_new(test, names, Reading(table.reading.decimal, fitted=how_written(table, names)))
        observations.drop_annotations(other)
        held = observations.complete_rows(other, {name: dates.measurements(other, name) for name in names}).to_numpy().T
        table.notes.append(f"Kept {plural(held.shape[1], 'row')} of {other.name} for testing.")
        table.notices += [f"In the test data: {notice}" for notice in other.notices]

    # The noise's prior is worth one row, with the scatter about a flexible fit. It is the same for every degree, so
    # that their evidences can be compared.
    flexible = features(x, span, min(16, np.unique(x).size // 2))
    residual = outcome - flexible @ np.linalg.lstsq(flexible, outcome)[0]
    return Curve(
        x=x,
        outcome=outcome,
        centre=float(y.mean()),
        spread=float(y.std()),
        span=span,
        noise_rate=0.5 * max(float(residual @ residual) / (x.size - flexible.shape[1]), 1e-20),
        test=held,
        source=table.name,
        credit=table.credit,
        question=f"What curve does {names[1]} follow against {names[0]}?",
        notes=tuple(table.notes),
        notices=tuple(table.notices),
        dims={"coef": ("term",), "known_x": ("example",), "known_y": ("example",)},
        recipe={"x": names[0], "y": names[1], "span": span, "written": how_written(table, names[:1])},
    )
