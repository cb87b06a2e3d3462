"""Multilevel regression with normal noise. Given its few `scales`, the weights and effects are jointly Gaussian.

So they can be integrated out while the scales are updated, and then be drawn exactly. No funnel arises, however near
zero a group sd may be, because the sd is never conditioned on its own effects.

The scales are log σ; the log of the precision factor λ of each Student-t prior on weights; and θ.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from bayes_gallery.data.errors import InputError, NotApplicableError
from bayes_gallery.data.problem import Values
from bayes_gallery.data.problems.regression import Regression
from bayes_gallery.inference.compiled import as_argument, kernel
from bayes_gallery.inference.kernels.vectors import assign, dot
from bayes_gallery.inference.multilevel.blocks import (
    Block,
    Gaussian,
    blocks_of,
    conditional,
    entries_of,
    place,
    predictor_without,
    project,
    with_entries,
)
from bayes_gallery.inference.multilevel.covariance import Groupings, log_prior_of_theta, precisions_at
from bayes_gallery.inference.multilevel.density import Model, as_values
from bayes_gallery.inference.multilevel.starts import NEGLIGIBLE, Point, starts_of, that_matter
from bayes_gallery.inference.numerics import draw_normals
from bayes_gallery.inference.regression.own import log_prior_of_log
from bayes_gallery.inference.regression.priors import Prior
from bayes_gallery.inference.samplers.independence import (
    MOST_WEIGHT,
    Mixture,
    StudentT,
    fit_proposal,
    independence,
    pilot_weights,
    with_moments_of,
)
from bayes_gallery.inference.samplers.metric import Metric
from bayes_gallery.inference.samplers.slice import slice_sampling, slice_step
from bayes_gallery.inference.samplers.squeeze import Density
from bayes_gallery.inference.samplers.state import State
from bayes_gallery.inference.samplers.warm_up import adapt_metric, windows
from bayes_gallery.inference.sampling import Estimate, Sampling
from bayes_gallery.inference.target import Target

type Array = np.ndarray

ALLOWANCE = 100_000  # multiplications that one block may cost beyond separate ones
LEAST_SIGMA = 1e-6  # of the outcome's sd. Below it, the residual sum of squares is lost in rounding
DEGREES = 8.0  # of the proposal. A log sd has an exponential tail towards zero
WIDTH = 3.0  # of a slice's first interval, in sds


class Residuals(NamedTuple):
    """All that a block's update needs. r is the outcome less the other blocks' part, so no row is looked at again."""

    block: Block
    pull: Array
    """AᵀW r"""
    square: float
    """rᵀW r"""
    rows: float
    scales: Array
    moving: Array
    """The places among the scales of those that belong to this block."""
    prior: Prior
    sigma_prior: Array
    groupings: Groupings


@kernel
def residuals_of(block: Block, latent: Array, scales: Array, model: Model) -> Residuals:
    residual = model.outcome - predictor_without(latent, block, model)
    weighted, shared = model.counts * residual, scales.size - model.groupings.first_theta[-1]
    pull, moving = project(weighted, block, model), np.concatenate((np.arange(shared), shared + block.theta))
    constants = model.prior, model.own.priors[0], model.groupings
    return Residuals(block, pull, dot(weighted, residual), model.counts.sum(), scales, moving, *constants)


@kernel
def precision_of_weights(log_factors: Array, prior: Prior) -> tuple[Array, float]:
    """A Student-t is a normal whose precision has a factor λ ~ Gamma(ν / 2, ν / 2).

    Returns the precisions; and log p(log λ) with the part of log p(weight | λ) that is free of the weights.
    """
    precision, total, at = prior.precision.copy(), 0.0, 0
    for pool in range(prior.degrees.size):
        nu = prior.degrees[pool]
        if nu < np.inf:
            log_factor, at = log_factors[at], at + 1
            total += nu / 2 * (log_factor - np.exp(log_factor))
            for j in range(prior.edges[pool], prior.edges[pool + 1]):
                precision[j] *= np.exp(log_factor)
                total += log_factor / 2
    for j in range(precision.size):
        total -= precision[j] * prior.mean[j] ** 2 / 2
    return precision, total


@kernel
def integrate_out(position: Array, given: Residuals) -> tuple[float, Gaussian]:
    """log p(this block's scales | the other blocks, outcome), and the block's distribution given those scales.

    Completing the square in the block leaves −n log σ − ½ (rᵀW r / σ² − |shift|²) − log det L + the priors' terms.
    """
    scales = with_entries(given.scales, given.moving, position)
    theta, tau = scales[scales.size - given.groupings.first_theta[-1] :], np.exp(-2 * scales[0])
    precisions, (weight_precision, total) = (
        precisions_at(theta, given.groupings),
        precision_of_weights(scales[1:], given.prior),
    )
    gaussian = conditional(given.block, tau, given.pull, precisions, weight_precision, given.prior.mean)
    total += log_prior_of_log(scales[0], given.sigma_prior)[0] + log_prior_of_theta(
        theta, given.groupings, theta.copy()
    )
    for at in range(len(given.block.groupings)):
        total += precisions.log_normaliser[given.block.groupings[at, 0]]
    total -= given.rows * scales[0] + (tau * given.square - dot(gaussian.shift, gaussian.shift)) / 2 + gaussian.log_det
    return (total if scales[0] > np.log(LEAST_SIGMA / 10) else -np.inf), gaussian


@kernel
def log_marginal(position: Array, given: Residuals) -> tuple[float, Array]:
    return integrate_out(position, given)[0], position[:0]


@kernel
def draw_block(latent: Array, position: Array, given: Residuals, rng: Generator) -> None:
    place(latent, given.block, integrate_out(position, given)[1], draw_normals(given.pull.size, rng))


@kernel
def collapsed_sweep(
    density: Any, model: Model, blocks: Any, metrics: Any, latent: Array, scales: Array, rng: Generator
) -> None:
    """For each block: its scales by slice sampling, with the block integrated out, and then the block given them.

    The weights are in every block, so no grouping's effects can hold the intercept still. `density` is `log_marginal`.
    """
    for at in range(len(blocks)):
        given = residuals_of(blocks[at], latent, scales, model)
        position = entries_of(scales, given.moving)
        start = State(position, *density(position, given))
        position = slice_step(density, given, start, metrics[at], WIDTH, rng)[0].position
        draw_block(latent, position, given, rng)
        assign(scales, with_entries(scales, given.moving, position))


@kernel
def _sweeps(
    density: Any, model: Model, blocks: Any, metrics: Any, state: Any, thin: int, rng: Generator, out: Any
) -> None:
    for draw in range(len(out[0])):
        for _ in range(thin):
            collapsed_sweep(density, model, blocks, metrics, state[0], state[1], rng)
        assign(out[0][draw], state[0])
        assign(out[1][draw], state[1])


@kernel
def _at_each(positions: Array, given: Residuals) -> Array:
    values = np.empty(len(positions))
    for i in range(values.size):
        values[i] = integrate_out(positions[i], given)[0]
    return values


@kernel
def _draw_at_each(positions: Array, given: Residuals, rng: Generator, latent: Array) -> None:
    gaussian = integrate_out(positions[0], given)[1]
    for i in range(len(positions)):
        if i and positions[i, 0] != positions[i - 1, 0]:
            gaussian = integrate_out(positions[i], given)[1]
        place(latent[i], given.block, gaussian, draw_normals(given.pull.size, rng))


def set_up(problem: Regression) -> tuple[Model, tuple[Block, ...], Array, Array]:
    """The model, its blocks, and a first latent vector and scales."""
    model = Model.of(problem)
    blocks = tuple(block.weighted(model, model.counts) for block in blocks_of(model, ALLOWANCE))
    size = 1 + np.isfinite(model.prior.degrees).sum() + model.groupings.first_theta[-1]
    return model, blocks, np.zeros(model.groupings.first_effect[-1]), np.zeros(size)


def refuse_exact_fit(problem: Regression, scales: Array) -> None:
    if np.median(scales[..., 0]) < np.log(LEAST_SIGMA):
        raise InputError(
            f"the terms and groups fit {problem.outcome_name!r} exactly, so there is no noise to estimate; if it is the"
            " same throughout each group, keep one row for each and leave out the group term"
        )


def values_of(problem: Regression, model: Model, latent: Array, scales: Array) -> Values:
    refuse_exact_fit(problem, scales)
    return as_values(
        problem, latent, scales[..., :1], scales[..., scales.shape[-1] - model.groupings.first_theta[-1] :]
    )


def scales_at(point: Point, size: int) -> Array:
    return np.concatenate([point.logs, np.zeros(size - 1 - point.theta.size), point.theta])


def guess_near(start: Array, target: Target, density: Density, sampling: Sampling) -> tuple[StudentT, Array]:
    """A Student-t for the mode near a start, and a short run of slice sampling there. Importance weights sharpen it."""
    size, rng = start.size, sampling.rng
    short = replace(sampling, rngs=[rng], tune=30, draws=20 * size + 20, thin=1)
    (pilot,) = slice_sampling(replace(target, starts=start[None]), short).values["position"]
    scale = np.linalg.cholesky(np.atleast_2d(np.cov(pilot.T)) + 1e-18 * np.eye(size))
    guess = StudentT(pilot.mean(axis=0), scale, DEGREES)
    return with_moments_of(*pilot_weights(density, *guess.draw(300 * size, rng)), DEGREES) or guess, pilot


def sample_scales(
    given: Residuals, starts: list[Array], check: Callable[[Array], object], sampling: Sampling
) -> Estimate:
    """Independence Metropolis, proposing at each mode that matters; or slice sampling, if a pilot shows it sticks."""
    target = Target(log_marginal, given, starts[0], np.full(starts[0].size, 0.3), lambda x: {"position": x}, False)
    density = Density(
        lambda x: _at_each(np.ascontiguousarray(x), given), block=1 + int(3e7 // (given.block.work + 1e4))
    )
    modes = [guess_near(start, target, density, sampling) for start in starts]
    masses = np.array([density.exact(pilot[::5]).mean() + np.linalg.slogdet(guess.scale)[1] for guess, pilot in modes])
    modes = [modes[at] for at in np.argsort(-masses) if masses[at] >= masses.max() - NEGLIGIBLE]
    check(modes[0][1])
    proposal: StudentT | Mixture | None = fit_proposal(density, *modes[0][0][:2], sampling, DEGREES)
    if len(modes) > 1:
        proposal = Mixture([guess for guess, _ in modes])
        weights = pilot_weights(density, *proposal.draw(1_000, sampling.rng))[1]
        proposal = proposal if weights.max() <= len(modes) * MOST_WEIGHT * weights.mean() else None
    if proposal:
        stats = independence(density, proposal, sampling)
        return Estimate({"position": stats.pop("position")}, stats, remark="Independence Metropolis was used.")
    runs = [  # the modes share out the chains, so that R-hat shows whether they pass between them
        slice_sampling(
            replace(target, scale=guess.scale, starts=pilot, fitted=True),
            replace(sampling, rngs=sampling.rngs[at :: len(modes)]),
        )
        for at, (guess, pilot) in enumerate(modes[: len(sampling.rngs)])
    ]
    return Estimate(
        {"position": np.concatenate([run.values["position"] for run in runs])}, remark="Slice sampling was used."
    )


def marginal(problem: Regression, sampling: Sampling) -> Estimate:
    """With one block, sample the scales by themselves, and draw the block for each draw of them."""
    model, blocks, latent, scales = set_up(problem)
    if len(blocks) > 1:
        raise NotApplicableError("its crossed factors are too large to be integrated out together")
    given = residuals_of(blocks[0], latent, scales, model)
    starts = [scales_at(start, scales.size)[given.moving] for start in starts_of(problem, model, blocks)]
    estimate = sample_scales(given, starts, partial(refuse_exact_fit, problem), sampling)
    positions = np.ascontiguousarray(estimate.values["position"])
    drawn = np.empty((*positions.shape[:2], latent.size))

    def draw_chain(chain: int) -> None:
        for rows in sampling.batches(sampling.draws):
            _draw_at_each(positions[chain, rows], given, sampling.rngs[chain], drawn[chain, rows])

    list(sampling.map(draw_chain, range(len(drawn))))
    all_scales = np.empty(positions.shape)
    all_scales[..., given.moving] = positions
    return replace(estimate, values=values_of(problem, model, drawn, all_scales))


def collapsed_gibbs(problem: Regression, sampling: Sampling) -> Estimate:
    model, blocks, latent, scales = set_up(problem)
    given = [residuals_of(block, latent, scales, model) for block in blocks]
    density = as_argument(log_marginal, scales, given[0])

    def chain(rng: Generator, start: Point, draws: int = sampling.draws) -> Values:
        state = start.latent.copy(), scales_at(start, scales.size) + rng.uniform(-0.1, 0.1, scales.size)
        metrics = tuple(Metric.of(0.3 * np.eye(each.moving.size)) for each in given)

        def run(length: int, thin: int) -> tuple[Array, Array]:
            out = np.empty((length, latent.size)), np.empty((length, scales.size))
            for rows in sampling.batches(length):
                _sweeps(density, model, blocks, metrics, state, thin, rng, (out[0][rows], out[1][rows]))
            return out

        for length, ends_with_metric in windows(sampling.tune_or(120)):
            window = run(length, 1)[1]
            if ends_with_metric:
                pairs = zip(metrics, given, strict=True)
                metrics = tuple(adapt_metric(metric, window[:, each.moving], np.empty(0)) for metric, each in pairs)
        return dict(zip(("latent", "scales"), run(draws, sampling.thin or 1), strict=True))

    def scout(start: Point) -> Point:
        latent, scales = (draws[0] for draws in chain(sampling.rng, start, 1).values())
        return Point(latent, scales[:1], scales[scales.size - start.theta.size :])

    starts = that_matter(starts_of(problem, model, blocks), scout, blocks, model)
    return Estimate(values_of(problem, model, **sampling.each_chain(chain, cycle(starts))))
