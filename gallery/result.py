"""What `run` returns."""

import json
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayes_gallery.agreement.verdict import Status, Verdict, overall
from bayes_gallery.data.readers.netcdf import as_netcdf
from bayes_gallery.data.wording import listing
from bayes_gallery.engine.calls import public
from bayes_gallery.engine.progress import stage
from bayes_gallery.engine.settings import one_blas_thread
from bayes_gallery.engine.storage import GENERATOR, RESULT_FORMAT, list_contents
from bayes_gallery.report import pages, site
from bayes_gallery.study import Study
from bayes_gallery.topic import Topic
from bayes_gallery.version import __version__


@dataclass(repr=False)
class Result:
    topic: Topic
    study: Study
    seed: int
    command: str
    """The command line that gives the same result."""
    analysis: str
    """A fingerprint of the model, the data and the prior. A report replaces only one that has the same."""

    @property
    @public
    def fits(self) -> dict[str, xr.DataTree]:
        return {name: list_contents(fit.tree) for name, fit, verdict in self.study.each() if verdict is not None}

    @property
    def verdicts(self) -> dict[str, Verdict]:
        return {name: verdict for name, _, verdict in self.study.each() if verdict is not None}

    @property
    def status(self) -> Status:
        """A healthy reference is not a comparison, so by itself it earns no agreement."""
        return overall(
            verdict.status
            for study in (self.study, *self.study.examples.values())
            for name, verdict in study.verdicts.items()
            if name != study.reference or not verdict
        )

    @property
    def unchecked(self) -> tuple[str, ...]:
        """The names of what some verdict left out."""
        return tuple(dict.fromkeys(name for verdict in self.verdicts.values() for name in verdict.unchecked))

    @property
    def reason(self) -> str:
        reason, named = f"Every method kept its promise. {self.topic.caveat}".strip(), tuple[str, ...]()
        if self.status != "agree":
            failing = [
                (f"{name}: {verdict.reason}", verdict.unchecked)
                for name, verdict in self.verdicts.items()
                if verdict.status == self.status
            ]
            reason, named = next(iter(failing), ("No method applied.", ()))
        rest = [name for name in self.unchecked if name not in named]
        return f"{reason} Not compared: {listing(rest)}." if rest else reason

    @public
    def to_dict(self) -> dict[str, Any]:
        """The content of result.json."""
        methods = {}
        for name, fit, verdict in self.study.each():
            if verdict is not None:
                ess = fit.health.ess if fit.promise == "exact" else np.nan
                methods[name] = verdict.to_dict() | {
                    "promise": fit.promise,
                    "about": fit.about,
                    "kind": fit.algorithm.kind if fit.algorithm else None,
                    "example": name.removesuffix(fit.name).removesuffix("-"),
                    "chains": fit.shape[0],
                    "draws": fit.shape[1],
                    "seconds": fit.seconds,
                    "cpu_seconds": fit.cpu_seconds,
                    "compile_seconds": fit.compile_seconds,
                    "ess": ess if np.isfinite(ess) else None,
                    "ess_per_second": ess / fit.cpu_seconds if np.isfinite(ess) else None,
                }
        problem = self.study.problem
        return {
            "format": RESULT_FORMAT,
            "generator": GENERATOR,
            "version": __version__,
            "topic": self.topic.name,
            "analysis": self.analysis,
            "data": problem.source,
            "formula": problem.recipe.get("formula", ""),
            "title": self.topic.title,
            "question": self.question,
            "order": self.topic.order,
            "status": self.status,
            "reason": self.reason,
            "unchecked": list(self.unchecked),
            "command": self.command,
            "seed": self.seed,
            "prior": problem.prior,
            "notes": list(problem.notes),
            "notices": [*problem.notices, *self.study.notices],
            "methods": methods,
            "skipped": self.study.skipped,
        }

    @property
    def question(self) -> str:
        return str(self.study.problem.question or self.topic.question)

    @property
    @public
    def table(self) -> pd.DataFrame:
        methods = pd.DataFrame.from_dict(self.to_dict()["methods"], orient="index")
        return methods.reindex(columns=["promise", "status", "seconds", "ess_per_second", "reason"]).rename_axis(
            "method"
        )

    @public
    def save(self, folder: str | Path = "reports") -> Path:
        """Write index.html, result.json and METHOD.nc in a subfolder, refresh the index, and return the page."""
        return site.publish(Path(folder), self.topic.name, self.files())

    @public
    def files(self) -> dict[str, bytes]:
        with one_blas_thread(), stage(f"{self.topic.name}: writing the page"):
            record = self.to_dict()
            files = {f"{name}.nc": as_netcdf(tree) for name, tree in self.fits.items()}
            page = pages.topic_page(self.topic, self.study, record)
        return files | {"index.html": page, "result.json": json.dumps(record, indent=2, ensure_ascii=False).encode()}

    @public
    def __repr__(self) -> str:
        return f"{self.topic.name}: {self.status}. {self.reason}\n{self.table.drop(columns='reason')}"

    @public
    def _repr_html_(self) -> str:
        heading = f"<p><strong>{escape(self.topic.name)}: {self.status}</strong>. {escape(self.reason)}</p>"
        with pd.option_context("display.max_colwidth", None):
            return heading + str(self.table.to_html(float_format="{:,.3g}".format, na_rep=""))
