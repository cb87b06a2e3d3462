"""What the benchmarks share: clocks, simulated data, and the row that each measurement becomes."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.csv
from scipy.special import expit

COMMAND = str(Path(sys.executable).with_name("bayes-gallery"))

type Row = dict[str, str]


def against(ratio: float, target: float | None) -> Row:
    shown = f"{ratio:,.0f}" if ratio >= 10 else f"{ratio:.2f}"
    return {"ratio": shown, "target": "" if target is None else f"{target:g}" + " **missed**" * (ratio < target)}


def within(value: float, limit: float | None, unit: str) -> str:
    return "" if limit is None else f"{limit:g} {unit}" + " **missed**" * (value > limit)


def cpu_time[T](work: Callable[[], T], repeats: int = 1) -> tuple[float, T]:
    """The least CPU time of some runs, and the last result."""
    times = []
    for _ in range(repeats):
        began = time.process_time()
        result = work()
        times.append(time.process_time() - began)
    return min(times), result


def wall_time[T](work: Callable[[], T]) -> tuple[float, T]:
    began = time.perf_counter()
    result = work()
    return time.perf_counter() - began, result


class Usage(NamedTuple):
    seconds: float
    gigabytes: float


def process(words: Sequence[Any], folder: Path, environment: Mapping[str, str] | None = None) -> Usage:
    """Run a command. Its memory is the peak, over time, of the resident sizes of it and all its children together."""
    began, peak = time.perf_counter(), [0]
    env = os.environ | dict(environment or {})
    with subprocess.Popen(
        list(map(str, words)), cwd=folder, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as running:

        def watch() -> None:
            while running.returncode is None:
                try:
                    family = [parent := psutil.Process(running.pid), *parent.children(recursive=True)]
                    peak[0] = max(peak[0], sum(member.memory_info().rss for member in family))
                except psutil.Error:
                    pass
                time.sleep(0.1)

        threading.Thread(target=watch, daemon=True).start()
        _, errors = running.communicate()
    if running.returncode:
        raise RuntimeError(f"{words} ended with status {running.returncode}: {errors.decode()[-500:]}")
    return Usage(time.perf_counter() - began, peak[0] / 1e9)


def write_table(path: Path, options: dict[str, Any]) -> list[str]:
    """Save the options' data as CSV, and return the command's words for the same options."""
    pyarrow.csv.write_csv(pa.Table.from_pandas(options["data"].round(6), preserve_index=False), path)
    others = {name: value for name, value in options.items() if name != "data"}
    return ["--data", str(path), *(f"--{name}={value}" for name, value in others.items())]


def regression(topic: str, rows: int, predictors: int) -> dict[str, Any]:
    """Options for a regression on correlated predictors in mixed units."""
    rng = np.random.default_rng([rows, predictors])
    x = rng.standard_normal((rows, predictors)) + 0.7 * rng.standard_normal((rows, 1))
    signal = 0.3 + x @ rng.standard_normal(predictors) * 0.6 / np.sqrt(predictors)
    draw = {
        "linear": rng.normal,
        "logistic": lambda eta: rng.binomial(1, expit(eta)),
        "poisson": lambda eta: rng.poisson(np.exp(eta)),
        "negative-binomial": lambda eta: rng.poisson(rng.gamma(2, np.exp(eta + 1) / 2)),
        "student-t": lambda eta: eta + rng.standard_t(4, eta.size),
        "ordinal": lambda eta: np.digitize(rng.logistic(eta), [-1.5, -0.3, 0.6, 2]),
    }
    frame = pd.DataFrame(x * 10 ** rng.uniform(-1, 2, predictors)).add_prefix("x")
    return {"data": frame.assign(y=draw[topic](signal)), "formula": "y ~ " + " + ".join(frame)}


def blobs(rows: int, features: int, components: int) -> dict[str, Any]:
    """Options for a mixture of tilted clusters that touch but can be told apart."""
    rng = np.random.default_rng([rows, features, components])
    centres = rng.standard_normal((components, features))
    gaps = np.linalg.norm(centres[:, None] - centres, axis=-1)
    centres *= 5 / gaps[gaps > 0].min()
    tilts = np.eye(features) + 0.3 * rng.standard_normal((components, features, features)) / np.sqrt(features)
    k = rng.integers(components, size=rows)
    points = centres[k] + np.einsum("nab,nb->na", tilts[k], rng.standard_normal((rows, features)))
    return {"data": pd.DataFrame(points).add_prefix("x"), "components": components}
