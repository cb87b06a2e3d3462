"""Multilevel regression with any likelihood, by NUTS within Gibbs in the coordinates of a Gaussian approximation.

Each row's log likelihood is roughly a parabola in its predictor. Under those parabolas a block given θ is Gaussian:
block = mean(θ) + L(θ)⁻ᵀ z. The chain moves in z and θ, which are then nearly independent, and z is nearly standard
normal. Where a group has little data this is the non-centred form, and where it has much it is the centred one
(Papaspiliopoulos, Roberts and Sköld, 2007).

The parabolas only choose the coordinates. Every step uses the true likelihood, so the draws are exact.
"""

import math
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from bayes_gallery.data.problem import Values
from bayes_gallery.data.problems.regression import Regression
from bayes_gallery.inference.compiled import as_argument, kernel
from bayes_gallery.inference.kernels.sparse import solve
from bayes_gallery.inference.kernels.vectors import assign
from bayes_gallery.inference.multilevel.blocks import (
    Block,
    Gaussian,
    blocks_of,
    conditional,
    entries_of,
    place,
    predictor_without,
    project,
    whiten,
    with_entries,
)
from bayes_gallery.inference.multilevel.covariance import Precisions, log_prior_of_theta, precisions_at
from bayes_gallery.inference.multilevel.density import Model, as_values, log_joint, predictor_at, row_derivatives
from bayes_gallery.inference.multilevel.gaussian import WIDTH
from bayes_gallery.inference.multilevel.peak import climb
from bayes_gallery.inference.multilevel.starts import Point, starts_of, that_matter
from bayes_gallery.inference.regression.priors import local_precision
from bayes_gallery.inference.samplers.metric import Metric
from bayes_gallery.inference.samplers.nuts import LONGEST_STEP, nuts_step
from bayes_gallery.inference.samplers.slice import slice_step
from bayes_gallery.inference.samplers.state import Report, State
from bayes_gallery.inference.samplers.warm_up import DualAveraging, adapt_metric, adapt_step, windows
from bayes_gallery.inference.sampling import Estimate, Sampling

type Array = np.ndarray

ALLOWANCE = 30_000  # multiplications that one block may cost beyond separate ones
AVERAGED = 20  # draws over which the parabolas are fitted


class Parabolas(NamedTuple):
    """log p(outcome | η) ≈ linear · η − precision · η² / 2 for each row, and a normal for the weights' prior."""

    linear: Array
    precision: Array
    of_weights: Array


class Given(NamedTuple):
    """What stays fixed while z moves, or while θ does."""

    model: Model
    block: Block
    pull: Array
    of_weights: Array
    point: Point
    precisions: Precisions
    gaussian: Gaussian
    z: Array


@kernel
def density_in_z(position: Array, given: Given) -> tuple[float, Array]:
    """At z and the logs of own, with θ fixed. The gradient in z is L⁻¹ times that in the block."""
    size, latent = given.z.size, given.point.latent.copy()
    place(latent, given.block, given.gaussian, position[:size].copy())
    logp, slope = log_joint(latent, position[size:], given.precisions, given.model, True)
    gradient = np.concatenate((entries_of(slope, given.block.latent), slope[latent.size :]))
    solve(given.block.pattern, given.gaussian.factor, gradient[:size])
    return logp, gradient


@kernel
def approximate(
    theta: Array, block: Block, pull: Array, of_weights: Array, model: Model
) -> tuple[Precisions, Gaussian]:
    precisions = precisions_at(theta, model.groupings)
    return precisions, conditional(block, 1.0, pull, precisions, of_weights, model.prior.mean)


@kernel
def density_in_theta(position: Array, given: Given) -> tuple[float, Array]:
    """At the block's part of θ, with z fixed, so that the block moves with it. 1 / det L is the Jacobian."""
    theta, latent = with_entries(given.point.theta, given.block.theta, position), given.point.latent.copy()
    precisions, gaussian = approximate(theta, given.block, given.pull, given.of_weights, given.model)
    place(latent, given.block, gaussian, given.z.copy())
    logp = log_joint(latent, given.point.logs, precisions, given.model, False)[0] - gaussian.log_det
    return logp + log_prior_of_theta(theta, given.model.groupings, theta.copy()), position[:0]


@kernel
def given_for(block: Block, point: Point, parabolas: Parabolas, model: Model) -> Given:
    others = predictor_without(point.latent, block, model)
    pull = project(parabolas.linear - parabolas.precision * others, block, model)
    precisions, gaussian = approximate(point.theta, block, pull, parabolas.of_weights, model)
    z = whiten(point.latent, block, gaussian)
    return Given(model, block, pull, parabolas.of_weights, point, precisions, gaussian, z)


@kernel
def update_block(in_z: Any, in_theta: Any, given: Given, metrics: Any, step_size: float, rng: Generator) -> Report:
    """z and the family's own parameters by NUTS, and then θ by slice sampling. It changes `given.point` in place.

    The first two are `density_in_z` and `density_in_theta`, and each has a metric.
    """
    (latent, logs, theta), block = given.point, given.block
    position = np.concatenate((given.z, logs))
    state, report = nuts_step(in_z, given, State(position, *in_z(position, given)), metrics[0], step_size, rng)
    assign(given.z, state.position)
    assign(logs, state.position[given.z.size :])

    logp = state.logp - given.gaussian.log_det + log_prior_of_theta(theta, given.model.groupings, theta.copy())
    state = slice_step(in_theta, given, State(entries_of(theta, block.theta), logp, theta[:0]), metrics[1], WIDTH, rng)[
        0
    ]
    assign(theta, with_entries(theta, block.theta, state.position))
    place(latent, block, approximate(theta, block, given.pull, given.of_weights, given.model)[1], given.z)
    return report


class Coordinates(NamedTuple):
    """What warm-up learns, but for the step size."""

    parabolas: Parabolas
    blocks: Any
    metrics: Any


@kernel
def _sweeps(
    in_z: Any,
    in_theta: Any,
    model: Model,
    coordinates: Coordinates,
    point: Point,
    averaging: DualAveraging,
    aim: float,
    thin: int,
    rng: Generator,
    out: Point,
    diverging: Array,
) -> DualAveraging:
    """Fill `out`. An `aim` above zero adapts the step size to that acceptance, in the block where it is least."""
    parabolas, blocks, metrics = coordinates
    for draw in range(diverging.size):
        for _ in range(thin):
            step_size, acceptance = math.exp(averaging.step if aim > 0.0 else averaging.average), 1.0
            for at in range(len(blocks)):
                report = update_block(
                    in_z, in_theta, given_for(blocks[at], point, parabolas, model), metrics[at], step_size, rng
                )
                acceptance, diverging[draw] = min(acceptance, report.acceptance), diverging[draw] or report.diverged
            averaging = adapt_step(averaging, aim - acceptance) if aim > 0.0 else averaging
        assign(out.latent[draw], point.latent)
        assign(out.logs[draw], point.logs)
        assign(out.theta[draw], point.theta)
    return averaging


@kernel
def _mean_derivatives(latent: Array, logs: Array, model: Model) -> Array:
    means = np.zeros((3, model.outcome.size))
    for draw in range(len(latent)):
        predictor = predictor_at(latent[draw], model)
        slope, information = row_derivatives(predictor, logs[draw], model)
        for i in range(predictor.size):
            means[0, i] += predictor[i] / len(latent)
            means[1, i] += slope[i] / len(latent)
            means[2, i] += information[i] / len(latent)
    return means


def fit_parabolas(draws: Point, model: Model) -> Parabolas:
    """Each has its row's mean slope and curvature over the draws. That allows for skew, as those at the peak do not."""
    latent, logs = (np.ascontiguousarray(each[:: 1 + len(each) // AVERAGED]) for each in draws[:2])
    predictor, slope, information = _mean_derivatives(latent, logs, model)
    precision = information.clip(0)
    return Parabolas(slope + precision * predictor, precision, local_precision(latent.mean(axis=0), model.prior))


def coordinates_for(draws: Point, model: Model, blocks: Any, own_sd: Array, of_theta: list[Metric]) -> Coordinates:
    parabolas = fit_parabolas(draws, model)
    in_z = (Metric.of(np.append(np.ones(block.latent.size), own_sd)) for block in blocks)
    weighted = tuple(block.weighted(model, parabolas.precision) for block in blocks)
    return Coordinates(parabolas, weighted, tuple(zip(in_z, of_theta, strict=True)))


def whitened_gibbs(problem: Regression, sampling: Sampling) -> Estimate:
    """Each chain starts at the latent peak for covariances of its own, and refits its parabolas as it warms up."""
    model = Model.of(problem)
    blocks, aim = blocks_of(model, ALLOWANCE), max(sampling.target_acceptance, 0.85)

    def chain(rng: Generator, start: Point, count: int = sampling.draws) -> Values:
        logs, theta = start.logs.copy(), start.theta + rng.uniform(-0.2, 0.2, start.theta.size)
        point = Point(
            climb(start.latent, logs, precisions_at(theta, model.groupings), blocks, model, 1.0)[0].copy(), logs, theta
        )
        own_sd = np.full(logs.size, model.counts.sum() ** -0.5)
        of_theta = [Metric.of(0.3 * np.eye(block.theta.size)) for block in blocks]
        coordinates = coordinates_for(Point(*(part[None] for part in point)), model, blocks, own_sd, of_theta)
        given = given_for(coordinates.blocks[0], point, coordinates.parabolas, model)
        densities = as_argument(density_in_z, logs, given), as_argument(density_in_theta, logs, given)
        averaging = DualAveraging.starting_at(0.5, LONGEST_STEP)

        def run(length: int, aim: float, thin: int) -> tuple[Point, Array]:
            nonlocal averaging
            out, diverging = Point(*(np.empty((length, part.size)) for part in point)), np.zeros(length, bool)
            for rows in sampling.batches(length):
                some = Point(*(part[rows] for part in out))
                averaging = _sweeps(
                    *densities, model, coordinates, point, averaging, aim, thin, rng, some, diverging[rows]
                )
            return out, diverging

        for length, _ in (stages := windows(sampling.tune_or(150)))[:-1]:
            window = Point(*(part[length // 3 :] for part in run(length, aim, 1)[0]))
            own_sd = np.fmax(window.logs.std(axis=0), own_sd / 10)
            pairs = zip(of_theta, blocks, strict=True)
            of_theta = [adapt_metric(metric, window.theta[:, block.theta], np.empty(0)) for metric, block in pairs]
            coordinates = coordinates_for(window, model, blocks, own_sd, of_theta)
            averaging = DualAveraging.starting_at(0.5, LONGEST_STEP)
        run(sum(length for length, _ in stages[-1:]), aim, 1)
        draws, diverging = run(count, 0.0, sampling.thin or 1)
        return draws._asdict() | {"diverging": diverging}

    def scout(start: Point) -> Point:
        end = chain(sampling.rng, start, 1)
        return Point(*(end[part][0] for part in Point._fields))

    draws = sampling.each_chain(chain, cycle(that_matter(starts_of(problem, model, blocks), scout, blocks, model)))
    stats = {"diverging": draws.pop("diverging")}
    return Estimate(as_values(problem, **draws), stats)
