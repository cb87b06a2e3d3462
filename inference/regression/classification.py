"""Three ways to classify (Rogers and Girolami, chapters 4 and 5).

Logistic regression models the class given the features. Discriminant analysis models the features given the class: it
is a Gaussian mixture whose assignments are known. Nearest neighbours models nothing, and takes a vote.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from bayes_gallery.data.errors import NotApplicableError
from bayes_gallery.data.problem import Values
from bayes_gallery.data.problems.classes import Labelled
from bayes_gallery.inference.approximations.laplace import Laplace, laplace
from bayes_gallery.inference.compiled import kernel
from bayes_gallery.inference.kernels.columns import softmax_columns
from bayes_gallery.inference.kernels.gaussians import moments
from bayes_gallery.inference.mixture import e_step
from bayes_gallery.inference.regression import smoothing
from bayes_gallery.inference.regression.priors import Prior, log_prior, with_curvature
from bayes_gallery.inference.samplers.fallback import nuts_or_slice
from bayes_gallery.inference.sampling import Estimate, Sampling
from bayes_gallery.inference.target import Target

MOST_WEIGHTS, MOST_SAMPLED = 3_000, 300
SPARE_VOTE = 0.1  # divided equally, so that the neighbours never call a class impossible
CELLS = 2**20  # draws by rows by classes held at once


class Data(NamedTuple):
    columns: np.ndarray
    """The design, transposed, so that loops run along rows."""
    label: np.ndarray
    contrasts: np.ndarray
    prior: Prior


@kernel
def log_density(weight: np.ndarray, data: Data) -> tuple[float, np.ndarray]:
    """Σ log softmax(score)[label] plus the log prior, and its gradient.

    Only differences between scores matter, so the weights are W, with a column fewer than there are classes, and the
    scores are xᵀ W C for orthonormal `contrasts` C. The gradient with respect to a row's scores is its residual: 1 for
    its own class, less each class's probability.
    """
    score = (weight.reshape(len(data.columns), len(data.contrasts)) @ data.contrasts).T @ data.columns
    classes, rows = score.shape
    own = np.empty(rows)
    for i in range(rows):
        own[i] = score[data.label[i], i]
    for k in range(classes):
        for i in range(rows):
            score[k, i] -= own[i]
    logp = -softmax_columns(score)  # −Σ log Σ exp(score − own), which leaves the probabilities in place of the scores
    residual = score
    for k in range(classes):
        for i in range(rows):
            residual[k, i] = (data.label[i] == k) - score[k, i]
    gradient = (data.columns @ residual.T @ data.contrasts.T).ravel()
    prior_gradient = np.empty(weight.size)
    logp += log_prior(weight, data.prior, prior_gradient)
    return logp, gradient + prior_gradient


def curvature(weight: np.ndarray, data: Data) -> np.ndarray:
    """Minus the Hessian: Σ x xᵀ ⊗ C (diag(p) − p pᵀ) Cᵀ over the rows, and the prior's."""
    columns, contrasts = data.columns, data.contrasts
    probability = softmax(columns.T @ weight.reshape(len(columns), -1) @ contrasts, axis=1)
    expected, blocks = probability @ contrasts.T, np.empty((len(columns), len(contrasts)) * 2)
    for a, b in zip(*np.triu_indices(len(contrasts)), strict=True):
        covariance = probability @ (contrasts[a] * contrasts[b]) - expected[:, a] * expected[:, b]
        blocks[:, a, :, b] = blocks[:, b, :, a] = (columns * covariance) @ columns.T
    return with_curvature(blocks.reshape(weight.size, -1), weight, data.prior)


def prior_of(problem: Labelled) -> Prior:
    return Prior.of(np.zeros(problem.weights), problem.prior_precision, problem.pools)


def peak_of(problem: Labelled) -> tuple[Data, Laplace]:
    if problem.weights > MOST_WEIGHTS:
        raise NotApplicableError(
            f"{problem.weights:,} weights is past the limit of {MOST_WEIGHTS:,}; use linear-discriminant or neighbours"
        )
    data = Data(np.ascontiguousarray(problem.design.T), problem.label, problem.contrasts, prior_of(problem))
    return data, laplace(lambda w: log_density(w, data), lambda w: curvature(w, data), np.zeros(problem.weights))


def target(problem: Labelled) -> Target:
    data, peak = peak_of(problem)
    return Target(log_density, data, peak.mode, peak.scale, lambda weight: {"weight": weight}, fitted=True)


def sample(problem: Labelled, sampling: Sampling) -> Estimate:
    """NUTS, whitened by the Laplace fit. With many weights that fit is poor, and a draw takes hundreds of steps."""
    if problem.weights > MOST_SAMPLED:
        raise NotApplicableError(
            f"{problem.weights:,} weights is past its limit of {MOST_SAMPLED}; set method to newton, or to another"
        )
    return nuts_or_slice(target(problem), sampling)


def newton(problem: Labelled, sampling: Sampling) -> Estimate:
    _, peak = peak_of(problem)
    return Estimate.point({"weight": peak.mode}, objective=peak.climb)


def gaussian(problem: Labelled, sampling: Sampling) -> Estimate:
    _, peak = peak_of(problem)
    return Estimate({"weight": peak.draw(sampling)}, details={"mode": peak.mode, "covariance": peak.covariance})


def discriminant(problem: Labelled, sampling: Sampling, shared: bool, padding: float = 1.0) -> Estimate:
    """A Gaussian for each class. If they have one covariance the boundaries are straight, and otherwise quadratic.

    Two sets of imaginary rows keep the covariances invertible (Friedman, 1989): the pooled one gains a row of unit
    variance, and each class's own gains a row of the pooled one for each feature. `padding` scales both.
    """
    (rows, features), classes = problem.points.shape, len(problem.classes)
    membership = (problem.label == np.arange(classes)[:, None]).astype(float)
    near = membership @ problem.points / membership.sum(axis=1, keepdims=True)
    size, mean, scatter = moments(np.ascontiguousarray(problem.points.T), membership, near)
    pooled = (scatter.sum(axis=0) + padding * np.eye(features)) / (rows + padding)
    own = (scatter + padding * features * pooled) / (size[:, None, None] + padding * features)
    return Estimate.point({"share": size / rows, "mean": mean, "cov": np.where(shared, pooled, own)})


def vote_shares(counts: np.ndarray, total: np.ndarray) -> np.ndarray:
    """Each class's share of the vote, with a tenth of a vote more that is divided equally among them."""
    return np.asarray((counts + SPARE_VOTE / counts.shape[-1]) / (total + SPARE_VOTE))


def neighbours(problem: Labelled, sampling: Sampling) -> Estimate:
    """Keep the data. Unless it is given, the number of neighbours is the one with least leave-one-out log loss."""
    points, label, rows = problem.points, problem.label, smoothing.rows_to_leave_out(problem.label.size)
    count: float = min(problem.neighbours or 0, label.size)
    if not count:
        counts, one_hot = smoothing.neighbour_counts(label.size), np.eye(len(problem.classes))[label]
        votes = vote_shares(*smoothing.weighted_sums(smoothing.nearest, counts, points, one_hot, points[rows], rows))
        count = counts[np.log(votes[:, np.arange(rows.size), label[rows]]).sum(axis=1).argmax()]
    return Estimate.point({"neighbours": count, "unit": problem.spread, "known": problem.features, "label": label})


def probabilities(draws: Values, features: np.ndarray) -> np.ndarray:
    """p(class | row) under any of these fits, averaged over its draws. All is in the user's units.

    `draws` is shaped (draw, ...), `features` (row, feature) and the result (row, class).
    """
    if "cov" in draws:
        return e_step.responsibilities(features, {"weight": draws["share"], "mean": draws["mean"], "cov": draws["cov"]})
    if "neighbours" in draws:
        count, unit, known, label = (draws[name][0] for name in ("neighbours", "unit", "known", "label"))
        points, queries = ((rows - known[0]) / unit for rows in (known, features))
        one_hot = np.eye(label.max() + 1)[label]
        return vote_shares(*smoothing.weighted_sums(smoothing.nearest, [count], points, one_hot, queries))[0]
    coef = draws["coef"].mT
    blocks = np.array_split(features, 1 + len(features) * coef[..., 0].size // CELLS)
    return np.concatenate([softmax(coef[..., :1] + coef[..., 1:] @ x.T, axis=1).mean(axis=0).T for x in blocks])
