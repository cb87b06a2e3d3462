"""Latent Dirichlet allocation by variational EM (Blei, Ng and Jordan, 2003, with smoothed topics)."""

import numpy as np
from scipy import sparse
from scipy.special import digamma, gammaln

from bayes_gallery.data.problems.corpus import Corpus
from bayes_gallery.inference.details import Details
from bayes_gallery.inference.lda.collapsed import cell_probabilities, draw_dirichlets
from bayes_gallery.inference.sampling import Estimate, Sampling


def expected_log(concentration: np.ndarray) -> np.ndarray:
    """E[log x] for x ~ Dirichlet, along the last axis."""
    return np.asarray(digamma(concentration) - digamma(concentration.sum(axis=-1, keepdims=True)))


def dirichlet_divergence(concentration: np.ndarray, log_x: np.ndarray, prior: float) -> float:
    """KL(Dirichlet(concentration) ‖ Dirichlet(prior)), summed over the rows."""
    rows, size = concentration.shape
    normaliser = gammaln(concentration.sum(axis=1)).sum() - gammaln(concentration).sum()
    prior_normaliser = rows * (gammaln(size * prior) - size * gammaln(prior))
    return float(normaliser - prior_normaliser + ((concentration - prior) * log_x).sum())


def assign(counts: sparse.csr_array, theta: np.ndarray, phi: np.ndarray) -> tuple[sparse.csr_array, np.ndarray]:
    """A token of word w in document d has q(z = k) = theta_dk phi_kw / Z_dw. Returns counts / Z, and Z.

    `theta` and `phi` are exp E[log θ] and exp E[log φ]. Summing counts · q over the words, or over the documents, gives
    E[n_dk] = theta · ((counts / Z) @ phiᵀ) and E[n_wk] = phi · (thetaᵀ @ (counts / Z)), so q itself is never stored.
    """
    normaliser = cell_probabilities(counts, theta, phi) + 1e-300
    return sparse.csr_array((counts.data / normaliser, counts.indices, counts.indptr), counts.shape), normaliser


def update_documents(
    counts: sparse.csr_array, gamma: np.ndarray, phi: np.ndarray, alpha: float, steps: int
) -> np.ndarray:
    """The E-step: γ_dk = alpha + E[n_dk], repeated with the topics held fixed."""
    for _ in range(steps):
        theta = np.exp(expected_log(gamma))
        gamma = alpha + theta * (assign(counts, theta, phi)[0] @ phi.T)
    return gamma


def em_step(problem: Corpus, gamma: np.ndarray, lambda_: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """An E-step, and then the M-step λ_kw = eta + E[n_wk]. Also returns the bound (the ELBO) between the two.

    Each update is the Gibbs conditional, with expected counts in place of counts: n_dk counts the tokens of document d
    in topic k, and n_wk those of word w. The M-step's q(z) serves to update γ once more.
    """
    log_phi = expected_log(lambda_)
    phi = np.exp(log_phi)
    gamma = update_documents(problem.counts, gamma, phi, problem.alpha, steps=1)
    log_theta = expected_log(gamma)
    theta = np.exp(log_theta)
    ratio, normaliser = assign(problem.counts, theta, phi)
    bound = problem.counts.data @ np.log(normaliser)
    bound -= dirichlet_divergence(gamma, log_theta, problem.alpha) + dirichlet_divergence(lambda_, log_phi, problem.eta)
    return problem.alpha + theta * (ratio @ phi.T), problem.eta + phi * (ratio.T @ theta).T, float(bound)


def variational_em(problem: Corpus, sampling: Sampling) -> Estimate:
    """Climb the bound from a random start. A small corpus gets five starts, and is run to convergence."""
    (documents, words), small = problem.counts.shape, problem.work < 1e6
    most, tolerance = (5_000, 1e-12) if small else (sampling.tune_or(200), 1e-5)
    runs = []
    for _ in range(5 if small else 1):
        gamma, lambda_ = np.ones((documents, problem.topics)), sampling.rng.gamma(100, 0.01, (problem.topics, words))
        bounds: list[float] = []
        while len(bounds) < min(most, 30) or (
            len(bounds) < most and bounds[-1] - bounds[-2] > tolerance * abs(bounds[-1])
        ):
            gamma, lambda_, bound = em_step(problem, gamma, lambda_)
            bounds.append(bound)
            sampling.report(len(bounds) / most)
        runs.append((bounds, gamma, lambda_))
    bounds, gamma, lambda_ = max(runs, key=lambda run: run[0][-1:])

    def draw(concentration: np.ndarray) -> np.ndarray:
        draws = np.empty((len(sampling.rngs), sampling.draws, *concentration.shape))
        for chain, rng in zip(draws, sampling.rngs, strict=True):
            draw_dirichlets(0.0, np.ascontiguousarray(concentration), rng, chain.reshape(-1, chain.shape[-1]))
        return draws

    details = Details(gamma=gamma, lambda_=lambda_, objective=np.array(bounds))
    return Estimate({"topic_word": draw(lambda_), "doc_topic": draw(gamma)}, details=details)
