"""A call leaves the process's settings as it found them, however many other threads are calling too."""

import csv
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import wraps

from bayes_gallery.inference.turns import turn


def shared(change: Callable[[], AbstractContextManager[object]]) -> Callable[[], AbstractContextManager[None]]:
    """A process-wide change that the first thread in makes, and the last thread out undoes."""
    lock, undo, users = threading.Lock(), ExitStack(), 0

    @contextmanager
    def sharing() -> Iterator[None]:
        nonlocal users
        with lock:
            if not users:
                undo.enter_context(change())
            users += 1
        try:
            yield
        finally:
            with lock:
                users -= 1
                if not users:
                    undo.close()

    return sharing


@shared
@contextmanager
def _settings_restored() -> Iterator[None]:
    """What turns cannot guard: filters that an import adds or a user's sampler leaves, and the limit on a CSV cell."""
    limit = csv.field_size_limit()
    try:
        with warnings.catch_warnings():
            yield
    finally:
        csv.field_size_limit(limit)


def public[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """For a way in from a user's code. The functions that `bayes_gallery` exports get it without asking."""

    @wraps(function)
    def call(*arguments: P.args, **keywords: P.kwargs) -> R:
        with turn(), _settings_restored():
            return function(*arguments, **keywords)

    return call
