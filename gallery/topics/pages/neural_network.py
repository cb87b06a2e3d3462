"""The page of `neural-network`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayes_gallery.data.problems.network import PROBES, Network, with_bias
from bayes_gallery.inference import neural_network
from bayes_gallery.inference.sampling import Sampling
from bayes_gallery.report.estimates import mean_digits
from bayes_gallery.report.exhibits import INK, PALETTE, Exhibit, canvas, colour, exhibit, slider
from bayes_gallery.report.model_checks import some_draws
from bayes_gallery.study import Fit, Study

AXIS = np.linspace(-3, 3, 45)
GRID = with_bias(np.stack(np.meshgrid(AXIS, AXIS), axis=-1).reshape(-1, 2))
LEVELS = (0, 0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98, 1)
SHADES = ("#6baed6", "#9ecae1", "#c9e0f0", "#eef5fb", "#fef3e8", "#fddcb9", "#fdbb84", "#fb9a57")
TITLES = {"best-fit": "the best fit", "laplace": "Laplace's average", "langevin": "Langevin's average"}


def answer(study: Study) -> str:
    mean = study.default.pooled("probability").mean(axis=0)
    if "best-fit" not in study.fits or study.default.shape[1] == 1:
        listed = ", ".join(f"{p:.2f} at {probe}" for probe, p in zip(PROBES, mean, strict=True))
        return f"By {study.default.name}, the probability of class 1 is {listed}."
    best = study.fits["best-fit"].pooled("probability")[0]
    at = int(np.argmax(np.abs(best - 0.5) - np.abs(mean - 0.5)))
    label, sure, fair = (1, best[at], mean[at]) if best[at] > 0.5 else (0, 1 - best[at], 1 - mean[at])
    return (
        f"At the point marked {list(PROBES)[at]}, the best fit is {sure:.0%} sure of class {label}, and the average"
        f" over all the weights that suit the data is {fair:.0%} sure."
    )


def surfaces(problem: Network, weights: np.ndarray) -> np.ndarray:
    return neural_network.predictions(problem, weights, GRID).reshape(-1, AXIS.size, AXIS.size)


def points_panel(axes: Any, problem: Network, title: str) -> None:
    for label, marker in enumerate("o^"):
        inputs = problem.design[problem.outcome == label, 1:]
        axes.scatter(*inputs.T, 24, PALETTE[label], marker=marker, edgecolors=INK, linewidths=0.6, zorder=3)
    for probe, place in PROBES.items():
        axes.text(*place, probe, ha="center", va="center", weight="bold")
    axes.set(title=title, xlabel="input x₁", aspect="equal", xlim=(-3, 3), ylim=(-3, 3))


def maps(problem: Network, weights: dict[str, np.ndarray]) -> Any:
    """A panel for each set of weights: the probability of class 1, averaged over the set."""
    figure, grid = canvas(1, len(weights), height=2.7 if len(weights) > 2 else 3.4, squeeze=False, sharey=True)
    for axes, (title, each) in zip(grid.flat, weights.items(), strict=True):
        filled = axes.contourf(AXIS, AXIS, surfaces(problem, each).mean(axis=0), LEVELS, colors=SHADES)
        points_panel(axes, problem, title)
    grid[0, 0].set_ylabel("input x₂")
    figure.set_layout_engine("compressed")
    figure.colorbar(filled, ax=grid, label="probability of class 1 (triangles)", format="{x:g}")
    return figure


def method_maps(study: Study) -> Any:
    names = [name for name in ("best-fit", "laplace") if name in study.fits]
    fits = [study.fits[name] for name in dict.fromkeys([*names, study.default.name])]
    weights = {TITLES.get(f.name, "the posterior's average"): some_draws(f.values, 600)["weight"] for f in fits}
    return maps(study.problem, weights)


def boundaries(problem: Network, fit: Fit) -> Exhibit:
    figure, (left, right) = canvas(1, 2, height=3.4)
    for surface in surfaces(problem, some_draws(fit.values, 20)["weight"]):
        left.contour(AXIS, AXIS, surface, [0.5], colors=colour(fit), linewidths=0.8, alpha=0.7)
    points_panel(left, problem, "where each draw says 50:50")
    left.set_ylabel("input x₂")
    shown = [1, -problem.hidden or -1]  # into and out of the first hidden unit, if there is one
    across, up = (f"weight, {problem.coords['connection'][j]}" for j in shown)
    right.scatter(*some_draws(fit.values, 3_000)["weight"][:, shown].T, 4, colour(fit), alpha=0.4, linewidths=0)
    right.set(title="two of the weights", xlabel=across, ylabel=up)
    caption = "Twenty draws from the posterior. Where their boundaries spread apart, the data leaves room for doubt."
    if problem.hidden:
        caption += " The weights' cloud looks the same upside down, since a hidden unit can change its sign."
    return exhibit("Many networks fit the data", figure, caption)


def predictions_table(study: Study) -> Exhibit:
    means = {
        name: list(map(mean_digits, np.moveaxis(fit.values["probability"], 2, 0))) for name, fit in study.fits.items()
    }
    table = pd.DataFrame({"place": list(PROBES), **means})
    caption = "The probability of class 1 at each lettered place. Exact methods should differ only by noise."
    return exhibit(f"The {'network' if study.problem.hidden else 'neuron'}'s predictions", table, caption)


def decay_slider(study: Study) -> Exhibit:
    def frame(decay: float) -> Any:
        problem = replace(study.problem, decay=decay)
        weight = neural_network.best_fit(problem, Sampling.seeded(study.default.seed)).values["weight"][0]
        return maps(problem, {f"the best fit; its weights have length {np.linalg.norm(weight):.1f}": weight})

    caption = (
        "As the decay weakens, training lengthens the weights and the boundary sharpens into a cliff, with no more"
        " data to justify it."
    )
    frames = ((f"{decay:g}", frame(decay)) for decay in (4.0, 0.4, 0.04, 0.004))
    return slider("Training one neuron ever harder", "Weight decay", frames, caption, start=1)


def figures(study: Study) -> Iterator[Exhibit]:
    caption = "The probability of class 1 across the plane. An average is pale wherever the sets of weights disagree."
    yield exhibit("The best fit against the average", method_maps(study), caption)
    if study.default.shape[1] > 1:
        yield boundaries(study.problem, study.default)
    yield predictions_table(study)
    if neuron := study.examples.get("neuron"):
        caption = (
            "One set of weights gives parallel contours, and averaging bends them apart. Laplace's Gaussian is centred"
            " on the posterior's peak, so it misses any skew. The table below shows what difference that makes."
        )
        yield exhibit("A single neuron, three ways", method_maps(neuron), caption)
        yield predictions_table(neuron)
        yield decay_slider(neuron)
