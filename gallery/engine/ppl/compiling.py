"""Compile PyMC models, and reuse the result only for a model that is certainly the same but for its observations."""

import hashlib
import pickle
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numba
import numpy as np
import nutpie
from pytensor.compile import SharedVariable
from pytensor.graph.basic import Constant, Variable
from pytensor.graph.traversal import ancestors
from pytensor.tensor.random.type import RandomType

from bayes_gallery.data.errors import InputError
from bayes_gallery.engine.ppl.evaluation import core_op, every_node, is_random, quietly
from bayes_gallery.engine.ppl.graphs import Graphs
from bayes_gallery.engine.progress import stage


@dataclass
class Recent:
    """The last few things that were made. Keys are compared and not hashed, because not every Op has a hash."""

    most: int
    entries: list[tuple[Any, Any]] = field(default_factory=list)

    def get[T](self, key: Any, make: Callable[[], T]) -> T:
        entry = next((entry for entry in self.entries if entry[0] == key), None) or (key, make())
        self.entries = [*(other for other in self.entries if other is not entry), entry][-self.most :]
        return entry[1]


def _digest(value: Any) -> bytes:
    return hashlib.sha256(pickle.dumps(value)).digest()


def structure(outputs: Sequence[Variable], data: Sequence[Variable]) -> list[Any]:
    """A value that is equal for two graphs only if they compute the same function of their inputs and of `data`.

    It holds the Ops themselves. Their own equality looks inside a scan, and their names do not. An Op that a user wrote
    may hold data that its equality overlooks, so it must be the very same object.
    """
    nodes = list(ancestors(outputs))
    number = {node: i for i, node in enumerate(nodes)}

    def content(node: Any) -> Any:
        if node.owner:
            return node.owner.op, node.index, [number[part] for part in node.owner.inputs]
        if isinstance(node, Constant):
            return node.data.shape if node in data else _digest(node.data)
        if isinstance(node, SharedVariable) and not isinstance(node.type, RandomType):
            return node.get_value(borrow=True).shape if node in data else _digest(node.get_value(borrow=True))
        return None

    foreign = [(id(op), op) for op in map(core_op, every_node(outputs)) if op is not None and not _is_standard(op)]
    contents = [(node.name, node.type, content(node)) for node in nodes]
    return [foreign, [number[output] for output in outputs], contents]


def _is_standard(op: Any) -> bool:
    return type(op).__module__.partition(".")[0] in ("pytensor", "pymc")


_compiled = Recent(4)


def compiled_once[T](graphs: Graphs, make: Callable[[Graphs], T]) -> T:
    """`make(graphs)`, or what it gave for the same model with other values of `graphs.data`."""
    model = graphs.model
    with quietly(), stage("compiling the PyMC model"):
        starts = list(model.rvs_to_initial_values.values())
        outputs = [model.logp(), *model.value_vars, *model.replace_rvs_by_values(graphs.variables)]
        if is_random(outputs[0]):
            raise InputError(
                "the model's density is random, as with a Simulator or a Minibatch, so it cannot be sampled exactly; a"
                " script can define reference(data, rng, draws) instead"
            )
        key = (
            make,
            structure([*outputs, *(start for start in starts if isinstance(start, Variable))], graphs.data),
            [None if isinstance(start, Variable) else _digest(start) for start in starts],
            [variable.name for variable in graphs.variables],
            graphs.shapes,
            repr((model.coords, model.named_vars_to_dims, model.check_bounds)),
        )
        return _compiled.get(key, lambda: make(graphs))


def for_nutpie(graphs: Graphs) -> Any:
    compiled = compiled_once(graphs, _compile_for_nutpie)
    used = {variable.name for variable in compiled.shared_var_keys}
    return compiled.with_data(**{each.name: each.get_value() for each in graphs.data if each.name in used})


def _compile_for_nutpie(graphs: Graphs) -> Any:
    """nutpie computes the Deterministics of every draw, in warm-up too, and panics if one raises an error.

    A singular matrix can do that at a point where the density is finite. Here such a draw is NaN instead: it is dropped
    with the warm-up, or else the gates report it.
    """
    try:
        compiled = nutpie.compile_pymc_model(graphs.model)
    except Exception:
        if graphs.has_gradient:
            raise
        raise InputError("the model's density has no gradient, so NUTS cannot sample it; define a reference") from None
    expand = compiled.compiled_expand_func

    def expand_or_nan(dimension: int, size: int, position: Any, out: Any, data: Any) -> int:
        if expand(dimension, size, position, out, data):
            for i in range(size):
                out[i] = np.nan
        return 0

    return replace(compiled, compiled_expand_func=numba.cfunc(expand._sig)(expand_or_nan))
