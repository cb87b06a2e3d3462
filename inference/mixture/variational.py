"""Two relatives of EM for the Gaussian mixture, built from its two steps (Bishop, sections 10.2 and 11.1.6).

Variational Bayes keeps a distribution over the parameters where EM keeps a point. Monte Carlo EM draws the assignments
where EM sums over them. All three climb a bound that comes from Jensen's inequality.
"""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator
from scipy.special import digamma, entr

from bayes_gallery.data.problems.points import Points
from bayes_gallery.inference.details import Details
from bayes_gallery.inference.kernels.gaussians import Moments, moments
from bayes_gallery.inference.mixture.e_step import Mixture, as_values, expectation, log_joint
from bayes_gallery.inference.mixture.em import MOST_ITERATIONS, maximisation
from bayes_gallery.inference.mixture.factors import Factors, family_of, halves
from bayes_gallery.inference.mixture.starts import best_start, responsibilities, scattered_start
from bayes_gallery.inference.sampling import Estimate, Sampling

STARTS = 5
IMPUTATIONS = tuple(2 ** (iteration // 3) for iteration in range(42))


def jensen_bound(x: np.ndarray, mixture: Mixture, responsibility: np.ndarray) -> float:
    """Σ r log(p(x, k) / r) ≤ log p(x) for any responsibilities r, with equality where they are the mixture's own."""
    return float((responsibility * log_joint(x, mixture) + entr(responsibility)).sum())


def update_responsibilities(x: np.ndarray, q: Factors, responsibility: np.ndarray) -> float:
    """The best q(assignments), in place: r ∝ ρ = exp E[log weight + log Normal(x; mean, cov)]. Returns Σ log Σ ρ.

    That is the E step at the expected means and precisions, with each weight reduced for what is unknown about its
    component. A component with few points is reduced most and so loses more, which is how it comes to be pruned.
    """
    d = len(x)
    expected_log_weight = digamma(q.concentration) - digamma(q.concentration.sum())
    log_det_gap = digamma(halves(q.degrees, d)).sum(axis=-1) - d * np.log(q.degrees / 2)  # E log |Λ| − log |E Λ|
    log_weight = expected_log_weight + log_det_gap / 2 - q.mean_uncertainty / 2
    largest = log_weight.max()
    mixture = q.typical._replace(weight=np.exp(log_weight - largest))
    return float(expectation(x, mixture, responsibility) + x.shape[1] * largest)


def cavi_steps(problem: Points, start: Mixture, tolerance: float) -> Iterator[tuple[float, Moments, Factors]]:
    """Update q(parameters) and q(assignments) by turns, until the bound L gains less than `tolerance` a row.

    Yields L, which is below the log evidence and never falls, with q and the weighted moments that it came from.
    """
    x, family, previous = np.ascontiguousarray(problem.points.T), family_of(problem), -np.inf
    responsibility, typical = responsibilities(x, start), start
    for _ in range(MOST_ITERATIONS):
        data = moments(x, responsibility, typical.mean)
        q = family.update(data, typical)
        bound = update_responsibilities(x, q, responsibility) - family.divergence_from_prior(q)
        yield bound, data, q
        if bound - previous < tolerance * x.shape[1]:
            return
        previous, typical = bound, q.typical


def cavi(problem: Points, sampling: Sampling, scattered: bool = False) -> Estimate:
    """Draws from q. It starts from the best peak that a search finds; or, to show a whole climb, from five far off."""
    if scattered:
        starts = [scattered_start(problem.points.T, problem, sampling.rng) for _ in range(STARTS)]
    else:
        starts = [best_start(problem, sampling.rng)]

    def climb(start: Mixture) -> list[tuple[float, Moments, Factors]]:
        steps = []
        for step in cavi_steps(problem, start, 1e-12):
            steps.append(step)
            sampling.report(len(steps) / MOST_ITERATIONS)
        return steps

    bounds, path, (*_, q) = zip(*max(map(climb, starts), key=lambda steps: steps[-1][0]), strict=True)
    draws = sampling.each_chain(lambda rng: as_values(family_of(problem).draw(q, sampling.draws, rng)))
    return Estimate(draws, details=Details(objective=np.array(bounds), moments=list(path), **q._asdict()))


def monte_carlo_em_step(x: np.ndarray, mixture: Mixture, imputations: int, rng: Generator) -> tuple[float, Mixture]:
    """The log likelihood, and the next mixture: the M step on M `imputations` of every point's component, pooled."""
    responsibility = np.empty((mixture.weight.size, x.shape[1]))
    log_likelihood = expectation(x, mixture, responsibility)
    shares = rng.multinomial(imputations, responsibility.T.clip(max=1)).T / imputations
    return log_likelihood, maximisation(moments(x, np.ascontiguousarray(shares), mixture.mean))


def monte_carlo_em(problem: Points, sampling: Sampling) -> Estimate:
    """A noisy step can go downhill, so the draws double every third step (Wei and Tanner, 1990)."""
    x, objective = np.ascontiguousarray(problem.points.T), []
    weight, mean, _ = best_start(problem, sampling.rng)
    mixture = Mixture(weight, mean / 2, np.tile(np.eye(len(x)), (weight.size, 1, 1)))  # off the peak, to show a climb
    for imputations in IMPUTATIONS:
        log_likelihood, mixture = monte_carlo_em_step(x, mixture, imputations, sampling.rng)
        objective.append(log_likelihood)
    return Estimate.point(as_values(mixture), objective=np.array(objective), imputations=np.array(IMPUTATIONS))
