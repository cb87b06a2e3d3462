"""The cells that make a topic's notebook a lesson: its story, its mathematics, its steps to edit, and the verdict."""

import ast
import inspect
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from bayes_gallery.report.listings import as_typed, paragraphs
from bayes_gallery.topic import Topic


class Cell(NamedTuple):
    kind: Literal["markdown", "code"]
    text: str


def _equations(lines: Sequence[str]) -> str:
    return "\n\n".join(f"$$\n{line}\n$$" for line in lines)


def opening(topic: Topic) -> Cell:
    parts = [
        f"# {topic.title}",
        f"**{topic.question}**",
        *paragraphs(topic.story),
        "## The model",
        _equations(topic.mathematics),
    ]
    return Cell("markdown", "\n\n".join(parts))


def editable(step: Any) -> Iterator[Cell]:
    """Its source as it stands. Classes and their methods are read on the topic's page."""
    if inspect.isfunction(function := as_typed(step)) and function.__qualname__.isidentifier():
        source, module = inspect.getsource(function), function.__module__
        bare = "".join(source.splitlines(keepends=True)[ast.parse(source).body[0].lineno - 1 :])
        yield Cell("code", f"from {module} import *\n\n\n@in_place_of({module!r})\n{bare.rstrip()}")


def lesson(topic: Topic, method: str, has_model: bool) -> Iterator[Cell]:
    """If the notebook `has_model` of its own already, that is not shown again."""
    chosen = topic.methods[method]
    yield Cell(
        "markdown",
        "## Written by hand\n\nFrom here on the notebook needs bayes-gallery. Each function below is from its"
        " source, and running the cell puts your version in its place until the kernel restarts. It can use the names"
        " of the module that it comes from, and most are compiled by Numba.",
    )
    yield Cell("code", "import bayes_gallery as bg\nfrom bayes_gallery.exporting.editing import in_place_of")
    if topic.model and not has_model:
        yield Cell("markdown", "### The PyMC model that it is held against")
        yield from editable(topic.model)
    yield Cell(
        "markdown",
        f"### `{method}`: {chosen.about}\n\n{_equations(chosen.algorithm.mathematics if chosen.algorithm else ())}",
    )
    for step in (*(chosen.algorithm.steps if chosen.algorithm else ()), *topic.steps):
        yield from editable(step)
    yield Cell(
        "markdown",
        "## The verdict\n\nThis fits both sides and compares them. Then break a step: drop a term, halve a variance, or"
        " accept every proposal. Run its cell again, and then this one. The verdict cannot tell that the fault is"
        " yours, and will not see one that leaves the draws as they should be.",
    )
    yield Cell("code", f"result = bg.run({topic.name!r}, method={method!r})\nprint(result.verdicts[{method!r}])")
