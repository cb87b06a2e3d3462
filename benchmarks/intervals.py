"""How often do the default 95% intervals hold the truth? Each design fixes the truth, and draws many data sets.

    uv run python benchmarks/intervals.py [--sets 400] [WORD ...]

A row gives the coverage of the design's first slope, its posterior median over the truth, the coverage of all the
coefficients and of the intercept, and how many fits were separated or did not converge. Those are counted too.
"""

import argparse
import logging
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import expit, softmax

import bayes_gallery as bg
from bayes_gallery.engine.workers import completed

DOSES = [0, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1_000]


class Design(NamedTuple):
    topic: str
    about: str
    predictors: Callable[[Generator], Any]
    coef: list[float]
    """The intercept, and then the slopes that are not zero."""


def normals(rows: int, count: int) -> Callable[[Generator], np.ndarray]:
    return lambda rng: rng.standard_normal((rows, count))


def doses(others: int = 0) -> Callable[[Generator], np.ndarray]:
    return lambda rng: np.column_stack([np.repeat(DOSES, 30), rng.standard_normal((300, others))])


def twins(rng: Generator) -> np.ndarray:
    return rng.standard_normal((400, 1)) + 0.02 * rng.standard_normal((400, 2))


def days(rng: Generator) -> np.ndarray:
    return np.arange(365.0)[:, None] ** [2, 1]


def with_levels(rows: int, levels: int) -> Callable[[Generator], np.ndarray]:
    return lambda rng: np.column_stack([rng.standard_normal(rows), np.eye(levels)[np.arange(rows) % levels, 1:]])


def two_arms(rows: int, treated: int) -> Callable[[Generator], np.ndarray]:
    return lambda rng: (np.arange(rows) < treated)[:, None].astype(float)


def with_an_empty_level(rng: Generator) -> np.ndarray:
    return np.column_stack([np.repeat(DOSES, 30), np.arange(300) < 10])


DESIGNS = [
    Design("logistic", "doses from 0 to 1,000, slope 1, 300 rows", doses(), [-2, 1]),
    Design("poisson", "an outbreak within 365 days, quadratic", days, [-0.005 * 60**2 + 4, -0.005, 0.6]),
    Design("poisson", "decay over 100 steps", lambda rng: np.arange(100.0)[:, None], [5, -0.5]),
    Design("logistic", "60 rows, 3 predictors", normals(60, 3), [0, 1, -1, 0.5]),
    Design("logistic", "the effect is the difference of two near twins", twins, [0, 30, -30]),
    Design("logistic", "150 rows, 20 predictors, six of them real", normals(150, 20), [0, 1, -1, 1, -0.5, 0.5, 0.5]),
    Design("logistic", "the same, one real", normals(150, 20), [0, 1.5]),
    Design(
        "logistic",
        "a skewed share that decides nearly every row, 1,300 rows",
        lambda rng: np.column_stack([rng.lognormal(-4, 2.5, 1_300), rng.standard_normal((1_300, 2))]),
        [-4, 2_800, -1, 0.2],
    ),
    Design("logistic", "the doses, beside five idle predictors", doses(5), [-2, 1]),
    Design("logistic", "the doses, beside a level with no events", with_an_empty_level, [-2, 1, -5]),
    Design("logistic", "5,000 rows, 5 predictors", normals(5_000, 5), [-1, 1, -0.5, 0.2]),
    Design("logistic", "25 rows, a steep slope", normals(25, 1), [0, 3]),
    Design("logistic", "200 rows, a very steep slope", normals(200, 1), [0, 15]),
    Design("logistic", "a weak effect in 40 rows", normals(40, 2), [0.5, 0.2]),
    Design("logistic", "50 events in 3,000 rows, 15 predictors", normals(3_000, 15), [-4.6, 1]),
    Design("logistic", "five events in 20,000 rows", normals(20_000, 1), [-8.8, 1]),
    Design("logistic", "a slope beside 40 levels, 1,000 rows", with_levels(1_000, 40), [0, 0.7]),
    Design("logistic", "a large effect in 15 of 500 rows", two_arms(500, 15), [-2, 3]),
    Design("logistic", "two arms of 20, odds ratio 50", two_arms(40, 20), [-2, 4]),
    Design("poisson", "5,000 rows, 5 predictors", normals(5_000, 5), [0.5, 0.5, -0.3]),
    Design("poisson", "100 rows, 20 predictors, one real", normals(100, 20), [0, 1]),
    Design("poisson", "a slope beside 40 levels, 400 rows", with_levels(400, 40), [0, 1]),
    Design("poisson", "two arms of 10, rate ratio 1 in 10", two_arms(20, 10), [0.7, -2.3]),
    Design("poisson", "counts in the millions, 12 rows", normals(12, 2), [14, 2, 0.01]),
    Design(
        "poisson",
        "decay, beside eight idle predictors",
        lambda rng: np.column_stack([np.arange(200.0), rng.standard_normal((200, 8))]),
        [3, -0.3],
    ),
    Design("classification", "the doses, two classes", doses(), [-2, 1]),
    Design("classification", "the same, beside five idle predictors", doses(5), [-2, 1]),
    Design("classification", "the doses, three classes", doses(), [-2, 1, -2, 0.5]),
    Design("classification", "near twins, two classes", twins, [0, 30, -30]),
    Design("classification", "150 rows, 8 predictors, three classes", normals(150, 8), [0, 1.5, *[0] * 7, 0, 0, 1]),
    Design("classification", "1,500 rows, 2 predictors, three classes", normals(1_500, 2), [0, 1, 0, 0.5, -1, 2]),
    Design("linear", "five rows", normals(5, 1), [0, 1]),
    Design("linear", "eight rows, 4 predictors", normals(8, 4), [3, 100, -1]),
    Design("linear", "1,000 rows, 5 predictors", normals(1_000, 5), [0, 0.1]),
]


def trial(task: tuple[int, int]) -> dict[str, float]:
    """One data set. For classification the truth is each further class's coefficients less the first's."""
    design, rng = DESIGNS[task[0]], np.random.default_rng(task)
    x = design.predictors(rng)
    width = x.shape[1] + 1
    truth = np.pad(np.array(design.coef, float), (0, -len(design.coef) % width)).reshape(-1, width)
    predictor = truth[:, 0] + x @ truth[:, 1:].T
    outcome = {
        "linear": lambda: rng.normal(predictor[:, 0]),
        "logistic": lambda: rng.binomial(1, expit(predictor[:, 0])),
        "poisson": lambda: rng.poisson(np.exp(predictor[:, 0])),
        "classification": lambda: rng.multinomial(1, softmax(np.pad(predictor, ((0, 0), (1, 0))), axis=1)).argmax(1),
    }[design.topic]()
    logging.getLogger("bayes_gallery").setLevel(logging.ERROR)
    warnings.simplefilter("ignore", bg.ConvergenceWarning)
    fit = bg.fit(
        design.topic, pd.DataFrame(x).add_prefix("x").assign(y=outcome), formula="y ~ .", seed=task[1], threads=1
    )
    draws = fit.posterior["coef"].values
    draws = (draws[..., 1:] - draws[..., :1]).swapaxes(2, 3) if draws.ndim == 4 else draws[:, :, None]
    low, median, high = np.quantile(draws, [0.025, 0.5, 0.975], axis=(0, 1))
    held = (low < truth) & (truth < high)
    return {
        "held": held[0, 1],
        "ratio": median[0, 1] / truth[0, 1],
        "all": held.mean(),
        "intercept": held[0, 0],
        "separated": "separation" in fit.attrs["notices"],
        "unconverged": fit.attrs["status"] != "converged",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only the designs that mention one of these")
    parser.add_argument("--sets", type=int, default=400)
    parser.add_argument("--processes", type=int, default=2)
    options = parser.parse_args()
    print(
        "| Topic | Design | Slope held | Estimate ÷ truth | All held | Intercept held | Separated | Unconverged |\n"
        + "|---" * 8
        + "|"
    )
    for number, design in enumerate(DESIGNS):
        if any(word in f"{design.topic} {design.about}" for word in options.words or [""]):
            tasks = [(number, each) for each in range(options.sets)]
            found = pd.DataFrame(result for _, result in completed(trial, tasks, processes=options.processes))
            cells = f"{found['held'].mean():.1%} | {found['ratio'].median():.2f} | {found['all'].mean():.1%}"
            cells += f" | {found['intercept'].mean():.1%} | {found['separated'].sum()} | {found['unconverged'].sum()}"
            print(f"| {design.topic} | {design.about} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
