"""Draws as NumPy arrays. Every other format ends here, where the names that are not parameters are set apart."""

import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.readers.draws.record import UNNAMED, Draws
from bayes_gallery.data.wording import listing, plural

DIVERGENT = ("diverging", "divergent__", "divergent", "numerical_error")
LOG_WEIGHT = ("log_weight", ".log_weight")  # the second is from R's posterior package
RESERVED = (*DIVERGENT, *LOG_WEIGHT)
TURING_ONLY = {"is_accept", "hamiltonian_energy_error", "max_hamiltonian_energy_error", "nom_step_size", "logjoint"}
TURING = TURING_ONLY | {
    *("lp", "logprior", "loglikelihood", "log_density", "hamiltonian_energy"),
    *("n_steps", "acceptance_rate", "tree_depth", "step_size", "is_adapt"),
}
"""Its samplers' statistics. Most could be anyone's parameters, and so are set apart only beside a sure sign of it."""


def from_file(path: Path, name: str) -> Draws:
    try:
        with path.open("rb") as stream:
            loaded = np.load(stream, allow_pickle=False)
            loaded = loaded if isinstance(loaded, np.ndarray) else dict(loaded)
    except (OSError, ValueError, TypeError, EOFError, TokenError, zlib.error, zipfile.BadZipFile) as error:
        why = getattr(error, "strerror", None) or "it must hold plain numeric arrays"
        raise InputError(f"cannot read {path} as {path.suffix.lower()}: {why}") from None
    return from_bare_array(loaded, name) if isinstance(loaded, np.ndarray) else from_arrays(loaded, name)


def from_bare_array(source: Any, name: str) -> Draws:
    """An array with one axis can only be one chain."""
    array = _as_numbers(source, UNNAMED, name)
    return from_arrays({UNNAMED: array[None] if array.ndim == 1 else array}, name)


def from_mapping(source: Mapping[Any, Any], name: str) -> Draws:
    if not isinstance(source.get("posterior"), Mapping):
        return from_arrays(source, name)
    stats = source.get("sample_stats")
    return from_groups(source["posterior"], stats if isinstance(stats, Mapping) else {}, name)


def from_groups(posterior: Mapping[Any, Any], stats: Mapping[Any, Any], name: str) -> Draws:
    if any(variable in posterior and variable in stats for variable in LOG_WEIGHT):
        raise InputError(f"{name} has log_weight in both posterior and sample_stats; rename the one that is no weight")
    return from_arrays({**posterior, **{variable: stats[variable] for variable in RESERVED if variable in stats}}, name)


def from_arrays(arrays: Mapping[Any, Any], name: str) -> Draws:
    is_turing = {*TURING_ONLY, "numerical_error"} & set(arrays) or {"lp", "logprior", "loglikelihood"} <= set(arrays)
    statistics = [variable for variable in arrays if is_turing and variable in TURING]
    values = {str(key): _as_numbers(array, key, name) for key, array in arrays.items() if key not in statistics}
    weights = [values.pop(variable) for variable in LOG_WEIGHT if variable in values]
    for variable, array in values.items():
        if array.ndim < 2:
            raise InputError(f"{variable!r} in {name} has shape {array.shape}, but draws are shaped (chain, draw, ...)")
    if len(shapes := {array.shape[:2] for array in values.values()}) > 1:
        found = ", ".join(f"{variable} {array.shape}" for variable, array in list(values.items())[:6])
        raise InputError(f"the variables of {name} must all start with the same (chain, draw), but are {found}")
    flags = [np.count_nonzero(np.nan_to_num(values.pop(flag))) for flag in DIVERGENT if flag in values]
    draws = Draws(name, values, divergences=int(max(flags, default=0)))
    if statistics:
        draws.notes.append(f"Skipped {listing(statistics, 20)} in {name}: Turing's statistics, and not parameters.")
    if weights and shapes:
        draws.log_weight = _checked_weights(weights, shapes.pop(), name)
        draws.notes.append(f"The draws of {name} are weighted, by log_weight.")
    return draws


def _as_numbers(source: Any, variable: Any, name: str) -> np.ndarray:
    """Masked entries become NaN."""
    try:
        array = np.asarray(source)
    except ValueError:
        raise InputError(
            f"the chains of {variable!r} in {name} have different lengths; cut them to the shortest"
        ) from None
    except (TypeError, RuntimeError) as error:  # as from a tensor that is on a GPU, or has a gradient
        raise InputError(f"{variable!r} in {name} cannot be made a NumPy array: {error}") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"{variable!r} in {name} does not hold real numbers")
    return np.where(source.mask, np.nan, array) if np.ma.is_masked(source) else array


def _checked_weights(found: list[np.ndarray], shape: tuple[int, ...], name: str) -> np.ndarray:
    log_weight, *others = found
    if others:
        raise InputError(f"{name} has both {listing(LOG_WEIGHT)}; keep one")
    if log_weight.shape != shape:
        raise InputError(
            f"log_weight in {name} has shape {log_weight.shape}, but must have one number for each (chain, draw),"
            f" {shape}; the name is reserved for weights, so give a parameter another"
        )
    for bad, what in ((np.isnan(log_weight), "NaN"), (np.isposinf(log_weight), "+inf")):
        if bad.any():
            chain, draw = np.argwhere(bad)[0]
            raise InputError(
                f"log_weight in {name} is {what} in {plural(int(bad.sum()), 'draw')}, first at [{chain}, {draw}]; each"
                " must be finite, or -inf for a weight of zero"
            )
    if log_weight.size and np.isneginf(log_weight).all():
        raise InputError(f"log_weight in {name} is -inf in every draw, so no draw has any weight")
    return log_weight.astype(float)
