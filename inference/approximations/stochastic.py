"""Stochastic variational inference: climb the bound L = E_q[log p] + entropy(q) on noisy but unbiased gradients.

q is a product of Gaussians (Kucukelbir and others, "Automatic differentiation variational inference", 2017). A model
supplies a kernel gradients(first, second, data, rng) that estimates ∇ log p at two positions from one minibatch.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.random import Generator

from bayes_gallery.inference.approximations.mean_field import MeanField
from bayes_gallery.inference.compiled import as_argument, kernel
from bayes_gallery.inference.details import Details
from bayes_gallery.inference.numerics import draw_normals

BATCHES = 16
SHOWN_STEPS = 200


@kernel
def bound_gradient(gradients: Any, data: Any, q: MeanField, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """Unbiased estimates of ∂L/∂mean and ∂L/∂log sd.

    Write a draw as mean + sd ε, and the derivative passes inside the expectation: with g = ∇ log p there, they are
    E[g] and E[g sd ε] + 1. Using both ε and −ε on one minibatch cancels the minibatch's noise from the second, where
    it would otherwise grow with the size of the data.
    """
    shift = q.sd * draw_normals(q.sd.size, rng)
    above, below = gradients(q.mean + shift, q.mean - shift, data, rng)
    return 0.5 * (above + below), 0.5 * (above - below) * shift + 1.0


@kernel
def ascend(
    gradients: Any, data: Any, q: MeanField, variance: np.ndarray, done: int, rng: Generator, path: MeanField
) -> None:
    """Update q and `variance` in place, once for each row of `path`.

    The steps follow the natural gradient: q's Fisher information is 1 / sd² for a mean and 2 for a log sd, so no step
    depends on the units. A rate of 1 / dimension is stable under any correlations. It falls as 1 / √steps.

    The means are scaled by `variance`, a running average of sd². The noisy sd² itself is correlated with the gradient
    wherever the posterior is skewed, and would bias them.
    """
    size = q.mean.size
    for step in range(len(path.mean)):
        t = done + step
        rate = 1.0 / (max(size, 3) * np.sqrt(1.0 + t / 100))
        by_mean, by_log_sd = bound_gradient(gradients, data, q, rng)
        for j in range(size):
            q.mean[j] += rate * variance[j] * by_mean[j]
            variance[j] += (q.sd[j] ** 2 - variance[j]) / (1.0 + t / 4)
            q.sd[j] *= np.exp(min(max(0.5 * rate * by_log_sd[j], -1.0), 1.0))  # the limits matter only at the start
            path.mean[step, j], path.sd[step, j] = q.mean[j], q.sd[j]


def iterates(gradients: Any, data: Any, start: MeanField, rng: Generator, cuts: Iterable[slice]) -> Iterator[MeanField]:
    """The path, shaped (step, dimension), a stretch at a time. Where it is cut makes no difference to it."""
    q = MeanField(start.mean.copy(), start.sd.copy())
    variance = q.sd**2
    compiled = as_argument(gradients, q.mean, q.mean, data, rng)
    for cut in cuts:
        path = MeanField(*np.empty((2, cut.stop - cut.start, q.mean.size)))
        ascend(compiled, data, q, variance, cut.start, rng, path)
        yield path


def polyak_average(path: MeanField) -> tuple[MeanField, Details]:
    """Polyak's average of the path's last three quarters; and, as details, its Monte Carlo errors from batch means.

    Variances are averaged, and not sds, because the condition for a peak, sd² E[−∂² log p] = 1, is linear in them.
    """
    steps, size = path.mean.shape
    kept = 3 * steps // 4 // BATCHES * BATCHES
    means, variances = (part[-kept:].reshape(BATCHES, -1, size).mean(axis=1) for part in (path.mean, path.sd**2))
    q = MeanField(means.mean(axis=0), np.sqrt(variances.mean(axis=0)))
    errors = np.std([means, variances / (2 * q.sd)], axis=1, ddof=1) / np.sqrt(BATCHES)
    shown = np.unique(np.geomspace(1, steps, SHOWN_STEPS).astype(int))
    return q, {"mean": q.mean, "sd": q.sd, "errors": errors, "steps": shown, "path": np.array(path)[:, shown - 1]}
