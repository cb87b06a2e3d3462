"""Fuzz the parsers that are ours: formulas, numbers and dates, tables, and other programs' draws.

    uv run python benchmarks/fuzz.py [--cases 20000] [--seed 0]

Each case is a valid input with a few random edits. It must be read or refused with an InputError, within 3 s. A formula
must also run none of its text, and a number that Python reads must come out as Python's.
"""

import argparse
import random
import sys
import tempfile
import time
import warnings
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import CodeType

import numpy as np
import pandas as pd

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.formulas.design import rebuild
from bayes_gallery.data.problems.regression_reader import read_regression
from bayes_gallery.data.readers import columns, dates, levels
from bayes_gallery.data.readers.draws import read_draws
from bayes_gallery.data.readers.sources import read_table
from bayes_gallery.data.readers.tables import Reading

PIECES = [*"()[]{}`'\"\\,.;:+-*/^%&|~<>=!@#$ \t\n\r\0_01e9é−€"]
PIECES += "** // == %in% np. contr. C I bs cr poly scale center log Sum df= levels= knots= True None lambda for".split()  # noqa: SIM905
PIECES += ["planted", "planted()", "x", "g", "1e999", "99999999999999999999", "NA", "inf", "Total", "mean", "\ufeff"]
PIECES += [" and ", " not "]
FORMULAS = [
    "y ~ x * g + C(k, Treatment(2)) - 1",
    "log(y) ~ poly(x, 2) + I((x > 3) & (g == 'a')) + bs(`z z`, df=4)",
    "y ~ I(x > 3 & !C(g) == 'a' | k == 1) + C(k):I(k**2) + x * g - x:g",
    "y ~ (. - k)**2 + cr(x, knots=[3, 5]) + {center(x) / 2} + C(g, Sum, levels=['b', 'a'])",
]
CELLS = [
    "12",
    "-3.25e2",
    "1,234.5",
    "$1,200",
    "(12)",
    "12 %",
    "1 234,5",
    "2021-03-04",
    "13/01/2021 10:00",
    "Jan 5, 2021",
]
TABLE = 'Title\n\ng,x,y\na,1,2.5\nb,2,"3"\na,4,1\nb,7,6\nTotal,14,12.5\nMean,3.5,3.125\nSource: ours\n'
DRAWS = [
    "chain,draw,mu,theta[1],theta[2]\n0,0,1,2,3\n0,1,2,3,4\n1,0,3,4,5\n1,1,4,5,6\n",
    "chain,draw,variable,value\n0,0,a,1\n0,1,a,2\n0,0,b,3\n0,1,b,4\n",
    "# save_warmup = 1\n# num_warmup = 1\n# thin = 1\nlp__,divergent__,a.1.1,a.2.1\n1,0,2,3\n2,0,3,4\n3,1,4,5\n",
]
FRAME = pd.DataFrame({"x": np.arange(1.0, 13), "z z": np.arange(12.0) ** 2, "g": list("ab" * 6), "k": [1, 2, 3] * 4})
FRAME["y"] = np.sqrt(FRAME["x"])


def edited(text: str, rng: random.Random) -> str:
    for _ in range(rng.randint(1, 4)):
        at, other = rng.randrange(len(text) + 1), rng.randrange(len(text) + 1)
        piece = rng.choice([rng.choice(PIECES), rng.choice(PIECES), "", text[other : other + rng.randrange(12)]])
        text = text[:at] + piece + text[at + rng.choice([0, 0, 1, 3]) :]
    return text


def watch(event: str, arguments: tuple[object, ...]) -> None:
    if event == "exec" and isinstance(code := arguments[0], CodeType) and "planted" in code.co_names:
        raise SystemExit("part of a formula was run")


def formula(text: str, path: Path) -> None:
    recipe = read_regression("linear", FRAME, text).recipe
    assert len(rebuild(read_table(FRAME[:3], reading=Reading(fitted=recipe["written"])), recipe)[0]) == 3


def cell(text: str, path: Path) -> None:
    table = read_table({"x": [text, text, ""]})
    with suppress(InputError):
        levels.events(table, "x")
    value = dates.measurements(table, "x")[0]
    with suppress(ValueError):
        assert value == float(text) or (np.isnan(value) and text.strip().lower().lstrip("+-") in columns.NO_NUMBER)


def table(text: str, path: Path) -> None:
    path.write_text(text, encoding="utf-8", newline="")
    read_regression("linear", path, "y ~ x + g")


def draws(text: str, path: Path) -> None:
    path.write_text(text, encoding="utf-8", newline="")
    read_draws(path, "A")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    sys.addaudithook(watch)
    warnings.simplefilter("ignore")
    readers: dict[Callable[[str, Path], None], list[str]] = {
        formula: FORMULAS,
        cell: CELLS,
        table: [TABLE],
        draws: DRAWS,
    }
    rng, faults = random.Random(options.seed), dict[str, str]()
    with tempfile.TemporaryDirectory() as folder:
        for reader, seeds in readers.items():
            outcomes = Counter[str]()
            for _ in range(options.cases):
                text, began = edited(rng.choice(seeds), rng), time.process_time()
                try:
                    reader(text, Path(folder, "case.csv"))
                    outcomes["read"] += 1
                except InputError:
                    outcomes["refused"] += 1
                except Exception as error:
                    outcomes["failed"] += 1
                    faults.setdefault(f"{reader.__name__}: {error!r:.50}", text)
                if time.process_time() - began > 3:
                    faults[f"{reader.__name__}: slow"] = text
            print(reader.__name__, dict(outcomes), flush=True)
    for fault, text in faults.items():
        print(f"{fault} on {text!r}")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
