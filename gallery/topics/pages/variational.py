"""The page of `variational`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, log_softmax

from bayes_gallery.inference.approximations import divergence
from bayes_gallery.inference.approximations.mean_field import MeanField
from bayes_gallery.inference.autoencoder import Layers
from bayes_gallery.inference.variational import RACERS
from bayes_gallery.report.estimates import as_text, digits, scalar_summary
from bayes_gallery.report.exhibits import (
    DRAWS_GREY,
    GREY,
    INK,
    PALETTE,
    Exhibit,
    canvas,
    colour,
    ellipse,
    exhibit,
    legend,
    slider,
)
from bayes_gallery.report.model_checks import some_draws
from bayes_gallery.study import Study
from bayes_gallery.topics.judges.variational import autoencoder_scores
from bayes_gallery.topics.pages.variational_mixture import jensen, monte_carlo_em, pruning

LABELS = {"svi": "our minibatch VI", "advi": "PyMC's ADVI"}


def against_mcmc(study: Study) -> Iterator[Exhibit]:
    problem, exact = study.problem, study.fits["pymc"]
    fits = {name: study.fits[name] for name in LABELS if name in study.fits}
    unit, draws = np.diag(problem.to_coef), some_draws(exact.values, 2_000)["coef"]
    found = {name: unit * [fit.estimate.details["mean"], fit.estimate.details["sd"]] for name, fit in fits.items()}
    figure, pair = canvas(1, 2, height=3.4, sharex=True)
    for axes, j, per in zip(pair, (1, 2), ("metre", "100 µg/L"), strict=True):
        axes.scatter(*draws[:, [0, j]].T, 4, GREY, alpha=0.5, linewidths=0, label="PyMC's NUTS")
        for (name, fit), style in zip(fits.items(), ("-", "--"), strict=False):
            q = MeanField(*found[name][:, [0, j]])
            ellipse(axes, q.mean, q.covariance, color=colour(fit), linestyle=style, label=f"{LABELS[name]}, 95%")
        axes.set(xlabel="intercept (log odds)", ylabel=f"{problem.terms[j]} (log odds per {per})")
    legend(pair[0], markerscale=3)
    caption = "An upright ellipse cannot lean with the posterior, so it shrinks until it fits inside."
    yield exhibit("Mean field against MCMC", figure, caption)

    sampled = as_text(scalar_summary(exact.tree))
    table = pd.DataFrame({"term": problem.terms, "NUTS mean": sampled["mean"], "NUTS sd": sampled["sd"]})
    for name, fit in fits.items():
        for part, values, errors in zip(MeanField._fields, found[name], fit.estimate.details["errors"], strict=True):
            table[f"{name} {part}"] = list(map(digits, values, unit * errors, strict=True))
    caption = "Any correct optimiser finds the same q, so missing spread is the fault of the family of q."
    yield exhibit("The estimates, side by side", table, caption)

    figure, pair = canvas(1, 2, height=3.0)
    arsenic = exact.pooled("coef")[:, 2]
    for axes, (at, part), truth in zip(
        pair, enumerate(MeanField._fields), (arsenic.mean(), arsenic.std()), strict=True
    ):
        for name, fit in fits.items():
            steps, path = fit.estimate.details["steps"], fit.estimate.details["path"]
            axes.plot(steps, unit[2] * path[at, :, 2], color=colour(fit), linewidth=1, label=LABELS[name])
        axes.axhline(truth, color=INK, linestyle="--", linewidth=1, label="PyMC's NUTS")
        axes.set(xscale="log", xlabel="step", ylabel=f"{part} of arsenic's coefficient")
        axes.locator_params(axis="x", numticks=4)
    legend(pair[0])
    caption = (
        f"Each of our steps reads {problem.batch:,} rows, and each of ADVI's reads all {problem.outcome.size:,}. A path"
        " never comes to rest, so the answer is the average of its last three quarters."
    )
    yield exhibit("Climbing on noisy gradients", figure, caption)


def asymmetry() -> Exhibit:
    grid = np.linspace(-16, 16, 801)

    def frame(gap: float) -> Any:
        left, right = (divergence.log_gaussian(grid, side * gap / 2, 1.0) for side in (-1, 1))
        log_p = log_softmax(np.logaddexp(np.log(0.6) + left, np.log(0.4) + right))
        figure, axes = canvas(height=3.0)
        axes.fill_between(grid, np.exp(log_p) / (grid[1] - grid[0]), color=DRAWS_GREY, label="p")
        searches = {"KL(q ‖ p)": divergence.seeking_gaussian, "KL(p ‖ q)": divergence.covering_gaussian}
        for (name, search), style in zip(searches.items(), ("-", "--"), strict=True):
            log_q = divergence.log_gaussian(grid, *search(grid, log_p))
            both = (
                f"KL(q ‖ p) = {divergence.divergence(log_q, log_p):.2f}, KL(p ‖ q) ="
                f" {divergence.divergence(log_p, log_q):.2f}"
            )
            axes.plot(grid, np.exp(log_q) / (grid[1] - grid[0]), style, label=f"q that minimises {name}, with {both}")
        axes.set(xlabel="x", ylabel="density", xlim=(-9, 9), ylim=(0, 0.56))
        axes.legend(loc="upper right")
        return figure

    caption = (
        "The nearest Gaussian q to a two-humped p, in each direction, with divergences in nats. One covers both humps."
        " The other, which variational inference uses, gives up a hump once it would have to cross a deep valley."
    )
    return slider(
        "The divergence is not symmetric", "Gap between the humps", ((g, frame(g)) for g in (2, 4, 6)), caption, 2
    )


def coordinate_ascent(study: Study) -> Exhibit:
    problem, fit = study.problem, study.default
    path = [MeanField(*q) for q in fit.estimate.details["path"]]
    figure, (left, right) = canvas(1, 2, height=3.3)
    ellipse(left, problem.mean, problem.covariance, color=INK, label="p, 95%")
    ellipse(left, path[-1].mean, path[-1].covariance, color=colour(fit), label="q, 95%")
    left.plot(*np.transpose([q.mean for q in path[:60]]), color=PALETTE[1], linewidth=1, label="q's mean")
    left.set(xlabel="x₁", ylabel="x₂", aspect="equal")
    left.legend(loc="lower right")
    gaps = [divergence.gaussian_divergence(q.mean, q.covariance, problem.mean, problem.covariance) for q in path]
    right.plot(gaps[:40], ".-", color=colour(fit))
    right.set(xlabel="update", ylabel="KL(q ‖ p) (nats)", yscale="log", ylim=(0.5, None))
    caption = (
        f"Each update moves one factor to its best, so the divergence can only fall. It stops at {gaps[-1]:.2f} nats,"
        f" with an sd of {path[-1].sd[0]:.2f} where the truth is {problem.covariance[0, 0] ** 0.5:.2f}."
    )
    return exhibit("Coordinate ascent on a Gaussian", figure, caption)


def race(study: Study) -> Exhibit:
    problem, fit = study.problem, study.default
    seconds, read = fit.estimate.details["seconds"], fit.values["rows_read"][0, 0]
    figure, pair = canvas(1, 2, height=3.2)
    for axes, costs, label in zip(pair, (seconds, read), ("CPU seconds", "rows read"), strict=True):
        for name, cost, style in zip(RACERS, costs, ("o-", "s--", "^:"), strict=True):
            axes.plot(problem.sizes, cost, style, label=name if name == "Newton" else f"VI on {name}")
        axes.set(xscale="log", yscale="log", xlabel="rows in the data", ylabel=label)
    legend(pair[0])
    caption = (
        f"The cost of predicting to within {problem.accuracy:g} nats a row of the best fit. At {problem.sizes[-1]:,}"
        f" rows, minibatches take {1e3 * seconds[0, -1]:,.0f} ms, the same method on every row"
        f" {1e3 * seconds[1, -1]:,.0f} ms, and Newton's method {1e3 * seconds[2, -1]:,.0f} ms. The posterior narrows as"
        " the data grows, so an accuracy that was fixed in posterior sds would need every row to be read."
    )
    return exhibit("Time to a given accuracy", figure, caption)


def autoencoder(study: Study) -> Exhibit:
    from scipy.special import ndtri

    problem, fit = study.problem, study.default
    decoder, codes = Layers(*fit.estimate.details["decoder"]), fit.values["code_mean"][0, 0]
    figure, (left, right) = canvas(1, 2, height=3.6)
    for digit, shade in enumerate((*PALETTE, INK, GREY)):
        own, badge = codes[problem.labels == digit], {"boxstyle": "circle,pad=0.15", "fc": "white", "ec": shade}
        left.scatter(*own.T, 10, shade, linewidths=0)
        left.text(*np.median(own, axis=0), str(digit), ha="center", va="center", weight="bold", bbox=badge)
    left.set(xlabel="code z₁", ylabel="code z₂", title="held-out digits, encoded", box_aspect=1)
    axis = ndtri((np.arange(10) + 0.5) / 10)
    tiles = expit(decoder.forward(np.stack(np.meshgrid(axis, axis[::-1]), axis=-1))[1]).reshape(10, 10, 8, 8)
    sheet = np.pad(tiles, [(0, 0), (0, 0), (1, 1), (1, 1)]).swapaxes(1, 2).reshape(100, 100)
    right.imshow(sheet, cmap="Greys", extent=(0, 1, 0, 1), interpolation="nearest")
    right.set(xlabel="z₁ (quantile of its prior)", ylabel="z₂ (quantile of its prior)", title="codes, decoded")
    scores = autoencoder_scores(problem, fit.values, decoder)
    caption = (
        "The encoder gives each image its q, and was never told the labels. On held-out images the bound is"
        f" {scores['bound']:.1f} nats each, the exact log probability {scores['evidence']:.1f}, and that of independent"
        f" pixels {scores['independent']:.1f}."
    )
    return exhibit("A variational autoencoder", figure, caption)


def answer(study: Study) -> str:
    fit = next(iter(study.fits.values()))
    ours, exact = (each.quantities().draws for each in (fit, study.fits["pymc"]))  # the draws that the verdict measures
    sd = exact.std(axis=(1, 2))
    shift, ratio = abs(ours.mean(axis=(1, 2)) - exact.mean(axis=(1, 2))) / sd, ours.std(axis=(1, 2)) / sd
    return (
        f"On the wells, mean field by {fit.name} finds every coefficient to within {shift.max():.2f} posterior sd, and"
        f" its intervals are {ratio.min():.0%} to {ratio.max():.0%} as wide as they should be."
    )


def figures(study: Study) -> Iterator[Exhibit]:
    yield from against_mcmc(study)
    if examples := study.examples:
        yield asymmetry()
        yield coordinate_ascent(examples["gaussian"])
        yield jensen(examples["faithful"])
        yield monte_carlo_em(examples["faithful"])
        yield pruning(examples["pruning"])
        yield race(examples["million"])
        yield autoencoder(examples["digits"])
