"""`fit`: one method on one problem, with its draws gated."""

import json
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import xarray as xr

from bayes_gallery import catalogue
from bayes_gallery.agreement.verdict import EXIT_STATUS
from bayes_gallery.commands.output import print_record
from bayes_gallery.data.errors import InputError
from bayes_gallery.data.problem import Problem
from bayes_gallery.data.wording import listing
from bayes_gallery.engine import loading, saved_fits, storage
from bayes_gallery.engine.calls import public
from bayes_gallery.engine.progress import log
from bayes_gallery.engine.pymc_sampler import pymc_method
from bayes_gallery.engine.runner import draw, draw_until_healthy
from bayes_gallery.engine.settings import Settings, one_blas_thread
from bayes_gallery.report.estimates import as_text, scalar_summary
from bayes_gallery.study import Fit
from bayes_gallery.topic import Method, Topic, first_that_applies


class ConvergenceWarning(UserWarning):
    """The draws failed their gates, and should not be taken for the posterior."""


def methods_named(topic: Topic, name: str | None) -> dict[str, Method]:
    """The named method; or, for None, those that may serve as the default, in order."""
    if name is None:
        return topic.defaults
    if name == "pymc":
        return {name: pymc_method(topic)}
    if not isinstance(name, str) or name not in topic.methods:
        known = [*topic.methods, *["pymc"] * bool(topic.model)]
        raise InputError(f"{topic.name} has no method {name!r}; it has {listing(known, 20)}")
    return {name: topic.methods[name]}


def check_method(topic: Topic, name: str | None) -> None:
    """Before the data is read, when it is not yet known which form of the topic will be used."""
    methods_named(replace(topic, methods={n: each for form in topic.forms for n, each in form.methods.items()}), name)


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
    check_method(found, method)
    if out is not None:
        storage.check_place(out := Path(out).expanduser(), suffix=".nc")
    with one_blas_thread():
        problem, ranking = loading.load(found, options, settings)
        methods = methods_named(found := found.for_problem(problem), method)
        if out is not None:
            storage.check_writable(Path(out), found.origin.analysis(problem))
        if method == "pymc":
            refuse_if_too_large(found, problem)
        loading.announce(problem)
        made, status, reason = first_that_applies(
            methods, lambda name, each: _gated(found, problem, name, each, settings)
        )
        if made.promise != (first := next(iter(methods.values()))).promise.kind:
            made.notices.append(f"{first.about} does not apply here, so this is {made.about}: not exact draws.")
        made.notices += found.notices_on(made)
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
    may_settle = topic.never_mixes(problem) or not settings.draws or not faults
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


def main(as_json: bool, options: dict[str, str], topic: str, **shared: Any) -> int:
    found = catalogue.find(topic)
    tree = public(fit)(found, **shared, **found.typed(options))
    attributes, unconverged = tree.attrs, tree.attrs["status"] == "unconverged"
    table = (found.summary or scalar_summary)(tree)
    ranking = tree["ranking"].to_dataset().to_dataframe().reset_index() if "ranking" in tree.children else None
    if as_json:
        record = {name: attributes[name] for name in ("topic", "method", "status", "reason", "prior", "seconds")}
        record |= {name: attributes[name].splitlines() for name in ("notes", "notices")}
        record["summary"] = None if unconverged else json.loads(table.to_json(orient="index", double_precision=15))
        print_record(record | ({} if ranking is None else {"ranking": json.loads(ranking.to_json(orient="records"))}))
    else:
        if ranking is not None:
            print(ranking.round(1).to_string(index=False), end="\n\n")
        if not unconverged:
            sizes = tree.posterior.sizes
            log.info(
                "%s: %s.",
                attributes["method"],
                f"{sizes['chain']} chains of {sizes['draw']:,} draws" if sizes.get("draw", 0) > 1 else "one point",
            )
            print(as_text(table).to_string())
            if "group_effect" in sizes:
                log.info("The groups' own effects are in the fit's variable `effect`, and `predict` uses them.")
    if unconverged:
        log.warning(
            "bayes-gallery: the draws did not converge, so there is no answer to show. %s", attributes["reason"]
        )
    return EXIT_STATUS["inconclusive"] if unconverged else 0
