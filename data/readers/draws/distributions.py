"""SciPy's distributions as a side: frozen ones such as gamma(3), and the newer kind such as Normal(mu=1)."""

import math
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.readers.draws.arrays import RESERVED
from bayes_gallery.data.readers.draws.record import Draws, Sampler
from bayes_gallery.data.wording import listing

EXAMPLE = (2, 5)
CHAINS = 4
LEAST_DRAWS = 40_000
MOST_NUMBERS = 20_000_000  # past which a side has no more draws than it must


def is_distribution(value: Any) -> bool:
    """Known by its classes, because scipy.stats is slow to import and keeps its base classes private."""
    classes = (value if isinstance(value, type) else type(value)).__mro__
    return any(each.__module__.startswith("scipy.stats") for each in classes) and not isinstance(value, tuple)


def from_distributions(source: Mapping[Any, Any], name: str) -> Draws:
    if others := [variable for variable, value in source.items() if not is_distribution(value)]:
        raise InputError(f"{name} mixes SciPy distributions with other values ({listing(others)}); give only one kind")
    draws, rng = Draws(name, {}), np.random.default_rng(0)
    for variable, distribution in ((str(key), value) for key, value in source.items()):
        if variable in RESERVED:
            raise InputError(f"{variable!r} is a reserved name, so it cannot be a distribution in {name}")
        if isinstance(distribution, type) or type(distribution).__name__.endswith("_gen"):
            raise InputError(
                f"{variable!r} in {name} is a family of distributions; give its parameters, as in gamma(3)"
            )
        try:
            draws.exact[variable] = _sampler(distribution, rng)
            draws.values[variable] = example = draws.exact[variable](rng, EXAMPLE)
        except (ValueError, TypeError, AttributeError, NotImplementedError) as error:
            why = str(error).partition("\n")[0]
            raise InputError(f"SciPy cannot draw from {variable!r} in {name}: {why}") from None
        if example.dtype.kind not in "biuf" or np.isnan(example).any():
            raise InputError(f"the draws of {variable!r} in {name} are not real numbers; check its parameters")
    draws.margins = frozenset(str(variable) for variable, each in source.items() if hasattr(each, "support"))
    return draws


def draw_like(side: Draws, like: Mapping[str, np.ndarray]) -> None:
    """Give a side of distributions enough draws that they add little to the error of the other side's, `like`.

    The seed comes from those draws, so the verdict on them is always the same, and no user can have chosen that seed.
    """
    starts = [side.name.encode(), *(x[0, :50].tobytes() for x in like.values())]
    rng = np.random.default_rng([zlib.crc32(start) for start in starts])
    theirs = max((x.shape[0] * x.shape[1] for x in like.values()), default=0)
    width = max(1, sum(x[0, 0].size for x in like.values()))
    length = max(min(max(4 * theirs, LEAST_DRAWS), MOST_NUMBERS // width), theirs) // CHAINS
    for variable, sample in side.exact.items():
        entries: tuple[int, ...] = ()
        if variable in side.margins and variable in like and side.values[variable].ndim == 2:  # one for every entry
            entries = like[variable].shape[2:]
            side.dims[variable] = tuple(f"{variable}_dim_{i}" for i in range(len(entries)))
        side.values[variable] = sample(rng, (CHAINS, length, *entries))


def _sampler(distribution: Any, rng: np.random.Generator) -> Sampler:
    if hasattr(distribution, "sample"):
        return lambda rng, shape: np.asarray(distribution.sample(shape, rng=rng))
    if hasattr(distribution, "ppf"):  # univariate, where `size` must end with the shape of the parameters
        own = np.shape(distribution.rvs(random_state=rng))
        return lambda rng, shape: np.asarray(distribution.rvs(size=(*shape, *own), random_state=rng))
    return _multivariate_sampler(distribution, rng)


def _multivariate_sampler(distribution: Any, rng: np.random.Generator) -> Sampler:
    """Some give a tuple of arrays, and some drop an axis of length 1. A multinomial's parameters may be arrays."""
    try:
        batch: tuple[int, ...] = ()
        for count in (2, 3):  # one size may match such an array by chance
            distribution.rvs(size=count, random_state=rng)
    except ValueError:
        batch = np.shape(distribution.mean())[:-1]

    def sample(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        count = math.prod(shape)
        drawn = distribution.rvs(size=(count + 1, *batch) if batch else count + 1, random_state=rng)
        drawn = np.stack(drawn, axis=-1) if isinstance(drawn, tuple) else drawn
        return np.asarray(drawn[:count].reshape(*shape, *drawn.shape[1:]))

    return sample
