"""Keep rows whose outcome is all but certain out of the prior's measure of size.

The prior is on the root mean square of the log odds. A dose far past the threshold adds a great deal to that and tells
nothing, and the prior would then pull hard on a slope that the other rows determine well.
"""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from bayes_gallery.data.formulas.basis import Basis, set_apart

SATURATED = 10.0  # an sd of the log odds; a smaller one can come from a few rows by chance
MOST_WORK = 20_000_000  # rows by terms²; with more, the data outweighs the pull


def _rough_log_odds(design: np.ndarray, outcome: np.ndarray, count: np.ndarray) -> np.ndarray | None:
    """By reweighted least squares; or None if that does not converge."""
    log_odds = np.zeros(outcome.size)
    for _ in range(40):
        p = expit(log_odds)
        score, information = (count * (outcome - p)) @ design, (design.T * (count * p * (1 - p))) @ design
        step = np.linalg.lstsq(information, score)[0]
        log_odds += design @ step
        if step @ score < 0.01:
            return log_odds
    return None


def desaturate(basis: Basis, identified: int, outcome: np.ndarray, count: np.ndarray, rows: np.ndarray) -> None:
    """If `rows` are saturated, make the first `identified` directions of unit mean square by information, in place."""
    design = basis.design[rows, :identified]
    if not 0 < design.size * identified <= MOST_WORK:
        return
    log_odds = _rough_log_odds(design, outcome[rows], count[rows])
    if log_odds is not None and np.cov(log_odds, aweights=count[rows], ddof=0) > SATURATED**2:
        importance = np.zeros(outcome.size)
        importance[rows] = count[rows] * (expit(log_odds) * expit(-log_odds) + 1e-9)
        set_apart(replace(basis, free=identified), np.zeros((identified, 0)), importance)
