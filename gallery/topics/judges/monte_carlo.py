"""The judges of `monte-carlo`, against quadrature."""

from collections import Counter

import numpy as np
from scipy.special import ndtri

from bayes_gallery.agreement.averages import Average, above, clears, gaps, needs_draws, within_error
from bayes_gallery.agreement.case import Case
from bayes_gallery.agreement.verdict import Verdict, all_of, holds
from bayes_gallery.data.problems.toy_densities import TwoHumps
from bayes_gallery.inference import monte_carlo
from bayes_gallery.inference.samplers.importance import MOST_PARETO_K
from bayes_gallery.study import Fit
from bayes_gallery.topics.shared import toy_answers
from bayes_gallery.topics.shared.samplers import estimated


def judge_rejection(fit: Fit, case: Case) -> Verdict | None:
    """The proposals for each draw are geometric with mean c / Z. If that holds, the draws are compared as usual."""
    waits, chance = fit.estimate.stats["n_steps"], toy_answers.tight_acceptance(case.problem)
    sd = np.sqrt(1 - chance) / chance
    row = gaps("the proposals for each draw", Average(waits.mean(), sd / np.sqrt(waits.size)), 1 / chance, sd)
    verdict = within_error([row], "c / Z", case.tolerance, "Check the envelope, and the density under it.")
    return None if verdict else verdict


def judge_discrete(fit: Fit, case: Case) -> Verdict:
    """Each point's count is binomial. Its gap is the normal score of its exact tail, over √N.

    That is the gap in sds for a common point, and unlike χ² it holds for the points that are almost never drawn.
    """
    from scipy import stats

    points, draws = fit.estimate.details["points"], fit.pooled("point")
    heights = toy_answers.two_humps(case.problem, points)
    exact = stats.binom(draws.size, heights / heights.sum())
    tally = Counter(draws.tolist())
    counts = np.array([tally[point] for point in points])
    if stray := draws.size - counts.sum():
        return holds(False, f"{stray:,} of its {draws.size:,} draws are not among the {points.size} points.")
    score = ndtri(exact.cdf(counts).clip(1e-300, 0.5)) - ndtri(exact.sf(counts - 1).clip(1e-300, 0.5))
    rows = gaps([f"the count at {point:.3g}" for point in points], Average(score, 1.0), 0.0, np.sqrt(draws.size))
    hint = "Check the weights, and how a uniform number is turned into a point."
    return within_error([rows], "the exact probabilities", case.tolerance, hint)


def judge_importance(fit: Fit, case: Case) -> Verdict:
    """The errors come from quadrature too, since a failing importance sampler understates its own."""
    problem: TwoHumps = case.problem
    found, exact = estimated(fit), toy_answers.moments(problem)
    if np.isnan(found["pareto_k"]):
        return needs_draws(f"{found['proposals']:,} weights are too few to have a Pareto k.")
    if found["pareto_k"] > MOST_PARETO_K:
        reason = f"Pareto k is {found['pareto_k']:.2f}, above {MOST_PARETO_K}, so the weights cannot be trusted."
        return Verdict("inconclusive", reason, advice="Raise width, for a wider proposal.", resolution=np.inf)
    width = problem.width or monte_carlo.WIDTH
    errors = np.array([*toy_answers.importance_errors(problem, width)]) / np.sqrt(found["proposals"])
    unit = np.array([exact.normaliser, np.sqrt(exact.variance), exact.variance])
    rows = gaps(exact._fields, Average([found[name] for name in exact._fields], errors), exact, unit)
    hint = "Check the weights: the target's density over the proposal's, with the proposal's normalising constant."
    return within_error([rows], "quadrature", case.tolerance, hint)


def _failure(found: dict[str, float], symptom: bool, finding: str, least: int) -> Verdict:
    """The promise that an importance sampler fails, and that Pareto k notices.

    k has an error of about (1 + k) / √(3 √N). Below the `least` N it is biased too, because the tail is yet to appear.
    """
    count, k = found["proposals"], found["pareto_k"]
    if count < least:
        return needs_draws(f"{count:,} weights are too few to fix their Pareto k.", least / count)
    margin = above("Pareto k", Average(k, (1 + max(k, 0.0)) / np.sqrt(3 * np.sqrt(count))), MOST_PARETO_K)
    warning = f"Pareto k is {k:.2f}; it was promised to give warning by passing {MOST_PARETO_K}."
    return all_of(clears([margin], warning), holds(symptom, finding))


def judge_narrow(fit: Fit, case: Case) -> Verdict:
    """Any one estimate may be anywhere, even near the truth. What is certain is that few of the draws count."""
    found, exact = estimated(fit), toy_answers.moments(case.problem)
    share = found["effective_draws"] / found["proposals"]
    finding = (
        f"It puts Z at {found['normaliser']:.2f} and the variance at {found['variance']:.2f}, where quadrature gives"
        f" {exact.normaliser:.2f} and {exact.variance:.2f}. Its effective draws are {share:.2%} of all; under 10% was"
        " promised."
    )
    return _failure(found, share < 0.1, finding, least=200_000)


def judge_many_dimensions(fit: Fit, case: Case) -> Verdict:
    found = estimated(fit)
    finding = (
        f"Of {found['proposals']:,} draws, {found['effective_draws']:.1f} are effective; under 1% was promised. It puts"
        f" Z at {found['normaliser']:.2g}, where the truth is 1."
    )
    return _failure(found, found["effective_draws"] < 0.01 * found["proposals"], finding, least=10_000)
