"""What is read from a PyMC model's graph: its log likelihood, the variables that others determine, and its identity."""

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from pymc.distributions import transforms

from bayes_gallery.data.errors import InputError
from bayes_gallery.engine.ppl import discrete
from bayes_gallery.engine.ppl.compiling import compiled_once
from bayes_gallery.engine.ppl.derived import derivation
from bayes_gallery.engine.ppl.evaluation import interpret, quietly
from bayes_gallery.engine.ppl.graphs import Graphs
from bayes_gallery.engine.ppl.reference import Reference
from bayes_gallery.inference.sampling import Sampling
from bayes_gallery.scripts.labels import labels_of_model

Y, COUNTS, EYE = np.array([0.3, 0.7, 0.2]), np.array([1, 0, 2]), np.eye(3)
OBSERVED = {
    "censored": lambda s: pm.Censored("y", pm.Normal.dist(s), 0.2, 0.7, observed=Y),
    "truncated": lambda s: pm.Truncated("y", pm.Gamma.dist(s, 1), upper=1, observed=Y),
    "custom density": lambda s: pm.CustomDist("y", s, logp=lambda y, s: -s * y**2, observed=Y),
    "custom graph": lambda s: pm.CustomDist("y", s, dist=lambda s, n: pt.exp(pm.Normal.dist(s, size=n)), observed=Y),
    "random walk": lambda s: pm.GaussianRandomWalk("y", s, s, init_dist=pm.Normal.dist(), observed=Y),
    "mixture": lambda s: pm.NormalMixture("y", Y / Y.sum(), s * Y, 1, observed=Y),
    "hurdle": lambda s: pm.HurdlePoisson("y", 0.4, s, observed=COUNTS),
    "ordered": lambda s: pm.OrderedLogistic("y", s * Y, np.array([0.0, 1.0]), observed=COUNTS),
    "precision matrix": lambda s: pm.MvNormal("y", s * Y, tau=s * EYE + 1, observed=EYE),
    "data containers": lambda s: pm.Normal("y", s * pm.Data("x", Y), observed=pm.Data("outcome", Y)),
    "potential": lambda s: pm.Potential("y", -(s**3)),
    "slice of varying length": lambda s: pm.Normal("y", (s * Y)[: 1 + (s > 1)].sum(), observed=Y),
    "branch": lambda s: pm.Normal("y", pytensor.ifelse(s > 1, s, -s), observed=Y),
}


def graphs_of(rest, kind=Graphs):
    """A model of a positive `s`, and of whatever `rest` makes from it."""
    with quietly(), pm.Model() as model:
        rest(pm.LogNormal("s"))
    return kind(model)


@pytest.mark.parametrize("name", OBSERVED)
def test_the_log_likelihood_of_many_draws_is_pymcs_of_each(name):
    graphs, s = graphs_of(OBSERVED[name]), np.array([1.5, 0.4, 2.0])
    of_one = interpret(graphs.model.value_vars, [graphs.model.datalogp])
    found = derivation(graphs, ["s"]).log_likelihood({"s": s[None]}, graphs.input_values)
    np.testing.assert_allclose(found[0], [of_one(np.log(each))[0] for each in s], rtol=1e-6)


def test_one_log_likelihood_serves_models_with_other_predictors():
    first, second = (graphs_of(lambda s, x=x: pm.Potential("y", (s * x) ** 2)) for x in (Y, 2 * Y))
    assert derivation(first, ["s"]) is derivation(second, ["s"])
    found = derivation(second, ["s"]).log_likelihood({"s": np.ones((1, 1))}, second.input_values)
    assert found.item() == pytest.approx(4 * Y @ Y)


def test_a_random_density_is_named_as_left_out_and_is_not_sampled():
    graphs = graphs_of(lambda s: pm.Simulator("y", lambda rng, s, size: rng.normal(s, 1, size), s, observed=Y))
    assert derivation(graphs, ["s"]).lost_likelihood == ["log likelihood"]
    with pytest.raises(InputError, match="density is random"):
        compiled_once(graphs, id)


@pytest.mark.parametrize(
    ("function", "is_determined"),
    [
        (lambda s, z: pt.exp(1 + s * z), True),
        (lambda s, z: (EYE + s) @ z, True),
        (lambda s, z: z**2, False),
        (lambda s, z: z - z.mean(), False),
        (lambda s, z: z * COUNTS, False),
        (lambda s, z: z[:2], False),
    ],
)
def test_a_free_variable_is_recovered_only_if_it_is_determined(function, is_determined, rng):
    graphs = graphs_of(lambda s: pm.Deterministic("u", function(s, pm.Normal("z", shape=3))))
    truth = graphs.values(graphs.scattered(rng, 5)[None])
    found = derivation(graphs, ["s", "u"]).complete({name: truth[name] for name in "su"}, [], [])
    assert ("z" in found) == is_determined
    np.testing.assert_allclose(found.get("z", truth["z"]), truth["z"])


class Scaled(pt.Op):
    """It claims to equal every other Scaled."""

    __props__ = ()
    itypes = otypes = (pt.dscalar,)

    def __init__(self, factor):
        self.factor = factor

    def perform(self, node, inputs, outputs):
        outputs[0][0] = np.asarray(self.factor * inputs[0])


def decayed(s, rate):
    return pytensor.scan(lambda old: rate * old, outputs_info=s, n_steps=3, return_updates=False)


@pytest.mark.parametrize(
    ("rest", "is_reused"),
    [
        (lambda s, c: pm.Normal("y", s, observed=pm.Data("outcome", c * Y)), True),
        (lambda s, c: pm.Normal("y", s * pytensor.shared(c), observed=Y), False),
        (lambda s, c: pm.Normal("y", s * pm.Data("x", c), observed=Y), False),
        (lambda s, c: pm.Normal("y", decayed(s, c), observed=Y), False),
        (lambda s, c: pm.Normal("y", Scaled(c)(s), observed=Y), False),
        (lambda s, c: pm.CustomDist("y", s, logp=lambda y, s: -c * s * y, observed=Y), False),
        (lambda s, c: pm.Normal("z", s, initval=c), False),
    ],
)
def test_compiled_code_is_reused_only_for_other_observations(rest, is_reused):
    def make(graphs):
        return object()

    first, second = (compiled_once(graphs_of(lambda s, c=c: rest(s, c)), make) for c in (0.5, 0.8))
    assert (first is second) == is_reused


@pytest.mark.slow
def test_a_deterministic_that_raises_an_error_does_not_crash_nutpie():
    """The inverse of a singular matrix did so in the warm-up of a mixture."""
    reference = graphs_of(lambda s: pm.Deterministic("d", pytensor.raise_op.Assert()(s, s < 1)), Reference)
    values = reference.sample(Sampling.seeded(0, chains=1, draws=100, tune=100)).values
    assert 0 < np.isnan(values["d"]).sum() < 100
    assert np.nanmax(values["d"]) < 1


@pytest.mark.parametrize(
    ("prior", "is_refused"),
    [
        (lambda s: pm.Normal("x", shape=3, transform=transforms.ordered), True),
        (lambda s: pm.Normal("x", transform=transforms.log), True),
        (lambda s: pm.HalfNormal("x", shape=3, transform=transforms.ordered), True),
        (lambda s: pm.Uniform("x", 0, 2, default_transform=transforms.Interval(0, 1)), True),
        (lambda s: pm.HalfNormal("x", default_transform=transforms.log_exp_m1), False),
        (lambda s: pm.HalfNormal("x", default_transform=None), False),
        (lambda s: pm.Uniform("x", 0, s), False),
        (lambda s: pm.TruncatedNormal("x", lower=s), False),
        (lambda s: pm.Truncated("x", pm.Gamma.dist(2, 1), upper=s), False),
        (lambda s: pm.ZeroSumNormal("x", shape=3), False),
        (lambda s: pm.Dirichlet("x", Y), False),
        (lambda s: pm.LKJCholeskyCov("x", n=2, eta=2, sd_dist=pm.HalfNormal.dist(), compute_corr=False), False),
    ],
)
def test_a_prior_is_not_simulated_if_its_transform_may_constrain_it(prior, is_refused, rng):
    graphs = graphs_of(lambda s: pm.Normal("y", prior(s).sum(), observed=Y))
    if is_refused:
        with pytest.raises(InputError, match=r"constrain 'x'.*define simulate"):
            graphs.simulator(rng)
    else:
        assert "x" in graphs.simulator(rng)()[0]


@pytest.mark.slow
def test_entries_are_locked_only_if_they_might_change_together():
    def rest(s):
        pm.Multinomial("shares", 1, [0.998, 0.001, 0.001])
        pm.Uniform("inside", (cell := pm.Bernoulli("cell", 0.5)), cell + 1, default_transform=None)
        pm.Normal("almost certain", pm.Bernoulli("on", 0.5), 0.1, observed=1)
        pm.Bernoulli("seen", pm.Bernoulli("occupied", 0.5, shape=3) * s / (1 + s), observed=[1, 0, 1])

    estimate = discrete.sample(graphs_of(rest), Sampling.seeded(0, chains=2, draws=100, tune=100))
    assert estimate.locked == ("shares[0]", "shares[1]", "shares[2]", "cell")


@pytest.mark.parametrize(
    ("mean", "assignments"),
    [
        (lambda mu, z: pt.switch(z, mu[1], mu[0]), ["z"]),
        (lambda mu, z: z * mu[1] + (1 - z) * mu[0], ["z"]),
        (lambda mu, z: pm.Normal("latent", pt.switch(pt.eq(z, 0), mu[0], mu[1])), ["z"]),
        (lambda mu, z: pt.switch(z, mu.sum(), 0), []),
    ],
)
def test_an_assignment_need_not_be_an_index(mean, assignments):
    def rest(s):
        centre = mean(pm.Normal("mu", shape=2), pm.Bernoulli("z", 0.5, shape=3))
        pm.Normal("y", centre, s + pm.Bernoulli("outlier", 0.5, shape=3), observed=Y)

    assert labels_of_model(graphs_of(rest), ["mu"]).assignments == assignments
