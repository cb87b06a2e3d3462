"""The page of `random-walk`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bayes_gallery.inference import random_walk
from bayes_gallery.report.exhibits import GREY, INK, Exhibit, canvas, colour_of, exhibit, legend, slider
from bayes_gallery.study import Study
from bayes_gallery.topics.judges.random_walk import exact_values
from bayes_gallery.topics.shared.samplers import fresh

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LENGTHS, SHOWN = (10, 100, 400, 1_200, 12_000), 1_200
TIMES = (0, 1, 2, 3, 10, 100, 200, 400)
WALKERS = 2_000


def solved(study: Study) -> dict[str, float]:
    return {name: value.item() for name, value in random_walk.solve(study.problem, fresh(study, "")).values.items()}


def answer(study: Study) -> str:
    found = solved(study)
    return (
        f"On {study.problem.states} states it takes {found['to_an_end']:,.0f} steps on average to reach an end and"
        f" {found['end_to_end']:,.0f} to cross from one end to the other, and its distance from the target shrinks by a"
        f" factor of {found['second_eigenvalue']:.4f} a step."
    )


def occupancy(study: Study) -> Exhibit:
    problem, rng = study.problem, fresh(study, "path").rng
    path, states = np.full(LENGTHS[-1] + 1, problem.start), np.arange(problem.states)
    random_walk.walk(np.zeros(problem.states), problem.start, 1, rng, path[1:])
    independent, shade = rng.integers(problem.states, size=path.size), colour_of(study, "metropolis")

    def frame(length: int) -> Figure:
        figure, (left, *sides) = canvas(1, 3, sharey=True, width_ratios=[3, 1, 1])
        left.plot(path[: length + 1], color=shade, linewidth=0.5 if length > 1_200 else 1, marker="." * (length <= 100))
        left.set(xlabel="step", ylabel="state", title="The walker's path", xlim=(0, length))
        left.locator_params(integer=True, nbins=5)
        counts = [np.bincount(draws[1 : length + 1], minlength=problem.states) for draws in (path, independent)]
        for axes, count, fill, title in zip(sides, counts, (shade, GREY), ("Metropolis", "Independent"), strict=True):
            axes.stairs(count, np.append(states, problem.states) - 0.5, orientation="horizontal", fill=True, color=fill)
            axes.axvline(length / problem.states, color=INK, linestyle="--", linewidth=1)
            axes.set(xlabel="visits", title=title, xlim=(0, 1.05 * np.max(counts)))
        left.set_ylim(-0.5, problem.states - 0.5)
        return figure

    visits = [np.bincount(draws[1 : SHOWN + 1], minlength=problem.states) for draws in (path, independent)]
    walked, drawn = random_walk.total_variation(np.array(visits) / SHOWN)
    caption = (
        f"After MacKay's figure 29.12. The dashed lines mark an equal share. After {SHOWN:,} steps the walker's visits"
        f" are {walked:.2f} from it in total variation, and those of independent draws are {drawn:.2f} from it."
    )
    frames = ((f"{length:,}", frame(length)) for length in LENGTHS)
    return slider("One walk, beside independent draws", "steps", frames, caption, LENGTHS.index(SHOWN))


def spreading(study: Study) -> Exhibit:
    problem, rng = study.problem, fresh(study, "walkers").rng
    exact, states = random_walk.distributions(problem, TIMES[-1]), np.arange(problem.states)
    paths = np.full((WALKERS, TIMES[-1] + 1), problem.start)
    for path in paths:
        random_walk.walk(np.zeros(problem.states), problem.start, 1, rng, path[1:])

    def frame(time: int) -> Figure:
        figure, axes = canvas(height=2.9)
        shares = np.bincount(paths[:, time], minlength=problem.states) / WALKERS
        axes.bar(states, exact[time], color=colour_of(study, "transition-matrix"), alpha=0.6, label="from the matrix")
        axes.plot(
            states, shares, "o", color=colour_of(study, "metropolis"), mec=INK, ms=5, label=f"{WALKERS:,} walkers"
        )
        axes.axhline(1 / problem.states, color=INK, linestyle="--", linewidth=1, label="target")
        axes.set(xlabel="state", ylabel="probability")
        axes.locator_params(axis="x", integer=True)
        legend(axes)
        return figure

    caption = (
        "After MacKay's figure 29.14. The walker alternates between odd and even states, and only a refusal at an end"
        " breaks the pattern, so the comb outlasts the hump."
    )
    return slider("Where the walker may be", "steps", ((time, frame(time)) for time in TIMES), caption, TIMES.index(10))


def convergence(study: Study) -> Exhibit:
    problem, shade = study.problem, colour_of(study, "transition-matrix")
    values = random_walk.eigenvalues(random_walk.transition_matrix(np.zeros(problem.states)))
    relaxation = -1 / np.log(values[1])
    distance = random_walk.total_variation(random_walk.distributions(problem, round(7 * relaxation)))
    figure, (left, right) = canvas(1, 2, height=3.1)
    left.semilogy(distance, color=shade, label="exact")
    left.semilogy(values[1] ** np.arange(distance.size), "--", color=INK, lw=1, label=f"{values[1]:.4f} a step")
    left.set(xlabel="steps", ylabel="total variation from the target")
    left.legend()
    right.plot(np.arange(1, values.size + 1), values, "o", color=shade, markersize=4)
    right.set(xlabel="rank", ylabel="eigenvalue of the matrix")
    right.locator_params(axis="x", integer=True)
    caption = (
        f"The eigenvalue 1 belongs to the target. The next, {values[1]:.6f}, is a slow sloshing from end to end, and"
        f" the last, −{-values[-1]:.6f}, is the comb of odd and even states. Each fades by a factor of e in"
        f" {relaxation:,.0f} steps. A start at the very middle sets off no sloshing, and the comb alone sets the rate."
    )
    return exhibit("The exact rate of convergence", figure, caption)


def three_ways(study: Study) -> Exhibit:
    found, exact, timed = solved(study), exact_values(study.problem), study.fits.get("timed-walks")
    labels = ["mean steps to the first end", "mean steps from end to end", "second eigenvalue"]
    labels += [f"total variation after {time} steps" for time in random_walk.TIMES]
    table = pd.DataFrame({"quantity": labels}, index=list(exact))
    for heading, values in (("closed form", exact), ("from the matrix", found)):
        table[heading] = [f"{values[name]:.6f}".removesuffix(".000000") for name in exact]
    if timed:
        means = {name: f"{x.mean():.1f} ± {x.std() / np.sqrt(x.size):.1f}" for name, x in timed.values.items()}
        table["simulated"] = [means.get(name, "") for name in exact]
    caption = "The closed forms come from the gambler's ruin and from the walk's eigenvectors, which are cosines."
    return exhibit("The same numbers, found separately", table.reset_index(drop=True), caption)


def figures(study: Study) -> Iterator[Exhibit]:
    for make in (occupancy, spreading, convergence, three_ways):
        yield make(study)
