"""Adapt a sampler's step size and its metric (the mass matrix), in the windowed manner of Stan."""

import math
from typing import NamedTuple, Self

import numpy as np

from bayes_gallery.data.errors import InputError
from bayes_gallery.inference.compiled import kernel
from bayes_gallery.inference.samplers.metric import Metric
from bayes_gallery.inference.target import Target

GAMMA, T0, KAPPA = 0.2, 10.0, 0.75
"""Hoffman and Gelman's constants, but for γ: at their 0.05 the step swings so widely in a short window that its average
is too small, and trajectories too long."""
MOST_RANK = 50
LEAST_STRETCH = 1.5  # in sds, either way; a direction that needs less is not worth its cost
RIDGE = 1e-5
AMPLE = 6  # draws for each dimension
MOST_RESCALINGS = 40
EARLY = (6, 6, 8, 8, 10, 12, 15, 20)


class DualAveraging(NamedTuple):
    """The search for a step size (Hoffman and Gelman, 2014, section 3.2). Steps are in logs."""

    step: float
    """The one to try next."""
    average: float
    """The one to keep in the end."""
    anchor: float
    """μ, towards which the step is shrunk."""
    limit: float
    shortfall: float = 0.0
    """H̄, the running mean of the target acceptance less the observed."""
    iteration: int = 0

    @classmethod
    def starting_at(cls, step_size: float, longest: float = math.inf) -> Self:
        return cls(math.log(step_size), math.log(step_size), math.log(2 * step_size), math.log(longest))


@kernel
def adapt_step(old: DualAveraging, shortfall: float) -> DualAveraging:
    """Dual averaging of the log step size, during warm-up. `shortfall` is the target acceptance less the observed."""
    t = old.iteration + 1
    mean_shortfall = old.shortfall + (shortfall - old.shortfall) / (t + T0)
    step = min(old.anchor - math.sqrt(t) / GAMMA * mean_shortfall, old.limit)
    average = old.average + (step - old.average) * t**-KAPPA
    return DualAveraging(step, average, old.anchor, old.limit, mean_shortfall, t)


def windows(tune: int, explores: bool = False) -> list[tuple[int, bool]]:
    """Lengths of the warm-up's windows, and whether each ends with a new metric.

    The first finds the typical set, the middle ones double in length, and the last settles the step size alone.
    If it `explores`, short windows come before those, so that few long trajectories are spent under a poor metric.
    """
    if explores and tune >= 2 * sum(EARLY):
        return [*((length, True) for length in EARLY), *windows(tune - sum(EARLY))[1:]]
    if tune < 30:
        return [(tune, False)] if tune else []
    first, last = tune // 10, tune // 5
    middle = tune - first - last
    lengths = [middle // 7, 2 * middle // 7]
    return [(first, False), *((length, True) for length in [*lengths, middle - sum(lengths)]), (last, False)]


def adapt_metric(metric: Metric, positions: np.ndarray, gradients: np.ndarray) -> Metric:
    """A better metric from a window's draws, or else the same one. `gradients` may have no columns."""
    if len(metric.dense):
        scale = rescale(metric.dense, positions)
        return metric if scale is metric.dense else Metric.of(scale)
    if len(positions) < 3 or not (np.isfinite(sd := positions.std(axis=0)).all() and sd.min() > 0):
        return metric
    if not (gradients.size and np.isfinite(gradients).all() and gradients.std(axis=0).all()):
        return Metric.of(sd)
    return low_rank(positions, gradients, _ridge_for(positions, gradients))


def _ridge_for(positions: np.ndarray, gradients: np.ndarray) -> float:
    """A few draws determine a Gaussian, and mislead about anything else. The last third of them shows which this is."""
    (count, size), cut = positions.shape, 2 * len(positions) // 3
    if count > AMPLE * size:
        return RIDGE
    if count <= max(EARLY) or not (positions[:cut].std(axis=0).all() and gradients[:cut].std(axis=0).all()):
        return RIDGE if count > size else math.inf

    def misfit(ridge: float) -> float:
        """The Fisher divergence from a standard Gaussian, for which the whitened gradient is minus the position."""
        _, sd, directions, stretches = low_rank(positions[:cut], gradients[:cut], ridge)
        x, g = (
            (positions[cut:] - positions[:cut].mean(axis=0)) / sd,
            (gradients[cut:] - gradients[:cut].mean(axis=0)) * sd,
        )
        along = x @ directions.T * (1 / stretches - 1) + g @ directions.T * (stretches - 1)
        return float(np.sum((x + g + along @ directions) ** 2))

    return min((math.inf, 0.1, RIDGE), key=misfit)


def low_rank(positions: np.ndarray, gradients: np.ndarray, ridge: float = RIDGE) -> Metric:
    """The covariance Σ under which draws and gradients look most alike, as in nutpie's low-rank adaptation.

    For a Gaussian, gradient = −Σ⁻¹ (position − mean), so Σ cov(gradient) Σ = cov(position), even in a few draws. That
    is solved for the diagonal, and then within the span of the draws and gradients. Draws alone would show the wide
    directions and miss the narrow ones, which limit the step. An infinite `ridge` leaves the diagonal alone.
    """
    sd = np.sqrt(positions.std(axis=0) / gradients.std(axis=0))
    if ridge == math.inf:
        return Metric.of(sd)
    x, g = (positions - positions.mean(axis=0)) / sd, (gradients - gradients.mean(axis=0)) * sd
    span = np.linalg.qr(np.vstack([x, g]).T).Q
    of_x, of_g = (part.T @ part / len(x) + ridge * np.eye(span.shape[1]) for part in (x @ span, g @ span))
    root, inverse_root = _power(of_g, 0.5), _power(of_g, -0.5)
    variances, axes = np.linalg.eigh(inverse_root @ _power(root @ of_x @ root, 0.5) @ inverse_root)
    log_stretches = 0.5 * np.log(variances.clip(1e-30))
    kept = np.argsort(-np.abs(log_stretches))[:MOST_RANK]
    kept = kept[np.abs(log_stretches[kept]) > math.log(LEAST_STRETCH)]
    directions = np.ascontiguousarray((span @ axes[:, kept]).T)
    return Metric.of(sd)._replace(directions=directions, stretches=np.exp(log_stretches[kept]))


def _power(symmetric: np.ndarray, power: float) -> np.ndarray:
    values, vectors = np.linalg.eigh(symmetric)
    return np.asarray(vectors * values.clip(RIDGE**2) ** power @ vectors.T)


def rescale(scale: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """A better square root of the covariance, from a window's draws.

    The estimate is made where the old scale is the identity, and its sds and correlations are shrunk back as far as
    their noise demands. So a good first guess, such as Laplace's, survives a window that is short for the dimension:
    if the draws say nothing against it, `scale` itself is returned.
    """
    count, size = positions.shape
    whitened = np.linalg.solve(scale, (positions - positions.mean(axis=0)).T)
    covariance = whitened @ whitened.T / count
    sd = np.sqrt(np.diag(covariance))
    if not (np.isfinite(sd).all() and sd.min() > 0):  # the chain has not moved
        return scale
    correlation, identity = covariance / np.outer(sd, sd), np.eye(size)
    of_sds = _signal_share(np.log(sd), size * 2 / count)
    of_correlations = min(_signal_share(correlation - identity, size * (size - 1) * 2 / count), 0.999)
    if of_sds == of_correlations == 0:
        return scale
    root = np.linalg.cholesky(identity + of_correlations * (correlation - identity))
    return np.ascontiguousarray(scale @ (sd[:, None] ** of_sds * root))


def _signal_share(estimates: np.ndarray, noise: float) -> float:
    """The share of a sum of squares that is not `noise`, its size if every true value were 0; or 0 if under half."""
    share = 1.0 - noise / float((estimates**2).sum() + 1e-12)
    return share if share > 0.5 else 0.0


def rough_scales(target: Target) -> np.ndarray:
    """With no gradient to go by: along each axis, the power of 4 at which the density first bends by a nat or so."""
    centre, height, scales = target.centre, target(target.centre)[0], np.ones(target.centre.size)

    def is_beyond(step: np.ndarray) -> bool:
        """At a wall, only the other side counts."""
        falls = [fall for fall in (height - target(centre + sign * step)[0] for sign in (1, -1)) if fall < np.inf]
        return not falls or bool(np.mean(falls) > 1)

    for axis, unit in enumerate(np.eye(centre.size)):
        shrinks = is_beyond(unit)
        for _ in range(MOST_RESCALINGS):
            scales[axis] *= 0.25 if shrinks else 4
            if is_beyond(scales[axis] * unit) != shrinks:
                break
        else:
            raise InputError(
                f"the density {'falls at once' if shrinks else 'never falls'} along x[{axis}], from the start"
            )
        scales[axis] /= 1 if shrinks else 4
    return scales
