"""The judges of the clustering topic. Their objectives are written here again, apart from the methods', for SciPy."""

import itertools

import numpy as np
from scipy.cluster.vq import kmeans, vq
from scipy.linalg import eigh
from scipy.special import digamma, gammaincc, gammaln, log_softmax, logsumexp, polygamma, softmax

from bayes_gallery.agreement.averages import moment_gaps, unhealthy, within_error
from bayes_gallery.agreement.case import Case
from bayes_gallery.agreement.promises import at_a_peak, reproduces
from bayes_gallery.agreement.verdict import Verdict, all_of, holds, matches
from bayes_gallery.data.problems.clusters import Clusters
from bayes_gallery.data.problems.mixture_prior import MixturePrior
from bayes_gallery.study import Fit
from bayes_gallery.topic import Promise

RECOVERED, MISSED = 0.99, 0.8  # shares of the points in their true group; a coin gets about half


def _squares(points: np.ndarray, means: np.ndarray) -> float:
    return float(np.sum(vq(points, means)[1] ** 2))


def _labels_fit(fit: Fit, scores: np.ndarray) -> Verdict:
    """Each point is labelled with a cluster that scores highest for it, by `scores` shaped (point, cluster)."""
    best, own = scores.max(axis=1), scores[np.arange(len(scores)), fit.estimate.values["cluster"][0, 0]]
    wrong = int(np.sum(~(own >= best - 1e-9 * (1 + np.abs(best)))))
    return holds(not wrong, f"{len(best) - wrong:,} of {len(best):,} points are labelled with their best cluster.")


def judge_k_means(fit: Fit, case: Case) -> Verdict:
    """No method can promise the best partition, so it is held to a local one, and SciPy's best is only reported."""
    points, means = case.problem.points, fit.estimate.values["mean"][0, 0]
    ours, settled = -2 * fit.estimate.details["objective"][-1], _squares(points, kmeans(points, means, thresh=1e-12)[0])
    best = _squares(points, kmeans(points, len(means), iter=10, rng=case.seed("k-means"))[0])
    source = "where SciPy's k-means stops from its means"
    verdict = matches("Its sum of squares", [ours, _squares(points, means)], settled, source, 1e-9 * len(points))
    verdict = all_of(verdict, _labels_fit(fit, -((points[:, None] - means) ** 2).sum(axis=2)))
    return verdict.noting(f"It is {(ours + 1e-12) / (best + 1e-12):.4f} times the best of ten starts by SciPy.")


def _log_joint(z: np.ndarray, logit: np.ndarray, log_sd: np.ndarray) -> np.ndarray:
    """Of each point and cluster, from the points' distances in sds, shaped (point, cluster, feature)."""
    return np.asarray(log_softmax(logit) - (0.5 * z**2 + log_sd + 0.5 * np.log(2 * np.pi)).sum(axis=2))


def _log_likelihood(
    points: np.ndarray, logit: np.ndarray, mean: np.ndarray, log_sd: np.ndarray
) -> tuple[float, np.ndarray]:
    """Of a mixture of axis-aligned Gaussians, with its gradient in the three arrays, end to end."""
    z = (points[:, None] - mean) * np.exp(-log_sd)
    joint = _log_joint(z, logit, log_sd)
    total = logsumexp(joint, axis=1, keepdims=True)
    share = np.exp(joint - total)
    slopes = [
        (share - softmax(logit)).sum(axis=0),
        np.einsum("nk,nkf->kf", share, z) * np.exp(-log_sd),
        np.einsum("nk,nkf->kf", share, z**2 - 1),
    ]
    return float(total.sum()), np.concatenate(slopes, axis=None)


def soft_optimum(version: int) -> Promise:
    """It is at a peak of the likelihood over all that its version may learn, and has learned nothing else."""

    def judge(fit: Fit, case: Case) -> Verdict:
        problem: Clusters = case.problem
        weight, mean, sd = (fit.estimate.values[n][0, 0] for n in ("weight", "mean", "sd"))
        (components, features), count = mean.shape, np.maximum(weight * len(problem.points), 1.0)
        ours = np.concatenate([np.log(weight), mean, np.log(sd)], axis=None)
        ends = [components, components + mean.size]
        free = np.diag(np.concatenate([count**-0.5, sd / count[:, None] ** 0.5, count.repeat(features) ** -0.5], None))
        weights, means, sds = np.split(free, ends, axis=1)
        radii = sds.reshape(-1, components, features).sum(axis=2)
        free = np.hstack({1: [means], 2: [weights, means, radii], 3: [weights, means, sds]}[version])
        fixed = np.concatenate([np.full(components, -np.log(components)), np.zeros(2 * mean.size)])
        fixed[ends[1] :] = -0.5 * np.log(problem.stiffness)

        def log_likelihood(position: np.ndarray) -> tuple[float, np.ndarray]:
            logit, centre, log_sd = np.split(position, ends)
            return _log_likelihood(problem.points, logit, centre.reshape(mean.shape), log_sd.reshape(mean.shape))

        def restricted(learned: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = log_likelihood(fixed + free @ learned)
            return value, gradient @ free

        start = np.linalg.lstsq(free, ours - fixed)[0]
        claims = [fit.estimate.details["objective"][-1], log_likelihood(ours)[0]]
        return all_of(
            at_a_peak("Its log likelihood", restricted, start, np.eye(start.size), claims, fit.seed),
            _labels_fit(fit, _log_joint((problem.points[:, None] - mean) / sd, np.log(weight), np.log(sd))),
        )

    return Promise("optimum", judge)


def judge_spectral(fit: Fit, case: Case) -> Verdict:
    """The same relaxed cut, from SciPy's Laplacian and the generalised eigenproblem L v = λ D v."""
    from scipy.sparse.csgraph import laplacian
    from scipy.spatial import KDTree, distance

    problem: Clusters = case.problem
    details, components = fit.estimate.details, problem.components
    points, labels, ours = details["embedded"], details["labels"], details["eigenvalues"]
    reach = KDTree(points).query(points, [min(problem.neighbours + 1, len(points))])[0].clip(1e-5)
    affinity = np.exp(-np.minimum(distance.cdist(points, points, "sqeuclidean") / (reach * reach.T), 100))
    np.fill_diagonal(affinity, 0.0)
    matrix, degrees = laplacian(affinity, return_diag=True)
    values, vectors = eigh(matrix, np.diag(degrees), subset_by_index=(0, ours.size - 1))
    spectrum = reproduces("Its eigenvalues", 1 - ours, values, "those of SciPy's graph Laplacian", 1e-5)
    if spectrum and ours.size > components and values[-1] - values[-2] < 1e-9:
        reason = "The graph falls into more pieces than there are components, so which of them to join is arbitrary."
        return Verdict("inconclusive", reason, advice="Ask for more components, or more neighbours.")
    directions = vectors[:, :components] / np.linalg.norm(vectors[:, :components], axis=1, keepdims=True)
    centres = np.array([directions[labels == label].mean(axis=0) for label in np.unique(labels)])
    moved = int(np.sum(np.unique(labels)[vq(directions, centres)[0]] != labels))
    finding = f"A step of k-means in SciPy's embedding must move no point, and moves {moved}."
    apart, nearest = KDTree(points).query(problem.points, 2)
    clear = np.diff(apart**2)[:, 0] > 1e-12 * (problem.points**2).sum(axis=1)  # a tie may go either way
    pairs = np.unique([labels[nearest[clear, 0]], fit.estimate.values["cluster"][0, 0, clear]], axis=1)
    joined = all(np.unique(each).size == each.size for each in pairs)
    joining = f"Each row must share the cluster of its nearest embedded point, and {'all' if joined else 'not all'} do."
    return all_of(spectrum, holds(moved == 0, finding), holds(joined, joining))


def accuracy(fit: Fit) -> float:
    """For a made-up set, whose first half is one true group: the share placed rightly, under the better labelling."""
    cluster = fit.values["cluster"][0, 0]
    share = float(np.mean(cluster == (np.arange(cluster.size) >= cluster.size // 2)))
    return max(share, 1 - share)


def judge_recovers(fit: Fit, case: Case) -> Verdict:
    share = accuracy(fit)
    return holds(
        share >= RECOVERED, f"It puts {share:.0%} of points in their true group, and must reach {RECOVERED:.0%}."
    )


def misses(own: Promise) -> Promise:
    """It misses the true groups though it keeps its `own` promise. Any broken method would miss them too."""

    def judge(fit: Fit, case: Case) -> Verdict:
        share = accuracy(fit)
        finding = f"It puts {share:.0%} of points in their true group, and promises under {MISSED:.0%}."
        missed = holds(share < MISSED, finding)
        kept = own.judge(fit, case) if missed and own.judge else None
        return missed if kept is None else all_of(missed, kept)

    return Promise("cautionary", judge)


def judge_collapses(fit: Fit, case: Case) -> Verdict:
    """A cluster that holds one point alone has a variance of zero at the next update, and an infinite likelihood."""
    responsibility = fit.estimate.details["responsibility"]
    shares = responsibility / responsibility.sum(axis=0)
    rest = float(np.sort(shares, axis=0)[:-1].sum(axis=0).min())
    finding = f"It promises a collapse onto one point, and all other points have a share of {rest:.1g} in that cluster."
    return holds(rest < 1e-9, finding)


def _covariances(prior: MixturePrior) -> tuple[np.ndarray, np.ndarray]:
    """A grid of 2 × 2 covariances, even in each log sd and in atanh(correlation), and the log prior mass of each.

    The widths are integrated out in closed form (Huang and Wand, 2013), with an incomplete gamma for the floor.
    """
    log_sd, slant = np.arange(-6.0, 2.6, 0.3), np.arange(-2.8, 2.9, 0.35)
    first, second, slant = (each.ravel() for each in np.meshgrid(log_sd, log_sd, slant))
    sd, correlation = prior.sd_scale * np.exp(np.column_stack([first, second])), np.tanh(slant)
    cov = sd[:, :, None] * sd[:, None] * np.where(np.eye(2), 1.0, correlation[:, None, None])
    shape, unexplained = (prior.degrees + 1) / 2, 1 - correlation**2
    rate = (prior.sd_degrees / (sd**2 * unexplained[:, None]) + prior.sd_scale**-2) / 2
    widths = np.log(gammaincc(shape, rate * prior.floor**2).clip(1e-300)) - shape * np.log(rate)
    jacobian = 3 * np.log(sd).sum(axis=1) + np.log(unexplained)
    return cov, log_softmax(widths.sum(axis=1) - (shape + 1) * np.linalg.slogdet(cov)[1] + jacobian)


def enumerated_mixture(problem: Clusters) -> np.ndarray:
    """The posterior mean and variance of Σ log det cov, and of Σ log weight, summed over every assignment.

    It is for two components in two dimensions. For each subset of the points, a component's mean is integrated out in
    closed form, and its covariance on a grid.
    """
    prior, x = problem.constants, problem.points - problem.constants.mean_centre
    (cov, log_prior), member = _covariances(prior), np.array(list(itertools.product((0.0, 1.0), repeat=len(x))))
    precision, log_det, count = np.linalg.inv(cov), np.linalg.slogdet(cov)[1], member.sum(axis=1)
    total, squares = member @ x, np.einsum("sn,na,nb->sab", member, x, x)
    statistics = np.hstack([squares, total[:, :, None] * total[:, None]]).reshape(-1, 8)
    evidence, volume, square = np.empty((3, len(member)))
    for n in range(len(x) + 1):
        mean_precision = n * precision + np.diag(prior.mean_sd**-2)
        slopes = np.hstack([-precision, precision @ np.linalg.solve(mean_precision, precision)]).reshape(-1, 8)
        terms = statistics[count == n] @ (slopes.T / 2)
        terms += log_prior - (n * log_det + np.linalg.slogdet(mean_precision)[1]) / 2
        largest = terms.max(axis=1)
        mass = np.exp(terms - largest[:, None], dtype=np.float32)
        evidence[count == n] = largest + np.log(mass.sum(axis=1))
        volume[count == n] = mass @ log_det.astype(np.float32) / mass.sum(axis=1)
        square[count == n] = mass @ (log_det**2).astype(np.float32) / mass.sum(axis=1)
    concentration = count + prior.concentration
    whole = len(x) + 2 * prior.concentration
    evidence += gammaln(concentration)
    means = np.array([volume, digamma(concentration) - digamma(whole)])
    variances = np.array([square - volume**2, polygamma(1, concentration) - 2 * polygamma(1, whole)])
    evidence, means, variances = (
        each + each[..., ::-1] for each in (evidence, means, variances)
    )  # with its complement
    mean = means @ softmax(evidence)
    return np.column_stack([mean, (variances + (means - mean[:, None]) ** 2) @ softmax(evidence)])


def label_free(values: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {
        "Σ log det cov": np.linalg.slogdet(values["cov"])[1].sum(axis=2),
        "Σ log weight": np.log(values["weight"]).sum(axis=2),
    }


def judge_bayesian(fit: Fit, case: Case) -> Verdict:
    if (verdict := unhealthy(fit, case.tolerance)) is not None:
        return verdict
    pairs = zip(label_free(fit.estimate.values).items(), enumerated_mixture(case.problem), strict=True)
    rows = [moment_gaps(name, draws, mean, variance, 1.0) for (name, draws), (mean, variance) in pairs]
    hint = "Check each conditional against the prior's constants."
    return within_error(rows, "the sum over every assignment", case.tolerance, hint)
