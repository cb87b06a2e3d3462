"""What can be done with a regression once it is fitted."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import xarray as xr

from bayes_gallery.data.problems.regression import Regression
from bayes_gallery.data.problems.regression_reader import read_regression
from bayes_gallery.data.readers.tables import Reading
from bayes_gallery.data.recipe import Recipe
from bayes_gallery.report.exhibits import Exhibit
from bayes_gallery.study import Study
from bayes_gallery.topic import After
from bayes_gallery.topics.pages import analyst, groups, predictors
from bayes_gallery.topics.shared.regression import question_for
from bayes_gallery.topics.shared.regression_generative import GENERATIVE


def _read_again(
    family: str, fit: xr.DataTree, options: dict[str, Any], recipe: Recipe, data: Any, reading: Reading
) -> Regression:
    shape: dict[str, Any] = {name: recipe.get(name) for name in ("exposure", "trials", "weights")}
    shape |= {
        "levels": recipe.get("outcome_levels"),
        "multilevel": bool(options["multilevel"]),
        "order": recipe["levels"],
    }
    return question_for(read_regression(family, data, recipe["formula"], options["prior"], reading=reading, **shape))


def _figures(study: Study) -> Iterator[Exhibit]:
    yield from predictors.figures(study)
    yield from groups.figures(study)


def after(family: str) -> After:
    return After(partial(_read_again, family), analyst.answer, _figures, GENERATIVE, family)
