"""Let a PyMC model be a side of a comparison, by sampling it for as long as the verdict needs."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from bayes_gallery import catalogue
from bayes_gallery.agreement.verdict import Verdict
from bayes_gallery.engine.pymc_sampler import pymc_method
from bayes_gallery.engine.retries import Effort, Round, confirmed
from bayes_gallery.engine.runner import draw
from bayes_gallery.engine.settings import Settings
from bayes_gallery.study import Fit


def with_draws(
    sources: Sequence[Any], verdict_on: Callable[[Sequence[Any]], Verdict], settings: Settings
) -> tuple[Verdict, list[str | None]]:
    """The verdict, with draws in place of each source that is a model; and each model's fingerprint, or None."""
    is_model = [
        catalogue.is_model(each) or (isinstance(each, str | Path) and str(each).endswith(".py")) for each in sources
    ]
    topics = {at: catalogue.find(each) for at, each in enumerate(sources) if is_model[at]}
    if not topics:
        return verdict_on(sources), [None] * len(sources)
    problems = {at: topic.load() for at, topic in topics.items()}
    methods = {at: pymc_method(topic) for at, topic in topics.items()}

    @cache
    def fit(at: int, effort: Effort) -> Fit:
        return draw(topics[at], problems[at], "pymc", methods[at], settings, effort, key=at)

    def judge(efforts: Sequence[Effort]) -> Round[Fit]:
        fits = {at: fit(at, effort) for at, effort in zip(topics, efforts, strict=True)}
        verdict = verdict_on([fits[at].tree if at in fits else each for at, each in enumerate(sources)])
        if verdict.growth and len(fits) == 1:  # which `confirmed` reads by position
            verdict = replace(verdict, growth=(verdict.growth[next(iter(fits))], 1.0))
        return Round(list(fits.values()), verdict)

    verdict = confirmed(judge, [Effort()] * len(topics), may_lengthen=True, may_retry=True).verdict
    if verdict.status == "disagree":
        advice = "Look at the priors' constants and any Jacobian. Or the chains, which start near each model's initial"
        verdict = replace(verdict, advice=f"{advice} point, have found different modes.")
    return verdict, [topics[at].origin.analysis(problems[at]) if at in topics else None for at in range(len(sources))]
