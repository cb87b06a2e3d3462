"""Variational inference turns integration into optimisation. It chooses a family of simple distributions q, and finds
the member that is nearest to the posterior in the divergence KL(q ‖ p). That divergence cannot be computed, but the log
evidence less the divergence can, so raising this bound comes to the same thing. EM climbs a bound of the same kind.

The price lies in the direction of the divergence. It punishes q for going where the posterior does not, and hardly at
all for leaving parts out. Mean field, in which every variable is independent, therefore has about the right centre and
too little spread. Each method here is judged on solving its own approximation, and not on matching the posterior.

The reward is that an optimiser can live with noise. A draw from q and a handful of rows give an unbiased gradient, so a
step costs the same however much data there is, and the same steps can train a neural network.
"""

from dataclasses import replace
from functools import partial
from typing import Any

from bayes_gallery.algorithms import Algorithm
from bayes_gallery.data.problems import variational as problems
from bayes_gallery.data.problems.variational import Batched
from bayes_gallery.inference import autoencoder, variational
from bayes_gallery.inference.approximations import mean_field, stochastic
from bayes_gallery.inference.mixture import variational as mixture_variational
from bayes_gallery.inference.sampling import Estimate, Sampling
from bayes_gallery.topic import Example, Length, Method, Promise, Topic, from_models
from bayes_gallery.topics import mixture
from bayes_gallery.topics.judges import variational as judges
from bayes_gallery.topics.judges.mixture import judge_mixture
from bayes_gallery.topics.pages import variational as page
from bayes_gallery.topics.shared.outcomes import BINARY

LEAST_ADVI_STEPS = 4_000
STEPS_PER_ADVI_STEP = 32  # ADVI reads every row at each step


def load(batch: int = 128, steps: int = 320_000) -> Batched:
    """
    batch: the rows in each minibatch, from 8 to all 3,020 of the Bangladesh wells
    steps: how many minibatches to climb on, from 40,000 to 2,000,000
    """
    return problems.wells(batch, steps)


def advi(problem: Batched, sampling: Sampling) -> Estimate:
    """PyMC's iterates jitter as ours do, so they are averaged in the same way."""
    from bayes_gallery.engine.ppl.evaluation import quietly

    steps = max(LEAST_ADVI_STEPS, problem.steps // STEPS_PER_ADVI_STEP)
    with quietly():
        path = from_models("variational", "advi")(problem, steps, int(sampling.rng.integers(2**30)), sampling.report)
    return variational.as_estimate(mean_field.MeanField(*path), sampling)


def example(name: str, load: Any, function: Any, about: str, promise: Promise, algorithm: Algorithm) -> Example:
    return Example(load, {name: Method(function, about, promise, algorithm=algorithm)}, {"model": None})


CAVI = partial(mixture_variational.cavi, scattered=True)
AT_THE_PEAK = Promise("approximate", judges.judge_stochastic)

topic = Topic(
    name="variational",
    title="Variational inference",
    question="What is lost by optimising instead of sampling?",
    order=25,
    story=__doc__,
    mathematics=[
        (
            r"y_i \sim \mathrm{Bernoulli}\left(\frac{1}{1 + \exp(-\mathbf{x}_i^\top \mathbf{w})}\right) \qquad"
            r" q(\mathbf{w}) = \prod_j \mathrm{Normal}(w_j;\ m_j,\ s_j^2)"
        ),
        (
            r"L(q) = \mathrm{E}_q[\log p(y, \mathbf{w}) - \log q(\mathbf{w})] = \log p(y) - \mathrm{KL}(q \parallel p)"
            r" \leq \log p(y)"
        ),
        (
            r"\nabla_{\mathbf{m}} L = \mathrm{E}_{\epsilon}[\nabla \log p(y,\ \mathbf{m} + \mathbf{s} \odot \epsilon)]"
            r" \qquad \epsilon \sim \mathrm{Normal}(0, I)"
        ),
    ],
    load=load,
    model=from_models("logistic"),
    methods={
        "svi": Method(
            variational.stochastic,
            "mean field, by reparameterised gradients on minibatches",
            AT_THE_PEAK,
            algorithm=Algorithm(
                "Variational inference", [stochastic.bound_gradient, stochastic.ascend, variational.minibatch_gradients]
            ),
        ),
        "advi": Method(advi, "mean field, by PyMC's ADVI", AT_THE_PEAK),
    },
    length=lambda problem: Length(800, tune=300),
    examples={
        "gaussian": example(
            "cavi",
            problems.correlated_gaussian,
            variational.gaussian_mean_field,
            "mean field, by coordinate ascent",
            Promise("approximate", judges.judge_gaussian),
            Algorithm("Variational inference", [mean_field.coordinate_ascent]),
        ),
        "faithful": example(
            "mcem",
            problems.faithful,
            mixture_variational.monte_carlo_em,
            "Monte Carlo EM",
            Promise("optimum", judges.judge_monte_carlo_em),
            Algorithm("EM and k-means", [mixture_variational.monte_carlo_em_step]),
        ),
        "mixture": Example(
            lambda: replace(problems.faithful(), question="On Old Faithful, beside PyMC's draws"),
            {
                "cavi": Method(
                    CAVI,
                    "the variational mixture",
                    mixture.topic.methods["variational"].promise,
                    algorithm=mixture.CAVI,
                )
            },
            {name: getattr(mixture.topic, name) for name in ("model", "restart", "labels", "compared")},
        ),
        "pruning": example(
            "cavi",
            problems.overfitted_faithful,
            CAVI,
            "the variational mixture, by coordinate ascent",
            Promise("approximate", judge_mixture),
            mixture.CAVI,
        ),
        "million": example(
            "race",
            lambda: problems.more_wells(load()),
            variational.race,
            "minibatches against whole passes, to one accuracy",
            Promise("known", judges.judge_race),
            Algorithm("Variational inference", [variational.race]),
        ),
        "digits": example(
            "vae",
            problems.digits,
            autoencoder.train,
            "a variational autoencoder",
            Promise("predictive", judges.judge_autoencoder),
            Algorithm("Variational inference", [autoencoder.bounds_gradient, autoencoder.train]),
        ),
    },
    answer=page.answer,
    figures=page.figures,
    predict=BINARY.predict,
)

if __name__ == "__main__":
    from bayes_gallery.cli import run_topic

    run_topic(topic.name)
