"""What the pages of the regressions share: model checks, and a figure that suits any formula."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from bayes_gallery.data.formulas.design import formula_of
from bayes_gallery.data.formulas.families import level_probabilities
from bayes_gallery.data.problems.regression import Regression
from bayes_gallery.data.readers import dates
from bayes_gallery.report import model_checks
from bayes_gallery.report.exhibits import GREY, INK, Exhibit, canvas, colour, exhibit, legend
from bayes_gallery.study import Study
from bayes_gallery.topics.shared.outcomes import Predictions
from bayes_gallery.topics.shared.regression import own_parameters, predictors

SCALES = {
    "linear": "",
    "student-t": "",
    "logistic": "the log odds of ",
    "poisson": "the log rate of ",
    "negative-binomial": "the log rate of ",
    "ordinal": "the log odds of a higher ",
}
"""What a family's predictor is, put before the outcome's name."""


def band(axes: Any, x: np.ndarray, curve: pd.DataFrame, shade: str, label: str = "posterior mean") -> None:
    inner = "mean_lower" in curve
    if inner:
        axes.fill_between(
            x, curve["lower"], curve["upper"], color=shade, alpha=0.14, linewidth=0, label="95% for a new value"
        )
    low, high = (curve["mean_lower"], curve["mean_upper"]) if inner else (curve["lower"], curve["upper"])
    axes.fill_between(x, low, high, color=shade, alpha=0.28, linewidth=0, label="95% for the mean" if inner else None)
    axes.plot(x, curve["mean"], color=shade, label=label)


def some_observations(problem: Regression) -> tuple[np.ndarray, int]:
    """Rows, with repeats where they have frequencies, and how many observations they were chosen from."""
    ends = np.arange(1, problem.outcome.size + 1) if problem.frequency is None else problem.frequency.cumsum()
    return np.searchsorted(ends, model_checks.some_rows(int(ends[-1])), "right"), int(ends[-1])


def checks(predictions: Predictions, study: Study) -> Iterator[Exhibit]:
    problem, family, draws = study.problem, predictions.family, model_checks.some_draws(study.default.aligned)
    rows, total = some_observations(problem)
    predictor, own, observed = (
        predictors(problem, draws, rows).T,
        own_parameters(problem, draws, rows),
        problem.observed[rows],
    )
    replicates = family.simulate(np.random.default_rng(0), family.mean(predictor), own).T
    if family.outcome == "binary" and problem.trials is None:
        yield model_checks.calibration_exhibit(problem.outcome_name, observed, replicates)
    else:
        name = problem.outcome_name + " (its level, from 0)" * (family.outcome == "ordinal")
        yield model_checks.predictive_exhibit({name: observed}, lambda _: replicates)
    yield model_checks.loo_exhibit(
        family.log_probability(observed[:, None], predictor, own).T,
        total,
        describe=lambda i: model_checks.in_words(problem.rows.iloc[rows[i]].to_dict()),
    )


def stacked_levels(axes: Any, places: np.ndarray, expected: np.ndarray, seen: np.ndarray, levels: list[str]) -> None:
    """Bars of the expected shares, shaped (place, level), with marks at the boundaries that were seen."""
    from matplotlib import colormaps

    for at, shade in enumerate(colormaps["Blues"](np.linspace(0.15, 0.7, len(levels)))):
        label = levels[at] if len(levels) <= 12 or at in (0, len(levels) - 1) else None
        axes.barh(
            places, expected[:, at], left=expected[:, :at].sum(axis=1), color=shade, edgecolor="white", label=label
        )
    axes.scatter(seen.cumsum(axis=1)[:, :-1], np.repeat(places, len(levels) - 1), 70, INK, marker="|", label="observed")
    axes.set(xlim=(0, 1))
    axes.invert_yaxis()


def _ordinal_figure(study: Study) -> Exhibit:
    problem, draws = study.problem, model_checks.some_draws(study.default.aligned, 100)
    rows, levels = some_observations(problem)[0], problem.recipe["outcome_levels"]
    predictor = predictors(problem, draws, rows).T
    chances = level_probabilities(predictor, own_parameters(problem, draws)["cutpoint"]).mean(axis=1)
    score = predictor.mean(axis=1)
    band = np.searchsorted(np.quantile(score, np.linspace(0, 1, int(np.clip(rows.size // 30, 2, 8)) + 1)[1:-1]), score)
    shares = [
        pd.DataFrame(each).groupby(band).mean().to_numpy()
        for each in (chances, np.eye(len(levels))[problem.outcome[rows].astype(int)])
    ]
    figure, axes = canvas()
    stacked_levels(axes, np.arange(1, len(shares[0]) + 1), shares[0], shares[1], levels)
    axes.set(
        xlabel=f"share at each level of {problem.outcome_name}", ylabel="rows, from the lowest predictor", yticks=[]
    )
    legend(axes)
    caption = (
        "Each bar is the fit's shares for a band of rows, and the black marks are where the data puts the boundaries."
    )
    return exhibit(f"{problem.outcome_name}, observed against expected", figure, caption)


def fitted_figure(predictions: Predictions, study: Study) -> Exhibit:
    """The fit against its one numeric predictor; or, for any other formula, the outcome against its prediction."""
    problem, fit = study.problem, study.default
    if problem.to_cuts is not None:
        return _ordinal_figure(study)
    rows = model_checks.some_rows(problem.outcome.size)
    observed = problem.observed if problem.trials is None else problem.response
    inputs = formula_of(problem.recipe).predictors.columns
    name = problem.outcome_name + " per trial" * (problem.trials is not None)
    figure, axes = canvas()
    if len(inputs) == 1 and not any(map(problem.recipe.get, ("levels", "categories", "exposure", "groups"))):
        x = problem.rows[inputs[0]].to_numpy()
        grid = np.linspace(x.min(), x.max(), 100)
        new = pd.DataFrame({inputs[0]: grid})
        if dates.held_dates(problem.recipe["written"], inputs[0]):
            new[inputs[0]] = pd.to_datetime(grid, unit="D", utc=True)
            x, grid = (pd.to_datetime(days, unit="D").to_numpy() for days in (x, grid))
            figure.autofmt_xdate()
        band(axes, grid, predictions.curve(fit, new), colour(fit))
        axes.scatter(
            x[rows],
            observed[rows],
            14,
            INK,
            alpha=min(1, 10 / rows.size**0.5),
            linewidths=0,
            label="observed",
        )
        axes.set(xlabel=inputs[0], ylabel=name if predictions.family.bounds else f"probability of {name}")
        axes.legend()
        return exhibit(f"{name} against {inputs[0]}", figure, "The posterior mean and its 95% bands, over the data.")
    fitted = predictions.family.mean(predictors(problem, model_checks.some_draws(fit.aligned), rows)).mean(axis=0)
    ends = [min(fitted.min(), observed.min()), max(fitted.max(), observed.max())]
    axes.plot(ends, ends, color=GREY, linewidth=1)
    axes.scatter(fitted, observed[rows], 16, colour(fit), alpha=min(1, 10 / rows.size**0.5), linewidths=0)
    axes.set(xlabel=f"expected {name}", ylabel=f"observed {name}")
    return exhibit(
        f"{name}, observed against expected",
        figure,
        "Each point is a row. If the fit is good, the rows with any one expected value average to the line.",
    )
