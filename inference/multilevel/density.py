"""The posterior of any regression, with or without groups and parameters of its family's own.

    outcome ~ family(η, own),   η = offset + X weight + Z effect,   each group's effect ~ Normal(0, Σ(θ))

The weights and the effects together are the `latent` vector.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from bayes_gallery.data.problem import Values
from bayes_gallery.data.problems.regression import Regression
from bayes_gallery.inference.compiled import as_argument, kernel
from bayes_gallery.inference.kernels.groups import Design, add_predictor, add_projection
from bayes_gallery.inference.kernels.matrices import invert_lower
from bayes_gallery.inference.kernels.tiles import TILE_ROWS
from bayes_gallery.inference.kernels.vectors import assign
from bayes_gallery.inference.multilevel.covariance import (
    Groupings,
    Precisions,
    add_slope_in_theta,
    flat_roots,
    log_prior_of_effects,
    log_prior_of_theta,
    precisions_at,
    root_of,
)
from bayes_gallery.inference.regression.likelihoods import LIKELIHOODS
from bayes_gallery.inference.regression.own import Own, first_guess, from_logs, log_prior_of_own, logs_in, named
from bayes_gallery.inference.regression.priors import Prior, log_prior
from bayes_gallery.inference.target import Target

type Array = np.ndarray

NUDGE = 1e-5  # to a predictor, for a second derivative


class Model(NamedTuple):
    design: Design
    offset: Array
    outcome: Array
    counts: Array
    log_likelihood: Any
    prior: Prior
    own: Own
    groupings: Groupings

    @classmethod
    def of(cls, problem: Regression) -> Self:
        groupings, rows = Groupings.of(problem), problem.outcome.size
        index, value = [], []
        for first, grouping in zip(groupings.first_effect, problem.groupings, strict=False):
            index += [first + grouping.group * len(grouping.terms) + j for j in range(len(grouping.terms))]
            value += list(grouping.design.T)
        entries = np.array(index, np.uint32).reshape(-1, rows), np.array(value, float).reshape(-1, rows)
        offset, outcome, count = (np.array(each, float) for each in (problem.offset, problem.response, problem.count))
        likelihood = as_argument(LIKELIHOODS[problem.family_name], *[outcome] * 5)
        prior = Prior.of(problem.prior_mean, problem.prior_precision, problem.pools)
        design = Design(np.array(problem.design.T, order="C"), *entries)
        return cls(design, offset, outcome, count, likelihood, prior, Own.of(problem), groupings)


@kernel
def predictor_at(latent: Array, model: Model) -> Array:
    predictor = model.offset.copy()
    add_predictor(predictor, model.design, 0, latent)
    return predictor


@kernel
def log_likelihood(latent: Array, own: Array, model: Model, gradient: Array, own_slope: Array) -> float:
    """Σ log p(outcome | η, own). Its derivatives are added to the last two, unless `gradient` is empty."""
    total, tile = 0.0, np.empty(min(TILE_ROWS, model.outcome.size))
    for first in range(0, model.outcome.size, TILE_ROWS):
        outcome = model.outcome[first : first + TILE_ROWS]
        predictor = tile[: outcome.size]
        assign(predictor, model.offset[first:])
        add_predictor(predictor, model.design, first, latent)
        total += model.log_likelihood(outcome, model.counts[first : first + TILE_ROWS], predictor, own, own_slope)
        if gradient.size:
            add_projection(gradient, model.design, first, predictor)
    return total


@kernel
def log_joint(latent: Array, logs: Array, precisions: Precisions, model: Model, is_sloped: bool) -> tuple[float, Array]:
    """log p(outcome, latent, the logs of own | Σ); and if it `is_sloped`, the gradient in those last two."""
    gradient, own = np.empty(latent.size + logs.size), from_logs(logs, model.own)
    own_slope = np.zeros(own.size)
    total = log_prior(latent[: model.prior.mean.size], model.prior, gradient)
    total += log_prior_of_effects(latent, precisions, model.groupings, gradient)
    total += log_likelihood(latent, own, model, gradient[: latent.size * is_sloped], own_slope)
    return total + log_prior_of_own(logs, model.own, own_slope, gradient[latent.size :]), gradient


@kernel
def row_derivatives(predictor: Array, logs: Array, model: Model) -> tuple[Array, Array]:
    """Each row's slope ∂ log p / ∂η, and its information −∂² log p / ∂η², by a central difference of slopes."""
    own = from_logs(logs, model.own)
    above, below, unused = predictor + NUDGE, predictor - NUDGE, np.zeros(own.size)
    model.log_likelihood(model.outcome, model.counts, above, own, unused)
    model.log_likelihood(model.outcome, model.counts, below, own, unused)
    for i in range(above.size):
        above[i], below[i] = (above[i] + below[i]) / 2, (below[i] - above[i]) / (2 * NUDGE)
    return above, below


@kernel
def log_density(position: Array, data: tuple[Model, bool]) -> tuple[float, Array]:
    """At (weight, θ, effect, the logs of own) if the form is centred. If not, z stands for each effect = Λ z."""
    (model, is_centred), gradient = data, np.empty(position.size)
    groupings, weights = model.groupings, model.prior.mean.size
    first, end = weights + groupings.first_theta[-1], position.size - len(model.own.priors)
    theta, latent = position[weights:first], np.concatenate((position[:weights], position[first:end]))
    total = log_prior_of_theta(theta, groupings, gradient[weights:])
    for g in range(groupings.terms.size * (not is_centred)):
        effect, root = effects_of(latent, groupings, g), root_of(theta[groupings.first_theta[g] :], groupings.terms[g])
        assign(effect.ravel(), (effect @ root.T).ravel())
        total += len(effect) * np.log(np.diag(root)).sum()  # the Jacobian
    logp, slope = log_joint(latent, position[end:], precisions_at(theta, groupings), model, True)
    for g in range(groupings.terms.size):
        at, in_effect = groupings.first_theta[g], effects_of(slope, groupings, g)
        root = root_of(theta[at:], groupings.terms[g])
        inverse = invert_lower(root)
        z = effects_of(latent, groupings, g) @ inverse.T
        if is_centred:
            in_root = inverse.T @ (z.T @ z - len(z) * np.eye(len(root)))
        else:
            in_root = (in_effect + z @ inverse).T @ z
            assign(in_effect.ravel(), (in_effect @ root).ravel())
        add_slope_in_theta(theta[at:], root, in_root, gradient[weights + at :])
    assign(gradient[:weights], slope)
    assign(gradient[first:], slope[weights:])
    return total + logp, gradient


@kernel
def effects_of(latent: Array, groupings: Groupings, g: int) -> Array:
    """A view, shaped (group, term)."""
    return latent[groupings.first_effect[g] : groupings.first_effect[g + 1]].reshape(-1, groupings.terms[g])


def as_values(problem: Regression, latent: Array, logs: Array, theta: Array) -> Values:
    """The problem's variables, from draws with any leading axes."""
    weights = problem.design.shape[1]
    values = {"weight": latent[..., :weights], **named(problem, logs)}
    if problem.groupings:
        roots = flat_roots(np.ascontiguousarray(theta).reshape(-1, theta.shape[-1]), Groupings.of(problem))
        values |= {"root": roots.reshape(theta.shape), "effect": latent[..., weights:]}
    return values


def unpacker(problem: Regression) -> Callable[[Array], Values]:
    """The problem's variables, from the positions of `log_density`."""
    ends = np.cumsum(
        [problem.design.shape[1], Groupings.of(problem).first_theta[-1], sum(g.size for g in problem.groupings)]
    )

    def unpack(position: Array) -> Values:
        weight, theta, effect, logs = np.split(position, ends, axis=-1)
        values = as_values(problem, np.concatenate([weight, effect], axis=-1), logs, theta)
        if problem.groupings and not problem.centred:
            pairs = zip(problem.effects_in(values["effect"]), problem.roots_in(values["root"]), strict=True)
            parts = [(z @ root.swapaxes(-1, -2)).reshape(*z.shape[:-2], -1) for z, root in pairs]
            values["effect"] = np.concatenate(parts, axis=-1)
        return values

    return unpack


def target(problem: Regression) -> Target:
    model = Model.of(problem)
    rest = model.groupings.first_theta[-1] + sum(each.size for each in problem.groupings)
    centre = np.concatenate([problem.prior_mean, np.zeros(rest), first_guess(problem)])
    return Target(log_density, (model, problem.centred), centre, np.full(centre.size, 0.2), unpacker(problem))


@kernel
def _at_each(latent: Array, logs: Array, model: Model) -> Array:
    totals, unused = np.empty(len(latent)), np.zeros(model.own.floor.size)
    for draw in range(totals.size):
        totals[draw] = log_likelihood(latent[draw], from_logs(logs[draw], model.own), model, unused[:0], unused)
    return totals


def log_likelihoods(problem: Regression, values: Values) -> Array:
    """Up to a term that depends on the data alone."""
    latent = np.concatenate([values[name] for name in ("weight", "effect") if name in values], axis=-1)
    draws = latent[..., 0].size
    latents, logs = (
        np.array(each.reshape(draws, each.shape[-1]), order="C") for each in (latent, logs_in(problem, values))
    )
    return _at_each(latents, logs, Model.of(problem)).reshape(latent.shape[:-1])
