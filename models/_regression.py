"""What the regressions and the classifier share. Their weights belong to the orthogonalised design's directions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayes_gallery.data.formulas.priors import Pool, StudentT
from bayes_gallery.data.problems.regression import Regression


def coords_of(problem: Regression) -> dict[str, Sequence]:
    rows, directions = problem.design.shape
    return {"row": range(rows), "direction": range(directions), "term": range(directions)} | problem.coords


def weight_in_blocks(mean: np.ndarray, precision: np.ndarray, pools: Sequence[Pool] = ()) -> pt.TensorVariable:
    """The prior in general: a joint Student-t for each pool, and otherwise flat weights or independent normals."""
    blocks, start, flat = list[pt.TensorVariable](), 0, int((precision[sum(pool.size for pool in pools) :] == 0).sum())
    for size, degrees in (*pools, (flat, np.inf), (mean.size, np.inf)):
        part, start = slice(start, start + size), start + size
        if not mean[part].size:
            continue
        if np.isfinite(degrees):
            scale = np.diag(precision[part] ** -0.5)
            blocks.append(pm.MvStudentT(f"student_t_{len(blocks)}", nu=degrees, mu=mean[part], chol=scale))
        elif precision[part].any():
            blocks.append(pm.Normal(f"normal_{len(blocks)}", mean[part], tau=precision[part]))
        else:
            blocks.append(pm.Flat("flat", shape=size))
    return pm.Deterministic("weight", pt.concatenate(blocks), dims="direction")


def positive(name: str, prior: StudentT) -> pt.TensorVariable:
    """A half-t, unless the user has asked for a normal or for another centre."""
    degrees, centre, scale = prior
    if np.isinf(degrees):
        return pm.TruncatedNormal(name, centre, scale, lower=0) if centre else pm.HalfNormal(name, scale)
    if centre:
        return pm.Truncated(name, pm.StudentT.dist(degrees, mu=centre, sigma=scale), lower=0)
    return pm.HalfStudentT(name, nu=degrees, sigma=scale)


def observe(problem: Regression, distribution: Any, **parameters: Any) -> None:
    """The outcome has this distribution. With frequency weights, each row's log probability counts that many times."""
    outcome = problem.outcome if problem.family.outcome == "number" else problem.outcome.astype(int)
    if problem.frequency is None:
        distribution("outcome", **parameters, observed=outcome, dims="row")
    else:
        parameters.pop("compute_p", None)
        pm.Potential("outcome", problem.frequency * pm.logp(distribution.dist(**parameters), outcome), dims="row")


def report(problem: Regression, model: pm.Model) -> None:
    """The variables of the `standardised` submodel, in the user's units."""
    own = {name.removeprefix("standardised::"): variable for name, variable in model.named_vars.items()}
    coef = problem.coef_shift + problem.to_coef @ own["weight"]
    if problem.to_cuts is not None:
        cuts = problem.to_cuts @ own["gap"] if "gap" in own else np.zeros(1)
        coef, _ = coef[1:], pm.Deterministic("cutpoint", cuts - coef[0], dims="cut")
    if "coef" in problem.dims:
        pm.Deterministic("coef", coef, dims="term")
    for name, unit in {"sigma": problem.outcome_scale, "shape": 1, "degrees": 1}.items():
        if name in own:
            pm.Deterministic(name, unit * own[name])
