"""Put every method to the test on one problem: draw, judge, draw more if in doubt, and confirm any disagreement."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from bayes_gallery.agreement import advice, posteriors, unchecked
from bayes_gallery.agreement.gates import Fault
from bayes_gallery.agreement.verdict import Verdict
from bayes_gallery.data.errors import NotApplicableError
from bayes_gallery.engine.baseline import Baseline
from bayes_gallery.engine.progress import stage
from bayes_gallery.engine.pymc_sampler import PyMCSampler
from bayes_gallery.engine.retries import Effort, Round, confirmed
from bayes_gallery.engine.runner import FAR_APART, draw, draw_until_healthy
from bayes_gallery.study import Fit, Study
from bayes_gallery.topic import Method


class _NoVerdictError(Exception):
    """A promise's judge has left this problem to the comparison of draws."""


class Trial(Baseline):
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
        return _advised(posteriors.judge(a, b, self.tolerance, self.topic.audience), own)

    def judge_exact(self, name: str, method: Method) -> Round[Fit]:
        topic, problem, settings = self.topic, self.problem, self.settings
        if self.reference_fit.health.faults:  # there can be no agreement, so retries would be wasted
            fit, effort = draw(topic, problem, name, method, settings, key=self.key), Effort()
        else:
            fit, effort, _ = draw_until_healthy(topic, problem, name, method, settings, self.key)

        def judge(efforts: Sequence[Effort]) -> Round[Fit]:
            nonlocal fit, effort
            if efforts[0] != effort:
                fit, effort = draw(topic, problem, name, method, settings, efforts[0], self.key), efforts[0]
            reference = self.reference_at(efforts[1])
            with stage(f"{topic.name}: comparing {name}"):
                return Round([fit, reference], self.compare(fit, reference))

        healthy = not (fit.health.faults or self.reference_fit.health.faults)  # each has had its retries already
        return confirmed(judge, [effort, self.first_reference[2]], not settings.draws, may_retry=healthy)

    def judge_promise(self, name: str, method: Method) -> Round[Fit]:
        def judge(efforts: Sequence[Effort]) -> Round[Fit]:
            assert method.promise.judge
            fit = draw(self.topic, self.problem, name, method, self.settings, efforts[0], self.key)
            with stage(f"{self.topic.name}: checking {name}"):
                if (verdict := method.promise.judge(fit, self)) is None:
                    raise _NoVerdictError
            return Round([fit], verdict)

        return confirmed(judge, [Effort()], not self.settings.draws, may_retry=True)

    def judge(self, name: str, method: Method) -> tuple[Fit, Verdict]:
        if method.promise.judge:
            with suppress(_NoVerdictError):
                (fit,), verdict = self.judge_promise(name, method)
                return fit, verdict
        (fit, _), verdict = self.judge_exact(name, method)
        left_out = unchecked.between(self.topic, self.problem, fit.estimate, self.reference_draws)
        verdict = unchecked.named_in(self._with_densities(name, verdict), left_out)
        verdict = replace(verdict, reason=f"{verdict.reason} {self.topic.caveat}".strip())
        return fit, verdict.noting(fit.estimate.remark) if self.topic.omissions and fit.estimate.remark else verdict

    def _with_densities(self, name: str, verdict: Verdict) -> Verdict:
        if name == "pymc" or (same := self.same_model) is None:
            return verdict
        if same.status == "disagree":
            return replace(same, table=verdict.table, tolerance=verdict.tolerance).noting(
                f"The draws alone: {verdict.status}. {verdict.reason}"
            )
        if same.status == "agree" and verdict.status == "disagree":
            hint = f"The two sides have the same density, so suspect the sampler. {verdict.advice}"
            is_ours = name in advice.OUR_SAMPLERS and not self.topic.own_likelihood  # to a script's log_density
            verdict = replace(verdict, advice=advice.to_report(hint) if is_ours else hint)
        return verdict.noting(same.reason)

    def _own_steps_fault(self, reference: Fit) -> Fault | None:
        """Where our updates of a script's model do not mix, the cure is another reference, and not a longer run.

        If the user fixed the number of draws and the chains are not far apart, the gates' own advice stands.
        """
        sampler = self.pymc.function if reference.name == "pymc" else None
        if not (isinstance(sampler, PyMCSampler) and sampler.takes_own_steps(self.problem)):
            return None
        health = reference.health
        if not health.has("broken", "unmixed", "short"):
            return None
        is_stuck = health.has("broken") or health.rhat.max() > FAR_APART
        if self.settings.draws and not is_stuck:
            return None
        labels = "" if self.topic.labels or reference.estimate.locked else " If labels switch, set relabel instead."
        return health.faults[0]._replace(
            kind="broken" if is_stuck else "unmixed", advice=advice.DEFINE_REFERENCE + labels
        )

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
        study.verdicts = {
            name: advice.on_verdict(verdict, self.topic.audience) for name, verdict in study.verdicts.items()
        }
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
