"""How often `check_step` and `check_sampler` accuse a right sampler, and how often they catch a small fault.

uv run python benchmarks/checks.py [--suites 60] [--repeats 60]
"""

import argparse
import runpy
import time
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

import bayes_gallery as bg
from bayes_gallery.engine.workers import completed

WALKERS = 100  # which move apart from each other, and only save time
FAULTS = {"one mean off by 0.05 sd": (0.05, 1.0), "sds 5% low": (0.0, 0.95)}


def metropolis(target: Any, x: np.ndarray, rng: Generator, shift: float = 0.0, scale: float = 1.0) -> np.ndarray:
    """It is exact for the target shifted along one axis, and scaled."""
    proposal, centre = x + 2.4 / x.shape[1] ** 0.5 * rng.standard_normal(x.shape), shift * np.eye(x.shape[1])[0]
    log_ratio = target.log_density((proposal - centre) / scale) - target.log_density((x - centre) / scale)
    return np.where((-rng.standard_exponential(len(x)) < log_ratio)[:, None], proposal, x)


def in_turn(target: Any, x: np.ndarray, rng: Generator) -> np.ndarray:
    """Metropolis along one axis, then another, then all. It is exact, but not reversible."""
    for axis in (0, -1):
        proposal = x.copy()
        proposal[:, axis] += rng.standard_normal(len(x))
        log_ratio = target.log_density(proposal) - target.log_density(x)
        x = np.where((-rng.standard_exponential(len(x)) < log_ratio)[:, None], proposal, x)
    return metropolis(target, x, rng)


def chain(target: Any, rng: Generator, draws: int, shift: float, scale: float) -> np.ndarray:
    """A sampler of the normal whose draws have a correlation of 0.5."""
    x = rng.standard_normal((draws, 10))
    for at in range(1, draws):
        x[at] = 0.5 * x[at - 1] + 0.75**0.5 * x[at]
    return scale * x + shift * np.eye(10)[0]


def one_suite(seed: int) -> Counter[str]:
    report = bg.check_step([metropolis, in_turn][seed % 2], walkers=WALKERS, seed=seed, threads=1)
    alarms = sum(any("disagreement" in note for note in each.notes) for each in report.verdicts.values())
    return Counter({f"suites that {report.status}": 1, "targets": len(report.verdicts), "first alarms": alarms})


def one_fault(task: tuple[str, str, int]) -> str:
    kind, fault, seed = task
    shift, scale = FAULTS[fault]
    if kind == "step":
        return bg.check_step(partial(metropolis, shift=shift, scale=scale), "normal", walkers=WALKERS, seed=seed).status
    return bg.check_sampler(partial(chain, shift=shift, scale=scale), "normal", seed=seed).status


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suites", type=int, default=60)
    parser.add_argument("--repeats", type=int, default=60)
    options = parser.parse_args()
    step, began = (
        runpy.run_path(Path(__file__).parents[1] / "examples/samplers/metropolis.py")["step"],
        time.perf_counter(),
    )
    print(f"Plain Metropolis: {bg.check_step(step).status} in {time.perf_counter() - began:.0f} s", flush=True)
    for kind in ("step", "sampler"):
        for fault in FAULTS:
            tasks = [(kind, fault, seed) for seed in range(options.repeats)]
            print(kind, fault, Counter(status for _, status in completed(one_fault, tasks, processes=2)), flush=True)
    total = Counter[str]()
    for _, counts in completed(one_suite, range(options.suites), processes=2):
        total += counts
        print(dict(total), end="\r", flush=True)
    print()


if __name__ == "__main__":
    main()
