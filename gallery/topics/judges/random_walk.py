"""The judges of `random-walk`, against closed forms."""

import numpy as np

from bayes_gallery.agreement.averages import within_error
from bayes_gallery.agreement.verdict import Verdict, matches
from bayes_gallery.data.toy_densities import Line
from bayes_gallery.drawing import Fit
from bayes_gallery.inference import random_walk
from bayes_gallery.topics.shared import toy_answers
from bayes_gallery.topics.shared.samplers import estimated
from bayes_gallery.trial import Trial


def exact_values(problem: Line) -> dict[str, float]:
    return {
        **toy_answers.journey_means(problem),
        "second_eigenvalue": toy_answers.walk_eigenvalues(problem)[1],
        **{f"distance_after_{time}": toy_answers.walk_distance(problem, time) for time in random_walk.TIMES},
    }


def judge_matrix(fit: Fit, trial: Trial) -> Verdict:
    found, exact = estimated(fit), exact_values(trial.problem)
    ours, theirs = [found[name] for name in exact], np.array(list(exact.values()))
    return matches("Its waits, eigenvalue and distances", ours, theirs, "the closed forms", 1e-9 * (1 + theirs))


def judge_timed_walks(fit: Fit, trial: Trial) -> Verdict:
    exact = toy_answers.journey_means(trial.problem)
    steps, means = np.array([fit.pooled(name) for name in exact]), np.array(list(exact.values()))
    sd = steps.std(axis=1)
    error = sd / np.sqrt(steps.shape[1]) if sd.all() else np.inf
    return within_error("Its mean waits", steps.mean(axis=1), means, "the closed forms", error, trial.tolerance * sd)
