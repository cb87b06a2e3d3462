"""Put every method to the test on one problem: draw, judge, draw more if in doubt, and confirm any disagreement."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bayes_gallery.agreement import advice, densities, posteriors, unchecked
from bayes_gallery.agreement.gates import Fault
from bayes_gallery.agreement.quantities import Quantities, flatten
from bayes_gallery.agreement.verdict import Verdict
from bayes_gallery.data.errors import InputError, NotApplicableError
from bayes_gallery.data.problem import Problem, Values
from bayes_gallery.data.wording import listing
from bayes_gallery.engine.progress import log, stage
from bayes_gallery.engine.runner import DEFINE_REFERENCE, Effort, Fit, compared, draw, draw_until_healthy
from bayes_gallery.engine.settings import Settings
from bayes_gallery.inference.sampling import Estimate, Sampling
from bayes_gallery.result import Study
from bayes_gallery.topic import Method, Topic

if TYPE_CHECKING:
    from bayes_gallery.engine.ppl.reference import Reference

MOST_ROUNDS = 6
DENSITY_POINTS = 20
FAR_APART = 1.2  # an R-hat that longer runs seldom cure
PILOT_STEPS = 150
PYMC_ACCEPTANCE = 0.85  # above its own default, since one stray divergence costs a whole run


class PyMCSampler:
    """A topic's model, in the form of a method."""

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

    def reference(self, problem: Problem) -> "Reference":
        from bayes_gallery.engine.ppl.reference import Reference

        if self.latest is None or self.latest[0] is not problem:
            self.latest = problem, Reference(self.model(problem), self.reusable)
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


class Trial:
    """The reference is the closed form where there is one, or else the topic's own reference, or else PyMC."""

    def __init__(self, topic: Topic, problem: Any, settings: Settings, key: str = "") -> None:
        self.topic, self.problem, self.settings, self.key = topic, problem, settings, key
        self.tolerance = settings.tolerance or topic.tolerance
        self.references: dict[Effort, Fit] = {}

    @cached_property
    def pymc(self) -> Method:
        return pymc_method(self.topic)

    @property
    def reference(self) -> "Reference":
        assert isinstance(self.pymc.function, PyMCSampler)
        return self.pymc.function.reference(self.problem)

    @cached_property
    def _first_reference(self) -> tuple[Fit, Effort]:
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
        return fit, effort

    @property
    def reference_fit(self) -> Fit:
        return self._first_reference[0]

    def _reference_at(self, effort: Effort) -> Fit:
        if effort not in self.references:
            first = self.reference_fit
            self.references[effort] = draw(
                self.topic, self.problem, first.name, first.method, self.settings, effort, self.key
            )
        return self.references[effort]

    @cached_property
    def _pymc_fit(self) -> Fit:
        if self.reference_fit.name == "pymc":
            return self.reference_fit
        return draw(self.topic, self.problem, "pymc", self.pymc, replace(self.settings, draws=250), key=self.key)

    @cached_property
    def positions(self) -> np.ndarray:
        """Up to 2,000 of PyMC's draws, in its unconstrained coordinates."""
        pooled = {name: array.reshape(-1, *array.shape[2:]) for name, array in self._pymc_fit.estimate.values.items()}
        return self.reference.positions({name: array[:: 1 + len(array) // 2_000] for name, array in pooled.items()})

    def quantities(self, *runs: Values) -> list[Quantities]:
        """Runs in the model's variables, relabelled together, as the quantities that they share."""
        topic, problem = self.topic, self.problem
        if topic.omissions:
            runs = tuple({name: run[name] for name in run if all(name in other for other in runs)} for run in runs)
        aligned = topic.labels.align(runs, problem.dims) if topic.labels else runs
        reported = [dict(compared(topic, problem, run)) for run in aligned]
        for run, values in zip(runs, reported, strict=True):
            finite = all(np.isfinite(array).all() for array in values.values())
            if topic.log_likelihood and finite and (log_likelihood := topic.log_likelihood(problem, run)) is not None:
                values["log likelihood"] = log_likelihood
        shared = [name for name in reported[-1] if all(name in values for values in reported)]
        if not shared:
            raise InputError(f"the two sides share no variable: {' against '.join(map(listing, reported))}")
        return [
            flatten({name: values[name] for name in shared}, "", problem.dims, problem.coords) for values in reported
        ]

    def compare(self, fit: Fit, reference: Fit) -> Verdict:
        sides = self.quantities(fit.estimate.values, reference.estimate.values)
        a, b = (
            replace(q, side=f.name, divergences=f.divergences) for q, f in zip(sides, (fit, reference), strict=True)
        )
        own = self._own_steps_fault(reference)
        stuck = [own] if own and own.kind == "broken" else []  # even the entries that pass the gates may be frozen
        if faults := [*stuck, *reference.hidden_faults, *fit.hidden_faults]:
            barred = Verdict("inconclusive", faults[0].message, advice=faults[0].advice, resolution=np.inf)
            return barred.leaving_out(a.names, "of a failed gate")
        return _advised(posteriors.judge(a, b, self.tolerance, self.topic), own)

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
        rng, points = np.random.default_rng(self.settings.entropy("densities")), self.positions
        points = points[rng.integers(len(points), size=DENSITY_POINTS)]
        points = points + points.std(axis=0) * rng.standard_normal(points.shape)
        if topic.target:
            target = topic.target(problem)
            names = self.reference.coordinates
            gradient = target.has_gradient and self.reference.has_gradient
            return densities.compare_densities(target, self.reference.log_density, points, names, gradient)
        assert topic.log_likelihood
        ours = topic.log_likelihood(problem, self.reference.values(points[None]))[0]
        theirs = np.array([self.reference.log_likelihood(point)[0] for point in points])
        return densities.compare_values(
            ours, theirs, "log likelihood", "Check the likelihood's terms, and the rows used."
        )

    def judge_exact(self, name: str, method: Method) -> tuple[Fit, Verdict]:
        topic, problem, settings = self.topic, self.problem, self.settings
        if self.reference_fit.health.faults:  # there can be no agreement, so retries would be wasted
            fit, effort = draw(topic, problem, name, method, settings, key=self.key), Effort()
        else:
            fit, effort, _ = draw_until_healthy(topic, problem, name, method, settings, self.key)
        efforts, accused = [effort, self._first_reference[1]], None
        hopeless = bool(fit.health.faults or self.reference_fit.health.faults)  # each has had its retries already
        for round_ in range(1, MOST_ROUNDS + 1):
            reference = self._reference_at(efforts[1])
            with stage(f"{topic.name}: comparing {name}"):
                verdict = self.compare(fit, reference)
            if verdict.status == "disagree" and accused is not None:
                return fit, verdict.noting(
                    "The disagreement appeared twice, the second time on fresh draws of both sides."
                )
            growth = (1.0, 1.0) if settings.draws else verdict.growth or (1.0, 1.0)
            if verdict.status == "disagree":
                accused = verdict
                harder = [
                    replace(each.more(1 if settings.draws or hopeless else 2), repeat=each.repeat + 1)
                    for each in efforts
                ]
            else:
                sides = zip(efforts, growth, (fit, reference), strict=True)
                harder = [each.more(times, side.divergences > 0) for each, times, side in sides]
                if verdict.status == "agree" or hopeless or harder == efforts:
                    break
            if round_ == MOST_ROUNDS:
                break
            log.info("  %s: the verdict on %s so far is '%s'; drawing afresh", topic.name, name, verdict.status)
            if harder[0] != efforts[0]:
                fit = draw(topic, problem, name, method, settings, harder[0], self.key)
            efforts = harder
        if verdict.status == "disagree":
            verdict = replace(verdict, status="inconclusive", reason=f"Not confirmed on fresh draws: {verdict.reason}")
        return fit, (
            verdict.noting(f"A first disagreement did not recur on fresh draws: {accused.reason}")
            if accused is not None
            else verdict
        )

    def judge_promise(self, name: str, method: Method) -> tuple[Fit, Verdict | None]:
        """A verdict with a resolution rests on noise. It gets more draws if in doubt, and must disagree twice."""
        assert method.promise.judge
        effort, accused, fixed = Effort(), "", self.settings.draws
        while True:
            fit = draw(self.topic, self.problem, name, method, self.settings, effort, self.key)
            with stage(f"{self.topic.name}: checking {name}"):
                verdict = method.promise.judge(fit, self)
            if verdict is None or verdict.resolution is None:
                return fit, verdict
            if verdict.status == "disagree":
                if accused:
                    return fit, verdict.noting("The disagreement appeared twice, the second time on fresh draws.")
                accused, effort = verdict.reason, replace(effort.more(1 if fixed else 2), repeat=1)
            elif verdict.growth and not fixed and (harder := effort.more(verdict.growth[0])) != effort:
                effort = harder
            elif accused:
                return fit, verdict.noting(f"A first disagreement did not recur on fresh draws: {accused}")
            else:
                return fit, verdict
            log.info("  %s: the verdict on %s so far is '%s'; drawing afresh", self.topic.name, name, verdict.status)

    def judge(self, name: str, method: Method) -> tuple[Fit, Verdict]:
        if method.promise.judge:
            fit, promised = self.judge_promise(name, method)
            if promised is not None:
                return fit, promised
        fit, verdict = self.judge_exact(name, method)
        left_out = unchecked.between(self.topic, self.problem, fit.estimate, self.reference_fit.estimate.values)
        verdict = unchecked.named_in(self._with_densities(name, verdict), left_out)
        return fit, verdict.noting(fit.estimate.remark) if self.topic.omissions and fit.estimate.remark else verdict

    def _with_densities(self, name: str, verdict: Verdict) -> Verdict:
        if name == "pymc" or (same := self.same_model) is None:
            return verdict
        if same.status == "disagree":
            return replace(same, table=verdict.table, tolerance=verdict.tolerance).noting(
                f"The draws alone: {verdict.status}. {verdict.reason}"
            )
        if same.status == "agree" and verdict.status == "disagree":
            clue = f"The two sides have the same density, so suspect the sampler. {verdict.advice}"
            lent = name in advice.OUR_SAMPLERS and not self.topic.own_likelihood  # to a script's log_density
            verdict = replace(verdict, advice=advice.to_report(clue) if lent else clue)
        return verdict.noting(same.reason)

    def _own_steps_fault(self, reference: Fit) -> Fault | None:
        """Where our updates of a script's model do not mix, the cure is another reference, and not a longer run.

        If the user fixed the number of draws and the chains are not far apart, the gates' own advice stands.
        """
        sampler = reference.method.function
        if not (isinstance(sampler, PyMCSampler) and sampler.takes_own_steps(self.problem)):
            return None
        health = reference.health
        if not health.has("broken", "unmixed", "short"):
            return None
        is_stuck = health.has("broken") or health.rhat.max() > FAR_APART
        if self.settings.draws and not is_stuck:
            return None
        labels = "" if self.topic.labels or reference.estimate.locked else " If labels switch, set relabel instead."
        return health.faults[0]._replace(kind="broken" if is_stuck else "unmixed", advice=DEFINE_REFERENCE + labels)

    def study(self, methods: Mapping[str, Method]) -> Study:
        study = Study(self.problem)
        for name, method in methods.items():
            try:
                study.fits[name], study.verdicts[name] = self.judge(name, method)
            except NotApplicableError as error:
                study.skipped[name] = str(error)
        if self.references:
            reference = max(self.references.items(), key=lambda item: (item[0].doublings, item[0].repeat))[1]
            study.fits[reference.name], study.reference = reference, reference.name
            if reference.name != "exact":
                study.verdicts[reference.name] = _advised(_as_reference(reference), self._own_steps_fault(reference))
            elif self.topic.without_pymc and (why := self.topic.without_pymc(self.problem)):
                study.skipped["pymc"] = why
            elif self.topic.model:
                study.fits["pymc"], study.verdicts["pymc"] = self.judge("pymc", self.pymc)
        study.verdicts = {name: advice.on_verdict(verdict, self.topic) for name, verdict in study.verdicts.items()}
        return study


def _advised(verdict: Verdict, fault: Fault | None) -> Verdict:
    """The fault's advice in place of a number of draws. A run may still be lengthened, as far as it ever is."""
    if fault is None or verdict.status != "inconclusive":
        return verdict
    return replace(verdict, advice=fault.advice, more_draws=None)


def _as_reference(fit: Fit) -> Verdict:
    health = fit.health
    if health.faults:
        return Verdict(
            "inconclusive",
            " ".join(fault.message for fault in health.faults),
            advice=health.faults[-1].advice or "Ask for more draws.",
        )
    reason = (
        f"Fit to be the reference: R-hat at most {health.rhat.max():.3f}, {health.ess:,.0f} effective draws, no"
        " divergences."
    )
    return Verdict("agree", reason).noting(*filter(None, [fit.estimate.remark]))
