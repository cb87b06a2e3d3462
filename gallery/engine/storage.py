"""Write files so that nothing is lost: whole or not at all, and over nothing but the same analysis.

An analysis is a model with its data and prior. Its seed, run length and method are no part of it. Each file that
we write carries its analysis's fingerprint, or stands beside a result.json that does.
"""

import hashlib
import json
import os
import re
import signal
import tempfile
import threading
import zlib
from collections.abc import Iterator, Mapping, Set
from contextlib import contextmanager, suppress
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import sparse

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.problem import Problem
from bayes_gallery.data.readers.netcdf import read_netcdf
from bayes_gallery.data.wording import listing

if TYPE_CHECKING:
    import xarray as xr

GENERATOR = "bayes-gallery"
RESULT_FORMAT = 1
PAGE_MARK = f'<meta name="generator" content="{GENERATOR}">'
GALLERY, INDEX = "gallery", "index"
"""In place of a fingerprint: for a topic on its own data, whatever the release, and for the index of a folder."""
GROUPS = ("", "posterior", "sample_stats", "observed_data", "ranking")


def _outline(thing: Any) -> Any:
    if isinstance(thing, Problem):  # its terms say what the formula means, however that was typed
        recipe = {name: part for name, part in thing.recipe.items() if name not in ("formula", "dot")}
        return [_outline(recipe if f.name == "recipe" else getattr(thing, f.name)) for f in fields(thing) if f.compare]
    if isinstance(thing, pd.DataFrame | pd.Series | pd.Index):
        thing = pd.util.hash_pandas_object(thing).to_numpy()
    if isinstance(thing, np.ndarray) and thing.dtype.kind in "biuf":
        return thing.shape, zlib.crc32(thing.ravel("K").data)
    if sparse.issparse(thing):
        return _outline([(rows := thing.tocsr()).data, rows.indices, rows.indptr])
    if is_dataclass(thing) and not isinstance(thing, type):
        return [_outline(getattr(thing, field.name)) for field in fields(thing) if field.compare]
    if isinstance(thing, Mapping):
        return _outline(list(thing.items()))
    return (
        list(map(_outline, thing))
        if isinstance(thing, list | tuple | np.ndarray)
        else getattr(thing, "__name__", thing)
    )


def fingerprint(*things: Any) -> str:
    return hashlib.sha256(repr(_outline(things)).encode(errors="replace")).hexdigest()[:16]


def analysis_in(record: Mapping[Any, Any]) -> str | None:
    """The fingerprint in a fit's attributes or in a result.json, if it is ours. Release 0.1 wrote none."""
    if str(record.get("generator")) != GENERATOR:
        return None
    if "analysis" in record:
        return str(record["analysis"])
    options = " --(seed|chains|draws|tune|thin|tolerance|method) \\S+"
    if re.fullmatch(f"bayes-gallery run [a-z-]+({options})*", str(record.get("command"))):
        return GALLERY
    return fingerprint(
        *(str(record.get(name)) for name in ("topic", "command", "reason", "recipe", "prior", "seconds"))
    )


def _parts(fit: xr.DataTree) -> set[str]:
    groups = {group.path.strip("/"): group for group in fit.subtree}
    variables = (f"{path}/{name}" for path, group in groups.items() for name in group.data_vars)
    return {*groups, *variables, *(f"attrs/{name}" for name in fit.attrs if name != "contents")}


def list_contents(fit: xr.DataTree) -> xr.DataTree:
    """Record in a new fit what we put there, so that what a user adds to it can be told apart."""
    fit.attrs.setdefault("contents", "\n".join(sorted(_parts(fit) - set(GROUPS))))
    return fit


def additions(fit: xr.DataTree) -> set[str]:
    """The groups, variables and attributes that a user has added. Release 0.1 listed none, so there only groups."""
    if "contents" not in fit.attrs:
        return {group.path.strip("/") for group in fit.subtree} - set(GROUPS)
    return _parts(fit) - {*GROUPS, *str(fit.attrs["contents"]).split("\n")}


def read_record(path: Path) -> dict[str, Any]:
    """The content of a result.json of ours, or {}."""
    try:
        record = json.loads(path.read_bytes()) if path.is_file() else {}
    except OSError, ValueError:
        return {}
    return record if isinstance(record, dict) and analysis_in(record) else {}


def analysis_at(path: Path, kept: Set[str] = frozenset()) -> str | None:
    """The fingerprint of a file that we wrote, or None. A CSV has no room for one, so there it is of the content.

    A fit that the user has added to is theirs, unless all the additions are among those to be `kept`.
    """
    try:
        if not path.is_file():
            return None
        if path.suffix == ".csv":
            return fingerprint(np.fromfile(path, np.uint8))
        if path.suffix == ".html":
            with path.open("rb") as file:
                is_ours = PAGE_MARK.encode() in file.read(4_096)
            return (analysis_at(path.with_name("result.json")) or INDEX) if is_ours else None
        if path.suffix == ".json":
            return analysis_in(read_record(path))
        return analysis_in(fit.attrs) if additions(fit := read_netcdf(path)) <= kept else None
    except OSError, InputError:
        return None


def _whose(path: Path, kept: Set[str]) -> str:
    with suppress(InputError):
        if path.suffix == ".nc" and analysis_in((fit := read_netcdf(path)).attrs):
            return f"holds {listing(sorted(additions(fit) - kept))}, which you added"
    return f"was not written by {GENERATOR}"


def check_place(path: Path, suffix: str | None = None) -> None:
    """That a file could be written here. Called before the work, so that a refusal costs no time."""
    if suffix and path.suffix != suffix:
        raise InputError(f"the name of this kind of file must end in {suffix}, and {path} does not")
    nearest = next(folder for folder in path.absolute().parents if os.path.exists(folder))  # noqa: PTH110  (never raises)
    if not nearest.is_dir():
        raise InputError(f"cannot write {path}: {nearest} is a file, not a folder")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"cannot write {path}: no permission to write in {nearest}")


def check_writable(path: Path, analysis: str | None, suffix: str | None = None, kept: Set[str] = frozenset()) -> None:
    """That too, and that nothing is here but an earlier run of the same analysis."""
    check_place(path, suffix)
    if os.path.lexists(path) and ((found := analysis_at(path, kept)) is None or found != analysis):
        what = _whose(path, kept) if found is None else "holds another analysis"
        what = "does not hold these same predictions" if path.suffix == ".csv" else what
        raise InputError(f"{path} exists and {what}; move or delete it, or choose another place")


def check_report(folder: Path, analysis: str) -> None:
    """For a page that stands alone, with its result.json."""
    for name in ("index.html", "result.json"):
        check_writable(folder / name, analysis)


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
    """Write the files beside their places, and then rename them all in. The caller has checked those places."""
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
