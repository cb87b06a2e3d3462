"""Give a regression its prior: find what the data leaves open, and set the constants to suit."""

from typing import Any, NamedTuple

import numpy as np

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.formulas import priors
from bayes_gallery.data.formulas.basis import Basis, null_directions, set_apart, standardised
from bayes_gallery.data.formulas.families import Family
from bayes_gallery.data.formulas.priors import Pool
from bayes_gallery.data.formulas.saturation import desaturate
from bayes_gallery.data.formulas.separation import separated_rows, separating_cuts
from bayes_gallery.data.formulas.user_priors import PriorChoice
from bayes_gallery.data.readers.tables import Table
from bayes_gallery.data.wording import listing, plural

FEW_EVENTS = 10


class Sample(NamedTuple):
    """The outcomes, as the prior sees them."""

    response: np.ndarray
    """The outcome; or with trials, the share that were events."""
    offset: np.ndarray
    counts: np.ndarray
    """How many observations each row stands for."""


def fields_for(
    table: Table,
    family: Family,
    basis: Basis,
    choice: PriorChoice,
    sample: Sample,
    terms: list[str],
    name: str,
    is_conjugate: bool,
) -> dict[str, Any]:
    """The fields of a Regression that hold its design, its scaling and its weights' prior. Notices go to the table.

    If it `is_conjugate`, a Gaussian model gets a Gamma prior on its noise precision too.
    """
    response, _, count = sample
    apart, unidentified = separated(family, basis.design[:, : basis.free], response), np.zeros((basis.free, 0))
    if apart.any() or basis.dependent:
        unidentified = null_directions(basis, ~apart)
    separating = unidentified if apart.any() else None
    if separating is None and family.outcome == "ordinal":
        separating = separating_cuts(basis.design[:, : basis.free], response)
    problems = _check_identified(table, basis, choice, terms, name, separating)
    if not problems and choice.terms and separated(family, basis.design, response).any():
        problems = ["there is separation"]
    if unidentified.shape[1] == basis.free > 0 and apart.any():
        basis = standardised(basis)
    elif not choice.flat and unidentified.shape[1] < basis.free and (np.ptp(count) or not family.is_gaussian):
        importance = ~apart * family.importance(response) * count
        basis = set_apart(basis, unidentified, importance) if unidentified.size or np.ptp(importance) else basis
        if family.outcome == "binary":
            desaturate(basis, basis.free - unidentified.shape[1], response, count, ~apart)
    if family.outcome in ("binary", "count") and len(terms) > 1:
        _notice_few_events(table, family, int(response @ count + 0.5), int(count.sum()))
    fields = _standardise(family, basis, sample, f"{table.name}: {name!r}")
    fields |= _prior_on_weights(family, basis, choice, sample, fields, unidentified.shape[1])
    if is_conjugate:
        fields |= _noise_prior(basis, fields["outcome"], count, choice.flat)
    if 0 < fields.get("noise_rate", 0) < 2e-19 * priors.NOISE_SHAPE:
        table.notices.append(f"The terms fit {name!r} exactly, so the prior alone sets sigma.")
    return fields | {
        "design": basis.design,
        "without_maximum": "".join(problems[:1]),
        "has_own_prior": bool(choice.terms),
    }


def _notice_few_events(table: Table, family: Family, happened: int, total: int) -> None:
    events = happened if family.outcome == "count" else min(happened, total - happened)
    if 0 < events < FEW_EVENTS and total > 10 * events:
        kind = "event" if events == happened else "non-event"
        table.notices.append(
            f"With only {plural(events, kind)} in {total:,} rows, estimates are rough and the prior matters."
        )


def separated(family: Family, design: np.ndarray, observed: np.ndarray) -> np.ndarray:
    sign = family.rises_towards(observed)
    return separated_rows(design, sign) if sign.any() else np.zeros(observed.size, dtype=bool)


def _check_identified(
    table: Table, basis: Basis, choice: PriorChoice, terms: list[str], name: str, separating: np.ndarray | None
) -> list[str]:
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
    return problems


def _standardise(family: Family, basis: Basis, sample: Sample, name: str) -> dict[str, Any]:
    """Centre the default prior on the model with no predictors, and put a number on a unit scale."""
    width, baseline = basis.design.shape[1], family.baseline(*sample)
    centre = np.zeros(width)
    if basis.has_constant:
        centre[0] = baseline
    elif basis.free:
        free = basis.design[:, : basis.free]
        centre[: basis.free] = baseline * np.linalg.lstsq((free.T * sample.counts) @ free, sample.counts @ free)[0]
    if family.spread is None:
        return {"prior_mean": centre, "coef_shift": np.zeros(width), "to_coef": basis.to_coef}
    centred = sample.response - basis.design @ centre
    if not (scale := float(family.spread(centred, sample.counts))) > 1e-12 * abs(baseline):
        raise InputError(
            f"{name} is {baseline:g} in half of the rows or more, and a Student-t would take all the others for"
            " outliers; fit it with linear, ordinal or negative-binomial"
        )
    fields = {"outcome": centred / scale, "coef_shift": basis.to_coef @ centre, "to_coef": basis.to_coef * scale}
    return fields | {"prior_mean": np.zeros(width), "outcome_scale": scale}


def _prior_on_weights(
    family: Family, basis: Basis, choice: PriorChoice, sample: Sample, fields: dict[str, Any], unidentified: int
) -> dict[str, Any]:
    centre, pools = fields["prior_mean"].copy(), tuple[Pool, ...]()
    precision = np.full(centre.size, 0.0 if choice.flat else priors.LINEAR_SD**-2)
    if not family.is_gaussian and not choice.flat:
        shares = np.ones(1)
        if family.outcome == "ordinal":
            shares = np.bincount(sample.response.astype(int), sample.counts) / sample.counts.sum()
        elif family.outcome == "binary":
            shares = np.array([share := np.average(sample.response, weights=sample.counts), 1 - share])
        pools, precision[: basis.free] = priors.pooled_prior(
            priors.scale_for(shares), basis.free, unidentified, basis.has_constant
        )
    if heavy := [Pool(1, given.degrees) for given in choice.terms.values() if np.isfinite(given.degrees)]:
        pools = (*(pools or [Pool(basis.free, np.inf)] * bool(basis.free)), *heavy)
    for direction, (term, given) in enumerate(choice.terms.items(), start=basis.free):
        _, centre[direction], scale = given.over(fields["to_coef"][term, direction])
        precision[direction] = scale**-2
    return {"prior_mean": centre, "prior_precision": precision, "pools": pools}


def _noise_prior(basis: Basis, outcome: np.ndarray, count: np.ndarray, flat: bool) -> dict[str, float]:
    """Its scale is the least-squares residual variance, so that a near-perfect fit stays one."""
    residual_df, weighted = count.sum() - basis.rank, basis.design.T * count if count.max() > 1 else basis.design.T
    residual = outcome - basis.design @ np.linalg.lstsq(weighted @ basis.design, weighted @ outcome)[0]
    variance = float(residual**2 @ count / residual_df) if residual_df > 0 else 1.0
    if not flat:
        return {"noise_shape": priors.NOISE_SHAPE, "noise_rate": priors.NOISE_SHAPE * max(variance, 1e-20)}
    if residual_df <= 0 or variance < 1e-26:
        raise InputError("the terms fit the outcome exactly, so with a flat prior there is no posterior for sigma")
    return {}
