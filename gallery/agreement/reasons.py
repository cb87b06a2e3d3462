"""Put a table of judged gaps into words."""

import math

import pandas as pd

from bayes_gallery.agreement.verdict import COLUMNS, Verdict

WHERE_TO_LOOK = {
    "location": "the prior's constants (a rate used as a scale?), the rows used, a Jacobian, or a Hastings term",
    "spread": "the acceptance step and its Hastings term, the integrator, a variance used as an sd, or the rows used",
    "dependence": "updates that use stale values of other variables, or variables drawn apart that belong together",
    "bends": "a scale that is not redrawn with what it scales, or variables drawn apart that belong together",
    "shape": "the family of a conditional, a Jacobian, a truncation, or a tail that the sampler does not reach",
    "axes": "a constraint or a shared scale that only one side has, how a predictor is centred, or stale values",
    "constant": "the value that it is fixed at, or whether it should be updated",
}
RICHER = {
    "dependence": "Try a family that has correlations, such as a full-rank Gaussian, or reparameterise.",
    "shape": "Try a richer family, or approximate on a scale where the posterior is nearer a Gaussian.",
}


def rounded_up(value: float) -> float:
    """To two significant digits."""
    step = 10.0 ** (math.floor(math.log10(value)) - 1)
    return float(f"{math.ceil(value / step - 1e-9) * step:.2g}")


def _size(row: pd.Series) -> str:
    if row.aspect == "constant":
        return f"the value at which {row.quantity} is fixed"
    places = 3 if abs(row.gap) < 10 else 1
    return f"the {row.aspect} of {row.quantity}, {row.gap:+.{places}f} ± {row.error:.{places}f}"


def _largest(gaps: pd.DataFrame, column: str = "gap") -> pd.Series:
    return gaps.iloc[int(gaps[column].abs().argmax())]


def _table(gaps: pd.DataFrame, worst: pd.Series, order: pd.Series) -> pd.DataFrame:
    rest = order.drop(worst.name).sort_values(ascending=False).index
    return gaps.loc[rest.insert(0, worst.name), COLUMNS].reset_index(drop=True)


def _plainest(real: pd.DataFrame) -> pd.Series:
    """A shift or a stretch also disturbs the shapes, tails and axes, so the plainest strong symptom is named."""
    own = real[~real["quantity"].str.contains("log likelihood")]  # which only echoes a fault in some parameter
    own = own if len(own) else real
    simple = own[(own["kind"] != "axes") & (own["gap"].abs() >= 0.2 * own["gap"].abs().max())]
    if not len(simple):
        return _largest(own)
    strong = simple[simple["gap"].abs() >= 0.5 * simple["gap"].abs().max()]
    for kind in ("moments", "dependence"):
        if (strong["kind"] == kind).any():
            return _largest(strong[strong["kind"] == kind])
    return _largest(simple, "z")


def _cause(row: pd.Series) -> str:
    return str({"moments": row.aspect, "shapes": "shape"}.get(row.kind, row.kind))


def disagreement(gaps: pd.DataFrame, sides: tuple[str, str], tolerance: float, approximate: bool) -> Verdict:
    real = gaps[gaps["status"] == "disagree"]
    worst, largest = _plainest(real), _largest(real)
    reason, cause = f"{sides[0]} differs from {sides[1]} in {_size(worst)}", _cause(worst)
    if approximate:
        reason += f", past the tolerance of {tolerance:g} sd. Gaps past it: {len(real):,} of {len(gaps):,}."
        advice = RICHER["dependence" if cause in ("spread", "dependence", "axes") else "shape"]
    else:
        if worst.aspect != "constant":
            reason += f": {abs(worst.z):.1f} Monte Carlo errors, where chance allows {worst.limit:.1f}"
        reason += f". Gaps beyond chance: {len(real):,} of {len(gaps):,}."
        if (gaps["bound"] < tolerance).all():
            reason += f" All are smaller than the tolerance of {tolerance:g} sd."
        subject = "these are" if cause in ("dependence", "bends", "axes") else f"{worst.quantity} is"
        if "log likelihood" in worst.quantity:
            subject, cause = "the variables are", "dependence"
        advice = f"Look at how {subject} updated: {WHERE_TO_LOOK[cause]}."
    if abs(largest.gap) > 1.5 * abs(worst.gap):
        reason += f" The largest is {_size(largest)}."
    order = gaps["gap"].abs().where(gaps["status"] == "disagree", -1 / (gaps["z"] / gaps["limit"]).abs())
    return Verdict("disagree", reason, _table(gaps, worst, order), advice, worst=worst.quantity, resolution=math.inf)


def agreement(gaps: pd.DataFrame, tolerance: float, approximate: bool) -> Verdict:
    worst, within = _largest(gaps), "" if approximate else "within chance and "
    reason = f"All {len(gaps):,} gaps are {within}inside {tolerance:g} sd. The widest is {_size(worst)}."
    table = _table(gaps, worst, gaps["gap"].abs())
    return Verdict("agree", reason, table, worst=worst.quantity, resolution=float(gaps["resolution"].max()))


def undecided(gaps: pd.DataFrame, tolerance: float, approximate: bool) -> Verdict:
    worst = _largest(gaps, "resolution")
    reason = (
        f"{shown(gaps, approximate).capitalize()}, but the runs are too short to show {tolerance:g}. The least certain"
        f" is {_size(worst)}."
    )
    table = _table(gaps, worst, gaps["resolution"])
    return Verdict("inconclusive", reason, table, worst=worst.quantity, resolution=float(worst.resolution))


def shown(gaps: pd.DataFrame, approximate: bool) -> str:
    found = "no gap is shown to pass the tolerance" if approximate else "no difference found"
    return f"{found}; they agree to within {rounded_up(gaps['resolution'].max()):g} sd"
