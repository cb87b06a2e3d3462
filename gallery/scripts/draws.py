"""Call a script's `sample` or `reference`, check what it returns, and add the variables that follow from that."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from scipy.special import logsumexp

from bayes_gallery.data.problem import Values
from bayes_gallery.data.wording import listing
from bayes_gallery.inference.sampling import Estimate, Sampling
from bayes_gallery.scripts.model import Script
from bayes_gallery.scripts.problem import ScriptProblem

STATISTICS = ("diverging", "log_weight")


def draws_of(script: Script, function: str, problem: ScriptProblem, sampling: Sampling) -> Estimate:
    """Each call makes one chain. They run in turn, because a script need not be safe on threads.

    Whatever is neither a variable of the model nor one of STATISTICS is kept as a detail.
    """
    thin = sampling.thin or 1
    count, tune = sampling.draws * thin, sampling.tune_or(1_000)
    chains = [_chain(script, function, problem, rng, count, tune) for rng in sampling.rngs]
    if any(set(chain) != set(chains[0]) for chain in chains):
        raise script.error(f"{function} must return the same names for every chain")
    names = [name for name in chains[0] if name in (*script.shapes, *STATISTICS)]
    returned = {name: np.stack([chain.pop(name)[::thin] for chain in chains]) for name in names}
    stats = _statistics(script, function, {name: returned.pop(name) for name in names if name not in script.shapes})
    extras = [str(name) for name in chains[0]]

    values, free = returned, [each.name for each in script.original.model.free_RVs]
    if returned and any(name not in returned for name in (*free, *script.wanted)):
        derived, inputs = script.derivation(problem, returned)
        values = derived.complete(returned, script.wanted, inputs)
    if (misnamed := _misnamed(script, chains[0], values, count)) or not script.compared(problem, values):
        has = f"variables has {listing(script.chosen)}" if script.chosen else f"the model has {listing(script.shapes)}"
        raise script.error(f"{function} returned {listing(misnamed or [*returned, *extras])}, but {has}")
    if absent := [name for name in script.chosen if name not in values]:
        raise script.error(f"variables has {listing(absent)}, which {function} neither returns nor determines")
    added = [name for name in values if name not in returned]
    remark = f"Computed {listing(added)} from what {function} returned." if added else ""
    return Estimate(values, stats, {"unmodelled": extras}, remark)


def _chain(
    script: Script, function: str, problem: ScriptProblem, rng: np.random.Generator, draws: int, tune: int
) -> dict[str, Any]:
    with script.as_bad_input():
        made = script.bound(function, data=problem.copy_of_data(), rng=rng, draws=draws, tune=tune)()
        if not isinstance(made, Mapping):
            raise script.error(f"{function} must return a dict of arrays, not {type(made).__name__}")
        arrays = {name: np.array(made[name], dtype=float) for name in made if name in (*script.shapes, *STATISTICS)}
    for name, array in arrays.items():
        if array.shape != (expected := (draws, *script.shapes.get(name, ()))):
            raise script.error(f"{function} gave {name!r} the shape {array.shape}; one chain of it is {expected}")
    return dict(made) | arrays


def _statistics(script: Script, function: str, given: Values) -> Values:
    """The weights of each chain are normalised apart, because each call may have dropped a constant of its own."""
    stats = {"diverging": given["diverging"] > 0} if "diverging" in given else {}
    if (log_weight := given.get("log_weight")) is not None:
        if not np.isfinite(log_weight.max(axis=1)).all():
            raise script.error(f"{function} gave a log_weight of NaN or +inf, or a chain in which every weight is zero")
        stats["log_weight"] = log_weight - logsumexp(log_weight, axis=1, keepdims=True)
    return stats


def _misnamed(script: Script, extras: Mapping[str, Any], known: Collection[str], draws: int) -> list[str]:
    """The extras that have the shape of a free variable which is needed and was not returned."""
    lacking = [each.name for each in script.original.model.free_RVs if each.name not in known and not script.chosen]
    lacking = [name for name in lacking if name not in script.original.inert_missing_values]
    shapes = [(draws, *script.shapes[name]) for name in lacking]
    return [name for name, extra in extras.items() if getattr(extra, "shape", None) in shapes]
