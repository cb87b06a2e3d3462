"""A variational autoencoder (Kingma and Welling, 2014), with its gradients written out.

Each image has a code z ~ Normal(0, I), from which a decoder gives every pixel's log odds of being black. In place of a
separate q(z) for each image, an encoder computes its mean and log sd from the pixels. Both climb one bound:

    log p(image) ≥ E_q[log p(image | z)] − KL(q ‖ Normal(0, I)).

The work is all in matrix products, so it is left to NumPy.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from bayes_gallery.data.problems.variational import Images
from bayes_gallery.inference.sampling import Estimate, Sampling

BATCH = 100
RATE = 0.02
LEAST_SCORINGS = 40
DRAWS_PER_SCORING = 20  # a scoring draws a code for every held-out image, so few are needed


class Layers(NamedTuple):
    """outputs = tanh(inputs @ first + first_bias) @ second + second_bias."""

    first: np.ndarray
    first_bias: np.ndarray
    second: np.ndarray
    second_bias: np.ndarray

    def forward(self, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        units = np.tanh(inputs @ self.first + self.first_bias)
        return units, units @ self.second + self.second_bias

    def backward(self, inputs: np.ndarray, units: np.ndarray, error: np.ndarray) -> tuple[Layers, np.ndarray]:
        """From the slope in the outputs, the slopes in the weights and in the inputs."""
        inner = error @ self.second.T * (1 - units**2)
        return Layers(inputs.T @ inner, inner.sum(axis=0), units.T @ error, error.sum(axis=0)), inner @ self.first.T


def _shapes(problem: Images) -> list[tuple[int, ...]]:
    pixels, hidden = problem.training.shape[1], problem.hidden
    ends = (pixels, 2 * problem.latent), (problem.latent, pixels)
    return [shape for a, b in ends for shape in ((a, hidden), (hidden,), (hidden, b), (b,))]


def unpack(problem: Images, weight: np.ndarray) -> tuple[Layers, Layers]:
    """The encoder and the decoder, as views of one vector."""
    shapes = _shapes(problem)
    parts = np.split(weight, np.cumsum([np.prod(shape) for shape in shapes])[:-1])
    arrays = [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]
    return Layers(*arrays[:4]), Layers(*arrays[4:])


def first_weights(problem: Images, rng: Generator) -> np.ndarray:
    """Biases of zero, and weights small enough that no unit starts saturated."""
    parts = [rng.normal(0, 0.5 * shape[0] ** -0.5 * (len(shape) - 1), shape) for shape in _shapes(problem)]
    return np.concatenate(parts, axis=None)


def bounds(encoder: Layers, decoder: Layers, images: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """An unbiased estimate of each image's bound, from standard normal noise shaped (..., image, latent)."""
    mean, log_sd = np.hsplit(encoder.forward(images)[1], 2)
    log_odds = decoder.forward(mean + np.exp(log_sd) * noise)[1]
    divergence = (0.5 * (mean**2 + np.exp(2 * log_sd) - 1) - log_sd).sum(axis=-1)
    return np.asarray((images * log_odds - np.logaddexp(0, log_odds)).sum(axis=-1) - divergence)


def bounds_gradient(encoder: Layers, decoder: Layers, images: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """The gradient of the mean of `bounds`. Since z = mean + sd · noise, it flows through z into the encoder."""
    encoding, code = encoder.forward(images)
    mean, log_sd = np.hsplit(code, 2)
    sd = np.exp(log_sd)
    z = mean + sd * noise
    decoding, log_odds = decoder.forward(z)
    by_decoder, by_z = decoder.backward(z, decoding, images - expit(log_odds))
    by_encoder, _ = encoder.backward(images, encoding, np.hstack([by_z - mean, by_z * sd * noise + 1 - sd**2]))
    return np.asarray(np.concatenate([*by_encoder, *by_decoder], axis=None) / len(images))


def adam(problem: Images, weight: np.ndarray, sampling: Sampling) -> None:
    """Adam (Kingma and Ba, 2015) on shuffled minibatches, at a rate that falls to zero. It is in place."""
    rng, images, (encoder, decoder) = sampling.rng, problem.training, unpack(problem, weight)
    average, square_average, t = np.zeros(weight.size), np.zeros(weight.size), 0
    for epoch in range(problem.epochs):
        rate = RATE * (1 - epoch / problem.epochs)
        for rows in np.array_split(rng.permutation(len(images)), max(1, len(images) // BATCH)):
            noise = rng.standard_normal((rows.size, problem.latent))
            gradient, t = bounds_gradient(encoder, decoder, images[rows], noise), t + 1
            average += 0.1 * (gradient - average)
            square_average += 0.001 * (gradient**2 - square_average)
            unbias = np.sqrt(1 - 0.999**t) / (1 - 0.9**t)  # because both averages start at zero
            weight += rate * unbias * average / (np.sqrt(square_average) + 1e-8)
        sampling.report((epoch + 1) / problem.epochs)


def train(problem: Images, sampling: Sampling) -> Estimate:
    """It is scored on unseen images."""
    rng = sampling.rng
    weight = first_weights(problem, rng)
    adam(problem, weight, sampling)
    encoder, decoder = unpack(problem, weight)
    scorings = range(max(LEAST_SCORINGS, sampling.draws // DRAWS_PER_SCORING))
    noises = (rng.standard_normal((len(problem.held_out), problem.latent)) for _ in scorings)
    scores = np.array([bounds(encoder, decoder, problem.held_out, noise).mean() for noise in noises])
    mean, log_sd = np.hsplit(encoder.forward(problem.held_out)[1], 2)
    values = {"bound": scores.mean(), "code_mean": mean, "code_sd": np.exp(log_sd)}
    return Estimate.point(values, scores=scores, decoder=decoder)
