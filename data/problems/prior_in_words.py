"""A regression's prior, in words and in the user's units."""

from collections.abc import Iterator

import numpy as np

from bayes_gallery.data.formulas.priors import Positive, in_words
from bayes_gallery.data.formulas.user_priors import PriorChoice
from bayes_gallery.data.problems.regression import Regression

MOST_TERMS = 12


def _of_terms(problem: Regression, choice: PriorChoice) -> Iterator[str]:
    precision, to_coef, terms = problem.prior_precision, problem.to_coef, problem.terms
    proper, pools = precision > 0, problem.pools
    mean = problem.coef_shift + to_coef @ problem.prior_mean
    sd = np.sqrt(to_coef[:, proper] ** 2 @ (1 / precision[proper]))
    mean[np.abs(mean) < 1e-9 * sd] = 0.0
    if problem.to_cuts is not None:
        terms[0], mean[0] = "the middle cutpoint", -mean[0]
    degrees = np.full(len(terms), np.inf)
    degrees[: sum(pool.size for pool in pools)] = [pool.degrees for pool in pools for _ in range(pool.size)]
    mostly = (to_coef**2 / np.where(proper, precision, np.inf)).argmax(axis=1)
    shown = [j for j in range(len(terms)) if j < MOST_TERMS or j in sorted(choice.terms)[:MOST_TERMS]]
    for j in shown:
        is_flat = choice.flat and j not in choice.terms
        yield f"{terms[j]} flat" if is_flat else f"{terms[j]} ~ {in_words(degrees[mostly[j]], mean[j], sd[j])}"
    if len(shown) < len(terms):
        yield f"and so on for {len(terms) - len(shown)} more terms"
    if any(pool.size > 1 and np.isfinite(pool.degrees) for pool in pools):
        yield "these are the margins of one joint prior, whose terms are correlated and share a scale"
    elif not choice.flat and len(terms) > len(choice.terms) + 1:
        yield "these are the margins of one joint prior, whose terms are correlated"


def _of_positive(name: str, positive: Positive, unit: float = 1.0) -> str:
    prior, in_logs, floor = positive
    if in_logs:
        return f"log({name}{f' − {floor:g}' * bool(floor)}) ~ {in_words(*prior)}"
    return f"{name} ~ {in_words(*prior.over(1 / unit))} above 0"


def _of_groups(problem: Regression) -> Iterator[str]:
    for grouping in problem.groupings:
        place = " at the slopes' mean" * bool(grouping.to_effect[0, 1:].any())
        for j, (label, prior) in enumerate(zip(grouping.labels, grouping.sd_priors, strict=True)):
            yield _of_positive(f"sd[{label}]{place * (j == 0)}", Positive(prior), grouping.to_effect[j, j])
        if grouping.pairs:
            yield "their correlations ~ LKJ(1)"


def describe_prior(problem: Regression, choice: PriorChoice) -> str:
    parts = [*_of_terms(problem, choice), *_of_groups(problem)]
    for name, positive in problem.own.items():
        shown = "each gap between cutpoints" if name == "gap" else name
        parts.append(_of_positive(shown, positive, problem.outcome_scale if name == "sigma" else 1.0))
    if problem.noise_shape:
        parts.append(
            f"1/sigma² ~ Gamma({problem.noise_shape:g}, rate {problem.noise_rate * problem.outcome_scale**2:.3g})"
        )
    elif problem.family.is_gaussian and not problem.own:
        parts.append("p(sigma) ∝ 1/sigma")
    return "; ".join(parts) + "."
