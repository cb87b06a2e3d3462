"""A regression's PyMC model as code, with its prior's constants written out in the user's units."""

from collections.abc import Iterator
from textwrap import indent

import numpy as np

from bayes_gallery.data.formulas.groups import Grouping
from bayes_gallery.data.formulas.priors import Positive, StudentT
from bayes_gallery.data.problems.regression import Regression

LIKELIHOODS = {
    "linear": ("Normal", "mu=predictor, sigma=sigma"),
    "student-t": ("StudentT", "nu=degrees, mu=predictor, sigma=sigma"),
    "logistic": ("Bernoulli", "logit_p=predictor"),
    "binomial": ("Binomial", "n=trials, logit_p=predictor"),
    "poisson": ("Poisson", "mu=pm.math.exp(predictor)"),
    "negative-binomial": ("NegativeBinomial", "mu=pm.math.exp(predictor), alpha=shape"),
    "ordinal": ("OrderedLogistic", "eta=predictor, cutpoints=cutpoint"),
}


def _array(values: np.ndarray) -> str:
    """Every digit of a matrix is kept, because a predictor such as a year makes its entries nearly cancel."""
    if values.ndim == 1:
        return f"np.array({[float(f'{value:.12g}') for value in values]!r})"
    return "np.array(\n    [\n" + "".join(f"        {row!r},\n" for row in (values + 0.0).tolist()) + "    ]\n)"


def _positive(name: str, positive: Positive, unit: float = 1.0, shape: str = "") -> str:
    degrees, centre, scale = StudentT(*(float(f"{value:.8g}") for value in positive.prior.over(1 / unit)))
    if positive.in_logs:
        return f"pm.LogNormal({name!r}, mu={centre}, sigma={scale})"
    family, constants = ("Normal", "") if np.isinf(degrees) else ("StudentT", f"nu={degrees:g}, ")
    if centre:
        return f"pm.Truncated({name!r}, pm.{family}.dist({constants}mu={centre}, sigma={scale}), lower=0)"
    return f"pm.Half{family}({name!r}, {constants}sigma={scale}{shape})"


def _coefficients(problem: Regression) -> Iterator[str]:
    yield "# The prior is on the weights of orthogonal columns, so that it does not depend on the predictors' units."
    yield '# For your own, replace these lines by one such as: coef = pm.Normal("coef", 0, 10, dims="term")'
    mean, precision, names, start = problem.prior_mean, problem.prior_precision, list[str](), 0
    flat = int((precision[sum(pool.size for pool in problem.pools) :] == 0).sum())
    for size, degrees in (*problem.pools, (flat, np.inf), (mean.size, np.inf)):
        part, start, name = slice(start, start + size), start + size, f"weight_{len(names)}"
        if not mean[part].size:
            continue
        names.append(name)
        if not precision[part].any():
            yield f"{name} = pm.Flat({name!r}, shape={size})"
            continue
        centre, scale = _array(mean[part]), _array(precision[part] ** -0.5)
        constants = (
            f"nu={degrees:g}, mu={centre}, chol=np.diag({scale})" if degrees < np.inf else f"mu={centre}, sigma={scale}"
        )
        yield f"{name} = pm.{'MvStudentT' if degrees < np.inf else 'Normal'}({name!r}, {constants})"
    value = f"TO_COEF @ {names[0] if len(names) == 1 else f'pm.math.concatenate([{", ".join(names)}])'}"
    value += f" + np.array({problem.coef_shift.tolist()!r})" * bool(problem.coef_shift.any())
    if problem.to_cuts is None:
        yield f'coef = pm.Deterministic("coef", {value}, dims="term")'
        return
    yield f"intercept_and_coef = {value}"
    yield (
        'coef = pm.Deterministic("coef", intercept_and_coef[1:], dims="term")'
        if "coef" in problem.dims
        else "coef = np.empty(0)"
    )
    if gaps := problem.to_cuts.shape[1]:
        yield f"gap = {_positive('gap', problem.own['gap'], shape=f', shape={gaps}')}"
    cuts = f"np.array({problem.to_cuts.tolist()!r}) @ gap" if gaps else "np.zeros(1)"
    yield f'cutpoint = pm.Deterministic("cutpoint", {cuts} - intercept_and_coef[0], dims="cut")'


def _own(problem: Regression) -> Iterator[str]:
    unit = problem.outcome_scale
    if "sigma" in problem.own:
        yield f"sigma = {_positive('sigma', problem.own['sigma'], unit)}"
    elif problem.noise_shape:
        rate = problem.noise_rate * unit**2
        yield f'precision = pm.Gamma("precision", alpha={problem.noise_shape}, beta={rate:.10g})'
        yield 'sigma = pm.Deterministic("sigma", precision**-0.5)'
    elif problem.family.is_gaussian:
        yield f'sigma = pm.Deterministic("sigma", {unit:.8g} * pm.math.exp(pm.Flat("log_sigma")))'
    if "shape" in problem.own:
        yield f"shape = {_positive('shape', problem.own['shape'])}"
    if degrees := problem.own.get("degrees"):
        yield f'degrees = pm.Deterministic("degrees", {degrees.floor:g} + {_positive("excess", degrees)})'


def _grouping(n: int, grouping: Grouping) -> Iterator[str]:
    size, units, rows = len(grouping.terms), np.diag(grouping.to_effect), []
    yield f"\n# Grouping {n}: each group's effects are root @ z, so their covariance is root @ root.T."
    for i, prior in enumerate(grouping.sd_priors):
        yield f"sd_{n}_{i} = {_positive(f'sd_{n}_{i}', Positive(prior), units[i])}"
        left, row = f"sd_{n}_{i}", []
        for j in range(i):
            name = f"partial_{n}_{i}_{j}"
            yield f"{name} = 2 * pm.Beta({name!r}, {(size - j) / 2:g}, {(size - j) / 2:g}) - 1  # LKJ(1)"
            row.append(f"{left} * {name}")
            left += f" * pm.math.sqrt(1 - {name}**2)"
        rows.append(f"[{', '.join([*row, left, *['0.0'] * (size - i - 1)])}]")
    yield f"root_{n} = pm.math.stack([{', '.join(f'pm.math.stack({row})' for row in rows)}])"
    if grouping.to_effect[0, 1:].any():
        yield "# That intercept is at the slopes' mean. Move it to where they are 0."
        yield f"root_{n} = np.array({(grouping.to_effect / units).tolist()!r}) @ root_{n}"
    yield f'z_{n} = pm.Normal("z_{n}", 0, 1, dims=("level_{n}", "varying_{n}"))'
    yield f'effect_{n} = pm.Deterministic("effect_{n}", z_{n} @ root_{n}.T, dims=("level_{n}", "varying_{n}"))'
    yield f"predictor += (varying_{n}.to_numpy() * effect_{n}[group_{n}]).sum(axis=1)"
    yield f"spread_{n} = pm.math.sqrt((root_{n} ** 2).sum(axis=1))"


def _body(problem: Regression) -> Iterator[str]:
    yield from _coefficients(problem)
    yield from _own(problem)
    yield "predictor = terms.to_numpy() @ coef" + " + np.log(exposure)" * bool(problem.recipe["exposure"])
    for n, grouping in enumerate(problem.groupings):
        yield from _grouping(n, grouping)
    if count := len(problem.groupings):
        spreads = ", ".join(f"spread_{n}" for n in range(count))
        yield f'\npm.Deterministic("sd", pm.math.concatenate([{spreads}]), dims="group_term")'
    if pairs := [
        f"(root_{n} @ root_{n}.T / spread_{n} / spread_{n}[:, None])[np.triu_indices({len(each.terms)}, 1)]"
        for n, each in enumerate(problem.groupings)
        if each.pairs
    ]:
        yield f'pm.Deterministic("correlation", pm.math.concatenate([{", ".join(pairs)}]), dims="group_pair")'
    family, parameters = LIKELIHOODS[problem.family_name if problem.trials is None else "binomial"]
    if problem.frequency is None:
        parameters += ", compute_p=False" * (problem.to_cuts is not None)
        yield f'pm.{family}("observed", {parameters}, observed=outcome)'
    else:
        yield f'pm.Potential("observed", weights * pm.logp(pm.{family}.dist({parameters}), outcome))'


def declaration(problem: Regression) -> str:
    coords = ['"term": list(terms)'] * ("coef" in problem.dims)
    coords += [
        f"{axis!r}: {problem.coords[axis]!r}" for axis in ("cut", "group_term", "group_pair") if axis in problem.coords
    ]
    coords += [
        f'"level_{n}": list(map(str, levels_{n})), "varying_{n}": list(varying_{n})'
        for n in range(len(problem.groupings))
    ]
    body = indent("\n".join(_body(problem)), "    ")
    listed = "".join(f"    {each},\n" for each in coords)
    return (
        f"TO_COEF = {_array(problem.to_coef)}\ncoords = {{\n{listed}}}\nwith pm.Model(coords=coords) as model:\n{body}"
    )


def reported(problem: Regression) -> list[str]:
    own = ["sigma"] * (problem.family.outcome == "number") + [
        name for name in ("shape", "degrees") if name in problem.own
    ]
    return [name for name in ("coef", "cutpoint", "sd", "correlation") if name in problem.dims] + own
