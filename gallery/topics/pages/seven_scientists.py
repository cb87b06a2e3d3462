"""The page of `seven-scientists`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from bayes_gallery.data.problems.measurements import PRIORS, Measurements
from bayes_gallery.inference import seven_scientists as scientists
from bayes_gallery.report.exhibits import (
    DRAWS_GREY,
    GREY,
    INK,
    PALETTE,
    Exhibit,
    canvas,
    colour,
    exhibit,
    legend,
    slider,
)
from bayes_gallery.study import Fit, Study
from bayes_gallery.topics.judges.seven_scientists import LEAST_FOR_NUTS

SHADES = {"precision": PALETTE[6], "sd": PALETTE[4]}
MOST_SHOWN = 30


def answer(study: Study) -> str:
    problem, (low, middle, high) = study.problem, np.quantile(study.default.pooled("mean"), [0.025, 0.5, 0.975])
    places = max(0, 1 - int(np.floor(np.log10(max(high - low, 1e-3 * problem.unit)))))
    low, middle, high, average = (f"{each:z.{places}f}" for each in (low, middle, high, problem.observed.mean()))
    return f"The posterior's median is {middle}, with 95% between {low} and {high}; the plain average is {average}."


def window(problem: Measurements, tail: float) -> tuple[float, float]:
    """The standardised range that leaves out `tail` of the posterior on each side, and a margin."""
    cells = scientists.grid(problem)
    low, high = np.quantile(cells.position, [tail, 1 - tail], weights=cells.probability, method="inverted_cdf")
    return low - 0.15 * (high - low), high + 0.15 * (high - low)


def density_panel(axes: Any, problem: Measurements, ends: tuple[float, float], label: str | None = None) -> float:
    """Draw the posterior of the mean, with a tick for each reading. Returns its greatest height."""
    near = problem.readings[(ends[0] < problem.readings) & (problem.readings < ends[1])]
    at = np.union1d(np.linspace(*ends, 500), near)
    log_density = scientists.log_posterior(problem, at) - scientists.grid(problem).log_normaliser
    density = np.exp(log_density.clip(max=12)) / problem.unit
    x = problem.centre + problem.unit * at
    axes.plot(x, density, color=SHADES[problem.prior_on], linewidth=1.3, label=label)
    axes.plot(problem.observed, np.zeros(problem.readings.size), "|", color=INK, markersize=14)
    axes.set(xlim=(x[0], x[-1]), xlabel=problem.name)
    return float(density.max())


def overview(study: Study) -> Exhibit:
    problem, fit = study.problem, study.default
    figure, (above, below) = canvas(2, 1, height=4.2, height_ratios=(1, 3))
    low, high = np.quantile(fit.pooled("mean"), [0.025, 0.975])
    above.axvspan(low, high, color=SHADES[problem.prior_on], alpha=0.35, linewidth=0, label="95% of the posterior")
    above.plot(problem.observed, np.zeros(problem.readings.size), "|", color=INK, markersize=14, label="readings")
    above.plot(problem.observed.mean(), 0, "X", color=PALETTE[1], markersize=8, label="their average")
    above.set(yticks=[], xlabel=problem.name)
    above.spines["left"].set_visible(False)
    legend(above)
    ends = window(problem, 0.004 if problem.readings.size >= LEAST_FOR_NUTS else 0.05)
    drawn = study.fits.get("pymc", fit)
    edges = problem.centre + problem.unit * np.linspace(*ends, 60)
    share = np.histogram(drawn.pooled("mean"), edges)[0] / drawn.pooled("mean").size / np.diff(edges)
    below.stairs(share, edges, fill=True, color=DRAWS_GREY, label=f"draws by {drawn.name}")
    peak = density_panel(below, problem, ends, "density by quadrature")
    below.set(ylabel="posterior density", ylim=(0, 1.1 * min(peak, 2 * share.max())))
    below.legend()
    caption = "Above, all the readings. Below, a closer look at the posterior of the quantity that they measure."
    return exhibit("The readings and the posterior", figure, caption)


def unbounded_likelihood(problem: Measurements) -> Exhibit:
    figure, axes = canvas(height=3.1)
    floor = np.geomspace(1e-12, 10, 120)[:, None]
    trusted = np.unique(problem.readings)
    for reading, style in zip(trusted[[0, trusted.size // 2]], ("--", "-"), strict=True):
        distance = problem.unit * np.abs(problem.readings - reading)
        sigma = np.maximum(distance, problem.unit * floor)
        log_likelihood = -(np.log(np.sqrt(2 * np.pi) * sigma) + 0.5 * (distance / sigma) ** 2).sum(axis=1)
        label = f"mean at the reading {problem.centre + problem.unit * reading:.6g}"
        axes.semilogx(problem.unit * floor, log_likelihood, style, color=INK, label=label)
    axes.set(xlabel="smallest noise level allowed", ylabel="greatest log likelihood")
    axes.invert_xaxis()
    axes.legend()
    caption = (
        "Put the mean on a reading, and let that reading's noise shrink. The likelihood climbs for ever, whichever"
        " reading is chosen, so there is no maximum to find."
    )
    return exhibit("Why maximum likelihood fails", figure, caption)


def both_priors(problem: Measurements) -> Exhibit:
    figure, pair = canvas(1, 2, height=3.1)
    ends = window(replace(problem, prior_on="precision"), 0.05)
    tied = np.unique(problem.readings).size < problem.readings.size
    for prior in PRIORS[: 2 - tied]:
        each = replace(problem, prior_on=prior)
        peak = density_panel(pair[0], each, ends, f"Gamma on each {prior}")
        if prior == "precision":
            pair[0].set(ylabel="posterior density", ylim=(0, (1.1 if tied else 5) * peak))
        cells, at = scientists.grid(each), np.linspace(*ends, 600)
        below = np.histogram(cells.position, np.append(-np.inf, at), weights=cells.probability)[0].cumsum()
        pair[1].plot(problem.centre + problem.unit * at, below, color=SHADES[prior])
    pair[1].set(xlabel=problem.name, ylabel="probability of a lower value")
    legend(pair[0])
    caption = (
        "Two readings are equal, so the prior on the sd gives no proper posterior, and only the other is shown."
        if tied
        else "Under the prior on the sd, the density is infinite at every reading. The steps on the right show how much"
        " probability each spike holds."
    )
    return exhibit("The posterior under each prior", figure, caption)


def noise_exhibit(fit: Fit) -> Exhibit:
    problem: Measurements = fit.problem
    quantiles = np.quantile(fit.pooled("sigma"), [0.025, 0.25, 0.5, 0.75, 0.975], axis=0)
    shown = np.sort(np.argsort(-quantiles[2])[:MOST_SHOWN])
    figure, axes = canvas(height=1.2 + 0.24 * shown.size)
    rows, (least, low, middle, high, most) = np.arange(shown.size), quantiles[:, shown]
    axes.hlines(rows, least, most, color=GREY, linewidth=1)
    axes.hlines(rows, low, high, color=colour(fit), linewidth=4)
    axes.plot(middle, rows, "o", color=INK, markersize=4)
    labels = [f"{problem.coords['reading'][i][:24]} ({problem.observed[i]:.6g})" for i in shown]
    axes.set_yticks(rows, labels)
    axes.set(xscale="log", xlabel=f"noise level (sd, in the units of {problem.name})", ylim=(shown.size - 0.5, -0.5))
    caption = (
        "Medians, with 50% and 95% intervals. One reading says little about its own noise: mainly that it cannot be"
        " much less than the distance from the others."
    )
    noisiest = f" These are the noisiest {shown.size}." * (shown.size < problem.readings.size)
    return exhibit("Each reading's noise level", figure, caption + noisiest)


def two_readings(pair: Measurements) -> Exhibit:
    def picture(share: float) -> Any:
        figure, axes = canvas(height=2.7)
        reach = 1.6 * pair.readings.max()
        peak = density_panel(axes, replace(pair, readings=share * pair.readings), (-reach, reach))
        axes.set(ylabel="posterior density", ylim=(0, 1.1 * peak))
        return figure

    frames = ((f"{share * np.ptp(pair.observed):.3g}", picture(share)) for share in (0.1, 0.2, 0.35, 0.6, 1.0))
    caption = (
        "Two close readings support a value between them. Far apart, it is likelier that one is good and the other bad"
        " than that both are middling, so the posterior splits, and their average falls in the valley."
    )
    return slider("Two readings that disagree", "Distance apart", frames, caption, -1)


def figures(study: Study) -> Iterator[Exhibit]:
    yield overview(study)
    yield unbounded_likelihood(study.problem)
    yield both_priors(study.problem)
    yield noise_exhibit(study.default)
    if study.examples:
        yield two_readings(study.examples["pair"].problem)
