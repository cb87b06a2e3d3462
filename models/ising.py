"""The Ising model: a fair coin for each spin, reweighted by the Boltzmann factor."""

import pymc as pm
import pytensor.tensor as pt

from bayes_gallery.data.errors import NotApplicableError
from bayes_gallery.data.problems.lattice import Lattice

MOST_SIZE = 16  # PyMC evaluates the whole lattice for each flip, so a sweep costs size⁴


def model(problem: Lattice) -> pm.Model:
    if problem.size > MOST_SIZE:
        raise NotApplicableError(f"PyMC's binary Gibbs is too slow beyond size {MOST_SIZE}")
    following = [*range(1, problem.size), 0]
    with pm.Model(coords={"row": range(problem.size), "column": range(problem.size)}, check_bounds=False) as ising:
        spins = 2 * pm.Bernoulli("up", 0.5, dims=("row", "column")) - 1
        bonds = pt.sum(spins * (spins[following] + spins[:, following]))
        energy = -problem.coupling * bonds.astype("float64") - problem.field * spins.sum()
        pm.Potential("boltzmann", -energy / problem.temperature)
        pm.Deterministic("energy", energy / problem.sites)
        pm.Deterministic("magnetisation", spins.sum() / problem.sites)
    return ising
