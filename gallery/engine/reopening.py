"""Put a saved fit together again with the data that it was fitted to. A fit does not hold its predictors."""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import xarray as xr

from bayes_gallery import catalogue
from bayes_gallery.data.errors import InputError
from bayes_gallery.data.readers.sources import is_workbook
from bayes_gallery.data.readers.tables import Reading
from bayes_gallery.engine import saved_fits
from bayes_gallery.engine.progress import stage
from bayes_gallery.inference.sampling import Estimate
from bayes_gallery.study import Fit
from bayes_gallery.topic import Topic

LEAST_DRAWS = 200


def reopen(
    source: xr.DataTree | str | Path, data: Any, decimal: str | None = None, sheet: str | None = None
) -> tuple[Topic, Fit, xr.DataTree]:
    """Its topic; the fit, with its problem and its draws in the model's own variables; and the tree as it was saved."""
    tree = saved_fits.read_fit(source)
    attributes, name = tree.attrs, str(tree.attrs["topic"])
    topic = catalogue.find(name) if name in catalogue.names() else None  # never a script: a saved fit runs no code
    if topic is None or topic.after is None:
        raise InputError(f"this is for the regressions, mixture and lda, and not for a fit of {name!r}")
    if "digest" not in attributes:
        raise InputError(
            "this fit is from an earlier release, which did not record its rows and its prior; fit it again"
        )
    if attributes["promise"] == "optimum":
        raise InputError("this fit is one point, and this needs draws; fit it again with the default method")
    if attributes.get("status") == "unconverged":
        raise InputError(f"this fit did not converge, so there is no answer to show. {attributes.get('reason', '')}")
    if tree.posterior.sizes["chain"] * tree.posterior.sizes["draw"] < LEAST_DRAWS:
        raise InputError(f"this needs {LEAST_DRAWS} draws at least; keep more of the fit")
    if data is None:
        raise InputError("give the data that was fitted")
    if sheet is not None and not is_workbook(data):
        raise InputError("sheet chooses a sheet of a workbook, and the data is not one")
    try:
        options, recipe = dict(json.loads(attributes["options"])), json.loads(attributes["recipe"])
        with stage(f"{name}: reading the data"):
            problem = topic.after.read_again(tree, options, recipe, data, Reading(decimal, sheet))
        if problem.digest != attributes["digest"]:
            now, then = (re.split(r"\.(?:\s|$)", str(notes))[0] for notes in (problem.notes[0], attributes["notes"]))
            how = "Some values differ" if now == then else f"The fit says '{then}', and here it is '{now}'"
            raise InputError(
                f"{problem.source} does not hold the rows that were fitted. {how}; give the same data"
                f"{' and sheet' * is_workbook(data)}, or fit this one"
            )
        posterior = saved_fits.arranged(
            tree.posterior.to_dataset(), **{axis: list(problem.coords[axis]) for axis in problem.coords}
        )
        in_order = {name: posterior[name].transpose("chain", "draw", *axes) for name, axes in problem.dims.items()}
        values = problem.from_user_units(saved_fits.values_of(posterior.assign(in_order)))
    except InputError:
        raise
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"this fit is damaged or incomplete: {error}") from error
    topic = topic.for_problem(problem)
    problem = replace(problem, question=problem.question or topic.question)
    method = str(attributes["method"])
    about = topic.methods[method].about if method in topic.methods else "the PyMC model"
    fit = Fit(topic.origin, problem, method, about, attributes["promise"], None, Estimate(values), 0, 0.0, 0.0, 0.0)
    fit.aligned = values  # as they were labelled when they were saved
    return topic, fit, tree
