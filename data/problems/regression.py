"""The problem record of the regressions."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from bayes_gallery.data.errors import InputError, NotApplicableError
from bayes_gallery.data.formulas import priors, regression_prior
from bayes_gallery.data.formulas.families import FAMILIES, Family
from bayes_gallery.data.formulas.groups import Grouping
from bayes_gallery.data.formulas.outcomes import MOST_COUNTS
from bayes_gallery.data.formulas.priors import Pool, Positive
from bayes_gallery.data.problem import Problem, Values
from bayes_gallery.data.readers.identity import RowNames, digest_of


@dataclass(frozen=True, kw_only=True)
class Regression(Problem):
    """The predictor is design @ weight + offset + group effects; weight ~ Normal(prior_mean, 1 / prior_precision).

    But the first weights may come in `pools`, each of which is jointly Student-t with those centres and scales.

    Draws hold the `weight`s and the family's own parameters. With groups they hold every `effect` too, by grouping,
    group and term; and the `root`s, or the lower triangles of the covariances' Cholesky factors, row by row.
    """

    family_name: str
    design: np.ndarray
    outcome: np.ndarray
    """A standardised number; 0 or 1; a count; or an ordinal level from 0."""
    offset: np.ndarray
    trials: np.ndarray | None = None
    frequency: np.ndarray | None = None
    prior_mean: np.ndarray
    prior_precision: np.ndarray
    """Zero where the prior is flat."""
    pools: tuple[Pool, ...] = ()
    noise_shape: float = 0.0
    noise_rate: float = 0.0
    """Unless sigma is in `own`, 1 / sigma² ~ Gamma(noise_shape, noise_rate). Zeros give p(sigma) ∝ 1 / sigma."""
    own: dict[str, Positive] = field(default_factory=dict)
    """The priors of the family's own parameters."""
    to_cuts: np.ndarray | None = None
    """For an ordinal outcome: the cuts are to_cuts @ gap. The middle one is 0, and the intercept stands in for it."""
    groupings: tuple[Grouping, ...] = ()
    without_maximum: str = field(default="", compare=False)
    """Why the data alone does not fix every parameter, or ''."""
    has_own_prior: bool = field(default=False, compare=False)
    """Whether the user gave one to any term."""
    centred: bool = False
    """Whether PyMC, and the general samplers, move in the effects themselves, and not in their z-scores."""
    to_coef: np.ndarray
    coef_shift: np.ndarray
    outcome_scale: float = 1.0
    rows: pd.DataFrame = field(compare=False)
    """The rows that were used, in the user's units."""
    row_names: RowNames = field(default_factory=lambda: RowNames(pd.RangeIndex(2**62)), compare=False)
    observed: np.ndarray
    """The outcome in the user's units."""
    outcome_name: str

    @property
    def family(self) -> Family:
        return FAMILIES[self.family_name]

    @property
    def digest(self) -> str:
        return digest_of(self.rows)

    @property
    def work(self) -> float:
        return float(self.design.size + sum(each.design.size for each in self.groupings))

    @property
    def terms(self) -> list[str]:
        """Those of the design. An ordinal fit reports its intercept as part of the cutpoints."""
        return ["Intercept"] * (self.to_cuts is not None) + list(self.coords.get("term", ()))

    @property
    def response(self) -> np.ndarray:
        """The outcome; or with trials, the share that were events."""
        return self.outcome if self.trials is None else self.outcome / self.trials

    @cached_property
    def count(self) -> np.ndarray:
        """How many observations each row stands for."""
        return count_of(self.outcome.size, self.trials, self.frequency)

    def effects_in(self, effect: np.ndarray) -> list[np.ndarray]:
        """Each grouping's, shaped (..., group, term)."""
        parts = np.split(effect, np.cumsum([each.size for each in self.groupings])[:-1], axis=-1)
        shapes = [(*effect.shape[:-1], len(each.levels), len(each.terms)) for each in self.groupings]
        return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]

    def roots_in(self, root: np.ndarray) -> list[np.ndarray]:
        """Each grouping's, shaped (..., term, term)."""
        matrices, start = [], 0
        for grouping in self.groupings:
            rows, columns = np.tril_indices(len(grouping.terms))
            matrices.append(np.zeros((*root.shape[:-1], len(grouping.terms), len(grouping.terms))))
            matrices[-1][..., rows, columns] = root[..., start : (start := start + rows.size)]
        return matrices

    def in_user_units(self, values: Values) -> Values:
        coef = values["weight"] @ np.ascontiguousarray(self.to_coef.T)
        if self.coef_shift.any():
            coef += self.coef_shift
        reported = {"coef": coef}
        if self.to_cuts is not None:
            gap = values.get("gap", np.zeros(self.to_cuts.shape[1]))
            reported = {"coef": coef[..., 1:]} if coef.shape[-1] > 1 else {}
            reported["cutpoint"] = gap @ self.to_cuts.T - coef[..., :1]
        if "root" in values:
            reported |= self._covariances(values["root"])
        if "sigma" in values:
            reported["sigma"] = values["sigma"] * self.outcome_scale
        reported |= {name: values[name] for name in ("shape", "degrees") if name in values}
        if "rate" in self.dims:
            reported["rate"] = values["rate"] if "rate" in values else np.exp(coef[..., 0])
        if "effect" in values:
            reported["effect"] = np.empty(values["effect"].shape)
            pairs = self.effects_in(values["effect"]), self.effects_in(reported["effect"])
            for grouping, effect, converted in zip(self.groupings, *pairs, strict=True):
                product = np.multiply if grouping.to_effect.size == 1 else np.matmul  # which is far quicker for one
                product(effect, grouping.to_effect.T, out=converted)
        return reported

    def from_user_units(self, values: Values) -> Values:
        found: Values = {name: values[name] for name in ("shape", "degrees") if name in values}
        coef = values.get("coef")
        if self.to_cuts is not None:
            intercept = -values["cutpoint"][..., [np.abs(self.to_cuts).sum(axis=1).argmin()]]
            coef = intercept if coef is None else np.concatenate([intercept, coef], axis=-1)
            found |= {"gap": np.diff(values["cutpoint"])} if self.own else {}
        found["weight"] = (coef - self.coef_shift) @ np.linalg.inv(self.to_coef).T
        if "sigma" in values:
            found["sigma"] = values["sigma"] / self.outcome_scale
        roots, effects, sd, pair = [], [], 0, 0
        for grouping, effect in (
            zip(self.groupings, self.effects_in(values["effect"]), strict=True) if self.groupings else ()
        ):
            size, back = len(grouping.terms), np.linalg.inv(grouping.to_effect)
            correlation = np.tile((1 + 1e-12) * np.eye(size), (*effect.shape[:-2], 1, 1))
            if grouping.pairs:
                own = values["correlation"][..., pair : (pair := pair + len(grouping.pairs))]
                correlation[..., *np.triu_indices(size, 1)[::-1]] = own
            root = back @ (values["sd"][..., sd : (sd := sd + size), None] * np.linalg.cholesky(correlation))
            roots.append(np.linalg.qr(root.swapaxes(-1, -2), mode="r").swapaxes(-1, -2)[..., *np.tril_indices(size)])
            effects.append((effect @ back.T).reshape(*effect.shape[:-2], -1))
        return found | ({"root": np.concatenate(roots, -1), "effect": np.concatenate(effects, -1)} if roots else {})

    def _covariances(self, root: np.ndarray) -> Values:
        sds, correlations = [], []
        for grouping, matrix in zip(self.groupings, self.roots_in(root), strict=True):
            matrix = np.einsum("ab,...bc->...ac", grouping.to_effect, matrix, optimize=True)
            sds.append(sd := np.sqrt(np.einsum("...ab,...ab->...a", matrix, matrix)))
            a, b = np.triu_indices(len(grouping.terms), 1)
            covariance = np.einsum("...ab,...ab->...a", matrix[..., a, :], matrix[..., b, :])
            correlations.append(covariance / (sd[..., a] * sd[..., b]).clip(1e-300))
        found = {"sd": np.concatenate(sds, axis=-1), "correlation": np.concatenate(correlations, axis=-1)}
        return {name: array for name, array in found.items() if array.size}

    def check_simulable(self) -> None:
        if self.frequency is not None:
            raise InputError("rows that weights repeat would not stay alike when simulated, so leave out weights")

    def check_observed(self, observed: Values) -> None:
        simulated = self.with_observed(observed)
        if np.abs(simulated.outcome).sum() > MOST_COUNTS:
            raise NotApplicableError("its outcomes are too large")
        cauchy = self.design[:, : sum(pool.size for pool in self.pools if pool.degrees == 1)]
        if regression_prior.separated(self.family, cauchy, simulated.response).any():
            raise NotApplicableError(priors.ANOTHER_PRIOR)


def count_of(rows: int, trials: np.ndarray | None, frequency: np.ndarray | None) -> np.ndarray:
    return np.asarray(np.ones(rows) * (1 if trials is None else trials) * (1 if frequency is None else frequency))
