"""How often is the verdict wrong? Prints the tables of docs/verdict.md.

uv run python benchmarks/error_rates.py [--trials 100]
"""

import argparse
import time
import zlib
from collections import Counter

import numpy as np
from loky import cpu_count
from pairs import AWKWARD, CORRECT, FAULTY, JOINT, named, run

import bayes_gallery as bg
from bayes_gallery.engine.workers import completed


def count(task: tuple[str, int, int]) -> Counter[str]:
    name, size, trials = task
    make, rng = (CORRECT | AWKWARD | FAULTY | JOINT)[name], np.random.default_rng([zlib.crc32(name.encode()), size])
    return Counter(bg.compare(*map(named, make(rng, size))).status for _ in range(trials))


def table(names: list[str], trials: dict[int, int], processes: int) -> None:
    tasks = [(name, size, number) for name in names for size, number in trials.items()]
    counts = {tasks[position][:2]: found for position, found in completed(count, tasks, processes=processes)}
    for size in trials:
        counts["**all**", size] = sum((counts[name, size] for name in names), Counter())
    print("| agree / inconclusive / disagree | " + " | ".join(f"{size} parameters" for size in trials) + " |")
    print("|---" * (len(trials) + 1) + "|")
    for name in [*names, "**all**"]:
        cells = [
            " / ".join(str(counts[name, size][s]) for s in ("agree", "inconclusive", "disagree")) for size in trials
        ]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    print()


def short_runs(trials: int) -> None:
    rng = np.random.default_rng(0)
    for effective in (100, 400, 1_000, 2_000):
        pairs = ([{"x": run(rng, 1, effective=effective)} for _ in "ab"] for _ in range(trials))
        print(
            f"Correct pairs of {effective:,} effective draws:",
            dict(Counter(bg.compare(*pair).status for pair in pairs)),
        )


def timing() -> None:
    rng = np.random.default_rng(0)
    for memory in (0.0, 0.5):
        a, b = ({"x": run(rng, 100, memory)} for _ in "ab")
        began = time.perf_counter()
        bg.compare(a, b)
        print(f"100 parameters, {a['x'][..., 0].size:,} draws a side: {time.perf_counter() - began:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--processes", type=int, default=cpu_count())
    arguments = parser.parse_args()
    trials = arguments.trials
    table(list(CORRECT), {3: 2 * trials, 30: trials // 2, 300: max(trials // 25, 1)}, arguments.processes)
    for kinds in (AWKWARD, FAULTY, JOINT):
        table(list(kinds), {3: trials, 30: trials // 2, 300: max(trials // 25, 1)}, arguments.processes)
    short_runs(2 * trials)
    timing()


if __name__ == "__main__":
    main()
