"""The options that every topic shares."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import cache
from typing import Any

import scipy.linalg  # noqa: F401  (so that its BLAS, which Numba calls too, is loaded before it is limited)
from loky import cpu_count
from threadpoolctl import OpenBLASController, ThreadpoolController

from bayes_gallery.data.errors import positive_number, whole_number
from bayes_gallery.engine.calls import shared

LIMITS = {
    "seed": (0, 2**128),
    "chains": (1, 1_000),
    "draws": (1, 10**8),
    "tune": (0, 10**8),
    "thin": (1, 10**6),
    "threads": (1, 4_096),
}


@dataclass(frozen=True)
class Settings:
    """None leaves the choice to the topic. A number of draws that the user gives is never exceeded."""

    seed: int = 0
    chains: int | None = None
    draws: int | None = None
    tune: int | None = None
    thin: int | None = None
    threads: int | None = None
    tolerance: float | None = None

    @classmethod
    def split(cls, keywords: dict[str, Any]) -> tuple[Settings, dict[str, Any]]:
        """Check the shared keywords, and return them apart from the topic's own. None means not given."""
        given = {name: value for name, value in keywords.items() if value is not None}
        common = {field.name: given.pop(field.name) for field in fields(cls) if field.name in given}
        checked: dict[str, Any] = {
            name: whole_number(name, value, *LIMITS[name]) if name in LIMITS else positive_number(name, value)
            for name, value in common.items()
        }
        return cls(**checked), given

    @property
    def cores(self) -> int:
        return self.threads or cpu_count()

    def entropy(self, *keys: object) -> list[int]:
        """A seed for one use. Keyed by name, so that adding a method changes no other method's draws."""
        return [self.seed, *(zlib.crc32(str(key).encode()) for key in keys)]


@cache
def _blas_libraries(per_thread: bool) -> list[Any]:
    """MKL and OpenMP keep a limit for each thread. The others keep one for the process."""
    found: list[Any] = ThreadpoolController().select(user_api="blas").lib_controllers
    local = [each for each in found if each.internal_api == "mkl" or getattr(each, "threading_layer", "") == "openmp"]
    return local if per_thread else [each for each in found if each not in local]


def _set_threads(libraries: list[Any], counts: list[int]) -> None:
    for library, count in zip(libraries, counts, strict=True):
        library.set_num_threads(count)
    OpenBLASController.clear_controlling_thread()  # or threadpoolctl would ignore any other thread that undoes this


@contextmanager
def _one_thread(per_thread: bool) -> Iterator[None]:
    libraries = _blas_libraries(per_thread)
    counts = [library.num_threads for library in libraries]
    _set_threads(libraries, [1] * len(libraries))
    try:
        yield
    finally:
        _set_threads(libraries, counts)


_one_for_the_process = shared(lambda: _one_thread(per_thread=False))


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Chains are the unit of parallelism. A threaded BLAS would also round differently for each thread count."""
    with _one_for_the_process(), _one_thread(per_thread=True):
        yield
