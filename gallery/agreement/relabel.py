"""Undo label switching: give each draw's components the labels under which they are nearest to a pivot."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from bayes_gallery.data.problem import Values

PIVOT_DRAWS = 400


def assignments(features: np.ndarray, pivot: np.ndarray) -> np.ndarray:
    """For draws shaped (draw, component, feature): which component takes each of the pivot's labels.

    The squared distance is least where the sum of inner products is greatest, since the norms do not depend on labels.
    """
    score = pivot @ features.swapaxes(1, 2) - 0.5 * np.einsum("dkf,dkf->dk", features, features)[:, None]
    order = score.argmax(axis=2)
    for draw in np.flatnonzero((np.sort(order, axis=1) != np.arange(len(pivot))).any(axis=1)):
        order[draw] = linear_sum_assignment(score[draw], maximize=True)[1]  # two labels wanted the same component
    return np.asarray(order)


def find_pivot(features: np.ndarray) -> np.ndarray:
    """The mean of the relabelled draws, found by alternating as in k-means, with labels sorted by the first feature."""
    pivot = features[len(features) // 2]
    for _ in range(10):
        previous, pivot = pivot, np.take_along_axis(features, assignments(features, pivot)[..., None], 1).mean(axis=0)
        if np.array_equal(previous, pivot):
            break
    return np.asarray(pivot[np.argsort(pivot[:, 0], kind="stable")])


@dataclass(frozen=True)
class Labels:
    """A dimension whose labels mean nothing, such as a mixture's components."""

    dimension: str
    features: Callable[[Values], np.ndarray]
    """(chain, draw, component, feature): what tells components apart, on comparable scales."""

    def align(self, runs: Sequence[Values], dims: Mapping[str, Sequence[str]]) -> list[Values]:
        """Relabel every run to one pivot. The same map is applied to all, so a real difference between them stays."""
        features = [self.features(run) for run in runs]
        flat = [each.reshape(-1, *each.shape[2:]) for each in features]
        if not all(np.isfinite(each).all() for each in flat):
            return list(runs)  # the gates will report it
        if sum(map(len, flat)) == 1:  # its own pivot
            return [self.sort(runs[0], dims)]
        pivot = find_pivot(np.concatenate([each[:: max(1, len(each) // PIVOT_DRAWS)] for each in flat]))
        orders = [assignments(each, pivot).reshape(whole.shape[:3]) for each, whole in zip(flat, features, strict=True)]
        del features, flat
        return [self._permute(run, order, dims) for run, order in zip(runs, orders, strict=True)]

    def sort(self, run: Values, dims: Mapping[str, Sequence[str]]) -> Values:
        """Order each draw by itself.

        Calibration needs this: a pivot made from the draws would treat the truth unlike them.
        """
        return self._permute(run, np.argsort(self.features(run)[..., 0], axis=2), dims)

    def _permute(self, run: Values, order: np.ndarray, dims: Mapping[str, Sequence[str]]) -> Values:
        permuted = dict(run)
        for name, array in run.items():
            if self.dimension in dims.get(name, ()):
                axis = 2 + list(dims[name]).index(self.dimension)
                chain, draw = np.ogrid[: order.shape[0], : order.shape[1]]
                permuted[name] = np.moveaxis(
                    np.moveaxis(array, axis, 2)[chain[..., None], draw[..., None], order], 2, axis
                )
        return permuted
