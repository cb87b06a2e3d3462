"""Say where a prior, the default or the user's, has moved an estimate by more than its standard error."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from bayes_gallery.agreement.quantities import labels_of
from bayes_gallery.data.errors import NotApplicableError
from bayes_gallery.data.problem import Values
from bayes_gallery.data.problems.regression import Regression
from bayes_gallery.data.wording import joined
from bayes_gallery.inference.approximations.laplace import Laplace
from bayes_gallery.inference.regression.linear import weighted_columns
from bayes_gallery.inference.regression.priors import Prior, log_priors
from bayes_gallery.report import model_checks
from bayes_gallery.report.estimates import digits

ALL_BUT_FLAT = 1e-10  # a precision that keeps a separated estimate finite, with a vast standard error
LEVEL = 0.3  # where the log prior has a smaller sd over the draws, it moves nothing by half a standard error


def _coef(problem: Any, weight: np.ndarray) -> np.ndarray:
    """Shaped (row, coefficient), from weights shaped (row, direction)."""
    return np.asarray(problem.in_user_units({"weight": weight[None]})["coef"].reshape(len(weight), -1))


def _notice(
    problem: Any, estimate: np.ndarray, alone: np.ndarray, scale: np.ndarray, mode: np.ndarray
) -> Iterator[str]:
    """`alone` is the maximum likelihood, and scale @ scale.T its covariance.

    A skewed likelihood parts the mean from its peak with no help from the prior, so the mode must have moved as well.
    """
    ours, theirs, peak = _coef(problem, np.array([estimate, alone, mode]))
    error = np.linalg.norm(_coef(problem, scale.T) - _coef(problem, np.zeros((1, len(scale)))), axis=0).clip(1e-300)
    shift = np.abs(ours - theirs) / error
    moved = np.flatnonzero((shift > 1) & ((peak - theirs) * np.sign(ours - theirs) > error))
    shape = [len(problem.coords[axis]) for axis in problem.dims["coef"]]
    names = labels_of("coef", shape, problem.dims, problem.coords)
    changes = [
        f"{names[j]} by {shift[j]:.1f} standard errors (to {digits(ours[j], error[j] / 10)} from"
        f" {digits(theirs[j], error[j] / 10)} ± {error[j]:.2g})"
        for j in moved[np.argsort(-shift[moved])]
    ]
    if changes:
        yield f"From what the data alone gives, the prior moves {joined(changes, 4)}."


def _is_level(prior: Prior, values: Values) -> bool:
    draws = np.ascontiguousarray(model_checks.some_draws({"weight": values["weight"]}, 200)["weight"])
    return not prior.precision.any() or (len(draws) >= 20 and log_priors(draws, prior).std() < LEVEL)


def on_weights(peak_of: Callable[[Any], Laplace], prior: Prior, problem: Any, values: Values) -> Iterator[str]:
    """For a model whose posterior `peak_of` climbs by Newton's method."""
    if "weight" not in values or "coef" not in problem.dims or _is_level(prior, values):
        return
    try:
        mode = peak_of(problem).mode
        alone = peak_of(replace(problem, pools=(), prior_precision=np.full(mode.size, ALL_BUT_FLAT)))
    except NotApplicableError:
        return
    yield from _notice(problem, values["weight"].mean(axis=(0, 1)), alone.mode, alone.scale, mode)


def on_linear(problem: Regression, values: Values) -> Iterator[str]:
    """Against least squares. A prior that fights the data also swells sigma, so its errors are its own."""
    if values["weight"].size == len(problem.terms) or _is_level(
        Prior.of(problem.prior_mean, problem.prior_precision, ()), values
    ):
        return
    gram = (weighted := weighted_columns(problem)) @ problem.design
    fit, _, rank, _ = np.linalg.lstsq(gram, weighted @ problem.outcome)
    if (spare := problem.count.sum() - rank) > 0:
        variance = max((problem.outcome - problem.design @ fit) ** 2 @ problem.count / spare, 1e-20)
        scale = np.linalg.inv(np.linalg.cholesky(gram / variance + ALL_BUT_FLAT * np.eye(len(gram)))).T
        estimate = values["weight"].mean(axis=(0, 1))
        yield from _notice(problem, estimate, fit, scale, estimate)
