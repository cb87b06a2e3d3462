"""Is one set of draws fit to be compared? ArviZ's diagnostics, and checks for the faults that they let through."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from arviz_stats.base import array_stats

from bayes_gallery.agreement.advice import Audience, on_fault
from bayes_gallery.agreement.decision import TOLERANCE
from bayes_gallery.agreement.quantities import Quantities, doubled_ranks, normal_scores
from bayes_gallery.agreement.rounding import constants
from bayes_gallery.data.wording import plural

MOST_RHAT = 1.01
LEAST_ESS = 400
LEAST_DRAWS = 8  # in each chain
AT_ONCE = 2**16  # numbers that are diagnosed together, and so stay in the cache


class Fault(NamedTuple):
    kind: Literal["broken", "unmixed", "short", "one chain", "divergent"]
    """With the last two the Monte Carlo errors still hold, so a gap can be shown; agreement cannot."""
    message: str
    advice: str
    quantity: str | None = None


@dataclass(frozen=True)
class Health:
    faults: list[Fault]
    rhat: np.ndarray
    ess_bulk: np.ndarray
    ess_tail: np.ndarray
    usable: np.ndarray
    """For each quantity, whether its Monte Carlo errors can be trusted."""

    @property
    def ess(self) -> float:
        """The smallest bulk or tail ESS of any quantity."""
        return float(min(self.ess_bulk.min(), self.ess_tail.min()))

    def has(self, *kinds: str) -> bool:
        return any(fault.kind in kinds for fault in self.faults)

    def growth(self, wanted_ess: float = LEAST_ESS) -> float:
        """How many times longer the run should be. R-hat's excess over 1 falls roughly as 1 / length."""
        for_mixing = min((self.rhat.max() - 1) / 0.005, 50.0) if self.has("unmixed") else 1.0
        return float(np.fmax.reduce([1.0, wanted_ess / self.ess, for_mixing]))


def diagnostics(draws: np.ndarray) -> np.ndarray:
    """ArviZ's rank R-hat, bulk ESS and tail ESS, along a new first axis, of draws shaped (quantity, chain, draw).

    The ranks are taken here, once, and handed to ArviZ's estimators: the same numbers in a third of the time.
    """
    if draws.size > AT_ONCE and len(draws) > 1:
        return np.hstack([diagnostics(half) for half in np.array_split(draws, 2)])
    low, median, high = np.quantile(np.sort(draws.reshape(len(draws), -1)), [0.05, 0.5, 0.95], axis=1)[..., None, None]
    scores = np.array([[normal_scores(doubled_ranks(x)) for x in each] for each in (draws, np.abs(draws - median))])
    bulk, *tails = array_stats.ess(np.stack([scores[0], draws <= low, draws <= high]), method="mean")
    if draws.shape[1] == 1:  # its two halves can still be compared
        scores = scores[..., draws.shape[2] % 2 :].reshape(2, len(draws), 2, -1)
    with np.errstate(all="ignore"):
        rhat = np.fmax.reduce(array_stats.rhat(scores, method="split"))  # a folded coin toss is constant, and NaN
    return np.array([rhat, bulk, np.minimum(*tails)])


def monte_carlo_error(draws: np.ndarray) -> float:
    """Of the mean, by ArviZ. That takes a tiny range for a constant, so it is given draws of unit variance."""
    return float(draws.std() * array_stats.mcse(draws / draws.std()))


def never_moves(name: str, side: str) -> Fault:
    advice = "Check that it is updated and that proposals are accepted. If it is meant to be fixed, leave it out."
    return Fault("broken", f"{name} never moves in {side}.", advice, name)


def has_twin_chains(chains: np.ndarray) -> bool:
    moves = np.count_nonzero(np.diff(chains), axis=1)
    endings = [chain[chain.size // 2 :].tobytes() for chain in chains[moves > 200]]
    return len(set(endings)) < len(endings)


def _broken(name: str, chains: np.ndarray, side: str) -> Fault | None:
    if count := int(np.count_nonzero(~np.isfinite(chains))):
        advice = "Look for overflow, for a NaN proposal that was accepted, or for short chains padded with NaN."
        return Fault("broken", f"{name} is NaN or infinite in {plural(count, 'draw')} of {side}.", advice, name)
    still = (chains == chains[:, :1]).all(axis=1)
    if still.all():
        return never_moves(name, side)
    if still.any() and np.mean(chains[~still] == chains[still][0, 0]) < 0.5:  # and so no event is merely rare
        message = f"{name} is stuck in chain {still.argmax()} of {side}."
        return Fault("broken", message, "Check that chain's start and its step size.", name)
    if has_twin_chains(chains):
        message = f"Two chains of {side} hold the same draws of {name}, so they count for less than they seem to."
        return Fault("broken", message, "Give each chain its own random generator.", name)
    return None


def _of_mixing(run: Quantities, rhat: np.ndarray, ess: np.ndarray) -> Iterator[Fault]:
    """Quantities that are broken have NaN for both, and a fault of their own."""
    if (rhat > MOST_RHAT).any():
        name, shown = run.names[np.nanargmax(rhat)], math.ceil(min(np.nanmax(rhat), 1e6) * 1_000) / 1_000
        message = f"The chains of {run.side} have not mixed: R-hat is {shown:.3f} for {name}, above {MOST_RHAT}."
        advice = "If longer runs do not help, the chains may have found different modes, or switched labels."
        yield Fault("unmixed", message, advice, name)
    if (ess < LEAST_ESS).any():
        name, count = run.names[np.nanargmin(ess)], plural(int(np.nanmin(ess)), "effective draw")
        yield Fault("short", f"{run.side} has {count} of {name}, and needs {LEAST_ESS} to be judged at all.", "", name)


def _of_whole_run(run: Quantities) -> Iterator[Fault]:
    if run.draws.shape[1] < 2 and not run.exact:
        message = f"{run.side} has one chain, which cannot show that it found the whole posterior."
        yield Fault("one chain", message, "Run at least two chains, from different starts.")
    if run.divergences:
        count = plural(run.divergences, "divergent transition")
        advice = "Reparameterise the model (for a hierarchy, non-centre it), or raise the target acceptance rate."
        yield Fault("divergent", f"{run.side} had {count}, so part of the posterior may be unexplored.", advice)


def advised(fault: Fault, audience: Audience | None, side: str) -> Fault:
    return fault._replace(advice=on_fault(fault.kind, fault.advice, audience, side))


def check(run: Quantities, audience: Audience | None = None) -> Health:
    """Gate each quantity. A constant is no fault, unless nothing moves.

    The `audience` decides only what advice is given.
    """
    count, chains, draws = run.draws.shape
    rhat, bulk, tail = figures = np.full((3, count), np.nan)
    if draws < LEAST_DRAWS:
        message, advice = (
            f"{run.side} has only {plural(draws, 'draw')} a chain.",
            "Draws are shaped (chain, draw, ...).",
        )
        fault = Fault("broken" if chains > 2 * LEAST_DRAWS else "short", message, advice)  # the axes may be swapped
        return Health([advised(fault, audience, run.side)], rhat, bulk, tail, np.zeros(count, dtype=bool))
    fixed = constants(run, run)[0]
    fixed &= run.exact or not fixed.all()
    broken = [None if fixed[i] else _broken(run.names[i], run.draws[i], run.side) for i in range(count)]
    sound = np.array([fault is None for fault in broken])
    figures[:, sound] = [[1.0], [chains * draws], [chains * draws]]
    if (moving := sound & ~fixed).any() and not run.exact:
        found = diagnostics(run.select(moving).draws)
        figures[:, moving] = np.where(np.isnan(found), [[np.inf], [0.0], [0.0]], found)
    ess = np.minimum(bulk, tail)
    faults = [*[fault for fault in broken if fault][:1], *_of_mixing(run, rhat, ess), *_of_whole_run(run)]
    usable = (rhat <= MOST_RHAT) & (ess >= LEAST_ESS)
    return Health([advised(fault, audience, run.side) for fault in faults], rhat, bulk, tail, usable)


def stray_draws(run: Quantities, other: Quantities, only_wild: bool = False) -> Fault | None:
    """Ranks cannot see a few draws far out, which ruin any mean or sd. They are suspect beside light tails."""
    for name, own, theirs in zip(run.names, run.draws, other.draws, strict=True):
        if np.ptp(own) > 1.5 * np.ptp(theirs):
            low, middle, high = np.quantile(theirs, [0.1, 0.5, 0.9])
            reach, distance = np.abs(theirs - middle).max(), np.abs(own - middle)
            if not reach < 5 * (high - low) or distance.max() < (20 if only_wild else 3) * reach:
                continue
            if distance.max() > 20 * reach or own.std() > (1 + TOLERANCE) * own[distance < 3 * reach].std():
                far = f"{own.flat[distance.argmax()]:.3g}, {distance.max() / reach:.2g} times as far out"
                message = f"{run.side} has a draw of {name} at {far} as any of {other.side}."
                return Fault("broken", message, "Look for warm-up draws left in, or for overflow.", name)
    return None


def far_apart(a: Quantities, b: Quantities) -> str:
    """Of quantities that failed a gate, and so have no errors to judge by: the first whose sides barely overlap."""
    for name, *pair in zip(a.names, a.draws, b.draws, strict=True):
        if all(np.isfinite(draws).all() and np.ptp(draws) > 0 for draws in pair):
            low, middle, high = np.transpose([np.quantile(draws, [0.05, 0.5, 0.95]) for draws in pair])
            if low.max() > high.min():
                centres = f"{middle[0]:.4g} in {a.side} and {middle[1]:.4g} in {b.side}"
                return f"The draws of {name} hardly overlap: its median is {centres}."
    return ""
