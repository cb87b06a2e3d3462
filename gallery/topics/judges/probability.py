"""Independent answers to the small examples of `probability`: by counting, by quadrature, and from SciPy."""

import math
from fractions import Fraction
from typing import Any

import numpy as np

from bayes_gallery.agreement.case import Case
from bayes_gallery.agreement.closed_forms import reference_shape
from bayes_gallery.agreement.promises import reproduces
from bayes_gallery.agreement.verdict import Verdict
from bayes_gallery.data.problems.probability import Barrels, Distribution, Heights, Tally
from bayes_gallery.inference.sampling import Estimate, Sampling
from bayes_gallery.study import Fit

ROUNDING = 1e-12


def count_cases(problem: Barrels) -> tuple[list[Fraction], Fraction]:
    """P(barrel | fruit) and P(fruit), by counting cases that are equally likely.

    Copying a barrel's contents changes no chance. Once all the barrels are the same size, so is every fruit's chance.
    """
    sizes = [int(size) for size in problem.counts.sum(axis=1)]
    common = math.lcm(*sizes)
    cases = [int(count) * (common // size) for count, size in zip(problem.counts[:, problem.fruit], sizes, strict=True)]
    return [Fraction(each, sum(cases)) for each in cases], Fraction(sum(cases), common * len(sizes))


def _table(problem: Distribution) -> Any:
    from scipy import stats

    return stats.rv_discrete(values=(problem.outcomes, problem.probabilities))


def counted_barrels(problem: Barrels, sampling: Sampling) -> Estimate:
    posterior = np.array(count_cases(problem)[0], dtype=float)
    return Estimate({"barrel": sampling.rng.choice(posterior.size, reference_shape(sampling), p=posterior)})


def scipy_outcomes(problem: Distribution, sampling: Sampling) -> Estimate:
    return Estimate({"y": _table(problem).rvs(size=reference_shape(sampling), random_state=sampling.rng)})


def mean_on_a_grid(problem: Heights, sampling: Sampling) -> Estimate:
    """The prior times each height's density, summed along a fine grid and inverted. It assumes no formula."""
    from scipy import stats

    grid = problem.prior_mean + problem.prior_sd * np.linspace(-8, 8, 8_001)
    density = stats.norm(problem.prior_mean, problem.prior_sd).pdf(grid)
    density *= stats.norm(grid, problem.sd).pdf(problem.heights[:, None]).prod(axis=0)
    below = (np.cumsum(density) - density / 2) / density.sum()
    return Estimate({"mean": np.interp(sampling.rng.random(reference_shape(sampling)), below, grid)})


def beta_chance(problem: Tally, sampling: Sampling) -> Estimate:
    return Estimate(
        {"chance": sampling.rng.beta(problem.successes + 1, problem.failures + 1, reference_shape(sampling))}
    )


def judge_rules(fit: Fit, case: Case) -> Verdict:
    posterior, evidence = count_cases(fit.problem)
    ours = np.append(fit.values["chosen"], fit.values["evidence"])
    return reproduces("Its probabilities", ours, [*posterior, evidence], "a count of equally likely cases", ROUNDING)


def judge_expectations(fit: Fit, case: Case) -> Verdict:
    table = _table(fit.problem)
    ours = [fit.values[name].item() for name in ("mean", "variance", "entropy")]
    return reproduces(
        "Its mean, variance and entropy", ours, [table.mean(), table.var(), table.entropy()], "SciPy's", ROUNDING
    )
