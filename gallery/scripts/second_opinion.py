"""For a model that comes with no sampler: our NUTS and Laplace's method, on the density that nutpie samples."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pandas as pd

from bayes_gallery.agreement import promises
from bayes_gallery.agreement.case import Case
from bayes_gallery.agreement.verdict import Verdict
from bayes_gallery.algorithms import LAPLACE
from bayes_gallery.data.errors import NotApplicableError
from bayes_gallery.engine.ppl.compiling import for_nutpie
from bayes_gallery.engine.ppl.graphs import Graphs
from bayes_gallery.inference.approximations.laplace import laplace_by_differences
from bayes_gallery.inference.sampling import Estimate, Sampling
from bayes_gallery.inference.target import Target, foreign_target
from bayes_gallery.report.exhibits import Exhibit, exhibit
from bayes_gallery.scripts.model import Script
from bayes_gallery.scripts.problem import ScriptProblem
from bayes_gallery.study import Fit, Study
from bayes_gallery.topic import Method, Promise, general_samplers

CAVEAT = (
    "Both sides use PyMC's own density, so this checks the samplers, and not the model."
    " Both start near its initial point, and may miss a far mode."
)
MOST_FOR_LAPLACE, MOST_ROWS = 500, 20


@lru_cache(maxsize=2)
def target_of(graphs: Graphs) -> Target:
    if graphs.model.discrete_value_vars or not graphs.has_gradient:
        fault = "discrete variables; sum them out" if graphs.model.discrete_value_vars else "no gradient; give it one"
        raise NotApplicableError(f"the model has {fault}, or write a script that defines sample")
    compiled = for_nutpie(graphs)
    address, context = compiled.compiled_logp_func.address, compiled.user_data
    return replace(foreign_target(address, context, graphs.initial_position, graphs.values), owner=compiled)


def _laplace(script: Script, problem: ScriptProblem, sampling: Sampling) -> Estimate:
    target = target_of(script.graphs(problem))
    if target.centre.size > MOST_FOR_LAPLACE:
        raise NotApplicableError(f"it takes at most {MOST_FOR_LAPLACE} parameters")
    found = laplace_by_differences(target, target.centre)
    return Estimate(target.unpack(found.draw(sampling)), details={"mode": found.mode, "covariance": found.covariance})


def _at_the_main_peak(fit: Fit, case: Case) -> Verdict | None:
    """Nothing says that a user's posterior has one peak, and none is no fault of the method's."""
    judge = promises.laplace().judge
    assert judge
    if not (verdict := judge(fit, case)):
        raise NotApplicableError("the posterior has no one smooth peak near its mass")
    return verdict


def _distances(study: Study) -> pd.DataFrame:
    """Laplace's shifts in sds, and ratios of sds, against each sampler. The furthest come first."""
    ours, columns = study.fits["laplace"].quantities(), {}
    for name in filter(study.fits.__contains__, ("pymc", "nuts")):
        draws = study.fits[name].quantities().draws
        sd = np.where(np.ptp(draws, axis=(1, 2)) > 0, draws.std(axis=(1, 2)), np.nan)
        columns[f"shift from {name}"] = (ours.draws.mean(axis=(1, 2)) - draws.mean(axis=(1, 2))) / sd
        columns[f"sd ÷ {name}'s"] = ours.draws.std(axis=(1, 2)) / sd
    table = pd.DataFrame(columns, pd.Index(ours.names, name="quantity")).dropna()
    return table.iloc[np.argsort(-np.maximum(table.iloc[:, 0].abs(), np.abs(np.log(table.iloc[:, 1]))).to_numpy())]


def _figures(study: Study) -> Iterator[Exhibit]:
    if "laplace" in study.fits:
        caption = (
            "Each shift is in posterior sds. It is a Gaussian on PyMC's unconstrained scale. The furthest come first."
        )
        yield exhibit("How far Laplace's method is", _distances(study).head(MOST_ROWS).round(2).reset_index(), caption)


def fields(script: Script, title: str) -> dict[str, Any]:
    """What a script's topic has in place of a sampler of its own."""
    samplers = general_samplers(lambda problem: target_of(script.graphs(problem)))
    for method in samplers.values():
        vars(method.function)["prepare"] = lambda problem: target_of(script.graphs(problem))
    methods = {name: replace(method, on_request=name != "nuts") for name, method in samplers.items()}
    promise = Promise("approximate", _at_the_main_peak)
    methods["laplace"] = Method(partial(_laplace, script), "Laplace's method", promise, algorithm=LAPLACE)
    question = " ".join(title.split()) or "Do two samplers agree on this model?"
    return {"methods": methods, "caveat": CAVEAT, "question": question, "figures": _figures}
