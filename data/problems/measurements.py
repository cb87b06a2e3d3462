"""The problem record of the seven scientists, and its reader."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayes_gallery.data.errors import InputError, positive_number
from bayes_gallery.data.problem import Problem, Values
from bayes_gallery.data.readers import columns
from bayes_gallery.data.readers.features import read_features
from bayes_gallery.data.readers.tables import Reading
from bayes_gallery.data.wording import listing

MOST_READINGS = 100
SPAN = 1e6  # the readings' range, in units, must be between this and its reciprocal
PRIORS = ("precision", "sd")
HEAVY_TAILS = "Each sigma has an infinite posterior variance, so read its interval and not its sd."


@dataclass(frozen=True, kw_only=True)
class Measurements(Problem):
    """Readings of one quantity, each with a noise level of its own: reading ~ Normal(mean, sigma).

    The mean's prior is flat. Gamma(shape, scale) is the prior of each precision, 1 / sigma², or of each sd, sigma.
    """

    readings: np.ndarray
    """Less their median, and in the prior's unit."""
    prior_on: str
    shape: float = 0.1
    scale: float = 10.0
    centre: float
    unit: float
    name: str

    @property
    def observed(self) -> np.ndarray:
        return self.centre + self.unit * self.readings

    def in_user_units(self, values: Values) -> Values:
        return {"mean": self.centre + self.unit * values["mean"], "sigma": self.unit * values["sigma"]}


def read_measurements(
    data: Any, column: str | None, prior: Any, unit: Any, reading: Reading | None = None
) -> Measurements:
    """The first column of distinct words, if there is one, names the rows."""
    unit = positive_number("unit", unit)
    if not isinstance(prior, str) or prior not in PRIORS:
        raise InputError(f"prior must be 'precision' or 'sd', the quantity that has the Gamma prior, not {prior!r}")
    table, frame = read_features(data, None if column is None else [column], reading)
    if frame.shape[1] > 1:
        raise InputError(f"{table.name} has the numeric columns {listing(frame)}; name one as the column")
    if len(frame) > MOST_READINGS:
        raise InputError(f"{len(frame):,} readings is past the limit of {MOST_READINGS}, each with its own noise level")
    name, observed = str(frame.columns[0]), frame.to_numpy()[:, 0]
    centre = float(np.median(observed))
    readings = (observed - centre) / unit
    typical = float(np.median(np.abs(observed - centre)[observed != centre]))
    if not 1 / SPAN < np.ptp(readings) < SPAN:
        raise InputError(f"{name!r} is far out of scale with a unit of {unit:g}; try a unit near {typical:.1g}")
    if prior == "sd" and np.diff(np.sort(readings)).min() < 1e-12:
        raise InputError("two readings are equal, so the prior on the sd gives no proper posterior; use 'precision'")
    notices = [notice for notice in table.notices if not notice.startswith("Did not use")]
    if not 0.05 < typical / unit < 50:
        notices.append(
            f"The prior expects noise near {unit:g}, but the readings differ by about {typical:.1g}: set unit."
        )
    words = (
        columns.text_of(table.frame[other]).loc[frame.index]
        for other in table.frame.columns
        if other != name and not columns.holds_numbers(table, other)
    )
    labels = next((list(each) for each in words if each.is_unique and each.str.len().min() > 0), None)
    return Measurements(
        readings=readings,
        prior_on=prior,
        centre=centre,
        unit=unit,
        name=name,
        source=table.name,
        credit=table.credit,
        notes=(*table.notes, *[HEAVY_TAILS] * (prior == "precision")),
        notices=tuple(notices),
        prior=f"The mean is flat, and each {prior} is Gamma(shape {Measurements.shape:g}, scale {Measurements.scale:g})"
        + (f", with {name} in units of {unit:g}." if unit != 1 else "."),
        dims={"sigma": ("reading",)},
        coords={"reading": labels or [str(number) for number in range(1, len(frame) + 1)]},
    )
