"""The moves of the Ising samplers: a sweep of single flips, Wolff's cluster, and a reversal of the whole lattice.

Each one alone preserves the Boltzmann distribution. Heat-bath Gibbs and Metropolis differ only in a table.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from bayes_gallery.data.problems.lattice import Lattice
from bayes_gallery.inference.compiled import kernel
from bayes_gallery.inference.kernels.clusters import add_if, member, release
from bayes_gallery.inference.kernels.spins import (
    CERTAIN,
    draw_chances,
    find_cases,
    flip_if_below,
    new_stream,
    next_chance,
)
from bayes_gallery.inference.numerics import accept

type Rule = Callable[[np.ndarray], np.ndarray]
"""From the change in energy over the temperature, to the probability of flipping."""


class Moves(NamedTuple):
    flip: np.ndarray
    """The chance that a spin flips, in each case: 9 (spin + 1) + the sum of its neighbours + 4."""
    bond: int
    """The chance that a cluster grows across a satisfied bond."""
    sign: int
    """Of the coupling."""
    field: float
    """Over the temperature."""
    clusters: int
    reverses: bool


def heat_bath_rule(change: np.ndarray) -> np.ndarray:
    """Draw the spin from its conditional: it flips with probability 1 / (1 + exp(change)), where change = ΔE / T."""
    return np.asarray(expit(-change))


def metropolis_rule(change: np.ndarray) -> np.ndarray:
    """Propose a flip nine times in ten, and accept it with probability min(1, exp(−change)), where change = ΔE / T.

    If every flip that costs nothing were certain, a sweep in fixed order could cycle.
    """
    return np.asarray(0.9 * np.exp(-change.clip(min=0)))


def moves_for(problem: Lattice, temperature: float, rule: Rule, reverses: bool = True) -> Moves:
    """The probabilities of the moves, worked out once for every spin and sum of neighbours, as shares of CERTAIN."""
    spin, neighbour_sum = np.ogrid[-1:2, -4:5]
    energy_change = 2 * spin * (problem.coupling * neighbour_sum + problem.field)
    flip = np.rint(CERTAIN * rule(energy_change / temperature)).astype(np.int64)
    bond = round(CERTAIN * -math.expm1(-2 * abs(problem.coupling) / temperature))
    return Moves(flip.ravel(), bond, -1 if problem.coupling < 0 else 1, problem.field / temperature, 0, reverses)


def neighbours_of(size: int) -> np.ndarray:
    sites = np.arange(size**2, dtype=np.uint32).reshape(size, size)
    return np.column_stack([np.roll(sites, step, axis).ravel() for step in (-1, 1) for axis in (0, 1)])


@kernel
def sweep(spins: np.ndarray, flip: np.ndarray, rng: Generator) -> None:
    """Visit each spin and flip it, in place, with the probability for its `case`: its sign and its neighbours' sum.

    In each row the even columns go first, then the odd, and then the last alone if the size is odd. No two spins of a
    group are neighbours, so all their cases can be found before any flips.
    """
    size, even = len(spins), len(spins) // 2 * 2
    uniform, case = draw_chances(spins.size, rng), np.empty(size, np.uint8)
    for i in range(size):
        for first, count in ((0, size // 2), (1, size // 2), (even, size - even)):
            if count:
                find_cases(spins, i, case)
            for n in range(count):
                j = np.uint64(first + 2 * n)
                flip_if_below(spins, i, j, uniform[np.uint64(i * size) + j], flip[case[j]])


@kernel
def flip_cluster(spins: np.ndarray, neighbours: np.ndarray, moves: Moves, members: np.ndarray, rng: Generator) -> int:
    """Wolff's move (1989), in place on the flattened lattice. Returns the size of the cluster.

    From a random site, cross each satisfied bond with probability 1 − exp(−2 |J| / T). The chance of stopping at this
    boundary cancels the change in the bonds' energy, so only the field is left to accept or reject the flip.
    `members` is the queue of sites, one longer than `spins`. A member is marked, so that it cannot join again.
    """
    stream, visited, total = new_stream(rng), 0, 0
    size = add_if(True, int(rng.random() * spins.size), spins, members, 0)
    while visited < size:
        site, spin = member(spins, members, visited)
        visited, total = visited + 1, total + spin
        for side in range(4):
            other = neighbours[site, side]
            stream, uniform = next_chance(stream)
            is_satisfied = spins[other] == moves.sign * spin
            size = add_if(is_satisfied & (uniform < moves.bond), other, spins, members, size)
    release(spins, members, size, flip=accept(-2 * moves.field * total, rng))
    return size


@kernel
def reverse(spins: np.ndarray, field: float, rng: Generator) -> None:
    """A heat-bath choice between the lattice and its negative, which have the same bonds. It joins the two modes."""
    if rng.random() * (1 + np.exp(2 * field * spins.sum())) < 1:
        for site in range(spins.size):
            spins[site] = -spins[site]


@kernel
def advance(
    square: np.ndarray, neighbours: np.ndarray, moves: Moves, thin: int, rng: Generator, kept: np.ndarray
) -> None:
    """A step is a sweep and then a fixed number of clusters. After `thin` steps, a reversal is offered.

    Each row of `kept` then gets Σ s s' over the bonds, Σ s, and the number of spins that the clusters took in.
    """
    spins, members = square.reshape(-1), np.empty(square.size + 1, np.uint32)
    for draw in range(len(kept)):
        bonds = total = clustered = 0
        for _ in range(thin):
            sweep(square, moves.flip, rng)
            for _ in range(moves.clusters):
                clustered += flip_cluster(spins, neighbours, moves, members, rng)
        if moves.reverses:
            reverse(spins, moves.field, rng)
        for site in range(spins.size):
            bonds += spins[site] * (spins[neighbours[site, 0]] + spins[neighbours[site, 1]])
            total += spins[site]
        kept[draw, 0], kept[draw, 1], kept[draw, 2] = bonds, total, clustered
