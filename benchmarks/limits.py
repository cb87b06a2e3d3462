"""How far each main kernel is from the machine's limit: its time, beside that of the work that it cannot avoid."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from measuring import Row, blobs, cpu_time, regression
from specialists import PRIOR, corpus

from bayes_gallery.catalogue import find
from bayes_gallery.inference.kernels import gaussians
from bayes_gallery.inference.lda import collapsed
from bayes_gallery.inference.lda import lockstep as lda_lockstep
from bayes_gallery.inference.mixture import e_step
from bayes_gallery.inference.mixture import starts as mixture_starts
from bayes_gallery.inference.regression import glm, linear
from bayes_gallery.inference.regression.poisson import POISSON
from bayes_gallery.inference.sampling import Sampling


def best(work: Callable[[], Any]) -> float:
    work()
    return cpu_time(work, repeats=5)[0]


def row(kernel: str, seconds: float, least: float, count: float, floor: str) -> Row:
    times = {"ns": f"{1e9 * seconds / count:.3g}", "floor (ns)": f"{1e9 * least / count:.3g}"}
    return {"kernel": kernel, **times, "times the floor": f"{seconds / least:.1f}", "the floor is": floor}


def rows() -> Iterator[Row]:
    rng, square = Sampling.seeded(0).rng, np.ones((1_000, 1_000))
    multiply_add = best(lambda: square @ square) / 1e9
    peak = f"its multiply-adds at BLAS's peak, {2e-9 / multiply_add:.0f} GFLOP/s"

    statistics, draws = linear.summarise(find("linear").load(**regression("linear", 5_000, 10))), 20_000
    u, sigma = np.empty((draws, 11)), np.empty(draws)
    seconds = best(lambda: linear.gibbs_sweeps(statistics, 1.0, 1, rng, u, sigma))
    least = best(lambda: (rng.standard_normal(out=u), rng.standard_gamma(2_500, out=sigma)))
    yield row("linear Gibbs, 11 terms, a draw", seconds, least, draws, "NumPy making its random numbers")

    posterior = glm.Posterior(POISSON, find("poisson").load(**regression("poisson", 100_000, 25)))
    mode, design = posterior.laplace.mode, posterior.data.columns
    seconds = best(lambda: [glm.log_density(mode, posterior.data) for _ in range(20)])
    least = best(lambda: [design.ravel() @ design.ravel() for _ in range(20)])
    yield row("Poisson gradient, 100,000 × 26, a row", seconds, least, 20 * 100_000, "BLAS reading the design once")
    weights = np.tile(mode, (256, 1))
    seconds = best(lambda: posterior.log_likelihoods(weights))
    yield row("exact scores, the same, a row", seconds, 256 * design.size * multiply_add, 256 * 100_000, peak)
    seconds = best(lambda: posterior.density(Sampling.seeded(0)))
    products = 26 * 27 * 28 / 6 + 1.5 * 26**2  # the cubic, the whitening and the remainder
    yield row("Taylor bounds, the same, a row", seconds, 100_000 * products * multiply_add, 100_000, "the same")

    problem = find("mixture").load(**blobs(20_000, 10, 8))
    x, start = np.ascontiguousarray(problem.points.T), mixture_starts.best_start(problem, rng)
    responsibility = np.empty((8, 20_000))
    seconds = best(
        lambda: (e_step.expectation(x, start, responsibility), gaussians.moments(x, responsibility, start.mean))
    )
    products = 2 * (problem.work + responsibility.size * 10)
    yield row(
        "mixture step, 10 dimensions, a row and component",
        seconds,
        products * multiply_add,
        responsibility.size,
        "the same",
    )

    small = find("lda").load()
    tokens = collapsed.random_start(small, rng)[0]
    document = np.repeat(np.arange(small.counts.shape[0], dtype=np.uint32), small.counts.sum(axis=1))
    replicas, bits = lda_lockstep.replicate(small, document, tokens), lda_lockstep.randomness(document.size, rng)
    seconds = best(
        lambda: [lda_lockstep.lockstep_sweep(document, tokens.word, replicas, 1.0, 1.0, *bits) for _ in range(20)]
    )
    count = 20 * replicas.topic.size
    least = count * 25 * small.topics * multiply_add / 2  # single precision has twice the lanes
    yield row("lockstep LDA, 3 topics, a token", seconds, least, count, "about 25 operations a topic at that peak")

    large = find("lda").load(corpus(100_000), 20, **PRIOR)
    tokens, n = collapsed.random_start(large, rng)
    collapsed.run_sweeps(large, tokens, n, rng, Sampling.seeded(0), 100)
    seconds = best(lambda: collapsed.gibbs_sweep(tokens, n, large.alpha, large.eta, rng))
    least = best(lambda: (rng.random(tokens.word.size), n.counts.take(tokens.word, axis=0)))
    yield row(
        "LDA sweep, 20 topics, a token",
        seconds,
        least,
        tokens.word.size,
        "NumPy making a uniform and fetching the word's counts",
    )
