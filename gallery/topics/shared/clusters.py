"""Draw points with their soft assignments, under the Gaussians that claim them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bayes_gallery.data.problem import Values
from bayes_gallery.report.exhibits import PALETTE, ellipse


def shades(components: int) -> list[str]:
    return [PALETTE[k % len(PALETTE)] for k in range(components)]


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
    x = np.linspace(low[0], high[0], 200)
    for weights, means, covs in zip(draws["weight"], draws["mean"], draws["cov"], strict=True):
        for weight, mean, cov, shade in zip(weights, means, covs, colours, strict=True):
            if points.shape[1] > 1:
                ellipse(axes, mean[:2], cov[:2, :2], color=shade, **style)
            else:
                density = np.exp(-0.5 * (x - mean[0]) ** 2 / cov[0, 0]) / np.sqrt(2 * np.pi * cov[0, 0])
                axes.plot(x, weight * density, color=shade, **style)
    axes.set(xlabel=names[0], xlim=(low[0], high[0]))
