"""The page of `polynomial`."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from bayes_gallery.data.errors import NotApplicableError
from bayes_gallery.data.problems.curve import Curve, read_curve
from bayes_gallery.inference import occam
from bayes_gallery.inference.regression import polynomial
from bayes_gallery.inference.sampling import Sampling
from bayes_gallery.report import model_checks
from bayes_gallery.report.exhibits import (
    FIXED_COLOURS,
    GREY,
    INK,
    PALETTE,
    Exhibit,
    canvas,
    colour,
    exhibit,
    legend,
    panels,
    slider,
)
from bayes_gallery.study import Study
from bayes_gallery.topic import Method
from bayes_gallery.topics.pages.regression import band
from bayes_gallery.topics.shared.curves import curve_of, degrees_to_try, error_on, mean_of, most_evident

PENALTIES = {0.0: FIXED_COLOURS["least-squares"], 0.1: "#7fcdb8", 1.0: PALETTE[2], 10.0: "#003f2e"}
SEQUENCE = (-1, 3, 7, 11)
FRAME_POINTS = 100  # of each kind, to keep a slider's frames small


def _panel(axes: Any, problem: Curve, test: np.ndarray | None = None) -> np.ndarray:
    """Draw the data and fix the axes round it. Returns the x at which to draw curves."""
    rows, y = model_checks.some_rows(problem.x.size, 2_000 if test is None else FRAME_POINTS), problem.observed
    axes.scatter(problem.x[rows], y[rows], 10, INK, linewidths=0, zorder=3, label=None if test is None else "training")
    if test is not None:
        x_test, y_test = test[:, model_checks.some_rows(test.shape[1], FRAME_POINTS)]
        axes.scatter(x_test, y_test, 14, "none", edgecolors=GREY, zorder=3, label="test")
    limits = y.min() - 0.3 * np.ptp(y), y.max() + 0.3 * np.ptp(y)
    axes.set(xlabel=problem.recipe["x"], ylabel=problem.recipe["y"] + " (g)" * problem.featured, ylim=limits)
    axes.locator_params(nbins=5)
    return np.linspace(*problem.span, 200)


def _ridge_frame(train: Curve, test: np.ndarray, degree: int, penalties: dict[float, str]) -> Any:
    figure, axes = canvas(height=3.3)
    figure.set_layout_engine(None)  # so that the axes stay still as the slider moves
    figure.subplots_adjust(0.11, 0.15, 0.99, 0.84)
    grid = _panel(axes, train, test)
    for penalty, shade in penalties.items():
        fit = polynomial.ridge(replace(train, degree=degree, penalty=penalty))
        errors = error_on(train, fit, train.x, train.observed), error_on(train, fit, *test)
        label = f"λ = {penalty:g}: training error {errors[0]:.3g}, test {errors[1]:.3g}"
        axes.plot(grid, mean_of(train.in_user_units(fit.values), train.span, grid), color=shade, label=label)
    figure.legend(loc="upper center", ncols=2)
    return figure


def sliders(problem: Curve) -> Iterator[Exhibit]:
    sparse = problem.featured and problem.test is None
    (train, test), degrees = problem.for_testing(sparse), degrees_to_try(problem)
    few = f"Only {train.x.size} rows are fitted here, so that overfitting shows. " * sparse
    both = {penalty: PENALTIES[penalty] for penalty in (0.0, 1.0)}
    yield slider(
        "Turn up the degree",
        "degree",
        ((degree, _ridge_frame(train, test, degree, both)) for degree in degrees),
        f"{few}Open points are held out. Errors are root mean squares, and λ = 0 is least squares.",
        start=len(degrees) - 1,
    )
    yield slider(
        f"Turn up the penalty, at degree {degrees[-1]}",
        "λ",
        (
            (f"{each:g}", _ridge_frame(train, test, degrees[-1], {each: PENALTIES[float(each > 0)]}))
            for each in (0, 0.01, 0.1, 1, 10, 100)
        ),
        "The penalty shrinks the weights. Too little leaves the swings, and too much flattens the signal.",
        start=2,
    )
    figure, pair = canvas(1, 2, height=3.3, sharey=True)
    worst = 0.0
    for (penalty, shade), marker in zip(PENALTIES.items(), "os^D", strict=True):
        fits = [polynomial.ridge(replace(train, degree=degree, penalty=penalty)) for degree in degrees]
        for axes, (x, y) in zip(pair, (np.stack([train.x, train.observed]), test), strict=True):
            errors = [error_on(train, fit, x, y) for fit in fits]
            axes.plot(degrees, errors, marker=marker, markersize=3.5, color=shade, label=f"λ = {penalty:g}")
            worst = max(worst, errors[0])
    pair[0].set(title="training", xlabel="degree", ylabel=f"RMS error in {problem.recipe['y']}", ylim=(0, 1.4 * worst))
    pair[1].set(title="test", xlabel="degree")
    for axes in pair:
        axes.locator_params(axis="x", integer=True)
    legend(pair[0])
    caption = "Least squares' training error can only fall as the degree rises. The test error shows when to stop."
    yield exhibit("Training and test error", figure, caption)


def scores(problem: Curve) -> pd.DataFrame:
    """For each degree, at its best λ: the log evidence and the leave-one-out log probability."""
    tried = polynomial.candidates(problem, degrees_to_try(problem), polynomial.PENALTIES)
    rows = {each.degree: (evidence, polynomial.leave_one_out(each).sum()) for each, evidence in tried}
    return pd.DataFrame.from_dict(rows, orient="index", columns=["evidence", "leave-one-out"])


def choosing_a_degree(problem: Curve) -> Exhibit:
    figure, axes = canvas(height=3.2)
    for (name, score), marker, shade in zip(scores(problem).items(), "os", (PALETTE[0], INK), strict=True):
        label = f"{name}, best at degree {score.idxmax()}"
        axes.plot(score - score.max(), marker=marker, markersize=4, color=shade, label=label)
    axes.set(xlabel="degree", ylabel="nats behind the best")
    axes.set_yscale("symlog", linthresh=5)
    axes.yaxis.set_major_formatter("{x:g}")
    axes.set_ylim(top=0.6)
    axes.legend()
    caption = (
        "Both use all the rows, each degree has its best λ, and neither refits anything. The evidence asks how well a"
        " model foresaw the whole data set; leave-one-out, how well it predicts each row from the rest. The scale is"
        " logarithmic below −5."
    )
    return exhibit("Evidence and leave-one-out choose a degree", figure, caption)


def _test_errors(methods: Mapping[str, Method], study: Study) -> dict[str, float]:
    """Each method's error on the user's test set; or else on a split, with every setting chosen afresh without it."""
    train, test = study.problem.for_testing()
    if study.problem.test is None:
        train = most_evident(train)
    errors = {}
    for name, method in methods.items():
        with suppress(NotApplicableError):
            errors[name] = error_on(train, method.function(train, Sampling.seeded(0, draws=4_000)), *test)
    return errors


def against_smoothers(methods: Mapping[str, Method], study: Study) -> Iterator[Exhibit]:
    shown = ("ridge", "neighbours", "gaussian-kernel", "uniform-kernel")
    if fits := [study.fits[name] for name in shown if name in study.fits]:
        errors, problem = _test_errors(methods, study), study.problem
        figure, grid = panels(len(fits), lambda rows: 1 + 2 * rows, 2, sharex=True, sharey=True)
        for axes, fit in zip(grid.flat, fits, strict=False):
            x = _panel(axes, problem)
            axes.plot(x, mean_of(fit.values, problem.span, x), color=colour(fit), linewidth=2, zorder=4)
            chosen = [name for name in polynomial.SMOOTHERS if name in fit.values]
            sizes = [f"{name.split('_')[-1]} {fit.values[name].item():.3g}" for name in chosen]
            size = next(iter(sizes), f"degree {problem.degree}").replace("neighbours", "k =")
            axes.set_title(f"{fit.name}, {size}: test error {errors[fit.name]:.3g}", fontsize="small")
            axes.label_outer()
        caption = (
            "A polynomial is one formula for the whole range; the others average nearby rows, with a reach chosen by"
            " leave-one-out error. The curves use all the rows, and the test errors come from fits that never saw the"
            " test rows (every third, unless a test file is given)."
        )
        yield exhibit("Parametric against nonparametric", figure, caption)


def noisy_sine() -> Exhibit:
    rng, x = np.random.default_rng(0), np.linspace(0, 1, 14)
    problem = read_curve({"x": x, "y": np.sin(2 * np.pi * x) + rng.normal(0, 0.2, x.size)}, "y ~ x")
    best = most_evident(problem)
    figure, pair = canvas(1, 2, height=3.2, sharey=True)
    fits = {
        f"least squares, degree {x.size - 1}": polynomial.least_squares(replace(problem, degree=x.size - 1)),
        f"the posterior, degree {best.degree}": polynomial.conjugate(best, Sampling.seeded(0)),
    }
    for axes, (name, fit), shade in zip(pair, fits.items(), (PENALTIES[0.0], PALETTE[0]), strict=True):
        grid = _panel(axes, problem)
        truth = np.sin(2 * np.pi * grid)
        axes.plot(grid, truth, "--", color=GREY)
        band(axes, grid, curve_of(problem.in_user_units(fit.values), problem.span, grid), shade)
        axes.set_title(f"{name}: off by {error_on(problem, fit, grid, truth):.2f}", fontsize="small")
        axes.label_outer()
    caption = (
        f"{x.size} simulated points about the dashed sine. One curve passes through them all; the other has the degree"
        " with most evidence, and 95% bands. Each title gives the root mean squared distance from the sine."
    )
    return exhibit("Interpolating a noisy sine", figure, caption)


def small_examples() -> Iterator[Exhibit]:
    adding, cubic, rule = occam.adding_evidence(SEQUENCE), occam.cubic_evidence(SEQUENCE), occam.cubic_rule(SEQUENCE)
    last, step = SEQUENCE[-1], SEQUENCE[1] - SEQUENCE[0]
    table = {
        "rule": ["add n", "x → cx³ + dx² + e"],
        "fits with": [f"n = {step}", "c, d, e = " + ", ".join(map(str, rule))],
        "next number": [float(last + step), float(rule[0] * last**3 + rule[1] * last**2 + rule[2])],
        "evidence": [f"1 in {float(1 / evidence):,.0f}" for evidence in (adding, cubic)],
    }
    caption = (
        f"Both rules fit perfectly, and neither is favoured beforehand. But with whole numbers up to {occam.REACH} to"
        " choose from, the cubic could have made far more sequences, so it gave this one less probability. The odds"
        f" are {float(adding / cubic):,.0f} to 1 on adding."
    )
    yield exhibit(
        f"Occam's razor: what follows {', '.join(map(str, SEQUENCE))}?".replace("-", "−"), pd.DataFrame(table), caption
    )

    matrix = np.outer(*[np.array([10, 1, 0.1])] * 2)
    inverse = polynomial.pseudo_inverse(matrix)
    names = [f"{name} column {j}" for name in ("A", "A⁺") for j in (1, 2, 3)]
    caption = (
        f"A has rank {np.trace(matrix @ inverse):.0f}, and so no inverse. Its pseudo-inverse A⁺ undoes what can be"
        " undone and ignores the rest: A A⁺ A differs from A by"
        f" {np.abs(matrix @ inverse @ matrix - matrix).max():.0e}. It is what least squares uses when there are more"
        " terms than the data can tell apart."
    )
    yield exhibit("The pseudo-inverse", pd.DataFrame(np.hstack([matrix, inverse]), columns=names), caption)


def answer(methods: Mapping[str, Method], study: Study) -> str:
    best, errors = scores(study.problem).idxmax(), _test_errors(methods, study)
    winner, unit = min(errors, key=errors.__getitem__), " g" * study.problem.featured
    return (
        f"The evidence chooses degree {best['evidence']} and leave-one-out degree {best['leave-one-out']}. On held-out"
        f" rows the polynomial misses {study.problem.recipe['y']} by {errors['ridge']:.3g}{unit} (root mean square)."
        f" The least error of any method is {errors[winner]:.3g}{unit}, from {methods[winner].about}."
    )


def figures(methods: Mapping[str, Method], study: Study) -> Iterator[Exhibit]:
    problem, fit = study.problem, study.default
    figure, axes = canvas()
    grid = _panel(axes, problem)
    band(axes, grid, curve_of(fit.values, problem.span, grid), colour(fit), "mean")
    axes.legend()
    title = f"The polynomial of degree {problem.degree}" if "coef" in fit.values else f"The curve by {fit.about}"
    yield exhibit(title, figure, "The fit to all the rows, with 95% bands. The noise is taken to be constant.")
    yield from sliders(problem)
    yield choosing_a_degree(problem)
    yield from against_smoothers(methods, study)
    if problem.featured:
        yield noisy_sine()
        yield from small_examples()


def checks(study: Study) -> Iterator[Exhibit]:
    problem, fit, rows = study.problem, study.default, model_checks.some_rows(study.problem.x.size)
    figure, axes = canvas(height=2.7)
    residual = problem.observed[rows] - mean_of(fit.values, problem.span, problem.x[rows])
    axes.axhspan(*ndtri([0.025, 0.975]) * fit.values["sigma"].mean(), color=colour(fit), alpha=0.15, linewidth=0)
    axes.scatter(problem.x[rows], residual, 10, INK, linewidths=0)
    axes.set(xlabel=problem.recipe["x"], ylabel=f"residual {problem.recipe['y']}")
    caption = (
        "The model expects 95% of the residuals in the band, evenly along it. Where they bunch or spill, the noise is"
        " not constant, and the intervals are too wide or too narrow."
    )
    yield exhibit("Residuals", figure, caption)
