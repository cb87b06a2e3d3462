"""The page of `prediction`."""

import bz2
import lzma
import zlib
from collections.abc import Iterator

import numpy as np
import pandas as pd

from bayes_gallery.data.problems.characters import Characters, shown
from bayes_gallery.report.exhibits import GREY, PALETTE, Exhibit, canvas, colour, exhibit, slider
from bayes_gallery.study import Fit, Study

LINE, LINES, TURNS = 44, 3, 24


def _rate(fit: Fit) -> float:
    return float(fit.values.get("bits_per_character", fit.values.get("bits_at_order", np.nan * np.ones(1))).min())


def answer(study: Study) -> str:
    fits, problem = study.fits, study.problem
    if set(fits) != {"mixing", "context-tree", "fixed-order"}:
        return f"It takes {_rate(study.default):.3f} bits a character, by {study.default.about}."
    return (
        f"Context mixing packs its {len(problem.text):,} characters into"
        f" {fits['mixing'].values['compressed_bytes'].item():,.0f} bytes, or {_rate(fits['mixing']):.3f} bits"
        f" each; the Bayesian average over contexts needs {_rate(fits['context-tree']):.3f}, and the best single"
        f" order {_rate(fits['fixed-order']):.3f}."
    )


def against_order(study: Study) -> Exhibit:
    figure, axes = canvas()
    if fit := study.fits.get("fixed-order"):
        axes.plot(
            fit.values["bits_at_order"][0, 0], "o-", color=colour(fit), label=f"one order (at best {_rate(fit):.3f})"
        )
    for name, style in (("context-tree", "--"), ("mixing", "-")):
        if fit := study.fits.get(name):
            axes.axhline(_rate(fit), linestyle=style, color=colour(fit), label=f"{fit.about} ({_rate(fit):.3f})")
    axes.set(xlabel="order (bytes of context)", ylabel="bits per character", xticks=range(study.problem.order + 1))
    axes.legend()
    caption = "Lower is better. The cost of learning is included, which is why a longer context does not always help."
    return exhibit("Bits per character against order", figure, caption)


def guessing_game(problem: Characters, guesses: np.ndarray) -> Iterator[Exhibit]:
    """Shannon's game: name characters, likeliest first, until one is right."""
    truth = problem.symbols[-len(guesses) :]
    ranking = np.argsort(-guesses, axis=1, kind="stable")
    tries, raw = (ranking == truth[:, None]).argmax(axis=1) + 1, problem.alphabet[truth]
    start = max(0, truth.size - LINE * LINES)
    figure, axes = canvas(height=2.5)
    for at in range(start, truth.size):
        row, column = divmod(at - start, LINE)
        axes.text(column, -row, shown(raw[at]), ha="center", family="monospace", size=11 if 31 < raw[at] < 127 else 7)
        shade = GREY if tries[at] == 1 else PALETTE[1]
        axes.text(column, -row - 0.3, str(tries[at]), ha="center", size=7.5, color=shade)
    axes.set(xlim=(-1, LINE), ylim=(0.5 - LINES, 0.35))
    axes.set_axis_off()
    caption = (
        "The end of the text, and under each character the guesses that the Bayesian average needed. Over the last"
        f" {truth.size:,} it was right first time on {np.mean(tries == 1):.0%}, and within three on"
        f" {np.mean(tries <= 3):.0%}. A twin that guesses alike could rebuild the text from these numbers alone."
    )
    yield exhibit("Shannon's guessing game", figure, caption)

    def turn(at: int) -> tuple[str, pd.DataFrame]:
        best = ranking[at, :5]
        table = {
            "guess": np.arange(best.size) + 1,
            "character": [shown(byte) for byte in problem.alphabet[best]],
            "probability": guesses[at, best].round(3),
            "right?": np.where(best == truth[at], "yes", ""),
        }
        return "…" + "".join(map(shown, raw[max(0, at - 14) : at])), pd.DataFrame(table)

    caption = "The five likeliest characters to come next."
    yield slider(
        "Its guesses, one step at a time", "so far", map(turn, range(max(0, truth.size - TURNS), truth.size)), caption
    )


def learning(study: Study) -> Exhibit:
    figure, axes = canvas(height=3.2)
    size = study.problem.symbols.size
    edges = np.unique(np.append(0, np.geomspace(min(1_000, size // 4), size, 22).round().astype(int)))
    for fit, style in zip(study.fits.values(), ("-", "--", ":"), strict=False):
        label = f"order {fit.values['bits_at_order'].argmin()}" if "bits_at_order" in fit.values else fit.about
        rates = np.add.reduceat(fit.estimate.details["bits"], edges[:-1]) / np.diff(edges)
        axes.plot(edges[1:], rates, style, color=colour(fit), label=label)
    axes.set(xlabel="bytes read", ylabel="bits per byte, lately", xscale="log")
    axes.legend()
    return exhibit(
        "Learning as it goes", figure, "Nothing is trained beforehand. Each byte is predicted, and only then learnt."
    )


def file_sizes(problem: Characters, fit: Fit) -> Exhibit:
    raw = problem.raw
    sizes = {
        "the text itself": len(raw),
        "gzip": len(zlib.compress(raw, 9, wbits=31)),
        "xz": len(lzma.compress(raw)),
        "bzip2": len(bz2.compress(raw)),
        "our compressed file": fit.estimate.details["coded"].size,
        "−log₂ of our predictions": round(fit.estimate.details["bits"].sum() / 8),
    }
    table = pd.DataFrame({"": list(sizes), "bytes": np.array(list(sizes.values()), dtype=float)})
    table["bits per character"] = (8 * table["bytes"] / len(problem.text)).round(3)
    caption = (
        f"Our file is {np.subtract(*table['bytes'][-2:]):.0f} bytes longer than its predictions imply, because it also"
        " holds the text's length and must end on a whole byte. The verdict below decodes it and compares every byte."
    )
    return exhibit("Predicting well is compressing well", table, caption)


def figures(study: Study) -> Iterator[Exhibit]:
    yield against_order(study)
    if fit := study.fits.get("context-tree"):
        yield from guessing_game(study.problem, fit.estimate.details["guesses"])
    yield learning(study)
    if fit := study.fits.get("mixing"):
        yield file_sizes(study.problem, fit)
