"""Draw points with their soft assignments, under the Gaussians that claim them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bayes_gallery.data.problem import Values
from bayes_gallery.report.exhibits import PALETTE, ellipse


def shades(components: int) -> list[str]:
    return [PALETTE[k % len(PALETTE)] for k in range(components)]


def most_telling(values: Values) -> np.ndarray:
    """The features of one mixture, beginning with those along which its components differ most.

    A feature's score is the log of the whole variance less the components' average log variance: it is high if they lie
    apart along it, or differ in width.
    """
    weight, mean, variance = values["weight"], values["mean"], np.einsum("kaa->ka", values["cov"])
    whole = weight @ (variance + (mean - weight @ mean) ** 2)
    return np.argsort(weight @ np.log(variance) - np.log(whole), kind="stable")


def clusters_panel(
    axes: Any, points: np.ndarray, responsibility: np.ndarray, draws: Values, names: Sequence[str]
) -> None:
    """The first two features, or the only one. `draws` holds weight, mean and cov, shaped (draw, component, ...)."""
    from matplotlib.colors import to_rgba_array

    colours = shades(responsibility.shape[1])
    blend = (responsibility @ to_rgba_array(colours)[:, :3]).clip(0, 1)
    low, high = points.min(axis=0) - 0.1 * np.ptp(points, axis=0), points.max(axis=0) + 0.1 * np.ptp(points, axis=0)
    style = {"alpha": max(0.25, 1 / len(draws["mean"])), "linewidth": 1.6 if len(draws["mean"]) == 1 else 0.8}
    if points.shape[1] > 1:
        axes.scatter(points[:, 0], points[:, 1], 14, blend, linewidths=0, zorder=3)
        axes.set(ylabel=names[1], ylim=(low[1], high[1]))
    else:
        axes.hist(points[:, 0], 30, density=True, color="#e4e4e4")
        axes.scatter(points[:, 0], np.zeros(len(points)), 120, blend, marker="|", zorder=3)
        axes.set_ylabel("density")
    z = np.linspace(-4.5, 4.5, 91)
    for weights, means, covs in zip(draws["weight"], draws["mean"], draws["cov"], strict=True):
        for weight, mean, cov, shade in zip(weights, means, covs, colours, strict=True):
            if points.shape[1] > 1:
                ellipse(axes, mean[:2], cov[:2, :2], color=shade, **style)
            else:
                sd = np.sqrt(cov[0, 0])
                axes.plot(
                    mean[0] + sd * z, weight * np.exp(-0.5 * z**2) / (np.sqrt(2 * np.pi) * sd), color=shade, **style
                )
    axes.set(xlabel=names[0], xlim=(low[0], high[0]))
