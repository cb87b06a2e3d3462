"""The one three-way rule, for any estimates that have Monte Carlo errors. Noise can only make it inconclusive."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

TOLERANCE = 0.1
FALSE_ALARM = 0.002
"""The chance that any gap of a correct pair is called real, shared among the comparisons (Bonferroni)."""
EQUIVALENCE = 0.05
"""The level of each one-sided test that a gap is inside the tolerance. All must pass, so none needs correcting."""


def decide(gaps: pd.DataFrame, tolerance: float, false_alarm: float = FALSE_ALARM) -> pd.DataFrame:
    """Judge rows that have a `gap` and its `error`, in the tolerance's units, and that error's `degrees` of freedom.

    A row disagrees if its gap is beyond chance. It agrees if the gap is shown to be inside the tolerance, and one as
    large as the tolerance would have been called real. Its `resolution` is the least tolerance at which it would.
    """
    degrees, each = np.unique(gaps["degrees"].clip(1, 10**6).astype(int), return_inverse=True)
    limit = -stdtrit(degrees, false_alarm / 2 / len(gaps))[each]
    z = gaps["gap"] / gaps["error"]
    bound = gaps["gap"].abs() - stdtrit(degrees, EQUIVALENCE)[each] * gaps["error"]
    resolution = np.maximum(bound, limit * gaps["error"])
    status = np.select([z.abs() > limit, resolution < tolerance], ["disagree", "agree"], "inconclusive")
    return gaps.assign(z=z, limit=limit, bound=bound, resolution=resolution, status=status)
