"""Every topic and every kind of work, from Python and from the command, on small and large inputs."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from measuring import COMMAND, Row, blobs, process, regression, wall_time, write_table
from pairs import run

import bayes_gallery as bg
from bayes_gallery import catalogue
from bayes_gallery.data.passages import passages
from bayes_gallery.data.readers import columns
from bayes_gallery.data.readers.sources import read_table


def topics() -> Iterator[Row]:
    """On the bundled data, after a first call has compiled the default method."""
    with tempfile.TemporaryDirectory() as folder:
        for topic in catalogue.all_topics():
            bg.fit(topic)
            fitting, _ = wall_time(partial(bg.fit, topic))
            command = process([COMMAND, "fit", topic.name], Path(folder)).seconds
            judging, result = wall_time(partial(bg.run, topic))
            rendering, page = wall_time(partial(result.save, folder))
            yield {
                "topic": topic.name,
                "`bg.fit`": f"{fitting:.2f}",
                "`fit`": f"{command:.1f}",
                "`bg.run`": f"{judging:.1f}",
                "writing the page": f"{rendering:.1f}",
                "page (MB)": f"{page.stat().st_size / 1e6:.1f}",
            }


def _large_problems() -> Iterator[tuple[str, str, dict[str, Any]]]:
    rng = np.random.default_rng(0)
    for name in ("linear", "logistic", "poisson"):
        yield name, "50,000 × 12", regression(name, 50_000, 12)
    yield "logistic", "5,000 × 60", regression("logistic", 5_000, 60)
    yield "mixture", "20,000 × 3, 5 components", blobs(20_000, 3, 5)
    yield "clustering", "100,000 × 6, 5 components", blobs(100_000, 6, 5)
    x = rng.uniform(0, 10, 200_000)
    curve = pd.DataFrame({"x": x, "y": np.sin(x) + rng.normal(0, 0.3, x.size)})
    yield "polynomial", "200,000 rows", {"data": curve, "formula": "y ~ x"}
    points = regression("linear", 20_000, 6)["data"]
    kinds = pd.qcut(points["y"], 4, list("abcd")).astype(str)
    yield "classification", "20,000 × 6, 4 classes", {"data": points.assign(y=kinds), "formula": "y ~ ."}
    texts = passages().assign(era=lambda frame: "from " + (frame["year"] // 50 * 50).astype(str))[["text", "era"]]
    yield "naive-bayes", f"{len(texts):,} passages", {"data": texts, "text": "text", "label": "era"}
    yield "lda", "2,000 passages, 15 topics", {"data": texts[:2_000], "text": "text", "topics": 15}
    yield "prediction", "2,000 passages", {"data": texts[:2_000], "text": "text"}
    yield "seven-scientists", "100 readings", {"data": pd.DataFrame({"x": rng.standard_t(2, 100)})}


def inputs() -> Iterator[Row]:
    """`fit` with its defaults, and then `predict` on the same rows. Python is given a DataFrame, the command a file."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for topic, label, options in _large_problems():
            bg.fit(topic, **options | {"data": options["data"][::10]}, draws=10)
            fitting, fit = wall_time(partial(bg.fit, topic, **options))
            words = write_table(folder / "rows.csv", options)
            command = process([COMMAND, "fit", topic, *words, "--out", "fit.nc"], folder).seconds
            row = {"problem": f"{topic}, {label}", "`bg.fit`": f"{fitting:.2f}", "`fit`": f"{command:.1f}"}
            row |= {"`bg.predict`": "", "`predict`": ""}
            if catalogue.find(topic).predict:
                row["`bg.predict`"] = f"{wall_time(partial(bg.predict, fit, options['data']))[0]:.2f}"
                row["`predict`"] = f"{process([COMMAND, 'predict', 'fit.nc', *words[:2]], folder).seconds:.1f}"
            yield row


def others() -> Iterator[Row]:
    """The rest of the Python interface. Whole commands are in commands.py."""
    with tempfile.TemporaryDirectory() as folder:
        for rows in (2_000, 200_000):
            write_table(path := Path(folder, "rows.csv"), regression("linear", rows, 20))

            def read(path: Path = path) -> list[pd.Series]:
                table = read_table(path)
                return [columns.numbers(table, name) for name in table.frame]

            ours, theirs = (min(wall_time(work)[0] for _ in range(3)) for work in (read, partial(pd.read_csv, path)))
            yield {
                "work": f"reading {rows:,} × 21 numbers",
                "seconds": f"{ours:.2f}",
                "`pandas.read_csv`": f"{theirs:.3f}",
            }
    works = {
        f"`bg.compare`, {size} parameters": partial(
            bg.compare, *({"x": run(np.random.default_rng(seed), size)} for seed in (0, 1))
        )
        for size in (3, 100)
    }
    works["`bg.calibrate` on linear, 200 simulations"] = partial(bg.calibrate, "linear", simulations=200)
    for label, work in works.items():
        yield {"work": label, "seconds": f"{wall_time(work)[0]:.2f}", "`pandas.read_csv`": ""}
