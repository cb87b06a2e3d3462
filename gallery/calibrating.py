"""`calibrate`: simulation-based calibration (Talts and others, 2018), with the log likelihood among the quantities."""

import json
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats

from bayes_gallery import catalogue, choosing, storage
from bayes_gallery.agreement import uniformity
from bayes_gallery.agreement.advice import is_bundled, to_report
from bayes_gallery.agreement.decision import FALSE_ALARM
from bayes_gallery.agreement.quantities import Quantities, doubled_ranks, flatten
from bayes_gallery.agreement.verdict import Status
from bayes_gallery.calls import public
from bayes_gallery.data.errors import InputError, NotApplicableError, whole_number
from bayes_gallery.data.problem import Problem, Values
from bayes_gallery.data.wording import plural
from bayes_gallery.drawing import Effort, analysis_of, compared, draw
from bayes_gallery.fitting import methods_named
from bayes_gallery.progress import stage
from bayes_gallery.running import command_line
from bayes_gallery.settings import Settings, one_blas_thread
from bayes_gallery.topic import Method, Topic, first_that_applies
from bayes_gallery.trial import PyMCSampler
from bayes_gallery.workers import completed

RANKED_DRAWS = 63
MOST_QUANTITIES = 40
LEAST_SIMULATIONS = 100
MOST_UNMIXED = 0.05
BATCH = 20
FIRST_DRAWS = 256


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


@dataclass(frozen=True)
class Batch:
    """Some simulations, with all that another process needs to fit them."""

    topic: Topic
    problem: Problem
    name: str
    method: Method
    settings: Settings
    numbers: range
    simulated: list[tuple[Values, Values]]
    """Each one's parameters, and its observations."""

    def __call__(self) -> list[tuple[dict[str, int], bool]]:
        with one_blas_thread():
            return [self.simulation(i, number) for i, number in enumerate(self.numbers)]

    def quantities(self, problem: Problem, values: Values, names: list[str]) -> Quantities:
        topic = self.topic
        values = {name: values[name] for name in names}
        values = topic.labels.sort(values, problem.dims) if topic.labels else values
        reported = dict(compared(topic, problem, values))
        if topic.log_likelihood and (log_likelihood := topic.log_likelihood(problem, values)) is not None:
            reported["log likelihood"] = log_likelihood
        run = flatten(reported, "", problem.dims, problem.coords)
        chosen = np.linspace(0, len(run.names) - 1, MOST_QUANTITIES).round()
        return run.select(np.isin(np.arange(len(run.names)), chosen))

    def simulation(self, i: int, number: int) -> tuple[dict[str, int], bool]:
        """The truth's ranks, and whether the draws were enough."""
        parameters, observed = self.simulated[i]
        problem = self.problem.with_observed(observed)
        for attempt in range(4):
            draws = self.settings.draws or FIRST_DRAWS * 4**attempt
            settings = replace(self.settings, draws=draws, chains=self.settings.chains or 2, threads=1)
            settings = replace(settings, tune=200 * 2**attempt) if settings.tune is None else settings
            values = draw(
                self.topic, problem, self.name, self.method, settings, Effort(repeat=attempt), number
            ).estimate.values
            names = [name for name in values if name in parameters]
            run = self.quantities(problem, values, names)
            ranked = np.stack([doubled_ranks(each) for each in run.draws])
            mixed = bool(
                np.isfinite(run.draws).all() and array_stats.ess(ranked, method="mean").min() >= 1.5 * RANKED_DRAWS
            )
            if mixed or self.settings.draws:
                break
        truth = self.quantities(
            problem, {name: np.asarray(array)[None, None] for name, array in parameters.items()}, names
        )
        pooled = run.draws.reshape(len(run.names), -1)
        thinned = pooled[:, np.linspace(0, pooled.shape[1] - 1, RANKED_DRAWS).astype(int)]
        ranks = uniformity.rank_among(
            truth.draws[:, 0, 0], thinned, np.random.default_rng(self.settings.entropy("ties", number))
        )
        return dict(zip(run.names, ranks.tolist(), strict=True)), mixed


def calibrate(
    topic: str | Path | Topic,
    data: Any = None,
    *,
    method: str | None = None,
    simulations: int = 500,
    scheduler: str | None = None,
    out: str | Path | None = None,
    **options: Any,
) -> Calibration:
    """Draw from the prior, simulate data, fit it, and rank the truth among the draws, `simulations` times over.

    The data gives only the shape of the problem and the prior's constants, which are then held fixed. The prior is
    simulated from the PyMC model, so the hand-written method is tested against code that it does not share.
    """
    found, simulations = catalogue.find(topic), whole_number("simulations", simulations, 1, 10**6)
    command = command_line("calibrate", found, options | {"data": data, "method": method, "simulations": simulations})
    settings, options = Settings.split(options | {"data": data})
    methods = methods_named(found, method)
    if found.model is None:
        raise InputError(f"{found.name} has no PyMC model to simulate from")
    if method == "pymc":
        methods = {method: Method(PyMCSampler(found.model, reusable=True), "the PyMC model")}
    if settings.draws is not None:
        whole_number("draws", settings.draws, RANKED_DRAWS)
    if out is not None:
        storage.check_place(Path(out, "index.html"))
    with one_blas_thread():
        problem = (
            found.for_calibration()
            if found.for_calibration and not options
            else choosing.load(found, options, settings)[0]
        )
        rng = np.random.default_rng(settings.entropy("prior"))
        reference = PyMCSampler(found.model).reference(problem)
        if simulations * sum(reference.observed(variable).size for variable in reference.model.observed_RVs) > 2**27:
            raise InputError("that many simulated data sets would take over 1 GB; use fewer simulations, or fewer rows")
        name, chosen = first_that_applies(methods, lambda name, each: _tried(found, problem, name, each, settings))
        analysis = storage.fingerprint("calibrate", analysis_of(found, problem), name)
        if out is not None:
            storage.check_report(Path(out), analysis)
        simulated, left_out = _simulate(problem, reference.simulator(rng), simulations)

    def batch(start: int) -> Batch:
        some = simulated[start : start + BATCH]
        return Batch(found, problem, name, chosen, settings, range(start, start + len(some)), some)

    batches, done = [batch(start) for start in range(0, len(simulated), BATCH)], {}
    with stage(f"calibrating {name}") as current:
        for position, outcomes in completed(
            Batch.__call__, batches, scheduler, settings.cores if simulations > 2 * BATCH else 1
        ):
            done[position] = outcomes
            current.report(len(done) / len(batches))
    result = _judge(
        found.name, name, [outcome for position in sorted(done) for outcome in done[position]], left_out, command
    )
    result = replace(result, analysis=analysis)
    if result.status == "disagree" and is_bundled(found):
        inexact = "It is an approximation, and need not be calibrated. Set method to an exact one."
        result = replace(result, advice=to_report(result.advice) if chosen.promise.kind == "exact" else inexact)
    if out is not None:
        result.save(out)
    return result


def _simulate(
    problem: Problem, simulate: Callable[[], tuple[Values, Values]], count: int
) -> tuple[list[tuple[Values, Values]], Counter[str]]:
    """Data sets that `fit` would take under this prior, and why others were drawn again.

    Leaving out a data set for its own sake, and not for its parameters', biases no rank.
    """
    kept: list[tuple[Values, Values]] = []
    left_out = Counter[str]()
    while len(kept) < count and left_out.total() < 20 * (len(kept) + 10):
        try:
            parameters, observed = simulate()
            problem.check_observed(observed)
            kept.append((parameters, observed))
        except NotApplicableError as error:
            left_out[str(error)] += 1
    if not kept:
        raise InputError(
            f"no data set simulated from this prior can be used: {next(iter(left_out))}; use a narrower prior"
        )
    return kept, left_out


def _tried(topic: Topic, problem: Problem, name: str, method: Method, settings: Settings) -> tuple[str, Method]:
    """Trying a method here also compiles it, once, for all the workers."""
    trial = replace(settings, draws=settings.draws or FIRST_DRAWS, chains=1)
    if name != "pymc" and draw(topic, problem, name, method, trial).shape[1] == 1:
        raise InputError(f"{name} gives one point and not draws, so it has no ranks to calibrate")
    return name, method


def _band(ranks: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    return uniformity.band(len(ranks), RANKED_DRAWS + 1, FALSE_ALARM / ranks.shape[1])


def _judge(
    topic: str, method: str, outcomes: list[tuple[dict[str, int], bool]], left_out: Counter[str], command: str
) -> Calibration:
    ranks, unmixed = pd.DataFrame([ranks for ranks, _ in outcomes]), sum(not mixed for _, mixed in outcomes)
    (lower, upper), count = _band(ranks), len(ranks)
    expected = count * np.arange(1, RANKED_DRAWS + 1) / (RANKED_DRAWS + 1)
    rows = []
    for name, column in ranks.items():
        excess = uniformity.cumulative(column.to_numpy(), RANKED_DRAWS + 1) - expected
        stray = np.maximum(excess / (upper + 0.5 - expected), -excess / (expected - lower + 0.5)).max()
        rows.append({"quantity": name, "stray": round(float(stray), 3), "status": "disagree" if stray > 1 else "agree"})
    table = pd.DataFrame(rows).sort_values("stray", ascending=False, kind="stable", ignore_index=True)
    worst = table["quantity"][0]

    notes = [f"{plural(times, 'time')}, a data set was drawn again because {why}." for why, times in left_out.items()]
    if unmixed:
        notes.append(
            f"{unmixed} fits had too few effective draws, or draws that were not finite. Their ranks are counted."
        )
    status: Status
    if table["status"][0] == "disagree":
        status, reason = (
            "disagree",
            f"The ranks of {worst} are not uniform over {count:,} simulations: {_symptom(ranks[worst])}.",
        )
        advice = (
            f"Look at how {'the data enters the updates' if worst == 'log likelihood' else f'{worst} is updated'}, and"
            " at the prior's constants."
        )
    elif unmixed > MOST_UNMIXED * count:
        status, reason = "inconclusive", f"{unmixed} of {count:,} fits did not mix."
        advice = "Raise draws, or leave their number unset."
    elif count < LEAST_SIMULATIONS:
        status, reason = "inconclusive", f"{count} simulations are too few to see a fault."
        advice = f"Use at least {LEAST_SIMULATIONS}; 1,000 will show a shift of about 0.2 sd."
    else:
        reason = (
            f"Over {count:,} simulations, the ranks of all {ranks.shape[1]} quantities stay inside their simultaneous"
            " bands."
        )
        status, advice = "agree", ""
    return Calibration(topic, method, status, reason, advice, tuple(notes), ranks, table, command)


def _symptom(ranks: pd.Series) -> str:
    u = 2 * (ranks.to_numpy() + 0.5) / (RANKED_DRAWS + 1) - 1
    tilt, bowl = 3**0.5 * u.mean(), 5**0.5 * (1.5 * u**2 - 0.5).mean()
    if abs(tilt) > abs(bowl):
        return f"its draws are too {'low' if tilt > 0 else 'high'}"
    return f"its posterior is too {'narrow' if bowl > 0 else 'wide'}"
