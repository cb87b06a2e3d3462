"""What the methods are held against: the closed form if there is one, or else the topic's reference, or else PyMC."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bayes_gallery.agreement import densities
from bayes_gallery.agreement.quantities import Quantities
from bayes_gallery.agreement.verdict import Verdict
from bayes_gallery.data.errors import NotApplicableError
from bayes_gallery.data.problem import Values
from bayes_gallery.engine.pymc_sampler import PyMCSampler, pymc_method
from bayes_gallery.engine.retries import Effort
from bayes_gallery.engine.runner import draw, draw_until_healthy
from bayes_gallery.engine.settings import Settings
from bayes_gallery.study import Fit
from bayes_gallery.topic import Method, Topic

if TYPE_CHECKING:
    from bayes_gallery.engine.ppl.reference import Reference

DENSITY_POINTS = 20


class Baseline:
    """It is the `Case` that judges are given."""

    def __init__(self, topic: Topic, problem: Any, settings: Settings, key: str = "") -> None:
        self.topic, self.problem, self.settings, self.key = topic, problem, settings, key
        self.tolerance = settings.tolerance or topic.tolerance
        self.references: dict[Effort, Fit] = {}

    def seed(self, use: str) -> list[int]:
        return self.settings.entropy(use)

    @cached_property
    def pymc(self) -> Method:
        return pymc_method(self.topic)

    @property
    def reference(self) -> Reference:
        assert isinstance(self.pymc.function, PyMCSampler)
        return self.pymc.function.reference(self.problem)

    @cached_property
    def first_reference(self) -> tuple[Fit, Method, Effort]:
        try:
            if self.topic.closed_form is None:
                raise NotApplicableError
            method = Method(self.topic.closed_form, "independent draws from the exact answer")
            settings = replace(self.settings, chains=max(self.settings.chains or 4, 2))
            fit, effort = draw(self.topic, self.problem, "exact", method, settings, key=self.key), Effort()
        except NotApplicableError:
            name, method = ("reference", self.topic.reference) if self.topic.reference else ("pymc", self.pymc)
            fit, effort, _ = draw_until_healthy(self.topic, self.problem, name, method, self.settings, self.key)
        self.references[effort] = fit
        return fit, method, effort

    @property
    def reference_fit(self) -> Fit:
        return self.first_reference[0]

    @property
    def reference_draws(self) -> Values:
        return self.reference_fit.estimate.values

    def reference_at(self, effort: Effort) -> Fit:
        first, method, _ = self.first_reference
        if effort not in self.references:
            fit = draw(self.topic, self.problem, first.name, method, self.settings, effort, self.key)
            self.references[effort] = fit
        return self.references[effort]

    @cached_property
    def _pymc_fit(self) -> Fit:
        if self.reference_fit.name == "pymc":
            return self.reference_fit
        return draw(self.topic, self.problem, "pymc", self.pymc, replace(self.settings, draws=250), key=self.key)

    @cached_property
    def positions(self) -> np.ndarray:
        pooled = {name: array.reshape(-1, *array.shape[2:]) for name, array in self._pymc_fit.estimate.values.items()}
        return self.reference.positions({name: array[:: 1 + len(array) // 2_000] for name, array in pooled.items()})

    def quantities(self, *runs: Values) -> list[Quantities]:
        topic, problem = self.topic, self.problem
        if topic.omissions:
            runs = tuple({name: run[name] for name in run if all(name in other for other in runs)} for run in runs)
        aligned = topic.labels.align(runs, problem.dims) if topic.labels else runs
        return topic.quantities(problem, aligned, likelihood=True)

    @cached_property
    def same_model(self) -> Verdict | None:
        """Whether the two sides' densities match, near the posterior and twice as far out.

        None if they cannot be compared.
        """
        topic, problem = self.topic, self.problem
        if (
            topic.model is None
            or not (topic.target or (topic.log_likelihood and topic.own_likelihood))
            or self.reference.model.discrete_value_vars
        ):
            return None
        rng, points = np.random.default_rng(self.seed("densities")), self.positions
        points = points[rng.integers(len(points), size=DENSITY_POINTS)]
        points = points + points.std(axis=0) * rng.standard_normal(points.shape)
        if topic.target:
            target = topic.target(problem)
            names = self.reference.coordinates
            gradient = target.has_gradient and self.reference.has_gradient
            return densities.compare_densities(target, self.reference.log_density, points, names, gradient)
        assert topic.log_likelihood
        if (ours := topic.log_likelihood(problem, self.reference.values(points[None]))) is None:
            return None
        theirs = np.array([self.reference.log_likelihood(point)[0] for point in points])
        return densities.compare_values(
            ours[0], theirs, "log likelihood", "Check the likelihood's terms, and the rows used."
        )
