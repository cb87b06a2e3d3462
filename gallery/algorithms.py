"""What a page shows of a method: its mathematics and its steps. These are the algorithms that several topics use."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

from bayes_gallery.inference.approximations.laplace import laplace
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


ENERGY = (
    r"\mathbf{p} \sim \mathrm{Normal}(0,\ I) \qquad"
    r" H(\mathbf{x}, \mathbf{p}) = -\log p(\mathbf{x}) + \mathbf{p}^\top \mathbf{p} / 2"
)
KICK = r"\mathbf{p} \leftarrow \mathbf{p} + \frac{\epsilon}{2} L^\top \nabla \log p(\mathbf{x})"
LEAPFROG = rf"{KICK} \qquad \mathbf{{x}} \leftarrow \mathbf{{x}} + \epsilon L \mathbf{{p}} \qquad {KICK}"
BY_ENERGY = r"P(\text{accept}) = \min(1,\ \exp(-\Delta H))"
NEWTON_STEP = (
    r"\mathbf{w} \leftarrow \mathbf{w} + A^{-1} \nabla \log p(\mathbf{w} \mid \mathbf{y}) \qquad"
    r" A = -\nabla \nabla \log p(\mathbf{w} \mid \mathbf{y})"
)

HMC = Algorithm(
    "Hamiltonian Monte Carlo", [hmc.hmc_step, hmc.hamiltonian_move, hmc.leapfrog], [ENERGY, LEAPFROG, BY_ENERGY]
)
NUTS = Algorithm(
    "Hamiltonian Monte Carlo",
    [nuts.nuts_step, nuts.extend, nuts.merge, nuts.turns, hmc.leapfrog, warm_up.adapt_step],
    [
        ENERGY,
        LEAPFROG.replace(r"\epsilon L \mathbf", r"\frac{\epsilon}{1 + \epsilon^2/4} L \mathbf"),
        r"\text{stop when } \mathbf{p}_{\text{end}}^\top \sum_i \mathbf{p}_i \le 0 \text{ at either end} \qquad"
        r" P(\text{point } i) \propto \exp(-H_i)",
    ],
)
LANGEVIN = Algorithm(
    "Hamiltonian Monte Carlo",
    [langevin.langevin_step, hmc.hamiltonian_move, hmc.leapfrog],
    [ENERGY, LEAPFROG, BY_ENERGY],
)
METROPOLIS = Algorithm(
    "Metropolis-Hastings",
    [metropolis.metropolis_step],
    [
        r"\mathbf{x}' \sim \mathrm{Normal}(\mathbf{x},\ \epsilon^2 L L^\top) \qquad"
        r" P(\text{accept}) = \min\left(1,\ \frac{p(\mathbf{x}')}{p(\mathbf{x})}\right)"
    ],
)
SLICE = Algorithm(
    "Slice sampling",
    [slice_step, step_out, shrink],
    [r"u \sim \mathrm{Uniform}(0,\ p(x)) \qquad x' \sim \mathrm{Uniform}\{x : p(x) \ge u\}"],
)
NEWTON = Algorithm("Optimisation", [laplace], [NEWTON_STEP])
LAPLACE = Algorithm(
    "Laplace's approximation",
    [laplace],
    [NEWTON_STEP, r"p(\mathbf{w} \mid \mathbf{y}) \approx \mathrm{Normal}(\hat{\mathbf{w}},\ A^{-1})"],
)
INDEPENDENCE = Algorithm(
    "Metropolis-Hastings",
    [independence.independence, independence.accept_or_reject, independence.fit_proposal, laplace],
    [
        r"\mathbf{w}' \sim q = \mathrm{StudentT}_\nu(\hat{\mathbf{w}},\ A^{-1}) \qquad"
        r" A = -\nabla \nabla \log p(\hat{\mathbf{w}} \mid \mathbf{y})",
        r"r(\mathbf{w}) = \frac{p(\mathbf{w} \mid \mathbf{y})}{q(\mathbf{w})} \qquad"
        r" P(\text{accept}) = \min\left(1,\ \frac{r(\mathbf{w}')}{r(\mathbf{w})}\right)",
    ],
)
