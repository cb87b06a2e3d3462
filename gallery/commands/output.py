"""The command's standard output and error, which may be full, closed, or unable to spell a name."""

import io
import json
import os
import shutil
import sys
import textwrap
from pathlib import Path
from typing import Any

from bayes_gallery.data.errors import InputError
from bayes_gallery.engine.progress import log

BAD_INPUT, FAULT, INTERRUPTED = 2, 4, 130  # exit statuses, beside those of a verdict


class _Stream(io.TextIOWrapper):
    """After a write fails, the rest is discarded. Only lost results are an error, and not if the reader has left."""

    def write(self, text: str) -> int:
        try:
            super().write(text)
            self.flush()
        except OSError as error:
            with Path(os.devnull).open("wb") as nowhere:
                os.dup2(nowhere.fileno(), self.fileno())
            if self is sys.stdout and not isinstance(error, BrokenPipeError):
                raise InputError(f"cannot write to standard output: {error.strerror}") from None
        return len(text)


def _guarded(stream: Any) -> Any:
    if stream is None:  # it was closed before we started
        return _Stream(Path(os.devnull).open("wb"), "utf-8", "backslashreplace")
    if not isinstance(stream, io.TextIOWrapper) or isinstance(stream, _Stream):
        return stream
    stream.flush()
    return _Stream(stream.buffer, stream.encoding, "backslashreplace")


def guard_streams() -> None:
    """From now on, a character that a stream cannot encode is shown as an escape. That suits text for people."""
    sys.stdout, sys.stderr = _guarded(sys.stdout), _guarded(sys.stderr)


def _encoded(text: str, encoding: str | None) -> bytes | None:
    try:
        return text.encode(encoding or "utf-8")
    except UnicodeEncodeError:
        return None


def print_json(text: str) -> None:
    """JSON is read as UTF-8, so on any other stream it is written in ASCII, with JSON's own escapes."""
    as_utf8 = _encoded(text, "utf-8")
    if as_utf8 is None or as_utf8 != _encoded(text, sys.stdout.encoding):
        text = "".join(character if character.isascii() else json.dumps(character)[1:-1] for character in text)
    print(text)


def print_record(record: Any) -> None:
    print_json(json.dumps(record, indent=2, ensure_ascii=False))


def print_csv(text: str) -> None:
    """CSV has no escapes, so it is written in UTF-8 if the stream's encoding would lose any of it."""
    stream = sys.stdout
    if not isinstance(stream, io.TextIOWrapper) or _encoded(text, stream.encoding) is not None:
        stream.write(text)
        return
    if stream.encoding.lower() != "utf-8":
        log.warning("This CSV is in UTF-8, because standard output's %s cannot hold all of it.", stream.encoding)
    stream.reconfigure(encoding="utf-8", errors="surrogateescape")  # a file's name keeps its bytes
    stream.write(text)


def wrapped(text: str) -> str:
    return textwrap.fill(text, shutil.get_terminal_size().columns) if sys.stdout.isatty() else text
