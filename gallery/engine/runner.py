"""The one runner: it gives a method its seeds and threads, times it, and turns its arrays into ArviZ's form."""

import json
import math
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr
from numba.core import event

from bayes_gallery import __version__
from bayes_gallery.agreement import gates
from bayes_gallery.agreement.quantities import Quantities, flatten
from bayes_gallery.data.errors import InputError
from bayes_gallery.data.problem import Problem, Values
from bayes_gallery.data.wording import listing
from bayes_gallery.engine.progress import stage
from bayes_gallery.engine.saved_fits import FORMAT
from bayes_gallery.engine.settings import Settings
from bayes_gallery.engine.storage import GENERATOR, fingerprint
from bayes_gallery.engine.weighting import resampled
from bayes_gallery.inference.numerics import accept
from bayes_gallery.inference.sampling import Estimate, Sampling
from bayes_gallery.inference.turns import out_of_turn, take_turns
from bayes_gallery.topic import Method, Topic

MOST_NUMBERS = 2**27  # in the draws of one fit: a gigabyte
MOST_DOUBLINGS = 4
TARGET_ACCEPTANCE = (0.8, 0.97, 0.995, 0.9995)
CURABLE = (0.03, 0.001, 0.0002, 0.0)  # at each of those, the share of divergent draws that is worth another try
GATED_DRAWS = 1_000
DEFINE_REFERENCE = "Define reference(data, rng, draws) in the script, to stand in for PyMC's draws."
MANY_MODES = 2e5  # the `work` beyond which a topic with a `settled` test is not expected to mix


@dataclass(frozen=True)
class Effort:
    """How hard to try. Each distinct effort has its own random numbers, so every retry is on fresh draws."""

    doublings: int = 0
    caution: int = 0
    """An index into TARGET_ACCEPTANCE. Smaller steps are the cure for stray divergences."""
    repeat: int = 0

    def more(self, growth: float, divergent: bool = False) -> "Effort":
        doublings = min(self.doublings + math.ceil(math.log2(growth)), MOST_DOUBLINGS)
        return replace(self, doublings=doublings, caution=min(self.caution + divergent, len(TARGET_ACCEPTANCE) - 1))


@dataclass
class Fit:
    topic: Topic
    problem: Any
    """The topic's own kind of Problem."""
    name: str
    method: Method
    estimate: Estimate
    """As the method gave it: in the model's own variables, and not relabelled."""
    seed: int
    seconds: float
    cpu_seconds: float
    """Warm-up included, compilation not."""
    compile_seconds: float
    weight_faults: list[gates.Fault] = field(default_factory=list)
    """The gates that its weights failed, if it had any. The draws in `estimate` are already resampled."""
    notices: list[str] = field(default_factory=list)

    @cached_property
    def aligned(self) -> Values:
        labels = self.topic.labels
        return labels.align([self.estimate.values], self.problem.dims)[0] if labels else self.estimate.values

    @cached_property
    def values(self) -> Values:
        """Relabelled, and in the user's units."""
        return self.problem.in_user_units(self.aligned)

    def pooled(self, name: str) -> np.ndarray:
        """One variable's draws, with the chains end to end."""
        return self.values[name].reshape(-1, *self.values[name].shape[2:])

    @property
    def shape(self) -> tuple[int, ...]:
        return next(iter(self.estimate.values.values())).shape[:2] if self.estimate.values else (0, 0)

    @property
    def divergences(self) -> int:
        return int(np.sum(self.estimate.stats.get("diverging", 0)))

    def quantities(self, step: int = 1) -> Quantities:
        values = compared(self.topic, self.problem, {name: array[:, ::step] for name, array in self.aligned.items()})
        return flatten(values, self.name, self.problem.dims, self.problem.coords, self.divergences)

    @property
    def hidden_faults(self) -> list[gates.Fault]:
        """Those that the draws themselves do not show. With any, nothing can be concluded from them."""
        if not (locked := self.estimate.locked):
            return self.weight_faults
        message = f"{self.name} updates one entry at a time, and the model does not let {listing(locked)} change alone."
        return [*self.weight_faults, gates.Fault("broken", message, DEFINE_REFERENCE, locked[0])]

    @cached_property
    def health(self) -> gates.Health:
        health = gates.check(self.quantities(), self.topic)
        return replace(health, faults=[*self.hidden_faults, *health.faults])

    def faults(self) -> list[gates.Fault]:
        """The gates that it fails. If a thinned copy passes so does the whole, which keeps a long run's check cheap."""
        step = self.shape[1] // GATED_DRAWS
        passes = step > 1 and not self.hidden_faults and not gates.check(self.quantities(step)).faults
        return [] if passes else self.health.faults

    @cached_property
    def tree(self) -> xr.DataTree:
        problem = self.problem
        sampled = {"chain": np.arange(self.shape[0]), "draw": np.arange(self.shape[1])}

        def dataset(values: Values, dims: dict[str, tuple[str, ...]], leading: dict[str, np.ndarray]) -> xr.Dataset:
            axes = {
                name: dims.get(name) or [f"{name}_dim_{i}" for i in range(array.ndim - len(leading))]
                for name, array in values.items()
            }
            coords = {axis: problem.coords[axis] for names in axes.values() for axis in names if axis in problem.coords}
            return xr.Dataset({name: ([*leading, *axes[name]], values[name]) for name in values}, leading | coords)

        groups = {"posterior": dataset(self.values, problem.dims, sampled)}
        if self.estimate.stats:
            groups["sample_stats"] = dataset(self.estimate.stats, {}, sampled)
        if (observed := getattr(problem, "observed", None)) is not None:
            groups["observed_data"] = dataset(
                {"observed": observed}, {"observed": ("row", "feature")[: observed.ndim]}, {}
            )
        tree = xr.DataTree.from_dict(groups)
        tree.attrs = {
            "generator": GENERATOR,
            "format": FORMAT,
            "version": __version__,
            "topic": self.topic.name,
            "analysis": analysis_of(self.topic, problem),
            "method": self.name,
            "promise": self.method.promise.kind,
            "seed": str(self.seed),
            "prior": problem.prior,
            "notes": "\n".join(filter(None, [*problem.notes, self.estimate.remark])),
            "notices": "\n".join([*problem.notices, *self.notices]),
            "recipe": json.dumps(problem.recipe),
            "seconds": self.seconds,
            "cpu_seconds": self.cpu_seconds,
            "compile_seconds": self.compile_seconds,
        }
        return tree


def analysis_of(topic: Topic, problem: Problem) -> str:
    return fingerprint(topic.name, topic.script_text, problem)


def compared(topic: Topic, problem: Problem, values: Values) -> Values:
    return topic.compared(problem, values) if topic.compared else problem.in_user_units(values)


class _CompileClock(event.Listener):
    """Adds up the CPU time that any thread spends compiling, or loading compiled code from the disk."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self.starts: dict[int, list[float]] = {}

    def on_start(self, event: Any) -> None:
        self.starts.setdefault(threading.get_ident(), []).append(time.thread_time())

    def on_end(self, event: Any) -> None:
        starts = self.starts.get(threading.get_ident()) or [time.thread_time()]
        began = starts.pop()
        self.seconds += 0.0 if starts else time.thread_time() - began


def _numbers_in_a_draw(problem: Problem) -> int:
    sizes = (math.prod(len(problem.coords.get(axis, ".")) for axis in axes) for axes in problem.dims.values())
    return max(1, sum(sizes))


def draw(
    topic: Topic,
    problem: Problem,
    name: str,
    method: Method,
    settings: Settings,
    effort: Effort | None = None,
    key: object = "",
) -> Fit:
    effort, usual = effort or Effort(), topic.length(problem)
    chains, tune = settings.chains or usual.chains, usual.tune if settings.tune is None else settings.tune
    thin, times = settings.thin or usual.thin, 2**effort.doublings
    room = MOST_NUMBERS // (chains * _numbers_in_a_draw(problem))
    draws = settings.draws or max(1, min(usual.draws * times, usual.most_draws, room))
    if draws > room:
        raise InputError(
            f"{chains} chains of {draws:,} draws of {_numbers_in_a_draw(problem):,} numbers is past the budget of "
            f"{MOST_NUMBERS * 8 / 2**30:g} GB; "
            + (f"ask for at most {room:,} draws, and thin" if room else "use fewer chains, or less data")
        )
    if settings.tune is None and tune is not None:
        tune *= times
    if settings.thin is None and thin is not None and not settings.draws:
        thin *= max(1, usual.draws * times // draws)  # what cannot be kept is spent between draws

    cpu_began = time.process_time()
    accept(0.0, Sampling.seeded(0, chains=0).rng)  # Numba sets itself up on its first call
    if prepare := getattr(method.function, "prepare", None):  # and PyMC compiles outside Numba's lock
        prepare(problem)
    prepared = time.process_time() - cpu_began
    clock, pool = _CompileClock(), ThreadPoolExecutor(min(settings.cores, chains), initializer=take_turns)
    began, cpu_began = time.perf_counter(), time.process_time()
    try:
        with stage(f"{topic.name}: {name}") as current, event.install_listener("numba:compiler_lock", clock):
            sampling = Sampling.seeded(
                settings.entropy(name, key, effort.doublings, effort.caution, effort.repeat),
                chains,
                draws=draws,
                tune=tune,
                thin=thin,
                target_acceptance=TARGET_ACCEPTANCE[effort.caution],
                threads=min(settings.cores, chains),
                map=pool.map if settings.cores > 1 else map,
                report=current.report,
            )
            with out_of_turn():
                estimate = method.function(problem, sampling)
                ended, cpu_ended = time.perf_counter(), time.process_time()
    except MemoryError as error:
        if chains * draws * _numbers_in_a_draw(problem) > MOST_NUMBERS // 16:
            error.add_note(f"{chains} chains of {draws:,} draws are large: ask for fewer draws")
        raise
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    seconds = max(ended - began - clock.seconds, 1e-6)
    cpu_seconds = max(cpu_ended - cpu_began - clock.seconds, 1e-6)
    estimate, faults = resampled(estimate, name)
    compiling = prepared + clock.seconds
    return Fit(topic, problem, name, method, estimate, settings.seed, seconds, cpu_seconds, compiling, faults)


def draw_until_healthy(
    topic: Topic, problem: Problem, name: str, method: Method, settings: Settings, key: object = ""
) -> tuple[Fit, Effort, list[gates.Fault]]:
    """Draw again, for longer or with smaller steps, while the gates fail and that might help."""
    effort, stuck = Effort(), 0
    while True:
        fit = draw(topic, problem, name, method, settings, effort, key)
        if topic.settled and problem.work > MANY_MODES and name != "pymc":
            if topic.settled(problem, fit) or settings.tune is not None or effort.doublings == 2:
                return fit, effort, [gates.Fault("broken", "The chains were still climbing.", "Raise tune.")]
            effort = effort.more(2)
            continue
        faults = fit.faults()
        kinds = {fault.kind for fault in faults}
        if not kinds - {"one chain"} or "broken" in kinds:
            return fit, effort, faults
        stuck += bool(fit.health.rhat.max() > 1.2)
        if "divergent" in kinds:  # a few are cured by smaller steps; many, or a persistent few, by a better model
            curable = fit.divergences < CURABLE[effort.caution] * fit.shape[0] * fit.shape[1]
            harder = effort.more(1, divergent=curable)
        else:
            harder = effort.more(1 if settings.draws else min(max(fit.health.growth(600), 2), 4))
        if harder == effort or stuck > 1:
            return fit, effort, faults
        effort = harder
