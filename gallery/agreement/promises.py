"""What a method can promise short of exact draws, and how each promise is checked against PyMC's own graph."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import minimize

from bayes_gallery.agreement.case import Case
from bayes_gallery.agreement.densities import Density
from bayes_gallery.agreement.verdict import Verdict, matches
from bayes_gallery.data.problem import Values
from bayes_gallery.study import Fit
from bayes_gallery.topic import Promise

NATS = 1e-4  # how far an objective may fall short; one posterior sd from a peak costs 0.5
SDS = 1e-3  # how far the parameters of two solutions of one approximation may differ
NO_PEAK = Verdict("inconclusive", "SciPy's optimiser found no peak to compare with.")


def reproduces(what: str, ours: Any, theirs: Any, source: str, allowed: Any) -> Verdict:
    """`matches`, for a method that computes its answer directly, and so has no iteration to blame."""
    verdict = matches(what, ours, theirs, source, allowed)
    return verdict if verdict else replace(verdict, advice="Check its formula, its constants and the data it uses.")


def climb(density: Density, start: np.ndarray, scale: np.ndarray) -> tuple[np.ndarray, bool]:
    """SciPy's optimiser, in coordinates whitened by `scale`. Returns where it stopped, and whether that is a peak."""
    origin = density(start)[0]

    def loss(z: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = density(start + scale @ z)
        return (origin - value, -gradient @ scale) if np.isfinite(value) else (1e100, np.zeros_like(z))

    options = {"gtol": 1e-7, "ftol": 0.0, "maxiter": 2_000, "maxcor": 30}
    with np.errstate(all="ignore"):
        found = minimize(loss, np.zeros(start.size), jac=True, method="L-BFGS-B", options=options)
    return start + scale @ found.x, bool(np.abs(found.jac).max() < 1e-2 and found.fun < 1e100)


def at_a_peak(
    what: str, density: Density, ours: np.ndarray, scale: np.ndarray, claims: Sequence[float], seed: int
) -> Verdict:
    """Each claimed value is the height of the peak that SciPy climbs to, from a start a little way from ours."""
    nudge = 0.05 * np.random.default_rng(seed).standard_normal(ours.size)
    peak, is_peak = climb(density, ours + scale @ nudge, scale)
    if not is_peak:
        return NO_PEAK
    return matches(what, claims, density(peak)[0], "the peak that SciPy climbs to from a disturbed start", 10 * NATS)


def _spread(points: np.ndarray) -> np.ndarray:
    covariance = np.atleast_2d(np.cov(points.T))
    return np.linalg.cholesky(covariance + 1e-9 * np.diag(np.diag(covariance)))


def optimum(objective: Callable[[Any, Values], Any] | None = None) -> Promise:
    """It reaches what an independent optimiser reaches on PyMC's graph, starting from PyMC's draws.

    The objective is the given log likelihood; or, with none, the log posterior of the topic's target.
    """

    def judge(fit: Fit, case: Case) -> Verdict:
        reference, points = case.reference, case.positions
        density = reference.log_likelihood if objective else reference.log_density
        climbs = [climb(density, start, _spread(points)) for start in points[:: len(points) // 2][:2]]
        peaks = [position for position, is_peak in climbs if is_peak]
        if not peaks:
            return NO_PEAK
        best = max(peaks, key=lambda position: density(position)[0])
        if objective:
            found = reference.values(best[None, None])
            ours, theirs = (objective(case.problem, values).item() for values in (fit.estimate.values, found))
        else:
            ours, theirs = density(fit.estimate.values["weight"][0, 0])[0], density(best)[0]
        what = "log likelihood" if objective else "log posterior"
        if ours >= theirs - NATS - 1e-12 * abs(theirs):
            return Verdict(
                "agree", f"It reaches the {what} that SciPy finds on PyMC's graph (gap {ours - theirs:+.1g})."
            )
        reason = f"Its {what} is {theirs - ours:.3g} below what SciPy finds on PyMC's graph."
        if (
            fit.origin.comparison.labels
            and _has_levelled(fit)
            and _distance(fit, case, reference.values(best[None, None])) > 2
        ):
            return Verdict(
                "inconclusive", f"{reason} It settled on another, lower peak.", advice="Try fewer components."
            )
        return Verdict("disagree", reason, advice="Check the update equations, and that they ran to convergence.")

    return Promise("optimum", judge)


def _has_levelled(fit: Fit) -> bool:
    path = fit.estimate.details["objective"]
    return bool(path.size > 1 and abs(path[-1] - path[-2]) < NATS)


def _distance(fit: Fit, case: Case, other: Values) -> float:
    """The largest difference between two points, in posterior sds."""
    ours, theirs, draws = case.quantities(fit.estimate.values, other, case.reference_draws)
    return float(np.max(np.abs(ours.draws - theirs.draws)[:, 0, 0] / draws.draws.std(axis=(1, 2))))


def distance_from_posterior(verdict: Verdict, fit: Fit, case: Case) -> Verdict:
    """Add how far an approximation lies from the posterior. That is information, and no part of its promise."""
    ours, theirs = case.quantities(fit.estimate.values, case.reference_draws)
    usable = np.isfinite(ours.draws).all(axis=(1, 2)) & np.array([name != "log likelihood" for name in ours.names])
    ours, theirs = ours.select(usable), theirs.select(usable)
    sd = theirs.draws.std(axis=(1, 2))
    shift, ratio = (
        (ours.draws.mean(axis=(1, 2)) - theirs.draws.mean(axis=(1, 2))) / sd,
        ours.draws.std(axis=(1, 2)) / sd,
    )
    at = int(np.abs(shift).argmax())
    widths = " to ".join(dict.fromkeys(f"{extreme:.2f}" for extreme in (ratio.min(), ratio.max())))
    distance = (
        f"Its means are up to {abs(shift[at]):.2f} sd from the posterior's ({ours.names[at]}), and its sds are {widths}"
        " times theirs."
    )
    return replace(verdict, reason=f"{verdict.reason} {distance}")


def laplace(in_exponential: bool = False) -> Promise:
    """Its Gaussian is the one that SciPy and finite differences find on PyMC's graph.

    `in_exponential` changes PyMC's variable from u to eᵘ first, because Laplace's method depends on the basis.
    """

    def judge(fit: Fit, case: Case) -> Verdict:
        def density(position: np.ndarray) -> tuple[float, np.ndarray]:
            if not in_exponential:
                return case.reference.log_density(position)
            value, gradient = case.reference.log_density(np.log(position))
            return value - np.log(position).sum(), (gradient - 1) / position

        points = np.exp(case.positions) if in_exponential else case.positions
        scale = _spread(points)
        mode, is_peak = climb(density, points.mean(axis=0), 0.3 * scale)
        if not is_peak:
            return NO_PEAK
        slopes = [(density(mode - 1e-3 * axis)[1] - density(mode + 1e-3 * axis)[1]) @ scale / 2e-3 for axis in scale.T]
        covariance = scale @ np.linalg.solve(slopes, scale.T)
        mode = mode + covariance @ density(mode)[1]
        sd, details = np.sqrt(np.diag(covariance)), fit.estimate.details
        ours = np.append(details["mode"] / sd, details["covariance"] / np.outer(sd, sd))
        theirs = np.append(mode / sd, covariance / np.outer(sd, sd))
        verdict = matches("Its mode and covariance (in sds)", ours, theirs, "those found on PyMC's graph", SDS)
        return distance_from_posterior(verdict, fit, case)

    return Promise("approximate", judge)


def variational(bound: Callable[..., Any], *parameters: str) -> Promise:
    """Its positive `parameters` are a peak of the same bound, written apart in PyTensor and climbed by SciPy."""

    def judge(fit: Fit, case: Case) -> Verdict:
        from bayes_gallery.engine.ppl.graphs import graph_in_logs

        details = fit.estimate.details
        arrays = [np.asarray(details.get(name)) for name in parameters]
        density = graph_in_logs(lambda *parts: bound(case.problem, *parts), [array.shape for array in arrays])
        ours = np.log(np.concatenate(arrays, axis=None))
        scale, claims = np.diag(np.exp(-0.5 * ours).clip(max=1)), [details["objective"][-1], density(ours)[0]]
        return distance_from_posterior(at_a_peak("Its bound", density, ours, scale, claims, fit.seed), fit, case)

    return Promise("approximate", judge)
