"""The judges of `variational`. Each solves the same approximation again, by other means and with other code."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import chdtri, expit, log_expit, logsumexp, ndtri, roots_hermitenorm

from bayes_gallery.agreement.averages import Average, gaps, within_error
from bayes_gallery.agreement.case import Case
from bayes_gallery.agreement.decision import FALSE_ALARM
from bayes_gallery.agreement.densities import Density
from bayes_gallery.agreement.promises import NO_PEAK, SDS, distance_from_posterior
from bayes_gallery.agreement.verdict import Verdict, all_of, holds, matches
from bayes_gallery.data.problem import Values
from bayes_gallery.data.problems.variational import Images
from bayes_gallery.inference.approximations.stochastic import BATCHES
from bayes_gallery.study import Fit


def gauss_hermite(order: int, dimension: int) -> tuple[np.ndarray, np.ndarray]:
    """Nodes and weights for an expectation under Normal(0, I), exact below degree 2 · order in each coordinate."""
    nodes, weights = roots_hermitenorm(order)
    index = np.indices((order,) * dimension).reshape(dimension, -1).T
    return nodes[index], (weights / weights.sum())[index].prod(axis=1)


def best_mean_field(density: Density, mean: np.ndarray, covariance: np.ndarray) -> np.ndarray | None:
    """The means and sds at the bound's peak, where E[g] = 0 and E[g sd ε] = −1 for the density's gradient g.

    The expectations are by quadrature, so it is for a few dimensions. The given moments start and scale the search.
    """
    (nodes, weights), sd = gauss_hermite(3, mean.size), np.sqrt(np.diag(covariance))
    for _ in range(100):
        slopes = np.array([density(mean + sd * node)[1] for node in nodes])
        move, squeeze = covariance @ (weights @ slopes), -weights @ (slopes * sd * nodes)
        mean, sd = mean + move, sd / np.sqrt(squeeze)
        if np.abs([move / sd, squeeze - 1]).max() < SDS / 10:
            return np.array([mean, sd])
    return None


def judge_stochastic(fit: Fit, case: Case) -> Verdict:
    """It is at the bound's peak, to within Monte Carlo errors that are small enough for that to mean something."""
    points, details = case.positions, fit.estimate.details
    best = best_mean_field(case.reference.log_density, points.mean(axis=0), np.cov(points.T))
    if best is None:
        return NO_PEAK
    units, rows = (points.std(axis=0), best[1]), []
    for part, aspect, peak, error, unit in zip(
        (details["mean"], details["sd"]), ("location", "spread"), best, details["errors"], units, strict=True
    ):
        ours = Average(part, error + unit * SDS / 50, BATCHES - 1)  # with the quadrature's own error
        rows.append(gaps(case.problem.terms, ours, peak, unit, aspect))
    verdict = within_error(
        rows,
        "the bound's peak by quadrature on PyMC's graph",
        case.tolerance,
        hint="Check the bound's gradient, and that the steps were enough to reach the peak.",
        remedy="Set steps to about {times:,} times as many.",
    )
    return distance_from_posterior(verdict, fit, case)


def judge_gaussian(fit: Fit, case: Case) -> Verdict:
    problem = fit.problem

    def density(position: np.ndarray) -> tuple[float, np.ndarray]:
        slope = np.linalg.solve(problem.covariance, problem.mean - position)
        return 0.5 * slope @ (position - problem.mean), slope

    if (best := best_mean_field(density, problem.mean + 1, problem.covariance)) is None:
        return NO_PEAK
    ours = fit.estimate.details["path"][-1]
    return matches("Its means and sds (in sds)", ours / best[1], best / best[1], "the bound's peak by quadrature", SDS)


def judge_monte_carlo_em(fit: Fit, case: Case) -> Verdict:
    """It falls short of the maximum likelihood by no more than its last step's noise allows.

    If the assignments hold under half of the information, then with M imputations twice the shortfall is at most a
    χ² / M, with a degree of freedom for each parameter. Its root is the distance from the peak in standard errors.
    """
    problem = fit.problem
    weight, mean, cov = (fit.estimate.values[name][0, 0] for name in ("weight", "mean", "cov"))
    (components, features), lower = mean.shape, np.tril_indices(mean.shape[1])

    def loss(parameters: np.ndarray) -> float:
        log_weight, centre, entries = np.split(parameters, [components, components + mean.size])
        root = np.zeros(cov.shape)
        root[:, *lower] = entries.reshape(components, -1)
        white = np.einsum("ika,kab->ikb", problem.points[:, None] - centre.reshape(mean.shape), root)
        log_normal = np.linalg.slogdet(root)[1] - 0.5 * ((white**2).sum(axis=2) + features * np.log(2 * np.pi))
        return -float(logsumexp(log_weight - logsumexp(log_weight) + log_normal, axis=1).sum())

    ours = np.concatenate([np.log(weight), mean, np.linalg.cholesky(np.linalg.inv(cov))[:, *lower]], axis=None)
    peak = minimize(loss, ours + 0.05 * np.random.default_rng(fit.seed).standard_normal(ours.size)).fun
    by_chance = np.sqrt(chdtri(ours.size - 1, FALSE_ALARM) / fit.estimate.details["imputations"][-1])
    distance = Average(np.sqrt(2 * abs(loss(ours) - peak)), by_chance / -ndtri(FALSE_ALARM / 2))
    return within_error(
        [gaps("its parameters", distance, 0.0, 1.0)],
        "the maximum that SciPy finds",
        case.tolerance,
        hint="Check the update equations, and that they ran to convergence.",
        remedy="Its number of imputations is fixed, so set a larger tolerance.",
    )


def judge_race(fit: Fit, case: Case) -> Verdict:
    """Every finisher is as accurate as it claims, by Newton's decrement; and minibatches took under one pass."""
    problem = fit.problem
    weights, read, worst = fit.values["weight"][0, 0], fit.values["rows_read"][0, 0, 0, -1], 0.0
    for size, finishers in zip(problem.sizes, weights.swapaxes(0, 1), strict=True):
        part = problem.whole.first(size)
        for weight in finishers:
            chance = expit(part.design @ weight)
            slope = (part.outcome - chance) @ part.design - part.prior_precision * (weight - part.prior_mean)
            curvature = (part.design.T * (chance * (1 - chance))) @ part.design + np.diag(part.prior_precision)
            worst = np.maximum(worst, 0.5 * slope @ np.linalg.solve(curvature, slope) / size)
    allowed = 1.1 * problem.accuracy  # the race and this check take the curvature at different places
    return all_of(
        holds(
            worst < allowed, f"Each fit is within {worst:.2g} nats a row of the peak, where {allowed:.2g} is allowed."
        ),
        holds(read < size, f"Minibatches read {read:,.0f} rows, and promise to need less than one pass of {size:,}."),
    )


def autoencoder_scores(problem: Images, values: Values, decoder: Sequence[np.ndarray]) -> dict[str, float]:
    """Nats for each held-out image. With a code of two numbers, quadrature gives both the bound and what it bounds."""
    first, first_bias, second, second_bias = decoder

    def log_odds(z: np.ndarray) -> np.ndarray:
        return np.asarray(np.tanh(z @ first + first_bias) @ second + second_bias)

    images, mean, sd = problem.held_out, values["code_mean"][0, 0], values["code_sd"][0, 0]
    nodes, weights = gauss_hermite(7, problem.latent)
    z = mean + sd * nodes[:, None]
    log_ratio = 0.5 * (nodes[:, None] ** 2 - z**2).sum(axis=2) + np.log(sd).sum(axis=1)
    bound = weights @ (log_expit((2 * images - 1) * log_odds(z)).sum(axis=2) + log_ratio)

    axis = np.linspace(-4.5, 4.5, 121)
    grid = np.stack(np.meshgrid(*[axis] * problem.latent), axis=-1).reshape(-1, problem.latent)
    odds, log_prior = log_odds(grid), -0.5 * (grid**2).sum(axis=1)
    evidence = logsumexp(images @ odds.T + log_expit(-odds).sum(axis=1) + log_prior, axis=1) - logsumexp(log_prior)

    share = (problem.training.sum(axis=0) + 1) / (len(problem.training) + 2)
    independent = images @ np.log(share) + (1 - images) @ np.log1p(-share)
    return {"independent": independent.mean(), "bound": bound.mean(), "evidence": evidence.mean()}


def judge_autoencoder(fit: Fit, case: Case) -> Verdict:
    """The tolerance is in nats an image."""
    scores = autoencoder_scores(fit.problem, fit.values, fit.estimate.details["decoder"])
    estimates = fit.estimate.details["scores"]
    ours = Average(fit.values["bound"], estimates.std(ddof=1) / np.sqrt(estimates.size), estimates.size - 1)
    row = gaps("its bound on held-out images", ours, scores["bound"], 1.0)
    hint = "Check the bound's two terms, and how a code is drawn."
    order = (
        f"At {scores['bound']:.2f} nats an image, it should lie above independent pixels ({scores['independent']:.2f})"
        f" and below the decoder's exact log probability ({scores['evidence']:.2f})."
    )
    return all_of(
        within_error([row], "quadrature", case.tolerance, hint, unit="nats"),
        holds(scores["independent"] < scores["bound"] < scores["evidence"], order),
    )
