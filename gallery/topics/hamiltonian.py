"""A posterior with strongly correlated parameters is a long, narrow ridge. A sampler's steps must be about as small as
the ridge is wide, or they fall off it. If each step forgets the direction of the last, as in Metropolis, Langevin and
Gibbs sampling, covering the ridge takes of the order of (length / width)² of them.

Hamiltonian Monte Carlo gives the point a momentum and lets it slide, so that its small steps add up in one direction
and only about length / width are needed. The leapfrog integrator nearly conserves the energy, and an accept step
removes what error is left. NUTS decides for itself when to stop. Langevin's method is the same with a single step.
Adler's overrelaxation gets a like persistence with no momentum, by jumping to the far side of each conditional.

These samplers are not told the ridge's shape. If warm-up is allowed to learn it, the ridge becomes round and even a
random walk does well. But a real posterior's ridges bend, and no one shape suits them, so both remedies are needed.
"""

from dataclasses import replace
from functools import partial

from bayes_gallery import algorithms
from bayes_gallery.algorithms import Algorithm
from bayes_gallery.data.errors import number_between
from bayes_gallery.data.problem import Values
from bayes_gallery.data.problems.toy_densities import Ridge
from bayes_gallery.inference import hamiltonian
from bayes_gallery.inference.hamiltonian import LEAPFROG_STEPS, STEP
from bayes_gallery.inference.samplers.hmc import hamiltonian_move, leapfrog
from bayes_gallery.topic import Example, Length, Method, Promise, Topic, from_models, general_samplers
from bayes_gallery.topics.judges import hamiltonian as judges
from bayes_gallery.topics.pages import hamiltonian as page
from bayes_gallery.topics.shared import toy_answers
from bayes_gallery.topics.shared.samplers import CREDIT

CONDITIONAL = r"\mu_i = x_i - \frac{(A \mathbf{x})_i}{A_{ii}} \qquad \sigma_i = \frac{1}{\sqrt{A_{ii}}}"
ADLER = Algorithm(
    "Gibbs sampling",
    [hamiltonian.overrelaxation_step, hamiltonian.conditional],
    [
        CONDITIONAL + r" \qquad z \sim \mathrm{Normal}(0,\ \mathrm{sd} = 1)",
        r"x_i \leftarrow \mu_i + \alpha\, (x_i - \mu_i) + \sqrt{1 - \alpha^2}\, \sigma_i z",
    ],
)
GIBBS = ADLER._replace(
    mathematics=[
        CONDITIONAL,
        r"x_i \sim \mathrm{Normal}(\mu_i,\ \mathrm{sd} = \sigma_i) \qquad \text{which is } \alpha = 0",
    ]
)
FIXED_LENGTH = algorithms.HMC._replace(steps=[hamiltonian.fixed_length_step, hamiltonian_move, leapfrog])
ABOUT = {
    "hmc": ("Hamiltonian Monte Carlo, for a random time", algorithms.HMC),
    "nuts": ("multinomial NUTS", algorithms.NUTS),
    "overrelaxation": ("Adler's overrelaxation", ADLER),
    "gibbs": ("Gibbs sampling", GIBBS),
    "langevin": ("the Metropolis-adjusted Langevin method", algorithms.LANGEVIN),
    "metropolis": ("random-walk Metropolis", algorithms.METROPOLIS),
}


def load(stiffness: float = 500.0, alpha: float = -0.89) -> Ridge:
    """
    stiffness: the precision across the ridge, from 10 to 2000; along it the precision is 0.5
    alpha: Adler's overrelaxation, from -0.99 to 0, which is Gibbs sampling
    """
    return Ridge(
        stiffness=number_between("stiffness", stiffness, 10, 2_000),
        alpha=number_between("alpha", alpha, -0.99, 0),
        dims={"x": ("axis",)},
        coords={"axis": ["1", "2"]},
        credit=CREDIT,
    )


def after_warm_up() -> Ridge:
    return replace(load(), question="After warm-up has learned the ridge's shape")


def compared(problem: Ridge, values: Values) -> Values:
    """Either coordinate is almost wholly distance along the ridge, and would hide a fault across it."""
    return {"x": values["x"], "across": problem.across(values["x"])}


topic = Topic(
    name="hamiltonian",
    title="Hamiltonian Monte Carlo and overrelaxation",
    question="How does a sampler get along a narrow ridge?",
    order=13,
    story=__doc__,
    mathematics=[
        r"\mathbf{x} \sim \mathrm{Normal}(\mathbf{0},\ \mathrm{cov} = A^{-1}) \qquad"
        r" H = \frac{1}{2} \mathbf{x}^\top A \mathbf{x} + \frac{1}{2} \mathbf{v}^\top \mathbf{v}",
        r"\frac{d\mathbf{x}}{dt} = \mathbf{v} \qquad \frac{d\mathbf{v}}{dt} = -A \mathbf{x}",
        r"\mathbf{x} = \text{position} \qquad \mathbf{v} = \text{momentum} \qquad A = \text{precision}",
    ],
    load=load,
    model=from_models("hamiltonian"),
    closed_form=toy_answers.ridge_draws,
    methods={
        **{
            name: Method(partial(hamiltonian.sample, name), about, algorithm=algorithm)
            for name, (about, algorithm) in ABOUT.items()
        },
        "hmc-resonant": Method(
            partial(hamiltonian.fixed_length, STEP),
            f"HMC with always {LEAPFROG_STEPS} leapfrog steps",
            Promise("cautionary", judges.judge_resonant),
            algorithm=FIXED_LENGTH,
        ),
        "hmc-unstable": Method(
            partial(hamiltonian.fixed_length, judges.UNSTABLE_STEP),
            "HMC with a step just too large",
            Promise("cautionary", judges.judge_unstable),
            algorithm=FIXED_LENGTH,
        ),
    },
    steps=[hamiltonian.log_density],
    target=hamiltonian.target,
    compared=compared,
    length=lambda problem: Length(6_000),
    examples={
        "warmed-up": Example(
            after_warm_up,
            {name: each for name, each in general_samplers(hamiltonian.target).items() if name in ABOUT},
            {"model": None, "length": lambda problem: Length(2_000)},
        )
    },
    answer=page.answer,
    figures=page.figures,
)

if __name__ == "__main__":
    from bayes_gallery.cli import run_topic

    run_topic(topic.name)
