"""The peak in the latent vector at given covariances, by Newton's method (penalised reweighted least squares)."""

from collections.abc import Sequence

import numpy as np

from bayes_gallery.data.errors import NotApplicableError
from bayes_gallery.data.problem import Values
from bayes_gallery.data.problems.regression import Regression
from bayes_gallery.inference.approximations.laplace import Laplace
from bayes_gallery.inference.multilevel.blocks import (
    Block,
    Gaussian,
    block_of,
    conditional,
    place,
    predictor_without,
    project,
    whiten,
)
from bayes_gallery.inference.multilevel.covariance import Precisions, precisions_of
from bayes_gallery.inference.multilevel.density import Model, log_joint, predictor_at, row_derivatives
from bayes_gallery.inference.regression.own import logs_in
from bayes_gallery.inference.regression.priors import local_precision

type Array = np.ndarray

MOST_ENTRIES = 3_000_000  # in a factor of Q that takes in every grouping


def expansion(latent: Array, logs: Array, precisions: Precisions, block: Block, model: Model) -> Gaussian:
    """The Gaussian that has the posterior's slope and curvature in a block.

    A Student-t's outliers curve the wrong way. If that leaves no peak, their curvature is taken as zero.
    """
    predictor = predictor_at(latent, model)
    slope, information = row_derivatives(predictor, logs, model)
    own_part, prior = predictor - predictor_without(latent, block, model), model.prior
    for precision in (information, information.clip(0)):
        pull, weighted = project(slope + precision * own_part, block, model), block.weighted(model, precision)
        gaussian = conditional(weighted, 1.0, pull, precisions, local_precision(latent, prior), prior.mean)
        if np.isfinite(gaussian.log_det):
            break
    return gaussian


def climb(
    latent: Array, logs: Array, precisions: Precisions, blocks: Sequence[Block], model: Model, close: float
) -> tuple[Array, float, Gaussian]:
    """Step to each block's mean in turn, halving any step that goes downhill, until all are within √close sds of it.

    Returns the latent vector, the log joint density there, and the last block's Gaussian.
    """
    logp, previous = log_joint(latent, logs, precisions, model, False)[0], np.inf
    for _ in range(100):
        decrement = 0.0
        for block in blocks:
            gaussian, aim = expansion(latent, logs, precisions, block, model), latent.copy()
            decrement = max(decrement, distance := float(np.sum(whiten(latent, block, gaussian) ** 2)))
            place(aim, block, gaussian, np.zeros(block.latent.size))
            for halvings in range(60):
                moved = latent + (aim - latent) / 2.0**halvings
                if (moved_logp := log_joint(moved, logs, precisions, model, False)[0]) >= logp or distance < 1e-4:
                    latent, logp = moved, moved_logp
                    break
        if not decrement > close or previous <= decrement < 1e-4:
            break
        previous = decrement
    return latent, logp, gaussian


def weights_alone(problem: Regression, values: Values) -> Laplace:
    """The weights' peak and curvature under this problem's prior, with the scales at their posterior means."""
    model, weights = Model.of(problem), problem.design.shape[1]
    if (block := block_of(model, range(len(problem.groupings)), most=MOST_ENTRIES)) is None:
        raise NotApplicableError("its crossed factors are too large to be integrated out together")
    means = {name: array.mean(axis=(0, 1)) for name, array in values.items()}
    latent, logs = np.append(means["weight"], means.get("effect", [])), logs_in(problem, values).mean(axis=(0, 1))
    latent, logp, gaussian = climb(
        latent, logs, precisions_of(problem, means.get("root", logs[:0])), [block], model, 1e-3
    )
    corner = np.zeros((weights, weights))  # of Lᵀ, which is all that is left of Q once the effects are integrated out
    corner[np.triu_indices(weights)] = gaussian.factor[-weights * (weights + 1) // 2 :]
    if not np.isfinite(corner).all():
        raise NotApplicableError("the density has no peak for Newton's method to find")
    return Laplace(latent[:weights], np.linalg.inv(corner), np.array([logp]), np.zeros(weights))
