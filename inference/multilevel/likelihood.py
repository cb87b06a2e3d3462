"""Maximum likelihood, with any group effects integrated out by Laplace's method, as in lme4 (Bates and others, 2015).

    log p(outcome | weight, own, Σ) ≈ log p(outcome, effect) − ½ log det Q,

at the effects' peak, where Q is the curvature. With normal noise that is exact.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from bayes_gallery.data.errors import NotApplicableError
from bayes_gallery.data.formulas.regression_prior import separated
from bayes_gallery.data.problems.regression import Regression
from bayes_gallery.inference.multilevel.blocks import block_of
from bayes_gallery.inference.multilevel.covariance import precisions_of
from bayes_gallery.inference.multilevel.density import Model
from bayes_gallery.inference.multilevel.peak import MOST_ENTRIES, climb
from bayes_gallery.inference.regression.extended import peaks_of
from bayes_gallery.inference.regression.own import named
from bayes_gallery.inference.sampling import Estimate, Sampling

NUDGE = 1e-3  # for a slope, in units that are roughly standard errors


def without_priors(problem: Regression) -> Model:
    model = Model.of(replace(problem, pools=(), prior_precision=np.zeros(problem.prior_precision.size)))
    flat = np.tile([np.inf, 0, np.inf, 1], (len(model.own.priors), 1))
    return model._replace(own=model.own._replace(priors=flat))


def maximum_likelihood(problem: Regression, sampling: Sampling) -> Estimate:
    """SciPy's BFGS moves the entries of Λ, in which an sd of 0 or a correlation of 1 is an ordinary point.

    With normal noise the best weights come with the effects' peak, and so need no search.
    """
    weights, model = problem.design.shape[1], without_priors(problem)
    if separated(problem.family, problem.design, problem.response).any() or not problem.design.any(axis=0).all():
        raise NotApplicableError("there is separation or collinearity, so the likelihood has no one maximum")
    if problem.to_cuts is not None and np.unique(problem.outcome).size <= len(problem.to_cuts):
        raise NotApplicableError("a level has no rows, so the likelihood has no maximum")
    searched = 0 if problem.family.is_gaussian else weights
    block = block_of(model, range(len(problem.groupings)), not searched, MOST_ENTRIES)
    if block is None:
        raise NotApplicableError("its crossed factors are too large to be integrated out together")
    plain = peaks_of(replace(problem, groupings=()))[0].mode
    identities = [np.eye(len(each.terms))[np.tril_indices(len(each.terms))] / 2 for each in problem.groupings]
    start, effects = (
        np.concatenate([plain[:searched], plain[weights:], *identities]),
        block.latent.size - weights + searched,
    )
    latent, unit = np.append(plain[:weights], np.zeros(effects)), 3 / np.sqrt(model.counts.sum())

    def log_marginal(step: np.ndarray) -> float:
        nonlocal latent
        weight, logs, root = np.split(start + unit * step, [searched, searched + plain.size - weights])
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
        best = minimize(lambda step: -log_marginal(step), np.zeros(start.size), jac=downhill, options={"gtol": 1e-5})
    if not np.abs(best.jac).max() < 1e-2 or log_marginal(best.x) == -1e100:
        raise NotApplicableError("the likelihood has no maximum that BFGS can find")
    _, logs, root = np.split(start + unit * best.x, [searched, searched + plain.size - weights])
    values = {"weight": latent[:weights], **named(problem, logs)}
    return Estimate.point(values | ({"root": root, "effect": latent[weights:]} if effects else {}))
