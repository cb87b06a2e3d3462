"""The errors that a user can mend, and the checks on numbers that raise them."""

import math
from numbers import Integral, Real
from typing import Any


class InputError(ValueError):
    """Bad input. The message is one line that names the cause and, where there is one, the fix."""


class NotApplicableError(InputError):
    """A method cannot be used on this problem. `run` skips the method; `fit` reports the reason."""


def whole_number(name: str, value: Any, least: int, most: float = math.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        allowed = f"of at least {least:,}" if most == math.inf else f"from {least:,} to {most:,}"
        raise InputError(f"{name} must be a whole number {allowed}, not {value!r}")
    return int(value)


def finite_number(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"{name} must be a finite number, not {value!r}")
    return float(value)


def positive_number(name: str, value: Any) -> float:
    if finite_number(name, value) <= 0:
        raise InputError(f"{name} must be a positive number, not {value!r}")
    return float(value)


def number_between(name: str, value: Any, least: float, most: float) -> float:
    if not least <= finite_number(name, value) <= most:
        raise InputError(f"{name} must be a number from {least:g} to {most:g}, not {value!r}")
    return float(value)
