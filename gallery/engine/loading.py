"""Load a topic's problem. If an option is a range, rank its values by how well they predict unseen data."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayes_gallery.data.errors import InputError
from bayes_gallery.data.problem import Problem, Values
from bayes_gallery.data.readers.sources import is_workbook
from bayes_gallery.engine.progress import log, stage
from bayes_gallery.engine.runner import draw
from bayes_gallery.engine.settings import Settings
from bayes_gallery.topic import Topic, first_that_applies

MOST_CANDIDATES = 10


def candidates(name: str, value: Any) -> list[Any] | None:
    """The values meant by '1-6', '5,10,20', a range or a list. A long span is tried at geometric steps."""
    if isinstance(value, range | list | tuple):
        found = sorted(set(value))
    elif not isinstance(value, str):
        return None
    elif span := re.fullmatch(r"\s*(\d+)\s*(?:-|–|\.\.|:)\s*(\d+)\s*", value):
        low, high = int(span[1]), int(span[2])
        found = list(range(low, min(high, low + MOST_CANDIDATES) + 1))
        if len(found) > MOST_CANDIDATES:
            found = sorted({low, *(round(step) for step in np.geomspace(max(low, 1), high, 7))})
    elif re.fullmatch(r"\s*\d+(\s*,\s*\d+)*\s*", value):
        found = sorted({int(part) for part in value.split(",")})
    else:
        found = []
    if not found:
        raise InputError(
            f"{name} must be a number, a rising range such as 1-6, or a list such as 5,10,20; not {value!r}"
        )
    return found


def load(topic: Topic, options: dict[str, Any], settings: Settings) -> tuple[Problem, pd.DataFrame | None]:
    """The problem, and the ranking that chose it if there was a range."""
    topic.check_options(options)
    if "sheet" in options and not topic.script and not is_workbook(options.get("data")):
        raise InputError("sheet chooses a sheet of a workbook, and the data is not one")
    ranged = topic.ranged
    values = candidates(ranged.option, options.get(ranged.option)) if ranged else None
    with stage(f"{topic.name}: reading the data"):
        if not ranged or not values:
            return topic.load(**options), None
        problems = [topic.load(**options | {ranged.option: value}) for value in values]
    if len(values) == 1:
        return problems[0], None

    def sample(problem: Problem) -> Values:
        length = topic.length(problem)
        short = replace(settings, draws=min(length.draws, 500), chains=min(length.chains, 2))
        return first_that_applies(
            topic.defaults, lambda name, each: draw(topic, problem, name, each, short, key="ranking")
        ).estimate.values

    scores = []
    for value, problem in zip(values, problems, strict=True):
        log.info("  %s: scoring %s = %s", topic.name, ranged.option, value)
        pointwise, counts = ranged.score(problem, sample)
        scores.append(pointwise)
    totals = np.array(scores) @ counts
    shortfall = scores[int(totals.argmax())] - np.array(scores)
    behind = shortfall @ counts
    error = np.sqrt(((shortfall - behind[:, None] / counts.sum()) ** 2) @ counts)
    chosen = int(np.argmax(behind <= 2 * error))
    ranking = pd.DataFrame({ranged.option: values, "score": totals, "behind_best": behind, "error": error})
    ranking = ranking.assign(chosen=ranking.index == chosen).sort_values("score", ascending=False, ignore_index=True)
    note = (
        f"By {ranged.measure}, {ranged.option} rank as {', '.join(map(str, ranking[ranged.option]))}. "
        f"Chose {values[chosen]}, the fewest within two standard errors of the best."
    )
    return replace(problems[chosen], notes=(*problems[chosen].notes, note)), ranking


def announce(problem: Problem) -> None:
    """Tell the user how their data was understood, before the work starts."""
    for line in (*problem.notes, *([f"Prior: {problem.prior}"] if problem.prior else [])):
        log.info("%s", line)
    for line in problem.notices:
        log.warning("%s", line)
