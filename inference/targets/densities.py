"""The suite's log densities, up to a constant, each with its gradient. `suite.py` has their exact draws."""

import numpy as np

from bayes_gallery.inference.compiled import kernel

type Array = np.ndarray


@kernel
def independent_normals(x: Array, constants: tuple[Array, Array]) -> tuple[float, Array]:
    mean, sd = constants
    z = (x - mean) / sd
    return -0.5 * (z * z).sum(), -z / sd


@kernel
def funnel(x: Array, sd: float) -> tuple[float, Array]:
    """x₀ ~ Normal(0, sd), and the rest ~ Normal(0, exp(x₀ / 2))."""
    precision, square = np.exp(-x[0]), (x[1:] ** 2).sum()
    gradient = -precision * x
    gradient[0] = -x[0] / sd**2 - (x.size - 1) / 2 + precision * square / 2
    return -0.5 * ((x[0] / sd) ** 2 + (x.size - 1) * x[0] + precision * square), gradient


@kernel
def schools(x: Array, constants: tuple[Array, Array, float]) -> tuple[float, Array]:
    """At (μ, log τ, θ). μ ~ Normal(0, scale), τ ~ HalfCauchy(scale), θ ~ Normal(μ, τ) and y ~ Normal(θ, error)."""
    (y, error, scale), mu, tau, theta = constants, x[0], np.exp(x[1]), x[2:]
    z, miss, ratio = (theta - mu) / tau, (y - theta) / error, (tau / scale) ** 2
    gradient = np.empty(x.size)
    gradient[0] = z.sum() / tau - mu / scale**2
    gradient[1] = (z * z).sum() - y.size + 1 - 2 * ratio / (1 + ratio)
    gradient[2:] = miss / error - z / tau
    return -0.5 * ((mu / scale) ** 2 + (z * z + miss * miss).sum()) - (y.size - 1) * x[1] - np.log1p(ratio), gradient


@kernel
def horseshoe(x: Array, _: float) -> tuple[float, Array]:
    """At pairs (log λ, β). λ ~ HalfCauchy(1), and β ~ Normal(0, λ)."""
    logp, gradient = 0.0, np.empty(x.size)
    for i in range(0, x.size, 2):
        variance = np.exp(2 * x[i])
        logp -= np.log1p(variance) + x[i + 1] ** 2 / variance / 2
        gradient[i], gradient[i + 1] = x[i + 1] ** 2 / variance - 2 / (1 + 1 / variance), -x[i + 1] / variance
    return logp, gradient


@kernel
def parabolas(x: Array, constants: tuple[Array, float, float]) -> tuple[float, Array]:
    """x₀ ~ Normal(0, 1), and each later x ~ Normal(bend · (its parent)², sd)."""
    parents, bend, sd = constants
    logp, gradient = -0.5 * x[0] ** 2, np.zeros(x.size)
    gradient[0] = -x[0]
    for i in range(1, x.size):
        parent = parents[i - 1]
        z = (x[i] - bend * x[parent] ** 2) / sd
        logp -= z * z / 2
        gradient[i] -= z / sd
        gradient[parent] += 2 * bend * x[parent] * z / sd
    return logp, gradient


@kernel
def ring(x: Array, constants: tuple[float, float]) -> tuple[float, Array]:
    (radius, sd), distance = constants, np.hypot(x[0], x[1])
    z = (distance - radius) / sd
    return -z * z / 2, -z / sd / distance * x


@kernel
def student_t(x: Array, degrees: float) -> tuple[float, Array]:
    return -(degrees + 1) / 2 * np.log1p(x * x / degrees).sum(), -(degrees + 1) * x / (degrees + x * x)


@kernel
def power(x: Array, exponent: float) -> tuple[float, Array]:
    """exp(−|x|^exponent)"""
    slope = np.sign(x) * np.abs(x) ** (exponent - 1)
    return -(slope * x).sum(), -exponent * slope


@kernel
def log_gamma(x: Array, shape: Array) -> tuple[float, Array]:
    return (shape * x - np.exp(x)).sum(), shape - np.exp(x)


@kernel
def two_normals(x: Array, constants: tuple[Array, Array, Array]) -> tuple[float, Array]:
    """A mixture of two round ones."""
    weight, mean, sd = constants
    first, second = (x - mean[0]) / sd[0], (x - mean[1]) / sd[1]
    heights = np.log(weight) - x.size * np.log(sd) - np.array([(first * first).sum(), (second * second).sum()]) / 2
    logp = np.logaddexp(heights[0], heights[1])
    shares = np.exp(heights - logp)
    return logp, -shares[0] * first / sd[0] - shares[1] * second / sd[1]


@kernel
def box(x: Array, constants: tuple[Array, Array]) -> tuple[float, Array]:
    low, high = constants
    return (0.0 if ((low < x) & (x < high)).all() else -np.inf), np.zeros(x.size)


@kernel
def half_normal(x: Array, _: float) -> tuple[float, Array]:
    return (-0.5 * (x * x).sum(), -x) if (x > 0).all() else (np.nan, np.full(x.size, np.nan))
