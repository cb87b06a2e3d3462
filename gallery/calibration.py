"""What `calibrate` returns, and the verdict on its ranks."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import mode
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from bayes_gallery.agreement import unchecked, uniformity
from bayes_gallery.agreement.comparison import Omission
from bayes_gallery.agreement.decision import FALSE_ALARM
from bayes_gallery.agreement.verdict import Status, Verdict
from bayes_gallery.data.wording import plural
from bayes_gallery.engine import storage
from bayes_gallery.engine.calls import public

RANKED_DRAWS = 63
LEAST_SIMULATIONS = 100
MOST_UNMIXED = 0.05
POWER = 0.9


class Outcome(NamedTuple):
    """One simulation. The arrays have an entry for each quantity."""

    names: list[str]
    ranks: np.ndarray
    truth: np.ndarray
    medians: np.ndarray
    unmixed: str
    """What kept the fit from counting as mixed, or ''."""


@dataclass(frozen=True, repr=False)
class Calibration:
    topic: str
    method: str
    status: Status
    reason: str
    advice: str
    notes: tuple[str, ...]
    ranks: pd.DataFrame
    """The truth's rank, from 0 to 63: a row for each simulation, and a column for each quantity."""
    table: pd.DataFrame
    """For each quantity, how far its ranks stray, as a share of the band's width. Beyond 1 is a failure."""
    command: str
    analysis: str = ""
    resolution: float = np.inf
    """The least shift of a normal posterior, in its sds, that this many simulations show 9 times in 10.

    It is infinite if any term of the log likelihood was not ranked.
    """
    unchecked: tuple[str, ...] = ()
    """The names of what was not ranked."""

    def __repr__(self) -> str:
        return "\n".join(filter(None, [f"{self.status}: {self.reason}", self.advice]))

    def to_dict(self) -> dict[str, Any]:
        plain = {name: value for name, value in vars(self).items() if not isinstance(value, pd.DataFrame)}
        tables = {"table": self.table.to_dict("records"), "ranks": self.ranks.to_dict("list")}
        return {
            "format": storage.RESULT_FORMAT,
            "generator": storage.GENERATOR,
            "simulations": len(self.ranks),
            **plain,
            "resolution": None if self.resolution == np.inf else self.resolution,  # JSON has no infinity
            **tables,
        }

    @public
    def save(self, folder: str | Path) -> Path:
        """Write FOLDER/index.html, with the ECDF plots, and FOLDER/result.json."""
        from bayes_gallery.report.pages import calibration_page

        storage.check_report(Path(folder), self.analysis)
        page = calibration_page(self, *_band(self.ranks))
        storage.write(Path(folder), {"index.html": page, "result.json": json.dumps(self.to_dict()).encode()})
        return Path(folder, "index.html")


def _band(ranks: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    return uniformity.band(len(ranks), RANKED_DRAWS + 1, FALSE_ALARM / ranks.shape[1])


def judge(
    topic: str, method: str, outcomes: Sequence[Outcome], omissions: Sequence[Omission], notes: list[str], command: str
) -> Calibration:
    ranks = pd.DataFrame([outcome.ranks for outcome in outcomes], columns=outcomes[0].names)
    mixed, band = np.array([not outcome.unmixed for outcome in outcomes]), _band(ranks)
    unmixed = int(np.sum(~mixed))
    rows = []
    for name, column in ranks.items():
        stray = uniformity.stray(column.to_numpy(), *band)
        is_certain = uniformity.stray(column.to_numpy()[mixed], *band, unknown=unmixed) > 1
        status = "inconclusive" if unmixed > MOST_UNMIXED * len(ranks) or (stray > 1 and not is_certain) else "agree"
        status = "disagree" if status == "agree" and is_certain else status
        rows.append({"quantity": name, "stray": round(stray, 3), "status": status})
    table = pd.DataFrame(rows).sort_values("stray", ascending=False, kind="stable", ignore_index=True)
    if unmixed:
        usual = mode(outcome.unmixed for outcome in outcomes if outcome.unmixed)
        fault = "had too few effective draws, or draws that were not finite"
        notes = [*notes, f"{plural(unmixed, 'fit')} {fault}, most often because of {usual}."]

    lost = [each for each in omissions if each.of_likelihood and each.names]
    is_blind = bool(lost) or "log likelihood" not in ranks
    shift, ratio = (np.inf, np.inf) if is_blind else uniformity.least_faults(*band, len(ranks), POWER)
    verdict = _verdict(ranks, table, unmixed, shift, ratio)
    if verdict and "log likelihood" not in ranks and not _follows_the_truth(outcomes):
        reason = (
            "The ranks are uniform, but so are those of draws from the prior. There is no log likelihood to tell the"
            " two apart, and the draws were not seen to follow the truth."
        )
        verdict = Verdict("inconclusive", reason, advice="Check that the data is used, or use more simulations.")
    elif verdict and is_blind:
        verdict = _without_likelihood(verdict, lost if "log likelihood" in ranks else [])
        if any(each.bars_calibration for each in lost):
            advice = "Use `run`, which compares whole posteriors; or set `variables`, to accept this weaker check."
            verdict = replace(verdict, status="inconclusive", advice=advice)
    verdict = unchecked.named_in(verdict, omissions)
    return Calibration(
        *(topic, method, verdict.status, verdict.reason, verdict.advice, tuple(notes), ranks, table, command),
        resolution=shift if unmixed <= MOST_UNMIXED * len(ranks) else np.inf,
        unchecked=verdict.unchecked,
    )


def _verdict(ranks: pd.DataFrame, table: pd.DataFrame, unmixed: int, shift: float, ratio: float) -> Verdict:
    """A fit that has not mixed gives a rank that means nothing, so a fault must show whatever those ranks are.

    Where many have not, others are likely to have passed by luck, with every chain in one mode. Then nothing is shown.
    """
    count = len(ranks)
    if len(faulty := table["quantity"][table["status"] == "disagree"]):
        worst = faulty.iloc[0]
        entering = {"log likelihood": "the data enters the updates", "log prior": "the prior enters the updates"}
        where = entering.get(worst, f"{worst} is updated")
        reason = f"The ranks of {worst} are not uniform over {count:,} simulations: {_symptom(ranks[worst])}."
        return Verdict("disagree", reason, advice=f"Look at how {where}, and at the prior's constants.")
    if (table["status"] == "inconclusive").any():
        reason = f"{unmixed} of {count:,} fits did not mix."
        if table["stray"][0] > 1:
            reason += f" That may be why the ranks of {table['quantity'][0]} are not uniform."
        advice = "Raise draws, or leave their number unset. If labels switch, a script can set relabel."
        return Verdict("inconclusive", reason, advice=advice)
    seen = (
        f" In a normal posterior, a shift of {shift:.2f} sd or an sd wrong by a factor of {ratio:.2f} would have shown"
        " 9 times in 10. Smaller faults may not."
    ) * bool(np.isfinite(shift * ratio))
    if count < LEAST_SIMULATIONS:
        reason = f"{count} simulations are too few to rule out a fault.{seen}"
        return Verdict("inconclusive", reason, advice=f"Use at least {LEAST_SIMULATIONS}.")
    reason = (
        f"Over {count:,} simulations, the ranks of all {ranks.shape[1]} quantities stay inside their simultaneous"
        f" bands.{seen}"
    )
    return Verdict("agree", reason)


def _without_likelihood(verdict: Verdict, lost: Sequence[Omission]) -> Verdict:
    """The posterior given only some of the data has uniform ranks too, in everything but the rest's likelihood."""
    terms = " or the ".join(name for each in lost for name in each.names) or "log likelihood"
    warning = (
        f"But the {terms} could not be ranked, so a sampler that ignores some or all of that data could pass too,"
        " however wrong its posterior."
    )
    return replace(verdict, reason=f"{verdict.reason} {warning}")


def _follows_the_truth(outcomes: Sequence[Outcome]) -> bool:
    """Whether some quantity's posterior median rises with its true value, beyond chance."""
    truth, medians = np.array([each.truth for each in outcomes]), np.array([each.medians for each in outcomes])
    pairs = [pair for pair in zip(truth.T, medians.T, strict=True) if np.ptp(pair, axis=1).min() > 0]
    return any(stats.spearmanr(*pair, alternative="greater").pvalue < FALSE_ALARM / len(pairs) for pair in pairs)


def _symptom(ranks: pd.Series) -> str:
    u = 2 * (ranks.to_numpy() + 0.5) / (RANKED_DRAWS + 1) - 1
    slope, curvature = 3**0.5 * u.mean(), 5**0.5 * (1.5 * u**2 - 0.5).mean()
    if abs(slope) > abs(curvature):
        return f"its draws are too {'low' if slope > 0 else 'high'}"
    return f"its posterior is too {'narrow' if curvature > 0 else 'wide'}"
