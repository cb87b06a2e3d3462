"""The independent answer that the nearest-neighbour methods are held against."""

import numpy as np

from bayes_gallery.inference.regression.smoothing import TIE


def nearby(points: np.ndarray, queries: np.ndarray, count: float, width: float = 0.0) -> list[list[int]]:
    """For each query, by SciPy's k-d tree, the points within `width` or no farther than its `count`-th nearest."""
    from scipy.spatial import KDTree

    tree = KDTree(points)
    reach = tree.query(queries, [int(count)])[0][:, 0]
    return list(tree.query_ball_point(queries, TIE * np.maximum(reach, width)))
