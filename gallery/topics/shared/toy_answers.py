"""The exact answers for data/problems/toy_densities.py, by formula and by SciPy, with no code from inference/."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from bayes_gallery.agreement.closed_forms import reference_shape
from bayes_gallery.data.problems.toy_densities import Ball, Line, PeakAndTail, Ridge, TwoHumps
from bayes_gallery.inference.sampling import Estimate, Sampling


def two_humps(problem: TwoHumps, x: Any) -> Any:
    return np.exp(problem.bulge * (x - problem.shift) ** 2 - problem.decay * x**4)


def _integral(function: Callable[[float], float], problem: TwoHumps) -> float:
    from scipy.integrate import quad

    return float(quad(function, -1.5 * problem.reach, 1.5 * problem.reach, limit=200)[0])


class Moments(NamedTuple):
    normaliser: float
    mean: float
    variance: float


def moments(problem: TwoHumps) -> Moments:
    normaliser = _integral(lambda x: two_humps(problem, x), problem)
    mean = _integral(lambda x: x * two_humps(problem, x), problem) / normaliser
    variance = _integral(lambda x: (x - mean) ** 2 * two_humps(problem, x), problem) / normaliser
    return Moments(normaliser, mean, variance)


def importance_errors(problem: TwoHumps, width: float) -> Moments:
    """√N times the error of each estimate under q = Normal(0, width²), for large N.

    With I(f) = ∫ f p² / q, the variance is Z² (I(1) − 1) for Z, and I((f − E f)²) for the mean of f.
    """
    normaliser, mean, variance = moments(problem)

    def weighted(function: Callable[[float], float]) -> float:
        def integrand(x: float) -> float:
            inverse_proposal = np.sqrt(2 * np.pi) * width * np.exp(0.5 * (x / width) ** 2)
            return float(function(x) * (two_humps(problem, x) / normaliser) ** 2 * inverse_proposal)

        return _integral(integrand, problem)

    return Moments(
        normaliser * (weighted(lambda x: 1.0) - 1) ** 0.5,
        weighted(lambda x: (x - mean) ** 2) ** 0.5,
        weighted(lambda x: ((x - mean) ** 2 - variance) ** 2) ** 0.5,
    )


def tight_acceptance(problem: TwoHumps) -> float:
    """The share of the smallest box over (−reach, reach) that lies under the density."""
    peak = two_humps(problem, np.linspace(-problem.reach, problem.reach, 20_001)).max()
    return float(moments(problem).normaliser / (2 * problem.reach * peak))


def two_humps_draws(problem: TwoHumps, sampling: Sampling) -> Estimate:
    from scipy.stats.sampling import NumericalInversePolynomial

    density = SimpleNamespace(pdf=lambda x: two_humps(problem, x))
    inverse = NumericalInversePolynomial(density, center=0.0, domain=(-problem.reach, problem.reach))
    return Estimate({"x": inverse.ppf(sampling.rng.random(reference_shape(sampling)))})


def effective_share(problem: Ball) -> float:
    """1 / ∫ p² / q, the share of importance draws that count in the long run. Each dimension multiplies it."""
    return float((np.sqrt(2 * problem.width**2 - 1) / problem.width**2) ** problem.dimension)


def peak_and_tail_draws(problem: PeakAndTail, sampling: Sampling) -> Estimate:
    from scipy import stats

    exact = stats.rv_histogram(([problem.height, 1.0], [0.0, 1.0, problem.end]), density=True)
    return Estimate({"x": exact.rvs(size=reference_shape(sampling), random_state=sampling.rng)})


def crossing_chances(problem: PeakAndTail) -> dict[str, float]:
    """The chance that one update of slice sampling changes sides.

    From the tail the slice is all of (0, end). From the peak it is so only if the level falls below the tail's height.
    """
    return {"peak_to_tail": (1 - 1 / problem.end) / problem.height, "tail_to_peak": 1 / problem.end}


def line_draws(problem: Line, sampling: Sampling) -> Estimate:
    return Estimate({"state": sampling.rng.integers(problem.states, size=reference_shape(sampling))})


def journey_means(problem: Line) -> dict[str, float]:
    """The gambler's ruin; and the sum of the 2 (k + 1) steps that it takes to get from state k to k + 1."""
    return {
        "to_an_end": problem.start * (problem.states - 1 - problem.start),
        "end_to_end": problem.states * (problem.states - 1),
    }


def journey_variances(problem: Line) -> dict[str, float]:
    """A gambler's ruin between barriers a and b steps away lasts for a time with variance a b (a² + b² − 2) / 3.

    A refusal at state 0 is a step into the line's mirror image, so the journey from end to end is such a ruin too.
    """
    last = problem.states - 1
    barriers = {"to_an_end": (problem.start, last - problem.start), "end_to_end": (last + 1, last)}
    return {name: a * b * (a**2 + b**2 - 2) / 3 for name, (a, b) in barriers.items()}


def walk_eigenvalues(problem: Line) -> np.ndarray:
    return np.cos(np.pi * np.arange(problem.states) / problem.states)


def walk_distance(problem: Line, steps: int) -> float:
    """Total variation from the target, by the walk's eigenvectors: cos(π k (state + ½) / states)."""
    count = problem.states
    waves = np.cos(np.pi * np.outer(np.arange(1, count), np.arange(count) + 0.5) / count)
    return float(np.abs((walk_eigenvalues(problem)[1:] ** steps * waves[:, problem.start]) @ waves).sum() / count)


def ridge_draws(problem: Ridge, sampling: Sampling) -> Estimate:
    covariance = np.linalg.inv(problem.precision)
    return Estimate({"x": sampling.rng.multivariate_normal(np.zeros(2), covariance, reference_shape(sampling))})


def leapfrog_orbits(step: float, steps: int) -> float:
    """The orbits that leapfrog makes in a Gaussian, at a step in sds. Each step turns by arccos(1 − step² / 2)."""
    return float(steps * np.arccos(1 - step**2 / 2) / (2 * np.pi))
