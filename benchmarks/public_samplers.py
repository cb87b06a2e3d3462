"""`check_sampler` on public samplers and on ours. Each fault is then confirmed by a plain variance, with no verdict.

uv run --group benchmark python benchmarks/public_samplers.py [WORD ...]
uv run --group benchmark --with numpyro==0.21.0 python benchmarks/public_samplers.py AIES
"""

import os
import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from loky import cpu_count

import bayes_gallery as bg
from bayes_gallery.engine.workers import completed

EXAMPLES = os.fspath(Path(__file__).parents[1] / "examples" / "samplers")
TARGETS = ["normal", "correlated", "banana", "log-gamma"]
SAMPLERS = [
    *(("emcee", f"{name}Move") for name in ("Stretch", "DE", "DESnooker", "Walk")),
    *(("numpyro", name) for name in ("NUTS", "AIES")),
    ("blackjax", "NUTS"),
    *(("pymc", name) for name in ("NUTS", "Slice", "Metropolis", "DEMetropolisZ")),
    *(("bayes-gallery", name) for name in ("nuts", "hmc", "langevin", "slice", "metropolis")),
]


def adapter(library: str, name: str) -> Callable[..., Any]:
    sys.path.insert(0, EXAMPLES)
    module = import_module("with_ours" if library == "bayes-gallery" else f"with_{library}")
    match library:
        case "emcee":
            return partial(module.sampler, move=getattr(module.emcee.moves, name))
        case "pymc":
            return partial(module.sampler, method=getattr(module.pm, name))
        case "bayes-gallery":
            return partial(module.sampler, method=name)
    return module.ensemble if name == "AIES" else module.sampler


def row(which: tuple[str, str]) -> str:
    sampler = adapter(*which)
    report, variance = bg.check_sampler(sampler, TARGETS), ""
    if report.status == "disagree":
        normal = bg.TargetView(bg.list_targets()[0])
        runs = [np.mean(np.square(sampler(normal, np.random.default_rng(seed), 2_000))) for seed in range(3)]
        variance = f"{np.mean(runs):.2f} ± {np.std(runs, ddof=1) / 3**0.5:.2f}"
    step = ""
    if which[0] == "emcee" or which[1] == "AIES":
        module = import_module(f"with_{which[0]}")
        function = partial(module.step, **sampler.keywords) if isinstance(sampler, partial) else module.step
        step = bg.check_step(function, "normal", walkers=module.walkers).table["finding"].item()
    return (
        f"| {which[0]} {version(which[0])} | {which[1]} | {' | '.join(report.table['finding'])} | {step} | {variance} |"
    )


def main() -> None:
    chosen = [each for each in SAMPLERS if any(word in " ".join(each) for word in sys.argv[1:] or [""])]
    print(f"| Library | Sampler | {' | '.join(TARGETS)} | Its step, on normal | Variance on normal |\n{'|---' * 8}|")
    for _, line in completed(row, chosen, processes=cpu_count()):
        print(line, flush=True)


if __name__ == "__main__":
    main()
