"""The answer to "did this method keep its promise?"."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from html import escape
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from bayes_gallery.agreement import summaries
from bayes_gallery.data.wording import listing

type Status = Literal["agree", "disagree", "inconclusive"]

EXIT_STATUS = {"agree": 0, "disagree": 1, "inconclusive": 3}
COLUMNS = ["quantity", "aspect", "gap", "error", "z", "limit", "status"]
MOST_RECORDED = 1_000  # rows of the summary in result.json


@dataclass(frozen=True, repr=False)
class Verdict:
    status: Status
    reason: str
    table: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=COLUMNS))
    """One row for each comparison, worst first: the gap, its Monte Carlo error, their ratio z, and the limit on |z|.

    A row about one quantity also has that quantity's columns of `summary`.
    """
    advice: str = ""
    """What to try next, unless the status is agree."""
    notes: tuple[str, ...] = ()
    worst: str | None = None
    """The quantity that decided it, or came nearest to."""
    tolerance: float | None = None
    growth: tuple[float, float] | None = None
    """If inconclusive: how many times longer each run should be. None if more draws would not help."""
    more_draws: tuple[int, int] | None = None
    """The same, as extra draws for each chain of each side."""
    resolution: float | None = None
    """For draws: the least tolerance at which they would agree, or infinity if none would do."""
    unchecked: tuple[str, ...] = ()
    """The names of what was not compared."""
    unmatched: tuple[str, ...] = ()
    """Those of them that only one side of a comparison has."""
    summary: pd.DataFrame = field(default_factory=pd.DataFrame)
    """For draws, one row for each quantity: both sides in the user's units, the shift in sds and the ratio of sds."""

    def __bool__(self) -> bool:
        return self.status == "agree"

    def __repr__(self) -> str:
        return "\n".join(filter(None, [f"{self.status}: {self.reason}", self.advice]))

    def _repr_html_(self) -> str:
        tables = "".join(table.to_html(index=False) for table in self.tables(10))
        return f"<p><strong>{self.status}</strong>: {escape(self.reason)} {escape(self.advice)}</p>{tables}"

    def tables(self, rows: int) -> list[pd.DataFrame]:
        """The worst gaps, and the two sides of the quantities that differ most, as text to show."""
        gaps = self.table.head(rows).filter(COLUMNS).round({"gap": 3, "error": 3, "z": 1, "limit": 1})
        return [table for table in (gaps, summaries.as_text(self.summary.head(rows))) if len(table)]

    def as_text(self, rows: int) -> str:
        return "\n\n".join([repr(self), *(table.to_string(index=False) for table in self.tables(rows))])

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=(*self.notes, *notes))

    def leaving_out(self, names: Iterable[str], why: str, bars_agreement: bool = False) -> Self:
        """Name what was not compared, in the reason too. `why` completes 'because ...'."""
        if not (new := tuple(name for name in names if name not in self.unchecked)):
            return self
        reason = f"{self.reason} Not compared: {listing(new)}, because {why}."
        verdict = replace(self, reason=reason, unchecked=(*self.unchecked, *new))
        if not bars_agreement or self.status == "disagree":
            return verdict
        return replace(verdict, status="inconclusive", resolution=np.inf, growth=None, more_draws=None)

    def to_dict(self, rows: int = 20) -> dict[str, Any]:
        plain = {name: value for name, value in vars(self).items() if name not in ("table", "summary", "growth")}
        return plain | {
            "resolution": None if self.resolution == np.inf else self.resolution,  # JSON has no infinity
            "comparisons": len(self.table),
            "gaps": json.loads(self.table.head(rows).filter(COLUMNS).to_json(orient="records")),
            "summary": summaries.as_records(self.summary.head(MOST_RECORDED)),
        }


def overall(statuses: Iterable[str]) -> Status:
    """Agree only if there is something to judge and all of it agrees."""
    found = set(statuses)
    return "disagree" if "disagree" in found else "agree" if found == {"agree"} else "inconclusive"


def all_of(*verdicts: Verdict) -> Verdict:
    """The first of the worst verdicts; or, if all agree, the first with the others' reasons after its own."""
    status = overall(verdict.status for verdict in verdicts)
    if status != "agree":
        return next(verdict for verdict in verdicts if verdict.status == status)
    return replace(verdicts[0], reason=" ".join(verdict.reason for verdict in verdicts))


def matches(what: str, ours: Any, theirs: Any, source: str, allowed: Any) -> Verdict:
    """The verdict on numbers that should equal an independent answer, to within `allowed` each."""
    gap = np.abs(np.asarray(ours, dtype=float) - np.asarray(theirs, dtype=float))
    gap, allowed = (np.ravel(part) for part in np.broadcast_arrays(gap, allowed))
    at = int(np.argmax(np.nan_to_num(gap / allowed, nan=np.inf)))
    figures = f"the largest gap is {gap[at]:.2g}, where {allowed[at]:.2g} is allowed"
    if gap[at] <= allowed[at]:
        return Verdict("agree", f"{what} and {source} match: {figures}.", worst=what)
    advice = "Check the updates against the equations, and that the iteration ran to convergence."
    return Verdict("disagree", f"{what} and {source} differ: {figures}.", advice=advice, worst=what)


def holds(condition: Any, finding: str) -> Verdict:
    """The verdict on a promised symptom or inequality. `finding` states what was measured and what was promised."""
    return Verdict("agree", finding) if condition else Verdict("disagree", f"The promise failed. {finding}")
