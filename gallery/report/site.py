"""A folder of reports: one subfolder for each topic, and an index made from whichever are there."""

import json
from html.parser import HTMLParser
from pathlib import Path
from typing import Any

from bayes_gallery import storage
from bayes_gallery.progress import stage
from bayes_gallery.report import pages
from bayes_gallery.report.exhibits import GREY, PALE, PALETTE, Exhibit, canvas, exhibit, house_style
from bayes_gallery.result import Result
from bayes_gallery.settings import one_blas_thread
from bayes_gallery.topic import Topic


def check_folder(folder: Path, topic: Topic) -> None:
    names = ["index.html", "result.json", "pymc.nc", *(f"{name}.nc" for name in topic.methods)]
    storage.check_writable(folder / "index.html", *(folder / topic.name / name for name in names))


def files_of(result: Result) -> dict[str, bytes]:
    with one_blas_thread(), stage(f"{result.topic.name}: writing the page"):
        record = result.to_dict()
        files = {f"{name}.nc": storage.as_netcdf(tree) for name, tree in result.fits.items()}
        page = pages.topic_page(result, record)
    return files | {"index.html": page, "result.json": json.dumps(record, indent=2, ensure_ascii=False).encode()}


def publish(folder: Path, name: str, files: dict[str, bytes]) -> Path:
    """Replace one topic's files, remove the fits that only its last run had, and refresh the index."""
    storage.check_writable(folder / "index.html")
    earlier = [f"{method}.nc" for method in (_record(folder / name) or {}).get("methods", ())]
    stale = [path for path in (folder / name).glob("*.nc") if path.name in earlier and path.name not in files]
    storage.write(folder / name, files, remove=tuple(filter(storage.is_ours, stale)))
    records = [record | {"folder": each.name} for each in sorted(folder.iterdir()) if (record := _record(each))]
    records.sort(key=lambda record: record["order"])
    for record in records:
        record["thumbnail"] = _first_picture(folder / record["folder"] / "index.html")
    with house_style():
        page = pages.render("index.html", records=records, chart=_speed_chart(records))
    storage.write(folder, {"index.html": page})
    return folder / name / "index.html"


def _record(folder: Path) -> dict[str, Any] | None:
    path = folder / "result.json"
    record = json.loads(path.read_bytes()) if storage.is_ours(path) else {}
    return record if {"order", "title", "question", "status", "methods"} <= set(record) else None


class _Pictures(HTMLParser):
    first: str | None = None

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        source = dict(attrs).get("src") or ""
        if self.first is None and "data-main" in dict(attrs) and source.startswith("data:image/"):
            self.first = source


def _first_picture(page: Path) -> str | None:
    parser = _Pictures()
    if storage.is_ours(page):
        parser.feed(page.read_text(encoding="utf-8"))
    return parser.first


def _speed_chart(records: list[dict[str, Any]]) -> Exhibit | None:
    rows = []
    for record in records:
        speeds = {name: m for name, m in record["methods"].items() if m.get("ess_per_second") and not m.get("example")}
        if (pymc := speeds.pop("pymc", None)) and speeds:
            rows.append((record, pymc["ess_per_second"], speeds))
    if not rows:
        return None
    figure, axes = canvas(height=1.3 + 0.32 * len(rows))
    marks = {"agree": ("o", PALETTE[0]), "inconclusive": ("s", PALETTE[4]), "disagree": ("X", PALETTE[1])}
    handles = {}
    for height, (_, pymc, speeds) in enumerate(rows):
        for method in speeds.values():
            marker, colour = marks[method["status"]]
            handles[method["status"]] = axes.scatter(method["ess_per_second"] / pymc, height, 30, colour, marker=marker)
        name, best = max(speeds.items(), key=lambda item: item[1]["ess_per_second"])
        axes.annotate(
            name, (best["ess_per_second"] / pymc, height), (7, 0), textcoords="offset points", va="center", size="small"
        )
    axes.grid(axis="y", color=PALE, linewidth=0.6)
    axes.set_axisbelow(True)
    axes.axvline(1, color=GREY, linewidth=1)
    axes.set(
        xscale="log", xlabel="effective draws per CPU second, as a multiple of PyMC's", ylim=(len(rows) - 0.4, -0.6)
    )
    axes.set_xlim(right=axes.get_xlim()[1] * 5)
    axes.set_yticks(range(len(rows)), [record["topic"] for record, _, _ in rows])
    figure.legend(handles.values(), handles, loc="outside upper center", ncols=3, frameon=True, title="verdict")
    caption = (
        "Each mark is one exact hand-written sampler, shaped by its verdict and timed in that run. The fastest is"
        " named."
    )
    return exhibit("Agreement and speed", figure, caption)
