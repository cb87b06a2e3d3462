"""Measure how two sets of draws differ, each gap with its Monte Carlo error.

Both sides are ranked together, so units, heavy tails and discreteness do not matter. Each comparison is then the
difference between the two sides' means of one function of the ranks. Its error comes from batch means, which need no
model of the autocorrelation and cost one matrix product for all the pairs of quantities together.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats

from bayes_gallery.agreement.axes import along_axes
from bayes_gallery.agreement.batches import Batches, drift
from bayes_gallery.agreement.quantities import Quantities, doubled_ranks, normal_scores

TAILS = (0.01, 0.05, 0.95, 0.99)
ASPECTS = (
    "location",
    "spread",
    "shape (centre)",
    "shape (skew)",
    "shape (shoulders)",
    *(f"{p:.0%} tail" for p in TAILS),
    "sd",
)
CLIPPED, LEAST_CLIPPED = 0.001, 10  # the share of the values, and their number, that the sd pulls in at each end
MOST_PAIRED = 400  # with more quantities than this, dependence is compared within runs of this many
MOST_JOINT = 5 * MOST_PAIRED  # and the axes are found within runs of this many
SHARES = {"moments": 0.4, "shapes": 0.15, "dependence": 0.25, "bends": 0.1, "axes": 0.1}
"""How the kinds of comparison share the chance of a false alarm, so that the many pairs do not blunt the few means."""
CENTRE_PER_STRETCH = 1.44  # the gap in the centre's shape that goes with a gap of 1 in a Gaussian's spread
PLAIN = 4.0  # Monte Carlo errors
SATURATING = 0.5  # ranks understate a gap beyond this


class Summary(NamedTuple):
    """One side's view of some functions of the draws."""

    mean: np.ndarray
    variance: np.ndarray
    error: np.ndarray
    """The variance of `mean`."""
    factor: np.ndarray
    """What drift multiplies that by."""
    degrees: np.ndarray


def marginal_functions(ranks: np.ndarray, score: np.ndarray) -> list[np.ndarray]:
    """One for each of ASPECTS but the last. For a Gaussian, two give the gap in sds and the log ratio of sds.

    The shapes are Legendre polynomials of the rank, as in Neyman's smooth test. They and the tails have unit variance.
    """
    share = (ranks + 1) / (2 * ranks.size)
    u = 2 * share - 1
    square = u * u
    return [
        score,
        0.5 * score * score,
        5**0.5 * 1.5 * square,
        7**0.5 * (2.5 * square - 1.5) * u,
        3 * (4.375 * square - 3.75) * square,
        *((share < p if p < 0.5 else share > p) * (p * (1 - p)) ** -0.5 for p in TAILS),
    ]


def clipped_squares(pair: tuple[np.ndarray, ...]) -> np.ndarray:
    """Half the squared deviations of the values, over their pooled variance. They show how far out a small mode lies,
    which ranks cannot. The extremes are pulled in, so that the heaviest tails still give an honest error.
    """
    pooled = np.concatenate(pair, axis=None)
    count = max(int(CLIPPED * pooled.size), LEAST_CLIPPED)
    low, high = (np.partition(pooled, place)[place] for place in (count, -count - 1))  # faster than both at once
    scaled = [(side.clip(low, high) - low) / (high - low or 1.0) for side in pair]
    squares = np.concatenate([(side - side.mean()) ** 2 for side in scaled], axis=None)
    return np.asarray(0.5 * squares / (squares.mean() or 1.0))


class Side:
    """One side's draws of some quantities, as functions of the ranks of both sides together."""

    def __init__(self, run: Quantities, batches: Batches) -> None:
        self.batches, count = batches, len(run.names)
        self.paired = np.empty((2 * count, run.draws[0].size))
        self.scores, self.quadratics = np.split(self.paired, 2)
        self.means, self.variance = np.empty((count, len(ASPECTS), batches.count)), np.empty((count, len(ASPECTS)))
        self.least_error = np.zeros((count, len(ASPECTS)))

    def record(self, i: int, functions: np.ndarray) -> None:
        cut = self.batches.cut(functions)
        self.scores[i], self.quadratics[i], self.means[i] = functions[0], functions[2], cut.mean(axis=2)
        self.variance[i] = np.einsum("fbl,fbl->f", cut, cut) / cut[0].size - self.means[i].mean(axis=1) ** 2
        self.least_error[i, 0] = float(array_stats.mcse(functions[0].reshape(self.batches.chains, -1))) ** 2

    def margins(self, independent: float) -> Summary:
        """Shaped (quantity, aspect). A location's error is never less than ArviZ's."""
        error = self.means.var(axis=2, ddof=1) / self.batches.count
        self.factor, self.degrees = drift(self.means[:, :2], self.batches, independent)
        factor = np.fmax(self.factor[:, None], self.least_error / error.clip(1e-300) * (error > 0))
        degrees = np.broadcast_to(self.degrees[:, None], error.shape)
        return Summary(self.means.mean(axis=2), self.variance, error, factor, degrees)

    def pairs(self, correlation: np.ndarray) -> Summary:
        """Every product of two functions, among the normal scores z and then the quadratics, as a matrix.

        Two scores give z_i z_j − ρ (z_i² + z_j²) / 2, whose mean moves as the correlation does. The plain product would
        also move with the spreads, and is far noisier when ρ is large.
        """
        cut, count = self.batches.cut(self.paired), len(correlation)
        total, total_square = np.zeros((2, 2 * count, 2 * count))
        for batch in cut.swapaxes(0, 1):
            product = batch @ batch.T
            square = product.diagonal()[:count]
            product[:count, :count] -= 0.5 * correlation * (square[:, None] + square)
            total += product
            total_square += np.square(product, out=product)
        mean = total / cut[0].size
        error = (total_square / self.batches.length / cut[0].size - mean**2) / (self.batches.count - 1)

        functions = cut.reshape(2 * count, -1)
        square = functions * functions
        second = square @ square.T / square.shape[1]
        three_one = (square[:count] * functions[:count]) @ functions[:count].T / square.shape[1]
        two_two, fourth = second[:count, :count], second.diagonal()[:count].copy()
        two_two += 0.25 * correlation**2 * (fourth[:, None] + fourth + 2 * two_two)
        two_two -= correlation * (three_one + three_one.T)
        factor, degrees = np.tile(self.factor, 2), np.tile(self.degrees, 2)
        return Summary(
            mean, second - mean**2, error, np.maximum.outer(factor, factor), np.minimum.outer(degrees, degrees)
        )


def _contrast(sides: list[Summary], batches: list[Batches]) -> dict[str, np.ndarray]:
    """The gap, and each side's share of its squared error, in units of the larger of 1 and the function's sd.

    A side that by chance saw few of some rare event would claim too small an error, so no side's variance is taken to
    be less than the two sides' together.
    """
    sizes = [part.count * part.length for part in batches]
    pooled = np.average([side.variance for side in sides], axis=0, weights=sizes).clip(0)
    slowness = [
        np.divide(side.error * size, side.variance, out=np.full_like(pooled, np.nan), where=side.variance > 1e-11)
        for side, size in zip(sides, sizes, strict=True)
    ]
    unknown = np.nan_to_num(np.fmax(*slowness), nan=1.0)
    unit = np.maximum(pooled, 1.0)
    first, second = (
        np.where(np.isnan(own), unknown, own).clip(0) * side.factor * np.maximum(side.variance, pooled) / size / unit
        for own, side, size in zip(slowness, sides, sizes, strict=True)
    )
    gap = (sides[0].mean - sides[1].mean) / np.sqrt(unit)
    variance = (first + second).clip(1e-18)
    degrees = variance**2 / (first**2 / sides[0].degrees + second**2 / sides[1].degrees).clip(1e-300)  # Satterthwaite's
    return {
        "gap": gap,
        "error": np.sqrt(variance),
        "degrees": np.minimum(degrees, sides[0].degrees + sides[1].degrees),
        "first": first,
        "second": second,
        "varies": (pooled > 1e-11) | (np.abs(gap) > 1e-6),
    }


def _ranked(a: Quantities, b: Quantities, ess: tuple[float, float]) -> list[Side]:
    sides = [Side(run, Batches.of(run, effective)) for run, effective in zip((a, b), ess, strict=True)]
    for i, pair in enumerate(zip(a.draws, b.draws, strict=True)):
        ranks = doubled_ranks(np.concatenate(pair, axis=None))
        score = normal_scores(ranks)
        score = (score - score.mean()) / (score.std() or 1.0)
        functions = np.stack([*marginal_functions(ranks, score), clipped_squares(pair)])
        functions[2] -= functions[2].mean()
        for side, half in zip(sides, np.split(functions, [pair[0].size], axis=1), strict=True):
            side.record(i, half)
    return sides


def _in_full(contrast: dict[str, np.ndarray], a: Quantities, b: Quantities) -> None:
    """Ranks cannot tell a shift of 3 sds from one of 50. A large gap is measured on the values, and keeps its z."""
    for i, aspect in np.argwhere(np.abs(contrast["gap"][:, :2]) > SATURATING):
        low, centre, high = np.transpose([np.quantile(run.draws[i], [0.05, 0.5, 0.95]) for run in (a, b)])
        sd = (high - low) / 3.29
        if aspect and not all(np.ptp(run.draws[i]) for run in (a, b)):
            continue  # a constant has no ratio to report
        if not sd.all():
            centre, sd = (np.array([moment(run.draws[i]) for run in (a, b)]) for moment in (np.mean, np.std))
        sd = sd.clip(1e-12 * max(sd.max(), np.ptp(centre)))
        full = np.log(sd[0] / sd[1]) if aspect else (centre[0] - centre[1]) / np.sqrt(np.mean(sd**2))
        if (times := full / contrast["gap"][i, aspect]) > 1:
            contrast["gap"][i, aspect] *= times
            contrast["error"][i, aspect] *= times


def _margins(a: Quantities, b: Quantities, sides: list[Side], independent: float) -> pd.DataFrame:
    summaries = [side.margins(independent) for side in sides]
    contrast = _contrast(summaries, [side.batches for side in sides])
    _in_full(contrast, a, b)
    first, second = (summary.mean[:, -1].clip(1e-6) for summary in summaries)
    contrast["log_ratio"] = np.full_like(contrast["gap"], np.nan)
    contrast["log_ratio"][:, -1] = 0.5 * np.log(first / second)
    kinds = ["moments"] * 2 + ["shapes"] * (len(ASPECTS) - 2)
    labels = {
        "quantity": np.repeat(a.names, len(ASPECTS)),
        "aspect": ASPECTS * len(a.names),
        "kind": kinds * len(a.names),
    }
    return pd.DataFrame(labels | {name: part.ravel() for name, part in contrast.items()})


def kinds_of_pairs(names: list[str]) -> Iterator[tuple[dict[str, object], np.ndarray, np.ndarray]]:
    """The labels of each kind, and its places in a matrix of products among the scores and then the quadratics."""
    count, (i, j) = len(names), np.triu_indices(len(names), 1)
    for aspect, kind, rows, columns in [
        ("dependence", "dependence", i, j),
        ("curvature", "bends", np.append(i, j), count + np.append(j, i)),
        ("dependence of scale", "bends", count + i, count + j),
    ]:
        pairs = [f"{names[row % count]} and {names[column % count]}" for row, column in zip(rows, columns, strict=True)]
        yield {"quantity": pairs, "aspect": aspect, "kind": kind}, rows, columns


def _pairs(names: list[str], sides: list[Side], correlation: np.ndarray) -> Iterator[pd.DataFrame]:
    """A banana shows in one quantity's score against another's quadratic, and a funnel in that or in their two."""
    contrast = _contrast([side.pairs(correlation) for side in sides], [side.batches for side in sides])
    i, j = np.triu_indices(len(names), 1)
    contrast["varies"][i, j] &= np.abs(correlation[i, j]) < 1 - 1e-6  # not one quantity twice
    for labels, rows, columns in kinds_of_pairs(names):
        yield pd.DataFrame(labels | {name: part[rows, columns] for name, part in contrast.items()})


def _margins_and_pairs(
    a: Quantities, b: Quantities, ess: tuple[float, float], paired: bool
) -> tuple[list[pd.DataFrame], list[np.ndarray]]:
    """With each side's normal scores."""
    sides = _ranked(a, b, ess)
    first, second = (side.scores for side in sides)
    correlation = (first @ first.T + second @ second.T) / (first.shape[1] + second.shape[1])
    tables = [_margins(a, b, sides, np.trace(correlation) ** 2 / np.sum(correlation**2))]
    tables += _pairs(a.names, sides, correlation) if paired and len(a.names) > 1 else []
    return tables, [side.scores.reshape(run.draws.shape) for side, run in zip(sides, (a, b), strict=True)]


def _axes(a: Quantities, b: Quantities, scores: list[np.ndarray], steps: np.ndarray) -> Iterator[pd.DataFrame]:
    if len(a.names) > 1 and (runs := along_axes(a, b, scores, steps)) is not None:
        first, second = (float(np.min(array_stats.ess(_rank_scores(run), method="mean"))) for run in runs)
        table = _margins_and_pairs(runs[0], runs[1], (first, second), paired=False)[0][0]
        yield table[table["kind"] == "moments"].assign(kind="axes")


def _runs_of(members: np.ndarray, most: int) -> Iterator[np.ndarray]:
    """Masks that split the members into runs."""
    run = (np.cumsum(members) - 1) // most
    return (members & (run == number) for number in range(run[-1] + 1))


def _compare(
    a: Quantities, b: Quantities, ess: tuple[float, float], steps: np.ndarray, joint: bool
) -> Iterator[pd.DataFrame]:
    scores = []
    for run in _runs_of(np.ones(len(a.names), dtype=bool), MOST_PAIRED):
        tables, own = _margins_and_pairs(a.select(run), b.select(run), ess, joint)
        scores.append(own)
        yield from tables
    if joint:
        yield from _axes(a, b, [np.concatenate(side) for side in zip(*scores, strict=True)], steps)


def _rank_scores(run: Quantities) -> np.ndarray:
    """The normal scores and their squares, of which the slower sets the length of a batch."""
    scores = np.array([normal_scores(doubled_ranks(draws)) for draws in run.draws])
    return np.vstack([scores, scores**2])


def in_tolerances_units(gaps: pd.DataFrame, approximate: bool) -> pd.DataFrame:
    """Restate some gaps, with their z unchanged.

    Under heavy tails the sd's gap is in units of its own noise, or it could never be shown to be small. It becomes the
    log ratio of the sds where that is plainly not zero, and always for an approximation, which is held to that ratio.
    For an approximation, too, a stretch must not count for more in the centre's shape than it does in the spread.
    """
    restated = (gaps["gap"].abs() > (1e-9 if approximate else PLAIN * gaps["error"])) & gaps["log_ratio"].notna()
    times = np.where(restated, (gaps["log_ratio"] / gaps["gap"]).clip(lower=1.0), 1.0)
    times = np.where(approximate & (gaps["aspect"] == "shape (centre)"), 1 / CENTRE_PER_STRETCH, times)
    powers = {"gap": 1, "error": 1, "first": 2, "second": 2}
    return gaps.assign(**{column: gaps[column] * times**power for column, power in powers.items()})


def measure(a: Quantities, b: Quantities, ess: tuple[float, float], steps: np.ndarray) -> pd.DataFrame:
    """A row for each comparison: the gap (a minus b), its error and degrees of freedom, and each side's variance."""
    groups = np.zeros(len(a.names), dtype=int) if a.groups is None else a.groups
    alone = np.bincount(groups)[groups] == 1
    sets = [(alone, False), *((groups == group, True) for group in np.unique(groups[~alone]))]
    parts = [
        part
        for members, joint in sets
        for run in _runs_of(members, MOST_JOINT)
        for part in _compare(a.select(run), b.select(run), ess, steps[run], joint)
    ]
    table = pd.concat(parts, ignore_index=True)
    return with_shares(table[table.pop("varies")])


def with_shares(table: pd.DataFrame) -> pd.DataFrame:
    """Each row's part of the chance of a false alarm."""
    return table.assign(share=table["kind"].map(SHARES) / table["kind"].map(table["kind"].value_counts()))
