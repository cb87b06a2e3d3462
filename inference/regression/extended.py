"""Regression without groups, in a family that has parameters of its own. A position is the weights and their logs."""

from dataclasses import replace

import numpy as np

from bayes_gallery.data.errors import NotApplicableError
from bayes_gallery.data.problems.regression import Regression
from bayes_gallery.inference.approximations.laplace import Laplace, laplace
from bayes_gallery.inference.compiled import kernel
from bayes_gallery.inference.kernels.tiles import sum_for_each
from bayes_gallery.inference.kernels.vectors import add_scaled
from bayes_gallery.inference.multilevel import density
from bayes_gallery.inference.multilevel.covariance import Precisions, blank_precisions
from bayes_gallery.inference.multilevel.density import Model, log_joint, predictor_at, row_derivatives
from bayes_gallery.inference.regression.own import Own, first_guess, log_prior_of_log
from bayes_gallery.inference.regression.priors import log_priors, with_curvature
from bayes_gallery.inference.samplers.fallback import nuts_or_slice
from bayes_gallery.inference.samplers.independence import fit_proposal, independence
from bayes_gallery.inference.samplers.squeeze import Density
from bayes_gallery.inference.sampling import Estimate, Sampling
from bayes_gallery.inference.target import Target

NEGLIGIBLE = 7.0  # nats of evidence behind the best peak
TRIES, MOST_ROWS = 60, 400  # in the search for a start that ignores outliers


@kernel
def log_density(position: np.ndarray, data: tuple[Model, Precisions]) -> tuple[float, np.ndarray]:
    weights = data[0].prior.mean.size
    return log_joint(position[:weights], position[weights:], data[1], data[0], True)


@kernel
def _second_derivatives(position: np.ndarray, data: tuple[Model, Precisions]) -> tuple[np.ndarray, np.ndarray]:
    """Each row's information; and minus the Hessian's rows for the family's own parameters, by differences."""
    model, weights = data[0], data[0].prior.mean.size
    rows = np.zeros((position.size - weights, position.size))
    for j in range(len(rows)):
        for nudge in (-1e-4, 1e-4):
            moved = position.copy()
            moved[weights + j] += nudge
            add_scaled(rows[j], -0.5 / nudge, log_density(moved, data)[1])
    return row_derivatives(predictor_at(position[:weights], model), position[weights:], model)[1], rows


def curvature(position: np.ndarray, data: tuple[Model, Precisions]) -> np.ndarray:
    """Minus the Hessian: Xᵀ diag(information) X with the prior's, and differences of the gradient for the rest.

    These posteriors are not concave everywhere. A direction that curves upwards is turned over, so a step still climbs.
    """
    (information, rows), columns = _second_derivatives(position, data), data[0].design.columns
    total, weights = np.empty((position.size, position.size)), len(columns)
    total[:weights, :weights] = with_curvature((columns * information) @ columns.T, position[:weights], data[0].prior)
    total[weights:], total[:, weights:] = rows, rows.T
    values, vectors = np.linalg.eigh(total)
    return total if values[0] > 0 else np.asarray(vectors * np.abs(values).clip(1e-8) @ vectors.T)


def robust_starts(problem: Regression) -> list[np.ndarray]:
    """Least squares; and least median of squares, from fits to a few rows each (Rousseeuw, 1984)."""
    rng, (rows, weights) = np.random.default_rng(0), problem.design.shape
    some = np.arange(rows) if rows <= MOST_ROWS else rng.choice(rows, MOST_ROWS, replace=False)
    x, y = problem.design[some], problem.outcome[some]
    chosen = rng.integers(some.size, size=(TRIES if weights <= 30 else 1, weights + 1))
    few = x[chosen].swapaxes(1, 2)
    fits = np.linalg.solve(few @ x[chosen] + 1e-6 * np.eye(weights), few @ y[chosen, None])[..., 0]
    whole = np.linalg.lstsq(problem.design.T @ problem.design, problem.outcome @ problem.design)[0]
    fits = np.vstack([whole, np.zeros(weights), fits])
    spreads = np.quantile(np.abs(y - fits @ x.T), min(0.5 + (weights + 1) / (2 * some.size), 1), axis=1).clip(1e-5)
    best = 1 + spreads[1:].argmin()
    return [np.append(fits[0], [np.log(1.5 * spreads[0]), 2.0]), np.append(fits[best], [np.log(spreads[best]), -1.0])]


def peaks_of(problem: Regression) -> list[Laplace]:
    """The distinct peaks that matter, best first. Only a Student-t can have several: outliers may be trusted or not."""
    model = Model.of(problem)
    data, peaks = (model, blank_precisions(model.groupings)), list[Laplace]()
    usual = np.append(problem.prior_mean * (np.abs(problem.prior_mean) < 50), first_guess(problem))
    for start in robust_starts(problem) if "degrees" in problem.own else [usual]:
        try:
            peak = laplace(lambda x: log_density(x, data), lambda x: curvature(x, data), start)
        except NotApplicableError:
            continue
        if all(np.linalg.norm(np.linalg.solve(each.scale, peak.mode - each.mode)) > 0.1 for each in peaks):
            peaks.append(peak)
    if not peaks:
        raise NotApplicableError(
            "the density has no peak for Newton's method to find; the terms may fit most rows exactly"
        )
    peaks.sort(key=lambda peak: -peak.log_evidence)
    return [peak for peak in peaks if peak.log_evidence > peaks[0].log_evidence - NEGLIGIBLE]


@kernel
def _log_priors_of_own(logs: np.ndarray, own: Own) -> np.ndarray:
    totals = np.zeros(len(logs))
    for draw in range(len(logs)):
        for j in range(logs.shape[1]):
            totals[draw] += log_prior_of_log(logs[draw, j], own.priors[j])[0]
    return totals


def log_densities(positions: np.ndarray, model: Model) -> np.ndarray:
    weight, logs = map(np.ascontiguousarray, np.split(positions, [model.prior.mean.size], axis=1))
    with np.errstate(over="ignore", invalid="ignore"):
        own = model.own.floor + np.exp(logs) @ model.own.matrix.T
    rows = model.outcome, model.counts, model.design.columns, model.offset
    likelihood = sum_for_each(model.log_likelihood, *rows, weight, own)
    return np.asarray(likelihood + log_priors(weight, model.prior) + _log_priors_of_own(logs, model.own))


def target_at(problem: Regression, peak: Laplace) -> Target:
    model = Model.of(problem)
    data = model, blank_precisions(model.groupings)
    return Target(log_density, data, peak.mode, peak.scale, density.unpacker(problem), fitted=True)


def target(problem: Regression) -> Target:
    return target_at(problem, peaks_of(problem)[0])


def approximate(problem: Regression, sampling: Sampling) -> Estimate:
    peak = peaks_of(problem)[0]
    values = density.unpacker(problem)(peak.draw(sampling))
    return Estimate(values, details={"mode": peak.mode, "covariance": peak.covariance})


def sample(problem: Regression, sampling: Sampling) -> Estimate:
    """Independence Metropolis from the Laplace fit if a pilot shows that it will mix; else NUTS, whitened by it.

    Rival peaks share out the chains, so that R-hat shows whether they pass between them.
    """
    peaks = peaks_of(problem)
    whole = target_at(problem, peaks[0])
    exact = Density(lambda x: log_densities(x, whole.data[0]), block=int(np.clip(2**26 // problem.work, 128, 2_048)))
    if len(peaks) == 1 and (proposal := fit_proposal(exact, peaks[0].mode, peaks[0].scale, sampling)):
        stats = independence(exact, proposal, sampling)
        return Estimate(whole.unpack(stats.pop("position")), stats, remark="Independence Metropolis was used.")
    runs = []
    for at, peak in enumerate(peaks[: len(sampling.rngs)]):
        near = replace(whole, centre=peak.mode, scale=peak.scale, unpack=lambda x: {"position": x}, fitted=False)
        runs.append(nuts_or_slice(near, replace(sampling, rngs=sampling.rngs[at :: len(peaks)])))
    stats = {name: np.concatenate([run.stats[name] for run in runs]) for name in runs[0].stats}
    remark = runs[0].remark or "The posterior is far from Gaussian, so NUTS was used."
    return Estimate(whole.unpack(np.concatenate([run.values["position"] for run in runs])), stats, remark=remark)
