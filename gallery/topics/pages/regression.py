"""What the pages of the three regressions share: model checks, and a figure that suits any formula."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from bayes_gallery.data.formulas.design import formula_of
from bayes_gallery.data.readers import dates
from bayes_gallery.report import model_checks
from bayes_gallery.report.exhibits import GREY, INK, Exhibit, canvas, colour, exhibit
from bayes_gallery.study import Study
from bayes_gallery.topics.shared.outcomes import Predictions
from bayes_gallery.topics.shared.regression import predictors


def band(axes: Any, x: np.ndarray, curve: pd.DataFrame, shade: str, label: str = "posterior mean") -> None:
    inner = "mean_lower" in curve
    if inner:
        axes.fill_between(
            x, curve["lower"], curve["upper"], color=shade, alpha=0.14, linewidth=0, label="95% for a new value"
        )
    low, high = (curve["mean_lower"], curve["mean_upper"]) if inner else (curve["lower"], curve["upper"])
    axes.fill_between(x, low, high, color=shade, alpha=0.28, linewidth=0, label="95% for the mean" if inner else None)
    axes.plot(x, curve["mean"], color=shade, label=label)


def checks(predictions: Predictions, study: Study) -> Iterator[Exhibit]:
    problem, draws = study.problem, model_checks.some_draws(study.default.aligned)
    rows = model_checks.some_rows(problem.outcome.size)
    predictor, observed = predictors(problem, draws["weight"], rows), problem.observed[rows]
    sigma = problem.outcome_scale * draws.get("sigma", np.ones(len(predictor)))[:, None]
    mean = predictions.family.mean(predictor)
    replicates = predictions.family.simulate(np.random.default_rng(0), mean, sigma)
    if predictions.family.bounds:
        yield model_checks.predictive_exhibit({problem.outcome_name: observed}, lambda _: replicates)
    else:
        yield model_checks.calibration_exhibit(problem.outcome_name, observed, replicates)
    yield model_checks.loo_exhibit(
        predictions.family.log_probability(observed, predictor, sigma),
        problem.outcome.size,
        describe=lambda i: model_checks.in_words(problem.rows.iloc[rows[i]].to_dict()),
    )


def fitted_figure(predictions: Predictions, study: Study) -> Exhibit:
    """The fit against its one numeric predictor; or, for any other formula, the outcome against its prediction."""
    problem, fit = study.problem, study.default
    rows = model_checks.some_rows(problem.outcome.size)
    inputs, name = formula_of(problem.recipe).predictors.columns, problem.outcome_name
    figure, axes = canvas()
    if len(inputs) == 1 and not any(problem.recipe[part] for part in ("levels", "categories", "exposure")):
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
            problem.observed[rows],
            14,
            INK,
            alpha=min(1, 10 / rows.size**0.5),
            linewidths=0,
            label="observed",
        )
        axes.set(xlabel=inputs[0], ylabel=name if predictions.family.bounds else f"probability of {name}")
        axes.legend()
        return exhibit(f"{name} against {inputs[0]}", figure, "The posterior mean and its 95% bands, over the data.")
    fitted = predictions.family.mean(predictors(problem, model_checks.some_draws(fit.aligned)["weight"], rows)).mean(
        axis=0
    )
    ends = [min(fitted.min(), problem.observed.min()), max(fitted.max(), problem.observed.max())]
    axes.plot(ends, ends, color=GREY, linewidth=1)
    axes.scatter(fitted, problem.observed[rows], 16, colour(fit), alpha=min(1, 10 / rows.size**0.5), linewidths=0)
    axes.set(xlabel=f"expected {name}", ylabel=f"observed {name}")
    return exhibit(
        f"{name}, observed against expected",
        figure,
        "Each point is a row. If the fit is good, the rows with any one expected value average to the line.",
    )
