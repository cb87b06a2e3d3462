"""From a table and a formula to a regression."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.formulas import design, groups, priors, regression_prior
from bayes_gallery.data.formulas.basis import orthogonalise
from bayes_gallery.data.formulas.expressions import is_categorical
from bayes_gallery.data.formulas.families import FAMILIES, Family, middle_cut
from bayes_gallery.data.formulas.formula import Formula
from bayes_gallery.data.formulas.outcomes import Outcomes, Shape, cut_labels, read_outcomes
from bayes_gallery.data.formulas.user_priors import PriorChoice, read_prior
from bayes_gallery.data.problems.prior_in_words import describe_prior
from bayes_gallery.data.problems.regression import Regression, count_of
from bayes_gallery.data.readers.identity import row_names
from bayes_gallery.data.readers.tables import Reading, Table

MOST_SPARE_INTERACTIONS = 500  # where they outnumber the rows, NUTS spends minutes on what is mostly the prior


def read_regression(
    family_name: str,
    data: Any,
    formula: Any,
    prior: Any = None,
    exposure: str | None = None,
    reading: Reading | None = None,
    *,
    multilevel: bool = False,
    order: Mapping[str, list[Any]] | None = None,
    **options: Any,
) -> Regression:
    """`options` are `trials`, `weights` and `levels`. A `multilevel` model has that prior even if it has no groups.

    `order` has the order that an earlier fit gave to each column's levels.
    """
    family, shape = FAMILIES[family_name], Shape(exposure, **options)
    table, formula = design.table_and_formula(data, formula, reading, shape.columns, has_groups=True)
    grouping_columns = groups.read_columns(table, formula.groups)
    rows = read_outcomes(
        family, table, formula.outcome, grouping_columns | design.read_side(table, formula.inputs), shape
    )
    for column, known in (order or {}).items():
        if is_categorical(rows.frame.get(column)) and set(known) >= set(rows.frame[column].unique()):
            rows.frame[column] = rows.frame[column].cat.set_categories(known)
    event, names = (
        rows.levels[0] if family.outcome == "binary" and rows.levels else "",
        row_names(table, rows.frame.index),
    )
    rows = rows._replace(levels=[] if event else rows.levels)
    _check_terms(family, formula, len(rows.frame))
    matrix, coding = design.evaluate(table, rows.frame, formula.predictors)
    terms, name = coding.terms, formula.outcome.factors[0].label
    table.notes += design.baselines(coding)
    read = [groups.learn(table, rows.frame, term, grouping_columns) for term in formula.groups]
    learnt, count = [each[0] for each in read], count_of(len(rows.frame), rows.trials, rows.frequency)
    for term, (_, group, _) in zip(formula.groups, read, strict=True):
        _check_groups(table, family, term.label, np.bincount(group, count))
        table.notes += [note for note in [groups.describe(term, group)] if note not in table.notes]
    table.frame = table.frame.iloc[:0]  # a large file's text can go before the matrices are made

    sds = groups.sd_labels(formula.groups, learnt)
    choice = read_prior(prior, terms, ["sigma"] * ("sigma" in family.own) + sds)
    if family.outcome == "ordinal" and 0 in choice.terms:
        raise InputError("an ordinal model has cutpoints in place of an intercept, and their prior cannot be set")
    basis = orthogonalise(matrix, terms, list(choice.terms))
    del matrix
    is_heavy = any(np.isfinite(given.degrees) for given in choice.terms.values())
    is_conjugate = family.is_gaussian and not (multilevel or sds or choice.scales or is_heavy)
    sample = regression_prior.Sample(rows.observed / (1 if rows.trials is None else rows.trials), rows.offset, count)
    fields = {"outcome": rows.observed}
    fields |= regression_prior.fields_for(table, family, basis, choice, sample, terms, name, is_conjugate)
    if family.is_gaussian and sds:
        fields["prior_precision"][: basis.free] *= (priors.LINEAR_SD / priors.WITHIN_GROUPS_SD) ** 2
    more: dict[str, Any] = {"groups": learnt, "outcome_levels": rows.levels, "event": event}
    more |= {"trials": shape.trials, "weights": shape.weights}
    problem = Regression(
        **fields,  # type: ignore[arg-type]
        family_name=family_name,
        offset=rows.offset,
        trials=rows.trials,
        frequency=rows.frequency,
        rows=rows.frame,
        row_names=names,
        options={"prior": prior, "multilevel": multilevel},
        observed=rows.observed,
        outcome_name=name,
        source=table.name,
        credit=table.credit,
        notes=tuple(table.notes),
        notices=tuple(table.notices),
        recipe=design.recipe(table, formula, rows.frame, coding, **{part: it for part, it in more.items() if it})
        | {"exposure": exposure, "outcome": name},
    )
    scales = problem.outcome_scale, family.group_scale, choice.scales
    groupings = tuple(
        grouping
        for term, each in zip(formula.groups, read, strict=True)
        for grouping in groups.groupings_of(term, *each, count, *scales)
    )
    problem = replace(problem, groupings=groupings)
    doubts = list(_left_open(problem, rows.levels))
    notices = [
        f"{doubt[0].upper()}{doubt[1:]}, so the prior has much say in the sds."
        for doubt in doubts
        if "no rows" not in doubt
    ]
    problem = replace(
        problem, notices=(*problem.notices, *notices), without_maximum=problem.without_maximum or "".join(doubts[:1])
    )
    problem = _labelled(problem if is_conjugate else _with_own(problem, rows, choice), terms, rows.levels)
    return replace(problem, prior=describe_prior(problem, choice))


def _check_terms(family: Family, formula: Formula, rows: int) -> None:
    interactions = sum(len(term) > 1 for term in formula.predictors.terms)
    if not family.is_gaussian and interactions > max(rows, MOST_SPARE_INTERACTIONS):
        raise InputError(
            f"the formula has {interactions:,} interactions for {rows:,} rows, and the limit is as many as the"
            f" rows or {MOST_SPARE_INTERACTIONS}; use fewer, as with a lower power in (a + b + c)**2"
        )
    if family.outcome == "ordinal" and () not in formula.predictors.terms:
        raise InputError("an ordinal model's cutpoints take the place of an intercept, so leave out the 0 or -1")


def _check_groups(table: Table, family: Family, factor: str, sizes: np.ndarray) -> None:
    """Only counts have a variance of their own that an effect for each row could be told from."""
    if family.outcome != "count" and sizes.max() == 1:
        raise InputError(
            f"{table.name}: {factor!r} has a different level in every row, so its effects cannot be told from the"
            " noise; group by a column whose levels repeat"
        )


def _left_open(problem: Regression, levels: list[str]) -> Iterator[str]:
    """What the data cannot settle about the groups or the levels."""
    if np.unique(problem.outcome).size < len(levels):
        yield "a level has no rows"
    factors, kind = {each.factor: each for each in problem.groupings}, problem.family.outcome
    for factor, grouping in factors.items():
        group, groups = grouping.group, len(grouping.levels)
        if (
            kind != "count"
            and sum(each.size for each in problem.groupings if each.factor == factor) >= problem.count.sum()
        ):
            yield f"{factor!r} has as many effects as there are rows"
        elif kind in ("binary", "ordinal") and problem.trials is None and _is_fixed_by(problem.outcome, group):
            yield f"{problem.outcome_name!r} never varies within a group of {factor!r}"
        elif groups <= problem.design.shape[1] and "Intercept" in grouping.terms:
            indicators = np.eye(groups)[group]
            if np.allclose(problem.design @ np.linalg.lstsq(problem.design, indicators)[0], indicators, atol=1e-6):
                yield f"the terms already give each group of {factor!r} a level of its own"
    for a, b in combinations(problem.groupings, 2):
        if len(a.levels) == len(b.levels) and {*a.terms} & {*b.terms} and _is_fixed_by(a.group, b.group):
            raise InputError(
                f"{a.factor!r} and {b.factor!r} make the same groups, so their sds cannot be told apart; keep one"
            )


def _is_fixed_by(values: np.ndarray, group: np.ndarray) -> bool:
    one_of_each = np.empty(group.max() + 1)
    one_of_each[group] = values
    return bool((one_of_each[group] == values).all())


def _with_own(problem: Regression, rows: Outcomes, choice: PriorChoice) -> Regression:
    own, to_cuts = dict(problem.family.own), None
    if "sigma" in choice.scales:
        own["sigma"] = priors.Positive(choice.scales["sigma"].over(problem.outcome_scale))
    if rows.levels:
        sums = np.tri(len(rows.levels) - 1, len(rows.levels) - 2, -1)
        own, to_cuts = own if sums.size else {}, sums - sums[middle_cut(rows.observed, problem.count)]
    return replace(problem, own=own, to_cuts=to_cuts)


def _labelled(problem: Regression, terms: list[str], levels: list[str]) -> Regression:
    each = problem.groupings
    axes = {
        "coef": ("term", terms[1:] if levels else terms),
        "cutpoint": ("cut", cut_labels(levels)),
        "sd": ("group_term", [label for grouping in each for label in grouping.labels]),
        "correlation": ("group_pair", [label for grouping in each for label in grouping.pairs]),
        "effect": (
            "group_effect",
            [label for g in each for label in groups.effect_labels(g.factor, g.terms, g.levels)],
        ),
    }
    dims: dict[str, tuple[str, ...]] = {name: (axis,) for name, (axis, labels) in axes.items() if labels}
    if problem.family_name == "poisson" and terms == ["Intercept"] and not each:
        dims["rate"] = ()
    return replace(problem, dims=dims, coords={axis: labels for axis, labels in axes.values() if labels})
