"""Progress and notices go to the `bayes_gallery` logger, which the command sends to standard error."""

import errno
import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from bayes_gallery.data.errors import InputError

log = logging.getLogger("bayes_gallery")

EVERY = 8.0  # seconds between signs of life


def log_to_standard_error(level: int = logging.INFO) -> None:
    log.handlers, log.propagate = [logging.StreamHandler()], False
    log.setLevel(level)


@contextmanager
def shortages_reported() -> Iterator[None]:
    """Want of memory or of disk is the user's to mend. The line has what stages and the runner noted on the way out."""
    try:
        yield
    except MemoryError as error:
        notes = "".join(f" ({note})" for note in getattr(error, "__notes__", ()))
        raise InputError(f"out of memory{notes}; free some, or make the problem smaller") from None
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise InputError(f"cannot write {error.filename or 'a temporary file'}: {error.strerror}") from None


class Stage:
    def __init__(self) -> None:
        self.share: float | None = None
        self.over = threading.Event()

    def report(self, share: float) -> None:
        """Called from worker threads, which it stops if the stage has ended under them, as after Ctrl-C."""
        if self.over.is_set():
            raise InterruptedError
        self.share = share


@contextmanager
def stage(doing: str) -> Iterator[Stage]:
    """Say what is going on, but only if it takes long."""
    current, began = Stage(), time.perf_counter()

    def beat() -> None:
        while not current.over.wait(EVERY):
            share = "" if current.share is None else f", {current.share:.0%} of this pass"
            log.info("  %s (%.0f s%s)", doing, time.perf_counter() - began, share)

    if log.isEnabledFor(logging.INFO):
        threading.Thread(target=beat, daemon=True).start()
    try:
        yield current
    except MemoryError as error:
        error.add_note(doing)
        raise
    finally:
        current.over.set()
