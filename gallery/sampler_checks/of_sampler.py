"""A whole sampler on one target: its draws against exact ones, with more drawn while the verdict is in doubt."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bayes_gallery.agreement import gates, posteriors
from bayes_gallery.agreement.decision import TOLERANCE
from bayes_gallery.agreement.quantities import Quantities
from bayes_gallery.agreement.repeats import with_copies_together, without_weights
from bayes_gallery.agreement.verdict import Verdict
from bayes_gallery.data.errors import InputError
from bayes_gallery.data.wording import listing, plural
from bayes_gallery.engine.mistakes import place_of
from bayes_gallery.engine.retries import MOST_ROUNDS, Effort
from bayes_gallery.engine.runner import FAR_APART
from bayes_gallery.inference.samplers.nuts import nuts
from bayes_gallery.inference.sampling import Sampling
from bayes_gallery.inference.target import python_target
from bayes_gallery.sampler_checks.outcome import Finding, Outcome, Task, coordinates_of, for_the_page, outside, settled
from bayes_gallery.sampler_checks.watching import Budget, TargetView

CHAINS, FIRST_DRAWS, MOST_DOUBLINGS = 4, 2_000, 8
MOST_NUMBERS = 2**26  # that a sampler is asked for at once
MOST_JUDGED, MOST_JUDGED_NUMBERS = 400_000, 2**23  # a longer run is thinned to this many rows, or numbers
EXACT_DRAWS, SHARP_EXACT_DRAWS = 40_000, 120_000
SHARP = 0.04  # the resolution that a sharp target is drawn towards
KEYS = ("x", "log_weight", "diverging")


def _as_chains(returned: Any, task: Task, draws: int) -> dict[str, np.ndarray]:
    """What one call returned, shaped (chain, draw, ...)."""
    size, place = task.target.dimension, place_of(task.function)
    if isinstance(returned, tuple) and len(returned) == 2 and np.ndim(returned[0]) > np.ndim(returned[1]) > 0:
        raise InputError(f"{place}a sampler with weights must return a dict of 'x' and 'log_weight'")
    parts = returned if isinstance(returned, Mapping) else {"x": returned}
    if "x" not in parts or parts.keys() - {*KEYS}:
        raise InputError(f"{place}a sampler's dict has 'x', and may have {listing(KEYS[1:])}; not {listing(parts)}")
    try:
        arrays = {name: np.array(part, dtype=float) for name, part in parts.items()}
    except TypeError, ValueError:
        raise InputError(f"{place}a sampler must return an array of draws, not {type(returned).__name__}") from None
    shape = arrays["x"].shape
    if len(shape) not in (2, 3) or shape[-1] != size or not draws // 2 <= shape[-2] or not shape[0]:
        got = "None" if parts["x"] is None else shape
        raise InputError(
            f"{place}a sampler must return the shape ({draws}, {size}) or (chains, {draws}, {size}), not {got}"
        )
    if wrong := [name for name in arrays if name != "x" and arrays[name].shape != shape[:-1]]:
        raise InputError(f"{place}{listing(wrong)} must have one value for each draw, in the shape {shape[:-1]}")
    if lost := np.count_nonzero(~np.isfinite(arrays["x"]).all(axis=-1)):
        raise InputError(f"{place}the sampler gave NaN or infinity in {lost:,} of its draws")
    if (log_weight := arrays.get("log_weight")) is not None and (odd := ~(log_weight < np.inf)).any():
        if np.isfinite(task.target.log_densities(arrays["x"][odd])).any():
            raise InputError(f"{place}the sampler gave a log_weight of NaN or +inf")
        log_weight[odd] = -np.inf  # as the density is NaN outside its support
    return {name: array[None] if len(shape) == 2 else array for name, array in arrays.items()}


class _Run:
    """The sampler's latest draws, and what they cost."""

    ours: Quantities
    exact: Quantities
    plain: Quantities
    """Resampled, if they had weights."""
    health: gates.Health
    watched: TargetView

    def __init__(self, task: Task) -> None:
        self.task, self.budget = task, Budget(task.seconds)
        self.draws, self.affordable, self.rounds, self.times_apart = 0, math.inf, 0, 0

    def draw(self, effort: Effort) -> None:
        """It is called again until there are enough chains."""
        task, calls, before = self.task, list[dict[str, np.ndarray]](), self.budget.left
        watched, self.rounds = TargetView(task.target, self.budget), self.rounds + 1
        self.draws = task.settings.draws or int(
            max(min(FIRST_DRAWS * 2**effort.doublings, self.affordable), FIRST_DRAWS)
        )
        while sum(len(call["x"]) for call in calls) < (task.settings.chains or CHAINS):
            call = partial(task.function, watched, task.rng(effort, len(calls)), self.draws)
            calls.append(_as_chains(self.budget.spend(call, task.function), task, self.draws))
        length = min(call["x"].shape[1] for call in calls)
        every = {
            name: np.concatenate([call[name][:, -length:] for call in calls])
            for name in KEYS
            if all(name in call for call in calls)
        }
        x, spent = every["x"], max(before - self.budget.left, 1e-6)
        self.affordable = self.draws * min(0.7 * self.budget.left / spent, MOST_NUMBERS / x.size)
        kept = slice(
            None,
            None,
            min(max(-(-x[..., 0].size // MOST_JUDGED), -(-x.size // MOST_JUDGED_NUMBERS)), max(length // 100, 1)),
        )
        log_weight = every["log_weight"][:, kept] if "log_weight" in every else None
        self.ours, self.watched = self._quantities("your sampler", x[:, kept], log_weight=log_weight), watched
        self.divergences = int(np.count_nonzero(every.get("diverging", 0)))
        count = SHARP_EXACT_DRAWS if task.target.sharp else EXACT_DRAWS
        exact = np.reshape(task.target.draw(task.rng("exact", effort), count), (CHAINS, count // CHAINS, -1))
        self.exact = self._quantities("the target", exact, exact=True)

    def _quantities(self, side: str, x: np.ndarray, **fields: Any) -> Quantities:
        logp = self.task.target.log_densities(x.reshape(-1, x.shape[2])).reshape(x.shape[:2])
        draws = np.concatenate([np.moveaxis(x, 2, 0), logp[None]], dtype=float)
        return Quantities(
            side, [*coordinates_of(self.task.target), "the log density"], np.ascontiguousarray(draws), **fields
        )

    def verdicts(self, effort: Effort) -> tuple[Verdict, Verdict]:
        """On fresh draws: with how much longer the next run should be, and as it stands if there is none."""
        self.draw(effort)
        self.plain = with_copies_together(without_weights(self.ours)[0], self.exact)
        self.health = gates.check(self.plain.select(np.arange(len(self.plain.names)) < self.task.target.dimension))
        verdict = outside(self.plain.draws[-1], "draw")
        verdict = posteriors.judge(self.ours, self.exact, TOLERANCE) if verdict is None else verdict
        self.times_apart += bool(self.health.rhat.max() > FAR_APART)
        can_grow = not self.task.settings.draws and self.affordable > 1.5 * self.draws and self.times_apart < 3
        if verdict and self.task.target.sharp and (resolution := verdict.resolution or 0) > SHARP:
            verdict = replace(verdict, reason=f"{verdict.reason} A gap under {resolution:.2f} sd might not have shown.")
            if can_grow and effort.doublings < MOST_DOUBLINGS and self.rounds < MOST_ROUNDS:
                return replace(verdict, status="inconclusive", growth=(1.3 * (resolution / SHARP) ** 2, 1.0)), verdict
        elif verdict.status == "inconclusive" and not verdict.growth and self.health.has("unmixed", "short"):
            verdict = replace(verdict, growth=None if self.health.has("broken") else (4.0, 1.0))
        return (verdict if can_grow else replace(verdict, growth=None)), verdict


def our_efficiency(task: Task) -> float:
    """Our NUTS's effective draws for each call of the gradient, warm-up included. NaN if it has not mixed."""
    watched, size = TargetView(task.target), task.target.dimension
    target = python_target(lambda x: (watched.log_density(x), watched.gradient(x)), size, lambda x: {"x": x}, True)
    starts = np.array([watched.start(task.rng("our start", chain)) for chain in range(4)])
    with suppress(InputError), np.errstate(all="ignore"):
        sampling = Sampling.seeded(task.settings.entropy("nuts", task.target.name), 4, draws=1_000, tune=400)
        x = nuts(replace(target, starts=starts), sampling).values["x"]
        health = gates.check(Quantities("nuts", coordinates_of(task.target), np.moveaxis(x, 2, 0)))
        return health.ess / watched.gradient_calls if health.rhat.max() < 1.05 else np.nan
    return np.nan


def check(task: Task) -> Outcome:
    run = _Run(task)
    verdict = settled(task.target.name, run.verdicts, Effort(most_doublings=MOST_DOUBLINGS), not task.settings.draws)
    finding: Finding = "biased" if verdict.status == "disagree" else "right" if verdict else "too short"
    finding = "not mixed" if finding == "too short" and run.health.faults else finding
    if verdict.more_draws and not task.settings.draws and run.ours.log_weight is None:
        advice = f"It was asked for up to {run.draws:,} draws a chain. Raise seconds, or take more steps a draw."
        verdict = replace(verdict, advice=advice, more_draws=None)
    if not verdict and len(verdict.table) + len(run.health.faults):
        hint = "check_step tells a wrong sampler from one that is right, and too slow to reach part of this target."
        verdict = replace(verdict, advice=f"{verdict.advice} {hint}".strip())
    if run.divergences:  # they are only a hint of bias, and here the exact draws settle that
        verdict = verdict.noting(f"It reported {plural(run.divergences, 'divergent transition')}.")
    ess, watched = run.health.ess if finding != "not mixed" else np.nan, run.watched
    figures = {
        "effective draws": ess,
        "per density": ess / (watched.density_calls or np.nan),
        "per gradient": ess / (watched.gradient_calls or np.nan),
    }
    verdict = replace(verdict, reason=re.sub(r"(^|\. )your ", r"\1Your ", verdict.reason))
    return Outcome(verdict, finding, figures, for_the_page(verdict, run.plain, run.exact))
