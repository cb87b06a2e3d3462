"""A log density with its gradient: all that a topic writes to get every general sampler."""

import ctypes
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayes_gallery.data.problem import Values
from bayes_gallery.inference.compiled import kernel
from bayes_gallery.inference.kernels.vectors import assign


@dataclass(frozen=True)
class Target:
    log_density: Callable[[np.ndarray, Any], tuple[float, np.ndarray]]
    """A kernel (position, data) -> (log density up to a constant, gradient), on an unconstrained vector."""
    data: Any
    """An array, a number, a tuple of them, or a NamedTuple that is defined in inference/."""
    centre: np.ndarray
    scale: np.ndarray
    """A first guess that position ≈ centre + scale @ Normal(0, I). Warm-up improves it. A vector is a diagonal."""
    unpack: Callable[[np.ndarray], Values]
    """The model's variables from positions shaped (..., dimension)."""
    has_gradient: bool = True
    check: Callable[[], None] = lambda: None
    """Raises what went wrong inside the density, if anything did."""
    fitted: bool = False
    """True if the guess was fitted to this density, as Laplace's is, so that a short warm-up will do."""
    starts: np.ndarray | None = None
    """Positions that are known to be typical, as rows. Each chain then starts from one; if `unknown`, in turn."""
    unknown: bool = False
    """True if even its scale is unknown, as a user's is. Warm-up then begins with many short windows."""
    owner: Any = None
    """Whatever must stay alive for `data` to be valid."""

    def __call__(self, position: np.ndarray) -> tuple[float, np.ndarray]:
        result = self.log_density(np.ascontiguousarray(position, dtype=float), self.data)
        self.check()
        return result


@kernel
def _call_back(position: np.ndarray, data: Any) -> tuple[float, np.ndarray]:
    evaluate, argument, gradient = data
    for i in range(position.size):
        argument[i] = position[i]
    return evaluate(), gradient.copy()


def python_target(
    function: Callable[[np.ndarray], Any], size: int, unpack: Callable[[np.ndarray], Values], has_gradient: bool
) -> Target:
    """A Target for a plain Python function that returns a log density, or a log density and its gradient.

    The compiled samplers call back into the interpreter, so there is one NUTS and not a second for NumPy. Chains must
    take turns, because they share the two arrays. An exception cannot cross compiled code: it counts as a
    rejection there, and `check` raises it afterwards.
    """
    position, gradient = np.zeros(size), np.zeros(size)
    errors: list[BaseException] = []

    def evaluate() -> float:
        try:
            value: Any = np.nan if errors else function(position.copy())
            if has_gradient and not errors:
                value, gradient[:] = value
            return float(value)
        except OverflowError, ZeroDivisionError:  # a wild proposal, as early warm-up makes
            return np.nan
        except BaseException as error:
            errors.append(error)
            return np.nan

    def check() -> None:
        if errors:
            raise errors[0]

    data = ctypes.CFUNCTYPE(ctypes.c_double)(evaluate), position, gradient
    return Target(_call_back, data, np.zeros(size), np.ones(size), unpack, has_gradient, check, unknown=True)


@kernel
def _call_out(position: np.ndarray, data: Any) -> tuple[float, np.ndarray]:
    evaluate, context = data
    out = np.empty(position.size + 1)
    failed = evaluate(position.size, position.ctypes, out[1:].ctypes, out.ctypes, context)
    return (np.nan if failed else out[0]), out[1:]


def foreign_target(
    address: int, context: np.ndarray, centre: np.ndarray, unpack: Callable[[np.ndarray], Values]
) -> Target:
    """A Target for a compiled function (size, position, gradient, log p, context) that returns 0 unless it fails."""
    pointer = ctypes.POINTER(ctypes.c_double)
    evaluate = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_uint64, pointer, pointer, pointer, ctypes.c_size_t)(address)
    return Target(_call_out, (evaluate, context.ctypes.data), centre, np.ones(centre.size), unpack, unknown=True)


def numba_target(function: Any, size: int, unpack: Callable[[np.ndarray], Values], has_gradient: bool) -> Target:
    """As `python_target`, for a function that Numba has compiled. The interpreter is then out of the loop.

    A position at which it raises is kept, so that `check` can call it there again and show the error.
    """
    failed_at = np.full(size, np.nan)

    @kernel
    def both(position: np.ndarray) -> tuple[float, np.ndarray]:
        if has_gradient:
            logp, gradient = function(position.copy())
            return float(logp), gradient.astype(np.float64)
        return float(function(position.copy())), np.zeros(position.size)

    @kernel
    def log_density(position: np.ndarray, failed_at: np.ndarray) -> tuple[float, np.ndarray]:
        try:
            return both(position)
        except Exception:
            assign(failed_at, position)
            return np.nan, np.zeros(position.size)

    def check() -> None:
        if np.isfinite(position := failed_at.copy()).all():
            with suppress(OverflowError, ZeroDivisionError):
                function(position)

    return Target(log_density, failed_at, np.zeros(size), np.ones(size), unpack, has_gradient, check, unknown=True)
