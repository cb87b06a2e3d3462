"""What opens the page of a user's regression: an answer in their own columns."""

from collections.abc import Iterator

import numpy as np

from bayes_gallery.data.readers import dates
from bayes_gallery.data.wording import joined
from bayes_gallery.report.estimates import interval
from bayes_gallery.study import Fit, Study
from bayes_gallery.topics.pages.findings import Analysis, Finding, analysis_of, expected, one_level, over

MOST_SENTENCES, MOST_SPREADS = 4, 6
SCALES = {"number": "", "binary": " in log odds", "ordinal": " in log odds", "count": " in log rate"}


def _sentence(analysis: Analysis, finding: Finding) -> str:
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
    analysis, problem = analysis_of(study.default), study.problem
    rows, what = analysis.rows, expected(problem)
    level = one_level(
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
    said += [" ".join(_spreads(study.default))] if problem.groupings else []
    if not clearest:
        return "\n".join(said)
    held = ", with the other predictors left as they are" * (len(analysis.columns) > 1)
    notes = [f"Each change is in the {what}, {over(problem)}{held}. It is an association, and need not be a cause."]
    notes += [note for note in problem.notes if note.startswith("The baseline")]
    if len(clearest) > MOST_SENTENCES or len(analysis.findings) < len(analysis.columns):
        notes.append(f"That is a choice of the clearest, from {len(analysis.columns)} predictors.")
    return "\n".join([*said, " ".join(notes)])
