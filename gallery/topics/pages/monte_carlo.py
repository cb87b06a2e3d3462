"""The page of `monte-carlo`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bayes_gallery.data.problems.toy_densities import Ball
from bayes_gallery.inference import monte_carlo
from bayes_gallery.inference.samplers.importance import MOST_PARETO_K
from bayes_gallery.inference.samplers.rejection import throw
from bayes_gallery.report.estimates import digits, mean_digits
from bayes_gallery.report.exhibits import GREY, INK, PALE, Exhibit, canvas, colour_of, exhibit, legend, slider
from bayes_gallery.study import Study
from bayes_gallery.topics.shared import toy_answers
from bayes_gallery.topics.shared.samplers import estimated, fresh

if TYPE_CHECKING:
    from matplotlib.figure import Figure

THROWS = (1, 10, 100, 1_000)
WIDTHS = (monte_carlo.NARROW_WIDTH, 0.7, 1.0, monte_carlo.WIDTH, 8.0)
DIMENSIONS = (1, 2, 5, 10, 20, 35, 50, 75, 100)
REPEATS, LONGEST = 200, 2_048


def envelope(study: Study) -> Exhibit:
    problem, (box, log_bound) = study.problem, monte_carlo.envelope(study.problem)
    x, top = np.linspace(-problem.reach, problem.reach, 200), np.exp(log_bound) / (2 * problem.reach)
    positions, heights, kept = throw(monte_carlo.target(problem), box, log_bound, THROWS[-1], fresh(study, "box").rng)

    def frame(count: int) -> Figure:
        figure, axes = canvas()
        axes.plot(x[[0, 0, -1, -1]], [0, top, top, 0], "--", color=INK, linewidth=1, label="envelope c q(x)")
        axes.plot(x, monte_carlo.density(problem, x), color=INK, label="density p*(x)")
        for chosen, shade, marker, label in (
            (kept[:count], colour_of(study, "rejection"), "o", "kept"),
            (~kept[:count], GREY, "x", "rejected"),
        ):
            points = positions[:count, 0][chosen], top * heights[:count][chosen]
            size = 30 if count < 100 else 12
            axes.scatter(*points, size, shade, marker=marker, linewidths=0.8, label=f"{chosen.sum()} {label}")
        axes.set(xlabel="x", ylabel="unnormalised density", ylim=(0, 1.05 * top))
        legend(axes)
        return figure

    caption = (
        "Points fall uniformly in the box, and the x of each one under the curve is an exact draw. The curve holds"
        f" {toy_answers.tight_acceptance(problem):.1%} of the box, so in the long run that share is kept."
    )
    return slider("Rejection sampling", "proposals", ((f"{count:,}", frame(count)) for count in THROWS), caption, -1)


def inversion(study: Study) -> Exhibit:
    problem, rng = study.problem, fresh(study, "inversion").rng
    figure, (left, right) = canvas(1, 2, height=3.2, sharex=True)
    chosen = monte_carlo.discrete(problem, fresh(study, "discrete", draws=500))
    points, draws = chosen.details["points"], chosen.values["point"].ravel()
    heights = monte_carlo.density(problem, points)
    shares = (draws[:, None] == points).mean(axis=0)
    left.bar(points, shares, 0.15, color=colour_of(study, "discrete"), label=f"{draws.size:,} draws")
    left.plot(points, heights / heights.sum(), ".", color=INK, markersize=4, label="exact")
    left.set(xlabel="x", ylabel="probability", title=f"{points.size} points", xlim=(-4.2, 4.2))
    left.legend()
    levels, uniforms = np.linspace(1e-6, 1 - 1e-6, 800), rng.random(14)
    right.plot(monte_carlo.quantile(problem, levels), levels, color=INK)
    for u, x in zip(uniforms, monte_carlo.quantile(problem, uniforms), strict=True):
        right.plot([-4.2, x, x], [u, u, 0], "-o", color=colour_of(study, "inverse-cdf"), lw=0.7, ms=4, markevery=[2])
    right.set(xlabel="x", ylabel="uniform number u = F(x)", title="The distribution function", ylim=(-0.02, 1.02))
    caption = (
        "Left: the density on a grid, sampled as a discrete distribution. Right: a uniform number goes across to the"
        " curve and down to a draw. The curve is steep where the density is high, so more numbers land there. In D"
        f" dimensions even the coarse grid would need {points.size} to the power D points."
    )
    return exhibit("Discrete and inverse-CDF sampling", figure, caption)


def convergence(study: Study) -> Exhibit:
    problem, sampling = study.problem, fresh(study, "errors", 1, draws=REPEATS * LONGEST)
    exact, counts = toy_answers.moments(problem), 2 ** np.arange(2, LONGEST.bit_length())
    weighted = monte_carlo.weighted_draws(monte_carlo.target(problem), monte_carlo.WIDTH, sampling)
    direct = monte_carlo.quantile(problem, sampling.rng.random(sampling.draws))
    figure, axes = canvas(height=3.3)
    slopes = []
    weighted_sd = toy_answers.importance_errors(problem, monte_carlo.WIDTH).mean
    for name, marker, x, weights, sd in (
        ("inverse-cdf", "o", direct, np.ones(direct.size), np.sqrt(exact.variance)),
        ("importance", "s", weighted.positions, weighted.weights, weighted_sd),
    ):
        totals, masses = (
            part.reshape(REPEATS, -1).cumsum(axis=1)[:, counts - 1] for part in (x.ravel() * weights, weights)
        )
        errors = np.sqrt(np.mean((totals / masses - exact.mean) ** 2, axis=0))
        slopes.append(f"{np.polyfit(np.log(counts), np.log(errors), 1)[0]:.2f}".replace("-", "−"))
        axes.loglog(counts, sd / np.sqrt(counts), color=colour_of(study, name), linewidth=1)
        axes.loglog(counts, errors, marker, color=colour_of(study, name), label=f"{name}, about {sd:.2f} / √N")
    axes.set(xlabel="draws N", ylabel="root mean square error of the mean", yticks=[0.03, 0.1, 0.3, 1])
    axes.legend()
    caption = (
        f"Each mark is the error over {REPEATS} separate runs, and each line is what quadrature predicts. The marks'"
        f" slopes are {' and '.join(slopes)}, against −½: one more digit costs a hundred times the draws."
    )
    return exhibit("The error falls as 1/√N", figure, caption)


def weights_by_width(study: Study) -> Exhibit:
    problem, exact = study.problem, toy_answers.moments(study.problem)
    edges = np.linspace(-4.5, 4.5, 61)
    x, counts = np.linspace(-4.5, 4.5, 200), np.unique(np.geomspace(10, 40_000, 250).astype(int))

    def frame(width: float) -> Figure:
        sampling = fresh(study, "widths", draws=counts[-1] // 4)
        weighted = monte_carlo.weighted_draws(monte_carlo.target(problem), width, sampling)
        draws, weights, found = weighted.positions[:, 0], weighted.weights, monte_carlo.estimates(weighted)
        shade = colour_of(study, "importance-narrow" if width == monte_carlo.NARROW_WIDTH else "importance")
        figure, (left, right) = canvas(1, 2, height=3.4)
        left.stairs(np.histogram(draws, edges, weights=weights, density=True)[0], edges, fill=True, color=shade)
        left.plot(x, monte_carlo.density(problem, x) / exact.normaliser, color=INK, label="target p")
        proposal = np.exp(-0.5 * (x / width) ** 2) / (np.sqrt(2 * np.pi) * width)
        left.plot(x, proposal, "--", color=INK, linewidth=1, label="proposal q")
        left.set(xlabel="x", ylabel="density of the weighted draws", ylim=(0, 1.05))
        left.legend(loc="upper right", handlelength=1.2)
        for run, run_weights in zip(draws.reshape(4, -1), weights.reshape(4, -1), strict=True):
            shown = counts[counts <= run.size]
            totals, masses = np.cumsum(run * run_weights)[shown - 1], np.cumsum(run_weights)[shown - 1]
            right.semilogx(shown, totals / masses.clip(1e-300), color=shade, linewidth=1)
        right.axhline(exact.mean, color=INK, label="true mean")
        right.set(xlabel="draws in each of four runs", ylabel="estimate of the mean", ylim=(-2, 1.2))
        right.legend(loc="upper right")
        figure.suptitle(
            f"Pareto k = {found['pareto_k']:.2f}; {found['effective_draws']:,.0f} of {draws.size:,} draws are"
            " effective",
            size="medium",
        )
        return figure

    caption = (
        "Too narrow a proposal misses the humps, and its estimate drifts away from the truth until a rare draw with a"
        f" huge weight jerks it. A Pareto k above {MOST_PARETO_K} says so. Too wide a proposal only wastes draws."
    )
    return slider("When the weights fail", "proposal's sd", ((f"{width:g}", frame(width)) for width in WIDTHS), caption)


def weights_by_dimension(study: Study) -> Exhibit:
    balls, shade = [Ball(dimension=size, width=1.5) for size in DIMENSIONS], colour_of(study, "importance")
    runs = (monte_carlo.ball_importance(ball, fresh(study, f"ball {ball.dimension}", draws=2_500)) for ball in balls)
    found = pd.DataFrame([{name: value.item() for name, value in run.values.items()} for run in runs])
    figure, (left, right) = canvas(1, 2, height=3.1)
    left.semilogy(DIMENSIONS, [toy_answers.effective_share(ball) for ball in balls], color=INK, label="true")
    left.semilogy(DIMENSIONS, found["effective_draws"] / found["proposals"], "o", color=shade, label="as it seems")
    left.set(xlabel="dimensions", ylabel="share of draws that are effective")
    left.legend()
    right.axhspan(MOST_PARETO_K, 10, color=PALE, linewidth=0, label="unreliable")
    right.plot(DIMENSIONS, found["pareto_k"], "o-", color=shade)
    right.set(
        xlabel="dimensions", ylabel="Pareto k", ylim=(found["pareto_k"].min() - 0.3, found["pareto_k"].max() + 0.4)
    )
    right.legend(loc="lower right")
    caption = (
        f"The target is a standard Gaussian and the proposal is {balls[0].width:g} times as wide, which on a line is"
        " safe. Each dimension multiplies the share of useful draws by"
        f" {toy_answers.effective_share(balls[0]):.2f}. With {found['proposals'][0]:,} draws the measured share cannot"
        f" fall below one draw, so it can hide how bad things are. Pareto k reaches {found['pareto_k'].max():.1f}."
        f" Rejection would at best accept 1 in {balls[-1].width ** DIMENSIONS[-1]:.0e} in {DIMENSIONS[-1]} dimensions."
    )
    return exhibit("The weights in many dimensions", figure, caption)


def against_quadrature(study: Study) -> Exhibit:
    exact = toy_answers.moments(study.problem)._asdict()
    rows = {"quadrature": {name: f"{value:.4f}" for name, value in exact.items()}}
    for name, fit in study.fits.items():
        if "pareto_k" in fit.values:  # its errors are rough, and where k is high they are far too small
            found = estimated(fit)
            error = (found["variance"] / found["effective_draws"]) ** 0.5
            rows[name] = {part: digits(found[part], error) for part in exact} | {"pareto_k": f"{found['pareto_k']:.1f}"}
        elif name != "exact":
            draws = next(iter(fit.values.values()))
            rows[name] = {"mean": mean_digits(draws), "variance": mean_digits((draws - draws.mean()) ** 2)}
            if name == "rejection":
                waits, bound = fit.estimate.stats["n_steps"], np.exp(monte_carlo.envelope(study.problem)[1])
                rows[name]["normaliser"] = digits(bound / waits.mean(), bound / waits.mean() / waits.size**0.5)
    names = {"normaliser": "Z", "mean": "mean", "variance": "variance", "pareto_k": "Pareto k"}
    table = pd.DataFrame.from_dict(rows, orient="index").reindex(index=list(rows), columns=list(names))
    caption = "Rejection estimates Z as c times the share that it keeps, and importance sampling as its mean weight."
    return exhibit("Against quadrature", table.rename(columns=names).rename_axis("method").reset_index(), caption)


def answer(study: Study) -> str:
    exact, parts = toy_answers.moments(study.problem), []
    if fit := study.fits.get("rejection"):
        kept = 1 / fit.estimate.stats["n_steps"].mean()
        parts.append(f"rejection keeps {kept:.0%} of its proposals and finds {fit.pooled('x').mean():.2f}")
    for name, how in (("importance", "importance sampling"), ("importance-narrow", "too narrow a proposal")):
        if fit := study.fits.get(name):
            found = estimated(fit)
            parts.append(f"{how} finds {found['mean']:.2f} with a Pareto k of {found['pareto_k']:.1f}")
    return "; ".join([f"This one has a mean of {exact.mean:.3f} by quadrature", *parts]).replace(" -", " −") + "."


def figures(study: Study) -> Iterator[Exhibit]:
    for make in (envelope, inversion, convergence, weights_by_width, weights_by_dimension, against_quadrature):
        yield make(study)
