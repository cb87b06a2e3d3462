"""The problem record of the linear, logistic and Poisson regressions, and its reader."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from bayes_gallery.data.errors import InputError, NotApplicableError
from bayes_gallery.data.formulas import design, priors, regression_prior
from bayes_gallery.data.formulas.basis import orthogonalise
from bayes_gallery.data.formulas.expressions import is_plain_grouping
from bayes_gallery.data.formulas.families import FAMILIES, Family
from bayes_gallery.data.formulas.formula import Side
from bayes_gallery.data.formulas.priors import Pool
from bayes_gallery.data.problem import Problem, Values
from bayes_gallery.data.readers import columns, levels, new_rows, observations
from bayes_gallery.data.readers.tables import Reading, Table

MOST_COUNTS = 1e13  # beyond this total, rounding in the log likelihood rivals its posterior spread
MOST_SPARE_INTERACTIONS = 500  # where they outnumber the rows, NUTS spends minutes on what is mostly the prior


@dataclass(frozen=True, kw_only=True)
class Regression(Problem):
    """The linear predictor is design @ weight + offset, and weight ~ Normal(prior_mean, 1 / prior_precision).

    But the first weights may come in `pools`, each of which is jointly Student-t with those centres and scales.
    """

    family_name: str
    design: np.ndarray
    outcome: np.ndarray
    """Standardised for the linear model; 0 or 1; or counts."""
    offset: np.ndarray
    prior_mean: np.ndarray
    prior_precision: np.ndarray
    """Zero where the prior is flat."""
    pools: tuple[Pool, ...] = ()
    noise_shape: float = 0.0
    noise_rate: float = 0.0
    """1 / sigma² ~ Gamma(noise_shape, noise_rate). Zeros give p(sigma) ∝ 1 / sigma."""
    to_coef: np.ndarray
    coef_shift: np.ndarray
    outcome_scale: float = 1.0
    rows: pd.DataFrame = field(compare=False)
    """The rows that were used, in the user's units."""
    observed: np.ndarray
    """The outcome in the user's units."""
    outcome_name: str

    @property
    def family(self) -> Family:
        return FAMILIES[self.family_name]

    @property
    def work(self) -> float:
        return float(self.design.size)

    @property
    def terms(self) -> list[str]:
        return list(self.coords["term"])

    def in_user_units(self, values: Values) -> Values:
        reported = {"coef": values["weight"] @ np.ascontiguousarray(self.to_coef.T)}
        if self.coef_shift.any():
            reported["coef"] += self.coef_shift
        if "sigma" in values:
            reported["sigma"] = values["sigma"] * self.outcome_scale
        if "rate" in self.dims:
            reported["rate"] = values["rate"] if "rate" in values else np.exp(reported["coef"][..., 0])
        return reported

    def check_observed(self, observed: Values) -> None:
        outcome = np.asarray(observed["outcome"], dtype=float)
        if np.abs(outcome).sum() > MOST_COUNTS:
            raise NotApplicableError("its outcomes are too large")
        cauchy = self.design[:, : sum(pool.size for pool in self.pools if pool.degrees == 1)]
        if regression_prior.separated(self.family, cauchy, outcome).any():
            raise NotApplicableError(priors.ANOTHER_PRIOR)


def read_regression(
    family_name: str,
    data: Any,
    formula: Any,
    prior: Any = None,
    exposure: str | None = None,
    reading: Reading | None = None,
) -> Regression:
    if not isinstance(exposure, str | None):
        raise InputError("exposure must be the name of a column")
    family = FAMILIES[family_name]
    table, formula = design.table_and_formula(data, formula, reading, [exposure] if exposure else [])
    left, right = formula.outcome, formula.predictors
    frame, observed = _read_rows(family, table, left, right, exposure)
    interactions = sum(len(term) > 1 for term in right.terms)
    if family.outcome != "number" and interactions > max(len(frame), MOST_SPARE_INTERACTIONS):
        raise InputError(
            f"the formula has {interactions:,} interactions for {len(frame):,} rows, and the limit is as many as the"
            f" rows or {MOST_SPARE_INTERACTIONS}; use fewer, as with a lower power in (a + b + c)**2"
        )
    matrix, coding = design.evaluate(table, frame, right)
    terms, name = coding.terms, left.factors[0].label
    table.notes += design.baselines(coding)
    table.frame = table.frame.iloc[:0]  # a large file's text can go before the matrices are made
    choice = priors.read_prior(prior, terms)
    basis = orthogonalise(matrix, terms, list(choice.terms))
    del matrix
    offset = np.log(frame[exposure].to_numpy()) if exposure else np.zeros(len(frame))
    if family.outcome == "number" and np.ptp(observed) == 0:
        raise InputError(f"{table.name}: {name!r} does not vary, so there is nothing to explain")
    fields = regression_prior.fields_for(table, family, basis, choice, observed, offset, terms, name)
    return Regression(
        **fields,
        family_name=family_name,
        offset=offset,
        rows=frame,
        observed=observed,
        outcome_name=name,
        source=table.name,
        credit=table.credit,
        notes=tuple(table.notes),
        notices=tuple(table.notices),
        dims={"coef": ("term",)} | ({"rate": ()} if family.outcome == "count" and terms == ["Intercept"] else {}),
        coords={"term": terms},
        recipe=design.recipe(table, formula, frame, coding) | {"exposure": exposure, "outcome": name},
    )


def _read_rows(
    family: Family, table: Table, left: Side, right: Side, exposure: str | None
) -> tuple[pd.DataFrame, np.ndarray]:
    """The complete rows, and their outcomes, checked against what the family allows."""
    name = left.columns[0]
    as_typed = family.outcome == "binary" and is_plain_grouping(left.factors[0].tree)
    is_column = left.factors[0].is_column or as_typed
    if is_column and family.outcome == "binary":
        cells = levels.categories(table, name, exact=True) if as_typed else table.column(name)
        outcome, event = levels.events(new_rows.with_column(table, cells.rename(table.column(name).name)), name)
        table.notes.append(f"The event modelled is {name} = {event}.")
        read = {name: outcome}
    else:
        read = {name: columns.numbers(table, name)} if is_column else design.read_side(table, left)
    if (
        family.outcome == "count"
        and read[name].hasnans
        and (dashes := table.column(name).isin(["-", "--", "–", "—"])).any()
    ):
        raise table.complaint(table.column(name), dashes, "may be no events or no record; write 0, or leave it blank")
    read |= design.read_side(table, right)
    if exposure:
        unexposed = (columns.numbers(table, exposure) == 0) & (read[name] == 0)  # certain, and so no evidence
        observations.drop(table, list(unexposed.index[unexposed]), "no exposure and no events")
        read = {column: values[~unexposed] for column, values in read.items()} | {exposure: exposures(table, exposure)}
    frame = observations.complete_rows(table, read)

    outcomes = frame[name].to_numpy()[:, None] if is_column else design.evaluate(table, frame, left)[0]
    observed = np.ascontiguousarray(outcomes[:, -1])
    if outcomes.shape[1] > 1 or (family.outcome == "binary" and not np.isin(observed, (0, 1)).all()):
        raise InputError(
            f"the outcome {left.factors[0].label!r} must be one {'0 or 1' if family.outcome == 'binary' else 'number'}"
        )
    if family.outcome == "count":
        if (bad := (observed < 0) | (observed != np.floor(observed))).any():
            raise table.complaint(table.column(name).loc[frame.index], bad, "is not a count (0, 1, 2, …)")
        if observed.sum() > MOST_COUNTS:
            raise InputError(f"the counts total more than the limit of {MOST_COUNTS:g}; fit log({name}) with linear")
    return frame, observed


def exposures(table: Table, name: str, allow_zero: bool = False) -> pd.Series:
    values = new_rows.measurements(table, name)[0] if table.reading.fitted else columns.numbers(table, name)
    if (bad := values < 0 if allow_zero else values <= 0).any():
        raise table.complaint(table.column(name), bad, "is not a positive exposure")
    return values
