"""What a user's function is given, and how it is kept within its budget."""

import ctypes
import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import numpy as np
from numpy.random import Generator

from bayes_gallery.data.errors import InputError
from bayes_gallery.engine.mistakes import as_bad_input
from bayes_gallery.inference.targets.exact import ExactTarget
from bayes_gallery.inference.turns import out_of_turn


class TargetView:
    """A target without its exact draws. It takes one position or rows of them, and counts each position as a call."""

    def __init__(self, target: ExactTarget, budget: Budget | None = None) -> None:
        self.name, self.dimension, self._target = target.name, target.dimension, target
        self.density_calls = self.gradient_calls = 0
        self._budget = budget or Budget(math.inf)

    def start(self, rng: Generator) -> np.ndarray:
        return self._target.start(rng)

    def log_density(self, position: Any) -> Any:
        if self._budget.left < 0:  # in any thread that the function has started
            raise _Stop
        if (x := np.asarray(position, dtype=float)).ndim > 1:
            self.density_calls += len(rows := x.reshape(-1, x.shape[-1]))
            return self._target.log_densities(rows).reshape(x.shape[:-1])
        self.density_calls += 1
        return self._target.log_density(x)

    def gradient(self, position: Any) -> np.ndarray:
        if (x := np.asarray(position, dtype=float)).ndim > 1:
            return np.array([self.gradient(row) for row in x])
        if self._target.gradient is None:
            raise InputError(f"the target {self.name!r} was given no gradient")
        self.gradient_calls += 1
        return np.asarray(self._target.gradient(x))


class OverrunError(InputError):
    pass


class _Stop(BaseException):
    """Raised in a function that has run out of time. It is no Exception, which the function might catch."""


class Budget:
    """The seconds that a user's function may spend on one target. Our own work is not counted."""

    def __init__(self, seconds: float) -> None:
        self.whole = self.left = seconds

    def spend[T](self, work: Callable[[], T], function: Any) -> T:
        """In a thread of its own, so that it can be left behind whatever it is waiting for."""
        outcome, began = Future[T](), time.perf_counter()

        def run() -> None:
            try:
                with as_bad_input(function), np.errstate(all="ignore"):
                    outcome.set_result(work())
            except BaseException as error:
                outcome.set_exception(error)

        (thread := threading.Thread(target=run, daemon=True)).start()
        try:
            with out_of_turn():
                return outcome.result(max(self.left, 0))
        except TimeoutError:
            raise OverrunError(f"It did not finish in its {self.whole:g} s") from None
        finally:
            self.left -= time.perf_counter() - began
            if not outcome.done():
                ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident or 0), ctypes.py_object(_Stop))
