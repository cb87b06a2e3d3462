"""Did some steps leave exact draws exact? Each start is paired with its own end, so no mixing is needed.

If the step is right, every function of the position has the same mean before and after. The pairing takes away most
of the noise where the step is slow, which is just where a comparison with fresh draws would see nothing.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from bayes_gallery.agreement import reasons
from bayes_gallery.agreement.decision import TOLERANCE, decide
from bayes_gallery.agreement.gaps import ASPECTS, kinds_of_pairs, marginal_functions, with_shares
from bayes_gallery.agreement.gates import LEAST_ESS
from bayes_gallery.agreement.quantities import doubled_ranks, normal_scores
from bayes_gallery.agreement.verdict import Verdict
from bayes_gallery.data.wording import listing, plural

BATCHES = 512
LEAST_MOVED = 30  # starts in which a coordinate must have changed
ROUNDING = 2e-7  # a change that single precision makes is no move
MOST_GROWTH = 4.0


def scores_of(pairs: np.ndarray) -> np.ndarray:
    """Normal scores of one quantity shaped (before or after, ...), ranked together."""
    scores = normal_scores(doubled_ranks(pairs))
    return np.asarray((scores - scores.mean()) / (scores.std() or 1.0))


def renewal(scores: np.ndarray) -> np.ndarray:
    """1 − |the correlation of each quantity's ends with its starts|, from scores shaped (quantity, 2, start)."""
    change = np.mean((scores[:, 1] - scores[:, 0]) ** 2, axis=1) / 2
    return np.asarray(np.minimum(change, 2 - change))


def _changes(total: np.ndarray, square: np.ndarray, count: int, **labels: object) -> pd.DataFrame:
    """From the sum of the batches' changes, and of their squares. Those are about zero, as a right step has it."""
    table = pd.DataFrame(labels | {"gap": total.ravel() / count, "error": np.sqrt(square.ravel()) / count})
    return table[table["error"] > 1e-12]


def _gaps(names: list[str], pairs: np.ndarray, paired: int, edges: np.ndarray) -> Iterator[pd.DataFrame]:
    """The first `paired` quantities are also tested two at a time, as in `gaps.py`."""
    count, kept = pairs.shape[2], np.empty((2, paired, *pairs.shape[1:]))
    kinds = ["moments"] * 2 + ["shapes"] * (len(ASPECTS) - 3)
    for at, (name, pair) in enumerate(zip(names, pairs, strict=True)):
        functions = np.stack(marginal_functions(doubled_ranks(pair), scores_of(pair)))
        sums = np.add.reduceat(functions[:, 1] - functions[:, 0], edges[:-1], axis=1)
        yield _changes(sums.sum(axis=1), (sums**2).sum(axis=1), count, quantity=name, aspect=ASPECTS[:-1], kind=kinds)
        if at < paired:
            kept[:, at] = functions[0], functions[2] - functions[2].mean()
    total, square = np.zeros((2, 2 * paired, 2 * paired))
    for batch in np.split(kept.reshape(2 * paired, 2, count), edges[1:-1], axis=2):
        before, after = np.ascontiguousarray(batch.swapaxes(0, 1))
        total += (change := after @ after.T - before @ before.T)
        square += change**2
    for labels, rows, columns in kinds_of_pairs(names[:paired]):
        yield _changes(total[rows, columns], square[rows, columns], count, **labels)


def judge(names: list[str], pairs: np.ndarray, dimension: int, walkers: int, steps: int) -> Verdict:
    """`pairs` is shaped (quantity, before or after, start), with the coordinates first and then the log density.

    Each run of so many `walkers` moved together, and so stays in one batch.
    """
    count, runs = pairs.shape[2], pairs.shape[2] // walkers
    edges = walkers * np.unique(np.linspace(0, runs, BATCHES + 1).astype(int))
    gaps = pd.concat(_gaps(names, pairs, dimension, edges), ignore_index=True)
    if len(gaps):
        gaps = decide(with_shares(gaps).assign(degrees=edges.size - 2), TOLERANCE)
    if len(gaps) and (gaps["status"] == "disagree").any():
        sides = f"The distribution after {plural(steps, 'step')}", "the target"
        advice = "Check the acceptance rule and its Hastings term, and that the way back is as likely as the way there."
        verdict = reasons.disagreement(gaps.assign(bound=np.inf), sides, TOLERANCE, False)
        return replace(verdict, advice=advice, tolerance=TOLERANCE)
    values = np.sort(pairs[:dimension].reshape(dimension, 2, runs, walkers))  # walkers that swap places have not moved
    moved = np.sum(~np.isclose(values[:, 0], values[:, 1], rtol=ROUNDING, atol=0), axis=(1, 2))
    effective = count * renewal(np.array([scores_of(pair) for pair in pairs[: dimension + 1]])) / 2
    if (shortage := max(LEAST_MOVED / max(moved.min(), 0.1), LEAST_ESS / max(effective.max(), 0.1))) > 1:
        reason = (
            f"{names[moved.argmin()]} moved in {moved.min()} of {count:,} starts"
            if moved.min() < LEAST_MOVED
            else f"The moves from {count:,} starts are worth only {plural(int(effective.max()), 'independent draw')}"
        )
        return Verdict(
            "inconclusive",
            f"{reason}, which is too little to test the step.",
            advice="Check that it updates every coordinate, and that its proposals suit this target's scale.",
            growth=(min(1.5 * shortage, MOST_GROWTH), 1.0) if shortage < MOST_GROWTH else None,
            resolution=np.inf,
        )
    if not (gaps["status"] == "agree").all():
        return replace(reasons.undecided(gaps, TOLERANCE, False), growth=(2.0, 1.0), tolerance=TOLERANCE)
    verdict = replace(reasons.agreement(gaps, TOLERANCE, False), tolerance=TOLERANCE)
    opening = f"{count:,} exact draws are still exact after {plural(steps, 'step')}."
    verdict = replace(verdict, reason=f"{opening} {verdict.reason}")
    if still := [name for name, each in zip(names[:dimension], effective, strict=False) if each < LEAST_ESS]:
        reason = f"{verdict.reason} But it moves {listing(still)} so little that a fault there might not show."
        return replace(verdict, reason=reason, unchecked=tuple(still))
    return verdict
