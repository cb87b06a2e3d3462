"""SciPy distributions as one side of a comparison."""

import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from bayes_gallery.data.draws import Draws
from bayes_gallery.data.errors import InputError
from bayes_gallery.data.wording import listing

CHAINS = 4
LEAST_DRAWS = 40_000
MOST_NUMBERS = 20_000_000  # past which a side has no more draws than it must


def _is_distribution(value: Any) -> bool:
    return type(value).__module__.startswith("scipy.stats") and (hasattr(value, "rvs") or hasattr(value, "sample"))


def distributions_in(source: Any, name: str) -> dict[str, Any]:
    """Empty if the source holds draws. A bare distribution is called x, as a bare array is."""
    given = {str(key): value for key, value in source.items()} if isinstance(source, Mapping) else {"x": source}
    found = {variable: value for variable, value in given.items() if _is_distribution(value)}
    if found and (rest := [variable for variable in given if variable not in found]):
        raise InputError(f"{name} has both distributions and draws ({listing(rest)}); compare them in two calls")
    return found


def is_joint(distribution: Any) -> bool:
    """Whether it says how its entries depend on one another. A normal with a vector of means gives only margins."""
    return not hasattr(distribution, "support")


def _sample(distribution: Any, count: int, wanted: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    if is_joint(distribution):
        return np.asarray(distribution.rvs(size=count, random_state=rng))
    own = np.shape(distribution.support()[0])
    shape = own or wanted
    if hasattr(distribution, "rvs"):
        return np.asarray(distribution.rvs(size=(count, *shape), random_state=rng))
    return np.asarray(distribution.sample((count, *shape[len(own) :]), rng=rng))


def draw_from(distributions: Mapping[str, Any], name: str, like: Mapping[str, np.ndarray]) -> Draws:
    """Enough draws that they add little to the error of the other side's, which are `like`.

    The seed comes from those draws, so the verdict on them is always the same, and no user can have chosen that seed.
    """
    rng = np.random.default_rng([zlib.crc32(name.encode()), *(zlib.crc32(x[0, :50].tobytes()) for x in like.values())])
    theirs = max((x.shape[0] * x.shape[1] for x in like.values()), default=0)
    width = max(1, sum(x[0, 0].size for x in like.values()))
    length = max(min(max(4 * theirs, LEAST_DRAWS), MOST_NUMBERS // width), theirs) // CHAINS
    values = {}
    for variable, distribution in distributions.items():
        try:
            drawn = _sample(distribution, CHAINS * length, like[variable].shape[2:] if variable in like else (), rng)
        except (TypeError, ValueError) as error:
            raise InputError(f"cannot draw {variable!r} of {name} ({error}); give it as, say, stats.gamma(3)") from None
        values[variable] = drawn.reshape(CHAINS, length, *drawn.shape[1:])
    dims = {key: tuple(f"{key}_dim_{i}" for i in range(array.ndim - 2)) for key, array in values.items()}
    return Draws(name, values, dims, exact=True)
