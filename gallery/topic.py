"""The records that a topic script fills in. docs/architecture.md walks through one."""

import importlib
import inspect
import re
from annotationlib import Format
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from bayes_gallery.agreement.advice import Audience
from bayes_gallery.agreement.case import Case
from bayes_gallery.agreement.comparison import Comparison
from bayes_gallery.agreement.verdict import Verdict
from bayes_gallery.algorithms import HMC, LANGEVIN, METROPOLIS, NUTS, SLICE, Algorithm, Listing
from bayes_gallery.data.errors import InputError, NotApplicableError
from bayes_gallery.data.problem import Problem, Values
from bayes_gallery.data.readers.tables import Reading
from bayes_gallery.data.recipe import Recipe
from bayes_gallery.data.wording import listing
from bayes_gallery.inference.samplers.hmc import hmc
from bayes_gallery.inference.samplers.langevin import langevin
from bayes_gallery.inference.samplers.metropolis import metropolis
from bayes_gallery.inference.samplers.nuts import nuts
from bayes_gallery.inference.samplers.slice import slice_sampling
from bayes_gallery.inference.sampling import Estimate, Sampling
from bayes_gallery.inference.target import Target
from bayes_gallery.report.exhibits import Exhibit
from bayes_gallery.study import Fit, Origin, PromiseKind, Study


@dataclass(frozen=True)
class Promise:
    kind: PromiseKind
    judge: Callable[[Fit, Case], Verdict | None] | None = None
    """Without one, or if it returns None, the draws are compared with the reference's."""


EXACT = Promise("exact")


@dataclass(frozen=True)
class Method:
    function: Callable[[Any, Sampling], Estimate]
    about: str
    promise: Promise = EXACT
    on_request: bool = False
    """If true, `run` leaves it out unless it is named."""
    algorithm: Algorithm | None = None
    """What the page shows of it."""
    preferred: bool = False
    """If true, it is the default wherever it applies, though the page shows others first."""


@dataclass(frozen=True)
class Example:
    """A further problem that the topic's page studies when it runs on the bundled data."""

    load: Callable[[], Problem]
    methods: Sequence[str] | Mapping[str, Method]
    """Names of the topic's methods, or methods of its own."""
    changes: Mapping[str, Any] = field(default_factory=dict)
    """Fields of the topic to replace for this example, such as its model."""


class Variant(NamedTuple):
    """What a topic becomes on some problems, as a regression does if its formula has group terms."""

    about: str
    applies: Callable[[Any], bool]
    changes: Mapping[str, Any]
    """Fields of the topic to replace."""


@dataclass(frozen=True)
class Length:
    """How long to run where the user has not said."""

    draws: int
    chains: int = 4
    tune: int | None = None
    thin: int | None = None
    most_draws: int = 10**7
    """For each chain, as the memory budget allows."""


def affordable_length(budget: float) -> Callable[[Problem], Length]:
    """For samplers that read every row for every draw: as many as the `budget` of work allows, from 500 to 4,000."""
    return lambda problem: Length(int(np.clip(round(budget / problem.work, -2), 500, 4_000)))


def usual_length(problem: Problem) -> Length:
    """Enough for a verdict where draws are cheap, and enough for a summary where they are not."""
    return Length(4_000 if problem.work <= 1e6 else 1_000)


@dataclass(frozen=True)
class Ranged:
    """An option that may be a range, such as `components=1-6`."""

    option: str
    score: Callable[[Any, Callable[[Any], Values]], tuple[np.ndarray, np.ndarray]]
    """(problem, sampler) -> the out-of-sample log probability of each distinct observation, and its count."""
    measure: str


class Generative(NamedTuple):
    """A model as a way of making data. Draws are in its own variables, shaped (draw, ...), and results (draw, row)."""

    outcome: Callable[[Any], str]
    """What its likelihood is of. Only fits for which this is the same can be compared."""
    kind: Callable[[Any], type]
    log_likelihood: Callable[[Any, Values, np.ndarray], np.ndarray]
    simulate: Callable[[Any, Values, np.ndarray, np.random.Generator], np.ndarray]
    prior: Callable[[Any, int, np.random.Generator], Values | None]
    """So many draws; or None, if the prior is flat."""
    log_prior: Callable[[Any, Values], Values]


class After(NamedTuple):
    """What can be done with a saved fit and its data."""

    read_again: Callable[[xr.DataTree, dict[str, Any], Recipe, Any, Reading], Problem]
    """(fit, its problem's options, its recipe, data, reading)"""
    answer: Callable[[Study], str]
    figures: Callable[[Study], Iterable[Exhibit]]
    """Those two make `report`'s page, with the topic's checks. They also open `run`'s page on a user's data."""
    generative: Generative | None = None
    family: str = ""
    """Of a regression."""


@dataclass(frozen=True, kw_only=True)
class Page:
    """The part of a topic that its page shows."""

    title: str
    question: str
    order: int = 100
    """Its place in the reading order. The five core topics are 1 to 5."""
    story: str = ""
    """Paragraphs about the method. They must hold for a user's data too."""
    mathematics: Sequence[str] = ()
    """The model, a line of LaTeX at a time."""
    model_source: Listing | None = None
    """What the page shows as the model, if not `model` itself."""
    steps: Sequence[Callable[..., Any] | Listing] = ()
    """Hand-written functions that several methods share, such as the log density."""
    answer: Callable[[Study], str] | None = None
    figures: Callable[[Study], Iterable[Exhibit]] | None = None
    """The first is the page's main figure and the index's thumbnail."""
    checks: Callable[[Study], Iterable[Exhibit]] | None = None
    """Whether the model, as against the sampler, suits the data."""


@dataclass(frozen=True, kw_only=True)
class References:
    """The part of a topic that its methods are held against."""

    model: Callable[[Any], Any] | None = None
    """From a problem to a pm.Model; see `from_models`."""
    restart: Callable[[Any, Values, np.random.Generator], Values] | None = None
    """For a model that can trap NUTS: from where a short run of PyMC ended, its free variables for the real starts."""
    too_large: Callable[[Any], str] | None = None
    """Why PyMC should not be asked to fit this problem, and what to do; or ''."""
    closed_form: Callable[[Any, Sampling], Estimate] | None = None
    """Independent draws from a formula or an enumeration. Where it applies, PyMC is held against it too."""
    without_pymc: Callable[[Any], str] | None = None
    """Why PyMC is not held against the closed form on this problem, as where it is known not to mix; or ''."""
    reference: Method | None = None
    """Draws to use in place of PyMC's, which are then not made."""
    target: Callable[[Any], Target] | None = None
    """The hand-written density, in the same coordinates as PyMC's, to be compared with it point by point."""
    caveat: str = ""
    """What an agreement does not show. It ends the reason."""
    own_likelihood: bool = True
    """False if `log_likelihood` is the PyMC model's, so that comparing the two would prove nothing."""
    simulator: Callable[[Any, np.random.Generator], Callable[[], tuple[Values, Values]]] | None = None
    """For calibration: it makes a function that draws (parameters, observations). The default asks the model."""
    for_calibration: Callable[[], Problem] | None = None
    """A small problem to simulate from, where the bundled one is too large or too peaked."""


@dataclass(frozen=True, kw_only=True)
class Fitting:
    """The part of a topic that serves `fit` and `predict`."""

    length: Callable[[Any], Length] = usual_length
    ranged: Ranged | None = None
    notices: Callable[[Any, Values], Iterable[str]] | None = None
    """What the user should know about a finished fit."""
    rival_modes: Callable[[Any, Values], str] | None = None
    """How relabelled draws lie in modes that no average can describe, or ''. Such a fit has not converged."""
    settled: Callable[[Any, Fit], str] | None = None
    """For a posterior with too many modes to mix between: the sense in which a fit is usable all the same, or ''."""
    never_mixes: Callable[[Any], bool] = lambda problem: False
    """Whether `settled` stands in for the gates on this problem, because no run could pass them."""
    summary: Callable[[xr.DataTree], pd.DataFrame] | None = None
    """The table that `fit` prints, where a row for each scalar would not do."""
    predict: Callable[[xr.Dataset, Recipe, Any, float, Reading], pd.DataFrame] | None = None
    """(posterior, recipe, data, interval, reading) -> a row for each row of data."""
    after: After | None = None


@dataclass(frozen=True, kw_only=True)
class Topic(Page, References, Comparison, Fitting):
    """A way to load a problem, and methods to fit it. Its four parts add the other keywords."""

    name: str
    load: Callable[..., Problem]
    """Its keywords are the topic's options, and its docstring has a line 'name: meaning' for each."""
    methods: Mapping[str, Method]
    """The default is the first exact one that applies to the problem."""
    examples: Mapping[str, Example] = field(default_factory=dict)
    variant: Variant | None = None
    script: str = ""
    """The file's name, if this is a user's topic."""
    script_text: str = field(default="", repr=False)

    @property
    def audience(self) -> Audience:
        is_bundled = not self.script and self.load.__module__.startswith("bayes_gallery.")
        samplers = [name for name, each in self.methods.items() if each.promise.kind == "exact" and not each.on_request]
        return Audience(is_bundled, list(self.options), samplers)

    @property
    def defaults(self) -> dict[str, Method]:
        """The methods, in the order in which they are tried if none is named."""
        return dict(
            sorted(self.methods.items(), key=lambda each: (each[1].promise.kind != "exact", not each[1].preferred))
        )

    @property
    def origin(self) -> Origin:
        methods = {name: method.about for name, method in self.methods.items()}
        return Origin(self.name, self.script_text, methods, self, self.audience)

    @property
    def forms(self) -> list[Topic]:
        """Itself, and then what any variant makes of it."""
        return [self, replace(self, **self.variant.changes, variant=None)] if self.variant else [self]

    def for_problem(self, problem: Problem) -> Topic:
        return self.forms[-1] if self.variant and self.variant.applies(problem) else self

    def notices_on(self, fit: Fit) -> list[str]:
        """One point of a model with labels has none, because those notices are about the spread of the draws."""
        if not self.notices or (self.labels and fit.promise == "optimum"):
            return []
        return list(self.notices(fit.problem, fit.aligned))

    def check_options(self, options: Iterable[str]) -> None:
        if unknown := [name for name in options if name not in self.options]:
            raise InputError(f"{self.name} has no option {listing(unknown)}; it has {listing(self.options, 20)}")

    def typed(self, options: Mapping[str, str]) -> dict[str, Any]:
        """Options from a command line, as numbers where `load` says that they may be."""
        self.check_options(options)
        typed: dict[str, Any] = dict(options)
        for name, text in options.items():
            kinds = re.findall(r"\w+", str(self.options[name].annotation))
            for kind in (float, int):
                if kind.__name__ in kinds:
                    with suppress(ValueError):
                        typed[name] = kind(text)
        return typed

    @property
    def options(self) -> dict[str, inspect.Parameter]:
        return dict(inspect.signature(self.load, annotation_format=Format.STRING).parameters)

    def option_help(self, name: str) -> str:
        lines = (inspect.getdoc(self.load) or "").splitlines()
        return next((line.partition(": ")[2] for line in lines if line.strip().startswith(f"{name}: ")), "")


@dataclass(frozen=True)
class from_models:
    """A function in models/, imported when first called, so that `fit` does not wait for PyMC to load."""

    module: str
    name: str = "model"

    @property
    def __wrapped__(self) -> Any:
        return getattr(importlib.import_module(f"bayes_gallery.models.{self.module}"), self.name)

    def __call__(self, *arguments: Any) -> Any:
        from pymc import Model

        from bayes_gallery.engine.ppl.sampled import as_sampled

        made = self.__wrapped__(*arguments)
        return as_sampled(made) if isinstance(made, Model) else made


def first_that_applies[T](methods: Mapping[str, Method], use: Callable[[str, Method], T]) -> T:
    refusals = []
    for name, method in methods.items():
        try:
            return use(name, method)
        except NotApplicableError as error:
            refusals.append(f"{name} does not apply here: {error}")
    raise InputError(refusals[0])


def on_target(
    sampler: Callable[[Target, Sampling], Estimate], target: Callable[[Any], Target]
) -> Callable[..., Estimate]:
    return lambda problem, sampling: sampler(target(problem), sampling)


def general_samplers(target: Callable[[Any], Target]) -> dict[str, Method]:
    return {
        "nuts": Method(on_target(nuts, target), "multinomial NUTS", algorithm=NUTS),
        "hmc": Method(on_target(hmc, target), "Hamiltonian Monte Carlo", algorithm=HMC),
        "metropolis": Method(on_target(metropolis, target), "random-walk Metropolis", algorithm=METROPOLIS),
        "langevin": Method(
            on_target(langevin, target), "the Metropolis-adjusted Langevin method", on_request=True, algorithm=LANGEVIN
        ),
        "slice": Method(on_target(slice_sampling, target), "slice sampling", on_request=True, algorithm=SLICE),
    }
