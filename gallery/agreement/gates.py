"""Is one set of draws fit to be compared? ArviZ's diagnostics, and checks for the faults that they let through."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
from arviz_stats.base import array_stats

from bayes_gallery.agreement.advice import on_fault
from bayes_gallery.agreement.quantities import Quantities, doubled_ranks, normal_scores
from bayes_gallery.data.wording import plural

if TYPE_CHECKING:
    from bayes_gallery.topic import Topic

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


def _broken(run: Quantities) -> Fault | None:
    draws, side = run.draws, run.side
    if (bad := ~np.isfinite(draws).all(axis=(1, 2))).any():
        name, count = run.names[bad.argmax()], int((~np.isfinite(draws[bad.argmax()])).sum())
        advice = "Look for overflow, for a NaN proposal that was accepted, or for short chains padded with NaN."
        return Fault("broken", f"{name} is NaN or infinite in {plural(count, 'draw')} of {side}.", advice, name)
    if draws.shape[2] < LEAST_DRAWS:
        advice = "Draws must be shaped (chain, draw, ...)."
        return Fault("short", f"{side} has only {plural(draws.shape[2], 'draw')} a chain.", advice)
    still = (draws == draws[..., :1]).all(axis=2)
    if (bad := still.all(axis=1)).any():
        name = run.names[bad.argmax()]
        advice = "Check that it is updated and that proposals are accepted. If it is meant to be fixed, leave it out."
        return Fault("broken", f"{name} never moves in {side}.", advice, name)
    for quantity, chain in np.argwhere(still):
        if np.count_nonzero(np.diff(draws[quantity])) > 10 * draws.shape[1]:  # and so it is not merely a rare event
            message = f"{run.names[quantity]} is stuck in chain {chain} of {side}."
            return Fault("broken", message, "Check that chain's start and its step size.", run.names[quantity])
    for name, chains in zip(run.names, draws, strict=True):
        moves = np.count_nonzero(np.diff(chains), axis=1)
        endings = [chain[chain.size // 2 :].tobytes() for chain in chains[moves > 200]]
        if len(set(endings)) < len(endings):
            message = f"Two chains of {side} hold the same draws of {name}, so they count for less than they seem to."
            return Fault("broken", message, "Give each chain its own random generator.", name)
    return None


def advised(fault: Fault, topic: "Topic | None", side: str) -> Fault:
    return fault._replace(advice=on_fault(fault.kind, fault.advice, topic, side))


def check(run: Quantities, topic: "Topic | None" = None) -> Health:
    """The `topic` that the draws came from, if any, decides only what advice its user is given."""
    if fault := _broken(run):
        unknown = np.full(len(run.names), np.nan)
        return Health([advised(fault, topic, run.side)], unknown, unknown, unknown)
    rhat, bulk, tail = diagnostics(run.draws)
    faults, ess = [], np.minimum(bulk, tail)
    if not (rhat <= MOST_RHAT).all():  # written so that NaN fails
        name = run.names[int(np.nan_to_num(rhat, nan=np.inf).argmax())]
        message = f"The chains of {run.side} have not mixed: R-hat is {rhat.max():.3f} for {name} (limit {MOST_RHAT})."
        advice = "If longer runs do not help, the chains may have found different modes, or switched labels."
        faults.append(Fault("unmixed", message, advice, name))
    if not (ess >= LEAST_ESS).all():
        name = run.names[int(ess.argmin())]
        message = (
            f"{run.side} has {ess.min():.0f} effective draws of {name}, and needs {LEAST_ESS} to be judged at all."
        )
        faults.append(Fault("short", message, "", name))
    if run.draws.shape[1] < 2:
        message = f"{run.side} has one chain, which cannot show that it found the whole posterior."
        faults.append(Fault("one chain", message, "Run at least two chains, from different starts."))
    if run.divergences:
        message = (
            f"{run.side} had {plural(run.divergences, 'divergent transition')}, so part of the posterior may be"
            " unexplored."
        )
        advice = "Reparameterise the model (for a hierarchy, non-centre it), or raise the target acceptance rate."
        faults.append(Fault("divergent", message, advice))
    return Health([advised(fault, topic, run.side) for fault in faults], rhat, bulk, tail)
