"""The Ising samplers' speed. Times are CPU seconds, with warm-up counted and compiling not."""

import time
from collections.abc import Iterator
from typing import Any

import arviz_stats
import numpy as np
from measuring import Row, against, cpu_time, within

import bayes_gallery as bg
from bayes_gallery.data.problems.lattice import CRITICAL_TEMPERATURE, Lattice
from bayes_gallery.data.wording import rough
from bayes_gallery.inference.ising import methods as ising
from bayes_gallery.inference.ising.moves import neighbours_of
from bayes_gallery.inference.sampling import Sampling
from bayes_gallery.topics.judges.ising import kaufman

SIZE = 64


def fit(size: int, temperature: float = CRITICAL_TEMPERATURE, **options: Any) -> Any:
    return bg.fit("ising", size=size, temperature=temperature, seed=1, threads=1, **options)


def heat_capacity_curve() -> tuple[float, float]:
    """The time for 30 temperatures, and the root mean square of the relative errors against Kaufman's formula."""
    began, errors = time.process_time(), []
    for temperature in np.linspace(1.5, 3.5, 30):
        energy = fit(SIZE, temperature, draws=600).posterior["energy"].values
        errors.append(SIZE**2 * energy.var() / kaufman(SIZE, temperature)[1] - 1)
    return time.process_time() - began, float(np.sqrt(np.mean(np.square(errors))))


def checkerboard(spins: np.ndarray, sweeps: int, rng: np.random.Generator) -> None:
    """Heat-bath sweeps as NumPy does them best: bytes, a table for the exponential, and no wasted random numbers."""
    up = (1 / (1 + np.exp(-2 * np.arange(-4, 5) / CRITICAL_TEMPERATURE))).astype(np.float32)
    black = np.indices(spins.shape).sum(axis=0).ravel() % 2 == 0
    table = neighbours_of(len(spins)).astype(np.intp)
    colours = [(sites, table[sites].T.copy()) for sites in map(np.flatnonzero, (black, ~black))]
    flat = spins.reshape(-1)
    for _ in range(sweeps):
        for sites, neighbours in colours:
            around = flat.take(neighbours).sum(axis=0, dtype=np.int8)
            flat[sites] = 2 * (rng.random(sites.size, np.float32) < up.take(around + 4)).view(np.int8) - 1


def updates_per_second(sweeps: int = 5_000) -> tuple[float, float]:
    """Ours and NumPy's, each the best of three."""
    problem, sampling = (
        Lattice(size=SIZE, temperature=CRITICAL_TEMPERATURE),
        Sampling.seeded(1, 1, draws=1, tune=0, thin=sweeps),
    )
    spins = np.ones((SIZE, SIZE), np.int8)
    works = (lambda: ising.gibbs(problem, sampling), lambda: checkerboard(spins, sweeps, sampling.rng))
    ours, theirs = (sweeps * SIZE**2 / cpu_time(work, repeats=3)[0] for work in works)
    return ours, theirs


def ess_per_second(size: int, **options: Any) -> float:
    """The smaller of the energy's bulk and tail ESS, at the critical point."""
    tree = fit(size, **options)
    energy = tree.posterior["energy"].values
    ess = min(arviz_stats.ess(energy), arviz_stats.ess(energy, method="tail", prob=(0.05, 0.95)))
    return float(ess / tree.attrs["cpu_seconds"])


def rows() -> Iterator[Row]:
    def race(problem: str, ours: float, theirs: float, target: float) -> Row:
        return {
            "problem": f"Ising, {problem}",
            "ours": rough(ours),
            "peer": rough(theirs),
            **against(ours / theirs, target),
        }

    fit(4, draws=10)
    fit(8, method="pymc", draws=10, tune=0, chains=1)
    yield race("spin updates a second ÷ a NumPy checkerboard", *updates_per_second(), 5)
    small = [ess_per_second(8, draws=3_000, tune=200, method=method) for method in (None, "pymc")]
    yield race("critical ESS a second, 8 × 8 ÷ PyMC", *small, 1_000)
    large = ess_per_second(SIZE, draws=3_000), ess_per_second(SIZE, draws=3_000, thin=100, method="gibbs")
    yield race("critical ESS a second, 64 × 64 ÷ our Gibbs", *large, 10)


def curve() -> Iterator[Row]:
    fit(4, draws=10)
    seconds, error = heat_capacity_curve()
    work = "Ising heat capacity, 64 × 64 at 30 temperatures"
    yield {
        "work": work,
        "CPU seconds": f"{seconds:.1f}",
        "limit": within(seconds, 20, "s"),
        "rms error": f"{error:.1%}",
    }
