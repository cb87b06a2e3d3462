"""The judges of `slice`, against MacKay's geometric waits."""

import numpy as np

from bayes_gallery.agreement.averages import within_error
from bayes_gallery.agreement.verdict import Verdict, all_of
from bayes_gallery.drawing import Fit
from bayes_gallery.topics.shared import toy_answers
from bayes_gallery.trial import Trial


def judge_waits(fit: Fit, trial: Trial) -> Verdict:
    """Each wait is geometric. That fixes its mean, and the share of waits that outlast any given number of updates."""
    verdicts = []
    for name, chance in toy_answers.crossing_chances(trial.problem).items():
        lengths, updates = fit.estimate.details[name], np.ceil(np.array([0.25, 1, 2]) / chance)
        longer, journey = (1 - chance) ** updates, name.replace("_", " ")
        ours = np.append(lengths.mean(), (lengths[:, None] > updates).mean(axis=0))
        sd = np.sqrt(np.append((1 - chance) / chance**2, longer * (1 - longer)))
        verdicts.append(
            within_error(
                f"The mean and tails of {lengths.size:,} waits from {journey} (in sds)",
                ours / sd,
                np.append(1 / chance, longer) / sd,
                f"a geometric distribution with mean {1 / chance:.3g}",
                lengths.size**-0.5,
                trial.tolerance,
            )
        )
    return all_of(*verdicts)
