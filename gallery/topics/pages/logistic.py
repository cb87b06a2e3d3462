"""The page of `logistic`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from bayes_gallery.report.estimates import interval
from bayes_gallery.report.exhibits import INK, PALETTE, RADIUS, Exhibit, canvas, colour, ellipse, exhibit
from bayes_gallery.report.model_checks import some_draws
from bayes_gallery.study import Study
from bayes_gallery.topics.pages.regression import band
from bayes_gallery.topics.shared.outcomes import BINARY

LAUNCH_TEMPERATURE = 31.0  # °F, on the morning that Challenger was lost


def answer(study: Study) -> str:
    coef = study.default.pooled("coef")
    return (
        "Each 100 m to a safe well multiplies the odds of switching by"
        f" {interval(np.exp(100 * coef[:, 1]))}, and each 100 µg/L of arsenic by"
        f" {interval(np.exp(coef[:, 2]))}."
    )


def probability_curves(study: Study) -> Exhibit:
    rows, distance = study.problem.rows, np.linspace(0, 200, 60)
    figure, axes = canvas()
    for shade, marker, (_, third) in zip(PALETTE, "osD", rows.groupby(pd.qcut(rows["arsenic"], 3)), strict=False):
        arsenic = third["arsenic"].mean()
        curve = BINARY.curve(study.default, pd.DataFrame({"distance": distance, "arsenic": arsenic}))
        band(axes, distance, curve, shade, f"arsenic {100 * arsenic:.0f} µg/L")
        groups = third.groupby(pd.qcut(third["distance"], 6))[["distance", "switch"]].mean()
        axes.scatter(groups["distance"], groups["switch"], 22, shade, marker=marker)
    axes.set(xlabel="distance to the nearest safe well (m)", ylabel="probability of switching", ylim=(0, 1))
    axes.legend()
    caption = (
        "Curves with 95% bands for the low, middle and high thirds of arsenic. Each mark is the share that switched in"
        " a group of families."
    )
    return exhibit("Who switches", figure, caption)


def laplace_over_draws(axes: Any, study: Study) -> str:
    """The last two coefficients. An intercept is moved to the middle of the data, or the cloud would be a needle."""
    problem, details = study.problem, study.fits["laplace"].estimate.details
    to_shown, names = problem.to_coef[-2:].copy(), [f"coefficient of {term}" for term in problem.terms[-2:]]
    if problem.terms[-2] == "Intercept":
        to_shown[0], names[0] = problem.design.mean(axis=0), f"log odds at the mean {problem.terms[-1]}"
    draws = some_draws(study.default.aligned, 3_000)["weight"] @ to_shown.T
    axes.scatter(*draws.T, 4, colour(study.default), alpha=0.3, linewidths=0, label="exact draws")
    mode, covariance = to_shown @ details["mode"], to_shown @ details["covariance"] @ to_shown.T
    ellipse(axes, mode, covariance, color=colour(study.fits["laplace"]), label="Laplace, 95%")
    axes.set(xlabel=names[0], ylabel=names[1])
    axes.legend(markerscale=3)
    inside = np.sum((draws - mode) @ np.linalg.inv(covariance) * (draws - mode), axis=1) < RADIUS**2
    return f"Laplace's 95% ellipse holds {inside.mean():.1%} of the exact draws."


def figures(study: Study) -> Iterator[Exhibit]:
    if study.problem.featured:
        yield probability_curves(study)
    if "laplace" in study.fits and len(study.problem.terms) > 1:
        figure, axes = canvas(height=3.4)
        caption = f"{laplace_over_draws(axes, study)} Where the method is good, it is also centred on them."
        yield exhibit("Laplace's ellipse over the draws", figure, caption)
    if challenger := study.examples.get("challenger"):
        figure, (left, right) = canvas(1, 2, height=3.4)
        coverage = laplace_over_draws(left, challenger)
        temperature, rows = np.linspace(LAUNCH_TEMPERATURE, 85, 80), challenger.problem.rows
        new = pd.DataFrame({"temperature": temperature})
        curves = [BINARY.curve(fit, new) for fit in (challenger.default, challenger.fits["laplace"])]
        band(right, temperature, curves[0], colour(challenger.default), "exact")
        shade = colour(challenger.fits["laplace"])
        right.plot(temperature, curves[1][["lower", "upper"]], "--", color=shade, label=["Laplace, 95%", None])
        right.scatter(rows["temperature"], rows["damage"], 14, INK, alpha=0.6)
        right.set(xlabel="temperature (°F)", ylabel="probability of O-ring damage")
        right.legend(loc="lower left")
        caption = (
            f"The posterior is from {len(rows)} shuttle flights. {coverage} At the"
            f" {LAUNCH_TEMPERATURE:.0f} °F of Challenger's launch, the 95% interval for damage starts at"
            f" {curves[0]['lower'][0]:.2f}; Laplace starts it at {curves[1]['lower'][0]:.2f}."
        )
        yield exhibit("Challenger: Laplace's method on few rows", figure, caption)
