"""The one runner: it gives a method its seeds and threads, and times it."""

import math
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
from numba.core import event

from bayes_gallery.agreement import gates
from bayes_gallery.data.errors import InputError
from bayes_gallery.data.problem import Problem
from bayes_gallery.engine.progress import stage
from bayes_gallery.engine.retries import TARGET_ACCEPTANCE, Effort, retry
from bayes_gallery.engine.settings import Settings
from bayes_gallery.engine.weighting import resampled
from bayes_gallery.inference.numerics import accept
from bayes_gallery.inference.sampling import Estimate, Sampling
from bayes_gallery.inference.turns import out_of_turn, take_turns
from bayes_gallery.study import Fit
from bayes_gallery.topic import Method, Topic

MOST_NUMBERS = 2**27  # in the draws of one fit: a gigabyte
CURABLE = (0.03, 0.001, 0.0002, 0.0)  # at each target acceptance, the share of divergent draws worth another try
FAR_APART = 1.2  # an R-hat that longer runs seldom cure
STILL_CLIMBING = gates.Fault("broken", "The chains were still climbing.", "Raise tune.")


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
    described = name, method.about, method.promise.kind, method.algorithm
    return Fit(topic.origin, problem, *described, estimate, settings.seed, seconds, cpu_seconds, compiling, faults)


def draw_until_healthy(
    topic: Topic, problem: Problem, name: str, method: Method, settings: Settings, key: object = ""
) -> tuple[Fit, Effort, list[gates.Fault]]:
    """Draw again, for longer or with smaller steps, while the gates fail and that might help."""
    times_apart = 0

    def attempt(effort: Effort) -> tuple[tuple[Fit, list[gates.Fault]], Effort]:
        nonlocal times_apart
        fit = draw(topic, problem, name, method, settings, effort, key)
        if topic.settled and topic.never_mixes(problem) and name != "pymc":
            is_last = topic.settled(problem, fit) or settings.tune is not None or effort.doublings == 2
            return (fit, [STILL_CLIMBING]), effort if is_last else effort.more(2)
        faults = fit.faults()
        kinds = {fault.kind for fault in faults}
        if not kinds - {"one chain"} or "broken" in kinds:
            return (fit, faults), effort
        times_apart += bool(fit.health.rhat.max() > FAR_APART)
        if "divergent" in kinds:  # a few are cured by smaller steps; many, or a persistent few, by a better model
            harder = effort.more(1, divergent=fit.divergences < CURABLE[effort.caution] * math.prod(fit.shape))
        else:
            harder = effort.more(1 if settings.draws else min(max(fit.health.growth(600), 2), 4))
        return (fit, faults), effort if times_apart > 1 else harder

    gated, effort = retry(attempt, Effort())
    return gated[0], effort, gated[1]


def in_python(method: Method) -> Method:
    """For a density that is called back in Python. Its chains share two arrays, so they run one after another.

    They keep off the main thread, because Ctrl-C would be lost if it were raised on the way into the callback.
    """

    def function(problem: Problem, sampling: Sampling) -> Estimate:
        pool, quiet = ThreadPoolExecutor(1, initializer=take_turns), np.errstate(all="ignore")
        try:
            with np.errstate(all="ignore"):
                return method.function(
                    problem, replace(sampling, map=lambda chain, *each: pool.map(quiet(chain), *each))
                )
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    return replace(method, function=function)
