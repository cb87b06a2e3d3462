"""Exact answers for the Ising model, which share no code with its samplers, and the judges that use them."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import ellipkm1, logsumexp, softmax, xlogy

from bayes_gallery.agreement.averages import above, average, clears, mean_gap, moment_gaps, unhealthy, within_error
from bayes_gallery.agreement.case import Case
from bayes_gallery.agreement.closed_forms import reference_shape
from bayes_gallery.agreement.verdict import Verdict, all_of, matches
from bayes_gallery.data.errors import NotApplicableError
from bayes_gallery.data.problems.lattice import Lattice
from bayes_gallery.inference.sampling import Estimate, Sampling
from bayes_gallery.study import Fit

MOST_ENUMERATED = 5
MOST_TRANSFERRED = 10
HINT = "Check the temperature, the coupling and the field in each move, and the neighbours of the spins at the edges."


def _rows(size: int) -> tuple[np.ndarray, np.ndarray]:
    """For every pattern of a row and every pattern of the next: the bonds that the first owns; and its total."""
    rows = 2 * (np.arange(2**size)[:, None] >> np.arange(size) & 1) - 1
    return rows @ rows.T + (rows * np.roll(rows, 1, axis=1)).sum(axis=1, keepdims=True), rows.sum(axis=1)


@cache
def _state_counts(size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each pair of bonds and total that occurs, and how many of the 2^(size²) states have it."""
    (bonds, total), sites = _rows(size), size**2
    width = 2 * sites + 1
    code = (bonds + 2 * size) * width + total[:, None] + size  # the two numbers as one, so that codes add
    counts = np.zeros((4 * sites + 1) * width, np.int64)
    for first in range(2**size):
        chains = code[first]
        for _ in range(size - 2):
            chains = chains[..., None] + code
        counts += np.bincount((chains + code[:, first]).ravel(), minlength=counts.size)
    found = np.flatnonzero(counts)
    return found // width - 2 * sites, found % width - sites, counts[found]


def enumeration(problem: Lattice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Every pair of energy and magnetisation per spin, and its probability."""
    if problem.size > MOST_ENUMERATED:
        raise NotApplicableError(f"a lattice beyond size {MOST_ENUMERATED} has too many states to list")
    bonds, total, counts = _state_counts(problem.size)
    energy = -problem.coupling * bonds - problem.field * total
    return energy / problem.sites, total / problem.sites, softmax(np.log(counts) - energy / problem.temperature)


def enumerated_draws(problem: Lattice, sampling: Sampling) -> Estimate:
    energy, magnetisation, probability = enumeration(problem)
    chosen = sampling.rng.choice(energy.size, reference_shape(sampling), p=probability)
    return Estimate({"energy": energy[chosen], "magnetisation": magnetisation[chosen]})


def transfer_means(problem: Lattice) -> tuple[float, float]:
    """The mean energy and magnetisation per spin, from Z = trace(Tˢⁱᶻᵉ), where T joins one row to the next."""
    bonds, total = _rows(problem.size)
    energy = -problem.coupling * bonds - problem.field * total[:, None]
    transfer = np.exp((energy.min() - energy) / problem.temperature)
    rest = transfer
    for _ in range(problem.size - 2):
        rest = rest / rest.max() @ transfer
    pair = transfer * (rest / rest.max()).T
    pair /= pair.sum() * problem.size
    return float((pair * energy).sum()), float(pair.sum(axis=1) @ total)


def transfer_moments(problem: Lattice) -> tuple[np.ndarray, np.ndarray]:
    """Those means, and the variances from their slopes: var(E) = T² dE/dT, and var(M) = T dM/dh."""
    means, temperature, step = np.array(transfer_means(problem)), problem.temperature, 1e-6 * problem.temperature
    warmer = transfer_means(replace(problem, temperature=temperature + step))[0]
    pulled = transfer_means(replace(problem, field=problem.field + step))[1]
    return means, ([warmer, pulled] - means) / step * [temperature**2, temperature] / problem.sites


def _kaufman_log_partition(size: int, strength: float) -> float:
    """log Z at strength = coupling / temperature (Kaufman, 1949).

    Z = ½ (2 sinh 2K)^(N/2) Σ Π 2 f(size · γ_k / 2), over f = cosh and sinh, and over the odd and the even k below
    2 · size. Here cosh γ_k = cosh 2K coth 2K − cos(πk / size), and γ₀ = 2K + log tanh K changes sign at T_c.
    """
    gamma = np.arccosh(np.cosh(2 * strength) / np.tanh(2 * strength) - np.cos(np.pi * np.arange(1, 2 * size) / size))
    half = size / 2 * np.append(2 * strength + np.log(np.tanh(strength)), gamma).reshape(size, 2)
    log_cosh = np.logaddexp(half, -half).sum(axis=0)
    log_sum = logsumexp(log_cosh, b=1 + np.tanh(half).prod(axis=0))
    return float(log_sum + size**2 / 2 * np.log(2 * np.sinh(2 * strength)) - np.log(2))


def kaufman(size: int, temperature: float, coupling: float = 1.0) -> tuple[float, float]:
    """The mean of E / N and var(E) / N in no field, as the first two derivatives of log Z, by five-point differences.

    Reversing the black squares changes the coupling's sign, so an even lattice takes either.
    """
    strength = min(abs(coupling) / temperature, 10.0)  # any colder is the ground state, to rounding error
    step = min(0.01 / size, strength / 4)
    log_z = np.array([_kaufman_log_partition(size, strength + k * step) for k in range(-2, 3)]) / size**2
    slope, curvature = log_z @ [1, -8, 0, 8, -1] / (12 * step), log_z @ [-1, 16, -30, 16, -1] / (12 * step**2)
    return float(-abs(coupling) * slope), float(coupling**2 * max(curvature, 0.0))


def onsager_energy(temperature: np.ndarray) -> np.ndarray:
    """Per spin, on the infinite lattice with a coupling of 1 and no field (Onsager, 1944)."""
    tanh = np.tanh(2 / temperature)
    complement = 2 * tanh**2 - 1
    return np.asarray(-(1 + 2 / np.pi * complement * ellipkm1(complement**2 + 1e-300)) / tanh)


def yang_magnetisation(temperature: np.ndarray) -> np.ndarray:
    """The size of the magnetisation on the same lattice (Yang, 1952)."""
    return np.asarray((1 - np.sinh(2 / temperature) ** -4.0).clip(0) ** 0.125)


def is_frozen(fit: Fit) -> bool:
    """Whether the chains all sit at one energy, so that no diagnostic can be computed."""
    return min(fit.shape) > 1 and bool(np.ptp(fit.values["energy"]) == 0)


def _local_equilibrium(problem: Lattice, snapshots: np.ndarray) -> list[pd.DataFrame]:
    """Callen's identity: a spin less its conditional mean is uncorrelated with any function of its neighbours."""
    means = []
    for spins in snapshots:
        around = sum(np.roll(spins, step, axis) for step in (-1, 1) for axis in (1, 2))
        surprise = spins - np.tanh((problem.coupling * around + problem.field) / problem.temperature)
        means.append([surprise.mean(axis=(1, 2)), (surprise * around).mean(axis=(1, 2)) / 4])
    terms = zip(("the mean spin", "the mean bond"), np.swapaxes(means, 0, 1), strict=True)
    return [mean_gap(name, term, 0.0, None, 2 / problem.sites) for name, term in terms]


def judge_sampler(fit: Fit, case: Case) -> Verdict | None:
    """None where the whole distribution can be compared with an enumeration; otherwise the best that is known."""
    problem, frozen = case.problem, is_frozen(fit)
    if problem.size <= MOST_ENUMERATED and not frozen:
        return None
    if not frozen and (verdict := unhealthy(fit, case.tolerance)) is not None:
        return verdict
    jump = {
        "energy": (8 * abs(problem.coupling) + 2 * abs(problem.field) or 1.0) / problem.sites,
        "magnetisation": 2 / problem.sites,
    }
    if problem.solved:
        mean, variance = kaufman(problem.size, problem.temperature, problem.coupling)
        rows = [
            moment_gaps("energy", fit.values["energy"], mean, variance / problem.sites, jump["energy"]),
            mean_gap("magnetisation", fit.values["magnetisation"], 0.0, None, jump["magnetisation"]),
        ]
        return within_error(rows, "Kaufman's exact solution", case.tolerance, HINT)
    if problem.size <= MOST_ENUMERATED:
        *values, probability = enumeration(problem)
        means, source = np.array(values) @ probability, "the enumeration"
        variances = (values - means[:, None]) ** 2 @ probability
    elif problem.size <= MOST_TRANSFERRED and jump["energy"] * problem.size**3 < 600 * problem.temperature:
        (means, variances), source = transfer_moments(problem), "the transfer matrix"  # any colder, it underflows
    else:
        rows = _local_equilibrium(problem, fit.estimate.details["spins"])
        return within_error(rows, "what the neighbours imply (Callen's identity)", case.tolerance, HINT).noting(
            "No exact answer is known for this lattice. The identity tests each spin against its neighbours, and only"
            " R-hat tests the lattice as a whole."
        )
    rows = [mean_gap(name, fit.values[name], means[i], variances[i], jump[name]) for i, name in enumerate(jump)]
    return within_error(rows, source, case.tolerance, HINT)


def judge_stuck(fit: Fit, case: Case) -> Verdict:
    _, magnetisation, probability = enumeration(case.problem)
    ours, exact = average(fit.values["magnetisation"], 2.0), magnetisation @ probability
    finding = (
        f"It promises to stick in one mode, and its mean magnetisation is {ours.value:.3f} where the exact one is"
        f" {exact:z.3f}. R-hat, at {fit.health.rhat.max():.3f}, can only compare the chains with each other."
    )
    return clears([above("its error", ours._replace(value=abs(ours.value - exact)), 0.5)], finding)


def judge_mean_field(fit: Fit, case: Case) -> Verdict:
    """SciPy minimises the variational free energy directly, over the chance of being up on each colour of square."""
    problem: Lattice = case.problem
    unit = abs(problem.coupling) + abs(problem.field) + problem.temperature

    def energy(up: np.ndarray) -> float:
        return float(-2 * problem.coupling * np.prod(2 * up - 1) - problem.field * np.mean(2 * up - 1))

    def free_energy(angles: np.ndarray) -> float:
        up, down = np.sin(angles) ** 2, np.cos(angles) ** 2
        return float(energy(up) + problem.temperature * np.mean(xlogy(up, up) + xlogy(down, down))) / unit

    starts = ([1.3, 1.2], [0.3, 0.2], [1.3, 0.2])
    found = [minimize(free_energy, at, method="Nelder-Mead", options={"xatol": 1e-8, "fatol": 1e-15}) for at in starts]
    best, source = min(found, key=lambda each: each.fun), "that at SciPy's minimum"
    return all_of(
        matches("Its free energy", fit.estimate.details["free_energy"], unit * best.fun, source, 1e-8 * unit),
        matches("Its energy", fit.values["energy"], energy(np.sin(best.x) ** 2), source, 1e-4 * unit),
    )
