"""`compare`: the verdict on any two sets of draws."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bayes_gallery.agreement import matching
from bayes_gallery.agreement.decision import TOLERANCE
from bayes_gallery.agreement.posteriors import judge
from bayes_gallery.agreement.quantities import Quantities, flatten
from bayes_gallery.agreement.repeats import without_weights
from bayes_gallery.agreement.verdict import EXIT_STATUS, Verdict
from bayes_gallery.commands.output import print_record, wrapped
from bayes_gallery.data.errors import InputError, positive_number
from bayes_gallery.data.readers.draws import Draws, read_draws
from bayes_gallery.data.readers.draws.distributions import draw_like
from bayes_gallery.data.readers.sources import is_workbook
from bayes_gallery.data.readers.tables import Reading
from bayes_gallery.data.wording import listing, plural
from bayes_gallery.engine import sampled_models, storage
from bayes_gallery.engine.calls import public
from bayes_gallery.engine.progress import log, stage
from bayes_gallery.engine.settings import Settings, one_blas_thread

MOST_QUANTITIES = 20_000


def compare(
    a: Any,
    b: Any,
    *,
    variables: str | Sequence[str] | None = None,
    rename: Mapping[str, str] | None = None,
    tolerance: float = TOLERANCE,
    approximate: bool = False,
    relabel: str | Sequence[str] | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    out: str | Path | None = None,
    seed: int | None = None,
) -> Verdict:
    """Do two sets of draws come from the same posterior?

    Each may be a DataTree, a dict of arrays shaped (chain, draw, ...) or of frozen SciPy distributions, a tidy
    DataFrame, or the path of a netCDF, .npz or tidy CSV file or of a folder of CmdStan CSV files. `rename` maps old
    names to new on either side, and `variables` then selects. `relabel` names a dimension whose labels are arbitrary,
    or the variables whose first axis is. If one side is `approximate`, only the tolerance decides.

    A side may also be a pm.Model, or a script that defines `model`. It is then sampled, from the `seed`.
    """
    tolerance, chosen = positive_number("tolerance", tolerance), _names("variables", variables)
    if not isinstance(approximate, bool | np.bool_):
        raise InputError(f"approximate must be True or False, not {approximate!r}")
    if not isinstance(rename, Mapping | None) or not all(isinstance(new, str) for new in (rename or {}).values()):
        raise InputError("rename must be a dict from old names to new ones")
    if sheet is not None and not (is_workbook(a) or is_workbook(b)):
        raise InputError("sheet chooses a sheet of a workbook, and neither side is one")
    settings, compared = Settings.split({"seed": seed})[0], list[Quantities]()
    if out is not None:
        storage.check_place(Path(out, "index.html"))

    def verdict_on(sources: Sequence[Any]) -> Verdict:
        sides, joint = _read(sources, _names_of(a, b), Reading(decimal, sheet), rename or {})
        verdict, *runs = _judged(sides, joint, rename or {}, chosen, relabel, tolerance, bool(approximate))
        compared[:] = runs
        return verdict

    with one_blas_thread(), stage("comparing"):
        verdict, identity = sampled_models.with_draws((a, b), verdict_on, settings)
    if out is not None:
        from bayes_gallery.report.pages import comparison_page

        first, second = compared
        draws = [run.draws if known is None else known for run, known in zip(compared, identity, strict=True)]
        storage.check_report(Path(out), analysis := storage.fingerprint("compare", first.names, *draws))
        page = comparison_page(verdict, without_weights(first)[0], without_weights(second)[0])
        record = json.dumps(as_record(verdict) | {"analysis": analysis}, indent=2, ensure_ascii=False).encode()
        storage.write(Path(out), {"index.html": page, "result.json": record})
    return verdict


def _judged(
    sides: list[Draws],
    joint: Mapping[str, bool],
    rename: Mapping[str, str],
    chosen: list[str],
    relabel: str | Sequence[str] | None,
    tolerance: float,
    approximate: bool,
) -> tuple[Verdict, Quantities, Quantities]:
    notes = [line for side in sides for line in (_describe(side), *side.notes)]
    matching.rename(sides, rename)
    alone = matching.select(sides, chosen)
    notes += matching.match_axes(*sides)
    assignments = [] if relabel is None else matching.relabel(sides, _names("relabel", relabel))
    first, second = _flatten(sides, [name for name in chosen if name.partition("[")[0] not in assignments], joint)
    verdict = judge(first, second, tolerance, approximate=approximate)
    for side, names in zip(sides, alone, strict=True):
        verdict = verdict.leaving_out(names, f"only {side.name} has {'it' if len(names) == 1 else 'them'}")
    verdict = verdict.leaving_out(
        assignments, "whole numbers in that range may be assignments, whose labels switch too"
    )
    if not approximate and verdict.status == "disagree" and any(side.approximate for side in sides):
        hint = "An approximation is expected to differ: set `approximate` to ask whether it is near enough."
        verdict = replace(verdict, advice=hint)
    return replace(verdict, notes=(*notes, *verdict.notes), unmatched=(*alone[0], *alone[1])), first, second


def assert_agree(a: Any, b: Any, **options: Any) -> Verdict:
    """For a test suite: raise AssertionError unless the verdict is agree and, without `variables`, all names match."""
    __tracebackhide__ = True
    verdict = compare(a, b, **options)
    if not verdict:
        raise AssertionError("\n\n".join([verdict.as_text(5), *verdict.notes]))
    if verdict.unmatched:
        raise AssertionError(
            f"Only one side has {listing(verdict.unmatched)}. The rest agree. Match the names with `rename`, or say"
            " which to compare with `variables`."
        )
    return verdict


def as_record(verdict: Verdict) -> dict[str, Any]:
    return {"format": storage.RESULT_FORMAT, "generator": storage.GENERATOR, **verdict.to_dict()}


def _names(option: str, given: str | Sequence[str] | None) -> list[str]:
    if not isinstance(given, Iterable | None):
        raise InputError(f"{option} must be a name or a list of names, not {given!r}")
    if isinstance(given, str):
        return [name.strip() for name in re.split(r",(?![^\[]*\])", given)]
    return [str(name) for name in (() if given is None else given)]


def _names_of(*sources: Any) -> list[str]:
    names = [
        Path(each).name if isinstance(each, str | Path) else side for each, side in zip(sources, "AB", strict=True)
    ]
    return names if names[0] != names[1] else [f"{side} ({name})" for side, name in zip("AB", names, strict=True)]


def _read(
    sources: Sequence[Any], names: list[str], reading: Reading, rename: Mapping[str, str]
) -> tuple[list[Draws], dict[str, bool]]:
    """The two sides; and for each variable that a distribution gives, whether that is the joint one of its entries."""
    sides = [read_draws(source, name, reading) for source, name in zip(sources, names, strict=True)]
    theirs = {rename.get(name, name): x for side in sides if not side.exact for name, x in side.values.items()}
    for side in sides:
        if side.exact:
            draw_like(side, {old: theirs[rename.get(old, old)] for old in side.exact if rename.get(old, old) in theirs})
    return sides, {rename.get(old, old): old not in side.margins for side in sides for old in side.exact}


def _describe(side: Draws) -> str:
    chains, draws = next(iter(side.values.values())).shape[:2]
    shapes = [name + (str(list(array.shape[2:])) if array.ndim > 2 else "") for name, array in side.values.items()]
    hint = " That is more chains than draws: are the first two axes swapped?" * (chains > draws)
    more = f" and {len(shapes) - 12} more" * (len(shapes) > 12)
    size = f"{plural(chains, 'chain')} of {plural(draws, 'draw' if side.log_weight is None else 'weighted draw')}"
    size = plural(chains * draws, "exact draw") if side.exact else size
    return f"{side.name}: {size} of {', '.join(shapes[:12])}{more}.{hint}"


def _flatten(sides: list[Draws], chosen: list[str], joint: Mapping[str, bool]) -> tuple[Quantities, Quantities]:
    a, groups = sides[0], None
    if joint:
        starts = [not (i and joint.get(name)) for name, array in a.values.items() for i in range(array[0, 0].size)]
        groups = np.cumsum(starts)
    runs = [flatten(side.values, side.name, a.dims, a.coords, side.divergences) for side in sides]
    keep = matching.chosen_entries(runs[0].names, chosen, a)
    if (count := np.count_nonzero(keep)) > MOST_QUANTITIES:
        raise InputError(f"{count:,} quantities is past the limit of {MOST_QUANTITIES:,}; select those that matter")
    first, second = (
        replace(run, log_weight=side.log_weight, exact=bool(side.exact), groups=groups).select(keep)
        for run, side in zip(runs, sides, strict=True)
    )
    return first, second


def main(
    as_json: bool, options: dict[str, str], variables: list[str] | None, rename: list[str] | None, **keywords: Any
) -> int:
    def split(words: list[str] | None) -> list[str]:
        return [part for word in words or () for part in _names("", word)]

    if bad := [pair for pair in split(rename) if pair.count("=") != 1]:
        raise InputError(f"--rename takes OLD=NEW, not {listing(bad)}")
    verdict = public(compare)(
        **keywords, variables=split(variables), rename=dict(pair.split("=") for pair in split(rename))
    )
    for note in verdict.notes:
        log.warning("%s", note)
    if as_json:
        print_record(as_record(verdict))
    else:
        print("\n".join(map(wrapped, repr(verdict).splitlines())))
        for table in verdict.tables(8):
            print(f"\n{table.to_string(index=False)}")
    return EXIT_STATUS[verdict.status]
