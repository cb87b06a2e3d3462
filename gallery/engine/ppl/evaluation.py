"""Run PyTensor quietly, and evaluate a graph of one draw at many draws."""

import atexit
import logging
import math
import shutil
import tempfile
import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.logprob.utils import local_check_parameter_to_ninf_switch
from pytensor.compile.builders import SymbolicOp
from pytensor.compile.mode import Mode
from pytensor.compile.rewriting import inline_ofg_node
from pytensor.conditional.op import IfElse
from pytensor.graph.replace import graph_replace, vectorize_graph
from pytensor.graph.rewriting.basic import in2out, node_rewriter
from pytensor.graph.rewriting.utils import rewrite_graph
from pytensor.graph.traversal import ancestors, toposort
from pytensor.scan.op import Scan
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.elemwise import Elemwise
from pytensor.tensor.random.type import RandomType
from pytensor.tensor.shape import Shape, Shape_i
from pytensor.tensor.subtensor import AdvancedSubtensor, Subtensor
from pytensor.tensor.type import TensorType

from bayes_gallery.data.problem import Values
from bayes_gallery.inference.cache import checked_files, report_unwritable
from bayes_gallery.inference.turns import turn


@node_rewriter([pt.softplus])
def _softplus_in_numpy(graph: Any, node: Any) -> list[Any]:
    """PyTensor's own is interpreted a number at a time, which takes minutes for a logistic likelihood."""
    (x,) = node.inputs
    return [(pt.maximum(x, 0) + pt.log1p(pt.exp(-abs(x)))).astype(node.outputs[0].dtype)]


INTERPRETED = Mode("py", "o1").including("stabilize").register((in2out(_softplus_in_numpy), 40))
"""The checks need a few hundred evaluations, which take less time in Python than compiling would."""
EVALUATION_ERRORS = (ValueError, IndexError, AssertionError)
"""What a graph raises at values that it cannot take. NumPy's LinAlgError is a ValueError."""
MOST_AT_ONCE = 2**22  # numbers in an intermediate array, roughly


def _find_room_for_pytensor() -> None:
    """PyTensor cannot compile without a folder. Its setting is fixed on import, so it is changed from inside."""
    folder = pytensor.config.base_compiledir
    try:
        (folder / "numba").mkdir(parents=True, exist_ok=True)
    except OSError as error:
        report_unwritable(folder, error)
        scratch = tempfile.mkdtemp(prefix="pytensor-")
        atexit.register(shutil.rmtree, scratch, ignore_errors=True)
        pytensor.config._config_var_dict["base_compiledir"].val = Path(scratch)


_find_room_for_pytensor()


@contextmanager
def quietly() -> Iterator[None]:
    """No C compiler, which only slows the Numba path; and no tracebacks from rewrites that PyTensor tries and skips."""
    with turn(), checked_files(), ExitStack() as undo:
        for logger in map(logging.getLogger, ("pytensor.graph.rewriting.basic", "pymc")):
            undo.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        with pytensor.config.change_flags(cxx=""), warnings.catch_warnings(action="ignore"):
            yield


def interpret(inputs: Sequence[Any], outputs: Sequence[Any]) -> Callable[..., list[np.ndarray]]:
    with quietly():
        function = pm.compile(list(inputs), list(outputs), mode=INTERPRETED, on_unused_input="ignore")

    def call(*arguments: np.ndarray) -> list[np.ndarray]:
        with np.errstate(all="ignore"):
            return list(function(*arguments))

    return call


def every_node(graphs: Sequence[Any]) -> Iterator[Any]:
    """The variables of these graphs, and of those inside their Ops, such as the step of a scan."""
    for each in ancestors(graphs):
        yield each
        yield from every_node(getattr(core_op(each), "inner_outputs", []))


def core_op(variable: Any) -> Any:
    """The Op that made a variable, from inside any Blockwise or Elemwise; or None."""
    op = variable.owner and getattr(variable.owner.op, "core_op", variable.owner.op)
    return op.scalar_op if isinstance(op, Elemwise) else op


def is_random(graph: Any) -> bool:
    """For a density: whether it differs from one evaluation to the next, as with a Simulator or a Minibatch."""
    return any(isinstance(each.type, RandomType) for each in ancestors([graph]))


@node_rewriter([SymbolicOp])
def _inline(graph: Any, node: Any) -> Any:
    """logsumexp and its kind would otherwise be vectorised by a loop in Python."""
    return inline_ofg_node(node)


def _may_be_ragged(graphs: list[Any], drawn: Collection[Any]) -> bool:
    """Whether an array's length might differ between draws, as that of x[:k] does. Blockwise assumes that none can."""
    varying = set(drawn)
    for node in toposort(graphs):
        if isinstance(node.op, Shape | Shape_i) or varying.isdisjoint(node.inputs):
            continue
        varying.update(node.outputs)
        whole = {each.type.dtype for each in node.inputs if each in varying and "float" not in each.type.dtype}
        if whole and isinstance(node.op, Blockwise) and node.op.outputs_sig != ((),):
            op = node.op.core_op
            if "bool" in whole or not isinstance(op, AdvancedSubtensor | Subtensor):
                return True
            if any(isinstance(index, slice) and index != slice(None) for index in op.idx_list):
                return True
    return False


def _vectorised(graphs: list[Any], many: dict[Any, Any]) -> list[Any] | None:
    """None if PyTensor cannot do it, or would do it wrongly, or would leave a scan to loop in Python."""
    if any(isinstance(core_op(each), Scan | IfElse) for each in every_node(graphs)):
        return None
    rewrite = in2out(local_check_parameter_to_ninf_switch, _inline)  # a check cannot be vectorised
    try:
        plain: Any = rewrite_graph(graphs, include=(), custom_rewrite=rewrite, clone=True)
        batched = list(vectorize_graph(plain, many))
    except Exception:  # each Op that has no rule for it fails in its own way
        return None
    return None if _may_be_ragged(batched, many.values()) else batched


class Batched:
    """Graphs of one draw, evaluated at many. The graphs are cut at the named variables in `drawn`, and at `inputs`.

    They are vectorised and interpreted where they can be, and otherwise compiled and called for each draw.
    """

    @quietly()
    def __init__(self, drawn: Sequence[Any], outputs: Sequence[Any], inputs: Sequence[Any] = ()) -> None:
        reached = set(ancestors(outputs, blockers=[*drawn, *inputs]))
        self.drawn, self.inputs = [each for each in drawn if each in reached], inputs
        self.names = [each.name for each in self.drawn]
        self.ndims = [output.ndim for output in outputs]
        cut = {each: each.type() for each in (*self.drawn, *inputs)}
        graphs = [cut[each] if each in cut else graph_replace(each, cut, strict=False) for each in outputs]
        self.shapes = {
            each.type.shape for each in ancestors(graphs) if each.owner and isinstance(each.type, TensorType)
        }
        many = {cut[each]: pt.tensor(dtype=each.dtype, shape=(None, *each.type.shape)) for each in self.drawn}
        if (batched := _vectorised(graphs, many)) is not None:
            self.function = interpret([*many.values(), *(cut[each] for each in inputs)], batched)
        else:
            one = pm.compile(list(cut.values()), graphs, mode="NUMBA", on_unused_input="ignore")
            self.function = lambda *arrays: self._in_a_loop(one, arrays)

    def _draws_at_once(self, inputs: Sequence[np.ndarray]) -> int:
        """An axis of unknown length is taken to be as long as the data, as both of a Gaussian process's kernel are."""
        rows = max((length for each in inputs for length in each.shape), default=1)
        sizes = [math.prod(filter(None, shape)) * rows ** min(shape.count(None), 2) for shape in self.shapes]
        return max(1, MOST_AT_ONCE // max(1, rows, *sizes))

    def _in_a_loop(self, one: Callable[..., list[np.ndarray]], arrays: Sequence[np.ndarray]) -> list[np.ndarray]:
        draws, inputs = arrays[: len(self.drawn)], arrays[len(self.drawn) :]
        rows = [one(*(each[i, ...] for each in draws), *inputs) for i in range(len(draws[0]) if draws else 1)]
        return [np.stack(column) for column in zip(*rows, strict=True)]

    def __call__(self, draws: Values, inputs: Sequence[np.ndarray] = ()) -> list[np.ndarray]:
        """Each output, shaped (draw, ...) as the draws are."""
        count = len(next(iter(draws.values())))
        arrays = [_as_type_of(each, draws[each.name]) for each in self.drawn]
        inputs = [_as_type_of(each, value) for each, value in zip(self.inputs, inputs, strict=True)]
        size = self._draws_at_once(inputs) if arrays else count
        parts = [self.function(*(each[at : at + size] for each in arrays), *inputs) for at in range(0, count, size)]
        return [
            np.concatenate(column)
            if len(column) > 1 and column[0].ndim > ndim
            else np.broadcast_to(column[0], (count, *column[0].shape[column[0].ndim - ndim :]))
            for column, ndim in zip(zip(*parts, strict=True), self.ndims, strict=True)
        ]


def _as_type_of(variable: Any, array: np.ndarray) -> np.ndarray:
    is_rounded = "float" not in variable.dtype and np.asarray(array).dtype.kind == "f"
    return np.array(np.rint(array) if is_rounded else array, dtype=variable.dtype, order="C")
