"""Every judge in the gallery fails on a planted fault, and noise helps no method to pass."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from bayes_gallery import catalogue
from bayes_gallery.agreement import averages
from bayes_gallery.agreement.averages import Average
from bayes_gallery.agreement.densities import compare_densities
from bayes_gallery.data.problems import variational as problems
from bayes_gallery.data.problems.lattice import make_lattice
from bayes_gallery.engine.settings import Settings
from bayes_gallery.engine.trial import Trial
from bayes_gallery.inference import hamiltonian, monte_carlo
from bayes_gallery.inference.ising import methods as ising
from bayes_gallery.inference.lda import collapsed
from bayes_gallery.inference.mixture import gibbs as mixture_gibbs
from bayes_gallery.inference.sampling import Estimate
from bayes_gallery.report import model_checks
from bayes_gallery.topic import Method, Promise
from bayes_gallery.topics.judges import ising as exact_ising

STAND_INS = {
    "lda": collapsed.gibbs,
    "logistic": catalogue.find("logistic").methods["independence"].function,
    "variational": catalogue.find("logistic").methods["independence"].function,
    "variational/mixture": mixture_gibbs.gibbs,
}
"""These judges need the posterior's draws only as a place to start from, so PyMC need not be compiled to make them."""


def setting(place):
    """The topic, loader and methods of 'topic' or of 'topic/example'."""
    name, _, key = place.partition("/")
    topic = catalogue.find(name)
    if not key:
        return topic, topic.load, topic.methods
    example = topic.examples[key]
    own = example.methods
    methods = own if isinstance(own, Mapping) else {name: topic.methods[name] for name in own}
    return replace(topic, **example.changes), example.load, methods


def judge_of(method):
    judge = method.promise.judge
    return f"{judge.__module__}.{judge.__qualname__}" if judge else "the comparison of draws"


def judged(place, name, fault=None, problem=None, **settings):
    topic, load, methods = setting(place)
    method = replace(methods[name], function=fault(methods[name].function)) if fault else methods[name]
    trial = Trial(topic, problem or load(), Settings(**settings))
    if method.promise.kind in ("approximate", "optimum") and (sampler := STAND_INS.get(place)):
        trial.topic = replace(topic, closed_form=sampler)
        trial.positions = trial.reference_fit.estimate.values.get("weight", [None])[0]
    return trial.judge(name, method)[1]


def handed(**changes):
    """It solves another problem than the one that it is judged on."""
    return lambda function: lambda problem, sampling: function(replace(problem, **changes), sampling)


def instead(other):
    return lambda function: other


def altered(part, name, change):
    def faulty(function, problem, sampling):
        made = function(problem, sampling)
        return replace(made, **{part: getattr(made, part) | {name: change(getattr(made, part)[name])}})

    return lambda function: partial(faulty, function)


def scaled(part, name, times):
    return altered(part, name, lambda array: times * array)


def shuffled(array):
    return np.random.default_rng(0).permuted(array, axis=-1)


def reordered(name):
    """It is given this column of the data in the wrong order."""

    def faulty(function, problem, sampling):
        return function(replace(problem, **{name: shuffled(getattr(problem, name))}), sampling)

    return lambda function: partial(faulty, function)


def loaded(topic, *arguments, **options):
    return lambda: catalogue.find(topic).load(*arguments, **options)


def two_topics():
    rng = np.random.default_rng(0)
    counts = rng.poisson(np.kron(np.eye(2), np.full((30, 10), 5.0)))
    return catalogue.find("lda").load(counts, topics=2).split(rng)


VERSE = loaded("prediction", ["so much depends upon a red wheel barrow, so much depends upon the rain " * 5])
RANDOM_LABELS = altered("values", "cluster", shuffled)
FAULTS = [
    ("random-walk", "metropolis", handed(states=22), None),
    ("random-walk", "transition-matrix", handed(states=22), None),
    ("random-walk", "timed-walks", handed(states=22), None),
    ("monte-carlo", "rejection", scaled("stats", "n_steps", 1.1), None),
    ("monte-carlo", "importance", handed(shift=0.42), None),
    ("monte-carlo", "importance-narrow", instead(monte_carlo.by_importance), None),
    ("monte-carlo", "discrete", handed(shift=0.5), None),
    ("monte-carlo/many-dimensions", "importance", handed(dimension=2), None),
    ("slice/peak-and-tail", "waits", handed(height=11.0), None),
    ("hamiltonian", "hmc-resonant", instead(partial(hamiltonian.fixed_length, 0.95 * hamiltonian.STEP)), None),
    ("hamiltonian", "hmc-unstable", instead(partial(hamiltonian.fixed_length, hamiltonian.STEP)), None),
    ("ising", "wolff", handed(temperature=3.06), partial(make_lattice, 8, 3.0)),
    ("ising", "mean-field", handed(coupling=1.1), partial(make_lattice, 4, 2.0)),
    ("ising/cold", "single-flips", instead(ising.wolff), None),
    ("seven-scientists/sd-prior", "quadrature", handed(shape=0.15), None),
    ("clustering", "k-means", RANDOM_LABELS, None),
    ("clustering", "soft-2", RANDOM_LABELS, None),
    ("clustering", "spectral", RANDOM_LABELS, None),
    ("clustering/rings", "k-means", RANDOM_LABELS, None),
    ("clustering/cigars", "soft-2", RANDOM_LABELS, None),
    ("clustering/cigars", "soft-3", RANDOM_LABELS, None),
    ("clustering/stray", "soft-2", altered("details", "responsibility", lambda shares: shares + 0.01), None),
    ("clustering/stray", "gibbs", scaled("values", "cov", 1.3), None),
    ("probability", "rules", scaled("values", "evidence", 1.001), None),
    ("probability/four-points", "sums", scaled("values", "entropy", 1 / np.log(2)), None),
    ("polynomial", "ridge", reordered("outcome"), None),
    ("polynomial", "neighbours", reordered("outcome"), None),
    ("classification", "linear-discriminant", reordered("label"), None),
    ("classification", "neighbours", reordered("label"), None),
    ("naive-bayes", "counts", handed(smoothing=0.99), None),
    ("prediction", "context-tree", handed(smoothing=0.03), VERSE),
    ("prediction", "mixing", scaled("details", "bits", 0.8), VERSE),
    ("lda/full", "variational", altered("values", "topic_word", shuffled), two_topics),
    ("lda", "variational", scaled("details", "gamma", 1.1), catalogue.find("lda").for_calibration),
    ("logistic", "newton", scaled("values", "weight", 1.01), None),
    ("multilevel", "maximum-likelihood", scaled("values", "root", 1.05), None),
    ("ordinal", "maximum-likelihood", scaled("values", "gap", 1.01), None),
    ("logistic", "laplace", scaled("details", "covariance", 1.01), None),
    ("variational", "svi", scaled("details", "sd", 1.1), partial(problems.wells, 3_020, 40_000)),
    ("variational/gaussian", "cavi", scaled("details", "path", 1.01), None),
    ("variational/faithful", "mcem", scaled("values", "cov", 1.02), None),
    ("variational/mixture", "cavi", scaled("details", "scatter", 1.02), None),
    ("variational/pruning", "cavi", scaled("details", "scatter", 1.02), None),
    (
        "variational/million",
        "race",
        scaled("values", "weight", 1.2),
        lambda: problems.more_wells(problems.wells(128, 40_000), (2_000, 300_000)),
    ),
    ("variational/digits", "vae", scaled("values", "bound", 0.99), lambda: replace(problems.digits(), epochs=20)),
]
DRAWS = {"clustering/stray": 500, "lda": 100, "logistic": 500, "variational/mixture": 100, "slice/peak-and-tail": 2_000}


def test_every_judge_has_a_planted_fault():
    places = [f"{topic.name}/{key}" for topic in catalogue.all_topics() for key in ("", *topic.examples)]
    judges = {judge_of(method) for place in places for method in setting(place)[2].values()}
    assert judges == {judge_of(setting(place)[2][name]) for place, name, *_ in FAULTS}


@pytest.mark.parametrize(("place", "name", "fault", "problem"), FAULTS, ids=[" ".join(case[:2]) for case in FAULTS])
def test_each_judge_disagrees_with_its_planted_fault(place, name, fault, problem):
    verdict = judged(place, name, fault, problem and problem(), draws=DRAWS.get(place))
    assert verdict.status == "disagree", verdict


@pytest.mark.parametrize(("height", "slope", "status"), [(1, 1, "agree"), (1.01, 1, "disagree"), (1, 1.01, "disagree")])
def test_the_density_check_fails_on_a_wrong_value_or_gradient(height, slope, status, rng):
    def normal(height, slope):
        return lambda x: (-0.5 * height * x @ x, -slope * x)

    assert compare_densities(normal(height, slope), normal(1, 1), rng.normal(size=(20, 2)), "ab").status == status


def test_a_short_run_of_a_wrong_sampler_never_agrees():
    for seed in range(10):
        short = {"seed": seed, "draws": 250, "tolerance": 0.01}
        verdict = judged("ising", "wolff", handed(temperature=3.06), make_lattice(8, 3.0), **short)
        assert verdict.status != "agree"
        assert verdict.resolution > 0.01


@pytest.mark.parametrize(
    ("place", "name", "problem"),
    [
        ("ising", "wolff", make_lattice(8, 3.0)),
        ("ising", "wolff", make_lattice(6, 3.0, 1.0, 0.2)),
        ("ising", "wolff", make_lattice(12, 3.0, 1.0, 0.2)),
        ("seven-scientists/pair", "quadrature", None),
        ("random-walk", "timed-walks", None),
        ("slice/peak-and-tail", "waits", None),
        ("monte-carlo", "discrete", None),
    ],
)
def test_the_resolution_is_the_least_tolerance_that_agrees(place, name, problem):
    resolution = judged(place, name, None, problem, draws=500).resolution
    assert judged(place, name, None, problem, draws=500, tolerance=1.01 * resolution).status == "agree"
    doubt = judged(place, name, None, problem, draws=500, tolerance=0.99 * resolution)
    assert (doubt.status, doubt.resolution) == ("inconclusive", resolution)
    assert doubt.growth[0] > 1
    assert "more draws" in doubt.advice


def test_the_runner_draws_more_unless_the_user_set_the_length():
    topic, problem = catalogue.find("ising"), make_lattice(8, 3.0)
    for draws, status in [(None, "agree"), (2_000, "inconclusive")]:
        trial = Trial(topic, problem, Settings(draws=draws, tolerance=0.03))
        fit, verdict = trial.judge("wolff", topic.methods["wolff"])
        assert (verdict.status, fit.shape[1] > 2_000) == (status, draws is None)


@pytest.mark.parametrize(
    ("shifts", "status", "note"),
    [([0.08, 0], "agree", "did not recur"), ([1, 0], "inconclusive", "far more"), ([1, 1], "disagree", "twice")],
)
def test_a_disagreement_must_recur_on_fresh_draws(shifts, status, note):
    shifts, seen = iter(shifts), []

    def sampler(problem, sampling):
        seen.append(sampling.rng.standard_normal((4, sampling.draws)))
        return Estimate({"x": seen[-1] + next(shifts)})

    def judge(fit, trial):
        return averages.within_error([averages.mean_gap("x", fit.values["x"], 0, 1, 1)], "zero", trial.tolerance, "")

    topic = catalogue.find("random-walk")
    verdict = Trial(topic, topic.load(), Settings(draws=2_000)).judge(
        "x", Method(sampler, "", Promise("known", judge))
    )[1]
    assert verdict.status == status
    assert note in (verdict.notes or [verdict.reason])[0]
    assert not np.array_equal(*seen)


def test_draws_that_are_too_spread_out_do_not_shrink_their_own_gap(rng):
    wild = 0.5 + 100 * rng.standard_normal((4, 2_000))
    assert averages.within_error([averages.mean_gap("x", wild, 0, 1, 1)], "", 0.1, "").status == "inconclusive"
    assert averages.within_error([averages.moment_gaps("x", wild, 0, 1, 1)], "", 0.1, "").status == "disagree"
    assert averages.within_error([averages.mean_gap("x", wild * np.nan, 0, 1, 1)], "", 0.1, "").status == "disagree"


@pytest.mark.parametrize(
    ("value", "error", "status"),
    [(2, 0.1, "agree"), (2, 1, "inconclusive"), (0, 1, "inconclusive"), (0, 0.1, "disagree"), (np.nan, 1, "disagree")],
)
def test_an_inequality_is_decided_only_beyond_chance(value, error, status):
    safe = averages.above("y", Average(5, 0.1), 1)
    assert averages.clears([safe, averages.above("x", Average(value, error), 1)], "").status == status
    assert averages.clears([safe, averages.below("x", Average(-value, error), -1)], "").status == status


@pytest.mark.parametrize(
    ("place", "name", "noise", "problem"),
    [
        ("variational/faithful", "mcem", altered("details", "imputations", np.ones_like), None),
        ("variational/digits", "vae", scaled("details", "scores", 100), replace(problems.digits(), epochs=20)),
    ],
)
def test_a_method_cannot_pass_by_claiming_a_large_error(place, name, noise, problem):
    assert judged(place, name, None, problem, draws=800).status == "agree"
    assert judged(place, name, noise, problem, draws=800).status == "inconclusive"


def test_advice_names_only_causes_that_can_apply():
    lattice = make_lattice(8, 3.0)
    assert "converge" not in judged("ising", "wolff", handed(temperature=3.3), lattice, draws=500).advice
    assert "converge" not in judged("random-walk", "transition-matrix", handed(states=22)).advice
    one_chain = judged("ising", "wolff", None, lattice, chains=1)
    assert (one_chain.advice, one_chain.growth) == ("Set chains to 2 or more.", None)


def test_the_transfer_matrix_gives_the_enumerations_variances():
    problem = make_lattice(4, 2.0, -1.0, 0.7)
    *values, probability = exact_ising.enumeration(problem)
    variances = np.diag(np.cov(values, aweights=probability, bias=True))
    assert exact_ising.transfer_moments(problem)[1] == pytest.approx(variances, rel=1e-4)


@pytest.mark.parametrize(("draws", "repeats"), [(1, 1), (4, 1), (20, 1), (1, 500), (3, 200)])
def test_a_pareto_k_that_cannot_be_fitted_is_unknown(draws, repeats, rng):
    log_likelihood = rng.standard_normal((draws, 3)).repeat(repeats, axis=0)
    elpd, pareto_k = model_checks.leave_one_out(log_likelihood)
    assert np.isfinite(elpd).all()
    assert np.isnan(pareto_k).all()
    assert "too few distinct draws" in model_checks.loo_exhibit(log_likelihood, 3).caption
