"""What the user must know about a fitted mixture: rival modes, degenerate components, and a prior that moved it."""

from collections.abc import Iterator

import numpy as np

from bayes_gallery.data.problem import Values
from bayes_gallery.data.problems.mixture_prior import are_collinear
from bayes_gallery.data.problems.points import Points
from bayes_gallery.data.wording import joined, listing, plural
from bayes_gallery.inference.kernels import gaussians
from bayes_gallery.inference.kernels.gaussians import Moments
from bayes_gallery.inference.mixture import e_step, em
from bayes_gallery.inference.mixture.e_step import Mixture
from bayes_gallery.inference.mixture.starts import responsibilities
from bayes_gallery.report import model_checks

CHECKED_DRAWS, CHECKED_WORK = (40, 200), 2e8  # as many draws, within those limits, as that much work allows
NEARLY_EMPTY = 1.5  # rows
OFTEN = 0.01  # as a share of the draws. So few from the prior can already drag an average out of its cluster
APART = 3.0  # posterior sds between two chains' medians
LEAST_DRAWS = 50  # in each chain, before its median means anything
MOST_TERMS = 4
FLAT = 1e-9  # the least eigenvalue of a component's correlations
LEAST_VARIANCE = 1e-26  # below any floor, which only keeps EM finite


def explained(problem: Points, values: Values) -> tuple[Values, Moments]:
    """Some draws, and the moments of the rows that each component explains in each, shaped (draw, component, ...)."""
    draws = model_checks.some_draws(values, int(np.clip(CHECKED_WORK / problem.work, *CHECKED_DRAWS)))
    x = np.ascontiguousarray(problem.points.T)
    each = [gaussians.moments(x, responsibilities(x, drawn), drawn.mean) for drawn in e_step.each_mixture(draws)]
    return draws, Moments(*map(np.array, zip(*each, strict=True)))


def _finite(values: Values) -> bool:
    """If not, the gates will say so."""
    return all(np.isfinite(array).all() for array in values.values())


def _sds(cov: np.ndarray) -> np.ndarray:
    return np.asarray(np.sqrt(np.diagonal(cov, axis1=-2, axis2=-1).clip(0)))


def _median_and_spread(draws: np.ndarray, axis: int) -> tuple[np.ndarray, np.ndarray]:
    """The spread is the sd of a normal with the same quartiles, so that heavy tails do not swell it."""
    low, median, high = np.quantile(draws, [0.25, 0.5, 0.75], axis=axis)
    return median, (high - low) / 1.349


def _columns(problem: Points, score: np.ndarray) -> str:
    """Those whose score is at least half of the greatest, greatest first."""
    return listing(
        [problem.coords["feature"][a] for a in np.argsort(-score, kind="stable") if score[a] >= score.max() / 2], 4
    )


def rival_modes(problem: Points, values: Values) -> str:
    if problem.components == 1 or not _finite(values):
        return ""
    if finding := _chains_apart(problem, values) or _straddling(problem, *explained(problem, values)):
        others = ", or other columns" * (problem.points.shape[1] > 1)
        return f"{finding} Try another number of components{others}; a range such as 1-6 ranks the numbers."
    return ""


def _chains_apart(problem: Points, values: Values) -> str:
    chains, draws = values["weight"].shape[:2]
    if chains < 2 or draws < LEAST_DRAWS:
        return ""
    mean, cov = (values[name][:, :: 1 + draws // 200] for name in ("mean", "cov"))
    median, spread = _median_and_spread(np.concatenate([mean, np.log(_sds(cov))], axis=2), axis=1)
    gap = (np.ptp(median, axis=0) / np.sqrt((spread**2).mean(axis=0)).clip(1e-300)).max(axis=0)
    if gap.max() < APART:
        return ""
    return f"The chains found different modes, which differ most in {_columns(problem, gap)}."


def _straddling(problem: Points, draws: Values, rows: Moments) -> str:
    """A component straddles if the middle of its rows moves, from draw to draw, by more than its own width.

    Draws in which it is empty do not count, and one that is nearly always empty has a notice instead.
    """
    share = rows.size.clip(1e-300, 1) / rows.size.clip(1e-300, 1).sum(axis=0)
    move = rows.mean - np.einsum("dk,dka->ka", share, rows.mean)
    squares = np.einsum("dk,dka,dka->k", share, move, np.linalg.solve(draws["cov"], move[..., None])[..., 0])
    straddles = np.flatnonzero((squares > 1) & (rows.size.mean(axis=0) >= NEARLY_EMPTY))
    if not straddles.size:
        return ""
    by_column = np.sqrt(np.einsum("dk,dka->ka", share, (move / _sds(draws["cov"])) ** 2))[straddles].max(axis=0)
    subject = "Component {} straddles" if straddles.size == 1 else "Components {} straddle"
    return (
        f"{subject.format(joined(straddles))} different modes: different draws give the same number to different groups"
        f" of rows, which differ most in {_columns(problem, by_column)}. An average over them describes no cluster."
    )


def notices(problem: Points, values: Values) -> Iterator[str]:
    if not _finite(values):
        return
    draws, rows = explained(problem, values)
    faults = [_degenerate(problem, Moments(*(part[:, k] for part in rows))) for k in range(problem.components)]
    yield from (f"Component {k} {fault}" for k, fault in enumerate(faults) if fault)
    sound = np.array([not fault for fault in faults])
    enough = values["weight"].shape[1] >= LEAST_DRAWS  # or Monte Carlo error would be blamed on the prior
    if enough and sound.any() and not (_chains_apart(problem, values) or _straddling(problem, draws, rows)):
        yield from _moved_by_prior(problem, values, rows.size.mean(axis=0) > 0.5, sound)


def _degenerate(problem: Points, rows: Moments) -> str:
    """What is wrong with one component, from its moments in each draw; or ''."""
    empty = np.mean(rows.size < 0.5)
    if rows.size.mean() < NEARLY_EMPTY and np.mean(np.abs(rows.size - 1) < 0.1) > 0.9:
        at = problem.centre + problem.spread * np.median(rows.mean, axis=0)
        where = joined((f"{name} = {value:.6g}" for name, value in zip(problem.coords["feature"], at, strict=True)), 4)
        return f"holds just one row, with {where}. The prior, not the data, sets its width."
    if rows.size.mean() < NEARLY_EMPTY:
        return "is empty, or nearly so: it shows the prior. Try fewer components."
    if empty > OFTEN:
        return f"is empty in {empty:.0%} of the draws, where it shows the prior. Try fewer components."
    variance = np.median(_sds(rows.scatter) ** 2 / rows.size.clip(1)[:, None], axis=0)
    if (tied := variance < _variance_of_ties(problem, np.median(rows.mean, axis=0))).any():
        columns = _columns(problem, tied.astype(float))
        return f"has collapsed onto repeated values of {columns}: the prior, not the data, sets its width."
    scatter = rows.scatter[np.argsort(rows.size)[rows.size.size // 2]]
    thinness, axes = np.linalg.eigh(scatter / np.outer(_sds(scatter), _sds(scatter)).clip(1e-300))
    if thinness[0] < FLAT and not are_collinear(problem.points):
        if np.median(rows.size) < len(scatter) + 1:
            return f"holds only {plural(round(np.median(rows.size)), 'row')}. The prior, not the data, sets its shape."
        columns = _columns(problem, np.abs(axes[:, 0]))
        return f"has collapsed onto rows in which {columns} are collinear: the prior, not the data, sets its thickness."
    return ""


def _variance_of_ties(problem: Points, middle: np.ndarray) -> np.ndarray:
    """For each column, the variance below which about 95% of the rows around `middle` must share one value."""
    nearest = np.take_along_axis(problem.points, np.abs(problem.points - middle).argmin(axis=0)[None], axis=0)
    distance = np.abs(problem.points - nearest)
    step = np.where(distance > 0, distance, np.inf).min(axis=0)
    return np.asarray(np.where((distance == 0).sum(axis=0) > 1, 0.05 * step**2, 0.0))


def _without_prior(x: np.ndarray, start: Mixture, sound: np.ndarray) -> Mixture:
    """The maximum-likelihood fit that EM climbs to; or, if that makes a sound component collapse, its first step."""
    _, first, *rest = (step for _, step in em.em_steps(x, start, 0.01 / x.shape[1], 50, LEAST_VARIANCE))
    last = rest[-1] if rest else first
    unexplained, variance = np.einsum("kaa->ka", last.chol) ** 2, (last.chol**2).sum(axis=2)
    return first if (unexplained < FLAT * variance + 2 * LEAST_VARIANCE)[sound].any() else last


def _moved_by_prior(problem: Points, values: Values, occupied: np.ndarray, sound: np.ndarray) -> Iterator[str]:
    """Hold each posterior median against the estimate with no prior, which EM climbs to from the posterior.

    The standard error is that for known assignments, or the posterior's spread where doubt about them makes it larger.
    """
    draws = {name: array[:, occupied] for name, array in model_checks.some_draws(values).items()}
    x, cov = np.ascontiguousarray(problem.points.T), draws["cov"].mean(axis=0)
    median, spread = _median_and_spread(np.stack([draws["mean"], _sds(draws["cov"])]), axis=1)
    start = Mixture(draws["weight"].mean(axis=0), draws["mean"].mean(axis=0), np.linalg.cholesky(cov))
    free = _without_prior(x, start, sound[occupied])
    size = (free.weight * x.shape[1]).clip(NEARLY_EMPTY)[:, None]
    sd = _sds(e_step.as_values(free)["cov"]) * np.sqrt(size / (size - 1))
    alone, error = np.stack([free.mean, sd]), np.maximum(spread, [sd / np.sqrt(size), sd / np.sqrt(2 * size - 2)])
    moved = np.abs(median - alone) / error * sound[occupied, None]
    origin, labels = np.stack([problem.centre, 0 * problem.centre]), np.flatnonzero(occupied)
    terms = []
    for kind, k, a in sorted(np.argwhere(moved > 1), key=lambda at: -moved[*at]):
        unit = problem.spread[a]
        places = max(0, 1 - int(np.floor(np.log10(unit * error[kind, k, a]))))
        before, after = (f"{origin[kind, a] + unit * each[kind, k, a]:.{places}f}" for each in (alone, median))
        name = f"{('mean', 'sd')[kind]}[{labels[k]}, {problem.coords['feature'][a]}]"
        terms.append(f"{name} from {before} to {after} ({moved[kind, k, a]:.1f} standard errors)")
    if terms:
        yield (
            f"The prior moves {plural(len(terms), 'estimate')} from what the data alone gives by more than a standard"
            f" error: {joined(terms, MOST_TERMS)}. The `prior` option sets another."
        )
