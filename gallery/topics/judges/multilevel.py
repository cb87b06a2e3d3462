"""The marginal likelihood of a regression, from the family's own formula and SciPy's sparse solver.

It is in the non-centred form, and shares no code with the hand-written side.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from bayes_gallery.agreement.case import Case
from bayes_gallery.agreement.verdict import Verdict
from bayes_gallery.data.problem import Values
from bayes_gallery.data.problems.regression import Regression
from bayes_gallery.study import Fit
from bayes_gallery.topics.shared.regression import own_parameters, predictors

MOST_GAIN = 1e-3  # in nats
STENCIL = np.arange(-2, 3)
SLOPE, BEND = np.array([1, -8, 0, 8, -1]) / 12, np.array([-1, 16, -30, 16, -1]) / 12


def log_marginal_likelihood(problem: Regression, point: Values) -> float:
    """At one value of each variable but the effects. It is exact with normal noise, and otherwise Laplace's."""
    own = own_parameters(problem, {name: np.asarray(array)[None] for name, array in point.items()})
    fixed, frequency = predictors(problem, {"weight": point["weight"]}), problem.frequency
    frequency, nudge = np.ones(fixed.size) if frequency is None else frequency, 0.01 * own.get("sigma", np.ones(1))[0]

    def rows_at(predictor: np.ndarray) -> np.ndarray:
        nudged = predictor[:, None] + nudge * STENCIL
        return np.asarray(frequency[:, None] * problem.family.log_probability(problem.observed[:, None], nudged, own))

    if not problem.groupings:
        return float(rows_at(fixed)[:, 2].sum())
    parts = []
    for grouping, root in zip(problem.groupings, problem.roots_in(point["root"]), strict=True):
        rows, columns = np.indices(grouping.design.shape)
        places = rows.ravel(), (grouping.group[:, None] * len(root) + columns).ravel()
        parts.append(sparse.csr_array((problem.outcome_scale * (grouping.design @ root).ravel(), places)))
    design = sparse.hstack(parts, format="csr")
    z, identity = np.zeros(design.shape[1]), sparse.eye_array(design.shape[1])

    def height(z: np.ndarray) -> float:
        return float(rows_at(fixed + design @ z)[:, 2].sum() - z @ z / 2)

    for _ in range(200):
        terms = rows_at(fixed + design @ z)
        slope, information = design.T @ (terms @ SLOPE / nudge) - z, -terms @ BEND / nudge**2
        step = splu(sparse.csc_array(design.T.multiply(information.clip(0)) @ design + identity)).solve(slope)
        if step @ slope < 1e-14:
            break
        z += next((part for part in step / 2.0 ** np.arange(40)[:, None] if height(z + part) > height(z) - 1e-9), 0)
    pivots = splu(sparse.csc_array(design.T.multiply(information) @ design + identity)).U.diagonal()
    return height(z) - float(np.log(np.abs(pivots)).sum()) / 2


def at_maximum(fit: Fit, case: Case) -> Verdict:
    """No variable, moved by itself to the top of its parabola, raises that likelihood."""
    problem = case.problem
    point = {name: np.array(array[0, 0]) for name, array in fit.estimate.values.items() if name != "effect"}
    ours, gains = log_marginal_likelihood(problem, point), {}
    for name, array in point.items():
        for at in np.ndindex(array.shape):
            nudge = np.zeros(array.shape)
            nudge[at] = 0.01 * (1 if name in ("weight", "root") else array[at]) / problem.count.sum() ** 0.25
            nudge *= min(point.get("sigma", 1), 1) if name in ("weight", "root") else 1
            sides = [log_marginal_likelihood(problem, point | {name: array + sign * nudge}) - ours for sign in (-1, 1)]
            rise, bend = (sides[1] - sides[0]) / 2, -sum(sides)
            gains[f"{name}{list(at) or ''}"] = rise**2 / (2 * bend) if bend > 1e-8 else 100 * max(sides)
    worst = max(gains, key=lambda name: np.nan_to_num(gains[name], nan=np.inf))
    if gains[worst] <= MOST_GAIN:
        return Verdict("agree", f"Its log likelihood, {ours:.4f}, is a peak of an independent calculation.")
    reason = f"Moving {worst} would raise its log likelihood by {gains[worst]:.3g}, in an independent calculation."
    return Verdict("disagree", reason, advice="Check the likelihood, the determinant, and that the search converged.")
