"""What every method is given, and what it gives back. A method is a function (problem, sampling) -> Estimate."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Unpack

import numpy as np
from numpy.random import Generator

from bayes_gallery.data.problem import Values
from bayes_gallery.inference.details import Details


@dataclass(frozen=True)
class Estimate:
    values: Values
    """The model's variables, shaped (chain, draw, ...). An optimum is one chain of one draw."""
    stats: Values = field(default_factory=dict)
    """The sampler's own record of each draw, such as `diverging` or `log_weight`, shaped (chain, draw)."""
    details: Details = field(default_factory=Details)
    remark: str = ""
    locked: tuple[str, ...] = ()
    """The entries that the method found it cannot move. With any, the draws are not to be trusted."""

    @classmethod
    def point(cls, values: dict[str, Any], **details: Unpack[Details]) -> Estimate:
        return cls({name: np.asarray(value)[None, None] for name, value in values.items()}, details=details)


@dataclass(frozen=True)
class Sampling:
    """How long to run and with what randomness. The runner supplies threads and progress through the two hooks."""

    rngs: Sequence[Generator]
    """One for each chain."""
    rng: Generator
    """For work that the chains share."""
    draws: int = 1_000
    tune: int | None = None
    thin: int | None = None
    """Steps per kept draw. Like `tune`, None leaves it to the method."""
    target_acceptance: float = 0.8
    threads: int = 1
    map: Callable[..., Any] = map
    report: Callable[[float], None] = lambda share: None
    """Told the share of the current stage that is done. It raises if the run has been interrupted."""

    @classmethod
    def seeded(cls, seed: Any, chains: int = 4, **settings: Any) -> Sampling:
        shared, *rngs = Generator(np.random.SFC64(seed)).spawn(chains + 1)
        return cls(rngs, shared, **settings)

    def tune_or(self, default: int) -> int:
        return default if self.tune is None else self.tune

    def each_chain(self, chain: Callable[..., Values], *others: Iterable[Any]) -> Values:
        """Run `chain` on each generator, and the next of any `others`. Stack what it returns along a new first axis."""
        chains = list(self.map(chain, self.rngs, *others))
        return {name: np.stack([values.pop(name) for values in chains]) for name in list(chains[0])}

    def batches(self, total: int) -> Iterator[slice]:
        """Cut `total` steps into calls of a tenth of a second or so, since Ctrl-C cannot reach compiled code.

        The cuts depend on the clock, so a kernel must draw the same numbers wherever they fall.
        """
        start, size = 0, 1
        while start < total:
            began = time.perf_counter()
            yield slice(start, min(start + size, total))
            start += size
            self.report(min(start / total, 1.0))
            size = max(1, min(32 * size, int(0.1 * size / (time.perf_counter() - began + 1e-9))))
