"""The `bayes-gallery` command: its arguments, its errors and its exit status. `commands/` does the work."""

import argparse
import gc
import importlib
import logging
import os
import signal
import sys
import threading
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

from bayes_gallery.commands.output import BAD_INPUT, FAULT, INTERRUPTED, guard_streams
from bayes_gallery.data.errors import InputError
from bayes_gallery.engine.progress import log, log_to_standard_error, shortages_reported
from bayes_gallery.version import __version__

EPILOGUE = "Exit status: 0 success or agree, 1 disagree, 2 bad input, 3 inconclusive or unconverged, 4 a fault of ours."
TOPIC_OPTIONS = "Each topic has options of its own, such as --formula or --components: see `bayes-gallery list`."


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        self.flags: set[str] = set()
        self.commands: Mapping[str, Parser] = {}
        super().__init__(**settings)

    def add_argument(self, *names: str, **settings: Any) -> argparse.Action:
        self.flags.update(names)
        return super().add_argument(*names, **settings)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def _add_sampling_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data", help="your own file or folder, or the name of a bundled set")
    parser.add_argument("--method", help="the default is the fastest exact sampler; 'pymc' is the PyMC model")
    parser.add_argument("--seed", type=int, help="default 0")
    parser.add_argument("--chains", type=int, help="default 4")
    parser.add_argument("--draws", type=int, help="for each chain; if not given, as many as are needed, up to a cap")
    parser.add_argument("--tune", type=int, help="warm-up steps or sweeps")
    parser.add_argument("--thin", type=int, help="steps or sweeps for each kept draw")
    parser.add_argument("--threads", type=int, help="the default is every core; results do not depend on it")


def parser() -> Parser:
    main = Parser(
        prog="bayes-gallery",
        description="PyMC models beside hand-written inference, and a verdict on whether they agree.",
        epilog=EPILOGUE,
    )
    main.add_argument("--version", action="version", version=__version__)
    commands = main.add_subparsers(dest="command", metavar="COMMAND")
    main.commands = commands.choices

    def command(name: str, about: str, epilogue: str = "") -> argparse.ArgumentParser:
        made = commands.add_parser(
            name, help=about, description=about, epilog=f"{epilogue} {EPILOGUE}", allow_abbrev=False
        )
        made.add_argument("--json", action="store_true", help="print the result as JSON")
        made.add_argument("--quiet", action="store_true", help="print notices, but no progress")
        return made

    command("list", "the topics, their methods and their options").add_argument("topics", nargs="*", metavar="TOPIC")

    run = command("run", "fit both sides, give the verdicts, and write a report", TOPIC_OPTIONS)
    run.add_argument(
        "topics", nargs="*", metavar="TOPIC", help="topics, or scripts of your own; the default is the whole gallery"
    )
    _add_sampling_options(run)
    run.add_argument("--tolerance", type=float, help="in posterior sds (default 0.1)")
    run.add_argument("--out", default="reports", metavar="DIR", help="default: reports")

    fit = command("fit", "fit one method and print a summary", TOPIC_OPTIONS)
    fit.add_argument("topic", metavar="TOPIC")
    _add_sampling_options(fit)
    fit.add_argument("--out", metavar="FIT.nc", help="save the fit, for ArviZ and for predict")

    predict = command("predict", "score new data with a saved fit, as CSV")
    predict.add_argument("fit", metavar="FIT.nc")
    predict.add_argument("--data", required=True, help="the new rows or documents")
    predict.add_argument("--interval", type=float, default=0.95, help="default 0.95")
    predict.add_argument("--out", metavar="FILE.csv", help="the default is standard output")

    predict.add_argument("--draws", action="store_true", help="every draw of a regression's expected outcome")

    effects = command("effects", "what a change in one column goes with, in the outcome's units")
    effects.add_argument("fit", metavar="FIT.nc")
    effects.add_argument("--data", required=True, help="the rows to average over")
    effects.add_argument("--of", required=True, metavar="COLUMN", help="a predictor")
    effects.add_argument("--by", metavar="COLUMN", help="average within each level of this column")
    effects.add_argument("--between", metavar="A,B", help="two values, in place of a slope or the baseline")
    effects.add_argument("--ratio", action="store_true", help="odds or rate ratios")
    effects.add_argument("--interval", type=float, default=0.95, help="default 0.95")

    loo = command("loo", "rank saved fits by leave-one-out prediction")
    loo.add_argument("fits", nargs="+", metavar="FIT.nc")
    report = command("report", "a page from a saved fit, without PyMC")
    report.add_argument("fit", metavar="FIT.nc")
    report.add_argument("--out", required=True, metavar="DIR")
    for each in (loo, report):
        each.add_argument("--data", required=True, help="the data that was fitted")

    export = command("export", "write the PyMC model as a script or a notebook", TOPIC_OPTIONS)
    export.add_argument("topic", metavar="TOPIC")
    export.add_argument("--data", help="your own file, or the name of a bundled set")
    export.add_argument("--method", help="the hand-written method that a topic's own notebook shows")
    export.add_argument("--out", required=True, metavar="FILE", help="model.py or model.ipynb")

    compare = command("compare", "the verdict on any two sets of draws")
    for side in "ab":
        compare.add_argument(
            side, metavar=side.upper(), help="ArviZ netCDF, .npz, a tidy CSV, or a folder of CmdStan CSV files"
        )
    compare.add_argument("--variables", nargs="+", action="extend", metavar="NAME", help="compare only these")
    compare.add_argument(
        "--rename", nargs="+", action="extend", metavar="OLD=NEW", help="rename variables on either side first"
    )
    compare.add_argument("--tolerance", type=float, default=0.1, help="in posterior sds (default 0.1)")
    compare.add_argument(
        "--approximate", action="store_true", help="one side is known to differ, so only the tolerance decides"
    )
    compare.add_argument(
        "--relabel",
        metavar="DIMENSION",
        help="a dimension whose labels are arbitrary; or variables, such as mu,sigma, whose first is",
    )
    compare.add_argument("--seed", type=int, help="for a side that is a script with a model; default 0")
    compare.add_argument("--out", metavar="DIR", help="write a report there")

    calibrate = command("calibrate", "simulation-based calibration of one method", TOPIC_OPTIONS)
    calibrate.add_argument("topic", metavar="TOPIC", help="a topic, or a script of your own")
    _add_sampling_options(calibrate)
    calibrate.add_argument("--simulations", type=int, default=500, help="default 500")
    calibrate.add_argument("--out", metavar="DIR", help="for the ECDF plots; the default is reports/calibration/TOPIC")

    check = command("check", "test a script's `sampler` or `step` on targets whose exact draws are known")
    check.add_argument("script", metavar="SCRIPT.py")
    check.add_argument("--targets", metavar="A,B", help="the default is the script's `targets`, or else all")
    check.add_argument("--seconds", type=float, help="that the function may spend on each target; default 120")
    check.add_argument("--seed", type=int, help="default 0")
    check.add_argument("--threads", type=int, help="the default is every core; results do not depend on it")
    check.add_argument("--out", default="reports", metavar="DIR", help="default: reports")

    for each in (predict, effects, loo, report, compare):
        each.add_argument(
            "--decimal", choices=[".", ","], metavar="MARK", help="'.' or ',', where the file leaves it in doubt"
        )
        each.add_argument("--sheet", metavar="NAME", help="which sheet of a workbook to read")
    for each in (run, calibrate, check):
        each.add_argument(
            "--scheduler", metavar="ADDRESS", help="a Dask scheduler; the default is this machine's cores"
        )
    return main


def _split_topic_options(main: Parser, arguments: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    """Set aside each `--name value` that is not the command's own.

    The topic, once found, says whether it is one of its.
    """
    if not arguments or arguments[0] not in ("run", "fit", "calibrate", "export"):
        return list(arguments), {}
    known, kept, options = main.commands[arguments[0]].flags, [], {}
    words = iter(arguments)
    for word in words:
        flag, equals, value = word.partition("=")
        if not flag.startswith("--") or flag in known or flag == "--":
            kept.append(word)
        elif equals or not (value := next(words, "--")).startswith("--"):
            options[flag[2:].replace("-", "_")] = value
        else:
            raise InputError(f"{flag} needs a value, or is not an option (see bayes-gallery list)")
    return kept, options


def execute(arguments: Sequence[str]) -> int:
    """Run one command line, and return its exit status."""
    try:
        main = parser()
        kept, topic_options = _split_topic_options(main, arguments)
        keywords = vars(main.parse_args(kept))
        if (name := keywords.pop("command")) is None:
            main.print_help()
            return 0
        log_to_standard_error(logging.WARNING if keywords.pop("quiet") else logging.INFO)
        command = importlib.import_module(f"bayes_gallery.commands.{name}")  # each loads only what it needs
        with warnings.catch_warnings(action="ignore"), shortages_reported():
            try:
                return command.main(keywords.pop("json"), topic_options, **keywords)
            except SystemExit as error:  # its status would be read as a verdict
                raise RuntimeError("the work was ended by a call of sys.exit") from error
    except InputError as error:
        print(f"bayes-gallery: {' '.join(str(error).splitlines())}", file=sys.stderr)
        return BAD_INPUT


def _leave(status: int) -> NoReturn:
    """At once: a thread may be deep in a compiler, and tearing down the libraries takes a good part of a second."""
    os._exit(status)


def _on_interrupt(number: int, frame: Any) -> NoReturn:
    timer = threading.Timer(2.0, _leave, [INTERRUPTED])  # in case a library swallows the exception
    timer.daemon = True
    timer.start()
    sys.unraisablehook = lambda unraisable: None
    raise KeyboardInterrupt


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    signal.signal(signal.SIGINT, _on_interrupt)
    guard_streams()
    os.environ.setdefault("MPLBACKEND", "agg")
    arguments = sys.argv[1:] if arguments is None else arguments
    if not {"run", "calibrate", "check"} & set(arguments[:1]):  # only those make much garbage, in graphs and figures
        gc.set_threshold(200_000)  # looking for it among fresh imports and rows takes a tenth of a short command
    try:
        status = execute(arguments)
    except KeyboardInterrupt:
        print("bayes-gallery: interrupted; finished reports are whole", file=sys.stderr)
        _leave(INTERRUPTED)
    except SystemExit:  # after --help or --version
        raise
    except BaseException:  # a panic in Rust is no Exception, and Python would exit with 1, which means disagree
        log.exception("bayes-gallery: this is a fault of ours; please report it with the lines below")
        status = FAULT
    gc.freeze()  # and so would a last look on the way out
    sys.exit(status)


def run_topic(name: str) -> NoReturn:
    """What a topic's script does when it is run directly."""
    main(["run", name, *sys.argv[1:]])
