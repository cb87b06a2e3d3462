"""Read the priors that a user gives a regression."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bayes_gallery.data.errors import InputError, finite_number, positive_number
from bayes_gallery.data.formulas.priors import StudentT
from bayes_gallery.data.readers.tables import key, positions
from bayes_gallery.data.wording import listing

DISTRIBUTION = r"\s*(?:half[-_ ]?)?(normal|n|student[-_ ]?t|t|cauchy)\s*\(([^()]*)\)\s*"
FORMS = "normal(MEAN, SD) or student_t(DEGREES, CENTRE, SCALE)"


@dataclass(frozen=True)
class PriorChoice:
    """In the user's units."""

    flat: bool = False
    terms: dict[int, StudentT] = field(default_factory=dict)
    """By the term's position. Those with heavy tails come first."""
    scales: dict[str, StudentT] = field(default_factory=dict)
    """For `sigma`, and for group sds by their labels. Each is cut off at zero."""


def _distribution(name: str, given: Any) -> StudentT:
    """From text, (mean, sd) or (degrees, centre, scale)."""
    try:
        if not isinstance(given, str):
            numbers = list(map(float, given))
            numbers = [np.inf, *numbers] if len(numbers) == 2 else numbers
        elif match := re.fullmatch(DISTRIBUTION, given, re.IGNORECASE):
            degrees = {"n": [np.inf], "c": [1.0]}.get(match[1][0].lower(), [])
            numbers = [*degrees, *map(float, match[2].split(","))]
        else:
            raise ValueError
        prior = StudentT(*numbers)
    except TypeError, ValueError:
        raise InputError(f"the prior of {name!r} must be {FORMS}, not {given!r}") from None
    finite_number(f"the prior mean of {name!r}", prior.centre)
    positive_number("a prior sd", prior.scale)
    if not prior.degrees >= 1:
        raise InputError(f"the prior of {name!r} needs at least 1 degree of freedom")
    return prior


def _parts(prior: Any) -> Iterator[tuple[str, Any]]:
    """Each name with its distribution; or 'flat' or 'default', with None."""
    if isinstance(prior, Mapping):
        yield from ((str(name), given or "") for name, given in prior.items())
    elif isinstance(prior, str):
        for part in filter(None, map(str.strip, prior.split(";"))):
            if part.lower() in ("default", "flat"):
                yield part.lower(), None
            elif match := re.fullmatch(rf"(.+?)[=~]({DISTRIBUTION})", part, re.IGNORECASE):
                yield match[1].strip(" `"), match[2]
            else:
                raise InputError(f"the prior {part!r} is not 'default', 'flat', or TERM={FORMS}")
    elif prior is not None:
        raise InputError(f"prior must be text or a dict from term to (mean, sd), not {type(prior).__name__}")


def _named(name: str, terms: Sequence[str], scales: Sequence[str]) -> tuple[int, list[int], list[str]]:
    """How narrowly a name is meant, and the terms and the scales that it stands for. A term's own name wins."""
    if found := positions(name, terms)[:1]:
        return 2, found, []
    bare = re.sub(r"\s*\|\s*", "|", re.sub(r"^sd[\[(](.*)[\])]$", r"\1", name))
    if found := positions(bare, scales)[:1]:
        return 2, [], [scales[found[0]]]
    factors = [re.sub(r"\[.*?\](?=:|$)", "", term) for term in terms]
    if found := positions(name, factors) or positions(name, [re.sub(r"^C\((\w+).*\)$", r"\1", f) for f in factors]):
        return 1, found, []
    slopes = [j for j, term in enumerate(terms) if term != "Intercept" and key(name) == "slopes"]
    return 0, slopes, [scale for scale in scales if scale != "sigma" and key(name) == "sd"]


def read_prior(prior: Any, terms: Sequence[str], scales: Sequence[str] = ()) -> PriorChoice:
    """Read 'flat', 'x=normal(0, 1); slopes=student_t(3, 0, 5)' or {'x': (0, 1)}. The narrowest name for a term wins."""
    flat, named = False, []
    for name, given in _parts(prior):
        if given is None:
            flat = name == "flat"
            continue
        narrowness, some_terms, some_scales = _named(name, terms, scales)
        if not some_terms and not some_scales:
            others = f", and it may also name {listing(['slopes', *scales], 12)}" * (len(terms) > 1 or bool(scales))
            raise InputError(f"the prior names {name!r}, but the terms are {listing(terms, 20)}{others}")
        distribution = _distribution(name, given)
        if some_terms and isinstance(given, str) and given.strip().lower().startswith("half"):
            raise InputError(f"the prior of {name!r} must be {FORMS}; only sigma and a group's sd are kept positive")
        named.append((narrowness, some_terms, some_scales, distribution))
    named.sort(key=lambda each: each[0])
    chosen = {j: distribution for _, some, _, distribution in named for j in some}
    chosen = dict(sorted(chosen.items(), key=lambda each: (np.isinf(each[1].degrees), each[0])))
    return PriorChoice(flat, chosen, {scale: distribution for *_, some, distribution in named for scale in some})
