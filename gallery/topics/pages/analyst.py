"""What opens the page of a user's regression: an answer in their own columns, and a picture of each predictor."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.dates import ConciseDateFormatter

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.formulas import design
from bayes_gallery.data.formulas.families import middle_cut
from bayes_gallery.data.problems.regression import Regression
from bayes_gallery.data.readers import dates
from bayes_gallery.data.wording import joined, plural
from bayes_gallery.report import model_checks
from bayes_gallery.report.estimates import digits, interval
from bayes_gallery.report.exhibits import INK, PALETTE, Exhibit, canvas, exhibit, legend, wrapped
from bayes_gallery.study import Fit, Study
from bayes_gallery.topics.shared import contrasts
from bayes_gallery.topics.shared.contrasts import Change, Rows

MOST_COLUMNS, MOST_SENTENCES, MOST_SPREADS = 12, 4, 6
MOST_LEVELS, MOST_CURVES = 12, 5  # of a column whose every contrast is given, and of one that a curve is split by
CURVE_ROWS, CURVE_DRAWS, GRID = 1_000, 300, 25
WORK = 10**7  # rows by draws


class Finding(NamedTuple):
    name: str
    change: Change
    draws: np.ndarray

    @property
    def clarity(self) -> float:
        return float(abs(self.draws.mean()) / (self.draws.std() + 1e-300))


def _rows_of(fit: Fit) -> Rows:
    """Predictions are for one trial or one unit of exposure, so a row counts as often as it has those."""
    problem: Regression = fit.problem
    count, group = len(problem.rows), {each.factor: each.group for each in problem.groupings}
    frequency = np.exp(problem.offset) * problem.count
    frame, posterior = problem.rows.reset_index(drop=True), fit.tree.posterior.to_dataset()
    draws = int(np.clip(WORK // count, 200, 1_000))
    return Rows(problem.family, posterior, problem.recipe, frame, np.zeros(count), group, frequency, draws, True)


def _over(problem: Regression) -> str:
    size = problem.recipe.get("trials") or problem.recipe["exposure"]
    return "averaged over the rows" + f" in proportion to {size}" * bool(size)


def _standing_for(rows: Rows, most: int) -> Rows:
    """All of them; or so many, evenly spaced in the order of their predictions."""
    if len(rows.frame) <= most:
        return rows
    order = np.argsort(np.concatenate([each.mean(axis=(1, 2)) for _, each in replace(rows, draws=5).predictions(True)]))
    shares = rows.frequency[order].cumsum() / rows.frequency.sum()
    return replace(rows.take(order[np.searchsorted(shares, (np.arange(most) + 0.5) / most)]), frequency=np.ones(most))


def expected(problem: Regression) -> str:
    """What the page's effects and curves are of."""
    name, recipe = problem.outcome_name, problem.recipe
    if levels := recipe.get("outcome_levels"):
        return f"probability that {name} is above {levels[middle_cut(problem.outcome, problem.count)]}"
    if problem.family.outcome == "binary":
        return (
            f"probability that {name} = {recipe['event']}"
            if "event" in recipe
            else f"probability of {name}" + " in one trial" * (problem.trials is not None)
        )
    return f"{'typical' if 'degrees' in problem.own else 'expected'} {name}" + (
        f" per unit of {recipe['exposure']}" if recipe["exposure"] else ""
    )


def _one_level(problem: Regression, draws: np.ndarray) -> np.ndarray:
    return np.asarray(
        draws[..., middle_cut(problem.outcome, problem.count) + 1 if problem.to_cuts is not None else 0 :].sum(axis=-1)
    )


def _is_straight(rows: Rows, name: str) -> bool:
    factors = [each for each in design.formula_of(rows.recipe).inputs.factors if name in dict(each.uses)]
    return all(each.is_column for each in factors)


def _changes(problem: Regression, rows: Rows, name: str) -> list[Change]:
    """A slope only where the column enters as a straight line. Two values, or a curve, get a change between values."""
    if rows.levels_of(name):
        return contrasts.changes_in(rows, name)
    values = problem.rows[name].to_numpy(float)
    if _is_straight(rows, name) and np.unique(values).size > 2:
        return contrasts.changes_in(rows, name)
    low, high = np.quantile(values, [0.25, 0.75], weights=problem.count, method="inverted_cdf")
    some, distinct = rows.take(model_checks.some_rows(values.size, 200)), np.unique(values)
    others = distinct[np.linspace(distinct.size - 1, 0, min(distinct.size, 20)).astype(int)]
    for a, b in [(low, high), *((distinct[0], each) for each in others)]:  # the first pair that the formula tells apart
        if not np.array_equal(some.with_column(name, a).terms(), some.with_column(name, b).terms()):
            return [Change(f"{rows.shown(name, b)} against {rows.shown(name, a)}", a, b)]
    return [Change(f"{rows.shown(name, high)} against {rows.shown(name, low)}", low, high)]


class _Analysis:
    """Its parts are shared by the answer and the figures."""

    def __init__(self, fit: Fit) -> None:
        self.problem, self.rows = fit.problem, _rows_of(fit)
        self.columns = design.formula_of(fit.problem.recipe).inputs.columns
        self.names = self._clearest(fit) if len(self.columns) > MOST_COLUMNS else self.columns
        self.findings: dict[str, list[Finding]] = {}
        for name in self.names:
            changes = _changes(self.problem, self.rows, name)
            try:
                found = [Finding(name, each, self.average(name, each)[0]) for each in changes[: MOST_LEVELS - 1]]
            except InputError:  # as log(a - b) need not be defined at every a beside every b
                continue
            self.findings[name] = found if len(changes) < MOST_LEVELS else []

    def _clearest(self, fit: Fit) -> list[str]:
        coef, terms = fit.pooled("coef"), fit.problem.coords["term"]
        clarity = np.abs(coef.mean(axis=0)) / coef.std(axis=0)
        best = {
            name: max((z for z, term in zip(clarity, terms, strict=True) if name in term), default=0)
            for name in self.columns
        }
        return sorted(self.columns, key=lambda name: -best[name])[:MOST_COLUMNS]

    def average(self, name: str, change: Change, part: np.ndarray | None = None, typical: bool = False) -> np.ndarray:
        return _one_level(self.problem, contrasts.average(replace(self.rows, typical=typical), name, change, part))

    def split(self, name: str) -> tuple[str, np.ndarray, list[str]] | None:
        """The first column that it interacts with, each row's part of that, and where each part is."""
        for other in self.rows.partners(name):
            cells = self.rows.frame[other]
            if cells.nunique() <= MOST_CURVES:
                part, values = pd.factorize(cells, sort=True)
                return other, part, [f"{other} is {self.rows.shown(other, value)}" for value in values]
            if not self.rows.levels_of(other):
                cuts = np.quantile(cells, [1 / 3, 2 / 3])  # which may tie with each other, or with an end
                thirds = pd.factorize(
                    (cells > cuts[0]) * 1 + (cells > cuts[1]) + (cells >= cuts[1]) * (cuts[1] == cells.max()), sort=True
                )[0]
                ends = (
                    cells.groupby(thirds)
                    .agg(["min", "max"])
                    .map(lambda value, other=other: self.rows.shown(other, value))
                )
                return other, thirds, [f"{other} is from {low} to {high}" for low, high in ends.to_numpy()]
        return None


class _Same(NamedTuple):
    """A fit, hashed by its identity."""

    fit: Fit

    def __hash__(self) -> int:
        return id(self.fit)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.fit is self.fit


@lru_cache(maxsize=1)
def _analysis(same: _Same) -> _Analysis:
    return _Analysis(same.fit)


def _sentence(analysis: _Analysis, finding: Finding) -> str:
    name, change, rows = finding.name, finding.change, analysis.rows
    if change.label != "slope":
        step = f"Going from {name} {rows.shown(name, change.before)} to {rows.shown(name, change.after)}"
    else:
        step = f"One {'day later in' if dates.held_dates(rows.recipe['written'], name) else 'unit more of'} {name}"
    is_linear = analysis.problem.family.outcome == "number" or change.label != "slope"
    verb = "comes with a change of" if is_linear else "comes, at the margin, with a change of"
    typical, factors = bool(rows.varies_with(name)), joined(rows.varies_with(name), 3)
    draws = analysis.average(name, change, typical=True)[0] if typical else finding.draws
    tail = (
        f" That is for a typical {factors}; the average over those in the data is {interval(finding.draws)}." * typical
    )
    if not (partners := rows.partners(name)):
        return f"{step} {verb} {interval(draws)}.{tail}"
    if not (split := analysis.split(name)):
        return f"{step} {verb} {interval(draws)} on average, but that depends on {joined(partners, 3)}.{tail}"
    parts = [
        f"{interval(draws)} where {place}"
        for draws, place in zip(analysis.average(name, change, split[1], typical), split[2], strict=True)
    ]
    others = [other for other in partners if other != split[0]]
    return f"{step} {verb} {'; '.join(parts)}." + f" It depends on {joined(others, 3)} too." * bool(others) + tail


def _spreads(fit: Fit) -> Iterator[str]:
    terms = [(each.factor, term) for each in fit.problem.groupings for term in each.terms]
    for (factor, term), sd in zip(terms[:MOST_SPREADS], fit.pooled("sd").T, strict=False):
        part = "intercept" if term == "Intercept" else f"coefficient of {term}"
        if term == "Intercept" and (slopes := [other for its, other in terms if its == factor and other != term]):
            part += f", which is where {joined(slopes, 3)} {'are' if slopes[1:] else 'is'} 0,"
        yield f"The {part} varies with {factor}, by an sd of {interval(sd)}{SCALES[fit.problem.family.outcome]}."


def answer(study: Study) -> str:
    """A paragraph to a line."""
    analysis, problem = _analysis(_Same(study.default)), study.problem
    rows, what = analysis.rows, expected(problem)
    level = _one_level(
        problem,
        sum(np.tensordot(rows.frequency[some], found, 1) for some, found in rows.predictions()) / rows.frequency.sum(),
    )
    clearest = sorted(
        (max(found, key=lambda each: each.clarity) for found in analysis.findings.values() if found),
        key=lambda each: -each.clarity,
    )
    said = [
        f"The {what} averages {interval(level)}.",
        *(_sentence(analysis, each) for each in clearest[:MOST_SENTENCES]),
    ]
    said += [
        f"{name} has {len(rows.levels_of(name)):,} levels, which are plotted below."
        for name, found in analysis.findings.items()
        if not found
    ]
    said += [" ".join(_spreads(study.default))] * bool(problem.groupings)
    if not clearest:
        return "\n".join(said)
    held = ", with the other predictors left as they are" * (len(analysis.columns) > 1)
    notes = [f"Each change is in the {what}, {_over(problem)}{held}. It is an association, and need not be a cause."]
    notes += [note for note in problem.notes if note.startswith("The baseline")]
    if len(clearest) > MOST_SENTENCES or len(analysis.findings) < len(analysis.columns):
        notes.append(f"That is a choice of the clearest, from {len(analysis.columns)} predictors.")
    return "\n".join([*said, " ".join(notes)])


SCALES = {"number": "", "binary": " in log odds", "ordinal": " in log odds", "count": " in log rate"}


def _table(analysis: _Analysis) -> Exhibit:
    lines = []
    for finding in (finding for found in analysis.findings.values() for finding in found):
        line = {"predictor": finding.name, "change": finding.change.label.replace("slope", "per unit")}
        columns = {"effect": finding.draws}
        if analysis.problem.family.outcome != "number":
            ratio = contrasts.average(analysis.rows, finding.name, finding.change, ratio=True)[0, :, 0]
            columns["rate ratio" if analysis.problem.family.outcome == "count" else "odds ratio"] = ratio
        for title, draws in columns.items():
            (low, high), middle = np.quantile(draws, [0.025, 0.975]), float(contrasts.mean_of(draws, title != "effect"))
            shown = [digits(value, (high - low) / 40) for value in (middle, low, high)]
            line |= {title: shown[0], "95%" + " " * (title != "effect"): " to ".join(shown[1:])}
        lines.append(line)
    caption = f"The change in the {expected(analysis.problem)}, {_over(analysis.problem)}."
    caption += " It is for the groups in the data." * bool(analysis.problem.groupings)
    caption += " The command effects gives others."
    return exhibit("What goes with each predictor", pd.DataFrame(lines), caption)


def _picture(analysis: _Analysis, name: str) -> Exhibit:
    problem, rows, split = analysis.problem, analysis.rows, analysis.split(name)
    known = rows.levels_of(name)
    x = problem.rows[name].to_numpy() if not known else np.empty(0)
    is_discrete = bool(known) or np.unique(x).size <= 2
    values: Any = known[:200] or (
        np.unique(x) if is_discrete else np.linspace(x.min(), x.max(), GRID * (1 + 3 * rows.has_steps(name)))
    )
    parts = (
        [(np.flatnonzero(split[1] == at), place) for at, place in enumerate(split[2])]
        if split
        else [(np.arange(len(rows.frame)), "")]
    )
    most = CURVE_ROWS * GRID // max(len(values), GRID)
    figure, axes = canvas(height=min(1.3 + 0.24 * len(values) * len(parts) ** 0.5, 9) if is_discrete else 3.0)
    for at, (some, place) in enumerate(parts):
        chosen = replace(_standing_for(rows.take(some), most), draws=CURVE_DRAWS)
        draws = _one_level(problem, contrasts.curve(chosen, name, values))
        mean, (low, high), style = (
            draws.mean(axis=1),
            np.quantile(draws, [0.025, 0.975], axis=1),
            {"color": PALETTE[at]},
        )
        if is_discrete:
            heights = np.arange(len(values)) + 0.6 * (at - (len(parts) - 1) / 2) / len(parts)
            axes.hlines(heights, low, high, **style)
            axes.scatter(mean, heights, 18, marker="osD^v"[at], label=place, **style)
        else:
            along = pd.to_datetime(values, unit="D") if dates.held_dates(problem.recipe["written"], name) else values
            axes.fill_between(along, low, high, alpha=0.2, linewidth=0, **style)
            axes.plot(along, mean, linestyle=["-", "--", "-.", ":", "-"][at], label=place, **style)
    if is_discrete:
        step = -(-len(values) // 45)
        axes.set_yticks(
            range(0, len(values), step),
            [wrapped(rows.shown(name, value), 28, 1) for value in values[::step]],
            size="small",
        )
        axes.set(xlabel=expected(problem), ylabel=name, ylim=(len(values) - 0.5, -0.5))
    else:
        marks = rows.frame[name].to_numpy()[:300]
        marks = pd.to_datetime(marks, unit="D") if dates.held_dates(problem.recipe["written"], name) else marks
        axes.scatter(marks, np.zeros(len(marks)), 40, INK, "|", alpha=0.4, transform=axes.get_xaxis_transform())
        axes.set(xlabel=name, ylabel=expected(problem))
        axes.locator_params(axis="y", nbins=5)
        if dates.held_dates(problem.recipe["written"], name):
            axes.xaxis.set_major_formatter(ConciseDateFormatter(axes.xaxis.get_major_locator()))
    if split:
        legend(axes)
    caption = f"The {expected(problem)} if the rows all had each value of {name} and were otherwise as they are,"
    caption += " with 95% intervals." + " The ticks along the foot are rows." * (not is_discrete)
    caption += f" A line rests on {most:,} rows at most, which stand for the rest." * (len(rows.frame) > most)
    caption += f" These are the first 200 of {plural(len(known), 'level')}." * (len(known) > 200)
    return exhibit(f"By {name}", figure, caption)


def figures(study: Study) -> Iterator[Exhibit]:
    analysis = _analysis(_Same(study.default))
    if any(analysis.findings.values()):
        yield _table(analysis)
    yield from (_picture(analysis, name) for name in analysis.findings)
