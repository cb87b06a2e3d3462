"""Threads that call us take turns, except while they sample or wait.

pandas, Numba, PyTensor and Matplotlib all change a process-wide setting for a moment, and then put back what they
found. If two threads overlap, one puts back the other's temporary value, which then stays.
"""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext


class _Thread(threading.local):
    takes_turns = False
    has_turn = False


_lock, _thread = threading.Lock(), _Thread()


def take_turns() -> None:
    """Say that this thread works while its caller is out of turn, and so needs a turn of its own to compile."""
    _thread.takes_turns = True


def _take() -> None:
    _lock.acquire()
    _thread.has_turn = _thread.takes_turns = True


def _give_up() -> None:
    if _thread.has_turn:
        _thread.has_turn = False
        _lock.release()


@contextmanager
def turn() -> Iterator[None]:
    """It may be nested. Inside it, wait for another thread's turn only under `out_of_turn`."""
    if _thread.has_turn:
        yield
        return
    try:
        _take()
        yield
    finally:
        _give_up()


@contextmanager
def out_of_turn() -> Iterator[None]:
    """Let other threads have their turns meanwhile. Ctrl-C leaves at once, and does not wait to get the turn back."""
    wanted = _thread.has_turn
    _give_up()
    try:
        yield
    except KeyboardInterrupt:
        wanted = False
        raise
    finally:
        if wanted:
            _take()


def turn_to_compile() -> AbstractContextManager[None]:
    """Any other thread goes ahead, because it may have been started by one that has the turn and waits for it."""
    return turn() if _thread.takes_turns else nullcontext()
