"""Maximum likelihood, with any group effects integrated out by Laplace's method, as in lme4 (Bates and others, 2015).

    log p(outcome | weight, own, Σ) ≈ log p(outcome, effect) − ½ log det Q,

at the effects' peak, where Q is the curvature. With normal noise that is exact.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from bayes_gallery.data.errors import NotApplicableError
from bayes_gallery.data.problem import Values
from bayes_gallery.data.problems.regression import Regression
from bayes_gallery.inference.multilevel.blocks import Block, block_of, blocks_of
from bayes_gallery.inference.multilevel.covariance import flat_roots, precisions_of
from bayes_gallery.inference.multilevel.density import Model
from bayes_gallery.inference.multilevel.peak import MOST_ENTRIES, climb
from bayes_gallery.inference.multilevel.starts import Point, starts_of
from bayes_gallery.inference.regression.extended import peaks_of
from bayes_gallery.inference.regression.own import named
from bayes_gallery.inference.sampling import Estimate, Sampling

NUDGE = 1e-3  # for a slope, in units that are roughly standard errors


def without_priors(problem: Regression) -> Model:
    model = Model.of(replace(problem, pools=(), prior_precision=np.zeros(problem.prior_precision.size)))
    flat = np.tile([np.inf, 0, np.inf, 1], (len(model.own.priors), 1))
    return model._replace(own=model.own._replace(priors=flat))


def maximum_likelihood(problem: Regression, sampling: Sampling) -> Estimate:
    """The best of the peaks that are reached from each start."""
    if problem.without_maximum:
        raise NotApplicableError(
            f"the likelihood has no one maximum, because {problem.without_maximum}; use the default method"
        )
    weights, model = problem.design.shape[1], without_priors(problem)
    block = block_of(model, range(len(problem.groupings)), problem.family.is_gaussian, MOST_ENTRIES)
    if block is None:
        raise NotApplicableError("its crossed factors are too large to be integrated out together")
    if problem.groupings:
        starts = starts_of(problem, Model.of(problem), blocks_of(model, 0))
    else:
        starts = [Point(peak.mode[:weights], peak.mode[weights:], np.empty(0)) for peak in peaks_of(problem)]
    peaks = [peak for start in starts if (peak := peak_from(start, problem, model, block, sampling))]
    if not peaks:
        raise NotApplicableError("BFGS finds no smooth maximum of the likelihood; use the default method")
    return Estimate.point(max(peaks, key=lambda peak: peak[0])[1])


def peak_from(
    start: Point, problem: Regression, model: Model, block: Block, sampling: Sampling
) -> tuple[float, Values] | None:
    """SciPy's BFGS moves the entries of Λ, in which an sd of 0 or a correlation of 1 is an ordinary point.

    With normal noise the best weights come with the effects' peak, and so need no search.
    """
    weights, latent = problem.design.shape[1], start.latent
    searched, effects = 0 if problem.family.is_gaussian else weights, latent.size - weights
    root = flat_roots(start.theta[None], model.groupings)[0]
    origin, ends = np.concatenate([latent[:searched], start.logs, root]), [searched, searched + start.logs.size]
    unit = (
        3 / np.sqrt(model.counts.sum()) * np.append(np.ones(ends[1]), np.full(root.size, np.abs(root).max(initial=0)))
    )

    def log_marginal(step: np.ndarray) -> float:
        nonlocal latent
        weight, logs, root = np.split(origin + unit * step, ends)
        sampling.report(0.0)
        precisions = precisions_of(problem, root)
        found, logp, gaussian = climb(np.append(weight, latent[searched:]), logs, precisions, [block], model, 1e-14)
        if not np.isfinite(value := logp - np.log(gaussian.factor[block.pattern.starts[:effects]]).sum()):
            return -1e100
        latent = found
        return float(value)

    def downhill(step: np.ndarray) -> np.ndarray:
        return np.array(
            [log_marginal(step - each) - log_marginal(step + each) for each in NUDGE * np.eye(step.size)]
        ) / (2 * NUDGE)

    with np.errstate(all="ignore"):
        best = minimize(lambda step: -log_marginal(step), np.zeros(origin.size), jac=downhill, options={"gtol": 1e-5})
    if not np.abs(best.jac).max() < 1e-2 or (height := log_marginal(best.x)) == -1e100:
        return None
    _, logs, root = np.split(origin + unit * best.x, ends)
    values = {"weight": latent[:weights], **named(problem, logs)}
    return height, values | ({"root": root, "effect": latent[weights:]} if effects else {})
