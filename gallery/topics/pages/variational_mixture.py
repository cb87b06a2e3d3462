"""The part of the page of `variational` that is about mixtures."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bayes_gallery.inference.kernels import gaussians
from bayes_gallery.inference.mixture import e_step
from bayes_gallery.inference.mixture import em as mixture_em
from bayes_gallery.inference.mixture import variational as mixture_variational
from bayes_gallery.inference.mixture.factors import NormalWishart
from bayes_gallery.report.exhibits import GREY, INK, PALETTE, Exhibit, canvas, colour, exhibit, slider
from bayes_gallery.study import Study
from bayes_gallery.topics.pages.mixture import UNITS
from bayes_gallery.topics.shared.clusters import clusters_panel, shades


def jensen(study: Study) -> Exhibit:
    """EM on the waiting times, with everything known but the mean of the short waits."""
    problem, found = study.problem, {name: array[0, 0] for name, array in study.default.estimate.values.items()}
    x, order = np.ascontiguousarray(problem.points.T[1:]), np.argsort(found["mean"][:, 1])
    responsibility, spare = np.empty((2, 2, x.shape[1]))
    grid, rescaling = np.linspace(-2.0, 1.0, 80), x.shape[1] * np.log(problem.spread[1])

    def at(mean: float) -> e_step.Mixture:
        means = np.array([[mean], [found["mean"][order[1], 1]]])
        return e_step.Mixture(found["weight"][order], means, np.sqrt(found["cov"][order, 1, 1]).reshape(2, 1, 1))

    def minutes(mean: Any) -> Any:
        return problem.centre[1] + problem.spread[1] * mean

    def frames(mean: float) -> Iterator[tuple[int, Any]]:
        curve = np.array([e_step.expectation(x, at(each), spare) for each in grid]) - rescaling
        for iteration in range(1, 4):
            touch = e_step.expectation(x, at(mean), responsibility) - rescaling
            best = gaussians.moments(x, responsibility, at(mean).mean).mean[0, 0]
            *bound, top = (
                mixture_variational.jensen_bound(x, at(m), responsibility) - rescaling for m in (*grid, best)
            )
            figure, axes = canvas(height=3.0)
            axes.plot(minutes(grid), curve, color=INK, label="log likelihood")
            axes.plot(minutes(grid), bound, "--", color=PALETTE[1], label="Jensen's bound")
            axes.plot(minutes(mean), touch, "o", color=INK, label="E step: it touches")
            axes.plot(minutes(best), top, "^", color=PALETTE[1], label="M step: its peak")
            axes.set(
                xlabel="mean of the short waits (minutes)", ylabel="nats", ylim=(curve.min() - 100, curve.max() + 60)
            )
            axes.legend(loc="upper right")
            yield iteration, figure
            mean = best

    caption = (
        "Old Faithful's waiting times, with one mean unknown. The E step builds a bound that touches the log likelihood"
        " at the present guess. The M step moves to the bound's peak, where the log likelihood can only be higher."
    )
    return slider("EM climbs Jensen's bound", "Iteration", frames(0.3), caption)


def monte_carlo_em(study: Study) -> Exhibit:
    problem, fit = study.problem, study.default
    x, details = np.ascontiguousarray(problem.points.T), fit.estimate.details
    (end,) = e_step.each_mixture(fit.estimate.values)
    peak = list(mixture_em.em_steps(x, end, 1e-14, mixture_em.MOST_ITERATIONS))[-1][0]
    figure, axes = canvas(height=3.0)
    axes.plot(peak - details["objective"], ".-", color=colour(fit), label="shortfall from the maximum (nats)")
    shares = 1 / details["imputations"]
    axes.step(1 + np.arange(shares.size), shares, where="mid", color=GREY, label="1 / draws of each assignment")
    axes.set(xlabel="iteration", ylabel="shortfall in log likelihood (nats)", yscale="log")
    axes.legend()
    caption = (
        "Where the E step has no formula, draws can stand in for it. The climb is then noisy, and went downhill"
        f" {np.sum(np.diff(details['objective']) < 0)} times here. More draws make it less so."
    )
    return exhibit("Monte Carlo EM", figure, caption)


def pruning(study: Study) -> Exhibit:
    problem, details = study.problem, study.default.estimate.details
    x, sizes = np.ascontiguousarray(problem.points.T), [size for size, *_ in details["moments"]]

    def frame(step: int) -> Any:
        data = gaussians.Moments(*details["moments"][step])
        q, responsibility = NormalWishart(problem).update(data), np.empty((data.size.size, x.shape[1]))
        mixture_variational.update_responsibilities(x, q, responsibility)
        shown = problem.in_user_units({name: part[None] for name, part in e_step.as_values(q.typical).items()})
        shown["mean"][:, data.size < 0.5] = np.nan  # a pruned component has only its prior to show
        figure, (left, right) = canvas(1, 2, height=3.3, width_ratios=(1.5, 1))
        clusters_panel(left, problem.observed, responsibility.T, shown, list(UNITS.values()))
        right.set_prop_cycle(color=shades(problem.components))
        right.plot(np.arange(1, len(sizes) + 1), sizes)
        right.axvline(step + 1, color=INK, linestyle="--", linewidth=1)
        right.set(
            xlabel="iteration", ylabel="points in each component", title=f"bound {details['objective'][step]:.1f} nats"
        )
        return figure

    caption = (
        f"Of {problem.components} components, {np.sum(sizes[-1] > 0.5)} survive. Each must pay in the bound for moving"
        " away from its prior, and one that explains too little falls back to the prior and takes no points. The bound"
        " is for standardised data."
    )
    steps = np.unique(np.geomspace(1, len(sizes), 4).round().astype(int))
    return slider("Unused components are pruned", "Iteration", ((at, frame(at - 1)) for at in steps), caption, -1)
