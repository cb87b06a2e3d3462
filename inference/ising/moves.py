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
    """Draw the spin from its conditional."""
    return np.asarray(expit(-change))


def metropolis_rule(change: np.ndarray) -> np.ndarray:
    """Propose a flip nine times in ten. If every free flip were certain, a sweep in fixed order could cycle."""
    return np.asarray(0.9 * np.exp(-change.clip(min=0)))


def moves_for(problem: Lattice, temperature: float, rule: Rule, clusters: int = 0, reverses: bool = True) -> Moves:
    """Flipping s among neighbours that sum to n changes the energy by 2 s (coupling · n + field)."""
    spin, around = np.ogrid[-1:2, -4:5]
    flip = rule(2 * spin * (problem.coupling * around + problem.field) / temperature)
    bond, sign = -math.expm1(-2 * abs(problem.coupling) / temperature), -1 if problem.coupling < 0 else 1
    field = problem.field / temperature
    return Moves(
        np.rint(flip * CERTAIN).astype(np.int64).ravel(), round(bond * CERTAIN), sign, field, clusters, reverses
    )


def neighbours_of(size: int) -> np.ndarray:
    sites = np.arange(size**2, dtype=np.uint32).reshape(size, size)
    return np.column_stack([np.roll(sites, step, axis).ravel() for step in (-1, 1) for axis in (0, 1)])


@kernel
def sweep(spins: np.ndarray, flip: np.ndarray, rng: Generator) -> None:
    """Flip each spin, in place, with the probability that the table gives for its sign and its neighbours' sum.

    In each row the even columns go together, then the odd, and then the last alone if the size is odd. No two spins of
    a group are neighbours, so all their cases can be found before any flips.
    """
    size = len(spins)
    chances, case = draw_chances(spins.size, rng), np.empty(size, np.uint8)
    for i in range(size):
        for group in range(2 + size % 2):
            find_cases(spins, i, case)
            for pair in range(size // 2 if group < 2 else 1):
                j = np.uint64(2 * pair + group if group < 2 else size - 1)
                flip_if_below(spins, i, j, chances[np.uint64(i * size) + j], flip[case[j]])


@kernel
def flip_cluster(spins: np.ndarray, neighbours: np.ndarray, moves: Moves, members: np.ndarray, rng: Generator) -> int:
    """Wolff's move (1989), in place. Returns the size of the cluster.

    From a random site, cross each satisfied bond with probability 1 − exp(−2 |coupling| / T). The chance of stopping
    at this boundary cancels the change in the bonds' energy, so only the field is left to accept or reject the flip.
    `spins` is flat. A member is marked by doubling its spin. `members` is scratch, one longer than `spins`.
    """
    stream, count, done = new_stream(rng), 1, 0
    members[0] = int(rng.random() * spins.size)
    spins[members[0]] *= 2
    total = 0
    while done < count:
        site = members[np.uint64(done)]
        spin = spins[site] >> 1
        done, total = done + 1, total + spin
        for side in range(4):
            other = neighbours[site, side]
            stream, chance = next_chance(stream)
            joins = (spins[other] == moves.sign * spin) & (chance < moves.bond)
            spins[other] <<= joins  # if it joins, it is marked and queued; a branch would be mispredicted
            members[np.uint64(count)] = other
            count += joins
    direction = -1 if accept(-2 * moves.field * total, rng) else 1
    for site in members[:count]:
        spins[site] = direction * (spins[site] >> 1)
    return count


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
    """Fill each row of `kept`, after `thin` steps, with the bonds, the total, and the spins that clusters took in."""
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
