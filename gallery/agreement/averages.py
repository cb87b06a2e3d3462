"""Judging Monte Carlo estimates where only some expectations are known exactly, and not the whole distribution.

A judge lists its gaps, in sds, and `within_error` puts them all to `decide` at once. The sds are exact wherever they
can be had, because draws that are too spread out would otherwise shrink their own gaps.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayes_gallery.agreement.decision import decide
from bayes_gallery.agreement.gates import LEAST_DRAWS, monte_carlo_error
from bayes_gallery.agreement.verdict import COLUMNS, Verdict, holds
from bayes_gallery.data.wording import plural
from bayes_gallery.study import Fit

UNSEEN = 3.0  # an event that was never seen may be expected this many times (the rule of three)
RARE_SD = 0.1  # of an event that happens once in 100 draws; rarer ones are held to the same absolute accuracy
USUAL_GROWTH = 4.0  # where nothing says how many more draws are needed


class Average(NamedTuple):
    """An estimate, its Monte Carlo error, and that error's degrees of freedom."""

    value: Any
    error: Any
    degrees: Any = math.inf


def average(draws: np.ndarray, jump: float, sd: float = 0.0) -> Average:
    """Of draws shaped (chain, draw). The error is at least that of independent draws with the given `sd`, or their own.

    An event too rare to have been seen leaves no trace in that error, so a few of size `jump` are allowed for too.
    ArviZ sums about six autocorrelation times of lags, and so spends that many effective draws on a degree of freedom.
    """
    draws = np.asarray(draws, dtype=float)
    if draws.shape[1] < LEAST_DRAWS or not np.isfinite(draws).all():
        return Average(draws.mean(), math.inf)
    error, effective = max(sd, draws.std()) / math.sqrt(draws.size), float(draws.size)
    if np.ptp(draws) > 0 and (own := monte_carlo_error(draws)) > error:
        error, effective = own, draws.var() / own**2
    return Average(draws.mean(), math.hypot(error, UNSEEN * jump / draws.size), effective / 6)


def gaps(names: str | Sequence[str], ours: Average, exact: Any, unit: Any, aspect: str = "location") -> pd.DataFrame:
    """A row for each estimate, in `unit`s. One that is NaN is taken to be infinitely wrong."""
    gap = np.ravel((np.asarray(ours.value, dtype=float) - exact) / unit)
    error = np.broadcast_to(np.ravel(np.asarray(ours.error) / unit), gap.shape)
    broken = ~np.isfinite(gap)
    rows = {"gap": np.where(np.isnan(gap), np.inf, gap), "error": np.where(broken, 1.0, error), "degrees": ours.degrees}
    return pd.DataFrame({"quantity": names, "aspect": aspect} | rows)


def mean_gap(name: str, draws: np.ndarray, mean: float, variance: float | None, jump: float) -> pd.DataFrame:
    """The gap of draws shaped (chain, draw) from an exact mean. Without an exact variance, their own is used."""
    sd = draws.std() if variance is None else math.sqrt(max(variance, 0.0))
    return gaps(name, average(draws, jump, sd), mean, max(sd, RARE_SD * jump))


def moment_gaps(name: str, draws: np.ndarray, mean: float, variance: float, jump: float) -> pd.DataFrame:
    """The gaps in the mean and in the spread, where 0.1 is an sd that is 10% out, as it is between two sets of draws.

    Where the spread comes from a few jumps, the unit is the sd of the squares, which is then the larger.
    """
    unit = max(2 * variance, jump * max(math.sqrt(variance), RARE_SD * jump))
    spread = gaps(name, average((draws - mean) ** 2, jump**2), variance, unit, "spread")
    return pd.concat([mean_gap(name, draws, mean, variance, jump), spread])


def needs_draws(reason: str, times: float = USUAL_GROWTH) -> Verdict:
    advice = f"Ask for more draws: about {math.ceil(times):,} times as many."
    return Verdict("inconclusive", reason, advice=advice, growth=(times, 1.0), resolution=math.inf)


def unhealthy(fit: Fit, tolerance: float) -> Verdict | None:
    """Inconclusive if the draws fail their gates, because then their Monte Carlo errors mean nothing."""
    if not (faults := fit.faults()):
        return None
    if not (curable := [fault for fault in faults if fault.kind in ("short", "unmixed")]):
        return Verdict("inconclusive", faults[0].message, advice=faults[0].advice, resolution=math.inf)
    wanted = (5 / tolerance) ** 2
    times = fit.health.growth(wanted) if np.isfinite(fit.health.ess) else wanted / math.prod(fit.shape)
    verdict = needs_draws(curable[0].message, max(times, 2.0))
    return replace(verdict, advice=f"{verdict.advice} {curable[0].advice}".strip())


def within_error(
    rows: Sequence[pd.DataFrame], source: str, tolerance: float, hint: str, remedy: str = "", unit: str = "sd"
) -> Verdict:
    """The verdict on gaps from `source`. `hint` says where to look if one is real.

    `remedy` is the advice for too much noise, where more draws would not lessen it; {times} is how much more work.
    """
    decided = decide(pd.concat(rows, ignore_index=True), tolerance)
    real = decided["status"] == "disagree"
    size = decided["z"].abs() / decided["limit"] if real.any() else decided["resolution"].fillna(np.inf)
    decided = decided.loc[size.sort_values(ascending=False).index]
    worst, resolution = decided.iloc[0], math.inf if real.any() else float(size.max())
    gap = f"the {worst.aspect} of {worst.quantity}, {worst.gap:+.3f} ± {worst.error:.3f} {unit}"
    if real.any():
        reason = (
            f"It differs from {source} in {gap}: {abs(worst.z):.1f} Monte Carlo errors, where chance allows"
            f" {worst.limit:.1f}."
        )
        verdict = Verdict("disagree", reason, advice=hint)
    elif worst.status == "agree":
        widest = decided.loc[decided["gap"].abs().idxmax()]
        reason = (
            f"It agrees with {source} to within {resolution:.2g} {unit}, in {plural(len(decided), 'comparison')}. The"
            f" widest gap is the {widest.aspect} of {widest.quantity}, {widest.gap:+.3f} ± {widest.error:.3f}."
        )
        verdict = Verdict("agree", reason)
    elif resolution == math.inf:
        verdict = needs_draws(f"There are too few draws of {worst.quantity} to hold against {source}.")
    else:
        reason = (
            f"No difference from {source} was found, but noise leaves room for one of {resolution:.3g} {unit}, where"
            f" the tolerance is {tolerance:g}. The least certain is {gap}."
        )
        times = max(float(((decided["limit"] + 1) * decided["error"]).max() / tolerance) ** 2, 1.5)
        verdict = needs_draws(reason, times)
    if remedy and verdict.growth:
        verdict = replace(verdict, advice=remedy.format(times=math.ceil(verdict.growth[0])), growth=None)
    table = decided[np.isfinite(decided["gap"] + decided["error"])].reindex(columns=COLUMNS).reset_index(drop=True)
    return replace(verdict, table=table, worst=worst.quantity, tolerance=tolerance, resolution=resolution)


def above(name: str, ours: Average, limit: float) -> pd.DataFrame:
    return gaps(name, ours, limit, 1.0, "margin")


def below(name: str, ours: Average, limit: float) -> pd.DataFrame:
    return above(name, ours._replace(value=-ours.value), -limit)


def clears(margins: Sequence[pd.DataFrame], finding: str, remedy: str = "") -> Verdict:
    """The verdict on promised inequalities, from `above` and `below`. A margin counts only if it is beyond chance.

    A promise's own limit takes the place of the tolerance, so the resolution is 0 if it is kept, and else infinite.
    """
    rows = pd.concat(margins, ignore_index=True)
    decided = decide(rows.replace({"gap": {np.inf: -np.inf}}), 0.0)  # NaN keeps no promise
    worst = decided.loc[(decided["z"] / decided["limit"]).fillna(0.0).idxmin()]
    if worst.status == "inconclusive":
        verdict = needs_draws(f"{finding} But {worst.quantity} is within Monte Carlo error of its limit.")
        verdict = replace(verdict, advice=remedy, growth=None) if remedy else verdict
    else:
        verdict = replace(holds(worst.gap > 0, finding), resolution=0.0 if worst.gap > 0 else math.inf)
    return replace(verdict, worst=worst.quantity)
