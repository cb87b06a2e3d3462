"""Run a user's script, and call its functions so that an error in them is reported as bad input."""

import inspect
import linecache
import sys
import tokenize
import traceback
import types
from annotationlib import Format
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.wording import listing
from bayes_gallery.inference.turns import out_of_turn


def text_of(path: str | Path) -> str:
    try:
        with tokenize.open(path) as script:
            return script.read()
    except (OSError, SyntaxError, UnicodeError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None


class Source:
    def __init__(self, path: str, text: str) -> None:
        self.path, self.text, self.name = path, text, Path(path).name
        self.module = types.ModuleType(f"bayes_gallery_script_{Path(path).stem}")
        self.module.__file__ = path
        linecache.cache[path] = (len(text), None, text.splitlines(keepends=True), path)
        sys.modules[self.module.__name__] = self.module
        sys.path.insert(0, folder := str(Path(path).absolute().parent))  # so that it can import its neighbours
        try:
            with self.as_bad_input(), out_of_turn():  # it may call us from threads of its own
                exec(compile(text, path, "exec"), vars(self.module))
        finally:
            sys.path.remove(folder)

    @contextmanager
    def as_bad_input(self) -> Iterator[None]:
        """An error in the script is bad input: one line that says where, and no traceback through our code."""
        try:
            yield
        except InputError, InterruptedError, KeyboardInterrupt:
            raise
        except BaseException as error:
            lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == self.path]
            line = lines[-1] if lines else getattr(error, "lineno", None)
            message = " ".join(str(error).split())[:300]
            raise InputError(
                f"{self.name}{f', line {line}' if line else ''}: {type(error).__name__}: {message}"
            ) from error

    def error(self, message: str) -> InputError:
        return InputError(f"{self.name}: {message}")

    def defines(self, name: str) -> bool:
        return callable(getattr(self.module, name, None))

    def takes(self, name: str, argument: str) -> bool:
        return (
            self.defines(name)
            and argument in inspect.signature(getattr(self.module, name), annotation_format=Format.STRING).parameters
        )

    def names(self, setting: str) -> list[str]:
        """A setting that holds one name or several, or [] if the script does not have it."""
        if (given := getattr(self.module, setting, None)) is None:
            return []
        names = [name.strip() for name in given.split(",")] if isinstance(given, str) else given
        if not isinstance(names, list | tuple | set) or not names or not all(isinstance(name, str) for name in names):
            raise self.error(f"{setting} is a setting, and must be a name or a list of names")
        return list(names)

    def bound(self, name: str, *first: Any, **offered: Any) -> Callable[..., Any]:
        """One of the script's functions, given whichever of the offered arguments it names."""
        function = getattr(self.module, name)
        wanted = list(inspect.signature(function, annotation_format=Format.STRING).parameters.values())[len(first) :]
        if unknown := [each.name for each in wanted if each.name not in offered and each.default is each.empty]:
            raise self.error(f"{name} asks for {listing(unknown)}, but can be given only {listing(offered)}")
        keywords = {each.name: offered[each.name] for each in wanted if each.name in offered}
        return lambda *arguments: function(*arguments, **keywords)
