"""The rules of probability on tables, and what sampling makes of the same questions (MacKay, chapters 2 and 3).

A joint table is indexed (cause, effect), and a conditional one has a row for each cause.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import entr

from bayes_gallery.data.problem import Values
from bayes_gallery.data.problems.probability import Barrels, Distribution, Heights, Tally
from bayes_gallery.inference.monte_carlo import draw_uniforms, invert
from bayes_gallery.inference.sampling import Estimate, Sampling

TRIALS_AT_ONCE = 2**15


def product_rule(prior: np.ndarray, conditional: np.ndarray) -> np.ndarray:
    """P(cause, effect) = P(cause) P(effect | cause)."""
    return np.asarray(prior[:, None] * conditional)


def sum_rule(joint: np.ndarray) -> np.ndarray:
    """P(effect) = Σ P(cause, effect), over the causes."""
    return np.asarray(joint.sum(axis=0))


def bayes_rule(prior: np.ndarray, conditional: np.ndarray, effect: int) -> np.ndarray:
    """P(cause | effect) = P(cause, effect) / P(effect): the product rule, read the other way."""
    joint = product_rule(prior, conditional)
    return np.asarray(joint[:, effect] / sum_rule(joint)[effect])


def expectations(outcomes: np.ndarray, probabilities: np.ndarray) -> Values:
    """The expectations of y, (y − mean)² and −log P(y). Given a sample's shares, they are its estimates of them."""
    mean = probabilities @ outcomes
    variance = (probabilities * (outcomes - mean[..., None]) ** 2).sum(axis=-1)
    return {"mean": mean, "variance": variance, "entropy": entr(probabilities).sum(axis=-1)}


def sample_estimates(sample: np.ndarray) -> Values:
    """The mean, variance and sd along the last axis. Dividing by n, as here, shrinks the variance by (n − 1) / n."""
    mean = sample.mean(axis=-1)
    variance = ((sample - mean[..., None]) ** 2).mean(axis=-1)
    return {"mean": mean, "variance": variance, "sd": np.sqrt(variance)}


class Gaussian(NamedTuple):
    mean: float
    variance: float

    def density(self, x: np.ndarray | float) -> np.ndarray:
        return np.asarray(np.exp(-0.5 * (x - self.mean) ** 2 / self.variance) / np.sqrt(2 * np.pi * self.variance))


def multiply(a: Gaussian, b: Gaussian) -> tuple[Gaussian, float]:
    """N(x; μ, σ²) N(x; m, s²) is a Gaussian in x, times the constant N(μ; m, σ² + s²). Returns both.

    The precisions add, and they weight the two means.
    """
    precision = 1 / a.variance + 1 / b.variance
    product = Gaussian((a.mean / a.variance + b.mean / b.variance) / precision, 1 / precision)
    return product, float(Gaussian(b.mean, a.variance + b.variance).density(a.mean))


def succession(successes: int, failures: int) -> tuple[int, int]:
    """Laplace's odds on a success next: the mean of Beta(successes + 1, failures + 1), against its complement."""
    return successes + 1, failures + 1


def tables(problem: Barrels) -> tuple[np.ndarray, np.ndarray]:
    """P(barrel) and P(fruit | barrel)."""
    counts = problem.counts
    return np.full(len(counts), 1 / len(counts)), counts / counts.sum(axis=1, keepdims=True)


def rules(problem: Barrels, sampling: Sampling) -> Estimate:
    prior, conditional = tables(problem)
    evidence = sum_rule(product_rule(prior, conditional))[problem.fruit]
    return Estimate.point({"chosen": bayes_rule(prior, conditional, problem.fruit), "evidence": evidence})


def play(problem: Barrels, trials: int, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """Choose a barrel and then a fruit from it, many times."""
    barrel = rng.integers(len(problem.counts), size=trials)
    apples, oranges = problem.counts[barrel].T
    return barrel, (rng.integers(apples + oranges) >= apples).astype(int)


def simulate(problem: Barrels, sampling: Sampling) -> Estimate:
    """Conditioning is discarding: the trials that gave the fruit that was seen are draws from the posterior."""

    def chain(rng: Generator) -> Values:
        kept, count = [], 0
        while count < sampling.draws:
            barrel, fruit = play(problem, TRIALS_AT_ONCE, rng)
            kept.append(barrel[fruit == problem.fruit])
            count += kept[-1].size
            sampling.report(min(count / sampling.draws, 1.0))
        return {"barrel": np.concatenate(kept)[: sampling.draws]}

    return Estimate(sampling.each_chain(chain))


def weighted_sums(problem: Distribution, sampling: Sampling) -> Estimate:
    return Estimate.point(expectations(problem.outcomes, problem.probabilities))


def draw_outcomes(problem: Distribution, sampling: Sampling) -> Estimate:
    """Each draw is the outcome at which the running sum of the probabilities passes a uniform."""
    chosen, _ = invert(problem.probabilities, draw_uniforms(sampling))
    return Estimate({"y": problem.outcomes[chosen]})


def height_factors(problem: Heights) -> tuple[Gaussian, Gaussian]:
    """The prior, and the likelihood, which as a function of the mean is proportional to N(mean; x̄, sd² / n)."""
    likelihood = Gaussian(float(problem.heights.mean()), problem.sd**2 / problem.heights.size)
    return Gaussian(problem.prior_mean, problem.prior_sd**2), likelihood


def draw_mean(problem: Heights, sampling: Sampling) -> Estimate:
    (mean, variance), _ = multiply(*height_factors(problem))
    return Estimate(sampling.each_chain(lambda rng: {"mean": rng.normal(mean, np.sqrt(variance), sampling.draws)}))


def draw_chance(problem: Tally, sampling: Sampling) -> Estimate:
    """Bayes's table. Of n + 1 balls rolled at random, take the one that has `successes` others to its left."""

    def chain(rng: Generator) -> Values:
        balls = rng.random((sampling.draws, problem.successes + problem.failures + 1))
        return {"chance": np.sort(balls, axis=1)[:, problem.successes]}

    return Estimate(sampling.each_chain(chain))
