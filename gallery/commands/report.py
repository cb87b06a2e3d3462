"""`report`: a page for whoever must act on a fit. It needs no PyMC, and gives no verdict on the sampler."""

import json
from pathlib import Path
from typing import Any

import xarray as xr

from bayes_gallery.commands.output import print_record
from bayes_gallery.engine import storage
from bayes_gallery.engine.calls import public
from bayes_gallery.engine.progress import stage
from bayes_gallery.engine.reopening import reopen
from bayes_gallery.engine.settings import one_blas_thread
from bayes_gallery.report import pages
from bayes_gallery.study import Study


def write_report(
    fit: xr.DataTree | str | Path, data: Any, out: str | Path, *, decimal: str | None = None, sheet: str | None = None
) -> Path:
    """Write OUT/index.html, one file that can be shared, and return its path. `data` must be what was fitted."""
    storage.check_place(page := Path(out).expanduser() / "index.html")
    with one_blas_thread():
        topic, made, tree = reopen(fit, data, decimal, sheet)
        storage.check_report(page.parent, analysis := storage.fingerprint("report", str(tree.attrs["analysis"])))
        record = {"format": storage.RESULT_FORMAT, "generator": storage.GENERATOR, "analysis": analysis}
        record |= {name: str(tree.attrs.get(name, "")) for name in ("method", "reason", "prior", "seed")}
        with stage("writing the page"):
            notices = str(tree.attrs["notices"]).splitlines()
            if tree.attrs["promise"] != "exact":
                notices.insert(0, f"These are not exact draws, but an approximation by {made.about}.")
            content = pages.report_page(topic, Study(made.problem, {made.name: made}, notices=notices), record)
    storage.write(page.parent, {page.name: content, "result.json": json.dumps(record).encode()})
    return page


def main(as_json: bool, options: dict[str, str], **keywords: Any) -> int:
    page = public(write_report)(**keywords)
    print_record({"page": str(page)}) if as_json else print(f"The report is at {page}")
    return 0
