"""The verdict on two sets of draws. docs/verdict.md explains it, and gives its measured error rates."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import ndtri

from bayes_gallery.agreement import gates, reasons, repeats, rounding
from bayes_gallery.agreement.advice import Audience
from bayes_gallery.agreement.decision import FALSE_ALARM, TOLERANCE, decide
from bayes_gallery.agreement.gaps import MOST_PAIRED, SHARES, in_tolerances_units, measure
from bayes_gallery.agreement.gates import Fault, Health
from bayes_gallery.agreement.quantities import Quantities
from bayes_gallery.agreement.summaries import side_by_side
from bayes_gallery.agreement.verdict import Verdict
from bayes_gallery.data.wording import listing


@dataclass(frozen=True)
class Gated:
    """The quantities that are not constants, ready to be measured, with what the gates found."""

    a: Quantities
    b: Quantities
    steps: np.ndarray
    health: tuple[Health, Health]
    usable: np.ndarray
    faults: list[Fault]


def needed_ess(quantities: int, tolerance: float = TOLERANCE) -> float:
    """About the effective draws a side with which a correct pair will agree."""
    share = min(SHARES["shapes"] / 8, SHARES["bends"] / 1.5 / max(min(quantities, MOST_PAIRED) - 1, 1)) / quantities
    return float(2 * ((2.0 - ndtri(FALSE_ALARM / 2 * share)) / tolerance) ** 2)


def judge(
    a: Quantities,
    b: Quantities,
    tolerance: float = TOLERANCE,
    audience: Audience | None = None,
    approximate: bool = False,
) -> Verdict:
    """Gate each quantity; then disagree if a gap is beyond chance, agree if all are shown to be small, else neither."""
    (first, of_first), (second, of_second) = repeats.without_weights(a), repeats.without_weights(b)
    fixed, equal = rounding.constants(first, second)
    if min(a.draws.shape[2], b.draws.shape[2]) < gates.LEAST_DRAWS or of_first or of_second or equal.all():
        fixed = equal = np.zeros_like(fixed)  # nothing shows that they could have moved
    unequal = _as_gaps(first.select(fixed & ~equal), second.select(fixed & ~equal))
    if fixed.all():
        verdict = reasons.disagreement(unequal, (a.side, b.side), tolerance, approximate)
    else:
        gated = _gate(first.select(~fixed), second.select(~fixed), of_first + of_second, audience)
        verdict = _with_more_draws(_decide(gated, unequal, tolerance, approximate, audience), a, b)
        weighted = [side for side, run in zip(gated.health, (a, b), strict=True) if run.log_weight is not None]
        if verdict.status == "inconclusive" and any(side.has("unmixed") for side in weighted):
            advice = "If the weighted draws are no chain, but sorted as nested sampling's are, shuffle them. Otherwise:"
            verdict = replace(verdict, advice=f"{advice} {verdict.advice}")

    summary = side_by_side(first, second, equal)
    table = verdict.table.join(summary.set_index("quantity").groupby(level=0).first(), on="quantity")
    verdict = replace(verdict, tolerance=tolerance, table=table, summary=summary)
    if equal.any():
        verdict = verdict.noting(f"Fixed at the same value on both sides: {listing(first.select(equal).names)}.")
    if a.draws.shape == b.draws.shape and np.array_equal(a.draws, b.draws):
        verdict = verdict.noting("The two sides hold the very same draws.")
    groups = np.zeros(np.count_nonzero(~fixed)) if a.groups is None else a.groups[~fixed]
    if np.unique(groups).size > 1:
        verdict = verdict.leaving_out(["dependence"], "separate distributions give only the margins")
    if np.unique_counts(groups).counts.max(initial=0) > MOST_PAIRED:
        verdict = verdict.leaving_out([f"pairs from different runs of {MOST_PAIRED} quantities"], "there are too many")
    return verdict


def _as_gaps(a: Quantities, b: Quantities) -> pd.DataFrame:
    """Of constants that differ."""
    gap = np.sign(a.draws[:, 0, 0] - b.draws[:, 0, 0]) * np.inf
    labels = {"quantity": a.names, "aspect": "constant", "kind": "moments", "status": "disagree"}
    return pd.DataFrame(labels | {"gap": gap, "z": gap, "error": 0.0, "limit": 0.0, "bound": np.inf})


def _gate(a: Quantities, b: Quantities, of_weights: list[Fault], audience: Audience | None) -> Gated:
    a, b, steps, coarse = rounding.matched(a, b)
    a, b = repeats.with_copies_together(a, b), repeats.with_copies_together(b, a)
    health = gates.check(a, audience), gates.check(b, audience)
    usable, faults = health[0].usable & health[1].usable & (not of_weights), list(of_weights)
    for (run, own), (other, theirs) in [((a, health[0]), (b, health[1])), ((b, health[1]), (a, health[0]))]:
        faults += [fault for fault in own.faults if fault.kind != "one chain" or theirs.has("one chain")]
        for i in np.flatnonzero(usable & (np.ptp(run.draws, axis=(1, 2)) == 0) & (not run.exact)):
            if np.mean(other.draws[i] == run.draws[i, 0, 0]) < 0.5:  # and so no event is merely rare
                usable[i] = False
                faults.append(gates.advised(gates.never_moves(run.names[i], run.side), audience, run.side))
    if coarse.any():
        name = a.names[coarse.argmax()]
        message = f"{name} was stored with too few digits to show a gap."
        faults.append(Fault("broken", message, "Store the draws in double precision, or with more digits.", name))
    return Gated(a, b, steps, health, usable, sorted(faults, key=lambda fault: fault.kind != "broken"))


def _decide(
    gated: Gated, unequal: pd.DataFrame, tolerance: float, approximate: bool, audience: Audience | None
) -> Verdict:
    usable, faults = gated.usable, gated.faults
    a, b, gaps = gated.a.select(usable), gated.b.select(usable), None
    if usable.any():
        first, second = (float(np.minimum(side.ess_bulk, side.ess_tail)[usable].min()) for side in gated.health)
        gaps = in_tolerances_units(measure(a, b, (first, second), gated.steps[usable]), approximate)
        gaps = decide(gaps, tolerance, approximate=approximate) if len(gaps) else None
    if gaps is not None and not usable.all():  # what has not mixed may drag the rest, so only a gross gap is believed
        is_gross = gaps["gap"].abs() > gaps["limit"] * gaps["error"] + tolerance
        gaps["status"] = np.where(is_gross, "disagree", "inconclusive")
    if len(unequal) or (gaps is not None and (gaps["status"] == "disagree").any()):
        every = pd.concat([part for part in (unequal, gaps) if part is not None and len(part)], ignore_index=True)
        verdict = reasons.disagreement(every, (a.side, b.side), tolerance, approximate)
        verdict = replace(verdict, reason=" ".join([verdict.reason, *(fault.message for fault in faults[:2])]))
    elif gaps is None:
        verdict = _barred(gated, faults or [gates.never_moves(a.names[0], a.side)], tolerance)
    else:
        for run, other in ((a, b), (b, a)):
            if not faults and not run.exact and (stray := gates.stray_draws(run, other, approximate)):
                faults = [gates.advised(stray, audience, run.side)]
        if faults:
            verdict = replace(_barred(gated, faults, tolerance), table=reasons.undecided(gaps, tolerance, False).table)
            if (gaps["z"].abs() <= gaps["limit"]).all():
                verdict = replace(
                    verdict, reason=f"{verdict.reason} In what was compared, {reasons.shown(gaps, approximate)}."
                )
        elif (gaps["status"] == "agree").all():
            verdict = reasons.agreement(gaps, tolerance, approximate)
        else:
            verdict = replace(reasons.undecided(gaps, tolerance, approximate), growth=_growth(gaps, tolerance))
    left_out = gated.a.select(~usable).names
    if apart := gates.far_apart(gated.a.select(~usable), gated.b.select(~usable)):
        advice = "Look for a fault before you draw more, unless the chains are in different modes."
        verdict = replace(verdict, reason=f"{apart} {verdict.reason}", advice=f"{advice} {verdict.advice}".strip())
    if not usable.any():
        return replace(verdict, unchecked=tuple(left_out))
    return verdict.leaving_out(left_out, "of a failed gate")


def _barred(gated: Gated, faults: list[Fault], tolerance: float) -> Verdict:
    """More draws are advised only where they could help."""
    fault = faults[0]
    also = [other for other in faults[1:] if other.kind == "divergent"][:1]
    wanted = needed_ess(len(gated.a.names), tolerance)
    first, second = (
        1.0 if run.exact else side.growth(wanted) if side.ess > 0 else max(2.0, wanted / run.draws[0].size)
        for side, run in zip(gated.health, (gated.a, gated.b), strict=True)
    )
    return Verdict(
        "inconclusive",
        " ".join(each.message for each in [fault, *also]),
        advice=(also or [fault])[0].advice,
        worst=fault.quantity,
        growth=(first, second) if fault.kind in ("unmixed", "short") and not also else None,
        resolution=math.inf,
    )


def _growth(gaps: pd.DataFrame, tolerance: float) -> tuple[float, float]:
    """Each side may use half of the squared error that is allowed, and any that the other side leaves."""
    allowed = (tolerance / (gaps["limit"].clip(upper=6) + 1.2)) ** 2
    first, second = (gaps["first"] / allowed).max(), (gaps["second"] / allowed).max()
    times = [max(1.0, own / (1 - min(other, 0.5))) for own, other in [(first, second), (second, first)]]
    return (float(times[0]), float(times[1])) if max(times) > 1.2 else (1.5, 1.5)


def _with_more_draws(verdict: Verdict, a: Quantities, b: Quantities) -> Verdict:
    if verdict.growth is None:
        return verdict
    extra = [
        run.draws.shape[2] * (times - 1) * (not run.exact) for run, times in zip((a, b), verdict.growth, strict=True)
    ]
    first, second = (math.ceil(reasons.rounded_up(count)) if count else 0 for count in extra)
    wanted = " and ".join(f"{n:,} more draws a chain for {run.side}" for run, n in ((a, first), (b, second)) if n)
    advice = f"About {wanted} should settle it. {verdict.advice}".strip() if wanted else verdict.advice
    return replace(verdict, advice=advice, more_draws=(first, second))
