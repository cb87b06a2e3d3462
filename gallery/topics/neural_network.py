"""Training a network with weight decay finds the peak of a posterior: the error function is minus the log likelihood,
and the decay is a Gaussian prior. But many other weights fit a small data set almost as well, and they disagree about
places where there are no data. The Bayesian prediction averages over them all, so it is sure only where they agree.

A single neuron has three weights and one peak, so Laplace's Gaussian is a fair summary and Langevin's noisy gradient
ascent can explore the rest. With a hidden layer, backpropagation supplies the gradient and NUTS does the exploring.

Swap two hidden units, or flip the signs of all the weights into and out of one, and the network computes the same
function. Its weights are therefore not identified, and the verdict is on what is: its predictions at five places.
"""

from dataclasses import replace

import pandas as pd
import xarray as xr

from bayes_gallery import algorithms
from bayes_gallery.agreement.promises import laplace, optimum
from bayes_gallery.algorithms import Algorithm
from bayes_gallery.data.problem import Values
from bayes_gallery.data.problems.network import PROBES, Network, invent_network
from bayes_gallery.inference import neural_network
from bayes_gallery.inference.samplers.nuts import nuts
from bayes_gallery.report.estimates import scalar_summary
from bayes_gallery.topic import Example, Length, Method, Topic, from_models, on_target
from bayes_gallery.topics.pages import neural_network as page


def load(hidden: int = 4, decay: float = 0.4) -> Network:
    """
    hidden: the number of hidden units, up to 32; 0 is a single neuron, on ten points that a line can separate
    decay: the weight decay, which is the prior precision of a hidden unit's weights; from 0.01 to 100
    """
    problem = invent_network(hidden, decay)
    return problem if hidden else replace(problem, question="How sure should a single neuron be?")


def compared(problem: Network, values: Values) -> Values:
    return {"probability": values["probability"]} if problem.hidden else {"weight": values["weight"]}


def summary(fit: xr.DataTree) -> pd.DataFrame:
    """The predictions; and the weights too where they mean something, which is for a single neuron."""
    return scalar_summary(fit, None if fit.posterior.sizes["connection"] == 3 else len(PROBES))


TRAINING = Algorithm(
    "Optimisation",
    [neural_network.best_fit],
    [
        r"G = -\sum_i \log P(t_i \mid y_i) \qquad"
        r" E_W = \frac{1}{2} \sum_{jk} w_{jk}^2 + \frac{1}{8} \left(b^2 + \sum_j v_j^2\right)",
        r"\text{minimise } G + \alpha E_W \text{ by L-BFGS} \qquad \frac{\partial G}{\partial a_i} = y_i - t_i",
    ],
)
topic = Topic(
    name="neural-network",
    title="A neuron and a neural network",
    question="How sure should a neural network be, away from its data?",
    order=17,
    story=__doc__,
    mathematics=[
        r"h_j = \tanh(\mathbf{w}_j^\top \mathbf{x}) \qquad a = b + \mathbf{v}^\top \mathbf{h} \qquad"
        r" y = \frac{1}{1 + e^{-a}} \qquad t \sim \mathrm{Bernoulli}(y)",
        r"w_{jk} \sim \mathrm{Normal}(0,\ \mathrm{sd} = 1 / \sqrt{\alpha}) \qquad"
        r" b,\ v_j \sim \mathrm{Normal}(0,\ \mathrm{sd} = 2 / \sqrt{\alpha})",
        r"P(t = 1 \mid \mathbf{x}, \text{data}) = \mathrm{E}[y(\mathbf{x}; \theta) \mid \text{data}]",
        r"\theta = (w, b, v) = \text{weight} \qquad \alpha = \text{decay} \qquad y = \text{probability}",
    ],
    load=load,
    model=from_models("neural_network"),
    methods={
        "nuts": Method(
            on_target(nuts, neural_network.target),
            "NUTS, with the gradient by backpropagation",
            algorithm=algorithms.NUTS,
        ),
        "best-fit": Method(neural_network.best_fit, "training with weight decay", optimum(), algorithm=TRAINING),
        "laplace": Method(
            neural_network.neuron_laplace,
            "Laplace's approximation, for the neuron",
            laplace(),
            algorithm=algorithms.LAPLACE,
        ),
        "langevin": Method(
            neural_network.neuron_langevin, "Langevin Monte Carlo, for the neuron", algorithm=algorithms.LANGEVIN
        ),
    },
    steps=[neural_network.log_density, neural_network.forward, neural_network.backpropagate],
    target=neural_network.target,
    compared=compared,
    length=lambda problem: Length(2_500 if problem.hidden else 4_000),
    examples={"neuron": Example(lambda: load(hidden=0), ["best-fit", "laplace", "langevin"])},
    answer=page.answer,
    figures=page.figures,
    summary=summary,
)

if __name__ == "__main__":
    from bayes_gallery.cli import run_topic

    run_topic(topic.name)
