"""What one step of a general sampler takes and returns.

Every step has the signature (log_density, data, state, metric, step_size, rng) -> (State, Report).
"""

from typing import NamedTuple

import numpy as np


class State(NamedTuple):
    position: np.ndarray
    logp: float
    gradient: np.ndarray


class Report(NamedTuple):
    acceptance: float
    """The statistic that step-size adaptation steers."""
    evaluations: int
    diverged: bool
