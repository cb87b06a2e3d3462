"""PyMC's own variational fit of the logistic regression, and the mixture's bound as a PyTensor graph."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy.special import log_ndtr

from bayes_gallery.data.problems.mixture_prior import MixturePrior
from bayes_gallery.data.problems.points import Points
from bayes_gallery.data.problems.regression import Regression
from bayes_gallery.data.problems.variational import ConjugatePoints
from bayes_gallery.models.logistic import model


def advi(problem: Regression, steps: int, seed: int, report: Callable[[float], None]) -> np.ndarray:
    """PyMC's mean-field ADVI on all the rows. Returns the means and the sds, shaped (2, step, term)."""
    terms = problem.prior_mean.size
    with model(problem):
        inference = pm.ADVI(random_seed=seed, start_sigma={"weight": np.full(terms, problem.outcome.size**-0.5)})
        # Without the score, PyMC never advances its generator, and so uses the same draw at every step.
        advance = inference.objective.step_function(obj_optimizer=pm.adam(learning_rate=0.02), score=True)
    path, (mean, rho) = np.empty((2, steps, terms)), inference.approx.params
    for step in range(steps):
        advance()
        path[:, step] = mean.get_value(), np.logaddexp(0, rho.get_value())
        report(step / steps)
    return path


def mixture_bound(problem: Points, concentration: Any, degrees: Any, centre: Any, root: Any, mean_root: Any) -> Any:
    """E[log p] − E[log q], with the best q(assignments) put in.

    The expected precision is root @ root.T, and the covariance of q(mean) is mean_root @ mean_root.T.
    """
    components, features = problem.components, problem.points.shape[1]
    halves = (degrees[:, None] - np.arange(features)) / 2
    log_det_scale = _log_det(root) - features * pt.log(degrees)
    log_det = pt.digamma(halves).sum(axis=-1) + features * np.log(2) + log_det_scale
    log_weight = pt.digamma(concentration) - pt.digamma(concentration.sum())
    blur = ((root[..., None] * mean_root[:, :, None]).sum(axis=1) ** 2).sum(axis=(1, 2))

    def normal(distance: Any, times: Any) -> Any:
        """E[log Normal], where the precision is `times` the component's and the distance is from its mean."""
        return 0.5 * (log_det + features * pt.log(times / (2 * np.pi)) - times * (distance + blur))

    def distance(points: np.ndarray) -> Any:
        return (((points[:, None] - centre)[..., None] * root).sum(axis=-2) ** 2).sum(axis=-1)

    def dirichlet(alpha: Any) -> Any:
        return pt.gammaln(alpha.sum()) - pt.gammaln(alpha).sum() + ((alpha - 1) * log_weight).sum()

    def wishart(nu: Any, log_det_scale: Any, trace: Any) -> Any:
        log_gamma = pt.gammaln((nu[:, None] - np.arange(features)) / 2).sum(axis=-1)
        return 0.5 * ((nu - features - 1) * log_det - trace - nu * (features * np.log(2) + log_det_scale)) - log_gamma

    if isinstance(problem, ConjugatePoints):
        alpha, nu = problem.concentration, np.full(components, float(problem.degrees))
        means = normal(distance(np.zeros((1, features))), problem.strength) - normal(0.0, features / blur)
        trace = ((problem.scatter @ root) * root).sum(axis=(1, 2))
        covs = wishart(nu, -np.linalg.slogdet(problem.scatter)[1], trace)
    else:
        prior = problem.constants
        alpha, nu = prior.concentration, np.full(components, float(prior.degrees))
        squares = ((centre - prior.mean_centre) ** 2 + (mean_root**2).sum(axis=-1)) / prior.mean_sd**2
        means = 0.5 * _log_det(mean_root) + (0.5 - 0.5 * squares - np.log(prior.mean_sd)).sum(axis=-1)
        covs = wishart(nu, 0.0, 0.0) + _over_widths(prior, (root**2).sum(axis=-1)).sum(axis=-1)
    points = pt.logsumexp(log_weight + normal(distance(problem.points), 1.0), axis=1).sum()
    weights = dirichlet(np.full(components, alpha)) - dirichlet(concentration)
    return points + weights + means.sum() + (covs - wishart(degrees, log_det_scale, features * degrees)).sum()


def _log_det(root: Any) -> Any:
    return 2 * pt.log(pt.diagonal(root, axis1=-2, axis2=-1)).sum(axis=-1)


def _over_widths(prior: MixturePrior, precision: Any) -> Any:
    """log ∫ p(width) s^(degrees / 2) exp(−s precision / 2) d width, where s = ν width²: the Wishart's terms in s.

    That is their part of the bound under the best q(width). It is by the trapezoid rule in log(width² − floor²).
    """
    step = 0.1
    excess = np.exp(np.arange(-30, 7, step))[:, None, None] / (prior.sd_degrees * precision + prior.sd_scale**-2)
    width = pt.sqrt(prior.floor**2 + excess)
    scatter, above_floor = prior.sd_degrees * width**2, log_ndtr(-prior.floor / prior.sd_scale)
    log_prior = -0.5 * (width / prior.sd_scale) ** 2 - np.log(np.sqrt(2 * np.pi) * prior.sd_scale) - above_floor
    terms = log_prior + 0.5 * (prior.degrees * pt.log(scatter) - scatter * precision)
    return pt.logsumexp(terms + pt.log(step * excess / (2 * width)), axis=0)
