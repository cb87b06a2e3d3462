"""Does a regression suit its data? Each family gets the checks that can show its faults."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from bayes_gallery.data.problems.regression import Regression
from bayes_gallery.data.readers import dates
from bayes_gallery.report import model_checks
from bayes_gallery.report.exhibits import GREY, INK, PALE, PALETTE, Exhibit, canvas, exhibit
from bayes_gallery.study import Study
from bayes_gallery.topics.pages.regression import ordinal_figure
from bayes_gallery.topics.shared import regression_generative as generative
from bayes_gallery.topics.shared.regression import predictors, some_observations

MOST_BARS = 40


def checks(study: Study) -> Iterator[Exhibit]:
    problem, draws, rng = study.problem, model_checks.some_draws(study.default.aligned), np.random.default_rng(0)
    (rows, total), kind = some_observations(problem), problem.family.outcome
    observed, replicates = problem.observed[rows], generative.simulate(problem, draws, rows, rng)
    if kind == "binary" and problem.trials is None:
        yield model_checks.calibration_exhibit(problem.outcome_name, observed, replicates)
    elif kind == "ordinal":
        yield ordinal_figure(study)
    elif kind == "number":
        yield model_checks.predictive_exhibit({problem.outcome_name: observed}, lambda _: replicates)
    else:
        yield rootogram(problem.outcome_name, observed, replicates)
    yield residuals(predictors(problem, draws, rows).mean(axis=0), observed, replicates, rng)
    if (prior := generative.prior(problem, 200, rng)) is not None:
        yield prior_predictive(problem, rows, generative.simulate(problem, prior, rows, rng))
    log_likelihood = partial(generative.log_likelihood, problem)
    tried = model_checks.with_suspects(log_likelihood, draws, rows, len(problem.rows))

    def describe(at: int) -> str:
        cells = problem.rows.iloc[tried[at]].to_dict()
        cells |= {
            name: dates.in_words(cells[name]) for name in cells if dates.held_dates(problem.recipe["written"], name)
        }
        return f"{problem.row_names[tried[at]]}: {model_checks.in_words(cells)}"

    yield from model_checks.loo_exhibits(log_likelihood(draws, tried), total, describe=describe, at_random=rows.size)


def rootogram(name: str, observed: np.ndarray, replicates: np.ndarray) -> Exhibit:
    """Large counts are put in bands that widen as a Poisson's sd does, and the last takes all that are larger."""
    most = observed.max() + 1
    least = 0 if most <= MOST_BARS else observed.min()
    starts = np.unique(
        np.arange(most + 1) if most <= MOST_BARS else np.floor(np.linspace(least**0.5, most**0.5, MOST_BARS) ** 2)
    )
    seen, *simulated = (
        np.bincount(np.searchsorted(starts[1:], each, "right"), minlength=starts.size)
        for each in (observed, *replicates)
    )
    low, high = np.quantile(simulated, [0.025, 0.975], axis=0)
    figure, axes = canvas(height=3.0)
    axes.bar(np.arange(starts.size), np.sqrt(seen), color=PALE, edgecolor=GREY, linewidth=0.6, label="observed")
    axes.vlines(np.arange(starts.size), np.sqrt(low), np.sqrt(high), color=PALETTE[0])
    axes.scatter(
        np.arange(starts.size),
        np.sqrt(np.mean(simulated, axis=0)),
        14,
        PALETTE[0],
        label="expected, with 95%",
        zorder=3,
    )
    ticks = np.unique(np.linspace(0, starts.size - 1, 8).astype(int))
    axes.set_xticks(ticks, [f"{starts[at]:,.0f}" + "+" * int(at == starts.size - 1) for at in ticks])
    axes.yaxis.set_major_formatter(lambda root, _: f"{root**2:.0f}")
    axes.yaxis.get_major_locator().set_params(integer=True)
    axes.set(xlabel=name + " (in bands)" * int(most > MOST_BARS), ylabel="rows (on a square-root scale)")
    axes.legend()
    caption = (
        f"How many rows have each count, against what the fit expects. {np.sum((seen < low) | (seen > high))} of"
        f" the {starts.size} bars end outside their intervals, where 1 in 20 would by chance. A tall bar at 0 means"
        " too many zeros, and tall bars at both ends mean overdispersion."
    )
    return exhibit("Posterior predictive check: a rootogram", figure, caption)


def residuals(predictor: np.ndarray, observed: np.ndarray, replicates: np.ndarray, rng: np.random.Generator) -> Exhibit:
    """Randomised quantile residuals (Dunn and Smyth, 1996), which are standard normal for any family that is right."""
    from scipy.special import ndtri

    below, tied = (replicates < observed).sum(axis=0), (replicates == observed).sum(axis=0)
    scores = ndtri((below + rng.uniform(0.01, 0.99, below.size) * (tied + 1)) / (len(replicates) + 1))
    points = pd.DataFrame({"x": predictor, "score": scores})
    bands = points.groupby(points["x"].rank(method="min") * np.clip(len(points) // 20, 1, 15) // (len(points) + 1))
    figure, axes = canvas(height=3.0)
    axes.axhspan(-1.96, 1.96, color=PALE, alpha=0.6, linewidth=0)
    axes.axhline(0, color=GREY, linewidth=1)
    axes.scatter(predictor, scores, 10, INK, alpha=min(0.8, 8 / scores.size**0.5), linewidths=0)
    axes.errorbar(
        bands["x"].mean(), bands["score"].mean(), 1.96 / bands.size() ** 0.5, fmt="o", color=PALETTE[1], markersize=4
    )
    axes.set(xlabel="linear predictor", ylabel="quantile residual")
    caption = (
        "Where each row falls among its own simulations, as a normal score. The grey band should hold about 95% of the"
        f" rows, and holds {np.mean(np.abs(scores) < 1.96):.0%}. The orange means should stay near 0: a bend in them"
        " means a missing curve, and a fan in the rows means uneven scatter."
    )
    return exhibit("Residuals", figure, caption)


def prior_predictive(problem: Regression, rows: np.ndarray, simulated: np.ndarray) -> Exhibit:
    (figure, axes), observed = canvas(height=2.8), problem.observed[rows]
    if problem.family.outcome in ("binary", "ordinal"):
        total = rows.size if problem.trials is None else problem.trials[rows].sum()
        axes.hist(simulated.sum(axis=1) / total, 20, color=PALETTE[0], alpha=0.5)
        axes.axvline(observed.sum() / total, color=INK)
        label = (
            f"share of events in {problem.outcome_name}"
            if problem.to_cuts is None
            else f"mean level of {problem.outcome_name}, from 0"
        )
        axes.set(xlabel=label, ylabel="data sets")
        caption = "The bars are data sets simulated from the prior alone, and the line is the real one."
    else:
        reach = np.ptp(observed) or 1.0
        grid = np.linspace(
            0 if problem.family.outcome == "count" else observed.min() - 2 * reach, observed.max() + 2 * reach, 150
        )
        shares = [np.searchsorted(np.sort(each), grid, "right") / rows.size for each in (observed, *simulated[:40])]
        axes.plot(grid, np.transpose(shares[1:]), color=PALETTE[0], alpha=0.3, linewidth=0.8)
        axes.plot(grid, shares[0], color=INK)
        axes.set(xlabel=problem.outcome_name, ylabel="share at or below")
        caption = "Each blue line is a data set simulated from the prior alone, and the black one is the real data."
    return exhibit("Prior predictive check", figure, f"{caption} A weak prior allows the real data and much else.")
