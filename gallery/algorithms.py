"""What a page shows of a method: its mathematics and its steps. These are the algorithms that several topics use."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

from bayes_gallery.data.formulas import priors
from bayes_gallery.inference.approximations.laplace import Laplace, laplace
from bayes_gallery.inference.samplers import hmc, independence, langevin, metropolis, nuts, warm_up
from bayes_gallery.inference.samplers.slice import shrink, slice_step, step_out

type Kind = Literal[
    "Closed forms and exact draws",
    "Rejection and importance sampling",
    "Gibbs sampling",
    "Metropolis-Hastings",
    "Slice sampling",
    "Hamiltonian Monte Carlo",
    "Laplace's approximation",
    "Variational inference",
    "EM and k-means",
    "Optimisation",
    "Smoothers and predictors",
]


class Listing(NamedTuple):
    place: str
    source: str


class Algorithm(NamedTuple):
    kind: Kind
    """Its heading on the index."""
    steps: Sequence[Callable[..., Any] | Listing]
    """The functions to read, in order. Whatever they call in inference/ is folded beneath them."""
    mathematics: Sequence[str] = ()
    """A line of LaTeX at a time."""


METRIC = (
    r"\text{position}\ \mathbf{x}\text{: all the unconstrained parameters} \qquad"
    r" \text{target density}\ p \qquad \text{step size}\ \epsilon \qquad"
    r" \text{metric}\ L L^\top \approx \mathrm{Cov}(\mathbf{x})"
)
ENERGY = (
    r"\text{momentum}\ \mathbf{v} \sim \mathrm{Normal}(0,\ I) \qquad"
    r" H(\mathbf{x}, \mathbf{v}) = -\log p(\mathbf{x}) + \mathbf{v}^\top \mathbf{v} / 2"
)
KICK = r"\mathbf{v} \leftarrow \mathbf{v} + \frac{\epsilon}{2} L^\top \nabla \log p(\mathbf{x})"
LEAPFROG = rf"{KICK} \qquad \mathbf{{x}} \leftarrow \mathbf{{x}} + \epsilon L \mathbf{{v}} \qquad {KICK}"
HAMILTONIAN = [METRIC, ENERGY, LEAPFROG, r"P(\text{accept}) = \min(1,\ \exp(H_{\text{start}} - H_{\text{end}}))"]
NEWTON_STEP = (
    r"A = -\nabla \nabla \log p(\mathbf{w} \mid \mathbf{y}) \qquad"
    r" \mathbf{w} \leftarrow \mathbf{w} + A^{-1} \nabla \log p(\mathbf{w} \mid \mathbf{y}) \qquad"
    r" \text{from the prior's centre until it reaches the mode,}\ \hat{\mathbf{w}}"
)
ORTHOGONAL = (
    r"X\text{: a constant, and the centred columns turned and scaled so that}\ X^\top X = n I \qquad"
    r" \text{coef} = T \mathbf{w},\ \text{where}\ X = \text{your columns} \times T"
)
CAUCHY_PRIOR = (
    r"\text{by default,}\ \mathbf{w} \sim \mathrm{Cauchy}(\mathbf{m},\ \text{scales}\ s_j)\ \text{jointly} \qquad"
    rf" \mathbf{{m}}\text{{: the fit of the constant alone}} \qquad s_0 = {priors.CONSTANT_SCALE:g} \qquad"
)
WIDE_CAUCHY = CAUCHY_PRIOR + rf" s_j = {priors.WIDEST_SCALE:g}"
CAUCHY_BY_SHARES = (
    CAUCHY_PRIOR + rf" s_j = \min({priors.WIDEST_SCALE:g},\ (2 \sum q_k (1 - q_k))^{{-1/2}})"
    r" \qquad q_k\text{: each outcome's share of the rows}"
)

HMC = Algorithm("Hamiltonian Monte Carlo", [hmc.hmc_step, hmc.hamiltonian_move, hmc.leapfrog], HAMILTONIAN)
LANGEVIN = HMC._replace(steps=[langevin.langevin_step, hmc.hamiltonian_move, hmc.leapfrog])
NUTS = Algorithm(
    "Hamiltonian Monte Carlo",
    [nuts.nuts_step, nuts.extend, nuts.merge, nuts.turns, hmc.leapfrog, warm_up.adapt_step, warm_up.windows],
    [
        METRIC,
        ENERGY,
        LEAPFROG.replace(r"\epsilon L \mathbf", r"\frac{\epsilon}{1 + \epsilon^2/4} L \mathbf"),
        r"\text{it turns if, at either end,} \qquad \mathbf{v}_{\text{end}}^\top \sum_i \mathbf{v}_i \le 0 \qquad"
        rf" \text{{it diverges if}}\ H - H_{{\text{{start}}}} \ge {hmc.DIVERGENCE:g} \qquad"
        rf" \text{{at most {nuts.MOST_DOUBLINGS} doublings}}",
        r"\text{that is tested on each union of two halves,} \qquad"
        r" \text{and on each half with the other's nearest point}",
        r"\text{weight of point}\ i \propto \exp(-H_i) \qquad"
        r" P(\text{take the new half's point}) = \min(1,\ \text{its weight} / \text{the old half's})",
        r"\text{warm-up:}\ \log \epsilon \leftarrow \min(\log 2 \epsilon_0 - \sqrt{t}\, \bar{H} / \gamma,"
        rf"\ \log {nuts.LONGEST_STEP}) \qquad \bar{{H}}\text{{: the running mean of 0.8 less the acceptance}} \qquad"
        r" \text{(0.9 if}\ L\ \text{was not fitted beforehand)}",
        r"\text{the cap is needed, because on a Gaussian this leapfrog accepts any step} \qquad"
        r" L\ \text{is re-estimated from the draws of each window}",
    ],
)
METROPOLIS = Algorithm(
    "Metropolis-Hastings",
    [metropolis.metropolis_step],
    [
        METRIC,
        r"\mathbf{x}' \sim \mathrm{Normal}(\mathbf{x},\ \epsilon^2 L L^\top) \qquad"
        r" P(\text{accept}) = \min\left(1,\ \frac{p(\mathbf{x}')}{p(\mathbf{x})}\right)",
    ],
)
SLICE = Algorithm(
    "Slice sampling",
    [slice_step, step_out, shrink],
    [r"\text{level}\ u \sim \mathrm{Uniform}(0,\ p(x)) \qquad x' \sim \mathrm{Uniform}\{x : p(x) \ge u\}"],
)
NEWTON = Algorithm("Optimisation", [laplace], [NEWTON_STEP])
LAPLACE = Algorithm(
    "Laplace's approximation",
    [laplace, Laplace.draw],
    [NEWTON_STEP, r"p(\mathbf{w} \mid \mathbf{y}) \approx \mathrm{Normal}(\hat{\mathbf{w}},\ A^{-1})"],
)
INDEPENDENCE = Algorithm(
    "Metropolis-Hastings",
    [
        independence.independence,
        independence.StudentT,
        independence.accept_or_reject,
        independence.fit_proposal,
        laplace,
    ],
    [
        NEWTON_STEP,
        r"\text{propose}\ \mathbf{w}' \sim q = \mathrm{StudentT}_\nu(\hat{\mathbf{w}},\ A^{-1}) \qquad"
        r" \nu = 12 + 4 d\ \text{in}\ d\ \text{dimensions}",
        r"\text{weigh}\ r(\mathbf{w}) = \frac{p(\mathbf{w} \mid \mathbf{y})}{q(\mathbf{w})} \qquad"
        r" P(\text{accept}) = \min\left(1,\ \frac{r(\mathbf{w}')}{r(\mathbf{w})}\right)",
        rf"\text{{a pilot refuses}}\ q\ \text{{if any}}\ r > {independence.MOST_WEIGHT:g}\ \mathrm{{mean}}(r) \qquad"
        r" \text{the second try has the pilot's weighted moments, and}\ \nu = 3 + d",
    ],
)
