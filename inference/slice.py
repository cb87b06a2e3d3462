"""Slice sampling on the two-humped density, and on the peak and tail of MacKay's exercise 29.10."""

from dataclasses import replace

import numpy as np

from bayes_gallery.data.problems.toy_densities import PeakAndTail, TwoHumps
from bayes_gallery.inference import monte_carlo
from bayes_gallery.inference.compiled import kernel
from bayes_gallery.inference.samplers.slice import slice_sampling
from bayes_gallery.inference.sampling import Estimate, Sampling
from bayes_gallery.inference.target import Target

UPDATES_PER_DRAW = 20  # a wait takes many updates, so the chain that times them is longer
FIXED_WIDTHS = {"slice-narrow": 0.1, "slice-wide": 100.0}


def on_two_humps(problem: TwoHumps, sampling: Sampling, width: float | None = None) -> Estimate:
    return slice_sampling(monte_carlo.target(problem), sampling, width or problem.width)


@kernel
def peak_log_density(position: np.ndarray, constants: tuple[float, float, float]) -> tuple[float, np.ndarray]:
    (log_height, edge, end), x = constants, position[0]
    return (-np.inf if not 0.0 < x < end else log_height if x < edge else 0.0), np.zeros(1)


def peak_target(problem: PeakAndTail) -> Target:
    constants, centre = (float(np.log(problem.height)), 1.0, problem.end), np.ones(1)
    return Target(peak_log_density, constants, centre, np.eye(1), lambda x: {"x": x[..., 0]}, has_gradient=False)


def on_peak_and_tail(problem: PeakAndTail, sampling: Sampling) -> Estimate:
    """It changes sides only once in many updates, so it is thinned."""
    return slice_sampling(peak_target(problem), replace(sampling, thin=sampling.thin or 5), problem.width)


def stays(in_peak: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The updates that each visit to the peak lasted, and each visit to the tail, in chains shaped (chain, draw).

    A chain's first and last visits are cut short by its ends, and are left out.
    """
    arrivals = [1 + np.flatnonzero(np.diff(chain)) for chain in in_peak]
    lengths = np.concatenate([np.diff(times) for times in arrivals])
    at_peak = np.concatenate([chain[times[:-1]] for chain, times in zip(in_peak, arrivals, strict=True)])
    return lengths[at_peak], lengths[~at_peak]


def waits(problem: PeakAndTail, sampling: Sampling) -> Estimate:
    """The mean wait to move each way, with every update counted once. The details hold the waits themselves."""
    unthinned = replace(sampling, draws=max(UPDATES_PER_DRAW * sampling.draws, 1_000), thin=1)
    x = on_peak_and_tail(problem, unthinned).values["x"]
    found = dict(zip(("peak_to_tail", "tail_to_peak"), stays(x < 1), strict=True))
    return Estimate.point(
        {name: lengths.mean() for name, lengths in found.items()}, path=x[0, :300].copy(), waits=found
    )
