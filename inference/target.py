"""A log density with its gradient: all that a topic writes to get every general sampler."""

import ctypes
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayes_gallery.data.problem import Values
from bayes_gallery.inference.compiled import kernel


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
    """Positions that are known to be typical, as rows. Each chain then starts from one of them."""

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
    return Target(_call_back, data, np.zeros(size), np.ones(size), unpack, has_gradient, check)
