"""`run`: both sides of a topic, and the verdicts."""

import json
import shlex
import time
import traceback
import warnings
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from bayes_gallery import catalogue
from bayes_gallery.agreement.verdict import EXIT_STATUS, overall
from bayes_gallery.commands.fit import check_method, methods_named, refuse_if_too_large
from bayes_gallery.commands.output import BAD_INPUT, FAULT, print_record, wrapped
from bayes_gallery.data.errors import InputError
from bayes_gallery.data.problem import Problem
from bayes_gallery.data.wording import joined, listing, rough
from bayes_gallery.engine import loading
from bayes_gallery.engine.progress import log, shortages_reported
from bayes_gallery.engine.settings import Settings, one_blas_thread
from bayes_gallery.engine.storage import GALLERY
from bayes_gallery.engine.trial import Trial
from bayes_gallery.engine.workers import completed
from bayes_gallery.report import site
from bayes_gallery.result import Result
from bayes_gallery.study import Fit
from bayes_gallery.topic import Method, Topic

KINDS = "normal", "student_t"  # of a prior that is given as two numbers, and as three


def run(
    topic: str | Path | Topic | Any,
    data: Any = None,
    *,
    method: str | None = None,
    out: str | Path | None = None,
    scheduler: str | None = None,
    **options: Any,
) -> Result:
    """Fit a topic, a user's script or a pm.Model, by hand and by PyMC, and judge each method on its promise.

    `options` are the topic's own, and seed, chains, draws, tune, thin, threads and tolerance. `method` restricts the
    run to one. With `out` the report is written there; with `scheduler` the work is done on a Dask cluster.
    """
    job = Job(topic, options | {"data": data, "method": method})
    if out is not None:
        site.check_folder(Path(out))
        if job.is_the_gallerys:
            site.check_gallery_place(Path(out), job.topic)
    job.prepare()
    if scheduler is None:
        result = job()
    else:
        ((_, result),) = completed(Job.__call__, [job], scheduler)
    if out is not None:
        result.save(out)
    return result


class Job:
    """One topic's run. The data is read where the user is, and the rest may be done on another machine."""

    problem: Problem

    def __init__(self, topic: Any, keywords: dict[str, Any]) -> None:
        self.topic: Topic = catalogue.find(topic)
        self.command = command_line("run", self.topic, keywords)
        self.method = keywords.get("method")
        self.settings, self.options = Settings.split(keywords | {"method": None})
        self.topic.check_options(self.options)
        is_bundled = self.topic.name in catalogue.names() and self.topic is catalogue.find(self.topic.name)
        self.is_the_gallerys = is_bundled and not self.options
        if self.method == "pymc":
            raise InputError(
                "run always fits the PyMC model; name a hand-written method to compare with it, or use fit"
            )
        check_method(self.topic, self.method)

    def prepare(self) -> None:
        if hasattr(self, "problem"):
            return
        with one_blas_thread():
            self.problem, _ = loading.load(self.topic, self.options, self.settings)
        self.topic = self.topic.for_problem(self.problem)
        refuse_if_too_large(self.topic, self.problem)
        if self.options or self.topic.script:
            loading.announce(self.problem)
        self.options = dict.fromkeys(self.options)  # a DataFrame need not travel as well as the problem made from it

    def __call__(self) -> Result:
        topic, settings = self.topic, self.settings
        with one_blas_thread():
            methods: Mapping[str, Method] = {name: each for name, each in topic.methods.items() if not each.on_request}
            methods = methods_named(topic, self.method) if self.method else methods
            study = Trial(topic, self.problem, settings).study(methods)
            if not study.verdicts.keys() & methods.keys():
                raise InputError("; ".join(f"{name} does not apply here: {why}" for name, why in study.skipped.items()))
            study.notices += topic.notices_on(study.default)
            if topic.rival_modes and study.default.promise != "optimum":
                study.notices += filter(None, [topic.rival_modes(self.problem, study.default.aligned)])
            if topic.labels and (apart := [name for name, fit in study.fits.items() if _found_different_modes(fit)]):
                study.notices.append(f"The chains of {joined(apart)} found different modes, so their averages mislead.")
            for notice in study.notices:
                log.warning("%s: %s", topic.name, notice)
            for key, example in ({} if self.options or self.method else topic.examples).items():
                own = example.methods
                methods = own if isinstance(own, Mapping) else {name: topic.methods[name] for name in own}
                study.examples[key] = Trial(replace(topic, **example.changes), example.load(), settings, key).study(
                    methods
                )
        analysis = GALLERY if self.is_the_gallerys else topic.origin.analysis(self.problem)
        return Result(topic, study, settings.seed, self.command, analysis)


def _found_different_modes(fit: Fit) -> bool:
    return fit.promise == "exact" and fit.shape[0] > 1 and bool(fit.health.rhat.max() > 1.1)


def command_line(command: str, topic: Topic, keywords: dict[str, Any]) -> str:
    """The command that repeats a call. A file is named without its folder, because the page may be shared."""
    if topic.script and not topic.script.endswith(".py"):  # a model in memory
        given = "".join(f", {name}={value!r}" for name, value in keywords.items() if value is not None)
        return f"bayes_gallery.{command}(model{given})"
    words = ["bayes-gallery", command, shlex.quote(topic.script or topic.name)]
    for name, value in ({"seed": 0} | {name: value for name, value in keywords.items() if value is not None}).items():
        if name == "threads":
            continue
        if name in ("data", "test", "stop_words") and isinstance(value, str | Path):
            value = Path(value).name
        elif name in ("data", "test"):
            value = "YOUR_FILE"
        elif isinstance(value, Mapping):
            value = "; ".join(
                f"{term}={p if isinstance(p, str) else f'{KINDS[len(p) > 2]}({", ".join(map(str, p))})'}"
                for term, p in value.items()
                if isinstance(p, str | tuple | list) and len(p) > 1
            )
        elif isinstance(value, list | tuple | range | set):
            value = ",".join(map(str, value))
        words.append(f"--{name.replace('_', '-')} {shlex.quote(str(value))}")
    return " ".join(words)


def main(
    as_json: bool, options: dict[str, str], topics: list[str], out: str, scheduler: str | None, **shared: Any
) -> int:
    if not topics and (options or shared["data"] or shared["method"]):
        raise InputError("name the topic that these options are for, as in `bayes-gallery run linear --data ...`")
    found = {name: catalogue.find(name) for name in topics} or {topic.name: topic for topic in catalogue.all_topics()}
    if len({topic.name for topic in found.values()}) < len(found):
        raise InputError(f"two of {listing(found)} would write the same report folder; rename one")
    jobs = [Job(topic, shared | topic.typed(options)) for topic in found.values()]
    site.check_folder(Path(out))
    for job in jobs:
        if job.options:
            job.prepare()  # here, where the user's files are, and before any long work
        elif job.is_the_gallerys:
            site.check_gallery_place(Path(out), job.topic)

    records, failures, began = {}, {}, time.perf_counter()
    for position, files in completed(_report, jobs, scheduler, processes=1):
        name = jobs[position].topic.name
        if isinstance(files, Exception):
            if len(jobs) == 1:
                raise files
            log.error("%s failed: %s", name, files)
            failures[name] = files
            continue
        page = site.publish(Path(out), name, files)
        records[name] = json.loads(files["result.json"]) | {"page": str(page)}
        log.info("%s: %s, at %.0f s. %s", name, records[name]["status"], time.perf_counter() - began, page)

    ordered = [records[job.topic.name] for job in jobs if job.topic.name in records]
    status = overall([record["status"] for record in ordered] + ["inconclusive"] * len(failures))
    if as_json:
        errors = {name: str(error).strip().splitlines()[-1] for name, error in failures.items()}
        print_record({**(ordered[0] if len(jobs) == 1 else {}), "status": status, "topics": ordered, "failed": errors})
    else:
        _print_verdicts(ordered, list(failures))
        place = ordered[0]["page"] if len(ordered) == len(jobs) == 1 else Path(out, "index.html")
        print(f"\n{status}. The report is at {place}" if ordered else "")
    if not all(isinstance(error, InputError) for error in failures.values()):
        return FAULT
    return BAD_INPUT if failures and status != "disagree" else EXIT_STATUS[status]


def _report(job: Job) -> dict[str, bytes] | Exception:
    """One topic's files, or what stopped it. This runs wherever the work was sent."""
    try:
        with warnings.catch_warnings(action="ignore"), shortages_reported():
            log.info("%s: fitting both sides", job.topic.name)
            job.prepare()
            return job().files()
    except InputError as error:
        return InputError(str(error))
    except ModuleNotFoundError:
        raise  # which a cluster's client reports as a worker that lacks a package
    except KeyboardInterrupt:
        raise
    except BaseException:  # a panic in Rust is no Exception, and nor is a method's call of sys.exit
        return RuntimeError(traceback.format_exc())


def _print_verdicts(records: list[dict[str, Any]], failed: list[str]) -> None:
    rows, reasons = [("topic", "method", "promise", "verdict", "seconds", "ESS/s")], []
    for record in records:
        for name, method in record["methods"].items():
            speed = rough(method["ess_per_second"]) if method["ess_per_second"] else ""
            rows.append((record["topic"], name, method["promise"], method["status"], f"{method['seconds']:.2f}", speed))
            if method["status"] != "agree" or method["unchecked"]:
                reasons.append(f"{record['topic']} {name}: {method['reason']} {method['advice']}".strip())
    rows += [(name, "", "", "failed", "", "") for name in failed]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print(
            "  ".join(
                cell.ljust(width) if i < 4 else cell.rjust(width)
                for i, (cell, width) in enumerate(zip(row, widths, strict=True))
            ).rstrip()
        )
    for reason in reasons:
        print("\n" + wrapped(reason))
