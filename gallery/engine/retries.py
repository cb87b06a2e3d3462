"""Trying again on fresh draws: for longer, with smaller steps, or to confirm a disagreement."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

from bayes_gallery.agreement.verdict import Verdict
from bayes_gallery.engine.progress import log

MOST_DOUBLINGS = 4
GROSS = 3.0  # times its limit: a gap that chance cannot explain, even if it does not recur
MOST_ROUNDS = 6  # of one verdict
TARGET_ACCEPTANCE = (0.8, 0.97, 0.995, 0.9995)


@dataclass(frozen=True)
class Effort:
    """How hard to try. Each distinct effort has its own random numbers, so every retry is on fresh draws."""

    doublings: int = 0
    caution: int = 0
    """An index into TARGET_ACCEPTANCE. Smaller steps are the cure for stray divergences."""
    repeat: int = 0
    most_doublings: int = MOST_DOUBLINGS

    def more(self, growth: float, divergent: bool = False) -> Effort:
        doublings = min(self.doublings + math.ceil(math.log2(growth)), self.most_doublings)
        return replace(self, doublings=doublings, caution=min(self.caution + divergent, len(TARGET_ACCEPTANCE) - 1))


def retry[T, E](attempt: Callable[[E], tuple[T, E]], effort: E) -> tuple[T, E]:
    """An attempt gives its outcome and the effort to try next. The outcome stands once that is no greater."""
    while True:
        outcome, harder = attempt(effort)
        if harder == effort:
            return outcome, effort
        effort = harder


class Drawn(Protocol):
    @property
    def label(self) -> str: ...
    @property
    def divergences(self) -> int: ...


class Round[S: Drawn](NamedTuple):
    sides: Sequence[S]
    """The method's fit, and the reference's if that was drawn too."""
    verdict: Verdict


def confirmed[S: Drawn](
    judge: Callable[[Sequence[Effort]], Round[S]], efforts: list[Effort], may_lengthen: bool, may_retry: bool
) -> Round[S]:
    """Draw more while a verdict is in doubt, and let a disagreement stand only if it appears twice.

    `judge` draws each side at its effort. A disagreement with no resolution rests on no noise, and stands at once.
    """
    rounds, first_disagreement, was_gross = 0, "", False

    def attempt(efforts: list[Effort]) -> tuple[Round[S], list[Effort]]:
        nonlocal rounds, first_disagreement, was_gross
        sides, verdict = judge(efforts)
        rounds, harder = rounds + 1, efforts
        if verdict.status != "disagree":
            if not verdict and may_retry:
                growth = verdict.growth if may_lengthen and verdict.growth else (1.0, 1.0)
                harder = [each.more(growth[i], sides[i].divergences > 0) for i, each in enumerate(efforts)]
            if was_gross:
                reason = (
                    f"Fresh draws did not disagree, but the first did, by far more than chance: {first_disagreement}"
                )
                advice = (
                    "One side gives different answers on different runs, as when its chains all find one mode of two."
                )
                return Round(
                    sides, replace(verdict, status="inconclusive", reason=reason, advice=advice, more_draws=None)
                ), efforts
            if first_disagreement:
                verdict = verdict.noting(f"A first disagreement did not recur on fresh draws: {first_disagreement}")
        elif first_disagreement:
            verdict = verdict.noting("The disagreement appeared twice, the second time on fresh draws.")
        elif verdict.resolution is not None:
            first_disagreement, times = verdict.reason, 2 if may_lengthen and may_retry else 1
            was_gross = bool((verdict.table["z"].abs() > GROSS * verdict.table["limit"]).any())
            harder = [replace(each.more(times), repeat=1) for each in efforts]
            verdict = replace(verdict, status="inconclusive", reason=f"Not confirmed on fresh draws: {verdict.reason}")
        if harder == efforts or rounds == MOST_ROUNDS:
            return Round(sides, verdict), efforts
        log.info("  %s: the verdict is still open; drawing afresh", sides[0].label)
        return Round(sides, verdict), harder

    return retry(attempt, efforts)[0]
