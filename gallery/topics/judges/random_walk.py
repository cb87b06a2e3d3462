"""The judges of `random-walk`, against closed forms."""

import numpy as np

from bayes_gallery.agreement.averages import moment_gaps, within_error
from bayes_gallery.agreement.case import Case
from bayes_gallery.agreement.promises import reproduces
from bayes_gallery.agreement.verdict import Verdict
from bayes_gallery.data.problems.toy_densities import Line
from bayes_gallery.inference import random_walk
from bayes_gallery.study import Fit
from bayes_gallery.topics.shared import toy_answers
from bayes_gallery.topics.shared.samplers import estimated


def exact_values(problem: Line) -> dict[str, float]:
    return {
        **toy_answers.journey_means(problem),
        "second_eigenvalue": toy_answers.walk_eigenvalues(problem)[1],
        **{f"distance_after_{time}": toy_answers.walk_distance(problem, time) for time in random_walk.TIMES},
    }


def judge_matrix(fit: Fit, case: Case) -> Verdict:
    found, exact = estimated(fit), exact_values(case.problem)
    ours, theirs = [found[name] for name in exact], np.array(list(exact.values()))
    return reproduces("Its waits, eigenvalue and distances", ours, theirs, "the closed forms", 1e-9 * (1 + theirs))


def judge_timed_walks(fit: Fit, case: Case) -> Verdict:
    means, variances = toy_answers.journey_means(case.problem), toy_answers.journey_variances(case.problem)
    rows = [moment_gaps(name, fit.values[name], means[name], variances[name], 1.0) for name in means]
    hint = "Check the number of states, what happens at the ends, and how steps are counted."
    return within_error(rows, "the closed forms", case.tolerance, hint)
