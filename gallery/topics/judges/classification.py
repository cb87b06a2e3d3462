"""The judges of `classification`, for the methods that have no PyMC model."""

import numpy as np
from scipy.special import softmax

from bayes_gallery.agreement.case import Case
from bayes_gallery.agreement.promises import reproduces
from bayes_gallery.agreement.verdict import Verdict
from bayes_gallery.data.problems.classes import Labelled
from bayes_gallery.inference.regression import classification
from bayes_gallery.report import model_checks
from bayes_gallery.study import Fit
from bayes_gallery.topics.shared.neighbours import nearby
from bayes_gallery.topics.shared.scoring import probabilities

JUDGED_ROWS = 500


def _matches(fit: Fit, problem: Labelled, rows: np.ndarray, theirs: np.ndarray, source: str) -> Verdict:
    return reproduces("Its probabilities", probabilities(fit.values, problem.features[rows]), theirs, source, 1e-6)


def judge_discriminant(fit: Fit, case: Case) -> Verdict:
    from scipy import stats

    problem: Labelled = case.problem
    points, (count, features) = stats.zscore(problem.features), problem.features.shape
    groups = [points[problem.label == k] for k in range(len(problem.classes))]
    scatters = [len(group) * np.atleast_2d(np.cov(group.T, bias=True)) for group in groups]
    pooled, rows = (sum(scatters) + np.eye(features)) / (count + 1), model_checks.some_rows(count, JUDGED_ROWS)
    joint = []
    for group, scatter in zip(groups, scatters, strict=True):
        cov = pooled if fit.name == "linear-discriminant" else (scatter + features * pooled) / (len(group) + features)
        joint.append(np.log(len(group)) + stats.multivariate_normal(group.mean(axis=0), cov).logpdf(points[rows]))
    return _matches(fit, problem, rows, softmax(joint, axis=0).T, "those of Bayes' rule on SciPy's Gaussians")


def judge_neighbours(fit: Fit, case: Case) -> Verdict:
    problem: Labelled = case.problem
    rows, classes = model_checks.some_rows(problem.label.size, JUDGED_ROWS), len(problem.classes)
    voters = nearby(problem.points, problem.points[rows], fit.values["neighbours"].item())
    votes = np.array([np.bincount(problem.label[near], minlength=classes) for near in voters])
    theirs = (votes + classification.SPARE_VOTE / classes) / (
        votes.sum(axis=1, keepdims=True) + classification.SPARE_VOTE
    )
    return _matches(fit, problem, rows, theirs, "the votes of the rows that SciPy's k-d tree finds")
