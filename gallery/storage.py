"""Write files so that nothing is lost: whole or not at all, and never over something that is not ours."""

import json
import os
import signal
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.files import read_netcdf
from bayes_gallery.data.problem import Values

if TYPE_CHECKING:
    import xarray as xr

GENERATOR = "bayes-gallery"
FORMAT = 1
"""Of saved fits and result.json. Raise it only with a migration in `read_fit`; tests/saved/ holds each version."""
PAGE_MARK = f'<meta name="generator" content="{GENERATOR}">'
PREDICTION_MARK = "not_scored"


def is_ours(path: Path) -> bool:
    """True for a file that we wrote, of the kind that its name says, by the mark that each kind carries."""
    if not path.is_file():
        return False
    try:
        if path.suffix == ".json":
            return bool(json.loads(path.read_bytes()).get("generator") == GENERATOR)
        if path.suffix in (".html", ".csv"):
            with path.open("rb") as file:
                head = file.read(4_096) if path.suffix == ".html" else file.readline(2**20).rstrip()
            return PAGE_MARK.encode() in head or head.endswith(f",{PREDICTION_MARK}".encode())
        import h5netcdf

        with h5netcdf.File(path, "r") as fit:
            return bool(fit.attrs.get("generator") == GENERATOR)
    except (OSError, ValueError, AttributeError):
        return False


def check_writable(*paths: Path, suffix: str | None = None) -> None:
    """Called before the work as well as before the writing, so that a refusal costs no time."""
    for path in paths:
        if (path.exists() or path.is_symlink()) and not is_ours(path):
            raise InputError(f"{path} exists and was not written by {GENERATOR}; move it, or choose another place")
        if suffix and path.suffix != suffix:
            raise InputError(f"the name of this kind of file must end in {suffix}, and {path} does not")
        nearest = next(folder for folder in path.absolute().parents if folder.exists())
        if not nearest.is_dir():
            raise InputError(f"cannot write {path}: {nearest} is a file, not a folder")
        if not os.access(nearest, os.W_OK):
            raise InputError(f"cannot write {path}: no permission to write in {nearest}")


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold Ctrl-C back for the moment that it takes to rename a few files."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    held: list[int] = []
    previous = signal.signal(signal.SIGINT, lambda number, frame: held.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
        if held:
            signal.raise_signal(signal.SIGINT)


def write(folder: Path, files: Mapping[str, bytes], remove: tuple[Path, ...] = ()) -> None:
    """Write the files beside their places, and then rename them all in."""
    check_writable(*(folder / name for name in files))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".writing-") as scratch:
            for name, content in files.items():
                Path(scratch, name).write_bytes(content)
            with _uninterrupted():
                for name in files:
                    Path(scratch, name).replace(folder / name)
                for path in remove:
                    path.unlink()
    except OSError as error:
        raise InputError(f"cannot write in {folder}: {error.strerror}") from None


def as_netcdf(fit: "xr.DataTree") -> bytes:
    return bytes(fit.to_netcdf(engine="h5netcdf"))


def save(fit: "xr.DataTree", path: str | Path) -> None:
    """Save a fit as netCDF, with all that `predict` needs."""
    check_writable(Path(path), suffix=".nc")
    write(Path(path).parent, {Path(path).name: as_netcdf(fit)})


def values_of(posterior: "xr.Dataset") -> Values:
    return {str(name): array.values for name, array in posterior.items()}


def read_fit(source: "xr.DataTree | str | Path") -> "xr.DataTree":
    """A fit of ours, from memory or from a file."""
    fit = read_netcdf(Path(source)) if isinstance(source, str | Path) else source
    attributes = getattr(fit, "attrs", {})
    if attributes.get("generator") != GENERATOR or not {"topic", "recipe", "format"} <= set(attributes):
        raise InputError(f"{source if fit is not source else 'this'} is not a fit made by {GENERATOR}")
    if attributes["format"] > FORMAT:
        raise InputError(f"this fit has format {attributes['format']}, from a later release; upgrade {GENERATOR}")
    return fit
