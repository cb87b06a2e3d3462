"""Four ways to sample one density on a line without a Markov chain (MacKay, sections 29.1 to 29.3)."""

from dataclasses import replace

import numpy as np

from bayes_gallery.data.problems.toy_densities import Ball, TwoHumps
from bayes_gallery.inference.compiled import kernel
from bayes_gallery.inference.kernels.vectors import dot
from bayes_gallery.inference.samplers.importance import Weighted, importance, pareto_k
from bayes_gallery.inference.samplers.proposals import Gaussian, Uniform, log_densities
from bayes_gallery.inference.samplers.rejection import rejection
from bayes_gallery.inference.sampling import Estimate, Sampling
from bayes_gallery.inference.target import Target

POINTS = 50  # of the discrete distribution, as in MacKay's figure 29.1
CELLS = 4_096  # of the tabulated distribution function, which is then right to about 1e-6
WIDTH, NARROW_WIDTH = 2.0, 0.4
PROPOSALS_PER_DRAW = 25  # Pareto k rests on only the largest 3 √N weights, so N must be large
MOST_NUMBERS = 2**24  # in the weighted draws of one run, which is cut short to fit


@kernel
def log_density(position: np.ndarray, constants: tuple[float, float, float]) -> tuple[float, np.ndarray]:
    (bulge, shift, decay), x = constants, position[0]
    return bulge * (x - shift) ** 2 - decay * x**4, np.full(1, 2 * bulge * (x - shift) - 4 * decay * x**3)


def target(problem: TwoHumps) -> Target:
    constants = (problem.bulge, problem.shift, problem.decay)
    return Target(log_density, constants, np.zeros(1), np.eye(1), lambda positions: {"x": positions[..., 0]})


def density(problem: TwoHumps, x: np.ndarray) -> np.ndarray:
    """p*(x), which does not integrate to 1."""
    return np.asarray(np.exp(log_densities(target(problem), x[:, None])))


def invert(weights: np.ndarray, uniforms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Lay the weights end to end on [0, 1). Returns the piece that each uniform lands in, and how far through it.

    The piece is a draw from the discrete distribution, and the share is again uniform. A weight of zero is never hit.
    """
    ends = np.concatenate([[0.0], np.cumsum(weights)])
    ends /= ends[-1]
    piece = np.searchsorted(ends, uniforms, side="right") - 1
    return piece, (uniforms - ends[piece]) / (ends[piece + 1] - ends[piece])


def midpoints(problem: TwoHumps, cells: int) -> np.ndarray:
    return np.asarray(problem.reach * ((2 * np.arange(cells) + 1) / cells - 1))


def quantile(problem: TwoHumps, uniforms: np.ndarray) -> np.ndarray:
    """F⁻¹(u), taking the density as level within each of many cells. If u is uniform, P(F⁻¹(u) ≤ x) = F(x)."""
    cell, share = invert(density(problem, midpoints(problem, CELLS)), uniforms)
    return np.asarray(problem.reach * (2 * (cell + share) / CELLS - 1))


def draw_uniforms(sampling: Sampling) -> np.ndarray:
    return np.stack([rng.random(sampling.draws) for rng in sampling.rngs])


def inverse_cdf(problem: TwoHumps, sampling: Sampling) -> Estimate:
    return Estimate({"x": quantile(problem, draw_uniforms(sampling))})


def discrete(problem: TwoHumps, sampling: Sampling) -> Estimate:
    """Draw from evenly spaced points, each in proportion to the density there."""
    points = midpoints(problem, POINTS)
    chosen, _ = invert(density(problem, points), draw_uniforms(sampling))
    return Estimate({"point": points[chosen]}, details={"points": points})


def envelope(problem: TwoHumps) -> tuple[Uniform, float]:
    """A uniform q, and the least log c for which c q covers p*. The peak is at a root of the gradient, a cubic."""
    roots = np.roots([-4 * problem.decay, 0, 2 * problem.bulge, -2 * problem.bulge * problem.shift]).real
    reach = np.full(1, problem.reach)
    return Uniform(-reach, reach), float(np.log(2 * problem.reach * density(problem, roots).max()))


def by_rejection(problem: TwoHumps, sampling: Sampling) -> Estimate:
    return rejection(target(problem), *envelope(problem), sampling)


def weighted_draws(target: Target, width: float, sampling: Sampling) -> Weighted:
    size = target.centre.size
    draws = min(sampling.draws, MOST_NUMBERS // (size * len(sampling.rngs)))
    return importance(target, Gaussian(np.zeros(size), width), replace(sampling, draws=draws))


def estimates(weighted: Weighted) -> dict[str, float]:
    """Z, the mean and variance of the first coordinate, and two measures of the weights."""
    weights, x = weighted.weights, weighted.positions[:, 0]
    return {
        "normaliser": np.exp(weighted.log_normaliser),
        "mean": weights @ x,
        "variance": weights @ (x - weights @ x) ** 2,
        "effective_draws": weighted.effective_draws,
        "pareto_k": pareto_k(weighted.log_weights),
        "proposals": x.size,
    }


def by_importance(problem: TwoHumps, sampling: Sampling) -> Estimate:
    """Weighted draws are not draws from p, so only what they estimate is returned."""
    longer = replace(sampling, draws=sampling.draws * (sampling.thin or PROPOSALS_PER_DRAW))
    return Estimate.point(estimates(weighted_draws(target(problem), problem.width or WIDTH, longer)))


def by_narrow_importance(problem: TwoHumps, sampling: Sampling) -> Estimate:
    return by_importance(replace(problem, width=NARROW_WIDTH), sampling)


@kernel
def ball_log_density(position: np.ndarray, log_normaliser: float) -> tuple[float, np.ndarray]:
    return -0.5 * dot(position, position) - log_normaliser, -position


def ball_importance(problem: Ball, sampling: Sampling) -> Estimate:
    """The target is normalised, so the true Z is 1."""
    size = problem.dimension
    ball = Target(ball_log_density, 0.5 * size * np.log(2 * np.pi), np.zeros(size), np.ones(size), lambda x: {"x": x})
    return Estimate.point(estimates(weighted_draws(ball, problem.width, sampling)))
