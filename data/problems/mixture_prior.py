"""The prior of the Gaussian mixture: its default, the `prior` option, and its description."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayes_gallery.data.errors import InputError, finite_number, number_between
from bayes_gallery.data.wording import listing

SD_DEGREES = 4  # Huang and Wand's 2 leaves a spare component's variance without a finite mean
FINEST = 1e-12  # in standard deviations of a column: the least floor, which keeps squares and inverses finite
COLLINEAR_FLOOR = 1e-4
MANY_TIES = 50
FORMS = {
    "weight": ("dirichlet(4)", r"dirichlet\(([^,]+)\)"),
    "mean": ("normal(0, 10)", r"normal\(([^,]+),([^,]+)\)"),
    "sd": ("half-t(5) or half-t(5, floor=0.1)", r"half[-_]?t\(([^,]+)(?:,floor=([^,]+))?\)"),
}


@dataclass(frozen=True)
class MixturePrior:
    """Huang and Wand's (2013) prior on each covariance, and a mean that is independent of it.

    weight ~ Dirichlet(concentration);  mean ~ Normal(mean_centre, mean_sd);
    width ~ Normal(0, sd_scale), above `floor`;  cov ~ InverseWishart(ν + features − 1, ν diag(width²)).

    Each component has its own width along each feature. With the widths integrated out, each sd is half-t with
    ν = `sd_degrees`. That is flat from the floor up to about `sd_scale`, so a narrow component stays narrow. The arrays
    have an entry for each feature, in standardised units.
    """

    concentration: float
    mean_centre: np.ndarray
    mean_sd: np.ndarray
    sd_degrees: int
    sd_scale: np.ndarray
    floor: np.ndarray

    @property
    def degrees(self) -> int:
        """Of the inverse Wishart."""
        return self.sd_degrees + self.floor.size - 1


def default_prior(points: np.ndarray, components: int) -> MixturePrior:
    """A mean may be anywhere in the data's range, and an sd anything down to the data's rounding.

    The sds' scale is that of equal components that share the data's volume. The half-t's tail allows wider ones.
    """
    low, high, spread = points.min(axis=0), points.max(axis=0), points.std(axis=0)
    floor = np.sqrt([least_scatter(column, components) / SD_DEGREES for column in points.T])
    least = spread * (COLLINEAR_FLOOR if are_collinear(points) else FINEST)
    scale = spread / components ** (1 / points.shape[1])
    return MixturePrior(1.0, (low + high) / 2, (high - low) / 2, SD_DEGREES, scale, np.maximum(floor, least))


def least_scatter(column: np.ndarray, components: int) -> float:
    """The sum of squares that the prior must give a component, so that it gains nothing by shrinking onto tied rows.

    Rounding to a step h hides a variance of h² / 12 in each of those rows, and that is put back. For many ties it would
    widen the smaller clusters, and a third is enough, because a spike leaves a hole that no Gaussian fits; unless each
    value could have its own component. The step is at most the median one, because a value with no near neighbour is
    not evidence of coarse rounding; nor is the one step between just two values.
    """
    values, ties = np.unique(column, return_counts=True)
    gaps = np.diff(values) / (10 if values.size == 2 else 1)
    step = np.minimum(np.minimum(np.append(gaps, np.inf), np.append(np.inf, gaps)), np.median(gaps))
    counted = ties if values.size <= components else np.maximum(np.minimum(ties, MANY_TIES), ties / 3)
    return float((counted * step**2)[ties > 1].max(initial=gaps.min() ** 2) / 12)


def are_collinear(points: np.ndarray) -> bool:
    """Whether one column is a linear function of the others.

    A row that is remote in several columns makes them look so, and so the central rows must be collinear too.
    """

    def flat(rows: np.ndarray) -> bool:
        centred = rows - rows.mean(axis=0)
        scaled = centred / np.linalg.norm(centred, axis=0).clip(1e-300)
        return bool(np.linalg.eigvalsh(scaled.T @ scaled)[0] < 1e-13)

    if not flat(points):
        return False
    distance = np.abs(points - np.median(points, axis=0)).max(axis=1)
    return flat(points[distance <= np.median(distance)])


def with_choices(
    prior: MixturePrior, given: Any, names: Sequence[str], centre: np.ndarray, spread: np.ndarray
) -> MixturePrior:
    """Apply the `prior` option, which is in the user's units. A named column overrides a setting for all columns."""
    concentration = prior.concentration
    arrays = {name: getattr(prior, name).copy() for name in ("mean_centre", "mean_sd", "sd_scale", "floor")}
    for variable, column, numbers in sorted(_choices(given, names), key=lambda choice: choice[1] is not None):
        if variable == "weight":
            concentration = number_between("the prior's concentration", numbers[0], 1e-3, 1e6)
            continue
        fields = ("mean_centre", "mean_sd") if variable == "mean" else ("sd_scale", "floor")
        for a in range(len(names)) if column is None else [names.index(column)]:
            for field, number in zip(fields, numbers, strict=False):
                what, unit = f"the prior's {field.replace('_', ' ')} for {names[a]!r}", spread[a]
                origin, least = (centre[a], -1e6) if field == "mean_centre" else (0.0, FINEST)
                number_between(what, number, origin + least * unit, origin + 1e6 * unit)
                arrays[field][a] = (number - origin) / unit
            if variable == "sd" and arrays["floor"][a] >= arrays["sd_scale"][a]:
                raise InputError(
                    f"the prior's floor for {names[a]!r}, {spread[a] * arrays['floor'][a]:.3g}, must be below its"
                    f" scale, {numbers[0]:g}; set both, as in half-t({numbers[0]:g}, floor={numbers[0] / 10:g})"
                )
    return replace(prior, concentration=concentration, **arrays)


def _choices(given: Any, names: Sequence[str]) -> Iterator[tuple[str, str | None, list[float]]]:
    """Each setting's variable, its column if it names one, and its numbers."""
    example = "'mean=normal(0, 10); sd[height]=half-t(5); weight=dirichlet(4)'"
    if isinstance(given, str):
        parts = [re.fullmatch(r"\s*(\w+\s*(?:\[.*\])?)\s*=(.*)", part) for part in given.split(";") if part.strip()]
        settings = [(part[1], part[2]) for part in parts if part]
        if not settings or len(settings) < len(parts):
            raise InputError(f"a mixture's prior must look like {example}, not {given!r}")
    elif isinstance(given, Mapping):
        settings = list(given.items())
    else:
        raise InputError(f"a mixture's prior must be a dict, or text such as {example}, not {given!r}")
    for key, value in settings:
        target = re.fullmatch(r"\s*(weight|mean|sd)\s*(?:\[(.*)\])?\s*", str(key))
        if not target or (target[1] == "weight" and target[2] is not None):
            raise InputError(f"a mixture's prior is on weight, mean, sd, mean[COLUMN] or sd[COLUMN], not {key!r}")
        variable, column = target[1], target[2]
        if column is not None and column not in names:
            raise InputError(f"the prior names {column!r}, but the columns in use are {listing(names, 20)}")
        yield variable, column, _numbers(variable, value)


def _numbers(variable: str, value: Any) -> list[float]:
    example, pattern = FORMS[variable]
    if variable == "mean" and isinstance(value, tuple | list) and len(value) == 2:
        return [finite_number("each number in a prior", number) for number in value]
    try:
        if form := re.fullmatch(pattern, "".join(str(value).lower().split())):
            return [float(number) for number in form.groups() if number is not None]
    except ValueError:
        pass
    raise InputError(f"the prior on {variable} must look like {example}, not {value!r}")


def describe(prior: MixturePrior, names: Sequence[str], centre: np.ndarray, spread: np.ndarray) -> str:
    middle, mean_sd = centre + spread * prior.mean_centre, spread * prior.mean_sd
    figures = 3 + np.log10(np.maximum(np.abs(middle) / mean_sd, 1)).astype(int)  # a timestamp needs more than three
    columns = (
        f"mean[{name}] ~ Normal({middle[a]:.{figures[a]}g}, sd {mean_sd[a]:.3g}); sd[{name}] ~"
        f" half-t({spread[a] * prior.sd_scale[a]:.3g}, floor={spread[a] * prior.floor[a]:.2g})"
        for a, name in enumerate(names)
    )
    return (
        f"weight ~ Dirichlet({prior.concentration:g}); in each component, {'; '.join(columns)}. Each half-t has"
        f" {prior.sd_degrees} degrees of freedom (ν) and that scale (A); its floor is on the width w."
    )
