"""The priors of the regressions: the user's own, the defaults' constants, and how they are described.

The default for yes-or-no outcomes, counts and classes is Zellner and Siow's: a joint Cauchy on the weights of the
orthogonalised design. That is a normal whose one scale is learnt, so it gives way to strong effects while it shrinks
many weak ones. benchmarks/intervals.py is the study behind the constants.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bayes_gallery.data.errors import InputError, finite_number, positive_number
from bayes_gallery.data.readers.tables import positions
from bayes_gallery.data.wording import listing

NORMAL = r"\s*(?:normal|n)\s*\(\s*([^,()]+),([^,()]+)\)\s*"
LINEAR_SD = 2.5
"""In sds of the outcome. No fit explains more than one, so this normal never fights the data."""
NOISE_SHAPE = 0.05
"""The prior on sigma is worth a tenth of a row: enough to make it proper, and too little to narrow an interval."""
WIDEST_SCALE, CONSTANT_SCALE, UNIDENTIFIED_SCALE = 3.0, 5.0, 2.5
"""In log odds or log rate. The constant's is wide because its centre comes from the data, and must count for little."""
UNIDENTIFIED_DEGREES = 4.0
"""Where the data leaves a direction open, the posterior has the prior's tail. A Cauchy would leave it no mean or sd."""
ANOTHER_PRIOR = "it has separation, for which the default prior is another"


class Pool(NamedTuple):
    """Consecutive weights that are jointly Student-t: normal, with a variance factor that they share."""

    size: int
    degrees: float


@dataclass(frozen=True)
class PriorChoice:
    flat: bool
    terms: dict[int, tuple[float, float]]
    """The mean and sd of the user's own normal priors, by the term's position."""


def read_prior(prior: Any, terms: Sequence[str]) -> PriorChoice:
    """Read 'default', 'flat', 'x=normal(0, 1); z=normal(2, 5)' or {'x': (0, 1)}."""
    flat, given = False, {}
    if isinstance(prior, Mapping):
        given = dict(prior)
    elif isinstance(prior, str):
        for part in filter(None, map(str.strip, prior.split(";"))):
            if part.lower() in ("default", "flat"):
                flat = part.lower() == "flat"
            elif match := re.fullmatch(rf"(.+?)[=~]({NORMAL})", part, re.IGNORECASE):
                given[match[1].strip(" `")] = match[2]
            else:
                raise InputError(f"the prior {part!r} is not 'default', 'flat' or 'TERM=normal(MEAN, SD)'")
    elif prior is not None:
        raise InputError(f"prior must be text or a dict from term to (mean, sd), not {type(prior).__name__}")

    chosen = {}
    for term, normal in given.items():
        if not (found := positions(term, terms)):
            raise InputError(f"the prior names {term!r}, but the terms are {listing(terms, 20)}")
        try:
            match = re.fullmatch(NORMAL, normal, re.IGNORECASE) if isinstance(normal, str) else None
            mean, sd = map(float, match.groups() if match else normal)
        except (TypeError, ValueError):
            raise InputError(f"the prior of {term!r} must be normal(MEAN, SD), not {normal!r}") from None
        chosen[found[0]] = finite_number(f"the prior mean of {term!r}", mean), positive_number("a prior sd", sd)
    return PriorChoice(flat, dict(sorted(chosen.items())))


def scale_for(shares: np.ndarray) -> float:
    """The Cauchy's scale, for outcomes that fall in these shares.

    Many predictors inflate the estimates of a logistic regression, and a scale of 1 undoes that where the outcomes are
    even. Where nearly all are alike a row holds less information and the inflation is less, so the scale is wider.
    """
    variance = float(shares @ (1 - shares)) / 2
    return min(0.5 / np.sqrt(variance + 1e-12), WIDEST_SCALE)


def pooled_prior(scale: float, size: int, unidentified: int, constants: int) -> tuple[tuple[Pool, ...], np.ndarray]:
    """The pools and the precisions of weights that start with so many constants, and end with so many unidentified."""
    scales = np.repeat([scale, UNIDENTIFIED_SCALE], [size - unidentified, unidentified])
    scales[:constants] = CONSTANT_SCALE
    pools = Pool(size - unidentified, 1.0), Pool(unidentified, UNIDENTIFIED_DEGREES)
    return tuple(pool for pool in pools if pool.size), scales**-2.0


def in_words(degrees: float, centre: float, scale: float) -> str:
    if np.isinf(degrees):
        return f"Normal({centre:.4g}, sd {scale:.4g})"
    return f"{'Cauchy(' if degrees == 1 else f'StudentT({degrees:g}, '}{centre:.4g}, scale {scale:.4g})"
