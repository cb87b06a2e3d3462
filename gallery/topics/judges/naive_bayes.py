"""The judges of `naive-bayes`, against SciPy's Dirichlet."""

import numpy as np

from bayes_gallery.agreement.case import Case
from bayes_gallery.agreement.promises import reproduces
from bayes_gallery.agreement.verdict import Verdict
from bayes_gallery.data.problems.messages import Messages
from bayes_gallery.study import Fit


def judge_counts(fit: Fit, case: Case) -> Verdict:
    from scipy import stats

    problem: Messages = case.problem
    totals = [problem.counts[problem.label == k].sum(axis=0) for k in range(len(problem.classes))]
    theirs = [np.log(stats.dirichlet.mean(total + problem.smoothing)) for total in totals]
    shares = np.log([np.mean(problem.label == k) for k in range(len(totals))])
    ours = np.append(fit.estimate.details["log_word"], fit.estimate.details["log_share"])
    what = f"Its log probabilities of all {len(problem.words):,} words"
    return reproduces(what, ours, np.append(theirs, shares), "those of the mean of SciPy's Dirichlet", 1e-9)
