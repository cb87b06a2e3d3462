"""Compiled code on the disk. An entry that is damaged, or that cannot be written, costs a compilation and no more."""

import hashlib
import logging
import os
import pickle
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core import caching, serialize

SOURCES = {".py", ".html", ".css", ".csv", ".xz"}
PACKAGE = Path(__file__).parents[1]
FOLDER = Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir("bayes-gallery"), "kernels")  # type: ignore[attr-defined]
MOST_BYTES = 2**28  # several times what the whole gallery needs, so that versions and branches can share the folder
_IMPORT = re.compile(r"(bayes_gallery\.[\w.]+)(?: import (\([^)]*|.*))?")  # quicker than parsing
_unwritable: set[Path] = set()
_times_read: dict[str, int] = {}


def source_digest(folder: Path) -> str:
    """Identifies the code, templates and bundled data in a folder, wherever it is installed."""
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("*"), key=Path.as_posix):
        if path.suffix in SOURCES and path.is_file():
            digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:16]


@cache
def _path_of(module: str) -> Path:
    stem = PACKAGE.joinpath(*module.split(".")[1:])
    return stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py")


@cache
def _read(module: str) -> tuple[bytes, set[str]]:
    """The checksum of one of our modules, and those of ours that it imports. A name that is no module has neither."""
    try:
        source = _path_of(module).read_text(encoding="utf-8")
        _times_read.setdefault(module, _path_of(module).stat().st_mtime_ns)
    except OSError:
        return b"", set()
    imported = set()
    for parent, names in _IMPORT.findall(source):
        inside = re.findall(r"\w+", names) if _path_of(parent).name == "__init__.py" else []
        imported |= {parent, *(f"{parent}.{name}" for name in inside)}
    return hashlib.sha256(source.encode()).digest(), imported


@cache
def module_digest(module: str) -> str:
    """Identifies the source of a module, and of every module of ours that it imports, at any depth."""
    found, new = set[str](), {module}
    while new:
        found |= new
        new = {imported for name in new for imported in _read(name)[1]} - found
    return hashlib.sha256(b"".join(_read(name)[0] for name in sorted(found))).hexdigest()


def stop_using() -> None:
    """For the rest of this process, as if a source had changed."""
    _times_read[__name__] = -1


def is_edited() -> bool:
    """Whether a source has changed since it was read. A module may have been reloaded, and no digest then fits."""
    try:
        return any(_path_of(module).stat().st_mtime_ns != time for module, time in list(_times_read.items()))
    except OSError:
        return True


def _field_names(kind: Any) -> list[Any]:
    """Of each NamedTuple within a Numba type. Numba's key omits them, and a kernel need not import their class."""
    called = getattr(kind, "signature", None)
    parts = (*called.args, called.return_type) if called else getattr(kind, "types", ())
    return [getattr(kind, "fields", ()), *map(_field_names, parts)]


@cache
def evict(folder: Path) -> None:
    """Once in a process, delete the entries that were used longest ago, until MOST_BYTES are left."""
    with suppress(OSError):  # another process may be doing the same
        entries, total = {path: path.stat() for path in folder.glob("*.nbc")}, 0
        for path in sorted(entries, key=lambda path: -entries[path].st_mtime):
            if (total := total + entries[path].st_size) > MOST_BYTES:
                path.unlink()


class CheckedFiles:
    """One function's entries: a file for each signature, which starts with its checksum.

    It stands in for Numba's own store, which raises on a truncated file and runs the machine code in a garbled one.
    """

    def __init__(self, cache_path: str | Path, filename_base: str, source_stamp: Any) -> None:
        self.folder, self.name, self.stamp = Path(cache_path), filename_base, (numba.__version__, source_stamp)

    def _path(self, key: Any) -> Path:
        return self.folder / f"{self.name}.{hashlib.sha256(repr((self.stamp, key)).encode()).hexdigest()[:16]}.nbc"

    def load(self, key: Any) -> Any:
        try:
            content = self._path(key).read_bytes()
            if content[:32] != hashlib.sha256(content[32:]).digest():
                return None
            saved_key, code = pickle.loads(content[32:])
        except OSError, ImportError, AttributeError:  # the last two if it names a class that has since moved
            return None
        with suppress(OSError):
            os.utime(self._path(key))  # for `evict`
        return code if saved_key == key else None

    def save(self, key: Any, code: Any) -> None:
        content = serialize.dumps((key, code))
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
                (whole := Path(scratch, "entry")).write_bytes(hashlib.sha256(content).digest() + content)
                whole.replace(self._path(key))
        except OSError as error:
            report_unwritable(self.folder, error)

    def flush(self) -> None:
        for path in self.folder.glob(f"{self.name}.*.nbc"):
            path.unlink(missing_ok=True)


def report_unwritable(folder: Path, error: OSError) -> None:
    if folder not in _unwritable:
        _unwritable.add(folder)
        message = "Cannot keep compiled code in %s (%s), so it will be compiled again next time."
        logging.getLogger("bayes_gallery").warning(message, folder, error.strerror)


class _Locator(caching.InTreeCacheLocator):
    def get_cache_path(self) -> str:
        return str(FOLDER)

    def ensure_cache_path(self) -> None:
        """Left to `CheckedFiles.save`, so that a folder that can only be read is still used."""

    def get_disambiguator(self) -> str:
        return f"{Path(self._py_file).parent.name}-{self._lineno}"  # Numba's name for an entry omits the subpackage


class _InOurFolder(caching.CompileResultCacheImpl):
    _locator_classes: Any = (_Locator,)


class KernelCache(caching.FunctionCache):
    """Numba misses edits to a helper in another file, so an entry is keyed by all that its module imports."""

    _impl_class: Any = _InOurFolder

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp(), module_digest(function.__module__)
        self._cache_file: Any = CheckedFiles(FOLDER, self._impl.filename_base, stamp)

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        return super()._index_key(sig, codegen), [_field_names(kind) for kind in sig]

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        return None if is_edited() else super().load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        if not is_edited():
            super().save_overload(sig, data)
            evict(FOLDER)


@contextmanager
def checked_files() -> Iterator[None]:
    """Any function that another library hands to Numba meanwhile gets the same store, in that library's folder."""
    module: Any = caching
    theirs, module.IndexDataCacheFile = module.IndexDataCacheFile, CheckedFiles
    try:
        yield
    finally:
        module.IndexDataCacheFile = theirs
