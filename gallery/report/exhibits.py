"""What a topic can put on its page: a plot, a table, or a row of either that the reader moves through."""

import base64
import io
import textwrap
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayes_gallery.inference.turns import turn
from bayes_gallery.study import Fit, Study

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which colour-blind readers can tell apart, and two more of Paul Tol's.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#332288", "#999933")
INK, GREY = "#222222", "#8a8a8a"
DRAWS_GREY, PALE = "#d4d4d4", "#e4e4e4"  # for a histogram under curves, and for a shaded region
MARKERS = "osD^v<>P"
FIXED_COLOURS = {
    "pymc": INK,
    "exact": GREY,
    "gibbs": PALETTE[0],
    "nuts": PALETTE[2],
    "hmc": PALETTE[5],
    "metropolis": PALETTE[3],
    "laplace": PALETTE[1],
    "langevin": PALETTE[4],
    "slice": PALETTE[6],
    "newton": PALETTE[7],
    "independence": PALETTE[0],
    "least-squares": PALETTE[1],
    "maximum-likelihood": PALETTE[7],
    "marginal": PALETTE[0],
    "whitened": PALETTE[0],
    "neighbours": PALETTE[3],
    "variational": PALETTE[4],
}
STYLE: dict[Any, Any] = {
    "axes.formatter.use_mathtext": False,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": "medium",
    "font.size": 10.5,
    "legend.fontsize": "small",
    "legend.frameon": False,
    "lines.linewidth": 1.6,
    "svg.fonttype": "none",  # the browser draws the text, in any script that it knows
    "svg.hashsalt": "bayes-gallery",
    "text.parse_math": False,  # a dollar sign in a column's name is a dollar sign
    "text.usetex": False,
}
MOST_MARKS = 300  # an artist with more is stored as pixels
RADIUS = 2.448  # in sds, of the ellipse that holds 95%
LEGEND_WIDTH = 100  # in characters


@contextmanager
def house_style() -> Iterator[None]:
    import matplotlib.style
    from cycler import cycler

    style = STYLE | {"axes.prop_cycle": cycler(color=PALETTE)}
    with turn(), matplotlib.style.context(["default", style]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", message="Glyph|Matplotlib currently does not support")
        yield


def colour(fit: Fit) -> str:
    """A method's colour: the same in every figure, and on every page that has a method of that name."""
    names = [*fit.origin.methods, fit.name]
    taken = {FIXED_COLOURS.get(name) for name in names}
    spare = [each for each in PALETTE if each not in taken]
    others = [name for name in names if name not in FIXED_COLOURS]
    return FIXED_COLOURS.get(fit.name) or spare[others.index(fit.name) % len(spare)]


def colour_of(study: Study, name: str) -> str:
    """A method's colour, whether or not this run fitted it."""
    return colour(replace(study.default, name=name))


def canvas(rows: int = 1, columns: int = 1, height: float = 3.7, **options: Any) -> tuple[Figure, Any]:
    """A figure as wide as the page's column, and its axes."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.0, height), layout="constrained")
    return figure, figure.subplots(rows, columns, **options)


def panels(count: int, height: Callable[[int], float], most_columns: int = 3, **options: Any) -> tuple[Figure, Any]:
    """A canvas with a grid of `count` axes, whose height depends on its number of rows. Spare places are hidden."""
    columns = min(count, 2 if count == 4 else most_columns)
    rows = -(-count // columns)
    figure, grid = canvas(rows, columns, height(rows), squeeze=False, **options)
    for axes in grid.flat[count:]:
        axes.set_visible(False)
    return figure, grid


def wrapped(text: str, width: int, lines: int = 3) -> str:
    """If it needs more lines, its middle is left out, because long names often differ only at one end."""
    found = textwrap.wrap(text, width)
    return "\n".join(found if len(found) <= lines else [*found[: lines - 1], "…" + text[1 - width :]])


def legend(axes: Any, entries: Mapping[str, Any] | None = None, **style: Any) -> None:
    """A legend over the whole figure, in as many columns as fit: of these axes' labels, or of `entries` by label."""
    handles, labels = axes.get_legend_handles_labels() if entries is None else (entries.values(), entries)
    labels = [wrapped(label, 45) for label in labels]
    widths = [7 + max(map(len, label.split("\n"))) for label in labels]  # with the handle and the gap
    columns = len(labels) if sum(widths) < LEGEND_WIDTH else LEGEND_WIDTH // max(widths)
    axes.figure.legend(handles, labels, loc="outside upper center", ncols=max(columns, 1), **style)


def _wrap_labels(axes: Any) -> None:
    """Wrap a title or an axis label that is longer than its panel will be, once the layout has narrowed the margins."""
    room = 1.2 * axes.get_position(original=True).size * axes.figure.bbox.size
    for label, along in ((axes.title, 0), (axes.xaxis.label, 0), (axes.yaxis.label, 1)):
        if (text := label.get_text()) and (length := label.get_window_extent().size[along]) > room[along]:
            label.set_text(wrapped(text, max(int(len(text) * room[along] / length), 12)))


def plain_log_axis(*axes: Any) -> None:
    """Label log-scaled x or y axes as 0.01 or 1e-05. Matplotlib's own labels are mathtext, which is off."""
    for axis in axes:
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter("")


def ellipse(axes: Any, mean: np.ndarray, covariance: np.ndarray, **style: Any) -> None:
    """The contour that holds 95% of a two-dimensional Gaussian."""
    angle = np.linspace(0, 2 * np.pi, 90)
    sd = np.sqrt(np.diag(covariance))
    lag = np.arccos(np.clip(covariance[0, 1] / sd.prod(), -1, 1))
    axes.plot(mean[0] + RADIUS * sd[0] * np.cos(angle), mean[1] + RADIUS * sd[1] * np.cos(angle - lag), **style)


def image(figure: Figure) -> str:
    """A figure as a data URL. As an image, and not inline, its SVG can run no script."""
    for axes in figure.axes:
        _wrap_labels(axes)
        for scale, axis in ((axes.get_xscale(), axes.xaxis), (axes.get_yscale(), axes.yaxis)):
            if scale == "log" and type(axis.get_major_formatter()).__name__.startswith("LogFormatter"):
                plain_log_axis(axis)
        for marks in axes.collections:
            if max(len(np.asarray(marks.get_offsets())), len(marks.get_paths())) > MOST_MARKS:
                marks.set_rasterized(True)
        for line in axes.lines:
            line.set_rasterized(len(np.asarray(line.get_xdata())) > 4 * MOST_MARKS)
    buffer = io.StringIO()
    figure.savefig(buffer, format="svg", dpi=130, metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    svg = "".join(character for character in buffer.getvalue() if character >= " " or character == "\n")
    return "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()


@dataclass(frozen=True)
class Frame:
    label: str
    image: str | None = None
    table: pd.DataFrame | None = None


@dataclass(frozen=True)
class Exhibit:
    title: str
    caption: str
    """What it shows and how to read it. It is a plot's alternative text too."""
    frames: list[Frame]
    control: str = ""
    start: int = 0


def _frame(label: object, content: Figure | pd.DataFrame) -> Frame:
    return Frame(str(label), table=content) if isinstance(content, pd.DataFrame) else Frame(str(label), image(content))


def exhibit(title: str, content: Figure | pd.DataFrame, caption: str) -> Exhibit:
    return Exhibit(title, caption, [_frame("", content)])


def slider(
    title: str, control: str, frames: Iterable[tuple[object, Figure | pd.DataFrame]], caption: str, start: int = 0
) -> Exhibit:
    """Frames of (label, content), all computed here by the real code. The page only chooses which to show."""
    made = [_frame(label, content) for label, content in frames]
    control = control[0].upper() + control[1:] if control[0].isascii() else control
    return Exhibit(title, caption, made, control, start % len(made))
