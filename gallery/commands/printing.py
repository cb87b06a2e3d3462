"""What each command does and prints. Results go to standard output, and everything else to the log."""

import json
import re
import shutil
import sys
import textwrap
import time
import traceback
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import bayes_gallery as bg
from bayes_gallery.agreement.verdict import EXIT_STATUS, overall
from bayes_gallery.commands.output import BAD_INPUT, FAULT, print_csv, print_json
from bayes_gallery.data.errors import InputError
from bayes_gallery.data.wording import listing, rough
from bayes_gallery.engine.progress import log, shortages_reported

if TYPE_CHECKING:
    from bayes_gallery.commands.run import Job
    from bayes_gallery.topic import Topic


def _print_json(content: Any) -> None:
    print_json(json.dumps(content, indent=2, ensure_ascii=False))


def _typed(topic: "Topic", options: dict[str, str]) -> dict[str, Any]:
    """Options as numbers, where the topic's `load` says that they may be."""
    from bayes_gallery.catalogue import check_options

    check_options(topic, options)
    typed: dict[str, Any] = dict(options)
    for name, text in options.items():
        kinds = re.findall(r"\w+", str(topic.options[name].annotation))
        for kind in (float, int):
            if kind.__name__ in kinds:
                with suppress(ValueError):
                    typed[name] = kind(text)
    return typed


def list_(as_json: bool, options: dict[str, str], topics: list[str]) -> int:
    from bayes_gallery.catalogue import find

    wanted = [find(name).name for name in topics]
    entries = [entry for entry in bg.list_topics() if entry["topic"] in wanted or not wanted]
    if as_json:
        _print_json(entries)
        return 0
    for entry in entries:
        print(f"{entry['topic']}: {entry['title']}. {entry['question']}")
        lines = {f"--method {name}": about for name, about in entry["methods"].items()}
        lines |= {f"--{name.replace('_', '-')}": about for name, about in entry["options"].items()}
        print("".join(f"  {flag:<27} {about}\n" for flag, about in lines.items()))
    return 0


def _report(job: "Job") -> dict[str, bytes] | Exception:
    """One topic's files, or what stopped it. This runs wherever the work was sent."""
    from bayes_gallery.report import site

    try:
        with warnings.catch_warnings(action="ignore"), shortages_reported():
            log.info("%s: fitting both sides", job.topic.name)
            job.prepare()
            return site.files_of(job())
    except InputError as error:
        return InputError(str(error))
    except ModuleNotFoundError:
        raise  # which a cluster's client reports as a worker that lacks a package
    except KeyboardInterrupt:
        raise
    except BaseException:  # a panic in Rust is no Exception, and nor is a method's call of sys.exit
        return RuntimeError(traceback.format_exc())


def run(
    as_json: bool, options: dict[str, str], topics: list[str], out: str, scheduler: str | None, **shared: Any
) -> int:
    from bayes_gallery import catalogue
    from bayes_gallery.commands.run import Job
    from bayes_gallery.engine.workers import completed
    from bayes_gallery.report import site

    if not topics and (options or shared["data"] or shared["method"]):
        raise InputError("name the topic that these options are for, as in `bayes-gallery run linear --data ...`")
    found = {name: catalogue.find(name) for name in topics} or {topic.name: topic for topic in catalogue.all_topics()}
    if len({topic.name for topic in found.values()}) < len(found):
        raise InputError(f"two of {listing(found)} would write the same report folder; rename one")
    jobs = [Job(topic, shared | _typed(topic, options)) for topic in found.values()]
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
        _print_json({**(ordered[0] if len(jobs) == 1 else {}), "status": status, "topics": ordered, "failed": errors})
    else:
        _print_verdicts(ordered, list(failures))
        place = ordered[0]["page"] if len(ordered) == len(jobs) == 1 else Path(out, "index.html")
        print(f"\n{status}. The report is at {place}" if ordered else "")
    if not all(isinstance(error, InputError) for error in failures.values()):
        return FAULT
    return BAD_INPUT if failures and status != "disagree" else EXIT_STATUS[status]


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
        print("\n" + _wrapped(reason))


def _wrapped(text: str) -> str:
    return textwrap.fill(text, shutil.get_terminal_size().columns) if sys.stdout.isatty() else text


def fit(as_json: bool, options: dict[str, str], topic: str, **shared: Any) -> int:
    from bayes_gallery.catalogue import find
    from bayes_gallery.report.estimates import as_text, scalar_summary

    found = find(topic)
    tree = bg.fit(found, **shared, **_typed(found, options))
    attributes, unconverged = tree.attrs, tree.attrs["status"] == "unconverged"
    table = (found.summary or scalar_summary)(tree)
    ranking = tree["ranking"].to_dataset().to_dataframe().reset_index() if "ranking" in tree.children else None
    if as_json:
        record = {name: attributes[name] for name in ("topic", "method", "status", "reason", "prior", "seconds")}
        record |= {name: attributes[name].splitlines() for name in ("notes", "notices")}
        record["summary"] = None if unconverged else json.loads(table.to_json(orient="index", double_precision=15))
        _print_json(record | ({} if ranking is None else {"ranking": json.loads(ranking.to_json(orient="records"))}))
    else:
        if ranking is not None:
            print(ranking.round(1).to_string(index=False), end="\n\n")
        if not unconverged:
            sizes = tree.posterior.sizes
            log.info(
                "%s: %s.",
                attributes["method"],
                f"{sizes['chain']} chains of {sizes['draw']:,} draws" if sizes.get("draw", 0) > 1 else "one point",
            )
            print(as_text(table).to_string())
    if unconverged:
        log.warning(
            "bayes-gallery: the draws did not converge, so there is no answer to show. %s", attributes["reason"]
        )
    return EXIT_STATUS["inconclusive"] if unconverged else 0


def predict(as_json: bool, options: dict[str, str], **keywords: Any) -> int:
    from bayes_gallery.commands.predict import as_csv

    table = bg.predict(**keywords)
    if as_json:
        print_json(table.reset_index().to_json(orient="records", double_precision=15, force_ascii=False))
    elif keywords["out"] is None:
        print_csv(as_csv(table))
    return 0


def compare(
    as_json: bool, options: dict[str, str], variables: list[str] | None, rename: list[str] | None, **keywords: Any
) -> int:
    from bayes_gallery.commands.compare import as_record

    def split(words: list[str] | None) -> list[str]:
        return [part.strip() for word in words or () for part in re.split(r",(?![^\[]*\])", word)]

    if bad := [pair for pair in split(rename) if pair.count("=") != 1]:
        raise InputError(f"--rename takes OLD=NEW, not {listing(bad)}")
    verdict = bg.compare(**keywords, variables=split(variables), rename=dict(pair.split("=") for pair in split(rename)))
    for note in verdict.notes:
        log.warning("%s", note)
    if as_json:
        _print_json(as_record(verdict))
    else:
        print("\n".join(map(_wrapped, repr(verdict).splitlines())))
        for table in verdict.tables(8):
            print(f"\n{table.to_string(index=False)}")
    return EXIT_STATUS[verdict.status]


def calibrate(as_json: bool, options: dict[str, str], topic: str, out: str | None, **shared: Any) -> int:
    from bayes_gallery.catalogue import find
    from bayes_gallery.report import site

    found = find(topic)
    if out is None:
        site.check_folder(Path("reports"))
    result = bg.calibrate(found, out=out, **shared, **_typed(found, options))
    page = site.publish_calibration(Path("reports"), result) if out is None else Path(out, "index.html")
    for note in result.notes:
        log.warning("%s", note)
    log.info("The plots are at %s", page)
    if as_json:
        _print_json(result.to_dict())
    else:
        print(f"{result!r}\n\n{result.table.head(12).to_string(index=False)}")
    return EXIT_STATUS[result.status]


COMMANDS: dict[str, Callable[..., int]] = {
    "list": list_,
    "run": run,
    "fit": fit,
    "predict": predict,
    "compare": compare,
    "calibrate": calibrate,
}
