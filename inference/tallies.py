"""The Dirichlet posterior of counts (MacKay, chapter 23)."""

import numpy as np
from numpy.random import Generator
from scipy.special import xlogy

from bayes_gallery.data.problem import Values
from bayes_gallery.data.problems.tallies import Tallies
from bayes_gallery.inference.sampling import Estimate, Sampling


def dirichlet(problem: Tallies, sampling: Sampling) -> Estimate:
    """probability | tally ~ Dirichlet(concentration + tally), for each row apart."""
    posterior = problem.concentration + problem.tally

    def chain(rng: Generator) -> Values:
        return {"probability": np.stack([rng.dirichlet(row, sampling.draws) for row in posterior], axis=1)}

    return Estimate(sampling.each_chain(chain))


def log_likelihood(problem: Tallies, values: Values) -> np.ndarray:
    """Up to a term that depends on the data alone."""
    return np.asarray(xlogy(problem.tally, values["probability"]).sum(axis=(-2, -1)))
