"""Logarithms and ratios of Gamma functions, in arithmetic that the compiler can vectorise."""

import numpy as np

from bayes_gallery.inference.compiled import scalar_kernel
from bayes_gallery.inference.numerics import exp

_ROOT_HALF = np.uint64(0x3FE6A09E667F3BCD)  # the bits of √½
_TO_ONE, _MANTISSA = np.uint64(0x3FF0000000000000) - _ROOT_HALF, np.uint64(2**52 - 1)
_WHOLE = np.uint64(0x4330000000000000)  # of 2⁵², whose low bits count in ones


@scalar_kernel
def log(x: float) -> float:
    """For a positive x. It is 2ᵏ m with m between √½ and √2, and log m = 2 artanh((m − 1) / (m + 1)) by its series."""
    bits = np.float64(x).view(np.uint64) + _TO_ONE
    k = np.uint64((bits >> np.uint64(52)) | _WHOLE).view(np.float64) - (2.0**52 + 1023)
    m = np.uint64((bits & _MANTISSA) + _ROOT_HALF).view(np.float64)
    s = (m - 1.0) / (m + 1.0)
    q = s * s
    tail = 1 / 11 + q * (1 / 13 + q * (1 / 15 + q * (1 / 17 + q * (1 / 19))))
    series = 1.0 + q * (1 / 3 + q * (1 / 5 + q * (1 / 7 + q * (1 / 9 + q * tail))))
    return float(k * 0.6931471805599453 + 2.0 * s * series + (x - x))  # the last term passes NaN through


@scalar_kernel
def log1p(x: float) -> float:
    """log(1 + x), with the rounding of the sum put back."""
    rounded = 1.0 + x
    return log(rounded) + (x - (rounded - 1.0)) / rounded


@scalar_kernel
def softplus(x: float) -> tuple[float, float]:
    """log(1 + eˣ), and its derivative 1 / (1 + e^−x)."""
    odds = exp(-abs(x))
    return 0.5 * (x + abs(x)) + log1p(odds), (1.0 if x > 0.0 else odds) / (1.0 + odds)


@scalar_kernel
def _eight_factors(x: float) -> tuple[float, float]:
    """x (x + 1) … (x + 7), and the derivative of its log. The factors pair up round their middle."""
    u = x * (x + 7.0)
    a, b = u * (u + 12.0), (u + 6.0) * (u + 10.0)
    return a * b, (2.0 * x + 7.0) * ((2.0 * u + 12.0) * b + (2.0 * u + 16.0) * a) / (a * b)


@scalar_kernel
def _stirling(x: float) -> tuple[float, float]:
    """log Γ(x) − (x − ½) log x + x, less a constant, and ψ(x) − log x; for an x of 8 or more."""
    r = 1.0 / x
    q = r * r
    value = r * (1 / 12 - q * (1 / 360 - q * (1 / 1260 - q * (1 / 1680 - q * (1 / 1188)))))
    return value, -0.5 * r - q * (1 / 12 - q * (1 / 120 - q * (1 / 252 - q * (1 / 240 - q * (1 / 132)))))


@scalar_kernel
def log_rising(x: float, n: float) -> tuple[float, float]:
    """log Γ(x + n) − log Γ(x), and its derivative in x. Neither loses digits where x is far larger than n."""
    a, growth = x + 8.0, log1p(n / (x + 8.0))
    (top, top_slope), (bottom, bottom_slope) = _eight_factors(x + n), _eight_factors(x)
    (far, far_slope), (near, near_slope) = _stirling(a + n), _stirling(a)
    value = (a + n - 0.5) * growth + n * (log(a) - 1.0) + (far - near) - log(top / bottom)
    return value, growth + (far_slope - near_slope) - (top_slope - bottom_slope)
