"""A family's own parameters, such as a shape or the gaps between cutpoints. They are sampled as logs."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
from scipy.special import logit

from bayes_gallery.data.formulas.priors import Positive
from bayes_gallery.data.problem import Values
from bayes_gallery.data.problems.regression import Regression
from bayes_gallery.inference.compiled import in_place_kernel, kernel


def as_rows(priors: Iterable[Positive]) -> np.ndarray:
    return np.array([[*each.prior, each.in_logs] for each in priors], dtype=float).reshape(-1, 4)


@in_place_kernel
def log_prior_of_log(log: float, prior: np.ndarray) -> tuple[float, float]:
    """log p of log x, and its derivative, where x or else log x is Student-t. The first case has the Jacobian x."""
    degrees, centre, scale, in_logs = prior[0], prior[1], prior[2], prior[3]
    x, stretch, jacobian = (log, 1.0, 0.0) if in_logs else (np.exp(log), np.exp(log), 1.0)
    u = (x - centre) / scale
    if degrees == np.inf:
        return jacobian * log - u * u / 2, jacobian - u * stretch / scale
    value, pull = -(degrees + 1) / 2 * np.log1p(u * u / degrees), u * (degrees + 1) / (degrees + u * u)
    return jacobian * log + value, jacobian - pull * stretch / scale


class Own(NamedTuple):
    """The likelihood takes floor + matrix @ exp(logs). The matrix adds gaps up into cuts, and is otherwise I."""

    priors: np.ndarray
    floor: np.ndarray
    matrix: np.ndarray

    @classmethod
    def of(cls, problem: Regression) -> Self:
        priors = list(problem.own.values())
        if (cuts := problem.to_cuts) is not None:
            return cls(as_rows(priors * cuts.shape[1]), np.zeros(len(cuts)), np.ascontiguousarray(cuts))
        return cls(as_rows(priors), np.array([each.floor for each in priors], dtype=float), np.eye(len(priors)))


@kernel
def from_logs(logs: np.ndarray, own: Own) -> np.ndarray:
    values = own.floor.copy()
    for j in range(logs.size):
        excess = np.exp(logs[j])
        for i in range(values.size):
            values[i] += own.matrix[i, j] * excess
    return values


@in_place_kernel
def log_prior_of_own(logs: np.ndarray, own: Own, slope: np.ndarray, gradient: np.ndarray) -> float:
    """log p of the logs. `gradient` gets the posterior's, given the likelihood's `slope` in the values."""
    total = 0.0
    for j in range(logs.size):
        logp, gradient[j] = log_prior_of_log(logs[j], own.priors[j])
        total, excess = total + logp, np.exp(logs[j])
        for i in range(slope.size):
            gradient[j] += slope[i] * own.matrix[i, j] * excess
    return total


def named(problem: Regression, logs: np.ndarray) -> Values:
    if "gap" in problem.own:
        return {"gap": np.exp(logs)}
    return {name: prior.floor + np.exp(logs[..., j]) for j, (name, prior) in enumerate(problem.own.items())}


def logs_in(problem: Regression, values: Values) -> np.ndarray:
    leading = values["weight"].shape[:-1]
    logs = [np.log(values[name] - prior.floor).reshape(*leading, -1) for name, prior in problem.own.items()]
    return np.concatenate([np.empty((*leading, 0)), *logs], axis=-1)


def first_guess(problem: Regression) -> np.ndarray:
    """Of the logs: the gaps that the levels' shares imply, and otherwise 0."""
    if problem.to_cuts is None:
        return np.zeros(len(problem.own))
    totals = np.bincount(problem.outcome.astype(int), problem.count, len(problem.to_cuts) + 1) + 0.5
    return np.asarray(np.log(np.diff(logit(totals.cumsum()[:-1] / totals.sum()))))
