"""The page of `hamiltonian`."""

import copy
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from bayes_gallery.data.problems.toy_densities import Ridge
from bayes_gallery.data.wording import joined, plural, rough
from bayes_gallery.inference import hamiltonian
from bayes_gallery.inference.hamiltonian import LEAPFROG_STEPS, STABLE_STEP, START, STEP, Sampler, path, trajectory
from bayes_gallery.inference.numerics import draw_normals
from bayes_gallery.report.exhibits import GREY, INK, Exhibit, canvas, colour_of, ellipse, exhibit, legend, slider
from bayes_gallery.study import Study
from bayes_gallery.topics.shared.samplers import fresh
from bayes_gallery.topics.shared.toy_answers import leapfrog_orbits

if TYPE_CHECKING:
    from matplotlib.figure import Figure

NAMES = {
    "metropolis": "Metropolis",
    "langevin": "Langevin",
    "gibbs": "Gibbs",
    "overrelaxation": "overrelaxation",
    "hmc": "HMC",
    "nuts": "NUTS",
}
BUDGETS = (30, 100, 500, 2_000)
STEPS = (0.4, STEP, 1.8, 1.98, 2.02)  # in widths
STRONG_ALPHA = -0.98


def costs(study: Study) -> dict[str, float]:
    """Evaluations for each effective draw, by the smallest bulk or tail ESS. Warm-up is not counted."""
    fits = {name: fit for name, fit in study.fits.items() if name in NAMES}
    found = {name: fit.estimate.stats["n_steps"].sum() / fit.health.ess for name, fit in fits.items()}
    return {name: cost for name, cost in found.items() if np.isfinite(cost)}


def _ridge(axes: Any, problem: Ridge, title: str, *paths: np.ndarray) -> None:
    """Square axes with the contour that holds 95%, closed in on `paths`."""
    ellipse(axes, np.zeros(2), np.linalg.inv(problem.precision), color=GREY, linewidth=0.8)
    limits = (min(map(np.min, paths)) - 0.15, max(map(np.max, paths)) + 0.15)
    axes.set(xlim=limits, ylim=limits, aspect="equal", title=title, xlabel="x₁", ylabel="x₂")
    axes.locator_params(nbins=3)


def race(study: Study) -> Exhibit:
    problem, samplers = study.problem, hamiltonian.samplers(study.problem)
    paths = {name: path(problem, samplers[name], BUDGETS[-1], fresh(study, name).rng) for name in NAMES}

    def frame(budget: int) -> Figure:
        figure, grid = canvas(3, 2, height=4.7, sharex=True, sharey=True)
        for axes, (name, run) in zip(grid.flat, paths.items(), strict=True):
            updates = int(np.sum(run["evaluations"].cumsum() <= budget))
            visited = run["position"][: updates + 1]
            x, y = problem.along(visited), problem.across(visited)
            ellipse(axes, np.zeros(2), np.diag([problem.length, problem.width]) ** 2, color=GREY, linewidth=0.8)
            axes.plot(x, y, "o-" if updates < 100 else "-", markersize=3, linewidth=0.6, color=colour_of(study, name))
            axes.plot(x[0], y[0], "+", color=INK, markersize=9)
            axes.set_title(f"{NAMES[name]}: {plural(updates, 'update')}")
        grid[0, 0].set(xlim=problem.length * np.array([-3.2, 3.2]), ylim=problem.width * np.array([-3.6, 3.6]))
        figure.supxlabel("distance along the ridge", size="medium")
        figure.supylabel("distance across (stretched)", size="medium")
        return figure

    caption = (
        "The ridge is turned on its side and stretched across; the outline holds 95% of it. Each sampler starts at the"
        " cross and may evaluate the density or its gradient equally often. HMC and NUTS spend many on one update."
    )
    return slider("Six samplers on one budget", "evaluations", ((f"{b:,}", frame(b)) for b in BUDGETS), caption, 2)


def against_a_walk(study: Study) -> Exhibit:
    problem, rng = study.problem, fresh(study, "trajectories").rng
    sampler = Sampler(hamiltonian.fixed_length_step, STEP * problem.width)
    figure, (left, right) = canvas(1, 2, height=3.6)
    ends, curves = [np.array(START)], []
    for _ in range(2):
        momentum = draw_normals(2, copy.deepcopy(rng))  # the one that the update is about to draw
        curves.append(trajectory(problem, ends[-1], momentum, sampler.step_size)[0])
        ends.append(path(problem, sampler, 1, rng, ends[-1])["position"][-1])
    walk = path(problem, hamiltonian.samplers(problem)["metropolis"], 2 * LEAPFROG_STEPS, rng)["position"]
    sides = (left, "hmc", curves, np.array(ends)), (right, "metropolis", [walk], walk[[0, -1]])
    for axes, name, lines, marks in sides:
        _ridge(axes, problem, NAMES[name], *curves, walk)
        for line in lines:
            axes.plot(*line.T, ".-", color=colour_of(study, name), linewidth=1, markersize=4)
        axes.plot(*marks[1:].T, "o", color=INK, markerfacecolor="none")
        axes.plot(*START, "+", color=INK, markersize=9)
    caption = (
        f"After MacKay's figure 30.2. Left: two trajectories of {LEAPFROG_STEPS} leapfrog steps of"
        f" {sampler.step_size:.3f}, each with a fresh momentum, from the cross to the rings. Right:"
        f" {2 * LEAPFROG_STEPS} proposals of Metropolis, for the same cost."
    )
    return exhibit("Momentum against a random walk", figure, caption)


def energy_error(study: Study) -> Exhibit:
    problem, shade = study.problem, colour_of(study, "hmc")
    start, momentum = np.array(START) + problem.width * np.array([0.5, -0.5]), np.array([1.4, 0.6])

    def frame(step: float) -> Figure:
        positions, errors = trajectory(problem, start, momentum, step * problem.width)
        figure, (left, right) = canvas(1, 2, height=3.3)
        _ridge(left, problem, "The trajectory", np.array([-2.0, 1.0]))
        left.plot(*positions.clip(-50, 50).T, ".-", color=shade, linewidth=1, markersize=4)
        right.axhline(0, color=GREY, linewidth=0.8)
        right.plot(errors, ".-", color=shade)
        chance = np.exp(-max(errors[-1], 0))
        right.set(xlabel="leapfrog step", ylabel="error in the energy H", title=f"Chance of acceptance: {chance:.0%}")
        right.locator_params(axis="x", integer=True)
        return figure

    caption = (
        "One start and one momentum. While the step is below twice the ridge's width,"
        f" {STABLE_STEP * problem.width:.4f}, the error in the energy oscillates and does not build up. Just above, it"
        " grows exponentially: a divergence. Note the changing scale on the right."
    )
    frames = ((f"{step * problem.width:.4f}", frame(step)) for step in STEPS)
    return slider("The step size and the energy error", "step size", frames, caption, 1)


def resonance(study: Study) -> Exhibit:
    problem, step_size = study.problem, STEP * study.problem.width
    figure, axes = canvas(height=2.6)
    for name, label, sampler in (
        ("hmc", "a random number of steps", hamiltonian.samplers(problem)["hmc"]),
        ("hmc-resonant", f"always {LEAPFROG_STEPS} steps", Sampler(hamiltonian.fixed_length_step, step_size)),
    ):
        across = problem.across(path(problem, sampler, 200, fresh(study, f"across {name}").rng)["position"])
        width = 0.9 if name == "hmc" else 2
        axes.plot(across / problem.width, color=colour_of(study, name), linewidth=width, label=label)
    axes.set(xlabel="update", ylabel="distance across (widths)")
    legend(axes)
    caption = (
        f"It happens that {LEAPFROG_STEPS} steps of {step_size:.3f} make {leapfrog_orbits(STEP, LEAPFROG_STEPS):.3f}"
        " oscillations across the ridge. Near a multiple of a half, each trajectory ends as far from the crest as it"
        " began, which neither the acceptance rate nor a trace of x₁ reveals. A random length prevents that."
    )
    return exhibit("A fixed length can resonate", figure, caption)


def overrelaxing(study: Study) -> Exhibit:
    problem, sweeps, longer = study.problem, 40, 2_000

    def run(alpha: float, count: int) -> np.ndarray:
        sampler = Sampler(hamiltonian.overrelaxation_step, 1 - alpha)
        return path(problem, sampler, count, fresh(study, f"sweeps {alpha} {count}").rng)["position"]

    figure, grid = canvas(2, 2, height=5.4, height_ratios=[2, 1], sharey="row")
    sides = (("gibbs", 0.0, 0.0), ("overrelaxation", STRONG_ALPHA, problem.alpha))
    shorts = [run(first, sweeps) for _, first, _ in sides]
    for (above, below), short, (name, first, second) in zip(grid.T, shorts, sides, strict=True):
        _ridge(above, problem, f"{NAMES[name]}, α = {first:g}".replace("-", "−"), *shorts)
        above.plot(*short.T, drawstyle="steps-post", color=colour_of(study, name), linewidth=0.9)
        above.plot(*START, "+", color=INK, markersize=9)
        below.plot(run(second, longer)[:, 0], color=colour_of(study, name), linewidth=0.7)
        below.set(xlabel="sweep", ylabel="x₁", title=f"α = {second:g}".replace("-", "−"))
    spans = [np.ptp(problem.along(short)) for short in shorts]
    sd = hamiltonian.conditional(problem.precision, np.zeros(2), 0)[1]
    caption = (
        f"After MacKay's figure 30.3. Above: {sweeps} sweeps, one coordinate at a time, where each conditional has an"
        f" sd of {sd:.4f}. Gibbs sampling spans {spans[0]:.2f} along the ridge, and overrelaxation {spans[1]:.2f}."
        f" Below: {longer:,} sweeps."
    )
    return exhibit("Gibbs sampling and overrelaxation", figure, caption)


def efficiency(study: Study) -> Iterator[Exhibit]:
    if not (plain := costs(study)):
        return
    warmed = costs(study.examples["warmed-up"]) if study.examples else {}
    names = sorted(plain, key=lambda name: -plain[name])
    figure, axes = canvas(height=1.3 + 0.35 * len(names))
    for found, fill, label in ((plain, None, "shape unknown"), (warmed, "white", "shape learned in warm-up")):
        for row, name in enumerate(names):
            if name in found:
                rate = 1_000 / found[name]
                axes.semilogx(rate, row, "o", color=colour_of(study, name), mfc=fill, markersize=9, markeredgewidth=2)
                axes.annotate(f"{float(f'{rate:.2g}'):g}", (rate, row), (9, 0), textcoords="offset points", va="center")
        if found:
            axes.plot([], [], "o", color=GREY, mfc=fill, markersize=8, markeredgewidth=2, label=label)
    axes.set_yticks(range(len(names)), [NAMES[name] for name in names])
    axes.set(xlabel="effective draws for each 1,000 evaluations", ylim=(-0.6, len(names) - 0.4), xmargin=0.1)
    legend(axes)
    caption = (
        "From the runs that the verdict judges. An evaluation is one gradient; for Metropolis it is one density, and"
        " for Gibbs and overrelaxation one sweep, which here are the same arithmetic. The random walks take steps near"
        " the ridge's width, as they must in many dimensions; in just two, Metropolis could gain by rare long leaps."
    )
    yield exhibit("Effective draws for each gradient", figure, caption)


def answer(study: Study) -> str:
    problem, found = study.problem, costs(study)
    ridge = f"On a ridge {problem.length / problem.width:.0f} times as long as it is wide"
    if not found:
        return f"{ridge}, leapfrog is stable only for steps below {STABLE_STEP * problem.width:.4f}."
    parts = [f"{rough(found[name])} by {NAMES[name]}" for name in sorted(found, key=found.__getitem__)]
    return f"{ridge}, the evaluations for one effective draw are about {joined(parts)}."


def figures(study: Study) -> Iterator[Exhibit]:
    for make in (race, against_a_walk, energy_error, resonance, overrelaxing):
        yield make(study)
    yield from efficiency(study)
