"""Does PyMC as people write it get the right verdict? Prints a table for the scripts in user_models/.

uv run python benchmarks/scripts.py [NAME ...] [--simulations 200] [--seed 0]

Each script has a right sampler, which becomes a wrong one when FAULTY is set.
"""

import argparse
import ast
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


def row(name: str, simulations: int, seed: int, folder: Path) -> list[str]:
    about, fault = str(ast.get_docstring(ast.parse(written(name, False, folder).read_text()))).split("\n\nFault: ")
    cells, unchecked = [f"`{name}`: {about}", fault], {}
    for check in (bg.run, partial(bg.calibrate, simulations=simulations, threads=1)):
        for faulty in (False, True):
            seconds, result = cpu_time(partial(check, written(name, faulty, folder), seed=seed))
            cells.append(f"{result.status} ({seconds:.0f} s)")
            unchecked |= dict.fromkeys(result.unchecked)
    return [*cells, ", ".join(unchecked)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=sorted(path.stem for path in MODELS.glob("*.py")))
    parser.add_argument("--simulations", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print("| Model | Fault | run, right | run, wrong | calibrate, right | calibrate, wrong | Unchecked |")
    print("|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as folder:
        for name in options.names:
            print(f"| {' | '.join(row(name, options.simulations, options.seed, Path(folder)))} |", flush=True)


if __name__ == "__main__":
    main()
