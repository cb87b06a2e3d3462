"""A Gaussian mixture with Huang and Wand's half-t prior on each sd, and the assignments summed out."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.transforms import CholeskyCovTransform

from bayes_gallery.data.problems.points import Points


def model(problem: Points) -> pm.Model:
    prior, (rows, features) = problem.constants, problem.points.shape
    vector, matrix = ("component", "feature"), ("component", "feature", "other_feature")
    with pm.Model(coords=problem.coords | {"row": range(rows)}, check_bounds=False) as mixture:
        if problem.components > 1:
            weight = pm.Dirichlet("weight", np.full(problem.components, prior.concentration), dims="component")
        else:
            weight = pm.Deterministic("weight", pt.ones(1), dims="component")
        with pm.Model("standardised"):
            mean = pm.Normal("mean", prior.mean_centre, prior.mean_sd, dims=vector)
            width = pm.TruncatedNormal("width", 0, prior.sd_scale, lower=prior.floor, dims=vector)
            scale = np.eye(features) / (prior.sd_degrees**0.5 * width[..., None])
            to_root = CholeskyCovTransform(features)  # PyMC's default, but that one fails on a random scale
            precision = pm.Wishart("precision", prior.degrees, scale_chol=scale, default_transform=to_root, dims=matrix)
            cov = pm.Deterministic("cov", pt.linalg.inv(precision), dims=matrix)
            normals = pm.CustomDist.dist(mean, pt.linalg.cholesky(precision), **NORMAL)  # MvNormal(mean, cov)
            pm.Mixture("points", weight, normals, observed=problem.points, dims=("row", "feature"))
        pm.Deterministic("mean", problem.centre + problem.spread * mean, dims=vector)
        pm.Deterministic("cov", np.outer(problem.spread, problem.spread) * cov, dims=matrix)
    return mixture


# A multivariate normal whose precision is root @ root.T. PyMC's MvNormal(tau=...) is wrong for a batch of matrices,
# and MvNormal(chol=...) takes four times as long to compile and to sample.
def _logp(value: Any, mean: Any, root: Any) -> Any:
    white = ((value - mean)[..., None] * root).sum(axis=-2)
    log_diagonal = pt.log(pt.diagonal(root, axis1=-2, axis2=-1))
    return (log_diagonal - 0.5 * white**2 - 0.5 * np.log(2 * np.pi)).sum(axis=-1)


def _random(mean: np.ndarray, root: np.ndarray, rng: np.random.Generator, size: tuple[int, ...] | None) -> np.ndarray:
    normals = rng.standard_normal(mean.shape if size is None else (*size, mean.shape[-1]))
    return np.asarray(mean + np.linalg.solve(root.swapaxes(-1, -2), normals[..., None])[..., 0])


NORMAL: dict[str, Any] = {"logp": _logp, "random": _random, "signature": "(d),(d,d)->(d)"}
