"""The judges of `slice`, against MacKay's geometric waits."""

import numpy as np

from bayes_gallery.agreement.averages import Average, gaps, within_error
from bayes_gallery.agreement.case import Case
from bayes_gallery.agreement.verdict import Verdict
from bayes_gallery.study import Fit
from bayes_gallery.topics.shared import toy_answers


def judge_waits(fit: Fit, case: Case) -> Verdict:
    """Each wait is geometric. That fixes its mean, and the share of waits that outlast any given number of updates."""
    rows = []
    for name, chance in toy_answers.crossing_chances(case.problem).items():
        lengths, updates = fit.estimate.details["waits"][name], np.ceil(np.array([0.25, 1, 2]) / chance)
        longer, journey = (1 - chance) ** updates, name.replace("_", " ")
        ours = np.append(lengths.mean(), (lengths[:, None] > updates).mean(axis=0))
        sd = np.sqrt(np.append((1 - chance) / chance**2, longer * (1 - longer)))
        names = [f"the wait from {journey}", *(f"its share over {count:.0f} updates ({journey})" for count in updates)]
        rows.append(gaps(names, Average(ours, sd / np.sqrt(lengths.size)), np.append(1 / chance, longer), sd))
    hint = "Check the slice's level, its stepping out, and that each update is counted once."
    return within_error(rows, "the geometric distributions", case.tolerance, hint)
