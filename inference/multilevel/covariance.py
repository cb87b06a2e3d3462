"""The covariance Σ = Λ Λᵀ of each grouping's effects, and its prior.

Its free parameters θ are the log sds, and then 2 artanh of each partial correlation, row by row (Lewandowski, Kurowicka
and Joe, 2009). Any θ gives a valid Σ.
"""

from typing import NamedTuple, Self

import numpy as np

from bayes_gallery.data.formulas.priors import Positive
from bayes_gallery.data.problems.regression import Regression
from bayes_gallery.inference.compiled import in_place_kernel, kernel
from bayes_gallery.inference.kernels.matrices import precision_of
from bayes_gallery.inference.regression.own import as_rows, log_prior_of_log

LEAST_SD = 1e-6  # so that Σ has an inverse on the boundary too


class Groupings(NamedTuple):
    terms: np.ndarray
    groups: np.ndarray
    first_effect: np.ndarray
    """Where each grouping starts in the latent vector, and where the last ends."""
    first_theta: np.ndarray
    sd_priors: np.ndarray
    """A row for each entry of θ. Those of the correlations are not used."""

    @classmethod
    def of(cls, problem: Regression) -> Self:
        each = problem.groupings
        terms, groups = (np.array([len(getattr(g, part)) for g in each], dtype=int) for part in ("terms", "levels"))
        priors = [Positive(prior) for g in each for prior in (*g.sd_priors, *g.sd_priors[:1] * len(g.pairs))]
        firsts = np.cumsum([problem.design.shape[1], *terms * groups]), np.cumsum([0, *terms * (terms + 1) // 2])
        return cls(terms, groups, *firsts, as_rows(priors))


@kernel
def root_of(theta: np.ndarray, size: int) -> np.ndarray:
    """Row i of Λ has length sd_i. Each partial correlation takes its share of what those before it have left."""
    root, pair = np.zeros((size, size)), size
    for i in range(size):
        left = np.exp(theta[i])
        for j in range(i):
            root[i, j], left = left * np.tanh(theta[pair] / 2), left / np.cosh(theta[pair] / 2)
            pair += 1
        root[i, i] = left
    return root


@in_place_kernel
def add_slope_in_theta(theta: np.ndarray, root: np.ndarray, slope: np.ndarray, gradient: np.ndarray) -> None:
    """The chain rule through `root_of`, from a `slope` in each entry of Λ."""
    size = len(root)
    for i in range(size):
        later, square = slope[i, i] * root[i, i], root[i, i] ** 2  # of the entries to the right of j
        for j in range(i - 1, -1, -1):
            pair, square = size + i * (i - 1) // 2 + j, square + root[i, j] ** 2
            partial = np.tanh(theta[pair] / 2)
            gradient[pair] += (slope[i, j] * np.sqrt(square) * (1 - partial**2) - partial * later) / 2
            later += slope[i, j] * root[i, j]
        gradient[i] += later


@in_place_kernel
def log_prior_of_theta(theta: np.ndarray, groupings: Groupings, gradient: np.ndarray) -> float:
    """Half-t sds, and uniform correlation matrices: a partial correlation in column j is Beta(a, a) on (−1, 1)."""
    total = 0.0
    for g in range(groupings.terms.size):
        size, at = groupings.terms[g], groupings.first_theta[g]
        for i in range(size):
            logp, gradient[at + i] = log_prior_of_log(theta[at + i], groupings.sd_priors[at + i])
            total += logp
            for j in range(i):
                pair, a = at + size + i * (i - 1) // 2 + j, (size - j) / 2
                total -= 2 * a * np.log(np.cosh(theta[pair] / 2))
                gradient[pair] = -a * np.tanh(theta[pair] / 2)
    return total


class Precisions(NamedTuple):
    matrices: np.ndarray
    """Each grouping's Σ⁻¹, padded to one size."""
    log_normaliser: np.ndarray
    """Each grouping's −½ log det Σ, times its number of groups."""


@kernel
def blank_precisions(groupings: Groupings) -> Precisions:
    most = 0
    for size in groupings.terms:
        most = max(most, size)
    return Precisions(np.empty((groupings.terms.size, most, most)), np.zeros(groupings.terms.size))


@kernel
def set_precision(precisions: Precisions, g: int, root: np.ndarray, groups: int) -> None:
    inverse, determinant = precision_of(root), 1.0
    for i in range(len(root)):
        determinant *= root[i, i]
        for j in range(len(root)):
            precisions.matrices[g, i, j] = inverse[i, j]
    precisions.log_normaliser[g] = -groups * np.log(determinant)


@kernel
def precisions_at(theta: np.ndarray, groupings: Groupings) -> Precisions:
    precisions = blank_precisions(groupings)
    for g in range(groupings.terms.size):
        root = root_of(theta[groupings.first_theta[g] :], groupings.terms[g])
        set_precision(precisions, g, root, groupings.groups[g])
    return precisions


def precisions_of(problem: Regression, root: np.ndarray) -> Precisions:
    """From the lower triangles of the Λs, which may be singular."""
    precisions = blank_precisions(groupings := Groupings.of(problem))
    for g, matrix in enumerate(problem.roots_in(root)):
        regular = np.linalg.cholesky(matrix @ matrix.T + LEAST_SD**2 * np.eye(len(matrix)))
        set_precision(precisions, g, regular, groupings.groups[g])
    return precisions


@in_place_kernel
def log_prior_of_effects(
    latent: np.ndarray, precisions: Precisions, groupings: Groupings, gradient: np.ndarray
) -> float:
    """Σ log Normal(effect | 0, Σ) over the groups. Its gradient is written in the effects' places."""
    total = 0.0
    for g in range(groupings.terms.size):
        size = groupings.terms[g]
        effect, slope = latent[groupings.first_effect[g] :], gradient[groupings.first_effect[g] :]
        total += precisions.log_normaliser[g]
        for i in range(size):
            for group in range(groupings.groups[g]):
                slope[np.uint64(group * size + i)] = 0.0
            for j in range(size):
                entry = precisions.matrices[g, i, j]
                for group in range(groupings.groups[g]):
                    slope[np.uint64(group * size + i)] -= entry * effect[np.uint64(group * size + j)]
        for at in range(size * groupings.groups[g]):
            total += slope[at] * effect[at] / 2
    return total


@kernel
def flat_roots(thetas: np.ndarray, groupings: Groupings) -> np.ndarray:
    """For each row of θ, the lower triangles of the Λs."""
    flat = np.empty(thetas.shape)
    for draw in range(len(thetas)):
        for g in range(groupings.terms.size):
            at = groupings.first_theta[g]
            root = root_of(thetas[draw, at:], groupings.terms[g])
            for i in range(len(root)):
                for j in range(i + 1):
                    flat[draw, at + i * (i + 1) // 2 + j] = root[i, j]
    return flat
