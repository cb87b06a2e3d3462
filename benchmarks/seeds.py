"""Does every topic keep its promises on seeds that it was not developed on?

uv run python benchmarks/seeds.py FIRST_SEED [TOPIC ...]
"""

import sys
import time

from loky import cpu_count

import bayes_gallery as bg
from bayes_gallery import catalogue
from bayes_gallery.engine.workers import completed


def ten_seeds(task: tuple[str, int]) -> tuple[int, list[str]]:
    (name, first), began = task, time.perf_counter()
    agreed, remarks = 0, []
    for seed in range(first, first + 10):
        result = bg.run(name, seed=seed, threads=1)
        agreed += result.status == "agree"
        for method, verdict in result.verdicts.items():
            alarms = [note for note in verdict.notes if "did not recur" in note]
            remarks += [f"  seed {seed}, {method}: {text}" for text in ([] if verdict else [repr(verdict)]) + alarms]
    return agreed, [f"{name}: agree on {agreed} of 10 ({time.perf_counter() - began:.0f} s)", *remarks]


def main() -> None:
    first, names = int(sys.argv[1]), sys.argv[2:] or catalogue.names()
    total = 0
    for _, (agreed, lines) in completed(ten_seeds, [(name, first) for name in names], processes=cpu_count()):
        print(*lines, sep="\n", flush=True)
        total += agreed
    sys.exit(total < 10 * len(names))


if __name__ == "__main__":
    main()
