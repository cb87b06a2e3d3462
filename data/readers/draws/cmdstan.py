"""CmdStan's CSV files, one for each chain. The comments above the header say which method wrote a file."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.readers.draws.record import Draws
from bayes_gallery.data.readers.draws.scalars import equally_long, from_columns
from bayes_gallery.data.readers.files import open_text, plain_suffix

APPROXIMATIONS = {"variational": "ADVI", "laplace": "Laplace method", "pathfinder": "Pathfinder"}
WITHOUT_DRAWS = {"optimize": "an optimiser's result", "diagnose": "a test of gradients", "log_prob": "log densities"}
METHODS = {"sample", "generate_quantities", *APPROXIMATIONS, *WITHOUT_DRAWS}
SETTING = re.compile(r"#\s*(\w+)\s*=\s*([\w-]+)")
SINGLE_PATH = re.compile(r"_path_\d+\.csv")  # what Pathfinder saves beside its pooled draws, if asked to


class File(NamedTuple):
    name: str
    settings: dict[str, str]
    header: list[str]
    rows: list[tuple[int, str]]
    """Each with its line number."""
    adapted: int
    """The line of the comment that ends warm-up, or 0."""

    @property
    def method(self) -> str:
        """'' if the file is not CmdStan's."""
        method = self.settings.get("method", "")
        return method if method in METHODS else "sample" * ("lp__" in self.header)

    def number(self, setting: str, default: int) -> int:
        value = self.settings.get(setting, "")
        return int(value) if re.fullmatch("[1-9][0-9]{0,9}", value) else default


def read_file(path: Path) -> File:
    settings: dict[str, str] = {}
    rows: list[tuple[int, str]] = []
    adapted = 0
    for number, line in enumerate(map(str.strip, open_text(path)), start=1):
        if line.startswith("# Adaptation terminated"):
            adapted = number
        elif not rows and (setting := SETTING.match(line)):
            settings.setdefault(setting[1], setting[2])
        elif line.strip(",") and not line.startswith("#"):
            rows.append((number, line))
    header = [cell.strip() for cell in rows[0][1].split(",")] if rows else []
    return File(path.name, settings, header, rows[1:], adapted)


def files_in(folder: Path) -> list[File]:
    try:
        paths = sorted(path for path in folder.iterdir() if path.is_file() and not path.name.startswith("."))
    except OSError as error:
        raise InputError(f"cannot read {folder}: {error.strerror}") from None
    return [read_file(path) for path in paths if plain_suffix(path) == ".csv"]


def _not_draws(file: File) -> str:
    """What the file is, if it holds no draws."""
    if not file.method:
        return "is not CmdStan's output"
    if file.method in WITHOUT_DRAWS:
        return f"holds {WITHOUT_DRAWS[file.method]} (method = {file.method}), and no draws"
    names = [column for column in file.header if not column.endswith("__")]
    own = names[: len(names) // 3]
    if own and names == [prefix + column for prefix in ("", "p_", "g_") for column in own]:
        return "is a diagnostic file, of momenta and gradients on the unconstrained scale"
    if not file.header or file.header[0] == "iter" or not file.header[0][:1].isalpha():  # as in ADVI's log of its bound
        return "is a diagnostic file, or has no header" if file.rows or file.header else "is empty below its comments"
    return ""


def _kept_rows(file: File) -> list[tuple[int, str]]:
    """ADVI's first row is its mean. The fixed_param sampler writes no warm-up, whatever the settings say.

    A model with no parameters may get that sampler unasked, so it is known by its columns as well.
    """
    if file.method == "variational":
        return file.rows[1:]
    if file.adapted:
        return [row for row in file.rows if row[0] > file.adapted]
    statistics = [column for column in file.header if column.endswith("__")]
    fixed = file.settings.get("algorithm") == "fixed_param" or statistics == ["lp__", "accept_stat__"]
    if file.method != "sample" or fixed or file.settings.get("save_warmup") not in ("1", "true"):
        return file.rows
    return file.rows[-(-file.number("num_warmup", 0) // file.number("thin", 1)) :]


def _numbers(file: File) -> np.ndarray:
    rows, width = _kept_rows(file), len(file.header)
    if not rows:
        raise InputError(f"{file.name} has no draws, or none after warm-up; is the file complete?")
    numbers = np.empty((len(rows), width))
    for row, (number, line) in zip(numbers, rows, strict=True):
        try:
            row[:] = np.array(line.split(","), dtype=float).reshape(width)
        except ValueError:
            raise InputError(f"{file.name}, line {number}: expected {width} numbers; is the file complete?") from None
    return numbers


def _one_run(files: list[File], name: str) -> tuple[list[File], list[str]]:
    """The files that hold draws, and a note on each of the others."""
    skipped = {file.name: why for file in files if (why := _not_draws(file))}
    paths = [file.name for file in files if file.method == "pathfinder" and SINGLE_PATH.search(file.name)]
    if len(paths) + len(skipped) < len(files):
        skipped |= dict.fromkeys(paths, "holds a single one of Pathfinder's paths")
    if not (kept := [file for file in files if file.name not in skipped]):
        if ours := next((file.name for file in files if file.method), None):
            raise InputError(f"{ours} {skipped[ours]}; give the output files of a method that makes draws")
        raise InputError(f"{name} holds no CmdStan CSV files (with a column lp__)")
    first = kept[0]
    for file in kept:
        if file.method != first.method:
            raise InputError(
                f"{first.name} is from the method {first.method} and {file.name} from {file.method}; keep one run in a"
                " folder"
            )
        if file.header != first.header:
            raise InputError(f"{file.name} has other columns than the files before it; keep one run in a folder")
    return kept, [f"Skipped {file}, which {why}." for file, why in skipped.items()]


def from_files(files: list[File], name: str) -> Draws:
    files, notes = _one_run(files, name)
    method, header = files[0].method, files[0].header
    block, cuts = equally_long([_numbers(file) for file in files], name)
    if method == "laplace" and header[-2:] == ["log_p", "log_q"] and "log_p__" not in header:
        header = header[:-2]  # where version 2.32 put its own two columns
    if len(set(header)) < len(header):
        raise InputError(f"{files[0].name} has two columns named {max(header, key=header.count)!r}")
    draws = from_columns({column: block[..., j] for j, column in enumerate(header)}, name)
    draws.notes += [*cuts, *notes]
    if method in APPROXIMATIONS:
        draws.approximate = True
        first_row = " The first row of each file, which is its mean, was left out." * (method == "variational")
        draws.notes.append(
            f"{name} holds draws from an approximation, by CmdStan's {APPROXIMATIONS[method]}.{first_row}"
        )
    elif method == "generate_quantities":
        draws.notes.append(
            f"{name} holds generated quantities, with no record of the divergences of the fit behind them."
        )
    return draws
