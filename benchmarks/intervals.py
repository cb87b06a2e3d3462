"""How often do the default 95% intervals hold the truth? Each design fixes the truth, and draws many data sets.

    uv run python benchmarks/intervals.py [--sets 400] [WORD ...]

A row gives the coverage of the design's first slope, its posterior median over the truth, the coverage of all the
coefficients, of the intercept, and of any group sds, shape and degrees; and how
many fits were separated or did not converge. Those are counted too.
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
    own: float = 0.0
    """The shape, or the degrees of freedom."""
    groups: int = 0
    sds: tuple[float, ...] = ()
    """Of the groups' intercepts, and of any first slopes."""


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
DESIGNS += [
    Design("linear", "30 groups of 10, sd 1", normals(300, 1), [0, 1], groups=30, sds=(1,)),
    Design("linear", "4 groups of 10, sd 30", normals(40, 1), [0, 1], groups=4, sds=(30,)),
    Design("linear", "12 groups of 5, sd 0.2", normals(60, 1), [0, 1], groups=12, sds=(0.2,)),
    Design("linear", "10 groups of 12, with slopes", normals(120, 1), [0, 1], groups=10, sds=(1, 0.5)),
    Design("logistic", "30 groups of 10, sd 1", normals(300, 1), [0, 1], groups=30, sds=(1,)),
    Design("logistic", "12 groups of 20, rare, sd 3", normals(240, 1), [-3, 1], groups=12, sds=(3,)),
    Design("poisson", "8 groups of 10, sd 2", normals(80, 1), [0, 0.5], groups=8, sds=(2,)),
    Design("negative-binomial", "15 groups of 8, shape 2, sd 0.7", normals(120, 1), [1, 0.5], 2, 15, (0.7,)),
    Design("ordinal", "15 groups of 10, sd 1", normals(150, 1), [0, 1], groups=15, sds=(1,)),
    Design("student-t", "10 groups of 8, 3 degrees, sd 5", normals(80, 1), [0, 1], 3, 10, (5,)),
    Design("negative-binomial", "60 rows, shape 0.3", normals(60, 2), [1, 1], 0.3),
    Design("negative-binomial", "1,000 rows, counts in thousands, shape 50", normals(1_000, 2), [8, 1], 50),
    Design("student-t", "30 rows, 2 degrees, a steep slope", normals(30, 2), [0, 100], 2),
    Design("student-t", "1,000 rows, 5 degrees", normals(1_000, 3), [0, 0.2], 5),
    Design("ordinal", "50 rows, 3 predictors", normals(50, 3), [0, 2, -1]),
    Design("ordinal", "the doses", doses(), [-2, 1]),
    Design("ordinal", "1,000 rows, 3 predictors", normals(1_000, 3), [0, 0.5]),
]


def trial(task: tuple[int, int]) -> dict[str, float]:
    """One data set. For classification the truth is each further class's coefficients less the first's."""
    design, rng = DESIGNS[task[0]], np.random.default_rng(task)
    x = design.predictors(rng)
    width = x.shape[1] + 1
    truth = np.pad(np.array(design.coef, float), (0, -len(design.coef) % width)).reshape(-1, width)
    predictor = truth[:, 0] + x @ truth[:, 1:].T
    group, effects = np.arange(len(x)) % max(design.groups, 1), rng.spawn(1)[0].standard_normal((2, len(x)))
    for sd, effect, column in zip(design.sds, effects, (1, x[:, 0]), strict=False):
        predictor[:, 0] += sd * effect[group] * column
    outcome = {
        "negative-binomial": lambda: rng.poisson(rng.gamma(design.own, np.exp(predictor[:, 0]) / design.own)),
        "student-t": lambda: predictor[:, 0] + rng.standard_t(design.own, len(x)),
        "ordinal": lambda: np.digitize(rng.logistic(predictor[:, 0]), [0, 1, 2.5]),
        "linear": lambda: rng.normal(predictor[:, 0]),
        "logistic": lambda: rng.binomial(1, expit(predictor[:, 0])),
        "poisson": lambda: rng.poisson(np.exp(predictor[:, 0])),
        "classification": lambda: rng.multinomial(1, softmax(np.pad(predictor, ((0, 0), (1, 0))), axis=1)).argmax(1),
    }[design.topic]()
    logging.getLogger("bayes_gallery").setLevel(logging.ERROR)
    warnings.simplefilter("ignore", bg.ConvergenceWarning)
    rows, formula = pd.DataFrame(x).add_prefix("x").assign(y=outcome), "y ~ ."
    if design.groups:
        rows, formula = rows.assign(g=group), f"y ~ . + ({'x0' if design.sds[1:] else 1} | g)"
    options = {"levels": range(4)} if design.topic == "ordinal" else {}
    fit = bg.fit(design.topic, rows, formula=formula, seed=task[1], threads=1, **options)
    draws = fit.posterior["coef"].values
    if design.topic == "ordinal":  # the first cut is at 0
        draws = np.concatenate([-fit.posterior["cutpoint"].values[..., :1], draws], axis=-1)
    others = {"sd": design.sds, "shape": design.own, "degrees": design.own}
    ends = {
        name: fit.posterior[name].quantile([0.025, 0.975], ["chain", "draw"]).values
        for name in others
        if name in fit.posterior
    }
    scales = [((low < others[name]) & (others[name] < high)).mean() for name, (low, high) in ends.items()]
    draws = (draws[..., 1:] - draws[..., :1]).swapaxes(2, 3) if draws.ndim == 4 else draws[:, :, None]
    low, median, high = np.quantile(draws, [0.025, 0.5, 0.975], axis=(0, 1))
    held = (low < truth) & (truth < high)
    return {
        "held": held[0, 1],
        "ratio": median[0, 1] / truth[0, 1],
        "all": held.mean(),
        "intercept": held[0, 0],
        "scales": np.mean(scales) if scales else np.nan,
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
        "| Topic | Design | Slope held | Estimate ÷ truth | All held | Intercept held | Scales held |"
        " Separated | Unconverged |\n" + "|---" * 9 + "|"
    )
    for number, design in enumerate(DESIGNS):
        if any(word in f"{design.topic} {design.about}" for word in options.words or [""]):
            tasks = [(number, each) for each in range(options.sets)]
            found = pd.DataFrame(result for _, result in completed(trial, tasks, processes=options.processes))
            cells = f"{found['held'].mean():.1%} | {found['ratio'].median():.2f} | {found['all'].mean():.1%}"
            cells += f" | {found['intercept'].mean():.1%} | {found['scales'].mean():.1%}".replace("nan%", "")
            cells += f" | {found['separated'].sum()} | {found['unconverged'].sum()}"
            print(f"| {design.topic} | {design.about} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
