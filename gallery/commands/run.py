"""`run`: both sides of a topic, and the verdicts."""

import shlex
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from bayes_gallery import catalogue
from bayes_gallery.commands.fit import methods_named, refuse_if_too_large
from bayes_gallery.data.errors import InputError
from bayes_gallery.data.problem import Problem
from bayes_gallery.data.wording import joined
from bayes_gallery.engine import loading
from bayes_gallery.engine.progress import log
from bayes_gallery.engine.runner import Fit, analysis_of
from bayes_gallery.engine.settings import Settings, one_blas_thread
from bayes_gallery.engine.storage import GALLERY
from bayes_gallery.engine.trial import Trial
from bayes_gallery.result import Result
from bayes_gallery.topic import Method, Topic


def run(
    topic: str | Path | Topic,
    data: Any = None,
    *,
    method: str | None = None,
    out: str | Path | None = None,
    scheduler: str | None = None,
    **options: Any,
) -> Result:
    """Fit a topic, or a user's script, by hand and by PyMC, and judge each method on its promise.

    `options` are the topic's own, and seed, chains, draws, tune, thin, threads and tolerance. `method` restricts the
    run to one. With `out` the report is written there; with `scheduler` the work is done on a Dask cluster.
    """
    job = Job(topic, options | {"data": data, "method": method})
    if out is not None:
        from bayes_gallery.report import site

        site.check_folder(Path(out))
        if job.is_the_gallerys:
            site.check_gallery_place(Path(out), job.topic)
    job.prepare()
    if scheduler is None:
        result = job()
    else:
        from bayes_gallery.engine.workers import completed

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
        catalogue.check_options(self.topic, self.options)
        is_bundled = self.topic.name in catalogue.names() and self.topic is catalogue.find(self.topic.name)
        self.is_the_gallerys = is_bundled and not self.options
        if self.method == "pymc":
            raise InputError(
                "run always fits the PyMC model; name a hand-written method to compare with it, or use fit"
            )
        methods_named(self.topic, self.method)

    def prepare(self) -> None:
        if hasattr(self, "problem"):
            return
        with one_blas_thread():
            self.problem, _ = loading.load(self.topic, self.options, self.settings)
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
            if topic.notices and (study.default.method.promise.kind != "optimum" or not topic.labels):
                study.notices += topic.notices(self.problem, study.default.aligned)
                if topic.rival_modes and (rivals := topic.rival_modes(self.problem, study.default.aligned)):
                    study.notices.append(rivals)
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
        analysis = GALLERY if self.is_the_gallerys else analysis_of(topic, self.problem)
        return Result(topic, study, settings.seed, self.command, analysis)


def _found_different_modes(fit: Fit) -> bool:
    return fit.method.promise.kind == "exact" and fit.shape[0] > 1 and bool(fit.health.rhat.max() > 1.1)


def command_line(command: str, topic: Topic, keywords: dict[str, Any]) -> str:
    """The command that repeats a call. A file is named without its folder, for the page may be shared."""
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
                f"{term}={p if isinstance(p, str) else f'normal({p[0]}, {p[1]})'}"
                for term, p in value.items()
                if isinstance(p, str | tuple | list) and len(p) > 1
            )
        elif isinstance(value, list | tuple | range | set):
            value = ",".join(map(str, value))
        words.append(f"--{name.replace('_', '-')} {shlex.quote(str(value))}")
    return " ".join(words)
