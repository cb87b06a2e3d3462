"""Which group effects are gated and compared, where there are too many for all to be."""

from collections.abc import Sequence

import numpy as np

from bayes_gallery.agreement.comparison import Omission
from bayes_gallery.data.problem import Values
from bayes_gallery.data.problems.regression import Regression
from bayes_gallery.inference.sampling import Estimate
from bayes_gallery.topic import Length

MOST_COMPARED = 100
GATED = 3
BATCHES = 5  # of each chain
MOST_NUMBERS = 10**8


def _with_effects(problem: Regression, values: Values, chosen: np.ndarray) -> Values:
    """In the user's units, with a variable for each of the chosen effects."""
    reported = problem.in_user_units({name: array for name, array in values.items() if name != "effect"})
    firsts = np.cumsum([0, *(each.size for each in problem.groupings)])
    for at in chosen:
        grouping = problem.groupings[g := np.searchsorted(firsts, at, "right") - 1]
        term = (at - firsts[g]) % len(grouping.terms)
        together = values["effect"][..., at - term : at - term + len(grouping.terms)]
        reported[f"effect[{problem.coords['group_effect'][at]}]"] = together @ grouping.to_effect[term]
    return reported


def _compared_effects(problem: Regression) -> np.ndarray:
    """All of them if they are few. Otherwise each grouping's share, from its smallest group to its largest."""
    chosen, first = [np.arange(0)], 0
    is_few = sum(each.size for each in problem.groupings) <= MOST_COMPARED
    for grouping in problem.groupings:
        size, by_rows = len(grouping.terms), np.argsort(np.bincount(grouping.group, problem.count), kind="stable")
        count = by_rows.size if is_few else max(MOST_COMPARED // (len(problem.groupings) * size), 2)
        some = np.unique(by_rows[np.linspace(0, by_rows.size - 1, count).round().astype(int)])
        chosen.append((first + size * some[:, None] + np.arange(size)).ravel())
        first += grouping.size
    return np.concatenate(chosen)


def compared(problem: Regression, values: Values) -> Values:
    return _with_effects(problem, values, _compared_effects(problem))


def omissions(problem: Regression, ours: Estimate, theirs: Values) -> Sequence[Omission]:
    others = len(problem.coords.get("group_effect", ())) - _compared_effects(problem).size
    why = "there are too many to compare one by one, so only the log likelihood sees them"
    return [Omission([f"{others:,} of the group effects"], why)] if others else []


def gated(problem: Regression, values: Values) -> Values:
    """Every effect is screened, and ArviZ's gates take the worst few.

    The screen is the share of an effect's variance that lies between batches of the chains. It is large for an effect
    that mixes slowly, drifts, or differs between chains, and NaN for one that is stuck or not finite.
    """
    effect = values.get("effect", np.empty((0, 0, 0)))
    if (length := effect.shape[1] // BATCHES) < 2:
        return _with_effects(problem, values, np.arange(min(GATED, effect.shape[2])))
    batches = effect[:, : BATCHES * length].reshape(len(effect), BATCHES, length, -1)
    means, squares = batches.mean(axis=2), np.einsum("cbde,cbde->e", batches, batches) / batches[..., 0].size
    with np.errstate(all="ignore"):
        share = means.var(axis=(0, 1)) / (squares - means.mean(axis=(0, 1)) ** 2)
    share[~((share > 0) & (share <= 1))] = np.inf
    return _with_effects(problem, values, np.sort(np.argsort(-share)[:GATED]))


def length(problem: Regression) -> Length:
    """What the memory for the effects does not allow to be kept is spent between draws."""
    effects = max(len(problem.coords.get("group_effect", ())), 1)
    draws = (2_000 if problem.work <= 1e5 else 500) * (2 if problem.family.is_gaussian and effects <= 1_000 else 1)
    return Length(draws, thin=1, most_draws=max(MOST_NUMBERS // (4 * effects), 250))
