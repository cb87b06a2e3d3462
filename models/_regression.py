"""What the regressions and the classifier share. Their weights belong to the orthogonalised design's directions."""

from collections.abc import Sequence

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayes_gallery.data.formulas.priors import Pool
from bayes_gallery.data.problems.regression import Regression


def coords_of(problem: Regression) -> dict[str, Sequence]:
    rows, directions = problem.design.shape
    return {"row": range(rows), "direction": range(directions), "term": problem.coords.get("term", range(directions))}


def weight_in_blocks(mean: np.ndarray, precision: np.ndarray, pools: Sequence[Pool] = ()) -> pt.TensorVariable:
    """The prior in general: a joint Student-t for each pool, then any flat weights, then independent normals."""
    blocks, start = [], 0
    for size, degrees in pools:
        scale = np.diag(precision[start : start + size] ** -0.5)
        name = "cauchy" if degrees == 1 else "student_t"
        blocks.append(pm.MvStudentT(name, nu=degrees, mu=mean[start : start + size], chol=scale))
        start += size
    if flat := int((precision == 0).sum()):
        blocks.append(pm.Flat("flat", shape=flat))
    if (start := start + flat) < mean.size:
        blocks.append(pm.Normal("normal", mean[start:], tau=precision[start:]))
    return pm.Deterministic("weight", pt.concatenate(blocks), dims="direction")
