"""Recover a model's free variables from its Deterministics: z from u = sqrt(tau2) * z and tau2.

One-to-one operations are undone from the outside in. What is left must be the free variable itself, or else affine in
the unknown ones, which makes it a linear system. Both are read from the graph. That no factor is zero and no system
singular is then checked at scattered points. Whatever cannot be shown this way counts as not determined.
"""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.logprob.transforms import LogOddsTransform, LogTransform
from pytensor.graph.traversal import ancestors
from pytensor.scan.op import Scan

from bayes_gallery.data.problem import Values
from bayes_gallery.engine.ppl.evaluation import EVALUATION_ERRORS, MOST_AT_ONCE, Batched, core_op
from bayes_gallery.engine.ppl.graphs import Graphs

type Step = Callable[[Values, Sequence[np.ndarray]], Values]
"""(draws of what is known, shaped (draw, ...); the model's inputs) -> draws of some free variables."""

PROBES = 40
MOST_UNKNOWNS = 300  # in one linear system

INVERSES: dict[str, Callable[[Any], Any]] = {
    "ViewOp": lambda y: y,
    "Identity": lambda y: y,
    "Neg": lambda y: -y,
    "Reciprocal": lambda y: 1 / y,
    "Exp": pt.log,
    "Log": pt.exp,
    "Expm1": pt.log1p,
    "Log1p": pt.expm1,
    "Sqrt": pt.square,
    "Tanh": pt.arctanh,
    "Sigmoid": lambda y: pt.log(y) - pt.log1p(-y),
    "Softplus": lambda y: y + pt.log(-pt.expm1(-y)),
}
LINEAR_IN_ALL = {
    *("ViewOp", "Identity", "Neg", "Add", "Sub", "Sum", "CumOp", "Join", "MakeVector", "Alloc", "Second"),
    *("DimShuffle", "Reshape", "SpecifyShape", "Subtensor", "AdvancedSubtensor", "AdvancedSubtensor1"),
    *("IncSubtensor", "AdvancedIncSubtensor", "AdvancedIncSubtensor1"),
}
LINEAR_IN_ONE = {"Mul", "Dot"}
SHAPES = {"Shape", "Shape_i"}


def _kind(node: Any) -> str:
    return type(core_op(node.outputs[0])).__name__


def _is_affine(variable: Any, unknown: Collection[Any], known: Collection[Any]) -> bool:
    """As a function of the `unknown` variables, with the `known` ones held fixed."""
    degrees = dict.fromkeys(known, 0) | dict.fromkeys(unknown, 1)  # 2 stands for anything that is not affine

    def degree(part: Any) -> int:
        if part not in degrees:
            node = part.owner
            degrees[part] = _degree_of(node, list(map(degree, node.inputs))) if node else 0
        return degrees[part]

    return degree(variable) == 1


def _degree_of(node: Any, degrees: list[int]) -> int:
    kind = _kind(node)
    if kind in SHAPES or not any(degrees):
        return 0
    if any(degree and "float" not in each.type.dtype for each, degree in zip(node.inputs, degrees, strict=True)):
        return 2  # an unknown index
    if kind in LINEAR_IN_ALL and getattr(node.op, "mode", "add") != "mul":
        return max(degrees)
    if kind in LINEAR_IN_ONE or (kind == "TrueDiv" and not degrees[1]):
        return min(sum(degrees), 2)
    if isinstance(scan := node.op, Scan) and not scan.info.as_while:
        inner = scan.inner_inputs
        passed = zip(
            [*scan.inner_seqs(inner), *scan.inner_non_seqs(inner)],
            [*scan.outer_seqs(degrees), *scan.outer_non_seqs(degrees)],
            strict=True,
        )
        fixed = [each for each, degree in passed if not degree]
        moving = [each for each in inner if each not in fixed]
        return max(degrees) if all(_is_affine(output, moving, fixed) for output in scan.inner_outputs) else 2
    return 2


class Recovery:
    """The steps that lead from the `given` variables to every free variable that they are shown to determine."""

    def __init__(self, graphs: Graphs, given: Collection[str]) -> None:
        self.graphs, self.steps = graphs, list[Step]()
        self.known = [variable for variable in graphs.variables if variable.name in given]
        equations = [variable for variable in graphs.model.deterministics if variable.name in given]
        while any(self._solve(equation) for equation in equations):
            pass

    def __call__(self, draws: Values, inputs: Sequence[np.ndarray]) -> Values:
        for step in self.steps:
            draws = draws | step(draws, inputs)
        return draws

    def unknowns_in(self, variable: Any) -> list[Any]:
        model = self.graphs.model
        reached = set(ancestors([variable], blockers=[*self.known, *model.basic_RVs]))
        return [each for each in model.free_RVs if each in reached and each not in self.known]

    def _solve(self, equation: Any) -> bool:
        """Add a step, if this Deterministic gives one."""
        part, value = equation.owner.inputs[0], equation
        if not (unknowns := self.unknowns_in(part)):
            return False
        while part not in unknowns and (undone := self._undo(part, value)):
            part, value = undone
        try:
            step = self._direct(part, value) if part in unknowns else self._linear(part, value, unknowns)
            if step is None or not self._gives_back(step):
                return False
        except EVALUATION_ERRORS:
            return False
        self.steps.append(step)
        self.known += unknowns
        return True

    def _undo(self, part: Any, value: Any) -> tuple[Any, Any] | None:
        """If `part` has this value: its one unknown input, and what that input's value must be."""
        node, kind = part.owner, _kind(part.owner)
        places = [i for i, each in enumerate(node.inputs) if self.unknowns_in(each)]
        if len(places) != 1:
            return None
        first, inner = places == [0], node.inputs[places[0]]
        others = [each for each in node.inputs if each is not inner]
        if kind == "DimShuffle":
            order = node.op.new_order
            return inner, value.dimshuffle([order.index(i) if i in order else "x" for i in range(inner.ndim)])
        if kind in INVERSES:
            value = INVERSES[kind](value)
        elif kind == "Add":
            value = value - pt.add(*others)
        elif kind == "Mul":
            value = value / pt.mul(*others)
        elif kind == "Sub":
            value = value + others[0] if first else others[0] - value
        elif kind == "TrueDiv":
            value = value * others[0] if first else others[0] / value
        elif kind in ("Pow", "Sqr") and first and self._is_positive(inner):
            value = value ** (1.0 / pt.cast(others[0] if others else 2, "float64"))
        else:
            return None
        return inner, value[tuple(slice(0, 1) if single else slice(None) for single in inner.broadcastable)]

    def _is_positive(self, variable: Any) -> bool:
        if isinstance(self.graphs.model.rvs_to_transforms.get(variable), LogTransform | LogOddsTransform):
            return True
        kind = variable.owner and _kind(variable.owner)
        return self._is_positive(variable.owner.inputs[0]) if kind in ("DimShuffle", "ViewOp") else kind == "Exp"

    def _direct(self, variable: Any, value: Any) -> Step:
        function = Batched(self.known, [value], self.graphs.inputs)
        return lambda draws, inputs: {variable.name: function(draws, inputs)[0]}

    def _linear(self, part: Any, value: Any, unknowns: list[Any]) -> Step | None:
        """Solve value = offset + matrix @ unknowns in each draw. The columns are `part` at the unit vectors."""
        shapes = {each.name: self.graphs.example[each.name].shape[2:] for each in unknowns}
        ends = np.cumsum([np.prod(shape, dtype=int) for shape in shapes.values()])
        if ends[-1] > MOST_UNKNOWNS or not _is_affine(part, unknowns, [*self.known, *self.graphs.inputs]):
            return None
        forward = Batched([*self.known, *unknowns], [part.ravel()], self.graphs.inputs)
        target = Batched(self.known, [value.ravel()], self.graphs.inputs)
        varies = not set(forward.names) <= set(shapes)

        def split(vectors: np.ndarray) -> Values:
            pieces = zip(shapes.items(), np.split(vectors, ends[:-1], axis=1), strict=True)
            return {name: piece.reshape(len(piece), *shape) for (name, shape), piece in pieces}

        def solve(draws: Values, wanted: np.ndarray, inputs: Sequence[np.ndarray]) -> np.ndarray:
            draws = draws if varies else {}
            offset, *columns = (
                forward(draws | split(np.tile(corner, (len(wanted) if varies else 1, 1))), inputs)[0]
                for corner in np.eye(ends[-1] + 1, ends[-1], k=-1)
            )
            q, r = np.linalg.qr(np.stack(columns, axis=-1) - offset[..., None])
            return np.linalg.solve(r, q.mT @ (wanted - offset)[..., None])[..., 0]

        def step(draws: Values, inputs: Sequence[np.ndarray]) -> Values:
            (wanted,) = target(draws, inputs)
            size = max(1, MOST_AT_ONCE // (wanted.shape[1] * ends[-1]))
            runs = [slice(at, at + size) for at in range(0, len(wanted), size)]
            solved = [solve({name: array[run] for name, array in draws.items()}, wanted[run], inputs) for run in runs]
            return split(np.concatenate(solved))

        return step

    @np.errstate(all="ignore")
    def _gives_back(self, step: Step) -> bool:
        points = self.graphs.values(self.graphs.scattered(np.random.default_rng(0), PROBES)[None])
        truth = {name: array[0] for name, array in points.items()}
        found = step({each.name: truth[each.name] for each in self.known}, self.graphs.input_values)
        return all(
            array.shape == truth[name].shape and np.allclose(array, truth[name], rtol=1e-6, atol=1e-6)
            for name, array in found.items()
        )
