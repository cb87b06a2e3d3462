"""The targets on which `check_sampler` and `check_step` try a sampler."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.random import Generator

from bayes_gallery.data.problems.toy_densities import PeakAndTail, Ridge, TwoHumps
from bayes_gallery.inference import hamiltonian, monte_carlo
from bayes_gallery.inference.compiled import as_argument, for_types_of
from bayes_gallery.inference.samplers.proposals import at_each
from bayes_gallery.inference.slice import peak_target
from bayes_gallery.inference.targets import densities
from bayes_gallery.inference.targets.exact import ExactTarget

type Array = np.ndarray
type Draw = Callable[[Generator, int], Array]

CELLS = 2**15  # of a tabulated distribution function
EFFECTS = np.array([28.0, 8, -3, 7, -1, 1, 18, 12])  # of coaching in eight schools (Rubin, 1981)
ERRORS = np.array([15.0, 10, 16, 11, 9, 11, 10, 18])
SCHOOLS_SCALE = 5.0


def _target(name: str, size: int, kernel: Any, constants: Any, draw: Draw, exposes: str) -> ExactTarget:
    def both(position: Array) -> Any:
        if (x := np.array(position, dtype=float)).shape != (size,):  # compiled code checks no index
            raise ValueError(f"a position of {name} has the shape ({size},), and not {x.shape}")
        return kernel(x, constants)

    @cache
    def of_rows() -> Callable[[Array], Array]:
        given = as_argument(kernel, np.zeros(size), constants), constants
        return partial(for_types_of(at_each, *given, np.zeros((2, size))), *given)

    target = ExactTarget(name, size, lambda x: both(x)[0], draw, lambda x: both(x)[1], exposes)
    return replace(target, of_rows=lambda rows: of_rows()(rows))


def _tabulated(log_density: Callable[[Array], Array], low: float, high: float) -> Draw:
    """Inverts the distribution function of one variable, whose density is taken as level in each of many cells."""
    logs = log_density(low + (high - low) * (np.arange(CELLS) + 0.5) / CELLS)
    weights = np.exp(logs - logs.max())
    return lambda rng, count: low + (high - low) * np.add(*monte_carlo.invert(weights, rng.random(count))) / CELLS


def _standard(name: str, size: int, exposes: str) -> ExactTarget:
    return _target(name, size, monte_carlo.ball_log_density, 0.0, lambda rng, n: rng.normal(size=(n, size)), exposes)


def _normal(name: str, covariance: Array, exposes: str) -> ExactTarget:
    size, root, precision = len(covariance), np.linalg.cholesky(covariance), np.linalg.inv(covariance)
    return _target(
        name, size, hamiltonian.log_density, precision, lambda rng, n: rng.normal(size=(n, size)) @ root.T, exposes
    )


def _gaussians() -> Iterator[ExactTarget]:
    yield replace(_standard("normal", 10, "Plain bias, down to a twentieth of an sd."), sharp=True)
    yield _standard("normal-100", 100, "Missed U-turns, and faults that grow with the dimension.")
    yield _normal("correlated", np.array([[1, 4.5], [4.5, 25]]), "Axes that are swapped, or updated from stale values.")
    yield _normal("ridge", np.linalg.inv(Ridge().precision), "A random walk, on MacKay's ridge of 32 to 1.")
    mean, sd = np.array([100, -1e3, 1e4, 1e6]), np.array([1e-3, 1, 30, 1e3])
    yield _target(
        *("scales", 4, densities.independent_normals, (mean, sd), lambda rng, n: rng.normal(mean, sd, (n, 4))),
        "A wrong metric, and single precision: the sds run from 0.001 to 1,000, far from the origin.",
    )
    turn = np.linalg.qr(np.sin(np.arange(100.0) ** 2).reshape(10, 10)).Q
    rotated = turn * np.geomspace(0.2, 20, 10) ** 2 @ turn.T
    yield _normal("rotated", rotated, "A diagonal metric, which cannot undo sds of 100 to 1 along turned axes.")
    lags = np.abs(np.arange(20)[:, None] - np.arange(20))
    yield _normal("autoregressive", 0.9**lags / (1 - 0.9**2), "Slow updates of one entry at a time, along a path.")


def _funnel(rng: Generator, count: int) -> Array:
    z = rng.normal(size=(count, 10))
    return np.column_stack([3 * z[:, 0], z[:, 1:] * np.exp(1.5 * z[:, :1])])


def _schools() -> Draw:
    """log τ from its own margin, and then μ and θ from their normal conditionals."""

    def given(log_tau: Array) -> tuple[Array, Array, Array]:
        weights = 1 / (ERRORS**2 + np.exp(2 * log_tau)[:, None])
        precision = weights.sum(axis=1) + SCHOOLS_SCALE**-2
        return weights, weights @ EFFECTS / precision, precision

    def margin(log_tau: Array) -> Array:
        weights, mean, precision = given(log_tau)
        twice = np.log(weights).sum(axis=1) - weights @ EFFECTS**2 + precision * mean**2 - np.log(precision)
        return np.asarray(twice / 2 + log_tau - np.log1p(np.exp(2 * log_tau) / SCHOOLS_SCALE**2))

    log_taus = _tabulated(margin, -20, 8)

    def draw(rng: Generator, count: int) -> Array:
        _, mean, precision = given(log_tau := log_taus(rng, count))
        mu, variance = rng.normal(mean, precision**-0.5)[:, None], np.exp(2 * log_tau)[:, None]
        share = variance / (variance + ERRORS**2)
        return np.column_stack([mu, log_tau, rng.normal(mu + share * (EFFECTS - mu), ERRORS * np.sqrt(share))])

    return draw


def _horseshoe(rng: Generator, count: int) -> Array:
    scale = np.abs(rng.standard_cauchy((count, 2)))
    return np.stack([np.log(scale), rng.normal(0, scale)], axis=2).reshape(count, 4)


def _parabolas(name: str, parents: list[int], bend: float, sd: float, exposes: str) -> ExactTarget:
    def draw(rng: Generator, count: int) -> Array:
        x = rng.normal(size=(count, len(parents) + 1))
        for i, parent in enumerate(parents, start=1):
            x[:, i] = bend * x[:, parent] ** 2 + sd * x[:, i]
        return x

    return _target(name, len(parents) + 1, densities.parabolas, (np.array(parents), bend, sd), draw, exposes)


def _ring(radius: float, sd: float) -> ExactTarget:
    distances = _tabulated(lambda r: np.log(r) - ((r - radius) / sd) ** 2 / 2, 0, 2 * radius)

    def draw(rng: Generator, count: int) -> Array:
        angle = rng.uniform(0, 2 * np.pi, count)
        return np.asarray((distances(rng, count) * [np.cos(angle), np.sin(angle)]).T)

    return _target(
        "ring", 2, densities.ring, (radius, sd), draw, "A sampler that trusts the mean, where there is no mass."
    )


def _curved() -> Iterator[ExactTarget]:
    yield _target(
        "funnel", 10, densities.funnel, 3.0, _funnel, "A step size that cannot enter the neck of Neal's funnel."
    )
    yield _target(
        *("eight-schools", 10, densities.schools, (EFFECTS, ERRORS, SCHOOLS_SCALE), _schools()),
        "The funnel of a real hierarchy, in its centred form.",
    )
    yield _target("horseshoe", 4, densities.horseshoe, 0.0, _horseshoe, "Funnels and heavy tails together.")
    yield _parabolas("banana", [0], 0.5, 0.5, "A curved ridge, which no one metric fits.")
    yield _parabolas("rosenbrock", [0, 1, 0, 3], 1.0, 0.5, "Ridges that bend twice, as in the hybrid Rosenbrock.")
    yield _ring(3.0, 0.25)


def _student_t(name: str, size: int, degrees: float, exposes: str) -> ExactTarget:
    return _target(name, size, densities.student_t, degrees, lambda rng, n: rng.standard_t(degrees, (n, size)), exposes)


def _power(name: str, size: int, exponent: float, exposes: str) -> ExactTarget:
    def draw(rng: Generator, count: int) -> Array:
        return rng.choice([-1, 1], (count, size)) * rng.gamma(1 / exponent, size=(count, size)) ** (1 / exponent)

    return _target(name, size, densities.power, exponent, draw, exposes)


def _tails() -> Iterator[ExactTarget]:
    yield _student_t("student-t", 3, 3.0, "Tails that are visited too seldom.")
    yield _student_t("cauchy", 2, 1.0, "Any reliance on a mean or a variance, since it has neither.")
    yield _power("quartic", 2, 4.0, "Gradient steps that overshoot, in the light tails of exp(−x⁴).")
    yield _power("laplace", 3, 1.0, "A kink, where the gradient jumps.")
    shape = np.array([0.5, 2, 8])
    yield _target(
        *("log-gamma", 3, densities.log_gamma, shape, lambda rng, n: np.log(rng.gamma(shape, size=(n, 3)))),
        "A wrong sign that a symmetric density would hide.",
    )


def _two_normals(name: str, share: float, mean: Array, sd: Array, exposes: str) -> ExactTarget:
    def draw(rng: Generator, count: int) -> Array:
        which = (rng.random(count) > share).astype(int)
        return np.asarray(rng.normal(mean[which], sd[which, None]))

    return _target(name, 2, densities.two_normals, (np.array([share, 1 - share]), mean, sd), draw, exposes)


def _modes() -> Iterator[ExactTarget]:
    apart = np.array([[-4.0, 0], [4, 0]])
    yield _two_normals("two-modes", 0.25, apart, np.ones(2), "Wrong shares for two modes, of 1 to 3 and 8 sds apart.")
    yield _two_normals("spike-and-slab", 0.5, 0 * apart, np.array([0.1, 1]), "A step that adapts to where it stands.")
    humps = monte_carlo.target(TwoHumps())
    yield _target(
        *("two-humps", 1, humps.log_density, humps.data),
        lambda rng, count: monte_carlo.quantile(TwoHumps(), rng.random((count, 1))),
        "A missing Hastings term, and code that fails in one dimension. It is MacKay's figure 29.1.",
    )


def _walls() -> Iterator[ExactTarget]:
    low, high = np.array([0.0, -1, 0]), np.array([1.0, 1, 5])
    yield _target(
        *("box", 3, densities.box, (low, high), lambda rng, count: rng.uniform(low, high, (count, 3))),
        "Proposals that are clipped, or drawn again, at a wall of −inf.",
    )
    yield _target(
        *("half-normal", 2, densities.half_normal, 0.0, lambda rng, count: np.abs(rng.normal(size=(count, 2)))),
        "A comparison that accepts NaN, which it gives outside.",
    )
    problem = PeakAndTail()
    peak, shares = peak_target(problem), np.array([0, problem.height, problem.height + problem.end - 1])
    yield _target(
        *("peak-and-tail", 1, peak.log_density, peak.data),
        lambda rng, count: np.interp(rng.random((count, 1)), shares / shares[-1], [0, 1, problem.end]),
        "A jump that the gradient does not show. It is MacKay's exercise 29.10.",
    )


@cache
def suite() -> dict[str, ExactTarget]:
    return {each.name: each for group in (_gaussians, _curved, _tails, _modes, _walls) for each in group()}


def list_targets() -> list[ExactTarget]:
    """Every target of the suite. Each has a name, dimension, log_density, gradient and draw, and what it exposes."""
    return list(suite().values())
