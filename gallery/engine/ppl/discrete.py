"""Sample a script's PyMC model that has discrete variables or no gradient, by compiled updates of its log density.

PyMC's steps for such a model run in Python, and take minutes to make the 10,000 effective draws that a verdict needs.
"""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pymc as pm
from pytensor.graph.replace import graph_replace

from bayes_gallery.data.errors import InputError
from bayes_gallery.engine.ppl.compiling import compiled_once
from bayes_gallery.engine.ppl.evaluation import EVALUATION_ERRORS, interpret, quietly
from bayes_gallery.engine.ppl.graphs import Graphs
from bayes_gallery.inference.compiled import as_argument, kernel
from bayes_gallery.inference.samplers.mixed import MOST_STATES, gibbs_and_slice
from bayes_gallery.inference.sampling import Estimate, Sampling

type LogDensity = Callable[[np.ndarray], float]

MOST_STARTS = 100
PROBES = 200  # draws at which an entry must be unable to change, to count as locked
MOST_PAIRS = 10_000  # of changes to two entries that are tried
MISSED = math.log(0.01)  # a state this likely beside the current one should have been visited
STEPS = (-1, 1, -2, 2, -3, 3)  # tried for an entry that has too many values to try them all
REMARK = "The model has {}, so PyMC's log density was sampled by our Gibbs and slice updates."


def _data(graphs: Graphs) -> tuple[Any, ...]:
    return graphs.bounds, tuple(np.array(each.get_value(), order="C") for each in graphs.data)


def _compile(graphs: Graphs) -> tuple[Any, Any]:
    vector, outputs = graphs.of_position([graphs.model.logp()])
    inputs = {each: each.type() for each in graphs.data}
    outputs = graph_replace(outputs, graphs.settled_values | inputs, strict=False)
    function = pm.compile([vector, *inputs.values()], outputs, mode="NUMBA", on_unused_input="ignore").vm.jit_fn

    @kernel
    def evaluate(position: np.ndarray, observations: Any) -> float:
        """Numba cannot unpack arguments inside a `try`."""
        return function(position, *observations)[0].item()

    @kernel
    def log_density(position: np.ndarray, data: Any) -> tuple[float, np.ndarray]:
        """The bounds come first, because compiled code does not check an index. There is no gradient."""
        bounds, observations = data
        for axis in range(position.size):
            if not bounds[0, axis] <= position[axis] < bounds[1, axis] + 1:
                return -np.inf, position
        try:
            return evaluate(position, observations), position
        except Exception:
            return -np.inf, position

    return log_density, as_argument(log_density, graphs.initial_position, _data(graphs))


def compiled(graphs: Graphs) -> tuple[Any, Any]:
    """The log density: to call from Python, and to pass to a kernel."""
    return compiled_once(graphs, _compile)


def sample(graphs: Graphs, sampling: Sampling) -> Estimate:
    (log_density, argument), data = compiled(graphs), _data(graphs)

    def start(rng: np.random.Generator) -> np.ndarray:
        for position in [*graphs.scattered(rng, MOST_STARTS), graphs.initial_position]:
            if np.isfinite(log_density(position, data)[0]):
                return np.asarray(position)
        raise InputError("PyMC could not sample this model: its density is zero at every start tried; set an initval")

    positions = gibbs_and_slice(argument, data, graphs.bounds, start, sampling)
    locked = _locked(graphs, lambda position: log_density(position, data)[0], positions)
    remark = REMARK.format("discrete variables" if graphs.model.discrete_value_vars else "no gradient")
    return Estimate(graphs.values(positions), remark=remark, locked=locked)


def _neighbours(position: np.ndarray, axis: int, bounds: np.ndarray) -> Iterator[np.ndarray]:
    """The position with other values of one entry."""
    (low, high), own = bounds[:, axis], position[axis]
    for value in np.arange(low, high + 1) if high - low < MOST_STATES else own + np.array(STEPS):
        if low <= value < high + 1 and np.floor(value) != np.floor(own):
            moved = position.copy()
            moved[axis] = value
            yield moved


def _locked(graphs: Graphs, log_density: LogDensity, positions: np.ndarray) -> tuple[str, ...]:
    """The discrete entries that cannot change alone, but might together with others.

    Every chain may hold such an entry at one value, which the gates would take for a constant.
    """
    pooled, names = positions.reshape(-1, positions.shape[-1]), graphs.coordinates
    probes = pooled[:: -max(1, len(pooled) // PROBES)]
    is_discrete = ["float" not in value.dtype for value in graphs.model.value_vars]
    axes = np.flatnonzero(np.repeat(is_discrete, [math.prod(shape) for shape in graphs.shapes]))
    still = axes[np.ptp(np.floor(pooled[:, axes]), axis=0) == 0]
    found = _constrained(graphs, log_density, probes, axes) or _likely_pair(graphs.bounds, log_density, probes, still)
    return tuple(names[axis] for axis in found)


def _likely_pair(bounds: np.ndarray, log_density: LogDensity, probes: np.ndarray, still: np.ndarray) -> list[int]:
    """Two entries that never moved, though changing both gives a likely state. A steep penalty lies in between."""
    changes = [(axis, moved[axis]) for axis in still for moved in _neighbours(probes[0], axis, bounds)]
    heights = [log_density(probe) for probe in probes]

    def gain(at: int, axes: list[int], values: list[float]) -> float:
        moved = probes[at].copy()
        moved[axes] = values
        return log_density(moved) - heights[at]

    pairs = (pair for gap in range(1, len(changes)) for pair in zip(changes, changes[gap:], strict=False))
    for (first, one), (second, other) in itertools.islice(pairs, MOST_PAIRS):
        move = [first, second], [one, other]
        is_likely = first != second and gain(0, *move) > MISSED
        if is_likely and np.mean([gain(at, *move) > MISSED for at in range(len(probes))]) > 0.5:
            return move[0]
    return []


def _constrained(graphs: Graphs, log_density: LogDensity, probes: np.ndarray, axes: np.ndarray) -> list[int]:
    """The entries whose other values are all impossible, unless that is so whatever the other entries are.

    A site is certainly occupied if an animal was seen there. That shows as a term of the density which this entry
    breaks, and no other does.
    """
    bounds = graphs.bounds
    walled = [
        axis
        for axis in axes
        if not any(np.isfinite(log_density(moved)) for probe in probes for moved in _neighbours(probe, axis, bounds))
    ]
    if not walled:
        return []
    with quietly():
        vector, graph = graphs.of_position(graphs.model.logp(sum=False))
    terms = interpret([vector], graph)

    def broken(position: np.ndarray) -> set[int]:
        try:
            return set(np.flatnonzero(~np.isfinite(np.concatenate([np.ravel(term) for term in terms(position)]))))
        except EVALUATION_ERRORS:
            return {-1}

    breaks = [[broken(moved) for moved in _neighbours(probes[0], axis, bounds)] for axis in range(probes.shape[1])]
    entries = Counter(term for each in breaks for term in set().union(*each))
    return [axis for axis in walled if any(all(entries[term] > 1 for term in each) for each in breaks[axis])]
