"""Pairs of simulated runs whose difference is known, for the study of the verdict's error rates and for the tests."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy import signal, stats
from scipy.special import expit, ndtr, softmax

EFFECTIVE = 10_000

type Pair = tuple[np.ndarray | dict[str, np.ndarray], np.ndarray]


def run(rng: Generator, size: int, memory: float = 0.0, chains: int = 4, effective: float = EFFECTIVE) -> np.ndarray:
    """Standard normal AR(1) chains, long enough for that bulk ESS. Negative memory makes them antithetic."""
    draws = round(effective * (1 + memory) / (1 - memory) / chains)
    noise = rng.standard_normal((chains, draws, size))
    noise[:, 1:] *= np.sqrt(1 - memory**2)
    return signal.lfilter([1.0], [1.0, -memory], noise, axis=1)


def correlated(x: np.ndarray, correlation: float) -> np.ndarray:
    """Give neighbouring parameters that correlation."""
    lags = np.abs(np.subtract.outer(*[np.arange(x.shape[-1])] * 2))
    return x @ np.linalg.cholesky(correlation**lags).T


def both(transform: Callable[[np.ndarray], np.ndarray], memory: float = 0.0) -> Callable[[Generator, int], Pair]:
    return lambda rng, size: (transform(run(rng, size, memory)), transform(run(rng, size, memory)))


def first_altered(
    change: Callable[[np.ndarray], np.ndarray], start: Callable[[np.ndarray], np.ndarray] = np.copy, memory: float = 0.0
) -> Callable[[Generator, int], Pair]:
    """Only the first parameter of the first side is wrong, which is the hardest case to find."""

    def make(rng: Generator, size: int) -> Pair:
        a, b = start(run(rng, size, memory)), start(run(rng, size, memory))
        a[..., 0] = change(a[..., 0])
        return a, b

    return make


def reshaped(distribution: stats.rv_continuous) -> Callable[[np.ndarray], np.ndarray]:
    """Another shape, with mean 0 and sd 1."""
    grid = np.linspace(-6, 6, 2_001)
    values = (distribution.ppf(ndtr(grid)) - distribution.mean()) / distribution.std()
    return lambda x: np.interp(x, grid, values)


def correlation_off(true: float) -> Callable[[Generator, int], Pair]:
    def make(rng: Generator, size: int) -> Pair:
        a, b = run(rng, max(size, 2)), run(rng, max(size, 2))
        a[..., :2], b[..., :2] = correlated(a[..., :2], true + 0.1), correlated(b[..., :2], true)
        return a, b

    return make


def in_odd_units(x: np.ndarray) -> np.ndarray:
    return (x + 1e6) * 10.0 ** np.resize([-30, 0, 30], x.shape[-1])


def of_different_shapes(rng: Generator, size: int) -> Pair:
    return run(rng, size, chains=2), run(rng, size, 0.5, chains=16, effective=2 * EFFECTIVE)


def antithetic(rng: Generator, size: int) -> Pair:
    """Their bulk ESS is three times their length, so it is the tail ESS that is set near 10,000."""
    return run(rng, size, -0.5, effective=3.3 * EFFECTIVE), run(rng, size, -0.5, effective=3.3 * EFFECTIVE)


def named(side: np.ndarray | dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return side if isinstance(side, dict) else {"x": side}


def stored(store: Callable[[np.ndarray], np.ndarray], start: Callable[[np.ndarray], np.ndarray]) -> Callable[..., Pair]:
    return lambda rng, size: (store(start(run(rng, size))), start(run(rng, size)))


def with_constants(x: np.ndarray) -> np.ndarray:
    """A pinned entry, and one that is 1 but for rounding."""
    return np.dstack([x, np.zeros(x.shape[:2]), np.sin(x[..., 0]) ** 2 + np.cos(x[..., 0]) ** 2])


def weighted(sd: float, draws: int, shift: float = 0.0, resample: bool = False) -> Callable[[Generator, int], Pair]:
    """Importance sampling, from a proposal with that sd in each of the first three parameters."""

    def make(rng: Generator, size: int) -> Pair:
        x = run(rng, size, effective=draws)
        x[..., :3] *= sd
        log_weight = 0.5 * (1 / sd**2 - 1) * (x[..., :3] ** 2).sum(axis=2) + shift * x[..., 0]
        if not resample:
            return {"x": x, "log_weight": log_weight}, run(rng, size)
        chosen = [rng.choice(len(chances), len(chances), p=chances) for chances in softmax(log_weight, axis=1)]
        return np.take_along_axis(x, np.array(chosen)[..., None], axis=1), run(rng, size)

    return make


def jittered(rng: Generator, size: int) -> Pair:
    """Particles that were resampled and then moved a little, so that no row repeats."""
    parents = run(rng, size, effective=EFFECTIVE / 4)
    children = np.take_along_axis(parents, rng.integers(parents.shape[1], size=(4, EFFECTIVE // 4, 1)), axis=1)
    return 0.95 * children + np.sqrt(1 - 0.95**2) * run(rng, size), run(rng, size)


def drifting(share: float, memory: float) -> Callable[[Generator, int], Pair]:
    """That share of the variance moves slowly, on both sides."""

    def side(rng: Generator, size: int) -> np.ndarray:
        slow = run(rng, size, memory, effective=2 * EFFECTIVE * (1 - memory) / (1 + memory))
        return np.sqrt(1 - share) * run(rng, size, effective=2 * EFFECTIVE) + np.sqrt(share) * slow

    return lambda rng, size: (side(rng, size), side(rng, size))


def come_loose(link: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> Callable[[Generator, int], Pair]:
    """The second parameter depends on the first by `link`. On one side the first is another draw of its margin."""

    def make(rng: Generator, size: int) -> Pair:
        a, b = run(rng, size), run(rng, size)
        a[..., 1], b[..., 1] = link(run(rng, 1)[..., 0], a[..., 1]), link(b[..., 0], b[..., 1])
        return a, b

    return make


def ridge(
    shift: float = 0.0, stretch: float = 1.0, margin: Callable[[np.ndarray], np.ndarray] = np.copy
) -> Callable[[Generator, int], Pair]:
    """The last parameter is nearly the scaled sum of the rest. One side is off across that ridge."""

    def make(rng: Generator, size: int) -> Pair:
        a, b = run(rng, size), run(rng, size)
        a[..., -1] = shift + stretch * a[..., -1]
        for x in (a, b):
            x[..., :-1] = margin(x[..., :-1])
            x[..., -1] = x[..., :-1].sum(axis=2) / np.sqrt(size - 1) + 0.005 * x[..., -1]
        return a, b

    return make


def with_a_small_mode(share: float, at: float, other: float) -> Callable[[Generator, int], Pair]:
    def make(rng: Generator, size: int) -> Pair:
        a, b = run(rng, size), run(rng, size)
        for x, place in ((a, at), (b, other)):
            x[..., 0] += place * (rng.random(x.shape[:2]) < share)
        return a, b

    return make


def sharing_a_scale(rng: Generator, size: int) -> Pair:
    """A multivariate t against independent ts. The more dimensions, the lighter the tails that it takes."""
    degrees = 5 + size
    a, b = (np.sqrt(rng.chisquare(degrees, (4, EFFECTIVE // 4, scales)) / degrees) for scales in (1, size))
    return run(rng, size) / a, run(rng, size) / b


def summing_to_zero(rng: Generator, size: int) -> Pair:
    a = run(rng, size)
    return (a - a.mean(axis=2, keepdims=True)) / np.sqrt(1 - 1 / size), run(rng, size)


def unequal_constants(rng: Generator, size: int) -> Pair:
    a, b = run(rng, size), run(rng, size)
    a[..., 0], b[..., 0] = 1.0, 0.0
    return a, b


def beside_a_sticky_quantity(rng: Generator, size: int) -> Pair:
    a, b = run(rng, size), run(rng, size)
    a[..., 0] += 0.5
    a[..., -1] = np.sort(a[..., -1])
    return a, b


CORRECT: dict[str, Callable[[Generator, int], Pair]] = {
    "independent draws": both(np.copy),
    "correlated parameters (0.95)": both(lambda x: correlated(x, 0.95)),
    "sticky chains (lag-1 correlation 0.8)": both(np.copy, 0.8),
    "antithetic chains (−0.5)": antithetic,
    "antithetic (−0.3), bulk ESS 10,000 but tail ESS less": both(np.copy, -0.3),
    "Cauchy tails": both(lambda x: np.tan(np.pi * (ndtr(correlated(x, 0.5)) - 0.5))),
    "counts": both(lambda x: np.floor(np.exp(correlated(x, 0.5))).astype(int)),
    "booleans, from 50% down to 1% true": both(lambda x: x > np.resize([2.33, 0.0, 1.0], x.shape[-1])),
    "units from 1e-30 to 1e30": both(in_odd_units),
    "2 long chains against 16 sticky ones": of_different_shapes,
    "a ridge 200 times as long as it is wide": ridge(),
    "a mode with 1% of the mass": with_a_small_mode(0.01, 20, 20),
    "a funnel": both(lambda x: np.dstack([x[..., :1], np.exp(x[..., :1]) * x[..., 1:]])),
    "constants among the parameters": both(with_constants),
    "probabilities near 1, one side in single precision": stored(np.float32, lambda x: expit(12 + 4 * x)),
    "one side printed to 2 decimals": stored(lambda x: x.round(2), lambda x: correlated(x, 0.95)),
    "one chain against four": stored(lambda x: x.reshape(1, -1, x.shape[2]), np.copy),
    "weighted draws": weighted(1.5, 3 * EFFECTIVE),
}
AWKWARD: dict[str, Callable[[Generator, int], Pair]] = {
    "resampled draws": weighted(2.0, 2 * EFFECTIVE, resample=True),
    "resampled, from a proposal that is too narrow": weighted(0.8, 2 * EFFECTIVE, resample=True),
    "resampled, then moved a little": jittered,
    "weights of infinite variance": weighted(0.6, 2 * EFFECTIVE),
    "1% of the variance drifts over 2,000 draws": drifting(0.01, 0.999),
    "0.2% drifts over 20,000 draws": drifting(0.002, 0.9999),
    "2% drifts over 200 draws": drifting(0.02, 0.99),
}
FAULTY: dict[str, Callable[[Generator, int], Pair]] = {
    "mean off by 0.1 sd": first_altered(lambda x: x + 0.1),
    "the same, in sticky chains": first_altered(lambda x: x + 0.1, memory=0.5),
    "the same, in a skewed posterior": first_altered(lambda x: x + 0.1, reshaped(stats.gamma(3))),
    "sd 10% too large": first_altered(lambda x: 1.1 * x),
    "sd 10% too small": first_altered(lambda x: 0.9 * x),
    "correlation 0.1 for 0": correlation_off(0.0),
    "correlation 0.9 for 0.8": correlation_off(0.8),
    "Student-t(5) for normal, same mean and sd": first_altered(reshaped(stats.t(5))),
    "Gamma(10) for normal, same mean and sd": first_altered(reshaped(stats.gamma(10))),
    "uniform for normal, same mean and sd": first_altered(reshaped(stats.uniform())),
    "a mode with 1% of the mass at 20 for 8": with_a_small_mode(0.01, 20, 8),
    "mean off by 0.1 sd, in weighted draws": weighted(1.5, 3 * EFFECTIVE, shift=0.1),
}
JOINT: dict[str, Callable[[Generator, int], Pair]] = {
    "a funnel's scale has come loose": come_loose(lambda v, x: np.exp(0.75 * v) * x),
    "the same, in a mild funnel": come_loose(lambda v, x: np.exp(0.1 * v) * x),
    "a bow tie's scale has come loose": come_loose(lambda v, x: np.hypot(v, 2.0) * x),
    "a banana, taken apart": come_loose(lambda v, x: v**2 + 0.3 * x),
    "the same, barely curved": come_loose(lambda v, x: 0.1 * v**2 + x),
    "a ring, taken apart": come_loose(lambda v, x: np.sign(x) * np.sqrt(1 - (2 * ndtr(v) - 1) ** 2) + 0.1 * x),
    "a ridge moved by half its width": ridge(shift=0.5),
    "a ridge 1.5 times as wide": ridge(stretch=1.5),
    "the same, among skewed parameters": ridge(stretch=1.5, margin=reshaped(stats.gamma(2))),
    "a scale that all share, against one each": sharing_a_scale,
    "one side sums to zero": summing_to_zero,
    "always 1 against always 0": unequal_constants,
    "mean off by 0.5 sd, beside a quantity that has not mixed": beside_a_sticky_quantity,
}
