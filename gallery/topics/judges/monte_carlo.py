"""The judges of `monte-carlo`, against quadrature."""

from collections import Counter

import numpy as np

from bayes_gallery.agreement.averages import within_error
from bayes_gallery.agreement.verdict import Verdict, holds
from bayes_gallery.data.toy_densities import TwoHumps
from bayes_gallery.drawing import Fit
from bayes_gallery.inference import monte_carlo
from bayes_gallery.inference.samplers.importance import MOST_PARETO_K
from bayes_gallery.topics.shared import toy_answers
from bayes_gallery.topics.shared.samplers import estimated
from bayes_gallery.trial import Trial

FALSE_ALARM = 1e-4


def judge_rejection(fit: Fit, trial: Trial) -> Verdict | None:
    """The proposals for each draw are geometric with mean c / Z. If that holds, the draws are compared as usual."""
    waits, chance = fit.estimate.stats["n_steps"], toy_answers.tight_acceptance(trial.problem)
    error = np.sqrt((1 - chance) / waits.size) / chance
    verdict = within_error("Its proposals for each draw", waits.mean(), 1 / chance, "c / Z", error, 0.1 / chance)
    return verdict if verdict.status == "disagree" else None


def judge_discrete(fit: Fit, trial: Trial) -> Verdict:
    """Each point's count is binomial. Exact tails, unlike χ², hold for the points that are almost never drawn."""
    from scipy import stats

    points, draws = fit.estimate.details["points"], fit.pooled("point")
    heights = toy_answers.two_humps(trial.problem, points)
    exact = stats.binom(draws.size, heights / heights.sum())
    tally, share = Counter(draws.tolist()), FALSE_ALARM / 2 / points.size
    counts = np.array([tally[point] for point in points])
    inside = (exact.ppf(share) <= counts) & (counts <= exact.isf(share))
    if inside.all() and -stats.norm.ppf(share) > trial.tolerance * np.sqrt(draws.size):
        return Verdict("inconclusive", "There are too few draws to judge.", advice="Ask for more draws.")
    return holds(
        inside.all() and counts.sum() == draws.size,
        f"The counts of {inside.sum()} of the {points.size} points, in {draws.size:,} draws, are within the binomial"
        " limits of their exact probabilities. All must be.",
    )


def judge_importance(fit: Fit, trial: Trial) -> Verdict:
    """The errors come from quadrature too, since a failing importance sampler understates its own."""
    problem: TwoHumps = trial.problem
    found, exact = estimated(fit), toy_answers.moments(problem)
    if found["pareto_k"] > MOST_PARETO_K:
        reason = f"Pareto k is {found['pareto_k']:.2f}, above {MOST_PARETO_K}, so the weights cannot be trusted."
        return Verdict("inconclusive", reason, advice="Raise width, for a wider proposal.")
    width = problem.width or monte_carlo.WIDTH
    errors = np.array([*toy_answers.importance_errors(problem, width)]) / np.sqrt(found["proposals"])
    tolerance = trial.tolerance * np.array([exact.normaliser, np.sqrt(exact.variance), exact.variance])
    ours = [found[name] for name in exact._fields]
    return within_error("Its Z, mean and variance", ours, exact, "quadrature", errors, tolerance)


def _failure(found: dict[str, float], symptom: bool, finding: str, least: int) -> Verdict:
    """The promise that an importance sampler fails, and that Pareto k notices.

    k has an error of about (1 + k) / √(3 √N). With the `least` N, the k expected is some 4 errors above the limit.
    """
    if found["proposals"] < least:
        reason = f"{found['proposals']:,} weights are too few to fix their Pareto k."
        return Verdict("inconclusive", reason, advice="Ask for more draws.")
    warning = f"Pareto k is {found['pareto_k']:.2f}; it was promised to give warning by passing {MOST_PARETO_K}."
    return holds(symptom and found["pareto_k"] > MOST_PARETO_K, f"{finding} {warning}")


def judge_narrow(fit: Fit, trial: Trial) -> Verdict:
    """Any one estimate may be anywhere, even near the truth. What is certain is that few of the draws count."""
    found, exact = estimated(fit), toy_answers.moments(trial.problem)
    share = found["effective_draws"] / found["proposals"]
    finding = (
        f"It puts Z at {found['normaliser']:.2f} and the variance at {found['variance']:.2f}, where quadrature gives"
        f" {exact.normaliser:.2f} and {exact.variance:.2f}. Its effective draws are {share:.2%} of all; under 10% was"
        " promised."
    )
    return _failure(found, share < 0.1, finding, least=200_000)


def judge_many_dimensions(fit: Fit, trial: Trial) -> Verdict:
    found = estimated(fit)
    finding = (
        f"Of {found['proposals']:,} draws, {found['effective_draws']:.1f} are effective; under 1% was promised. It puts"
        f" Z at {found['normaliser']:.2g}, where the truth is 1."
    )
    return _failure(found, found["effective_draws"] < 0.01 * found["proposals"], finding, least=10_000)
