"""Weighted draws, and resampled ones, as chains in which the copies of a row stand together.

Batch means and effective sample sizes then count those copies for what they are worth, as they do a rejected proposal.
"""

from dataclasses import replace

import numpy as np
from arviz_stats.base import array_stats
from scipy.special import logsumexp

from bayes_gallery.agreement.gates import LEAST_ESS, Fault, has_twin_chains
from bayes_gallery.agreement.quantities import Quantities

MOST_PARETO_K = 0.7
LEAST_DISTINCT = 100  # with fewer different rows, repeats are those of a discrete quantity


def _rows(run: Quantities, chosen: np.ndarray) -> Quantities:
    draws = run.draws.reshape(len(run.names), -1)[:, chosen].reshape(run.draws.shape)
    return replace(run, draws=draws, log_weight=None)


def without_weights(run: Quantities) -> tuple[Quantities, list[Fault]]:
    """By systematic resampling, in order, and each chain by its own weights; with the faults of the weights."""
    if run.log_weight is None:
        return run, []
    totals = logsumexp(run.log_weight, axis=1, keepdims=True)
    if (empty := np.isneginf(totals)).any():
        message = f"No draw of chain {empty.argmax()} of {run.side} has any weight."
        return replace(run, log_weight=None), [Fault("broken", message, "Check that chain's start and its weights.")]
    log_weight = (run.log_weight - totals).ravel()
    weight = np.exp(log_weight)
    marks = (np.arange(weight.size) + 0.5) / weight.size * weight.sum()
    resampled = _rows(run, np.searchsorted(np.cumsum(weight), marks).clip(max=weight.size - 1))
    effective, advice = weight.sum() ** 2 / (weight @ weight), "Use a proposal that is wider, or nearer the posterior."
    try:
        with np.errstate(all="ignore"):
            pareto_k = float(array_stats.psislw(-log_weight[np.isfinite(log_weight)])[1])  # it negates its argument
    except ValueError:  # the largest weights are all equal, so there is no tail
        pareto_k = 0.0
    if pareto_k > MOST_PARETO_K and weight.max() > 3 * weight.mean():
        message = f"The weights of {run.side} have a Pareto k of {pareto_k:.2f}, past {MOST_PARETO_K}."
        return resampled, [Fault("broken", message, advice)]
    if effective < LEAST_ESS:
        message = f"The weights of {run.side} leave {effective:.0f} effective draws, and it needs {LEAST_ESS}."
        return resampled, [Fault("short", message, advice)]
    return resampled, []


def _keys(run: Quantities) -> np.ndarray:
    """A number for each row, the same for rows that are equal."""
    keys = np.zeros(run.draws[0].size, np.uint64)
    for draws in run.draws:
        keys = (keys ^ (keys >> np.uint64(29))) * np.uint64(0x9E3779B97F4A7C15) + draws.ravel().view(np.uint64)
    return keys


def with_copies_together(run: Quantities, other: Quantities) -> Quantities:
    """Move the copies of a row to where one of them stands. A row that the other side has too is a discrete state."""
    keys = _keys(run)
    distinct, row = np.unique(keys, return_inverse=True)
    stretches = 1 + np.count_nonzero(keys[1:] != keys[:-1])
    if stretches < 1.01 * distinct.size or distinct.size < LEAST_DISTINCT or not (run.draws[..., :50] % 1).any():
        return run
    is_state = np.isin(distinct, _keys(other))
    if is_state.mean() > 0.05 or any(map(has_twin_chains, run.draws)):  # the gates must still see a reused seed
        return run
    shuffled, place = np.random.default_rng(0).permutation(keys.size), np.empty(distinct.size, dtype=int)
    place[row[shuffled]] = shuffled
    return _rows(run, np.argsort(np.where(is_state[row], np.arange(keys.size), place[row]), kind="stable"))
