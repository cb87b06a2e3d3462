"""Say in one line where a user's own function went wrong."""

import inspect
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bayes_gallery.data.errors import InputError

OURS = str(Path(__file__).parents[1])
LIBRARIES = (OURS, "<frozen", *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")))


def place_of(function: Any) -> str:
    """The file and line at which it is defined, as the start of a message; or ''."""
    function = inspect.unwrap(getattr(function, "func", getattr(function, "py_func", function)))
    code = getattr(function, "__code__", None)
    return f"{Path(code.co_filename).name}, line {code.co_firstlineno}: " if code else ""


def in_one_line(error: BaseException, function: Any = None) -> str:
    """At the deepest line that is the user's own, and so not ours or a library's; or else at the `function`."""
    frames = [each for each in traceback.extract_tb(error.__traceback__) if not each.filename.startswith(LIBRARIES)]
    frames = [each for each in frames if Path(each.filename).is_absolute() or not each.filename.endswith(".pyx")]
    place = f"{Path(frames[-1].filename).name}, line {frames[-1].lineno}: " if frames else place_of(function)
    return f"{place}{type(error).__name__}: {' '.join(str(error).split())[:300]}".removesuffix(": ")


@contextmanager
def as_bad_input(function: Any = None) -> Iterator[None]:
    try:
        yield
    except InputError, InterruptedError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(in_one_line(error, function)) from error
