"""A regression family: how its outcome arises from the linear predictor.

Reading, the default prior, prediction and the model checks all take it from here. Neither side samples with it: PyMC's
likelihood is in models/, and the hand-written one in inference/regression/.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from scipy.special import betaln, expit, gammaln, log_expit

from bayes_gallery.data.formulas import intervals
from bayes_gallery.data.formulas.intervals import Bounds
from bayes_gallery.data.formulas.priors import SCALE_DEGREES, Positive, StudentT
from bayes_gallery.data.problem import Values

EMPTY_ROW = 0.001
"""What a count of zero weighs in the prior's measure of size. It hardly matters to such a row how low its rate goes."""
LOGISTIC_SD = np.pi / np.sqrt(3)  # of the noise that lies behind a yes or a no
SIGMA = Positive(StudentT(SCALE_DEGREES, 0.0, 1.0))


@dataclass(frozen=True, kw_only=True)
class Family:
    """Predictors are shaped (row, draw). `own` holds draws of the family's own parameters, and any `trials`."""

    outcome: Literal["number", "binary", "count", "ordinal"]
    mean: Callable[[np.ndarray], np.ndarray]
    """The inverse of the link."""
    log_probability: Callable[[np.ndarray, np.ndarray, Values], np.ndarray]
    """(outcome, predictor, own)"""
    simulate: Callable[[np.random.Generator, np.ndarray, Values], np.ndarray]
    """(rng, mean, own)"""
    bounds: Callable[[Values], Bounds] | None = None
    """For the quantiles of a new outcome. None where only the mean has an interval worth giving."""
    baseline: Callable[[np.ndarray, np.ndarray, np.ndarray], float]
    """(outcome, offset, count) -> the intercept with no predictors, on which the default prior is centred."""
    spread: Callable[[np.ndarray, np.ndarray], float] | None = None
    """(deviation, count) -> the unit that a number is standardised by."""
    is_gaussian: bool = False
    """If so, the default prior on the weights is normal, and otherwise a joint Cauchy."""
    own: Mapping[str, Positive] = field(default_factory=dict)
    """The default priors of its own parameters, in standardised units."""
    group_scale: float = 1.0
    """Of the default prior on a group sd."""
    rises_towards: Callable[[np.ndarray], np.ndarray] = np.zeros_like
    """For each outcome, ±1 if its likelihood keeps rising to a predictor of ±∞, and else 0. It finds separation."""
    importance: Callable[[np.ndarray], np.ndarray] = np.ones_like
    """What each row weighs in the default prior's measure of an effect's size."""


def _median(values: np.ndarray, count: np.ndarray) -> float:
    return float(np.quantile(values, 0.5, weights=count, method="inverted_cdf"))


def _log_odds(event: np.ndarray, count: np.ndarray) -> float:
    return float(np.log((event @ count + 0.5) / ((1 - event) @ count + 0.5)))


def middle_cut(outcome: np.ndarray, count: np.ndarray) -> int:
    """The ordinal level that parts the rows most evenly from those above it."""
    below = np.bincount(outcome.astype(int), count).cumsum()[:-1]
    return int(np.abs(below - count.sum() / 2).argmin())


def level_probabilities(predictor: np.ndarray, cutpoint: np.ndarray) -> np.ndarray:
    """P(y ≤ k) = logistic(cutpoint_k − predictor). The levels lie along a new last axis."""
    return np.asarray(np.diff(expit(cutpoint - predictor[..., None]), prepend=0, append=1))


def _normal(y: np.ndarray, mean: np.ndarray, own: Values) -> np.ndarray:
    return np.asarray(-0.5 * ((y - mean) / own["sigma"]) ** 2 - np.log(own["sigma"] * np.sqrt(2 * np.pi)))


def _student_t(y: np.ndarray, centre: np.ndarray, own: Values) -> np.ndarray:
    width, nu = own["sigma"] * np.sqrt(own["degrees"]), own["degrees"]
    return np.asarray(-(nu + 1) / 2 * np.log1p(((y - centre) / width) ** 2) - np.log(width) - betaln(nu / 2, 0.5))


def _binomial(y: np.ndarray, predictor: np.ndarray, own: Values) -> np.ndarray:
    n = own.get("trials", 1)
    ways = gammaln(n + 1) - gammaln(y + 1) - gammaln(n - y + 1)
    return np.asarray(ways + y * predictor + n * log_expit(-predictor))


def _negative_binomial(y: np.ndarray, predictor: np.ndarray, own: Values) -> np.ndarray:
    shape, odds = own["shape"], predictor - np.log(own["shape"])
    return np.asarray(y * log_expit(odds) + shape * log_expit(-odds) - betaln(shape, y + 1) - np.log(shape + y))


def _ordered(y: np.ndarray, predictor: np.ndarray, own: Values) -> np.ndarray:
    edges = np.pad(own["cutpoint"], ((0, 0), (1, 1)), constant_values=(-np.inf, np.inf)).T
    lower, upper = edges[y[:, 0].astype(int)], edges[y[:, 0].astype(int) + 1]
    return np.asarray(log_expit(upper - predictor) + log_expit(predictor - lower) + np.log(-np.expm1(lower - upper)))


LINEAR = Family(
    outcome="number",
    mean=lambda predictor: predictor,
    log_probability=_normal,
    simulate=lambda rng, mean, own: rng.normal(mean, own["sigma"]),
    bounds=intervals.of_normal,
    baseline=lambda y, _, count: y @ count / count.sum(),
    spread=lambda deviation, count: np.sqrt(deviation**2 @ count / count.sum()),
    is_gaussian=True,
    group_scale=2.5,
    own={"sigma": SIGMA},
)
POISSON = Family(
    outcome="count",
    mean=np.exp,
    log_probability=lambda y, predictor, _: y * predictor - np.exp(predictor) - gammaln(y + 1),
    simulate=lambda rng, mean, _: rng.poisson(mean.clip(max=1e15)),
    bounds=intervals.of_counts,
    baseline=lambda y, offset, count: np.log((y @ count + 0.5) / (np.exp(offset) @ count)),
    rises_towards=lambda y: -(y == 0).astype(float),
    importance=lambda y: np.where(y > 0, 1, EMPTY_ROW),
)
FAMILIES = {
    "linear": LINEAR,
    "logistic": Family(
        outcome="binary",
        mean=expit,
        log_probability=_binomial,
        simulate=lambda rng, mean, own: rng.binomial(np.asarray(own.get("trials", 1), dtype=int), mean),
        baseline=lambda y, _, count: _log_odds(y, count),
        group_scale=LOGISTIC_SD,
        rises_towards=lambda y: 1.0 * (y == 1) - (y == 0),
    ),
    "poisson": POISSON,
    "negative-binomial": replace(
        POISSON,
        log_probability=_negative_binomial,
        simulate=lambda rng, mean, own: POISSON.simulate(rng, rng.gamma(own["shape"], mean / own["shape"]), own),
        own={"shape": Positive(StudentT(np.inf, 1.0, 3.0), in_logs=True)},
    ),
    "student-t": replace(
        LINEAR,
        log_probability=_student_t,
        simulate=lambda rng, centre, own: centre + own["sigma"] * rng.standard_t(own["degrees"], centre.shape),
        bounds=intervals.of_student_t,
        baseline=lambda y, _, count: _median(y, count),
        spread=lambda deviation, count: 1.4826 * _median(np.abs(deviation), count),  # the sd, if they are normal
        is_gaussian=False,
        own={"sigma": SIGMA, "degrees": Positive(StudentT(np.inf, 1.5, 2.0), in_logs=True, floor=1.0)},
    ),
    "ordinal": Family(
        outcome="ordinal",
        mean=lambda predictor: predictor,
        log_probability=_ordered,
        simulate=lambda rng, latent, own: (rng.logistic(latent)[..., None] > own["cutpoint"]).sum(axis=-1),
        baseline=lambda y, _, count: _log_odds(1.0 * (y > middle_cut(y, count)), count),
        own={"gap": Positive(StudentT(SCALE_DEGREES, 0.0, 2.5))},
        group_scale=LOGISTIC_SD,
        rises_towards=lambda y: 1.0 * (y == y.max()) - (y == y.min()),
    ),
}
