"""A single neuron, and a network with one hidden layer, as posteriors over weights (MacKay, chapters 39, 41 and 44).

The neuron is logistic regression, so it borrows that density. The network's output is a neuron too, whose inputs are
the hidden units. Inputs are held as (input, row), so that inner loops run along rows.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from bayes_gallery.data.errors import NotApplicableError
from bayes_gallery.data.problem import Values
from bayes_gallery.data.problems.network import Network
from bayes_gallery.inference.compiled import in_place_kernel, kernel
from bayes_gallery.inference.kernels.vectors import add_scaled, dot
from bayes_gallery.inference.numerics import exp
from bayes_gallery.inference.regression import logistic
from bayes_gallery.inference.regression.logistic import BERNOULLI
from bayes_gallery.inference.samplers.langevin import langevin
from bayes_gallery.inference.sampling import Estimate, Sampling
from bayes_gallery.inference.target import Target

STARTS = 30
LANGEVIN_THIN = 20


class Data(NamedTuple):
    columns: np.ndarray
    outcome: np.ndarray
    prior_precision: np.ndarray


@kernel
def layers(weight: np.ndarray, inputs: int) -> tuple[np.ndarray, np.ndarray]:
    """Views of one vector: W, shaped (unit, input), and then the output's bias b and weights v."""
    hidden = weight.size // (inputs + 1)
    return weight[: hidden * inputs].reshape(hidden, inputs), weight[hidden * inputs :]


@kernel
def tanh(a: float) -> float:
    """In a form that the compiler can vectorise."""
    return 1.0 - 2.0 / (1.0 + exp(2.0 * a))


@in_place_kernel
def forward(w: np.ndarray, output: np.ndarray, x: np.ndarray, h: np.ndarray, activation: np.ndarray) -> None:
    """Fill the hidden units h = tanh(W x), and the output's activation a = b + v · h. Unit j, input k and row i."""
    b, v = output[0], output[1:]
    h[:], activation[:] = 0.0, b
    for j in range(len(w)):
        for k in range(len(x)):
            add_scaled(h[j], w[j, k], x[k])
        for i in range(activation.size):
            h[j, i] = tanh(h[j, i])
        add_scaled(activation, v[j], h[j])


@in_place_kernel
def backpropagate(
    v: np.ndarray, x: np.ndarray, h: np.ndarray, error: np.ndarray, by_w: np.ndarray, by_output: np.ndarray
) -> None:
    """The chain rule, from each row's error e = ∂/∂a:  ∂/∂b = Σ e,  ∂/∂v = Σ e h,  ∂/∂W = Σ e v (1 − h²) x.

    It fills `by_w` and `by_output`, and leaves each hidden unit's own error in place of h.
    """
    by_output[0] = error.sum()
    for j in range(len(h)):
        by_output[1 + j] = dot(error, h[j])
        for i in range(error.size):
            h[j, i] = error[i] * v[j] * (1.0 - h[j, i] ** 2)
        for k in range(len(x)):
            by_w[j, k] = dot(h[j], x[k])


@kernel
def log_density(weight: np.ndarray, data: Data) -> tuple[float, np.ndarray]:
    """Σ t a − log(1 + eᵃ) − ½ Σ α w², whose slope in each activation a is the error t − y. t is the `outcome`."""
    x, gradient = data.columns, np.empty(weight.size)
    (w, output), (by_w, by_output) = layers(weight, len(x)), layers(gradient, len(x))
    h, activation = np.empty((len(w), x.shape[1])), np.empty(x.shape[1])
    forward(w, output, x, h, activation)
    logp = logistic.log_likelihood(data.outcome, np.ones(activation.size), activation, x[0, :0], x[0, :0])
    # That leaves t − y in place of each a.
    backpropagate(output[1:], x, h, activation, by_w, by_output)
    for j in range(weight.size):
        logp -= 0.5 * data.prior_precision[j] * weight[j] ** 2
        gradient[j] -= data.prior_precision[j] * weight[j]
    return logp, gradient


@kernel
def activations(weights: np.ndarray, columns: np.ndarray) -> np.ndarray:
    each = np.empty((len(weights), columns.shape[1]))
    for draw in range(len(weights)):
        w, output = layers(weights[draw], len(columns))
        forward(w, output, columns, np.empty((len(w), columns.shape[1])), each[draw])
    return each


def predictions(problem: Network, weight: np.ndarray, design: np.ndarray) -> np.ndarray:
    """The probability of class 1, shaped (..., row), for weights shaped (..., connection)."""
    weights, columns = np.array(weight).reshape(-1, weight.shape[-1]), np.ascontiguousarray(design.T)
    activation = activations(weights, columns) if problem.hidden else weights @ columns
    return np.asarray(expit(activation).reshape(*weight.shape[:-1], -1))


def as_values(problem: Network, weight: np.ndarray) -> Values:
    return {"weight": weight, "probability": predictions(problem, weight, problem.probes)}


def target(problem: Network) -> Target:
    if not problem.hidden:
        return replace(BERNOULLI.target(problem.regression), unpack=partial(as_values, problem))
    precision = problem.prior_precision
    data = Data(np.ascontiguousarray(problem.design.T), problem.outcome, precision)
    return Target(log_density, data, np.zeros(precision.size), np.diag(precision**-0.5), partial(as_values, problem))


def best_fit(problem: Network, sampling: Sampling) -> Estimate:
    """Training with weight decay, which finds the posterior's mode. A network has many peaks, so it has many starts."""
    density = target(problem)

    def loss(weight: np.ndarray) -> tuple[float, np.ndarray]:
        logp, gradient = density(weight)
        return -logp, -gradient

    ends, starts = [], STARTS if problem.hidden else 1
    for done in range(starts):
        start = density.centre + 0.5 * density.scale @ sampling.rng.standard_normal(density.centre.size)
        ends.append(minimize(loss, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-13, "maxcor": 20}))
        sampling.report((done + 1) / starts)
    best = min(ends, key=lambda end: end.fun)
    return Estimate.point(as_values(problem, best.x), objective=np.array([-best.fun]))


def neuron_laplace(problem: Network, sampling: Sampling) -> Estimate:
    if problem.hidden:
        raise NotApplicableError("no one Gaussian covers a network's many peaks; it is for the neuron, hidden=0")
    estimate = BERNOULLI.laplace(problem.regression, sampling)
    return replace(estimate, values=as_values(problem, estimate.values["weight"]))


def neuron_langevin(problem: Network, sampling: Sampling) -> Estimate:
    """Gradient ascent with added noise, and a Metropolis test (MacKay, section 41.4)."""
    if problem.hidden:
        raise NotApplicableError(
            "its random walk is too slow to cross a network's peaks; it is for the neuron, hidden=0"
        )
    return langevin(target(problem), replace(sampling, thin=sampling.thin or LANGEVIN_THIN))
