"""One method's fit, and every method's on one problem. Judges and pages are functions of these."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import xarray as xr

from bayes_gallery.agreement import gates
from bayes_gallery.agreement.advice import DEFINE_REFERENCE, Audience
from bayes_gallery.agreement.comparison import Comparison
from bayes_gallery.agreement.quantities import Quantities
from bayes_gallery.agreement.verdict import Verdict
from bayes_gallery.algorithms import Algorithm
from bayes_gallery.data.problem import Problem, Values
from bayes_gallery.data.wording import listing
from bayes_gallery.engine.saved_fits import FORMAT
from bayes_gallery.engine.storage import GENERATOR, fingerprint
from bayes_gallery.inference.sampling import Estimate
from bayes_gallery.version import __version__

GATED_DRAWS = 1_000

type PromiseKind = Literal["exact", "approximate", "optimum", "cautionary", "predictive", "known"]
"""A `known` method reproduces an independent answer."""


def _plain(value: Any) -> Any:
    return dict(value) if isinstance(value, Mapping) else np.asarray(value).tolist()


class Origin(NamedTuple):
    """What a fit knows of its topic."""

    name: str
    script_text: str
    methods: Mapping[str, str]
    """Each of the topic's methods, in words."""
    comparison: Comparison
    audience: Audience

    def analysis(self, problem: Problem) -> str:
        """A fingerprint of the model, the data and the prior."""
        return fingerprint(self.name, self.script_text, problem)


def as_dataset(
    values: Values, dims: Mapping[str, tuple[str, ...]], coords: Mapping[str, Any], leading: dict[str, np.ndarray]
) -> xr.Dataset:
    """`leading` has the labels of the axes that every variable starts with."""
    axes = {
        name: dims.get(name) or [f"{name}_dim_{i}" for i in range(array.ndim - len(leading))]
        for name, array in values.items()
    }
    used = {axis: coords[axis] for names in axes.values() for axis in names if axis in coords}
    return xr.Dataset({name: ([*leading, *axes[name]], values[name]) for name in values}, leading | used)


@dataclass
class Fit:
    origin: Origin
    problem: Any
    """The topic's own kind of Problem."""
    name: str
    about: str
    promise: PromiseKind
    algorithm: Algorithm | None
    estimate: Estimate
    """As the method gave it: in the model's own variables, and not relabelled."""
    seed: int
    seconds: float
    cpu_seconds: float
    """Warm-up included, compilation not."""
    compile_seconds: float
    weight_faults: list[gates.Fault] = field(default_factory=list)
    """The gates that its weights failed, if it had any. The draws in `estimate` are already resampled."""
    notices: list[str] = field(default_factory=list)

    @cached_property
    def aligned(self) -> Values:
        labels = self.origin.comparison.labels
        return labels.align([self.estimate.values], self.problem.dims)[0] if labels else self.estimate.values

    @cached_property
    def values(self) -> Values:
        """Relabelled, and in the user's units."""
        return self.problem.in_user_units(self.aligned)

    def pooled(self, name: str) -> np.ndarray:
        """One variable's draws, with the chains end to end."""
        return self.values[name].reshape(-1, *self.values[name].shape[2:])

    @property
    def shape(self) -> tuple[int, ...]:
        return next(iter(self.estimate.values.values())).shape[:2] if self.estimate.values else (0, 0)

    @property
    def label(self) -> str:
        return f"{self.origin.name}, {self.name}"

    @property
    def divergences(self) -> int:
        return int(np.sum(self.estimate.stats.get("diverging", 0)))

    def quantities(self, step: int = 1, gated: bool = False) -> Quantities:
        thinned = {name: array[:, ::step] for name, array in self.aligned.items()}
        comparison = self.origin.comparison
        if gated and comparison.gated:
            comparison = replace(comparison, compared=comparison.gated)
        (run,) = comparison.quantities(self.problem, [thinned])
        return replace(run, side=self.name, divergences=self.divergences)

    @property
    def hidden_faults(self) -> list[gates.Fault]:
        """Those that the draws themselves do not show. With any, nothing can be concluded from them."""
        if not (locked := self.estimate.locked):
            return self.weight_faults
        message = f"{self.name} updates one entry at a time, and the model does not let {listing(locked)} change alone."
        return [*self.weight_faults, gates.Fault("broken", message, DEFINE_REFERENCE, locked[0])]

    @cached_property
    def health(self) -> gates.Health:
        health = gates.check(self.quantities(gated=True), self.origin.audience)
        return replace(health, faults=[*self.hidden_faults, *health.faults])

    def faults(self) -> list[gates.Fault]:
        """The gates that it fails. If a thinned copy passes so does the whole, which keeps a long run's check cheap."""
        step = self.shape[1] // GATED_DRAWS
        passes = step > 1 and not self.hidden_faults and not gates.check(self.quantities(step, gated=True)).faults
        return [] if passes else self.health.faults

    @cached_property
    def tree(self) -> xr.DataTree:
        problem = self.problem
        sampled = {"chain": np.arange(self.shape[0]), "draw": np.arange(self.shape[1])}

        def dataset(values: Values, dims: dict[str, tuple[str, ...]], leading: dict[str, np.ndarray]) -> xr.Dataset:
            return as_dataset(values, dims, problem.coords, leading)

        groups = {"posterior": dataset(self.values, problem.dims, sampled)}
        if self.estimate.stats:
            groups["sample_stats"] = dataset(self.estimate.stats, {}, sampled)
        if (observed := getattr(problem, "observed", None)) is not None:
            groups["observed_data"] = dataset(
                {"observed": observed}, {"observed": ("row", "feature")[: observed.ndim]}, {}
            )
        tree = xr.DataTree.from_dict(groups)
        tree.attrs = {
            "generator": GENERATOR,
            "format": FORMAT,
            "version": __version__,
            "topic": self.origin.name,
            "analysis": self.origin.analysis(problem),
            "method": self.name,
            "promise": self.promise,
            "seed": str(self.seed),
            "prior": problem.prior,
            "notes": "\n".join(filter(None, [*problem.notes, self.estimate.remark])),
            "notices": "\n".join([*problem.notices, *self.notices]),
            "recipe": json.dumps(problem.recipe),
            "seconds": self.seconds,
            "cpu_seconds": self.cpu_seconds,
            "compile_seconds": self.compile_seconds,
        }
        if problem.options:
            tree.attrs |= {"digest": problem.digest, "options": json.dumps(problem.options, default=_plain)}
        return tree


@dataclass
class Study:
    """Every method's fit and verdict on one problem."""

    problem: Any
    fits: dict[str, Fit] = field(default_factory=dict)
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    reference: str | None = None
    notices: list[str] = field(default_factory=list)
    examples: dict[str, Study] = field(default_factory=dict)
    """The topic's further problems. Empty on a user's data."""

    @property
    def default(self) -> Fit:
        """The first exact fit, or else the first of any kind."""
        return min(self.fits.values(), key=lambda fit: fit.promise != "exact")

    def each(self) -> Iterator[tuple[str, Fit, Verdict | None]]:
        """Every fit by its full name: 'nuts' on the main problem, 'challenger-nuts' on an example."""
        for key, study in {"": self, **self.examples}.items():
            for name, fit in study.fits.items():
                yield f"{key}-{name}" if key else name, fit, study.verdicts.get(name)
