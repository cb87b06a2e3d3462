"""Each spin points up or down and prefers to match its four neighbours, or to differ from them if the coupling is
negative. When it is hot they ignore each other. When it is cold the whole lattice lines up. In between, at one sharp
temperature, there are domains of every size (MacKay, chapter 31).

That is the worst place for a sampler that flips one spin at a time, since a large domain can only be nibbled at its
edge. Wolff's method grows a cluster of like spins, with just the probability that makes flipping all of it a fair move.
Below the transition there is a second trap: up and down are equally likely, but single flips never cross from one to
the other, and chains that all sit in one mode pass R-hat. So our samplers also offer to reverse the whole lattice.

Mean field replaces each spin's neighbours by their average. It ignores the fluctuations that destroy order, so it
keeps the lattice magnetised far above the true transition.
"""

from dataclasses import replace
from functools import partial

from bayes_gallery.algorithms import Algorithm
from bayes_gallery.data.problems.lattice import CRITICAL_TEMPERATURE, Lattice, make_lattice
from bayes_gallery.inference.ising import methods, moves
from bayes_gallery.study import Fit
from bayes_gallery.topic import Example, Length, Method, Promise, Topic, from_models
from bayes_gallery.topics.judges import ising as judges
from bayes_gallery.topics.pages import ising as page

MOST_RUN = 128
PYMC_MIXES = 3.5  # the least temperature, over |coupling|, at which single flips cross between the modes often enough
EXACT = Promise("exact", judges.judge_sampler)
ENERGY_CHANGE = r"\Delta E = 2 s_i \left(J \sum_{j \text{ beside } i} s_j + h\right)"
HEAT_BATH_RULE = ENERGY_CHANGE + r" \qquad P(\text{flip } s_i) = \frac{1}{1 + \exp(\Delta E / T)}"
REVERSAL = r"P(\mathbf{s} \to -\mathbf{s}) = \frac{1}{1 + \exp(2 h \sum_i s_i / T)}"
SWEEP = (moves.sweep, moves.moves_for)
SINGLE_FLIPS = Algorithm("Gibbs sampling", [moves.heat_bath_rule, *SWEEP], [HEAT_BATH_RULE])
GIBBS = Algorithm("Gibbs sampling", [moves.heat_bath_rule, *SWEEP, moves.reverse], [HEAT_BATH_RULE, REVERSAL])
METROPOLIS = Algorithm(
    "Metropolis-Hastings",
    [moves.metropolis_rule, *SWEEP, moves.reverse],
    [ENERGY_CHANGE + r" \qquad P(\text{flip } s_i) = 0.9 \min(1,\ e^{-\Delta E / T})", REVERSAL],
)
CLUSTERS = Algorithm(
    "Metropolis-Hastings",
    [moves.flip_cluster, moves.advance, *GIBBS.steps],
    [
        r"P(j \text{ joins } i) = 1 - e^{-2 |J| / T} \qquad \text{if } J s_i s_j > 0",
        r"M = \sum_{i \text{ in the cluster}} s_i \qquad P(\text{flip it}) = \min(1,\ e^{-2 h M / T})",
        *GIBBS.mathematics,
    ],
)
MEAN_FIELD = Algorithm(
    "Variational inference",
    [methods.mean_field_spins, methods.mean_field],
    [
        r"q(\mathbf{s}) = \prod_i \frac{1 + m_i s_i}{2} \qquad"
        r" F = \sum_{\mathbf{s}} q(\mathbf{s}) (E(\mathbf{s}) + T \log q(\mathbf{s}))",
        r"m_{\text{black}} \leftarrow \tanh\left(\frac{4 J m_{\text{white}} + h}{T}\right) \qquad"
        r" m_{\text{white}} \leftarrow \tanh\left(\frac{4 J m_{\text{black}} + h}{T}\right)",
    ],
)
WOLFF = Method(methods.wolff, "Wolff's clusters, with a heat-bath sweep in each step", EXACT, algorithm=CLUSTERS)
STUCK = Method(
    methods.single_flips,
    "heat-bath sweeps alone, from every spin up",
    Promise("cautionary", judges.judge_stuck),
    algorithm=SINGLE_FLIPS,
)


def load(size: int = 4, temperature: float = 5.0, coupling: float = 1.0, field: float = 0.0) -> Lattice:
    """
    size: spins along each side of the periodic square, from 2 to 1,024; the default is 4
    temperature: the default is 5, and the critical one is 2.269185 times the size of the coupling
    coupling: positive if neighbours prefer to match, and negative if to differ; the default is 1
    field: the pull on every spin towards +1; the default is 0
    """
    problem = make_lattice(size, temperature, coupling, field)
    if problem.field or problem.coupling <= 0:  # then the magnetisation has no sharp transition
        return replace(problem, question="How do the spins settle, and how does that change with the temperature?")
    return problem


def example(question: str, *options: float) -> Lattice:
    return replace(make_lattice(*options), question=question)


def settled(problem: Lattice, fit: Fit) -> str:
    frozen = "Every draw of every chain has the same energy, as when a lattice is frozen, so R-hat cannot test it."
    return frozen if judges.is_frozen(fit) else ""


def without_pymc(problem: Lattice) -> str:
    slow = f"its single flips mix too slowly below {PYMC_MIXES} times the size of the coupling"
    return slow if problem.temperature < PYMC_MIXES * abs(problem.coupling) else ""


def too_large(problem: Lattice) -> str:
    slow = f"single flips take too long beyond size {MOST_RUN}; use `fit` with the default method"
    return slow if problem.size > MOST_RUN else ""


topic = Topic(
    name="ising",
    title="The Ising model",
    question="At what temperature does a magnet lose its order?",
    order=14,
    story=__doc__,
    mathematics=[
        r"E(\mathbf{s}) = -J \sum_{\langle i, j \rangle} s_i s_j - h \sum_i s_i \qquad s_i = \pm 1",
        r"p(\mathbf{s}) \propto \exp(-E(\mathbf{s}) / T) \qquad C = \mathrm{var}(E) / T^2",
        r"J = \text{coupling} \qquad h = \text{field} \qquad T = \text{temperature}",
    ],
    load=load,
    model=from_models("ising"),
    closed_form=judges.enumerated_draws,
    methods={
        "wolff": WOLFF,
        "gibbs": Method(methods.gibbs, "heat-bath Gibbs sampling, a spin at a time", EXACT, algorithm=GIBBS),
        "metropolis": Method(methods.metropolis, "Metropolis, a spin at a time", EXACT, algorithm=METROPOLIS),
        "mean-field": Method(
            methods.mean_field,
            "independent spins, fitted variationally",
            Promise("approximate", judges.judge_mean_field),
            algorithm=MEAN_FIELD,
        ),
    },
    compared=lambda problem, values: {name: values[name] for name in ("energy", "magnetisation")},
    length=lambda problem: Length(2_000 if problem.size <= MOST_RUN else 500),
    too_large=too_large,
    without_pymc=without_pymc,
    settled=settled,
    examples={
        "critical": Example(
            partial(example, "On 16 × 16 at the critical temperature", 16, CRITICAL_TEMPERATURE),
            ["wolff", "gibbs", "metropolis", "mean-field"],
        ),
        "cold": Example(partial(example, "On a cold 4 × 4 lattice", 4, 1.0), {"wolff": WOLFF, "single-flips": STUCK}),
        "frustrated": Example(
            partial(example, "On 7 × 7 in a field, where neighbours prefer to differ and cannot", 7, 1.5, -1.0, 1.0),
            ["wolff"],
        ),
    },
    answer=page.answer,
    figures=page.figures,
)

if __name__ == "__main__":
    from bayes_gallery.cli import run_topic

    run_topic(topic.name)
