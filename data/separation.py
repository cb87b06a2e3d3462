"""Find out whether a logistic or Poisson likelihood keeps rising for ever along some direction."""

import numpy as np
from scipy.optimize import nnls

SLACK = 1e-7


def endless_direction(design: np.ndarray, sign: np.ndarray) -> np.ndarray | None:
    """A unit direction d that no row resists and some row favours, or None if the maximum likelihood is finite.

    A row of sign +1 (an event) favours x·d > 0, one of sign −1 (no event, or a zero count) favours x·d < 0, and one of
    sign 0 (a positive count) needs x·d = 0. This is Albert and Anderson's separation. The directions that no row
    resists form a cone, and the projection of Σ sign · x onto it is zero unless one of them is favoured. That
    projection is the residual of a non-negative least-squares problem. Only the rows that turn out to bind are given
    to the solver, so a million rows cost a few matrix-vector products.
    """
    rows, width = design.shape
    if not width or not sign.any():
        return None
    gain, batch = sign @ design, 30 + 8 * width
    active = np.unique(np.linspace(0, rows - 1, batch).astype(int))
    while True:
        walls = np.vstack([design[active[sign[active] >= 0]], -design[active[sign[active] <= 0]]]).T
        direction = gain + walls @ nnls(walls, -gain, maxiter=100 * walls.shape[1])[0]
        if (length := np.linalg.norm(direction)) < 1e-4:
            return None
        along = design @ direction / length
        violation = np.where(sign == 0, np.abs(along), -sign * along)
        violation[active] = 0.0
        if violation.max() <= SLACK:
            return np.asarray(direction / length)
        worst = np.argsort(-violation)[:batch]
        active = np.union1d(active, worst[violation[worst] > SLACK])
