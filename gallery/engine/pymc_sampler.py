"""A topic's PyMC model, in the form of a method. PyMC is imported only when it is first sampled."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from bayes_gallery.data.errors import NotApplicableError
from bayes_gallery.data.problem import Problem
from bayes_gallery.inference.sampling import Estimate, Sampling
from bayes_gallery.topic import Method, Topic

if TYPE_CHECKING:
    from bayes_gallery.engine.ppl.reference import Reference

PILOT_STEPS = 150
PYMC_ACCEPTANCE = 0.85  # above its own default, since one stray divergence costs a whole run


class PyMCSampler:
    def __init__(
        self,
        model: Callable[[Any], Any],
        reusable: bool = False,
        restart: Any = None,
        own_steps: bool = False,
        **options: Any,
    ) -> None:
        """With `own_steps`, a model that NUTS cannot sample is sampled by our compiled updates of its density."""
        self.model, self.reusable, self.restart, self.options = model, reusable, restart, options
        self.own_steps = own_steps
        self.latest: tuple[Problem, Reference] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"latest": None}  # compiled code stays in its own process

    def reference(self, problem: Problem) -> Reference:
        from bayes_gallery.engine.ppl.reference import Reference
        from bayes_gallery.engine.ppl.sampled import without_submodel

        if self.latest is None or self.latest[0] is not problem:
            model = self.model(problem)
            self.latest = problem, Reference(model if self.own_steps else without_submodel(model), self.reusable)
        return self.latest[1]

    def takes_own_steps(self, problem: Problem) -> bool:
        reference = self.reference(problem)
        return self.own_steps and (bool(reference.model.discrete_value_vars) or not reference.has_gradient)

    def prepare(self, problem: Problem) -> None:
        from bayes_gallery.engine.ppl import discrete

        if self.takes_own_steps(problem):
            discrete.compiled(self.reference(problem))
        elif not self.reference(problem).model.discrete_value_vars:
            _ = self.reference(problem).compiled

    def __call__(self, problem: Problem, sampling: Sampling) -> Estimate:
        from bayes_gallery.engine.ppl import discrete

        careful = replace(sampling, thin=1, target_acceptance=max(sampling.target_acceptance, PYMC_ACCEPTANCE))
        reference, options = self.reference(problem), self.options
        if self.takes_own_steps(problem):
            return discrete.sample(reference, careful)
        if self.restart:
            pilot = reference.sample(replace(careful, draws=1, tune=PILOT_STEPS), maxdepth=6).values
            options = options | {"starts": reference.positions(self.restart(problem, pilot, sampling.rng))}
        return reference.sample(careful, **options)


def pymc_method(topic: Topic, reusable: bool = False) -> Method:
    """Our own steps are only for a plain script, whose sampler shares no code with them."""
    if topic.model is None:
        raise NotApplicableError(f"{topic.name} has no PyMC model")
    return Method(PyMCSampler(topic.model, reusable, topic.restart, not topic.own_likelihood), "the PyMC model")
