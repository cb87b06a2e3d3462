"""What a group adds to a prediction: its own effect if the fit saw it, and otherwise one from the population."""

from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import ndtri

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.formulas.groups import NewRows, effect_labels
from bayes_gallery.data.readers.tables import Table
from bayes_gallery.data.wording import listing, plural


def _draws_of(posterior: xr.Dataset, name: str, axis: str, labels: Sequence[str], count: int) -> np.ndarray:
    """Shaped (label, draw), at the same evenly spaced draws as the coefficients. Only these labels are copied."""
    if name not in posterior:
        raise KeyError(name)
    array = posterior[name] if axis in posterior[name].dims else posterior[name].expand_dims(axis)
    found = array.indexes[axis].get_indexer(pd.Index(labels, dtype=object))
    if (found < 0).any():
        raise InputError(f"this fit has lost the {name} {listing(np.array(labels)[found < 0])}, so it cannot predict")
    values = array.transpose(axis, "chain", "draw").values
    chain, draw = np.divmod(np.linspace(0, values[0].size - 1, count).astype(int), values.shape[2])
    return np.asarray(values[found[:, None], chain, draw])


def _from_population(rows: NewRows, number: int, posterior: xr.Dataset, count: int) -> np.ndarray:
    """(term, draw). The normal scores depend on the grouping's `number` alone, so no row depends on another."""
    size, rng = len(rows.terms), np.random.default_rng(number)
    correlation, (a, b) = np.tile((1 + 1e-9) * np.eye(size), (count, 1, 1)), np.triu_indices(size, 1)
    if pairs := [f"{first},{second}|{rows.factor}" for first, second in combinations(rows.terms, 2)]:
        correlation[:, b, a] = _draws_of(posterior, "correlation", "group_pair", pairs, count).T
    scores = ndtri((np.array([rng.permutation(count) for _ in range(size)]) + 0.5) / count)
    sd = _draws_of(posterior, "sd", "group_term", [f"{term}|{rows.factor}" for term in rows.terms], count)
    return np.asarray(sd * np.einsum("dab,bd->ad", np.linalg.cholesky(correlation), scores))


def effects_at(rows: NewRows, number: int, posterior: xr.Dataset, count: int) -> Callable[[slice], np.ndarray]:
    """A function from some of the rows to what this grouping adds to them, shaped (row, draw)."""
    used, group = np.unique(rows.group, return_inverse=True)
    labels = effect_labels(rows.factor, rows.terms, [rows.levels[max(at, 0)] for at in used])
    effects = _draws_of(posterior, "effect", "group_effect", labels, count).reshape(used.size, len(rows.terms), count)
    effects[used < 0], design = _from_population(rows, number, posterior, count), rows.design
    return lambda some: np.einsum("ra,rad->rd", design[some], effects[group[some]])


def new_groups(table: Table, grouped: Sequence[NewRows], index: pd.Index) -> list[str]:
    """For each row, the factors in which its group is new, or ''. The table gets a notice of them."""
    new = {rows.factor: rows.group < 0 for rows in grouped}
    for factor, is_new in new.items():
        if is_new.any():
            table.notice(
                f"In {factor!r}, the fit never saw the group of {plural(int(is_new.sum()), 'row')}"
                f" ({table.rows(index[is_new])}), so its effect is drawn from the population."
            )
    names = np.full(index.size, "", dtype=object)
    for factor, is_new in new.items():
        names[is_new] = [f"{earlier}, {factor}" if earlier else factor for earlier in names[is_new]]
    return list(names)
