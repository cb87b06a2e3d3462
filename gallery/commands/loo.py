"""`loo`: rank fits by how well each predicts a row that it did not see (Vehtari, Gelman and Gabry, 2017)."""

import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayes_gallery.commands.output import print_json
from bayes_gallery.commands.to_arviz import by_rows, generative_of, within_memory
from bayes_gallery.data.errors import InputError
from bayes_gallery.data.wording import joined, plural
from bayes_gallery.engine.calls import public
from bayes_gallery.engine.progress import log, stage
from bayes_gallery.engine.reopening import reopen
from bayes_gallery.engine.settings import one_blas_thread
from bayes_gallery.study import Fit, as_dataset
from bayes_gallery.topic import Generative

MOST_DRAWS = 4_000


def loo(
    fits: Mapping[str, xr.DataTree | str | Path] | Sequence[str | Path],
    data: Any,
    *,
    decimal: str | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """ArviZ's comparison table, best first, with a column `influential` that names rows with a high Pareto k.

    `fits` maps names to fits, or is a list of paths. They must be of the same outcome, in the same rows of `data`.
    """
    import arviz_stats

    if isinstance(fits, list | tuple) and all(isinstance(path, str | Path) for path in fits):
        fits = {str(path): path for path in fits}
    if isinstance(fits, xr.DataTree) or not isinstance(fits, Mapping) or len(fits) < 2:
        raise InputError("loo compares two or more different fits, given as a dict by name or as a list of paths")
    opened, scores, influential = {}, {}, {}
    with one_blas_thread():
        for name, source in fits.items():
            try:
                topic, fit, _ = reopen(source, data, decimal, sheet)
                opened[name] = fit, generative_of(topic)
            except InputError as error:
                raise InputError(f"{name}: {error}") from None
        _check_comparable(opened)
        for name, (fit, model) in opened.items():
            rows, step = within_memory(fit)
            values = {
                key: array[:, :: max(step, np.prod(fit.shape) // MOST_DRAWS)] for key, array in fit.aligned.items()
            }
            with stage(f"scoring {name}"), warnings.catch_warnings(action="ignore"):
                terms = {"observed": by_rows(partial(model.log_likelihood, fit.problem), values, rows)}
                sampled = dict(zip(("chain", "draw"), map(np.arange, terms["observed"].shape), strict=False))
                total = {"total": terms["observed"].sum(axis=2)}  # by whose mixing ArviZ sets the length of its tails
                groups = {
                    "posterior": as_dataset(total, {}, {}, sampled),
                    "log_likelihood": as_dataset(terms, {"observed": ("row",)}, {}, sampled),
                }
                scores[name] = score = arviz_stats.loo(xr.DataTree.from_dict(groups), pointwise=True)
            score.log_weights, k = None, score.pareto_k.values
            worst = dict.fromkeys(rows[at] for at in np.argsort(-k) if k[at] > score.good_k)
            influential[name] = [fit.problem.row_names[row] for row in worst]
    with warnings.catch_warnings(action="ignore"):
        table: pd.DataFrame = arviz_stats.compare(scores, round_to="none")
    for name, named in influential.items():
        if named:
            log.warning(
                "%s: the estimate is unreliable, because of %s with a high Pareto k: %s.",
                name,
                plural(len(named), "row"),
                joined(named),
            )
    return table.assign(influential=table.index.map(lambda name: "; ".join(influential[name])))


def _check_comparable(opened: Mapping[str, tuple[Fit, Generative]]) -> None:
    (first, (fit, model)), *others = opened.items()
    for name, (other, its_model) in others:
        a, b, pair = fit.problem, other.problem, f"{first} and {name}"
        if (outcomes := [model.outcome(a), its_model.outcome(b)])[0] != outcomes[1]:
            raise InputError(
                f"{pair} have different outcomes ({outcomes[0]}; {outcomes[1]}), so their scores cannot be compared"
            )
        if not a.row_names.index.equals(b.row_names.index):
            raise InputError(
                f"{pair} used different rows ({len(a.observed):,} and {len(b.observed):,}), as when a predictor has"
                " missing values; fit both to the rows that are complete for both"
            )
        sizes = ([getattr(each, part, None) for part in ("observed", "frequency", "trials")] for each in (a, b))
        if not all(np.array_equal(ours, theirs) for ours, theirs in zip(*sizes, strict=True)):
            raise InputError(f"{pair} code the outcome differently, or have different weights or trials")


def main(as_json: bool, options: dict[str, str], **keywords: Any) -> int:
    table = public(loo)(**keywords)
    if as_json:
        print_json(
            table.rename_axis("fit").reset_index().to_json(orient="records", double_precision=15, force_ascii=False)
        )
    else:
        print(table.drop(columns="influential").to_string(float_format="{:.2f}".format, na_rep=""))
        log.info("elpd sums each row's log probability given the rest. dse is the error of a difference in it.")
    return 0
