"""The page of `classification`."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from bayes_gallery.data.errors import NotApplicableError
from bayes_gallery.data.problems.classes import Labelled, folds, read_labelled
from bayes_gallery.inference.sampling import Sampling
from bayes_gallery.report import model_checks
from bayes_gallery.report.exhibits import MARKERS, Exhibit, canvas, colour_of, exhibit, legend, panels
from bayes_gallery.study import Fit, Study
from bayes_gallery.topic import Method
from bayes_gallery.topics.shared import scoring
from bayes_gallery.topics.shared.clusters import shades
from bayes_gallery.topics.shared.scoring import probabilities

FOLDS, SURE = 5, 0.99


def held_out(
    methods: Mapping[str, Method], problem: Labelled, tested: int = FOLDS
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Each quick method's probabilities for the first `tested` folds, fitted without them; and the truth."""
    fold, found = folds(problem.label, FOLDS), {}
    tests = [fold == each for each in range(tested) if (fold == each).any()]
    parts = [(problem.only(~test), problem.features[test]) for test in tests]
    for name, method in methods.items():
        if method.promise.kind != "exact" and tests:
            with suppress(NotApplicableError):
                fits = [
                    train.in_user_units(method.function(train, Sampling.seeded(0, draws=100)).values)
                    for train, _ in parts
                ]
                found[name] = np.vstack([probabilities(fit, rows) for fit, (_, rows) in zip(fits, parts, strict=True)])
    return found, np.concatenate([problem.label[:0], *(problem.label[test] for test in tests)])


def _regions(axes: Any, problem: Labelled, fit: Fit) -> None:
    """Over the first two features, with any others at their means; or probability against the only one."""
    from matplotlib.colors import to_rgba_array

    names, colours = problem.coords["term"][1:], shades(len(problem.classes))
    rows = model_checks.some_rows(problem.label.size, 600)
    shown, label = problem.features[rows, :2], problem.label[rows]
    ticks = [np.linspace(x.min() - 0.08 * np.ptp(x), x.max() + 0.08 * np.ptp(x), 80) for x in problem.features.T[:2]]
    grid = np.tile(problem.centre, (80 ** len(ticks), 1))
    grid[:, :2] = np.column_stack([axis.ravel() for axis in np.meshgrid(*ticks)])
    probability = probabilities(fit.values, grid, 200)
    if len(ticks) == 2:
        blend = (0.66 + 0.34 * probability @ to_rgba_array(colours)[:, :3]).clip(0, 1).reshape(80, 80, 3)
        extent = np.ravel([tick[[0, -1]] for tick in ticks])
        axes.imshow(blend, extent=extent, origin="lower", aspect="auto", interpolation="none")
    for k, shade in enumerate(colours):
        lead = probability[:, k] - np.delete(probability, k, axis=1).max(axis=1)
        if len(ticks) == 1:
            axes.plot(ticks[0], probability[:, k], color=shade)
        elif lead.min() < 0 < lead.max():
            axes.contour(*ticks, lead.reshape(80, 80), [0], colors="#555555", linewidths=0.7)
        x = shown[label == k]
        height = x[:, 1] if len(ticks) == 2 else np.full(len(x), -0.05)
        axes.scatter(x[:, 0], height, 9, shade, marker=MARKERS[k % len(MARKERS)], linewidths=0, zorder=3)
    axes.set(xlabel=names[0], ylabel=names[1] if len(ticks) == 2 else "probability")
    count = f" (k = {fit.values['neighbours'].item():g})" if "neighbours" in fit.values else ""
    axes.set_title(fit.about + count, fontsize="small")


def decision_regions(study: Study) -> Exhibit:
    problem = study.problem
    fits = [study.default, *(f for f in study.fits.values() if "coef" not in f.values and f is not study.default)]
    figure, grid = panels(len(fits), lambda rows: 2.2 + 1.7 * rows, 2, sharex=True, sharey=True)
    for axes, fit in zip(grid.flat, fits, strict=False):
        _regions(axes, problem, fit)
        axes.label_outer()
    marks = [each for each in grid[0, 0].collections if each.get_zorder() == 3]
    legend(grid[0, 0], dict(zip(problem.classes[:12], marks, strict=False)), markerscale=2)
    caption = "Each class's probability, shown by its colour. Where colours blend or cross, the classifier is unsure."
    if problem.features.shape[1] > 2:
        caption += " The other features are held at their means, so a point may lie outside its own class's region."
    return exhibit("Decision regions", figure, caption)


def score_table(found: Mapping[str, np.ndarray], truth: np.ndarray) -> pd.DataFrame:
    rows = {}
    for name, probability in found.items():
        sure_and_wrong = (probability.max(axis=1) > SURE) & (probability.argmax(axis=1) != truth)
        rows[name] = scoring.scores(probability, truth) | {f"wrong when over {SURE:.0%} sure": sure_and_wrong.sum()}
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("method")


def answer(methods: Mapping[str, Method], study: Study) -> str:
    found, truth = held_out(methods, study.problem)
    if not found:
        return "No class has a second row, so nothing can be held out to test on."
    table = score_table(found, truth)
    right = " to ".join(dict.fromkeys(f"{share:.1%}" for share in table["accuracy"].agg(["min", "max"])))
    return (
        f"On {truth.size:,} of the {study.problem.label.size:,} rows, each held out in turn, the classifiers tested get"
        f" {right} right. The least log loss, {table['log loss'].min():.3f} nats, comes from"
        f" {methods[str(table['log loss'].idxmin())].about}."
    )


def figures(methods: Mapping[str, Method], study: Study) -> Iterator[Exhibit]:
    yield decision_regions(study)
    tests = {study.problem.source: held_out(methods, study.problem)}
    if not tests[study.problem.source][0]:
        return
    notes = [
        f"The rows are dealt into {FOLDS} folds, and each is predicted by a fit to the others. The first row of each"
        " class is never held out, so that every fit sees every class. Exact samplers are too slow to refit."
        " Lower is better for log loss (nats a row) and for calibration error."
    ]
    if study.problem.featured:
        digits = read_labelled("digits", "digit ~ .", None, None)
        tests["digits"] = held_out(methods, digits, tested=1)
        notes.append(
            f"One fold of the images is held out. Logistic regression has {digits.weights} weights here, too many for"
            f" PyMC to check quickly, so the verdict below is on the penguins. Accuracy counts every mistake alike, but"
            f" log loss charges more for one that was made with confidence. {digits.credit}"
        )
    figure, grid = canvas(1, len(tests), sharey=True, squeeze=False)
    for axes, (source, (found, truth)), note in zip(grid.flat, tests.items(), notes, strict=True):
        table = score_table(found, truth)
        note += f" The least log loss is from {table['log loss'].idxmin()}."
        yield exhibit(f"Held-out scores on {truth.size:,} rows of {source}", table.reset_index().round(3), note)
        for (name, probability), marker in zip(found.items(), MARKERS, strict=False):
            shade = colour_of(study, name)
            scoring.reliability(axes, probability, truth, color=shade, marker=marker, label=name)
        axes.set_title(source)
        axes.label_outer()
    legend(grid[0, 0])
    caption = (
        "Every held-out probability, grouped by size. On the dashed line a classifier means what it says; a flatter"
        " curve is too sure, and a steeper one too timid. A group with few rows is noisy."
    )
    yield exhibit("Calibration", figure, caption)
