"""Regression whose coefficients vary between groups."""

from collections.abc import Callable

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayes_gallery.data.formulas.groups import Grouping
from bayes_gallery.data.problems.regression import Regression
from bayes_gallery.models._regression import coords_of, observe, positive, report, weight_in_blocks


def model(problem: Regression) -> pm.Model:
    return multilevel(problem, likelihood)


def multilevel(problem: Regression, likelihood: Callable[[Regression, pt.TensorVariable], None]) -> pm.Model:
    with pm.Model(coords=coords_of(problem), check_bounds=False) as whole:
        with pm.Model("standardised"):
            weight = weight_in_blocks(problem.prior_mean, problem.prior_precision, problem.pools)
            roots = [covariance_root(n, grouping) for n, grouping in enumerate(problem.groupings)]
            effects = [group_effects(n, problem, root) for n, root in enumerate(roots)]
            predictor = problem.offset + problem.design @ weight
            for grouping, effect in zip(problem.groupings, effects, strict=True):
                for term, column in enumerate(grouping.design.T):
                    predictor += column * effect[:, term][grouping.group]
            likelihood(problem, predictor)
        report(problem, whole)
        if effects:
            report_groups(problem, roots, effects)
    return whole


def likelihood(problem: Regression, predictor: pt.TensorVariable) -> None:
    observe(problem, pm.Normal, mu=predictor, sigma=positive("sigma", problem.own["sigma"].prior))


def group_effects(n: int, problem: Regression, root: pt.TensorVariable) -> pt.TensorVariable:
    """Each group's are Normal(0, Λ Λᵀ). The non-centred form writes them as Λ z, for a standard normal z."""
    groups, terms = len(problem.groupings[n].levels), len(problem.groupings[n].terms)
    if not problem.centred:
        return pm.Normal(f"z_{n}", 0, 1, shape=(groups, terms)) @ root.T
    if terms == 1:
        return pm.Normal(f"effect_{n}", 0, root[0, 0], shape=(groups, 1))
    return pm.MvNormal(f"effect_{n}", np.zeros(terms), chol=root, shape=(groups, terms))


def covariance_root(n: int, grouping: Grouping) -> pt.TensorVariable:
    """Λ, where Σ = Λ Λᵀ. Beta partial correlations make the correlation matrix LKJ(1), or uniform."""
    size, rows = len(grouping.terms), []
    sds = [positive(f"sd_{n}_{i}", prior) for i, prior in enumerate(grouping.sd_priors)]
    for i, left in enumerate(sds):
        row = [pt.zeros(())] * size
        for j in range(i):
            partial = 2 * pm.Beta(f"partial_{n}_{i}_{j}", (size - j) / 2, (size - j) / 2) - 1
            row[j], left = left * partial, left * pt.sqrt(1 - partial**2)
        rows.append(pt.stack([*row[:i], left, *row[i + 1 :]]))
    return pt.stack(rows)


def report_groups(problem: Regression, roots: list[pt.TensorVariable], effects: list[pt.TensorVariable]) -> None:
    with pm.Model("standardised"):
        triangles = [root[np.tril_indices(len(g.terms))] for g, root in zip(problem.groupings, roots, strict=True)]
        pm.Deterministic("root", pt.concatenate(triangles))
        pm.Deterministic("effect", pt.concatenate([effect.ravel() for effect in effects]))
    sds, correlations, converted = [], [], []
    for grouping, root, effect in zip(problem.groupings, roots, effects, strict=True):
        covariance = (grouping.to_effect @ root) @ (grouping.to_effect @ root).T
        sds.append(sd := pt.sqrt(pt.diagonal(covariance)))
        correlations.append((covariance / pt.outer(sd, sd))[np.triu_indices(len(grouping.terms), 1)])
        converted.append((effect @ grouping.to_effect.T).ravel())
    pm.Deterministic("sd", pt.concatenate(sds), dims="group_term")
    pm.Deterministic("effect", pt.concatenate(converted), dims="group_effect")
    if "correlation" in problem.dims:
        pm.Deterministic("correlation", pt.concatenate(correlations), dims="group_pair")
