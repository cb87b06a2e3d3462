"""A script's data, and the same with simulated observations in place of its own."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.problem import Problem, Values
from bayes_gallery.data.wording import listing


@dataclass(frozen=True, kw_only=True)
class ScriptProblem(Problem):
    data: dict[str, Any]
    in_model: str = ""
    """A fingerprint of the numbers in the model, because a script can read a file without going through `data`."""
    simulated: Values = field(default_factory=dict)
    """The observations that have replaced the script's own, if any."""

    def copy_of_data(self) -> dict[str, Any]:
        """For one call of a script's function, which may fill in missing values or centre a column in place."""
        return {name: value.copy() if isinstance(value, np.ndarray) else value for name, value in self.data.items()}

    def with_observed(self, observed: Values) -> Self:
        changes = {}
        for name, array in observed.items():
            if name not in self.data and (whole := name.removesuffix("_observed")) in self.data:
                name, array = whole, _between_missing(self.data[whole], array)
            changes[name] = array
        if absent := [name for name in changes if name not in self.data]:
            raise InputError(
                f"to calibrate a script, its dict `data` must hold {listing(absent)}, named as the model's observed"
                " variables are"
            )
        return replace(self, data=self.data | changes, simulated=observed)


def _between_missing(original: Any, observed: np.ndarray) -> np.ndarray:
    """New observations, with the same entries missing as in the original, and marked the same way."""
    filled = np.ma.masked_invalid(original if np.ma.isMaskedArray(original) else np.asarray(original, dtype=float))
    if filled.count() != observed.size:
        raise InputError("the model does not observe its `data` as it is, so define simulate(data, rng) to calibrate")
    filled[~np.ma.getmaskarray(filled)] = observed.ravel()
    return filled if np.ma.isMaskedArray(original) else filled.filled(np.nan)
