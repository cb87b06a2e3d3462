"""Our NUTS against nutpie, on the same compiled densities; and both against posteriordb's reference draws.

It needs a clone of github.com/stan-dev/posteriordb, named by the environment variable POSTERIORDB.
"""

import json
import os
import zipfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
from measuring import Row, cpu_time
from posteriordb_models import MODELS
from samplers import smallest_ess

import bayes_gallery as bg
from bayes_gallery.data.wording import rough
from bayes_gallery.engine.ppl.reference import Reference
from bayes_gallery.inference.samplers.nuts import nuts
from bayes_gallery.inference.sampling import Sampling
from bayes_gallery.scripts.second_opinion import target_of

SEEDS, CHAINS, DRAWS, TUNE = 3, 4, 1_000, 400  # the last is nutpie's own default
SLOW = ("lsat", "irt")  # for which a verdict to 0.1 sd takes over ten minutes
MOST_FOR_LOW_RANK = 100  # parameters; beyond it, that setting takes minutes


def read(folder: str, name: str) -> Any:
    path = Path(os.environ["POSTERIORDB"], "posterior_database", folder, f"{name}.json.zip")
    if not path.exists():
        return None
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read(archive.namelist()[0]))


def model_of(name: str) -> pm.Model:
    with pm.Model() as model:
        MODELS[name]({key: np.array(value) for key, value in read("data/data", name.partition("-")[0]).items()})
    return model


def speed(sample: Any, **settings: Any) -> float:
    """The geometric mean over some seeds."""
    runs = [cpu_time(partial(sample, Sampling.seeded(seed, CHAINS, draws=DRAWS, **settings))) for seed in range(SEEDS)]
    return float(np.exp(np.mean([np.log(smallest_ess(estimate.values) / seconds) for seconds, estimate in runs])))


def speeds() -> Iterator[Row]:
    ratios = []
    for name in MODELS:
        reference = Reference(model_of(name))
        nuts(target := target_of(reference), Sampling.seeded(0, 1, draws=5, tune=5))
        ours, diagonal = speed(partial(nuts, target)), speed(reference.sample, tune=TUNE)
        is_small = target.centre.size <= MOST_FOR_LOW_RANK
        low_rank = speed(partial(reference.sample, adaptation="low_rank"), tune=2 * TUNE) if is_small else 0
        ratios.append([ours / diagonal, ours / max(diagonal, low_rank)])
        figures = {"ours": rough(ours), "nutpie": rough(diagonal), "low rank": rough(low_rank) if is_small else ""}
        yield {"posterior": name.partition("-")[0], "parameters": f"{target.centre.size:,}", **figures} | _ratios(
            *ratios[-1]
        )
    blank = dict.fromkeys(["parameters", "ours", "nutpie", "low rank"], "")
    yield {"posterior": "geometric mean", **blank} | _ratios(*np.exp(np.log(ratios).mean(axis=0)))


def _ratios(to_default: float, to_better: float) -> Row:
    return {"÷ nutpie": f"{to_default:.2f}", "÷ the better": f"{to_better:.2f}"}


def verdicts() -> Iterator[Row]:
    for name in MODELS:
        result = bg.run(model_of(name), **({"draws": 2_000, "tolerance": 0.3} if name.startswith(SLOW) else {}))
        row = {"posterior": name.partition("-")[0], "against nutpie": result.verdicts["nuts"].status}
        row["against the reference draws"] = "none published"
        if chains := read("reference_posteriors/draws/draws", name):
            draws = pd.concat(
                pd.DataFrame(chain).rename_axis("draw").reset_index().assign(chain=at)
                for at, chain in enumerate(chains)
            )
            row["against the reference draws"] = bg.compare(result.fits["nuts"], draws).status
        yield row
