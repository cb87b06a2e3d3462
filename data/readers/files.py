"""Turn a path into text."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import chardet

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.wording import listing

MOST_BYTES = 4 * 2**30
MOST_EXPANSION = 100  # tables and prose shrink by 3 to 30 times
ALWAYS_FEW_BYTES = 2**25


def _only_member(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX/")]
        if len(names) != 1:
            raise InputError(f"{path} holds {listing(names)}, and not one file; unpack it, and name the one to read")
        return archive.open(names[0])


OPENERS: dict[str, Callable[[Path], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zip": _only_member}


def plain_suffix(path: Path) -> str:
    """The ending that tells the format: '.csv' for draws.csv, DRAWS.CSV.gz, and a draws.zip that holds draws.csv."""
    if path.suffix.lower() == ".zip" and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return next((Path(name).suffix.lower() for name in archive.namelist() if not name.endswith("/")), "")
    return (path.with_suffix("") if path.suffix.lower() in OPENERS else path).suffix.lower()


def most_unpacked(packed: int) -> int:
    """The most bytes that a compressed file of this size may hold. A small file must not fill the memory."""
    return min(max(ALWAYS_FEW_BYTES, MOST_EXPANSION * packed), MOST_BYTES)


def read_bytes(path: Path) -> bytes:
    """The file's content, unpacked if it is compressed."""
    try:
        if (size := path.stat().st_size) > MOST_BYTES:
            raise InputError(f"{path} is larger than the limit of {MOST_BYTES // 2**30} GB")
        if path.suffix.lower() not in OPENERS:
            return path.read_bytes()
        with OPENERS[path.suffix.lower()](path) as stream:
            raw: bytes = stream.read(most_unpacked(size) + 1)
    except (OSError, EOFError, RuntimeError, lzma.LZMAError, zlib.error, zipfile.BadZipFile) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None
    if len(raw) > most_unpacked(size):
        raise InputError(
            f"{path} unpacks to more than {most_unpacked(size) // 2**20:,} MB, the limit for a compressed file of its"
            f" size; an unpacked file may have {MOST_BYTES // 2**30} GB"
        )
    return raw


def decoded(raw: bytes, path: Path) -> io.TextIOWrapper:
    """A seekable stream of the text, in whatever encoding it was saved. It is in memory, so it need not be closed."""
    encoding = chardet.detect(raw, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=len(raw) + 1)["encoding"]
    if encoding is None:
        raise InputError(f"{path} is not a text file")
    return io.TextIOWrapper(io.BytesIO(raw), encoding=encoding, errors="replace")


def open_text(path: Path) -> io.TextIOWrapper:
    return decoded(read_bytes(path), path)
