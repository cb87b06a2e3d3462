"""The variational mixture's q(parameters), under the half-t prior and under the textbook's conjugate one.

Each family can update q given the assignments' moments, measure its divergence from the prior, and draw from it.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import digamma, gammaincc, gammaln, logsumexp, roots_laguerre

from bayes_gallery.data.problems.points import Points
from bayes_gallery.data.problems.variational import ConjugatePoints
from bayes_gallery.inference.kernels.distributions import draw_inverse_wishart
from bayes_gallery.inference.kernels.gaussians import Moments
from bayes_gallery.inference.kernels.matrices import precision_of
from bayes_gallery.inference.mixture.conditionals import (
    Prior,
    cov_conditional,
    mean_conditional,
    prior_of,
    width_conditional,
)
from bayes_gallery.inference.mixture.e_step import Mixture
from bayes_gallery.inference.numerics import draw_dirichlet


class Factors(NamedTuple):
    """q(weight) = Dirichlet(concentration), and each q(cov) = InverseWishart(degrees, scatter).

    Each q(mean) is Normal(centre, mean_cov). Under the conjugate prior that holds at the typical covariance, and the
    mean's spread grows and shrinks with the component's.
    """

    concentration: np.ndarray
    degrees: np.ndarray
    scatter: np.ndarray
    centre: np.ndarray
    mean_cov: np.ndarray

    @property
    def precision(self) -> np.ndarray:
        """The expected one."""
        return np.asarray(self.degrees[:, None, None] * np.linalg.inv(self.scatter))

    @property
    def mean_uncertainty(self) -> np.ndarray:
        """E[(mean − centre)ᵀ precision (mean − centre)]: what an uncertain mean adds to each squared distance."""
        return np.asarray((self.precision * self.mean_cov).sum(axis=(1, 2)))

    @property
    def typical(self) -> Mixture:
        """The mixture with the expected weights, means and precisions."""
        chol = np.linalg.cholesky(self.scatter / self.degrees[:, None, None])
        return Mixture(self.concentration / self.concentration.sum(), self.centre, chol)


class HalfT(NamedTuple):
    """q(weight) q(mean) q(width) q(cov), under the half-t prior."""

    prior: Prior

    def update(self, data: Moments, typical: Mixture) -> Factors:
        """Each factor is its Gibbs conditional, with expectations in place of the other parameters.

        `data` is weighted by the responsibilities, and `typical` has the last q's expected precisions.
        """
        components = []
        for k, precision in enumerate(map(precision_of, typical.chol)):
            centre, root = mean_conditional(data, k, precision, self.prior)
            mean_cov = root.T @ root
            shape, rate = self.width_factors(precision)
            square_width = np.exp(self.log_normaliser(shape + 1, rate) - self.log_normaliser(shape, rate))  # its mean
            degrees, scatter = cov_conditional(data, k, centre, square_width, self.prior)
            components.append((degrees, scatter + data.size[k] * mean_cov, centre, mean_cov))
        return Factors(self.prior.concentration + data.size, *map(np.array, zip(*components, strict=True)))

    def divergence_from_prior(self, q: Factors) -> float:
        """KL(q ‖ prior), with the best q(width) put in, which leaves the ratio of its normaliser to the prior's."""
        prior = self.prior
        widths = np.array([self.log_normaliser(*self.width_factors(precision)) for precision in q.precision])
        widths += 0.5 * prior.degrees * np.log(prior.sd_degrees) - self.log_normaliser(0.5, 0.5 / prior.sd_scale**2)
        squares = ((q.centre - prior.mean_centre) ** 2 + np.diagonal(q.mean_cov, axis1=1, axis2=2)) / prior.mean_sd**2
        means = 0.5 * ((squares - 1 + 2 * np.log(prior.mean_sd)).sum() - np.linalg.slogdet(q.mean_cov)[1].sum())
        return float(_shared_divergence(q, prior.concentration, prior.degrees) + means - widths.sum())

    def draw(self, q: Factors, draws: int, rng: Generator) -> Mixture:
        weight, chol, normals = _shared_draws(q, draws, rng)
        return Mixture(weight, q.centre + (np.linalg.cholesky(q.mean_cov) @ normals)[..., 0], chol)

    def width_factors(self, precision: np.ndarray) -> tuple[float, np.ndarray]:
        shape, rate = np.transpose([width_conditional(precision, j, self.prior) for j in range(len(precision))])
        return shape[0], rate

    def log_normaliser(self, shape: float, rate: np.ndarray) -> np.ndarray:
        """log ∫ u^(shape − 1) exp(−rate u) du, over u = width² above the floor."""
        return np.asarray(log_upper_gamma(shape, rate * self.prior.floor**2) - shape * np.log(rate))


class NormalWishart(NamedTuple):
    """q(mean, cov) in the form of the conjugate prior (Bishop, section 10.2.1).

    It is scikit-learn's BayesianGaussianMixture with a finite Dirichlet prior, a mean prior of zero and no `reg_covar`.
    That reports the same bound less a constant.
    """

    prior: ConjugatePoints

    def update(self, data: Moments, typical: Mixture | None = None) -> Factors:
        """From each component's weighted count n, mean x̄ and scatter S. The prior's `strength` is κ."""
        prior = self.prior
        strength, degrees = prior.strength + data.size, prior.degrees + data.size
        centre = (data.size / strength)[:, None] * data.mean
        scatter = prior.scatter + data.scatter + prior.strength * centre[:, :, None] * data.mean[:, None]
        mean_cov = scatter / (degrees * strength)[:, None, None]
        return Factors(prior.concentration + data.size, degrees, scatter, centre, mean_cov)

    def divergence_from_prior(self, q: Factors) -> float:
        """KL(q ‖ prior), with each mean's averaged over its precision."""
        prior, features, precision = self.prior, q.centre.shape[1], q.precision
        scatters = (precision * prior.scatter).sum(axis=(1, 2)) - prior.degrees * np.linalg.slogdet(prior.scatter)[1]
        ratio = prior.strength * q.mean_uncertainty / features
        distance = np.einsum("ka,kab,kb->k", q.centre, precision, q.centre)
        means = features * (ratio - 1 - np.log(ratio)) + prior.strength * distance
        return float(_shared_divergence(q, prior.concentration, prior.degrees) + 0.5 * (scatters + means).sum())

    def draw(self, q: Factors, draws: int, rng: Generator) -> Mixture:
        weight, chol, normals = _shared_draws(q, draws, rng)
        strength = q.centre.shape[1] / q.mean_uncertainty
        return Mixture(weight, q.centre + (chol @ normals)[..., 0] / np.sqrt(strength)[:, None], chol)


def family_of(problem: Points) -> HalfT | NormalWishart:
    return NormalWishart(problem) if isinstance(problem, ConjugatePoints) else HalfT(prior_of(problem))


def halves(degrees: np.ndarray | float, features: int) -> np.ndarray:
    """(ν − i) / 2 for i below the dimension: the arguments of the multivariate gamma function."""
    return np.asarray(0.5 * np.subtract.outer(degrees, np.arange(features)))


def log_upper_gamma(shape: float, start: np.ndarray) -> np.ndarray:
    """log ∫ t^(shape − 1) exp(−t) dt from `start` upwards. Where SciPy's would underflow it is by quadrature."""
    if start.max() < 500:
        return np.asarray(np.log(gammaincc(shape, start)) + gammaln(shape))
    nodes, weights = roots_laguerre(30)
    far = logsumexp((shape - 1) * np.log(start[:, None] + nodes), b=weights, axis=1) - start
    return np.where(start < 500, log_upper_gamma(shape, start.clip(max=499)), far)


def _shared_divergence(q: Factors, concentration: float, degrees: float) -> float:
    """The Dirichlet's divergence and each Wishart's, leaving out the terms in the prior's scatter."""
    (components, features), total = q.centre.shape, q.concentration.sum()
    dirichlet = gammaln(total) - gammaln(q.concentration).sum()
    dirichlet -= gammaln(components * concentration) - components * gammaln(concentration)
    dirichlet += (q.concentration - concentration) @ (digamma(q.concentration) - digamma(total))

    wishart = (gammaln(halves(degrees, features)) - gammaln(halves(q.degrees, features))).sum(axis=1)
    wishart += 0.5 * (q.degrees - degrees) * digamma(halves(q.degrees, features)).sum(axis=1)
    wishart += 0.5 * (degrees * np.linalg.slogdet(q.scatter)[1] - q.degrees * features)
    return float(dirichlet + wishart.sum())


def _shared_draws(q: Factors, draws: int, rng: Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Weights, Cholesky factors of covariances, and a column of standard normals for each mean."""
    weight, chol = np.empty((draws, *q.concentration.shape)), np.empty((draws, *q.scatter.shape))
    for draw in range(draws):
        draw_dirichlet(q.concentration, rng, weight[draw])
        for k, (degrees, scatter) in enumerate(zip(q.degrees, q.scatter, strict=True)):
            draw_inverse_wishart(degrees, scatter, rng, chol[draw, k])
    return weight, chol, rng.standard_normal((draws, *q.centre.shape, 1))
