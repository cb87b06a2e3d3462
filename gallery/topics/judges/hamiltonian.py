"""The judges of `hamiltonian`, for the two failures that it shows on purpose."""

from bayes_gallery.agreement.averages import above, average, below, clears
from bayes_gallery.agreement.case import Case
from bayes_gallery.agreement.verdict import Verdict
from bayes_gallery.data.problems.toy_densities import Ridge
from bayes_gallery.inference.hamiltonian import LEAPFROG_STEPS, STABLE_STEP, STEP
from bayes_gallery.study import Fit
from bayes_gallery.topics.shared import toy_answers
from bayes_gallery.topics.shared.samplers import estimated

UNSTABLE_STEP = 1.05 * STABLE_STEP


def judge_resonant(fit: Fit, case: Case) -> Verdict:
    found, updates = estimated(fit), fit.estimate.details
    return clears(
        [
            above("the acceptance rate", average(updates["acceptance"], 1.0), 0.95),
            below("the move across", average(updates["moves"] ** 2, 0.1**2), 0.1**2),
        ],
        f"Each trajectory makes {toy_answers.leapfrog_orbits(STEP, LEAPFROG_STEPS):.3f} oscillations across the ridge."
        f" It accepts {found['acceptance_rate']:.1%} of them, yet moves across by only {found['move_across']:.3f}"
        " widths at a time, where independent draws move √2. Over 95% and under 0.1 were promised.",
    )


def judge_unstable(fit: Fit, case: Case) -> Verdict:
    problem: Ridge = case.problem
    found, updates = estimated(fit), fit.estimate.details
    return clears(
        [
            below("the acceptance rate", average(updates["acceptance"], 1.0), 0.01),
            above("the share that diverge", average(updates["diverged"], 1.0), 0.9),
        ],
        f"With a step of {UNSTABLE_STEP * problem.width:.4f}, where the limit is"
        f" {STABLE_STEP * problem.width:.4f}, {found['divergent_share']:.1%} of trajectories diverge and"
        f" {found['acceptance_rate']:.1%} are accepted. Over 90% and under 1% were promised.",
    )
