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

from bayes_gallery.algorithms import NEWTON_STEP, Algorithm
from bayes_gallery.data.problems import variational as problems
from bayes_gallery.data.problems.variational import Batched
from bayes_gallery.inference import autoencoder, variational
from bayes_gallery.inference.approximations import mean_field, stochastic
from bayes_gallery.inference.mixture.em import maximisation
from bayes_gallery.inference.mixture.factors import NormalWishart
from bayes_gallery.inference.mixture.variational import (
    cavi,
    cavi_steps,
    monte_carlo_em,
    monte_carlo_em_step,
    update_responsibilities,
)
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


CAVI = partial(cavi, scattered=True)
AT_THE_PEAK = Promise("approximate", judges.judge_stochastic)
NOISE = r"\epsilon \sim \mathrm{Normal}(0,\ I)"
SVI = Algorithm(
    "Variational inference",
    [stochastic.ascend, stochastic.bound_gradient, variational.minibatch_gradients, stochastic.polyak_average],
    [
        r"\ell = \log p(\mathbf{w}) + \frac{N}{B} \sum_i \log p(y_i \mid \mathbf{w}) \qquad"
        r" \text{over } B \text{ random rows of } N",
        NOISE + r" \qquad g^{\pm} = \nabla \ell(\mathbf{m} \pm \mathbf{s} \odot \epsilon)",
        r"\frac{\partial L}{\partial m_j} \approx \frac{g_j^{+} + g_j^{-}}{2} \qquad"
        r" \frac{\partial L}{\partial \log s_j} \approx \frac{g_j^{+} - g_j^{-}}{2} s_j \epsilon_j + 1",
        r"m_j \leftarrow m_j + \mathrm{rate} \cdot \mathrm{variance}_j \frac{\partial L}{\partial m_j} \qquad"
        r" \log s_j \leftarrow \log s_j + \frac{\mathrm{rate}}{2} \frac{\partial L}{\partial \log s_j}",
    ],
)
ADVI = Algorithm(
    "Variational inference",
    [from_models("variational", "advi"), stochastic.polyak_average],
    [
        NOISE + r" \qquad s_j = \log(1 + e^{\rho_j}) \qquad \mathbf{w} = \mathbf{m} + \mathbf{s} \odot \epsilon",
        r"L \approx \log p(y, \mathbf{w}) - \log q(\mathbf{w}) \qquad \text{climbed by Adam in } \mathbf{m}, \rho",
    ],
)
COORDINATE_ASCENT = Algorithm(
    "Variational inference",
    [mean_field.coordinate_ascent, mean_field.MeanField.draw],
    [
        r"p = \mathrm{Normal}(\mu,\ \mathrm{cov} = \Lambda^{-1}) \qquad"
        r" \log q_j = \mathrm{E}_{\text{others}}[\log p] + c",
        r"m_j \leftarrow m_j - \frac{(\Lambda (\mathbf{m} - \mu))_j}{\Lambda_{jj}} \qquad"
        r" s_j = \frac{1}{\sqrt{\Lambda_{jj}}}",
    ],
)
MONTE_CARLO_EM = Algorithm(
    "EM and k-means",
    [monte_carlo_em_step, maximisation, monte_carlo_em],
    [
        r"p_{ik} \propto \pi_k\, \mathrm{Normal}(\mathbf{x}_i;\ \mu_k,\ \Sigma_k) \qquad"
        r" r_i \sim \mathrm{Multinomial}(M,\ p_i) / M",
        *mixture.M_STEP,
        r"\pi = \text{weight} \qquad \mu = \text{mean} \qquad \Sigma = \text{cov}",
    ],
)
CONJUGATE_CAVI = Algorithm(
    "Variational inference",
    [cavi_steps, NormalWishart.update, update_responsibilities, NormalWishart.draw],
    [
        mixture.MODEL[0],
        r"\pi \sim \mathrm{Dirichlet}(\alpha) \qquad \Sigma_k \sim \mathrm{InverseWishart}(\nu_0,\ \Psi) \qquad"
        r" \mu_k \sim \mathrm{Normal}(0,\ \mathrm{cov} = \Sigma_k / \kappa)",
        mixture.MOMENTS
        + r" \qquad S_k = \sum_i r_{ik} (\mathbf{x}_i - \bar{\mathbf{x}}_k)(\mathbf{x}_i - \bar{\mathbf{x}}_k)^\top",
        mixture.Q_WEIGHTS,
        r"\kappa_k = \kappa + n_k \qquad c_k = \frac{n_k}{\kappa_k} \bar{\mathbf{x}}_k \qquad"
        r" \Psi_k = \Psi + S_k + \kappa\, c_k \bar{\mathbf{x}}_k^\top",
        mixture.Q_COV,
        r"q(\mu_k \mid \Sigma_k) = \mathrm{Normal}(c_k,\ \Sigma_k / \kappa_k) \qquad V_k = \Lambda_k^{-1} / \kappa_k",
        *mixture.Q_ASSIGNMENTS,
    ],
)
RACE = Algorithm(
    "Variational inference",
    [variational.race, *SVI.steps[:3]],
    [
        *SVI.mathematics,
        r"\text{Newton: } " + NEWTON_STEP,
        r"\text{stop when} \qquad \frac{(\mathbf{m} - \hat{\mathbf{w}})^\top A (\mathbf{m} - \hat{\mathbf{w}})}{2 N}"
        r" < \text{accuracy} \qquad \hat{\mathbf{w}} = \text{mode}",
    ],
)
AUTOENCODER = Algorithm(
    "Variational inference",
    [autoencoder.bounds, autoencoder.bounds_gradient, autoencoder.adam],
    [
        r"(\mathbf{m},\ \log \mathbf{s}) = \mathrm{encoder}(\mathbf{x}) \qquad " + NOISE,
        r"\mathbf{z} = \mathbf{m} + \mathbf{s} \odot \epsilon \qquad \mathbf{a} = \mathrm{decoder}(\mathbf{z})",
        r"\mathrm{KL} = \sum_j \left(\frac{m_j^2 + s_j^2 - 1}{2} - \log s_j\right) \qquad"
        r" L \approx \sum_i (x_i a_i - \log(1 + e^{a_i})) - \mathrm{KL}",
        r"\mathbf{x} = \text{image} \qquad \mathbf{a} = \text{log odds} \qquad \epsilon = \text{noise}",
    ],
)

topic = Topic(
    name="variational",
    title="Variational inference",
    question="What is lost by optimising instead of sampling?",
    order=25,
    story=__doc__,
    mathematics=[
        r"y_i \sim \mathrm{Bernoulli}\left(\frac{1}{1 + \exp(-\mathbf{x}_i^\top \mathbf{w})}\right) \qquad"
        r" w_j \sim \mathrm{Normal}(0,\ \mathrm{sd} = \tau_j)",
        r"q(\mathbf{w}) = \prod_j \mathrm{Normal}(w_j;\ m_j,\ \mathrm{sd} = s_j)",
        r"L = \mathrm{E}_q[\log p(y, \mathbf{w}) - \log q(\mathbf{w})] \qquad"
        r" L = \log p(y) - \mathrm{KL}(q \parallel p) \leq \log p(y)",
        r"\mathbf{w} = \text{weight} \qquad \mathbf{m} = \text{mean} \qquad \mathbf{s} = \text{sd} \qquad"
        r" L = \text{bound}",
    ],
    load=load,
    model=from_models("logistic"),
    methods={
        "svi": Method(
            variational.stochastic,
            "mean field, by reparameterised gradients on minibatches",
            AT_THE_PEAK,
            algorithm=SVI,
        ),
        "advi": Method(advi, "mean field, by PyMC's ADVI", AT_THE_PEAK, algorithm=ADVI),
    },
    length=lambda problem: Length(800, tune=300),
    examples={
        "gaussian": example(
            "cavi",
            problems.correlated_gaussian,
            variational.gaussian_mean_field,
            "mean field, by coordinate ascent",
            Promise("approximate", judges.judge_gaussian),
            COORDINATE_ASCENT,
        ),
        "faithful": example(
            "mcem",
            problems.faithful,
            monte_carlo_em,
            "Monte Carlo EM",
            Promise("optimum", judges.judge_monte_carlo_em),
            MONTE_CARLO_EM,
        ),
        "mixture": Example(
            lambda: replace(problems.faithful(), question="On Old Faithful, beside PyMC's draws"),
            {
                "cavi": Method(
                    CAVI,
                    "the variational mixture",
                    mixture.topic.methods["variational"].promise,
                    algorithm=mixture.with_model(mixture.CAVI),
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
            CONJUGATE_CAVI,
        ),
        "million": example(
            "race",
            lambda: problems.more_wells(load()),
            variational.race,
            "minibatches against whole passes, to one accuracy",
            Promise("known", judges.judge_race),
            RACE,
        ),
        "digits": example(
            "vae",
            problems.digits,
            autoencoder.train,
            "a variational autoencoder",
            Promise("predictive", judges.judge_autoencoder),
            AUTOENCODER,
        ),
    },
    answer=page.answer,
    figures=page.figures,
    predict=BINARY.predict,
)

if __name__ == "__main__":
    from bayes_gallery.cli import run_topic

    run_topic(topic.name)
