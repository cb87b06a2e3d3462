"""Find out whether a logistic or Poisson likelihood keeps rising for ever along some direction."""

import numpy as np
from scipy.optimize import LinearConstraint, milp, nnls

SLACK = 1e-7
LEAST_GAIN = 1e-4


def _balanced(rows: np.ndarray, sign: np.ndarray, gain: np.ndarray) -> bool:
    """A quick proof that there is no separation: more weight on some of these rows cancels the pull of them all."""
    constraints = np.vstack([rows[sign >= 0], -rows[sign <= 0]]).T
    try:
        weights = nnls(constraints, -gain)[0]
    except RuntimeError:  # it ran out of iterations
        return False
    return bool(np.abs(gain + constraints @ weights).sum() < LEAST_GAIN)  # nnls misjudges this where rows repeat


def endless_direction(design: np.ndarray, sign: np.ndarray) -> np.ndarray | None:
    """A direction d that no row resists and some row favours, or None if the maximum likelihood is finite.

    A row of sign +1 (an event) favours x·d > 0, one of sign −1 (no event, or a zero count) favours x·d < 0, and one of
    sign 0 (a positive count) needs x·d = 0. This is Albert and Anderson's separation, as a linear programme. Only the
    rows that turn out to bind are given to the solver, so a million rows cost a few matrix-vector products.
    """
    rows, width = design.shape
    gain = sign @ design
    if not width or not sign.any():
        return None
    lower, upper = np.where(sign < 0, -np.inf, 0.0), np.where(sign > 0, np.inf, 0.0)
    batch = 30 + 8 * width
    active = np.unique(np.linspace(0, rows - 1, batch).astype(int))
    if _balanced(design[active], sign[active], gain):
        return None
    while True:
        constraint = LinearConstraint(design[active], lower[active], upper[active])
        direction = milp(-gain, constraints=constraint, bounds=(-1, 1)).x
        if direction is None or gain @ direction < LEAST_GAIN:
            return None
        along = design @ direction
        violation = np.maximum(lower - along, along - upper)
        violation[active] = 0.0
        if violation.max() <= SLACK:
            return np.asarray(direction)
        worst = np.argsort(-violation)[:batch]
        active = np.union1d(active, worst[violation[worst] > SLACK])


def separated_rows(design: np.ndarray, sign: np.ndarray) -> np.ndarray:
    """The rows that some endless direction fits ever better. Once those are set aside, others may turn out so too."""
    separated = np.zeros(len(design), dtype=bool)
    while not separated.all():
        rows = ~separated if separated.any() else slice(None)
        if (direction := endless_direction(design[rows], sign[rows])) is None:
            break
        if not (more := ~separated & (sign * (design @ direction) > 10 * SLACK)).any():
            break
        separated |= more
    return separated


def separating_cuts(design: np.ndarray, level: np.ndarray) -> np.ndarray | None:
    """For an ordinal outcome: the weights' part of an endless direction in which the cuts move too, as a column.

    A row favours a predictor that is above its lower cut and below its upper one. The first cut stays at 0.
    """
    _, level = np.unique(level, return_inverse=True)
    cuts, has_lower, has_upper = -np.eye(level.max())[:, 1:], level > 0, level < level.max()
    rows = np.block([[design[has_lower], cuts[level[has_lower] - 1]], [design[has_upper], cuts[level[has_upper]]]])
    direction = endless_direction(rows, np.repeat([1.0, -1.0], [has_lower.sum(), has_upper.sum()]))
    return None if direction is None else direction[: design.shape[1], None]
