"""Fill the templates. Every page is one file that loads nothing from elsewhere, and all text in it is escaped."""

import re
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd
from markupsafe import Markup

from bayes_gallery.agreement.quantities import Quantities
from bayes_gallery.agreement.verdict import Verdict
from bayes_gallery.data.wording import rough
from bayes_gallery.engine.storage import PAGE_MARK
from bayes_gallery.report import figures
from bayes_gallery.report.estimates import as_text, scalar_summary
from bayes_gallery.report.exhibits import INK, PALETTE, Exhibit, colour, house_style
from bayes_gallery.report.listings import beneath, listings, paragraphs
from bayes_gallery.report.mathematics import typeset
from bayes_gallery.study import Study
from bayes_gallery.topic import Topic
from bayes_gallery.version import __version__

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
    environment.filters |= {"typeset": typeset, "listings": listings, "beneath": beneath}
    environment.globals["mark"] = Markup(PAGE_MARK)
    return environment


def render(template: str, **content: Any) -> bytes:
    return _environment().get_template(template).render(**content).encode(errors="replace")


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


def _estimates(study: Study, most: int | None) -> dict[str, pd.DataFrame]:
    """The default method's, and the reference's too if that method did not agree with it."""
    names = [study.default.name, None if study.verdicts.get(study.default.name) else study.reference]
    fits = [study.fits[name] for name in names if name in study.fits and study.fits[name].estimate.values]
    tables = {fit.name: as_text(scalar_summary(fit.tree, most)) for fit in fits}
    return {name: table.rename_axis("quantity").reset_index() for name, table in tables.items()}


def _analysis(topic: Topic, study: Study) -> dict[str, Any]:
    """What an analyst reads first. A regression has all its estimates there, and other models have their own tables."""
    assert topic.after
    return {
        "answer": topic.after.answer(study),
        "estimates": _estimates(study, None) if topic.after.family else {},
        "lead": list(topic.after.figures(study)),
        "checks": list(topic.checks(study)) if topic.checks else [],
    }


def report_page(topic: Topic, study: Study, record: dict[str, Any]) -> bytes:
    with house_style():
        analysis = _analysis(topic, study)
    return render("report.html", topic=topic, study=study, record=record, version=__version__, **analysis)


def topic_page(topic: Topic, study: Study, record: dict[str, Any]) -> bytes:
    exact, is_analysis = study.default.promise == "exact", bool(topic.after) and not study.problem.featured
    with house_style():
        own = list(topic.figures(study)) if topic.figures else []
        opening = (
            _analysis(topic, study)
            if is_analysis
            else {
                "answer": topic.answer(study) if topic.answer else "",
                "estimates": {} if topic.summary else _estimates(study, MOST_SUMMARY_ROWS),
                "lead": own[:1],
                "checks": list(topic.checks(study)) if topic.checks and exact else [],
            }
        )
        comparison, diagnostics = _comparison(study)
    model = [topic.model_source or topic.model] if topic.model else []
    return render(
        "topic.html",
        topic=topic,
        study=study,
        record=record,
        **opening,
        is_analysis=is_analysis,
        story=paragraphs(topic.story),
        model=[*model, *beneath(model, "models")],
        algorithms={name: fit.algorithm for name, fit, _ in study.each() if fit.algorithm},
        exhibits=own if is_analysis else own[1:],
        main=next(
            filter(None, (each.frames[each.start].image for each in (*opening["lead"], *own, *reversed(comparison)))),
            None,
        ),
        comparison=comparison,
        diagnostics=diagnostics,
        most_rows=MOST_SUMMARY_ROWS,
        verdicts={name: verdict for name, _, verdict in study.each() if verdict is not None},
        colours={name: colour(fit) for name, fit, _ in study.each()},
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


def check_page(report: Any) -> bytes:
    with house_style():
        plots = {}
        for name, outcome in report.outcomes.items():
            if sides := outcome.sides:
                colours = {sides[0].side: PALETTE[1], sides[1].side: INK}
                names = figures.shown_quantities(sides[0], [outcome.verdict], 3)
                caption = "Histograms of your draws and of exact ones. They should differ only by noise."
                overlay = [
                    replace(each, title="The draws, overlaid", caption=caption)
                    for each in figures.overlay(sides, names, colours)
                ]
                plots[name] = [
                    *overlay,
                    *figures.pair_plot(outcome.verdict, sides, colours),
                ]
    return render("check.html", report=report, plots=plots, version=__version__)


def calibration_page(calibration: Any, lower: np.ndarray, upper: np.ndarray) -> bytes:
    with house_style():
        plot = figures.rank_ecdfs(calibration.ranks[calibration.table["quantity"][:9]], lower, upper)
    return render("calibration.html", calibration=calibration, plot=plot)
