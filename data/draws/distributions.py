"""SciPy's distributions as a side: frozen ones such as gamma(3), and the newer kind such as Normal(mu=1)."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from bayes_gallery.data.draws.arrays import RESERVED
from bayes_gallery.data.draws.record import Draws, Sampler
from bayes_gallery.data.errors import InputError
from bayes_gallery.data.wording import listing

EXAMPLE = (2, 5)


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
    if len(source) > 1:
        draws.notes.append(f"The distributions of {name} are taken to be independent of each other.")
    return draws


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

    def sample(rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        count = math.prod(shape)
        drawn = distribution.rvs(size=(count + 1, *batch) if batch else count + 1, random_state=rng)
        drawn = np.stack(drawn, axis=-1) if isinstance(drawn, tuple) else drawn
        return np.asarray(drawn[:count].reshape(*shape, *drawn.shape[1:]))

    return sample
