"""The priors of the regressions: their forms, the defaults' constants, and how they are described.

The default for yes-or-no outcomes, counts and classes is Zellner and Siow's: a joint Cauchy on the weights of the
orthogonalised design. That is a normal whose one scale is learnt, so it gives way to strong effects while it shrinks
many weak ones. benchmarks/intervals.py is the study behind the constants.
"""

from typing import NamedTuple

import numpy as np

LINEAR_SD = 2.5
"""In sds of the outcome. No fit explains more than one, so this normal never fights the data."""
WITHIN_GROUPS_SD = 25.0
"""Its place if there are groups. A slope within them can explain much more, where the groups' effects cancel it."""
SCALE_DEGREES = 4.0
"""Of the half-t on a group sd. It gives way to a large sd, and yet leaves a posterior from three groups a variance."""
NOISE_SHAPE = 0.05
"""The prior on sigma is worth a tenth of a row: enough to make it proper, and too little to narrow an interval."""
WIDEST_SCALE, CONSTANT_SCALE, UNIDENTIFIED_SCALE = 3.0, 5.0, 2.5
"""In log odds or log rate. The constant's is wide because its centre comes from the data, and must count for little."""
UNIDENTIFIED_DEGREES = 4.0
"""Where the data leaves a direction open, the posterior has the prior's tail. A Cauchy would leave it no mean or sd."""
ANOTHER_PRIOR = "it has separation, for which the default prior is another"


class Pool(NamedTuple):
    """Consecutive weights that are jointly Student-t: normal, with a variance factor that they share.

    With infinite degrees they are independent normals.
    """

    size: int
    degrees: float


class StudentT(NamedTuple):
    """With infinite degrees it is a normal."""

    degrees: float
    centre: float
    scale: float

    def over(self, unit: float) -> StudentT:
        """The distribution of x / unit."""
        return StudentT(self.degrees, self.centre / unit, self.scale / abs(unit))


class Positive(NamedTuple):
    """The prior of a parameter that exceeds a floor: on the excess, cut off at zero, or else on the excess's log."""

    prior: StudentT
    in_logs: bool = False
    floor: float = 0.0


def scale_for(shares: np.ndarray) -> float:
    """The Cauchy's scale, for outcomes that fall in these shares.

    Many predictors inflate the estimates of a logistic regression, and a scale of 1 undoes that where the outcomes are
    even. Where nearly all are alike a row holds less information and the inflation is less, so the scale is wider.
    """
    variance = float(shares @ (1 - shares)) / 2
    return min(0.5 / np.sqrt(variance + 1e-12), WIDEST_SCALE)


def pooled_prior(scale: float, size: int, unidentified: int, constants: int) -> tuple[tuple[Pool, ...], np.ndarray]:
    """The pools and the precisions of weights that start with so many constants, and end with so many unidentified."""
    scales = np.repeat([scale, UNIDENTIFIED_SCALE], [size - unidentified, unidentified])
    scales[:constants] = CONSTANT_SCALE
    pools = Pool(size - unidentified, 1.0), Pool(unidentified, UNIDENTIFIED_DEGREES)
    return tuple(pool for pool in pools if pool.size), scales**-2.0


def in_words(degrees: float, centre: float, scale: float) -> str:
    if np.isinf(degrees):
        return f"Normal({centre:.4g}, sd {scale:.4g})"
    return f"{'Cauchy(' if degrees == 1 else f'StudentT({degrees:g}, '}{centre:.4g}, scale {scale:.4g})"
