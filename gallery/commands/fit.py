"""`fit`: one method on one problem, with its draws gated."""

import warnings
from pathlib import Path
from typing import Any

import xarray as xr

from bayes_gallery import catalogue
from bayes_gallery.data.errors import InputError
from bayes_gallery.data.problem import Problem
from bayes_gallery.data.wording import listing
from bayes_gallery.engine import loading, saved_fits, storage
from bayes_gallery.engine.progress import log
from bayes_gallery.engine.runner import MANY_MODES, Fit, analysis_of, draw, draw_until_healthy
from bayes_gallery.engine.settings import Settings, one_blas_thread
from bayes_gallery.engine.trial import pymc_method
from bayes_gallery.topic import Method, Topic, first_that_applies


class ConvergenceWarning(UserWarning):
    """The draws failed their gates, and should not be taken for the posterior."""


def methods_named(topic: Topic, name: str | None) -> dict[str, Method]:
    """The named method; or, for None, those that may serve as the default, in order."""
    if name is None:
        return dict(sorted(topic.methods.items(), key=lambda item: item[1].promise.kind != "exact"))
    if name == "pymc":
        return {name: pymc_method(topic)}
    if not isinstance(name, str) or name not in topic.methods:
        known = [*topic.methods, *["pymc"] * bool(topic.model)]
        raise InputError(f"{topic.name} has no method {name!r}; it has {listing(known, 20)}")
    return {name: topic.methods[name]}


def refuse_if_too_large(topic: Topic, problem: Problem) -> None:
    if topic.too_large and (reason := topic.too_large(problem)):
        raise InputError(reason)


def fit(
    topic: str | Path | Topic,
    data: Any = None,
    *,
    method: str | None = None,
    out: str | Path | None = None,
    **options: Any,
) -> xr.DataTree:
    """Fit one method, by default the topic's fastest exact sampler, and return its draws as ArviZ expects them.

    `options` are the topic's own, and seed, chains, draws, tune, thin and threads. Unless `draws` is given, it draws
    more while the gates fail. If they still do, it warns, and the result's attrs["status"] is "unconverged".
    """
    found = catalogue.find(topic)
    settings, options = Settings.split(options | {"data": data})
    methods = methods_named(found, method)
    if out is not None:
        storage.check_place(out := Path(out).expanduser(), suffix=".nc")
    with one_blas_thread():
        problem, ranking = loading.load(found, options, settings)
        if out is not None:
            storage.check_writable(Path(out), analysis_of(found, problem))
        if method == "pymc":
            refuse_if_too_large(found, problem)
        loading.announce(problem)
        made, status, reason = first_that_applies(
            methods, lambda name, each: _gated(found, problem, name, each, settings)
        )
        if made.method.promise.kind != (first := next(iter(methods.values()))).promise.kind:
            made.notices.append(f"{first.about} does not apply here, so this is {made.method.about}: not exact draws.")
        if found.notices and (made.method.promise.kind != "optimum" or not found.labels):
            made.notices += found.notices(problem, made.aligned)
        tree = made.tree
    for notice in made.notices:
        log.warning("%s", notice)
    tree.attrs |= {"status": status, "reason": reason}
    if ranking is not None:
        tree["ranking"] = xr.DataTree(ranking.set_index(ranking.columns[0]).to_xarray())
    storage.list_contents(tree)
    if status == "unconverged":
        warnings.warn(reason, ConvergenceWarning, skip_file_prefixes=(str(Path(__file__).parents[1]),))
    if out is not None:
        saved_fits.save(tree, out)
    return tree


def _gated(topic: Topic, problem: Problem, name: str, method: Method, settings: Settings) -> tuple[Fit, str, str]:
    if method.promise.kind != "exact":
        return draw(topic, problem, name, method, settings), method.promise.kind, f"{method.about}: not exact draws."
    made, _, failed = draw_until_healthy(topic, problem, name, method, settings)
    faults = list(failed)
    if [fault.kind for fault in faults] == ["one chain"]:  # as the user asked; its two halves agree
        made.notices.append(faults.pop().message)
    if topic.rival_modes and (rivals := topic.rival_modes(problem, made.aligned)):
        return made, "unconverged", " ".join([*(fault.message for fault in faults[:1]), rivals])
    untested = faults or any((draws == draws.flat[0]).all() for draws in made.values.values())
    may_settle = problem.work > MANY_MODES or not settings.draws or not faults
    if topic.settled and untested and may_settle and (sense := topic.settled(problem, made)):
        made.notices.append(sense)
        return made, "local", sense
    if not faults:
        return made, "converged", "The draws passed the gates on R-hat, effective sample size and divergences."
    advice = (
        "Ask for more draws, or leave their number unset."
        if settings.draws and faults[0].kind in ("short", "unmixed")
        else ""
    )
    return made, "unconverged", " ".join(filter(None, [faults[0].message, advice, faults[0].advice]))
