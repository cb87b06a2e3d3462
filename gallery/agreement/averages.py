"""Judging draws where only some expectations are known exactly, and not the whole distribution."""

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import ndtri

from bayes_gallery.agreement.gates import monte_carlo_error
from bayes_gallery.agreement.verdict import Verdict, matches

if TYPE_CHECKING:
    from bayes_gallery.drawing import Fit

ERRORS = 4.5  # a correct Gaussian estimate is further out than this 7 times in a million
FALSE_ALARM = 1e-5  # for each call, which leaves room for an error that is itself estimated


def unhealthy(fit: "Fit") -> Verdict | None:
    """Inconclusive if the draws fail their gates, for then their Monte Carlo errors mean nothing."""
    if faults := fit.faults():
        return Verdict("inconclusive", faults[0].message, advice="Ask for more draws, or thin them more.")
    return None


def has_mean(what: str, draws: np.ndarray, exact: Any, source: str, jump: float) -> Verdict:
    """Draws shaped (chain, draw, ...) average to `exact`, to within their Monte Carlo error.

    An event too rare to have been seen leaves no trace in that error, so ten of size `jump` are allowed for too.
    """
    series = np.moveaxis(np.reshape(draws, (*draws.shape[:2], -1)).astype(float), 2, 0)
    count, errors = series[0].size, np.zeros(len(series))
    for i, each in enumerate(series):
        if np.ptp(each) > 0:
            errors[i] = np.fmax(monte_carlo_error(each), each.std() * count**-0.5)
    allowed = -ndtri(FALSE_ALARM / 2 / len(series)) * errors + 10 * jump / count + 1e-300
    return matches(what, series.mean(axis=(1, 2)), exact, source, allowed)


def within_error(what: str, ours: Any, theirs: Any, source: str, error: Any, tolerance: Any) -> Verdict:
    """The verdict on Monte Carlo estimates. A run too short to show a gap of `tolerance` does not agree."""
    allowed = ERRORS * np.asarray(error) + 1e-12
    if not np.all(allowed <= tolerance):
        reason = f"{what} are too noisy to hold against {source}."
        return Verdict("inconclusive", reason, advice="Ask for more draws.", worst=what)
    return matches(what, ours, theirs, source, allowed)
