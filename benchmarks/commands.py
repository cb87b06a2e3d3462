"""Whole commands, as a user meets them: wall time and peak memory, cold and warm, small and large."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from measuring import COMMAND, Row, blobs, process, regression, within, write_table
from pairs import run

from bayes_gallery import catalogue

CORE = ["linear", "logistic", "mixture", "lda", "poisson"]
PLAIN_PYMC = """
import arviz as az, pandas as pd, pymc as pm
frame = pd.read_csv("small.csv")
x = frame.drop(columns="y")
with pm.Model():
    coef = pm.Normal("coef", 0, 2.5, shape=3)
    mean = pm.Normal("intercept", 0, 2.5) + ((x - x.mean()) / x.std()).to_numpy() @ coef
    pm.Normal("y", mean, pm.HalfNormal("sigma", 2.5), observed=frame["y"])
    print(az.summary(pm.sample(chains=4, progressbar=False)))
"""


class Bench:
    """A scratch folder with empty compiler caches of its own."""

    def __init__(self, folder: str) -> None:
        self.folder = Path(folder)
        self.empty_caches()

    def empty_caches(self) -> None:
        caches = tempfile.mkdtemp(dir=self.folder)
        self.environment = {
            "NUMBA_CACHE_DIR": f"{caches}/numba",
            "PYTENSOR_FLAGS": f"base_compiledir={caches}/pytensor",
        }

    def row(self, label: str, *words: Any, seconds: float | None = None, gigabytes: float | None = None) -> Row:
        used = process(words if words[0] == sys.executable else [COMMAND, *words], self.folder, self.environment)
        limits = filter(None, [within(used.seconds, seconds, "s"), within(used.gigabytes, gigabytes, "GB")])
        return {
            "command": label,
            "seconds": f"{used.seconds:.1f}",
            "GB": f"{used.gigabytes:.2f}",
            "limit": ", ".join(limits),
        }

    def table(self, name: str, options: dict[str, Any]) -> list[str]:
        return write_table(self.folder / name, options)


def small() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(folder)
        data = bench.table("small.csv", regression("linear", 200, 3))
        yield bench.row("first `fit linear`, 200 rows", "fit", "linear", *data, seconds=15)
        yield (ours := bench.row("the same, warm", "fit", "linear", *data))
        bench.row("", sys.executable, "-c", PLAIN_PYMC)
        plain = bench.row("a plain PyMC script that prints `az.summary`, warm", sys.executable, "-c", PLAIN_PYMC)
        ratio = float(plain["seconds"]) / float(ours["seconds"])
        yield plain | {"limit": f"{ratio:.1f} times ours; target 3" + " **missed**" * (ratio < 3)}
        yield bench.row("`fit linear` with `--out`", "fit", "linear", *data, "--out", "fit.nc")
        yield bench.row("`predict`, 200 rows", "predict", "fit.nc", "--data", "small.csv")
        yield bench.row("`list`", "list")
        for name in "ab":
            np.savez(bench.folder / name, x=run(np.random.default_rng(ord(name)), 100))
        yield bench.row("`compare`, 100 parameters", "compare", "a.npz", "b.npz")
        yield bench.row("first `fit logistic`", "fit", "logistic", seconds=15)
        yield bench.row("first `fit mixture`", "fit", "mixture", seconds=15)
        yield bench.row("first `fit lda`", "fit", "lda", seconds=15)
        for name in ("linear", "logistic", "poisson"):
            yield bench.row(
                f"`calibrate {name}`, 1,000 simulations", "calibrate", name, "--simulations", 1_000, seconds=120
            )
        bench.empty_caches()
        yield bench.row("first `run linear`", "run", "linear", seconds=45)


def gallery() -> Iterator[Row]:
    """The whole gallery, in two commands that share their caches."""
    others = [name for name in catalogue.names() if name not in CORE]
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(folder)
        for state, core_limit, limit in (("cold", 300, 720), ("warm", 120, 300)):
            yield (
                core := bench.row(
                    f"`run` on the five core topics, {state}", "run", *CORE, seconds=core_limit, gigabytes=2
                )
            )
            rest = bench.row(f"`run` on the other {len(others)}, {state}", "run", *others)
            total = float(core["seconds"]) + float(rest["seconds"])
            yield rest | {"limit": f"{total:.0f} s with the five; {within(total, limit, 's')}"}


def _write_corpus(path: Path, tokens: int) -> None:
    """Documents of 200 words from 100 topics, each a Zipf law on its own ordering of 20,000 words."""
    rng = np.random.default_rng(tokens)
    documents, zipf = tokens // 200, 1 / np.arange(1, 20_001) ** 1.2
    orders = rng.permuted(np.tile(np.arange(20_000), (100, 1)), axis=1)
    topic = np.take_along_axis(rng.integers(100, size=(documents, 4)), rng.integers(4, size=(documents, 200)), axis=1)
    words = np.array([f"w{j}" for j in range(20_000)], dtype=object)[
        orders[topic, rng.choice(20_000, topic.shape, p=zipf / zipf.sum())]
    ]
    path.write_text("\n".join(map(" ".join, words)))


def large() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(folder)
        for words in (["linear"], ["logistic"], ["mixture"], ["lda", "--method", "gibbs", "--draws", 600]):
            bench.row("", "fit", *words)
        for share in (10, 1):
            rows, full = 1_000_000 // share, share == 1
            for name in ("linear", "logistic"):
                data = bench.table("rows.csv", regression(name, rows, 20))
                limits = {"seconds": 60, "gigabytes": 2} if full else {}
                yield bench.row(f"`fit {name}`, {rows:,} × 20", "fit", name, *data, "--out", "fit.nc", **limits)
            if not full:
                yield bench.row(f"`predict`, {rows:,} × 20", "predict", "fit.nc", "--data", "rows.csv")
            data = bench.table("points.csv", blobs(rows // 10, 10, 8))
            yield bench.row(f"`fit mixture`, {rows // 10:,} × 10, 8 components", "fit", "mixture", *data)
            _write_corpus(bench.folder / "corpus.txt", 10 * rows)
            label = f"`fit lda`, {10 * rows:,} tokens, 100 topics"
            yield bench.row(label, "fit", "lda", "--data", "corpus.txt", "--topics", 100, gigabytes=4 if full else None)
