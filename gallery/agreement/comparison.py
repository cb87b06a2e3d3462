"""What a verdict is on: from draws of a model's own variables to the quantities that are compared."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bayes_gallery.agreement.quantities import Quantities, flatten
from bayes_gallery.agreement.relabel import Labels
from bayes_gallery.data.errors import InputError
from bayes_gallery.data.problem import Problem, Values
from bayes_gallery.data.wording import listing
from bayes_gallery.inference.sampling import Estimate


class Omission(NamedTuple):
    """Something that a comparison left out."""

    names: Sequence[str]
    why: str
    """It completes 'because ...'. In it, {it} stands for 'it' or 'them'."""
    bars_agreement: bool = False
    of_likelihood: bool = False
    """Whether these are terms of the log likelihood. Without them, ranks cannot show that some data is ignored."""
    bars_calibration: bool = False
    """Whether it bars agreement where only ranks are judged."""


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """The part of a topic that says what is compared."""

    compared: Callable[[Any, Values], Values] | None = None
    """The variables that the verdict is on, from the model's own. The default is all, in the user's units."""
    gated: Callable[[Any, Values], Values] | None = None
    """The variables that one fit's gates are on, if they differ from those."""
    labels: Labels | None = None
    log_likelihood: Callable[[Any, Values], np.ndarray | None] | None = None
    log_prior: Callable[[Any, Values], np.ndarray | None] | None = None
    """For calibration. A sampler that leaves out the prior can give uniform ranks for every other quantity."""
    omissions: Callable[[Any, Estimate, Values], Sequence[Omission]] | None = None
    """If a method may return any of the model's variables: what goes unchecked between its draws and the other side's.

    Both are then cut down to the variables that they share before anything is computed from them.
    """
    tolerance: float = 0.1

    def reported(self, problem: Problem, values: Values) -> Values:
        return dict(self.compared(problem, values) if self.compared else problem.in_user_units(values))

    def quantities(
        self, problem: Problem, runs: Sequence[Values], *, likelihood: bool = False, prior: bool = False
    ) -> list[Quantities]:
        """The quantities that some runs share, with the log likelihood and log prior if asked. Relabel them first."""
        reported = [self.reported(problem, run) for run in runs]
        for run, values in zip(runs, reported, strict=True):
            if likelihood and not prior and not all(np.isfinite(array).all() for array in values.values()):
                continue  # but calibration needs the same quantities from every fit
            if likelihood and self.log_likelihood and (total := self.log_likelihood(problem, run)) is not None:
                values["log likelihood"] = total
            if prior and self.log_prior and (total := self.log_prior(problem, run)) is not None:
                values["log prior"] = np.nan_to_num(total.round(9))  # it may be constant, or infinite at a boundary
        shared = [name for name in reported[-1] if all(name in values for values in reported)]
        if not shared:
            raise InputError(f"the two sides share no variable: {' against '.join(map(listing, reported))}")
        return [flatten({name: run[name] for name in shared}, "", problem.dims, problem.coords) for run in reported]
