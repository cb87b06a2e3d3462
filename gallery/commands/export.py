"""`model` and `export`: take a topic's PyMC model away, to change it."""

import inspect
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bayes_gallery import catalogue
from bayes_gallery.commands.fit import methods_named
from bayes_gallery.commands.output import print_record
from bayes_gallery.data import bundled
from bayes_gallery.data.errors import InputError
from bayes_gallery.data.problem import Problem
from bayes_gallery.data.problems.regression import Regression
from bayes_gallery.engine import loading, storage
from bayes_gallery.engine.calls import public
from bayes_gallery.engine.progress import log
from bayes_gallery.engine.runner import draw
from bayes_gallery.engine.settings import Settings, one_blas_thread
from bayes_gallery.exporting import columns, declaration, lesson
from bayes_gallery.exporting.lesson import Cell
from bayes_gallery.topic import Topic, first_that_applies

IMPORTS = """\
import json
from pathlib import Path

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm"""
SAMPLING = """\
with model:  # enough draws for a verdict to a tenth of an sd; 1,000 will do for a first look
    idata = pm.sample(draws={draws:_}, chains=4, target_accept=0.95, random_seed=0)
print(az.summary(idata, var_names={names!r}))
# To keep the draws, as for `bayes-gallery compare`: idata.to_netcdf("draws.nc")"""


def _loaded(topic: Any, options: dict[str, Any]) -> tuple[Topic, Problem]:
    found = catalogue.find(topic)
    with one_blas_thread():
        problem, _ = loading.load(
            found, {name: value for name, value in options.items() if value is not None}, Settings()
        )
    loading.announce(problem)
    return found.for_problem(problem), problem


def model(topic: str | Path | Topic, data: Any = None, **options: Any) -> Any:
    """The pm.Model that `run` would sample, with the report's variables under their own names and dimensions."""
    found, problem = _loaded(topic, options | {"data": data})
    if found.model is None:
        raise InputError(f"{found.name} has no PyMC model")
    return inspect.unwrap(found.model)(problem)


def export(
    topic: str | Path | Topic, data: Any = None, *, out: str | Path, method: str | None = None, **options: Any
) -> Path:
    """Write a regression as a script (.py) or a notebook (.ipynb) that needs only PyMC, ArviZ and pandas.

    The notebook of any topic on its own data is a lesson too, with the steps of `method` to edit and the verdict.
    """
    out, options = Path(out).expanduser(), options | {"data": data}
    if out.suffix not in (".py", ".ipynb"):
        raise InputError(f"the name must end in .py or .ipynb, and {out} does not")
    storage.check_place(out)
    found, problem = _loaded(topic, options)
    is_lesson = (
        out.suffix == ".ipynb" and found.audience.is_bundled and all(value is None for value in options.values())
    )
    is_regression = bool(found.after and found.after.family)
    if not (is_regression or is_lesson):
        raise InputError(
            f"only a regression can be exported with its data; for {found.name}, export a notebook with no other"
            " options, or take the model from bayes_gallery.model in Python"
        )
    if method and not is_lesson:
        raise InputError("method chooses the steps in the notebook of a topic on its own data; leave it out")
    cells, files = [lesson.opening(found)] * is_lesson, {}
    if is_regression and isinstance(problem, Regression):
        source = bundled.locate(data) if not problem.credit else None
        preparation = columns.prepare(problem, source, out)
        files = {columns.rows_file(out).name: preparation.rows} if preparation.rows else {}
        cells += _standing_alone(found, problem, preparation.code, out.suffix == ".py")
    if is_lesson:
        cells += lesson.lesson(found, _shown_method(found, problem, method), is_regression)
    files[out.name] = (_as_script if out.suffix == ".py" else _as_notebook)(cells).encode()
    for name, content in files.items():
        if os.path.lexists(path := out.with_name(name)) and not (path.is_file() and path.read_bytes() == content):
            raise InputError(f"{path} exists, and you may have edited it; move or delete it, or choose another name")
    storage.write(out.parent, files)
    for name in list(files)[:-1]:
        log.warning("It reads %s, which holds the rows that were used. Keep the two together.", name)
    return out


def _shown_method(topic: Topic, problem: Problem, name: str | None) -> str:
    """The first that the topic's page shows, of the exact ones that apply."""
    if name == "pymc":
        raise InputError("name a hand-written method")
    methods = (
        methods_named(topic, name)
        if name
        else dict(sorted(topic.methods.items(), key=lambda each: each[1].promise.kind != "exact"))
    )
    return first_that_applies(methods, lambda name, each: draw(topic, problem, name, each, Settings(draws=10)).name)


def _standing_alone(topic: Topic, problem: Regression, reading: str, is_script: bool) -> Iterator[Cell]:
    imports = IMPORTS if "json.loads" in reading.splitlines()[1] else IMPORTS.removeprefix("import json\n")
    yield Cell("markdown", f"## {topic.title} in PyMC")
    yield Cell("code", f"{imports}\n\nHERE = {'Path(__file__).resolve().parent' if is_script else 'Path.cwd()'}")
    yield Cell("code", reading)
    yield Cell("code", declaration.declaration(problem))
    yield Cell(
        "code", SAMPLING.format(draws=20_000 if problem.groupings else 5_000, names=declaration.reported(problem))
    )


def _as_script(cells: list[Cell]) -> str:
    title, *code = cells
    return (
        f'"""{title.text.lstrip("# ")}, as exported by bayes-gallery."""\n\n'
        + "\n\n".join(cell.text for cell in code)
        + "\n"
    )


def _as_notebook(cells: list[Cell]) -> str:
    import nbformat
    from nbformat import v4

    makers: dict[str, Any] = {"markdown": v4.new_markdown_cell, "code": v4.new_code_cell}
    made = [makers[cell.kind](cell.text, id=f"cell-{at}") for at, cell in enumerate(cells)]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return str(nbformat.writes(v4.new_notebook(cells=made, metadata={"kernelspec": kernel})))


def main(as_json: bool, options: dict[str, str], topic: str, **shared: Any) -> int:
    found = catalogue.find(topic)
    path = public(export)(found, **shared, **found.typed(options))
    print_record({"file": str(path)}) if as_json else print(f"The model is at {path}")
    return 0
