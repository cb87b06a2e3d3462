"""Where to look for a multilevel posterior's modes.

If a predictor has one slope within the groups and another between them, there can be two. One takes the slope between
the groups, and needs only small effects. The other takes the slope within them, and has large effects to cancel it.
No chain crosses from one to the other, and chains that all start near the wrong one would pass every gate.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from bayes_gallery.data.problems.regression import Regression
from bayes_gallery.inference.multilevel.blocks import Block
from bayes_gallery.inference.multilevel.covariance import log_prior_of_theta, precisions_at
from bayes_gallery.inference.multilevel.density import Model, predictor_at, row_derivatives
from bayes_gallery.inference.multilevel.peak import climb, expansion
from bayes_gallery.inference.regression.own import first_guess

type Array = np.ndarray

APART = 0.3  # in the log of any sd, for two starts to count as different
NEGLIGIBLE = 10.0  # nats behind the best mode


class Point(NamedTuple):
    latent: Array
    logs: Array
    """Of the family's own parameters."""
    theta: Array


def _take_out_groups(vector: Array, precision: Array, problem: Regression, ridge: float) -> tuple[Array, list[Array]]:
    """What is left once each group has its own least-squares effects, and those effects. Coarse factors go first."""
    effects = [np.zeros((len(each.levels), len(each.terms))) for each in problem.groupings]
    coarse_first = sorted(zip(problem.groupings, effects, strict=True), key=lambda pair: len(pair[1]))
    for grouping, effect in coarse_first * (1 if len(effects) == 1 == effects[0].shape[1] else 3):
        for term, z in enumerate(grouping.design.T):
            sums = [np.bincount(grouping.group, precision * z * each) for each in (vector, z)]
            effect[:, term] += (step := sums[0] / (sums[1] + ridge))
            vector = vector - z * step[grouping.group]
    return vector, effects


def _as_gaussian(problem: Regression, model: Model, blocks: Sequence[Block]) -> tuple[Array, Array]:
    """An outcome for least squares, and each row's precision."""
    if problem.family.outcome == "number":
        return model.outcome if problem.family.is_gaussian else model.outcome.clip(-20, 20), model.counts
    logs, latent = first_guess(problem), np.zeros(model.groupings.first_effect[-1])
    latent[: problem.prior_mean.size] = problem.prior_mean * (np.abs(problem.prior_mean) < 50)
    precisions = precisions_at(np.zeros(model.groupings.first_theta[-1]), model.groupings)
    predictor = predictor_at(climb(latent, logs, precisions, blocks, model, 1.0)[0], model)
    slope, information = row_derivatives(predictor, logs, model)
    return predictor - model.offset + (slope / information.clip(1e-9)).clip(-20, 20), information.clip(1e-9)


def _noise_in(residuals: Array, problem: Regression) -> float:
    """A first sigma. A row that its group's own effects fit exactly says nothing about it."""
    telling = np.ones(residuals.size, bool)
    for each in problem.groupings:
        telling &= np.bincount(each.group, problem.count)[each.group] > len(each.terms)
    if telling.sum() < 3:
        return 0.5
    sizes = np.abs(residuals[telling])
    return float(
        max(np.sqrt(np.mean(sizes**2)), 1e-5) if problem.family.is_gaussian else max(1.5 * np.median(sizes), 0.01)
    )


def starts_of(problem: Regression, model: Model, blocks: Sequence[Block]) -> list[Point]:
    """At the slopes of all the rows together; and at those within the groups, if that gives other sds."""
    (outcome, precision), x, prior = _as_gaussian(problem, model, blocks), problem.design, model.prior
    is_number, gram, starts = problem.family.outcome == "number", (x.T * precision) @ x, list[Point]()
    pull, ridge = prior.precision * prior.mean, np.diag(prior.precision + 1e-12)
    weights = [pooled := np.linalg.solve(gram + ridge, (precision * outcome) @ x + pull)]
    if problem.groupings:
        left, *columns = (_take_out_groups(each, precision, problem, 1e-12)[0] for each in (outcome - x @ pooled, *x.T))
        within, variance = np.array(columns), np.average(left**2, weights=precision) if is_number else 1.0
        curvature = (within * precision) @ within.T + 1e-7 * gram + variance * ridge + 1e-12 * np.eye(len(gram))
        weights.append(pooled + np.linalg.solve(curvature, within @ (precision * left)))
    for weight in weights:
        left, effects = outcome - x @ weight, list[Array]()
        if problem.groupings:
            left, effects = _take_out_groups(left, precision, problem, 1e-12 if is_number else 0.2)
        logs, noise = first_guess(problem), _noise_in(left, problem) if is_number else 1.0
        if is_number:
            logs[0] = np.log(noise)
        sds = [np.sqrt(np.mean(effect**2, axis=0)).clip(0.05 * noise + 1e-5) for effect in effects]
        theta = np.concatenate([[], *(np.pad(np.log(sd), (0, sd.size * (sd.size - 1) // 2)) for sd in sds)])
        if all(np.abs(theta - each.theta).max() > APART for each in starts):
            starts.append(Point(np.concatenate([weight, *effects], axis=None), logs, theta))
    return starts


def height(point: Point, blocks: Sequence[Block], model: Model) -> float:
    """Roughly log p(own, θ | outcome), by Laplace's method in each block."""
    precisions = precisions_at(point.theta, model.groupings)
    latent, logp, _ = climb(point.latent, point.logs, precisions, blocks, model, 0.1)
    volume = sum(expansion(latent, point.logs, precisions, block, model).log_det for block in blocks)
    return float(logp - volume + log_prior_of_theta(point.theta, model.groupings, point.theta.copy()))


def that_matter(
    starts: list[Point], scout: Callable[[Point], Point], blocks: Sequence[Block], model: Model
) -> list[Point]:
    """Where a short chain from each start ends, unless that is far lower than another. Chains share these out."""
    if len(starts) == 1:
        return starts
    ends = list(map(scout, starts))
    heights = np.nan_to_num([height(end, blocks, model) for end in ends], nan=-np.inf)
    least = heights.max() - NEGLIGIBLE - starts[0].theta.size
    return [ends[at] for at in np.argsort(-heights) if heights[at] >= least]
