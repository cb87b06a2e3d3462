"""Compiled code on the disk. An entry that is damaged, or that cannot be written, costs a compilation and no more."""

import hashlib
import logging
import pickle
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core import caching, serialize

SOURCES = {".py", ".html", ".css", ".csv", ".xz"}
_unwritable: set[Path] = set()


def source_digest(folder: Path) -> str:
    """Identifies the code, templates and bundled data in a folder, wherever it is installed."""
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("*"), key=Path.as_posix):
        if path.suffix in SOURCES and path.is_file():
            digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:16]


_ROOT = Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir("bayes-gallery"))  # type: ignore[attr-defined]
FOLDER = _ROOT / source_digest(Path(__file__).parent)
"""Numba misses edits to a helper in another file, so the folder is named by all of inference/."""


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
        except (OSError, ImportError, AttributeError):  # the last two if it names a class that has since moved
            return None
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
    _impl_class: Any = _InOurFolder

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._cache_file: Any = CheckedFiles(FOLDER, self._impl.filename_base, self._impl.locator.get_source_stamp())


@contextmanager
def checked_files() -> Iterator[None]:
    """Any function that another library hands to Numba meanwhile gets the same store, in that library's folder."""
    module: Any = caching
    theirs, module.IndexDataCacheFile = module.IndexDataCacheFile, CheckedFiles
    try:
        yield
    finally:
        module.IndexDataCacheFile = theirs
