"""The one three-way rule, for any estimates that have Monte Carlo errors. Noise can only make it inconclusive."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

TOLERANCE = 0.1
FALSE_ALARM = 0.002
"""The chance that any gap of a correct pair is called real, shared among the comparisons (Bonferroni)."""
EQUIVALENCE = 0.05
"""The level of each one-sided test that a gap is inside the tolerance. All must pass, so none needs correcting."""


def decide(
    gaps: pd.DataFrame, tolerance: float, false_alarm: float = FALSE_ALARM, approximate: bool = False
) -> pd.DataFrame:
    """Judge rows that have a `gap` and its `error`, in the tolerance's units, and that error's `degrees` of freedom.

    A row disagrees if its gap is beyond chance. It agrees if the gap is shown to be inside the tolerance, and one as
    large as the tolerance would have been called real. Its `resolution` is the least tolerance at which it would.
    The rows share the `false_alarm` equally, unless a column `share` says otherwise.

    An `approximate` side is known to differ. Then a row disagrees only if its gap is beyond the tolerance by more than
    chance, and agrees if it is shown to be inside.
    """
    shares = gaps["share"] / gaps["share"].sum() if "share" in gaps else np.full(len(gaps), 1 / len(gaps))
    cases, each = np.unique(np.floor(gaps["degrees"].clip(1, 10**6)) + 1j * shares, return_inverse=True)
    limit = -stdtrit(cases.real, false_alarm / 2 * cases.imag)[each]
    size, chance = gaps["gap"].abs(), limit * gaps["error"]
    bound = size - stdtrit(cases.real, EQUIVALENCE)[each] * gaps["error"]
    resolution = bound if approximate else np.maximum(bound, chance)
    is_real = size > chance + (tolerance if approximate else 0.0)
    status = np.select([is_real, resolution <= tolerance], ["disagree", "agree"], "inconclusive")
    return gaps.assign(z=gaps["gap"] / gaps["error"], limit=limit, bound=bound, resolution=resolution, status=status)
