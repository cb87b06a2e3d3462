"""The seven scientists' posterior by SciPy's densities and rules, for the cases that NUTS cannot explore."""

import numpy as np
from scipy.special import roots_legendre, softmax

from bayes_gallery.agreement.averages import mean_gap, unhealthy, within_error
from bayes_gallery.agreement.case import Case
from bayes_gallery.agreement.verdict import Verdict
from bayes_gallery.data.problems.measurements import Measurements
from bayes_gallery.inference import seven_scientists as scientists
from bayes_gallery.study import Fit

NODES = 400
LEAST_FOR_NUTS = 5  # with fewer readings, the mean's tails are too heavy


def integrals(problem: Measurements) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Cuts between the readings, the chance that the mean is below each, and each log sigma's mean and variance.

    Each noise level is summed out on one fine grid, whichever the prior. The mean is then integrated by
    Gauss-Legendre on each side of each reading, in u = distance^shape, where a spike is flat.
    """
    from scipy import interpolate, stats

    log_sigma = np.arange(-150, 50, 0.04)
    sigma = np.exp(log_sigma)
    level = sigma if problem.prior_on == "sd" else sigma**-2
    prior = stats.gamma(problem.shape, scale=problem.scale).logpdf(level) + np.log(level)
    log_distance = np.append(np.arange(-140, -10, 2.0), np.arange(-10, 30, 0.2))
    joint = prior + stats.norm.logpdf(np.exp(log_distance)[:, None], scale=sigma)
    top = joint.max(axis=1)
    weight = np.exp(joint - top[:, None])
    moments = [weight @ log_sigma**power / weight.sum(axis=1) for power in (1, 2)]
    summed = np.column_stack([top + np.log(weight.sum(axis=1)), *moments])
    spline = interpolate.CubicSpline(log_distance, summed)

    anchors, (nodes, weights) = np.unique(problem.readings), roots_legendre(NODES)
    halves = np.diff(anchors) / 2
    reach = np.column_stack([np.append(-1e12, -halves), np.append(halves, 1e12)])[..., None]
    offset = reach * ((nodes + 1) / 2) ** (1 / problem.shape)
    distance = np.abs(np.subtract.outer(problem.readings, anchors)[..., None, None] - offset)
    log_likelihood, *expected = np.moveaxis(spline(np.log(distance)), -1, 0)
    mass = softmax(log_likelihood.sum(axis=0) + np.log(weights * np.abs(offset) / (nodes + 1)))
    mean, square = ((each * mass).sum(axis=(1, 2, 3)) for each in expected)
    return anchors[1:] - halves, mass.sum(axis=(1, 2)).cumsum()[:-1], np.array([mean, square - mean**2])


def _against_quadrature(fit: Fit, tolerance: float) -> Verdict:
    if (verdict := unhealthy(fit, tolerance)) is not None:
        return verdict
    cuts, below, moments = integrals(fit.problem)
    mean, log_sigma = fit.estimate.values["mean"], np.log(fit.estimate.values["sigma"])
    rows = [
        mean_gap(f"the chance that the mean is below gap {i + 1} between readings", mean < cut, p, p * (1 - p), 1.0)
        for i, (cut, p) in enumerate(zip(cuts, below, strict=True))
    ]
    for i, label in enumerate(fit.problem.coords["reading"]):
        rows.append(mean_gap(f"log sigma[{label}]", log_sigma[..., i], moments[0, i], moments[1, i], 5.0))
    hint = "Check the prior's shape and scale, and whether it is on the sd or on the precision."
    return within_error(rows, "SciPy's quadrature", tolerance, hint)


def suits_nuts(problem: Measurements) -> bool:
    """False where there are spikes, very heavy tails, or a deep valley between peaks that both matter."""
    if problem.prior_on == "sd" or problem.readings.size < LEAST_FOR_NUTS:
        return False
    peaks = np.unique(problem.readings)
    height = scientists.log_posterior(problem, np.union1d(peaks, (peaks[1:] + peaks[:-1]) / 2))
    rim = np.minimum(np.maximum.accumulate(height), np.maximum.accumulate(height[::-1])[::-1])
    return not np.any((height < rim - np.log(5)) & (rim > height.max() - np.log(1_000)))


def judge_sampler(fit: Fit, case: Case) -> Verdict | None:
    """None leaves it to the comparison with PyMC."""
    return None if suits_nuts(case.problem) else _against_quadrature(fit, case.tolerance)
