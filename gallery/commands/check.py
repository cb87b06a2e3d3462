"""`check_sampler` and `check_step`: a user's function, on targets whose exact draws are known."""

import inspect
import pickle
import shlex
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
from numba.extending import is_jitted

from bayes_gallery.agreement.verdict import EXIT_STATUS, Verdict, overall
from bayes_gallery.commands.output import BAD_INPUT, print_record
from bayes_gallery.data.errors import InputError, positive_number, whole_number
from bayes_gallery.data.wording import joined
from bayes_gallery.engine import storage
from bayes_gallery.engine.calls import public
from bayes_gallery.engine.mistakes import place_of
from bayes_gallery.engine.progress import log, stage
from bayes_gallery.engine.settings import Settings, one_blas_thread
from bayes_gallery.engine.workers import completed
from bayes_gallery.inference.targets.exact import ExactTarget
from bayes_gallery.inference.targets.suite import suite
from bayes_gallery.report import site
from bayes_gallery.sampler_checks import consistency, of_sampler, of_step
from bayes_gallery.sampler_checks.outcome import Outcome, Task
from bayes_gallery.sampler_checks.report import Kind, Report
from bayes_gallery.sampler_checks.watching import OverrunError
from bayes_gallery.scripts.source import Source, text_of

type Targets = str | ExactTarget | Iterable[str | ExactTarget] | None

SECONDS = 120.0
FEW = 4  # targets, for which other processes take longer to start than they save
ARGUMENTS = {"sampler": "target, rng, draws", "step": "target, position, rng"}


def check_sampler(
    sampler: Callable[..., Any],
    targets: Targets = None,
    *,
    seconds: float = SECONDS,
    seed: int = 0,
    chains: int | None = None,
    draws: int | None = None,
    threads: int | None = None,
    scheduler: str | None = None,
) -> Report:
    """Hold the draws of `sampler(target, rng, draws)` against exact ones, on each of the targets, or on all.

    It returns (draws, dimension) or (chains, draws, dimension) after its own warm-up, or a dict of those as "x" and of
    "log_weight". It is asked for more while a verdict is in doubt, for up to so many `seconds` on each target.
    """
    settings, _ = Settings.split({"seed": seed, "chains": chains, "draws": draws, "threads": threads})
    return _check("sampler", sampler, targets, settings, seconds, scheduler)


def check_step(
    step: Callable[..., Any],
    targets: Targets = None,
    *,
    walkers: int | None = None,
    seconds: float = SECONDS,
    seed: int = 0,
    threads: int | None = None,
    scheduler: str | None = None,
) -> Report:
    """Does `step(target, position, rng)`, which returns the next position, leave exact draws exact?

    With `walkers`, a position is an ensemble shaped (walkers, dimension).
    """
    settings, _ = Settings.split({"seed": seed, "threads": threads})
    walkers = None if walkers is None else whole_number("walkers", walkers, 1, 1_000)
    return _check("step", step, targets, settings, seconds, scheduler, walkers)


def _chosen(targets: Targets) -> dict[str, str | ExactTarget]:
    """The suite's own go by name, so that their compiled code need not travel."""
    if isinstance(targets, str):
        targets = [name.strip() for name in targets.split(",")]
    given = list(suite() if targets is None else targets if isinstance(targets, Iterable) else [targets])
    chosen: dict[str, str | ExactTarget] = {}
    for each in given:
        if not isinstance(each, ExactTarget) and not (isinstance(each, str) and each in suite()):
            raise InputError(f"there is no target {each!r}; give an ExactTarget, or one of {', '.join(suite())}")
        name = each if isinstance(each, str) else each.name
        each = name if each is suite().get(name) else each
        if chosen.setdefault(name, each) != each:
            raise InputError(f"two targets are named {name!r}")
    if not chosen:
        raise InputError("targets is empty; leave it out to use them all")
    return chosen


def _on_one(job: tuple[Kind, Callable[..., Any], str | ExactTarget, Settings, float, int | None]) -> Outcome:
    kind, function, target, settings, seconds, walkers = job
    task = Task(function, suite()[target] if isinstance(target, str) else target, settings, seconds, walkers)
    with one_blas_thread():
        try:
            outcome = (of_step if kind == "step" else of_sampler).check(task)
        except OverrunError as error:
            outcome = Outcome(Verdict("inconclusive", f"{error}.", advice="Raise seconds."), "out of time")
        except InputError as error:
            outcome = Outcome(Verdict("inconclusive", str(error).removesuffix(".") + "."), "failed")
        if kind == "step" or outcome.finding == "failed":
            return outcome
        return replace(outcome, figures=outcome.figures | {"our NUTS per gradient": of_sampler.our_efficiency(task)})


def _check(
    kind: Kind,
    function: Callable[..., Any],
    targets: Targets,
    settings: Settings,
    seconds: float,
    scheduler: str | None,
    walkers: int | None = None,
) -> Report:
    if not callable(function):
        raise InputError(f"the {kind} must be a function of ({ARGUMENTS[kind]}), not {type(function).__name__}")
    if is_jitted(function):
        raise InputError(f"{place_of(function)}a target cannot enter compiled code, so the {kind} must be plain Python")
    try:
        with suppress(ValueError):  # it has no signature
            inspect.signature(function).bind(None, None, None)
    except TypeError:
        raise InputError(f"{place_of(function)}a {kind} must take ({ARGUMENTS[kind]})") from None
    chosen, seconds = _chosen(targets), positive_number("seconds", seconds)
    own = [each for each in chosen.values() if isinstance(each, ExactTarget)]
    doubted = [each.name for each in own if not consistency.check_target(each, settings, max(seconds, SECONDS))]
    jobs, processes = [(kind, function, each, settings, seconds, walkers) for each in chosen.values()], settings.cores
    try:
        content = cloudpickle.dumps((function, own))
    except (pickle.PicklingError, TypeError, AttributeError, ValueError) as error:
        if scheduler is not None:
            raise InputError(f"{place_of(function)}the {kind} cannot be sent to a cluster: {error}") from None
        content, processes = b"", 1
    done = {}
    with stage(f"checking the {kind}") as current:
        for at, outcome in completed(_on_one, jobs, scheduler, processes if len(jobs) > FEW else 1):
            name = list(chosen)[at]
            done[name] = outcome = _in_doubt(outcome) if name in doubted else outcome
            current.report(len(done) / len(jobs))
            log.info("  %s: %s", name, outcome.finding)
    title = getattr(function, "__name__", type(function).__name__).strip("<>")
    exposes = {name: (suite()[each] if isinstance(each, str) else each).exposes for name, each in chosen.items()}
    given = {
        "targets": targets and list(chosen),
        "walkers": walkers,
        "seed": settings.seed,
        "chains": settings.chains,
        "draws": settings.draws,
    }
    options = "".join(f", {name}={value!r}" for name, value in given.items() if value is not None)
    analysis = storage.fingerprint(
        "check", kind, title, _text_of(function) or np.frombuffer(content, np.uint8), list(chosen), walkers
    )
    return Report(
        title,
        kind,
        {name: done[name] for name in chosen},
        exposes,
        f"bayes_gallery.check_{kind}({title}{options})",
        analysis,
    )


def _in_doubt(outcome: Outcome) -> Outcome:
    if outcome.verdict.status != "disagree":
        return outcome
    reason = f"The target's own draws could not be verified, and may be at fault. {outcome.verdict.reason}"
    verdict = replace(
        outcome.verdict, status="inconclusive", reason=reason, advice="Check its draws against its density."
    )
    return replace(outcome, verdict=verdict, finding="target in doubt")


def _text_of(function: Any) -> str:
    """A closure or an object is known by its pickle instead."""
    with suppress(OSError, TypeError):
        if inspect.isfunction(function) and not function.__closure__:
            return inspect.getsource(function) + repr(function.__defaults__)
    return ""


def _on_script(
    path: str, targets: str | None, seconds: float | None, scheduler: str | None, **shared: Any
) -> list[Report]:
    script, (settings, _) = Source(path, text_of(path)), Settings.split(shared)
    del sys.modules[script.module.__name__]  # so that its functions travel whole
    sys.path.insert(0, str(Path(path).absolute().parent))  # where other processes will find its neighbours
    kinds: list[Kind] = [kind for kind in ("step", "sampler") if script.defines(kind)]
    if not kinds:
        raise script.error(f"it must define {' or '.join(f'{kind}({rest})' for kind, rest in ARGUMENTS.items())}")
    walkers, chosen = getattr(script.module, "walkers", None), targets or getattr(script.module, "targets", None)
    walkers = None if walkers is None else whole_number("walkers", walkers, 1, 1_000)
    command = f"bayes-gallery check {shlex.quote(script.name)} --seed {settings.seed}"
    command += f" --targets {shlex.quote(targets)}" if targets else ""
    command += f" --seconds {seconds:g}" if seconds else ""
    reports = [
        _check(
            kind,
            getattr(script.module, kind),
            chosen,
            settings,
            SECONDS if seconds is None else seconds,
            scheduler,
            walkers,
        )
        for kind in kinds
    ]
    return [
        replace(
            each,
            name=script.name,
            command=command,
            analysis=storage.fingerprint(each.kind, script.text, list(each.outcomes)),
        )
        for each in reports
    ]


def main(as_json: bool, options: dict[str, str], script: str, out: str, **keywords: Any) -> int:
    site.check_folder(Path(out))
    reports = public(_on_script)(script, **keywords)
    status, records = overall(each.status for each in reports), {}
    for report in reports:
        page = site.publish_check(Path(out), f"{Path(script).stem}-{report.kind}", report.analysis, report.save)
        records[report.kind] = report.to_dict() | {"page": str(page)}
        if not as_json:
            print(f"The {report.kind}: {report!r}\n\nThe report is at {page}\n")
    if as_json:
        print_record({"status": status, **records})
    elif len(reports) == 2:
        step, sampler = (each.outcomes for each in reports)
        if names := [name for name in step if step[name].verdict and sampler[name].finding not in ("right", "failed")]:
            print(
                f"The step is right on {joined(names, 30)}. So there the sampler is slow, or its warm-up is at fault."
            )
    if all(each.finding == "failed" for report in reports for each in report.outcomes.values()):
        return BAD_INPUT
    return EXIT_STATUS[status]
