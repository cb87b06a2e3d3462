"""`calibrate`: simulation-based calibration (Talts and others, 2018), with the log likelihood among the quantities."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from arviz_stats.base import array_stats

from bayes_gallery import catalogue
from bayes_gallery.agreement import unchecked, uniformity
from bayes_gallery.agreement.advice import to_report
from bayes_gallery.agreement.quantities import Quantities, doubled_ranks
from bayes_gallery.agreement.rounding import constants
from bayes_gallery.agreement.verdict import EXIT_STATUS
from bayes_gallery.calibration import RANKED_DRAWS, Calibration, Outcome, judge
from bayes_gallery.commands.fit import check_method, methods_named
from bayes_gallery.commands.output import print_record
from bayes_gallery.commands.run import command_line
from bayes_gallery.data.errors import InputError, NotApplicableError, whole_number
from bayes_gallery.data.problem import Problem, Values
from bayes_gallery.data.wording import plural
from bayes_gallery.engine import loading, storage
from bayes_gallery.engine.calls import public
from bayes_gallery.engine.progress import log, stage
from bayes_gallery.engine.pymc_sampler import PyMCSampler, pymc_method
from bayes_gallery.engine.retries import Effort
from bayes_gallery.engine.runner import draw
from bayes_gallery.engine.settings import Settings, one_blas_thread
from bayes_gallery.engine.workers import completed
from bayes_gallery.inference.sampling import Estimate
from bayes_gallery.report import site
from bayes_gallery.topic import Method, Topic, first_that_applies

BATCH = 20
CHAINS = 4  # two would often share one mode of several, and pass as mixed
LENGTHS = (128, 512, 2_048, 8_192)
LEAST_ESS = 1.5 * RANKED_DRAWS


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

    def __call__(self) -> list[Outcome]:
        with one_blas_thread():
            return [self.simulation(i, number) for i, number in enumerate(self.numbers)]

    def quantities(self, problem: Problem, values: Values, parameters: Values) -> list[Quantities]:
        """The draws and the truth, in the variables that both have."""
        if not (names := [name for name in values if name in parameters]):
            raise InputError(f"the simulated truth has none of the variables that {self.name} returns")
        runs, labels = (
            [{name: run[name] for name in names} for run in (values, _as_one_draw(parameters))],
            self.topic.labels,
        )
        ordered = [labels.sort(run, problem.dims) for run in runs] if labels else runs
        return self.topic.quantities(problem, ordered, likelihood=True, prior=True)

    def simulation(self, i: int, number: int) -> Outcome:
        """Unless `draws` is set, a fit that has not mixed is made again, longer, so long as that might help."""
        parameters, observed = self.simulated[i]
        problem = self.problem.with_observed(observed)
        for attempt, draws in enumerate([self.settings.draws] if self.settings.draws else LENGTHS):
            settings = replace(self.settings, draws=draws, chains=self.settings.chains or CHAINS, threads=1)
            settings = replace(settings, tune=200 * 2**attempt) if settings.tune is None else settings
            fit = draw(self.topic, problem, self.name, self.method, settings, Effort(repeat=attempt), number)
            run, truth = self.quantities(problem, fit.estimate.values, parameters)
            ess = _effective_draws(run, truth)
            mixed = ess.min() >= LEAST_ESS and not fit.hidden_faults
            if mixed or fit.estimate.locked or (attempt and _in_separate_modes(run.draws[ess.argmin()], ess.min())):
                break
        pooled, true = run.draws.reshape(len(run.names), -1), truth.draws[:, 0, 0]
        thinned = pooled[:, np.linspace(0, pooled.shape[1] - 1, RANKED_DRAWS).astype(int)]
        thinned = np.where(constants(run, truth)[1][:, None], true[:, None], thinned)  # rounding must not break a tie
        ranks = uniformity.rank_among(true, thinned, np.random.default_rng(self.settings.entropy("ties", number)))
        worst = next(iter(fit.estimate.locked), run.names[ess.argmin()])
        unmixed = "" if mixed else "the weights" if fit.weight_faults else worst
        return Outcome(run.names, ranks, true, np.median(thinned, axis=1), unmixed)


def _effective_draws(run: Quantities, truth: Quantities) -> np.ndarray:
    """Of each quantity. There are none if it is not finite, or if it is continuous and stuck away from the truth."""
    ess = array_stats.ess(np.stack([doubled_ranks(each) for each in run.draws]), method="mean")
    fixed, equal = constants(run, truth)
    is_stuck = fixed & ~equal & (truth.draws[:, 0, 0] % 1 != 0)
    is_stuck &= np.array(run.names) != "log prior"  # which is the same for all draws outside the prior's support
    ess = np.where(is_stuck | ~np.isfinite(run.draws).all(axis=(1, 2)), 0, np.nan_to_num(ess))
    return np.where(equal, np.inf, ess)


def _in_separate_modes(chains: np.ndarray, ess: float) -> bool:
    """Each chain mixes well by itself, yet together they are worth only a draw or two each."""
    within = np.stack([doubled_ranks(chain) for chain in chains])
    return bool(ess < 2 * len(chains) and array_stats.ess(within, method="mean") > LEAST_ESS)


def _as_one_draw(parameters: Values) -> Values:
    return {name: np.asarray(array)[None, None] for name, array in parameters.items()}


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
    check_method(found, method)
    if found.model is None:
        raise InputError(f"{found.name} has no PyMC model to simulate from")
    if settings.draws is not None:
        whole_number("draws", settings.draws, RANKED_DRAWS)
    if out is not None:
        storage.check_place(Path(out, "index.html"))
    with one_blas_thread():
        problem = (
            found.for_calibration()
            if found.for_calibration and not options
            else loading.load(found, options, settings)[0]
        )
        problem.check_simulable()
        methods = methods_named(found := found.for_problem(problem), method)
        assert found.model
        if method == "pymc":
            methods = {method: pymc_method(replace(found, restart=None), reusable=True)}
        rng = np.random.default_rng(settings.entropy("prior"))
        reference = PyMCSampler(found.model).reference(problem)
        if simulations * sum(reference.observed(variable).size for variable in reference.model.observed_RVs) > 2**27:
            raise InputError("that many simulated data sets would take over 1 GB; use fewer simulations, or fewer rows")
        name, chosen, example = first_that_applies(
            methods, lambda name, each: _tried(found, problem, name, each, settings)
        )
        analysis = storage.fingerprint("calibrate", found.origin.analysis(problem), name)
        if out is not None:
            storage.check_report(Path(out), analysis)
        simulate = found.simulator(problem, rng) if found.simulator else reference.simulator(rng)
        simulated, left_out = _simulate(problem, simulate, simulations)
        truth = _as_one_draw(simulated[0][0])
        omissions = unchecked.between(found, problem, example or Estimate(reference.example), truth)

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
    outcomes = [outcome for position in sorted(done) for outcome in done[position]]
    if any(outcome.names != outcomes[0].names for outcome in outcomes):
        raise InputError(f"{name} must give the same variables for every simulated data set")
    notes = [f"{plural(times, 'time')}, a data set was drawn again because {why}." for why, times in left_out.items()]
    result = replace(judge(found.name, name, outcomes, omissions, notes, command), analysis=analysis)
    if result.status == "disagree" and found.audience.is_bundled:
        inexact = "It is an approximation, and need not be calibrated. Set method to an exact one."
        result = replace(result, advice=to_report(result.advice) if chosen.promise.kind == "exact" else inexact)
    elif result.status == "disagree" and found.simulator:
        result = replace(
            result, advice=f"{result.advice} A script gets the simulated data only as the argument `data`."
        )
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


def _tried(
    topic: Topic, problem: Problem, name: str, method: Method, settings: Settings
) -> tuple[str, Method, Estimate | None]:
    """Trying a method here shows what it returns. It also compiles it, once, for all the workers."""
    if name == "pymc":
        return name, method, None
    fit = draw(topic, problem, name, method, replace(settings, draws=settings.draws or LENGTHS[0], chains=1))
    if fit.shape[1] == 1:
        raise InputError(f"{name} gives one point and not draws, so it has no ranks to calibrate")
    return name, method, fit.estimate


def main(as_json: bool, options: dict[str, str], topic: str, out: str | None, **shared: Any) -> int:
    found = catalogue.find(topic)
    if out is None:
        site.check_folder(Path("reports"))
    result = public(calibrate)(found, out=out, **shared, **found.typed(options))
    page = site.publish_calibration(Path("reports"), result) if out is None else Path(out, "index.html")
    for note in result.notes:
        log.warning("%s", note)
    log.info("The plots are at %s", page)
    if as_json:
        print_record(result.to_dict())
    else:
        print(f"{result!r}\n\n{result.table.head(12).to_string(index=False)}")
    return EXIT_STATUS[result.status]
