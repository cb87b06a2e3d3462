import itertools
from dataclasses import replace

import numpy as np
import pytest
from helpers import assert_mean
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import bayes_gallery as bg
from bayes_gallery.data.problems.lattice import CRITICAL_TEMPERATURE, make_lattice
from bayes_gallery.engine.settings import Settings
from bayes_gallery.engine.trial import Trial
from bayes_gallery.inference.ising import methods, moves
from bayes_gallery.inference.sampling import Sampling
from bayes_gallery.topics.ising import STUCK, topic
from bayes_gallery.topics.judges import ising as judges

KNOWN = [  # temperature; on 4 × 4 the energy per spin, var(E) / N and mean m²; Onsager's energy
    (2.0, -1.755380, 2.422131, 0.868922, -1.745565),
    (2.4, -1.460660, 4.693093, 0.701400, -1.203974),
    (5.0, -0.456135, 2.988655, 0.175199, -0.428229),
]
temperatures, strengths = st.floats(0.5, 20), st.floats(-2, 2)


def judged(problem, name, fault=None):
    """The verdict on one method, which is handed the problem with the changes in `fault`."""
    method = topic.methods[name]
    faulty = replace(method, function=lambda given, sampling: method.function(replace(given, **fault or {}), sampling))
    return Trial(topic, problem, Settings(seed=1)).judge(name, faulty)[1]


@pytest.mark.parametrize(("temperature", "energy", "variance", "square", "infinite"), KNOWN)
def test_exact_answers_and_the_default_sampler_give_the_known_values(temperature, energy, variance, square, infinite):
    e, m, probability = judges.enumeration(make_lattice(4, temperature))
    found = np.array([e, 16 * (e - energy) ** 2, m**2]) @ probability
    assert found == pytest.approx([energy, variance, square], abs=1e-6)
    assert judges.kaufman(4, temperature) == pytest.approx((energy, variance), abs=2e-6)
    assert judges.onsager_energy(np.array(temperature)) == pytest.approx(infinite, abs=1e-6)
    assert judges.kaufman(256, temperature)[0] == pytest.approx(infinite, abs=1e-6)

    posterior = bg.fit("ising", size=4, temperature=temperature, seed=1).posterior
    assert_mean(posterior["energy"], energy)
    assert_mean(16 * (posterior["energy"] - energy) ** 2, variance)
    assert_mean(posterior["magnetisation"] ** 2, square)
    assert_mean(posterior["magnetisation"], 0.0)


def test_the_critical_point():
    assert round(CRITICAL_TEMPERATURE, 6) == 2.269185
    assert judges.onsager_energy(np.array(CRITICAL_TEMPERATURE)) == pytest.approx(-np.sqrt(2))
    below, above = judges.yang_magnetisation(CRITICAL_TEMPERATURE + np.array([-0.01, 0.01]))
    assert below > 0.5
    assert above == 0


@given(st.integers(2, 4), temperatures, strengths, strengths)
def test_the_transfer_matrix_matches_the_enumeration(size, temperature, coupling, field):
    problem = make_lattice(size, temperature, coupling, field)
    *values, probability = judges.enumeration(problem)
    assert judges.transfer_means(problem) == pytest.approx(np.array(values) @ probability, abs=1e-9)


@given(st.integers(2, 5), temperatures, st.floats(0.1, 2), st.booleans())
def test_kaufman_matches_the_enumeration(size, temperature, coupling, negative):
    problem = make_lattice(size, temperature, -coupling if negative and size % 2 == 0 else coupling)
    energy, _, probability = judges.enumeration(problem)
    mean = energy @ probability
    exact = mean, size**2 * (energy - mean) ** 2 @ probability
    assert judges.kaufman(size, temperature, problem.coupling) == pytest.approx(exact, abs=1e-4)


@given(temperatures, strengths, strengths, st.sampled_from([moves.heat_bath_rule, moves.metropolis_rule]))
def test_single_flips_keep_detailed_balance(temperature, coupling, field, rule):
    table = moves.moves_for(make_lattice(4, temperature, coupling, field), temperature, rule)
    rise, _, fall = table.flip.reshape(3, 9) / moves.CERTAIN
    up = 1 / (1 + np.exp(-2 * (coupling * np.arange(-4, 5) + field) / temperature))
    assert (1 - up) * rise == pytest.approx(up * fall, abs=1e-9)


@pytest.mark.parametrize("size", [2, 3, 4, 7, 70])
def test_a_sweep_visits_each_spin_once_and_sees_its_latest_neighbours(size, rng):
    """With certain flips the sweep is deterministic, and must match the same order taken a spin at a time."""
    flips = rng.random((3, 9)) < 0.5
    spins = rng.choice(np.array([-1, 1], np.int8), (size, size))
    expected, even = spins.astype(int), size - size % 2
    for i, j in itertools.product(range(size), [*range(0, even, 2), *range(1, even, 2), *range(even, size)]):
        around = expected[[i - 1, (i + 1) % size], j].sum() + expected[i, [j - 1, (j + 1) % size]].sum()
        expected[i, j] *= -1 if flips[expected[i, j] + 1, around + 4] else 1
    moves.sweep(spins, flips.ravel() * moves.CERTAIN, rng)
    np.testing.assert_array_equal(spins, expected)


@pytest.mark.parametrize(("coupling", "field"), [(1.0, 0.4), (-1.0, 0.7)])
def test_a_cluster_flip_alone_preserves_the_boltzmann_distribution(coupling, field, rng):
    problem, states = make_lattice(3, 5.0, coupling, field), np.array(list(itertools.product([-1, 1], repeat=9)))
    neighbours, members = moves.neighbours_of(3), np.empty(10, np.uint32)
    energy = -coupling * (states[:, neighbours].sum(axis=2) * states).sum(axis=1) / 2 - field * states.sum(axis=1)
    probability = np.exp(-energy / 5) / np.exp(-energy / 5).sum()
    before = states[rng.choice(512, 30_000, p=probability)].astype(np.int8)
    after, table = before.copy(), moves.moves_for(problem, 5.0, moves.heat_bath_rule)
    for spins in after:
        moves.flip_cluster(spins, neighbours, table, members, rng)
    assert (after != before).any(axis=1).mean() > 0.4
    counts = np.bincount((after > 0) @ 2 ** np.arange(8, -1, -1), minlength=512)
    assert stats.chisquare(counts, 30_000 * probability).pvalue > 1e-4


@pytest.mark.parametrize(
    "options",
    [
        (2, 2.0, 1.0, 0.0),
        (3, 1.2, 1.0, 0.05),
        (3, 0.8, -1.0, 0.5),
        (4, 0.5, -1.0, 3.8),
        (4, 0.2, 1.0, -0.01),
        (4, 1.0, 0.0, 0.5),
        (5, 1.0, -1.0, 0.0),
        (7, 0.6, -1.0, 2.0),
        (8, 1.5, -1.0, 2.0),
        (9, 2.0, 1.0, -0.02),
        (15, 2.3, 1.0, 0.0),
        (16, 2.0, -1.0, 0.0),
        (13, 2.5, -1.0, 1.0),
        (32, 0.3, 1.0, 0.0),
    ],
    ids=str,
)
def test_the_default_is_right_for_any_size_temperature_coupling_and_field(options):
    verdict = judged(make_lattice(*options), "wolff")
    assert verdict, verdict.reason


@pytest.mark.parametrize("name", ["gibbs", "metropolis"])
@pytest.mark.parametrize("options", [(3, 2.0, -1.0, 0.5), (4, 1.0, 0.0, 0.2), (12, 2.4, 1.0, 0.0)], ids=str)
def test_single_spin_samplers_are_exact(name, options):
    assert judged(make_lattice(*options), name)


@pytest.mark.parametrize(
    ("options", "fault", "source"),
    [
        ((16, 2.4), {"temperature": 2.43}, "Kaufman"),
        ((7, 2.0, -1.0, 1.0), {"field": 1.1}, "transfer"),
        ((16, 3.0, 1.0, 0.3), {"coupling": 0.9}, "Callen"),
        ((4, 0.2, 1.0, 0.5), {"field": -0.5}, "enumeration"),
    ],
)
def test_each_reference_catches_a_planted_fault(options, fault, source):
    verdict = judged(make_lattice(*options), "wolff", fault)
    assert verdict.status == "disagree"
    assert source in verdict.reason


def test_the_enumeration_catches_a_wrong_temperature():
    problem, sampling = make_lattice(4, 3.0), Sampling.seeded(1, draws=4_000)
    exact = judges.enumerated_draws(problem, sampling).values
    assert bg.compare(methods.wolff(replace(problem, temperature=3.2), sampling).values, exact).status == "disagree"


@pytest.mark.parametrize(("size", "field"), [(48, 1.0), (49, 1.0), (49, -3.0)])
def test_a_large_cold_antiferromagnet_in_a_field_keeps_no_stray_walls(size, field):
    """An odd row must have one bond that matches and one spare spin; any other wall would cost as much again."""
    energy = methods.wolff(make_lattice(size, 0.2, -1.0, field), Sampling.seeded(1, draws=20)).values["energy"]
    assert energy.mean(axis=1) == pytest.approx(-2 + size % 2 * (4 - abs(field)) / size, abs=1e-3)


def test_only_single_flips_stick_in_one_mode():
    trial = Trial(topic, make_lattice(4, 1.0), Settings())
    assert trial.judge("single-flips", STUCK)[1]
    assert trial.judge("wolff", replace(STUCK, function=methods.wolff))[1].status == "disagree"


@given(temperatures, strengths, strengths)
def test_mean_field_bounds_the_free_energy_from_above(temperature, coupling, field):
    problem = make_lattice(4, temperature, coupling, field)
    energy, _, probability = judges.enumeration(problem)
    ground = energy.argmin()  # p = count · exp(−E / T) / Z
    log_z = np.log(judges._state_counts(4)[2][ground] / probability[ground]) - 16 * energy[ground] / temperature
    bound = methods.mean_field(problem, Sampling.seeded(0)).details["free_energy"]
    assert bound >= -temperature * log_z / 16 - 1e-9


@pytest.mark.parametrize("options", [(4, 3.9), (4, 4.0), (4, 0.1), (6, 2.0, -1.0, 1.0), (5, 2.0, 1.0, -0.3)], ids=str)
def test_mean_field_keeps_its_promise_and_a_wrong_one_does_not(options):
    problem = make_lattice(*options)
    assert judged(problem, "mean-field")
    assert judged(problem, "mean-field", {"coupling": 1.1 * problem.coupling}).status == "disagree"


def test_mean_field_orders_below_four():
    warm, hot = (methods.mean_field(make_lattice(4, each), Sampling.seeded(0)) for each in (3.9, 4.1))
    assert warm.values["magnetisation"] > 0.2
    assert hot.values["magnetisation"] == pytest.approx(0, abs=1e-9)


def test_pymc_and_every_method_match_the_enumeration_in_a_field():
    result = bg.run("ising", size=3, temperature=5.0, coupling=-1.0, field=1.0, seed=1)
    assert result.status == "agree", result.reason
    assert set(result.verdicts) == {"wolff", "gibbs", "metropolis", "pymc"}
    assert "odd size" in result.study.skipped["mean-field"]


def test_a_frozen_lattice_is_reported_and_keeps_both_signs():
    fit = bg.fit("ising", size=8, temperature=0.2)
    assert "frozen" in fit.attrs["notices"]
    assert fit.attrs["status"] == "local"
    assert (fit.posterior["energy"] == -2).all()
    assert_mean(fit.posterior["magnetisation"], 0.0)


def test_threads_do_not_change_the_draws():
    one, two = (bg.fit("ising", size=9, temperature=2.3, threads=threads) for threads in (1, 2))
    assert one.posterior.equals(two.posterior)


@pytest.mark.parametrize(
    "options",
    [{"size": 1}, {"size": 2.5}, {"size": 5_000}, {"temperature": 0}, {"temperature": 1e-9}, {"field": np.nan}],
    ids=str,
)
def test_bad_options_are_named(options):
    with pytest.raises(bg.InputError, match=next(iter(options))):
        bg.fit("ising", **options)
