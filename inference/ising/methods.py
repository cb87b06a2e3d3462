"""The Ising model, by single-spin updates, by Wolff's clusters, and in mean field (MacKay, chapters 31 and 33).

The samplers are one chain with different moves, which are in moves.py.
"""

import math

import numpy as np
from numpy.random import Generator
from scipy.special import entr

from bayes_gallery.data.errors import NotApplicableError
from bayes_gallery.data.problem import Values
from bayes_gallery.data.problems.lattice import CRITICAL_TEMPERATURE, Lattice
from bayes_gallery.inference.compiled import kernel
from bayes_gallery.inference.details import Details
from bayes_gallery.inference.ising.moves import Rule, advance, heat_bath_rule, metropolis_rule, moves_for, neighbours_of
from bayes_gallery.inference.sampling import Estimate, Sampling

COOLING_STAGES = 10
SNAPSHOTS = 32  # the fewest lattices kept from each chain
MOST_SPINS = 2**24  # in the lattices kept from each chain


def ground_state(problem: Lattice) -> np.ndarray:
    """Spins that match, or alternate, as the coupling asks. An odd size has a diagonal seam, along the field."""
    diagonal = np.indices((problem.size, problem.size)).sum(axis=0) % problem.size
    against = (diagonal % 2 == 1) & (problem.coupling < 0)
    return np.where(against == (problem.field < 0), 1, -1).astype(np.int8)


def snapshots_for(problem: Lattice, draws: int) -> int:
    """Where no formula gives the energy, the lattices themselves may be all that can be checked, so more are kept."""
    many = 0 if problem.solved or problem.size <= 5 else min(draws // 4, MOST_SPINS // problem.sites)
    return min(max(SNAPSHOTS, many), draws)


def sample(
    problem: Lattice, sampling: Sampling, rule: Rule, thin: int, clusters: bool = False, reverses: bool = True
) -> Estimate:
    """Each chain starts at random and is cooled by stages, because a sudden quench would freeze stripes in.

    With a negative coupling in a field, even that leaves walls between chequered domains, and the field rejects the
    clusters that would remove them. Order melts more easily than it forms, so there a chain starts in the ground
    state. So does one that never `reverses`, as is the custom.

    Warm-up sets the number of clusters in a step so that they cover the lattice about twice. It is then fixed: to stop
    when enough spins had flipped would favour the states that large clusters leave behind.
    """
    neighbours, thin = neighbours_of(problem.size), sampling.thin or thin
    ordered = not reverses or (problem.coupling < 0 and problem.field != 0)
    hot = problem.temperature if ordered else max(problem.temperature, 3 * abs(problem.coupling))
    schedule = [*np.geomspace(hot, problem.temperature, COOLING_STAGES), *[problem.temperature] * 2]
    lengths = np.diff(np.linspace(0, sampling.tune_or(240), len(schedule) + 1).astype(int))
    tables = {temperature: moves_for(problem, temperature, rule, reverses) for temperature in set(schedule)}

    def chain(rng: Generator) -> Values:
        spins = ground_state(problem) if ordered else rng.choice(np.array([-1, 1], np.int8), (problem.size,) * 2)
        count = int(clusters)

        def run(temperature: float, kept: np.ndarray) -> None:
            moves = tables[temperature]._replace(clusters=count)
            for rows in sampling.batches(len(kept)):
                advance(spins, neighbours, moves, thin, rng, kept[rows])

        for temperature, length in zip(schedule, lengths, strict=True):
            run(temperature, warm := np.empty((length, 3), np.int64))
            if clusters and length:
                count = min(round(2 * problem.sites * count * thin * length / warm[:, 2].sum()), 2 * problem.size)
        kept, snapshots = np.empty((sampling.draws, 3), np.int64), []
        for part in np.array_split(kept, snapshots_for(problem, sampling.draws)):
            run(problem.temperature, part)
            snapshots.append(spins.copy())
        bonds, total, clustered = kept.T
        return problem.per_spin(bonds, total) | {
            "updates": thin * problem.sites + clustered,
            "spins": np.stack(snapshots),
        }

    values = sampling.each_chain(chain)
    stats, details = {"updates": values.pop("updates")}, Details(spins=values.pop("spins"))
    return Estimate(values, stats, details)


def sweeps_between_draws(problem: Lattice) -> int:
    """Single flips need about ξ² sweeps to forget, where the correlation length ξ is near 1 / |1 − T_c / T|."""
    distance = abs(1 - CRITICAL_TEMPERATURE * abs(problem.coupling) / problem.temperature)
    length = 1 / max(distance, 1 / problem.size)
    return max(4, min(int(length**2 / 12), 2**20 // problem.sites))


def wolff(problem: Lattice, sampling: Sampling) -> Estimate:
    """The sweep in each step does the work where clusters cannot: in a strong field, or on a frustrated lattice."""
    return sample(problem, sampling, heat_bath_rule, 4 if problem.frustrated else 1, clusters=True)


def gibbs(problem: Lattice, sampling: Sampling) -> Estimate:
    return sample(problem, sampling, heat_bath_rule, sweeps_between_draws(problem))


def metropolis(problem: Lattice, sampling: Sampling) -> Estimate:
    return sample(problem, sampling, metropolis_rule, sweeps_between_draws(problem))


def single_flips(problem: Lattice, sampling: Sampling) -> Estimate:
    """Heat-bath sweeps and nothing else, which on a cold lattice never leave the mode that they start in."""
    return sample(problem, sampling, heat_bath_rule, 1, reverses=False)


@kernel
def mean_field_spins(coupling: float, field: float) -> tuple[float, float]:
    """The mean spin on the black and the white squares of a chessboard, updated by turns until they stop moving.

    `coupling` is J / T and `field` is h / T. No update raises the variational free energy F.
    """
    black, white = 0.0, -1.0 if field < 0 else 1.0
    for _ in range(2_000_000):  # convergence is slow only at mean field's own transition
        black = math.tanh(4 * coupling * white + field)
        previous, white = white, math.tanh(4 * coupling * black + field)
        if abs(white - previous) < 1e-14:
            break
    return black, white


def mean_field(problem: Lattice, sampling: Sampling) -> Estimate:
    """The best distribution under which the spins are independent. Of two mirror images, it takes the positive."""
    if problem.frustrated:
        raise NotApplicableError("a negative coupling needs a chequered pattern, which an odd size cannot hold")
    means = np.array(mean_field_spins(problem.coupling / problem.temperature, problem.field / problem.temperature))
    values = problem.per_spin(2 * problem.sites * means.prod(), problem.sites * means.mean())
    entropy = np.mean(entr((1 + means) / 2) + entr((1 - means) / 2))
    return Estimate.point(values, free_energy=np.asarray(values["energy"] - problem.temperature * entropy))
