"""The problem record of the linear, logistic and Poisson regressions, and its reader."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from bayes_gallery.data import columns, design, levels, observations, priors
from bayes_gallery.data.basis import Basis, orthogonalise, set_apart, unseen_directions
from bayes_gallery.data.errors import InputError, NotApplicableError
from bayes_gallery.data.formula import Side
from bayes_gallery.data.priors import Pool, PriorChoice
from bayes_gallery.data.problem import Problem, Values
from bayes_gallery.data.separation import separated_rows
from bayes_gallery.data.tables import Reading, Table
from bayes_gallery.data.wording import listing, plural

type Family = Literal["linear", "logistic", "poisson"]

FEW_EVENTS = 10
EMPTY_ROW = 0.01
MOST_COUNTS = 1e13  # beyond this total, rounding in the log likelihood rivals its posterior spread


@dataclass(frozen=True, kw_only=True)
class Regression(Problem):
    """The linear predictor is design @ weight + offset, and weight ~ Normal(prior_mean, 1 / prior_precision).

    But the first weights may come in `pools`, each of which is jointly Student-t with those centres and scales.
    """

    family: Family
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
        if _separated(self.family, cauchy, outcome).any():
            raise NotApplicableError(priors.ANOTHER_PRIOR)


def read_regression(
    family: Family,
    data: Any,
    formula: Any,
    prior: Any = None,
    exposure: str | None = None,
    reading: Reading | None = None,
) -> Regression:
    if not isinstance(exposure, str | None):
        raise InputError("exposure must be the name of a column")
    table, formula = design.table_and_formula(data, formula, reading, [exposure] if exposure else [])
    left, right = formula.outcome, formula.predictors
    frame, observed = _read_rows(family, table, left, right, exposure)
    matrix, coding = design.evaluate(table, frame, right)
    terms, name = coding.terms, left.factors[0].label
    table.notes += design.baselines(coding)
    table.frame = table.frame.iloc[:0]  # a large file's text can go before the matrices are made
    choice = priors.read_prior(prior, terms)
    basis = orthogonalise(matrix, terms, list(choice.terms))
    del matrix
    offset = np.log(frame[exposure].to_numpy()) if exposure else np.zeros(len(frame))
    if family == "linear" and np.ptp(observed) == 0:
        raise InputError(f"{table.name}: {name!r} does not vary, so there is nothing to explain")
    separated = _separated(family, basis.design[:, : basis.free], observed)
    unsettled = (
        unseen_directions(basis, ~separated) if separated.any() or basis.dependent else np.zeros((basis.free, 0))
    )
    _check_identified(table, basis, choice, terms, name, unsettled if separated.any() else None)
    if family != "linear" and len(terms) > 1:
        _notice_few_events(table, family, observed)
    if family != "linear" and not choice.flat and unsettled.shape[1] < basis.free:
        # A row that can have no count says little of its rate, however low, and so should not make the prior pull.
        importance = ~separated * (np.where(observed > 0, 1, EMPTY_ROW) if family == "poisson" else 1.0)
        basis = set_apart(basis, unsettled, importance) if unsettled.size or np.ptp(importance) else basis
    fields = _standardise(family, basis, choice, observed, offset, unsettled.shape[1])
    if 0 < fields.get("noise_rate", 0) < 1e-19 * 2 * priors.NOISE_SHAPE:
        table.notices.append(f"The terms fit {name!r} exactly, so the prior alone sets sigma.")
    return Regression(
        **fields,
        family=family,
        design=basis.design,
        offset=offset,
        rows=frame,
        observed=observed,
        outcome_name=name,
        source=table.name,
        credit=table.credit,
        notes=tuple(table.notes),
        notices=tuple(table.notices),
        prior=_describe_prior(fields, choice, terms),
        dims={"coef": ("term",)} | ({"rate": ()} if family == "poisson" and terms == ["Intercept"] else {}),
        coords={"term": terms},
        recipe=design.recipe(table, formula, frame, coding) | {"exposure": exposure, "outcome": name},
    )


def _read_rows(
    family: Family, table: Table, left: Side, right: Side, exposure: str | None
) -> tuple[pd.DataFrame, np.ndarray]:
    """The complete rows, and their outcomes, checked against what the family allows."""
    name = left.columns[0]
    is_column = left.factors[0].is_column
    if is_column and family == "logistic":
        outcome, event = levels.events(table, name)
        table.notes.append(f"The event modelled is {name} = {event}.")
        read = {name: outcome}
    else:
        read = {name: columns.numbers(table, name)} if is_column else design.read_side(table, left)
    if family == "poisson" and read[name].hasnans and (dashes := table.column(name).isin(["-", "--", "–", "—"])).any():
        raise table.complaint(table.column(name), dashes, "may be no events or no record; write 0, or leave it blank")
    read |= design.read_side(table, right)
    if exposure:
        unexposed = (columns.numbers(table, exposure) == 0) & (read[name] == 0)  # certain, and so no evidence
        observations.drop(table, list(unexposed.index[unexposed]), "no exposure and no events")
        read = {column: values[~unexposed] for column, values in read.items()} | {exposure: exposures(table, exposure)}
    frame = observations.complete_rows(table, read)

    outcomes = frame[name].to_numpy()[:, None] if is_column else design.evaluate(table, frame, left)[0]
    observed = np.ascontiguousarray(outcomes[:, -1])
    if outcomes.shape[1] > 1 or (family == "logistic" and not np.isin(observed, (0, 1)).all()):
        raise InputError(
            f"the outcome {left.factors[0].label!r} must be one {'0 or 1' if family == 'logistic' else 'number'}"
        )
    if family == "poisson":
        if (bad := (observed < 0) | (observed != np.floor(observed))).any():
            raise table.complaint(table.column(name).loc[frame.index], bad, "is not a count (0, 1, 2, …)")
        if observed.sum() > MOST_COUNTS:
            raise InputError(f"the counts total more than the limit of {MOST_COUNTS:g}; fit log({name}) with linear")
    return frame, observed


def exposures(table: Table, name: str, allow_zero: bool = False) -> pd.Series:
    values = columns.numbers(table, name)
    if (bad := values < 0 if allow_zero else values <= 0).any():
        raise table.complaint(table.column(name), bad, "is not a positive exposure")
    return values


def _notice_few_events(table: Table, family: Family, observed: np.ndarray) -> None:
    events = int(observed.sum() if family == "poisson" else min(observed.sum(), observed.size - observed.sum()))
    if 0 < events < FEW_EVENTS and observed.size > 10 * events:
        kind = "event" if events == observed.sum() else "non-event"
        table.notices.append(
            f"With only {plural(events, kind)} in {observed.size:,} rows, the estimates are rough and the prior counts."
        )


def _separated(family: Family, design: np.ndarray, observed: np.ndarray) -> np.ndarray:
    if family == "linear":
        return np.zeros(observed.size, dtype=bool)
    sign = 2 * observed - 1 if family == "logistic" else -(observed == 0).astype(float)
    return separated_rows(design, sign)


def _check_identified(
    table: Table, basis: Basis, choice: PriorChoice, terms: list[str], name: str, separating: np.ndarray | None
) -> None:
    """Where the data leaves a direction open, a flat prior is an error and a proper one gets a notice."""
    open_questions = []
    if len(basis.design) < basis.free:
        open_questions.append(f"there are more terms ({len(terms)}) than rows ({len(basis.design)})")
    elif len(basis.dependent) == 1:
        open_questions.append(f"{listing(basis.dependent)} does not vary")
    elif basis.dependent:
        open_questions.append(f"{listing(basis.dependent)} carry the same information (they are collinear)")
    elif basis.collinear:
        table.notices.append(f"{listing(basis.collinear)} are nearly collinear: each alone is poorly determined.")
    if separating is not None:
        to_coef = basis.to_coef[:, : basis.free]
        share = np.linalg.norm(to_coef @ separating, axis=1) / np.linalg.norm(to_coef, axis=1).clip(1e-300)
        named = [term for term, size in zip(terms, share, strict=True) if size > 1e-3 and term != "Intercept"]
        open_questions.append(f"there is separation: {listing(named or terms)} can predict some of {name!r} exactly")
    for question in open_questions:
        if choice.flat:
            raise InputError(f"{question}, so with a flat prior there is no posterior; use the default prior")
        table.notices.append(
            f"{question[0].upper()}{question[1:]}. The prior, not the data, sets the size of these terms."
        )


def _standardise(
    family: Family, basis: Basis, choice: PriorChoice, observed: np.ndarray, offset: np.ndarray, unsettled: int
) -> dict[str, Any]:
    """Centre the default prior on the model with no predictors, and put the outcome on a unit scale."""
    width = basis.design.shape[1]
    if family == "linear":
        baseline = observed.mean()
    elif family == "logistic":
        baseline = np.log((observed.sum() + 0.5) / ((1 - observed).sum() + 0.5))
    else:
        baseline = np.log((observed.sum() + 0.5) / np.exp(offset).sum())
    centre = np.zeros(width)
    if basis.has_constant:
        centre[0] = baseline
    elif basis.free:
        free = basis.design[:, : basis.free]
        centre[: basis.free] = baseline * np.linalg.lstsq(free.T @ free, free.sum(axis=0))[0]
    fields: dict[str, Any] = {"outcome": observed, "coef_shift": np.zeros(width), "to_coef": basis.to_coef}
    if family == "linear":
        centred = observed - basis.design @ centre
        scale = float(np.sqrt(np.mean(centred**2)))
        fields = {"outcome": centred / scale, "coef_shift": basis.to_coef @ centre, "to_coef": basis.to_coef * scale}
        fields |= {"outcome_scale": scale, **_noise_prior(basis, fields["outcome"], choice.flat)}
        centre = np.zeros(width)

    precision = np.full(width, 0.0 if choice.flat else priors.LINEAR_SD**-2)
    if family != "linear" and not choice.flat:
        shares = np.array([observed.mean(), 1 - observed.mean()] if family == "logistic" else [1.0])
        fields["pools"], precision[: basis.free] = priors.pooled_prior(
            priors.scale_for(shares), basis.free, unsettled, basis.has_constant
        )
    for direction, (term, (mean, sd)) in enumerate(choice.terms.items(), start=basis.free):
        unit = fields["to_coef"][term, direction]
        centre[direction], precision[direction] = mean / unit, (unit / sd) ** 2
    return fields | {"prior_mean": centre, "prior_precision": precision}


def _noise_prior(basis: Basis, outcome: np.ndarray, flat: bool) -> dict[str, float]:
    """Its scale is the least-squares residual variance, so that a near-perfect fit stays one."""
    spare = outcome.size - basis.rank
    gram = basis.design.T @ basis.design
    residual = outcome - basis.design @ np.linalg.lstsq(gram, outcome @ basis.design)[0]
    variance = float(residual @ residual / spare) if spare > 0 else 1.0
    if not flat:
        return {"noise_shape": priors.NOISE_SHAPE, "noise_rate": priors.NOISE_SHAPE * max(variance, 1e-20)}
    if spare <= 0 or variance < 1e-26:
        raise InputError("the terms fit the outcome exactly, so with a flat prior there is no posterior for sigma")
    return {}


def _describe_prior(fields: dict[str, Any], choice: PriorChoice, terms: list[str]) -> str:
    proper = fields["prior_precision"] > 0
    mean = fields["coef_shift"] + fields["to_coef"] @ fields["prior_mean"]
    sd = np.sqrt(fields["to_coef"][:, proper] ** 2 @ (1 / fields["prior_precision"][proper]))
    mean[np.abs(mean) < 1e-9 * sd] = 0.0
    pools = fields.get("pools", ())
    degrees = np.full(len(terms), np.inf)
    degrees[: sum(pool.size for pool in pools)] = [pool.degrees for pool in pools for _ in range(pool.size)]
    mostly = (fields["to_coef"] ** 2 / np.where(proper, fields["prior_precision"], np.inf)).argmax(axis=1)
    parts = [
        f"{term} ~ {priors.in_words(degrees[mostly[j]], mean[j], sd[j])}"
        if j in choice.terms or not choice.flat
        else f"{term} flat"
        for j, term in enumerate(terms)
        if j < 12 or j in choice.terms
    ]
    if len(parts) < len(terms):
        parts.append(f"and so on for {len(terms) - len(parts)} more terms")
    if any(pool.size > 1 for pool in pools):
        parts.append("they are not independent, but share a scale that the data sets")
    if "noise_rate" in fields:
        parts.append(
            f"1/sigma² ~ Gamma({fields['noise_shape']:g}, rate {fields['noise_rate'] * fields['outcome_scale'] ** 2:.3g})"
        )
    elif "outcome_scale" in fields:
        parts.append("p(sigma) ∝ 1/sigma")
    return "; ".join(parts) + "."
