"""Fill the templates. Every page is one file that loads nothing from elsewhere, and all text in it is escaped."""

import ast
import inspect
import re
import textwrap
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd
from latex2mathml.converter import convert
from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from bayes_gallery.agreement.quantities import Quantities
from bayes_gallery.agreement.verdict import Verdict
from bayes_gallery.data.wording import rough
from bayes_gallery.report import figures
from bayes_gallery.report.exhibits import INK, PALETTE, Exhibit, colour, house_style
from bayes_gallery.result import Result, Study
from bayes_gallery.storage import PAGE_MARK
from bayes_gallery.summarising import as_text, scalar_summary
from bayes_gallery.topic import Listing

LIBRARIES = ("bayes-gallery", "pymc", "nutpie", "arviz", "numba", "numpy")
MOST_SUMMARY_ROWS = 60


def _cells(column: pd.Series) -> list[str]:
    """Numbers that were rounded to a few places all show that many. Others get four figures."""
    numbers = [float(value) for value in column if isinstance(value, float | np.floating) and not np.isnan(value)]
    places = next((count for count in range(5) if all(round(value, count) == value for value in numbers)), None)

    def text(value: Any) -> str:
        if not isinstance(value, float | np.floating):
            return "" if value is None or value is pd.NA else str(value)
        if places is not None and abs(float(value)) < 1e9:
            return f"{value:z,.{places}f}"
        return "" if np.isnan(value) else f"{value:,.0f}" if 1e3 <= abs(float(value)) < 1e9 else f"{value:.4g}"

    return list(map(text, column))


def _laid_out(frame: pd.DataFrame) -> tuple[list[bool], list[tuple[str, ...]]]:
    """Which columns hold numbers, and so are set to the right; and the rows as text."""
    columns = [_cells(column) for _, column in frame.items()]
    numeric = [all(re.fullmatch(r"[-+−\d.,e± ]*", cell) for cell in column) for column in columns]
    return numeric, list(zip(*columns, strict=True))


@cache
def _environment() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(Path(__file__).parent / "templates")
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters |= {"laid_out": _laid_out, "rough": lambda value: "" if value is None else rough(value)}
    environment.globals["mark"] = Markup(PAGE_MARK)
    return environment


def render(template: str, **content: Any) -> bytes:
    return _environment().get_template(template).render(**content).encode(errors="replace")


def _without_docstring(source: str) -> tuple[list[str], str]:
    """A function's other lines, and its docstring as it was typed, if that has lines of its own."""
    lines = source.split("\n")
    with suppress(SyntaxError):  # a lambda's lines need not be a whole statement
        if isinstance(node := ast.parse(source).body[0], ast.FunctionDef) and ast.get_docstring(node):
            span = slice(node.body[0].lineno - 1, node.body[0].end_lineno)
            typed = "\n".join(lines[span]).strip()
            if typed == ast.get_source_segment(source, node.body[0]):
                del lines[span]
                return lines, typed.lstrip("rRuU").strip("\"'")
    return lines, ""


def _listing(shown: Callable[..., Any] | Listing) -> dict[str, Any] | None:
    """The source that actually ran, highlighted. Its docstring is set apart as prose, which wraps at any width."""
    if not isinstance(shown, Listing):
        function = inspect.unwrap(getattr(shown, "py_func", shown))
        place = function.__module__.removeprefix("bayes_gallery.").replace(".", "/") + ".py"
        shown = Listing(place, inspect.getsource(function))
    if not shown.source:
        return None
    lines, prose = _without_docstring(textwrap.dedent(shown.source))
    code = highlight("\n".join(lines), PythonLexer(), HtmlFormatter(nowrap=True)).splitlines()
    indents = [len(line) - len(line.lstrip()) for line in lines]
    return {
        "place": shown.place,
        "prose": _paragraphs(prose),
        "lines": list(zip(map(Markup, code), indents, strict=False)),
    }


def _paragraphs(text: str) -> list[str]:
    return [" ".join(paragraph.split()) for paragraph in text.split("\n\n") if paragraph.strip()]


def _typeset(line: str) -> list[Markup]:
    """LaTeX as MathML, which browsers set without any script or font of ours. It may wrap at each wide space."""
    pieces = (convert(piece, display="block") for piece in line.split(r"\qquad"))
    pieces = (re.sub("<mi>log</mi>(?=<m[is])", r'\g<0><mspace width="0.17em"/>', piece) for piece in pieces)
    return [Markup(piece.replace("<mi>&#x0007E;</mi>", "<mo>&#x0223C;</mo>")) for piece in pieces]


def _comparison(study: Study) -> tuple[list[Exhibit], list[Exhibit]]:
    """The exhibits that are always open, and ArviZ's plots of the two sides."""
    drawn = {name: fit for name, fit in study.fits.items() if fit.shape[1] > 1 and fit.estimate.values}
    if not drawn:
        return [], []
    colours = {name: colour(fit) for name, fit in study.fits.items()}
    runs = {name: fit.quantities() for name, fit in drawn.items()}
    first = runs.get(study.default.name) or next(iter(runs.values()))
    names = figures.shown_quantities(first, list(study.verdicts.values()), 6)
    shown = [*figures.gap_plot(study.verdicts, colours), *figures.overlay(list(runs.values()), names, colours)]
    for name, verdict in study.verdicts.items():
        if name in runs and study.reference in runs:
            shown += figures.pair_plot(verdict, [runs[name], runs[study.reference]], colours)
    failing = [name for name, verdict in study.verdicts.items() if not verdict and drawn.get(name)]
    sides = [runs[name] for name in dict.fromkeys([*failing[:1], first.side, "pymc"]) if name in runs]
    return shown, [plot for run in sides for plot in figures.arviz_plots(run, [n for n in names if n in run.names][:3])]


def topic_page(result: Result, record: dict[str, Any]) -> bytes:
    topic, study = result.topic, result.study
    with house_style():
        own = list(topic.figures(study)) if topic.figures else []
        exact = study.default.method.promise.kind == "exact"
        checks = list(topic.checks(study)) if topic.checks and exact else []
        comparison, diagnostics = _comparison(study)
    summary = None
    if study.default.estimate.values and not topic.summary:
        summary = as_text(scalar_summary(study.default.tree, MOST_SUMMARY_ROWS)).rename_axis("quantity").reset_index()
    return render(
        "topic.html",
        topic=topic,
        study=study,
        record=record,
        answer=topic.answer(study) if topic.answer else "",
        story=_paragraphs(topic.story),
        mathematics=[_typeset(line) for line in topic.mathematics],
        model=_listing(topic.model_source or topic.model) if topic.model else None,
        steps=list(filter(None, map(_listing, topic.steps))),
        exhibits=own,
        main=next(filter(None, (each.frames[each.start].image for each in (*own, *reversed(comparison)))), None),
        comparison=comparison,
        diagnostics=diagnostics,
        checks=checks,
        summary=summary,
        most_rows=MOST_SUMMARY_ROWS,
        verdicts=result.verdicts,
        colours={name: colour(fit) for name, fit, _ in result.each()},
        credits=sorted({each.problem.credit for each in (study, *study.examples.values())} - {""}),
        versions={name: version(name) for name in LIBRARIES},
    )


def comparison_page(verdict: Verdict, a: Quantities, b: Quantities) -> bytes:
    colours = {a.side: PALETTE[0], b.side: INK}
    names = figures.shown_quantities(a, [verdict], 6)
    with house_style():
        comparison = [*figures.gap_plot({a.side: verdict}, colours), *figures.pair_plot(verdict, [a, b], colours)]
        comparison += figures.overlay([a, b], names, colours)
        diagnostics = [plot for run in (a, b) for plot in figures.arviz_plots(run, names[:3])]
    return render("comparison.html", verdict=verdict, a=a, b=b, comparison=comparison, diagnostics=diagnostics)


def calibration_page(calibration: Any, lower: np.ndarray, upper: np.ndarray) -> bytes:
    with house_style():
        plot = figures.rank_ecdfs(calibration.ranks[calibration.table["quantity"][:9]], lower, upper)
    return render("calibration.html", calibration=calibration, plot=plot)
