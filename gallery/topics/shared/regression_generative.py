"""A regression as a way of making data: its likelihood row by row, its simulations, and its prior."""

import numpy as np
from numpy.random import Generator
from scipy import stats

from bayes_gallery.data.formulas.priors import Pool, Positive, StudentT
from bayes_gallery.data.problem import Values
from bayes_gallery.data.problems.regression import Regression
from bayes_gallery.topic import Generative
from bayes_gallery.topics.shared.regression import own_parameters, predictors


def outcome(problem: Regression) -> str:
    return f"the {'density' if problem.family.outcome == 'number' else 'probability'} of {problem.outcome_name}"


def kind(problem: Regression) -> type:
    return float if problem.family.outcome == "number" else int


def log_likelihood(problem: Regression, draws: Values, rows: np.ndarray) -> np.ndarray:
    own, predictor = own_parameters(problem, draws, rows), predictors(problem, draws, rows).T
    return problem.family.log_probability(problem.observed[rows, None], predictor, own).T


@np.errstate(over="ignore", invalid="ignore")
def simulate(problem: Regression, draws: Values, rows: np.ndarray, rng: Generator) -> np.ndarray:
    mean = problem.family.mean(predictors(problem, draws, rows).T)
    mean = mean.clip(max=1e15) if problem.family.outcome == "count" else mean
    return problem.family.simulate(rng, mean, own_parameters(problem, draws, rows)).T


def _frozen(prior: StudentT) -> stats.rv_continuous:
    return stats.norm(*prior[1:]) if np.isinf(prior.degrees) else stats.t(*prior)


def _draw_positive(positive: Positive, shape: tuple[int, ...], rng: Generator) -> np.ndarray:
    whole = _frozen(positive.prior)
    excess = np.exp(whole.rvs(shape, rng)) if positive.in_logs else whole.isf(whole.sf(0) * (1 - rng.random(shape)))
    return np.asarray(positive.floor + excess)


def _log_positive(positive: Positive, values: np.ndarray) -> np.ndarray:
    whole, excess = _frozen(positive.prior), values - positive.floor
    return np.asarray(whole.logpdf(np.log(excess)) - np.log(excess) if positive.in_logs else whole.logpdf(excess))


def _pools(problem: Regression) -> list[tuple[slice, float]]:
    pools = (*problem.pools, Pool(problem.prior_mean.size, np.inf))
    ends = np.cumsum([pool.size for pool in pools])
    return [(slice(end - size, end), degrees) for end, (size, degrees) in zip(ends, pools, strict=True)]


def prior(problem: Regression, count: int, rng: Generator) -> Values | None:
    if not problem.prior_precision.all() or (problem.family.is_gaussian and not (problem.own or problem.noise_shape)):
        return None
    scaled = rng.standard_normal((count, problem.prior_mean.size)) / np.sqrt(problem.prior_precision)
    for part, degrees in _pools(problem):
        scaled[:, part] *= np.sqrt(degrees / rng.chisquare(degrees, (count, 1))) if degrees < np.inf else 1
    draws = {"weight": problem.prior_mean + scaled}
    for name, positive in problem.own.items():
        draws[name] = _draw_positive(
            positive, (count,) if problem.to_cuts is None else (count, problem.to_cuts.shape[1]), rng
        )
    if problem.noise_shape:
        draws["sigma"] = rng.gamma(problem.noise_shape, 1 / problem.noise_rate, count).clip(1e-100) ** -0.5
    roots, effects = [], []
    for grouping in problem.groupings:
        size = len(grouping.terms)
        root = np.tril(rng.standard_normal((count, size, size)), -1)  # Bartlett's factor, whose rows then get the sds
        root[:, *np.diag_indices(size)] = np.sqrt(rng.chisquare(size + 1 - np.arange(size), (count, size)))
        sds = np.stack([_draw_positive(Positive(each), (count,), rng) for each in grouping.sd_priors], axis=1)
        root *= (sds / np.linalg.norm(root, axis=2))[..., None]
        roots.append(root[:, *np.tril_indices(size)])
        effects.append(
            (rng.standard_normal((count, len(grouping.levels), size)) @ root.swapaxes(1, 2)).reshape(count, -1)
        )
    return draws | ({"root": np.hstack(roots), "effect": np.hstack(effects)} if roots else {})


def log_prior(problem: Regression, values: Values) -> Values:
    """Each up to a constant. The effects' own density is left out, because it is the model and not a prior."""
    squares, total = problem.prior_precision * (values["weight"] - problem.prior_mean) ** 2, 0.0
    for part, degrees in _pools(problem):
        q = squares[..., part].sum(axis=-1)
        total -= q / 2 if np.isinf(degrees) else (degrees + part.stop - part.start) / 2 * np.log1p(q / degrees)
    found = {"coef": np.asarray(total)}
    for name, positive in problem.own.items():
        terms = _log_positive(positive, values[name])
        found |= {"cutpoint": terms.sum(axis=-1)} if name == "gap" else {name: terms}
    if problem.family.is_gaussian and not problem.own:
        found["sigma"] = (
            -(2 * problem.noise_shape + 1) * np.log(values["sigma"]) - problem.noise_rate / values["sigma"] ** 2
        )
    if problem.groupings:
        sds = np.concatenate([np.linalg.norm(root, axis=-1) for root in problem.roots_in(values["root"])], axis=-1)
        priors = [Positive(each) for grouping in problem.groupings for each in grouping.sd_priors]
        found["sd"] = np.sum([_log_positive(each, sds[..., j]) for j, each in enumerate(priors)], axis=0)
    return found


GENERATIVE = Generative(outcome, kind, log_likelihood, simulate, prior, log_prior)
