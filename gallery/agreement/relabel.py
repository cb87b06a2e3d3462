"""Undo label switching: give each draw's components the labels under which they best match a pivot."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from bayes_gallery.data.problem import Values

PIVOT_DRAWS = 400
CLEAR = 1.2  # a gap between neighbours, over the sum of their interquartile ranges. Sorting mere noise gives up to 0.5

type Mismatch = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""(features, pivot) -> (draw, label, component): the cost of giving each label to each component.

Both are shaped (draw, component, feature). The pivot is some draws that are already labelled alike.
"""


def squared_distance(features: np.ndarray, pivot: np.ndarray) -> np.ndarray:
    """From each label's mean, less a term that no labelling changes. It suits features that share one bounded scale."""
    return np.asarray(np.einsum("dkf,dkf->dk", features, features)[:, None] - 2 * pivot.mean(axis=0) @ features.mT)


def distance_on_own_scale(features: np.ndarray, pivot: np.ndarray) -> np.ndarray:
    """Minus the log density of a Student-t, for which each label has its own centre and spread in each feature.

    It suits features about which nothing is known. No feature's units matter, a wide component does not blur two narrow
    ones, and a feature that does not tell components apart costs the same under every labelling.
    """
    centre = np.median(pivot, axis=0)
    spread = np.median(np.abs(pivot - centre), axis=0)
    spread = np.where(spread > 0, spread, np.abs(pivot - centre).mean(axis=0))
    spread = np.where(spread > 0, spread, 1e-9 * np.abs(centre).max(axis=0).clip(1e-100))
    costs = [np.log1p(((features - at) / (3 * by)) ** 2).sum(axis=2) for at, by in zip(centre, spread, strict=True)]
    return np.stack(costs, axis=1)


def one_draw(features: np.ndarray) -> np.ndarray:
    return features[None, len(features) // 2]


def sorted_if_clear(features: np.ndarray) -> np.ndarray:
    """The draws sorted by a feature that keeps all the components clearly apart; or one draw, if none does.

    Among many features that tell nothing, one draw is too noisy a pivot for the one that does to show.
    """
    low, middle, high = np.quantile(np.sort(features, axis=1), [0.25, 0.5, 0.75], axis=0)
    spread = (high - low)[1:] + (high - low)[:-1]
    clarity = (np.diff(middle, axis=0) / spread.clip(1e-100)).min(axis=0, initial=np.inf)
    if clarity.max() < CLEAR:
        return one_draw(features)
    return np.take_along_axis(features, np.argsort(features[..., clarity.argmax()], axis=1)[..., None], 1)


def assignments(cost: np.ndarray) -> np.ndarray:
    """For costs shaped (draw, label, component): which component takes each label, at the least total cost."""
    order, labels = cost.argmin(axis=2), np.arange(cost.shape[1])
    clash = np.flatnonzero((np.sort(order, axis=1) != labels).any(axis=1))
    wanted = cost[clash].argmin(axis=1)  # each component's best label settles most of those
    settled = (np.sort(wanted, axis=1) == labels).all(axis=1)
    order[clash[settled]] = np.argsort(wanted[settled], axis=1)
    for draw in clash[~settled]:
        order[draw] = linear_sum_assignment(cost[draw])[1]
    return np.asarray(order)


def find_pivot(features: np.ndarray, mismatch: Mismatch, pivot: np.ndarray) -> np.ndarray:
    """These draws, relabelled by alternating as in k-means, with the labels sorted by the first feature."""
    for _ in range(10):
        previous, pivot = pivot, np.take_along_axis(features, assignments(mismatch(features, pivot))[..., None], 1)
        if np.array_equal(previous, pivot):
            break
    return np.asarray(pivot[:, np.argsort(pivot[..., 0].mean(axis=0), kind="stable")])


@dataclass(frozen=True)
class Labels:
    """A dimension whose labels mean nothing, such as a mixture's components."""

    dimension: str
    features: Callable[[Values], np.ndarray]
    """(chain, draw, component, feature): what tells components apart. The first feature orders the labels."""
    mismatch: Mismatch = squared_distance
    first_pivot: Callable[[np.ndarray], np.ndarray] = one_draw

    def align(self, runs: Sequence[Values], dims: Mapping[str, Sequence[str]]) -> list[Values]:
        """Relabel every run to one pivot. The same map is applied to all, so a real difference between them stays."""
        features = [self.features(run) for run in runs]
        flat = [each.reshape(-1, *each.shape[2:]) for each in features]
        if not all(np.isfinite(each).all() for each in flat):
            return list(runs)  # the gates will report it
        if sum(map(len, flat)) == 1:  # its own pivot
            return [self.sort(runs[0], dims)]
        sample = np.concatenate([each[:: max(1, len(each) // PIVOT_DRAWS)] for each in flat])
        pivot = find_pivot(sample, self.mismatch, self.first_pivot(sample))
        orders = [
            assignments(self.mismatch(each, pivot)).reshape(whole.shape[:3])
            for each, whole in zip(flat, features, strict=True)
        ]
        del features, flat
        return [self._permute(run, order, dims) for run, order in zip(runs, orders, strict=True)]

    def sort(self, run: Values, dims: Mapping[str, Sequence[str]]) -> Values:
        """Order each draw by itself.

        Calibration needs this: a pivot made from the draws would treat the truth unlike them.
        """
        return self._permute(run, np.argsort(self.features(run)[..., 0], axis=2), dims)

    def _permute(self, run: Values, order: np.ndarray, dims: Mapping[str, Sequence[str]]) -> Values:
        permuted, chain, draw = dict(run), np.arange(len(order))[:, None, None], np.arange(order.shape[1])[:, None]
        for name, array in run.items():
            for axis in (2 + i for i, each in enumerate(dims.get(name, ())) if each == self.dimension):
                array = permuted[name] = np.moveaxis(np.moveaxis(array, axis, 2)[chain, draw, order], 2, axis)
        return permuted
