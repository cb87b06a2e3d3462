"""Checks on a density that a user wrote, so that its faults are not blamed on a sampler."""

from collections.abc import Callable

import numpy as np

from bayes_gallery.data.errors import InputError
from bayes_gallery.engine.mistakes import as_bad_input, place_of
from bayes_gallery.engine.settings import Settings
from bayes_gallery.inference.targets.exact import ExactTarget
from bayes_gallery.sampler_checks import of_step
from bayes_gallery.sampler_checks.outcome import Task
from bayes_gallery.sampler_checks.watching import TargetView

MOST_AXES = 50


def gradient_fault(
    density: Callable[[np.ndarray], tuple[float, np.ndarray]], points: np.ndarray, scale: np.ndarray
) -> str:
    """How the gradient differs from finite differences at most of these points, or ''. A few may lie on a kink."""
    for axis in np.unique(np.linspace(0, scale.size - 1, MOST_AXES).astype(int)):
        step, misses = np.where(np.arange(scale.size) == axis, 1e-3 * scale, 0), []
        for point in points:
            (logp, gradient), (high, _), (low, _) = density(point), density(point + step), density(point - step)
            slope, noise = (
                (high - low) / (2 * step[axis]),
                (1e-6 * (abs(logp) + 1) + abs(high + low - 2 * logp)) / step[axis],
            )
            if np.isfinite(slope) and not abs(gradient[axis] - slope) <= 0.01 * abs(slope) + noise / 1e3 + 1e-9:
                misses.append(
                    f"entry {axis} of the gradient is {gradient[axis]:.4g} where finite differences give {slope:.4g}"
                )
        if 2 * len(misses) > len(points):
            return misses[0]
    return ""


def check_target(target: ExactTarget, settings: Settings, seconds: float) -> bool:
    """Its draws must stay exact under a Metropolis step on its density, and its gradient must be that density's.

    Returns False if that step could not tell.
    """
    rng, name, size = np.random.default_rng(settings.entropy("own", target.name)), repr(target.name), target.dimension
    with as_bad_input(target.draw):
        draws = np.asarray(target.draw(rng, 1_000), dtype=float)
    if draws.shape != (1_000, size) or not np.isfinite(draws).all() or not np.ptp(draws, axis=0).all():
        raise InputError(
            f"{place_of(target.draw)}the draws of {name} must be finite, vary, and be shaped (count, {size})"
        )
    scale, gradient = np.subtract(*np.quantile(draws, [0.75, 0.25], axis=0)), target.gradient
    with as_bad_input(target.log_density):
        if np.shape(target.log_density(draws[0].copy())) or not np.isfinite(target.log_densities(draws)).all():
            raise InputError(
                f"{place_of(target.log_density)}the log density of {name} must be one finite number at each draw"
            )
        if gradient and np.shape(gradient(draws[0].copy())) != (size,):
            raise InputError(f"{place_of(gradient)}the gradient of {name} must have the shape ({size},)")
        if gradient and (fault := gradient_fault(lambda x: (target.log_density(x), gradient(x)), draws[:9], scale)):
            raise InputError(f"{place_of(gradient)}in {name}, {fault}")

    def metropolis(watched: TargetView, position: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        proposal = position + scale * 10 ** rng.uniform(-1, 0.4) / size**0.5 * rng.standard_normal(size)
        return (
            proposal
            if -rng.standard_exponential() < watched.log_density(proposal) - watched.log_density(position)
            else position
        )

    if (verdict := of_step.check(Task(metropolis, target, settings, seconds)).verdict).status == "disagree":
        raise InputError(
            f"{place_of(target.draw)}the draws of {name} are not from its density: they differ in {verdict.worst}"
        )
    return bool(verdict)
