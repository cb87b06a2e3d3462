"""`sample`: our general samplers, on a user's own log density."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from numba.extending import is_jitted

from bayes_gallery.commands.fit import fit
from bayes_gallery.data.errors import InputError
from bayes_gallery.data.problem import Problem, Values
from bayes_gallery.data.wording import listing
from bayes_gallery.engine.mistakes import as_bad_input, place_of
from bayes_gallery.engine.runner import in_python
from bayes_gallery.engine.settings import LIMITS, Settings
from bayes_gallery.engine.storage import fingerprint
from bayes_gallery.inference.samplers.warm_up import rough_scales
from bayes_gallery.inference.target import Target, numba_target, python_target
from bayes_gallery.sampler_checks.consistency import gradient_fault
from bayes_gallery.topic import Length, Topic, general_samplers

WITHOUT_GRADIENT = ("slice", "metropolis")


def sample(
    log_density: Callable[[np.ndarray], Any], start: Any, method: str | None = None, **settings: Any
) -> xr.DataTree:
    """Draws of `x`, gated as `fit` gates them. The function returns log p, or a tuple of that and its gradient.

    `start` is a position where the density is positive, about which the chains are scattered; or a row for each chain.
    `method` is nuts, hmc, langevin, slice or metropolis; the default is nuts, or slice if there is no gradient. The
    `settings` are seed, chains, draws, tune, thin and threads.
    """
    if not callable(log_density):
        raise InputError(f"log_density must be a function of a position, not {type(log_density).__name__}")
    if unknown := settings.keys() - LIMITS.keys():
        raise InputError(f"sample has no option {listing(unknown)}; it has {listing(['method', *LIMITS], 10)}")
    target = _target(log_density, _position(start))
    if target.starts is not None and (settings.get("chains") or len(target.starts)) != len(target.starts):
        raise InputError(f"start has a row for each of {len(target.starts)} chains, so leave chains out")
    methods = general_samplers(lambda problem: target)
    method = ("nuts" if target.has_gradient else "slice") if method is None else method
    if not isinstance(method, str) or method not in methods:
        raise InputError(f"there is no method {method!r}; there are {listing(methods, 10)}")
    if not target.has_gradient and method not in WITHOUT_GRADIENT:
        raise InputError(
            f"{place_of(log_density)}{method} needs a gradient; return (log p, gradient), or use slice or metropolis"
        )
    rng, size = np.random.default_rng(Settings.split(settings)[0].entropy("gradient")), target.centre.size
    near = target.centre + 0.01 * rng.standard_normal((5, size))
    fault = gradient_fault(target, near, np.full(size, 0.01)) if method not in WITHOUT_GRADIENT else ""
    notices = (f"{place_of(log_density)}{fault}. The draws are still exact, but they mix slowly.",) * bool(fault)
    problem = Problem(notices=notices, dims={"x": ("x_dim_0",)}, coords={"x_dim_0": range(size)})
    probes = target.centre + np.geomspace(1e-4, 10, 12)[:, None] * np.random.default_rng(0).standard_normal((12, size))
    topic = Topic(
        name="sample",
        title="",
        question="",
        script="your function",
        script_text=fingerprint(place_of(log_density), [target(each)[0] for each in probes]),
        notices=partial(_near_nan, target),
        load=lambda: problem,
        methods=methods if is_jitted(log_density) else {name: in_python(each) for name, each in methods.items()},
        length=lambda problem: Length(
            1_000, 4 if target.starts is None else len(target.starts), tune=400 if target.has_gradient else 600
        ),
    )
    with np.errstate(all="ignore"):
        return fit(topic, method=method, **settings)


def _near_nan(target: Target, problem: Problem, values: Values) -> Iterator[str]:
    """NaN counts as a wall. It may be only an overflow, which has then cut off part of the posterior."""
    pooled = values["x"].reshape(-1, target.centre.size)
    first, second, third = np.random.default_rng(0).choice(pooled, (3, 500))
    lost = [each for each in first + (second - third) / 4 if np.isnan(target(each)[0])]
    if len(lost) > 2:
        yield (
            f"The log density is NaN, or overflows, among the draws, as at {np.array2string(lost[0], threshold=8)}."
            " That was taken for a wall. If it is one, return −inf; if not, the draws are cut off there, and wrong."
        )


def _position(start: Any) -> np.ndarray:
    try:
        position = np.array(start, dtype=float, ndmin=1)
    except TypeError, ValueError:
        position = np.empty(0)
    if position.ndim > 2 or not position.size or not np.isfinite(position).all():
        raise InputError("start must be a vector of finite numbers, or a row of them for each chain")
    return position


def _check_at(start: np.ndarray, function: Any) -> bool:
    """Returns whether it gives a gradient."""
    with as_bad_input(function):
        first = function(start.copy())
    has_gradient, place = isinstance(first, tuple | list), place_of(function)
    parts = list(first) if has_gradient else [first]
    if (
        first is None
        or [np.shape(part) for part in parts] not in ([()], [(), start.shape])
        or len(parts) != 1 + has_gradient
    ):
        shapes = " and ".join(f"the shape {np.shape(part)}" if part is not None else "None" for part in parts)
        raise InputError(
            f"{place}it must return a number (sum the terms), or a number and a gradient of shape {start.shape};"
            f" it gave {shapes}"
        )
    with as_bad_input(function):
        if not all(np.isfinite(np.asarray(part, dtype=float)).all() for part in parts):
            raise InputError(f"{place}the log density{' or its gradient' * has_gradient} is not finite at the start")
    return has_gradient


def _target(function: Any, starts: np.ndarray) -> Target:
    rows = np.atleast_2d(starts)
    has_gradient = min(_check_at(row, function) for row in rows)
    make = numba_target if is_jitted(function) else python_target
    target = make(function, rows.shape[1], lambda positions: {"x": positions}, has_gradient)

    def check() -> None:
        with as_bad_input(function):
            target.check()

    checked = replace(target, centre=rows[0], check=check, starts=rows if starts.ndim == 2 else None)
    with np.errstate(all="ignore"):
        return checked if has_gradient else replace(checked, scale=rough_scales(checked))
