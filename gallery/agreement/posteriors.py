"""The verdict on two sets of draws. docs/verdict.md explains it, and gives its measured error rates."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import ndtri

from bayes_gallery.agreement import gates
from bayes_gallery.agreement.decision import FALSE_ALARM, TOLERANCE, decide
from bayes_gallery.agreement.gaps import ASPECTS, MOST_PAIRED, measure
from bayes_gallery.agreement.gates import Health
from bayes_gallery.agreement.quantities import Quantities
from bayes_gallery.agreement.verdict import COLUMNS, Verdict
from bayes_gallery.data.wording import listing

if TYPE_CHECKING:
    from bayes_gallery.topic import Topic

WHERE_TO_LOOK = {
    "location": "the prior's constants (a rate used as a scale?), the rows used, a Jacobian, or a Hastings term",
    "spread": "the acceptance step and its Hastings term, the integrator, a variance used as an sd, or the rows used",
    "dependence": "updates that use stale values of other variables, or variables drawn apart that belong together",
    "shape": "the family of a conditional, a Jacobian, a truncation, or a tail that the sampler does not reach",
}


def needed_ess(quantities: int, tolerance: float = TOLERANCE) -> float:
    """About the effective draws a side with which a correct pair will agree."""
    comparisons = quantities * (len(ASPECTS) + (min(quantities, MOST_PAIRED) - 1) / 2)
    return float(2 * ((2.0 - ndtri(FALSE_ALARM / 2 / comparisons)) / tolerance) ** 2)


def judge(a: Quantities, b: Quantities, tolerance: float = TOLERANCE, topic: "Topic | None" = None) -> Verdict:
    """Gate each side; then disagree if a gap is beyond chance, agree if all are shown to be small, else neither."""
    fixed = a.in_matrix & (np.ptp(a.draws, axis=(1, 2)) == 0) & (np.ptp(b.draws, axis=(1, 2)) == 0)
    fixed &= a.draws[:, 0, 0] == b.draws[:, 0, 0]
    moving = {name.partition("[")[0] for name, still in zip(a.names, fixed, strict=True) if not still}
    fixed &= np.array([name.partition("[")[0] in moving for name in a.names])
    notes = [f"Left out {listing(a.select(fixed).names)}: matrix entries fixed alike on both sides."] * bool(
        fixed.any()
    )
    a, b = a.select(~fixed), b.select(~fixed)
    if len(a.names) > MOST_PAIRED:
        notes.append(f"Dependence was compared within runs of {MOST_PAIRED} quantities, not between them.")
    if a.draws.shape == b.draws.shape and np.array_equal(a.draws, b.draws):
        notes.append("The two sides hold the very same draws.")

    verdict = _decide(a, b, (gates.check(a, topic), gates.check(b, topic)), tolerance, topic)
    if verdict.growth is not None:
        extra = [_round_up(run.draws.shape[2] * (times - 1)) for run, times in zip((a, b), verdict.growth, strict=True)]
        wanted = " and ".join(
            f"{n:,} more draws a chain for {run.side}" for run, n in zip((a, b), extra, strict=True) if n
        )
        advice = f"About {wanted} should settle it. {verdict.advice}".strip()
        verdict = replace(verdict, advice=advice, more_draws=(extra[0], extra[1]))
    return replace(verdict, tolerance=tolerance).noting(*notes)


def _round_up(count: float) -> int:
    step = 10 ** max(0, int(math.log10(max(count, 1))) - 1)
    return int(math.ceil(count / step) * step)


def _decide(
    a: Quantities, b: Quantities, health: tuple[Health, Health], tolerance: float, topic: "Topic | None"
) -> Verdict:
    faults = sorted((*health[0].faults, *health[1].faults), key=lambda fault: fault.kind != "broken")
    if unusable := [fault for fault in faults if fault.kind in ("broken", "unmixed", "short")]:
        wanted, fault = needed_ess(len(a.names), tolerance), unusable[0]
        first, second = (
            side.growth(wanted) if np.isfinite(side.ess) else max(2.0, wanted / run.draws[0].size)
            for side, run in zip(health, (a, b), strict=True)
        )
        also = [other for other in faults if other.kind == "divergent"][:1]
        return Verdict(
            "inconclusive",
            " ".join(each.message for each in [fault, *also]),
            advice=(also or [fault])[0].advice,
            worst=fault.quantity,
            growth=None if fault.kind == "broken" else (first, second),
        )

    gaps = measure(a, b, (health[0].ess, health[1].ess))
    gaps = decide(gaps, tolerance)
    gaps["excess"], gaps["doubt"] = gaps["z"].abs() / gaps["limit"], gaps["resolution"]
    if (gaps["status"] == "disagree").any():
        verdict = _disagreement(gaps.sort_values("excess", ascending=False), a.side, b.side, tolerance)
        return replace(verdict, reason=" ".join([verdict.reason, *(fault.message for fault in faults)]))
    gaps = gaps.sort_values("bound" if (gaps["status"] == "agree").all() else "doubt", ascending=False)
    worst, table = gaps.iloc[0], gaps[COLUMNS].reset_index(drop=True)
    if bar := next(iter(faults), None) or _stray_draws(a, b, topic) or _stray_draws(b, a, topic):
        return Verdict("inconclusive", bar.message, table, bar.advice, worst=bar.quantity or worst.quantity)
    if worst.status == "agree":
        reason = f"All {len(gaps):,} gaps are within chance and inside {tolerance:g} sd. The widest is {_size(worst)}."
        return Verdict("agree", reason, table, worst=worst.quantity)
    reason = (
        f"No gap is beyond chance, but the runs are too short to rule out one of {tolerance:g} sd. "
        f"The least certain is {_size(worst)}."
    )
    return Verdict("inconclusive", reason, table, worst=worst.quantity, growth=_growth(gaps, tolerance))


def _size(row: pd.Series) -> str:
    return f"the {row.aspect} of {row.quantity}, {row.gap:+.3f} ± {row.error:.3f}"


def _disagreement(gaps: pd.DataFrame, first: str, second: str, tolerance: float) -> Verdict:
    """A shift or a stretch also disturbs the shapes and tails, so the plainest strong symptom is the one named."""
    real = gaps[gaps["status"] == "disagree"]
    own = real[~real["quantity"].str.contains("log likelihood")]  # which only echoes a fault in some parameter
    plain = own[own["aspect"].isin(["location", "spread"]) & (own["gap"].abs() > 0.5 * own["gap"].abs().max())]
    worst = plain.loc[plain["gap"].abs().idxmax()] if len(plain) else real.iloc[0]
    reason = (
        f"{first} differs from {second} in {_size(worst)}: {abs(worst.z):.1f} Monte Carlo errors, where chance allows "
        f"{worst.limit:.1f}. Gaps beyond chance: {len(real):,} of {len(gaps):,}."
    )
    if (gaps["bound"] < tolerance).all():
        reason += f" All are smaller than the tolerance of {tolerance:g} sd."
    advice = f"Look at how {worst.quantity} is updated: {WHERE_TO_LOOK.get(worst.aspect, WHERE_TO_LOOK['shape'])}."
    table = pd.concat([gaps.loc[[worst.name]], gaps.drop(worst.name)])[COLUMNS].reset_index(drop=True)
    return Verdict("disagree", reason, table, advice, worst=worst.quantity)


def _growth(gaps: pd.DataFrame, tolerance: float) -> tuple[float, float]:
    """Each side may use half of the squared error that is allowed, and any that the other side leaves."""
    allowed = (tolerance / (gaps["limit"].min() + 1.2)) ** 2
    first, second = gaps["first"].max(), gaps["second"].max()
    times = [max(1.0, own / (allowed - min(other, allowed / 2))) for own, other in [(first, second), (second, first)]]
    return (float(times[0]), float(times[1])) if max(times) > 1.2 else (1.5, 1.5)


def _stray_draws(run: Quantities, other: Quantities, topic: "Topic | None") -> gates.Fault | None:
    """Ranks cannot see a few draws far out, which ruin any mean or sd.

    They are suspect if the other side's tails are light.
    """
    for name, own, theirs in zip(run.names, run.draws, other.draws, strict=True):
        if np.ptp(own) > 1.5 * np.ptp(theirs):
            low, middle, high = np.quantile(theirs, [0.1, 0.5, 0.9])
            reach, distance = np.abs(theirs - middle).max(), np.abs(own - middle)
            if not reach < 5 * (high - low) or distance.max() < 3 * reach:
                continue
            if distance.max() > 20 * reach or own.std() > (1 + TOLERANCE) * own[distance < 3 * reach].std():
                far = (
                    f"{own.flat[distance.argmax()]:.3g}, {distance.max() / reach:.2g} times as far out as any of"
                    f" {other.side}"
                )
                advice = "Look for warm-up draws left in, or for overflow."
                fault = gates.Fault("broken", f"{run.side} has a draw of {name} at {far}.", advice, name)
                return gates.advised(fault, topic, run.side)
    return None
