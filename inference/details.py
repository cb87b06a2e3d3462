"""What a method returns beside its draws, for its judge and its page. Each method fills in the keys that it has."""

from typing import TypedDict

from numpy import ndarray


class OfOptimisers(TypedDict, total=False):
    objective: ndarray
    """At each iteration."""
    mode: ndarray
    covariance: ndarray
    """Those two are Laplace's Gaussian."""
    imputations: ndarray
    """Monte Carlo EM's draws at each iteration."""
    seconds: ndarray


class OfVariationalFits(TypedDict, total=False):
    """The parameters of q, under the names that each family's own record gives them."""

    mean: ndarray
    sd: ndarray
    errors: ndarray
    """Their Monte Carlo errors."""
    steps: ndarray
    """The steps at which `path` was kept."""
    gamma: ndarray
    lambda_: ndarray
    concentration: ndarray
    degrees: ndarray
    scatter: ndarray
    centre: ndarray
    mean_cov: ndarray
    moments: list[tuple[ndarray, ...]]
    """A mixture's weighted moments at each iteration."""
    free_energy: ndarray
    decoder: tuple[ndarray, ...]
    scores: ndarray


class OfSamplers(TypedDict, total=False):
    climb: ndarray
    """Each chain's log likelihood a token, through its run."""
    spins: ndarray
    points: ndarray
    acceptance: ndarray
    diverged: ndarray
    moves: ndarray
    waits: dict[str, ndarray]
    unmodelled: list[str]
    """What a script's sampler returned that its model does not have."""


class OfClusterings(TypedDict, total=False):
    responsibility: ndarray
    narrowest: ndarray
    eigenvalues: ndarray
    embedded: ndarray
    labels: ndarray


class OfTextModels(TypedDict, total=False):
    log_share: ndarray
    log_word: ndarray
    bits: ndarray
    coded: ndarray
    guesses: ndarray


class Details(OfOptimisers, OfVariationalFits, OfSamplers, OfClusterings, OfTextModels, total=False):
    path: ndarray
    """Where it went, step by step."""
