"""The source that actually ran, highlighted, with each docstring set apart as prose, which wraps at any width."""

import ast
import dis
import inspect
import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from types import CodeType
from typing import Any

from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from bayes_gallery.algorithms import Listing

type Shown = Callable[..., Any] | Listing

PLUMBING = (".compiled", ".sampling", ".chain")


def paragraphs(text: str) -> list[str]:
    return [" ".join(paragraph.split()) for paragraph in text.split("\n\n") if paragraph.strip()]


def as_typed(shown: Any) -> Any:
    """Without the compiler's wrapper, or any other."""
    while isinstance(shown, partial):
        shown = shown.func
    return inspect.unwrap(getattr(shown, "py_func", shown))


def _without_docstring(source: str) -> tuple[list[str], str]:
    """A function's other lines, and its docstring as it was typed, if that has lines of its own."""
    lines = source.split("\n")
    with suppress(SyntaxError):  # a lambda's lines need not be a whole statement
        if isinstance(node := ast.parse(source).body[0], ast.FunctionDef) and ast.get_docstring(node):
            span = slice(node.body[0].lineno - 1, node.body[0].end_lineno)
            typed = "\n".join(lines[span]).strip()
            if typed == ast.get_source_segment(source, node.body[0]):
                del lines[span]
                return lines, typed.lstrip("rRuU").strip("\"'")
    return lines, ""


@cache
def _highlighted(listing: Listing) -> dict[str, Any]:
    lines, prose = _without_docstring(textwrap.dedent(listing.source))
    marked = highlight("\n".join(lines), PythonLexer(), HtmlFormatter(nowrap=True))
    code = re.sub(r'<span class="[npow]">([^<]*)</span>', r"\1", marked).splitlines()  # those get no colour
    indents = [len(line) - len(line.lstrip()) for line in lines]
    return {
        "place": listing.place,
        "prose": paragraphs(prose),
        "lines": list(zip(map(Markup, code), indents, strict=False)),
    }


def _constants_in(step: Any) -> str:
    """A closing comment that gives the module's numbers which a function uses."""
    names = dict.fromkeys(_global_names(step.__code__)) if inspect.isfunction(step) else {}
    numbers = [f"{name} = {value:g}" for name in names if type(value := step.__globals__.get(name)) in (int, float)]
    indent = re.match(" *", inspect.getsource(step))
    return f"{indent[0]}# where {', '.join(numbers)}\n" if numbers and indent else ""


def listings(steps: Sequence[Shown]) -> list[dict[str, Any]]:
    found = []
    for step in map(as_typed, steps):
        if not isinstance(step, Listing):
            place = step.__module__.removeprefix("bayes_gallery.").replace(".", "/") + ".py"
            step = Listing(place, inspect.getsource(step) + _constants_in(step))
        found += [_highlighted(step)] if step.source else []
    return found


def _global_names(code: CodeType) -> Iterator[str]:
    yield from (each.argval for each in dis.get_instructions(code) if each.opname == "LOAD_GLOBAL")
    for inner in code.co_consts:
        yield from _global_names(inner) if isinstance(inner, CodeType) else ()


def beneath(steps: Sequence[Shown], folder: str = "inference") -> list[Shown]:
    """The functions and records of a folder that the steps use, at any depth, nearest first."""
    found = list(map(as_typed, steps))
    for function in found:  # which grows
        for name in _global_names(function.__code__) if inspect.isfunction(function) else ():
            used = as_typed(function.__globals__.get(name))
            if inspect.isfunction(used) or inspect.isclass(used):
                module = used.__module__
                if module.startswith(f"bayes_gallery.{folder}.") and not module.endswith(PLUMBING):
                    found += [] if used in found else [used]
    return found[len(steps) :]
