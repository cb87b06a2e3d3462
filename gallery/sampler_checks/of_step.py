"""One transition on one target: start from exact draws, take a few steps, and see whether they are still exact."""

import math
from dataclasses import replace

import numpy as np

from bayes_gallery.agreement import invariance
from bayes_gallery.agreement.quantities import Quantities
from bayes_gallery.agreement.verdict import Verdict
from bayes_gallery.data.errors import InputError
from bayes_gallery.engine.mistakes import place_of
from bayes_gallery.engine.retries import Effort
from bayes_gallery.sampler_checks.outcome import Finding, Outcome, Task, coordinates_of, for_the_page, outside, settled
from bayes_gallery.sampler_checks.watching import Budget, TargetView

STARTS, SHARP_STARTS = 10_000, 60_000
LEAST_STARTS = 1_000
LEAST_RUNS = 128  # ensembles
MOST_STEPS = 25  # from one start
MOST_CALLS = 100  # of the density and gradient from one start, unless a single step takes more
LONG_RUNS, LONG_STEPS = 300, 100  # to see how soon it forgets its start
MEMORY = 0.3  # a correlation with the start that is over five errors from 0
NARROWEST = 3  # principal axes that are tested beside the coordinates


class _OutsideError(Exception):
    """It carries the verdict."""


class _Walk:
    def __init__(self, task: Task) -> None:
        self.task, self.budget = task, Budget(task.seconds)
        self.watched = TargetView(task.target, self.budget)
        self.walkers, self.taken = task.walkers or 1, 0
        self.seconds_a_step = math.inf

    def pairs(self, starts: int, steps: int, *keys: object) -> np.ndarray:
        """Exact draws and where the steps take them, shaped (before or after, start, dimension)."""
        step, watched, rng, runs = self.task.function, self.watched, self.task.rng(*keys), -(-starts // self.walkers)
        shape = (*filter(None, [self.task.walkers]), watched.dimension)
        before = np.asarray(self.task.target.draw(rng, runs * self.walkers), dtype=float).reshape(runs, *shape)
        after = before.copy()

        def walk() -> None:
            for run in range(runs):
                position = before[run].copy()
                for _ in range(steps):
                    returned = step(watched, position, rng)
                    if isinstance(returned, dict | tuple | None) or np.shape(returned) != shape:
                        what = np.shape(returned) if hasattr(returned, "shape") else type(returned).__name__
                        raise InputError(f"{place_of(step)}a step must return a position shaped {shape}, not {what}")
                    position = returned if type(returned) is np.ndarray else np.array(returned, dtype=float)
                after[run] = position

        self.budget.spend(walk, step)
        self.taken += runs * self.walkers * steps
        ends = after.reshape(-1, watched.dimension)
        logp = self.task.target.log_densities(ends) if np.isfinite(ends).all() else ends.sum(axis=1)
        if (proof := outside(logp, "start")) is not None:
            raise _OutsideError(proof)
        return np.stack([before, after]).reshape(2, -1, watched.dimension)

    def renewal(self, starts: int, steps: int, key: str) -> np.ndarray:
        pairs = self.pairs(starts, steps, key)
        return invariance.renewal(np.array([invariance.scores_of(pair) for pair in np.moveaxis(pairs, 2, 0)]))

    def enough_steps(self) -> int:
        """About as many as the slowest coordinate needs to forget its start. Starts of its own decide that."""
        self.pairs(1, 1, "compiling")
        left, taken = self.budget.left, self.taken
        rate = max(float(self.renewal(200, 2, "pilot").min()) / 2, 1e-9)
        self.seconds_a_step = (left - self.budget.left) / (self.taken - taken)
        calls = max(self.watched.density_calls + self.watched.gradient_calls, 1) / self.taken
        return max(min(math.ceil(1 / rate), MOST_STEPS, int(MOST_CALLS / calls), self.affordable() // STARTS), 1)

    def affordable(self) -> int:
        """The steps that one round may take, so that there is time left for another."""
        return int(0.4 * self.budget.left / self.seconds_a_step)


def _quantities(task: Task, pairs: np.ndarray) -> tuple[list[str], np.ndarray]:
    """The coordinates, the log density, and the narrowest axes of other exact draws; shaped (quantity, 2, start).

    The walkers of an ensemble must also stay independent, which their distances from each other show.
    """
    target, names = task.target, [*coordinates_of(task.target), "the log density"]
    others, count = np.asarray(target.draw(task.rng("axes"), 2_000)), min(NARROWEST, target.dimension - 1)
    axes = np.linalg.eigh(np.atleast_2d(np.corrcoef(others.T)))[1][:, :count] / others.std(axis=0)[:, None]
    parts = [pairs, np.array([target.log_densities(side) for side in pairs]), pairs @ axes]
    names += [f"narrow axis {k + 1}" for k in range(count)]
    if (task.walkers or 1) > 1:
        scores = np.dstack([invariance.scores_of(each) for each in np.moveaxis(np.dstack(parts[:2]), 2, 0)])
        ensembles = scores.reshape(2, -1, task.walkers or 1, scores.shape[2])
        apart = np.abs(ensembles - np.roll(ensembles, 1, axis=2)).reshape(scores.shape)
        parts += [apart[..., :-1].sum(axis=2), apart[..., -1]]
        names += ["the distance between walkers", "the gap in log density between walkers"]
    return names, np.ascontiguousarray(np.moveaxis(np.dstack(parts), 2, 0))


def check(task: Task) -> Outcome:
    try:
        return _check(task)
    except _OutsideError as error:
        return Outcome(error.args[0], "wrong")


def _check(task: Task) -> Outcome:
    walk, target, drawn = _Walk(task), task.target, list[Quantities]()
    steps, starts = walk.enough_steps(), max(SHARP_STARTS if target.sharp else STARTS, LEAST_RUNS * walk.walkers)

    def judge(effort: Effort) -> tuple[Verdict, Verdict]:
        count = max(min(wanted := starts * 2**effort.doublings, walk.affordable() // steps), LEAST_STARTS)
        names, pairs = _quantities(task, walk.pairs(count, steps, effort))
        drawn[:] = Quantities("after the steps", names, pairs[:, 1:]), Quantities("exact", names, pairs[:, :1])
        verdict = invariance.judge(names, pairs, target.dimension, walk.walkers, steps)
        if count < wanted and verdict.status != "disagree":
            reason = f"{verdict.reason} There was time for only {count:,} of {wanted:,} starts; raise seconds."
            verdict = replace(verdict, reason=reason, growth=None)
        return verdict, verdict

    verdict = settled(target.name, judge, Effort(most_doublings=3), may_lengthen=True)
    finding: Finding = "wrong" if verdict.status == "disagree" else "right" if verdict else "too short"
    finding = "hardly moves" if verdict.status == "inconclusive" and not len(verdict.table) else finding
    scores = np.array(
        [
            invariance.scores_of(np.stack(pair)[:, 0])
            for pair in zip(*(run.draws[: target.dimension] for run in drawn), strict=True)
        ]
    )
    if verdict and invariance.renewal(scores).min() < 1 - MEMORY / 2 and walk.affordable() > LONG_RUNS * LONG_STEPS:
        memory = 1 - walk.renewal(LONG_RUNS, LONG_STEPS, "memory")
        if memory.max() > MEMORY:
            slow = f"It is slow: after {LONG_STEPS} steps, x[{memory.argmax()}] has a correlation of"
            slow += f" {memory.max():.2f} with its start."
            verdict, finding = replace(verdict, reason=f"{verdict.reason} {slow}"), "right, but slow"
    calls = {"densities a step": walk.watched.density_calls, "gradients a step": walk.watched.gradient_calls}
    figures = {"starts": drawn[0].draws.shape[2], "steps": steps} | {name: n / walk.taken for name, n in calls.items()}
    return Outcome(verdict, finding, figures, for_the_page(verdict, *drawn))
