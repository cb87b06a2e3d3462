"""Directions in which two posteriors can differ greatly while every margin and correlation nearly agrees.

They are the pooled principal axes, the narrowest above all, and those along which the two sides differ most. They are
chosen on a fifth of the chains and tested on the rest, so the choice cannot make chance, or a drift, look like a gap.
"""

import math
from dataclasses import replace

import numpy as np

from bayes_gallery.agreement.quantities import Quantities

CHOOSING = 0.2
LEAST_CHAINS = 4  # with fewer, none can be spared, and the start of each is used to choose
NARROWEST, WIDEST = 8, 3
THINNEST_SCORES, THINNEST_VALUES = 2e-3, 1e-6  # in sds of the margins; below these, ties and arithmetic blur an axis
RIDGE = (
    0.03  # in the same sds; across a ridge as thin as this, the noise of ranking is a large part of the scores' width
)
OUTLYING = 10.0  # sds, as the quartiles give them


def _split(sides: list[np.ndarray]) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """The draws to choose on, shaped (quantity, draw); and those to test on, still in chains."""
    parts = [
        np.split(side, [math.ceil(CHOOSING * side.shape[axis])], axis=axis)
        for side in sides
        for axis in [1 if side.shape[1] >= LEAST_CHAINS else 2]
    ]
    return [first.reshape(len(first), -1) for first, _ in parts], [rest for _, rest in parts]


def _moments(choosing: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The difference of the sides' means, that of their covariances, and the covariance of both together."""
    shift, (first, second) = choosing[0].mean(axis=1) - choosing[1].mean(axis=1), map(np.cov, choosing)
    return shift, first - second, (first + second) / 2 + np.outer(shift, shift) / 4


def _standardised(sides: list[np.ndarray]) -> tuple[list[np.ndarray], np.ndarray]:
    pooled = np.hstack(_split(sides)[0])
    low, middle, high = np.quantile(pooled, [0.25, 0.5, 0.75], axis=1)
    unit = np.where(high > low, (high - low) / 1.349, np.ptp(pooled, axis=1) + (np.ptp(pooled, axis=1) == 0))
    return [(side - middle[:, None, None]) / unit[:, None, None] for side in sides], unit


def _widths(shift: np.ndarray, pooled: np.ndarray) -> np.ndarray:
    """The principal variances of the sides about their own means, the least first."""
    return np.linalg.eigvalsh(pooled - np.outer(shift, shift) / 4)


def _named(kind: str, axis: np.ndarray, names: list[str]) -> str:
    largest = np.sort(np.argsort(-np.abs(axis).round(6), kind="stable")[:3])
    terms = " ".join(f"{axis[j]:+.2f} {names[j]}" for j in largest if abs(axis[j]) >= 0.005)
    return f"{kind} ({terms.removeprefix('+')}{' …' if axis[largest] @ axis[largest] < 0.95 else ''})"


def along_axes(a: Quantities, b: Quantities, scores: list[np.ndarray], steps: np.ndarray) -> list[Quantities] | None:
    """Each side's draws along the axes. `scores` are their normal scores, and `steps` their steps of rounding.

    Normal scores suit any margins, but they bend a straight ridge among skewed quantities, and blur a thin one. So the
    values themselves are used where they have a much narrower axis, or a narrower ridge.
    """
    choosing, testing = _split(scores)
    shift, change, pooled = _moments(choosing)
    (variances, axes), centre = np.linalg.eigh(pooled), np.hstack(choosing).mean(axis=1)
    values, unit = _standardised([a.draws, b.draws])
    blur, (raw_choosing, raw_testing) = np.full(len(unit), THINNEST_SCORES), _split(values)
    raw_choosing = [side[:, (np.abs(side) < OUTLYING).all(axis=0)] for side in raw_choosing]
    if min(side.shape[1] for side in raw_choosing) > 5 * len(unit):
        moments = _moments(raw_choosing)
        raw_variances, raw_axes = np.linalg.eigh(moments[2])
        is_bent = (raw_variances < 0.2 * variances) & (raw_variances < 0.05)
        is_blurred = _widths(moments[0], moments[2]) < np.minimum(_widths(shift, pooled), RIDGE**2)
        if ((is_bent | is_blurred) & (variances > THINNEST_SCORES**2 / 1e4)).any():
            (shift, change, pooled), variances, axes, testing = moments, raw_variances, raw_axes, raw_testing
            blur, centre = np.full(len(unit), THINNEST_VALUES), np.hstack(raw_choosing).mean(axis=1)
    visible = variances > np.maximum(blur, 5 * steps / unit) ** 2 @ axes**2
    if not visible.any():
        return None
    variances, axes = variances[visible], axes[:, visible]
    count, whiten = variances.size, axes / np.sqrt(variances)
    chosen = {
        f"principal axis {count - k} of {count}": axes[:, k]
        for k in range(count)
        if not NARROWEST <= k < count - WIDEST
    }
    if count > 2:
        ratios, turns = np.linalg.eigh(whiten.T @ change @ whiten)
        chosen["the axis of most shift"] = whiten @ (whiten.T @ shift)
        chosen["the axis of most stretch"] = whiten @ turns[:, np.abs(ratios).argmax()]
    chosen = {
        kind: axis * np.sign(axis[(np.abs(axis) > 0.5 * np.abs(axis).max()).argmax()]) / np.linalg.norm(axis)
        for kind, axis in chosen.items()
        if axis.any()
    }
    names, matrix = [_named(kind, axis, a.names) for kind, axis in chosen.items()], np.array(list(chosen.values()))
    grain = 1e-6 * np.sqrt(np.einsum("kj,ji,ki->k", matrix, pooled, matrix))[:, None, None]  # so that ties stay ties
    along = [np.tensordot(matrix, side, 1) / grain for side in testing]
    if count > 2:  # a scale that all share shows in no one direction
        radii = [np.linalg.norm(np.tensordot(whiten.T, side - centre[:, None, None], 1), axis=0) for side in testing]
        along = [np.vstack([side, 1e6 * radius[None]]) for side, radius in zip(along, radii, strict=True)]
        names.append("the distance from the centre")
    return [
        replace(run, names=names, draws=np.round(side), groups=None) for run, side in zip((a, b), along, strict=True)
    ]
