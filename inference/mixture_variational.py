"""Two relatives of EM for the Gaussian mixture, built from its two steps (Bishop, sections 10.2 and 11.1.6).

Variational Bayes keeps a distribution over the parameters where EM keeps a point. Monte Carlo EM draws the assignments
where EM sums over them. All three climb a bound that comes from Jensen's inequality.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import digamma, entr, gammaln

from bayes_gallery.data.points import Points
from bayes_gallery.data.problem import Values
from bayes_gallery.inference.mixture import (
    Mixture,
    Moments,
    Prior,
    as_values,
    component_conditional,
    expectation,
    log_joint,
    moments,
    prior_of,
)
from bayes_gallery.inference.mixture_em import MOST_ITERATIONS, good_starts, maximisation, scattered_start
from bayes_gallery.inference.mixture_gibbs import draw_parameters
from bayes_gallery.inference.sampling import Estimate, Sampling

STARTS = 5
IMPUTATIONS = tuple(2 ** (iteration // 3) for iteration in range(36))


class Factors(NamedTuple):
    """q(weight) = Dirichlet(concentration), and each q(mean, precision) is Normal-Wishart, in the form of the prior."""

    concentration: np.ndarray
    strength: np.ndarray
    degrees: np.ndarray
    centre: np.ndarray
    scatter: np.ndarray

    @property
    def typical(self) -> Mixture:
        """The mixture with the expected weights, means and precisions."""
        chol = np.linalg.cholesky(self.scatter / self.degrees[:, None, None])
        return Mixture(self.concentration / self.concentration.sum(), self.centre, chol)


def jensen_bound(x: np.ndarray, mixture: Mixture, responsibility: np.ndarray) -> float:
    """Σ r log(p(x, k) / r) ≤ log p(x) for any responsibilities r, with equality where they are the mixture's own."""
    white, terms = np.empty(x.shape), np.empty(responsibility.shape)
    for k, term in enumerate(terms):
        log_joint(x, 0, mixture, k, white, term)
    return float((responsibility * terms + entr(responsibility)).sum())


def update_factors(data: Moments, prior: Prior) -> Factors:
    """The best q(parameters) given q(assignments): Gibbs sampling's conditionals, with fractional counts."""
    centre, scatter = np.empty(data.mean.shape), np.empty(data.scatter.shape)
    counts = [component_conditional(data, k, prior, centre[k], scatter[k]) for k in range(data.size.size)]
    strength, degrees = np.array(counts).T
    return Factors(prior.concentration + data.size, strength, degrees, centre, scatter)


def update_responsibilities(x: np.ndarray, q: Factors, responsibility: np.ndarray) -> float:
    """The best q(assignments) given q(parameters), r ∝ exp E[log p(x, k)]. Returns Σ log of the normalisers.

    That is EM's step on the typical mixture, with each weight marked down for what is unknown about its component.
    A component with few points is marked down heavily and loses more, which is how it comes to be pruned.
    """
    features = len(x)
    log_weight = digamma(q.concentration) - digamma(q.concentration.sum()) - 0.5 * features / q.strength
    log_weight += 0.5 * (digamma(_halves(q.degrees, features)).sum(axis=-1) - features * np.log(q.degrees / 2))
    largest = log_weight.max()
    mixture = q.typical._replace(weight=np.exp(log_weight - largest))
    return float(expectation(x, mixture, responsibility) + x.shape[1] * largest)


def _halves(degrees: np.ndarray | float, features: int) -> np.ndarray:
    """(ν − i) / 2 for i below the dimension: the arguments of the multivariate gamma function."""
    return np.asarray(0.5 * np.subtract.outer(degrees, np.arange(features)))


def divergence_from_prior(q: Factors, prior: Prior) -> float:
    """KL(q ‖ prior): the Dirichlet's, each precision's, and each mean's averaged over its precision."""
    (components, features), total = q.centre.shape, q.concentration.sum()
    dirichlet = gammaln(total) - gammaln(q.concentration).sum()
    dirichlet -= gammaln(components * prior.concentration) - components * gammaln(prior.concentration)
    dirichlet += (q.concentration - prior.concentration) @ (digamma(q.concentration) - digamma(total))

    inverse, halves = np.linalg.inv(q.scatter), _halves(q.degrees, features)
    wishart = (gammaln(_halves(prior.degrees, features)) - gammaln(halves)).sum(axis=1)
    wishart += 0.5 * (q.degrees - prior.degrees) * digamma(halves).sum(axis=1)
    wishart += 0.5 * prior.degrees * (np.linalg.slogdet(q.scatter)[1] - np.linalg.slogdet(prior.scatter)[1])
    wishart += 0.5 * q.degrees * (np.einsum("kab,ab->k", inverse, prior.scatter) - features)

    ratio, distance = prior.strength / q.strength, np.einsum("ka,kab,kb->k", q.centre, inverse, q.centre)
    normal = 0.5 * (features * (ratio - 1 - np.log(ratio)) + prior.strength * q.degrees * distance)
    return float(dirichlet + wishart.sum() + normal.sum())


def cavi_steps(problem: Points, start: Mixture, tolerance: float) -> Iterator[tuple[float, Moments]]:
    """Each bound on the log evidence, with the moments that define its q, until it gains under `tolerance` a row."""
    x, prior, previous = np.ascontiguousarray(problem.points.T), prior_of(problem), -np.inf
    responsibility = np.empty((problem.components, x.shape[1]))
    expectation(x, start, responsibility)
    data = moments(x, responsibility, start.mean)
    for _ in range(MOST_ITERATIONS):
        q = update_factors(data, prior)
        bound = update_responsibilities(x, q, responsibility) - divergence_from_prior(q, prior)
        yield bound, data
        if bound - previous < tolerance * x.shape[1]:
            return
        previous, data = bound, moments(x, responsibility, q.centre)


def cavi(problem: Points, sampling: Sampling, scattered: bool = False) -> Estimate:
    """Draws from q. It starts from EM's best trial run; or, to show a whole climb, is the best of five from afar.

    It is scikit-learn's BayesianGaussianMixture with a finite Dirichlet prior, a mean prior of zero and no `reg_covar`.
    That reports the same bound less a constant.
    """
    prior, climbs = prior_of(problem), []
    if scattered:
        starts = [scattered_start(problem.points.T, problem, sampling.rng) for _ in range(STARTS)]
    else:
        starts = good_starts(problem, sampling.rng, 10)[:1]
    for start in starts:
        climb = []
        for step in cavi_steps(problem, start, 1e-12):
            climb.append(step)
            sampling.report(len(climb) / MOST_ITERATIONS)
        climbs.append(climb)
    bounds, path = zip(*max(climbs, key=lambda climb: climb[-1][0]), strict=True)
    q = update_factors(path[-1], prior)

    def chain(rng: Generator) -> Values:
        kept = Mixture(*(np.empty((sampling.draws, *part.shape)) for part in q.typical))
        for parts in zip(*kept, strict=True):
            draw_parameters(path[-1], prior, rng, Mixture(*parts))
        return as_values(kept)

    history = {
        f"path_{name}": np.array(part) for name, part in zip(Moments._fields, zip(*path, strict=True), strict=True)
    }
    return Estimate(sampling.each_chain(chain), details={"objective": np.array(bounds), **q._asdict(), **history})


def monte_carlo_em_step(x: np.ndarray, mixture: Mixture, imputations: int, rng: Generator) -> tuple[float, Mixture]:
    """The log likelihood, and the next mixture: the best for so many draws of every point's component, pooled."""
    responsibility = np.empty((mixture.weight.size, x.shape[1]))
    log_likelihood = expectation(x, mixture, responsibility)
    shares = rng.multinomial(imputations, responsibility.T.clip(max=1)).T / imputations
    return log_likelihood, maximisation(moments(x, np.ascontiguousarray(shares), mixture.mean))


def monte_carlo_em(problem: Points, sampling: Sampling) -> Estimate:
    """A noisy step can go downhill, so the draws double every third step (Wei and Tanner, 1990)."""
    x, objective = np.ascontiguousarray(problem.points.T), []
    mixture = good_starts(problem, sampling.rng, STARTS)[0]
    mixture = mixture._replace(
        mean=0.5 * mixture.mean, chol=np.tile(np.eye(len(x)), (problem.components, 1, 1))
    )  # blurred
    for imputations in IMPUTATIONS:
        log_likelihood, mixture = monte_carlo_em_step(x, mixture, imputations, sampling.rng)
        objective.append(log_likelihood)
    return Estimate.point(as_values(mixture), objective=np.array(objective), imputations=np.array(IMPUTATIONS))
