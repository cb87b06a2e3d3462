"""Let a notebook's cell stand in for one of our functions."""

import importlib
import inspect
from collections.abc import Callable
from typing import Any

from bayes_gallery.inference.compiled import forget_compiled_code


def in_place_of(module: str) -> Callable[[Any], Any]:
    """From now on in this process, the module's function of the same name runs the decorated function's code.

    That code sees the module's names, and not the notebook's. No file changes, and nothing compiled from it is kept.
    """

    def replace(edited: Any) -> Any:
        ours = getattr(importlib.import_module(module), edited.__name__)
        for part in ("__code__", "__defaults__", "__kwdefaults__"):
            setattr(inspect.unwrap(getattr(ours, "py_func", ours)), part, getattr(edited, part))
        forget_compiled_code()
        return ours

    return replace
