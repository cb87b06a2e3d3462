"""Checks that several test files share. Their tolerances come from Monte Carlo error."""

import inspect
import sys
import types

import numpy as np
from arviz_stats.base import array_stats


def assert_mean(draws, expected, errors=4.5):
    """Draws shaped (chain, draw) have the expected mean, to within `errors` Monte Carlo errors."""
    draws = np.asarray(draws, dtype=float)
    error = float(array_stats.mcse(draws / draws.std())) * draws.std()
    assert abs(draws.mean() - expected) < errors * error, f"{draws.mean()} ± {error}, expected {expected}"


def assert_gradient(log_density, position, step=1e-6):
    """A function (position) -> (value, gradient) agrees with its own central differences."""
    moves = step * np.eye(position.size)
    slopes = [(log_density(position + move)[0] - log_density(position - move)[0]) / (2 * step) for move in moves]
    np.testing.assert_allclose(log_density(position)[1], slopes, rtol=1e-5, atol=1e-5)


def planted(module, *edits):
    """A copy of a module with some text replaced. Its kernels are not cached, and it keeps the real record types."""
    source = inspect.getsource(module)
    for right, wrong in zip(edits[::2], edits[1::2], strict=True):
        assert source.count(right) == 1, f"{module.__name__} no longer holds {right!r} just once"
        source = source.replace(right, wrong)
    copy = sys.modules["planted"] = types.ModuleType("planted")
    exec(source, vars(copy))
    vars(copy).update(
        {
            name: kind
            for name, kind in vars(module).items()
            if isinstance(kind, type) and hasattr(kind, "_fields") and name != "StudentT"
        }
    )
    return copy
