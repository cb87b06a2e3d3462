"""A folder of reports: one subfolder for each analysis, and an index made from whichever are there."""

import json
import os
import re
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, get_args

from bayes_gallery.algorithms import Kind
from bayes_gallery.calibration import Calibration
from bayes_gallery.engine import storage
from bayes_gallery.engine.progress import log
from bayes_gallery.report import pages
from bayes_gallery.report.exhibits import GREY, PALE, PALETTE, Exhibit, canvas, exhibit, house_style
from bayes_gallery.topic import Topic

PAGE_FILES = ("index.html", "result.json")


def check_folder(folder: Path) -> None:
    storage.check_writable(folder / "index.html", storage.INDEX)


def _in_the_way(place: Path, names: Iterable[str]) -> list[Path]:
    """What a report here would replace that is no part of the report that is here already."""
    ours = [place / name for name in _files_in(place)]
    return [path for name in names if os.path.lexists(path := place / name) and path not in ours]


def check_gallery_place(folder: Path, topic: Topic) -> None:
    """A topic of the gallery has one place, so it is refused if a file of the user's is there."""
    _check_own_place(folder / topic.name, [*PAGE_FILES, "pymc.nc", *(f"{name}.nc" for name in topic.methods)])


def _check_own_place(place: Path, names: Iterable[str]) -> None:
    storage.check_place(place / "index.html")
    for path in _in_the_way(place, names):
        storage.check_writable(path, None)


def _files_in(place: Path) -> list[str]:
    """The files of the report that is here, as its result.json lists them."""
    if not (record := storage.read_record(place / "result.json")):
        return []
    fits = [f"{method}.nc" for method in record.get("methods", ()) if Path(method).name == method]
    return [name for name in (*PAGE_FILES, *fits) if storage.analysis_at(place / name)]


def _place_for(folder: Path, name: str, analysis: str, files: Iterable[str], may_have_name: bool = True) -> Path:
    """Where this analysis was before; or else under the topic's name if that is free, or under one of its own."""
    places = [folder / name][:may_have_name] + [folder / f"{name}-{analysis[:length]}" for length in range(6, 17)]
    usable = [place for place in places if not place.is_file() and not _in_the_way(place, files)]
    held = {place: storage.analysis_at(place / "result.json") for place in usable}
    return next((p for wanted in (analysis, None) for p in usable if held[p] == wanted), places[-1])


def publish(folder: Path, name: str, files: dict[str, bytes]) -> Path:
    """Write one report, remove the fits that only its last run had, and refresh the index."""
    check_folder(folder)
    analysis = str(storage.analysis_in(json.loads(files["result.json"])))
    place = folder / name if analysis == storage.GALLERY else _place_for(folder, name, analysis, files)
    _check_own_place(place, files)
    earlier = _files_in(place)
    if earlier and (other := str(storage.analysis_at(place / "result.json"))) != analysis:
        aside = _place_for(folder, name, other, earlier, may_have_name=False)
        storage.write(aside, {each: (place / each).read_bytes() for each in earlier})
        log.warning("Moved your earlier analysis from %s, the gallery's own place, to %s.", place, aside)
    storage.write(place, files, remove=tuple(place / each for each in earlier if each not in files))
    _refresh_index(folder)
    return place / "index.html"


def publish_calibration(folder: Path, calibration: Calibration) -> Path:
    page = calibration.save(_place_for(folder / "calibration", calibration.topic, calibration.analysis, PAGE_FILES))
    _refresh_index(folder)
    return page


def publish_check(folder: Path, name: str, analysis: str, save: Callable[[Path], Path]) -> Path:
    page = save(_place_for(folder / "checks", name, analysis, PAGE_FILES))
    _refresh_index(folder)
    return page


def _records(folder: Path, pattern: str, *needed: str) -> list[dict[str, Any]]:
    found = [(path, storage.read_record(path)) for path in sorted(folder.glob(f"{pattern}/result.json"))]
    return [
        record
        | {"folder": path.parent.relative_to(folder).as_posix(), "own": storage.analysis_in(record) != storage.GALLERY}
        | {"written": time.strftime("%Y-%m-%d %H:%M", time.localtime(path.stat().st_mtime))}
        for path, record in found
        if {"status", "command", *needed} <= set(record)
    ]


def _refresh_index(folder: Path) -> None:
    records = sorted(_records(folder, "*", "order", "title", "question", "methods"), key=lambda record: record["order"])
    for record in records:
        record["thumbnail"] = _main_picture(folder / record["folder"] / "index.html")
    calibrations = _records(folder, "calibration/*", "topic", "method") + _records(
        folder, "checks/*", "topic", "method"
    )
    with house_style():
        content = {"chart": _speed_chart(records), "kinds": get_args(Kind.__value__)}
        page = pages.render("index.html", records=records, calibrations=calibrations, **content)
    storage.write(folder, {"index.html": page})


def _main_picture(page: Path) -> str | None:
    text = page.read_text(encoding="utf-8") if storage.analysis_at(page) else ""
    found = re.search(r'<img data-main [^>]*src="(data:image/[^"]+)"', text)
    return found[1] if found else None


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
    axes.set_yticks(range(len(rows)), [record["folder"] for record, _, _ in rows])
    figure.legend(handles.values(), handles, loc="outside upper center", ncols=3, frameon=True, title="verdict")
    caption = "Each mark is one exact hand-written sampler, timed in its own run. The fastest of each topic is named."
    return exhibit("Agreement and speed", figure, caption)
