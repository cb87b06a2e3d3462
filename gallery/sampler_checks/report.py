"""What `check_sampler` and `check_step` return."""

import json
from collections import Counter
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from bayes_gallery.agreement.verdict import Status, Verdict, overall
from bayes_gallery.data.wording import joined, plural
from bayes_gallery.engine import storage
from bayes_gallery.engine.calls import public
from bayes_gallery.sampler_checks.outcome import Outcome

type Kind = Literal["sampler", "step"]


def _as_text(cell: str | float) -> str:
    if isinstance(cell, str):
        return cell
    if pd.isna(cell):
        return ""
    return f"{cell:,.0f}" if cell >= 100 else f"{cell:.2g}"


@dataclass(frozen=True, repr=False)
class Report:
    """It is true only if every target agrees, so `assert check_step(step)` is a whole test."""

    name: str
    kind: Kind
    outcomes: dict[str, Outcome]
    exposes: dict[str, str]
    command: str
    analysis: str

    @property
    def verdicts(self) -> dict[str, Verdict]:
        return {name: outcome.verdict for name, outcome in self.outcomes.items()}

    @property
    def status(self) -> Status:
        return overall(verdict.status for verdict in self.verdicts.values())

    def __bool__(self) -> bool:
        return self.status == "agree"

    @property
    def worst_first(self) -> list[tuple[str, Outcome]]:
        return sorted(
            self.outcomes.items(), key=lambda each: (each[1].verdict.status != "disagree", bool(each[1].verdict))
        )

    @property
    def reason(self) -> str:
        parts = []
        for finding, count in Counter(each.finding for _, each in self.worst_first).items():
            names = [name for name, each in self.outcomes.items() if each.finding == finding]
            parts.append(
                f"{finding.capitalize()} on {plural(count, 'target') if finding == 'right' else joined(names, 6)}."
            )
        return " ".join(parts)

    @property
    def table(self) -> pd.DataFrame:
        rows = {
            name: {"status": each.verdict.status, "finding": each.finding} | each.figures
            for name, each in self.outcomes.items()
        }
        table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("target")
        return table.assign(reason=[verdict.reason for verdict in self.verdicts.values()])

    @property
    def shown(self) -> pd.DataFrame:
        """The table as text, without the reasons."""
        table = self.table.drop(columns="reason").dropna(axis=1, how="all")
        return table.map(_as_text).reset_index()

    def __repr__(self) -> str:
        failing: dict[str, list[str]] = {}
        for name, verdict in self.verdicts.items():
            if not verdict:
                failing.setdefault(f"{verdict.reason} {verdict.advice}".strip(), []).append(name)
        why = [f"{joined(names, 4)}: {reason}" for reason, names in failing.items()]
        return "\n\n".join([f"{self.status}: {self.reason}", self.shown.to_string(index=False), *why])

    def _repr_html_(self) -> str:
        with pd.option_context("display.max_colwidth", None):
            table = self.shown.assign(reason=self.table["reason"].to_numpy()).to_html(index=False)
        return f"<p><strong>{self.status}</strong>: {escape(self.reason)}</p>{table}"

    def to_dict(self) -> dict[str, Any]:
        rows = json.loads(self.table.to_json(orient="index", double_precision=15))
        return {
            "format": storage.RESULT_FORMAT,
            "generator": storage.GENERATOR,
            "topic": self.name,
            "method": self.kind,
            **{name: getattr(self, name) for name in ("status", "reason", "command", "analysis")},
            "targets": {
                name: rows[name] | verdict.to_dict(5) | {"summary": []} for name, verdict in self.verdicts.items()
            },
        }

    @public
    def save(self, folder: str | Path) -> Path:
        """Write FOLDER/index.html and FOLDER/result.json, and return the page."""
        from bayes_gallery.report.pages import check_page

        storage.check_report(folder := Path(folder).expanduser(), self.analysis)
        storage.write(folder, {"index.html": check_page(self), "result.json": json.dumps(self.to_dict()).encode()})
        return folder / "index.html"
