"""`to_arviz`: a fit with all the groups that ArviZ's functions ask for."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.problem import Values
from bayes_gallery.engine import storage
from bayes_gallery.engine.progress import log, stage
from bayes_gallery.engine.reopening import reopen
from bayes_gallery.engine.settings import Settings, one_blas_thread
from bayes_gallery.study import Fit, as_dataset
from bayes_gallery.topic import Generative, Topic

USUAL_NUMBERS, MOST_NUMBERS = 2**24, 2**26  # in one group of draws by rows: 134 MB and 537 MB
LEAST_DRAWS, PRIOR_DRAWS = 400, 1_000
AT_ONCE = 2**20


def generative_of(topic: Topic) -> Generative:
    if not (topic.after and topic.after.generative):
        raise InputError(f"this is for the regressions and mixture, and not for a fit of {topic.name!r}")
    return topic.after.generative


def within_memory(fit: Fit) -> tuple[np.ndarray, int]:
    """A row for each observation, and the step between the draws that are kept."""
    problem, (chains, draws) = fit.problem, fit.shape
    frequency, width = getattr(problem, "frequency", None), problem.observed[0].size
    count = len(problem.observed) if frequency is None else int(frequency.sum())
    if count * width * LEAST_DRAWS > MOST_NUMBERS:
        most = MOST_NUMBERS // (width * LEAST_DRAWS)
        raise InputError(
            f"{count:,} observations are past the limit of {most:,}, for memory's sake; fit a sample of them"
        )
    step = -(-chains * draws // max(USUAL_NUMBERS // (count * width), 2 * LEAST_DRAWS))
    return np.arange(len(problem.observed)).repeat(1 if frequency is None else frequency.astype(int)), step


def by_rows(function: Callable[[Values, np.ndarray], np.ndarray], values: Values, rows: np.ndarray) -> np.ndarray:
    """Shaped (chain, draw, row, ...). The function takes draws with the chains end to end, and some rows at a time."""
    leading = next(iter(values.values())).shape[:2]
    draws = {name: array.reshape(-1, *array.shape[2:]) for name, array in values.items()}
    step, found = max(AT_ONCE // (leading[0] * leading[1]), 1), None
    for start in range(0, rows.size, step):
        part = function(draws, rows[start : start + step])
        found = np.empty((len(part), rows.size, *part.shape[2:]), part.dtype) if found is None else found
        found[:, start : start + step] = part
    assert found is not None
    return found.reshape(*leading, *found.shape[1:])


def to_arviz(
    fit: xr.DataTree | str | Path, data: Any, *, seed: int = 0, decimal: str | None = None, sheet: str | None = None
) -> xr.DataTree:
    """A copy of the fit with log_likelihood, posterior_predictive, log_prior, prior and prior_predictive.

    `data` must be what was fitted. The outcome's name in each group is `observed`. A row with a weight is written out
    that many times. With many rows the draws are thinned, to keep each group to about 134 MB.
    """
    with one_blas_thread():
        topic, made, tree = reopen(fit, data, decimal, sheet)
        model, problem, (rows, step) = generative_of(topic), made.problem, within_memory(made)
        rng = np.random.default_rng(Settings.split({"seed": seed})[0].entropy("to_arviz"))
        values = {name: array[:, ::step] for name, array in made.aligned.items()}
        extended = tree.isel(draw=slice(None, None, step), missing_dims="ignore").copy()
        sampled = {axis: extended.posterior[axis].values for axis in ("chain", "draw")}
        dims = problem.dims | {"observed": ("row", "feature")[: problem.observed.ndim]}
        coords = dict(problem.coords) | {"row": np.arange(rows.size)}

        def simulated(draws: Values) -> Values:
            return {"observed": by_rows(lambda some, at: model.simulate(problem, some, at, rng), draws, rows)}

        with stage("simulating"):
            terms = {"observed": by_rows(lambda some, at: model.log_likelihood(problem, some, at), values, rows)}
            extended["observed_data"] = as_dataset(
                {"observed": problem.observed[rows].astype(model.kind(problem))}, dims, coords, {}
            )
            extended["log_likelihood"] = as_dataset(terms, {"observed": ("row",)}, coords, sampled)
            extended["posterior_predictive"] = as_dataset(simulated(values), dims, coords, sampled)
            if problem.prior != tree.attrs["prior"]:
                log.warning("This fit's prior is not the one that this release gives, so its groups are left out.")
                return _finished(extended)
            extended["log_prior"] = as_dataset(model.log_prior(problem, values), {}, coords, sampled)
            count = min(PRIOR_DRAWS, sampled["chain"].size * sampled["draw"].size)
            if (prior := model.prior(problem, count, rng)) is None:
                log.warning("A flat prior cannot be drawn from, so there is no prior or prior_predictive group.")
                return _finished(extended)
            prior, once = (
                {name: array[None] for name, array in prior.items()},
                {"chain": np.arange(1), "draw": np.arange(count)},
            )
            extended["prior"] = as_dataset(problem.in_user_units(prior), dims, coords, once)
            extended["prior_predictive"] = as_dataset(simulated(prior), dims, coords, once)
    return _finished(extended)


def _finished(tree: xr.DataTree) -> xr.DataTree:
    """ArviZ's prior sensitivity keeps the name `component` for a dimension of its own."""
    for name, group in list(tree.children.items()):
        if "component" in group.dims:
            tree[name] = group.to_dataset().rename(component="cluster")
    return storage.list_contents(tree)
