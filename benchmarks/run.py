"""Rerun the benchmarks, rewrite their tables in docs/performance.md, and redraw its chart.

uv run --group benchmark python benchmarks/run.py [SECTION ...]
"""

import importlib
import logging
import re
import sys
import warnings
from pathlib import Path

from measuring import Row

from bayes_gallery.engine.progress import log
from bayes_gallery.engine.settings import one_blas_thread
from bayes_gallery.report.exhibits import GREY, INK, PALETTE, canvas, house_style, plain_log_axis

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"
SECTION = re.compile(r"<!-- (\w+\.\w+) -->\n(.*?)<!-- end -->", re.DOTALL)


def markdown(rows: list[Row]) -> str:
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(row.values() for row in rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def rerun(section: str) -> None:
    """A section is named for the function, in this folder, that yields its rows."""
    module, function = section.split(".")
    rows = []
    log.setLevel(logging.ERROR)
    with one_blas_thread(), warnings.catch_warnings(action="ignore"):  # short runs are measured, and not trusted
        for row in getattr(importlib.import_module(module), function)():
            print(" | ".join(row.values()), flush=True)
            rows.append(row)
    table = f"<!-- {section} -->\n{markdown(rows)}<!-- end -->"
    text = SECTION.sub(lambda found: table if found[1] == section else found[0], PAGE.read_text(encoding="utf-8"))
    PAGE.write_text(text, encoding="utf-8")


def chart() -> None:
    rows = []
    for _, table in SECTION.findall(PAGE.read_text(encoding="utf-8")):
        header, *lines = [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()] or [[]]
        rows += [dict(zip(header, line, strict=True)) for line in lines[1:] if "ratio" in header]
    with house_style():
        figure, axes = canvas(height=1.0 + 0.2 * len(rows))
        for height, row in enumerate(rows):
            missed = "missed" in row["target"]
            axes.scatter(
                float(row["ratio"].replace(",", "")), height, 26, PALETTE[missed], marker="oX"[missed], zorder=3
            )
            if row["target"]:
                axes.scatter(float(row["target"].split()[0]), height, 70, INK, marker="|")
        axes.axvline(1, color=GREY, linewidth=1)
        axes.set(xscale="log", xlabel="our speed ÷ the best peer's", ylim=(len(rows), -1))
        axes.set_title("| target    ● met, or none set    ✖ missed", size="small")
        axes.set_yticks(range(len(rows)), [row["problem"] for row in rows], size=7.5)
        axes.grid(axis="y", color="#eeeeee")
        plain_log_axis(axes.xaxis)
        figure.savefig(PAGE.with_name("performance.png"), dpi=130)


def main() -> None:
    sections = [name for name, _ in SECTION.findall(PAGE.read_text(encoding="utf-8"))]
    if unknown := set(sys.argv[1:]) - set(sections):
        sys.exit(f"no section {', '.join(unknown)}; there are {', '.join(sections)}")
    for section in sys.argv[1:] or sections:
        rerun(section)
    chart()


if __name__ == "__main__":
    main()
