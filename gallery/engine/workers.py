"""Share out independent tasks, over this machine's cores or a Dask cluster.

A task carries its own seed, so its result does not depend on where, in what order, or how many times it runs. That is
what lets the tasks of a worker that dies simply be run again.
"""

import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, wait
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from bayes_gallery.data.errors import InputError
from bayes_gallery.engine.calls import public
from bayes_gallery.engine.progress import log, log_to_standard_error
from bayes_gallery.inference.cache import source_digest
from bayes_gallery.inference.turns import out_of_turn

CONNECT_SECONDS = 5
WORKER_SECONDS = 60  # the longest wait for a cluster to have a worker, and for its scheduler to answer
POLL_SECONDS = 0.2
MOST_POOLS = 3
IDENTITY = source_digest(Path(__file__).parents[1])
"""Of the code that this process runs. The version would not do, because it stays the same between releases."""

_ONE_AT_A_TIME = threading.Lock()  # a Dask worker has threads, and our clocks are per process


def completed(
    function: Callable[[Any], Any], tasks: Sequence[Any], scheduler: str | None = None, processes: int = 1
) -> Iterator[tuple[int, Any]]:
    """Yield each task's position and result, as each finishes."""
    if scheduler is not None:
        return _on_cluster(function, tasks, scheduler)
    if min(processes, len(tasks)) <= 1:
        return enumerate(map(function, tasks))
    return _on_processes(function, tasks, processes)


def _on_processes(function: Callable[[Any], Any], tasks: Sequence[Any], processes: int) -> Iterator[tuple[int, Any]]:
    """The usual cause of a death is want of memory, so each new pool is half the size of the last."""
    import loky  # unlike multiprocessing, it does not run the user's main script again in each worker

    left = dict(enumerate(tasks))
    for deaths in range(MOST_POOLS):
        if deaths:
            log.info("  a worker process died; running its tasks again")
        size = max(1, min(processes, len(left)) // 2**deaths)
        pool = loky.ProcessPoolExecutor(size, initializer=_start_worker, initargs=(log.getEffectiveLevel(),))
        try:
            with suppress(BrokenExecutor):
                futures = {pool.submit(function, task): position for position, task in left.items()}
                while futures:
                    with out_of_turn():
                        done = wait(futures, return_when=FIRST_COMPLETED).done.pop()
                    yield futures[done], done.result()
                    del left[futures.pop(done)]
                return
        finally:
            pool.shutdown(kill_workers=True)
    raise InputError(f"worker processes died {MOST_POOLS} times, perhaps short of memory; set threads to 1 to use none")


def _start_worker(level: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears Ctrl-C, and ends its workers
    log_to_standard_error(level)


def call(work: bytes) -> bytes:
    """Run one task on a Dask worker."""
    import cloudpickle
    import dask

    # xarray would otherwise ask the scheduler for a lock on each file that it writes, and fail for one in memory.
    with _ONE_AT_A_TIME, dask.config.set(scheduler="synchronous"):
        function, task = public(cloudpickle.loads)(work)
        return bytes(cloudpickle.dumps(public(function)(task)))


def _checked_call(identity: str) -> Callable[[bytes], bytes | str]:
    """A nested function travels whole, so it runs even where our package is missing. It answers with any fault."""

    def checked_call(work: bytes) -> bytes | str:
        try:
            from bayes_gallery.engine import workers

            if getattr(workers, "IDENTITY", None) != identity:
                return "runs other code of bayes-gallery than this; install the same release on each, and restart them"
            return workers.call(work)
        except ImportError as error:
            return f"lacks {error.name or error}; install the same packages on each"

    return checked_call


def _on_cluster(function: Callable[[Any], Any], tasks: Sequence[Any], address: str) -> Iterator[tuple[int, Any]]:
    try:
        import cloudpickle
        import distributed
    except ImportError:
        raise InputError("a scheduler needs Dask: install bayes-gallery with its 'cluster' extra") from None
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except OSError, ValueError, TypeError, RuntimeError:
        raise InputError(
            f"cannot reach a Dask scheduler at {address}; check the address, and that it is running"
        ) from None
    with client:
        try:
            futures = client.map(
                _checked_call(IDENTITY), [cloudpickle.dumps((function, task)) for task in tasks], pure=False
            )
            for position, answer in _answers(client, dict(enumerate(futures)), address):
                if isinstance(answer, str):
                    raise InputError(f"a worker of {address} {answer}")
                yield position, cloudpickle.loads(answer)
        except distributed.KilledWorker:
            raise InputError(f"one task killed several workers of {address}; they may be short of memory") from None
        except TimeoutError, distributed.CancelledError, distributed.comm.CommClosedError:
            raise InputError(f"lost the Dask scheduler at {address} before the work was done") from None


def _answers(client: Any, futures: dict[int, Any], address: str) -> Iterator[tuple[int, Any]]:
    """Each result as it comes. Dask's own ways to wait have no end if the last worker dies or the scheduler hangs."""
    last_seen, fetch = time.monotonic(), partial(client.gather, asynchronous=True)
    while futures:
        with out_of_turn():
            time.sleep(POLL_SECONDS)
        for position in [position for position, future in futures.items() if future.done()]:
            with suppress(TimeoutError):  # its worker has just died, and it must be computed again
                answer = client.sync(fetch, futures[position], callback_timeout=WORKER_SECONDS)
                del futures[position]
                yield position, answer
        if not futures or _has_worker(client):
            last_seen = time.monotonic()
        elif time.monotonic() - last_seen > WORKER_SECONDS:
            raise InputError(f"the Dask scheduler at {address} has had no workers that can run for {WORKER_SECONDS} s")


def _has_worker(client: Any) -> bool:
    """One that has paused for want of memory counts only while it finishes a task."""
    if client.status != "running":
        raise TimeoutError
    workers = client.sync(client.scheduler.identity, n_workers=-1, callback_timeout=WORKER_SECONDS)["workers"].values()
    return any(each["status"] == "running" or each["metrics"]["task_counts"].get("executing") for each in workers)
