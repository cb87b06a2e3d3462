"""The page of `ising`. Its figures take the problem's coupling and field, at sizes and temperatures of their own."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from arviz_stats.base import array_stats

from bayes_gallery.data.problems.lattice import CRITICAL_TEMPERATURE, Lattice
from bayes_gallery.data.wording import joined
from bayes_gallery.inference.ising import methods as ising
from bayes_gallery.inference.sampling import Sampling
from bayes_gallery.report.exhibits import GREY, INK, PALETTE, Exhibit, canvas, colour_of, exhibit, legend, slider
from bayes_gallery.study import Study
from bayes_gallery.topics.judges import ising as judges

PICTURED = (1.5, 2.0, 2.2, CRITICAL_TEMPERATURE, 2.35, 2.6, 3.2, 5.0)
TEMPERATURES = np.array([1.2, 1.6, 1.9, 2.1, 2.2, CRITICAL_TEMPERATURE, 2.35, 2.45, 2.6, 2.9, 3.3, 3.8, 4.4, 5.0])
SIZES = {4: ("o", PALETTE[4], 6_000), 16: ("s", PALETTE[2], 2_000), 64: ("D", PALETTE[6], 600)}
"""The marker, colour and draws of each lattice in the curves."""
CURVES = ("energy per spin", "mean square magnetisation", "energy variance per spin", "heat capacity per spin")


def unit_of(problem: Lattice) -> float:
    """What the temperatures here are multiples of."""
    return abs(problem.coupling) or abs(problem.field) or 1.0


def is_solved(problem: Lattice) -> bool:
    return bool(problem.coupling) and not problem.field


def curves(problem: Lattice, temperatures: np.ndarray, sampling: Sampling) -> np.ndarray:
    """(curve, temperature): each of CURVES, by the cluster sampler."""
    rows = []
    for temperature in temperatures:
        values = ising.wolff(replace(problem, temperature=float(temperature)), sampling).values
        variance = problem.sites * values["energy"].var()
        rows.append(
            [values["energy"].mean(), np.mean(values["magnetisation"] ** 2), variance, variance / temperature**2]
        )
    return np.array(rows).T


def exact_curves(problem: Lattice, temperatures: np.ndarray) -> np.ndarray:
    """The same where a formula or an enumeration gives them, and NaN elsewhere."""
    rows = np.full((len(temperatures), 4), np.nan)
    for row, temperature in zip(rows, temperatures, strict=True):
        if problem.size <= judges.MOST_ENUMERATED:
            energy, magnetisation, probability = judges.enumeration(replace(problem, temperature=temperature))
            row[:2] = energy @ probability, magnetisation**2 @ probability
            row[2] = problem.sites * (energy - row[0]) ** 2 @ probability
        elif is_solved(problem):
            row[[0, 2]] = judges.kaufman(problem.size, temperature, problem.coupling)
        row[3] = row[2] / temperature**2
    return rows.T


def mark_transition(axes: Any, problem: Lattice) -> None:
    if is_solved(problem):
        axes.axvline(CRITICAL_TEMPERATURE * unit_of(problem), color=GREY, linewidth=0.8, linestyle=":")


def lattice_slider(problem: Lattice, seed: int, measured: np.ndarray) -> Exhibit:
    unit, sampling = unit_of(problem), Sampling.seeded(seed, 1, draws=1, tune=72)

    def picture(temperature: float) -> Any:
        spins = ising.wolff(replace(problem, size=128, temperature=temperature), sampling).details["spins"][0, 0]
        figure, (left, right) = canvas(1, 2)
        left.imshow(spins, cmap="Greys", vmin=-1.2, vmax=1.4, interpolation="none")
        left.set(title=f"128 × 128 spins, magnetisation {spins.mean():+.2f}")
        left.set_axis_off()
        right.plot(unit * TEMPERATURES, measured[3], "D-", color=SIZES[64][1], markersize=3, linewidth=1)
        right.axvline(temperature, color=PALETTE[1])
        right.set(xlabel="temperature", ylabel="heat capacity per spin, on 64 × 64", title=f"T = {temperature:.4g}")
        return figure

    caption = (
        "One draw at each temperature, with dark for up. The heat capacity peaks where there are domains of every"
        " size; a field blurs that peak, or moves it."
    )
    frames = ((f"{unit * each:.4g}", picture(unit * each)) for each in PICTURED)
    return slider("The lattice as it warms", "Temperature", frames, caption, PICTURED.index(CRITICAL_TEMPERATURE))


def curves_exhibit(problem: Lattice, measured: dict[int, np.ndarray]) -> Exhibit:
    figure, grid = canvas(2, 2, height=5.4, sharex=True)
    unit, fine = unit_of(problem), np.union1d(np.linspace(1.2, 5, 60), np.linspace(2.1, 2.5, 41))
    for size, (marker, shade, _) in SIZES.items():
        exact = exact_curves(replace(problem, size=size), unit * fine)
        for axes, points, line in zip(grid.flat, measured[size], exact, strict=True):
            axes.plot(unit * fine, line, color=shade, linewidth=1)
            axes.plot(unit * TEMPERATURES, points, marker, color=shade, markersize=3.5, label=f"{size} × {size}")
    if is_solved(problem) and problem.coupling > 0:
        square = judges.yang_magnetisation(fine) ** 2
        grid[0, 1].plot(unit * fine, square, "--", color=INK, linewidth=1, label="infinite lattice")
    for axes, name in zip(grid.flat, CURVES, strict=True):
        mark_transition(axes, problem)
        axes.set_ylabel(name)
    for axes in grid[1]:
        axes.set_xlabel("temperature")
    legend(grid[0, 1])
    caption = (
        "Marks are from the cluster sampler. Lines are exact, where an exact answer is known: enumeration for the"
        " smallest lattice, and Kaufman's formula for the others. Any transition sharpens as the lattice grows."
    )
    return exhibit("Against temperature", figure, caption)


def slowing_down(study: Study) -> Exhibit:
    figure, axes = canvas(height=3.3)
    sizes, seed = np.array([4, 8, 16, 32]), study.default.seed
    for name, marker in (("gibbs", "o"), ("metropolis", "s"), ("wolff", "D")):
        costs = []
        for size in sizes.tolist():
            sampling = Sampling.seeded([seed, size], 1, draws=8_000, thin=1 if name == "wolff" else 1 + size**2 // 64)
            run = getattr(ising, name)(Lattice(size=size, temperature=CRITICAL_TEMPERATURE), sampling)
            costs.append(run.stats["updates"].sum() / size**2 / array_stats.ess(run.values["energy"], method="mean"))
        power = np.polyfit(np.log(sizes), np.log(costs), 1)[0]
        shade = colour_of(study, name)
        axes.loglog(sizes, costs, marker + "-", color=shade, label=f"{name}: grows as size to the {power:.1f}")
    axes.set(xlabel="size (spins along a side)", ylabel="updates per spin, per effective draw")
    axes.set_xticks(sizes)
    axes.legend()
    caption = (
        "The work for one effective draw of the energy, at the critical temperature in no field. Each spin that a"
        " cluster takes in counts as an update. The legend gives the slope fitted to each line."
    )
    return exhibit("Critical slowing down", figure, caption)


def mean_field_exhibit(study: Study) -> Exhibit:
    figure, pair = canvas(1, 2, height=3.0)
    temperatures, sampling = np.union1d(np.linspace(0.5, 5.5, 200), [CRITICAL_TEMPERATURE]), Sampling.seeded(0)
    fits = [ising.mean_field(Lattice(size=2, temperature=each), sampling).values for each in temperatures]
    exact = {"magnetisation": judges.yang_magnetisation, "energy": judges.onsager_energy}
    shade = colour_of(study, "mean-field")
    for axes, (name, formula) in zip(pair, exact.items(), strict=True):
        axes.plot(temperatures, formula(temperatures), color=INK, label="exact")
        axes.plot(temperatures, [fit[name].item() for fit in fits], "--", color=shade, label="mean field")
        axes.set(xlabel="temperature", ylabel=f"{name} per spin")
    pair[1].legend()
    caption = (
        "The infinite lattice, with a coupling of 1 and no field. Mean field ignores the correlation between"
        " neighbours, which is all that gives the lattice any energy above its transition."
    )
    return exhibit("Where mean field goes wrong", figure, caption)


def two_modes(cold: Study) -> Exhibit:
    figure, pair = canvas(1, 2, height=2.6, sharey=True)
    ups = []
    for axes, name in zip(pair, ("single-flips", "wolff"), strict=True):
        fit = cold.fits[name]
        shade = colour_of(cold, "gibbs" if name == "single-flips" else name)
        axes.plot(fit.values["magnetisation"][0, :200], ".", color=shade, markersize=4)
        axes.set(xlabel="draw", title=f"{name}: mean {fit.values['magnetisation'].mean():z.2f}")
        ups.append(f"{np.mean(fit.values['magnetisation'] > 0):.0%} for {name}")
    pair[0].set_ylabel("magnetisation per spin")
    caption = (
        f"On {cold.problem.source}, up and down are equally likely. The share of draws that are up is {joined(ups)}."
    )
    return exhibit("Moving between two modes", figure, caption)


def answer(study: Study) -> str:
    problem, values = study.problem, study.default.values
    energy, magnetisation = values["energy"].mean(), values["magnetisation"]
    found = (
        f"On the {problem.size} × {problem.size} lattice at a temperature of {problem.temperature:.4g}, the energy is"
        f" {energy:z.2f} a spin and the mean square magnetisation {(magnetisation**2).mean():.2f}."
    )
    if problem.field or problem.coupling <= 0:  # there is no sharp transition
        return found
    return (
        f"A large magnet loses its order at {CRITICAL_TEMPERATURE * problem.coupling:.3f}, where mean field predicts"
        f" {4 * problem.coupling:g}. {found}"
    )


def figures(study: Study) -> Iterator[Exhibit]:
    problem, seed = study.problem, study.default.seed
    measured, temperatures = {}, unit_of(problem) * TEMPERATURES
    for size, (*_, draws) in SIZES.items():
        sampling = Sampling.seeded([seed, size], 1, draws=draws, tune=96)
        measured[size] = curves(replace(problem, size=size), temperatures, sampling)
    yield lattice_slider(problem, seed, measured[64])
    yield curves_exhibit(problem, measured)
    yield slowing_down(study)
    if study.examples:
        yield two_modes(study.examples["cold"])
    yield mean_field_exhibit(study)
