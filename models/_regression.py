"""The prior that the regressions and the classifier share."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayes_gallery.data.formulas.priors import Pool


def weight_prior(mean: np.ndarray, precision: np.ndarray, pools: Sequence[Pool] = ()) -> pt.TensorVariable:
    """On the weights of the orthogonalised design: each pool's joint Student-t, then any flat ones, then normals."""
    parts, start = {}, 0
    for size, degrees in pools:
        scale = np.diag(precision[start : start + size] ** -0.5)
        name = "cauchy" if degrees == 1 else "student_t"
        parts[name] = partial(pm.MvStudentT, nu=degrees, mu=mean[start : start + size], chol=scale)
        start += size
    if flat := int((precision == 0).sum()):
        parts["flat"], start = partial(pm.Flat, shape=flat), start + flat
    if start < mean.size:
        parts["normal"] = partial(pm.Normal, mu=mean[start:], tau=precision[start:], shape=mean.size - start)
    if len(parts) == 1:
        return parts.popitem()[1]("weight")
    return pm.Deterministic("weight", pt.concatenate([part(name) for name, part in parts.items()]))
