"""Give both sides the same rounding, so that ranks do not take single precision or a short decimal for a difference."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from bayes_gallery.agreement.quantities import Quantities

type Rounding = Callable[[np.ndarray], np.ndarray]

COARSE = 0.25  # a step, in sds, beyond which rounding could hide a real gap
TRIED = 64  # draws on which a rounding is tried before it is tried on all


def _half(x: np.ndarray) -> np.ndarray:
    return x.astype(np.float16).astype(float)


def _single(x: np.ndarray) -> np.ndarray:
    return x.astype(np.float32).astype(float)


def _power(x: np.ndarray) -> np.ndarray:
    return np.asarray(10.0 ** np.floor(np.log10(np.abs(x).clip(1e-290))))


def _significant(digits: int, x: np.ndarray) -> np.ndarray:
    return np.asarray(np.round(x / (power := _power(x)), digits - 1) * power)


def _decimal(places: int, x: np.ndarray) -> np.ndarray:
    return np.round(x, places)


def _keeps(rounding: Rounding, x: np.ndarray) -> bool:
    return all(np.allclose(rounding(some), some, rtol=4e-16, atol=0) for some in (x[:: 1 + x.size // TRIED], x))


def _roundings(x: np.ndarray) -> list[tuple[Rounding, float, bool]]:
    """Each kind of rounding that leaves x as it is, at its coarsest: with its step, and whether it can only be storage.

    Whole numbers are taken to be really discrete.
    """
    found: list[tuple[Rounding, float, bool]] = []
    if _keeps(_single, x):
        found.append((_single, 1.2e-7 * float(np.abs(x).mean()), True))
        if _keeps(_half, x) and (x % 1).any():
            found.append((_half, 7e-4 * float(np.abs(x).mean()), True))
    if _keeps(partial(_significant, 10), x):
        digits = next(count for count in range(1, 11) if _keeps(partial(_significant, count), x))
        found.append((partial(_significant, digits), float(_power(x).mean()) * 10.0 ** (1 - digits), digits > 3))
        places = next((count for count in range(11) if _keeps(partial(_decimal, count), x)), None)
        found += [] if places is None else [(partial(_decimal, places), 10.0**-places, places > 0)]
    return found


@np.errstate(all="ignore")
def matched(a: Quantities, b: Quantities) -> tuple[Quantities, Quantities, np.ndarray, np.ndarray]:
    """Both sides; each quantity's step of rounding; and which quantities that step is too coarse for."""
    sides, steps, coarse = [a.draws, b.draws], np.zeros(len(a.names)), np.zeros(len(a.names), dtype=bool)
    for i in range(len(a.names)):
        found = [_roundings(draws[i].ravel()) if np.ptp(draws[i]) > 0 else [] for draws in sides]
        for own, other in ((0, 1), (1, 0)):
            fine = COARSE * sides[other][i].std()
            if usable := [(step, rounding) for rounding, step, is_storage in found[own] if is_storage or step <= fine]:
                step, rounding = max(usable, key=lambda each: each[0])  # only one, since two roundings would be biased
                steps[i] = max(steps[i], step * (step <= fine))
                if fine > 0 and not _keeps(rounding, sides[other][i].ravel()):
                    sides = [
                        draws.copy() if draws is run.draws else draws for draws, run in zip(sides, (a, b), strict=True)
                    ]
                    coarse[i] |= step > fine and np.abs(rounding(sides[other][i]) - sides[other][i]).max() > fine / 4
                    for draws in sides:  # both, so that equal values are equal to the last bit
                        draws[i] = rounding(draws[i])
    return replace(a, draws=sides[0]), replace(b, draws=sides[1]), steps, coarse


@np.errstate(all="ignore")
def constants(a: Quantities, b: Quantities) -> tuple[np.ndarray, np.ndarray]:
    """Which quantities are fixed on both sides, to rounding; and which of those are equal.

    Beside an exact zero, rounding is measured against the largest entry of the same variable.
    """
    ends = np.array([[extreme(run.draws, axis=(1, 2)) for extreme in (np.min, np.max)] for run in (a, b)])
    size, variables = np.abs(ends).max(axis=(0, 1)), np.array([name.partition("[")[0] for name in a.names])
    for i in np.flatnonzero((ends == 0).all(axis=1).any(axis=0)):
        size[i] = np.abs(ends[..., variables == variables[i]]).max()
    is_single = (ends == _single(ends)).all(axis=1) & (ends[:, 0] != ends[:, 1]) & (ends % 1 != 0).any(axis=1)
    precision = np.where(is_single, 4e-7, 2e-15)
    fixed = (ends[:, 1] - ends[:, 0] <= precision * size).all(axis=0) & np.isfinite(size)
    low, high = ends[:, 0]
    as_stored = (low == _single(high)) | (_single(low) == high)
    as_printed = np.isclose(_significant(6, low), high, 4e-16, 0) | np.isclose(low, _significant(6, high), 4e-16, 0)
    is_whole = (low % 1 == 0) & (high % 1 == 0)
    equal = (np.abs(low - high) <= 2 * precision.max(axis=0) * size) | ((as_stored | as_printed) & ~is_whole)
    return fixed, fixed & equal
