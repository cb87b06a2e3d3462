"""The project's one Numba decorator. Set NUMBA_DISABLE_JIT=1 to step through any kernel as plain Python."""

from collections.abc import Callable
from typing import Any, cast
from weakref import WeakSet

import numba
from numba.core.types import CompileResultWAP

from bayes_gallery.inference.cache import KernelCache, stop_using
from bayes_gallery.inference.turns import turn_to_compile

_kernels: WeakSet[Any] = WeakSet()


def _compile[F: Callable[..., Any]](function: F, flags: set[str], allocates: bool = True) -> F:
    options: dict[str, Any] = {"_nrt": allocates, "forceinline": not allocates}
    dispatcher: Any = numba.njit(function, nogil=True, error_model="numpy", fastmath=flags, **options)
    if dispatcher is function:  # NUMBA_DISABLE_JIT=1
        return function
    if function.__module__.startswith(__package__ or ""):
        dispatcher._cache = KernelCache(function)
    compile_for = dispatcher._compile_for_args  # what a call from Python does when its types are new

    def in_turn(*arguments: Any, **keywords: Any) -> Any:
        with turn_to_compile():
            return compile_for(*arguments, **keywords)

    dispatcher._compile_for_args = in_turn
    _kernels.add(dispatcher)
    return cast(F, dispatcher)


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile on first use, keep the result on disk, and release the GIL. NaN and infinity keep their meaning."""
    return _compile(function, {"contract"})


def vector_kernel[F: Callable[..., Any]](function: F) -> F:
    """A kernel whose sums may be reordered, which lets the compiler add several rows in one instruction."""
    return _compile(function, {"contract", "reassoc", "nsz"})


def in_place_kernel[F: Callable[..., Any]](function: F) -> F:
    """A vector kernel that makes no arrays, calls nothing that returns one, and returns none itself.

    Numba then need not count references, which for short vectors costs more than the arithmetic. So rows and named
    fields are free, and it is compiled into its callers.
    """
    return _compile(function, {"contract", "reassoc", "nsz"}, allocates=False)


def scalar_kernel[F: Callable[..., Any]](function: F) -> F:
    """A function of numbers, compiled into its callers so that their loops vectorise. Its sums keep their order."""
    return _compile(function, {"contract"}, allocates=False)


def forget_compiled_code() -> None:
    """After a function's code has been replaced in memory. Any kernel may have the old code compiled into it."""
    stop_using()
    for dispatcher in _kernels:
        dispatcher._make_finalizer()()
        dispatcher._reset_overloads()
        dispatcher._compiler._failed_cache.clear()


def as_argument(function: Any, *examples: Any) -> Any:
    """A kernel, compiled for arguments like `examples`, in a form that another kernel can take as an argument.

    Passed directly, a kernel is typed by its identity, which differs in each process and so misses the disk cache.
    In this form it is typed by its signature: the cache hits, and densities of one signature share one sampler.
    """
    if not hasattr(function, "overloads"):  # NUMBA_DISABLE_JIT=1
        return function
    signature = tuple(numba.typeof(example) for example in examples)
    if signature not in function.overloads:
        with turn_to_compile():
            function.compile(signature)
    return CompileResultWAP(function.overloads[signature])


def for_types_of(function: Any, *examples: Any) -> Any:
    """A kernel that takes only arguments like `examples`. Numba then need not find their types at each call."""
    if not hasattr(function, "overloads"):  # NUMBA_DISABLE_JIT=1
        return function
    with turn_to_compile():
        return function.compile(tuple(numba.typeof(example) for example in examples))
