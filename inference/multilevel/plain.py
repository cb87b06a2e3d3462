"""Plain Gibbs sampling of a Gaussian multilevel model, which conditions the scales on the effects. It shows the funnel.

In the centred form an sd near zero holds its effects near zero, and they hold it there in turn. The non-centred form
conditions on z = Λ⁻¹ effect and is free of that, but sticks where the data fixes the effects.
"""

from typing import Any

import numpy as np
from numpy.random import Generator

from bayes_gallery.data.errors import NotApplicableError
from bayes_gallery.data.problem import Values
from bayes_gallery.data.problems.regression import Regression
from bayes_gallery.inference.compiled import as_argument, kernel
from bayes_gallery.inference.kernels.matrices import invert_lower
from bayes_gallery.inference.kernels.vectors import assign
from bayes_gallery.inference.multilevel.blocks import entries_of
from bayes_gallery.inference.multilevel.covariance import Groupings, log_prior_of_theta, precisions_at, root_of
from bayes_gallery.inference.multilevel.density import Model, effects_of, log_joint
from bayes_gallery.inference.multilevel.gaussian import Residuals, draw_block, residuals_of, set_up, values_of
from bayes_gallery.inference.samplers.metric import Metric
from bayes_gallery.inference.samplers.slice import slice_step
from bayes_gallery.inference.samplers.state import State
from bayes_gallery.inference.sampling import Estimate, Sampling

type Array = np.ndarray


@kernel
def carry_along(latent: Array, old: Array, new: Array, groupings: Groupings) -> tuple[Array, float]:
    """The latent vector that has the same z under the new θ, and the log of that change's Jacobian."""
    moved, log_jacobian = latent.copy(), 0.0
    for g in range(groupings.terms.size):
        at, size, effect = groupings.first_theta[g], groupings.terms[g], effects_of(moved, groupings, g)
        change = root_of(new[at:], size) @ invert_lower(root_of(old[at:], size))
        assign(effect.ravel(), (effect @ change.T).ravel())
        log_jacobian += len(effect) * np.log(np.diag(change)).sum()
    return moved, log_jacobian


@kernel
def density_of_scales(scales: Array, data: tuple[Model, Array, Array, bool]) -> tuple[float, Array]:
    """log p(log σ, θ | weight, outcome, and the effects or their z)."""
    (model, latent, old, is_centred), theta = data, scales[1:]
    latent, total = (latent, 0.0) if is_centred else carry_along(latent, old[1:], theta, model.groupings)
    total += log_joint(latent, scales[:1], precisions_at(theta, model.groupings), model, False)[0]
    return total + log_prior_of_theta(theta, model.groupings, theta.copy()), scales[:0]


@kernel
def gibbs_sweep(density: Any, data: Any, given: Residuals, metric: Metric, rng: Generator) -> None:
    """Draw the weights and effects given the scales, and then each scale given them, by slice sampling."""
    model, latent, scales, is_centred = data
    draw_block(latent, entries_of(scales, given.moving), given, rng)
    moved = slice_step(density, data, State(scales, *density(scales, data)), metric, 1.0, rng)[0].position
    if not is_centred:
        assign(latent, carry_along(latent, scales[1:], moved[1:], model.groupings)[0])
    assign(scales, moved)


@kernel
def _sweeps(density: Any, data: Any, given: Residuals, metric: Metric, thin: int, rng: Generator, out: Any) -> None:
    for draw in range(len(out[0])):
        for _ in range(thin):
            gibbs_sweep(density, data, given, metric, rng)
        assign(out[0][draw], data[1])
        assign(out[1][draw], data[2])


def plain_gibbs(is_centred: bool, problem: Regression, sampling: Sampling) -> Estimate:
    model, blocks, latent, scales = set_up(problem)
    if len(blocks) > 1 or problem.pools:
        raise NotApplicableError("it needs normal priors on the terms, and no large crossed factors")
    given, metric, tune = (
        residuals_of(blocks[0], latent, scales, model),
        Metric.of(np.ones(scales.size)),
        sampling.tune_or(200),
    )
    density = as_argument(density_of_scales, scales, (model, latent, scales, is_centred))

    def chain(rng: Generator) -> Values:
        data = model, latent.copy(), rng.uniform(-1, 1, scales.size), is_centred
        out = np.empty((tune + sampling.draws, latent.size)), np.empty((tune + sampling.draws, scales.size))
        for rows in sampling.batches(len(out[0])):
            _sweeps(density, data, given, metric, sampling.thin or 1, rng, (out[0][rows], out[1][rows]))
        return {"latent": out[0][tune:], "scales": out[1][tune:]}

    return Estimate(values_of(problem, model, **sampling.each_chain(chain)))
