"""What one target shows of a sampler or a step."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from bayes_gallery.agreement.quantities import Quantities, labels_of
from bayes_gallery.agreement.verdict import Verdict
from bayes_gallery.data.wording import plural
from bayes_gallery.engine.retries import Effort, Round, confirmed
from bayes_gallery.engine.settings import Settings
from bayes_gallery.inference.targets.exact import ExactTarget
from bayes_gallery.sampler_checks.watching import OverrunError

type Finding = Literal[
    "right",
    "right, but slow",
    "wrong",
    "biased",
    "not mixed",
    "hardly moves",
    "too short",
    "out of time",
    "failed",
    "target in doubt",
]

PLOTTED = 4_000  # draws that are kept for the page


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    finding: Finding
    figures: dict[str, float] = field(default_factory=dict)
    """For the table."""
    sides: tuple[Quantities, ...] = ()
    """A few of its draws and of the exact ones, if they disagree."""


class Task(NamedTuple):
    function: Callable[..., Any]
    target: ExactTarget
    settings: Settings
    seconds: float
    walkers: int | None = None

    def rng(self, *keys: object) -> np.random.Generator:
        return np.random.Generator(np.random.SFC64(self.settings.entropy(self.target.name, *keys)))


class Side(NamedTuple):
    """As `retries` knows it. Smaller steps cannot be asked of a user's function, so no divergence is owned up to."""

    label: str
    divergences: int = 0


def settled(
    name: str, judge: Callable[[Effort], tuple[Verdict, Verdict]], first: Effort, may_lengthen: bool
) -> Verdict:
    """Draw more while in doubt, and confirm a disagreement. If time runs out, the last finished round stands.

    `judge` gives the verdict to go on from, and the one to fall back on.
    """
    rounds: list[Verdict] = []

    def one_round(efforts: Sequence[Effort]) -> Round[Side]:
        verdict, fallback = judge(efforts[0])
        rounds.append(fallback)
        return Round([Side(name)], verdict)

    try:
        return confirmed(one_round, [first], may_lengthen, may_retry=True).verdict
    except OverrunError as error:
        if not rounds:
            raise
        if (last := rounds[-1]).status == "disagree":
            reason = f"There was no time to confirm this on fresh draws: {last.reason}"
            return replace(last, status="inconclusive", reason=reason, advice="Raise seconds.")
        return replace(last, reason=f"{last.reason} {error}, when it was asked for more.")


def coordinates_of(target: ExactTarget) -> list[str]:
    return labels_of("x", [target.dimension], {}, {})


def outside(log_density: np.ndarray, what: str) -> Verdict | None:
    """One such position is proof, and needs no statistics."""
    if not (count := int(np.count_nonzero(~np.isfinite(log_density)))):
        return None
    reason = f"{count:,} of {plural(log_density.size, what)} ended at NaN, or where the log density is −inf or NaN."
    return Verdict("disagree", reason, advice="Reject such a proposal. Any comparison with NaN is false.")


def for_the_page(verdict: Verdict, *sides: Quantities) -> tuple[Quantities, ...]:
    def few(run: Quantities) -> Quantities:
        pooled = run.draws.reshape(len(run.names), 1, -1)
        return Quantities(run.side, run.names, pooled[..., :: 1 + pooled.shape[2] // PLOTTED].copy())

    return tuple(map(few, sides)) if verdict.status == "disagree" else ()
