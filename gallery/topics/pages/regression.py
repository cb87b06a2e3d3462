"""What the pages of the regressions share: bands about a curve, and bars of ordered levels."""

from typing import Any

import numpy as np
import pandas as pd

from bayes_gallery.data.formulas.families import level_probabilities
from bayes_gallery.report import model_checks
from bayes_gallery.report.exhibits import INK, Exhibit, canvas, exhibit, legend
from bayes_gallery.study import Study
from bayes_gallery.topics.shared.regression import own_parameters, predictors, some_observations


def band(axes: Any, x: np.ndarray, curve: pd.DataFrame, shade: str, label: str = "posterior mean") -> None:
    inner = "mean_lower" in curve
    if inner:
        axes.fill_between(
            x, curve["lower"], curve["upper"], color=shade, alpha=0.14, linewidth=0, label="95% for a new value"
        )
    low, high = (curve["mean_lower"], curve["mean_upper"]) if inner else (curve["lower"], curve["upper"])
    axes.fill_between(x, low, high, color=shade, alpha=0.28, linewidth=0, label="95% for the mean" if inner else None)
    axes.plot(x, curve["mean"], color=shade, label=label)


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


def ordinal_figure(study: Study) -> Exhibit:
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
    return exhibit("Posterior predictive check", figure, caption)
