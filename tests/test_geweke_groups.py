"""Geweke's test (see test_geweke.py) of each multilevel sweep, as it is and with a bug planted in it."""

from functools import cache

import numpy as np
import pytest
from helpers import planted
from scipy import stats

import bayes_gallery as bg
from bayes_gallery.catalogue import find
from bayes_gallery.inference.compiled import as_argument, kernel
from bayes_gallery.inference.multilevel import gaussian, plain, whitened
from bayes_gallery.inference.multilevel.blocks import block_of
from bayes_gallery.inference.multilevel.density import Model, as_values, predictor_at
from bayes_gallery.inference.samplers.metric import Metric

pytestmark = pytest.mark.slow

ROWS = {"y": [0, 1, 1, 0], "x": [-1, 0.5, 2, 0], "g": [0, 0, 1, 1], "h": [0, 1, 1, 2]}
PRIOR = "Intercept=normal(0.2, 0.5); x={}; sd=normal(0, 0.4)"
CHAINS, LENGTH = 4, 60_000


@cache
def problem_of(topic, slope="normal(0, 0.3)"):
    prior = PRIOR.format(slope) + "; sigma=normal(1, 0.3)" * (topic == "linear")
    return find(topic).load(ROWS, "y ~ x + (x | g) + (1 | h)", prior)


def verdict(problem, chains, slope, rng):
    """Against SciPy's draws from the prior. Each chain is of (latent, the logs of own, θ)."""
    ours = problem.in_user_units(as_values(problem, *map(np.array, zip(*chains, strict=True))))
    shape = (CHAINS, 20_000)
    sd, correlation = stats.halfnorm(0, 0.4).rvs((*shape, 3), rng), rng.uniform(-1, 1, (*shape, 1))
    z = rng.standard_normal((*shape, 3))
    z[..., 1] = correlation[..., 0] * z[..., 0] + np.sqrt(1 - correlation[..., 0] ** 2) * z[..., 1]
    coef = np.stack([rng.normal(0.2, 0.5, shape), slope.rvs(shape, rng)], axis=-1)
    theirs = {"coef": coef, "sd": sd, "correlation": correlation, "effect": sd * z}
    if "sigma" in ours:
        theirs["sigma"] = stats.truncnorm(-1 / 0.3, np.inf, 1, 0.3).rvs(shape, rng)
    ours["effect"] = ours["effect"][..., [0, 1, 4]]
    return bg.compare({name: draws[:, 99::3] for name, draws in ours.items()}, theirs)


@kernel
def new_outcome(model, latent, sigma, rng):
    predictor = predictor_at(latent, model)
    for i in range(predictor.size):
        model.outcome[i] = predictor[i] + sigma * rng.standard_normal() if sigma else predictor[i] > rng.logistic()


@kernel
def collapsed_chain(density, model, blocks, metrics, latents, scales, rng):
    for at in range(1, len(latents)):
        latents[at], scales[at] = latents[at - 1], scales[at - 1]
        new_outcome(model, latents[at], np.exp(scales[at, 0]), rng)
        gaussian.collapsed_sweep(density, model, blocks, metrics, latents[at], scales[at], rng)


@pytest.mark.parametrize(
    "bug",
    [(), ("/ 2 + gaussian.log_det", "/ 2 + 0.9 * gaussian.log_det"), ("total += log_factor / 2", "pass")],
    ids=str,
)
def test_collapsed_gibbs(bug, rng):
    problem = problem_of("linear", "student_t(8, 0, 0.3)")
    model, chains = Model.of(problem), []
    blocks = tuple(block_of(model, [g]).weighted(model, model.counts) for g in range(2))
    given = [gaussian.residuals_of(block, np.zeros(9), np.zeros(6), model) for block in blocks]
    density = as_argument((planted(gaussian, *bug) if bug else gaussian).log_marginal, np.zeros(1), given[0])
    metrics = tuple(Metric.of(np.eye(each.moving.size)) for each in given)
    for _ in range(CHAINS):
        latents, scales = (np.zeros((LENGTH // (4 if bug else 1), size)) for size in (9, 6))
        collapsed_chain(density, model, blocks, metrics, latents, scales, rng)
        chains.append((latents, scales[:, :1], scales[:, 2:]))
    assert verdict(problem, chains, stats.t(8, 0, 0.3), rng).status == ("disagree" if bug else "agree")


@kernel
def plain_chain(density, model, block, is_centred, metric, latents, scales, rng):
    for at in range(1, len(latents)):
        latents[at], scales[at] = latents[at - 1], scales[at - 1]
        new_outcome(model, latents[at], np.exp(scales[at, 0]), rng)
        given = gaussian.residuals_of(block, latents[at], scales[at], model)
        plain.gibbs_sweep(density, (model, latents[at], scales[at], is_centred), given, metric, rng)


@pytest.mark.parametrize(
    ("is_centred", "bug"), [(True, ()), (False, ()), (False, ("+= len(effect) *", "+= 1.3 * len(effect) *"))], ids=str
)
def test_plain_gibbs(is_centred, bug, rng):
    problem, chains = problem_of("linear"), []
    model, (block,), latent, scales = gaussian.set_up(problem)
    density = as_argument(
        (planted(plain, *bug) if bug else plain).density_of_scales, scales, (model, latent, scales, True)
    )
    for _ in range(CHAINS):
        latents, scales = (np.zeros((LENGTH // 4 if bug else LENGTH * (1 + 2 * is_centred), size)) for size in (9, 5))
        plain_chain(density, model, block, is_centred, Metric.of(np.ones(5)), latents, scales, rng)
        chains.append((latents, scales[:, :1], scales[:, 1:]))
    assert verdict(problem, chains, stats.norm(0, 0.3), rng).status == ("disagree" if bug else "agree")


@kernel
def whitened_chain(in_z, in_theta, model, coordinates, out, rng):
    parabolas, blocks, metrics = coordinates
    for at in range(1, len(out.latent)):
        out.latent[at], out.theta[at] = out.latent[at - 1], out.theta[at - 1]
        point = whitened.Point(out.latent[at], out.logs[at], out.theta[at])
        new_outcome(model, point.latent, 0.0, rng)
        for b in range(len(blocks)):
            whitened.update_block(
                in_z, in_theta, whitened.given_for(blocks[b], point, parabolas, model), metrics[b], 0.7, rng
            )


@pytest.mark.parametrize(
    "bug",
    [
        (),
        (
            "logp + log_prior_of_theta(theta, given.model.groupings, theta.copy())",
            "logp + 0.7 * log_prior_of_theta(theta, given.model.groupings, theta.copy())",
        ),
    ],
    ids=["right", "a weakened prior"],
)
def test_whitened_gibbs(bug, rng):
    """Its parabolas are those of other outcomes, as any may be."""
    problem, chains = problem_of("logistic"), []
    model, point = Model.of(problem), whitened.Point(np.zeros(9), np.zeros(0), np.zeros(4))
    blocks = [block_of(model, [g]) for g in range(2)]
    metrics = [Metric.of(np.eye(block.theta.size)) for block in blocks]
    coordinates = whitened.coordinates_for(
        whitened.Point(*(part[None] for part in point)), model, blocks, np.zeros(0), metrics
    )
    given = whitened.given_for(coordinates.blocks[0], point, coordinates.parabolas, model)
    functions = whitened.density_in_z, (planted(whitened, *bug) if bug else whitened).density_in_theta
    for _ in range(CHAINS):
        chains.append(whitened.Point(*(np.zeros((LENGTH // (8 if bug else 2), part.size)) for part in point)))
        whitened_chain(
            *(as_argument(each, point.logs, given) for each in functions), model, coordinates, chains[-1], rng
        )
    assert verdict(problem, chains, stats.norm(0, 0.3), rng).status == ("disagree" if bug else "agree")
