"""Does PyMC as people write it get the right verdict? Prints a table for the scripts in user_models/.

uv run python benchmarks/scripts.py [NAME ...] [--simulations 500] [--seed 0]

Each script has a right sampler, which becomes a wrong one when FAULTY is set. The exit status is 1 unless every
right one agrees and every wrong one disagrees. A script whose fault is small sets SIMULATIONS higher.
"""

import argparse
import runpy
import sys
import tempfile
from functools import partial
from pathlib import Path

from measuring import cpu_time

import bayes_gallery as bg

MODELS = Path(__file__).parent / "user_models"


def written(name: str, faulty: bool, folder: Path) -> Path:
    path = folder / f"{name}.py"
    path.write_text((MODELS / path.name).read_text().replace("FAULTY = False", f"FAULTY = {faulty}"))
    return path


def row(name: str, simulations: int, seed: int, folder: Path) -> tuple[list[str], int]:
    """The cells of one line, and how many of its four verdicts are not the right ones."""
    script = runpy.run_path(str(MODELS / f"{name}.py"))
    about, fault = script["__doc__"].strip().split("\n\nFault: ")
    simulations = max(simulations, script.get("SIMULATIONS", 0))
    cells, unchecked, mistakes = [f"`{name}`: {about}", fault], {}, 0
    for check in (bg.run, partial(bg.calibrate, simulations=simulations, threads=1)):
        for faulty in (False, True):
            seconds, result = cpu_time(partial(check, written(name, faulty, folder), seed=seed))
            cells.append(f"{result.status} ({seconds:.0f} s)")
            unchecked |= dict.fromkeys(result.unchecked)
            mistakes += result.status != ("disagree" if faulty else "agree")
    return [*cells, ", ".join(unchecked)], mistakes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=sorted(path.stem for path in MODELS.glob("*.py")))
    parser.add_argument("--simulations", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print("| Model | Fault | run, right | run, wrong | calibrate, right | calibrate, wrong | Unchecked |")
    print("|---" * 7 + "|")
    total = 0
    with tempfile.TemporaryDirectory() as folder:
        for name in options.names:
            cells, mistakes = row(name, options.simulations, options.seed, Path(folder))
            print(f"| {' | '.join(cells)} |", flush=True)
            total += mistakes
    sys.exit(total > 0)


if __name__ == "__main__":
    main()
