"""Give a regression its prior: find what the data leaves open, and set the constants to suit."""

from typing import Any, Literal

import numpy as np

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.formulas import priors
from bayes_gallery.data.formulas.basis import Basis, null_directions, set_apart, standardised
from bayes_gallery.data.formulas.priors import PriorChoice
from bayes_gallery.data.formulas.saturation import desaturate
from bayes_gallery.data.formulas.separation import separated_rows
from bayes_gallery.data.readers.tables import Table
from bayes_gallery.data.wording import listing, plural

type Family = Literal["linear", "logistic", "poisson"]

FEW_EVENTS = 10
EMPTY_ROW = 0.001
"""What a count of zero weighs in the prior's measure of size. It hardly matters to such a row how low its rate goes."""


def fields_for(
    table: Table,
    family: Family,
    basis: Basis,
    choice: PriorChoice,
    observed: np.ndarray,
    offset: np.ndarray,
    terms: list[str],
    name: str,
) -> dict[str, Any]:
    """The fields of a Regression that hold its design, its scaling and its prior. Notices go to the table."""
    apart, unidentified = separated(family, basis.design[:, : basis.free], observed), np.zeros((basis.free, 0))
    if apart.any() or basis.dependent:
        unidentified = null_directions(basis, ~apart)
    _check_identified(table, basis, choice, terms, name, unidentified if apart.any() else None)
    if unidentified.shape[1] == basis.free > 0 and apart.any():
        basis = standardised(basis)
    elif family != "linear" and not choice.flat and unidentified.shape[1] < basis.free:
        importance = ~apart * (np.where(observed > 0, 1, EMPTY_ROW) if family == "poisson" else 1.0)
        basis = set_apart(basis, unidentified, importance) if unidentified.size or np.ptp(importance) else basis
        if family == "logistic":
            desaturate(basis, basis.free - unidentified.shape[1], observed, ~apart)
    if family != "linear" and len(terms) > 1:
        _notice_few_events(table, family, observed)
    fields = _standardise(family, basis, choice, observed, offset, unidentified.shape[1])
    if 0 < fields.get("noise_rate", 0) < 2e-19 * priors.NOISE_SHAPE:
        table.notices.append(f"The terms fit {name!r} exactly, so the prior alone sets sigma.")
    return fields | {"design": basis.design, "prior": _describe_prior(fields, choice, terms)}


def _notice_few_events(table: Table, family: Family, observed: np.ndarray) -> None:
    events = int(observed.sum() if family == "poisson" else min(observed.sum(), observed.size - observed.sum()))
    if 0 < events < FEW_EVENTS and observed.size > 10 * events:
        kind = "event" if events == observed.sum() else "non-event"
        table.notices.append(
            f"With only {plural(events, kind)} in {observed.size:,} rows, estimates are rough and the prior matters."
        )


def separated(family: Family, design: np.ndarray, observed: np.ndarray) -> np.ndarray:
    if family == "linear":
        return np.zeros(observed.size, dtype=bool)
    sign = 2 * observed - 1 if family == "logistic" else -(observed == 0).astype(float)
    return separated_rows(design, sign)


def _check_identified(
    table: Table, basis: Basis, choice: PriorChoice, terms: list[str], name: str, separating: np.ndarray | None
) -> None:
    """Where the data leaves a direction open, a flat prior is an error and a proper one gets a notice."""
    problems = []
    if len(basis.design) < basis.free:
        problems.append(f"there are more terms ({len(terms)}) than rows ({len(basis.design)})")
    elif len(basis.dependent) == 1:
        problems.append(f"{listing(basis.dependent)} does not vary")
    elif basis.dependent:
        problems.append(f"{listing(basis.dependent)} carry the same information (they are collinear)")
    elif basis.collinear:
        table.notices.append(f"{listing(basis.collinear)} are nearly collinear: each alone is poorly determined.")
    if separating is not None:
        to_coef = basis.to_coef[:, : basis.free]
        share = np.linalg.norm(to_coef @ separating, axis=1) / np.linalg.norm(to_coef, axis=1).clip(1e-300)
        named = [term for term, size in zip(terms, share, strict=True) if size > 1e-3 and term != "Intercept"]
        problems.append(f"there is separation: {listing(named or terms)} can predict some of {name!r} exactly")
    for problem in problems:
        if choice.flat:
            raise InputError(f"{problem}, so with a flat prior there is no posterior; use the default prior")
        table.notices.append(
            f"{problem[0].upper()}{problem[1:]}. The prior, not the data, sets the size of these terms."
        )


def _standardise(
    family: Family, basis: Basis, choice: PriorChoice, observed: np.ndarray, offset: np.ndarray, unidentified: int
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
            priors.scale_for(shares), basis.free, unidentified, basis.has_constant
        )
    for direction, (term, (mean, sd)) in enumerate(choice.terms.items(), start=basis.free):
        unit = fields["to_coef"][term, direction]
        centre[direction], precision[direction] = mean / unit, (unit / sd) ** 2
    return fields | {"prior_mean": centre, "prior_precision": precision}


def _noise_prior(basis: Basis, outcome: np.ndarray, flat: bool) -> dict[str, float]:
    """Its scale is the least-squares residual variance, so that a near-perfect fit stays one."""
    residual_df = outcome.size - basis.rank
    gram = basis.design.T @ basis.design
    residual = outcome - basis.design @ np.linalg.lstsq(gram, outcome @ basis.design)[0]
    variance = float(residual @ residual / residual_df) if residual_df > 0 else 1.0
    if not flat:
        return {"noise_shape": priors.NOISE_SHAPE, "noise_rate": priors.NOISE_SHAPE * max(variance, 1e-20)}
    if residual_df <= 0 or variance < 1e-26:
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
        rate = fields["noise_rate"] * fields["outcome_scale"] ** 2
        parts.append(f"1/sigma² ~ Gamma({fields['noise_shape']:g}, rate {rate:.3g})")
    elif "outcome_scale" in fields:
        parts.append("p(sigma) ∝ 1/sigma")
    return "; ".join(parts) + "."
